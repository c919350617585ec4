"""The interpreter's arithmetic, on values that may differ from lane to lane.

Uniform operands go through the code that the interpreter generates for scalars, and varying ones
through its code for vectors. Nothing here is a fault: a masked-off lane may well hold a zero
divisor, and one in an active lane is the checker's to report.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from xdsl.dialects import arith
from xdsl.ir import Operation

from ascend_dialect.runtime.codegen.arithmetic import scalar_function
from ascend_dialect.runtime.codegen.semantics import INTEGER_OPS, Function, lanewise
from ascend_dialect.runtime.codegen.source import Trap
from ascend_dialect.runtime.codegen.values import find_dtype, width_of
from ascend_dialect.runtime.timing.lanes import Number, choose, is_varying

_INT64 = np.dtype(np.int64)


def meaning_of(op: Operation) -> Function | None:
    """An `arith` or `math` op as a function of `Number`s, or None if no engine runs it."""
    if isinstance(op, arith.SelectOp):
        return choose
    if (on_scalars := scalar_function(op)) is None:
        return None
    on_arrays = _on_arrays(op, on_scalars)
    if op.name in INTEGER_OPS or isinstance(op, arith.CmpiOp):
        return _on_two_integers(on_scalars, on_arrays)
    on_scalars = _without_faults(op, on_scalars)

    def evaluate(*operands: Number) -> Number:
        with np.errstate(all="ignore"):
            return (on_arrays if any(map(is_varying, operands)) else on_scalars)(*operands)

    return evaluate


def _on_two_integers(on_scalars: Function, on_arrays: Function) -> Function:
    """The common case, with the fewest calls."""
    array = np.ndarray

    def evaluate(x: Number, y: Number) -> Number:
        if type(x) is array or type(y) is array:
            return on_arrays(x, y)
        try:
            return on_scalars(x, y)
        except (Trap, ZeroDivisionError):
            return 0

    return evaluate


def _without_faults(op: Operation, function: Function) -> Function:
    type = op.operands[0].type
    dtype = find_dtype(type) if width_of(type) is None else None

    def evaluate(*operands: Number) -> Number:
        try:
            # A float that comes from data or from `split` is a plain Python number.
            return function(*(operands if dtype is None else map(dtype.type, operands)))
        except (Trap, ZeroDivisionError):
            return 0

    return evaluate


def _on_arrays(op: Operation, on_scalars: Function) -> Function:
    before, after = find_dtype(op.operands[0].type), _array_dtype(op)
    if (function := lanewise(op)) is None:
        # NumPy has no integer of this width, so the lanes take turns.
        each: Function = np.frompyfunc(_without_faults(op, on_scalars), len(op.operands), 1)
        return lambda *operands: each(*operands).astype(after)
    if (formula := INTEGER_OPS.get(op.name)) is not None:
        if formula.divides:
            function = _without_warnings(function)
        if before == _INT64 or formula.is_bitwise:
            return function
    elif isinstance(op, arith.CmpiOp) and before == _INT64:
        return lambda *operands: function(*operands).astype(after)
    return lambda *operands: function(*(np.asarray(x, before) for x in operands)).astype(after)


def _without_warnings(divide: Function) -> Function:
    def evaluate(x: Number, y: Number) -> Number:
        if type(y) is int and y > 0:
            return divide(x, y)
        with np.errstate(all="ignore"):
            return divide(x, y)

    return evaluate


def _array_dtype(op: Operation) -> np.dtype[Any] | None:
    """Of the array that holds a varying result of `op`."""
    type = op.results[0].type
    if (width := width_of(type)) is None:
        return find_dtype(type)
    return _INT64 if width <= 64 else np.dtype(object)
