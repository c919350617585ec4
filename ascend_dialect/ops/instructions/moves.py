"""Vector instructions that move or make data, and compute nothing."""

from __future__ import annotations

from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BF16
from ascend_dialect.core.index import equal, select
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.ops.base import require
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.dma import FILL
from ascend_dialect.ops.instructions.fields import U8, U16, Field, Values
from ascend_dialect.ops.instructions.repeats import COUNT
from ascend_dialect.ops.instructions.spelling import (
    Array,
    Call,
    Params,
    Spelling,
    Unspellable,
)
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream, move

GM, UB = Space.GM, Space.UB


@irdl_op_definition
class TransDataOp(Instruction):
    """TransDataTo5HD: transpose 16 blocks, `repeat` times. All strides count blocks.

    The 16 source blocks are `src_line` apart, and the lines written are `dst_line` apart: 16 lines
    of one block, or for 32-bit types 8 lines of two. 8-bit types move half of each block, the upper
    one if `src_high` or `dst_high` is set. Repeat t adds t times the strides, except that a lone
    repeat adds them once.

        ascend.trans_data_to_5hd %out, %in repeat = 4, src_line = 4, src_stride = 1, dst_stride = 16
    """

    name = "ascend.trans_data_to_5hd"
    SPACES: ClassVar = ((UB, UB),)
    FIELDS: ClassVar = (
        Field("repeat", U8),
        Field("src_line", U16, 1),
        Field("dst_line", U16, 1),
        Field("src_stride", U16, 0),
        Field("dst_stride", U16, 0),
        Field("src_high", 1, 0),
        Field("dst_high", 1, 0),
    )

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        is_unused = field.name.endswith("_high") and self.elements[0].size != 1
        return (0, 0) if is_unused else super().field_range(field, chip)

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        element = self.elements[0]
        is_legal = element.size <= 4 and (element != BF16 or chip.family.transposes_bf16)
        require(is_legal, f"{chip.name} cannot transpose {element}")

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        c0, tensor = self.elements[0].c0, "AscendC::LocalTensor<{dst_type}>"
        # A line of a 32-bit result is two blocks, and so two entries of the list.
        block = "({i} / 2 * {dst_line} + {i} % 2)" if c0 == 8 else "{i} * {dst_line}"
        params = Params(
            "TransDataTo5HDParams",
            repeatTimes="{repeat}",
            dstRepStride="{dst_stride}",
            srcRepStride="{src_stride}",
            dstHighHalf="{dst_high}" if c0 == 32 else None,
            srcHighHalf="{src_high}" if c0 == 32 else None,
        )
        return Call(
            "TransDataTo5HD<{dst_type}>",
            Array("dst_list", tensor, f"{{dst}}[{block} * {c0}]", 16),
            Array("src_list", tensor, f"{{src}}[{{i}} * {{src_line}} * {c0}]", 16),
            params,
        )

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        c0, repeat = self.elements[0].c0, values["repeat"]
        to, source = values["dst_stride"] * c0, values["src_stride"] * c0
        to_start, source_start = (
            select(equal(repeat, 1), stride, 0) + 16 * values[half]
            for stride, half in ((to, "dst_high"), (source, "src_high"))
        )
        return [
            move(
                (repeat, min(c0, 16), 16),
                (to, values["dst_line"] * c0, 1),
                (source, 1, values["src_line"] * c0),
                (to_start, source_start),
            )
        ]


@irdl_op_definition
class BroadcastOp(Instruction):
    """Brcb: spread each of `8 * repeat` elements over a block of its own.

    ascend.brcb %blocks, %scalars repeat = 4
    """

    name = "ascend.brcb"
    SPACES: ClassVar = ((UB, UB),)
    FIELDS: ClassVar = (Field("repeat", U8),)

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require(self.elements[0].size in (2, 4), "elements must have 16 or 32 bits")

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        params = Params("BrcbRepeatParams", dstBlkStride=1, dstRepStride=8)
        return Call("Brcb", "{dst}", "{src}", "{repeat}", params)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        c0 = self.elements[0].c0
        return [move((8 * values["repeat"], c0), (c0, 1), (1, 0))]


@irdl_op_definition
class DuplicateOp(Instruction):
    """Duplicate: fill `count` elements with the bit pattern `bits`.

    ascend.duplicate %zeros count = 4096
    """

    name = "ascend.duplicate"
    BUFFERS: ClassVar = ("dst",)
    SPACES: ClassVar = ((UB,),)
    PIPE: ClassVar = Pipe.V
    FIELDS: ClassVar = (COUNT, FILL)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        if self.elements[0].size not in (2, 4):
            return Unspellable("Duplicate takes only 16- and 32-bit elements")
        return Call("Duplicate", "{dst}", "{bits}", "{count}")

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [Step((values["count"],), Stream(0, (1,)), (Scalar(self.elements[0], "bits"),))]
