"""Attention across the cores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.elements import FRACTAL_ROWS
from ascend_dialect.core.index import (
    Index,
    at_most,
    ceil_div,
    maximum,
    minimum,
    product,
)
from ascend_dialect.core.swizzle import swizzle
from ascend_dialect.errors import CompileError
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.operators.attention import LARGEST_TILE, AttentionOp, part_keys
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.attention.blocking import MOST_PACKED_HEADS, Blocking
from ascend_dialect.passes.tiling.plan import (
    AxisName,
    GridPlan,
    Sizes,
    Variant,
    Window,
    edge_size,
    grid_position,
    shared_tile,
    unravel,
)

_SCORE_AXES = "batch", "heads", "queries", "keys"
_PACKED_QUERIES = LARGEST_TILE[0] // MOST_PACKED_HEADS
_FEWEST_ROWS = 2 * FRACTAL_ROWS
"""Queries are cut no finer to fill the cores, as each task reads all of its keys."""


def _packed_heads(heads: Index, kv_heads: Index) -> int:
    """How many heads a task packs, if the queries are short."""
    if not (isinstance(heads, int) and isinstance(kv_heads, int)):
        return 1
    return max(count for count in range(1, MOST_PACKED_HEADS + 1) if heads // kv_heads % count == 0)


def _longest_packed(heads: int) -> int:
    """Up to so many queries, packing gives a task at least twice the rows."""
    return heads * _PACKED_QUERIES // 2


def few_tasks(op: AttentionOp) -> int | None:
    """The number of tasks, if it is static and the queries are too few to be cut any finer."""
    (batch, heads, queries, _), kv_heads = shape_of(op.inputs[0]), shape_of(op.inputs[1])[1]
    if batch is None or heads is None or kv_heads is None or queries is None:
        return None
    is_few = queries <= _PACKED_QUERIES
    return batch * heads // _packed_heads(heads, kv_heads) if is_few else None


def _static_or(size: Index, otherwise: int) -> int:
    """The host and the kernel bound a `?` differently, but must come to the same workspace."""
    return size if isinstance(size, int) else otherwise


class AttentionPlan(GridPlan[AttentionOp]):
    KIND: ClassVar = KernelKind.MIX

    def describe(self, shapes: Sequence[Shape]) -> None:
        op = self.op
        (depth, width), rows, keys = op.head_sizes, _SCORE_AXES[:3], ("batch", "kv_heads", "keys")
        self.parts = [] if op.partial is None else ["part"]
        axes: list[list[AxisName]] = [[*rows, depth], [*keys, depth], [*keys, width]]
        if op.mask is not None:
            *outer, _ = shape = shape_of(op.mask)
            names = zip(_SCORE_AXES[-len(shape) :], outer)
            axes.append([*(1 if size == 1 else name for name, size in names), "keys"])
        self.name_axes(shapes, *axes, [*self.parts, *rows, op.result_width])

    def variants(self, sizes: Sizes) -> list[Variant]:
        queries, heads = sizes["queries"], _packed_heads(sizes["heads"], sizes["kv_heads"])
        is_short = 0 if heads == 1 else at_most(queries, _longest_packed(heads))
        if heads == 1 or isinstance(queries, int):
            return [self._variant(sizes, heads if is_short == 1 else 1)]
        return [self._variant(sizes, 1), replace(self._variant(sizes, heads), condition=is_short)]

    def _variant(self, sizes: Sizes, heads: int) -> Variant:
        op, queries = self.op, sizes["queries"]
        most = (op.tile_sizes or LARGEST_TILE)[0] // heads
        tile: Index = most if heads == 1 else min(most, _PACKED_QUERIES)
        if heads == 1 and op.tile_sizes is None:
            others = product(sizes[axis] for axis in (*self.parts, "batch", "heads"))
            tile = shared_tile(queries, most, _FEWEST_ROWS, self.cores, others)
        if isinstance(queries, int):
            tile = minimum(tile, max(queries, 1))
        rows = heads * _static_or(tile, min(_static_or(queries, most), most))
        keys = _static_or(part_keys(sizes["keys"], op.parts), LARGEST_TILE[1])
        blocking = Blocking.largest(op, rows, keys, heads)
        if op.tile_sizes is not None:
            blocking = replace(blocking, keys=op.tile_sizes[1])
            if not blocking.fits:
                most = Blocking.largest(op, rows, blocking.keys, heads).keys
                message = f"tile {list(op.tile_sizes)} does not fit on {self.chip.name}"
                raise CompileError(message, op, [f"{most} keys do"])
        return Variant(
            {"heads": heads, "queries": tile},
            each=[*self.parts, "batch"],
            clauses=op.tile_clauses(blocking.rows, blocking.keys),
            workspace_bytes=blocking.ring_offsets[-1],
        )

    def emit_tasks(
        self, emit: Emitter, variant: Variant, sizes: Sizes, buffers: Sequence[SSAValue]
    ) -> None:
        block, blocks = grid_position(emit)
        tasks = emit.name(self.tasks(variant, sizes), "tasks")
        for task in emit.range(block, tasks, blocks, "task"):
            *inputs, result = self.tiles(emit, variant, sizes, buffers, task)
            emit.insert(self.op.on(inputs, [result, buffers[-1]], variant.clauses))

    def windows(
        self, emit: Emitter, variant: Variant, sizes: Sizes, task: Index
    ) -> dict[str, Window]:
        """Under `causal`, later queries see more keys. So that no core is left with the long
        tasks, each takes all the queries of a head for as long as there are heads for all."""
        packed, tile, queries = variant.tile["heads"], variant.tile["queries"], sizes["queries"]
        outer = [*(sizes[axis] for axis in variant.each), sizes["heads"] // packed]
        tiles = ceil_div(queries, tile)
        if self.op.is_causal and tiles != 1:
            position, row = swizzle(task, product(outer), tiles, self.cores, 0, emit.name)
        else:
            position, row = unravel(task, [product(outer), tiles])
        *place, pack = unravel(position, outer)
        head, first = emit.name(pack * packed, "head"), emit.name(row * tile, "query0")
        count = emit.name(queries if tiles == 1 else edge_size(queries, first, tile), "queries")
        group = maximum(sizes["heads"] // maximum(sizes["kv_heads"], 1), 1)
        windows: dict[str, Window] = {
            axis: (emit.name(at, axis), 1) for axis, at in zip(variant.each, place)
        }
        windows |= {"heads": (head, packed), "queries": (first, count)}
        windows["kv_heads"] = emit.name(head // group, "kv_head"), 1
        keys = sizes["keys"]
        if self.parts:
            length = part_keys(keys, self.op.parts)
            start = emit.name(minimum(place[0] * length, keys), "key0")
            windows["keys"] = start, emit.name(minimum(length, keys - start), "keys")
        elif self.op.is_causal and tiles != 1:
            # The tile's last query lines up with the last key that it sees, so it is causal too.
            seen = minimum(keys - queries + first + count, keys)
            windows["keys"] = 0, emit.name(maximum(seen, int(keys == queries)), "keys")
        return windows
