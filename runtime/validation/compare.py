"""Judging a result against the expected one.

A matmul has the tolerance of CATLASS's examples. That of a row operator derives from its region.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
from xdsl.dialects import scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ascend_dialect.core.elements import BF16, F16, F32, Element
from ascend_dialect.errors import InputError
from ascend_dialect.interface.signature import Sizes, evaluate, spell_shape
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.epilogues import SumPartsOp
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.shapes import ShapeRules
from ascend_dialect.runtime.data.arrays import (
    Array,
    as_array,
    element_for,
    spell_position,
)
from ascend_dialect.runtime.validation.error_bounds import ErrorBound, error_bounds

LONG_SUM = 2048
"""From this K on, the tolerance doubles."""
_CHUNK = 1 << 18
_PRECISIONS = {F16: (2.0**-10, 2.0**-14), BF16: (2.0**-7, 2.0**-126), F32: (2.0**-23, 2.0**-126)}
"""The spacing of floats just above 1, and the smallest that is normal."""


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
    """For each result of a function on tensors. One is exact unless it comes from a float matmul,
    a sum along rows, an inexact function, or a rounding that fusion may skip."""
    program = TensorProgram.of(function)
    longest: dict[SSAValue, int] = {}
    """For a value computed from inexact ones, the largest K of a matmul before it."""
    own: dict[SSAValue, Tolerance] = {}
    """What a region adds to that."""
    skipped: dict[SSAValue, float] = {}
    """The largest sum, on any path to a value, of the squared spacings of such roundings."""
    for op in program.steps:
        if not isinstance(op, Operator):
            for result, sources in _passed_on(op):
                trips = (
                    evaluate(program.trips(loop), sizes)
                    if isinstance(loop := result.owner, scf.ForOp)
                    else 1
                )
                if known := [longest[x] for x in sources if x in longest]:
                    longest[result] = max(known)
                if inherited := [own[x] for x in sources if x in own]:
                    own[result] = _loosest(inherited)
                if variance := max((skipped.get(x, 0) for x in sources), default=0):
                    skipped[result] = variance * max(trips, 1)
            continue
        sums = [longest[value] for value in op.inputs if value in longest]
        inherited = [own[value] for value in op.inputs if value in own]
        bounds = [ErrorBound()] * len(op.results)
        if isinstance(op, BlockMmadOp):
            sums.append(evaluate(program.shapes[op.inputs[0]][-1], sizes))
            bounds = bounds if op.epilogue is None else error_bounds(op.epilogue, 1)
        elif isinstance(op, MatmulOperator):
            sums.append(evaluate(program.shapes[op.inputs[0]][-1], sizes))
        elif isinstance(op, AttentionOp):
            sums.append(0)
            inherited.append(_of_attention(element_of(op.output)))
        elif isinstance(op, SumPartsOp):
            sums.append(0)
            bounds = error_bounds(op.epilogue, 1)
        elif isinstance(op, RowOperator):
            domain = op.domain([program.shapes[value] for value in op.inputs], ShapeRules())
            bounds = error_bounds(op.computation, evaluate((1, *domain)[-1], sizes))
            sums += [0] if inherited else []
        variance = max(
            (skipped.get(x, 0) + _skippable_spacing(x, op) ** 2 for x in op.inputs), default=0
        )
        for result, bound in zip(op.results, bounds):
            if variance and element_of(result).is_float:
                skipped[result] = variance
            if sums:
                longest[result] = max(sums)
            if inherited or bound.ulps:
                own[result] = _loosest([*inherited, _within(bound, element_of(result))])
    return [
        _loosest(
            [
                Tolerance.of(spec.element, longest[value]) if value in longest else EXACT,
                own.get(value, EXACT),
                _after_skipping(skipped.get(value, 0), spec.element),
            ]
        )
        for spec, value in zip(program.signature.results, program.returned)
    ]


def _passed_on(op: Operation) -> list[tuple[SSAValue, Sequence[SSAValue]]]:
    """For a step that is no operator, each tensor that it defines and those that go into it."""
    if isinstance(op, scf.ForOp):
        return [(new, [old]) for new, old in zip(op.body.block.args[1:], op.iter_args)]
    if isinstance(loop := op.parent_op(), scf.ForOp) and isinstance(op, scf.YieldOp):
        # Over several trips, any value that is carried may reach any other.
        return [
            (x, [*loop.iter_args, *op.operands]) for x in loop.results if element_of(x).is_float
        ]
    return [(result, op.operands) for result in op.results if element_of(result).is_float]


def _skippable_spacing(value: SSAValue, user: Operator) -> float:
    """That of the type of `value`, if a fused `user` may see it before it is rounded."""
    is_link = isinstance(user, RowOperator) and isinstance(value.owner, RowOperator | BlockMmadOp)
    return _PRECISIONS[element_of(value)][0] if is_link and element_of(value) in (F16, BF16) else 0


def _after_skipping(variance: float, element: Element) -> Tolerance:
    """Roundings are independent, so their errors add in quadrature. Each may be of a term a few
    times the size of the result."""
    return Tolerance(3 * sqrt(variance) + _PRECISIONS[element][0]) if variance else EXACT


def _of_attention(element: Element) -> Tolerance:
    """The kernel rounds the weights before they meet V. Those errors follow the size of V, however
    small the result, and the result's own rounding comes on top."""
    return Tolerance(4 * _PRECISIONS[element][0])


def _within(bound: ErrorBound, element: Element) -> Tolerance:
    """Two values in f32 that differ by `bound` may then round to neighbours."""
    if not bound.ulps or not element.is_float:
        return EXACT
    spacing, smallest_normal = _PRECISIONS[element]
    rtol = bound.ulps * _PRECISIONS[F32][0] + spacing
    return Tolerance(rtol, smallest_normal if bound.is_relative else 1.0)


def _loosest(tolerances: Sequence[Tolerance]) -> Tolerance:
    inexact = [each for each in tolerances if each.rtol] or [EXACT]
    return Tolerance(max(each.rtol for each in inexact), max(each.floor for each in inexact))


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
    errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf)
    return np.where(agrees, 0.0, errors)
