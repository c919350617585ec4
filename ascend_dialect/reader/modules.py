"""Taking a module from a caller, who may have built or edited it in Python."""

from xdsl.dialects.builtin import ModuleOp

from ascend_dialect.errors import InputError
from ascend_dialect.reader import verification
from ascend_dialect.reader.migration import migrate
from ascend_dialect.reader.roles import make_roles_explicit
from ascend_dialect.reader.snapshot import locate_built_ops
from ascend_dialect.reader.verdicts import is_marked_valid, mark_valid


def require_module(module: object) -> None:
    if not isinstance(module, ModuleOp):
        given = type(module).__name__
        raise InputError(f"expected a module from load() or parse(), but got a {given}")


def verified_copy(module: ModuleOp) -> ModuleOp:
    """A copy that is as `parse` would give it: located, with explicit roles, and verified."""
    require_module(module)
    copy = module.clone()
    locate_built_ops(copy)
    make_roles_explicit(copy)
    migrate(copy)
    if not is_marked_valid(module):
        verification.verify(copy)
        mark_valid(module)
    return copy


def verify(module: ModuleOp) -> None:
    """Raise `CompileError` at the first fault of `module`, which is left unchanged.

    For a module that was built in Python, the error gives a line of `print(module)`.
    """
    verified_copy(module)
