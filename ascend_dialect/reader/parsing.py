"""From text or a file to a verified module in which every op knows where it was written."""

from __future__ import annotations

import os
import re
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
    IntegerType,
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, TypeAttribute
from xdsl.utils.exceptions import ParseError, VerifyException

from ascend_dialect.errors import AscendError, CompileError
from ascend_dialect.interface.functions import NAME, works_on_tensors
from ascend_dialect.limits import MAX_INTEGER_BITS, MAX_NESTING
from ascend_dialect.ops.attributes import Shaped, canonical_type
from ascend_dialect.reader.context import make_context
from ascend_dialect.reader.migration import migrate
from ascend_dialect.reader.roles import make_roles_explicit
from ascend_dialect.reader.source import COMMENT_OR_STRING, Source, read_source
from ascend_dialect.reader.verdicts import mark_valid
from ascend_dialect.reader.verification import check_type_limits, verify
from ascend_dialect.reader.xdsl_internals.messages import explain
from ascend_dialect.reader.xdsl_internals.parser import MendedParser

Parsed = TypeVar("Parsed", bound=Attribute | None)

_RESULTS = re.compile(r"(?:%[\w$.\-]++(?::\d++)?\s*+,?\s*+)++=\s*")
_ARGUMENT = re.compile(COMMENT_OR_STRING + r"|%([\w$.\-]++)\s*:")


def load(path: str | os.PathLike[str]) -> ModuleOp:
    """Parse and verify a `.mlir` file."""
    return parse(read_source(path), os.fspath(path))


def parse(text: str | bytes, name: str = "<string>") -> ModuleOp:
    """Parse and verify IR. `name` is the file name that errors give."""
    module = parse_unverified(text, name)
    verify(module)
    mark_valid(module)
    return module


def parse_unverified(text: str | bytes, name: str, context: Context | None = None) -> ModuleOp:
    module = _LocatingParser(context or make_context(), Source(text, name)).parse_whole()
    make_roles_explicit(module)
    migrate(module)
    return module


class _LocatingParser(MendedParser):
    """Locates each op and each error, and holds types to the limits."""

    def __init__(self, context: Context, source: Source) -> None:
        self._source, self._file = source, StringAttr(source.name)
        with self._reporting():
            super().__init__(context, source)

    @contextmanager
    def _reporting(self) -> Generator[None]:
        try:
            yield
        except ParseError as error:
            raise explain(error, self._source, self.ctx) from None
        except AscendError:
            raise
        except RecursionError:
            message = f"nesting is over the limit of {MAX_NESTING}"
            raise self._source.error(message, self.pos) from None
        # Attributes verify as they are built, and xDSL's raise many types of exception.
        except Exception as error:
            reason = str(error).strip().split("\n")[0][:300] or "cannot parse this"
            raise self._source.error(reason, self.pos) from None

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

    def _checked(self, parsed: Parsed, start: int) -> Parsed:
        if isinstance(parsed, IntegerType) and parsed.bitwidth > MAX_INTEGER_BITS:
            raise self._source.error(f"an integer may have at most {MAX_INTEGER_BITS} bits", start)
        if not isinstance(parsed, TensorType | MemRefType):
            return cast(Parsed, parsed)
        try:
            check_type_limits(cast(Shaped, parsed))
            return cast(Parsed, canonical_type(cast(Shaped, parsed)))
        except VerifyException as error:
            raise self._source.error(str(error), start) from None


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
