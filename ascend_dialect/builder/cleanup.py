"""Tidying a function after a pass has emitted into it."""

from __future__ import annotations

from xdsl.dialects import arith
from xdsl.dialects.func import FuncOp
from xdsl.rewriter import Rewriter
from xdsl.traits import NoMemoryEffect
from xdsl.transforms.common_subexpression_elimination import cse
from xdsl.transforms.dead_code_elimination import is_trivially_dead

# xDSL declares no effects for these two, so its CSE and DCE would take them to have any.
for _op in (arith.RemUIOp, arith.ExtSIOp):
    _op.traits.add_trait(NoMemoryEffect())


def tidy(function: FuncOp) -> None:
    """Eliminate dead code, and then common subexpressions."""
    # Uses follow definitions, so one backward sweep does. It costs less than `region_dce`.
    for op in list(function.body.walk(reverse=True, region_first=True)):
        if is_trivially_dead(op):
            Rewriter.erase_op(op)
    cse(function)
