"""What a set leaves for its wait."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import Operation

from ascend_dialect.runtime.interpreter.checks.events import Indices, Place, Site
from ascend_dialect.runtime.interpreter.checks.reports import located, quoted, running

Clock = list[int]
"""A vector clock: for each pipe of each core of a block, the latest stamp known to be finished.

A clock is replaced and never changed, so several pipes may share one.
"""


class Signal(NamedTuple):
    """A flag that has been set, with the vector clock that it carries."""

    clock: Clock
    op: Operation
    place: Place
    indices: Indices

    @property
    def site(self) -> Site:
        return Site(self.op, self.place, self.indices)

    def __str__(self) -> str:
        return f"{located(*self.site)}, {running(*self.site)}{quoted(*self.site)}"


Flags = dict[tuple[str, int], Signal]
"""Those of a core that are set, by event and id."""
