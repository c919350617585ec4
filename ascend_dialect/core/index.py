"""Integer arithmetic that works alike on known and on symbolic values.

Layout offsets, swizzles and instruction footprints are written once over `Index`. Given ints they
give ints. Given an `Expr` they give an `Expr`, which the `Emitter` turns into `arith` ops, so
static and `?` sizes share one code path.

An `Expr` is a sum of multiples of `Atom`s, kept in a normal form so that equal values usually
compare equal, and with bounds on its value. `//` and `%` round down, as Python's do. A condition is
an `Index` that is 0 or 1.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial
from math import gcd
from typing import Any, Literal, TypeAlias, overload

Index: TypeAlias = "int | Expr"
Operator = Literal["var", "mul", "div", "mod", "min", "max", "select", "negative", "zero"]

INT64_MIN, INT64_MAX = -(1 << 63), (1 << 63) - 1


def _representable(low: int, high: int) -> tuple[int, int]:
    # What may overflow wraps around at run time, and could then be anything.
    return (low, high) if low >= INT64_MIN and high <= INT64_MAX else (INT64_MIN, INT64_MAX)


class Atom:
    """A variable, or a non-linear function of other expressions."""

    __slots__ = ("_hash", "args", "high", "key", "low", "operator")

    def __init__(
        self, operator: Operator, args: tuple[Index, ...], low: int, high: int, key: Any = None
    ) -> None:
        self.operator: Operator = operator
        self.args = args
        self.key = key
        self.low, self.high = _representable(low, high)
        self._hash = hash((operator, args, key))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Atom)
            and self._hash == other._hash
            and (self.operator, self.key, self.args) == (other.operator, other.key, other.args)
        )

    @property
    def value(self) -> Index:
        return self.low if self.low == self.high else Expr({self: 1}, 0)

    def __str__(self) -> str:
        if self.operator == "var":
            return str(self.key)
        if symbol := {"mul": "*", "div": "//", "mod": "%"}.get(self.operator):
            sides = (str(a) if isinstance(a, int) or a.atom else f"({a})" for a in self.args)
            return "(" + f" {symbol} ".join(sides) + ")"
        return f"{self.operator}({', '.join(map(str, self.args))})"


class Expr:
    """`constant` plus each atom of `terms` times its coefficient."""

    __slots__ = ("_hash", "constant", "high", "low", "terms")

    def __init__(self, terms: dict[Atom, int], constant: int) -> None:
        self.terms = terms
        self.constant = low = high = constant
        for atom, factor in terms.items():
            low += factor * (atom.low if factor > 0 else atom.high)
            high += factor * (atom.high if factor > 0 else atom.low)
        self.low, self.high = _representable(low, high)
        self._hash: int | None = None

    @property
    def atom(self) -> Atom | None:
        """The atom that this expression is, if it is nothing more."""
        if self.constant == 0 and len(self.terms) == 1:
            ((atom, factor),) = self.terms.items()
            return atom if factor == 1 else None
        return None

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((frozenset(self.terms.items()), self.constant))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Expr) and (self.constant, self.terms) == (other.constant, other.terms)
        )

    def __bool__(self) -> bool:
        raise TypeError(f"'{self}' is only known at run time")

    def __add__(self, other: Index) -> Index:
        if isinstance(other, int):
            return Expr(self.terms, self.constant + other) if other else self
        return self._plus(other, 1)

    def _plus(self, other: Expr, sign: int) -> Index:
        terms = dict(self.terms)
        for atom, factor in other.terms.items():
            terms[atom] = terms.get(atom, 0) + sign * factor
        return linear(terms, self.constant + sign * other.constant)

    def __mul__(self, other: Index) -> Index:
        if isinstance(other, int):
            if other == 1:
                return self
            return linear({a: f * other for a, f in self.terms.items()}, self.constant * other)
        (x, x_factor), (y, y_factor) = self._without_factor(), other._without_factor()
        corners = [a * b for a in (x.low, x.high) for b in (y.low, y.high)]
        return Atom("mul", (x, y), min(corners), max(corners)).value * (x_factor * y_factor)

    def _without_factor(self) -> tuple[Expr, int]:
        factor = gcd(*self.terms.values(), self.constant)
        terms = {atom: f // factor for atom, f in self.terms.items()}
        return Expr(terms, self.constant // factor), factor

    def __radd__(self, other: int) -> Index:
        return self + other

    def __rmul__(self, other: int) -> Index:
        return self * other

    def __neg__(self) -> Index:
        return self * -1

    def __sub__(self, other: Index) -> Index:
        return self + -other if isinstance(other, int) else self._plus(other, -1)

    def __rsub__(self, other: int) -> Index:
        return -self + other

    def __floordiv__(self, other: Index) -> Index:
        return _divide(self, other)

    def __rfloordiv__(self, other: int) -> Index:
        return _divide(other, self)

    def __mod__(self, other: Index) -> Index:
        return _remainder(self, other)

    def __rmod__(self, other: int) -> Index:
        return _remainder(other, self)

    def __repr__(self) -> str:
        parts = [str(a) if f == 1 else f"{f} * {a}" for a, f in self.terms.items()]
        return " + ".join([*parts, str(self.constant)] if self.constant else parts)


def linear(terms: Mapping[Atom, int], constant: int = 0) -> Index:
    kept = {atom: factor for atom, factor in terms.items() if factor}
    return Expr(kept, constant) if kept else constant


def variable(key: Hashable, low: int = INT64_MIN, high: int = INT64_MAX) -> Expr:
    """An unknown in `low..high`. Variables with equal keys are the same variable."""
    return Expr({Atom("var", (), low, max(low, high), key): 1}, 0)


def lower_bound(x: Index) -> int:
    return x if isinstance(x, int) else x.low


def upper_bound(x: Index) -> int:
    return x if isinstance(x, int) else x.high


def known_divisor(x: Index) -> int:
    """The largest number known to divide `x`; 0 if `x` is 0."""
    if isinstance(x, int):
        return abs(x)

    def of_atom(atom: Atom) -> int:
        choices = {"min": atom.args, "max": atom.args, "select": atom.args[1:]}
        return gcd(*map(known_divisor, choices.get(atom.operator, (1,))))

    return gcd(*(factor * of_atom(atom) for atom, factor in x.terms.items()), x.constant)


def is_multiple(x: Index, of: int) -> bool:
    """Whether `x` is known to be a multiple of `of`."""
    return known_divisor(x) % of == 0


def _split(x: Expr, divisor: int) -> tuple[Index, Index]:
    """`whole` and `rest` such that `x = whole * divisor + rest`."""
    whole = {a: f // divisor for a, f in x.terms.items() if f % divisor == 0}
    rest = {a: f for a, f in x.terms.items() if f % divisor}
    carry = x.constant // divisor if x.constant % divisor == 0 else 0
    return linear(whole, carry), linear(rest, x.constant - carry * divisor)


def _divide(x: Index, y: Index) -> Index:
    if isinstance(x, Expr) and isinstance(y, int) and y > 0:
        whole, rest = _split(x, y)
        if isinstance(rest, int):
            return whole + rest // y
        return whole + Atom("div", (rest, y), rest.low // y, rest.high // y).value
    if lower_bound(x) >= 0 and lower_bound(y) >= 0:
        return Atom("div", (x, y), 0, upper_bound(x) // max(1, lower_bound(y))).value
    return Atom("div", (x, y), INT64_MIN, INT64_MAX).value


def _remainder(x: Index, y: Index) -> Index:
    if isinstance(x, Expr) and isinstance(y, int) and y > 0:
        rest = _split(x, y)[1]
        if is_multiple(rest, y):
            return 0
        if lower_bound(rest) // y == upper_bound(rest) // y:
            return rest - lower_bound(rest) // y * y
        return Atom("mod", (rest, y), 0, y - 1).value
    if lower_bound(y) >= 0:
        return Atom("mod", (x, y), 0, max(0, upper_bound(y) - 1)).value
    return Atom("mod", (x, y), INT64_MIN, INT64_MAX).value


@overload
def ceil_div(x: int, y: int) -> int: ...
@overload
def ceil_div(x: Index, y: Index) -> Index: ...
def ceil_div(x: Index, y: Index) -> Index:
    return (x + y - 1) // y


@overload
def round_up(x: int, multiple: int) -> int: ...
@overload
def round_up(x: Index, multiple: int) -> Index: ...
def round_up(x: Index, multiple: int) -> Index:
    return x if is_multiple(x, multiple) else ceil_div(x, multiple) * multiple


def product(factors: Iterable[Index]) -> Index:
    result: Index = 1
    for factor in factors:
        result = result * factor
    return result


def _at_most(x: Index, y: Index) -> bool:
    return upper_bound(x) <= lower_bound(y) or upper_bound(x - y) <= 0


def _extreme(operator: Literal["min", "max"], x: Index, y: Index) -> Index:
    pick = min if operator == "min" else max
    if isinstance(x, int) and isinstance(y, int):
        return pick(x, y)
    for small, large in ((x, y), (y, x)):
        if _at_most(small, large):
            return small if operator == "min" else large
    low, high = pick(lower_bound(x), lower_bound(y)), pick(upper_bound(x), upper_bound(y))
    return Atom(operator, (x, y), low, high).value


def minimum(x: Index, y: Index) -> Index:
    return _extreme("min", x, y)


def maximum(x: Index, y: Index) -> Index:
    return _extreme("max", x, y)


def less(x: Index, y: Index) -> Index:
    if _at_most(y, x):
        return 0
    if _at_most(x + 1, y):
        return 1
    return Atom("negative", (x - y,), 0, 1).value


def at_most(x: Index, y: Index) -> Index:
    return negate(less(y, x))


def equal(x: Index, y: Index) -> Index:
    difference = x - y
    if isinstance(difference, int):
        return int(difference == 0)
    if difference.low > 0 or difference.high < 0:
        return 0
    return Atom("zero", (difference,), 0, 1).value


def negate(condition: Index) -> Index:
    return 1 - condition


def all_of(*conditions: Index) -> Index:
    result: Index = 1
    for condition in conditions:
        result = minimum(result, condition)
    return result


def any_of(*conditions: Index) -> Index:
    result: Index = 0
    for condition in conditions:
        result = maximum(result, condition)
    return result


def select(condition: Index, if_true: Index, if_false: Index) -> Index:
    if isinstance(condition, int):
        return if_true if condition else if_false
    if if_true == if_false:
        return if_true
    low = min(lower_bound(if_true), lower_bound(if_false))
    high = max(upper_bound(if_true), upper_bound(if_false))
    if (if_true, if_false) == (1, 0):
        return condition
    return Atom("select", (condition, if_true, if_false), low, high).value


def _quotient(x: Index, y: Index) -> Index:
    return x // y


FUNCTIONS: Mapping[str, Callable[..., Index]] = {
    "mul": operator.mul,
    "div": _quotient,
    "mod": operator.mod,
    "min": minimum,
    "max": maximum,
    "select": select,
    "negative": partial(less, y=0),
    "zero": partial(equal, y=0),
}
"""What each `Atom.operator` computes."""


def substitute(x: Index, values: Mapping[Any, Index]) -> Index:
    """`x` with each variable whose key is in `values` replaced."""
    if isinstance(x, int):
        return x
    done: dict[Atom, Index] = {}

    def of_atom(atom: Atom) -> Index:
        if atom not in done:
            if atom.operator == "var":
                done[atom] = values.get(atom.key, atom.value)
            else:
                done[atom] = FUNCTIONS[atom.operator](*map(of_index, atom.args))
        return done[atom]

    def of_index(x: Index) -> Index:
        if isinstance(x, int):
            return x
        return sum((of_atom(atom) * factor for atom, factor in x.terms.items()), x.constant)

    return of_index(x)


def atoms_of(x: Index) -> Iterator[Atom]:
    """Every atom in `x`, once, outermost first."""
    seen: set[Atom] = set()
    pending = [x]
    while pending:
        if isinstance(item := pending.pop(), Expr):
            for atom in item.terms:
                if atom not in seen:
                    seen.add(atom)
                    pending.extend(atom.args)
                    yield atom


def variables_of(x: Index) -> list[Any]:
    return [atom.key for atom in atoms_of(x) if atom.operator == "var"]


def known(x: Index) -> int:
    """`x`, where the caller's inputs were all ints."""
    assert isinstance(x, int), f"'{x}' is not a constant"
    return x
