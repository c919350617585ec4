"""The schedules of one matmul's kernel, between which the host chooses by tiling key.

With M = `?` and `when m 128 then l1 [128, 48, 512]` there are three. The last to apply wins:

    key 0   any M      the compiler's tiles for a large M
    key 1   M <= 64    its tiles for a small M
    key 2   M == 128   l1 [128, 48, 512]
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from ascend_dialect.core.index import Index, all_of, at_most, maximum, product
from ascend_dialect.ops.operators.clauses import MatmulClauses, SizeCase
from ascend_dialect.ops.operators.grouped import GroupedMmadOp
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.matmul_tiles import MatmulProblem, checked_schedule

_SMALL_M = 64


def case_sizes(op: MatmulOperator, shapes: Sequence[Shape]) -> dict[str, Index]:
    """The sizes that a case can test, for operands of these shapes."""
    (*batch_a, m, k), (*batch_b, rows, n) = op.factor_shapes(shapes)
    axes = zip_longest(reversed(batch_a), reversed(batch_b), fillvalue=1)
    batch = product(maximum(x, y) for x, y in axes)
    return {"batch": batch, "m": m, "n": n, "k": rows if isinstance(rows, int) else k}


class Schedules:
    def __init__(self, op: MatmulOperator) -> None:
        self._op = op
        self._known: dict[Hashable, MatmulClauses] = {}

    def by_key(self, shapes: Sequence[Shape]) -> list[tuple[Index, MatmulClauses]]:
        """Each with its condition. `shapes` are those of the operands, and may be symbolic."""
        op, written = self._op, self._op.schedule
        problem, sizes = MatmulProblem.of(op, shapes), case_sizes(op, shapes)
        general = replace(written, cases=())
        options: list[tuple[Index, MatmulProblem, MatmulClauses]] = [(1, problem, general)]
        is_open = not (written.l1 or written.l0 or isinstance(op, GroupedMmadOp))
        if is_open and not isinstance(sizes["m"], int):
            options.append((at_most(sizes["m"], _SMALL_M), replace(problem, m=_SMALL_M), general))
        for case in written.cases:
            if _static_sizes_match(case, sizes):
                is_static = all(isinstance(sizes[axis], int) for axis, _, _ in case.ranges)
                option = _condition(case, sizes), _within(case, problem), written.in_case(case)
                options = [option] if is_static else [*options, option]
        return [(holds, self._completed(sized, clauses)) for holds, sized, clauses in options]

    def _completed(self, problem: MatmulProblem, clauses: MatmulClauses) -> MatmulClauses:
        # The host and the kernel ask about the same problems, and the search is slow.
        key = problem.batch, problem.m, problem.n, problem.k, problem.is_exact, clauses
        if key not in self._known:
            self._known[key] = checked_schedule(self._op, problem, clauses)
        return self._known[key]


def _static_sizes_match(case: SizeCase, sizes: Mapping[str, Index]) -> bool:
    """Not `_condition`, which may fold on the host and stay open in the kernel."""
    given = ((least, sizes[axis], most) for axis, least, most in case.ranges)
    return all(least <= size <= most for least, size, most in given if isinstance(size, int))


def _condition(case: SizeCase, sizes: Mapping[str, Index]) -> Index:
    given = ((least, sizes[axis], most) for axis, least, most in case.ranges)
    return all_of(*(all_of(at_most(least, x), at_most(x, most)) for least, x, most in given))


def _within(case: SizeCase, problem: MatmulProblem) -> MatmulProblem:
    """With each assumed size moved into the case's range."""
    nearest: dict[str, Any] = {
        axis: max(min(getattr(problem, axis), most), least, 1) for axis, least, most in case.ranges
    }
    return replace(problem, **nearest)
