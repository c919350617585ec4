"""What `ascend.print` hands to its hook, and how that reads as text."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_dialect.errors import Location
from ascend_dialect.hardware.chips import Space
from ascend_dialect.runtime.data.arrays import Array


@dataclass(frozen=True)
class Printed:
    """One execution of `ascend.print`. The arrays are copies, which the hook may keep."""

    label: str
    name: str
    """Of the buffer or the scalar."""
    space: Space | None
    """None for a scalar."""
    values: Array
    """Under the logical shape, whatever the layout. A scalar has no axes."""
    undefined: Array
    """True where an element of `values` means nothing. Only a checked run can tell."""
    core: str
    """Such as `vector core 3`."""
    block: int
    iteration: tuple[Any, ...]
    """The counters of the loops around the op, outermost first."""
    location: Location | None
    context: str
    """The core and the iteration in words, as reports give them."""

    def __str__(self) -> str:
        where = "" if self.location is None else f"{self.location}: "
        label = f"{self.label}: " if self.label else ""
        if self.space is None:
            return f"{where}{label}{self.name} = {self.values[()]!s}, {self.context}"
        shape = "x".join(map(str, self.values.shape))
        title = f"{self.name} in {self.space.name}, {shape} of {self.values.dtype}"
        return f"{where}{label}{title}, {self.context}\n{self._table()}"

    def _table(self) -> str:
        # NumPy lays out the positions, so that only the elements that it shows are spelt.
        def spell(position: Any) -> str:
            return "?" if self.undefined.flat[position] else str(self.values.flat[position])

        positions = np.arange(self.values.size).reshape(self.values.shape)
        return np.array2string(positions, max_line_width=100, formatter={"int": spell})


PrintHook = Callable[[Printed], object]


def print_to_stderr(printed: Printed) -> None:
    print(printed, file=sys.stderr)
