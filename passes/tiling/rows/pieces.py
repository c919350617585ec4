"""How many rows and columns of a map go through UB at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import gcd, prod
from typing import NamedTuple

from ascend_dialect.core.elements import BLOCK_BYTES, F32
from ascend_dialect.core.index import Index, lower_bound, round_up, upper_bound
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.instructions.fields import U8
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.passes.tiling.plan import PING_PONG
from ascend_dialect.passes.tiling.rows.schedule import Buffer, Form, Schedule
from ascend_dialect.passes.tiling.rows.values import Extent, Kind, graph_of
from ascend_dialect.passes.tiling.staging import stage_bytes

LANES = 64
"""Elements of 32 bits in one repeat."""
BROADCAST_ROWS = 8
"""What one repeat of Brcb spreads."""
MATRIX_COLUMNS = 256
"""Of a piece whose rows need not be whole, as in CATLASS's epilogues."""
_MOST_ROWS = U8 // BROADCAST_ROWS * BROADCAST_ROWS
_MOST_COLUMNS = U8 * LANES
"""An instruction has a repeat for each row of a piece, or for each vector of one row."""


class Room(NamedTuple):
    """For `rows` rows, which start `pitch` elements apart in every matrix."""

    rows: int
    pitch: Index


@dataclass(frozen=True)
class Piece:
    """A schedule's buffers, at the size of a `Room`."""

    schedule: Schedule
    rows: int
    pitch: int

    @property
    def room(self) -> Room:
        return Room(self.rows, self.pitch)

    @property
    def buffers(self) -> list[Buffer]:
        """Those of the schedule. A whole row of one vector is reduced with no partial results."""
        needs_partials = self.schedule.is_streamed or self.pitch > LANES
        buffers = self.schedule.buffers
        return [
            each for each in buffers if needs_partials or each.storage.form is not Form.PARTIALS
        ]

    def shape_of(self, buffer: Buffer) -> tuple[int, ...]:
        form, extent = buffer.storage.form, buffer.storage.extent
        rows = self.rows if Extent.ROWS in extent else 1
        if form is Form.BLOCKS:
            return round_up(rows, BROADCAST_ROWS), F32.c0
        if form is Form.PARTIALS:
            return rows, LANES
        # Compare ignores the mask, so it reads whole vectors.
        unit = LANES if self.schedule.compares else buffer.storage.element.c0
        if extent is Extent.MATRIX:
            shape = round_up(rows, unit // gcd(unit, self.pitch)), self.pitch
        elif extent is Extent.COLUMNS:
            shape = (round_up(self.pitch, unit),)
        else:
            shape = (round_up(rows, LANES if rows > LANES else unit),)
        return (round_up(prod(shape) // 8, BLOCK_BYTES),) if form is Form.BITS else shape

    @property
    def byte_count(self) -> int:
        return sum(
            prod(self.shape_of(buffer)) * buffer.storage.element.size * copies_of(buffer)
            for buffer in self.buffers
        )


def _smaller(size: int) -> int:
    """In small steps, since every instruction's start is paid once for each piece."""
    return size * 7 // 8


def copies_of(buffer: Buffer) -> int:
    return 1 if buffer.operand is None else PING_PONG


class PieceChooser:
    """Chooses the largest piece of one operator that fits in UB."""

    def __init__(self, op: RowOperator) -> None:
        self.op, self.chip = op, chip_of(op)
        self.needs_whole_rows = op.needs_whole_rows
        self._results = graph_of(op)
        self._resident = Schedule(self._results, len(op.inputs), is_streamed=False)
        self.needs_row_length = any(s.value.kind is Kind.LENGTH for s in self._resident.statements)
        reserved = self.chip.family.reserved_ub_bytes * self._resident.compares
        self._capacity = self.chip.capacity(Space.UB) - reserved
        elements = [element_of(value) for value in (*op.inputs, *op.produced)]
        self._unit = max(element.c0 for element in elements)
        self._elements = stage_bytes(self.chip) // F32.size
        """In a piece: enough to hide the start of each instruction and of each copy."""
        if op.is_pointwise:
            self._elements = stage_bytes(self.chip) // 2 // max(e.size for e in elements)

    def choose(self, m: Index, n: Index) -> Piece:
        """For a domain that ends in `m` rows of `n` elements."""
        most_rows = max(1, min(upper_bound(m), _MOST_ROWS))
        if not self.needs_whole_rows:
            columns = max(MATRIX_COLUMNS, self._elements // most_rows)
            return self._largest(self._resident, most_rows, min(upper_bound(n), columns))
        if lower_bound(n) >= 1 and upper_bound(n) <= self.longest_resident_row():
            return self._largest(self._resident, most_rows, upper_bound(n))
        streamed = Schedule(self._results, len(self.op.inputs), is_streamed=True)
        return self._largest(streamed, most_rows, min(upper_bound(n), self._elements))

    def longest_resident_row(self) -> int:
        """The longest row that can stay in UB from its load to its store."""
        two, three = (Piece(self._resident, 1, count * LANES).byte_count for count in (2, 3))
        vectors = 2 + (self._capacity - two) // max(three - two, 1)
        return min(vectors * LANES, _MOST_COLUMNS)

    def _largest(self, schedule: Schedule, most_rows: int, columns: int) -> Piece:
        for rows, pitch in self._candidates(most_rows, columns):
            piece = Piece(schedule, rows, pitch)
            if piece.byte_count <= self._capacity:
                return piece
        message = f"{self.op.name} has too many operands and live values to fit in UB"
        raise CompileError(message, self.op, ["split it into several operators"])

    def _candidates(self, most_rows: int, columns: int) -> Iterator[tuple[int, int]]:
        """Largest first: rows are given up before columns."""
        rows = max(1, min(most_rows, self._elements // self._pitch(columns)))
        while rows > 1:
            yield rows, self._pitch(columns)
            rows = _smaller(rows)
        while columns > self._unit:
            yield 1, self._pitch(columns)
            columns = _smaller(columns)
        yield 1, self._unit

    def _pitch(self, columns: int) -> int:
        """Every row starts on a block, and one of several vectors is a whole number of them."""
        return round_up(max(columns, 1), LANES if columns > LANES else self._unit)
