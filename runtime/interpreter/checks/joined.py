"""Shadow memory for GM once the blocks of a launch synchronise with each other.

Until then nothing orders two blocks, and a clock has lanes only for its own block's pipes. A clock
that has heard from other blocks goes on, after those, with lanes for every block of the launch.
Launches without such sync never pay for them.
"""

from __future__ import annotations

from collections.abc import Sequence

from ascend_dialect.runtime.interpreter.checks.shadow import Access, Lane, Shadow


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
        super().__init__(size)
        self._lanes, self._in_order = lanes, in_order

    def rival(
        self, access: Access, lane: Lane | None, clock: Sequence[int], block_start: int, serial: int
    ) -> int:
        wide = self._lanes.exported(clock, serial)
        return super().rival(access, self._of_launch(lane, serial), wide, 0, serial)

    def note(self, access: Access, lane: Lane | None, stamp: int, serial: int) -> None:
        super().note(access, self._of_launch(lane, serial), stamp, serial)

    def _of_launch(self, lane: Lane | None, serial: int) -> Lane:
        pipe, is_ordered = lane or self._in_order
        return self._lanes.first[serial] + pipe, is_ordered
