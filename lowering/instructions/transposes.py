"""Transposes within UB, by TransDataTo5HD.

Each repeat of that instruction reads one 32-byte block from each of 16 lines, and writes their
transpose. For example, a 32x64 f16 tile is two instructions, one for each 16 rows, that repeat 4
times.

ConfusionTranspose's scenarios 1-6 move columns between heads. A column cannot be copied alone, so
each 16x16 square is transposed into scratch, where its columns are contiguous lines, and later
transposed back. With H/N = 24, columns 16 to 32 of H are gathered like this:

    head 0, columns 16 to 24  -> transpose -> copy to lines 0 to 8  of a square in scratch
    head 1, columns  0 to  8  -> transpose -> copy to lines 8 to 16 of the same square
    that square               -> transpose -> the result
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.builder.runs import line_axis, runs
from ascend_dialect.builder.walks import function_of
from ascend_dialect.core.elements import BF16, FRACTAL_ROWS, I8, I16
from ascend_dialect.core.index import (
    Index,
    ceil_div,
    equal,
    is_multiple,
    known,
    maximum,
    minimum,
    select,
)
from ascend_dialect.core.layout import ND, View
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.lowering.instructions.tiles import Copy, Tile, batches
from ascend_dialect.ops.attributes import element_of, layout_of, static_bytes
from ascend_dialect.ops.instructions.dma import DataCopyOp
from ascend_dialect.ops.instructions.moves import TransDataOp
from ascend_dialect.ops.instructions.sync import PipeBarrierOp
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.structure.buffers import AllocOp

_SIDE = FRACTAL_ROWS
_SQUARE = _SIDE * _SIDE
_MOST_REPEATS = TransDataOp.field("repeat").high


@dataclass(frozen=True)
class _Lines:
    """Where TransDataTo5HD reads or writes. Distances count elements."""

    buffer: SSAValue
    offset: Index
    pitch: Index
    """From one line to the next."""
    stride: Index = 0
    """From one repeat to the next."""


def _trans_data(emit: Emitter, to: _Lines, source: _Lines, repeat: Index, **halves: Index) -> None:
    c0 = element_of(to.buffer).c0
    is_lone = equal(repeat, 1)
    emit.instruction(
        TransDataOp,
        (to.buffer, to.offset),
        (source.buffer, source.offset),
        modes=(),
        repeat=repeat,
        src_line=source.pitch // c0,
        dst_line=to.pitch // c0,
        src_stride=select(is_lone, 0, source.stride // c0),
        dst_stride=select(is_lone, 0, to.stride // c0),
        **halves,
    )


def _as_transposable(emit: Emitter, buffer: SSAValue, chip: Chip) -> SSAValue:
    """`buffer`, viewed as i16 if it is bf16 and the chip cannot transpose that."""
    if element_of(buffer) == BF16 and not chip.family.transposes_bf16:
        return emit.reinterpret(buffer, emit.view(buffer).shape, element=I16)
    return buffer


def transpose_tile(copy: Copy) -> None:
    """Transpose a matrix, 16 source lines to an instruction and a block of each to a repeat."""
    copy.require_matrix()
    copy = copy if line_axis(copy.source.view) else copy.transposed()
    emit, element, (rows, columns) = copy.emit, copy.source.element, copy.shape
    c0, pitch, to_pitch = element.c0, copy.source.step(0, 1), copy.to.step(1, 1)
    axes = (*copy.to.view.axes, *copy.source.view.axes)
    is_plain = (
        not any(axis.block for axis in axes)
        and is_multiple(pitch, c0)
        and is_multiple(to_pitch, c0)
    )
    copy.require(is_plain, "to be transposed, both must be ND or DN with lines of whole blocks")
    copy.require(element.size <= 4, f"nothing transposes {element}")
    to, source = (_as_transposable(emit, tile.buffer, copy.chip) for tile in (copy.to, copy.source))
    halves = max(c0 // _SIDE, 1)
    for group in emit.range(0, ceil_div(rows, _SIDE), 1, "group"):
        for first, repeat in batches(emit, ceil_div(columns, c0), _MOST_REPEATS):
            read = _Lines(source, copy.source.view.offset(group * _SIDE, first * c0), pitch, c0)
            for half in range(halves):
                at = copy.to.view.offset(
                    group // halves * halves * _SIDE, first * c0 + half * _SIDE
                )
                written = _Lines(to, at, to_pitch, c0 * to_pitch)
                _trans_data(emit, written, read, repeat, src_high=half, dst_high=group % halves)


def permute_in_ub(emit: Emitter, op: ConfusionTransposeOp) -> None:
    if op.scenario.has_heads:
        return _Permutation(emit, op).emit_all()
    emit.insert(PipeBarrierOp(Pipe.V))
    to, source = Tile.of(emit, op.output), Tile.of(emit, op.inputs[0])
    transpose_tile(Copy(emit, op, chip_of(op), to.transposed(), source))


def _new_scratch(emit: Emitter, op: ConfusionTransposeOp, chip: Chip) -> SSAValue:
    """Allocate scratch in the UB that other buffers leave free, up to the most that helps."""
    kernel = function_of(op)
    assert kernel is not None
    allocs = (o for o in kernel.walk() if isinstance(o, AllocOp) and o.space is Space.UB)
    free = chip.capacity(Space.UB) - sum(alloc.copy_count * alloc.copy_bytes for alloc in allocs)
    least, most = op.scratch_range()
    outermost = next(o for o in kernel.body.block.ops if o.is_ancestor(op))
    with emit.at(InsertPoint.before(outermost)):
        return emit.alloc("scratch", Space.UB, I8, [min(max(free // least, 1) * least, most)])


class _Permutation:
    """Emits one of scenarios 1-6 by the vendor's method, a strip of 16 columns at a time."""

    def __init__(self, emit: Emitter, op: ConfusionTransposeOp) -> None:
        self.emit, self.scenario, chip = emit, op.scenario, chip_of(op)
        self.to_view, self.source_view = emit.view(op.output), emit.view(op.inputs[0])
        sizes = self.scenario.sizes(self.source_view.shape, self.to_view.shape)
        self.batch, self.heads, self.rows, self.width = (known(sizes[axis]) for axis in "BNSD")
        self.to, self.source = (
            _as_transposable(emit, emit.place(value).whole, chip)
            for value in (op.output, op.inputs[0])
        )
        element = element_of(self.to)
        scratch = _new_scratch(emit, op, chip) if op.scratch is None else op.scratch
        self.squares = min((static_bytes(scratch) or 0) // (_SQUARE * element.size), _MOST_REPEATS)
        self.scratch = emit.reinterpret(scratch, [self.squares * _SQUARE], ND, element)
        self.c0 = element.c0
        pads_rows = layout_of(op.output).block[0] == _SIDE and self.scenario.result.axes[-2] == "S"
        self.tail = 0 if pads_rows else self.rows % _SIDE
        self.groups = ceil_div(self.rows - self.tail, _SIDE)

    def _head(self, view: View, axes: str, batch: Index, head: Index) -> View:
        """The S x H/N matrix of one head, in a tensor whose axes are named by `axes`."""
        whole = {"S": (0, self.rows), "D": (0, self.width), "H": (head * self.width, self.width)}
        subscripts = {"B": batch, "N": head, **whole}
        return view.slice(*(subscripts[axis] for axis in axes))

    def _strips(self, batch: Index) -> Iterator[tuple[View, Index, Index, Index]]:
        """Loop over the result's strips. Yields a view, its head, first column and width."""
        emit, axes = self.emit, self.scenario.result.axes
        heads, width = (1, self.heads * self.width) if "H" in axes else (self.heads, self.width)
        for head in emit.range(0, heads, 1, "head"):
            for strip in emit.range(0, ceil_div(width, _SIDE), 1, "strip"):
                column = strip * _SIDE
                count = _SIDE if width % _SIDE == 0 else minimum(_SIDE, width - column)
                view = self._head(self.to_view, axes, batch, head).slice(
                    (0, self.rows), (column, count)
                )
                yield view, head, column, count

    def emit_all(self) -> None:
        axes, width = self.scenario.source.axes, self.width
        is_aligned = width % _SIDE == 0 or "H" not in axes + self.scenario.result.axes
        for batch in self.emit.range(0, self.batch if self.rows else 0, 1, "batch"):
            for strip, head, column, count in self._strips(batch):
                if is_aligned:
                    skipped, column = (
                        (column // width, column % width)
                        if "H" in self.scenario.result.axes
                        else (0, column)
                    )
                    source = self._head(self.source_view, axes, batch, head + skipped)
                    self._move_strip(strip, source.offset(0, column // _SIDE * _SIDE))
                else:
                    self._assemble_strip(strip, batch, head * width + column, count)

    def _move_strip(self, strip: View, source: Index) -> None:
        """Move a strip that is also a strip of the source, as many squares at once as fit."""
        pitch = strip.axes[0].stride
        for first, count in batches(self.emit, self.groups, self.squares) if self.groups else ():
            scratch = _Lines(self.scratch, 0, _SIDE, _SQUARE)
            self._transpose(
                scratch, _Lines(self.source, source + first * _SQUARE, _SIDE, _SQUARE), count
            )
            to = _Lines(self.to, strip.offset(first * _SIDE, 0), pitch, _SIDE * pitch)
            self._transpose(to, scratch, count)
        self._copy_tail(strip, (self.source, source + self.groups * _SQUARE))

    def _assemble_strip(self, strip: View, batch: Index, first: Index, count: Index) -> None:
        """Build a strip that straddles heads or source squares, one square at a time."""
        staged, collected = _Lines(self.scratch, 0, _SIDE), _Lines(self.scratch, _SQUARE, _SIDE)
        for group in self.emit.range(0, self.groups, 1, "group"):
            self._collect(batch, group, first, count)
            to = _Lines(self.to, strip.offset(group * _SIDE, 0), strip.axes[0].stride)
            self._transpose(to, collected, 1)
        if self.tail:
            self._collect(batch, self.groups, first, count)
            self._transpose(staged, collected, 1)
            self._copy_tail(strip, (self.scratch, 0))

    def _collect(self, batch: Index, group: Index, first: Index, count: Index) -> None:
        """Make `count` columns of H, from `first` on, the lines of the scratch's second square."""
        emit, width = self.emit, self.width
        for head in emit.range(first // width, (first + count - 1) // width + 1, 1, "source_head"):
            source = self._head(self.source_view, self.scenario.source.axes, batch, head)
            start = maximum(first - head * width, 0)
            span = start, minimum(first + count - head * width, width) - start
            for column, length in runs(emit, [source.axes[1]], span):
                lane = (source.axes[1].start + column) % _SIDE
                square = _Lines(self.source, source.offset(group * _SIDE, column) - lane, _SIDE)
                self._transpose(_Lines(self.scratch, 0, _SIDE), square, 1)
                to = self.scratch, _SQUARE + (head * width + column - first) * _SIDE
                self._copy(to, (self.scratch, lane * _SIDE), blocks=length * _SIDE // self.c0)

    def _copy_tail(self, strip: View, source: tuple[SSAValue, Index]) -> None:
        """Copy the last S % 16 rows, for a result with no padding to take a whole square."""
        if self.tail:
            to = self.to, strip.offset(self.groups * _SIDE, 0)
            gap = (strip.axes[0].stride - _SIDE) // self.c0
            self._copy(to, source, count=self.tail, blocks=_SIDE // self.c0, dst_gap=gap)

    def _transpose(self, to: _Lines, source: _Lines, squares: Index) -> None:
        """Transpose 16x16 squares. With 32-bit elements, each half takes an instruction."""
        for column in range(0, _SIDE, self.c0):
            self.emit.insert(PipeBarrierOp(Pipe.V))
            _trans_data(
                self.emit,
                _Lines(to.buffer, to.offset + column * to.pitch, to.pitch, to.stride),
                _Lines(source.buffer, source.offset + column, source.pitch, source.stride),
                squares,
            )

    def _copy(
        self, to: tuple[SSAValue, Index], source: tuple[SSAValue, Index], **fields: Index
    ) -> None:
        self.emit.insert(PipeBarrierOp(Pipe.V))
        self.emit.instruction(DataCopyOp, to, source, modes=(), **fields)
