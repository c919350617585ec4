"""The search for one matmul's clauses.

An estimate picks the blocks that get a look, a lower bound drops those that cannot win, and the
timing model judges the rest. The best is then varied one clause at a time. What is tried depends
only on earlier results, never on the order in which an executor delivers them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

from ascend_dialect.core.index import ceil_div, round_up
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.passes.tiling.matmul_estimate import estimate_us, lower_bound_us
from ascend_dialect.passes.tiling.matmul_tiles import (
    MatmulProblem,
    best_for_block,
    blocks,
    complete,
    misfit,
    schedules_for_block,
    swizzles,
)

Evaluate = Callable[[Sequence[MatmulClauses]], Iterable[float | str]]
"""The modelled time of each, or why it cannot be compiled."""

BUDGET = 48
_BATCH = 8
_EXPLORING = 0.4
"""The share of the budget that goes on different blocks."""


@dataclass(frozen=True)
class Candidate:
    clauses: MatmulClauses
    time_us: float
    """Modelled."""


@dataclass(frozen=True)
class Refusal:
    clauses: MatmulClauses
    reason: str
    memory: str | None = None
    """The one that it overflows."""
    is_requested: bool = False
    """By the user, and not by the search."""


class Search:
    def __init__(
        self,
        problem: MatmulProblem,
        evaluate: Evaluate,
        budget: int,
        splits: Sequence[int],
        fixed: Mapping[str, Any],
    ) -> None:
        """`splits` are the values of `split_k` to try, in order. The `fixed` clauses never vary."""
        self.problem, self.splits, self._fixed = problem, splits, fixed
        self.times: dict[MatmulClauses, float] = {}
        self.refused: dict[MatmulClauses, Refusal] = {}
        self.pruned: set[MatmulClauses] = set()
        self.passed_over = 0
        """Blocks that the bound allows, but that the estimate put too far down the list."""
        self._evaluate, self._budget = evaluate, budget

    @property
    def ranking(self) -> list[Candidate]:
        def key(clauses: MatmulClauses) -> tuple[float, int]:
            return round(self.times[clauses], 6), clauses.preload + clauses.shuffle_k + clauses.pad

        # Ties go to fewer switches, and then to whichever was proposed first.
        return [Candidate(clauses, self.times[clauses]) for clauses in sorted(self.times, key=key)]

    def run(self, required: Sequence[MatmulClauses]) -> None:
        """`required` are modelled whatever the bound and the budget say."""
        self._try([c for c in dict.fromkeys(required) if self._fits(c)])
        self.refused = {c: replace(why, is_requested=True) for c, why in self.refused.items()}
        self._budget += len(self.times)
        proposals = self._proposals()
        room = len(self.times) + round((self._budget - len(self.times)) * _EXPLORING)
        while self._try_batch(proposals, room):
            pass
        self.passed_over = sum(1 for _ in self._promising(proposals))
        # Where the best has no untried neighbour left, those of the next best get their turn.
        while self._try_batch(
            (other for candidate in self.ranking[:2] for other in self._near(candidate.clauses)),
            self._budget,
        ):
            pass

    def _try_batch(self, proposals: Iterator[MatmulClauses], room: int) -> bool:
        count = max(0, min(_BATCH, room - len(self.times)))
        batch = list(islice(self._promising(proposals), count))
        self._try(batch)
        return bool(batch)

    def _try(self, batch: Sequence[MatmulClauses]) -> None:
        for clauses, outcome in zip(batch, self._evaluate(batch), strict=True):
            if isinstance(outcome, str):
                self.refused[clauses] = Refusal(clauses, outcome)
            else:
                self.times[clauses] = outcome

    def _fits(self, clauses: MatmulClauses) -> bool:
        assert clauses.l1 and clauses.l0
        if fault := misfit(self.problem.in_parts(clauses.splits), clauses.l1, clauses.l0):
            self.refused[clauses] = Refusal(clauses, fault.message, fault.space.name)
        return fault is None

    def _promising(self, proposals: Iterable[MatmulClauses]) -> Iterator[MatmulClauses]:
        best, seen = min(self.times.values(), default=float("inf")), {*self.times, *self.refused}
        for proposal in proposals:
            clauses = replace(proposal, **self._fixed)
            if clauses not in seen and self._fits(clauses):
                assert clauses.l1 is not None
                seen.add(clauses)
                if lower_bound_us(self.problem, clauses.l1, clauses.splits) < best:
                    yield clauses
                else:
                    self.pruned.add(clauses)

    def _proposals(self) -> Iterator[MatmulClauses]:
        """The best schedule by the estimate for each block and each split; the best first."""
        problem = self.problem
        pads = (False, True)[: 1 + (problem.is_unaligned(True) or problem.is_unaligned(False))]
        switches = [
            MatmulClauses(preload=True, shuffle_k=shuffle_k, pad=pad)
            for shuffle_k, pad in product((False, True), pads)
        ]
        found = [
            min((best_for_block(problem, each, *block) for each in switches), key=self._estimate)
            for block in blocks(problem)
            if self._fits(schedules_for_block(problem, MatmulClauses(), *block)[0])
        ]
        found += (
            min(
                (complete(problem, replace(x, split_k=splits)) for x in switches),
                key=self._estimate,
            )
            for splits in self.splits
        )
        return iter(sorted(found, key=self._estimate))

    def _estimate(self, clauses: MatmulClauses) -> float:
        return estimate_us(self.problem, clauses)

    def _near(self, clauses: MatmulClauses) -> Iterator[MatmulClauses]:
        """Those that differ in one respect, the likeliest gains first."""
        assert clauses.l1 and clauses.l0
        problem, (m, n, k1), k0 = self.problem.in_parts(clauses.splits), clauses.l1, clauses.l0[2]
        unit = problem.unit
        switches = replace(clauses, l1=None, l0=None, swizzle=None, split_k=None)
        yield replace(clauses, shuffle_k=not clauses.shuffle_k)
        yield replace(clauses, preload=not clauses.preload)
        if problem.is_unaligned(True) or problem.is_unaligned(False):
            yield replace(clauses, pad=not clauses.pad)
        fewer = [None, *(splits for splits in self.splits if splits < clauses.splits)]
        more = [splits for splits in self.splits if splits > clauses.splits]
        yield from (replace(clauses, split_k=splits) for splits in (fewer[-1], *more[:1]))
        for depth in (min(2 * k1, round_up(problem.k, unit)), round_up(k1 // 2, unit)):
            yield replace(clauses, l1=(m, n, depth), l0=(m, n, min(k0, depth)))
        tiles = ceil_div(problem.m, m), ceil_div(problem.n, n)
        orders = [(min(width, tiles[way]), way) for width, way in swizzles(problem)]
        others = (replace(clauses, swizzle=order) for order in orders if min(tiles) > 1)
        by_estimate = sorted(dict.fromkeys(others), key=self._estimate)
        yield from by_estimate[:4]
        yield replace(clauses, l0=(m, n, round_up(k0 // 2, unit)))
        for block in ((n, m), (m + unit, n), (m, n + unit), (m - unit, n), (m, n - unit)):
            if all(0 < side < size + unit for side, size in zip(block, (problem.m, problem.n))):
                yield replace(best_for_block(problem, switches, *block), split_k=clauses.split_k)
        yield from by_estimate[4:]
