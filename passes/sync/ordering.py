"""Finding the dependences that some path leaves unordered, and the links that order nothing new.

The state has a row for each pipe: the touches that may still be running when that pipe starts its
next instruction. A set copies its pipe's row to its flag's, less the pipe's own touches, and a wait
intersects its pipe's row with the flag's.

A touch has one bit for each slot, in the plane of the outermost loop that has gone round since it
ran. A row repeats all the planes in lanes, so that one run tries many subsets of the links.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side
from ascend_dialect.passes.analysis.paths import Effect, Paths, Visit
from ascend_dialect.passes.sync.dependences import Dependence, PipeAccess
from ascend_dialect.passes.sync.links import Link, Role, passed, sites_by_point

_MOST_BITS = 1 << 14
"""In a row."""
_MOST_VISITS = 20_000
"""In all the batches of one search for implied links. It bounds the time for huge kernels."""


class Ordering:
    def __init__(
        self, dependences: Sequence[Dependence], paths: Paths, outline: KernelNumbering
    ) -> None:
        self.paths, self._dependences = paths, dependences
        self.bit: dict[tuple[PipeAccess, int], int] = {}
        self.own: dict[Pipe | Operation, int] = defaultdict(int)
        """The bits of each pipe's and of each op's touches, in all planes."""
        self.ageing: dict[Operation, int] = defaultdict(int)
        """The bits of plane 0 that move to a loop's plane when it goes round."""
        self.outline = outline
        for dependence in dependences:
            key = dependence.earlier, dependence.slots[0]
            self.bit.setdefault(key, 1 << len(self.bit))
            if len(dependence.levels) <= dependence.common_loops:
                for loop in outline.loops[key[0].op]:
                    self.ageing[loop] |= self.bit[key]
        self.plane = len(self.bit)
        self.planes = max((len(outline.loops[loop]) + 2 for loop in self.ageing), default=1)
        self.lane = max(1, self.plane * self.planes)
        in_all_planes = _comb(range(self.planes), self.plane)
        for (touch, _), bit in self.bit.items():
            for owner in (touch.pipe, touch.op):
                self.own[owner] |= bit * in_all_planes
        self.awaited: dict[tuple[PipeAccess, int], int] = defaultdict(int)
        for dependence in dependences:
            self.awaited[dependence.later, dependence.slots[1]] |= self._bits(dependence)
        self.touches: dict[Point, dict[PipeAccess, None]] = defaultdict(dict)
        for touch, _ in (*self.bit, *self.awaited):
            self.touches[Point(touch.op, Side.BEFORE)][touch] = None

    def _bits(self, dependence: Dependence) -> int:
        bit = self.bit[dependence.earlier, dependence.slots[0]]
        levels = (p if p <= dependence.common_loops else 0 for p in range(self.planes))
        return sum(bit << p * self.plane for p, n in enumerate(levels) if n in dependence.levels)

    def unordered(self, links: Sequence[Link]) -> list[Dependence]:
        """Empty only if `links` order everything. Otherwise the first of each run of faults."""
        missed = _Run(self, links, [()], recovers=True).missed
        return [d for d in self._dependences if missed[d.later, d.slots[1]] & self._bits(d)]

    def implied(self, links: Sequence[Link], suspects: Sequence[Link]) -> set[Link]:
        """As many of `suspects` as `links` can do without, taken in that order."""
        dropped: set[Link] = set()
        batch = max(4, _MOST_BITS // self.lane)
        for start in range(0, len(suspects), batch)[: 1 + _MOST_VISITS // self.paths.size]:
            pending: list[Link] = list(suspects[start : start + batch])
            while pending:
                # A link that is needed now stays needed when others go.
                kept = [link for link in links if link not in dropped]
                works = _Run(self, kept, [[link] for link in pending]).verdicts()
                pending = [link for link, is_spare in zip(pending, works) if is_spare]
                if len(pending) > 1:
                    prefixes = [pending[: n + 1] for n in range(len(pending))]
                    spare = sum(_Run(self, kept, prefixes).verdicts())
                else:
                    spare = len(pending)
                dropped.update(pending[:spare])
                pending = pending[spare + 1 :]
        return dropped


def _comb(places: Iterable[int], pitch: int) -> int:
    """Multiplying by this copies a pattern of `pitch` bits to each place."""
    return sum(1 << place * pitch for place in places)


class _Run:
    """Follows all paths, with one lane for each set of links in `without`.

    With `recovers`, a touch that starts too early is taken to have waited, as after a repair.
    """

    def __init__(
        self,
        ordering: Ordering,
        links: Sequence[Link],
        without: Sequence[Collection[Link]],
        recovers: bool = False,
    ) -> None:
        self._ordering, self._sites, self._recovers = ordering, sites_by_point(links), recovers
        lane, self._width = ordering.lane, ordering.lane * len(without)
        self._lanes = [((1 << lane) - 1) << number * lane for number in range(len(without))]
        self._all_lanes, self._row = _comb(range(len(without)), lane), (1 << self._width) - 1
        self._present = dict.fromkeys(links, self._row)
        for bits, left_out in zip(self._lanes, without):
            for link in left_out:
                self._present[link] ^= bits
        pipes = {touch.pipe for touches in ordering.touches.values() for touch in touches}
        pipes.update(pipe for link in links for pipe in link.pipes)
        self._pipes = [pipe for pipe in Pipe if pipe in pipes and pipe is not Pipe.ALL]
        wholes = dict.fromkeys(link.part_of or link for link in links if not link.is_fence)
        flags = [(link, slot) for link in wholes for slot in range(link.slots)]
        self._start = {key: n * self._width for n, key in enumerate([*self._pipes, *flags])}
        """The first bit of each row."""
        self.missed: dict[tuple[PipeAccess, int], int] = defaultdict(int)
        ordering.paths.solve(0, self._effects)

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

    def _effects(self, visit: Visit) -> Iterator[Effect]:
        ordering = self._ordering
        if visit.point.side is Side.AGAIN and visit.point.op in ordering.ageing:
            yield self._ageing(visit.point.op)
        for link, site in passed(self._sites, visit):
            flag, present = (link.part_of or link, visit[site.slot]), self._present[link]
            if site.role is Role.SET:
                yield self._set(flag, link.source)
            elif site.role is Role.WAIT:
                yield self._wait(link.destination, flag, 0, present)
            elif link.source is Pipe.ALL:
                yield partial(int.__and__, ~sum(present << self._start[p] for p in self._pipes))
            else:
                own = ordering.own[link.only_for or link.source]
                yield self._wait(link.destination, link.source, own, present)
        started = 0
        for touch in ordering.touches.get(visit.point, ()):
            key = touch, visit[touch.slot]
            started |= ordering.bit.get(key, 0)
            if key in ordering.awaited:
                yield self._check(key)
        if started:
            yield self._everywhere(started).__or__

    def _set(self, flag: tuple[Link, int], pipe: Pipe) -> Effect:
        source, target = self._start[pipe], self._start[flag]
        others = self._row ^ self._ordering.own[pipe] * self._all_lanes
        old = self._row << target
        return lambda state: (state ^ (state & old)) | ((state >> source) & others) << target

    def _wait(self, pipe: Pipe, row: Pipe | tuple[Link, int], own: int, present: int) -> Effect:
        """`pipe` learns that what is not in `row` has finished, and `own` too."""
        source, others = self._start[row], present & ~(own * self._all_lanes)
        # The scalar unit issues every instruction, so all pipes wait when it does.
        targets = [self._start[p] for p in (self._pipes if pipe is Pipe.S else [pipe])]

        def wait(state: int) -> int:
            finished = present ^ ((state >> source) & others)
            for target in targets:
                state ^= state & (finished << target)
            return state

        return wait

    def _check(self, key: tuple[PipeAccess, int]) -> Effect:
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

    def _ageing(self, loop: Operation) -> Effect:
        ordering = self._ordering
        depth = len(ordering.outline.loops[loop]) + 1
        moving = self._everywhere(ordering.ageing[loop])
        shifts = [plane * ordering.plane for plane in (0, *range(depth + 1, ordering.planes))]
        planes = [(moving << shift, shift) for shift in shifts]

        def age(state: int) -> int:
            for bits, shift in planes:
                if young := state & bits:
                    state = (state ^ young) | (young >> shift) << depth * ordering.plane
            return state

        return age
