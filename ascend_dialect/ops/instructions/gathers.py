"""Vector instructions whose addresses come from data. They take 16- and 32-bit elements.

Both engines fault at an address outside its buffer, and the checker follows the very bytes that
move. The planner and inserted sync assume that any of them might.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, result_def

from ascend_dialect.core.elements import BLOCK_BYTES, I16, I32, UI16, UI32, Element
from ascend_dialect.core.index import Index, at_most, ceil_div, equal, maximum, select
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.ops.attributes import static_bytes
from ascend_dialect.ops.base import require_element
from ascend_dialect.ops.instructions import fields
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import Bits, Compaction, Lookup, Periodic
from ascend_dialect.ops.instructions.fields import Field, Values
from ascend_dialect.ops.instructions.moves import DST_STEP, require_16_or_32_bits
from ascend_dialect.ops.instructions.repeats import (
    COUNT,
    MASK_FIELDS,
    REPEAT,
    Operand,
    Repeats,
    lanes_in_repeat,
    repeat_rules,
    repeats_of,
)
from ascend_dialect.ops.instructions.spelling import Call, Params, Spelling
from ascend_dialect.ops.instructions.steps import Step, Stream
from ascend_dialect.ops.instructions.vector_calls import MASK, by_repeats, mask_words, masked_call
from ascend_dialect.ops.shapes import Requirement

UB = Space.UB

# From the vendor's table of theoretical rates.
_GATHERED_ELEMENTS_PER_CYCLE = 5
_GATHERB_CYCLES = 3
_GATHER_MASK_CYCLES = 2


class IndirectInstruction(Instruction):
    """Its one step is a `Lookup` or a `Compaction`, and its third buffer steers that."""

    PIPE: ClassVar = Pipe.V

    @property
    def lane_elements(self) -> tuple[Element, ...]:
        return self.elements[:2]

    def verify_types(self, chip: Chip) -> None:
        require_element(self.buffers[1], "src", self.elements[:1])
        require_16_or_32_bits(self.elements[0])


class OffsetGather(IndirectInstruction):
    BUFFERS: ClassVar = ("dst", "src", "offsets")
    SPACES: ClassVar = ((UB, UB, UB),)

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_element(self.buffers[2], "offsets", (UI32, I32))

    def _lookup(self, walk: Step, alignment: int, chip: Chip) -> list[Lookup]:
        most_bytes = static_bytes(self.buffers[1]) or chip.capacity(UB)
        return [Lookup(walk, alignment, most_bytes // self.elements[1].size)]


@irdl_op_definition
class VectorGatherOp(OffsetGather):
    """Gather: `dst[i]` is the element that lies `base + offsets[i]` bytes into `src`.

    Offsets are unsigned, and multiples of the element's size. Each repeat takes a whole repeat's
    worth of them, whatever its mask.

        ascend.vgather %picked, %table, %byte_offsets count = 1000
    """

    name = "ascend.vgather"
    FIELDS: ClassVar = (
        COUNT,
        Field("base", fields.U32, 0, about="Bytes added to every offset"),
        REPEAT,
        Field("dst_stride", fields.U16, 8, about="Blocks from one repeat of `dst` to the next"),
        *MASK_FIELDS,
    )

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        start = "{dst}", "{src}", "{offsets:uint32_t}", "{base}"
        lanes = lanes_in_repeat(self.elements[:1])
        repeated = masked_call("Gather", (*start, MASK, "{repeat}", "{dst_stride}"), values, lanes)
        if mask_words(values, lanes) is not None:
            return repeated
        lone = Call("Gather", *start, "{count}", implies=("dst_stride", "mask_high"))
        return by_repeats(values, lone, repeated)

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        yield from repeat_rules(values, self.elements[:1])
        base, size = values["base"], self.elements[0].size
        message = f"base = {{}} must be a multiple of {size}, the bytes of an element"
        yield Requirement(equal(base % size, 0), message, (base,))

    def steps(self, values: Values, chip: Chip) -> list[Lookup]:
        element = self.elements[0]
        (repeats,) = repeats_of(values, [Operand(0, element, values["dst_stride"], 1)])
        table = Stream(1, (0, 0), values["base"] // element.size)
        offsets = repeats.dense(2, lanes_in_repeat([element]))
        return self._lookup(repeats.step(repeats.streams[0], (table, offsets)), element.size, chip)

    def cycles_per_vector(self) -> int:
        return ceil_div(lanes_in_repeat(self.elements[:1]), _GATHERED_ELEMENTS_PER_CYCLE)


@irdl_op_definition
class GatherBlocksOp(OffsetGather):
    """Gatherb: block j of repeat t is the block that lies `offsets[8 t + j]` bytes into `src`.

    Offsets are multiples of 32. A `dst_block_stride` of 0 acts as 1.

        ascend.vgatherb %picked, %table, %byte_offsets repeat = 4
    """

    name = "ascend.vgatherb"
    FIELDS: ClassVar = (
        Field("repeat", fields.U8, about="How many repeats, of eight blocks each"),
        DST_STEP,
        Field("dst_block_stride", fields.U8, 1, about="Blocks from one block of `dst` to the next"),
    )

    def steps(self, values: Values, chip: Chip) -> list[Lookup]:
        c0, block_stride = self.elements[0].c0, maximum(values["dst_block_stride"], 1)
        target = Stream(0, (values["dst_stride"] * c0, block_stride * c0, 1))
        walk = Step((values["repeat"], 8, c0), target, (Stream(1, (0, 0, 1)), Stream(2, (8, 1, 0))))
        return self._lookup(walk, BLOCK_BYTES, chip)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        word = f"uint{8 * self.elements[0].size}_t"
        buffers = f"{{dst:{word}}}", f"{{src:{word}}}", "{offsets:uint32_t}"
        strides = {"dstBlkStride": "{dst_block_stride}", "dstRepStride": "{dst_stride}"}
        return Call("Gatherb", *buffers, "{repeat}", Params("GatherRepeatParams", **strides))

    def cycles_per_vector(self) -> int:
        return _GATHERB_CYCLES


@irdl_op_definition
class GatherMaskOp(IndirectInstruction):
    """GatherMask: pack the chosen lanes at the start of `dst`, and give their number.

    A third buffer chooses by its bits, in words as wide as an element. Without one, `pattern` does.
    The rest of the last block written is undefined. `dst` may start where `src` does.

        %kept = ascend.gather_mask %packed, %values, %bits count = 1000
    """

    name = "ascend.gather_mask"
    OPTIONAL_BUFFERS: ClassVar = ("bits",)
    SPACES: ClassVar = ((UB, UB), (UB, UB, UB))
    FIELDS: ClassVar = (
        Field("count", fields.U32, about="Elements in each repeat, which may exceed 256 bytes"),
        Field("pattern", 7, 0, about="1, 2: even, odd lanes; 3 to 6: one lane in four; 7: all"),
        Field("repeat", fields.U16, 1, about="How many repeats"),
        Field("src_stride", fields.U16, 8, about="Blocks from one repeat of `src` to the next"),
        Field("src_block_stride", fields.U8, 1, about="Blocks from one block of `src` to the next"),
        Field("bits_stride", fields.U8, 0, about="Blocks from one repeat of `bits` to the next"),
    )

    result = result_def(IndexType)

    @classmethod
    def result_types_for(cls, buffers: Sequence[SSAValue]) -> list[Attribute]:
        return [IndexType()]

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        if (bits := self.buffer("bits")) is not None:
            require_element(
                bits, "bits", (UI16, I16) if self.elements[0].size == 2 else (UI32, I32)
            )

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        has_bits = int("bits" in self.roles)
        message = "give either a buffer of bits or a pattern from 1 to 7"
        yield Requirement(equal(equal(values["pattern"], 0), has_bits), message, ())

    def steps(self, values: Values, chip: Chip) -> list[Compaction]:
        source, count = Operand.named("src", 1, self.elements[1], values), values["count"]
        repeats = Repeats.of(values["repeat"], count, [source])
        choice = _periodic(values["pattern"])
        if "bits" in self.roles:
            choice = Bits(2, values["bits_stride"] * self.elements[2].c0)
        walk = repeats.step(repeats.dense(0, count), repeats.streams)
        return [Compaction(walk, source, count, choice)]

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        choice = "static_cast<uint8_t>({pattern})"
        if "bits" in self.roles:
            choice = f"{{bits:uint{8 * self.elements[0].size}_t}}"
        params = Params(
            "GatherMaskParams",
            src0BlockStride="{src_block_stride}",
            repeatTimes="{repeat}",
            src0RepeatStride="{src_stride}",
            src1RepeatStride="{bits_stride}",
        )
        return Call("GatherMask", "{dst}", "{src}", choice, "true", "{count}", params, "{result}")

    def cycles_per_vector(self) -> int:
        return _GATHER_MASK_CYCLES


def _periodic(pattern: Index) -> Periodic:
    period = select(at_most(pattern, 2), 2, select(at_most(pattern, 6), 4, 1))
    return Periodic(period, (pattern + 1) % period)
