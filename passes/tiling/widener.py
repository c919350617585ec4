"""Widening a slice of quantised weights on a vector core, from GM through UB to GM.

A line is a row of ND weights, or a column of DN ones. The vector cores take pieces of whole lines
in turn. Each group within a piece is then scaled in strips one vector wide, with a repeat for each
line. Along an ND line the scale changes from lane to lane, so every repeat reads the same scales.
A DN line has one scale, which Brcb first spreads over a block.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Carried
from ascend_dialect.core.elements import BLOCK_BYTES, F16, F32, FRACTAL_ROWS, I4, I8, Element
from ascend_dialect.core.index import Index, ceil_div, maximum, minimum, upper_bound
from ascend_dialect.core.layout import ND
from ascend_dialect.hardware.functions import ADD, MUL, Function
from ascend_dialect.ops.attributes import element_of, layout_of
from ascend_dialect.ops.instructions.moves import BroadcastOp
from ascend_dialect.ops.instructions.vector import VectorCastOp, vector_op
from ascend_dialect.ops.operators.widening import WideningMmadOp
from ascend_dialect.passes.tiling.plan import edge_size
from ascend_dialect.passes.tiling.rows.pieces import BROADCAST_ROWS
from ascend_dialect.passes.tiling.staging import Span, Staging, flip, room_for, stage_bytes

T = TypeVar("T")

_VECTOR_BYTES = 8 * BLOCK_BYTES
_LONGEST_LINE = 512
_MOST_LINES = 128
"""A repeat for each must fit the instruction's field."""


class Widener:
    """Holds the buffers for slices of up to `depth` x `width` weights."""

    def __init__(self, staging: Staging, op: WideningMmadOp, depth: int, width: int) -> None:
        self.staging, self.emit, self.op = staging, staging.emit, op
        self.layout, self.element = layout_of(op.inputs[1]), element_of(op.inputs[0])
        self.by_rows = self.layout == ND
        # A weight times an f16 is exact in f32, so a product in f16 rounds to the same.
        self.computed = F16 if self.element == F16 and len(op.tables) == 1 else F32
        self.vector_cores = staging.chip.family.vector_cores_per_core
        lines, length = self._oriented(depth, width)
        self.pitch = room_for(length, _LONGEST_LINE, op.weight_element.per_block)
        room = stage_bytes(staging.chip) // self.computed.size // self.pitch
        share = ceil_div(lines, self.vector_cores)
        self.lines = room_for(share, min(room, _MOST_LINES), FRACTAL_ROWS)
        rows, self.columns = shape = self._oriented(self.lines, self.pitch)
        stored = [side // per_byte for side, per_byte in zip(shape, op.packing)]
        self.bytes = staging.alloc("w_ub", I8, stored, self.layout)
        self.result = staging.alloc("widened_ub", self.element, shape, self.layout)
        # A piece may start part-way through a group.
        groups = 1 if op.group_size is None else ceil_div(rows - FRACTAL_ROWS, op.group_size) + 1
        self.tables = [
            staging.alloc(f"{name}_ub", self.element, (groups, self.columns))
            for name, _ in zip(("scales", "offsets"), op.tables)
        ]
        self.stages: list[SSAValue] = []
        """The types that weights pass through before they are rounded to the result's."""
        if self.computed == F32:
            count = self.lines * self.pitch
            self.stages = [self._scratch("half", F16, count), self._scratch("wide", F32, count)]
            self.wide_table = self._scratch("wide_table", F32, self.columns)
        if not self.by_rows:
            self.spread = self._scratch("spread", self.computed, self.lines * self.computed.c0)

    def _scratch(self, name: str, element: Element, count: int) -> SSAValue:
        return self.staging.alloc(name, element, [count], copies=1)

    def _oriented(self, first: T, second: T) -> tuple[T, T]:
        """From (K, N) to (across the lines, along them), or back."""
        return (first, second) if self.by_rows else (second, first)

    def widen(self, destination: SSAValue, rows: Span, columns: Span, half: Index) -> None:
        """One vector core's share of these weights. `destination` has their shape."""
        staging, emit, slot = self.staging, self.emit, Carried("ub_slot")
        (_, lines), (_, length) = self._oriented(rows, columns)
        pieces = ceil_div(lines, self.lines)
        for piece in emit.range(half, pieces, self.vector_cores, "line_piece", [slot]):
            across = piece * self.lines, edge_size(lines, piece * self.lines, self.lines)
            for along in staging.pieces(length, self.pitch, "piece", slot):
                k, n = self._oriented(across, along)
                widened = self._piece((rows[0] + k[0], k[1]), (columns[0] + n[0], n[1]), slot.value)
                staging.store(staging.part(destination, k, n), widened)
                flip(slot)

    def _piece(self, rows: Span, columns: Span, slot: Index) -> SSAValue:
        staging, emit, op = self.staging, self.emit, self.op
        stored = ((at // n, size // n) for (at, size), n in zip((rows, columns), op.packing))
        weights = staging.load(self.bytes, slot, staging.part(op.inputs[1], *stored))
        if op.weight_element == I4:
            weights = emit.reinterpret(weights, [self.lines * self.pitch], ND, I4)
        tables = [
            self._load_table(buffer, slot, table, rows, columns)
            for buffer, table in zip(self.tables, op.tables)
        ]
        result = emit.slot(self.result, slot)
        count = self._oriented(rows, columns)[0][1] * self.pitch
        for wider in self.stages or [result]:
            emit.instruction(VectorCastOp, wider, weights, count=count)
            weights = wider
        for number, own_rows in self._groups(rows):
            # The offsets come first.
            for function, table in reversed(list(zip((MUL, ADD), tables))):
                factors = self._table_row(table, number, columns[1])
                self._apply(function, weights, factors, own_rows, columns[1])
        if self.stages:
            emit.instruction(VectorCastOp, result, weights, count=count)
        return result

    def _group_span(self, rows: Span) -> Span:
        """The groups that these rows of W belong to."""
        size, (start, count) = self.op.group_size, rows
        assert size is not None
        touched = ceil_div(start % size + count, size)
        # The clamps change nothing, but show that the groups fit their buffer.
        most = upper_bound(self.staging.shape(self.tables[0])[0])
        return start // size, maximum(minimum(touched, most), 1)

    def _load_table(
        self, buffer: SSAValue, slot: Index, table: SSAValue, rows: Span, columns: Span
    ) -> SSAValue:
        staging = self.staging
        if self.op.group_size is not None:
            return staging.load(buffer, slot, staging.part(table, self._group_span(rows), columns))
        staged = self.emit.slot(buffer, slot)
        staging.copy(staging.part(staged, 0, (0, columns[1])), staging.part(table, columns))
        return staged

    def _groups(self, rows: Span) -> Iterator[tuple[Index, Span]]:
        """A loop over the groups in a piece: the number of each, and its rows, within the piece."""
        (start, count), size = rows, self.op.group_size
        if size is None:
            yield 0, (0, count)
            return
        for number in self.emit.range(0, self._group_span(rows)[1], 1, "group"):
            # Counted in fractals, which shows that a group starts on a block.
            boundary = number * (size // FRACTAL_ROWS) - start % size // FRACTAL_ROWS
            first = FRACTAL_ROWS * maximum(boundary, 0)
            end = minimum(FRACTAL_ROWS * boundary + size, count)
            yield number, (first, maximum(end - first, 0))

    def _table_row(self, table: SSAValue, number: Index, width: Index) -> tuple[SSAValue, Index]:
        """Where the scales or the offsets of a group are, in the form that `_apply` reads."""
        emit, row = self.emit, (table, number * self.columns)
        if self.computed == F32:
            emit.instruction(VectorCastOp, self.wide_table, row, count=width)
            row = self.wide_table, 0
        if self.by_rows:
            return row
        emit.instruction(BroadcastOp, self.spread, row, repeat=ceil_div(width, BROADCAST_ROWS))
        return self.spread, 0

    def _apply(
        self,
        function: Function,
        weights: SSAValue,
        factors: tuple[SSAValue, Index],
        rows: Span,
        width: Index,
    ) -> None:
        """In place, on these rows of the piece."""
        (first_line, lines), (start, length) = self._oriented(rows, (0, width))
        lanes, stride = _VECTOR_BYTES // self.computed.size, self.pitch // self.computed.c0
        kind, (buffer, offset) = vector_op(function), factors
        target, left, right = kind.BUFFERS
        strides = {
            f"{target}_stride": stride,
            f"{left}_stride": stride,
            f"{right}_stride": int(not self.by_rows),
            f"{right}_block_stride": int(self.by_rows),
        }
        for lane, count in self.staging.pieces(length, lanes, "strip"):
            strip = weights, first_line * self.pitch + start + lane
            own = buffer, offset + (lane if self.by_rows else 0)
            self.emit.instruction(
                kind, strip, strip, own, modes=(), count=count, repeat=lines, **strides
            )
