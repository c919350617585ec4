"""Making a dequantisation the epilogue of the matmul before it."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascend_dialect.builder.patterns import rewrite_greedily
from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.rows import DequantOp
from ascend_dialect.passes.tensor.fusion import checked_mode
from ascend_dialect.passes.tensor.rewriting import is_overwritten, tensor_functions


@dataclass(frozen=True)
class FuseDequantPass(ModulePass):
    """Make each `ascend.dequant` the epilogue of the `ascend.block_mmad` whose only user it is.

    The i32 product then passes through a small workspace, a tile at a time. `fusion=off` does
    nothing.
    """

    name = "ascend-fuse-dequant"

    fusion: str = "on"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if checked_mode(self.fusion) == "off":
            return
        for function in tensor_functions(op, having=DequantOp):
            rewrite_greedily(function, FuseDequant())


class FuseDequant(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DequantOp, rewriter: PatternRewriter) -> None:
        product, *scales = op.inputs
        matmul = product.owner
        if not isinstance(matmul, BlockMmadOp) or not product.has_one_use():
            return
        if matmul.partial is not None:
            return
        if matmul.epilogue is not None or any(map(is_overwritten, matmul.inputs)):
            return
        # A size that only the product's type gives would no longer be checked.
        if any(a not in (b, None) for a, b in zip(shape_of(product), shape_of(op.output))):
            return
        # Nor would a `?` against a scale of one element, which an epilogue broadcasts.
        *_, m, n = shape_of(product)
        if (None, 1) in zip((n, m, n), (shape_of(scale)[0] for scale in scales)):
            return
        fused = matmul.with_epilogue(op.computation, scales, op.output.type)
        fused.location = matmul.location
        rewriter.replace(op, fused)
