"""From text or a file to a verified module in which every op knows where it was written."""

from __future__ import annotations

import codecs
import os
import re
from bisect import bisect_right
from collections.abc import Generator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FileLineColLoc,
    IntAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, TypeAttribute
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError, VerifyException

from ascend_dialect.attributes import Shaped, canonical_type
from ascend_dialect.dialect import make_context
from ascend_dialect.errors import (
    AscendError,
    CompileError,
    InputError,
    Location,
    SourceName,
    format_bytes,
)
from ascend_dialect.functions import NAME, works_on_tensors
from ascend_dialect.limits import MAX_NESTING, MAX_SOURCE_BYTES
from ascend_dialect.verification import check_type_limits, verify

Parsed = TypeVar("Parsed", bound=Attribute | None)

_RESULTS = re.compile(r"(?:%[\w$.\-]+(?::\d+)?\s*,?\s*)+=\s*")
_BRACKETS = re.compile(r'//[^\n]*|"(?:[^"\\\n]|\\.)*"|->|>=|<=|[{(\[<>\])}]')


def load(path: str | os.PathLike[str]) -> ModuleOp:
    """Parse and verify a `.mlir` file."""
    return parse(read_source(path), os.fspath(path))


def parse(text: str | bytes, name: str = "<string>") -> ModuleOp:
    """Parse and verify IR. `name` is the file name that errors give."""
    module = parse_unverified(text, name)
    verify(module)
    return module


def read_source(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"cannot read {os.fspath(path)}: {reason}") from None


def decode_source(data: bytes) -> str:
    """IR is ASCII but for its comments and strings, so any common encoding will do."""
    if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        is_wider = data[:4] == codecs.BOM_UTF32_LE
        return data.decode("utf-32" if is_wider else "utf-16", "replace")
    if len(data) >= 4 and data[:4].count(0) == 2:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", "replace")
    for encoding in ("utf-8", "gb18030"):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return data.decode("latin-1")


def parse_unverified(text: str | bytes, name: str, context: Context | None = None) -> ModuleOp:
    if len(text) > MAX_SOURCE_BYTES:
        limit = format_bytes(MAX_SOURCE_BYTES)
        raise CompileError(f"the source is over the limit of {limit}", Location(name, 1, 1))
    text = decode_source(text) if isinstance(text, bytes) else text
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _LocatingParser(context or make_context(), text, name).parse_whole()


class _LocatingParser(Parser):
    def __init__(self, context: Context, text: str, name: str) -> None:
        self._text = text
        self._file = SourceName(name)
        self._file.lines = text.split("\n")
        self._file_attribute = StringAttr(self._file)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._check_nesting()
        with self._reporting():
            super().__init__(context, text, name)

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def _error(self, message: str, offset: int) -> CompileError:
        offset = min(offset, max(0, len(self._text.rstrip()) - 1))
        return CompileError(message, Location.at(self._file, *self._position(offset)))

    def _check_nesting(self) -> None:
        depth = 0
        for match in _BRACKETS.finditer(self._text):
            depth += (match[0] in "{([<") - (match[0] in ">])}")
            if depth > MAX_NESTING:
                raise self._error(f"nesting is over the limit of {MAX_NESTING}", match.start())
            depth = max(depth, 0)

    @contextmanager
    def _reporting(self) -> Generator[None]:
        try:
            yield
        except ParseError as error:
            raise self._error(error.msg.split("\n")[0][:300], error.span.start) from None
        except AscendError:
            raise
        # Attributes verify as they are built, and xDSL's raise many types of exception.
        except Exception as error:
            reason = str(error).strip().split("\n")[0][:300] or "cannot parse this"
            raise self._error(reason, self.pos) from None

    def parse_whole(self) -> ModuleOp:
        if not re.sub(r"//[^\n]*", "", self._text).strip():
            raise self._error("the file holds no IR", 0)
        with self._reporting():
            module = self.parse_module()
        if not isinstance(module.location, FileLineColLoc):
            module.location = FileLineColLoc(self._file_attribute, IntAttr(1), IntAttr(1))
        return module

    def parse_operation(self) -> Operation:
        start = self.pos
        op = super().parse_operation()
        if not isinstance(op.location, FileLineColLoc):
            results = _RESULTS.match(self._text, start)
            line, column = self._position(results.end() if results else start)
            op.location = FileLineColLoc(self._file_attribute, IntAttr(line), IntAttr(column))
        if isinstance(op, FuncOp) and op.body.blocks and works_on_tensors(op):
            _name_arguments(op, _written_arguments(self._text, start, len(op.args)))
        return op

    def parse_optional_type(self) -> TypeAttribute | None:
        start = self.pos
        return self._checked(super().parse_optional_type(), start)

    def parse_optional_attribute(self) -> Attribute | None:
        start = self.pos
        return self._checked(super().parse_optional_attribute(), start)

    def _checked(self, parsed: Parsed, start: int) -> Parsed:
        if not isinstance(parsed, TensorType | MemRefType):
            return parsed
        try:
            check_type_limits(cast(Shaped, parsed))
            return cast(Parsed, canonical_type(cast(Shaped, parsed)))
        except VerifyException as error:
            raise self._error(str(error), start) from None


_ARGUMENT = re.compile(r'//[^\n]*|"(?:[^"\\\n]|\\.)*"|%([\w$.\-]+)\s*:')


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
