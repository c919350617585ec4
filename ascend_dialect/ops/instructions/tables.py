"""The copies from L1 into the cube's two small memories: the bias table and the Fixpipe buffer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BF16, F16, F32, I32
from ascend_dialect.core.index import equal
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.hardware.functions import CONVERT, COPY
from ascend_dialect.ops.base import require_element
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import U12, U16, Field, Values
from ascend_dialect.ops.instructions.fixpipe import WORDS
from ascend_dialect.ops.instructions.spelling import (
    Call,
    Params,
    Spelling,
)
from ascend_dialect.ops.instructions.steps import Step, move
from ascend_dialect.ops.shapes import Requirement


@irdl_op_definition
class LoadBiasOp(Instruction):
    """DataCopy from L1 into the bias table: `count` pieces of `length` units of the source.

    A unit is 64 bytes on A2 chips. On the 950 it is 32, and `length` is even. f16 is widened to
    f32, and on the 950 so is bf16.

        ascend.load_bias %bias, %bias_l1 length = 16
    """

    name = "ascend.load_bias"
    SPACES: ClassVar = ((Space.BT, Space.L1),)
    FIELDS: ClassVar = (
        Field("count", U12, 1, about="How many pieces"),
        Field("length", U16, about="Units of the source in each piece"),
        Field("src_gap", U16, 0, about="32-byte blocks skipped after each piece"),
        Field("dst_gap", U16, 0, about="Units skipped after each piece"),
    )

    def verify_types(self, chip: Chip) -> None:
        floats = (F16, BF16, F32) if chip.family.cube.takes_bf16_bias else (F16, F32)
        source = require_element(self.buffers[1], "src", (*floats, I32))
        require_element(self.buffers[0], "dst", [F32 if source.is_float else I32])

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        length, unit = values["length"], chip.family.cube.table_units[Space.BT]
        is_whole = equal(length * unit % chip.family.alignment(Space.BT), 0)
        yield Requirement(is_whole, f"length = {{}} must be even on {chip.name}", (length,))

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        apart = {"srcStride": "{src_gap}", "dstStride": "{dst_gap}"}
        params = Params("DataCopyParams", blockCount="{count}", blockLen="{length}", **apart)
        return Call("DataCopy", "{dst}", "{src}", params)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        (wide, element), unit = self.elements, chip.family.cube.table_units[Space.BT]
        length = values["length"] * (unit // element.size)
        to = length + values["dst_gap"] * (unit // wide.size)
        source = length + values["src_gap"] * element.c0
        function = COPY if wide == element else CONVERT
        return [move((values["count"], length), (to, 1), (source, 1), function=function)]


@irdl_op_definition
class LoadScalesOp(Instruction):
    """DataCopy from L1 into the Fixpipe buffer: `count` pieces of `length` units of the words that
    `ascend.fixpipe` quantises with. A unit is 128 bytes on A2 chips, and 64 on the 950.

    It runs on pipe FIX, so a barrier must come between it and the Fixpipe.

        ascend.load_scales %words, %words_l1 length = 4
    """

    name = "ascend.load_scales"
    SPACES: ClassVar = ((Space.FB, Space.L1),)
    FIELDS: ClassVar = (
        Field("count", U12, 1, about="How many pieces"),
        Field("length", U16, about="Units in each piece"),
        Field("src_stride", U16, 0, about="32-byte blocks from one piece's start to the next"),
        Field("dst_stride", U16, 0, about="128-byte lines from one piece's start to the next"),
    )

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_element(self.buffers[1], "src", WORDS)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        apart = {"srcStride": "{src_stride}", "dstStride": "{dst_stride}"}
        params = Params("DataCopyParams", blockCount="{count}", blockLen="{length}", **apart)
        return Call("DataCopy", "{dst:uint64_t}", "{src:uint64_t}", params)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        element, family = self.elements[0], chip.family
        length = values["length"] * (family.cube.table_units[Space.FB] // element.size)
        to = values["dst_stride"] * (family.alignment(Space.FB) // element.size)
        return [move((values["count"], length), (to, 1), (values["src_stride"] * element.c0, 1))]
