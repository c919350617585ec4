"""The one wording for what cannot be written."""

from typing import NoReturn

from xdsl.ir import Operation

from ascend_dialect.errors import CompileError


def refuse(op: Operation | None, what: str, *notes: str) -> NoReturn:
    raise CompileError(f"cannot write {what} in Ascend C", op, notes)
