"""The sizes of a step, and the memory that they take."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import NamedTuple

from ascend_dialect.core.elements import BLOCK_BYTES, F16, F32, FRACTAL_ROWS, UI8, Element
from ascend_dialect.core.index import ceil_div, round_up
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.attention import LARGEST_TILE, AttentionOp
from ascend_dialect.ops.operators.terms import I1
from ascend_dialect.passes.tiling.plan import PING_PONG
from ascend_dialect.passes.tiling.ring import TO_CUBE, RingLayout
from ascend_dialect.passes.tiling.rows.pieces import BROADCAST_ROWS, LANES

MOST_PACKED_HEADS = 16
_PIECE_ELEMENTS = (8192, 4096, 2048)
"""Best first. The first is CATLASS's."""


class UbBuffer(NamedTuple):
    element: Element
    shape: tuple[int, ...]
    copies: int = 1

    @property
    def byte_count(self) -> int:
        return self.element.size * prod(self.shape) * self.copies


@dataclass(frozen=True)
class Blocking:
    """A step multiplies up to `rows` rows of Q with up to `keys` keys.

    Short queries would leave most rows empty, and read a shared KV head again for each head that
    shares it. So a task may *pack* several `heads`: its rows are then each query's heads in turn.
    A vector core takes its rows through UB in *pieces*, which are queries of the one head, or the
    heads of one query.
    """

    op: AttentionOp
    rows: int
    keys: int
    heads: int = 1

    @staticmethod
    def largest(op: AttentionOp, rows: int, keys: int, heads: int) -> Blocking:
        """The largest that fits, for tasks of up to so many rows and keys."""
        rows = min(round_up(max(rows, 1), FRACTAL_ROWS), LARGEST_TILE[0])
        blocking = Blocking(op, rows, min(round_up(max(keys, 1), LANES), LARGEST_TILE[1]), heads)
        while blocking.keys > LANES and not blocking.fits:
            blocking = replace(blocking, keys=round_up(blocking.keys // 2, LANES))
        return blocking

    @cached_property
    def chip(self) -> Chip:
        return chip_of(self.op)

    @property
    def element(self) -> Element:
        return element_of(self.op.inputs[0])

    @property
    def is_packed(self) -> bool:
        return self.heads > 1

    @property
    def queries(self) -> int:
        return self.rows // self.heads

    @property
    def fits(self) -> bool:
        return self._l1_bytes(1) <= self.chip.capacity(Space.L1) and self._fits_ub(self.piece)

    # The cube

    @property
    def l1_shapes(self) -> dict[str, tuple[int, int]]:
        depth, width = (round_up(size, FRACTAL_ROWS) for size in self.op.head_sizes)
        rows, keys = self.rows, self.keys
        return {"q": (rows, depth), "k": (keys, depth), "weights": (rows, keys), "v": (keys, width)}

    @property
    def l1_copies(self) -> int:
        """One is enough to keep the loads going, as the two products take turns."""
        return PING_PONG if self._l1_bytes(PING_PONG) <= self.chip.capacity(Space.L1) else 1

    def _l1_bytes(self, copies: int) -> int:
        return copies * self.element.size * sum(map(prod, self.l1_shapes.values()))

    # Between the cube and the vector cores

    @property
    def rings(self) -> dict[str, RingLayout]:
        scores = RingLayout(F32, (self.rows, self.keys), self.chip.cores)
        weights = replace(scores, element=self.element, flow=TO_CUBE, first_flag=scores.end_flag)
        outputs = replace(scores, tile=(self.rows, self.output_pitch), first_flag=weights.end_flag)
        return {"scores": scores, "weights": weights, "outputs": outputs}

    @property
    def ring_offsets(self) -> list[int]:
        """In the workspace. The last is where they end."""
        return list(accumulate((ring.byte_count for ring in self.rings.values()), initial=0))

    # The vector cores

    @property
    def output_pitch(self) -> int:
        width = self.op.head_sizes[1]
        return round_up(width, LANES if width > LANES else self.element.c0)

    @property
    def rows_per_query(self) -> int:
        """In a vector core's running state, where each piece starts on a block."""
        return round_up(self.heads, BROADCAST_ROWS) if self.is_packed else 1

    @property
    def state_rows(self) -> int:
        queries = ceil_div(self.queries, self.chip.family.vector_cores_per_core)
        return round_up(queries * self.rows_per_query, BROADCAST_ROWS)

    @property
    def mask_has_rows(self) -> bool:
        """Whether the mask differs between the rows of a piece."""
        shape = () if self.op.mask is None else shape_of(self.op.mask)
        return (1, 1, 1, *shape)[-3 if self.is_packed else -2] != 1

    @cached_property
    def piece(self) -> int:
        """The most elements in one."""
        least = round_up(self.heads, BROADCAST_ROWS) * max(self.keys, self.output_pitch)
        sizes = (size for size in _PIECE_ELEMENTS if size >= least and self._fits_ub(size))
        return next(sizes, least)

    def _fits_ub(self, piece: int) -> bool:
        room = self.chip.capacity(Space.UB) - self.chip.family.reserved_ub_bytes
        return sum(buffer.byte_count for buffer in self.ub_buffers(piece).values()) <= room

    def ub_buffers(self, piece: int) -> dict[str, UbBuffer]:
        rows = self.state_rows
        per_row = UbBuffer(F32, (rows,), PING_PONG)
        buffers = {
            "incoming": UbBuffer(F32, (piece,), PING_PONG),
            "outgoing": UbBuffer(self.element, (piece,), PING_PONG),
            "partials": UbBuffer(F32, (rows, LANES)),
            "blocks": UbBuffer(F32, (rows, F32.c0)),
            "peaks": per_row,
            "totals": per_row,
            "decays": per_row,
            "running": UbBuffer(F32, (rows * self.output_pitch,)),
            "bits": UbBuffer(UI8, (round_up(max(piece, rows * LANES) // 8, BLOCK_BYTES),)),
        }
        if self.op.is_causal:
            buffers["distances"] = UbBuffer(F32, (LANES if self.is_packed else rows * LANES,))
        if self.op.mask is None:
            return buffers
        element, shape = element_of(self.op.mask), (piece if self.mask_has_rows else self.keys,)
        buffers["mask"] = UbBuffer(element, shape, PING_PONG)
        if element == I1:
            buffers["mask_f16"] = UbBuffer(F16, (round_up(shape[0], 2 * LANES),))
        if element != F32 and not (element == I1 and self.mask_has_rows):
            buffers["mask_f32"] = UbBuffer(F32, shape)
        return buffers
