"""The dialects that a file may use."""

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect

from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.reader.xdsl_internals.arith import ARITH


def _linalg() -> Dialect:
    from ascend_dialect.reader.xdsl_internals.linalg import LINALG

    return LINALG


def make_context() -> Context:
    context = Context()
    for name, factory in (get_all_dialects() | {"arith": lambda: ARITH, "linalg": _linalg}).items():
        context.register_dialect(name, factory)
    context.register_dialect(ASCEND.name, lambda: ASCEND)
    return context
