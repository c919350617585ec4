"""Shorter ways to `1 + tanh(a)`, `1 + erf(a)` and GELU, which are all a logistic function:

    1 + f(a)             = 2 / (1 + exp(x p(x^2)))
    h * 0.5 * (1 + f(a)) = h / (1 + exp(x p(x^2)))

Where `a` is an odd polynomial of `x`, as in both forms of GELU, its coefficients go into `p`.
Otherwise `x` is `a` itself. The error of `1 + f(a)` is in units of the last place of 1.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import permutations, product
from typing import NamedTuple

from xdsl.dialects import arith, math
from xdsl.ir import Operation, SSAValue

from ascend_dialect.ops.operators.arithmetic import Formula, number_of
from ascend_dialect.ops.operators.compositions import ERF_AS_TANH, polynomial
from ascend_dialect.ops.operators.terms import Term

_DEEPEST = 5
"""The ops from `x` to `a` in `s * (x + k * (x * x * x))`."""
_WIDEST = 2.0**60
"""Coefficients within this factor of 1 fit f32, and `f(a)` is saturated before x^2 overflows."""


class _Logistic(NamedTuple):
    x: SSAValue
    p: Sequence[float]

    def scaled(self, numerator: Term | float, x: Term) -> Term:
        factor = self.p[0] if len(self.p) == 1 else polynomial(x * x, self.p)
        return numerator / ((x * factor).exp() + 1)

    def doubled(self, x: Term) -> Term:
        return self.scaled(2, x)


class _Polynomial(NamedTuple):
    x: SSAValue | None
    """None for a constant."""
    coefficients: Mapping[int, float]
    """By power."""


def logistic_formula(op: Operation) -> tuple[Formula, Sequence[SSAValue]] | None:
    """As `formula_of`, if the result of `op` has either form."""
    if (logistic := _as_logistic(op.results[0])) is not None:
        return logistic.doubled, [logistic.x]
    if not isinstance(op, arith.MulfOp):
        return None
    for outer, inner in permutations(op.operands):
        if not (isinstance(inner.owner, arith.MulfOp) and inner.has_one_use()):
            continue
        for h, half, gate in permutations([outer, *inner.owner.operands]):
            is_halved = number_of(half) == 0.5 and gate.has_one_use()
            if is_halved and (logistic := _as_logistic(gate)) is not None:
                return logistic.scaled, [h, logistic.x]
    return None


def _as_logistic(value: SSAValue) -> _Logistic | None:
    """If `value` is `1 + tanh(a)` or `1 + erf(a)`."""
    if not isinstance(total := value.owner, arith.AddfOp):
        return None
    for one, other in permutations(total.operands):
        if number_of(one) == 1 and isinstance(f := other.owner, math.TanhOp | math.ErfOp):
            p = [-2 * c for c in (ERF_AS_TANH if isinstance(f, math.ErfOp) else [1])]
            return _substituted(p, _as_polynomial(f.operand)) or _Logistic(f.operand, p)
    return None


def _substituted(p: Sequence[float], a: _Polynomial) -> _Logistic | None:
    """`a p(a^2)` in terms of the `x` of `a`, if that is no longer."""
    x, q = a
    if x is None or not _are_moderate([*q.values()]):
        return None
    if set(q) == {1}:
        p = [c * q[1] ** (2 * power + 1) for power, c in enumerate(p)]
    elif set(q) == {1, 3} and len(p) == 1:
        p = [p[0] * q[1], p[0] * q[3]]
    else:
        return None
    return _Logistic(x, p) if _are_moderate(p) else None


def _are_moderate(numbers: Sequence[float]) -> bool:
    return all(1 / _WIDEST < abs(number) < _WIDEST for number in numbers)


def _as_polynomial(value: SSAValue, depth: int = _DEEPEST) -> _Polynomial:
    """One with positive coefficients, in which nothing can cancel. At worst, `x` is `value`."""
    op, itself = value.owner, _Polynomial(value, {1: 1})
    if (number := number_of(value)) is not None:
        return _Polynomial(None, {0: number}) if number > 0 else itself
    if isinstance(op, math.PowFOp) and (power := number_of(op.rhs)) in (2, 3):
        return _Polynomial(op.lhs, {int(power or 0): 1})
    if not depth or not isinstance(op, arith.AddfOp | arith.MulfOp):
        return itself
    lhs, rhs = (_as_polynomial(operand, depth - 1) for operand in op.operands)
    if len(variables := {lhs.x, rhs.x} - {None}) != 1:
        return itself
    terms = [*lhs.coefficients.items(), *rhs.coefficients.items()]
    if isinstance(op, arith.MulfOp):
        pairs = product(lhs.coefficients.items(), rhs.coefficients.items())
        terms = [(m + n, c * d) for (m, c), (n, d) in pairs]
    coefficients = defaultdict[int, float](float)
    for power, coefficient in terms:
        coefficients[power] += coefficient
    return _Polynomial(variables.pop(), coefficients)
