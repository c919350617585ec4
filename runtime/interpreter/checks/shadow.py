"""Shadow memory for race detection: for each byte, the last access of each kind from each pipe.

Every access has a stamp, its position in the log. A pipe's vector clock holds, for each pipe, the
latest XX access races with a conflicting one (one of the two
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
Mode = bool | str
"""Whether a plain access writes; or `WRITE_BACK`; or a kind of atomic, such as "add of f32"."""
WRITE_BACK = "write-back"
"""Of a cache line. It rewrites bytes with what they held, which only another write can notice."""
_Region = tuple[Ints, int, Ints]
"""The shape, the offset and the strides of some cells, in bytes of a track of stamps."""
_view = np.ndarray


def conflicts(x: Mode, y: Mode) -> bool:
    """Whether the order of two accesses to one byte matters. Atomics of one kind commute."""
    if x == y:
        return x is True or x == WRITE_BACK
    return {x, y} != {False, WRITE_BACK}


class _Track:
    """One plane of shadow memory, such as the writes of one pipe. `latest` is its largest stamp."""

    __slots__ = ("is_ordered", "latest", "pipe", "stamps")

    def __init__(
        self, cells: int, pipe: int = -1, is_ordered: bool = False, dtype: np.dtype[Any] = _STAMP
    ) -> None:
        self.pipe, self.is_ordered = pipe, is_ordered
        self.stamps: Array = np.zeros(cells, dtype)
        self.latest = 0

    def cells(self, region: _Region) -> Array:
        shape, offset, strides = region
        if (scale := self.stamps.itemsize // _STAMP_BYTES) != 1:
            offset, strides = offset * scale, tuple(stride * scale for stride in strides)
        return _view(shape, self.stamps.dtype, self.stamps, offset, strides)


class _Planes:
    """The tracks of the accesses of one mode."""

    __slots__ = ("earliest", "extremes", "lanes", "rivals")

    def __init__(self) -> None:
        self.lanes: dict[Lane, _Track] = {}
        # Nothing orders two blocks. While they run one after another, a byte has been touched by
        # another block exactly if its earliest stamp precedes this block's start. This track holds
        # LAST_STAMP - stamp, so an untouched 0 is never the largest.
        self.earliest: _Track | None = None
        self.extremes: list[_Track] = []
        """If blocks interleave: the last and the first block to touch each byte."""
        self.rivals: list[_Planes] = []
        """Of the modes that conflict with this one."""

    @property
    def tracks(self) -> list[_Track]:
        return [*self.lanes.values(), *filter(None, [self.earliest]), *self.extremes]


class Shadow:
    """For one memory during one launch."""

    def __init__(self, size: int, is_shared: bool) -> None:
        self._size, self._granule = size, 0
        self._is_shared, self._interleaves = is_shared, False
        self._planes: dict[Mode, _Planes] = {}
        self._put_off: list[tuple[Any, ...]] | None = [] if is_shared else None
        """Reads cannot race until GM is written, so those of an input are never noted at all."""

    def interleave(self) -> None:
        """From now on, blocks may take turns, so a stamp no longer tells which block it is from."""
        if not self._interleaves and self._put_off is not None:
            self._catch_up()
            self._put_off = []
        self._interleaves = True

    def _catch_up(self) -> None:
        reads, self._put_off = self._put_off or (), None
        for read in reads:
            self.access(*read)

    def _cells(self) -> int:
        return -(-self._size // self._granule)

    def _refine(self, grain: int) -> None:
        old, self._granule = self._granule, gcd(self._granule, grain)
        for track in (track for planes in self._planes.values() for track in planes.tracks):
            track.stamps = track.stamps.repeat(old // self._granule)[: self._cells()]

    def _add_mode(self, mode: Mode) -> _Planes:
        self._planes[mode] = _Planes()
        for own, planes in self._planes.items():
            planes.rivals = [each for other, each in self._planes.items() if conflicts(own, other)]
        return self._planes[mode]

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
        """Note an access, and return the stamp of one that it races with, or else 0.

        Within a block the latest such stamp is returned, since a wait for that op often orders the
        others too. `lane` is None if the block runs in order, and so cannot race with itself. An
        op's writes must be noted before its reads. Without `is_noted`, this only asks.
        """
        if self._put_off is not None:
            if mode is False:
                if is_noted:
                    self._put_off.append((footprint, start, mode, lane, (), 0, stamp, serial))
                return 0
            self._catch_up()
        granule = self._granule
        if not granule or start % granule or footprint.grain % granule:
            self._refine(gcd(start, footprint.grain))
            granule = self._granule
        shape, strides = footprint.cells(granule, _STAMP_BYTES)
        offset, rival = (start + footprint.offset) // granule * _STAMP_BYTES, 0
        own = self._planes.get(mode) or self._add_mode(mode)
        for planes in own.rivals:
            for track in planes.lanes.values():
                finished = clock[track.pipe]
                if track.latest > finished and not (
                    track.is_ordered and lane and track.pipe == lane[0]
                ):
                    cells = _view(shape, _STAMP, track.stamps, offset, strides)
                    if finished < (last := cells.item(cells.argmax())) < stamp:
                        rival = max(rival, last)
        if self._is_shared:
            region = shape, offset, strides
            rival = _of_an_earlier_block(own, region, block_start) or rival
            if self._interleaves:
                rival = _of_another_turn(own, region, serial) or rival
            if is_noted:
                self._note_block(own, region, serial, stamp)
        if lane and is_noted:
            if (track := own.lanes.get(lane)) is None:
                track = own.lanes[lane] = _Track(self._cells(), *lane)
            _view(shape, _STAMP, track.stamps, offset, strides).fill(stamp)
            track.latest = stamp
        return rival

    def _note_block(self, own: _Planes, region: _Region, serial: int, stamp: int) -> None:
        own.earliest = own.earliest or _Track(self._cells())
        cells = own.earliest.cells(region)
        np.maximum(cells, LAST_STAMP - stamp, out=cells)
        if self._interleaves:
            own.extremes = own.extremes or [_Track(self._cells(), dtype=_TAG) for _ in range(2)]
            for track, rank in zip(own.extremes, (serial, LAST_STAMP - serial)):
                cells = track.cells(region)
                np.maximum(cells, rank * (LAST_STAMP + 1) + stamp, out=cells)


def _of_an_earlier_block(own: _Planes, region: _Region, block_start: int) -> int:
    for planes in own.rivals:
        if planes.earliest is not None:
            cells = planes.earliest.cells(region)
            if (first := LAST_STAMP - cells.item(cells.argmax())) <= block_start:
                return first
    return 0


def _of_another_turn(own: _Planes, region: _Region, serial: int) -> int:
    """Another block has touched a byte unless this one is both the first and the last to."""
    for planes in own.rivals:
        for track, rank in zip(planes.extremes, (serial, LAST_STAMP - serial)):
            other, stamp = divmod(int(track.cells(region).max()), LAST_STAMP + 1)
            if other > rank:
                return stamp
    return 0
