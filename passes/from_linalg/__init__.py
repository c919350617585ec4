"""From linalg on tensors to ascend operators.

Ops are matched by name, so a module without linalg never loads that dialect, and xDSL's own
definitions serve as well as those of `reader/xdsl_internals/linalg.py`.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascend_dialect.interface.functions import functions_of

__all__ = ["ConvertLinalgToAscendPass"]


@dataclass(frozen=True)
class ConvertLinalgToAscendPass(ModulePass):
    """Turn linalg on tensors into ascend operators: whatever is elementwise, a reduction, a
    transposition, a contraction or a softmax, by name or as a `linalg.generic`.

    Fills and broadcasts fold into their users. docs/linalg.md lists what converts.
    """

    name = "convert-linalg-to-ascend"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op).values():
            if any(
                inner.dialect_name() == "linalg" or inner.name in ("tensor.splat", "tensor.cast")
                for inner in function.walk()
            ):
                from ascend_dialect.passes.from_linalg.functions import convert_function

                convert_function(function)
