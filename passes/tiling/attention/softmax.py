"""The vector cores' two stages of a step: an online softmax.

For each row, a core keeps the largest score so far (its *peak*), the total of the weights and the
running sum of weighted values. Weights are taken relative to the peak, so when a step raises that,
all that came before *decays* by `exp(old peak - new peak)`:

    peak    = max(old peak, scores)
    weights = exp(scores - peak)
    total   = decay * old total + sum(weights)
    running = decay * running + weights V

The result is `running / total`. A peak is never below the lowest finite number, so a row whose
scores are all -inf has weights of 0, and not of NaN.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from xdsl.ir import SSAValue

from ascend_dialect.core.elements import F32
from ascend_dialect.core.index import (
    Index,
    ceil_div,
    equal,
    maximum,
    minimum,
    negate,
    round_up,
    upper_bound,
)
from ascend_dialect.hardware.functions import ADD, FUNCTIONS, MAX, SUB
from ascend_dialect.passes.tiling.attention.blocking import Blocking
from ascend_dialect.passes.tiling.attention.masks import Masks
from ascend_dialect.passes.tiling.attention.steps import RowPiece, Step
from ascend_dialect.passes.tiling.plan import PING_PONG
from ascend_dialect.passes.tiling.rows.pieces import BROADCAST_ROWS, LANES, Room
from ascend_dialect.passes.tiling.rows.values import Extent
from ascend_dialect.passes.tiling.rows.vectors import Placed, VectorEmitter
from ascend_dialect.passes.tiling.staging import Staging, next_slot

_DIV, _EXP, _MAXS, _MULS = (FUNCTIONS[name] for name in ("div", "exp", "maxs", "muls"))
_ADD_PRODUCT, _SCALE_AND_ADD = FUNCTIONS["mul_add_dst"], FUNCTIONS["fused_mul_add"]


class OnlineSoftmax:
    def __init__(self, staging: Staging, blocking: Blocking) -> None:
        self.staging, self.emit, self.blocking = staging, staging.emit, blocking
        self.ub = {
            name: staging.alloc(name, buffer.element, buffer.shape, copies=buffer.copies)
            for name, buffer in blocking.ub_buffers(blocking.piece).items()
        }
        self.masks = Masks(staging, blocking, self.ub)

    def weigh(self, step: Step, half: Index, source: SSAValue, to: SSAValue) -> None:
        """From this core's share of the scores to weights, peaks, totals and decays."""
        # A step with no keys is taken for one with a single key, which is hidden.
        width = maximum(step.width, 1)
        pitch = self.emit.name(round_up(width, LANES), "pitch")
        for piece in self._pieces(step, half, pitch, width, first_slot=0):
            scores = self._load(piece, source)
            piece.vectors.apply(_MULS, scores, scores, scalar=self.blocking.op.score_scale)
            self._fill_if_no_keys(step, piece, scores, -inf)
            self.masks.apply(step, piece, scores)
            self._exponentiate(step, piece, scores)
            self.staging.copy(piece.within(self.staging, to), self._rounded(piece, scores))
        if step.is_first != 1:
            with self.emit.when(negate(step.is_first)):
                self._decay(step)

    def _exponentiate(self, step: Step, piece: RowPiece, scores: Placed) -> None:
        emit, vectors = self.emit, piece.vectors
        peaks, totals = (self._state(name, step.slot, piece) for name in ("peaks", "totals"))
        partials = None if upper_bound(step.width) <= LANES else self.ub["partials"]
        vectors.reduce(MAX, peaks, scores.buffer, partials)
        with emit.when(step.is_first):
            vectors.apply(_MAXS, peaks, peaks, scalar=F32.least)
        if step.is_first != 1:
            with emit.when(negate(step.is_first)):
                vectors.apply(MAX, peaks, peaks, self._state("peaks", next_slot(step.slot), piece))
        vectors.apply(SUB, scores, scores, vectors.spread(self.ub["blocks"], peaks))
        vectors.apply(_EXP, scores, scores)
        vectors.reduce(ADD, totals, scores.buffer, partials)

    def _decay(self, step: Step) -> None:
        """For all the core's rows at once."""
        rows = self.blocking.state_rows
        vectors = VectorEmitter(self.emit, Room(rows, 1), rows, 1, 1)
        decays, peaks, totals, old_peaks, old_totals = (
            Placed(self.emit.slot(self.ub[name], slot), Extent.ROWS)
            for name, slot in (
                *((name, step.slot) for name in ("decays", "peaks", "totals")),
                *((name, next_slot(step.slot)) for name in ("peaks", "totals")),
            )
        )
        vectors.apply(SUB, decays, old_peaks, peaks)
        vectors.apply(_EXP, decays, decays)
        vectors.apply(_ADD_PRODUCT, totals, old_totals, decays)

    def accumulate(self, step: Step, half: Index, source: SSAValue) -> None:
        """Add this core's share of the step's outputs to the running sums."""
        emit, pitch, width = self.emit, self.blocking.output_pitch, self.blocking.op.head_sizes[1]
        for piece in self._pieces(step, half, pitch, width, first_slot=1):
            vectors, outputs = piece.vectors, self._load(piece, source)
            self._fill_if_no_keys(step, piece, outputs, 0)
            if step.is_first == 1 and self.blocking.op.partial is None:
                self._finish(step, piece, outputs)
                continue
            running = piece.matrix(self.ub["running"], at=piece.state_row * pitch)
            with emit.when(step.is_first):
                vectors.apply(MAX, running, outputs, outputs)
            with emit.when(negate(step.is_first)):
                decays = vectors.spread(self.ub["blocks"], self._state("decays", step.slot, piece))
                vectors.apply(_SCALE_AND_ADD, running, decays, outputs)
            with emit.when(step.is_last):
                finish = self._finish if self.blocking.op.partial is None else self._store_partial
                finish(step, piece, running)

    def _finish(self, step: Step, piece: RowPiece, running: Placed) -> None:
        vectors, task = piece.vectors, step.task
        totals = self._state("totals", step.slot, piece)
        # The peak itself weighs 1, so only a row that saw nothing has a smaller total.
        vectors.apply(_MAXS, totals, totals, scalar=1)
        vectors.apply(_DIV, running, running, vectors.spread(self.ub["blocks"], totals))
        to = task.matrix(task.result, piece.queries, (0, vectors.width))
        self.staging.store(to, self._rounded(piece, running))

    def _store_partial(self, step: Step, piece: RowPiece, running: Placed) -> None:
        vectors, task = piece.vectors, step.task
        width = vectors.width
        self.staging.store(task.matrix(task.result, piece.queries, (0, width)), running.buffer)
        for column, name in enumerate(("peaks", "totals")):
            blocks = vectors.spread(self.ub["blocks"], self._state(name, step.slot, piece))
            to = task.matrix(task.result, piece.queries, (width + column, 1))
            self.staging.store(to, blocks.buffer)

    def _pieces(
        self, step: Step, half: Index, pitch: Index, width: Index, first_slot: int
    ) -> Iterator[RowPiece]:
        """A loop over this core's share of the task's queries."""
        emit, blocking, queries = self.emit, self.blocking, step.task.queries
        if blocking.is_packed:
            most, rows = 1, blocking.heads
        else:
            fitting = blocking.piece // BROADCAST_ROWS // pitch * BROADCAST_ROWS
            most = maximum(minimum(fitting, blocking.state_rows), BROADCAST_ROWS)
            rows = upper_bound(most)
        share = ceil_div(queries, blocking.chip.family.vector_cores_per_core)
        count = emit.name(maximum(minimum(share, queries - half * share), 0), "own_queries")
        for start, size in self.staging.pieces(count, most, "piece"):
            height = blocking.heads if blocking.is_packed else emit.name(size, "height")
            yield RowPiece(
                VectorEmitter(emit, Room(rows, pitch), height, width, width),
                (emit.name(half * share + start, "query"), size),
                blocking.heads,
                start * blocking.rows_per_query,
                (start // most + first_slot) % PING_PONG,
            )

    def _load(self, piece: RowPiece, source: SSAValue) -> Placed:
        matrix = piece.matrix(self.emit.slot(self.ub["incoming"], piece.slot))
        self.staging.copy(matrix.buffer, piece.within(self.staging, source))
        return matrix

    def _fill_if_no_keys(self, step: Step, piece: RowPiece, product: Placed, number: float) -> None:
        """The cube has then written nothing."""
        if step.has_keys != 1:
            with self.emit.when(equal(step.width, 0)):
                piece.vectors.fill(product, number)

    def _rounded(self, piece: RowPiece, wide: Placed) -> SSAValue:
        narrow = piece.matrix(self.emit.slot(self.ub["outgoing"], piece.slot))
        piece.vectors.cast(narrow, wide)
        return narrow.buffer

    def _state(self, name: str, slot: Index, piece: RowPiece) -> Placed:
        """The piece's part of a buffer that has a number for each row."""
        rows, at = round_up(piece.vectors.height, BROADCAST_ROWS), piece.state_row * F32.size
        part = self.emit.reinterpret(self.emit.slot(self.ub[name], slot), [rows], at=at)
        return Placed(part, Extent.ROWS)
