"""How a value of each builtin type is held in Python.

| Type                   | Held as                                                  |
|------------------------|----------------------------------------------------------|
| `i1`                   | The int 0 or 1                                           |
| Other integers, `index`| An int in the type's signed range: `255 : i8` is -1      |
| Floats                 | A NumPy scalar                                           |
| Vectors                | A NumPy array, which is never modified; `bool` for `i1`  |
"""

from __future__ import annotations

from typing import Any, TypeGuard

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    VectorType,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.errors import CompileError
from ascend_dialect.runtime.data.arrays import dtype_of

_WIDEST = 128
_LONGEST_VECTOR = 1 << 16


def is_vector(type: Attribute) -> TypeGuard[VectorType[Attribute]]:
    # xDSL's `isa` builds a constraint at each call, which shows in a profile.
    return isinstance(type, VectorType)


def lane_type(type: Attribute) -> Attribute:
    return type.element_type if is_vector(type) else type


def width_of(type: Attribute) -> int | None:
    """Bits in an integer, or in each lane of a vector of them."""
    lane = lane_type(type)
    if isa(lane, IntegerType):
        return lane.width.data
    return 64 if isinstance(lane, IndexType) else None


def find_dtype(type: Attribute) -> np.dtype[Any] | None:
    """The dtype of a scalar, or of a vector's lanes. NumPy has none for `i7`, for example."""
    width = width_of(type)
    name = str(lane_type(type)) if width is None else f"i{width}"
    return dtype_of(ELEMENTS[name]) if name in ELEMENTS else None


def lane_dtype(type: Attribute, op: Operation) -> np.dtype[Any]:
    if (dtype := find_dtype(type)) is None:
        raise CompileError(f"cannot run '{op.name}' on {type}", op)
    return dtype


def check_runnable(type: Attribute, op: Operation) -> None:
    """Refuse the integers and vectors that have no representation here."""
    if is_vector(type):
        lane_dtype(type, op)
        is_flat = type.get_num_dims() == 1 and not type.get_num_scalable_dims()
        if not is_flat or not 0 < type.get_shape()[0] <= _LONGEST_VECTOR:
            raise CompileError(f"cannot run '{op.name}' on {type}", op)
    elif (width := width_of(type)) is not None and not 0 < width <= _WIDEST:
        raise CompileError(f"cannot run '{op.name}' on {type}", op)


def wrap(number: int, width: int) -> int:
    """The integer with the same low `width` bits, as it is held."""
    half = 1 << width - 1
    return number & 1 if width == 1 else (number + half) % (2 * half) - half


def constant_value(op: arith.ConstantOp) -> Any:
    value, type = op.value, op.result.type
    check_runnable(type, op)
    if isa(value, IntegerAttr) and (width := width_of(type)) is not None:
        return wrap(value.value.data, width)
    dtype = lane_dtype(type, op)
    with np.errstate(all="ignore"):
        if isa(value, FloatAttr):
            return dtype.type(value.value.data)
        if isinstance(value, DenseIntOrFPElementsAttr) and is_vector(type):
            lanes = np.array(value.get_values()).astype(dtype)
            return np.broadcast_to(lanes, type.get_shape()).copy()
    raise CompileError(f"cannot run a constant of type {type}", op)
