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

from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.interpreter.footprints import Footprint, Ints

_STAMP = np.dtype(np.int32)
_STAMP_BYTES = _STAMP.itemsize
LAST_STAMP = (1 << 31) - 1
Lane = tuple[int, bool]
"""A pipe's place in a clock, and whether it finishes this access before it begins its next."""
_view = np.ndarray


class _Track:
    """The stamps that one kind of access has left."""

    __slots__ = ("is_ordered", "latest", "pipe", "stamps")

    def __init__(self, cells: int, pipe: int = -1, is_ordered: bool = False) -> None:
        self.pipe, self.is_ordered = pipe, is_ordered
        self.stamps: Array = np.zeros(cells, _STAMP)
        self.latest = 0


class Shadow:
    """For one memory during one launch."""

    def __init__(self, size: int, is_shared: bool) -> None:
        self._size, self._granule = size, 0
        self._tracks: tuple[dict[Lane, _Track], ...] = {}, {}
        """Of reads, then of writes."""
        self._writes: list[_Track] = []
        self._all: list[_Track] = []
        # Blocks are never ordered, so between them the earliest access counts, and not the last.
        # These tracks hold LAST_STAMP - stamp: one for writes, then one for reads.
        self._earliest = [_Track(0), _Track(0)] if is_shared else []

    def _cells(self) -> int:
        return -(-self._size // self._granule)

    def _refine(self, grain: int) -> None:
        old, self._granule = self._granule, gcd(self._granule, grain)
        for track in (*self._all, *self._earliest):
            if track.latest:
                track.stamps = track.stamps.repeat(old // self._granule)[: self._cells()]
            else:
                track.stamps = np.zeros(self._cells(), _STAMP)

    def _track(self, lane: Lane, writes: bool) -> _Track:
        track = self._tracks[writes][lane] = _Track(self._cells(), *lane)
        self._all.append(track)
        self._writes += [track] if writes else []
        return track

    def access(
        self,
        footprint: Footprint,
        start: int,
        writes: bool,
        lane: Lane | None,
        clock: Sequence[int],
        block_start: int,
        stamp: int,
    ) -> int:
        """Note an access and return 0, or else return the stamp of one that it races with.

        Of those in its own block that is the latest, since to wait for it often settles the rest.
        `lane` is None where a block has only one. An op's writes must come before its reads.
        """
        granule = self._granule
        if not granule or start % granule or footprint.grain % granule:
            self._refine(gcd(start, footprint.grain))
            granule = self._granule
        shape, strides = footprint.cells(granule, _STAMP_BYTES)
        offset, rival = (start + footprint.offset) // granule * _STAMP_BYTES, 0
        for track in self._all if writes else self._writes:
            finished = clock[track.pipe]
            if track.latest > finished and not (
                track.is_ordered and lane and track.pipe == lane[0]
            ):
                cells = _view(shape, _STAMP, track.stamps, offset, strides)
                if finished < (last := cells.item(cells.argmax())) < stamp:
                    rival = max(rival, last)
        if self._earliest:
            rival = (
                self._between_blocks(shape, offset, strides, writes, block_start, stamp) or rival
            )
        if lane and not rival:
            track = self._tracks[writes].get(lane) or self._track(lane, writes)
            _view(shape, _STAMP, track.stamps, offset, strides).fill(stamp)
            track.latest = stamp
        return rival

    def _between_blocks(
        self, shape: Ints, offset: int, strides: Ints, writes: bool, block_start: int, stamp: int
    ) -> int:
        for track in self._earliest if writes else self._earliest[:1]:
            if track.latest:
                cells = _view(shape, _STAMP, track.stamps, offset, strides)
                if (first := LAST_STAMP - cells.item(cells.argmax())) <= block_start:
                    return first
        track = self._earliest[not writes]
        cells = _view(shape, _STAMP, track.stamps, offset, strides)
        np.maximum(cells, LAST_STAMP - stamp, out=cells)
        track.latest = stamp
        return 0
