"""The launches of a call, summed by kernel."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ascend_dialect.errors import Location
from ascend_dialect.ops.origins import origin_of
from ascend_dialect.runtime.timing.bottlenecks import bottleneck_in_brief
from ascend_dialect.runtime.timing.launches import LaunchTime

_LISTED_SOURCES = 3
_LAYER_NUMBER = re.compile(r"(?<![^.])\d+(?![^.])")


@dataclass(frozen=True)
class KernelTime:
    """All the launches of one kernel in a call."""

    name: str
    kind: str
    calls: int
    time_us: float
    share: float
    """Of the call's time, from 0 to 1."""
    bottleneck: str
    """In a few words, for its longest launch."""
    origins: tuple[str, ...]
    """The modules of the model that it works for, in the order of their first launches."""
    locations: tuple[Location, ...]
    """The lines that launch it, in the same order."""

    @property
    def source(self) -> str:
        """Its origins in brief, as `layers.*.mlp`, or else its lines."""
        if self.origins:
            return _listed(_with_layers_merged(self.origins))
        return _listed(list(dict.fromkeys(f"line {where.line}" for where in self.locations)))


def sum_by_kernel(launches: Sequence[LaunchTime]) -> list[KernelTime]:
    """The longest first."""
    groups: dict[str, list[LaunchTime]] = defaultdict(list)
    for launch in launches:
        groups[launch.name].append(launch)
    total = sum(launch.time_us for launch in launches)
    return sorted((_summed(own, total) for own in groups.values()), key=lambda x: -x.time_us)


def _summed(launches: Sequence[LaunchTime], total_us: float) -> KernelTime:
    longest = max(launches, key=lambda launch: launch.time_us)
    time_us = float(sum(launch.time_us for launch in launches))
    sites = [launch.site for launch in launches]
    return KernelTime(
        longest.name,
        longest.kind.value,
        len(launches),
        time_us,
        time_us / total_us,
        bottleneck_in_brief(longest),
        tuple(dict.fromkeys(filter(None, map(origin_of, sites)))),
        tuple(dict.fromkeys(filter(None, map(Location.of, sites)))),
    )


def _with_layers_merged(origins: Iterable[str]) -> list[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    for origin in origins:
        alike[_LAYER_NUMBER.sub("*", origin)].append(origin)
    return [pattern if len(each) > 1 else each[0] for pattern, each in alike.items()]


def _listed(items: Sequence[str]) -> str:
    shown, unlisted = ", ".join(items[:_LISTED_SOURCES]), len(items) - _LISTED_SOURCES
    text = f"{shown} and {unlisted} more" if unlisted > 0 else shown
    return "".join(c if c.isprintable() else "?" for c in text)
