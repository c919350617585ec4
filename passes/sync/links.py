"""The candidate flags and barriers, which the analyses judge before any op is inserted."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

from xdsl.ir import Operation

from ascend_dialect.core.index import Index
from ascend_dialect.hardware.chips import EVENTS, CoreKind, Pipe
from ascend_dialect.passes.analysis.numbering import Point
from ascend_dialect.passes.analysis.paths import Visit


class SiteKind(Enum):
    SET = "set"
    WAIT = "wait"
    FENCE = "fence"
    """A set with its wait straight after, or within one pipe a barrier."""


@dataclass(frozen=True, eq=False)
class Site:
    """One set, wait or fence of a link, and where it would go."""

    point: Point
    kind: SiteKind
    slot: Index = 0
    """Which of the link's flags it uses. The event id is this plus the id of slot 0."""
    guard: Index = 1
    """A set or a wait runs only if this holds."""


@dataclass(frozen=True, eq=False)
class Link:
    """Sites that order pipe `destination` after pipe `source`, and are kept or dropped together.

    A link is either one fence, or sets and waits on `slots` flags with consecutive event ids.
    """

    source: Pipe
    destination: Pipe
    sites: tuple[Site, ...]
    slots: int = 1
    only_for: Operation | None = None
    """For a barrier that runs only if this Mmad is small, and so orders no other op."""

    @property
    def pipes(self) -> tuple[Pipe, Pipe]:
        return self.source, self.destination

    @property
    def is_fence(self) -> bool:
        return self.sites[0].kind is SiteKind.FENCE


def sites_by_point(links: Iterable[Link]) -> dict[Point, list[tuple[Link, Site]]]:
    """The sites at each point, in the order in which they would run there."""
    found: dict[Point, list[tuple[Link, Site]]] = defaultdict(list)
    for link in links:
        for site in link.sites:
            found[site.point].append((link, site))
    return found


def executed_sites(
    sites: Mapping[Point, list[tuple[Link, Site]]], visit: Visit
) -> list[tuple[Link, Site]]:
    """The sites at the visit's point whose guards hold on that visit."""
    return [(link, site) for link, site in sites.get(visit.point, ()) if visit[site.guard]]


def fence(point: Point, source: Pipe, destination: Pipe, only_for: Operation | None = None) -> Link:
    return Link(source, destination, (Site(point, SiteKind.FENCE),), only_for=only_for)


def fences(point: Point, source: Pipe, destination: Pipe, core: CoreKind) -> list[Link]:
    """Order two pipes at a point, by the shortest chain of events that the core has."""
    routes = deque([[source]])
    while routes[0][-1] is not destination:
        route = routes.popleft()
        routes += [[*route, pipe] for pipe in Pipe if (route[-1], pipe) in EVENTS[core]]
    hops = list(pairwise(routes[0])) or [(source, source)]
    return [fence(point, *hop) for hop in hops]
