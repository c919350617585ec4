"""The one wording for what cannot be exported."""

from typing import NoReturn

from xdsl.ir import Operation

from ascend_dialect.errors import CompileError

FROM_OPS = "export the module from the ops stage instead"


def refuse(op: Operation, what: str, *notes: str) -> NoReturn:
    raise CompileError(f"the HIVM export does not take {what}", op, notes)
