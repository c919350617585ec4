"""The prologue of CATLASS's OptimizedMatmul."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascend_dialect.builder.patterns import insert_before, rewrite_once, set_operand
from ascend_dialect.core.elements import FRACTAL_BYTES
from ascend_dialect.core.index import Index, is_multiple, upper_bound
from ascend_dialect.core.layout import Layout, Order
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.instructions.fields import U16
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tensor.rewriting import tensor_functions
from ascend_dialect.passes.tiling.matmul_tiles import MatmulProblem, checked_schedule

_MODES = ("nz", "blocked", "stride")


@dataclass(frozen=True)
class PadPass(ModulePass):
    """Rewrite the badly aligned operands of each matmul that has `pad` into the workspace.

    An ND or DN operand is badly aligned if its stride is not a multiple of 512 bytes, or is 65536
    or more, or is `?`. `pad_mode` is `nz` for fractals, `blocked` for blocks as large as the L1
    tile, or `stride` to only round the stride up to 512 bytes.
    """

    name = "ascend-pad"

    pad_mode: str = "nz"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.pad_mode not in _MODES:
            raise CompileError(unknown_name("pad_mode", self.pad_mode, _MODES))
        for function in tensor_functions(op, having=BlockMmadOp):
            if any(isinstance(x, BlockMmadOp) and x.schedule.pad for x in function.walk()):
                shapes = TensorProgram.of(function).shapes
                rewrite_once(function, PadOperands(self.pad_mode, shapes))


@dataclass(frozen=True)
class PadOperands(RewritePattern):
    """`block_mmad(a, b) pad` reads `convert_layout(a)` in place of a badly aligned `a`."""

    pad_mode: str
    shapes: Mapping[SSAValue, Shape]

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BlockMmadOp, rewriter: PatternRewriter) -> None:
        if not op.schedule.pad:
            return
        shapes = [self.shapes[value] for value in op.inputs]
        tiles = [(1, 1), (1, 1)]
        if self.pad_mode == "blocked":
            op.set_schedule(schedule := checked_schedule(op, MatmulProblem.of(op, shapes)))
            assert schedule.l1 is not None
            m, n, k = schedule.l1
            tiles = [(m, k), (k, n)]
        for position, (operand, shape, tile) in enumerate(zip(op.inputs, shapes, tiles)):
            if is_badly_aligned(layout_of(operand), shape, element_of(operand).size):
                layout = self._padded_layout(operand, tile)
                type = tensor_type(element_of(operand), shape_of(operand), layout)
                name = f"{operand.name_hint or 'ab'[position]}_padded"
                padded = insert_before(rewriter, op, ConvertLayoutOp.on([operand], type), name)
                set_operand(rewriter, op, position, padded.output)

    def _padded_layout(self, operand: SSAValue, tile: tuple[int, int]) -> Layout:
        element, by_rows = element_of(operand), layout_of(operand).order.is_row_major
        if self.pad_mode == "blocked":
            return Layout(Order.ZZ if by_rows else Order.NN, tile)
        layout = Layout.of(Order.NZ, element)
        if self.pad_mode == "stride":
            layout = Layout(Order.ZZ, (1, FRACTAL_BYTES // element.size))
        return layout if by_rows else layout.transposed()


def is_badly_aligned(layout: Layout, shape: Shape, element_bytes: int) -> bool:
    stride: Index = shape[-1 if layout.order.is_row_major else -2]
    is_aligned = is_multiple(stride * element_bytes, FRACTAL_BYTES) and upper_bound(stride) <= U16
    return not layout.is_blocked and not is_aligned
