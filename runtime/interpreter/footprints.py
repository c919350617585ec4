"""Strided sets of bytes: what one op touches, and where the elements of a tile lie."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from math import gcd, prod
from typing import Any, NamedTuple

import numpy as np

from ascend_dialect.core.axes import StridedAxis, are_nested, merged
from ascend_dialect.core.index import known
from ascend_dialect.core.layout import Axis, View
from ascend_dialect.runtime.data.arrays import Array

Ints = tuple[int, ...]


def addresses(offset: int, counts: Sequence[int], strides: Sequence[int]) -> Array:
    """`offset + i0 * strides[0] + ...`, as an array of shape `counts`."""
    result = np.array(offset, np.int64)
    for count, stride in zip(counts, strides):
        result = np.add.outer(result, np.arange(count) * stride)
    return result


class Footprint:
    """Runs of `run` bytes, which start at `offset` plus multiples of `strides`. Never empty."""

    __slots__ = ("_cells", "byte_count", "counts", "end", "grain", "offset", "run", "strides")

    def __init__(self, offset: int, counts: Sequence[int], strides: Sequence[int], size: int):
        """The bytes of `counts` elements of `size` bytes. Strides count bytes."""
        axes = [StridedAxis(n, (s,)) for s, n in sorted(zip(strides, counts), reverse=True) if s]
        outer = merged([*axes, StridedAxis(size, (1,))])
        self.offset = offset
        self.run = outer.pop().count if outer and outer[-1].strides == (1,) else 1
        self.strides = tuple(axis.strides[0] for axis in outer)
        self.counts = tuple(axis.count for axis in outer)
        self.end = offset + self.run + sum((n - 1) * s for n, s in zip(self.counts, self.strides))
        self.grain = gcd(offset, self.run, *self.strides)
        """Every run starts and ends at a multiple of this."""
        self.byte_count = prod(counts) * size
        """With each byte counted as often as it is touched."""
        self._cells: dict[tuple[int, int], tuple[Ints, Ints]] = {}

    def cells(self, granule: int, cell_bytes: int) -> tuple[Ints, Ints]:
        """The shape and strides of these bytes in an array with one cell to every `granule`."""
        if (cells := self._cells.get((granule, cell_bytes))) is None:
            axes = zip((*self.counts, self.run // granule), (*self.strides, granule))
            kept = [(n, step // granule * cell_bytes) for n, step in axes if n > 1] or [(1, 0)]
            cells = tuple(n for n, _ in kept), tuple(step for _, step in kept)
            self._cells[granule, cell_bytes] = cells
        return cells

    def view(self, per_byte: Array, start: int) -> Array:
        """These bytes, of an array with one small element for each byte of a memory."""
        shape, strides = (*self.counts, self.run), (*self.strides, 1)
        return np.ndarray(shape, per_byte.dtype, per_byte, start + self.offset, strides)

    def byte_offsets(self) -> Array:
        """Of each element of `view`."""
        return addresses(self.offset, (*self.counts, self.run), (*self.strides, 1))

    def run_starts(self) -> Array:
        return addresses(self.offset, self.counts, self.strides).reshape(-1)

    def contains(self, byte: int) -> bool:
        if not self.offset <= byte < self.end:
            return False
        starts = self.run_starts()
        return bool(((starts <= byte) & (byte < starts + self.run)).any())

    def repeats_a_byte(self) -> bool:
        if (
            self.byte_count != prod(self.counts) * self.run
            or self.byte_count > self.end - self.offset
        ):
            return True
        if are_nested(self.counts, self.strides, self.run):
            return False
        return bool((np.diff(np.sort(self.run_starts())) < self.run).any())

    def is_same(self, other: Footprint) -> bool:
        """Apart from where they start."""
        return (self.run, self.counts, self.strides) == (other.run, other.counts, other.strides)


class Overlap(NamedTuple):
    """`total` shared bytes, from `first` up to `end`."""

    first: int
    end: int
    total: int


def overlap_of(x: Footprint, x_start: int, y: Footprint, y_start: int) -> Overlap | None:
    """The bytes that two footprints share, each placed at its start."""
    if x_start + x.end <= y_start + y.offset or y_start + y.end <= x_start + x.offset:
        return None
    xs, ys = x.run_starts() + x_start, y.run_starts() + y_start
    edges = np.unique(np.concatenate([xs, xs + x.run, ys, ys + y.run]))
    shared = np.ones(len(edges) - 1, bool)
    for starts, run in ((np.sort(xs), x.run), (np.sort(ys), y.run)):
        latest = np.searchsorted(starts, edges[:-1], side="right") - 1
        shared &= (latest >= 0) & (edges[:-1] < starts[latest] + run)
    firsts, ends = edges[:-1][shared], edges[1:][shared]
    if not len(firsts):
        return None
    return Overlap(int(firsts[0]), int(ends[-1]), int((ends - firsts).sum()))


class _Piece(NamedTuple):
    """Positions of one axis that lie at regular distances."""

    positions: slice
    offset: int
    counts: Ints
    strides: Ints


def _pieces(axis: Axis) -> Iterator[_Piece]:
    """The end of a first block, the whole blocks, and the start of a last one."""
    size, stride, block = known(axis.size), known(axis.stride), axis.block
    head = min(size, -known(axis.start) % block) if block else size
    whole = (size - head) // block if block else 0
    tail = head + whole * block
    for first, end, counts, strides in (
        (0, head, (head,), (stride,)),
        (head, tail, (whole, block), (known(axis.block_stride), stride)),
        (tail, size, (size - tail,), (stride,)),
    ):
        if first < end:
            yield _Piece(slice(first, end), known(axis.offset(first)), counts, strides)


class _Box(NamedTuple):
    positions: tuple[slice, ...]
    offset: int
    counts: Ints
    strides: Ints


class Tile:
    """The elements of a `View`, as the few strided boxes that hold them."""

    def __init__(self, axes: tuple[Axis, ...], size: int) -> None:
        self.axes, self.size = axes, size
        self.shape = tuple(known(axis.size) for axis in axes)
        self._boxes = [
            _Box(
                tuple(piece.positions for piece in pieces),
                sum(piece.offset for piece in pieces) * size,
                tuple(count for piece in pieces for count in piece.counts),
                tuple(stride * size for piece in pieces for stride in piece.strides),
            )
            for pieces in product(*map(_pieces, axes))
        ]
        self.footprints = [Footprint(b.offset, b.counts, b.strides, size) for b in self._boxes]

    def read(self, memory: Array, start: int, dtype: np.dtype[Any]) -> Array:
        """The tile under its logical shape. It may share `memory`."""
        parts = [
            np.ndarray(b.counts, dtype, memory, start + b.offset, b.strides) for b in self._boxes
        ]
        if len(parts) == 1:
            return parts[0].reshape(self.shape)
        logical = np.empty(self.shape, dtype)
        for box, part in zip(self._boxes, parts):
            logical[box.positions].reshape(box.counts)[...] = part
        return logical

    def write(self, memory: Array, start: int, values: Array) -> None:
        logical = np.broadcast_to(values, self.shape)
        for box in self._boxes:
            part = np.ndarray(box.counts, values.dtype, memory, start + box.offset, box.strides)
            part[...] = logical[box.positions].reshape(box.counts)

    def offsets(self) -> Array:
        """Of each element, in bytes."""
        result: Array = np.zeros((), np.int64)
        for axis in self.axes:
            positions: Any = np.arange(known(axis.size))
            result = result[..., None] + np.asarray(axis.offset(positions))
        return result * self.size


_tile = lru_cache(maxsize=4096)(Tile)


def tile_of(view: View, size: int) -> tuple[Tile, int]:
    """The tile, and its offset in bytes. Views that differ only in that share one `Tile`."""
    base, axes = known(view.base), list(view.axes)
    for number, axis in enumerate(axes):
        if start := known(axis.start):
            blocks, within = divmod(start, axis.block or 1)
            base += blocks * known(axis.block_stride if axis.block else axis.stride)
            axes[number] = Axis(axis.size, axis.stride, axis.block, axis.block_stride, within)
    return _tile(tuple(axes), size), base * size
