"""What each instruction reads and writes, by pipe, buffer and slot."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from ascend_dialect.core.index import Expr, Index, lower_bound, upper_bound
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Pipe, Space
from ascend_dialect.ops.attributes import space_of
from ascend_dialect.ops.instructions.atomics import atomic_kind
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import KEEP, MmadOp
from ascend_dialect.ops.structure.buffers import MAX_COPIES, AllocOp
from ascend_dialect.passes.analysis.footprints import SymbolicAccess, symbolic_accesses
from ascend_dialect.passes.analysis.numbering import KernelNumbering

Span = tuple[Index, Index]
"""The first byte, and one past the last."""


@dataclass(eq=False)
class PipeAccess:
    """What one op reads, or what it writes, in one buffer: the bytes `spans` + `slot` * `pitch`.

    A flag between cores is an access with no buffer, so that it can be one end of a dependence.
    """

    op: Operation
    pipe: Pipe
    writes: bool = False
    root: SSAValue | None = None
    """The `ascend.alloc` or kernel argument that the buffer is a view of."""
    slot: Index = 0
    """Which of the buffer's `slots` copies it uses. They are `pitch` bytes apart."""
    slots: int = 1
    pitch: int = 0
    spans: list[Span] = field(default_factory=list[Span])
    copied_from: SSAValue | None = None
    """The root of the source, if the op is a copy."""
    has_unit_flag: bool = False
    """Whether it is in L0C, and certain to wait for the full and empty bits there."""
    atomic_kind: str = ""

    @cached_property
    def alloc(self) -> AllocOp | None:
        return self.root.owner if self.root and isinstance(self.root.owner, AllocOp) else None

    @cached_property
    def memory(self) -> Space | SSAValue | None:
        """Its alias class: an on-chip memory, or an argument. Different classes never overlap."""
        return space_of(self.root) if self.root and self.alloc else self.root

    @cached_property
    def extent(self) -> tuple[int, int]:
        """Constant bounds on the spans, clipped to the buffer: no sync can mend an overrun."""
        low = min(lower_bound(start) for start, _ in self.spans)
        high = max(upper_bound(end) for _, end in self.spans)
        return max(low, 0), min(high, self.alloc.copy_bytes) if self.alloc else high


def accesses_of(op: Instruction, numbering: KernelNumbering) -> list[PipeAccess]:
    """The reads and the writes of `op`, grouped by buffer and slot."""
    found: dict[object, PipeAccess] = {}
    pipe = op.pipe(numbering.chip)
    for symbolic in symbolic_accesses(op, numbering.tracer, numbering.chip):
        slot, slots, pitch, span = _split_slot(symbolic)
        access = PipeAccess(op, pipe, symbolic.writes, symbolic.root, slot, slots, pitch)
        found.setdefault((access.root, access.writes, slot, pitch), access).spans.append(span)
    if pipe not in (Pipe.V, Pipe.M) and (source := op.buffer("src")) is not None:
        for access in found.values():
            access.copied_from = numbering.tracer.place(source).root
    for access in found.values():
        access.atomic_kind = "" if access.alloc else atomic_kind(op)
    if lower_bound(numbering.tracer.trace(op.fields.get("unit_flag", 0))) >= KEEP:
        for access in found.values():
            access.has_unit_flag = access.memory is Space.L0C
    return list(found.values())


def _split_slot(symbolic: SymbolicAccess) -> tuple[Index, int, int, Span]:
    """The slot, the number of slots, their pitch, and the span within the slot."""
    alloc, start, end = symbolic.root.owner, symbolic.start, symbolic.end
    if not isinstance(alloc, AllocOp):
        return 0, 1, 0, (start, end)
    if alloc.address is None:
        raise CompileError("this buffer has no address; run ascend-plan-memory first", alloc)
    if alloc.copy_count > 1:
        return symbolic.slot, alloc.copy_count, alloc.copy_bytes, (start, end)
    # Double buffering by hand: treat an offset such as `i % 2 * 4096` as a slot and its pitch.
    for atom, pitch in start.terms.items() if isinstance(start, Expr) else ():
        if atom.operator == "mod" and 0 == atom.low < atom.high < MAX_COPIES:
            span = start - atom.value * pitch, end - atom.value * pitch
            if upper_bound(span[1]) - lower_bound(span[0]) <= pitch:
                return atom.value, atom.high + 1, pitch, span
    return 0, 1, 0, (start, end)


def needs_barrier(op: MmadOp, numbering: KernelNumbering) -> Index:
    return op.needs_barrier(numbering.tracer.fields(op), numbering.chip)
