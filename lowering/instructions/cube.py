"""Copies into L0A and L0B, as LoadData, and out of L0C, as Fixpipe.

LoadData moves a strided sequence of fractals, and a tile is a grid of them. So the grid's longer
side becomes the instruction's `repeat`, and the other a loop. For example, a 32x128 f16 tile is
2x8 fractals: two instructions that repeat 8 times. LoadDataV2 takes the whole grid at once.
"""

from __future__ import annotations

from ascend_dialect.builder.runs import line_axis
from ascend_dialect.core.elements import BF16, F16, FRACTAL_ROWS
from ascend_dialect.core.index import (
    Index,
    at_most,
    ceil_div,
    is_multiple,
    round_up,
    select,
    upper_bound,
)
from ascend_dialect.core.layout import ND, Layout, Order
from ascend_dialect.hardware.chips import Space
from ascend_dialect.lowering.instructions.tiles import Copy, Dim, batches
from ascend_dialect.ops.attributes import layout_of
from ascend_dialect.ops.instructions.fixpipe import FixpipeOp
from ascend_dialect.ops.instructions.loads import LoadDataOp, LoadDataTransposeOp, LoadDataV2Op


def load(copy: Copy) -> None:
    """From L1 to L0A or L0B. B is treated as its transpose, so axis 1 is K for both."""
    copy.require_matrix()
    for tile in (copy.to, copy.source):
        layout = layout_of(tile.buffer)
        is_fractal = layout.is_blocked and layout == Layout.of(layout.order, tile.element)
        copy.require(is_fractal, "both must be laid out in fractals")
    copy = copy if copy.to.space is Space.L0A else copy.transposed()
    c0, transposes = copy.to.element.c0, line_axis(copy.source.view) != 1
    # The unit of a move is a fractal. A transposing move takes a square instead, which is two
    # fractals unless the elements have 16 bits.
    unit = (max(FRACTAL_ROWS, c0),) * 2 if transposes else (FRACTAL_ROWS, c0)
    starts = (
        (axis.start, side) for t in (copy.to, copy.source) for axis, side in zip(t.view.axes, unit)
    )
    copy.require(all(is_multiple(*pair) for pair in starts), "the tiles must start on a fractal")
    if copy.chip.family.has_load_data_v2:
        return _load_v2(copy, transposes, unit)
    fractal = FRACTAL_ROWS * c0
    dims = (
        Dim(
            ceil_div(size, side),
            copy.to.step(axis, side) // fractal,
            copy.source.step(axis, side) // fractal,
        )
        for axis, (size, side) in enumerate(zip(copy.shape, unit))
    )
    outer, inner = sorted(dims, key=lambda dim: upper_bound(dim.count))
    fields = {"repeat": inner.count, "src_stride": inner.source, "dst_gap": inner.to - 1}
    kind, modes = LoadDataOp, ["transpose"] if transposes else []
    if transposes and c0 != FRACTAL_ROWS:
        halves = (0, 1, FRACTAL_ROWS) if c0 > FRACTAL_ROWS else (1, 0, c0)
        copy.require(
            copy.source.step(*halves[1:]) == fractal,
            "the two fractals of each square must be neighbours",
        )
        kind, modes = LoadDataTransposeOp, []
        fields["src_stride"] = inner.source // 2
        fields["dst_fractal_gap"] = copy.to.step(halves[0], halves[2]) // fractal - 1
    (to, to_start), (source, source_start) = copy.to.at(0, 0), copy.source.at(0, 0)
    for step in copy.emit.range(0, outer.count, 1, "strip"):
        copy.emit.instruction(
            kind,
            (to, to_start + step * outer.to * fractal),
            (source, source_start + step * outer.source * fractal),
            modes=modes,
            **fields,
        )


def _load_v2(copy: Copy, transposes: bool, unit: tuple[int, ...]) -> None:
    c0, source = copy.to.element.c0, copy.source.transposed() if transposes else copy.source
    fractal = FRACTAL_ROWS * c0
    copy.require(source.step(0, FRACTAL_ROWS) == fractal, "the source must be NZ or ZN")
    rows, columns = [round_up(size, side) for size, side in zip(copy.shape, unit)][
        :: -1 if transposes else 1
    ]
    copy.emit.instruction(
        LoadDataV2Op,
        copy.to.at(0, 0),
        copy.source.at(0, 0),
        modes=["transpose"] if transposes else [],
        m_step=rows // FRACTAL_ROWS,
        k_step=columns // c0,
        src_stride=source.step(1, c0) // fractal,
        dst_stride=copy.to.step(1, c0) // fractal,
    )


def fixpipe(copy: Copy, relu: bool) -> None:
    """From L0C to an ND or NZ tile, rounding to the destination's element type."""
    copy.require_matrix()
    (m, n), to, layout = copy.shape, copy.to, layout_of(copy.to.buffer)
    copy.require(line_axis(to.view) == 1 or n == 1, "Fixpipe cannot transpose")
    modes = {F16: ["F322F16"], BF16: ["F322BF16"]}.get(to.element, []) + ["relu"] * relu
    if to.space is Space.L1 and not copy.chip.family.cube.stores_any_form_in_l1:
        is_legal = layout != ND and to.element.size < 4
        copy.require(is_legal, f"{copy.chip.name} stores only 16-bit NZ tiles from L0C in L1")
    stride: Index = to.view.axes[0].stride
    if layout != ND:
        width = layout.block[1]
        is_fractal = layout.order is Order.NZ and width in (FRACTAL_ROWS, to.element.c0)
        copy.require(is_fractal, "the destination must be ND or NZ")
        copy.require(is_multiple(to.view.axes[1].start, width), "it must start on a fractal")
        modes += ["nz"] if width == FRACTAL_ROWS else ["nz", "channel_split"]
        n, stride = round_up(n, width), to.step(1, width)
        stride //= to.element.c0 if copy.chip.family.fixpipe_strides_in_blocks else 1
    fits = at_most(stride, FixpipeOp.field("dst_stride").high) if layout == ND else 1
    for row, count in batches(copy.emit, m, copy.chip.family.max_fixpipe_rows, fits):
        copy.emit.instruction(
            FixpipeOp,
            to.at(row, 0),
            copy.source.at(row, 0),
            modes=modes,
            m=count,
            n=n,
            src_stride=copy.source.step(1, FRACTAL_ROWS) // FRACTAL_ROWS,
            dst_stride=select(fits, stride, 1),
        )
