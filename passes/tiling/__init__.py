"""How each operator is tiled: a `GridPlan` across the cores, and an expansion within one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Operation

from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.operators.epilogues import SumPartsOp
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.operators.grouped import GroupedMmadOp
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.operators.views import ConcatOp
from ascend_dialect.ops.operators.widening import WideningMmadOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.ops.structure.tiles import ZeroPaddingOp
from ascend_dialect.passes.tiling import (
    block_mmad,
    gather,
    grouped,
    layouts,
    matmul,
    nonzero,
    sum_parts,
    transpose,
    views,
    widening,
)
from ascend_dialect.passes.tiling.attention import pipeline
from ascend_dialect.passes.tiling.attention.grid import AttentionPlan
from ascend_dialect.passes.tiling.plan import GridPlan
from ascend_dialect.passes.tiling.rows import expansion
from ascend_dialect.passes.tiling.rows.grid import RowPlan
from ascend_dialect.passes.tiling.staging import Staging

_Planner = Callable[[Any, Sequence[Shape]], GridPlan[Any]]
_Expansion = Callable[[Staging, Any], None]

_TILINGS: dict[type[Operation], tuple[_Planner, _Expansion]] = {
    AttentionOp: (AttentionPlan, pipeline.expand),
    BlockMmadOp: (matmul.MatmulPlan, block_mmad.expand),
    ConcatOp: (views.ConcatPlan, views.expand_concat),
    ConfusionTransposeOp: (transpose.TransposePlan, transpose.expand),
    ConvertLayoutOp: (views.plan_conversion, layouts.expand_conversion),
    GatherOp: (gather.plan_gather, gather.expand),
    GroupedMmadOp: (grouped.GroupedPlan, grouped.expand),
    NonzeroOp: (nonzero.NonzeroPlan, nonzero.expand),
    RowOperator: (RowPlan, expansion.expand),
    SumPartsOp: (sum_parts.SumPartsPlan, sum_parts.expand),
    WideningMmadOp: (widening.WideningPlan, widening.expand),
    ZeroPaddingOp: (layouts.ZeroPaddingPlan, layouts.expand_zero_padding),
}


def tiling_of(kind: type[Operation]) -> tuple[_Planner, _Expansion]:
    """That of `kind`, or of the nearest base class that has one."""
    return next(_TILINGS[base] for base in kind.__mro__ if base in _TILINGS)


def plan_for(op: Operation, shapes: Sequence[Shape]) -> GridPlan[Any]:
    return tiling_of(type(op))[0](op, shapes)


def expand(staging: Staging, op: Operation) -> None:
    tiling_of(type(op))[1](staging, op)
