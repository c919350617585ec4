"""A task's operands, and the part of them that one step works on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from ascend_dialect.core.index import Index, ceil_div, equal, less, lower_bound, maximum, minimum
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.passes.tiling.attention.blocking import Blocking
from ascend_dialect.passes.tiling.plan import edge_size
from ascend_dialect.passes.tiling.rows.values import Extent
from ascend_dialect.passes.tiling.rows.vectors import Placed, VectorEmitter
from ascend_dialect.passes.tiling.staging import Span, Staging


class Task:
    def __init__(self, staging: Staging, blocking: Blocking, tiles: Sequence[SSAValue]) -> None:
        self.staging, self.blocking = staging, blocking
        self.q, self.k, self.v, *self.masks, self.result = tiles
        self.queries, self.keys = (staging.shape(tile)[2] for tile in (self.q, self.k))
        self.rows = self.queries * blocking.heads
        # With no keys, one empty step gives the zeros.
        self.steps = maximum(ceil_div(self.keys, blocking.keys), 1)

    def step(self, number: Index, slot: Index) -> Step:
        most = self.blocking.keys
        if self.steps == 1:
            return Step(self, 0, self.keys, slot, 1, 1)
        start = number * most
        if lower_bound(self.keys) > 0:
            width = edge_size(self.keys, start, most)
        else:
            width = maximum(minimum(most, self.keys - start), 0)
        width = self.staging.emit.name(width, "width")
        return Step(self, start, width, slot, equal(number, 0), less(self.steps, number + 2))

    def matrix(self, tile: SSAValue, queries: Span, columns: Span) -> SSAValue:
        """Of Q or the result, the rows of some `queries`: just one, if heads are packed."""
        outer = [0] * (len(shape_of(tile)) - 3)
        return self.staging.part(tile, *outer, *self._rows(queries), columns)

    def mask(self, queries: Span, columns: Span) -> SSAValue:
        """As `matrix`, but one row if all are the same."""
        (tile,) = self.masks
        *outer, _ = shape_of(tile)
        subscripts = (0, *self._rows(queries))[3 - len(outer) :]
        kept = (0 if size == 1 else subscript for size, subscript in zip(outer, subscripts))
        return self.staging.part(tile, *kept, columns)

    def _rows(self, queries: Span) -> tuple[Index | Span, Index | Span]:
        return ((0, self.blocking.heads), queries[0]) if self.blocking.is_packed else (0, queries)


@dataclass(frozen=True)
class Step:
    task: Task
    first_key: Index
    width: Index
    slot: Index
    """Of each ring, and of what else two steps in flight must keep apart."""
    is_first: Index
    is_last: Index

    @property
    def keys(self) -> Span:
        return self.first_key, self.width

    @property
    def has_keys(self) -> Index:
        return less(0, self.width)


@dataclass(frozen=True)
class RowPiece:
    """The rows that a vector core has in UB at one time."""

    vectors: VectorEmitter
    queries: Span
    heads: int
    state_row: Index
    """Where its rows start in the core's running state."""
    slot: Index

    def matrix(self, buffer: SSAValue, at: Index = 0) -> Placed:
        """Its rows in a flat buffer, from element `at` on."""
        shape, size = (self.vectors.height, self.vectors.room.pitch), element_of(buffer).size
        return Placed(self.vectors.emit.reinterpret(buffer, shape, at=at * size), Extent.MATRIX)

    def within(self, staging: Staging, tile: SSAValue) -> SSAValue:
        """Its rows in the slot of a ring, with the padding that makes them whole vectors."""
        rows = self.queries[0] * self.heads, self.vectors.height
        return staging.part(tile, rows, (0, self.vectors.room.pitch))
