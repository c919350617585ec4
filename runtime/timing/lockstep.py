"""Merging the instruction streams of several lanes into one, as SIMT hardware reconverges threads.

The memory model counts the copies that cores make at one point of the program as simultaneous, but
a stream has no loops or branches to say where those points are. So streams are aligned greedily,
as a diff is. Lanes whose next op is the same step together. If two groups differ, the one that can
reach the other's op sooner goes on alone until it has. If neither can, they take turns.

    lane 0:  load  pad  add  store        load   lanes 0 and 1
    lane 1:  load  add  store             pad    lane 0, which is one op away from `add`
                                          add    lanes 0 and 1
                                          store  lanes 0 and 1

Each lane keeps its own order whatever is chosen, so only the sharing of memory depends on it.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from math import inf

from ascend_dialect.runtime.interpreter.recording import Issued


def lockstep(streams: Sequence[Sequence[Issued]]) -> Iterator[tuple[list[int], list[Issued]]]:
    """Each step: some lanes, and their executions of one op on one core."""
    numbers: dict[tuple[int, int | None], int] = {}
    sites = [
        [numbers.setdefault((id(issued.op), issued.half), len(numbers)) for issued in stream]
        for stream in streams
    ]
    positions = [0] * len(streams)
    waiting: dict[int, list[int]] = {}
    """The lanes that are at each site, with those that have waited longest first."""

    def arrive(lanes: Sequence[int]) -> None:
        for lane in lanes:
            if positions[lane] < len(sites[lane]):
                waiting.setdefault(sites[lane][positions[lane]], []).append(lane)

    @cache
    def visits(lane: int) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for position, site in enumerate(sites[lane]):
            found.setdefault(site, []).append(position)
        return found

    def distance(lane: int, site: int) -> float:
        later = visits(lane).get(site, ())
        index = bisect_left(later, positions[lane])
        return later[index] - positions[lane] if index < len(later) else inf

    def leader() -> tuple[int, int]:
        """The lane to follow, and for how many ops."""
        (site, (lane, *_)), *others = islice(waiting.items(), 2)
        for other_site, (other, *_) in others:
            ahead, behind = distance(lane, other_site), distance(other, site)
            if min(ahead, behind) < inf:
                return (lane, int(ahead)) if ahead <= behind else (other, int(behind))
        return lane, 1

    arrive(range(len(streams)))
    while waiting:
        followed, count = leader()
        for _ in range(count):
            lanes = waiting.pop(sites[followed][positions[followed]])
            yield lanes, [streams[lane][positions[lane]] for lane in lanes]
            for lane in lanes:
                positions[lane] += 1
            arrive(lanes)
