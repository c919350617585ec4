"""Shadow memory for race detection: for each byte, the last access of each kind from each pipe.

Every access has a stamp, its position in the log. A pipe's vector clock holds, for each pipe, the
latest stamp that happens before its next op. An access races with a conflicting one (one of the two
writes) whose stamp is later than that:

    stamp  op                       V's clock   shadow of the bytes
    1      MTE2 writes bytes 0:64   MTE2: 0     written by MTE2 at 1
           set and wait MTE2_V      MTE2: 1
    2      MTE2 writes bytes 32:64  MTE2: 1     32:64 written by MTE2 at 2
    3      V reads bytes 0:32                   1 <= 1: ordered
    4      V reads bytes 32:64                  2 > 1: a race with op 2

One cell of shadow memory covers a granule of bytes. A granule starts as the whole memory and is
divided whenever an access begins or ends inside one, so the answer is exact and aligned tiles stay
cheap.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd
from typing import Any

import numpy as np

from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.interpreter.footprints import Footprint, Ints

_STAMP = np.dtype(np.int32)
_STAMP_BYTES = _STAMP.itemsize
LAST_STAMP = (1 << 31) - 1
_TAG = np.dtype(np.int64)
"""A block's serial number above a stamp, so that the largest tag is that of the last block."""
Lane = tuple[int, bool]
"""A pipe's place in a clock, and whether it finishes this access before it begins its next."""
_view = np.ndarray


class _Track:
    """One plane of shadow memory, such as the writes of one pipe. `latest` is its largest stamp."""

    __slots__ = ("is_ordered", "latest", "pipe", "stamps")

    def __init__(
        self, cells: int, pipe: int = -1, is_ordered: bool = False, dtype: np.dtype[Any] = _STAMP
    ) -> None:
        self.pipe, self.is_ordered = pipe, is_ordered
        self.stamps: Array = np.zeros(cells, dtype)
        self.latest = 0


class Shadow:
    """For one memory during one launch."""

    def __init__(self, size: int, is_shared: bool) -> None:
        self._size, self._granule = size, 0
        self._tracks: tuple[dict[Lane, _Track], ...] = {}, {}
        """Of reads, then of writes."""
        self._writes: list[_Track] = []
        self._all: list[_Track] = []
        # Nothing orders two blocks. While they run one after another, a byte has been touched by
        # another block exactly if its earliest stamp precedes this block's start. These tracks, for
        # writes and then reads, hold LAST_STAMP - stamp, so an untouched 0 is never the largest.
        self._earliest = [_Track(0), _Track(0)] if is_shared else []
        self._extremes: list[_Track] = []
        """If blocks interleave: the last and first block to write each byte, then to read it."""

    def interleave(self) -> None:
        """From now on, blocks may take turns, so a stamp no longer tells which block it is from."""
        cells = self._cells() if self._granule else 0
        self._extremes = self._extremes or [_Track(cells, dtype=_TAG) for _ in range(4)]

    def _cells(self) -> int:
        return -(-self._size // self._granule)

    def _refine(self, grain: int) -> None:
        old, self._granule = self._granule, gcd(self._granule, grain)
        for track in (*self._all, *self._earliest, *self._extremes):
            if track.latest:
                track.stamps = track.stamps.repeat(old // self._granule)[: self._cells()]
            else:
                track.stamps = np.zeros(self._cells(), track.stamps.dtype)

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
        serial: int = 0,
    ) -> int:
        """Note an access and return 0, or else return the stamp of one that it races with.

        Within a block the latest such stamp is returned, since a wait for that op often orders the
        others too. `lane` is None if the block runs in order, and so cannot race with itself. An
        op's writes must be noted before its reads.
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
            if self._extremes:
                rival = self._between_turns(shape, offset, strides, writes, serial, stamp) or rival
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

    def _between_turns(
        self, shape: Ints, offset: int, strides: Ints, writes: bool, serial: int, stamp: int
    ) -> int:
        """Another block has touched a byte unless this one is both the first and the last to."""
        scale = _TAG.itemsize // _STAMP_BYTES
        offset, strides = offset * scale, tuple(stride * scale for stride in strides)
        views = [_view(shape, _TAG, track.stamps, offset, strides) for track in self._extremes]
        ranks = [serial, LAST_STAMP - serial] * 2
        for cells, rank in zip(views if writes else views[:2], ranks):
            other, its_stamp = divmod(int(cells.max()), LAST_STAMP + 1)
            if other > rank:
                return its_stamp
        for number in (0, 1) if writes else (2, 3):
            np.maximum(views[number], ranks[number] * (LAST_STAMP + 1) + stamp, out=views[number])
            self._extremes[number].latest = stamp
        return 0
