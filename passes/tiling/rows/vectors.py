"""The vector instructions that compute one value for a whole piece.

Operands that all have the result's extent take one instruction in the count form. Otherwise strides
do the broadcasting: a repeat stride of 0 reads the same columns for every row, and a block stride
of 0 reads one block, which Brcb has filled with a row's element, all along that row. A piece with
many rows is covered in strips one vector wide, with a repeat for each row. One with a few long rows
is covered row by row, with a repeat for each vector.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.elements import F32, I8, I32, Element
from ascend_dialect.core.index import (
    Index,
    ceil_div,
    less,
    lower_bound,
    minimum,
    product,
    round_up,
    upper_bound,
)
from ascend_dialect.hardware.functions import Function
from ascend_dialect.hardware.rounding import Rounding
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.comparisons import (
    VectorCompareOp,
    VectorComparesOp,
    VectorSelectOp,
    VectorSelectsOp,
)
from ascend_dialect.ops.instructions.fields import U8
from ascend_dialect.ops.instructions.gathers import GatherMaskOp
from ascend_dialect.ops.instructions.moves import BroadcastOp, DuplicateOp
from ascend_dialect.ops.instructions.reductions import block_reduce_op, whole_reduce_op
from ascend_dialect.ops.instructions.vector import VectorCastOp, vector_op
from ascend_dialect.ops.operators.terms import I1
from ascend_dialect.passes.tiling.rows.pieces import BROADCAST_ROWS, LANES, Room
from ascend_dialect.passes.tiling.rows.values import Extent, Kind, Value

_BLOCK = F32.c0
_BLOCKS_PER_VECTOR = LANES // _BLOCK
_EVEN_LANES = 1
"""A pattern of GatherMask."""


class Placed(NamedTuple):
    """A value in UB."""

    buffer: SSAValue
    extent: Extent
    is_spread: bool = False
    """Each element fills a block."""


@dataclass(frozen=True)
class _Operand:
    """How an instruction steps through a buffer of 32-bit elements."""

    buffer: SSAValue
    row_stride: Index
    """In elements."""
    follows_columns: bool

    def at(self, row: Index, column: Index) -> tuple[SSAValue, Index]:
        return self.buffer, row * self.row_stride + (column if self.follows_columns else 0)


class VectorEmitter:
    """Emits for a piece that holds `height` rows of `width` elements just now, of rows whose
    whole length is `length`."""

    def __init__(
        self, emit: Emitter, room: Room, height: Index, width: Index, length: Index
    ) -> None:
        self.length = length
        self.emit, self.room, self.height, self.width = emit, room, height, width

    def compute(self, value: Value, target: SSAValue, sources: Sequence[SSAValue]) -> None:
        instruction, result = self.emit.instruction, Placed(target, value.extent)
        operands = [
            Placed(buffer, x.extent, x.kind is Kind.SPREAD)
            for buffer, x in zip(sources, value.operands)
        ]
        match value.kind:
            case Kind.CONSTANT:
                count = self._count(value.extent) if value.extent else _BLOCK
                self._fill(target, count, value.number, value.element)
            case Kind.LENGTH:
                instruction(DuplicateOp, target, count=1, bits=self.length)
            case Kind.CAST:
                self.cast(result, operands[0], Rounding(value.mode))
            case Kind.LOW_WORD:
                words, count = self._viewed(sources[0], I32), 2 * self._count(value.extent)
                instruction(GatherMaskOp, target, words, count=count, pattern=_EVEN_LANES)
            case Kind.COMPARE:
                count = round_up(self._count(value.extent), LANES)
                kinds = VectorComparesOp, VectorCompareOp
                self._on_bits(kinds, value, target, *sources, count=count)
            case Kind.SELECT:
                # Select takes only floats, but moves their bits as they are.
                target, *choices = (self._viewed(x, F32) for x in (target, *sources[1:]))
                kinds = VectorSelectsOp, VectorSelectOp
                count = self._count(value.extent)
                self._on_bits(kinds, value, target, sources[0], *choices, count=count)
            case Kind.SPREAD:
                self.spread(target, operands[0])
            case _:
                assert value.function is not None
                self.apply(value.function, result, *operands, scalar=value.number)

    def spread(self, blocks: SSAValue, source: Placed) -> Placed:
        repeat = ceil_div(self._rows(source.extent), BROADCAST_ROWS)
        self.emit.instruction(BroadcastOp, blocks, source.buffer, repeat=repeat)
        return Placed(blocks, source.extent, is_spread=True)

    def fill(self, target: Placed, number: float) -> None:
        self._fill(target.buffer, self._count(target.extent), number, element_of(target.buffer))

    def _viewed(self, buffer: SSAValue, element: Element) -> SSAValue:
        if (own := element_of(buffer)) == element:
            return buffer
        count = product(self.emit.view(buffer).shape) * own.size // element.size
        return self.emit.reinterpret(buffer, [count], element=element)

    def cast(self, target: Placed, source: Placed, rounding: Rounding = Rounding.RINT) -> None:
        """An i1 is a byte."""
        buffers = target.buffer, source.buffer
        after, before = (self._viewed(x, I8) if element_of(x) == I1 else x for x in buffers)
        is_default = rounding is Rounding.RINT and element_of(after) != element_of(before)
        modes, count = [] if is_default else [rounding.value], self._count(target.extent)
        self.emit.instruction(VectorCastOp, after, before, modes=modes, count=count)

    def _on_bits(
        self, kinds: Sequence[type[Instruction]], value: Value, *buffers: SSAValue, count: Index
    ) -> None:
        """`kinds` are the form that ends in a scalar, and the form that does not."""
        has_scalar = len(buffers) == len(kinds[0].BUFFERS)
        fields: dict[str, Any] = {"scalar": float(value.number)} if has_scalar else {}
        modes = [value.mode] if value.mode else []
        self.emit.instruction(kinds[not has_scalar], *buffers, modes=modes, count=count, **fields)

    def _rows(self, extent: Extent) -> Index:
        return self.height if Extent.ROWS in extent else 1

    def _count(self, extent: Extent) -> Index:
        """Elements from the first to the last. Those between the rows are computed in vain."""
        if Extent.COLUMNS not in extent:
            return self.height if Extent.ROWS in extent else 1
        has_rows = Extent.ROWS in extent and self.room.rows > 1
        return self.height * self.room.pitch if has_rows else self.width

    def _fill(self, target: SSAValue, count: Index, number: float, element: Element) -> None:
        self.emit.instruction(DuplicateOp, target, count=count, bits=element.encode(number))

    def apply(
        self, function: Function, target: Placed, *sources: Placed, scalar: float = 0
    ) -> None:
        extent, placed = target.extent, (target, *sources)
        fields: dict[str, Any] = (
            {"scalar": float(scalar)} if "scalar" in function.parameters else {}
        )
        if all(x.extent == extent and not x.is_spread for x in sources):
            fields["count"] = self._count(extent)
            self.emit.instruction(vector_op(function), *(x.buffer for x in placed), **fields)
            return
        if Extent.COLUMNS in extent:
            operands = list(map(self._operand, placed))
            rows, width, room = self._rows(extent), self.width, upper_bound(self.room.pitch)
        else:
            # The elements for all the rows lie side by side, like the columns of one row.
            operands = [_Operand(x.buffer, 0, x.extent == extent) for x in placed]
            rows, width, room = 1, self.height, round_up(self.room.rows, _BLOCK)
        count = min(room, LANES)
        if self._prefers_strips(rows, room):
            for column in self.emit.range(0, round_up(width, count), count, "lane0"):
                self._down_rows(function, operands, column, count, rows, fields)
        else:
            for row in self._each_row(rows):
                vectors = 1 if room <= LANES else ceil_div(width, LANES)
                self._along_row(function, operands, row, count, vectors, fields)

    def _operand(self, x: Placed) -> _Operand:
        follows_columns = Extent.COLUMNS in x.extent
        stride = self.room.pitch if follows_columns else _BLOCK
        return _Operand(x.buffer, stride if Extent.ROWS in x.extent else 0, follows_columns)

    def _prefers_strips(self, rows: Index, pitch: int) -> bool:
        """Whether they take fewer instructions, and the stride from row to row fits its field."""
        return rows != 1 and self.room.rows >= pitch // LANES and pitch // _BLOCK <= U8

    def _each_row(self, rows: Index) -> Iterator[Index]:
        return iter([0]) if self.room.rows == 1 else self.emit.range(0, rows, 1, "row")

    def _down_rows(
        self,
        function: Function,
        operands: Sequence[_Operand],
        column: Index,
        count: Index,
        rows: Index,
        fields: dict[str, Any],
    ) -> None:
        strides = [operand.row_stride // _BLOCK for operand in operands]
        fields = fields | {"count": count, "repeat": rows}
        self._strided(function, operands, (0, column), strides, fields)

    def _along_row(
        self,
        function: Function,
        operands: Sequence[_Operand],
        row: Index,
        count: int,
        vectors: Index,
        fields: dict[str, Any],
    ) -> None:
        strides = [_BLOCKS_PER_VECTOR * operand.follows_columns for operand in operands]
        fields = fields | {"count": count, "repeat": vectors}
        self._strided(function, operands, (row, 0), strides, fields)

    def _strided(
        self,
        function: Function,
        operands: Sequence[_Operand],
        start: tuple[Index, Index],
        repeat_strides: Sequence[Index],
        fields: dict[str, Any],
    ) -> None:
        kind = vector_op(function)
        for name, operand, stride in zip(kind.BUFFERS, operands, repeat_strides, strict=True):
            fields[f"{name}_stride"] = stride
            fields[f"{name}_block_stride"] = int(operand.follows_columns)
        self.emit.instruction(kind, *(operand.at(*start) for operand in operands), **fields)

    # Reductions. Unlike the above, they must not count what lies beyond the end of a row.

    def reduce(
        self, function: Function, target: Placed, source: SSAValue, partials: SSAValue | None = None
    ) -> None:
        """Reduce rows that are in UB whole. One vector that is not empty needs no `partials`."""
        if partials is None:
            return self._reduce_vectors(function, target, source, self.width, self.room.pitch)
        if lower_bound(self.width) >= 1 and upper_bound(self.room.pitch) <= LANES * _BLOCK:
            return self._reduce_by_blocks(function, target, source, partials)
        running = Placed(partials, target.extent)
        self.start(function, running)
        self.accumulate(function, running, source)
        self.finish(function, target, partials)

    def _reduce_by_blocks(
        self, function: Function, target: Placed, source: SSAValue, partials: SSAValue
    ) -> None:
        """One sweep over the piece reduces each block, and leaves at most a vector for each row.
        It reads past the ends of the rows, so their ragged last vectors are done again."""
        emit, kind, width = self.emit, block_reduce_op(function), self.width
        rows, vectors = self._rows(target.extent), self.room.pitch // LANES
        whole: dict[str, Any] = {
            "count": LANES,
            "repeat": rows * vectors,
            "src_stride": _BLOCKS_PER_VECTOR,
        }
        emit.instruction(kind, partials, source, **whole)
        with emit.when(less(0, rest := width % LANES)):
            start = width // LANES * LANES
            last = (partials, start // _BLOCK), (source, start)
            strides: dict[str, Any] = {
                "dst_stride": vectors,
                "src_stride": vectors * _BLOCKS_PER_VECTOR,
            }
            emit.instruction(kind, *last, count=rest, repeat=rows, **strides)
        self._reduce_vectors(function, target, partials, ceil_div(width, _BLOCK), vectors * _BLOCK)

    def start(self, function: Function, partials: Placed) -> None:
        assert function.identity is not None
        self._fill(partials.buffer, self._rows(partials.extent) * LANES, function.identity, F32)

    def accumulate(self, function: Function, running: Placed, source: SSAValue) -> None:
        """Fold each row of `source` into its one vector of `running`."""
        emit, width, row_stride = self.emit, self.width, self.room.pitch
        partials, rows = running.buffer, self._rows(running.extent)
        if self._prefers_strips(rows, upper_bound(row_stride)):
            strides = {"dst_stride": _BLOCKS_PER_VECTOR, "rhs_stride": _BLOCKS_PER_VECTOR}
            for column in emit.range(0, width, LANES, "lane0"):
                fields: dict[str, Any] = {"count": minimum(width - column, LANES), "repeat": rows}
                fields |= {"lhs_stride": row_stride // _BLOCK, **strides}
                emit.instruction(
                    vector_op(function), partials, (source, column), partials, **fields
                )
            return
        whole, rest = width // LANES, width % LANES
        for row in self._each_row(rows):
            total, first = (partials, row * LANES), row * row_stride
            with emit.when(less(0, whole)):
                fields = {"count": LANES, "repeat": whole, "lhs_stride": _BLOCKS_PER_VECTOR}
                emit.instruction(vector_op(function), total, (source, first), total, **fields)
            with emit.when(less(0, rest)):
                tail = source, first + whole * LANES
                emit.instruction(vector_op(function), total, tail, total, count=rest)

    def finish(self, function: Function, target: Placed, partials: SSAValue) -> None:
        self._reduce_vectors(function, target, partials, LANES, LANES)

    def _reduce_vectors(
        self, function: Function, target: Placed, source: SSAValue, count: Index, pitch: Index
    ) -> None:
        self.emit.instruction(
            whole_reduce_op(function),
            target.buffer,
            source,
            count=count,
            repeat=self._rows(target.extent),
            src_stride=pitch // _BLOCK,
        )
