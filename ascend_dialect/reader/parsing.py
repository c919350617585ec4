"""From text or a file to a verified module in which every op knows where it was written."""

from __future__ import annotations

import math
import os
import re
import unicodedata
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    FileLineColLoc,
    IntAttr,
    IntegerType,
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
    VectorType,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, TypeAttribute
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError, VerifyException

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.errors import AscendError, CompileError, format_bytes, unknown_name
from ascend_dialect.interface.functions import NAME, works_on_tensors
from ascend_dialect.limits import MAX_CONSTANT_BYTES, MAX_INTEGER_BITS, MAX_NESTING
from ascend_dialect.ops.attributes import Shaped, canonical_type
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.reader.context import make_context
from ascend_dialect.reader.roles import make_roles_explicit
from ascend_dialect.reader.source import COMMENT_OR_STRING, Source, read_source
from ascend_dialect.reader.verification import check_type_limits, verify

Item = TypeVar("Item")
Parsed = TypeVar("Parsed", bound=Attribute | None)

_RESULTS = re.compile(r"(?:%[\w$.\-]++(?::\d++)?\s*+,?\s*+)++=\s*")
_ARGUMENT = re.compile(COMMENT_OR_STRING + r"|%([\w$.\-]++)\s*:")
_VALUE = re.compile(COMMENT_OR_STRING + r"|%[\w$.\-]++")
_SPLAT = re.compile(r'<\s*+([-+\w.]++|\([^()]*+\)|"\w{0,34}")\s*+>')
_LOOK_ALIKES = str.maketrans("\u201c\u201d\u00d7\u2013\u2212\u3010\u3011", '""x--[]')


def load(path: str | os.PathLike[str]) -> ModuleOp:
    """Parse and verify a `.mlir` file."""
    return parse(read_source(path), os.fspath(path))


def parse(text: str | bytes, name: str = "<string>") -> ModuleOp:
    """Parse and verify IR. `name` is the file name that errors give."""
    module = parse_unverified(text, name)
    verify(module)
    return module


def parse_unverified(text: str | bytes, name: str, context: Context | None = None) -> ModuleOp:
    module = _LocatingParser(context or make_context(), Source(text, name)).parse_whole()
    make_roles_explicit(module)
    return module


class _LocatingParser(Parser):
    def __init__(self, context: Context, source: Source) -> None:
        self._source, self._file = source, StringAttr(source.name)
        self._constant_bytes = 0
        with self._reporting():
            super().__init__(context, source.text, source.name)

    @contextmanager
    def _reporting(self) -> Generator[None]:
        try:
            yield
        except ParseError as error:
            raise self._explained(error.msg.split("\n")[0][:300], error.span.start) from None
        except AscendError:
            raise
        except RecursionError:
            message = f"nesting is over the limit of {MAX_NESTING}"
            raise self._source.error(message, self.pos) from None
        # Attributes verify as they are built, and xDSL's raise many types of exception.
        except Exception as error:
            reason = str(error).strip().split("\n")[0][:300] or "cannot parse this"
            raise self._source.error(reason, self.pos) from None

    def _explained(self, message: str, offset: int) -> CompileError:
        """xDSL's message, or a better one for the commonest slips."""
        source = self._source
        if missing := re.fullmatch(r"(?:Operation |')(.*?)'? is not registered", message):
            name, context = missing[1], self.ctx
            if message.startswith("Operation"):
                ops = (*ASCEND.operations, *context.loaded_ops)
                what, known = "op", ["return", *(op.name for op in ops)]
            else:
                kinds = [*context.loaded_attrs, *context.loaded_types]
                what, known = "attribute or type", [kind.name for kind in kinds]
            written_at = source.text.rfind(name, 0, offset)
            message = unknown_name(what, name, (other for other in known if other != name))
            if what == "op" and name.startswith("linalg."):
                message = f"cannot read {name}; linalg's matmul, batch_matmul and transpose convert"
            return source.error(message, max(written_at, 0))
        if undefined := re.match(r"values used but not defined: \[(%[^,\]]+)", message):
            uses = (m for m in _VALUE.finditer(source.text) if m[0] == undefined[1])
            offset = next((use.start() for use in uses), offset)
            return source.error(f"{undefined[1]} is used, but never defined", offset)
        message = message.replace("suffix identifier after {first_char}", "a name")
        if not source.text[offset:].strip():
            return source.error(f"the file ends too soon: {message}", offset)
        if message.startswith("Unexpected character"):
            return source.error(_unexpected(source.text[offset]), offset)
        word = re.compile(r"\w+").match(source.text, offset)
        if word and message == "Expected shape type.":
            return source.error(_unknown_element(word[0]), offset)
        return source.error(message, offset)

    def parse_whole(self) -> ModuleOp:
        if re.fullmatch(r"(?:\s++|//[^\n]*+)*+", self._source.text):
            raise self._source.error("the file holds no IR", 0)
        with self._reporting():
            module = self.parse_module()
        if not isinstance(module.location, FileLineColLoc):
            module.location = FileLineColLoc(self._file, IntAttr(1), IntAttr(1))
        return module

    def parse_operation(self) -> Operation:
        start, text = self.pos, self._source.text
        results = _RESULTS.match(text, start)
        name_start = results.end() if results else start
        try:
            op = super().parse_operation()
        except CompileError as error:
            if error.location is not None:
                raise
            # The op's constructor refused its arguments.
            raise self._source.error(error.message, name_start) from None
        if not isinstance(op.location, FileLineColLoc):
            line, column = self._source.position(name_start)
            op.location = FileLineColLoc(self._file, IntAttr(line), IntAttr(column))
        if isinstance(op, FuncOp) and op.body.blocks and works_on_tensors(op):
            _name_arguments(op, _written_arguments(text, start, len(op.args)))
        return op

    def parse_optional_type(self) -> TypeAttribute | None:
        start = self.pos
        return self._checked(super().parse_optional_type(), start)

    def parse_optional_attribute(self) -> Attribute | None:
        start = self.pos
        return self._checked(super().parse_optional_attribute(), start)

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

    def _checked(self, parsed: Parsed, start: int) -> Parsed:
        if isinstance(parsed, BytesAttr):
            with suppress(UnicodeDecodeError):
                return cast(Parsed, StringAttr(parsed.data.decode()))
        if isinstance(parsed, IntegerType) and parsed.bitwidth > MAX_INTEGER_BITS:
            raise self._source.error(f"an integer may have at most {MAX_INTEGER_BITS} bits", start)
        if not isinstance(parsed, TensorType | MemRefType):
            return cast(Parsed, parsed)
        try:
            check_type_limits(cast(Shaped, parsed))
            return cast(Parsed, canonical_type(cast(Shaped, parsed)))
        except VerifyException as error:
            raise self._source.error(str(error), start) from None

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


def _unexpected(character: str) -> str:
    shown = f"'{character}' " if character.isprintable() else ""
    plain = unicodedata.normalize("NFKC", character).translate(_LOOK_ALIKES)
    hint = f"; did you mean '{plain}'?" if plain != character and plain.isascii() else ""
    return f"unexpected character {shown}(U+{ord(character):04X}){hint}"


def _unknown_element(name: str) -> str:
    for element in ELEMENTS.values():
        if name in (element.numpy_name, element.c_type):
            return f"unknown element type '{name}'; did you mean '{element}'?"
    return unknown_name("element type", name, ELEMENTS)


def _written_arguments(text: str, start: int, count: int) -> list[str]:
    """A function's argument names in full; xDSL's hints drop suffixes such as `_1`."""
    names = (match[1] for match in _ARGUMENT.finditer(text, start) if match[1])
    return list(islice(names, count))


def _name_arguments(function: FuncOp, names: list[str]) -> None:
    entries = [dict(entry.data) for entry in function.arg_attrs or ()]
    entries += [{} for _ in names[len(entries) :]]
    for entry, name in zip(entries, names):
        entry.setdefault(NAME, StringAttr(f"arg{name}" if name.isdigit() else name))
    if entries:
        function.arg_attrs = ArrayAttr(map(DictionaryAttr, entries))
