"""Which accesses of one core must stay in program order."""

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
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.sync import CrossCoreSetOp
from ascend_dialect.ops.structure.buffers import MAX_COPIES, AllocOp
from ascend_dialect.passes.analysis.footprints import SymbolicAccess, footprints
from ascend_dialect.passes.analysis.numbering import KernelNumbering

Span = tuple[Index, Index]
"""The first byte, and one past the last."""


@dataclass(eq=False)
class PipeAccess:
    """What one op reads, or what it writes, in one buffer: `spans`, moved on by `slot` pitches."""

    op: Operation
    pipe: Pipe
    writes: bool = False
    root: SSAValue | None = None
    slot: Index = 0
    slots: int = 1
    pitch: int = 0
    spans: list[Span] = field(default_factory=list[Span])
    copied_from: SSAValue | None = None

    @property
    def alloc(self) -> AllocOp | None:
        return self.root.owner if self.root and isinstance(self.root.owner, AllocOp) else None

    @property
    def memory(self) -> Space | SSAValue | None:
        """Touches of different memories never meet."""
        return space_of(self.root) if self.root and self.alloc else self.root

    @property
    def extent(self) -> tuple[int, int]:
        """Bounds on the spans. An access that leaves its buffer is a fault whatever the order."""
        low = min(lower_bound(start) for start, _ in self.spans)
        high = max(upper_bound(end) for _, end in self.spans)
        return max(low, 0), min(high, self.alloc.copy_bytes) if self.alloc else high


@dataclass(frozen=True)
class Dependence:
    """`later` must not start until `earlier` is done, when they use these slots.

    At level n > 0 that holds when they are in different iterations of the nth loop around both, and
    in one iteration of the loops outside that. At level 0 they are in one iteration of all.
    """

    earlier: PipeAccess
    later: PipeAccess
    slots: tuple[int, int]
    levels: tuple[int, ...]
    common_loops: int


def touches_of(op: Instruction, outline: KernelNumbering) -> list[PipeAccess]:
    found: dict[object, PipeAccess] = {}
    pipe = op.pipe(outline.chip)
    for footprint in footprints(op, outline.tracer, outline.chip):
        slot, slots, pitch, span = _slotted(footprint)
        touch = PipeAccess(op, pipe, footprint.writes, footprint.root, slot, slots, pitch)
        found.setdefault((touch.root, touch.writes, slot, pitch), touch).spans.append(span)
    if pipe not in (Pipe.V, Pipe.M) and len(op.buffers) == 2:
        for touch in found.values():
            touch.copied_from = outline.tracer.place(op.buffers[1]).root
    return list(found.values())


def _slotted(footprint: SymbolicAccess) -> tuple[Index, int, int, Span]:
    alloc, start, end = footprint.root.owner, footprint.start, footprint.end
    if not isinstance(alloc, AllocOp):
        return 0, 1, 0, (start, end)
    if alloc.address is None:
        raise CompileError("this buffer has no address; run ascend-plan-memory first", alloc)
    if alloc.copy_count > 1:
        return footprint.slot, alloc.copy_count, alloc.copy_bytes, (start, end)
    # An offset such as `i % 2 * 4096` is a slot in all but name.
    for atom, pitch in start.terms.items() if isinstance(start, Expr) else ():
        if atom.operator == "mod" and 0 == atom.low < atom.high < MAX_COPIES:
            span = start - atom.value * pitch, end - atom.value * pitch
            if upper_bound(span[1]) - lower_bound(span[0]) <= pitch:
                return atom.value, atom.high + 1, pitch, span
    return 0, 1, 0, (start, end)


def needs_barrier(op: MmadOp, outline: KernelNumbering) -> Index:
    return op.needs_barrier(outline.tracer.fields(op), outline.chip)


def dependences(
    touches: list[PipeAccess], others: list[PipeAccess], outline: KernelNumbering
) -> list[Dependence]:
    """Those among one core's `touches`. `others` are the touches of the other kind of core."""
    by_memory: dict[object, list[_Region]] = defaultdict(list)
    for touch in touches:
        if touch.spans:
            by_memory[touch.memory].append(_Region(touch, outline))
    found = [
        dependence
        for regions in by_memory.values()
        for later in regions
        for earlier in regions
        if _may_conflict(earlier, later, outline)
        for dependence in _overlaps(earlier, later, outline)
    ]
    return [*found, *_signalled(touches, others, outline)]


def _signalled(
    touches: list[PipeAccess], others: list[PipeAccess], outline: KernelNumbering
) -> Iterator[Dependence]:
    """A flag to another core says that this one is done with what they share, on every pipe."""
    for signal in (touch for touch in touches if isinstance(touch.op, CrossCoreSetOp)):
        for touch in touches:
            is_shared = any(o.root is touch.root and (o.writes or touch.writes) for o in others)
            if is_shared and touch.pipe is not signal.pipe:
                common = outline.common_loops(touch.op, signal.op)
                for slot in range(touch.slots):
                    yield Dependence(touch, signal, (slot, 0), tuple(range(common + 1)), common)


class _Region:
    """The bytes of a touch, as seen from outside each of the loops around it."""

    def __init__(self, touch: PipeAccess, outline: KernelNumbering) -> None:
        self.touch, self._outline = touch, outline
        self.loops, self.key = outline.loops[touch.op], tiling_key_of(touch.op)
        self.address = (touch.alloc and touch.alloc.address) or 0
        low, high = touch.extent
        self.low, self.high = self.address + low, self.address + high
        self.last = self.high + touch.pitch * (touch.slots - 1)
        self._windows: dict[int, list[Span]] = {}
        self._sweeps: dict[int, tuple[list[Span], int]] = {}

    def windows(self, depth: int) -> list[Span]:
        """Bounds on the spans over all iterations of the loops from `depth` in."""
        if depth >= len(self.loops):
            return self.touch.spans
        if depth not in self._windows:
            self._windows[depth] = [self._window(span, depth) for span in self.touch.spans]
        return self._windows[depth]

    def sweep(self, depth: int) -> tuple[list[Span], int]:
        """Bounds on the spans without their term in a loop's counter, and that term's factor.

        The factor is 0, and the bounds are left out, unless the touch is known to move on.
        """
        if depth not in self._sweeps:
            loop, trace = self.loops[depth], self._outline.tracer.trace
            counter, start = trace(loop.body.block.args[0]), self.touch.spans[0][0]
            atom = counter.atom if isinstance(counter, Expr) else None
            speed = start.terms.get(atom, 0) if atom and isinstance(start, Expr) else 0
            if speed and self.least_step(depth) >= 1:
                moved = counter * speed
                spans = [self._window((a - moved, b - moved), depth) for a, b in self.touch.spans]
                self._sweeps[depth] = spans, speed
            else:
                self._sweeps[depth] = [], 0
        return self._sweeps[depth]

    def least_step(self, depth: int) -> int:
        return lower_bound(self._outline.tracer.trace(self.loops[depth].step))

    def _window(self, span: Span, depth: int) -> Span:
        horizon = self._outline.start[self.loops[depth]]
        return self._bound(span[0], horizon), -self._bound(-span[1], horizon)

    def _bound(self, x: Index, horizon: int) -> Index:
        """A lower bound on `x` that uses only what is known before position `horizon`."""
        if isinstance(x, int):
            return x
        known_from = self._outline.atom_known_from
        kept = {a: f for a, f in x.terms.items() if known_from(a) <= horizon}
        return linear(kept) + lower_bound(x - linear(kept))


def _may_conflict(earlier: _Region, later: _Region, outline: KernelNumbering) -> bool:
    a, b = earlier.touch, later.touch
    if not (a.writes or b.writes) or earlier.low >= later.last or later.low >= earlier.last:
        return False
    if None not in (earlier.key, later.key) and earlier.key != later.key:
        return False
    if a.pipe is not b.pipe:
        return True
    if isinstance(a.op, MmadOp):
        return needs_barrier(a.op, outline) != 0
    if a.pipe is Pipe.S or _are_parts_of_one_write(a, b, outline):
        return False
    return a.pipe is Pipe.V or (a.writes and b.writes)


def _are_parts_of_one_write(a: PipeAccess, b: PipeAccess, outline: KernelNumbering) -> bool:
    if not (a.writes and b.writes and DISJOINT_WRITES in outline.kernel.attributes):
        return False
    return a is b or (a.root is b.root and a.copied_from is b.copied_from is not None)


def _overlaps(earlier: _Region, later: _Region, outline: KernelNumbering) -> Iterator[Dependence]:
    a, b = earlier.touch, later.touch
    common = outline.common_loops(a.op, b.op)
    if not common and outline.start[a.op] >= outline.start[b.op]:
        return
    distances = [list(_distances(earlier, later, level, common)) for level in range(common + 1)]
    for first in range(a.slots):
        for second in range(b.slots):
            moved = first * a.pitch - second * b.pitch
            if earlier.low + moved < later.high and later.low < earlier.high + moved:
                apart = later.address - earlier.address - moved
                levels = tuple(
                    level
                    for level, ranges in enumerate(distances)
                    if any(low < apart < high for low, high in ranges)
                )
                if levels:
                    yield Dependence(a, b, (first, second), levels, common)


def _distances(
    earlier: _Region, later: _Region, level: int, common: int
) -> Iterator[tuple[float, float]]:
    """Open ranges of how far the later buffer may start after the earlier for the two to meet."""
    depth = level - 1 if level else common
    ours, theirs, advance = earlier.windows(depth), later.windows(depth), 0
    if level and (speed := earlier.sweep(depth)[1]) and speed == later.sweep(depth)[1]:
        ours, theirs = earlier.sweep(depth)[0], later.sweep(depth)[0]
        advance = speed * earlier.least_step(depth)
    for start, end in ours:
        for other_start, other_end in theirs:
            low, high = lower_bound(start - other_end), upper_bound(end - other_start)
            yield -inf if advance > 0 else low - advance, inf if advance < 0 else high - advance
