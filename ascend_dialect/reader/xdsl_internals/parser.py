"""xDSL's parser, mended where it misreads valid MLIR or takes too long over it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    MemRefType,
    StringAttr,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, TypeAttribute
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError

from ascend_dialect.errors import format_bytes
from ascend_dialect.limits import MAX_CONSTANT_BYTES
from ascend_dialect.reader.source import Source

Item = TypeVar("Item")

_SPLAT = re.compile(r'<\s*+([-+\w.]++|\([^()]*+\)|"\w{0,34}")\s*+>')
_SHAPED_TYPE = re.compile(r"(?:tensor|memref|vector)<(?:[\w?#., ]|<[\w, ]*+>)*+>")


class MendedParser(Parser):
    def __init__(self, context: Context, source: Source) -> None:
        self._source, self._constant_bytes = source, 0
        self._types: dict[str, TypeAttribute] = {}
        super().__init__(context, source.text, source.name)

    def parse_optional_type(self) -> TypeAttribute | None:
        """A file repeats its types many times over, and xDSL builds and verifies each anew."""
        if (written := _SHAPED_TYPE.match(self._source.text, self.pos)) is None:
            return super().parse_optional_type()
        if written[0] in self._types:
            self._resume_from(written.end())
        elif (type := super().parse_optional_type()) is not None:
            self._types[written[0]] = type
        return self._types.get(written[0])

    def parse_optional_attribute(self) -> Attribute | None:
        """xDSL reads a string with escapes as bytes, even if they are valid text."""
        parsed = super().parse_optional_attribute()
        if isinstance(parsed, BytesAttr):
            with suppress(UnicodeDecodeError):
                return StringAttr(parsed.data.decode())
        return parsed

    def parse_optional_str_literal(self) -> str | None:
        """xDSL prints text that is not ASCII as escapes, and would read those back as bytes."""
        data = self.parse_optional_bytes_literal()
        return super().parse_optional_str_literal() if data is None else data.decode()

    def parse_comma_separated_list(
        self, delimiter: Parser.Delimiter, parse: Callable[[], Item], context_msg: str = ""
    ) -> list[Item]:
        """After `->`, MLIR lets a lone type go without parentheses; xDSL's `scf` does not."""
        text, start = self._source.text, self.pos
        is_bare = delimiter is self.Delimiter.PAREN and not text.startswith("(", start)
        if is_bare and text[max(0, start - 80) : start].rstrip().endswith("->"):
            return [parse()]
        return super().parse_comma_separated_list(delimiter, parse, context_msg)

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        """xDSL spells out a one-value constant element by element, however large it is."""
        start = self.pos
        splat = _SPLAT.match(self._source.text, start)
        if splat is None:
            return super().parse_dense_int_or_fp_elements_attr(type)
        with self.in_angle_brackets():
            if splat[1].startswith("("):
                self.parse_comma_separated_list(self.Delimiter.PAREN, self.parse_number)
            elif self.parse_optional_str_literal() is None:
                self.parse_number(allow_boolean=True)
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self.parse_type()
        shaped, is_shaped = type, isinstance(type, TensorType | MemRefType | VectorType)
        if not is_shaped or min(shaped.get_shape(), default=0) < 0:
            raise self._source.error("a dense constant needs a type of static shape", start)
        count = math.prod(shaped.get_shape())
        self._constant_bytes += count * shaped.element_type.compile_time_size
        if self._constant_bytes > MAX_CONSTANT_BYTES:
            message = f"constants are over the limit of {format_bytes(MAX_CONSTANT_BYTES)}"
            raise self._source.error(message, start, "take this value as an argument")
        # A string may hold several elements, and xDSL repeats it quickly if it holds one.
        part = shaped if splat[1].startswith('"') else TensorType(shaped.element_type, [1])
        try:
            data = Parser(self.ctx, splat[0]).parse_dense_int_or_fp_elements_attr(part).data.data
        except ParseError as error:
            raise self._source.error(error.msg, start) from None
        return DenseIntOrFPElementsAttr(shaped, BytesAttr(data if part is shaped else data * count))
