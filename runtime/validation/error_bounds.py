"""How far apart two correct evaluations of a region can be.

They differ only through the order of a sum, and through functions that are not correctly rounded.
That difference is followed through the region, in units in the last place of an f32. It stays
relative to the value until terms of unknown sign are added, and so may cancel. In a softmax, with
exp off by 1.5 units, every value is positive, and the bound is relative even for the smallest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from xdsl.ir import Operation

from ascend_dialect.hardware.functions import CORRECTLY_ROUNDED, function_for
from ascend_dialect.ops.operators.arithmetic import number_of
from ascend_dialect.ops.operators.compositions import COMPOSITIONS, whole_exponent
from ascend_dialect.ops.operators.regions import Computation, ReduceOp

_LANES = 64
"""The vector unit adds up a long row in this many running sums, and then those as a tree."""
_NEVER_NEGATIVE = ("exp", "exp2", "absf", "sqrt", "rsqrt")
_KEEP_SIGN = (
    *("mulf", "divf", "sqrt", "rsqrt", "absf", "tanh", "erf", "extf", "truncf", "select"),
    *("maximumf", "minimumf", "maxnumf", "minnumf"),
)
_NEVER_CANCEL = (*_KEEP_SIGN, "negf", "copysign")
"""Their relative error is at most the sum of those of their operands."""
_NARROW_ULPS = {"f16": 2.0**13, "bf16": 2.0**16}
"""The spacing of each, in units of that of f32."""


@dataclass(frozen=True, eq=False)
class ErrorBound:
    ulps: float = 0
    is_relative: bool = True
    """If not, the units are those of the larger of the value and 1."""
    is_nonnegative: bool = False


def error_bounds(computation: Computation, row_length: int) -> list[ErrorBound]:
    """For each result, given the same operands."""
    arguments = [ErrorBound() for _ in computation.region.block.args]
    return computation.fold(partial(_bound, row_length), arguments)


def _bound(row_length: int, op: Operation, operands: Sequence[ErrorBound]) -> ErrorBound:
    if isinstance(op, ReduceOp):
        return _of_sum(operands[0], row_length) if op.kind.data in ("sum", "mean") else operands[0]
    if not operands:
        return ErrorBound(is_nonnegative=(number_of(op.results[0]) or 0) >= 0)
    name, own = op.name.partition(".")[2], _own_error(op)
    if name == "powf" and (exponent := whole_exponent(number_of(op.operands[1]))) is not None:
        x, steps = operands[0], abs(exponent)
        return replace(x, ulps=steps * (x.ulps + 1), is_nonnegative=steps % 2 == 0)
    operands = operands[1:] if name == "select" else operands
    inherited = sum(x.ulps for x in operands)
    all_nonnegative = all(x.is_nonnegative for x in operands)
    keeps_sign = name in _KEEP_SIGN or name == "addf"
    is_safe = name in _NEVER_CANCEL or (name == "addf" and all_nonnegative)
    is_square = name == "mulf" and operands[0] is operands[1]
    is_exact = not inherited and own <= CORRECTLY_ROUNDED
    flipped = _NARROW_ULPS.get(str(op.results[0].type), 0)
    return ErrorBound(
        0 if is_exact else inherited + 2 * own + flipped,
        name != "fma" and (not inherited or (is_safe and all(x.is_relative for x in operands))),
        name in _NEVER_NEGATIVE or is_square or (keeps_sign and all_nonnegative),
    )


def _own_error(op: Operation) -> float:
    row = COMPOSITIONS.get(op.name) or function_for(op.name)
    return CORRECTLY_ROUNDED if row is None else row.error


def _of_sum(x: ErrorBound, row_length: int) -> ErrorBound:
    if x.is_nonnegative and x.is_relative:
        additions = row_length / _LANES + row_length.bit_length()
        return ErrorBound(x.ulps + additions, is_nonnegative=True)
    # Every term brings its error, however small the sum turns out.
    return ErrorBound((x.ulps + 1) * row_length, is_relative=False)
