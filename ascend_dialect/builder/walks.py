"""What lies around an op: its parents, its loops, and the tiling key that selects it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, takewhile

from xdsl.dialects import scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascend_dialect.ops.structure.launch import TilingKeyIsOp


def parents(op: Operation) -> Iterator[Operation]:
    """The ops around `op`, innermost first, out to the module."""
    while (parent := op.parent_op()) is not None:
        yield parent
        op = parent


def ancestors(op: Operation) -> Iterator[Operation]:
    """`op` itself and then its parents, stopping short of its function."""
    return takewhile(lambda outer: not isinstance(outer, FuncOp), chain([op], parents(op)))


def function_of(op: Operation) -> FuncOp | None:
    return next((parent for parent in parents(op) if isinstance(parent, FuncOp)), None)


def loops_around(op: Operation) -> list[scf.ForOp | scf.ParallelOp]:
    """Outermost first."""
    loops = [parent for parent in parents(op) if isinstance(parent, scf.ForOp | scf.ParallelOp)]
    return loops[::-1]


def tested_key(op: Operation) -> int | None:
    """The tiling key that `op` tests, if it is an `scf.if` on `ascend.tiling_key_is`."""
    if isinstance(op, scf.IfOp) and isinstance(test := op.cond.owner, TilingKeyIsOp):
        return test.key.value.data
    return None


def tiling_key_of(op: Operation) -> int | None:
    """The one tiling key under which `op` runs, or None if no test around it selects one."""
    return next((key for key, is_selected in _key_tests(op) if is_selected), None)


def runs_under_key(op: Operation, key: int) -> bool:
    """Whether a launch with this tiling key can reach `op`."""
    return all((tested == key) == is_selected for tested, is_selected in _key_tests(op))


def _key_tests(op: Operation) -> Iterator[tuple[int, bool]]:
    """Each key tested around `op`, innermost first, and whether `op` is in the `then` branch."""
    for parent in parents(op):
        if (key := tested_key(parent)) is not None:
            yield key, op.parent_region() is parent.regions[0]
        op = parent
