"""Finding the dependences that some path leaves unordered, and the links that the others imply.

This is a forward bit-vector dataflow problem on the path graph, with union at joins. Each pipe has
a *row*: the set of accesses that may still be running when that pipe starts its next instruction.
Each flag has a row too: those that may still be running when it is raised.

    op                  transfer function                        V's row    the flag's row
    load  (on MTE2)     add the access to every row              {load}     {load}
    set_flag MTE2_V     flag = MTE2's row, less its accesses     {load}     {}
    wait_flag MTE2_V    V's row = V's row & flag                 {}         {}
    vadd  (on V)        check V's row against its dependences    {vadd}     {vadd}

Without the wait, `load` would be in V's row at the `vadd`, and that dependence unordered. Since a
set copies a whole row, order is transitive through a third pipe.

A row is widened in two ways, and all rows are packed into one Python integer:

- *Planes* tell loop-carried dependences apart. An access starts in plane 0, and the back edge of
  the nth loop around it moves it to plane n, unless an outer loop already has. So its plane is the
  `Dependence` level at which a later op meets it. A plane has a bit for each access and slot.
- *Lanes* solve many problems in one run. Each lane has all the planes, and leaves out different
  links, so that pruning tries many candidates at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side
from ascend_dialect.passes.analysis.paths import Paths, Transfer, Visit
from ascend_dialect.passes.sync.dependences import Dependence, PipeAccess
from ascend_dialect.passes.sync.links import Link, SiteKind, executed_sites, sites_by_point

_MOST_BITS = 1 << 14
"""In one row. It limits the lanes, and so the candidates in one batch."""
_MOST_VISITS = 20_000
"""In all the batches of one search for implied links. It bounds the time for huge kernels."""


class Ordering:
    """Lays out the bits for some dependences, and answers questions about sets of links."""

    def __init__(
        self, dependences: Sequence[Dependence], paths: Paths, numbering: KernelNumbering
    ) -> None:
        self.paths, self._dependences = paths, dependences
        self.bit: dict[tuple[PipeAccess, int], int] = {}
        """The bit in plane 0 of each access and slot that something depends on."""
        self.own: dict[Pipe | Operation, int] = defaultdict(int)
        """The bits of each pipe's and of each op's accesses, in all planes."""
        self.carried: dict[Operation, int] = defaultdict(int)
        """The bits that each loop's back edge moves to its plane."""
        self.numbering = numbering
        for dependence in dependences:
            key = dependence.earlier, dependence.slots[0]
            self.bit.setdefault(key, 1 << len(self.bit))
            # A dependence at every level needs no planes to tell its levels apart.
            if len(dependence.levels) <= dependence.common_loops:
                for loop in numbering.loops[key[0].op]:
                    self.carried[loop] |= self.bit[key]
        self.plane_bits = len(self.bit)
        self.plane_count = max((len(numbering.loops[loop]) + 2 for loop in self.carried), default=1)
        self.lane_bits = max(1, self.plane_bits * self.plane_count)
        in_all_planes = _replicator(range(self.plane_count), self.plane_bits)
        for (access, _), bit in self.bit.items():
            for owner in (access.pipe, access.op):
                self.own[owner] |= bit * in_all_planes
        self.awaited: dict[tuple[PipeAccess, int], int] = defaultdict(int)
        """The bits that must have left its pipe's row when an access starts on a slot."""
        for dependence in dependences:
            self.awaited[dependence.later, dependence.slots[1]] |= self._bits(dependence)
        self.accesses: dict[Point, dict[PipeAccess, None]] = defaultdict(dict)
        for access, _ in (*self.bit, *self.awaited):
            self.accesses[Point(access.op, Side.BEFORE)][access] = None

    def _bits(self, dependence: Dependence) -> int:
        """The earlier access's bit, in the plane of each level of `dependence`.

        The plane of a loop that is around only the earlier access counts as level 0.
        """
        bit = self.bit[dependence.earlier, dependence.slots[0]]
        levels = (p if p <= dependence.common_loops else 0 for p in range(self.plane_count))
        return sum(
            bit << p * self.plane_bits for p, n in enumerate(levels) if n in dependence.levels
        )

    def unordered(self, links: Sequence[Link]) -> list[Dependence]:
        """Dependences that `links` leave unordered; empty only if they order all.

        One that the repair of an earlier one would also order is left out, to avoid a cascade.
        """
        missed = _Dataflow(self, links, [()], recovers=True).missed
        return [d for d in self._dependences if missed[d.later, d.slots[1]] & self._bits(d)]

    def implied(self, links: Sequence[Link], candidates: Sequence[Link]) -> set[Link]:
        """The `candidates` that can be removed from `links`, tried greedily in that order."""
        dropped: set[Link] = set()
        batch = max(4, _MOST_BITS // self.lane_bits)
        for start in range(0, len(candidates), batch)[: 1 + _MOST_VISITS // self.paths.size]:
            pending: list[Link] = list(candidates[start : start + batch])
            while pending:
                # Try each link alone: one that is needed now stays needed when others go.
                kept = [link for link in links if link not in dropped]
                works = _Dataflow(self, kept, [[link] for link in pending]).verdicts()
                pending = [link for link, is_spare in zip(pending, works) if is_spare]
                # The rest may imply each other, so drop the longest prefix that can go together.
                # The link after that prefix is then needed.
                if len(pending) > 1:
                    prefixes = [pending[: n + 1] for n in range(len(pending))]
                    spare = sum(_Dataflow(self, kept, prefixes).verdicts())
                else:
                    spare = len(pending)
                dropped.update(pending[:spare])
                pending = pending[spare + 1 :]
        return dropped


def _replicator(places: Iterable[int], pitch: int) -> int:
    """Multiplying by this copies a pattern of `pitch` bits to each place."""
    return sum(1 << place * pitch for place in places)


class _Dataflow:
    """One solution of the problem, with a lane for each set of links to leave out in `without`.

    With `recovers`, an access that starts too early is then taken to have waited, as it will once
    it is repaired.
    """

    def __init__(
        self,
        ordering: Ordering,
        links: Sequence[Link],
        without: Sequence[Collection[Link]],
        recovers: bool = False,
    ) -> None:
        self._ordering, self._sites, self._recovers = ordering, sites_by_point(links), recovers
        lane_bits, self._width = ordering.lane_bits, ordering.lane_bits * len(without)
        self._lanes = [
            ((1 << lane_bits) - 1) << number * lane_bits for number in range(len(without))
        ]
        self._all_lanes, self._row = (
            _replicator(range(len(without)), lane_bits),
            (1 << self._width) - 1,
        )
        self._present = dict.fromkeys(links, self._row)
        """For each link, a mask of the lanes that have it."""
        for bits, left_out in zip(self._lanes, without):
            for link in left_out:
                self._present[link] ^= bits
        pipes = {access.pipe for accesses in ordering.accesses.values() for access in accesses}
        pipes.update(pipe for link in links for pipe in link.pipes)
        self._pipes = [pipe for pipe in Pipe if pipe in pipes and pipe is not Pipe.ALL]
        wholes = dict.fromkeys(link.part_of or link for link in links if not link.is_fence)
        flags = [(link, slot) for link in wholes for slot in range(link.slots)]
        self._start = {key: n * self._width for n, key in enumerate([*self._pipes, *flags])}
        """The first bit of each row."""
        self.missed: dict[tuple[PipeAccess, int], int] = defaultdict(int)
        """The awaited bits that may still be running when an access starts on a slot."""
        ordering.paths.solve(0, self._transfers)

    def verdicts(self) -> list[bool]:
        """Whether each lane orders every dependence."""
        missed = 0
        for bits in self.missed.values():
            missed |= bits
        return [not missed & lane for lane in self._lanes]

    def _everywhere(self, bits: int) -> int:
        """The bits of one lane, in each lane of each row."""
        row = bits * self._all_lanes
        return sum(row << start for start in self._start.values())

    def _transfers(self, visit: Visit) -> Iterator[Transfer]:
        ordering = self._ordering
        if visit.point.side is Side.BACK_EDGE and visit.point.op in ordering.carried:
            yield self._back_edge(visit.point.op)
        for link, site in executed_sites(self._sites, visit):
            flag, present = (link.part_of or link, visit[site.slot]), self._present[link]
            if site.kind is SiteKind.SET:
                yield self._set(flag, link.source)
            elif site.kind is SiteKind.WAIT:
                yield self._wait(link.destination, flag, 0, present)
            elif link.source is Pipe.ALL:
                yield partial(int.__and__, ~sum(present << self._start[p] for p in self._pipes))
            else:
                own = ordering.own[link.only_for or link.source]
                yield self._wait(link.destination, link.source, own, present)
        started = 0
        for access in ordering.accesses.get(visit.point, ()):
            key = access, visit[access.slot]
            started |= ordering.bit.get(key, 0)
            if key in ordering.awaited:
                yield self._check(key)
        if started:
            yield self._everywhere(started).__or__

    def _set(self, flag: tuple[Link, int], pipe: Pipe) -> Transfer:
        """The flag's row becomes that of `pipe`, less the accesses of `pipe` itself."""
        source, target = self._start[pipe], self._start[flag]
        others = self._row ^ self._ordering.own[pipe] * self._all_lanes
        old = self._row << target
        return lambda state: (state ^ (state & old)) | ((state >> source) & others) << target

    def _wait(self, pipe: Pipe, row: Pipe | tuple[Link, int], own: int, present: int) -> Transfer:
        """In the lanes `present`, keep in the row of `pipe` only what is in `row` and not `own`."""
        source, others = self._start[row], present & ~(own * self._all_lanes)
        # The scalar unit issues every instruction, so all pipes wait when it does.
        targets = [self._start[p] for p in (self._pipes if pipe is Pipe.S else [pipe])]

        def wait(state: int) -> int:
            finished = present ^ ((state >> source) & others)
            for target in targets:
                state ^= state & (finished << target)
            return state

        return wait

    def _check(self, key: tuple[PipeAccess, int]) -> Transfer:
        """Record in `missed` what this access depends on, but may still be running."""
        ordering, pipe, missed = self._ordering, key[0].pipe, self.missed
        start, awaited = self._start[pipe], ordering.awaited[key] * self._all_lanes

        def check(state: int) -> int:
            if running := (state >> start) & awaited:
                missed[key] |= running
                for other in self._pipes if self._recovers else ():
                    if running & (own := ordering.own[other]):
                        state = self._wait(pipe, other, own, self._row)(state)
            return state

        return check

    def _back_edge(self, loop: Operation) -> Transfer:
        """Move the loop's accesses from plane 0 and from its inner loops' planes to its own."""
        ordering = self._ordering
        depth = len(ordering.numbering.loops[loop]) + 1
        moving = self._everywhere(ordering.carried[loop])
        shifts = [
            plane * ordering.plane_bits for plane in (0, *range(depth + 1, ordering.plane_count))
        ]
        planes = [(moving << shift, shift) for shift in shifts]

        def move_to_plane(state: int) -> int:
            for bits, shift in planes:
                if moved := state & bits:
                    state = (state ^ moved) | (moved >> shift) << depth * ordering.plane_bits
            return state

        return move_to_plane
