"""From the ops stage to the grid stage, keeping to what HIVM can express."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascend_dialect.builder.patterns import insert_before, rewrite_once, set_operand
from ascend_dialect.core.elements import I32
from ascend_dialect.core.layout import DN, ND
from ascend_dialect.lowering.hivm.cube import can_read, can_write
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp, DequantOp
from ascend_dialect.passes.memory.bufferize import BufferizePass
from ascend_dialect.passes.tensor.rewriting import tensor_programs


def lower_to_grid(ctx: Context, module: ModuleOp, lower: LowerPass) -> None:
    """`lower`, with every matmul made exportable just before it gets its buffers."""
    for step in lower.prepare(module):
        if isinstance(step, BufferizePass):
            for function, _ in tensor_programs(module):
                rewrite_once(function, ConvertOperands())
                rewrite_once(function, SplitResult())
        step.apply(ctx, module)


class ConvertOperands(RewritePattern):
    """An operand in a layout that HIVM cannot read is first converted to ND or DN."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BlockMmadOp, rewriter: PatternRewriter) -> None:
        for position, operand in enumerate(op.inputs[:2]):
            if not can_read(layout := layout_of(operand)):
                plain = ND if layout.order.is_row_major else DN
                type = tensor_type(element_of(operand), shape_of(operand), plain)
                conversion = ConvertLayoutOp.on([operand], type)
                insert_before(rewriter, op, conversion, f"{'ab'[position]}_plain")
                set_operand(rewriter, op, position, conversion.output)


class SplitResult(RewritePattern):
    """What Fixpipe cannot do on the way out becomes an operator of its own."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BlockMmadOp, rewriter: PatternRewriter) -> None:
        result = op.output
        if not op.scales and can_write(layout_of(result)):
            return
        type = tensor_type(I32 if op.scales else element_of(result), shape_of(result))
        matmul = BlockMmadOp.on(op.inputs[:2], type, op.clauses)
        product = insert_before(rewriter, op, matmul, "product").output
        kind = DequantOp if op.scales else ConvertLayoutOp
        epilogue = kind.on([product, *op.scales], result.type)
        epilogue.location = op.location
        rewriter.replace(op, epilogue)
