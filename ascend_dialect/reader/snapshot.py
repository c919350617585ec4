"""Locations for a module that was built in Python, as MLIR's `snapshot-op-locations` gives them.

Each op is placed at its line in `print(module)`, so that errors, race reports and traces can name
and quote it as they would in a file.
"""

from __future__ import annotations

from io import StringIO

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.printer import Printer

from ascend_dialect.errors import SourceName

SNAPSHOT_NAME = "<module>"


class _OffsetPrinter(Printer):
    """Records where in its text each op starts."""

    def __init__(self, is_generic: bool) -> None:
        self.text = StringIO()
        self.starts: list[tuple[Operation, int]] = []
        super().__init__(self.text, print_generic_format=is_generic)

    def print_op(self, op: Operation) -> None:
        self.starts.append((op, self.text.tell()))
        super().print_op(op)


def _is_from_a_file(op: Operation) -> bool:
    return isinstance(op.location, FileLineColLoc) and op.location.filename.data != SNAPSHOT_NAME


def locate_built_ops(module: ModuleOp) -> None:
    """Give every op its place in the printed module, unless some were read from a file."""
    if any(map(_is_from_a_file, module.walk())):
        return
    try:
        (printer := _OffsetPrinter(is_generic=False)).print_op(module)
    # A custom printer may assume that its op is valid, and fail in any way if it is not.
    except Exception:
        (printer := _OffsetPrinter(is_generic=True)).print_op(module)
    text, name = printer.text.getvalue(), SourceName(SNAPSHOT_NAME)
    name.lines = text.split("\n")
    file, line, previous = StringAttr(name), 1, 0
    for op, start in printer.starts:
        line += text.count("\n", previous, start)
        column = start - text.rfind("\n", 0, start)
        op.location = FileLineColLoc(file, IntAttr(line), IntAttr(column))
        previous = start
