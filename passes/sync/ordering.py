"""Finding the dependences that some path leaves unordered, and the links that the others imply.

This is a forward bit-vector dataflow problem on the path graph, with union at joins. Each pipe has
a *row*: the set of accesses that may still be running when that pipe starts its next instruction.
A flag has a row from its set to its wait: those that may still be running when it is raised.

    op                  transfer function                        V's row    the flag's row
    load  (on MTE2)     add the access to every row              {load}
    set_flag MTE2_V     flag = MTE2's row, less its accesses     {load}     {}
    wait_flag MTE2_V    V's row = V's row & flag                 {}
    vadd  (on V)        check V's row against its dependences    {vadd}

Without the wait, `load` would be in V's row at the `vadd`, and that dependence unordered. Since a
set copies a whole row, order is transitive through a third pipe.

An access starts at level 0, and the back edge of the nth loop around it moves it to level n, unless
an outer loop already has. So its level is the `Dependence` level at which a later op meets it.

To see whether the others imply a link, its waits are switched off and the solution is updated.
That ends at the first unordered dependence, or where later flags have made up for the loss, so a
trial costs little however long the kernel is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count, islice

from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side
from ascend_dialect.passes.analysis.paths import Paths, Visit
from ascend_dialect.passes.analysis.solver import Solution, Transfer
from ascend_dialect.passes.sync.accesses import PipeAccess
from ascend_dialect.passes.sync.dependences import Dependence, Dependences
from ascend_dialect.passes.sync.links import Link, SiteKind, executed_sites, sites_by_point

_MOST_PRUNING = 100
"""Pruning stops once it has done this many times the work of the first solution."""

Rows = dict[int, int]
"""By the number of a pipe or a flag."""


class AccessSets:
    """The sets of a core's accesses that the transfer functions need, whatever the links are."""

    def __init__(self, dependences: Dependences, numbering: KernelNumbering) -> None:
        self.dependences, self.numbering = dependences, numbering
        self.starting_at: dict[Point, list[PipeAccess]] = defaultdict(list)
        self.on_pipe: dict[Pipe, int] = defaultdict(int)
        self.in_loop: dict[Operation, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        """The bits of each loop's accesses, by level."""
        for access in dependences.accesses:
            self.starting_at[Point(access.op, Side.BEFORE)].append(access)
            self.on_pipe[access.pipe] |= dependences.bits(access)
            for level in range(dependences.levels(access)):
                bits = sum(dependences.bit(access, slot, level) for slot in range(access.slots))
                for loop in numbering.loops[access.op]:
                    self.in_loop[loop][level] |= bits

    def of_op(self, op: Operation) -> int:
        return sum(map(self.dependences.bits, self.starting_at.get(Point(op, Side.BEFORE), ())))


class _Unordered(Exception):
    """A link that was switched off is needed."""


def _joined(one: Rows, other: Rows) -> Rows:
    return one | {row: bits | one.get(row, 0) for row, bits in other.items()}


class Ordering:
    """The solution for one choice of `links`.

    Its `unordered` dependences are none only if the links order all. Otherwise it lists up to
    `most` for each access, and leaves out those that the repair of an earlier one would order.
    """

    def __init__(self, links: Sequence[Link], sets: AccessSets, paths: Paths, most: int) -> None:
        self._sets, self._dependences, self._most = sets, sets.dependences, most
        self._sites = sites_by_point(links)
        pipes = {*sets.on_pipe, *(pipe for link in links for pipe in link.pipes)} - {Pipe.ALL}
        self._row: dict[Pipe | tuple[Link, int], int] = defaultdict(count().__next__)
        self._pipe_rows = [self._row[pipe] for pipe in Pipe if pipe in pipes]
        self._switched_off: set[Link] = set()
        self.unordered: set[Dependence] = set()
        self._solution = Solution(
            paths, dict.fromkeys(self._pipe_rows, 0), _joined, self._transfers
        )

    def implied(self, candidates: Sequence[Link]) -> set[Link]:
        """The `candidates` that can be removed, tried greedily in that order."""
        assert not self.unordered
        budget = self._solution.work * _MOST_PRUNING
        for link in candidates:
            if self._solution.work > budget:
                break
            self._switched_off.add(link)
            try:
                self._solution.update(s.point for s in link.sites if s.kind is not SiteKind.SET)
            except _Unordered:
                self._switched_off.remove(link)
        return self._switched_off

    def _transfers(self, visit: Visit) -> Iterator[Transfer[Rows]]:
        sets = self._sets
        if visit.point.side is Side.BACK_EDGE and visit.point.op in sets.in_loop:
            yield self._back_edge(visit.point.op)
        for link, site in executed_sites(self._sites, visit):
            if site.kind is SiteKind.FENCE:
                yield partial(self._fence, link)
            else:
                step = self._set if site.kind is SiteKind.SET else self._wait
                yield partial(step, link, self._row[link, visit[site.slot]])
        if accesses := sets.starting_at.get(visit.point):
            uses = [(access, visit[access.slot]) for access in accesses]
            started = sum(self._dependences.bit(*use) for use in uses)
            yield partial(self._start, uses, self._row[accesses[0].pipe], started)

    def _raised_by(self, pipe: Pipe, rows: Rows, only_for: Operation | None = None) -> int:
        """What may still be running once `pipe` has finished all its own work."""
        own = self._sets.on_pipe.get(pipe, 0) if only_for is None else self._sets.of_op(only_for)
        row = rows[self._row[pipe]]
        return row ^ (row & own)

    def _held(self, pipe: Pipe, running: int, rows: Rows) -> Rows:
        """The rows once `pipe` has waited until no more than `running` is."""
        # The scalar unit issues every instruction, so all pipes wait when it does.
        held = self._pipe_rows if pipe is Pipe.S else (self._row[pipe],)
        return rows | {row: rows[row] & running for row in held}

    def _set(self, link: Link, flag: int, rows: Rows) -> Rows:
        return rows | {flag: self._raised_by(link.source, rows)}

    def _wait(self, link: Link, flag: int, rows: Rows) -> Rows:
        running = (rows := dict(rows)).pop(flag)
        return rows if link in self._switched_off else self._held(link.destination, running, rows)

    def _fence(self, link: Link, rows: Rows) -> Rows:
        if link in self._switched_off:
            return rows
        if link.source is Pipe.ALL:
            return rows | dict.fromkeys(self._pipe_rows, 0)
        return self._held(link.destination, self._raised_by(link.source, rows, link.only_for), rows)

    def _start(self, uses: list[tuple[PipeAccess, int]], row: int, bits: int, rows: Rows) -> Rows:
        """Check an op's accesses, each with its slot, and then add their `bits` to every row."""
        for access, slot in uses:
            if self._dependences.may_be_on(rows[row], access, slot):
                rows = self._check(access, slot, rows)
        return {row: running | bits for row, running in rows.items()}

    def _check(self, access: PipeAccess, slot: int, rows: Rows) -> Rows:
        """An access that starts too early is taken to have waited, as it will once repaired."""
        found = self._dependences.on(rows[self._row[access.pipe]], access, slot)
        too_early: set[Pipe] = set()
        for dependence in islice(found, self._most):
            if self._switched_off:
                raise _Unordered
            self.unordered.add(dependence)
            too_early.add(dependence.earlier.pipe)
        for pipe in filter(too_early.__contains__, Pipe) if too_early else ():
            rows = self._held(access.pipe, self._raised_by(pipe, rows), rows)
        return rows

    def _back_edge(self, loop: Operation) -> Transfer[Rows]:
        """Move the loop's accesses from level 0 and from its inner loops' levels to its own."""
        own, by_level = len(self._sets.numbering.loops[loop]) + 1, self._sets.in_loop[loop]
        inner = [(bits, level - own) for level, bits in by_level.items() if level > own]
        staying = ~(by_level[0] | sum(bits for bits, _ in inner))

        def moved(running: int) -> int:
            result = running & staying | (running & by_level[0]) << own
            for bits, shift in inner:
                result |= (running & bits) >> shift
            return result

        return lambda rows: {row: moved(running) for row, running in rows.items()}
