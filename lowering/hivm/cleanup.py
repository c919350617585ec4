"""Dropping the values that only feed themselves, such as the counters of copies."""

from __future__ import annotations

from xdsl.dialects import scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, BlockArgument, OpResult, SSAValue

from ascend_dialect.builder.cleanup import tidy
from ascend_dialect.builder.iter_args import rebuild_for


def erase_dead_values(function: FuncOp) -> None:
    live = _live_values(function)
    for loop in [op for op in function.walk(region_first=True) if isinstance(op, scf.ForOp)]:
        if dead := [result.index for result in loop.results if result not in live]:
            rebuild_for(loop, dropped=dead)
    tidy(function)


def _live_values(function: FuncOp) -> set[SSAValue]:
    pending: list[SSAValue] = []
    for op in function.walk():
        if isinstance(op, scf.ForOp):
            pending += [op.lb, op.ub, op.step]
        elif op.dialect_name() != "arith" and not (
            isinstance(op, scf.YieldOp) and isinstance(op.parent_op(), scf.ForOp)
        ):
            pending += op.operands
    live: set[SSAValue] = set()
    while pending:
        if (value := pending.pop()) not in live:
            live.add(value)
            pending += _sources(value)
    return live


def _sources(value: SSAValue) -> list[SSAValue]:
    """What `value` is made from. All that a loop carries in one position lives or dies together."""
    assert isinstance(value, OpResult | BlockArgument)
    is_argument = isinstance(value.owner, Block)
    op = value.owner.parent_op() if isinstance(value.owner, Block) else value.owner
    if not isinstance(op, scf.ForOp):
        return [] if is_argument or op is None else list(op.operands)
    position, end = value.index - is_argument, op.body.block.last_op
    assert end is not None
    groups = op.iter_args, end.operands, op.results
    return [] if position < 0 else [group[position] for group in groups]
