"""Masking a piece of scores: by the op's mask, and beyond the diagonal."""

from __future__ import annotations

from collections.abc import Mapping
from math import inf

from xdsl.dialects import arith
from xdsl.dialects.builtin import f32, i32
from xdsl.ir import SSAValue

from ascend_dialect.core.elements import F32
from ascend_dialect.core.index import Index, maximum, round_up
from ascend_dialect.hardware.chips import CoreKind
from ascend_dialect.hardware.functions import ADD, FUNCTIONS
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.instructions.comparisons import VectorComparesOp, VectorSelectsOp
from ascend_dialect.ops.instructions.moves import DuplicateOp
from ascend_dialect.ops.instructions.vector import vector_op
from ascend_dialect.ops.operators.terms import I1
from ascend_dialect.passes.tiling.attention.blocking import Blocking
from ascend_dialect.passes.tiling.attention.steps import RowPiece, Step
from ascend_dialect.passes.tiling.ring import on_core
from ascend_dialect.passes.tiling.rows.pieces import LANES
from ascend_dialect.passes.tiling.rows.values import Extent
from ascend_dialect.passes.tiling.rows.vectors import Placed
from ascend_dialect.passes.tiling.staging import Staging

_BLOCKS_PER_VECTOR = LANES // F32.c0


class Masks:
    def __init__(self, staging: Staging, blocking: Blocking, ub: Mapping[str, SSAValue]) -> None:
        self.staging, self.emit, self.blocking, self.ub = staging, staging.emit, blocking, ub
        if blocking.op.is_causal:
            with on_core(self.emit, CoreKind.VECTOR):
                self._fill_distances()

    def _fill_distances(self) -> None:
        """A strip of one vector's width that holds `column - row`, built by doubling."""
        table, adds = self.ub["distances"], vector_op(FUNCTIONS["adds"])
        (size,), instruction = self.staging.shape(table), self.emit.instruction
        assert isinstance(size, int)
        instruction(DuplicateOp, table, count=LANES)
        for done in (1 << bit for bit in range((size - 1).bit_length())):
            if done < F32.c0:
                # An operand starts on a block, so within one a mask picks the lanes.
                lanes = sum(1 << lane for lane in range(F32.c0) if lane & done)
                instruction(adds, table, table, count=LANES, scalar=float(done), mask_low=lanes)
            else:
                change = float(done if done < LANES else -done // LANES)
                instruction(adds, (table, done), table, count=min(done, size - done), scalar=change)

    def apply(self, step: Step, piece: RowPiece, scores: Placed) -> None:
        if (mask := self.blocking.op.mask) is not None:
            with self.emit.when(step.has_keys):
                staged = self._load(step, piece)
                if element_of(mask) == I1:
                    self._select(piece, scores, staged)
                else:
                    piece.vectors.apply(ADD, scores, scores, self._cast("mask_f32", piece, staged))
        if self.blocking.op.is_causal:
            self._hide_future(step, piece, scores)

    def _load(self, step: Step, piece: RowPiece) -> Placed:
        tile = step.task.mask(piece.queries, step.keys)
        staged = self._placed(self.emit.slot(self.ub["mask"], piece.slot), piece)
        self.staging.copy(self.staging.corner(staged.buffer, *self.staging.shape(tile)), tile)
        return staged

    def _placed(self, buffer: SSAValue, piece: RowPiece) -> Placed:
        has_rows = self.blocking.mask_has_rows
        return piece.matrix(buffer) if has_rows else Placed(buffer, Extent.COLUMNS)

    def _cast(self, name: str, piece: RowPiece, source: Placed) -> Placed:
        """Into the buffer of that name, unless the mask needs none."""
        if name not in self.ub:
            return source
        target = self._placed(self.ub[name], piece)
        piece.vectors.cast(target, source)
        return target

    def _select(self, piece: RowPiece, scores: Placed, mask: Placed) -> None:
        vectors, bits, instruction = piece.vectors, self.ub["bits"], self.emit.instruction
        mask = self._cast("mask_f32", piece, self._cast("mask_f16", piece, mask))
        if self.blocking.mask_has_rows:
            count, whole = vectors.height * vectors.room.pitch, self.ub["mask_f16"]
            compared = round_up(count, 2 * LANES)
            instruction(VectorComparesOp, bits, whole, modes=["ne"], count=compared, scalar=0.0)
            instruction(
                VectorSelectsOp, scores.buffer, bits, scores.buffer, count=count, scalar=-inf
            )
            return
        for column in self.emit.range(0, vectors.room.pitch, LANES, "lane0"):
            self._keep(piece, scores, column, (mask.buffer, column), 0, "ne", 0.0)

    def _hide_future(self, step: Step, piece: RowPiece, scores: Placed) -> None:
        """Only the strips that reach beyond the diagonal take any work."""
        emit, task = self.emit, step.task
        last_seen = task.keys - task.queries + piece.queries[0] - step.first_key
        first = maximum(emit.name(last_seen, "last_seen") + 1, 0) // LANES * LANES
        stride = 0 if self.blocking.is_packed else _BLOCKS_PER_VECTOR
        for column in emit.range(first, piece.vectors.room.pitch, LANES, "lane0"):
            narrow = emit.value(arith.IndexCastOp(emit.index(last_seen - column), i32))
            limit = emit.value(arith.SIToFPOp(narrow, f32), "limit")
            self._keep(piece, scores, column, (self.ub["distances"], 0), stride, "le", limit)

    def _keep(
        self,
        piece: RowPiece,
        scores: Placed,
        column: Index,
        tested: tuple[SSAValue, Index],
        stride: int,
        predicate: str,
        scalar: float | SSAValue,
    ) -> None:
        """In one strip of the scores, put -inf wherever `tested` fails the comparison."""
        bits, strip, vectors = self.ub["bits"], (scores.buffer, column), piece.vectors
        pitch = vectors.room.pitch // F32.c0
        self.emit.instruction(
            VectorComparesOp,
            bits,
            tested,
            modes=[predicate],
            scalar=scalar,
            src_stride=stride,
            count=LANES,
            repeat=vectors.height,
        )
        self.emit.instruction(
            VectorSelectsOp,
            strip,
            bits,
            strip,
            scalar=-inf,
            dst_stride=pitch,
            src_stride=pitch,
            count=LANES,
            repeat=vectors.height,
        )
