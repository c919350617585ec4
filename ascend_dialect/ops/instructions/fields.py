"""The fields of an instruction, and how their literals are written."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import SupportsIndex

from xdsl.dialects.builtin import IndexType, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.core.elements import I64, Element
from ascend_dialect.core.index import INT64_MAX, INT64_MIN, Index
from ascend_dialect.ops.attributes import element_of, scalar_type
from ascend_dialect.ops.base import (
    Mixed,
    MixedLike,
    as_mixed,
    parse_mixed,
    parse_optional_value,
    print_mixed,
    require,
    spell_float,
)

Values = Mapping[str, Index]
"""The value of each integer field of an instruction."""

U8, U12, U16, U32 = (1 << 8) - 1, (1 << 12) - 1, (1 << 16) - 1, (1 << 32) - 1


class FieldKind(Enum):
    INTEGER = "integer"
    """A count, a stride or a switch, which may change the bytes that are touched."""
    BITS = "bits"
    """An element. A literal or an `index` gives its low bits."""
    NUMBER = "number"
    """An element. A literal is written as its value, such as `0.5`, and stored as its bits."""


@dataclass(frozen=True)
class Field:
    """If it holds an element, that has its own `type`, or that of the instruction's last buffer."""

    name: str
    high: int
    default: int | None = None
    low: int = 0
    kind: FieldKind = FieldKind.INTEGER
    about: str = ""
    """What it means and what it counts, for the reference."""
    is_word: bool = False
    """Whether it is 64 bits, which are written in hex and held as a signed number."""
    type: Element | None = None

    @staticmethod
    def element(name: str, kind: FieldKind, default: int | None = None, about: str = "") -> Field:
        return Field(name, INT64_MAX, default, INT64_MIN, kind, about)

    @staticmethod
    def word(name: str, default: int | None, about: str) -> Field:
        return Field(name, INT64_MAX, default, INT64_MIN, about=about, is_word=True)

    @staticmethod
    def number(name: str, type: Element, default: float, about: str) -> Field:
        bits = type.encode(default) if type.is_float else int(default)
        return replace(Field.element(name, FieldKind.NUMBER, bits, about), type=type)

    def element_for(self, buffer: SSAValue) -> Element:
        return self.type or element_of(buffer)

    def _is_float(self, buffer: SSAValue) -> bool:
        return self.kind is FieldKind.NUMBER and self.element_for(buffer).is_float

    def stored(self, given: MixedLike | float, buffer: SSAValue) -> Mixed:
        """A value as the op holds it."""
        if self.is_word and isinstance(given, SupportsIndex):
            if not INT64_MIN <= (word := operator.index(given)) < 1 << 64:
                raise ValueError(f"{self.name} does not fit in 64 bits")
            return int(I64.decode(word))
        value = given if isinstance(given, float) else as_mixed(given)
        if isinstance(value, int | float) and self._is_float(buffer):
            return self.element_for(buffer).encode(value)
        if isinstance(value, float):
            raise ValueError(f"{self.name} must be an integer, but it is {value}")
        return value

    def verify(self, value: Mixed, element: Element) -> None:
        is_number = self.kind is FieldKind.NUMBER
        if isinstance(value, int):
            fits = not is_number or element.is_float or element.decode(value) == value
            return require(fits, f"{self.name} = {value} does not fit in {element}")
        types: list[Attribute] = [] if is_number and element.is_float else [IndexType(), i1]
        types += [] if self.kind is FieldKind.INTEGER else [scalar_type(element)]
        require(value.type in types, f"{self.name} must be {types[0]}, but it is {value.type}")

    def parse(self, parser: Parser, buffer: SSAValue) -> Mixed | float:
        if not self._is_float(buffer) and not self.is_word:
            return parse_mixed(parser)
        if (value := parse_optional_value(parser)) is not None:
            return value
        if self.is_word:
            return int(parser.parse_integer(context_msg=" or an SSA value"))
        sign = -1.0 if parser.parse_optional_punctuation("-") else 1.0
        word = parser.parse_optional_keyword("inf") or parser.parse_optional_keyword("nan")
        return sign * float(word or parser.parse_number(context_msg=" or an SSA value"))

    def print(self, printer: Printer, value: Mixed, buffer: SSAValue) -> None:
        if isinstance(value, int) and self._is_float(buffer):
            element = self.element_for(buffer)
            printer.print_string(spell_shortest(element.decode(value), element))
        elif isinstance(value, int) and self.is_word:
            printer.print_string(f"0x{I64.encode(value):X}")
        else:
            print_mixed(printer, value)


def spell_shortest(value: float, element: Element) -> str:
    """The shortest decimal that reads back as the same `element`."""
    if not math.isfinite(value):
        return str(value)
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return spell_float(next(x for x in candidates if element.encode(x) == element.encode(value)))
