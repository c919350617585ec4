"""ConfusionTranspose as the vendor runs it: copy a tile in, permute it in UB, and copy it out."""

from __future__ import annotations

from xdsl.ir import Operation

from ascend_dialect.core.elements import FRACTAL_ROWS, I8
from ascend_dialect.core.index import known, round_up, upper_bound
from ascend_dialect.core.layout import ND, Layout
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.hardware.transposes import TensorForm, transpose_scratch_range
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.transpose import PADDED_ROWS, ConfusionTransposeOp
from ascend_dialect.passes.tiling.plan import PING_PONG
from ascend_dialect.passes.tiling.staging import Staging, flip, room_for
from ascend_dialect.passes.tiling.transpose import heads_of, heads_per_fractal, tile_sizes


def expand_with_scratch(staging: Staging, op: Operation, scratch_limit: int) -> None:
    assert isinstance(op, ConfusionTransposeOp)
    emit, scenario, element = staging.emit, op.scenario, element_of(op.output)
    sizes, sides = tile_sizes(staging, op), (scenario.source, scenario.result)
    if not isinstance(width := sizes["D"], int):
        raise CompileError("transpose_scratch needs a static H/N", op)
    scratch_bytes = _scratch_bytes(staging, op, scratch_limit)

    def shape(side: TensorForm, heads: int, rows: int) -> list[int]:
        return [known(x) for x in side.shape({"B": 1, "N": heads, "S": rows, "D": width})]

    def layout(side: TensorForm) -> Layout:
        return PADDED_ROWS if side.layout == ND else side.layout

    group = heads_per_fractal(scenario, width)
    heads = min(group, max(upper_bound(sizes["N"]), 1))
    strip = sum(known(layout(s).capacity(shape(s, heads, FRACTAL_ROWS))) for s in sides)
    strip_bytes = PING_PONG * max(strip, 1) * element.size
    strips = (staging.chip.capacity(Space.UB) - round_up(scratch_bytes, 32)) // strip_bytes
    if strips < 1:
        message = f"16 rows of {heads} heads and {scratch_bytes} B of scratch do not fit in UB"
        raise CompileError(message, op, ["without transpose_scratch, heads of any width fit"])
    most_rows = room_for(sizes["S"], strips * FRACTAL_ROWS, FRACTAL_ROWS)
    in_ub, out_ub = (
        staging.alloc(name, element, shape(side, heads, most_rows), layout(side))
        for name, side in zip(("in_ub", "out_ub"), sides)
    )
    scratch = staging.alloc("scratch", I8, [scratch_bytes], copies=1)
    slot, (source, result) = staging.counter("ub_slot"), (side.axes for side in sides)
    for batch in emit.range(0, sizes["B"], 1, "batch", [slot]):
        for rows in staging.pieces(sizes["S"], most_rows, "row_piece", slot):
            for span in staging.pieces(sizes["N"], heads, "head_piece", slot):
                before, after = emit.slot(in_ub, slot.value), emit.slot(out_ub, slot.value)
                staged = 0, (0, span[1]), (0, rows[1])
                staging.copy(
                    heads_of(staging, before, source, width, *staged),
                    heads_of(staging, op.inputs[0], source, width, batch, span, rows),
                )
                emit.insert(op.on([before], [after, scratch], op.clauses))
                staging.copy(
                    heads_of(staging, op.output, result, width, batch, span, rows),
                    heads_of(staging, after, result, width, *staged),
                )
                flip(slot)


def _scratch_bytes(staging: Staging, op: ConfusionTransposeOp, limit: int) -> int:
    """As much of `limit` as is of use to the whole tensor."""
    whole = staging.shape(staging.emit.place(op.inputs[0]).whole)
    rows = upper_bound(whole[-2])
    least, most = transpose_scratch_range(
        op.scenario.number, [1, 1, rows, 1], element_of(op.output).size
    )
    if limit < least:
        message = f"transpose_scratch is {limit}, but this {op.scenario.name} needs {least} bytes"
        raise CompileError(message, op)
    return min(limit, most)
