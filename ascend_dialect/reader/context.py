"""The dialects that a file may use."""

from difflib import get_close_matches
from functools import cache

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnregisteredAttr
from xdsl.ir import Attribute, Dialect

from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.reader.xdsl_internals.arith import ARITH


def _linalg() -> Dialect:
    from ascend_dialect.reader.xdsl_internals.linalg import LINALG

    return LINALG


class _Context(Context):
    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        """Other compilers mark functions and modules with attributes of their own. They are kept
        as written, unless their dialect looks like a slip for ours."""
        dialect = name.partition(".")[0]
        # Its syntax differs between releases of MLIR, and xDSL reads only one.
        if dialect == "dlti":
            return _foreign_attribute(name)
        is_foreign = dialect != "linalg" and not get_close_matches(dialect, [ASCEND.name], 1, 0.8)
        if (known := super().get_optional_attr(name)) is not None or not is_foreign:
            return known
        return _foreign_attribute(name)


@cache
def _foreign_attribute(name: str) -> type[Attribute]:
    return UnregisteredAttr.with_name_and_type(name, False)


def make_context() -> Context:
    context = _Context()
    for name, factory in (get_all_dialects() | {"arith": lambda: ARITH, "linalg": _linalg}).items():
        context.register_dialect(name, factory)
    context.register_dialect(ASCEND.name, lambda: ASCEND)
    return context
