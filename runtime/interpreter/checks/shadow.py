"""Shadow memory for race detection: for each byte, the last access of each kind from each pipe.

Every access has a stamp, its position in the log. A pipe's vector clock holds, for each pipe, the
latest stamp that is known to be finished. An access races with a conflicting one (one of the two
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
LAST_STAMP = (1 << 31) - 1
_TAG = np.dtype(np.int64)
"""A block's serial number above a stamp, so that the largest tag is that of the last block."""
Lane = tuple[int, bool]
"""A pipe's place in a clock, and whether it finishes this access before it begins its next."""
Mode = bool | str
"""Whether a plain access writes; or `WRITE_BACK`; or a kind of atomic, such as "add of f32"."""
WRITE_BACK = "write-back"
"""Of a cache line. It rewrites bytes with what they held, which only another write can notice."""
_FEW_CELLS = 16
"""Python finds the largest of so many numbers sooner than NumPy does."""
_REMEMBERED_ACCESSES = 1024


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


class _Planes:
    """The tracks of the accesses of one mode."""

    __slots__ = ("earliest", "extremes", "lanes", "rival_lanes", "rivals")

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
        self.rival_lanes: list[_Track] = []
        """All the `lanes` of those."""

    @property
    def tracks(self) -> list[_Track]:
        return [*self.lanes.values(), *filter(None, [self.earliest]), *self.extremes]


class Access(dict[_Track, Array]):
    """Some bytes of a memory, touched in one mode. It maps each track to its cells for them.

    A loop makes the same access many times, and so finds those cells only once.
    """

    __slots__ = (
        "footprint",
        "granule",
        "is_few",
        "layout",
        "mode",
        "planes",
        "ranks",
        "shadow",
        "start",
    )

    def __init__(self, shadow: Shadow, footprint: Footprint, start: int, mode: Mode) -> None:
        self.shadow, self.footprint, self.start, self.mode = shadow, footprint, start, mode
        self.granule = -1
        """That which the cells were found for. `Shadow` sets the rest when it sets this."""
        self.planes: _Planes
        self.layout: tuple[Ints, Ints]
        self.is_few: bool
        self.ranks: Array | None
        """If it is a series of accesses, for each cell the last of them that touches it."""

    def __missing__(self, track: _Track) -> Array:
        stamps, (shape, strides) = track.stamps, self.layout
        size = stamps.itemsize
        if size != _STAMP.itemsize:
            shape, strides = self.footprint.cells(self.granule, size)
        offset = (self.start + self.footprint.offset) // self.granule * size
        cells = self[track] = np.ndarray(shape, stamps.dtype, stamps, offset, strides)
        return cells


class Shadow:
    """For a memory that one block has to itself, during one launch.

    Ask for the `rival` of each access of an op, and only then `note` them: a noted stamp hides
    those before it.
    """

    def __init__(self, size: int) -> None:
        self._size, self._granule = size, 0
        self._planes: dict[Mode, _Planes] = {}
        self._accesses: dict[tuple[Footprint, int, Mode], Access] = {}

    def access(self, footprint: Footprint, start: int, mode: Mode) -> Access:
        if (access := self._accesses.get((footprint, start, mode))) is None:
            if len(self._accesses) >= _REMEMBERED_ACCESSES:
                self._accesses.clear()
            access = self._accesses[footprint, start, mode] = Access(self, footprint, start, mode)
        return access

    def release(self) -> None:
        """Accesses refer to their shadow, and the garbage collector is off during a run."""
        self._accesses.clear()
        for planes in self._planes.values():
            planes.rivals = []

    def rival(
        self, access: Access, lane: Lane | None, clock: Sequence[int], block_start: int, serial: int
    ) -> int:
        """The stamp of an access that this one races with, or else 0.

        Within a block it is the latest such stamp, since a wait for that op often orders the others
        too. `lane` is None if the block runs in order, and so cannot race with itself.
        """
        if access.granule != self._granule:
            self._locate(access)
        rival = 0
        for track in access.planes.rival_lanes:
            finished = clock[track.pipe]
            if track.latest > finished and not (
                track.is_ordered and lane and track.pipe == lane[0]
            ):
                cells = access[track]
                last = max(cells.tolist()) if access.is_few else cells.item(cells.argmax())
                if last > finished and last > rival:
                    rival = last
        return rival

    def note(self, access: Access, lane: Lane | None, stamp: int, serial: int) -> None:
        if access.granule != self._granule:
            self._locate(access)
        if lane:
            if (track := access.planes.lanes.get(lane)) is None:
                track = access.planes.lanes[lane] = _Track(self._cells(), *lane)
                for planes in access.planes.rivals:
                    planes.rival_lanes.append(track)
            access[track].fill(stamp)
            track.latest = stamp

    def note_series(
        self, whole: Access, parts: Sequence[Access], lane: Lane | None, first_stamp: int
    ) -> None:
        """Note accesses with consecutive stamps, which together make up `whole`."""
        if lane is None:
            return
        track = whole.planes.lanes.get(lane)
        if track is not None and whole.ranks is not None and whole.granule == self._granule:
            np.add(whole.ranks, first_stamp, out=whole[track])
            track.latest = first_stamp + len(parts) - 1
            return
        for stamp, part in enumerate(parts, first_stamp):
            self.note(part, lane, stamp, 0)
        self._locate(whole)
        whole.ranks = whole[whole.planes.lanes[lane]] - first_stamp

    def _cells(self) -> int:
        return -(-self._size // self._granule)

    def _locate(self, access: Access) -> None:
        footprint, old = access.footprint, self._granule
        self._granule = access.granule = gcd(old, access.start, footprint.grain)
        if self._granule != old:
            for track in (track for planes in self._planes.values() for track in planes.tracks):
                track.stamps = track.stamps.repeat(old // self._granule)[: self._cells()]
        access.clear()
        access.ranks = None
        access.planes = self._planes.get(access.mode) or self._add_mode(access.mode)
        shape, _ = access.layout = footprint.cells(self._granule, _STAMP.itemsize)
        access.is_few = len(shape) == 1 and shape[0] <= _FEW_CELLS

    def _add_mode(self, mode: Mode) -> _Planes:
        self._planes[mode] = _Planes()
        for own, planes in self._planes.items():
            planes.rivals = [each for other, each in self._planes.items() if conflicts(own, other)]
            planes.rival_lanes = [x for rival in planes.rivals for x in rival.lanes.values()]
        return self._planes[mode]


class SharedShadow(Shadow):
    """For a memory in GM, while nothing orders the blocks that share it."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._interleaves = False
        self._put_off: list[tuple[Footprint, int, Lane | None, int, int]] | None = []
        """Reads cannot race until GM is written, so those of an input are never noted at all."""

    def access(self, footprint: Footprint, start: int, mode: Mode) -> Access:
        """Few accesses to GM come twice."""
        return Access(self, footprint, start, mode)

    def interleave(self) -> None:
        """From now on, blocks may take turns, so a stamp no longer tells which block it is from."""
        if not self._interleaves and self._put_off is not None:
            self._catch_up()
            self._put_off = []
        self._interleaves = True

    def _catch_up(self) -> None:
        reads, self._put_off = self._put_off or (), None
        for footprint, start, lane, stamp, serial in reads:
            self.note(self.access(footprint, start, False), lane, stamp, serial)

    def rival(
        self, access: Access, lane: Lane | None, clock: Sequence[int], block_start: int, serial: int
    ) -> int:
        if self._put_off is not None:
            if access.mode is False:
                return 0
            self._catch_up()
        rival = super().rival(access, lane, clock, block_start, serial)
        rival = _of_an_earlier_block(access, block_start) or rival
        return (self._interleaves and _of_another_turn(access, serial)) or rival

    def note(self, access: Access, lane: Lane | None, stamp: int, serial: int) -> None:
        if self._put_off is not None:
            return self._put_off.append((access.footprint, access.start, lane, stamp, serial))
        super().note(access, lane, stamp, serial)
        own = access.planes
        own.earliest = own.earliest or _Track(self._cells())
        cells = access[own.earliest]
        np.maximum(cells, LAST_STAMP - stamp, out=cells)
        if self._interleaves:
            own.extremes = own.extremes or [_Track(self._cells(), dtype=_TAG) for _ in range(2)]
            for track, rank in zip(own.extremes, (serial, LAST_STAMP - serial)):
                np.maximum(access[track], rank * (LAST_STAMP + 1) + stamp, out=access[track])


def _of_an_earlier_block(access: Access, block_start: int) -> int:
    for planes in access.planes.rivals:
        if planes.earliest is not None:
            cells = access[planes.earliest]
            if (first := LAST_STAMP - cells.item(cells.argmax())) <= block_start:
                return first
    return 0


def _of_another_turn(access: Access, serial: int) -> int:
    """Another block has touched a byte unless this one is both the first and the last to."""
    for planes in access.planes.rivals:
        for track, rank in zip(planes.extremes, (serial, LAST_STAMP - serial)):
            other, stamp = divmod(int(access[track].max()), LAST_STAMP + 1)
            if other > rank:
                return stamp
    return 0
