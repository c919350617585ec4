"""Finding the dependences that some path leaves unordered, and the links that order nothing new.

For each pipe, the state holds the touches that may still be running when that pipe starts its next
instruction. A set copies its pipe's to the flag, less the pipe's own, and a wait intersects.

A touch has one bit for each slot, in the plane of the outermost loop that has gone round since it
ran. All the planes are repeated in lanes, so that one run tries many subsets of the links.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import count

from xdsl.ir import Operation

from ascend_dialect.chips import Pipe
from ascend_dialect.passes.outline import Outline, Point, Side
from ascend_dialect.passes.paths import Effect, Paths, State, Visit
from ascend_dialect.passes.sync.dependences import Dependence, Touch
from ascend_dialect.passes.sync.links import Link, Role, sites_by_point

_PIPES = {pipe: row for row, pipe in enumerate(pipe for pipe in Pipe if pipe is not Pipe.ALL)}
_MOST_BITS = 1 << 16
"""In all the lanes of one run."""


class Ordering:
    def __init__(self, dependences: Sequence[Dependence], paths: Paths, outline: Outline) -> None:
        self.paths, self._dependences = paths, dependences
        self.bit: dict[tuple[Touch, int], int] = {}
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
        in_all_planes = sum(1 << plane * self.plane for plane in range(self.planes))
        for (touch, _), bit in self.bit.items():
            for owner in (touch.pipe, touch.op):
                self.own[owner] |= bit * in_all_planes
        self.awaited: dict[tuple[Touch, int], int] = defaultdict(int)
        for dependence in dependences:
            self.awaited[dependence.later, dependence.slots[1]] |= self._bits(dependence)
        self.touches: dict[Point, dict[Touch, None]] = defaultdict(dict)
        for touch, _ in (*self.bit, *self.awaited):
            self.touches[Point(touch.op, Side.BEFORE)][touch] = None

    def _bits(self, dependence: Dependence) -> int:
        bit = self.bit[dependence.earlier, dependence.slots[0]]
        levels = (p if p <= dependence.common_loops else 0 for p in range(self.planes))
        return sum(bit << p * self.plane for p, n in enumerate(levels) if n in dependence.levels)

    def unordered(self, links: Sequence[Link]) -> list[Dependence]:
        missed = _Run(self, links, [()]).missed
        return [d for d in self._dependences if missed[d.later, d.slots[1]] & self._bits(d)]

    def implied(self, links: Sequence[Link], suspects: Sequence[Link]) -> set[Link]:
        """As many of `suspects` as `links` can do without, taken in that order."""
        dropped: set[Link] = set()
        batch = max(4, _MOST_BITS // self.lane)
        for start in range(0, len(suspects), batch):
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


class _Run:
    """Follows all paths, with one lane for each set of links in `without`."""

    def __init__(
        self, ordering: Ordering, links: Sequence[Link], without: Sequence[Collection[Link]]
    ) -> None:
        self._ordering, self._sites = ordering, sites_by_point(links)
        width = ordering.lane
        self._lanes = [((1 << width) - 1) << lane * width for lane in range(len(without))]
        self._in_all_lanes = sum(1 << lane * width for lane in range(len(without)))
        self._absent: dict[Link, int] = defaultdict(int)
        for lane, left_out in zip(self._lanes, without):
            for link in left_out:
                self._absent[link] |= lane
        rows = count(len(_PIPES))
        self._rows = {
            (link, slot): next(rows)
            for link in links
            if not link.is_fence
            for slot in range(link.slots)
        }
        self.missed: dict[tuple[Touch, int], int] = defaultdict(int)
        ordering.paths.solve([0] * next(rows), self._effects)

    def verdicts(self) -> list[bool]:
        """Whether each lane orders every dependence."""
        missed = 0
        for bits in self.missed.values():
            missed |= bits
        return [not missed & lane for lane in self._lanes]

    def _effects(self, visit: Visit) -> Iterator[Effect]:
        ordering, everywhere = self._ordering, self._in_all_lanes
        if visit.point.side is Side.AGAIN and visit.point.op in ordering.ageing:
            yield self._ageing(visit.point.op)
        for link, site in self._sites.get(visit.point, ()):
            absent = self._absent[link]
            if link.source is Pipe.ALL:
                yield partial(_drain, absent)
                continue
            source, finished = _PIPES[link.source], ordering.own[link.only_for or link.source]
            # The scalar unit issues every instruction, so all pipes wait when it does.
            waiting = _PIPES.values() if link.destination is Pipe.S else [_PIPES[link.destination]]
            if site.role is Role.SET:
                flag = self._rows[link, visit[site.slot]]
                yield partial(_set, flag, source, ~(finished * everywhere))
            elif site.role is Role.WAIT:
                yield partial(_wait, waiting, self._rows[link, visit[site.slot]], -1, absent)
            else:
                yield partial(_wait, waiting, source, ~(finished * everywhere), absent)
        started = 0
        for touch in ordering.touches.get(visit.point, ()):
            key = touch, visit[touch.slot]
            started |= ordering.bit.get(key, 0)
            if awaited := ordering.awaited.get(key):
                yield partial(self._check, key, _PIPES[touch.pipe], awaited * everywhere)
        if started:
            yield partial(_start, started * everywhere)

    def _check(self, key: tuple[Touch, int], row: int, awaited: int, state: State) -> None:
        if running := state[row] & awaited:
            self.missed[key] |= running

    def _ageing(self, loop: Operation) -> Effect:
        ordering = self._ordering
        depth, moving = len(ordering.outline.loops[loop]) + 1, ordering.ageing[loop]
        moving *= self._in_all_lanes
        shifts = [plane * ordering.plane for plane in (0, *range(depth + 1, ordering.planes))]
        staying = ~sum(moving << shift for shift in shifts)

        def aged(bits: int) -> int:
            young = 0
            for shift in shifts:
                young |= bits >> shift
            return bits & staying | (young & moving) << depth * ordering.plane

        def effect(state: State) -> None:
            state[:] = map(aged, state)

        return effect


def _start(bits: int, state: State) -> None:
    state[:] = [running | bits for running in state]


def _set(flag: int, source: int, unfinished: int, state: State) -> None:
    state[flag] = state[source] & unfinished


def _wait(rows: Collection[int], source: int, unfinished: int, absent: int, state: State) -> None:
    running = state[source] & unfinished | absent
    for row in rows:
        state[row] &= running


def _drain(absent: int, state: State) -> None:
    for row in _PIPES.values():
        state[row] &= absent
