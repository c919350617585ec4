"""Loops that only repeat one copy at fixed distances, which are then more axes of that copy.

The hardware's copies have few axes, so a kernel moves between NZ and ND one strip at a time. Seen
whole, the same move can be done in full cache lines.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import (
    Index,
    ceil_div,
    lower_bound,
    maximum,
    substitute,
    upper_bound,
    variables_of,
)
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.lowering.loops.addresses import is_equal
from ascend_dialect.lowering.loops.builder import Builder
from ascend_dialect.lowering.loops.nests import loops_of, writes_once
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import U16, U32
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream
from ascend_dialect.ops.instructions.sync import SYNC_OPS
from ascend_dialect.ops.structure.buffers import AllocOp, SlotOp


@dataclass(frozen=True)
class Sweep:
    """An instruction with the loops around it that count as its axes, if any."""

    top: Operation
    """The outermost of those loops, or the instruction itself."""
    offsets: Sequence[Index]
    """Into each buffer, in the first iteration."""
    counts: tuple[Index, ...] = ()
    strides: tuple[Sequence[Index], ...] = ()
    """For each loop, outermost first, and then for each buffer."""

    def for_emitter(self, emit: Builder) -> Sweep:
        """Given that another tracer found it."""
        offsets, counts, *strides = (
            tuple(map(emit.adopt, each)) for each in (self.offsets, self.counts, *self.strides)
        )
        return Sweep(self.top, offsets, counts, tuple(strides))

    def stream(self, stream: Stream) -> Stream:
        return replace(stream, strides=(*(s[stream.buffer] for s in self.strides), *stream.strides))

    def step(self, step: Step) -> Step:
        target, *sources = (
            x if isinstance(x, Scalar) else self.stream(x) for x in (step.target, *step.sources)
        )
        counts = (*self.counts, *step.counts)
        return replace(step, counts=counts, target=target, sources=tuple(sources))


def is_defined_in(op: Operation, x: Index) -> bool:
    return any(op.is_ancestor(value.owner) for value in variables_of(x))


def sweeps_of(op: Instruction, tracer: Tracer) -> Iterator[Sweep]:
    """The instruction alone, and then with each further loop that only repeats it."""
    sweep: Sweep | None = Sweep(op, [tracer.trace(offset) for offset in op.offsets])
    yield sweep
    if not _is_alone(op):
        return
    places = [tracer.place(buffer) for buffer in op.buffers]
    fixed = [
        *map(tracer.trace, op.fields.values()),
        *(x for place in places for x in (place.slot, place.byte_offset)),
    ]
    while _is_alone(sweep.top) and (sweep := _widened(sweep, tracer)) is not None:
        own = *sweep.offsets, *sweep.counts, *(x for strides in sweep.strides for x in strides)
        if any(is_defined_in(sweep.top, x) for x in (*fixed, *own)):
            return
        yield sweep


def sweep_of(op: Instruction, tracer: Tracer, chip: Chip) -> Sweep:
    """The widest sweep of a copy whose elements may be moved in any order."""
    sweep, *wider = sweeps_of(op, tracer)
    if not wider or op.roles != ("dst", "src") or not _are_apart(tracer, *op.buffers):
        return sweep
    steps = [step for step in op.steps(tracer.fields(op), chip) if not is_empty(step)]
    if len(steps) != 1 or not isinstance(step := steps[0], Step) or step.bits is not None:
        return sweep
    if any((stream.width or stream.element) is not None for stream in step.streams):
        return sweep
    return [sweep, *takewhile(lambda x: writes_once(loops_of(x.step(step))), wider)][-1]


def is_empty(step: object) -> bool:
    return isinstance(step, Step) and any(upper_bound(count) <= 0 for count in step.counts)


def _is_alone(op: Operation) -> bool:
    """Whether `op` is all that the loop around it does."""
    loop = op.parent_op()
    if not isinstance(loop, scf.ForOp) or loop.results:
        return False
    harmless = (*SYNC_OPS, SlotOp, scf.YieldOp)
    others = (other for other in loop.body.ops if other is not op)
    return all(isinstance(o, harmless) or o.dialect_name() == "arith" for o in others)


def _are_apart(tracer: Tracer, *buffers: SSAValue) -> bool:
    """Whether two buffers are known to share no byte."""
    first, second = (tracer.place(buffer) for buffer in buffers)
    x, y = first.root.owner, second.root.owner
    if not isinstance(x, AllocOp) or not isinstance(y, AllocOp) or x.space is not y.space:
        return first.space is not second.space
    low, high = sorted((x, y), key=lambda alloc: alloc.address or 0)
    return (low.address or 0) + low.copy_bytes * low.copy_count <= (high.address or 0)


def _widened(sweep: Sweep, tracer: Tracer) -> Sweep | None:
    loop = sweep.top.parent_op()
    assert isinstance(loop, scf.ForOp)
    counter = loop.body.block.args[0]
    start, stop, step = map(tracer.trace, (loop.lb, loop.ub, loop.step))
    if not isinstance(step, int) or step < 1 or lower_bound(start) < 0 or upper_bound(stop) > U16:
        return None
    strides: list[Index] = []
    offsets = [substitute(offset, {counter: start}) for offset in sweep.offsets]
    for offset, first in zip(sweep.offsets, offsets):
        stride = substitute(offset, {counter: start + 1}) - first
        if lower_bound(stride) < 0 or upper_bound(stride) * step > U32:
            return None
        if not is_equal(offset, first + (tracer.trace(counter) - start) * stride):
            return None
        strides.append(stride * step)
    span = stop - start if lower_bound(stop) >= 0 else maximum(stop, 0) - start
    count = maximum(ceil_div(span, step), 0)
    return Sweep(loop, offsets, (count, *sweep.counts), (strides, *sweep.strides))
