"""How an operator is cut into tasks for the cores.

An operator names the axes of its operands and says how far to cut each. That is all that
`ascend-tile-grid` needs to build its kernel, its tiling function and its loop over tiles.
Operators of one `Form` share a kernel, so a plan reads no more of the host than `sharing.py` lists.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeAlias, TypeVar

from xdsl.ir import Attribute, Operation, SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.builder.tracer import SizeTracer
from ascend_dialect.core.index import (
    Index,
    all_of,
    ceil_div,
    is_multiple,
    less,
    maximum,
    minimum,
    product,
    select,
)
from ascend_dialect.core.layout import ND, Layout, View
from ascend_dialect.core.strides import strides_of
from ascend_dialect.core.swizzle import swizzle
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.attributes import layout_of
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.shapes import Requirement, Shape
from ascend_dialect.ops.structure.buffers import StridedOp
from ascend_dialect.ops.structure.launch import BlockIdxOp, BlockNumOp
from ascend_dialect.ops.structure.tiles import ZeroPaddingOp

Op = TypeVar("Op", bound=Operation)

PING_PONG = 2
"""Copies of each tile on chip: one is filled while the other is used."""

Sizes = Mapping[str, Index]
AxisName = str | int | tuple[str, ...]
"""A named size, a fixed one, or several merged into one axis, of which only the first is cut."""
Window: TypeAlias = "Index | tuple[Index, Index]"
"""A position, or a start and a size."""


@dataclass(frozen=True)
class Variant:
    """One way to cut an operator. Axes that it does not name stay whole."""

    tile: Sizes
    """Outermost first."""
    each: Sequence[str] = ()
    """Axes outside those, taken one position at a time."""
    swizzle: Sequence[int] | None = None
    """The order of the tiles of two axes."""
    clauses: Mapping[str, Attribute] | None = None
    """For the operator on a tile; None keeps those of the whole operator."""
    condition: Index = 1
    """The host chooses the last variant whose condition holds."""
    refined: Sizes = field(default_factory=dict[str, Index])
    """Sizes clamped to what the condition implies, so that the kernel's analyses see that."""
    workspace_bytes: int = 0


class GridPlan(ABC, Generic[Op]):
    KIND: ClassVar[KernelKind] = KernelKind.VECTOR

    axes: Sequence[Sequence[AxisName]]
    """The axes of each operand, as the kernel views it."""
    sizes: dict[str, Index]
    """The size of each named axis, on the host. Those that are not static are the tiling data."""

    def __init__(self, op: Op, shapes: Sequence[Shape]) -> None:
        self.op, self.chip = op, chip_of(op)
        self.layouts: list[Layout] = [layout_of(operand) for operand in op.operands]
        self.describe(shapes)

    @abstractmethod
    def describe(self, shapes: Sequence[Shape]) -> None:
        """Call `name_axes` or `flatten`."""

    def variants(self, sizes: Sizes) -> list[Variant]:
        """By tiling key. Called with the host's sizes, and again with the kernel's."""
        return [Variant({})]

    def requirements(self) -> list[Requirement]:
        """Limits of this kernel on the host's sizes."""
        return []

    def strides(self, operand: int) -> Sequence[Index] | None:
        """On the host, along the `axes` of an operand. None for one that its layout describes."""
        view = strided_view(self.op.operands[operand])
        return None if view is None else strides_of(view)

    def name_axes(self, shapes: Sequence[Shape], *axes: Sequence[AxisName]) -> None:
        self.axes, self.sizes = axes, {}
        for names, shape in zip(axes, shapes, strict=True):
            for name, size in zip(names, shape, strict=True):
                if isinstance(name, str) and (name not in self.sizes or isinstance(size, int)):
                    self.sizes[name] = size

    def flatten(self, shapes: Sequence[Shape], *axes: AxisName) -> None:
        """See each operand as its stored elements, padding included, along the axis `length`."""
        self.axes = [axes] * len(shapes)
        self.sizes = {"length": self.layouts[-1].capacity(shapes[-1])}
        self.layouts = [ND] * len(shapes)

    @property
    def kind(self) -> KernelKind:
        return self.KIND

    @property
    def spares_padding(self) -> bool:
        """Whether no task writes the result's padding, so that any core may zero it meanwhile."""
        return False

    @property
    def cores(self) -> int:
        return self.chip.vector_cores if self.kind is KernelKind.VECTOR else self.chip.cores

    def shape(self, operand: int, sizes: Sizes) -> Shape:
        return tuple(_extent(axis, sizes) for axis in self.axes[operand])

    def tasks(self, variant: Variant, sizes: Sizes) -> Index:
        return select(self.has_work(variant, sizes), product(_counts(variant, sizes).values()), 0)

    def has_work(self, variant: Variant, sizes: Sizes) -> Index:
        """Whether the result is not empty along any axis that stays whole."""
        cut = _counts(variant, sizes)
        return all_of(*(less(0, _extent(axis, sizes)) for axis in self.axes[-1] if axis not in cut))

    def emit_tasks(
        self, emit: Emitter, variant: Variant, sizes: Sizes, buffers: Sequence[SSAValue]
    ) -> None:
        """`buffers` are the operands, and then the workspace."""
        block, blocks = grid_position(emit)
        for task in emit.range(
            block, emit.name(self.tasks(variant, sizes), "tasks"), blocks, "task"
        ):
            self.emit_tile(emit, variant, self.tiles(emit, variant, sizes, buffers, task))

    def emit_tile(self, emit: Emitter, variant: Variant, tiles: Sequence[SSAValue]) -> None:
        op = self.op
        assert isinstance(op, Operator)
        clauses = op.clauses if variant.clauses is None else dict(variant.clauses)
        emit.insert(op.on(tiles[: len(op.inputs)], tiles[len(op.inputs) :], clauses))

    def windows(
        self, emit: Emitter, variant: Variant, sizes: Sizes, task: Index
    ) -> dict[str, Window]:
        """What a task takes of each axis that is cut."""
        return _windows(emit, variant, sizes, task)

    def tiles(
        self,
        emit: Emitter,
        variant: Variant,
        sizes: Sizes,
        buffers: Sequence[SSAValue],
        task: Index,
    ) -> list[SSAValue]:
        windows = self.windows(emit, variant, sizes, task)
        return [
            emit.slice(
                buffer,
                *(_window(axis, sizes, windows) for axis in axes),
                name=f"{buffer.name_hint}_tile",
            )
            for buffer, axes in zip(buffers, self.axes)
        ]


def strided_view(buffer: SSAValue) -> View | None:
    return SizeTracer().view(buffer) if isinstance(buffer.owner, StridedOp) else None


def zeroings_of(op: Operation, buffer: SSAValue) -> list[ZeroPaddingOp]:
    """Each `ascend.zero_padding` of `buffer`, if `op` is the only operator to write that."""
    users = [use.operation for use in buffer.uses]
    zeroings = [user for user in users if isinstance(user, ZeroPaddingOp)]
    writers = (user for user in users if isinstance(user, Operator) and buffer in user.outputs)
    return zeroings if zeroings and set(writers) == {op} else []


def grid_position(emit: Emitter) -> tuple[Index, Index]:
    block, blocks = emit.value(BlockIdxOp(), "block"), emit.value(BlockNumOp(), "blocks")
    return emit.trace(block), emit.trace(blocks)


def leading_axes(shape: Sized, kept: int = 2) -> list[str]:
    """Names for the axes before the last `kept`."""
    count = len(shape) - kept
    return ["batch"] if count == 1 else [f"batch{axis}" for axis in range(count)]


def shared_tile(extent: Index, most: int, unit: int, cores: int, others: Index = 1) -> Index:
    """A tile size for `extent` that balances the cores: a multiple of `unit`, up to `most`.

    Each tile is `others` tasks. It takes the fewest rounds of tasks that `most` allows, and then
    the smallest tile that needs no more: 1000 on 8 cores with `most` 100 gives 16 tiles of 63.
    """
    units, others = ceil_div(extent, unit), maximum(others, 1)
    rounds = maximum(ceil_div(ceil_div(units, max(most // unit, 1)) * others, cores), 1)
    share = ceil_div(units, maximum(rounds * cores // others, 1))
    return unit * minimum(maximum(share, 1), max(most // unit, 1))


def edge_size(extent: Index, start: Index, tile: Index) -> Index:
    """The real size of the tile at `start`, which lies inside `extent`."""
    if isinstance(tile, int) and is_multiple(extent, tile):
        return tile
    # The maximum changes nothing, but lets every analysis see that no tile is empty.
    return maximum(minimum(tile, extent - start), 1)


def unravel(position: Index, shape: Sequence[Index]) -> list[Index]:
    """The coordinates of a row-major position that lies inside `shape`."""
    coordinates: list[Index] = []
    for axis, size in enumerate(shape):
        quotient = position // product(shape[axis + 1 :])
        is_outermost = all(outer == 1 for outer in shape[:axis])
        coordinates.append(0 if size == 1 else quotient if is_outermost else quotient % size)
    return coordinates


def _extent(axis: AxisName, sizes: Sizes) -> Index:
    if isinstance(axis, tuple):
        return product([sizes[name] for name in axis])
    return sizes[axis] if isinstance(axis, str) else axis


def _counts(variant: Variant, sizes: Sizes) -> dict[str, Index]:
    counts = {axis: sizes[axis] for axis in variant.each}
    return counts | {axis: ceil_div(sizes[axis], tile) for axis, tile in variant.tile.items()}


def _windows(emit: Emitter, variant: Variant, sizes: Sizes, task: Index) -> dict[str, Window]:
    counts = _counts(variant, sizes)
    outer, inner = [counts[axis] for axis in variant.each], [counts[axis] for axis in variant.tile]
    if variant.swizzle is None or 1 in inner:
        place = unravel(task, [*outer, *inner])
    else:
        *place, order = unravel(task, [*outer, product(inner)])
        width, direction = variant.swizzle
        place += swizzle(order, inner[0], inner[1], width, direction, emit.name)
    positions = dict(zip(counts, place))
    windows: dict[str, Window] = {axis: emit.name(positions[axis], axis) for axis in variant.each}
    for axis, tile in variant.tile.items():
        start = emit.name(positions[axis] * tile, f"{axis.lower()}0")
        size = sizes[axis] if counts[axis] == 1 else edge_size(sizes[axis], start, tile)
        windows[axis] = start, emit.name(size, f"tile_{axis.lower()}")
    return windows


def _window(axis: AxisName, sizes: Sizes, windows: Mapping[str, Window]) -> Window:
    if isinstance(axis, tuple) and axis and isinstance(window := windows.get(axis[0]), tuple):
        inner = _extent(axis[1:], sizes)
        return window[0] * inner, window[1] * inner
    return windows[axis] if isinstance(axis, str) and axis in windows else (0, _extent(axis, sizes))
