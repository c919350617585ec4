"""The `arith` dialect as Python.

A scalar integer is a Python int in its type's signed range, except that an `i1` is 0 or 1. A scalar
float is a NumPy scalar. A vector is a NumPy array of the same values, and is never changed.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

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
from ascend_dialect.runtime.codegen.source import Source, Trap
from ascend_dialect.runtime.data.arrays import Array, dtype_of

_WIDEST = 128
_LONGEST_VECTOR = 1 << 16


def lane_type(type: Attribute) -> Attribute:
    return type.element_type if isa(type, VectorType[Attribute]) else type


def width_of(type: Attribute) -> int | None:
    """Bits in an integer, or in each lane of a vector of them."""
    lane = lane_type(type)
    if isa(lane, IntegerType):
        return lane.width.data
    return 64 if isinstance(lane, IndexType) else None


def lane_dtype(type: Attribute, op: Operation) -> np.dtype[Any]:
    width = width_of(type)
    name = str(lane_type(type)) if width is None else f"i{width}"
    if name not in ELEMENTS:
        raise CompileError(f"cannot run '{op.name}' on {type}", op)
    return dtype_of(ELEMENTS[name])


def check_runnable(type: Attribute, op: Operation) -> None:
    """Refuse the numbers that have no representation here."""
    if isa(type, VectorType[Attribute]):
        lane_dtype(type, op)
        is_flat = type.get_num_dims() == 1 and not type.get_num_scalable_dims()
        if not is_flat or not 0 < type.get_shape()[0] <= _LONGEST_VECTOR:
            raise CompileError(f"cannot run '{op.name}' on {type}", op)
    elif (width := width_of(type)) is not None and not 0 < width <= _WIDEST:
        raise CompileError(f"cannot run '{op.name}' on {type}", op)


def _wrapped(x: str, width: int) -> str:
    half = 1 << width - 1
    return f"({x}) & 1" if width == 1 else f"((({x}) + {half}) & {2 * half - 1}) - {half}"


def _unsigned(x: str, width: int) -> str:
    return f"({x} & {(1 << width) - 1})"


def _signed(x: str, width: int) -> str:
    return f"(-{x})" if width == 1 else x


def _truncating_divide(x: int, y: int) -> int:
    return x // y if (x < 0) == (y < 0) else -(-x // y)


def _shift(amount: int, width: int) -> int:
    if amount >= width:
        raise Trap("bounds", f"a shift by {amount} is too far for {width} bits")
    return amount


_INTEGER_OPS = {
    "addi": "{x} + {y}",
    "subi": "{x} - {y}",
    "muli": "{x} * {y}",
    "andi": "{x} & {y}",
    "ori": "{x} | {y}",
    "xori": "{x} ^ {y}",
    "divui": "{ux} // {uy}",
    "remui": "{ux} % {uy}",
    "ceildivui": "-(-{ux} // {uy})",
    "divsi": "{divide}({sx}, {sy})",
    "remsi": "{sx} - {divide}({sx}, {sy}) * {sy}",
    "floordivsi": "{sx} // {sy}",
    "ceildivsi": "-(-{sx} // {sy})",
    "minsi": "{x} if {sx} < {sy} else {y}",
    "maxsi": "{x} if {sx} > {sy} else {y}",
    "minui": "{x} if {ux} < {uy} else {y}",
    "maxui": "{x} if {ux} > {uy} else {y}",
    "shli": "{x} << {shift}({uy}, {width})",
    "shrsi": "{sx} >> {shift}({uy}, {width})",
    "shrui": "{ux} >> {shift}({uy}, {width})",
}
_STAY_IN_RANGE = ("andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui")
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _as_unsigned(x: Any) -> Any:
    return x.view(f"u{x.itemsize}")


def _on_unsigned(function: Callable[..., Any], x: Any, y: Any) -> Any:
    return function(_as_unsigned(x), _as_unsigned(y)).view(x.dtype)


def _ordering_zeros(pick: Callable[..., Any], x: Any, y: Any) -> Any:
    """IEEE's minimum and maximum hold -0 below 0, where NumPy's may return either."""
    keeps_x: Array = np.signbit(x) == (pick is np.minimum)
    is_tie: Array = np.equal(x, y)
    zero = np.where(keeps_x, np.asarray(x), np.asarray(y))
    return np.where(is_tie, zero, np.asarray(pick(x, y)))[()]


_FLOAT_OPS: dict[str, Callable[..., Any]] = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "negf": np.negative,
    "sqrt": np.sqrt,
    "minimumf": partial(_ordering_zeros, np.minimum),
    "maximumf": partial(_ordering_zeros, np.maximum),
    "minnumf": np.fmin,
    "maxnumf": np.fmax,
}
LANE_OPS: dict[str, Callable[..., Any]] = _FLOAT_OPS | {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "minsi": np.minimum,
    "maxsi": np.maximum,
    "minui": partial(_on_unsigned, np.minimum),
    "maxui": partial(_on_unsigned, np.maximum),
    "shli": partial(_on_unsigned, np.left_shift),
    "shrsi": np.right_shift,
    "shrui": partial(_on_unsigned, np.right_shift),
}


def _constant(op: arith.ConstantOp) -> Any:
    value, type = op.value, op.result.type
    if isa(value, IntegerAttr) and (width := width_of(type)) is not None:
        half = 1 << width - 1
        return value.value.data & 1 if width == 1 else (value.value.data + half) % (2 * half) - half
    dtype = lane_dtype(type, op)
    with np.errstate(all="ignore"):
        if isa(value, FloatAttr):
            return dtype.type(value.value.data)
        if isinstance(value, DenseIntOrFPElementsAttr) and isa(type, VectorType[Attribute]):
            return np.broadcast_to(
                np.array(value.get_values()).astype(dtype), type.get_shape()
            ).copy()
    raise CompileError(f"cannot run a constant of type {type}", op)


def alias_constant(source: Source, op: arith.ConstantOp) -> None:
    value = _constant(op)
    source.alias(op.result, source.name(value) if isinstance(value, int) else source.bind(value))


def emit_arith(source: Source, op: Operation) -> bool:
    """False if `op` has no meaning here."""
    name, operands = op.name.partition(".")[2], source.names(op.operands)
    if len(op.results) != 1 or not op.operands:
        return False
    before, after = op.operands[-1].type, op.results[0].type
    width, is_vector = width_of(before), isinstance(before, VectorType)
    if isinstance(op, arith.SelectOp):
        source.define(op, "{1} if {0} else {2}".format(*operands))
    elif isinstance(op, arith.CmpiOp) and width is not None:
        source.define(op, _compare_integers(source, op, width, is_vector))
    elif isinstance(op, arith.CmpfOp):
        lane_dtype(before, op)
        source.define(op, _compare_floats(op, *operands, is_vector=is_vector))
    elif name in _INTEGER_OPS and width is not None and not is_vector:
        _emit_integer_op(source, op, name, width)
    elif name in LANE_OPS and (width != 1 or name in ("andi", "ori", "xori")):
        lane_dtype(before, op)
        source.define(op, source.call(LANE_OPS[name], *operands))
    elif len(operands) == 1 and (cast := _cast(source, op, name, operands[0], before, after)):
        source.define(op, cast)
    else:
        return False
    return True


def _emit_integer_op(source: Source, op: Operation, name: str, width: int) -> None:
    x, y = source.names(op.operands)
    expression = _INTEGER_OPS[name].format(
        **{"x": x, "ux": _unsigned(x, width), "sx": _signed(x, width)},
        **{"y": y, "uy": _unsigned(y, width), "sy": _signed(y, width)},
        width=width,
        divide=source.bind(_truncating_divide),
        shift=source.bind(_shift),
    )
    source.define(op, _wrapped(expression, 1) if width == 1 else expression)
    if width > 1 and name not in _STAY_IN_RANGE:
        result, half = source.name(op.results[0]), 1 << width - 1
        source.line(f"if not {-half} <= {result} < {half}: {result} = {_wrapped(result, width)}")


def _compare_integers(source: Source, op: arith.CmpiOp, width: int, is_vector: bool) -> str:
    predicate = _predicate(op, arith.CMPI_COMPARISON_OPERATIONS)
    sides = source.names(op.operands)
    if predicate.startswith("u"):
        sides = [source.call(_as_unsigned, x) if is_vector else _unsigned(x, width) for x in sides]
    elif width == 1:
        sides = [f"({x} * -1)" for x in sides]
    comparison = f" {_COMPARISONS[predicate[-2:]]} ".join(sides)
    return comparison if is_vector else f"1 if {comparison} else 0"


def _compare_floats(op: arith.CmpfOp, x: str, y: str, *, is_vector: bool) -> str:
    predicate = _predicate(op, arith.CMPF_COMPARISON_OPERATIONS)
    ordered, unordered = f"({x} == {x}) & ({y} == {y})", f"({x} != {x}) | ({y} != {y})"
    special = {"ord": ordered, "uno": unordered}
    special |= {"false": f"({ordered}) & False", "true": f"({ordered}) | True"}
    if predicate in special:
        test = special[predicate]
    else:
        guard = f"& ({ordered})" if predicate[0] == "o" else f"| ({unordered})"
        test = f"({x} {_COMPARISONS[predicate[1:]]} {y}) {guard}"
    return test if is_vector else f"1 if {test} else 0"


def _predicate(op: arith.CmpiOp | arith.CmpfOp, names: list[str]) -> str:
    number = op.predicate.value.data
    if not 0 <= number < len(names):
        raise CompileError(f"{op.name} has no predicate {number}", op)
    return names[number]


def _convert(dtype: np.dtype[Any], x: Any) -> Any:
    return np.asarray(x).astype(dtype)[()]


def _bitcast(before: np.dtype[Any], after: np.dtype[Any], x: Any) -> Any:
    cast = np.asarray(x, before).view(after)
    return cast.item() if cast.ndim == 0 and after.kind in "ib" else cast[()]


def _to_integer(x: Any) -> int:
    if not np.isfinite(x):
        raise Trap("bounds", f"{x} cannot be converted to an integer")
    return int(float(x))


def _cast(
    source: Source, op: Operation, name: str, x: str, before: Attribute, after: Attribute
) -> str | None:
    old, new = width_of(before), width_of(after)
    shapes = [t.get_shape() if isa(t, VectorType[Attribute]) else () for t in (before, after)]
    if shapes[0] != shapes[1]:
        return None
    if name == "bitcast":
        dtypes = lane_dtype(before, op), lane_dtype(after, op)
        is_even = dtypes[0].itemsize == dtypes[1].itemsize and 1 not in (old, new)
        return source.call(partial(_bitcast, *dtypes), x) if is_even else None
    is_unsigned = name in ("extui", "uitofp")
    if shapes[0]:
        x = source.call(_as_unsigned, x) if is_unsigned else x
    elif old is not None:
        x = _unsigned(x, old) if is_unsigned else _signed(x, old)
    if shapes[0] or new is None:
        return source.call(partial(_convert, lane_dtype(after, op)), x)
    return _wrapped(x if old else source.call(_to_integer, x), new)
