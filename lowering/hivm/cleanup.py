"""Dropping the iter_args that only feed themselves, such as the counters of a buffer's copies."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.cleanup import tidy
from ascend_dialect.builder.dataflow import ValueGraph
from ascend_dialect.builder.iter_args import rebuild_for


def erase_dead_values(function: FuncOp) -> None:
    ops = list(function.walk(region_first=True))
    live = ValueGraph(ops).backward_slice(value for op in ops for value in _always_live(op))
    for loop in (op for op in ops if isinstance(op, scf.ForOp)):
        carried = loop.body.block.args[1:]
        if dead := [position for position, value in enumerate(carried) if value not in live]:
            rebuild_for(loop, dropped=dead)
    tidy(function)


def _always_live(op: Operation) -> Sequence[SSAValue]:
    """The operands that `op` needs even if nothing uses its results."""
    if isinstance(op, scf.ForOp):
        return op.lb, op.ub, op.step
    ends_loop = isinstance(op, scf.YieldOp) and isinstance(op.parent_op(), scf.ForOp)
    return () if ends_loop or op.dialect_name() == "arith" else op.operands
