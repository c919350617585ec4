"""A row operator across the cores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.elements import FRACTAL_BYTES, I32, Element
from ascend_dialect.core.index import (
    Index,
    all_of,
    at_most,
    ceil_div,
    maximum,
    minimum,
    product,
)
from ascend_dialect.core.layout import Layout, View
from ascend_dialect.ops.attributes import element_of, layout_of
from ascend_dialect.ops.operators.broadcasting import Alignment
from ascend_dialect.ops.operators.map import MapOp, RowOperator
from ascend_dialect.ops.operators.regions import Computation
from ascend_dialect.ops.shapes import Requirement, Shape, ShapeRules
from ascend_dialect.passes.tiling.plan import (
    AxisName,
    GridPlan,
    Sizes,
    Variant,
    leading_axes,
    shared_tile,
    strided_view,
    zeroings_of,
)
from ascend_dialect.passes.tiling.rows.pieces import LANES, MATRIX_COLUMNS, PieceChooser

_SHORTER_ROWS = (2048, 512, LANES)
"""Rows of unknown length have a variant for each of these, in which several share a piece."""


def operand_axes(alignment: Alignment, names: Mapping[int, str]) -> list[AxisName]:
    """An operand as a kernel sees it: only the named axes along which it varies.

    One that varies along neither `m` nor `n` ends in an axis of size 1, so no tile has rank 0.
    """
    axes = [name for axis, name in names.items() if axis in alignment.varying]
    return [*axes] if {"m", "n"} & {*axes} else [*axes, 1]


def map_on_tiles(
    computation: Computation,
    axes: Sequence[Sequence[AxisName]],
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
) -> MapOp:
    """`axes` are the `operand_axes` of the inputs."""
    per_row = tuple(number for number, names in enumerate(axes) if names[-1] == "m")
    return MapOp.computing(replace(computation, per_row=per_row), inputs, outputs)


class RowPlan(GridPlan[RowOperator]):
    """A pointwise operator is flattened, unless it is strided or must spare its padding.

    Any other keeps the axes `batch..., m, n`, after merging
    neighbours along which the same operands vary: a softmax of [B, H, S, D] has B*H*S rows."""

    def describe(self, shapes: Sequence[Shape]) -> None:
        op = self.op
        self.chooser = PieceChooser(op)
        self._views = [strided_view(operand) for operand in op.operands]
        self._spares_padding = any(zeroings_of(op, x) for x in op.outputs) and all(
            _lines_are_blocks(layout_of(x), element_of(x)) for x in op.operands
        )
        if self._spares_padding:
            return self._describe_matrices(shapes[-1])
        if op.is_pointwise and not any(self._views):
            return self.flatten(shapes, "length")
        alignments = [*op.input_alignments, *op.result_alignments]
        domain = op.domain(shapes[: len(op.inputs)], ShapeRules())
        groups = _merged_axes(alignments, self._views, len(domain), self.chooser.needs_whole_rows)
        self.batch = leading_axes(groups)
        names = [*self.batch, "m", "n"][-len(groups) :]
        self.sizes = {
            name: product(domain[axis] for axis in group) for name, group in zip(names, groups)
        }
        named = {group[0]: name for name, group in zip(names, groups)}
        self.axes = [operand_axes(alignment, named) for alignment in alignments]
        self._innermost = {name: group[-1] for name, group in zip(names, groups)}

    def _describe_matrices(self, shape: Shape) -> None:
        """A pointwise operator on blocked matrices, seen so that their lines are rows."""
        *batch, m, n = shape
        if not self.layouts[0].order.is_row_major:
            self.layouts[:] = [layout.transposed() for layout in self.layouts]
            m, n = n, m
        self.batch, self.sizes = ["batch"], {"batch": product(batch), "m": m, "n": n}
        self.axes = [[*self.sizes]] * len(self.layouts)

    @property
    def spares_padding(self) -> bool:
        return self._spares_padding

    def strides(self, operand: int) -> Sequence[Index] | None:
        if (view := self._views[operand]) is None:
            return None
        alignment = [*self.op.input_alignments, *self.op.result_alignments][operand]
        axes = dict(zip(alignment.axes, view.axes))
        return [
            axes[self._innermost[name]].stride if isinstance(name, str) else 1
            for name in self.axes[operand]
        ]

    def variants(self, sizes: Sizes) -> list[Variant]:
        if "length" in sizes:
            most = self.chooser.choose(1, sizes["length"]).pitch
            unit = FRACTAL_BYTES // element_of(self.op.output).size
            most = max(most // unit, 1) * unit
            return [Variant({"length": shared_tile(sizes["length"], most, unit, self.cores)})]
        general, n = self._variant(sizes), sizes["n"]
        if isinstance(n, int) or not self.chooser.needs_whole_rows:
            return [general]
        longest = self.chooser.longest_resident_row()
        variants = [general]
        for most in (longest, *(length for length in _SHORTER_ROWS if length < longest)):
            refined = {"n": maximum(minimum(n, most), 1)}
            condition = all_of(at_most(1, n), at_most(n, most))
            variant = self._variant({**sizes, **refined})
            variants.append(replace(variant, condition=condition, refined=refined))
        return variants

    def _variant(self, sizes: Sizes) -> Variant:
        piece = self.chooser.choose(sizes.get("m", 1), sizes["n"])
        m, n, tasks = sizes.get("m", 1), sizes["n"], product(sizes[axis] for axis in self.batch)
        tile: dict[str, Index] = {}
        if not self.chooser.needs_whole_rows:
            # A few long rows are cut finer, so that every core has a share of them.
            unit, others = min(piece.pitch, MATRIX_COLUMNS), tasks * ceil_div(m, piece.rows)
            is_fixed = piece.pitch == unit
            tile["n"] = unit if is_fixed else shared_tile(n, piece.pitch, unit, self.cores, others)
            tasks *= ceil_div(n, tile["n"])
        if "m" in sizes:
            tile = {"m": shared_tile(m, piece.rows, 1, self.cores, tasks), **tile}
        return Variant(tile, each=self.batch)

    def requirements(self) -> list[Requirement]:
        n = self.sizes.get("n", 0)
        if isinstance(n, int) or not self.chooser.needs_row_length:
            return []
        message = "a mean takes rows of under 2^31 elements, but these have {}"
        return [Requirement(at_most(n, int(I32.largest)), message, (n,))]

    def has_work(self, variant: Variant, sizes: Sizes) -> Index:
        """Even an empty row has a sum."""
        return 1

    def emit_tile(self, emit: Emitter, variant: Variant, tiles: Sequence[SSAValue]) -> None:
        count = len(self.op.inputs)
        emit.insert(
            map_on_tiles(self.op.computation, self.axes[:count], tiles[:count], tiles[count:])
        )


def _lines_are_blocks(layout: Layout, element: Element) -> bool:
    return layout.block[layout.order.is_row_major] % element.c0 == 0


def _merged_axes(
    alignments: Sequence[Alignment], views: Sequence[View | None], rank: int, keeps_rows: bool
) -> list[list[int]]:
    """The domain's axes in groups, without those of size 1. There is at least one group."""
    groups: list[list[int]] = []
    previous: list[bool] = []
    for axis in range(rank):
        pattern = [axis in alignment.varying for alignment in alignments]
        is_row = keeps_rows and axis == rank - 1
        continues = pattern == previous and all(
            view is None or _continues(view, alignment, groups[-1][-1], axis)
            for view, alignment in zip(views, alignments)
        )
        if is_row or (any(pattern) and not continues):
            groups.append([axis])
            previous = pattern
        elif any(pattern):
            groups[-1].append(axis)
    return groups or [[rank - 1]]


def _continues(view: View, alignment: Alignment, outer: int, inner: int) -> bool:
    """Whether a strided operand is evenly spaced along two axes of the domain, taken as one."""
    if inner not in alignment.varying:
        return True
    axes = dict(zip(alignment.axes, view.axes))
    return axes[outer].stride == axes[inner].stride * axes[inner].size
