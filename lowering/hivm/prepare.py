"""From the ops stage to the grid stage, keeping to what HIVM can express."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ascend_dialect.core.elements import I32
from ascend_dialect.core.layout import DN, ND
from ascend_dialect.lowering.hivm.cube import can_read, can_write
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp, DequantOp
from ascend_dialect.passes.memory.bufferize import BufferizePass
from ascend_dialect.passes.tensor.rewriting import (
    insert_before,
    replace_result,
    set_input,
    tensor_programs,
)


def lower_to_grid(ctx: Context, module: ModuleOp, lower: LowerPass) -> None:
    """`lower`, with every matmul made exportable just before it gets its buffers."""
    for step in lower.prepare(module):
        if isinstance(step, BufferizePass):
            for program in tensor_programs(module):
                for op in program.operators:
                    if isinstance(op, BlockMmadOp):
                        _convert_operands(op)
                        _split_result(op)
        step.apply(ctx, module)


def _convert_operands(op: BlockMmadOp) -> None:
    for position, operand in enumerate(op.inputs[:2]):
        if not can_read(layout := layout_of(operand)):
            plain = ND if layout.order.is_row_major else DN
            type = tensor_type(element_of(operand), shape_of(operand), plain)
            conversion = ConvertLayoutOp.on([operand], type)
            set_input(op, position, insert_before(op, conversion, f"{'ab'[position]}_plain"))


def _split_result(op: BlockMmadOp) -> None:
    """What Fixpipe cannot do on the way out becomes an operator of its own."""
    result = op.output
    if not op.scales and can_write(layout_of(result)):
        return
    type = tensor_type(I32 if op.scales else element_of(result), shape_of(result))
    product = insert_before(op, BlockMmadOp.on(op.inputs[:2], type, op.clauses), "product")
    epilogue = (DequantOp if op.scales else ConvertLayoutOp).on([product, *op.scales], result.type)
    replace_result(op, insert_before(op, epilogue, result.name_hint))
