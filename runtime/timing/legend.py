"""What the trace and the plot call a launch's buffers, and which of them each instruction uses."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.builder.walks import runs_under_key
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.structure.buffers import AllocOp, SlotOp, ViewOp
from ascend_dialect.runtime.interpreter.recording import Issued


@dataclass
class Legend:
    allocs: dict[AllocOp, str] = field(default_factory=dict[AllocOp, str])
    """The on-chip buffers, with their names."""
    targets: dict[Operation, str] = field(default_factory=dict[Operation, str])
    """For each instruction, the name of its first buffer."""
    homes: dict[Operation, AllocOp] = field(default_factory=dict[Operation, AllocOp])
    """For each instruction, its first buffer on chip, if it has one."""

    def buffer_of(self, op: Operation) -> str | None:
        """The name of an instruction's first buffer on chip, or else of its first in GM."""
        home = self.homes.get(op)
        name = self.targets.get(op) if home is None else self.allocs.get(home)
        return name and without_copy(name)

    @staticmethod
    def of_kernel(kernel: Operation, key: int) -> Legend:
        legend, tracer = Legend(), Tracer()
        for op in kernel.walk():
            if isinstance(op, AllocOp) and runs_under_key(op, key):
                legend.allocs[op] = _label(op.result)
            elif isinstance(op, Instruction):
                legend.targets[op] = _label(op.buffers[0])
                for buffer in reversed(op.buffers):
                    if isinstance(root := tracer.place(buffer).root.owner, AllocOp):
                        legend.homes[op] = root
        return legend

    @staticmethod
    def of_stream(stream: Iterable[Issued]) -> Legend:
        """An op that is run on several buffers is shown with the first."""
        legend = Legend()
        for issued in stream:
            for buffer in issued.buffers:
                name = buffer.root.name.removeprefix("%")
                if isinstance(alloc := buffer.root.op, AllocOp):
                    if alloc not in legend.allocs:
                        legend.allocs[alloc] = (
                            name.rpartition("[")[0] if alloc.copy_count > 1 else name
                        )
                    name = legend.allocs[alloc]
                    legend.homes.setdefault(issued.op, alloc)
                legend.targets.setdefault(issued.op, name)
        return legend


def without_copy(name: str) -> str:
    """Ascend C gives each copy in a queue a buffer of its own, such as `queue[1]`."""
    return re.sub(r"(?<=.)\[\d+\]$", "", name)


def _label(buffer: SSAValue) -> str:
    """A copy, or a view without a name, goes by the name of its buffer."""
    while isinstance(owner := buffer.owner, SlotOp) or (
        isinstance(owner, ViewOp) and buffer.name_hint is None
    ):
        buffer = owner.buffers[0]
    return value_name(buffer, "buffer").removeprefix("%")
