"""Sharing the keys of an attention between cores."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, UnitAttr, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascend_dialect.builder.patterns import insert_before, rewrite_once
from ascend_dialect.core.elements import F32
from ascend_dialect.ops.attributes import element_of, shape_of, tensor_type
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.operators.clauses import MOST_SPLITS
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp
from ascend_dialect.ops.operators.map import MapOp
from ascend_dialect.ops.operators.scalars import Scalar
from ascend_dialect.ops.operators.views import ExtractOp, PermuteOp
from ascend_dialect.ops.origins import inherit_origin
from ascend_dialect.passes.tensor.rewriting import tensor_functions
from ascend_dialect.passes.tiling.attention.grid import few_tasks

_MERGE_LAUNCHES = 2


@dataclass(frozen=True)
class SplitKeysPass(ModulePass):
    """Turn each attention that has `split_keys` into its partial results and their merge.

    One without that clause is split if its few queries would leave over half of the cores idle,
    unless its keys are known to be too short to pay for the launches that merge.
    """

    name = "ascend-split-keys"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in tensor_functions(op, having=AttentionOp):
            rewrite_once(function, SplitKeys())


def _chosen_parts(op: AttentionOp) -> int:
    if op.split_keys is not None:
        return op.split_keys.value.data
    chip, tasks, keys = chip_of(op), few_tasks(op), shape_of(op.inputs[1])[2]
    if not tasks or (op.is_causal and shape_of(op.inputs[0])[2] != 1):
        return 1
    parts, timing = min(max(chip.cores // tasks, 1), MOST_SPLITS), chip.family.timing
    if keys is None:
        return parts
    byte_count = keys * sum(op.head_sizes) * element_of(op.output).size
    reading_us = byte_count / timing.miss_bytes_per_cycle / chip.mhz
    # A short launch takes about as long again as it does to start.
    merging_us = _MERGE_LAUNCHES * 2 * timing.launch_us
    return parts if reading_us / parts + merging_us < reading_us else 1


def _merged(sums: Scalar, peaks: Scalar, totals: Scalar) -> Scalar:
    decays = (peaks - peaks.reduce_max()).exp()
    return (sums * decays).reduce_sum() / (totals * decays).reduce_sum().apply("max", 1)


class SplitKeys(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: AttentionOp, rewriter: PatternRewriter) -> None:
        if op.partial is not None or not op.results or (count := _chosen_parts(op)) == 1:
            return

        def before(
            new: AttentionOp | ConvertLayoutOp | ExtractOp | PermuteOp, name: str
        ) -> SSAValue:
            return insert_before(rewriter, op, new, name).output

        # A single query sees every key.
        clauses = {name: x for name, x in op.clauses.items() if name != "causal"}
        clauses |= {"split_keys": IntegerAttr(count, i64), "partial": UnitAttr()}
        width = op.head_sizes[1]
        type = tensor_type(F32, (count, *shape_of(op.output)[:3], width + 2))
        parts = before(AttentionOp.on(op.inputs, type, clauses), "parts")
        # A map reduces along the last axis. One copy moves the parts there for all its operands.
        moved = before(PermuteOp(parts, [1, 2, 3, 4, 0]), "moved")
        moved = before(ConvertLayoutOp.on([moved], moved.type), "parts")
        spans = {"sums": (0, width), "peaks": (width, width + 1), "totals": (width + 1, width + 2)}
        operands = [
            before(ExtractOp(moved, [*[slice(None)] * 3, slice(*span)]), name)
            for name, span in spans.items()
        ]
        merge = MapOp(operands, _merged, into=op.output.type)
        inherit_origin(merge, op)
        rewriter.replace(op, merge)
