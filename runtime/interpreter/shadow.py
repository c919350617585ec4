"""Finding races: for each byte of a memory, which accesses came last.

Every access has a stamp, its number in program order. A pipe's vector clock holds, for each pipe,
the latest stamp known to be finished. An access races if a byte that it touches bears a later
stamp than that, from an access that conflicts with it.

Stamps are kept for granules of bytes. A granule starts as the whole memory, and is divided whenever
an access begins or ends inside one, so that the answer is exact and aligned tiles stay cheap.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd

import numpy as np

from ascend_dialect.runtime.arrays import Array
from ascend_dialect.runtime.interpreter.footprints import Footprint

_STAMP = np.dtype(np.int32)
LAST_STAMP = (1 << 31) - 1


class _Track:
    """The stamps that one kind of access has left."""

    __slots__ = ("is_ordered", "lane", "latest", "stamps")

    def __init__(self, cells: int, lane: int = -1, is_ordered: bool = False) -> None:
        self.lane, self.is_ordered = lane, is_ordered
        self.stamps: Array = np.zeros(cells, _STAMP)
        self.latest = 0


class Shadow:
    """For one memory during one launch. A lane is one pipe of one core of a block."""

    def __init__(self, size: int, is_shared: bool) -> None:
        self._size, self._granule = size, 0
        self._is_shared = is_shared
        self._tracks: dict[tuple[int, bool, bool], _Track] = {}
        self._writes: list[_Track] = []
        self._all: list[_Track] = []
        # Blocks are never ordered, so between them the earliest access counts, and not the last.
        # These tracks hold LAST_STAMP - stamp: one for writes, then one for reads.
        self._earliest = [_Track(0), _Track(0)] if is_shared else []

    def _cells(self) -> int:
        return -(-self._size // self._granule)

    def refine(self, footprint: Footprint, start: int) -> None:
        """Make granules small enough for this access."""
        old = self._granule
        if old and not start % old and not footprint.grain % old:
            return
        self._granule = gcd(old, start, footprint.grain)
        for track in (*self._all, *self._earliest):
            if track.latest:
                track.stamps = track.stamps.repeat(old // self._granule)[: self._cells()]
            else:
                track.stamps = np.zeros(self._cells(), _STAMP)

    def conflict(
        self,
        footprint: Footprint,
        start: int,
        writes: bool,
        lane: int,
        clock: Sequence[int],
        block_start: int,
    ) -> int:
        """The stamp of an access that this one races with, or 0.

        Of those in its own block it is the latest, since to wait for that often settles the rest.
        """
        rival = 0
        self.refine(footprint, start)
        shape, strides = footprint.cells(self._granule, _STAMP.itemsize)
        offset = (start + footprint.offset) // self._granule * _STAMP.itemsize
        for track in self._all if writes else self._writes:
            finished = clock[track.lane]
            if track.latest > finished and not (track.is_ordered and track.lane == lane):
                cells = np.ndarray(shape, _STAMP, track.stamps, offset, strides)
                if (stamp := cells.item(cells.argmax())) > finished:
                    rival = max(rival, stamp)
        for track in self._earliest if writes else self._earliest[:1]:
            if track.latest:
                cells = np.ndarray(shape, _STAMP, track.stamps, offset, strides)
                if (stamp := LAST_STAMP - cells.item(cells.argmax())) <= block_start:
                    return stamp
        return rival

    def record(
        self,
        footprint: Footprint,
        start: int,
        writes: bool,
        lane: int | None,
        is_ordered: bool,
        stamp: int,
    ) -> None:
        """Note an access, after `conflict` has seen it. `lane` is None where a block has just one.

        With `is_ordered`, the lane finishes this access before it begins its next.
        """
        shape, strides = footprint.cells(self._granule, _STAMP.itemsize)
        offset = (start + footprint.offset) // self._granule * _STAMP.itemsize
        if lane is not None:
            key = lane, writes, is_ordered
            if (track := self._tracks.get(key)) is None:
                track = self._tracks[key] = _Track(self._cells(), lane, is_ordered)
                self._all.append(track)
                self._writes += [track] if writes else []
            np.ndarray(shape, _STAMP, track.stamps, offset, strides).fill(stamp)
            track.latest = stamp
        if self._is_shared:
            track = self._earliest[not writes]
            cells = np.ndarray(shape, _STAMP, track.stamps, offset, strides)
            np.maximum(cells, LAST_STAMP - stamp, out=cells)
            track.latest = stamp
