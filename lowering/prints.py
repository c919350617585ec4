"""`ascend.print` on the way to a form that has no way to print."""

from __future__ import annotations

import warnings

from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ascend_dialect.errors import Location
from ascend_dialect.ops.structure.debug import PrintOp


def drop_prints(root: Operation, target: str) -> None:
    """Erase each print, with a warning at its line. `target` names what cannot take it."""
    for op in [op for op in root.walk() if isinstance(op, PrintOp)]:
        message = f"{op.name} is left out of {target}; the interpreter prints it"
        if (where := Location.of(op)) is None:
            warnings.warn(message, stacklevel=2)
        else:
            warnings.warn_explicit(message, UserWarning, where.file, where.line)
        Rewriter.erase_op(op)
