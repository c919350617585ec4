"""Checking that the sets and the waits of each flag alternate on every path, and none is left over.

A second set before the wait is a fault, and a wait with no set hangs. This is reaching definitions
as a bit-vector dataflow problem: a set defines its flag, and a wait uses and kills it. One more
bit for each flag says that it may be clear.

    set_flag                      {set}
    scf.if %c { wait_flag }       {set, clear}
    wait_flag                     unpaired: the flag may be clear

The solution also gives what a register allocator gets from reaching definitions: the webs of sets
and waits that belong together (`parts`), and which links interfere (`interfere`).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ascend_dialect.passes.analysis.numbering import Point, Side
from ascend_dialect.passes.analysis.paths import Paths, Transfer, Visit
from ascend_dialect.passes.sync.links import Link, Site, SiteKind, executed_sites, sites_by_point


class Pairing:
    """Solves the problem for all `links` at once. Those that fail on some path are `unpaired`."""

    def __init__(self, links: Sequence[Link], paths: Paths) -> None:
        self._sites = sites_by_point(links)
        self._first_bit: dict[Site | Link, int] = {}
        """A set has a "may reach here" bit for each slot, and a link a "may be clear" bit."""
        self._sets: dict[Link, int] = defaultdict(int)
        """The bits of each link's sets for slot 0."""
        used = 0
        for link in links:
            for owner in (link, *(site for site in link.sites if site.kind is SiteKind.SET)):
                self._first_bit[owner] = used
                self._sets[link] |= (owner is not link) << used
                used += link.slots
        self._reaching_sets: dict[Site, int] = defaultdict(int)
        self._state_at: dict[Point, int] = defaultdict(int)
        self.unpaired: set[Link] = set()
        clear = sum(((1 << link.slots) - 1) << self._first_bit[link] for link in links)
        at_exit = paths.solve(clear, self._transfers)
        self.unpaired.update(link for link in links if at_exit & self._bits(link))

    def _transfers(self, visit: Visit) -> Iterator[Transfer]:
        if visit.point.side is Side.BEFORE or visit.point in self._sites:
            yield partial(self._record, visit.point)
        for link, site in executed_sites(self._sites, visit):
            slot = visit[site.slot]
            flag, sets = 1 << self._first_bit[link] + slot, self._sets[link] << slot
            if site.kind is SiteKind.SET:
                yield partial(self._set, link, flag, sets, 1 << self._first_bit[site] + slot)
            else:
                yield partial(self._wait, link, flag, sets, site)

    def _record(self, point: Point, state: int) -> int:
        self._state_at[point] |= state
        return state

    def _set(self, link: Link, flag: int, sets: int, own: int, state: int) -> int:
        """`flag` is the slot's clear bit, `sets` the bits of all its sets, and `own` this one's."""
        if state & sets:
            self.unpaired.add(link)
        return state & ~flag | own

    def _wait(self, link: Link, flag: int, sets: int, site: Site, state: int) -> int:
        if state & flag:
            self.unpaired.add(link)
        self._reaching_sets[site] |= state & sets
        return state & ~sets | flag

    def _bits(self, link: Link, sites: Sequence[Site] | None = None) -> int:
        """Those of the sets among `sites`, or of all the link's sets, for every slot."""
        sets = (s for s in (link.sites if sites is None else sites) if s.kind is SiteKind.SET)
        return sum(((1 << link.slots) - 1) << self._first_bit[site] for site in sets)

    def parts(self, link: Link) -> list[Link]:
        """The webs of `link`: a wait goes with every set that can reach it.

        Each web pairs up on its own, so it can be pruned and numbered on its own.
        """
        sets = {site: self._bits(link, [site]) for site in link.sites}
        groups: list[int] = []
        for site in link.sites:
            if met := sum(bits for bits in sets.values() if bits & self._reaching_sets[site]):
                joined = met | sum(group for group in groups if group & met)
                groups = [*(group for group in groups if not group & met), joined]
        members = (
            (s for s in link.sites if (sets[s] | self._reaching_sets[s]) & group)
            for group in groups
        )
        return [replace(link, sites=tuple(sites), part_of=link) for sites in members]

    def interfere(self, one: Link, other: Link) -> bool:
        """Whether one link is used while a flag of the other may be set, so they need two ids."""
        if one.is_fence and other.is_fence:
            return False
        return not {s.point for s in one.sites}.isdisjoint(s.point for s in other.sites) or any(
            self._state_at[site.point] & bits
            for user, bits in ((one, self._bits(other)), (other, self._bits(one)))
            for site in user.sites
        )
