"""From the ops stage to the grid stage, keeping to what HIVM can express."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascend_dialect.builder.patterns import insert_before, rewrite_once, set_operand
from ascend_dialect.core.layout import DN, ND
from ascend_dialect.lowering.hivm.cube import can_read, can_write
from ascend_dialect.lowering.hivm.refusal import refuse
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.operators.grouped import GroupedMmadOp
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp
from ascend_dialect.ops.operators.map import MapOp, RowOperator
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.widening import WideningMmadOp
from ascend_dialect.passes.memory.bufferize import BufferizePass
from ascend_dialect.passes.tensor.fuse_dequant import FuseDequantPass
from ascend_dialect.passes.tensor.fusion.epilogues import FuseEpiloguesPass
from ascend_dialect.passes.tensor.rewriting import tensor_programs


def lower_to_grid(ctx: Context, module: ModuleOp, lower: LowerPass) -> None:
    """`lower`, with every matmul made exportable just before it gets its buffers."""
    for op in module.walk():
        if isinstance(op, AttentionOp | GroupedMmadOp | WideningMmadOp):
            refuse(op, op.name, "-t ascendc takes it")
    for step in lower.prepare(module):
        if isinstance(step, BufferizePass):
            for function, _ in tensor_programs(module):
                rewrite_once(function, ConvertOperands())
                rewrite_once(function, SplitResult())
        # An epilogue would only have to be split off again.
        if not isinstance(step, FuseDequantPass | FuseEpiloguesPass):
            step.apply(ctx, module)
    for op in module.walk():
        if isinstance(op, RowOperator) and op.computation.reduces:
            refuse(op, "a reduction along rows")


class ConvertOperands(RewritePattern):
    """An operand in a layout that HIVM cannot read is first converted to ND or DN."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BlockMmadOp, rewriter: PatternRewriter) -> None:
        for position, operand in enumerate(op.factors):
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
        result, epilogue = op.output, op.epilogue
        if epilogue is None and can_write(layout_of(result)):
            return
        element = element_of(result) if epilogue is None else op.accumulator
        type = tensor_type(element, shape_of(result))
        matmul = BlockMmadOp.on(op.factors, type, op.schedule.properties())
        product = insert_before(rewriter, op, matmul, "product").output
        if epilogue is None:
            rest = ConvertLayoutOp.on([product], result.type)
        else:
            rest = MapOp.computing(epilogue, [product, *op.epilogue_operands], result.type)
        rest.location = op.location
        rewriter.replace(op, rest)
