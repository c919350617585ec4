"""Dependence analysis: the pairs of one core's accesses that must stay in program order.

Two accesses conflict if their bytes may overlap, one of them writes, and the hardware does not
already order them. Each conflict is tested once for each pair of slots and each loop that could
carry it, by comparing bounds on the byte ranges, as in Banerjee's test. Given

    scf.for %i = 0 to 8 {
      load    %rows[%i % 2] <- %x[128 * %i]        (MTE2)
      store   %y[128 * %i]  <- %rows[%i % 2]       (MTE3)
    }

it finds these, with the same again for slot 1 of %rows:

    load  -> store    %rows, slot 0    levels 0, 1    read after write
    store -> load     %rows, slot 0    levels 0, 1    write after read
    load  -> load     %rows, slot 0    levels 0, 1    write after write
    store -> store    %y               level 0        write after write

Level 0 is loop-independent, and level 1 is carried by the outermost loop. The loop carries nothing
on %y, since each iteration moves on by as much as it writes.

The test looks only at bytes, so some of these never happen: no store follows a store within one
iteration. `ordering.py` ignores those, since no path has them. For the same reason no dependence
distance is computed here: that a slot comes round every second iteration shows in the paths.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.walks import tiling_key_of
from ascend_dialect.core.index import Expr, Index, linear, lower_bound, upper_bound
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Pipe, Space
from ascend_dialect.interface.contract import DISJOINT_WRITES
from ascend_dialect.ops.attributes import space_of
from ascend_dialect.ops.instructions.atomics import atomic_kind
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import KEEP, MmadOp
from ascend_dialect.ops.instructions.sync import CrossCoreOp, CrossCoreSetOp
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

    @property
    def alloc(self) -> AllocOp | None:
        return self.root.owner if self.root and isinstance(self.root.owner, AllocOp) else None

    @property
    def memory(self) -> Space | SSAValue | None:
        """Its alias class: an on-chip memory, or an argument. Different classes never overlap."""
        return space_of(self.root) if self.root and self.alloc else self.root

    @property
    def extent(self) -> tuple[int, int]:
        """Constant bounds on the spans, clipped to the buffer: no sync can mend an overrun."""
        low = min(lower_bound(start) for start, _ in self.spans)
        high = max(upper_bound(end) for _, end in self.spans)
        return max(low, 0), min(high, self.alloc.copy_bytes) if self.alloc else high


@dataclass(frozen=True)
class Dependence:
    """`later` must not start until `earlier` is done, when they use these `slots`.

    `levels` are those at which their bytes may overlap. At level 0 both are in the same iteration
    of all `common_loops` around them. At level n > 0 the nth of those, from the outermost, carries
    the dependence: they are in different iterations of it, but in the same of the loops outside it.
    """

    earlier: PipeAccess
    later: PipeAccess
    slots: tuple[int, int]
    levels: tuple[int, ...]
    common_loops: int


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


def dependences(
    accesses: list[PipeAccess], others: list[PipeAccess], numbering: KernelNumbering
) -> list[Dependence]:
    """Those among one core's `accesses`. `others` are the accesses of the other kind of core."""
    by_memory: dict[object, list[_Bounds]] = defaultdict(list)
    for access in accesses:
        if access.spans:
            by_memory[access.memory].append(_Bounds(access, numbering))
    found = [
        dependence
        for bounds in by_memory.values()
        for later in bounds
        for earlier in bounds
        if _may_conflict(earlier, later, numbering)
        for dependence in _dependences_between(earlier, later, numbering)
    ]
    return [*found, *_around_cross_core_flags(accesses, others, numbering)]


def _around_cross_core_flags(
    accesses: list[PipeAccess], others: list[PipeAccess], numbering: KernelNumbering
) -> Iterator[Dependence]:
    """A `cross_core_set` waits only for its own pipe, but other cores take it to release all
    shared memory. So it depends on the accesses of every other pipe to that memory. In the same
    way, those accesses depend on a `cross_core_wait` that holds only one pipe.
    """
    flags = [access for access in accesses if isinstance(access.op, CrossCoreOp)]
    if any(isinstance(flag.op, CrossCoreOp) and flag.op.is_barrier for flag in [*flags, *others]):
        # Cores of this kind run this same code, and share GM.
        others = [*others, *(access for access in accesses if access.root and not access.alloc)]
    for flag in flags:
        for access in accesses:
            is_shared = any(o.root is access.root and (o.writes or access.writes) for o in others)
            if is_shared and access.pipe is not flag.pipe:
                common = numbering.common_loops(access.op, flag.op)
                levels = tuple(range(common + 1))
                for slot in range(access.slots):
                    if isinstance(flag.op, CrossCoreSetOp):
                        yield Dependence(access, flag, (slot, 0), levels, common)
                    else:
                        yield Dependence(flag, access, (0, slot), levels, common)


class _Bounds:
    """Symbolic bounds on the bytes of an access, over the iterations of the loops around it.

    Depth 0 is the outermost loop. For bytes `256 * i + 32 * j` to 32 more, with `j` from 0 to 7
    inside `i`, the hull at depth 1 is `256 * i` to `256 * i + 256`, and the strided hull at depth 0
    is 0 to 256 with a stride of 256.
    """

    def __init__(self, access: PipeAccess, numbering: KernelNumbering) -> None:
        self.access, self._numbering = access, numbering
        self.loops, self.key = numbering.loops[access.op], tiling_key_of(access.op)
        self.address = (access.alloc and access.alloc.address) or 0
        low, high = access.extent
        self.low, self.high = self.address + low, self.address + high
        self.last = self.high + access.pitch * (access.slots - 1)
        self._hulls: dict[int, list[Span]] = {}
        self._strided_hulls: dict[int, tuple[list[Span], int]] = {}

    def hulls(self, depth: int) -> list[Span]:
        """Bounds on each span over all iterations of the loop at `depth` and those inside it."""
        if depth >= len(self.loops):
            return self.access.spans
        if depth not in self._hulls:
            self._hulls[depth] = [self._hull(span, depth) for span in self.access.spans]
        return self._hulls[depth]

    def strided_hulls(self, depth: int) -> tuple[list[Span], int]:
        """The hulls without their term in the induction variable at `depth`, and its coefficient.

        They are `[], 0` unless the access is known to advance with every iteration.
        """
        if depth not in self._strided_hulls:
            loop, trace = self.loops[depth], self._numbering.tracer.trace
            counter, start = trace(loop.body.block.args[0]), self.access.spans[0][0]
            atom = counter.atom if isinstance(counter, Expr) else None
            stride = start.terms.get(atom, 0) if atom and isinstance(start, Expr) else 0
            if stride and self.least_step(depth) >= 1:
                moved = counter * stride
                spans = [self._hull((a - moved, b - moved), depth) for a, b in self.access.spans]
                self._strided_hulls[depth] = spans, stride
            else:
                self._strided_hulls[depth] = [], 0
        return self._strided_hulls[depth]

    def least_step(self, depth: int) -> int:
        return lower_bound(self._numbering.tracer.trace(self.loops[depth].step))

    def _hull(self, span: Span, depth: int) -> Span:
        position = self._numbering.start[self.loops[depth]]
        return self._lower_bound_at(span[0], position), -self._lower_bound_at(-span[1], position)

    def _lower_bound_at(self, x: Index, position: int) -> Index:
        """A lower bound on `x` in terms of the values that are defined by `position`."""
        if isinstance(x, int):
            return x
        defined_at = self._numbering.atom_defined_at
        kept = {a: f for a, f in x.terms.items() if defined_at(a) <= position}
        return linear(kept) + lower_bound(x - linear(kept))


def _may_conflict(earlier: _Bounds, later: _Bounds, numbering: KernelNumbering) -> bool:
    """Whether the two need ordering if they overlap. docs/sync.md has the table of rules."""
    a, b = earlier.access, later.access
    if not (a.writes or b.writes) or earlier.low >= later.last or later.low >= earlier.last:
        return False
    if None not in (earlier.key, later.key) and earlier.key != later.key:
        return False
    if a.atomic_kind and a.atomic_kind == b.atomic_kind:
        return False
    if a.pipe is not b.pipe:
        return not (a.has_unit_flag and b.has_unit_flag)
    if isinstance(a.op, MmadOp):
        return needs_barrier(a.op, numbering) != 0
    if a.pipe is Pipe.S or _are_parts_of_one_write(a, b, numbering):
        return False
    # Only these pipes can read what they write.
    return a.pipe in (Pipe.V, Pipe.FIX) or (a.writes and b.writes)


def _are_parts_of_one_write(a: PipeAccess, b: PipeAccess, numbering: KernelNumbering) -> bool:
    """Whether `ascend.disjoint_writes` promises that these two writes do not overlap."""
    if not (a.writes and b.writes and DISJOINT_WRITES in numbering.kernel.attributes):
        return False
    if a.atomic_kind or b.atomic_kind:
        return False
    return a is b or (a.root is b.root and a.copied_from is b.copied_from is not None)


def _dependences_between(
    earlier: _Bounds, later: _Bounds, numbering: KernelNumbering
) -> Iterator[Dependence]:
    """One for each pair of slots whose bytes may overlap at some level."""
    a, b = earlier.access, later.access
    common = numbering.common_loops(a.op, b.op)
    if not common and numbering.start[a.op] >= numbering.start[b.op]:
        return
    offsets = [
        list(_colliding_offsets(earlier, later, level, common)) for level in range(common + 1)
    ]
    for first in range(a.slots):
        for second in range(b.slots):
            moved = first * a.pitch - second * b.pitch
            if earlier.low + moved < later.high and later.low < earlier.high + moved:
                apart = later.address - earlier.address - moved
                levels = tuple(
                    level
                    for level, ranges in enumerate(offsets)
                    if any(low < apart < high for low, high in ranges)
                )
                if levels:
                    yield Dependence(a, b, (first, second), levels, common)


def _colliding_offsets(
    earlier: _Bounds, later: _Bounds, level: int, common: int
) -> Iterator[tuple[float, float]]:
    """Open ranges of (later slot's address - earlier slot's) at which the two overlap at `level`.

    If both advance by the same stride, the dependence distance of at least one iteration moves
    the later access on by at least one stride. Otherwise their hulls over the loop are compared.
    """
    depth = level - 1 if level else common
    ours, theirs, advance = earlier.hulls(depth), later.hulls(depth), 0
    if (
        level
        and (stride := earlier.strided_hulls(depth)[1])
        and stride == later.strided_hulls(depth)[1]
    ):
        ours, theirs = earlier.strided_hulls(depth)[0], later.strided_hulls(depth)[0]
        advance = stride * earlier.least_step(depth)
    for start, end in ours:
        for other_start, other_end in theirs:
            low, high = lower_bound(start - other_end), upper_bound(end - other_start)
            yield -inf if advance > 0 else low - advance, inf if advance < 0 else high - advance
