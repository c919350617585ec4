"""Integers for all the cores of a launch at once.

The cores run one program, so the model walks it once, with a lane for each. A value that all lanes
share stays a Python int. A lane that is switched off may hold anything.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, i1
from xdsl.ir import Operation
from xdsl.utils.hints import isa

Number: TypeAlias = Any
"""An int, or an array with one for each lane."""
Lanes: TypeAlias = "NDArray[np.bool_] | None"
"""The lanes that are switched on; None for all."""
Floats: TypeAlias = NDArray[np.float64]


def is_varying(value: Number) -> bool:
    return type(value) is np.ndarray


def choose(condition: Number, if_true: Number, if_false: Number) -> Number:
    if not is_varying(condition):
        return if_true if condition else if_false
    if not is_varying(if_true) and not is_varying(if_false) and if_true == if_false:
        return if_true
    return np.where(np.asarray(condition, bool), np.asarray(if_true), np.asarray(if_false))


def narrow(lanes: Lanes, condition: Number) -> list[Lanes]:
    """Those of `lanes` for which `condition` holds, or an empty list if there are none."""
    if not is_varying(condition):
        return [lanes] if condition else []
    kept = condition != 0 if lanes is None else (condition != 0) & lanes
    count = np.count_nonzero(kept)
    return [] if not count else [None if count == len(kept) else kept]


def active(value: Number, lanes: Lanes) -> list[int]:
    if not is_varying(value):
        return [value]
    return (value if lanes is None else value[lanes]).tolist()


def fingerprint(values: Sequence[Number], lanes: Lanes) -> Hashable:
    arrays = [v.tobytes() if type(v) is np.ndarray else v for v in values]
    return (None if lanes is None else lanes.tobytes(), *arrays)


def split(values: Sequence[Number], lanes: Lanes) -> list[tuple[tuple[int, ...], Lanes]]:
    """Each distinct tuple of `values`, with the lanes that have it."""
    if not any(map(is_varying, values)):
        return [(tuple(values), lanes)]
    rows: list[list[int]] = np.stack(np.broadcast_arrays(*values), 1).tolist()
    groups: dict[tuple[int, ...], list[int]] = {}
    for lane in active(np.arange(len(rows)), lanes):
        groups.setdefault(tuple(rows[lane]), []).append(lane)
    if len(groups) == 1:
        return [(row, lanes) for row in groups]
    return [(row, np.bincount(members, minlength=len(rows)) > 0) for row, members in groups.items()]


def _nonzero(divisor: Number) -> Number:
    # A zero divisor is the checker's to report, and a lane that is off may well hold one.
    return divisor + (divisor == 0)


def _floor_divide(x: Number, y: Number) -> Number:
    return x // _nonzero(y)


def _ceil_divide(x: Number, y: Number) -> Number:
    return -(-x // _nonzero(y))


def _truncating_divide(x: Number, y: Number) -> Number:
    return choose((x < 0) == (y < 0), _floor_divide(x, y), _ceil_divide(x, y))


def _minimum(x: Number, y: Number) -> Number:
    return np.minimum(x, y) if is_varying(x) or is_varying(y) else min(x, y)


def _maximum(x: Number, y: Number) -> Number:
    return np.maximum(x, y) if is_varying(x) or is_varying(y) else max(x, y)


def _first(x: Number, *_: Number) -> Number:
    return x


def _multiply(x: Number, y: Number) -> Number:
    product = x * y
    return product if is_varying(product) else (product + (1 << 63)) % (1 << 64) - (1 << 63)


def _shift_left(x: Number, y: Number) -> Number:
    return _multiply(x, 1 << _minimum(y & 63, 62))


_BINARY: dict[str, Callable[[Number, Number], Number]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": _multiply,
    "andi": lambda x, y: x & y,
    "ori": lambda x, y: x | y,
    "xori": lambda x, y: x ^ y,
    "shli": _shift_left,
    "shrsi": lambda x, y: x >> (y & 63),
    "divsi": _truncating_divide,
    "remsi": lambda x, y: x - _truncating_divide(x, y) * y,
    "remui": lambda x, y: x % _nonzero(y),
    "divui": _floor_divide,
    "floordivsi": _floor_divide,
    "ceildivsi": _ceil_divide,
    "minsi": _minimum,
    "maxsi": _maximum,
}
_COMPARISONS: dict[str, Callable[[Number, Number], Number]] = {
    "eq": lambda x, y: (x == y) * 1,
    "ne": lambda x, y: (x != y) * 1,
    "lt": lambda x, y: (x < y) * 1,
    "le": lambda x, y: (x <= y) * 1,
    "gt": lambda x, y: (x > y) * 1,
    "ge": lambda x, y: (x >= y) * 1,
}


def meaning_of(op: Operation) -> Callable[..., Number] | None:
    """What an `arith` op computes, as far as it can steer a kernel.

    Sizes and counters neither overflow nor go negative where they count as unsigned, so widths
    and signs are ignored. Floats come from data, which the model does not have: float arithmetic
    and casts pass on their first operand.
    """
    if op.dialect_name() != "arith" or len(op.results) != 1 or not op.operands:
        return None
    if isinstance(op, arith.CmpiOp | arith.CmpfOp):
        is_integer = isinstance(op, arith.CmpiOp)
        names = arith.CMPI_COMPARISON_OPERATIONS if is_integer else arith.CMPF_COMPARISON_OPERATIONS
        return _COMPARISONS.get(names[op.predicate.value.data][-2:], _COMPARISONS["ne"])
    if isinstance(op, arith.SelectOp):
        return choose
    name = op.name.removeprefix("arith.")
    return _BINARY.get(name) or _BINARY.get(name.replace("ui", "si"), _first)


def constant_of(op: arith.ConstantOp) -> int:
    if isa(op.value, IntegerAttr):
        return op.value.value.data & 1 if op.result.type == i1 else op.value.value.data
    return int(isinstance(op.value, FloatAttr) and op.value.value.data != 0)
