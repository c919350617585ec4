"""One tile of a map within a vector core: loops over its pieces, double-buffered through UB."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Carried
from ascend_dialect.core.index import Index
from ascend_dialect.errors import CompileError
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.map import MapOp
from ascend_dialect.ops.shapes import ShapeRules
from ascend_dialect.passes.tiling.rows.pieces import PieceChooser, copies_of
from ascend_dialect.passes.tiling.rows.schedule import Action, Buffer, Form, Statement
from ascend_dialect.passes.tiling.rows.values import Extent, Kind, staged_alignments
from ascend_dialect.passes.tiling.rows.vectors import Placed, VectorEmitter
from ascend_dialect.passes.tiling.staging import Span, Staging, flip

_DENSE_NAMES = {Extent.SCALAR: "scalar", Extent.ROWS: "per_row"}


def expand(staging: Staging, op: MapOp) -> None:
    for tile in op.operands:
        axes = staging.emit.view(tile).axes
        line = axes[-1] if axes else None
        if line is None or (line.block and (line.stride != 1 or line.block % element_of(tile).c0)):
            message = "in a kernel, a row operator works on ND tiles with at least one axis"
            note = "a blocked layout will do if its lines are rows of whole 32-byte blocks"
            raise CompileError(message, op, [note])
    _Expansion(staging, op).emit_all()


class _Expansion:
    def __init__(self, staging: Staging, op: MapOp) -> None:
        self.staging, self.emit, self.op = staging, staging.emit, op
        self.alignments = staged_alignments(op)
        self.domain = op.domain([staging.shape(tile) for tile in op.inputs], ShapeRules())
        self.m, self.n = (1, *self.domain)[-2:]
        self.piece = PieceChooser(op).choose(self.m, self.n)
        self.schedule = self.piece.schedule
        self.slot = staging.counter("ub_slot")
        # What is kept across a streamed row changes copies from row to row.
        self.row_slot = staging.counter("row_slot") if self.schedule.is_streamed else self.slot
        self.counters = [self.slot, self.row_slot] if self.schedule.is_streamed else [self.slot]
        self.allocations = {buffer: self._allocate(buffer) for buffer in self.piece.buffers}

    def _allocate(self, buffer: Buffer) -> SSAValue:
        storage = buffer.storage
        if buffer.operand is not None:
            tile = self.op.operands[buffer.operand].name_hint or "tile"
            name = f"{tile.removesuffix('_part').removesuffix('_tile')}_ub"
        elif storage.form is Form.DENSE:
            name = _DENSE_NAMES.get(storage.extent, "wide")
        else:
            name = storage.form.name.lower()
        shape = self.piece.shape_of(buffer)
        return self.staging.alloc(name, storage.element, shape, copies=copies_of(buffer))

    def emit_all(self) -> None:
        staging, piece = self.staging, self.piece
        for batch in self._positions(self.domain[:-2]):
            for rows in staging.pieces(self.m, piece.rows, "row_piece", *self.counters):
                for sweep in self.schedule.sweeps:
                    self._run(sweep.once, [*batch, rows, (0, self.n)])
                    if not sweep.for_each_piece:
                        continue
                    for columns in staging.pieces(self.n, piece.pitch, "piece", self.slot):
                        self._run(sweep.for_each_piece, [*batch, rows, columns])
                        flip(self.slot)
                if self.schedule.is_streamed:
                    flip(self.row_slot)

    def _positions(self, sizes: Sequence[Index]) -> Iterator[list[Span]]:
        """Nested loops over the axes before the last two."""
        if not sizes:
            yield []
            return
        for position in self.emit.range(0, sizes[0], 1, "batch", self.counters):
            for inner in self._positions(sizes[1:]):
                yield [(position, 1), *inner]

    def _run(self, statements: Sequence[Statement], window: Sequence[Span]) -> None:
        vectors = VectorEmitter(self.emit, self.piece.room, window[-2][1], window[-1][1], self.n)
        # Loads go first, so that none waits behind the flags of the arithmetic.
        for statement in sorted(statements, key=lambda each: each.value.kind is not Kind.LOAD):
            value, buffer = statement.value, statement.target
            if value.kind is Kind.LOAD:
                slot = self._counter(buffer).value
                self.staging.load(self.allocations[buffer], slot, self._part(buffer, window))
                continue
            used = (each for each in (buffer, *statement.sources) if each in self.allocations)
            target, *sources = map(self._current, used)
            if statement.action is Action.COMPUTE:
                vectors.compute(value, target, sources)
            elif statement.action is Action.STORE:
                self.staging.store(self._part(buffer, window), target)
            else:
                _reduce(vectors, statement, Placed(target, value.extent), sources)

    def _counter(self, buffer: Buffer) -> Carried:
        return self.slot if Extent.COLUMNS in buffer.storage.extent else self.row_slot

    def _current(self, buffer: Buffer) -> SSAValue:
        return self.emit.slot(self.allocations[buffer], self._counter(buffer).value)

    def _part(self, buffer: Buffer, window: Sequence[Span]) -> SSAValue:
        """What `buffer` stages of its tile in GM: a matrix, or a vector of one or more elements."""
        assert buffer.operand is not None
        alignment, rank = self.alignments[buffer.operand], len(self.domain)
        spans = [window[a - rank] if a in alignment.varying else (0, 1) for a in alignment.axes]
        kept = [axis for axis in alignment.varying if axis >= rank - 2] or [alignment.axes[-1]]
        subscripts = (s if axis in kept else s[0] for axis, s in zip(alignment.axes, spans))
        return self.staging.part(self.op.operands[buffer.operand], *subscripts)


def _reduce(
    vectors: VectorEmitter, statement: Statement, target: Placed, sources: Sequence[SSAValue]
) -> None:
    function = statement.value.function
    assert function is not None
    match statement.action:
        case Action.START:
            vectors.start(function, target)
        case Action.ACCUMULATE:
            vectors.accumulate(function, target, sources[0])
        case Action.FINISH:
            vectors.finish(function, target, sources[0])
        case _:
            vectors.reduce(function, target, *sources)
