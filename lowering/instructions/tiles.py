"""The two sides of a copy, and its decomposition into boxes with constant strides.

An instruction can follow only constant strides, and a blocked layout has those only within a block
or from one block to the next. So each axis is split at its block boundaries. For example, copying
a 32x40 f16 tile from ND to NZ, whose blocks are 16 columns wide, takes two boxes:

    columns 0 to 32     2 blocks x 32 rows x 16 elements
    columns 32 to 40               32 rows x  8 elements

A "line" is a row or a column, whichever is contiguous in memory.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.builder.runs import runs
from ascend_dialect.core.axes import StridedAxis, coalesced
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import Index, is_multiple, lower_bound, minimum, select, upper_bound
from ascend_dialect.core.layout import Axis, View
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.ops.attributes import element_of, layout_of, space_of


@dataclass(frozen=True)
class Tile:
    """A view of some elements of a buffer, with the whole buffer that instructions address."""

    buffer: SSAValue
    view: View

    @staticmethod
    def of(emit: Emitter, value: SSAValue) -> Tile:
        return Tile(emit.place(value).whole, emit.view(value))

    @property
    def space(self) -> Space:
        return space_of(self.buffer)

    @property
    def element(self) -> Element:
        return element_of(self.buffer)

    def transposed(self) -> Tile:
        return Tile(self.buffer, self.view.transposed())

    def at(self, *position: Index) -> tuple[SSAValue, Index]:
        """An instruction's operand for the element at `position`: the buffer and an offset."""
        return self.buffer, self.view.offset(*position)

    def step(self, axis: int, positions: int) -> Index:
        """The distance in elements from the start of a block to `positions` along `axis`."""
        return replace(self.view.axes[axis], start=0).offset(positions)

    def __str__(self) -> str:
        return f"<{layout_of(self.buffer)}> in {self.space.name}"


@dataclass(frozen=True)
class Copy:
    """A copy that is being lowered, between two tiles of the same logical shape."""

    emit: Emitter
    op: Operation
    chip: Chip
    to: Tile
    source: Tile

    @property
    def shape(self) -> tuple[Index, ...]:
        """Each size, from whichever side gives it the tighter bounds."""
        pairs = zip(self.source.view.shape, self.to.view.shape)
        return tuple(min(pair, key=lambda x: upper_bound(x) - lower_bound(x)) for pair in pairs)

    def transposed(self) -> Copy:
        return replace(self, to=self.to.transposed(), source=self.source.transposed())

    def require(self, condition: object, reason: str) -> None:
        if not condition:
            raise CompileError(
                f"cannot copy this from {self.source} to {self.to}: {reason}", self.op
            )

    def require_matrix(self) -> None:
        self.require(len(self.shape) == 2, "the tiles must be matrices")


@dataclass(frozen=True)
class Dim:
    """One dimension of a box: `count` steps, with a stride in elements on each side."""

    count: Index
    to: Index
    source: Index


@dataclass(frozen=True)
class Box:
    """A part of a copy with constant strides. `to` and `source` are its offsets on each side."""

    dims: tuple[Dim, ...] = ()
    to: Index = 0
    source: Index = 0

    def __add__(self, other: Box) -> Box:
        return Box(self.dims + other.dims, self.to + other.to, self.source + other.source)

    def coalesced(self) -> Box:
        """The same elements, with dimensions merged where both sides are provably contiguous."""
        axes = coalesced(StridedAxis(dim.count, (dim.to, dim.source)) for dim in self.dims)
        return replace(self, dims=tuple(Dim(axis.count, *axis.strides) for axis in axes))


def boxes(emit: Emitter, to: View, source: View, shape: Sequence[Index]) -> Iterator[Box]:
    """Cover a copy with boxes. Each is yielded inside the loops that it needs."""

    def cover(axis: int, outer: Box) -> Iterator[Box]:
        if axis == len(shape):
            yield outer.coalesced()
            return
        for box in _axis_boxes(emit, to.axes[axis], source.axes[axis], shape[axis]):
            yield from cover(axis + 1, outer + box)

    return cover(0, Box((), to.base, source.base))


def within_a_run(axis: Axis, start: Index = 0) -> tuple[Axis, Index]:
    """`axis` as an unblocked one, valid from `start` to that block's end; and its offset."""
    return Axis(axis.size, axis.stride), axis.offset(start)


def _axis_boxes(emit: Emitter, to: Axis, source: Axis, size: Index) -> Iterator[Box]:
    """Split one axis where either side crosses a block boundary."""
    blocked = [
        axis
        for axis in (to, source)
        if axis.block and upper_bound(axis.start % axis.block) + upper_bound(size) > axis.block
    ]
    line = Dim(size, to.stride, source.stride)
    if not blocked:
        yield Box((line,), to.offset(0), source.offset(0))
        return
    widest = max(blocked, key=lambda axis: axis.block)
    block = widest.block
    if all(axis.block == block and is_multiple(axis.start, block) for axis in blocked):
        whole, tail = size // block, size % block
        strides = (
            axis.block_stride if axis in blocked else axis.stride * block for axis in (to, source)
        )
        across = Dim(whole, *strides)
        if whole != 0:
            yield Box((across, replace(line, count=block)), to.offset(0), source.offset(0))
        if tail != 0:
            offsets = to.offset(0) + whole * across.to, source.offset(0) + whole * across.source
            yield Box((replace(line, count=tail),), *offsets)
        return
    for start, length in runs(emit, [widest], (0, size)):
        (to_part, to_offset), (source_part, source_offset) = (
            within_a_run(axis, start)
            if axis is widest
            else (replace(axis, start=axis.start + start), 0)
            for axis in (to, source)
        )
        for box in _axis_boxes(emit, to_part, source_part, length):
            yield box + Box((), to_offset, source_offset)


def batches(
    emit: Emitter, count: Index, most: int, stride_fits: Index = 1
) -> Iterator[tuple[Index, Index]]:
    """Strip-mine `count` into (start, count) pairs of at most `most`, the limit of a field.

    Where the stride is too large for its own field, each batch is a single step.
    """
    step = select(stride_fits, most, 1)
    if upper_bound(count) <= lower_bound(step):
        yield 0, count
        return
    for start in emit.range(0, count, step, "piece"):
        yield start, 1 if step == 1 else minimum(step, count - start)
