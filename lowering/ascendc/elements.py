"""Types and constants in C++."""

from __future__ import annotations

import math

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import OpResult, SSAValue
from xdsl.utils.hints import isa

from ascend_dialect.core.elements import BF16, F16, F32, Element
from ascend_dialect.lowering.ascendc.cpp import Code, cast, integer, unary
from ascend_dialect.lowering.ascendc.helpers import Helpers
from ascend_dialect.lowering.ascendc.refusal import refuse
from ascend_dialect.ops.instructions.fields import spell_shortest

FLOATS = {element.name: element for element in (F16, BF16, F32)}
"""Those that a core can compute with."""
_INTEGERS = {1: "bool", 8: "int8_t", 16: "int16_t", 32: "int32_t", 64: "int64_t"}


def width_of(value: SSAValue) -> int | None:
    """In bits, or None if it is no integer."""
    if isinstance(value.type, IndexType):
        return 64
    return value.type.bitwidth if isa(value.type, IntegerType) else None


def scalar_type_of(value: SSAValue) -> str:
    if (width := width_of(value)) in _INTEGERS:
        return _INTEGERS[width]
    if str(value.type) not in FLOATS:
        op = value.owner if isinstance(value, OpResult) else value.owner.parent_op()
        refuse(op, f"a variable of type {value.type}")
    return FLOATS[str(value.type)].c_type


def bits_type(element: Element) -> str:
    return f"uint{8 * element.size}_t"


def tensor_element(element: Element) -> str:
    """What a core can only move is held as bits, which every copy accepts."""
    is_opaque = element.name in ("i1", "i4") or (element.is_float and element.name not in FLOATS)
    return bits_type(element) if is_opaque else element.c_type


def element_literal(element: Element, bits: int, helpers: Helpers) -> Code:
    """Of exactly the tensor's type, because templates deduce from it."""
    type, bits = tensor_element(element), bits % (1 << 8 * element.size)
    if element.name not in FLOATS:
        number = integer(int(element.decode(bits)) if type == element.c_type else bits)
        return number if type == "int32_t" and number.is_narrow else cast(type, number)
    value = element.decode(bits)
    # The scalar unit cannot convert to bf16.
    if element == BF16 or not math.isfinite(value):
        pattern = Code(f"{bits_type(element)}{{{bits:#x}}} /* {spell_shortest(value, element)} */")
        return helpers.call(f"FromBits<{type}>", pattern)
    magnitude = Code(f"{spell_shortest(abs(value), F32)}f")
    literal = unary("-", magnitude) if math.copysign(1, value) < 0 else magnitude
    return literal if element == F32 else cast(type, literal)
