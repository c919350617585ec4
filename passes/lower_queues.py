"""From queues to buffers and flags."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascend_dialect.errors import CompileError
from ascend_dialect.ops.queues import QueueOp


@dataclass(frozen=True)
class LowerQueuesPass(ModulePass):
    """Turn each queue into an `ascend.alloc` and flags."""

    name = "ascend-lower-queues"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for queue in op.walk():
            if isinstance(queue, QueueOp):
                raise CompileError("queues cannot be lowered yet", queue)
