"""Sharing the K of a matmul between cores."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascend_dialect.builder.patterns import insert_before, rewrite_once
from ascend_dialect.core.layout import ND
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.operators.base import Operator, symbolic_shape
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.epilogues import SumPartsOp, unchanged
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp, written_product_shape
from ascend_dialect.ops.operators.scalars import trace
from ascend_dialect.passes.tensor.fusion import checked_mode
from ascend_dialect.passes.tensor.rewriting import tensor_functions
from ascend_dialect.passes.tiling.matmul_tiles import MatmulProblem, on_cube, with_split


@dataclass(frozen=True)
class SplitKPass(ModulePass):
    """Turn each matmul that has `split_k` into its partial products and an `ascend.sum_parts`.

    A matmul of static sizes that names neither `split_k` nor a tile is split where that is
    estimated to pay for the second launch. Its epilogue moves to the sum. That spares the
    slow launch of a mix kernel, but only `fusion=timed` will split for that reason alone.
    """

    name = "ascend-split-k"

    fusion: str = "on"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        is_timed = checked_mode(self.fusion) == "timed"
        for function in tensor_functions(op, having=BlockMmadOp):
            rewrite_once(function, SplitK(is_timed))


class SplitK(RewritePattern):
    def __init__(self, is_timed: bool) -> None:
        self.is_timed = is_timed
        self._searched: dict[Hashable, MatmulClauses] = {}
        """The search is slow, and a model's layers repeat their sizes."""

    def _chosen(self, op: BlockMmadOp) -> MatmulClauses:
        factors = [symbolic_shape(x, number) for number, x in enumerate(op.factors)]
        problem, credit_us = MatmulProblem.of(op, factors), None
        if on_cube(op, problem.chip) is None:
            timing = problem.chip.family.timing
            credit_us = timing.mix_launch_us - timing.launch_us if self.is_timed else 0
        key = *(x.type for x in op.factors), problem.bias, op.schedule, credit_us
        if key not in self._searched:
            self._searched[key] = with_split(problem, op.schedule, credit_us)
        return self._searched[key]

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BlockMmadOp, rewriter: PatternRewriter) -> None:
        if op.partial is not None or not op.results:
            return
        result = op.output
        clauses = self._chosen(op) if layout_of(result) == ND else op.schedule
        if clauses.splits == 1:
            return
        shape = clauses.splits, *written_product_shape(op.factors)
        properties = clauses.properties() | {"partial": UnitAttr()}
        product = BlockMmadOp.on(op.factors, tensor_type(op.accumulator, shape), properties)
        product.attributes.update(op.attributes)
        parts = insert_before(rewriter, op, product, "parts").output
        epilogue = op.epilogue or trace(unchanged, [op.accumulator])
        last: Operator = SumPartsOp.on(
            [parts, *op.epilogue_operands],
            tensor_type(element_of(result), shape_of(result)),
            epilogue.properties(),
            [epilogue.region.clone()],
        )
        if layout_of(result) != ND:
            total = insert_before(rewriter, op, last, "sum").output
            last = ConvertLayoutOp.on([total], result.type)
        last.location = op.location
        last.attributes.update(op.attributes)
        rewriter.replace(op, last)
