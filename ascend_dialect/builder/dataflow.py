"""Def-use chains that go through `scf` regions, for liveness and for taint.

    %r:2 = scf.for %i = %lb to %ub step %s iter_args(%a = %x, %b = %y) {
      %next = arith.addi %a, %i
      %spin = arith.addi %b, %b
      scf.yield %next, %spin
    }

The backward slice of `%r#0` is itself, `%a`, `%x`, `%next`, `%i`, `%lb` and `%s`. `%b` and `%spin`
have uses, but only each other's, so they are dead unless `%r#1` is live. How often a loop runs is
a control dependence, and no edge: a caller that cares adds the bounds to its roots.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue


class ValueGraph:
    """An edge from each value to those that `ops` compute from it or pass it to."""

    def __init__(self, ops: Iterable[Operation]) -> None:
        self._sources: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        self._users: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        for op in ops:
            for source, user in _edges(op):
                self._sources[user].append(source)
                self._users[source].append(user)

    def sources(self, value: SSAValue) -> Sequence[SSAValue]:
        return self._sources.get(value, ())

    def backward_slice(self, roots: Iterable[SSAValue]) -> set[SSAValue]:
        """`roots`, and all that they depend on."""
        return _reachable(roots, self._sources)

    def forward_slice(self, roots: Iterable[SSAValue]) -> set[SSAValue]:
        """`roots`, and all that depends on them."""
        return _reachable(roots, self._users)


def _edges(op: Operation) -> Iterator[tuple[SSAValue, SSAValue]]:
    parent = op.parent_op()
    if isinstance(op, scf.ForOp):
        counter, *carried = op.body.block.args
        yield from ((op.lb, counter), (op.step, counter))
        yield from zip(op.iter_args, carried)
        yield from zip(carried, op.results)
    elif isinstance(op, scf.WhileOp):
        yield from zip(op.arguments, op.before_region.block.args)
    elif isinstance(op, scf.ConditionOp) and isinstance(parent, scf.WhileOp):
        yield from zip(op.args, parent.results)
        yield from zip(op.args, parent.after_region.block.args)
    elif isinstance(op, scf.YieldOp) and parent is not None:
        yield from zip(op.operands, _receivers(parent))
    else:
        yield from ((operand, result) for operand in op.operands for result in op.results)


def _receivers(op: Operation) -> Sequence[SSAValue]:
    """The values that an `scf.yield` in a region of `op` gives."""
    if isinstance(op, scf.ForOp):
        return op.body.block.args[1:]
    return op.before_region.block.args if isinstance(op, scf.WhileOp) else op.results


def _reachable(
    roots: Iterable[SSAValue], edges: Mapping[SSAValue, Sequence[SSAValue]]
) -> set[SSAValue]:
    seen: set[SSAValue] = set()
    pending = list(roots)
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            pending += edges.get(value, ())
    return seen
