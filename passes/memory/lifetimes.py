"""When each on-chip buffer holds data that is still needed, and which buffers interfere."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ascend_dialect.builder.walks import tiling_key_of
from ascend_dialect.core.index import at_most
from ascend_dialect.errors import format_bytes
from ascend_dialect.hardware.chips import CoreKind
from ascend_dialect.interface.contract import core_of
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.ops.structure.debug import PrintOp
from ascend_dialect.passes.analysis.footprints import (
    SymbolicAccess,
    symbolic_accesses,
)
from ascend_dialect.passes.analysis.numbering import KernelNumbering


class Usage:
    """Which instructions and prints use each buffer, in program order."""

    def __init__(self, kernel: FuncOp) -> None:
        self.numbering = KernelNumbering(kernel)
        self.users: dict[SSAValue, list[Instruction | PrintOp]] = defaultdict(list)
        for op in self.numbering.start:
            if isinstance(op, Instruction | PrintOp):
                for root in {self.numbering.tracer.place(buffer).root for buffer in op.buffers}:
                    self.users[root].append(op)

    def is_written_before_read(self, root: SSAValue) -> bool:
        """Whether no read is upward-exposed: each is covered by one write that dominates it.

        That write is in the same iteration as the read, so no loop carries the buffer's data.
        """
        written: list[tuple[Instruction, SymbolicAccess]] = []
        for op in self.users[root]:
            if isinstance(op, PrintOp):
                # It shows the whole buffer, with whatever earlier iterations left there.
                return False
            accesses = symbolic_accesses(op, self.numbering.tracer, self.numbering.chip)
            accesses = [access for access in accesses if access.root is root]
            dominating = [
                f for writer, f in written if writer.parent and writer.parent.is_ancestor(op)
            ]
            if not all(f.writes or any(_covers(w, f) for w in dominating) for f in accesses):
                return False
            written += [(op, f) for f in accesses if f.writes]
        return True


def _covers(write: SymbolicAccess, read: SymbolicAccess) -> bool:
    """Whether `write` is certain to write every byte that `read` may read."""
    return (
        write.slot == read.slot
        and at_most(write.start, read.start) == 1
        and at_most(read.end, write.start + write.solid_bytes) == 1
    )


class Buffer:
    def __init__(self, alloc: AllocOp, usage: Usage) -> None:
        self.alloc, self._usage = alloc, usage
        self.size = alloc.copy_bytes * alloc.copy_count
        self._users = usage.users[alloc.result]
        keys = {tiling_key_of(op) for op in self._users or [alloc]}
        self.key = keys.pop() if len(keys) == 1 else None
        """The only tiling key under which it is used."""

    @cached_property
    def live_range(self) -> range:
        """The positions from its first use to its last, and all of any loop that carries it."""
        numbering, users = self._usage.numbering, self._users
        if not users:
            return range(0)
        if any(core_of(op) is not self._owner for op in users):
            # Only flags between cores could order another buffer's use with this one's.
            return range(numbering.end[numbering.kernel])
        is_local = self._usage.is_written_before_read(self.alloc.result)
        depth = numbering.common_loops(users[0], users[-1]) if is_local else 0
        first, last = ((*numbering.loops[op][depth:], op)[0] for op in (users[0], users[-1]))
        return range(numbering.start[first], numbering.end[last])

    @property
    def _owner(self) -> CoreKind:
        return CoreKind.VECTOR if self.alloc.space.is_vector else CoreKind.CUBE

    def runs_with(self, other: Buffer) -> bool:
        """The strict interference relation: one launch may use both."""
        return self.key is None or other.key is None or self.key == other.key

    def lives_with(self, other: Buffer) -> bool:
        """The loose interference relation: both may be live at once."""
        ours, theirs = self.live_range, other.live_range
        return self.runs_with(other) and max(ours.start, theirs.start) < min(ours.stop, theirs.stop)

    def __str__(self) -> str:
        value, alloc = self.alloc.result, self.alloc
        type = "x".join(map(str, (*shape_of(value), element_of(value))))
        count = f"{alloc.copy_count} buffer{'s' * (alloc.copy_count > 1)}"
        fixed = "" if alloc.address is None else f", fixed at {alloc.address}"
        name = f"%{value.name_hint} " if value.name_hint else ""
        return f"{name}{type} = {format_bytes(alloc.copy_bytes)} x {count}{fixed}"
