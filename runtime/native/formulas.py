"""`math` ops, from the formulas that the interpreter uses, so that both give the same bits."""

# A back end combines only with its own kind, which `Self` in the base class cannot say.
# pyright: reportIncompatibleMethodOverride=false

from __future__ import annotations

from dataclasses import dataclass
from typing import Self, final

from xdsl.ir import Operation
from xdsl.utils.type import get_element_type_or_self

from ascend_dialect.core.elements import ELEMENTS, F32, Element
from ascend_dialect.core.lanes import Comparison, Lanes, Primitive
from ascend_dialect.hardware import scalar_math
from ascend_dialect.ops.attributes import scalar_type
from ascend_dialect.runtime.native.halves import narrow, widen
from ascend_dialect.runtime.native.scope import Scope, translates
from ascend_dialect.runtime.native.writer import Type, UnsupportedError, Value


@final
@dataclass
class _LlvmLanes(Lanes):
    """A scalar or a vector, of floats or signed integers."""

    scope: Scope
    value: Value
    element: Element

    def _like(self, value: Value, element: Element | None = None) -> _LlvmLanes:
        return _LlvmLanes(self.scope, value, element or self.element)

    def _type(self, element: Element) -> Type:
        return self.value.type.with_element(Type.of(scalar_type(element)))

    def constant(self, value: float) -> _LlvmLanes:
        bits = self._type(self.element.bits).constant(self.element.encode(value))
        return self._like(bits, self.element.bits).bitcast(self.element)

    def combine(self, primitive: Primitive, other: Self) -> _LlvmLanes:
        x, y, is_float = self.value, other.value, self.element.is_float
        if primitive in ("max", "min"):
            name = f"{primitive}imum" if is_float else f"s{primitive}"
            return self._like(self.scope.intrinsic(name, x.type, x, y))
        name = f"f{primitive}" if is_float else "ashr" if primitive == "shr" else primitive
        return self._like(self.scope.binary(name, x, y))

    def compare(self, comparison: Comparison, other: Self) -> _LlvmLanes:
        less, equal, kind = (
            ("olt", "oeq", "fcmp") if self.element.is_float else ("slt", "eq", "icmp")
        )
        predicate, bits = less if comparison == "less" else equal, self.element.bits
        holds = self.scope.compare(predicate, self.value, other.value, kind)
        return self._like(self.scope.resize(holds, self._type(bits)), bits)

    def choose(self, if_true: Self, if_false: Self) -> _LlvmLanes:
        holds = self.scope.compare("ne", self.value, 0)
        return if_true._like(self.scope.select(holds, if_true.value, if_false.value))

    def sqrt(self) -> _LlvmLanes:
        return self._like(self.scope.intrinsic("sqrt", self.value.type, self.value))

    def bitcast(self, element: Element) -> _LlvmLanes:
        type = self._type(element)
        return self._like(self.scope.emit(type, f"bitcast {self.value} to {type}"), element)

    def to(self, element: Element) -> _LlvmLanes:
        s, x, type = self.scope, self.value, self._type(element)
        if element == self.element:
            return self
        if not element.is_float:
            return self._like(s.resize(x, type), element)
        if not self.element.is_float:
            return self._like(s.cast("sitofp", x, type), element)
        if self.element.size == 2:
            return self._like(widen(s, x, scalar_type(self.element), s.unit.cpu), F32)
        if element.size == 2:
            return self._like(narrow(s, x, scalar_type(element), s.unit.cpu), element)
        return self._like(s.cast("fptrunc" if element == F32 else "fpext", x, type), element)


@translates(*scalar_math.FORMULAS)
def formula(s: Scope, op: Operation) -> Value:
    type = get_element_type_or_self(op.results[0].type)
    element = ELEMENTS.get(str(type))
    if element is None or not scalar_math.has_formula(op.name, element):
        raise UnsupportedError(f"it has no formula for {type}")
    operands = [_LlvmLanes(s, value, element) for value in s.values(op.operands)]
    return scalar_math.compute(op.name, operands).value
