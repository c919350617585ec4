"""Tiling `ascend.confusion_transpose`.

Scenarios 1-6 all move the same thing, the S x H/N matrix of each head, and keep its lines. So they
are strided copies, which follow from the axes and the layouts in the table of scenarios.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import gcd, isqrt

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Carried
from ascend_dialect.core.elements import FRACTAL_ROWS, Element
from ascend_dialect.core.index import Index, ceil_div, equal, round_up, upper_bound
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.hardware.transposes import Scenario
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.layouts import matrix_tile
from ascend_dialect.passes.tiling.mover import move_matrix
from ascend_dialect.passes.tiling.plan import GridPlan, Sizes, Variant, shared_tile
from ascend_dialect.passes.tiling.staging import Span, Staging, flip, room_for, stage_bytes

_UNKNOWN_WIDTH = 128
"""What an H/N of `?` counts as when tiles are chosen."""


def heads_per_fractal(scenario: Scenario, width: Index) -> int:
    """The fewest heads that begin and end on a fractal."""
    is_merged = "H" in scenario.source.axes + scenario.result.axes
    return FRACTAL_ROWS // gcd(width, FRACTAL_ROWS) if is_merged and isinstance(width, int) else 1


def _head_tile(
    chip: Chip, element: Element, scenario: Scenario, sizes: Sizes
) -> tuple[int, int, int]:
    """How many heads, and rows and columns of each, to take at a time."""
    width = sizes["D"] if isinstance(sizes["D"], int) else _UNKNOWN_WIDTH
    room, result = 2 * stage_bytes(chip) // element.size, scenario.result
    lines = room // round_up(max(width, 1), FRACTAL_ROWS)
    if result.axes == "BSND" and result.layout.is_blocked:
        heads = FRACTAL_ROWS
    elif result.axes == "BNSD" or result.layout.is_blocked:
        heads = 1
    else:
        # Reads are contiguous along S and writes along N: make both about as long.
        heads = 1 << max(isqrt(lines * FRACTAL_ROWS // max(width, 1)), 1).bit_length() - 1
    is_strips = result.layout.is_blocked and width == sizes["D"] and width % FRACTAL_ROWS == 0
    if not is_strips or upper_bound(sizes["S"]) >= MAX_ELEMENTS:
        heads = room_for(sizes["N"], heads)
        return heads, room_for(sizes["S"], lines // heads, FRACTAL_ROWS), width
    # Both sides are columns of fractals, so a tall, narrow tile takes fewer and longer copies.
    rows = room_for(sizes["S"], room // (heads * FRACTAL_ROWS), FRACTAL_ROWS)
    columns = min(width, room // (heads * rows * FRACTAL_ROWS) * FRACTAL_ROWS)
    return room_for(sizes["N"], heads), rows, columns


class TransposePlan(GridPlan[ConfusionTransposeOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        sides = self.op.scenario.source, self.op.scenario.result
        self.name_axes(shapes, *([("N", "D") if a == "H" else a for a in s.axes] for s in sides))

    @property
    def spares_padding(self) -> bool:
        return True

    def variants(self, sizes: Sizes) -> list[Variant]:
        scenario, element = self.op.scenario, element_of(self.op.output)
        if not scenario.has_heads:
            tile = matrix_tile(self, element, sizes, "RC", transposes=True)
            return [Variant(tile)]
        heads, most, _ = _head_tile(self.chip, element, scenario, sizes)
        heads = round_up(heads, heads_per_fractal(scenario, sizes["D"]))
        others = sizes["B"] * ceil_div(sizes["N"], heads)
        tile = {
            "B": 1,
            "N": heads,
            "S": shared_tile(sizes["S"], most, FRACTAL_ROWS, self.cores, others),
        }
        order = sorted(tile, key=scenario.result.axes.replace("H", "N").index)
        general = Variant({axis: tile[axis] for axis in order})
        width = sizes["D"]
        if isinstance(width, int) or "H" not in scenario.source.axes + scenario.result.axes:
            return [general]
        aligned = {"D": width // FRACTAL_ROWS * FRACTAL_ROWS}
        return [
            general,
            replace(general, condition=equal(width % FRACTAL_ROWS, 0), refined=aligned),
        ]


def tile_sizes(staging: Staging, op: ConfusionTransposeOp) -> dict[str, Index]:
    return op.scenario.sizes(staging.shape(op.inputs[0]), staging.shape(op.output))


def heads_of(
    staging: Staging,
    tile: SSAValue,
    axes: str,
    width: Index,
    batch: Index,
    heads: Index | Span,
    rows: Span,
    columns: Span | None = None,
) -> SSAValue:
    """Some rows of some heads. One head, given by its position, is a matrix.

    Where heads are merged, only a lone one can be narrowed to `columns`.
    """
    start, length = columns or (0, width)
    first, count = heads if isinstance(heads, tuple) else (heads, 1)
    subscripts = {
        "B": batch,
        "N": heads,
        "S": rows,
        "D": (start, length),
        "H": (first * width + start, count * length),
    }
    return staging.part(tile, *(subscripts[axis] for axis in axes))


def expand(staging: Staging, op: ConfusionTransposeOp) -> None:
    emit, source, slot = staging.emit, op.inputs[0], staging.counter("ub_slot")
    scenario = op.scenario
    if not scenario.has_heads:
        return move_matrix(staging, op.output, source, slot, transposed=True)
    sizes = tile_sizes(staging, op)
    for batch in emit.range(0, sizes["B"], 1, "batch", [slot]):
        if _moves_whole_heads(staging, op, sizes):
            _move_heads_together(staging, op, sizes, batch, slot)
            continue
        for head in emit.range(0, sizes["N"], 1, "head", [slot]):
            to, matrix = (
                heads_of(staging, tile, side.axes, sizes["D"], batch, head, (0, sizes["S"]))
                for tile, side in ((op.output, scenario.result), (source, scenario.source))
            )
            move_matrix(staging, to, matrix, slot)


def _moves_whole_heads(staging: Staging, op: ConfusionTransposeOp, sizes: Sizes) -> bool:
    """Whether no head starts inside a block, and 16 rows of a group of heads fit in a tile."""
    width, element, result = sizes["D"], element_of(op.output), op.scenario.result
    if not isinstance(width, int) or width == 0:
        return False
    for tile, side in zip(op.operands, (op.scenario.source, result)):
        lines = staging.emit.view(tile).axes[-1]
        is_aligned = "H" not in side.axes or width % FRACTAL_ROWS == 0
        if lines.block and not (is_aligned and lines.breaks_only_at(FRACTAL_ROWS)):
            return False
    heads, rows, columns = _head_tile(staging.chip, element, op.scenario, sizes)
    if result.axes == "BSND" and result.layout.is_blocked:
        heads = round_up(heads, FRACTAL_ROWS)
    size = heads * rows * round_up(columns, FRACTAL_ROWS) * element.size
    return size <= 2 * stage_bytes(staging.chip)


def _move_heads_together(
    staging: Staging, op: ConfusionTransposeOp, sizes: Sizes, batch: Index, slot: Carried
) -> None:
    """Collect several heads in UB, laid out as the result, and write them out together."""
    emit, scenario, element, width = staging.emit, op.scenario, element_of(op.output), sizes["D"]
    most_heads, most_rows, most_columns = _head_tile(staging.chip, element, scenario, sizes)
    pitch = round_up(most_columns, element.c0)
    into, source = scenario.result.axes, scenario.source.axes
    # Every head starts on a block of UB, so heads that are not whole blocks cannot be merged there.
    in_ub = (
        scenario.result
        if pitch == most_columns
        else replace(scenario.result, axes=into.replace("H", "ND"))
    )
    shape = in_ub.shape({"B": 1, "N": most_heads, "S": most_rows, "D": pitch})
    heads_ub = staging.alloc("heads_ub", element, [*map(upper_bound, shape)], in_ub.layout)
    for rows in staging.pieces(sizes["S"], most_rows, "row_piece", slot):
        for first, count in staging.pieces(sizes["N"], most_heads, "head_piece", slot):
            for columns in staging.pieces(width, most_columns, "column_piece", slot):
                buffer, part = emit.slot(heads_ub, slot.value), {"rows": rows, "columns": columns}
                staged = partial(
                    heads_of, staging, buffer, in_ub.axes, columns[1], 0, rows=(0, rows[1])
                )
                read = partial(heads_of, staging, op.inputs[0], source, width, batch, **part)
                written = partial(heads_of, staging, op.output, into, width, batch, **part)
                for head in emit.range(0, count, 1, "head"):
                    matrix = read(first + head)
                    staging.copy(staged(head), matrix)
                if in_ub.axes == into:
                    staging.copy(written((first, count)), staged((0, count)))
                else:
                    for head in emit.range(0, count, 1, "head"):
                        staging.copy(written(first + head), staged(head))
                flip(slot)
