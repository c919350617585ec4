"""A signature's sizes and requirements as C++, for the host."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ascend_dialect.core.index import Atom, Index, linear, lower_bound
from ascend_dialect.lowering.ascendc.cpp import Code, binary, choice, integer, plus, string, unary
from ascend_dialect.lowering.ascendc.helpers import Helpers
from ascend_dialect.ops.shapes import Requirement


@dataclass(frozen=True)
class Sizes:
    names: Mapping[str, str]
    """The variable of each size symbol."""
    helpers: Helpers

    def code(self, x: Index) -> Code:
        if isinstance(x, int):
            return integer(x)
        total = integer(0)
        for atom, factor in sorted(x.terms.items(), key=lambda term: term[1] < 0):
            term = self._atom(atom)
            if abs(factor) != 1:
                term = binary(term, "*", Code(f"{abs(factor)}{'LL' if term.is_narrow else ''}"))
            total = plus(total, term) if factor > 0 else binary(total, "-", term)
        return plus(total, integer(x.constant))

    def is_unmet(self, requirement: Requirement) -> Code:
        condition = requirement.condition
        opposite = 1 - condition
        if not isinstance(opposite, int) and opposite.atom is not None:
            return self.code(opposite)
        if not isinstance(condition, int) and (atom := condition.atom) and atom.operator == "zero":
            return self._compared(atom.args[0], "!=")
        return unary("!", self.code(condition))

    def complaint(self, requirement: Requirement) -> str:
        """The statement that prints what is wrong."""
        values = [f"static_cast<long long>({self.code(x)})" for x in requirement.values]
        values = values[: requirement.message.count("{}")]
        format = requirement.message.replace("%", "%%").replace("{}", "%lld", len(values))
        return f"std::fprintf({', '.join(['stderr', string(format + chr(10)), *values])});"

    def _compared(self, difference: Index, symbol: str) -> Code:
        """`difference` against 0, with its negative terms moved to the other side."""
        assert not isinstance(difference, int)
        added = {atom: factor for atom, factor in difference.terms.items() if factor > 0}
        left = linear(added, max(difference.constant, 0))
        return binary(self.code(left), symbol, self.code(left - difference))

    def _atom(self, atom: Atom) -> Code:
        if atom.operator == "var":
            return Code(self.names[atom.key])
        if atom.operator in ("negative", "zero"):
            return self._compared(atom.args[0], "<" if atom.operator == "negative" else "==")
        operands = list(map(self.code, atom.args))
        if atom.operator == "select":
            return choice(*operands)
        x, y = operands
        is_unsigned = min(map(lower_bound, atom.args)) >= 0
        if atom.operator == "mul" or (is_unsigned and atom.operator in ("div", "mod")):
            code = binary(x, {"mul": "*", "div": "/", "mod": "%"}[atom.operator], y)
            return replace(code, is_narrow=False)
        helper = {"div": "FloorDiv", "mod": "FloorMod", "min": "Min", "max": "Max"}[atom.operator]
        return self.helpers.call(helper, x, y)
