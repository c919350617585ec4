"""Removing the conversions that nothing needs."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ascend_dialect.core.layout import Layout
from ascend_dialect.hardware.transposes import SCENARIOS, Side
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, ReshapeOp, SwapAxesOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp, cube_can_read
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.passes.tensor.rewriting import (
    insert_before,
    is_overwritten,
    replace_result,
    set_input,
    tensor_programs,
)


@dataclass(frozen=True)
class FoldLayoutsPass(ModulePass):
    """Remove layout round trips, and conversions that a neighbouring operator can absorb.

    A matmul reads its operands as they were, transposed ones included, unless it has `pad`. A
    matmul or a ConfusionTranspose writes the layout that its result is converted to.
    """

    name = "ascend-fold-layouts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for program in tensor_programs(op):
            for operator in program.operators:
                if isinstance(operator, ConvertLayoutOp):
                    _shorten_chain(operator)
                elif isinstance(operator, BlockMmadOp) and not operator.schedule.pad:
                    _absorb_operand(operator, 0)
                    _absorb_operand(operator, 1)
            for operator in program.operators:
                if isinstance(operator, ConvertLayoutOp) and operator.parent is not None:
                    _merge_into_producer(operator)


def _before_conversion(value: SSAValue) -> SSAValue | None:
    op = value.owner
    if not isinstance(op, ConvertLayoutOp) or is_overwritten(op.inputs[0]):
        return None
    # One that also asserts a size has to stay.
    return op.inputs[0] if shape_of(op.inputs[0]) == shape_of(value) else None


def _shorten_chain(op: ConvertLayoutOp) -> None:
    if (earlier := _before_conversion(op.inputs[0])) is not None:
        set_input(op, 0, earlier)
    if op.inputs[0].type == op.output.type and not is_overwritten(op.inputs[0]):
        replace_result(op, op.inputs[0])


def _absorb_operand(op: BlockMmadOp, position: int) -> None:
    earlier = _before_conversion(op.inputs[position])
    if earlier is not None and cube_can_read(layout_of(earlier), element_of(earlier)):
        set_input(op, position, earlier)
    operand = op.inputs[position]
    if isinstance(transpose := operand.owner, ConfusionTransposeOp):
        source = transpose.inputs[0]
        is_plain = not transpose.scenario.has_heads and shape_of(source)[::-1] == shape_of(operand)
        if is_plain and not is_overwritten(source):
            set_input(op, position, insert_before(op, SwapAxesOp(source), operand.name_hint))


def _merge_into_producer(op: ConvertLayoutOp) -> None:
    source = _before_conversion(op.output)
    if source is not None and (merged := _produced_as(source, layout_of(op.output))) is not None:
        merged.name_hint = op.output.name_hint
        replace_result(op, merged)


def _produced_as(value: SSAValue, layout: Layout) -> SSAValue | None:
    """`value` from a copy of its producer that writes `layout`, if that can take its place."""
    op = value.owner
    if not isinstance(op, Operator) or not value.has_one_use():
        return None
    inputs, clauses = list(op.inputs), op.clauses
    if isinstance(op, ConfusionTransposeOp):
        wanted = op.scenario.source, Side(op.scenario.result.axes, layout)
        names = [name for name, s in SCENARIOS.items() if (s.source, s.result) == wanted]
        if not names:
            return None
        clauses = {"transpose_type": StringAttr(names[0])}
    elif isinstance(op, ReshapeOp):
        matrix = shape_of(value)[-2:]
        keeps_matrices = None not in matrix and shape_of(inputs[0])[-2:] == matrix
        if not keeps_matrices or (source := _produced_as(inputs[0], layout)) is None:
            return None
        inputs = [source]
    elif not (isinstance(op, BlockMmadOp) and op.can_write(layout)):
        return None
    type = tensor_type(element_of(value), shape_of(value), layout)
    return insert_before(op, op.on(inputs, type, {**clauses}), value.name_hint)
