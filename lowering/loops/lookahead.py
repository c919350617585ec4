"""Software prefetching: hints that name the GM bytes which a loop's next iteration will read.

The NPU loads the next tile while it computes on this one. A CPU that follows program order would
stall on each load. So the address computation of each large read is repeated with the induction
variables advanced, and the result goes to `@ascend_will_read`:

    for i in range(n):                 for i in range(n):
        copy l1, a[i * 4096]               copy l1, a[i * 4096]
        mmad ...                 ->        if i + 1 < n: will_read(a, (i + 1) * 4096, ...)
                                           mmad ...

Nested loops advance like an odometer: after the inner loop's last iteration comes its first, in
the outer loop's next. An indirect address, as in a gather, is followed by loading the next index
early, under a bounds check.

The hint is an empty function, which the native engine replaces with prefetches. A wrong hint costs
only time, but computing one must never fault.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ascend_dialect.builder.walks import parents
from ascend_dialect.core.axes import merged
from ascend_dialect.core.index import (
    Index,
    all_of,
    any_of,
    at_most,
    atoms_of,
    less,
    lower_bound,
    minimum,
    negate,
    select,
    substitute,
    upper_bound,
    variables_of,
)
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.loops_stage import CACHE_LINE, INDEX, UNCACHED_BYTES, WILL_READ
from ascend_dialect.lowering.loops.function import FunctionLowering
from ascend_dialect.lowering.loops.nests import Loop
from ascend_dialect.lowering.loops.sweeps import is_defined_in
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import U16
from ascend_dialect.ops.instructions.scalar import GetValueOp
from ascend_dialect.ops.instructions.steps import Step

_LEAD_BYTES, _LONGEST_LEAD = 8192, 64
"""The prefetch distance to aim for, in bytes, and its limit in iterations."""

Counters = dict[SSAValue, Index]
"""The value of each induction variable in the iteration that is prefetched."""


class Lookahead:
    """Collects a kernel's reads of GM as they are lowered, and emits the hints for them."""

    def __init__(self, lowering: FunctionLowering) -> None:
        self.lowering, self.emit = lowering, lowering.emit
        self.reads: list[Instruction] = []
        """The reads of large buffers since the last call of `foresee`."""
        self.loads: dict[SSAValue, GetValueOp] = {}
        """For indirect reads: the load that defines each index in their offsets."""

    def note(self, op: Instruction) -> None:
        """Record `op` if it reads a GM buffer that is too large to be in the cache."""
        is_read = op.spaces[1:] == (Space.GM,)
        if is_read and upper_bound(self.lowering.buffers[op.buffers[1]].size) >= UNCACHED_BYTES:
            self.reads.append(op)

    def foresee(self, work: Operation) -> bool:
        """Emit hints for the recorded reads, so that `work` hides their latency; False if none.

        The hints are for the next iteration of the loops that hold both `work` and the reads.
        """
        reads, self.reads, self.loads = self.reads, [], {}
        around = [op for op in parents(work) if reads and op.is_ancestor(reads[-1])]
        loops = [op for op in around if isinstance(op, scf.ForOp)]
        if not loops or any(_counter(loop).type != INDEX for loop in loops):
            return False
        emit, trace = self.emit, self.emit.trace
        bounds = [trace(x) for loop in loops for x in (loop.lb, loop.ub, loop.step)]
        if any(_may_divide_by_zero(x, loops[-1]) for x in bounds):
            return False
        following = [trace(_counter(loop)) + trace(loop.step) for loop in loops]
        if work is reads[-1]:
            following[0] += (self._lead(reads[-1]) - 1) * trace(loops[0].step)
        goes_on = [less(x, trace(loop.ub)) for x, loop in zip(following, loops)]
        counters: Counters = {}
        before = next(op for op in (work, *parents(work)) if op.parent_op() is loops[0])
        has_any = False
        with emit.at(InsertPoint.before(before)):
            for depth, loop in reversed(list(enumerate(loops))):
                stays, now = any_of(*goes_on[:depth]), trace(_counter(loop))
                restart = substitute(trace(loop.lb), counters)
                counters[_counter(loop)] = select(
                    stays, now, select(goes_on[depth], following[depth], restart)
                )
                own = [
                    op
                    for op in reads
                    if next(filter(loops.__contains__, parents(op)), None) is loop
                ]
                with emit.when(all_of(negate(stays), any_of(*goes_on[depth:]))):
                    for read in own:
                        if self._is_foreseeable(read, loops[depth:]):
                            self._repeat(read, _path(loop, read), counters)
                            has_any = True
        return has_any

    def _lead(self, copy: Instruction) -> int:
        """The prefetch distance in iterations, for a GM-to-GM copy, which may be very short."""
        count = self.emit.fields(copy)["count"]
        size = count * copy.elements[0].size if isinstance(count, int) else _LEAD_BYTES // 8
        return min(max(_LEAD_BYTES // max(size, 1), 1), _LONGEST_LEAD)

    def _is_foreseeable(self, read: Instruction, loops: Sequence[scf.ForOp]) -> bool:
        """Whether the addresses of `read` can be computed an iteration early, without a fault.

        They may depend on induction variables, loop invariants, and indices loaded from memory.
        """
        trace, inner, path = self.emit.trace, loops[0], _path(loops[0], read)
        needed = [*self.emit.fields(read).values(), self.lowering.buffers[read.buffers[1]].start]
        counters = {_counter(inner)}
        for op, _ in path:
            if (
                isinstance(op, scf.ForOp)
                and op.lb.type == INDEX
                and lower_bound(trace(op.step)) > 0
            ):
                needed += map(trace, (op.lb, op.ub, op.step))
                counters.add(_counter(op))
            elif isinstance(op, scf.IfOp):
                needed.append(trace(op.cond))
            else:
                return False
        offset = trace(read.offsets[1])
        loads = {v: load for v in variables_of(offset) if (load := _load_behind(v, inner))}
        self.loads |= loads
        needed += [trace(load.offsets[0]) for load in loads.values()]
        unknown = {v for x in needed for v in variables_of(x)} | {*variables_of(offset)} - {*loads}
        is_known = all(v in counters or not inner.is_ancestor(v.owner) for v in unknown)
        return is_known and not any(_may_divide_by_zero(x, loops[-1]) for x in (*needed, offset))

    def _repeat(
        self, read: Instruction, path: Sequence[tuple[Operation, int]], counters: Counters
    ) -> None:
        """Rebuild the loops and branches of `path` around the hints for `read`."""
        emit = self.emit
        if not path:
            return self._announce(read, counters)
        (op, region), *rest = path
        values = [substitute(emit.trace(x), counters) for x in op.operands[:3]]
        if isinstance(op, scf.ForOp):
            for i in emit.range(values[0], minimum(values[1], values[0] + U16), values[2], "ahead"):
                self._repeat(read, rest, counters | {_counter(op): i})
            return
        with emit.when(negate(values[0]) if region else values[0]):
            self._repeat(read, rest, counters)

    def _announce(self, read: Instruction, counters: Counters) -> None:
        """Emit one hint for each contiguous run of bytes that `read` will touch."""
        emit, buffer = self.emit, self.lowering.buffers[read.buffers[1]]
        offset = emit.trace(read.offsets[1]) * read.elements[1].size
        fields = {name: substitute(x, counters) for name, x in emit.fields(read).items()}
        step = read.steps(fields, emit.shared.chip)[0]
        assert isinstance(step, Step)
        size = step.streams[1].element_among(read.elements).size
        axes = [Loop(n, (stride,)) for n, stride in zip(step.counts, step.streams[1].strides)]
        *outer, run = merged(axes) or [Loop(1, (1,))]
        while (
            outer and run.strides == (1,) and upper_bound(outer[-1].strides[0]) * size <= CACHE_LINE
        ):
            # Gaps within a cache line are fetched anyway.
            count, (stride,) = outer.pop()
            run = Loop((count - 1) * stride + run.count, (1,))
        is_short = upper_bound(run.count) * size < CACHE_LINE and read.spaces[0] is not Space.GM
        if run.strides != (1,) or is_short:
            return
        loads = {v: self.loads[v] for v in variables_of(offset) if v in self.loads}
        positions = {v: substitute(emit.trace(op.offsets[0]), counters) for v, op in loads.items()}
        with emit.when(all_of(*(self._can_load(loads[v], at) for v, at in positions.items()))):
            loaded = {v: self._load(loads[v], at) for v, at in positions.items()}
            start = substitute(buffer.start + offset, counters | loaded)
            memory, length = self.lowering.locate(buffer)[0], emit.index(run.count * size)
            for at in self._runs(outer, start, size):
                emit.hint(WILL_READ, memory, emit.index(at), length)

    def _runs(self, loops: Sequence[Loop], start: Index, size: int) -> Iterator[Index]:
        if not loops:
            yield start
            return
        for i in self.emit.range(0, minimum(loops[0].count, U16), 1, "ahead"):
            yield from self._runs(loops[1:], start + i * loops[0].strides[0] * size, size)

    def _can_load(self, load: GetValueOp, position: Index) -> Index:
        count = self.lowering.buffers[load.buffers[0]].size // load.elements[0].size
        return all_of(at_most(0, position), less(position, count))

    def _load(self, load: GetValueOp, position: Index) -> Index:
        element = load.elements[0]
        at = self.lowering.array(load.buffers[0], element) + position
        return self.emit.as_index(self.emit.load_scalar(at), element, "next_row")


def _counter(loop: scf.ForOp) -> SSAValue:
    return loop.body.block.args[0]


def _path(loop: scf.ForOp, op: Operation) -> list[tuple[Operation, int]]:
    """The ops between `loop` and `op`, outermost first, with the number of the region entered."""
    between = [other for other in parents(op) if loop.is_ancestor(other) and other is not loop]
    return [(other, int(not other.regions[0].is_ancestor(op))) for other in reversed(between)]


def _load_behind(value: SSAValue, loop: Operation) -> GetValueOp | None:
    """The load in `loop` that gives `value`, if its buffer is chosen outside the loop."""
    op = value.owner
    while isinstance(op, arith.IndexCastOp | arith.ExtUIOp):
        op = op.input.owner
    if not isinstance(op, GetValueOp) or not loop.is_ancestor(op) or op.elements[0].is_float:
        return None
    return None if loop.is_ancestor(op.buffers[0].owner) else op


def _may_divide_by_zero(x: Index, loop: Operation) -> bool:
    """Whether `x` is unsafe to evaluate speculatively, for an iteration that may never run."""
    divisors = (atom.args[1] for atom in atoms_of(x) if atom.operator in ("div", "mod"))
    return any(lower_bound(y) < 1 and is_defined_in(loop, y) for y in divisors)
