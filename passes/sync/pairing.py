"""Checking that the sets and the waits of each flag alternate on every path, and none is left over.

A second set before the wait is a fault, and a wait with no set hangs. This is reaching definitions
as a bit-vector dataflow problem: a set defines its flag, and a wait uses and kills it. One more
bit for each flag says that it may be clear.

    set_flag                      {set}
    scf.if %c { wait_flag }       {set, clear}
    wait_flag                     unpaired: the flag may be clear

The solution also gives what a register allocator gets from reaching definitions: the webs of sets
and waits that belong together (`parts`), and which links interfere (`live_range`).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import count

from xdsl.utils.disjoint_set import DisjointSet

from ascend_dialect.passes.analysis.numbering import Point, Side
from ascend_dialect.passes.analysis.paths import Paths, Visit
from ascend_dialect.passes.analysis.solver import Solution, Transfer
from ascend_dialect.passes.sync.links import Link, Site, SiteKind, executed_sites, sites_by_point


@dataclass(frozen=True)
class LiveRange:
    """Where some links need their event id, as two sets of `Pairing`'s bits."""

    holds: int = 0
    """Their own sets, and the points of their sites. A fence holds an id for no time at all."""
    meets: int = 0
    """The sets that may reach their sites, and those points again."""

    def __or__(self, other: LiveRange) -> LiveRange:
        return LiveRange(self.holds | other.holds, self.meets | other.meets)

    def interferes(self, other: LiveRange) -> bool:
        """Whether one is used while a flag of the other may be set, so that they need two ids."""
        return bool(self.holds & other.meets or other.holds & self.meets)


class Pairing:
    """Solves the problem for all `links` at once. Those that fail on some path are `unpaired`."""

    def __init__(self, links: Sequence[Link], paths: Paths) -> None:
        self._sites = sites_by_point(links)
        self._first_bit: dict[Site | Link, int] = {}
        """A set has a "may reach here" bit for each slot, and a link a "may be clear" bit."""
        self._sets: dict[Link, int] = defaultdict(int)
        """The bits of each link's sets for slot 0."""
        self._set_of_bit: dict[int, Site] = {}
        used = 0
        for link in links:
            for owner in (link, *(site for site in link.sites if site.kind is SiteKind.SET)):
                self._first_bit[owner] = used
                if isinstance(owner, Site):
                    self._sets[link] |= 1 << used
                    self._set_of_bit |= dict.fromkeys(range(used, used + link.slots), owner)
                used += link.slots
        self._all_sets = sum(map(self._bits, links))
        self._point_bit: dict[Point, int] = defaultdict(count(used).__next__)
        self._live_ranges: dict[Link, LiveRange] = {}
        self._reaching_sets: dict[Site, int] = defaultdict(int)
        self._state_at: dict[Point, int] = defaultdict(int)
        self.unpaired: set[Link] = set()
        clear = sum(((1 << link.slots) - 1) << self._first_bit[link] for link in links)
        at_exit = Solution(paths, clear, int.__or__, self._transfers).at_exit
        self.unpaired.update(link for link in links if at_exit & self._bits(link))

    def _transfers(self, visit: Visit) -> Iterator[Transfer[int]]:
        if visit.point.side is Side.BEFORE or visit.point in self._sites:
            yield partial(self._record, visit.point)
        for link, site in executed_sites(self._sites, visit):
            step = self._set if site.kind is SiteKind.SET else self._wait
            yield partial(step, link, site, visit[site.slot])

    def _record(self, point: Point, state: int) -> int:
        self._state_at[point] |= state
        return state

    def _flag(self, link: Link, slot: int) -> tuple[int, int]:
        """The flag's "may be clear" bit, and the bits of all its sets."""
        return 1 << self._first_bit[link] + slot, self._sets[link] << slot

    def _set(self, link: Link, site: Site, slot: int, state: int) -> int:
        clear, sets = self._flag(link, slot)
        if state & sets:
            self.unpaired.add(link)
        return state & ~clear | 1 << self._first_bit[site] + slot

    def _wait(self, link: Link, site: Site, slot: int, state: int) -> int:
        clear, sets = self._flag(link, slot)
        if state & clear:
            self.unpaired.add(link)
        self._reaching_sets[site] |= state & sets
        return state & ~sets | clear

    def _bits(self, link: Link) -> int:
        """Those of all the link's sets, for every slot."""
        sets = (site for site in link.sites if site.kind is SiteKind.SET)
        return sum(((1 << link.slots) - 1) << self._first_bit[site] for site in sets)

    def parts(self, link: Link) -> list[Link]:
        """The webs of `link`: a wait goes with every set that can reach it.

        Each web pairs up on its own, so it can be pruned and numbered on its own.
        """
        webs, waits = DisjointSet(link.sites), [s for s in link.sites if self._reaching_sets[s]]
        for wait in waits:
            reaching = self._reaching_sets[wait]
            while reaching:
                bit = reaching.bit_length() - 1
                webs.union(wait, self._set_of_bit[bit])
                reaching ^= 1 << bit
        members: dict[Site, list[Site]] = defaultdict(list)
        for site in link.sites:
            members[webs.find(site)].append(site)
        by_last_wait = dict.fromkeys(map(webs.find, reversed(waits)))
        return [replace(link, sites=tuple(members[web])) for web in reversed(by_last_wait)]

    def pressure(self, link: Link) -> int:
        """About how many flags of all the links may be set where this one is used."""
        return max((self._state_at[site.point] & self._all_sets).bit_count() for site in link.sites)

    def live_range(self, link: Link) -> LiveRange:
        if link not in self._live_ranges:
            points = sum({1 << self._point_bit[site.point] for site in link.sites})
            states = (self._state_at[site.point] for site in link.sites)
            holds = 0 if link.is_fence else self._bits(link) | points
            self._live_ranges[link] = LiveRange(holds, reduce(int.__or__, states, points))
        return self._live_ranges[link]
