"""Reductions of the vector unit, on f16 or f32.

Each of `repeat` repeats folds its enabled lanes: into one value, block by block, or in pairs.
A fold is a balanced tree over neighbours, whose every node rounds to the element type. Source
strides count 32-byte blocks, but `dst_stride` counts the results of one repeat, and `dst` need only
start on a multiple of their size, or on a block.

A block or a pair with no enabled lane is not written on the 910B. The 950 writes 0 for a sum, -inf
for a maximum and inf for a minimum.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BLOCK_BYTES
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.hardware.functions import ADD, FLOATS, MAX, MIN, Function
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import Fold, Slot
from ascend_dialect.ops.instructions.fields import U16, Field, Values
from ascend_dialect.ops.instructions.repeats import (
    COUNT,
    COUNTER,
    MASK_FIELDS,
    REPEAT,
    Operand,
    lanes_in_repeat,
    repeat_rules,
    repeats_of,
)
from ascend_dialect.ops.instructions.spelling import Argument, ByMode, Call, Spelling
from ascend_dialect.ops.instructions.steps import Reduction, Step, Stream
from ascend_dialect.ops.instructions.vector_calls import MASK, masked_call
from ascend_dialect.ops.shapes import Requirement

_SLOW_CYCLES = 7
"""For each repeat of a whole reduction, and of a block reduction on f16, from the vendor's table of
theoretical rates."""
_CONTINUOUS_MASK = "static_cast<int32_t>({count})"
_STRIDES = "{dst_stride}", "{src_block_stride}", "{src_stride}"
_ONLY_INDEX = "only_index"
_ORDERS = {
    "value_index": (Slot.VALUE, Slot.INDEX),
    "index_value": (Slot.INDEX, Slot.VALUE),
    _ONLY_INDEX: (Slot.INDEX,),
}


class Reduce(Instruction):
    FUNCTION: ClassVar[Function]
    SPACES: ClassVar = ((Space.UB, Space.UB),)
    PIPE: ClassVar = Pipe.V
    MODES: ClassVar[tuple[str, ...]] = (COUNTER,)
    FIELDS: ClassVar = (
        COUNT,
        REPEAT,
        Field("dst_stride", U16, 1, about="From one repeat of `dst` to the next, in its results"),
        Field("src_stride", U16, 0, about="Blocks from one repeat of `src` to the next"),
        Field("src_block_stride", U16, 1, about="Blocks from one block of `src` to the next"),
        *MASK_FIELDS,
    )

    def call(self, kind: str, values: Values, *rest: Argument) -> Call:
        name = kind + ("Sum" if self.FUNCTION is ADD else self.FUNCTION.ascendc)
        arguments, is_counted = ("{dst}", "{src}", *rest), COUNTER in self.modes
        return masked_call(name, arguments, values, self.lanes, is_counted, _CONTINUOUS_MASK)

    @property
    def lanes(self) -> int:
        return lanes_in_repeat(self.elements)

    @property
    def group(self) -> int:
        """How many lanes give one result."""
        return self.lanes

    @property
    def slots(self) -> tuple[Slot, ...]:
        return (Slot.VALUE,)

    @property
    def written_per_repeat(self) -> int:
        """In elements."""
        return self.lanes // self.group * len(self.slots)

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        if field.name == "count" and COUNTER not in self.modes:
            return 0, self.lanes
        return super().field_range(field, chip)

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        return repeat_rules(values, self.elements, self.modes)

    def alignment(self, buffer: int, chip: Chip) -> int:
        if buffer:
            return super().alignment(buffer, chip)
        return min(self.written_per_repeat * self.elements[0].size, BLOCK_BYTES)

    def may_work_in_place(self) -> bool:
        return True

    def may_narrow_in_place(self) -> bool:
        return True

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_element(self.buffers[0], "dst", FLOATS)

    def steps(self, values: Values, chip: Chip) -> list[Step | Fold]:
        source = Operand.named("src", 1, self.elements[1], values)
        stride = values["dst_stride"] * self.written_per_repeat
        steps: list[Step | Fold] = []
        for repeats in repeats_of(values, [source], self.modes):
            reduction = Reduction(self.FUNCTION, axes=len(repeats.counts) - 1)
            target = Stream(0, (stride, *[0] * reduction.axes), repeats.first * stride)
            step = repeats.step(target, repeats.streams, reduction=reduction)
            if (self.group, self.slots) != (self.lanes, (Slot.VALUE,)):
                step = Fold(step, self.lanes, self.group, self.slots, self._blank(chip))
            steps.append(step)
        return steps

    def _blank(self, chip: Chip) -> float | None:
        if self.group == self.lanes or not chip.family.writes_empty_groups:
            return None
        return 0.0 if self.FUNCTION is ADD else self.FUNCTION.identity


class WholeReduce(Reduce):
    def cycles_per_vector(self) -> int:
        return _SLOW_CYCLES

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        orders = {mode: f"AscendC::ReduceOrder::ORDER_{mode.upper()}" for mode in _ORDERS}
        is_sum = self.FUNCTION is ADD
        order = None if is_sum else ByMode("AscendC::ReduceOrder::ORDER_ONLY_VALUE", **orders)
        return self.call("WholeReduce", values, MASK, "{repeat}", *_STRIDES, order)


class WholeExtremum(WholeReduce):
    MODES: ClassVar = (*_ORDERS, COUNTER)

    @property
    def slots(self) -> tuple[Slot, ...]:
        if _ONLY_INDEX in self.modes and self.elements[0].size == 2:
            return Slot.INDEX, Slot.ZERO
        return next((_ORDERS[mode] for mode in self.modes if mode in _ORDERS), (Slot.VALUE,))

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        orders = [mode for mode in self.modes if mode in _ORDERS]
        require(len(orders) <= 1, f"modes {' and '.join(orders)} exclude each other")


class BlockReduce(Reduce):
    @property
    def group(self) -> int:
        return self.elements[0].c0

    def cycles_per_vector(self) -> int:
        return _SLOW_CYCLES if self.elements[0].size == 2 else 1

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        return self.call("BlockReduce", values, "{repeat}", MASK, *_STRIDES)


@irdl_op_definition
class WholeReduceSumOp(WholeReduce):
    """WholeReduceSum: the sum of each repeat.

    ascend.whole_reduce_sum %sums, %rows count = 64, repeat = 16, src_stride = 8
    """

    name = "ascend.whole_reduce_sum"
    FUNCTION: ClassVar = ADD


@irdl_op_definition
class WholeReduceMaxOp(WholeExtremum):
    """WholeReduceMax: the largest value of each repeat, or NaN if it has one.

    Modes `value_index` and `index_value` also write the first lane that holds it, as integer bits
    in an element's place. Mode `only_index` writes that lane alone, in 32 bits.

        ascend.whole_reduce_max %maxima, %rows count = 64, repeat = 16, src_stride = 8
    """

    name = "ascend.whole_reduce_max"
    FUNCTION: ClassVar = MAX


@irdl_op_definition
class WholeReduceMinOp(WholeExtremum):
    """WholeReduceMin: the smallest value of each repeat, with the modes of `whole_reduce_max`.

    ascend.whole_reduce_min %minima, %rows count = 64, repeat = 16, src_stride = 8
    """

    name = "ascend.whole_reduce_min"
    FUNCTION: ClassVar = MIN


@irdl_op_definition
class BlockReduceSumOp(BlockReduce):
    """BlockReduceSum: the sum of each block, so eight values for each repeat.

    ascend.block_reduce_sum %sums, %rows count = 64, repeat = 16, src_stride = 8
    """

    name = "ascend.block_reduce_sum"
    FUNCTION: ClassVar = ADD


@irdl_op_definition
class BlockReduceMaxOp(BlockReduce):
    """BlockReduceMax: the largest value of each block, or NaN if it has one.

    ascend.block_reduce_max %maxima, %rows count = 64, repeat = 16, src_stride = 8
    """

    name = "ascend.block_reduce_max"
    FUNCTION: ClassVar = MAX


@irdl_op_definition
class BlockReduceMinOp(BlockReduce):
    """BlockReduceMin: the smallest value of each block, or NaN if it has one.

    ascend.block_reduce_min %minima, %rows count = 64, repeat = 16, src_stride = 8
    """

    name = "ascend.block_reduce_min"
    FUNCTION: ClassVar = MIN


@irdl_op_definition
class PairReduceSumOp(Reduce):
    """PairReduceSum: `dst[i] = src[2 i] + src[2 i + 1]`, so 128 bytes for each repeat.

    ascend.pair_reduce_sum %sums, %rows count = 64, repeat = 16, src_stride = 8
    """

    name = "ascend.pair_reduce_sum"
    FUNCTION: ClassVar = ADD

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        return self.call("PairReduce", values, "{repeat}", MASK, *_STRIDES)

    @property
    def group(self) -> int:
        return 2


def block_reduce_op(function: Function) -> type[BlockReduce]:
    kinds = BlockReduceSumOp, BlockReduceMaxOp, BlockReduceMinOp
    return next(kind for kind in kinds if kind.FUNCTION is function)


def whole_reduce_op(function: Function) -> type[WholeReduce]:
    kinds = WholeReduceSumOp, WholeReduceMaxOp, WholeReduceMinOp
    return next(kind for kind in kinds if kind.FUNCTION is function)
