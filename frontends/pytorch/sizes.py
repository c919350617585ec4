"""PyTorch's symbolic sizes as `Index` values, and their values in one call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import product as combinations
from typing import Any, TypeAlias

from ascend_dialect.core.index import (
    Atom,
    Expr,
    Index,
    maximum,
    minimum,
    product,
    substitute,
    variable,
)
from ascend_dialect.errors import CompileError, InputError
from ascend_dialect.interface.signature import Sizes, spell_shape
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.ops.shapes import Shape

Monomial: TypeAlias = tuple[int, list[Atom]]
GivenShapes: TypeAlias = Sequence[tuple[str, Shape, Sequence[int]]]
"""Each input's name, its traced shape and its shape in a call."""

_TRACED_FROM = 2
"""PyTorch traces as if no dynamic size were 0 or 1, and then lets them be."""
_FUNCTIONS: dict[str, Callable[[Index, Index], Index]] = {
    "Add": lambda x, y: x + y,
    "Mul": lambda x, y: count([x, y]),
    "FloorDiv": lambda x, y: x // y,
    "CleanDiv": lambda x, y: x // y,
    "Mod": lambda x, y: x % y,
    "PythonMod": lambda x, y: x % y,
    "Min": minimum,
    "Max": maximum,
}


def monomials(size: Index) -> list[Monomial]:
    """`size` multiplied out, as a sum of factors times atoms."""
    if isinstance(size, int):
        return [(size, [])]
    terms = monomials(size.constant)
    for atom, factor in size.terms.items():
        if atom.operator != "mul":
            terms.append((factor, [atom]))
            continue
        pairs = combinations(*map(monomials, atom.args))
        terms += [(factor * m * n, x + y) for (m, x), (n, y) in pairs if m * n]
    return terms


def count(sizes: Iterable[Index]) -> Index:
    """The product, in one form whatever the order of `sizes`, so that equal counts are equal."""
    terms = monomials(product(sizes))
    return sum(n * product(atom.value for atom in sorted(atoms, key=str)) for n, atoms in terms)


class Symbols:
    """The dynamic sizes of a traced model, named in the order in which its inputs have them."""

    def __init__(self, ranges: Mapping[Any, Any]) -> None:
        self._ranges = ranges
        self._variables: dict[Any, Expr] = {}
        self._guards: list[Any] = []
        self.example: dict[str, int] = {}
        """The value of each in the call that was traced."""

    def declare(self, size: Any) -> None:
        """Take note of a size of an input."""
        if isinstance(size, int):
            return
        self._guards = [guard.expr for guard in size.node.shape_env.guards]
        for symbol in size.node.expr.free_symbols - self._variables.keys():
            low, high = self._range(symbol)
            name = f"size{len(self._variables)}"
            self._variables[symbol] = variable(name, max(low, min(_TRACED_FROM, high)), high)
            self.example[name] = int(size.node.shape_env.backed_var_to_val.get(symbol, low))

    def _range(self, symbol: Any) -> tuple[int, int]:
        if (bounds := self._ranges.get(symbol)) is None:
            return 0, MAX_ELEMENTS
        return int(max(bounds.lower, 0)), int(min(bounds.upper, MAX_ELEMENTS))

    def index(self, size: Any) -> Index:
        """For an int or a `torch.SymInt`."""
        return size if isinstance(size, int) else self._converted(size.node.expr)

    def _converted(self, formula: Any) -> Index:
        if formula.is_Integer:
            return int(formula)
        if formula.is_Symbol:
            if formula not in self._variables:
                raise CompileError("a size depends on the values in a tensor")
            return self._variables[formula]
        if formula.is_Pow and formula.exp.is_Integer and formula.exp > 0:
            return count([self._converted(formula.base)] * int(formula.exp))
        if (function := _FUNCTIONS.get(type(formula).__name__)) is None:
            raise CompileError(f"the size {formula} is not a formula on integers")
        return reduce(function, map(self._converted, formula.args))

    def implied(self, shapes: GivenShapes) -> tuple[dict[str, int], dict[str, str]]:
        """The symbols that `shapes` decide, and for each the axis that does."""
        sizes: dict[str, int] = {}
        origins: dict[str, str] = {}
        for name, traced, given in shapes:
            for axis, (size, number) in enumerate(zip(traced, given)):
                rest = substitute(size, sizes)
                if isinstance(rest, Expr) and len(rest.terms) == 1:
                    ((atom, factor),) = rest.terms.items()
                    sizes[atom.key] = (number - rest.constant) // factor
                    origins[atom.key] = f"axis {axis} of {name}"
        return sizes, origins

    def bind(self, shapes: GivenShapes) -> Sizes:
        """The value of every symbol."""
        sizes, origins = self.implied(shapes)
        for name, traced, given in shapes:
            if (expected := [substitute(size, sizes) for size in traced]) != list(given):
                note = "only the axes in dynamic_shapes may differ from the example's"
                message = f"{name} must be {spell_shape(expected)}, but it is {spell_shape(given)}"
                raise InputError(message, notes=[note])
        self._require_traced(sizes, origins)
        return sizes

    def _require_traced(self, sizes: Sizes, origins: Mapping[str, str]) -> None:
        """At other sizes, the model's Python might have taken another branch."""
        values = {symbol: sizes[str(name)] for symbol, name in self._variables.items()}
        for symbol, value in values.items():
            low, high = self._range(symbol)
            if not (low if low > _TRACED_FROM else 0) <= value <= high:
                where = origins[str(self._variables[symbol])]
                raise InputError(f"{where} was exported for {low} to {high}, but it is {value}")
        ordinary = {symbol: value for symbol, value in values.items() if value >= _TRACED_FROM}
        for guard in self._guards:
            if guard.free_symbols <= ordinary.keys() and not guard.xreplace(ordinary):
                given = (
                    f"{symbol} is {values[symbol]}, from {origins[str(self._variables[symbol])]}"
                    for symbol in guard.free_symbols
                )
                raise InputError(f"the model was exported only for {guard}", notes=given)
