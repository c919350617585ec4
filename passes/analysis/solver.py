"""Solving a forward dataflow problem on the path graph, and updating the solution after a change.

The solver keeps the state at the entry of each *stretch*, a few transfer functions in a row, and
reruns a stretch whenever that state grows. If a transfer function is later changed to let more
through, the least fixed point can only grow too. So `update` goes on from the old solution, and
stops as soon as the states agree with it again:

    stretch                  0       1       2       3       4
    on entry, before         {}      {a}     {}      {c}     {}
    after 1 stops killing a  {}      {a}     {a}     {c}     not reached: 2 kills a as well
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Generic, TypeAlias, TypeVar

from ascend_dialect.passes.analysis.numbering import Point
from ascend_dialect.passes.analysis.paths import Node, Paths, Visit

State = TypeVar("State")
Transfer: TypeAlias = Callable[[State], State]

_LONGEST_STRETCH = 16


@dataclass
class _Stretch(Generic[State]):
    transfers: list[Transfer[State]]
    successors: list[int]


class Solution(Generic[State]):
    """The transfer functions must leave their argument as it is. They may record what they see."""

    def __init__(
        self,
        paths: Paths,
        initial: State,
        join: Callable[[State, State], State],
        transfers_of: Callable[[Visit], Iterable[Transfer[State]]],
    ) -> None:
        self._join = join
        self._stretches: list[_Stretch[State]] = []
        self._stretches_at: dict[Point, set[int]] = defaultdict(set)
        self._cut(paths, {visit: list(transfers_of(visit)) for visit in paths.visits})
        self.work = 0
        """How many stretches have been run so far."""
        self._entering = {0: initial}
        self._propagate({0})
        self.at_exit = self._entering.get(len(self._stretches) - 1, initial)

    def update(self, changed: Iterable[Point]) -> None:
        """Solve again, now that the transfer functions at these points let more through.

        If one raises an exception, the solution stays as it was.
        """
        stretches = {number for point in changed for number in self._stretches_at[point]}
        self._propagate({number for number in stretches if number in self._entering})

    def _cut(self, paths: Paths, transfers: dict[Visit, list[Transfer[State]]]) -> None:
        stretches, first, last = self._stretches, dict[Node, int](), dict[Node, int]()
        for node in paths.nodes:
            first[node] = len(stretches)
            stretches.append(_Stretch([], []))
            for visit in filter(transfers.get, node.visits):
                if len(stretches[-1].transfers) >= _LONGEST_STRETCH:
                    stretches[-1].successors.append(len(stretches))
                    stretches.append(_Stretch([], []))
                stretches[-1].transfers += transfers[visit]
                self._stretches_at[visit.point].add(len(stretches) - 1)
            last[node] = len(stretches) - 1
        for node in paths.nodes:
            stretches[last[node]].successors += (first[successor] for successor in node.successors)

    def _propagate(self, pending: set[int]) -> None:
        """Sweep forward over the pending stretches. A back edge leads to the next sweep."""
        grown: dict[int, State] = {}
        queue = [(0, number) for number in sorted(pending)]
        while queue:
            sweep, number = heappop(queue)
            pending.remove(number)
            self.work += 1
            state = grown[number] if number in grown else self._entering[number]
            for transfer in self._stretches[number].transfers:
                state = transfer(state)
            for successor in self._stretches[number].successors:
                old = grown.get(successor, self._entering.get(successor))
                new = state if old is None or old == state else self._join(old, state)
                if new != old:
                    grown[successor] = new
                    if successor not in pending:
                        pending.add(successor)
                        heappush(queue, (sweep + (successor <= number), successor))
        self._entering |= grown
