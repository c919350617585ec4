"""What each `arith` and `math` op computes, for the interpreter and the timing model alike.

An integer op is a formula, written so that it is right both for Python ints and for NumPy arrays.
Its operands are read as signed or unsigned numbers, and its result wraps to the type's width:

    arith.divui %x, %y : i8    with x = -2 and y = 1
    read as unsigned           254 and 1
    "{x} // {y}"               254
    wrapped to i8              -2

`arithmetic.py` pastes the formula into the source that it generates for scalars. `lanewise`
compiles the same formula for arrays, which hold a vector's lanes or a value on each core.

Where MLIR gives poison, `lanewise` gives what the native engine does: a shift's amount is taken
modulo the width, and a float that is out of an integer's range saturates.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects import arith
from xdsl.ir import Operation

from ascend_dialect.hardware import scalar_math
from ascend_dialect.runtime.codegen.lanes import ArrayLanes, with_ordered_zeros
from ascend_dialect.runtime.codegen.values import find_dtype
from ascend_dialect.runtime.data.arrays import Array, element_for

Function: TypeAlias = Callable[..., Any]

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class Sign(Enum):
    """How an op reads the bits of an integer."""

    EITHER = auto()
    SIGNED = auto()
    UNSIGNED = auto()


@dataclass(frozen=True)
class Formula:
    text: str
    sign: Sign = Sign.EITHER
    is_bitwise: bool = False
    """Each bit of the result depends on that bit of the operands alone, so nothing overflows."""
    divides: bool = False
    """`y` must not be zero."""
    shifts: bool = False
    """`y` must be below the width."""


# `//` rounds down. Rounding by negating twice would overflow in an array that holds the least int.
_IS_INEXACT = "({x} % {y} != 0)"
_IS_NEGATIVE_FRACTION = f"({_IS_INEXACT} & (({{x}} ^ {{y}}) < 0))"

INTEGER_OPS = {
    "arith.addi": Formula("{x} + {y}"),
    "arith.subi": Formula("{x} - {y}"),
    "arith.muli": Formula("{x} * {y}"),
    "arith.andi": Formula("{x} & {y}", is_bitwise=True),
    "arith.ori": Formula("{x} | {y}", is_bitwise=True),
    "arith.xori": Formula("{x} ^ {y}", is_bitwise=True),
    "arith.divui": Formula("{x} // {y}", Sign.UNSIGNED, divides=True),
    "arith.remui": Formula("{x} % {y}", Sign.UNSIGNED, divides=True),
    "arith.ceildivui": Formula("{x} // {y} + " + _IS_INEXACT, Sign.UNSIGNED, divides=True),
    "arith.divsi": Formula("{x} // {y} + " + _IS_NEGATIVE_FRACTION, Sign.SIGNED, divides=True),
    "arith.remsi": Formula("{x} % {y} - {y} * " + _IS_NEGATIVE_FRACTION, Sign.SIGNED, divides=True),
    "arith.floordivsi": Formula("{x} // {y}", Sign.SIGNED, divides=True),
    "arith.ceildivsi": Formula("{x} // {y} + " + _IS_INEXACT, Sign.SIGNED, divides=True),
    "arith.minsi": Formula("min({x}, {y})", Sign.SIGNED),
    "arith.maxsi": Formula("max({x}, {y})", Sign.SIGNED),
    "arith.minui": Formula("min({x}, {y})", Sign.UNSIGNED),
    "arith.maxui": Formula("max({x}, {y})", Sign.UNSIGNED),
    "arith.shli": Formula("{x} << {y}", shifts=True),
    "arith.shrsi": Formula("{x} >> {y}", Sign.SIGNED, shifts=True),
    "arith.shrui": Formula("{x} >> {y}", Sign.UNSIGNED, shifts=True),
}

INTEGER_PREDICATES = {
    "eq": Formula("{x} == {y}"),
    "ne": Formula("{x} != {y}"),
    "slt": Formula("{x} < {y}", Sign.SIGNED),
    "sle": Formula("{x} <= {y}", Sign.SIGNED),
    "sgt": Formula("{x} > {y}", Sign.SIGNED),
    "sge": Formula("{x} >= {y}", Sign.SIGNED),
    "ult": Formula("{x} < {y}", Sign.UNSIGNED),
    "ule": Formula("{x} <= {y}", Sign.UNSIGNED),
    "ugt": Formula("{x} > {y}", Sign.UNSIGNED),
    "uge": Formula("{x} >= {y}", Sign.UNSIGNED),
}

CONVERSIONS = {
    "arith.extsi": Sign.SIGNED,
    "arith.extui": Sign.UNSIGNED,
    "arith.trunci": Sign.EITHER,
    "arith.index_cast": Sign.SIGNED,
    "arith.sitofp": Sign.SIGNED,
    "arith.uitofp": Sign.UNSIGNED,
    "arith.fptosi": Sign.SIGNED,
    "arith.fptoui": Sign.UNSIGNED,
    "arith.extf": Sign.EITHER,
    "arith.truncf": Sign.EITHER,
}
"""Each keeps the number as far as its result can. The sign is that of its integer side."""


FLOAT_OPS: dict[str, Function] = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.negf": np.negative,
    "arith.minimumf": with_ordered_zeros(np.minimum, prefers_negative=True),
    "arith.maximumf": with_ordered_zeros(np.maximum, prefers_negative=False),
    "arith.minnumf": with_ordered_zeros(np.fmin, prefers_negative=True),
    "arith.maxnumf": with_ordered_zeros(np.fmax, prefers_negative=False),
    "math.sqrt": np.sqrt,
}

FLOAT_PREDICATES: dict[str, Callable[[Any, Any], Any]] = {
    "false": lambda x, y: (x < y) & False,
    "true": lambda x, y: (x < y) | True,
    # An ordered predicate is false if either side is NaN, as Python's comparisons are.
    "oeq": operator.eq,
    "olt": operator.lt,
    "ole": operator.le,
    "ogt": operator.gt,
    "oge": operator.ge,
    "one": lambda x, y: (x < y) | (x > y),
    "ord": lambda x, y: (x <= y) | (x > y),
    # An unordered one is the negation of the opposite ordered one.
    "une": operator.ne,
    "uge": lambda x, y: np.logical_not(x < y),
    "ugt": lambda x, y: np.logical_not(x <= y),
    "ule": lambda x, y: np.logical_not(x > y),
    "ult": lambda x, y: np.logical_not(x >= y),
    "ueq": lambda x, y: np.logical_not((x < y) | (x > y)),
    "uno": lambda x, y: np.logical_not((x <= y) | (x > y)),
}


def predicate_of(op: Operation) -> str | None:
    if isinstance(op, arith.CmpiOp):
        return arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
    if isinstance(op, arith.CmpfOp):
        return arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    return None


def lanewise(op: Operation) -> Function | None:
    """`op` on arrays of its operands' dtypes, or None if it has no meaning or they no dtype.

    `arith.select` is left to the caller. A zero divisor in any lane gives that lane 0.
    """
    before, after = find_dtype(op.operands[-1].type), find_dtype(op.results[0].type)
    if before is None or after is None:
        return None
    if (predicate := predicate_of(op)) is not None:
        if isinstance(op, arith.CmpfOp):
            return FLOAT_PREDICATES[predicate]
        return _compiled(INTEGER_PREDICATES[predicate], before, after)
    if op.name in CONVERSIONS:
        convert = _saturate if _is_integer(after) and not _is_integer(before) else _convert
        return partial(convert, CONVERSIONS[op.name], after)
    if isinstance(op, arith.BitcastOp):
        is_even = before.itemsize == after.itemsize and "b" not in (before.kind, after.kind)
        return partial(_reinterpret, before, after) if is_even else None
    return lanewise_named(op.name, before)


def lanewise_named(name: str, dtype: np.dtype[Any]) -> Function | None:
    """For an op whose operands and result are all of `dtype`."""
    if not _is_integer(dtype):
        if name in scalar_math.FORMULAS and scalar_math.has_formula(name, element_for(dtype)):
            return partial(_by_formula, name)
        return FLOAT_OPS.get(name)
    return _compiled(INTEGER_OPS[name], dtype, dtype) if name in INTEGER_OPS else None


def _by_formula(name: str, *operands: Any) -> Any:
    lanes = [ArrayLanes(np.asarray(x), element_for(x.dtype)) for x in operands]
    with np.errstate(all="ignore"):
        return np.asarray(scalar_math.compute(name, lanes).array)[()]


def _is_integer(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "ib"


@cache
def _compiled(formula: Formula, before: np.dtype[Any], after: np.dtype[Any]) -> Function:
    """One operand of the function may be a Python int."""
    is_bit = before.kind == "b"
    amount = f"(y & {0 if is_bit else 8 * before.itemsize - 1})"
    text = formula.text.format(x="x", y=amount if formula.shifts else "y")
    function = eval(f"lambda x, y: {text}", {"min": np.minimum, "max": np.maximum})
    if formula.is_bitwise or not (is_bit or formula.sign is Sign.UNSIGNED):
        return function

    def on_numbers(x: Any, y: Any) -> Array:
        x, y = np.asarray(x, before), np.asarray(y, before)
        return _wrap(after, function(_read(formula.sign, x), _read(formula.sign, y)))

    return on_numbers


def _read(sign: Sign, x: Array) -> Array:
    """The numbers that the lanes stand for. As a signed number, a true `i1` is -1."""
    if x.dtype.kind == "b":
        return x * np.int8(-1 if sign is Sign.SIGNED else 1)
    return x.view(_UNSIGNED[x.itemsize]) if sign is Sign.UNSIGNED else x


def _wrap(dtype: np.dtype[Any], x: Array) -> Array:
    keeps_lowest_bit = dtype.kind == "b" and x.dtype.kind != "b"
    return (x & 1 if keeps_lowest_bit else x).astype(dtype, copy=False)


def _convert(sign: Sign, dtype: np.dtype[Any], x: Array) -> Array:
    return _wrap(dtype, _read(sign, x))


def limits(sign: Sign, width: int) -> tuple[int, int]:
    """The least and the greatest number that `width` bits can stand for."""
    least = 0 if sign is Sign.UNSIGNED else -(1 << width - 1)
    return least, least + (1 << width) - 1


def _saturate(sign: Sign, dtype: np.dtype[Any], x: Array) -> Array:
    """Rounds towards zero. NaN gives 0."""
    least, most = limits(sign, 1 if dtype.kind == "b" else 8 * dtype.itemsize)
    exact = x.astype(np.float64)
    is_inside = (exact > least) & (exact < most + 1)
    result = np.where(is_inside, exact, 0).astype(np.int64 if least else np.uint64)
    result[exact <= least] = least
    result[exact >= most + 1] = most
    return _wrap(dtype, result)


def _reinterpret(before: np.dtype[Any], after: np.dtype[Any], x: Any) -> Array:
    return np.asarray(x, before).view(after)
