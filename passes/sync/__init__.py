"""Deriving flags and barriers from the bytes that instructions touch."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascend_dialect.chips import Pipe
from ascend_dialect.ir.emitter import Emitter
from ascend_dialect.kernels import IN_ORDER, KernelKind, kind_of
from ascend_dialect.ops.instruction import Instruction
from ascend_dialect.ops.sync import PipeBarrierOp
from ascend_dialect.passes.footprints import instruction_kernels


@dataclass(frozen=True)
class InsertSyncPass(ModulePass):
    """Make the pipes of each kernel keep to program order."""

    name = "ascend-insert-sync"

    only_in_order: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in instruction_kernels(op, self.name):
            if kernel.attributes.pop(IN_ORDER, None) is None and self.only_in_order:
                continue
            if kind_of(kernel) is not KernelKind.SIMT:
                for instruction in [i for i in kernel.walk() if isinstance(i, Instruction)]:
                    Emitter.before(instruction).insert(PipeBarrierOp(Pipe.ALL))
