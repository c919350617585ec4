"""The layout algebra: where each element of a tensor is stored.

Every layout is a shape and strides, as in CuTe, with at most two levels to an axis. A 4x4 matrix
in NZ with 2x2 blocks is stored at these offsets:

     0  1 |  8  9       rows:    4 : 2              (blocks of rows follow on, so one level)
     2  3 | 10 11       columns: (2, 2) : (1, 8)    (within a block, between blocks)
     4  5 | 12 13
     6  7 | 14 15

`Layout` is the name that a type carries; with a shape it gives a `View`, from which offsets, tiles
and copies derive. Sizes may be symbolic. Offsets count elements.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from ascend_dialect.core.elements import FRACTAL_ROWS, Element
from ascend_dialect.core.index import Index, ceil_div, is_multiple, product
from ascend_dialect.errors import unknown_name


@dataclass(frozen=True)
class Axis:
    """Positions `start` to `start + size` of an axis.

    Positions are `stride` apart. If `block` is not 0, that holds within runs of `block` positions,
    and the runs are `block_stride` apart.
    """

    size: Index
    stride: Index
    block: int = 0
    block_stride: Index = 0
    start: Index = 0

    def offset(self, position: Index) -> Index:
        at = self.start + position
        if not self.block:
            return at * self.stride
        return at // self.block * self.block_stride + at % self.block * self.stride

    def coalesced(self) -> Axis:
        """The same axis, with one level if one is enough."""
        if self.block == 1:
            return Axis(self.size, self.block_stride, start=self.start)
        if self.block and self.block_stride == self.stride * self.block:
            return Axis(self.size, self.stride, start=self.start)
        return self

    def breaks_only_at(self, multiple: int) -> bool:
        """Whether every run is known to begin a multiple of `multiple` positions after `start`."""
        return not self.block or (self.block % multiple == 0 and is_multiple(self.start, multiple))


@dataclass(frozen=True)
class View:
    """A tensor, or a tile of one: a tile keeps its parent's strides."""

    axes: tuple[Axis, ...]
    base: Index = 0

    @property
    def shape(self) -> tuple[Index, ...]:
        return tuple(axis.size for axis in self.axes)

    def offset(self, *position: Index) -> Index:
        pairs = zip(self.axes, position, strict=True)
        return sum((axis.offset(at) for axis, at in pairs), self.base)

    def slice(self, *subscripts: Index | tuple[Index, Index]) -> View:
        """A pair `(start, size)` keeps part of its axis; a lone position drops the axis."""
        axes: list[Axis] = []
        base = self.base
        for axis, subscript in zip(self.axes, subscripts, strict=True):
            if isinstance(subscript, tuple):
                axes.append(replace(axis, start=axis.start + subscript[0], size=subscript[1]))
            else:
                base = base + axis.offset(subscript)
        return View(tuple(axes), base)

    def transposed(self) -> View:
        return View((*self.axes[:-2], self.axes[-1], self.axes[-2]), self.base)

    def map(self, function: Callable[[Index], Index]) -> View:
        """The view with `function` applied to every size, stride and position."""
        f = function
        axes = (
            Axis(f(a.size), f(a.stride), a.block, f(a.block_stride), f(a.start)) for a in self.axes
        )
        return View(tuple(axes), function(self.base))


class Order(Enum):
    """The physical axes, outermost first: `R` and `C` count blocks, `r` and `c` lie within one."""

    ND = "RC"
    DN = "CR"
    NZ = "CRrc"
    ZN = "RCcr"
    ZZ = "RCrc"
    NN = "CRcr"

    @property
    def is_blocked(self) -> bool:
        return len(self.value) == 4

    @property
    def is_row_major(self) -> bool:
        """Whether neighbours in a row, and not in a column, are adjacent in memory."""
        return self.value[-1] in "Cc"

    @staticmethod
    def named(name: str) -> Order:
        """Read our names, CANN's and CATLASS's. Case matters: `zN` is NZ, while `zn` is ZN."""
        if name in _SPELLINGS:
            return _SPELLINGS[name]
        raise ValueError(unknown_name("layout", name, _NAMES))


_NAMES = {order.name: order for order in Order} | {
    "RowMajor": Order.ND,
    "ColumnMajor": Order.DN,
    "FRACTAL_NZ": Order.NZ,
    "FRACTAL_ZN": Order.ZN,
    "FRACTAL_ZZ": Order.ZZ,
    "PaddingRowMajor": Order.ZZ,
    "PaddingColumnMajor": Order.NN,
}
_SPELLINGS = (
    {name.lower(): order for name, order in _NAMES.items()}
    | _NAMES
    | {"zN": Order.NZ, "nZ": Order.ZN, "zZ": Order.ZZ, "nN": Order.NN}
)


@dataclass(frozen=True)
class Layout:
    """How the last two axes of a tensor are stored. Leading axes are always row-major."""

    order: Order = Order.ND
    block: tuple[int, int] = (1, 1)

    @staticmethod
    def of(order: Order, element: Element, block: tuple[int, int] | None = None) -> Layout:
        """The layout with `block`, or by default with the element type's fractal."""
        if not order.is_blocked:
            return Layout(order)
        line = element.per_block
        fractal = (FRACTAL_ROWS, line) if order.is_row_major else (line, FRACTAL_ROWS)
        return Layout(order, block or fractal)

    @property
    def is_blocked(self) -> bool:
        return self.order.is_blocked

    def transposed(self) -> Layout:
        """The layout that gives the transposed matrix the same bytes."""
        swapped = self.order.value.translate(str.maketrans("RCrc", "CRcr"))
        return Layout(Order(swapped), (self.block[1], self.block[0]))

    def physical_shape(self, shape: Sequence[Index]) -> tuple[Index, ...]:
        """The shape of the row-major array that holds a tensor of logical shape `shape`."""
        if self.order is Order.ND:
            return tuple(shape)
        r, c = self.block
        sizes = {"R": ceil_div(shape[-2], r), "C": ceil_div(shape[-1], c), "r": r, "c": c}
        return (*shape[:-2], *(sizes[letter] for letter in self.order.value))

    def padded_shape(self, shape: Sequence[Index]) -> tuple[Index, ...]:
        if not self.is_blocked:
            return tuple(shape)
        return (*shape[:-2], *(ceil_div(n, b) * b for n, b in zip(shape[-2:], self.block)))

    def capacity(self, shape: Sequence[Index]) -> Index:
        """Elements stored, padding included."""
        return product(self.physical_shape(shape))

    def view(self, shape: Sequence[Index]) -> View:
        physical = self.physical_shape(shape)
        strides = [product(physical[axis + 1 :]) for axis in range(len(physical))]
        if self.order is Order.ND:
            return View(tuple(map(Axis, shape, strides)))
        stride = dict(zip(self.order.value, strides[len(shape) - 2 :]))
        rows = Axis(shape[-2], stride.get("r", 0), self.block[0], stride["R"])
        columns = Axis(shape[-1], stride.get("c", 0), self.block[1], stride["C"])
        return View((*map(Axis, shape[:-2], strides), rows.coalesced(), columns.coalesced()))

    def __str__(self) -> str:
        rows, columns = self.block
        return f"{self.order.name}, {rows}x{columns}" if self.is_blocked else self.order.name


ND = Layout()
DN = Layout(Order.DN)
NZ_16X16 = Layout(Order.NZ, (16, 16))
"""The layout of L0C, and of ConfusionTranspose's operands at either width."""
