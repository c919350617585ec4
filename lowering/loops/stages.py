"""Instructions as stages of a pipeline: what each lane writes, and what it loads to do so."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.ir import SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.axes import StridedAxis, merged
from ascend_dialect.core.elements import FRACTAL_ROWS, Element
from ascend_dialect.core.index import (
    Index,
    is_multiple,
    product,
    upper_bound,
    variable,
    variables_of,
)
from ascend_dialect.hardware.chips import Space
from ascend_dialect.hardware.functions import CONVERT, COPY, UNDEFINE
from ascend_dialect.interface.loops_stage import CACHE_LINE
from ascend_dialect.lowering.loops.addresses import Addresses, dense_order, is_equal
from ascend_dialect.lowering.loops.function import MAX_BYTES
from ascend_dialect.lowering.loops.nests import loops_of, writes_once
from ascend_dialect.lowering.loops.spans import Span
from ascend_dialect.lowering.loops.sweeps import Sweep
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import U12
from ascend_dialect.ops.instructions.steps import Access, AccessKind, Matrix, Step, Stream
from ascend_dialect.ops.structure.buffers import AllocOp

_VECTORS_AT_ONCE, _LONG_RUN = 4, 16
"""A run of at least 16 vectors takes four at a time, so that their chains of arithmetic overlap."""


@dataclass(eq=False)
class Load:
    """The elements `at` of `buffer`. They depend on the counters of the loop that needs them."""

    buffer: SSAValue
    element: Element
    at: Addresses
    origin: Span
    """The start of `buffer`."""
    span: Span
    """All that it reads, over the whole loop."""
    is_repeated: bool = False
    """Whether the loop may ask for an element more than once."""
    forwarded: Node | None = None
    """What computes the elements, if they are not in memory."""

    @property
    def in_bytes(self) -> Addresses:
        """Within its memory."""
        size = self.element.size
        offsets = tuple(offset * size for offset in self.at.offsets)
        return Addresses(self.origin.start + self.at.base * size, offsets)


@dataclass(eq=False)
class Node:
    """A stage's function, of one load for each of its streams."""

    stage: Stage
    loads: list[Load]


def counter(name: str, count: Index) -> Index:
    """A placeholder for the counter of a loop that is yet to be emitted."""
    most = min(upper_bound(count), MAX_BYTES)
    return variable(name, 0, most - 1) if most > 1 else 0


def is_elementwise(step: Step) -> bool:
    """Whether it writes memory lane by lane, with no mask and no packed values."""
    return (
        isinstance(step.target, Stream)
        and (step.mask, step.bits, step.reduction, step.is_atomic) == (None, None, None, False)
        and step.function is not UNDEFINE
        and all((stream.width or stream.element) is None for stream in step.streams)
    )


class Stage:
    """An instruction of one elementwise step, with the loops that only repeat it."""

    def __init__(self, op: Instruction, sweep: Sweep, step: Step, tracer: Tracer) -> None:
        self.op, self.sweep, self.step = op, sweep, sweep.step(step)
        self.streams, buffers, elements = self.step.streams, op.buffers, op.elements
        self.buffers = [buffers[stream.buffer] for stream in self.streams]
        self.elements = [elements[stream.buffer] for stream in self.streams]
        self.origins = [Span.at_start_of(buffer, tracer) for buffer in self.buffers]
        self.starts = [sweep.offsets[stream.buffer] + stream.offset for stream in self.streams]
        self.axes = loops_of(self.step)
        self.dense_axes = dense_order(self.axes)
        self.spans = [self._span_of(number) for number in range(len(self.streams))]
        self.target, *self.sources = self.spans

    def _span_of(self, number: int) -> Span:
        stream, start = self.streams[number], self.starts[number]
        length = Access(stream, self.step.counts, AccessKind.READ).end - stream.offset
        if number == 0 and self.dense_axes is not None:
            length = product(self.step.counts)
        return self.origins[number].part(start, start + length, self.elements[number].size)

    @property
    def is_copy(self) -> bool:
        return self.step.function is COPY and len(self.streams) == 2

    @property
    def is_cheap(self) -> bool:
        """Whether computing an element again costs no more than loading it."""
        is_widening = self.elements[0].size > self.elements[-1].size
        function = self.step.function
        return function is COPY or (function.meaning is CONVERT.meaning and is_widening)

    def updates(self, number: int) -> bool:
        """Whether stream `number` is the target itself."""
        source = self.spans[number]
        return (
            source.memory is self.target.memory
            and self.elements[number].size == self.elements[0].size
            and is_equal(source.start, self.target.start)
            and all(count == 1 or strides[number] == strides[0] for count, strides in self.axes)
        )

    def feeding(self, load: Load) -> Node | None:
        """What this stage computes for the elements of `load`, if it writes all of them."""
        size = self.elements[0].size
        shift = load.origin.start - self.target.start
        if self.dense_axes is None or load.element.size != size or not is_multiple(shift, size):
            return None
        if not self.target.covers(load.span):
            return None
        loads: list[Load] = []
        for number in range(1, len(self.streams)):
            axes = _seen_by(self.dense_axes, number)
            if (at := (load.at + shift // size).through(axes)) is None:
                return None
            span, start = self.spans[number], self.starts[number]
            if [axis.strides for axis in axes] == [(1, 1)]:
                first, last = (
                    (x - self.target.start) // size for x in (load.span.start, load.span.stop)
                )
                span = self.origins[number].part(
                    start + first, start + last, self.elements[number].size
                )
            loads.append(self.load(number, at + start, span, load.is_repeated))
        return Node(self, loads)

    def load(self, number: int, at: Addresses, span: Span, is_repeated: bool = False) -> Load:
        is_repeated |= any(axis.count != 1 and axis.strides[number] == 0 for axis in self.axes)
        buffer, element = self.buffers[number], self.elements[number]
        return Load(buffer, element, at, self.origins[number], span, is_repeated)


def _seen_by(axes: Sequence[StridedAxis[Index]], number: int) -> list[StridedAxis[Index]]:
    """With only the strides of the target and of one source."""
    return merged(StridedAxis(count, (strides[0], strides[number])) for count, strides in axes)


@dataclass(eq=False)
class Reader:
    """An instruction that runs, and so the loops that earlier stages can be forwarded into."""

    loads: list[Load]
    """Its own."""
    nodes: list[Node] = field(default_factory=list[Node])
    """The stages that were forwarded into it, from the last to the first."""

    def admits(self, node: Node) -> bool:
        """Whether its loops can compute `node`."""
        return False

    def may_overwrite(self, load: Load) -> bool:
        """Whether it is safe for its loops to write memory that they also read through `load`."""
        return False


class VectorLoop(Reader):
    """A stage as loops over `outer`, around a run of `length` elements, `lanes` at a time.

    Its addresses use the placeholders "outer0", "outer1" and so on, and "vector".
    """

    def __init__(self, stage: Stage, vector_bytes: int) -> None:
        self.stage, self.outer = stage, merged(stage.axes)
        self.run: list[StridedAxis[Index]] = []
        self.length: Index = 1
        while self.outer and self.outer[-1].strides[0] == self.length:
            self.run.insert(0, self.outer.pop())
            self.length = self.length * self.run[0].count
        self.lanes = _lanes_for(self.length, vector_bytes // _widest(stage))
        self.first = counter("vector", -(-upper_bound(self.length) // self.lanes)) * self.lanes
        streams = ((number, self._addresses(number)) for number in range(len(stage.streams)))
        self.target, *loads = (
            stage.load(number, at, stage.spans[number]) for number, at in streams if at is not None
        )
        super().__init__(loads)
        self.is_possible = (
            bool(self.run) and len(loads) == len(stage.sources) and all(map(self._can_load, loads))
        )

    def _addresses(self, number: int) -> Addresses | None:
        at = Addresses(self.first, tuple(range(self.lanes))).through(_seen_by(self.run, number))
        steps = (
            counter(f"outer{depth}", axis.count) * axis.strides[number]
            for depth, axis in enumerate(self.outer)
        )
        return None if at is None else at + sum(steps, self.stage.starts[number])

    @property
    def is_worthwhile(self) -> bool:
        """With nothing forwarded, a move does better as a nest, which may reorder its axes."""
        is_arithmetic = self.stage.step.function is not COPY and set(self.stage.op.spaces) == {
            Space.UB
        }
        return is_arithmetic or bool(self.nodes)

    @cached_property
    def writes_once(self) -> bool:
        return self.stage.dense_axes is not None or writes_once(self.stage.axes)

    def _can_load(self, load: Load) -> bool:
        """One contiguous load must hold all lanes. A masked tail can only trim a periodic one."""
        is_near = max(load.at.offsets) < self.lanes and is_multiple(self.length, self.lanes)
        return is_near or load.at.period is not None

    def admits(self, node: Node) -> bool:
        """Short pieces of GM are left to the copy, which gathers them in whole cache lines."""
        from_gm = (load for load in node.loads if not isinstance(load.span.memory, Space))
        sizes = (self._piece(load) * load.element.size for load in from_gm)
        return all(size >= CACHE_LINE for size in sizes) and all(map(self._can_load, node.loads))

    def _piece(self, load: Load) -> int:
        """At most how many elements `load` takes in a row, over one vector or a whole run."""
        base, offsets = load.at.base, load.at.offsets
        goes_on = offsets == tuple(range(self.lanes)) and "vector" not in variables_of(
            base - self.first
        )
        return upper_bound(self.length) if goes_on else max(offsets) + 1

    def may_overwrite(self, load: Load) -> bool:
        """If each lane reads the very element that it then writes, once."""
        mine, theirs = self.target.in_bytes, load.in_bytes
        return (
            self.writes_once
            and load.span.memory is self.target.span.memory
            and (load.element.size, theirs.offsets) == (self.target.element.size, mine.offsets)
            and is_equal(theirs.base, mine.base)
        )


def _widest(stage: Stage) -> int:
    """A copy's lanes are those of f32, for what may be forwarded into it."""
    return max(4, *(element.size for element in stage.elements))


def _lanes_for(length: Index, lanes: int) -> int:
    several = _VECTORS_AT_ONCE * lanes
    if isinstance(length, int) and length <= several:
        return max(length, 1)
    is_long = upper_bound(length) >= _LONG_RUN * lanes
    return several if is_long or is_multiple(length, several) else lanes


@dataclass(frozen=True)
class Slot:
    """One copy of a buffer that stands for a part of GM, whose start is kept at run time."""

    alloc: AllocOp
    number: Index
    last_start: int
    """The last element of the argument from which a whole slot can be read."""


class Packing(Reader):
    """An Mmad's reading of one operand, a fractal at a time.

    Its addresses use the placeholders "across", for the fractal along M or N, and "along", for K.
    Lanes are numbered with K innermost, as both L0A and L0B hold them.
    """

    def __init__(self, op: Instruction, matrix: Matrix, tracer: Tracer) -> None:
        buffer, element = op.buffers[matrix.buffer], op.elements[matrix.buffer]
        view = matrix.view if op.roles[matrix.buffer] == "a" else matrix.view.transposed()
        across, along = (variable(name, 0, U12) for name in ("across", "along"))
        start, origin = tracer.trace(op.offsets[matrix.buffer]), Span.at_start_of(buffer, tracer)
        base = start + view.offset(across * FRACTAL_ROWS, along * element.c0)
        at = Addresses(base, tuple(range(FRACTAL_ROWS * element.c0)))
        span = origin.part(start, start + matrix.extent, element.size)
        super().__init__([Load(buffer, element, at, origin, span)])
        self.slot: Slot | None = None
        """If its source's addresses count from the start that this slot stands for."""

    @property
    def source(self) -> Load:
        """The load that reads memory."""
        return (self.nodes[-1].loads if self.nodes else self.loads)[0]

    def admits(self, node: Node) -> bool:
        if not node.stage.is_copy:
            return False
        (load,) = node.loads
        return 1 in (load.at.strides(load.element.c0) or ())
