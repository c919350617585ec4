"""Arrays as they cross the API: logical or packed, and from NumPy, PyTorch or DLPack."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.core.index import known
from ascend_dialect.core.layout import Layout, Order
from ascend_dialect.errors import InputError
from ascend_dialect.interface.signature import spell_shape
from ascend_dialect.runtime.data.dlpack import from_dlpack

Array: TypeAlias = NDArray[Any]


@cache
def dtype_of(element: Element) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, element.numpy_name, element.numpy_name))


_ELEMENTS = {element.numpy_name: element for element in ELEMENTS.values()}


def element_for(dtype: np.dtype[Any]) -> Element:
    if dtype.name not in _ELEMENTS:
        raise InputError(f"arrays of {dtype} are not supported; use one of {', '.join(_ELEMENTS)}")
    return _ELEMENTS[dtype.name]


def physical_shape(layout: Layout, shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(known, layout.physical_shape(shape)))


def to_physical(logical: Array, layout: Layout) -> Array:
    """The row-major array that holds `logical`, with zero padding. It may share its memory."""
    if not layout.is_blocked:
        ordered = logical if layout.order is Order.ND else logical.swapaxes(-1, -2)
        return np.require(ordered, requirements=["C", "A", "E"])
    padded_shape = tuple(map(known, layout.padded_shape(logical.shape)))
    padded = logical
    if padded_shape != logical.shape:
        padded = np.zeros(padded_shape, logical.dtype)
        padded[..., : logical.shape[-2], : logical.shape[-1]] = logical
    (*batch, rows, columns), (r, c) = padded_shape, layout.block
    split = padded.reshape(*batch, rows // r, r, columns // c, c)
    return _reordered(split, "RrCc", layout.order.value).copy()


def to_logical(physical: Array, shape: Sequence[int], layout: Layout) -> Array:
    """The inverse of `to_physical`. It may share the memory of `physical`."""
    if not layout.is_blocked:
        return physical if layout.order is Order.ND else physical.swapaxes(-1, -2)
    split = _reordered(physical, layout.order.value, "RrCc")
    padded = split.reshape(tuple(map(known, layout.padded_shape(shape))))
    return padded[..., : shape[-2], : shape[-1]]


def _reordered(array: Array, axes: str, wanted: str) -> Array:
    batch = array.ndim - len(axes)
    return array.transpose(*range(batch), *(batch + axes.index(letter) for letter in wanted))


def _order_named(name: str) -> Order:
    try:
        return Order.named(str(name))
    except ValueError as error:
        raise InputError(str(error)) from None


def _require_matrix(order: Order, shape: Sequence[int]) -> None:
    if order is not Order.ND and len(shape) < 2:
        raise InputError(f"layout {order.name} needs two axes, but the array has {len(shape)}")


@dataclass(frozen=True, eq=False, init=False)
class PackedArray:
    """A tensor of logical shape `shape`, held in `data` as its layout lays it out in memory."""

    data: Array
    shape: tuple[int, ...]
    storage: Layout
    """The layout with its block."""

    def __init__(self, data: object, shape: Sequence[int], layout: str | Layout) -> None:
        """Given a layout's name, the block is that of the last two axes of `data`."""
        data, shape = as_array(data), tuple(map(int, shape))
        if not isinstance(layout, Layout):
            order = _order_named(layout)
            sides = dict(zip(order.value[::-1], data.shape[::-1]))
            layout = Layout(order, (sides.get("r") or 1, sides.get("c") or 1))
        _require_matrix(layout.order, shape)
        expected = physical_shape(layout, shape)
        if data.shape != expected or min(shape, default=0) < 0:
            raise InputError(
                f"{spell_shape(shape)} in layout <{layout}> is stored as {spell_shape(expected)}, "
                f"but the data is {spell_shape(data.shape)}"
            )
        for name, value in (("data", data), ("shape", shape), ("storage", layout)):
            object.__setattr__(self, name, value)

    @property
    def layout(self) -> str:
        return self.storage.order.name

    @property
    def block(self) -> tuple[int, int] | None:
        return self.storage.block if self.storage.is_blocked else None

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    def unpack(self) -> Array:
        """A new row-major array of the logical shape."""
        return to_logical(self.data, self.shape, self.storage).copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.unpack(), dtype, copy=copy)

    def __repr__(self) -> str:
        return f"PackedArray({spell_shape(self.shape)} {self.dtype}, <{self.storage}>)"


def pack(array: object, layout: str | Layout, block: Sequence[int] | None = None) -> PackedArray:
    """A copy of `array` in `layout`, padded with zeros. `block` defaults to the type's fractal."""
    logical = as_array(array)
    element = element_for(logical.dtype)
    order = layout.order if isinstance(layout, Layout) else _order_named(layout)
    if block is not None:
        layout = Layout(order, _checked_block(order, block))
    elif not isinstance(layout, Layout):
        layout = Layout.of(order, element)
    _require_matrix(order, logical.shape)
    data = to_physical(logical.astype(dtype_of(element), copy=not layout.is_blocked), layout)
    return PackedArray(data, logical.shape, layout)


def _checked_block(order: Order, block: Any) -> tuple[int, int]:
    if not order.is_blocked:
        raise InputError(f"layout {order.name} has no block")
    sides = np.asarray(block)
    if sides.shape != (2,) or sides.dtype.kind not in "iu" or sides.min() < 1:
        raise InputError(f"a block is two positive sizes, such as (16, 16), not {block!r}")
    return int(sides[0]), int(sides[1])


def as_array(value: Any, name: str = "the array") -> Array:
    """`value` as a NumPy array, without a copy wherever it already is in memory."""
    if isinstance(value, np.ma.MaskedArray):
        raise InputError(f"{name} is a masked array; choose values for the gaps with .filled()")
    if hasattr(value, "is_neg") and value.is_neg():
        raise InputError(f"{name} is negated lazily, which DLPack would lose; use .resolve_neg()")
    try:
        if hasattr(value, "__array_interface__") or not hasattr(value, "__dlpack__"):
            return np.asarray(value)
        # PyTorch exports no tensor that records gradients.
        return from_dlpack(value.detach() if hasattr(value, "detach") else value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{name} cannot be read as an array on the CPU: {error}") from None


def require_castable(dtype: np.dtype[Any], element: Element, name: str) -> None:
    """Refuse a cast that is never allowed, whatever the values: floats to integers, say."""
    given = _ELEMENTS.get(dtype.name)
    if given is None or (given.is_float and not element.is_float):
        raise InputError(f"{name} must hold {element}, but it holds {dtype}")


def cast_exactly(array: Array, element: Element, name: str) -> Array:
    """`array` with this element type, provided that no value changes."""
    dtype = dtype_of(element)
    if array.dtype.name == dtype.name or array.size == 0:
        return array.astype(dtype, copy=False)
    require_castable(array.dtype, element, name)
    with np.errstate(all="ignore"):
        cast = array.astype(dtype)
        # The round trip alone would miss -1 becoming the largest unsigned value, and back.
        changed = (cast.astype(array.dtype) != array) | (np.less(cast, 0) != np.less(array, 0))
        if element.is_float and array.dtype.kind in "iu":
            # What a float beyond the integers' range turns back into depends on the CPU.
            wide = cast.astype(np.float64)
            changed |= ~np.isfinite(wide) | (wide >= float(np.iinfo(array.dtype).max + 1))
        changed &= ~(np.isnan(array) & np.isnan(cast))
    if not changed.any():
        return cast
    position = first_position(changed)
    message = f"{name}{spell_position(position)} is {array[position]}, which {element} cannot hold"
    notes = [f"{name} holds {array.dtype}; if rounding is meant, convert it to {dtype} first"]
    raise InputError(message, notes=notes if element.is_float else ())


def first_position(mask: Array) -> tuple[int, ...]:
    """The index of the first element that is true."""
    return tuple(map(int, np.unravel_index(int(mask.argmax()), mask.shape)))


def spell_position(position: Sequence[Any]) -> str:
    return f"[{', '.join(map(str, position))}]" if len(position) else ""


def bytes_of(array: Array) -> Array:
    return np.asarray(array).reshape(-1).view(np.uint8)
