"""Judging a result against the expected one, by the tolerance of CATLASS's examples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.func import FuncOp

from ascend_dialect.core.elements import BF16, Element
from ascend_dialect.errors import InputError
from ascend_dialect.interface.signature import Sizes, evaluate, spell_shape
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.runtime.data.arrays import Array, as_array, element_for, spell_position

LONG_SUM = 2048
"""From this K on, the tolerance doubles."""
_CHUNK = 1 << 18


@dataclass(frozen=True)
class Tolerance:
    """An element passes if `|got - want| <= rtol * max(floor, |want|)`."""

    rtol: float = 0.0
    floor: float = 1.0

    @staticmethod
    def of(element: Element, k: int = 0) -> Tolerance:
        """For a result of this type that sums `k` products. Integers must be equal."""
        if not element.is_float:
            return EXACT
        rtol = 1 / 256 if k < LONG_SUM else 1 / 128
        return Tolerance(2 * rtol, 1 / 256) if element == BF16 else Tolerance(rtol)

    def __str__(self) -> str:
        return f"1/{1 / self.rtol:g} relative" if self.rtol else "exact"


EXACT = Tolerance()


def tolerances_of(function: FuncOp, sizes: Sizes) -> list[Tolerance]:
    """For each result of a function on tensors: exact, unless a float matmul leads to it."""
    program = TensorProgram.of(function)
    longest: dict[object, int] = {}
    for op in program.operators:
        sums = [longest[value] for value in op.inputs if value in longest]
        if isinstance(op, BlockMmadOp):
            sums.append(evaluate(program.shapes[op.inputs[0]][-1], sizes))
        if sums:
            longest[op.output] = max(sums)
    return [
        Tolerance.of(spec.element, longest[value]) if value in longest else EXACT
        for spec, value in zip(program.signature.results, program.returned)
    ]


@dataclass(frozen=True)
class Mismatch:
    position: tuple[int, ...]
    """Logical coordinates."""
    got: float
    want: float

    def __str__(self) -> str:
        got, want = (f"{x:.7g}" if isinstance(x, float) else x for x in (self.got, self.want))
        return f"{spell_position(self.position) or 'it'} is {got}, but should be {want}"


@dataclass(frozen=True)
class Comparison:
    total: int
    wrong: int
    largest_error: float
    """Of `|got - want| / max(floor, |want|)`; infinite where a NaN stands for a number."""
    worst: tuple[Mismatch, ...]
    """Wrong elements, the furthest off first."""
    tolerance: Tolerance

    @property
    def passed(self) -> bool:
        return self.wrong == 0

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        if self.passed:
            return f"all {self.total} elements agree; the largest error is {self.largest_error:.3g}"
        head = f"{self.wrong} of {self.total} elements are wrong ({self.tolerance})"
        return "\n".join([head, *(f"  {mismatch}" for mismatch in self.worst)])


def compare(
    got: object, want: object, tolerance: Tolerance | None = None, most: int = 5
) -> Comparison:
    """Compare logical values, keeping the `most` worst. The default tolerance is that of `got`'s
    type. A NaN matches only a NaN, and an infinity only itself or what rounds to it."""
    actual, expected = as_array(got, "the result"), as_array(want, "the expected result")
    if actual.shape != expected.shape:
        shapes = spell_shape(actual.shape), spell_shape(expected.shape)
        raise InputError("the result is {}, but the expected one is {}".format(*shapes))
    element = element_for(actual.dtype)
    element_for(expected.dtype)
    tolerance = Tolerance.of(element) if tolerance is None else tolerance
    flat_actual, flat_expected = actual.reshape(-1), expected.reshape(-1)
    wrong, largest = 0, 0.0
    candidates: list[tuple[float, int]] = []
    for start in range(0, actual.size, _CHUNK):
        x, y = flat_actual[start : start + _CHUNK], flat_expected[start : start + _CHUNK]
        if x.dtype == y.dtype and x.tobytes() == y.tobytes():
            continue
        errors = _errors(x, y, tolerance.floor)
        failed = np.flatnonzero(errors > tolerance.rtol)
        wrong, largest = wrong + len(failed), max(largest, float(errors.max()))
        furthest = failed[np.argsort(-errors[failed], kind="stable")[:most]]
        candidates += [(-float(errors[at]), start + int(at)) for at in furthest]
    worst = tuple(
        Mismatch(
            tuple(map(int, np.unravel_index(at, actual.shape))),
            flat_actual[at].item(),
            flat_expected[at].item(),
        )
        for _, at in sorted(candidates)[:most]
    )
    return Comparison(actual.size, wrong, largest, worst, tolerance)


def _errors(got: Array, want: Array, floor: float) -> Array:
    with np.errstate(all="ignore"):
        x, y = got.astype(np.float64), want.astype(np.float64)
        errors: Any = np.abs(x - y) / np.maximum(floor, np.abs(y))
        if got.dtype.kind in "iu" and want.dtype.kind in "iu":
            # Neighbouring 64-bit integers may be one float.
            return np.where(got == want, 0.0, np.maximum(errors, np.finfo(np.float64).eps))
        agrees = (x == y) | (np.isnan(x) & np.isnan(y))
        agrees |= np.isinf(x) & (x == want.astype(got.dtype).astype(np.float64))
    return np.where(agrees, 0.0, np.where(np.isnan(errors), np.inf, errors))
