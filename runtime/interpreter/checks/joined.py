"""Shadow memory for GM once the blocks of a launch synchronise with each other.

Until then nothing orders two blocks, and a clock has lanes only for its own block's pipes. A clock
that has heard from other blocks goes on, after those, with lanes for every block of the launch.
Launches without such sync never pay for them.
"""

from __future__ import annotations

from collections.abc import Sequence

from ascend_dialect.runtime.interpreter.checks.shadow import Lane, Mode, Shadow
from ascend_dialect.runtime.interpreter.footprints import Footprint


class LaunchLanes:
    """Where each block's `width` lanes are among those of the launch."""

    def __init__(self, blocks: int, width: int) -> None:
        self._blocks, self.width = blocks, width
        self.first: dict[int, int] = {}
        """By the serial number of a block."""

    def exported(self, clock: Sequence[int], serial: int) -> list[int]:
        """A block's clock, over the lanes of the launch."""
        first, width = self.first[serial], self.width
        wide = list(clock[width:]) or [0] * (self._blocks * width)
        wide[first : first + width] = clock[:width]
        return wide

    def imported(self, wide: list[int], serial: int) -> list[int]:
        first = self.first[serial]
        return wide[first : first + self.width] + wide


class JoinedShadow(Shadow):
    """Treats all the pipes of a launch as `Shadow` treats those of one block."""

    def __init__(self, size: int, lanes: LaunchLanes, in_order: Lane) -> None:
        """`in_order` is the lane of a block that cannot race with itself."""
        super().__init__(size, is_shared=False)
        self._lanes, self._in_order = lanes, in_order

    def access(
        self,
        footprint: Footprint,
        start: int,
        mode: Mode,
        lane: Lane | None,
        clock: Sequence[int],
        block_start: int,
        stamp: int,
        serial: int = 0,
        is_noted: bool = True,
    ) -> int:
        pipe, is_ordered = lane or self._in_order
        lane = self._lanes.first[serial] + pipe, is_ordered
        clock = self._lanes.exported(clock, serial)
        return super().access(footprint, start, mode, lane, clock, 0, stamp, serial, is_noted)
