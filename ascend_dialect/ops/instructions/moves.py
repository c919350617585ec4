"""Vector instructions that move or make data, and compute nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BF16, F16, F32, I16, I32, UI16, Element
from ascend_dialect.core.index import all_of, equal, select, upper_bound
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import Permutation, Ramp
from ascend_dialect.ops.instructions.dma import FILL, require_fill_width
from ascend_dialect.ops.instructions.fields import U8, U12, U16, Field, FieldKind, Values
from ascend_dialect.ops.instructions.masks import ALL_BITS
from ascend_dialect.ops.instructions.repeats import (
    COUNT,
    COUNTER,
    MASK_FIELDS,
    REPEAT,
    Operand,
    Repeats,
    lanes_in_repeat,
    repeat_rules,
    repeats_of,
    stride_fields,
)
from ascend_dialect.ops.instructions.spelling import (
    Array,
    Call,
    Params,
    Spelling,
    Unspellable,
)
from ascend_dialect.ops.instructions.steps import Scalar, Step, move
from ascend_dialect.ops.instructions.vector_calls import MASK, by_repeats, mask_words, masked_call
from ascend_dialect.ops.shapes import Requirement

UB = Space.UB

DST_STEP = Field("dst_stride", U8, 8, about="Blocks from one repeat of `dst` to the next")
"""For an op whose repeats follow one another unless it says otherwise."""


def require_16_or_32_bits(element: Element) -> None:
    require(element.size in (2, 4), "elements must have 16 or 32 bits")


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
        Field("repeat", U8, about="How many repeats, of 16 blocks each"),
        Field("src_line", U16, 1, about="Blocks from one line of `src` to the next"),
        Field("dst_line", U16, 1, about="Blocks from one line of `dst` to the next"),
        Field("src_stride", U16, 0, about="Blocks from one repeat of `src` to the next"),
        Field("dst_stride", U16, 0, about="Blocks from one repeat of `dst` to the next"),
        Field("src_high", 1, 0, about="1 to read the upper half of each block, for 8-bit types"),
        Field("dst_high", 1, 0, about="1 to write the upper half of each block, for 8-bit types"),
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
    FIELDS: ClassVar = (
        Field("repeat", U8, about="How many repeats, of eight elements each"),
        replace(DST_STEP, high=U16),
        Field("dst_block_stride", U16, 1, about="Blocks from one block of `dst` to the next"),
    )

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_16_or_32_bits(self.elements[0])

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        params = Params(
            "BrcbRepeatParams", dstBlkStride="{dst_block_stride}", dstRepStride="{dst_stride}"
        )
        return Call("Brcb", "{dst}", "{src}", "{repeat}", params)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        c0, repeat = self.elements[0].c0, values["repeat"]
        stride, block_stride = values["dst_stride"] * c0, values["dst_block_stride"] * c0
        if stride == 8 * block_stride:
            return [move((1, 8 * repeat, c0), (0, block_stride, 1), (0, 1, 0))]
        return [move((repeat, 8, c0), (stride, block_stride, 1), (8, 1, 0))]


@irdl_op_definition
class DuplicateOp(Instruction):
    """Duplicate: fill lanes with the bit pattern `bits`, under any mask of a vector instruction.
    A2 chips take only 16- and 32-bit types.

        ascend.duplicate %zeros count = 4096
    """

    name = "ascend.duplicate"
    BUFFERS: ClassVar = ("dst",)
    SPACES: ClassVar = ((UB,),)
    PIPE: ClassVar = Pipe.V
    MODES: ClassVar = (COUNTER,)
    FIELDS: ClassVar = (COUNT, FILL, REPEAT, *stride_fields(["dst"], U16), *MASK_FIELDS)

    @property
    def is_count_form(self) -> bool:
        fields = self.fields
        return not self.modes and all(fields[x.name] == x.default for x in self.FIELDS[2:])

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        yield from repeat_rules(values, self.elements, self.modes)
        if self.elements[0].size == 1:
            is_whole = all_of(*(equal(values[word.name], ALL_BITS) for word in MASK_FIELDS))
            yield Requirement(is_whole, "8-bit elements take no bitwise mask", ())

    def verify_types(self, chip: Chip) -> None:
        if not chip.family.duplicates_any_width:
            require_fill_width(self)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        if self.is_count_form:
            return Call("Duplicate", "{dst}", "{bits}", "{count}")
        lanes = lanes_in_repeat(self.elements)

        def call(stride: str, is_counted: bool) -> Call:
            arguments = "{dst}", "{bits}", MASK, "{repeat}", "{dst_block_stride}", stride
            return masked_call("Duplicate", arguments, values, lanes, is_counted)

        repeated = call("{dst_stride}", COUNTER in self.modes)
        if self.modes or upper_bound(values["count"]) <= lanes:
            return repeated
        return by_repeats(values, call("8 * {dst_block_stride}", True), repeated)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        element = self.elements[0]
        runs = repeats_of(values, [Operand.named("dst", 0, element.bits, values)], self.modes)
        return [repeats.step(repeats.streams[0], [Scalar(element, "bits")]) for repeats in runs]


@irdl_op_definition
class VectorCopyOp(Instruction):
    """Copy: move 16- or 32-bit lanes within UB on pipe V, under a mask and with strides.

    Unlike other vector instructions, each of several repeats may be longer than 256 bytes. That is
    what Ascend C's counter mode means for this call.

        ascend.vcopy %packed, %rows count = 40, repeat = 16, dst_stride = 5, src_stride = 8
    """

    name = "ascend.vcopy"
    SPACES: ClassVar = ((UB, UB),)
    PIPE: ClassVar = Pipe.V
    FIELDS: ClassVar = (COUNT, REPEAT, *stride_fields(("dst", "src"), U16), *MASK_FIELDS)

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        is_repeat_stride = field.name in ("dst_stride", "src_stride")
        return (0, U12) if is_repeat_stride else super().field_range(field, chip)

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_16_or_32_bits(self.elements[0])

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        return repeat_rules({**values, "repeat": 1}, self.elements)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        params = Params(
            "CopyRepeatParams",
            dstStride="{dst_block_stride}",
            srcStride="{src_block_stride}",
            dstRepeatSize="{dst_stride}",
            srcRepeatSize="{src_stride}",
        )
        arguments = "{dst}", "{src}", MASK, "{repeat}", params
        lanes = lanes_in_repeat(self.elements)
        is_long = upper_bound(values["count"]) > lanes and mask_words(values, lanes) is None
        return masked_call("Copy", arguments, values, lanes, is_counted=is_long)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        operands = [Operand.named(x, n, self.elements[n], values) for n, x in enumerate(self.roles)]
        (repeats,) = repeats_of(values, operands)
        return [repeats.step(repeats.streams[0], repeats.streams[1:])]

    def may_work_in_place(self) -> bool:
        return True


@irdl_op_definition
class VectorTransposeOp(Instruction):
    """Transpose: one contiguous 16 x 16 tile of f16, i16 or ui16, which may be in place.

    ascend.vtranspose %out, %in
    """

    name = "ascend.vtranspose"
    SPACES: ClassVar = ((UB, UB),)
    PIPE: ClassVar = Pipe.V
    ASCENDC: ClassVar = Call("Transpose", "{dst}", "{src}")

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_element(self.buffers[0], "dst", (F16, I16, UI16))

    def steps(self, values: Values, chip: Chip) -> list[Permutation]:
        return [Permutation(move((1, 16, 16), (0, 16, 1), (0, 1, 16)))]

    def may_work_in_place(self) -> bool:
        return True


@irdl_op_definition
class CreateVecIndexOp(Instruction):
    """CreateVecIndex: lane e of repeat t is `first + t * L + e`, where L lanes fill 256 bytes.

    It takes f16, f32, i16 or i32. Each block is made by adding to an earlier one, so floats round
    at each step. The vendor's routine makes the first block with scalar stores, but this is on V.

        ascend.create_vec_index %positions count = 1000, first = 0
    """

    name = "ascend.create_vec_index"
    BUFFERS: ClassVar = ("dst",)
    SPACES: ClassVar = ((UB,),)
    PIPE: ClassVar = Pipe.V
    FIELDS: ClassVar = (
        COUNT,
        Field.element("first", FieldKind.NUMBER, about="The value of lane 0"),
        REPEAT,
        *stride_fields(["dst"], U16),
    )

    def verify_types(self, chip: Chip) -> None:
        require_element(self.buffers[0], "dst", (F16, F32, I16, I32))

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        return repeat_rules(values, self.elements)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        start, lanes = ("{dst}", "{first}"), lanes_in_repeat(self.elements)
        strided = (*start, MASK, "{repeat}", "{dst_block_stride}", "{dst_stride}")
        repeated = masked_call("CreateVecIndex", strided, values, lanes)
        if values["dst_block_stride"] == 1:
            lone = Call("CreateVecIndex", *start, "{count}", implies=("dst_stride",))
            return by_repeats(values, lone, repeated)
        if upper_bound(values["count"]) > lanes:
            return Unspellable("with a block stride, count must be known to fit one repeat")
        return repeated

    def steps(self, values: Values, chip: Chip) -> list[Ramp]:
        target, count = Operand.named("dst", 0, self.elements[0], values), values["count"]
        repeats = Repeats.of(values["repeat"], count, [target])
        walk = repeats.step(repeats.streams[0], [Scalar(target.element, "first")])
        return [Ramp(walk, target, count)]
