"""Reductions of the vector unit, on f16 or f32.

Each of `repeat` repeats folds its first `count` lanes into one value, as a balanced tree over
neighbours whose every node rounds to the element type. `src_stride` and `src_block_stride` count
32-byte blocks, but `dst_stride` counts results, and `dst` need not start on a block.
"""

from __future__ import annotations

from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.hardware.functions import ADD, FLOATS, MAX, MIN, Function
from ascend_dialect.ops.base import require_element
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import U16, Field, Values
from ascend_dialect.ops.instructions.repeats import REPEAT, Operand, Repeats, lanes_in_repeat
from ascend_dialect.ops.instructions.spelling import (
    Call,
    Spelling,
)
from ascend_dialect.ops.instructions.steps import Reduction, Step, Stream

_WHOLE_CYCLES = 7
"""For each repeat, from the vendor's table of theoretical rates."""


class WholeReduce(Instruction):
    FUNCTION: ClassVar[Function]
    SPACES: ClassVar = ((Space.UB, Space.UB),)
    PIPE: ClassVar = Pipe.V
    FIELDS: ClassVar = (
        Field("count", 128),
        REPEAT,
        Field("dst_stride", U16, 1),
        Field("src_stride", U16, 0),
        Field("src_block_stride", U16, 1),
    )

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        if field.name == "count":
            return 0, lanes_in_repeat(self.elements)
        return super().field_range(field, chip)

    def alignment(self, buffer: int, chip: Chip) -> int:
        return super().alignment(buffer, chip) if buffer else self.elements[0].size

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_element(self.buffers[0], "dst", FLOATS)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        is_sum = self.FUNCTION is ADD
        return Call(
            f"WholeReduce{'Sum' if is_sum else self.FUNCTION.ascendc}",
            *("{dst}", "{src}", "static_cast<int32_t>({count})", "{repeat}"),
            *("{dst_stride}", "{src_block_stride}", "{src_stride}"),
            None if is_sum else "AscendC::ReduceOrder::ORDER_ONLY_VALUE",
        )

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        source = Operand(1, self.elements[1], values["src_stride"], values["src_block_stride"])
        repeats = Repeats.of(values["repeat"], values["count"], [source])
        reduction = Reduction(self.FUNCTION, axes=len(repeats.counts) - 1)
        target = Stream(0, (values["dst_stride"], *[0] * reduction.axes))
        return [
            Step(repeats.counts, target, repeats.streams, mask=repeats.mask, reduction=reduction)
        ]

    def cycles_per_vector(self) -> int:
        return _WHOLE_CYCLES


@irdl_op_definition
class WholeReduceSumOp(WholeReduce):
    """WholeReduceSum: the sum of each repeat.

    ascend.whole_reduce_sum %sums, %rows count = 64, repeat = 16, src_stride = 8
    """

    name = "ascend.whole_reduce_sum"
    FUNCTION: ClassVar = ADD


@irdl_op_definition
class WholeReduceMaxOp(WholeReduce):
    """WholeReduceMax: the largest value of each repeat, or NaN if it has one.

    ascend.whole_reduce_max %maxima, %rows count = 64, repeat = 16, src_stride = 8
    """

    name = "ascend.whole_reduce_max"
    FUNCTION: ClassVar = MAX


@irdl_op_definition
class WholeReduceMinOp(WholeReduce):
    """WholeReduceMin: the smallest value of each repeat, or NaN if it has one.

    ascend.whole_reduce_min %minima, %rows count = 64, repeat = 16, src_stride = 8
    """

    name = "ascend.whole_reduce_min"
    FUNCTION: ClassVar = MIN


def whole_reduce_op(function: Function) -> type[WholeReduce]:
    kinds = WholeReduceSumOp, WholeReduceMaxOp, WholeReduceMinOp
    return next(kind for kind in kinds if kind.FUNCTION is function)
