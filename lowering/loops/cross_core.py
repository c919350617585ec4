"""Sync between cores that lowered code cannot keep.

Lowered blocks never meet, and the cores of a block run in the order of the text.
"""

from __future__ import annotations

from xdsl.dialects import scf
from xdsl.dialects.func import FuncOp

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.builder.walks import loops_around, parents
from ascend_dialect.core.index import lower_bound, upper_bound
from ascend_dialect.errors import CompileError
from ascend_dialect.interface.contract import core_of
from ascend_dialect.ops.instructions.sync import CrossCoreOp, CrossCoreSetOp, CrossCoreWaitOp

_INTERPRET = "the interpreter runs it at the instructions stage"


def require_program_order(kernel: FuncOp) -> None:
    ops, tracer = [op for op in kernel.walk() if isinstance(op, CrossCoreOp)], Tracer()
    for op in ops:
        if op.is_barrier:
            message = f"{op.name}: a barrier inside a launch cannot be lowered to loops"
            raise CompileError(message, op, [f"{_INTERPRET}; or end the launch here"])
    for position, wait in enumerate(ops):
        if isinstance(wait, CrossCoreWaitOp):
            sets = [n for n, op in enumerate(ops) if _may_meet(op, wait, tracer)]
            is_carried = any(_may_be_carried(ops[n], wait) for n in sets)
            if sets and sets[0] > position and not is_carried:
                message = (
                    f"{wait.name}: a wait that stands before its set cannot be lowered to loops"
                )
                raise CompileError(message, wait, [f"{_INTERPRET}; or write the set first"])


def _may_be_carried(signal: CrossCoreOp, wait: CrossCoreWaitOp) -> bool:
    """Whether the wait may skip an iteration, and so be meant for the set of the one before."""
    loops = set(loops_around(signal))
    guards = (op for op in parents(wait) if isinstance(op, scf.IfOp))
    return any(loops.intersection(loops_around(guard)) for guard in guards)


def _may_meet(op: CrossCoreOp, wait: CrossCoreWaitOp, tracer: Tracer) -> bool:
    if not isinstance(op, CrossCoreSetOp) or core_of(op) is core_of(wait):
        return False
    difference = tracer.trace(op.id) - tracer.trace(wait.id)
    return lower_bound(difference) <= 0 <= upper_bound(difference)
