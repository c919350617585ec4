"""Removing the conversions that nothing needs."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascend_dialect.builder.patterns import insert_before, rewrite_greedily, set_operand
from ascend_dialect.core.layout import Layout
from ascend_dialect.hardware.transposes import SCENARIOS, TensorForm
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, ReshapeOp, SwapAxesOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp, cube_can_read
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.operators.views import PermuteOp
from ascend_dialect.passes.tensor.rewriting import is_overwritten, tensor_functions


@dataclass(frozen=True)
class FoldLayoutsPass(ModulePass):
    """Remove layout round trips, and conversions that a neighbouring operator can absorb.

    A matmul reads its operands as they were, transposed ones included, unless it has `pad`. A
    matmul or a ConfusionTranspose writes the layout that its result is converted to.
    """

    name = "ascend-fold-layouts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in tensor_functions(op):
            rewrite_greedily(
                function,
                SkipInnerConversion(),
                EraseIdentityConversion(),
                ReadOperandUnconverted(),
                ReadOperandTransposed(),
            )
            # Last, so that no producer takes on a conversion that its user could have done without.
            rewrite_greedily(function, ConvertInProducer())


class SkipInnerConversion(RewritePattern):
    """`convert_layout(convert_layout(x))` becomes `convert_layout(x)`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConvertLayoutOp, rewriter: PatternRewriter) -> None:
        if (source := _before_conversion(op.inputs[0])) is not None:
            set_operand(rewriter, op, 0, source)


class EraseIdentityConversion(RewritePattern):
    """`convert_layout(x)` becomes `x`, if it has the type of `x`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConvertLayoutOp, rewriter: PatternRewriter) -> None:
        source = op.inputs[0]
        if source.type == op.output.type and not is_overwritten(source):
            rewriter.replace(op, [], [source])


class ReadOperandUnconverted(RewritePattern):
    """`block_mmad(convert_layout(a), b)` becomes `block_mmad(a, b)`, if the cube can read `a`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BlockMmadOp, rewriter: PatternRewriter) -> None:
        if op.schedule.pad:
            return
        for position, operand in enumerate(op.inputs[:2]):
            source = _before_conversion(operand)
            if source is not None and cube_can_read(layout_of(source), element_of(source)):
                set_operand(rewriter, op, position, source)


class ReadOperandTransposed(RewritePattern):
    """`block_mmad(confusion_transpose(a), b)` becomes `block_mmad(swap_axes(a), b)`, a view.

    So does a permutation that swaps the last two axes.
    """

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BlockMmadOp, rewriter: PatternRewriter) -> None:
        if op.schedule.pad:
            return
        for position, operand in enumerate(op.inputs[:2]):
            if (source := _before_transposition(operand)) is not None:
                view = insert_before(rewriter, op, SwapAxesOp(source), operand.name_hint)
                set_operand(rewriter, op, position, view.output)


class ConvertInProducer(RewritePattern):
    """`convert_layout(block_mmad(a, b))` becomes a `block_mmad(a, b)` that writes that layout.

    So does a ConfusionTranspose, and either of them behind reshapes.
    """

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConvertLayoutOp, rewriter: PatternRewriter) -> None:
        if (source := _before_conversion(op.output)) is None:
            return
        if (merged := _produced_as(rewriter, source, layout_of(op.output))) is not None:
            merged.name_hint = op.output.name_hint
            rewriter.replace(op, [], [merged])


def _before_conversion(value: SSAValue) -> SSAValue | None:
    """What `value` was converted from, if its users may read that instead."""
    op = value.owner
    if not isinstance(op, ConvertLayoutOp) or is_overwritten(op.inputs[0]):
        return None
    # One that also asserts a size has to stay.
    return op.inputs[0] if shape_of(op.inputs[0]) == shape_of(value) else None


def _before_transposition(value: SSAValue) -> SSAValue | None:
    """The matrix that `value` is the transpose of, if its users may read that instead."""
    op = value.owner
    if not isinstance(op, PermuteOp | ConfusionTransposeOp):
        return None
    source = op.inputs[0]
    *batch, rows, columns = range(len(shape_of(value)))
    order = [*batch, columns, rows]
    if op.order != order if isinstance(op, PermuteOp) else op.scenario.has_heads:
        return None
    is_plain = tuple(shape_of(source)[axis] for axis in order) == shape_of(value)
    return source if is_plain and not is_overwritten(source) else None


def _produced_as(rewriter: PatternRewriter, value: SSAValue, layout: Layout) -> SSAValue | None:
    """`value` from a copy of its producer that writes `layout`, if that can take its place."""
    op = value.owner
    if not isinstance(op, Operator) or not value.has_one_use():
        return None
    inputs, clauses = list(op.inputs), op.clauses
    if isinstance(op, ConfusionTransposeOp):
        wanted = op.scenario.source, TensorForm(op.scenario.result.axes, layout)
        names = [name for name, s in SCENARIOS.items() if (s.source, s.result) == wanted]
        if not names:
            return None
        clauses = {"transpose_type": StringAttr(names[0])}
    elif isinstance(op, ReshapeOp):
        matrix = shape_of(value)[-2:]
        keeps_matrices = None not in matrix and shape_of(inputs[0])[-2:] == matrix
        if not keeps_matrices or (source := _produced_as(rewriter, inputs[0], layout)) is None:
            return None
        inputs[0] = source
    elif not (isinstance(op, BlockMmadOp) and op.can_write(layout)):
        return None
    type = tensor_type(element_of(value), shape_of(value), layout)
    copy = op.on(inputs, type, clauses, [region.clone() for region in op.regions])
    return insert_before(rewriter, op, copy, value.name_hint).output
