"""Python source for one `arith` or `math` op, from the tables of `semantics.py`.

Scalar integer ops are written inline, because they are most of what a kernel runs. For
`%z = arith.addi %x, %y : i8`:

    z = x + y
    if not -128 <= z < 128: z = ((z + 128) & 255) - 128

Every other op becomes a call. A scalar op whose result would be poison is a fault, unless that
comes from a finite float that is too large for an integer, which saturates.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects import arith
from xdsl.ir import Attribute, Block, Operation

from ascend_dialect.runtime.codegen.semantics import (
    CONVERSIONS,
    INTEGER_OPS,
    INTEGER_PREDICATES,
    Formula,
    Function,
    Sign,
    lanewise,
    limits,
    predicate_of,
)
from ascend_dialect.runtime.codegen.source import Source, Trap
from ascend_dialect.runtime.codegen.values import (
    constant_value,
    is_vector,
    lane_dtype,
    width_of,
    wrap,
)
from ascend_dialect.runtime.data.arrays import Array

DIALECTS = ("arith", "math")


def alias_constant(source: Source, op: arith.ConstantOp) -> None:
    """Make each use of the constant a literal or a global, so that it needs no line of its own."""
    value = constant_value(op)
    source.alias(op.result, source.name(value) if isinstance(value, int) else source.bind(value))


def emit_arith(source: Source, op: Operation) -> bool:
    """False if `op` has no meaning here."""
    if len(op.results) != 1 or not op.operands:
        return False
    operands = source.names(op.operands)
    before, after = op.operands[-1].type, op.results[0].type
    if isinstance(op, arith.SelectOp):
        source.define(op, "{1} if {0} else {2}".format(*operands))
    elif _shape_of(before) != _shape_of(after):
        return False
    elif not _shape_of(before) and op.name in CONVERSIONS:
        source.define(op, _conversion(source, op))
    elif not _shape_of(before) and (width := width_of(before)) and (formula := _formula_of(op)):
        _emit_formula(source, op, formula, width)
    else:
        lane_dtype(before, op)
        if (function := lanewise(op)) is None:
            return False
        source.define(op, source.call(_adapted(op, function), *operands))
    return True


def _shape_of(type: Attribute) -> tuple[int, ...]:
    return type.get_shape() if is_vector(type) else ()


def _formula_of(op: Operation) -> Formula | None:
    if isinstance(op, arith.CmpiOp):
        return INTEGER_PREDICATES[predicate_of(op) or ""]
    return INTEGER_OPS.get(op.name)


def _read(x: str, sign: Sign, width: int) -> str:
    if width == 1:
        return f"(-{x})" if sign is Sign.SIGNED else x
    return f"({x} & {(1 << width) - 1})" if sign is Sign.UNSIGNED else x


def _wrapped(x: str, width: int) -> str:
    """Source that computes `wrap(x, width)`."""
    half = 1 << width - 1
    return f"({x}) & 1" if width == 1 else f"(({x} + {half}) & {2 * half - 1}) - {half}"


def _emit_formula(source: Source, op: Operation, formula: Formula, width: int) -> None:
    x, y = source.names(op.operands)
    if formula.shifts:
        y = source.call(_checked_shift, _read(y, Sign.UNSIGNED, width), str(width))
    else:
        y = _read(y, formula.sign, width)
    expression = formula.text.format(x=_read(x, formula.sign, width), y=y)
    if isinstance(op, arith.CmpiOp):
        source.define(op, f"1 if {expression} else 0")
    elif formula.is_bitwise:
        source.define(op, expression)
    elif width == 1:
        source.define(op, _wrapped(expression, width))
    else:
        source.define(op, expression)
        result, half = source.name(op.results[0]), 1 << width - 1
        source.line(f"if not {-half} <= {result} < {half}: {result} = {_wrapped(result, width)}")


def _checked_shift(amount: int, width: int) -> int:
    if amount >= width:
        raise Trap("bounds", f"a shift by {amount} is too far for {width} bits")
    return amount


def _conversion(source: Source, op: Operation) -> str:
    """Of a scalar. It goes through Python's ints, which serve any width."""
    sign, x = CONVERSIONS[op.name], source.name(op.operands[0])
    old, new = width_of(op.operands[0].type), width_of(op.results[0].type)
    if old is not None:
        x = _read(x, sign, old)
    if new is None:
        return source.call(partial(_to_float, lane_dtype(op.results[0].type, op)), x)
    return source.call(partial(_to_integer, sign, new), x) if old is None else _wrapped(x, new)


def _to_float(dtype: np.dtype[Any], x: Any) -> Any:
    number = np.asarray(x)
    # Not every float dtype converts from an int that is too wide for NumPy.
    return (np.asarray(float(x)) if number.dtype == object else number).astype(dtype)[()]


def _to_integer(sign: Sign, width: int, x: Any) -> int:
    if not np.isfinite(x):
        raise Trap("bounds", f"{x} cannot be converted to an integer")
    least, most = limits(sign, width)
    return wrap(max(least, min(int(float(x)), most)), width)


def _adapted(op: Operation, function: Function) -> Function:
    """`function`, with a check of divisors, or with its result held as scalars are."""
    type = op.results[0].type
    if _shape_of(type):
        divides = op.name in INTEGER_OPS and INTEGER_OPS[op.name].divides
        return partial(_checked_division, function) if divides else function
    if width_of(type) is not None:
        return lambda *operands: int(function(*operands))
    if isinstance(op, arith.BitcastOp):
        return lambda *operands: function(*operands)[()]
    return function


def _checked_division(divide: Function, x: Array, y: Array) -> Array:
    if not y.all():
        raise ZeroDivisionError
    return divide(x, y)


_SCALAR_FUNCTIONS: dict[tuple[object, ...], Function | None] = {}


def scalar_function(op: Operation) -> Function | None:
    """The source for `op` alone, as a function of its operands. None if it has no meaning here."""
    key = op.name, predicate_of(op), *op.operand_types, *op.result_types
    if key not in _SCALAR_FUNCTIONS:
        _SCALAR_FUNCTIONS[key] = _compile_alone(op)
    return _SCALAR_FUNCTIONS[key]


def _compile_alone(op: Operation) -> Function | None:
    # In `x * x`, both operands are one value. The function is shared, so it takes them apart.
    parameters = Block(arg_types=op.operand_types).args
    alone, source = op.clone(), Source()
    alone.operands = parameters
    with source.suite(f"def function({', '.join(source.names(parameters))})"):
        if not emit_arith(source, alone):
            return None
        source.line(f"return {source.name(alone.results[0])}")
    return source.load()["function"]
