"""Executing the steps of an instruction on NumPy views of memory.

Beside its data, a memory has a mark on each undefined byte. A copy carries the marks byte by byte.
Any other result is undefined as a whole if any byte that it was computed from is.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ascend_dialect.core.axes import axes_of, merged
from ascend_dialect.core.elements import I8, Element
from ascend_dialect.core.index import known
from ascend_dialect.core.packing import pack, spread, spread_type
from ascend_dialect.hardware.functions import ADD, COPY, MAX, MIN, MUL, SELECT, UNDEFINE, Function
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream
from ascend_dialect.runtime.codegen.lanes import ArrayLanes
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.interpreter.footprints import Footprint, Ints, addresses
from ascend_dialect.runtime.interpreter.lanes import reduced
from ascend_dialect.runtime.interpreter.marks import all_undefined, bits_dtype, has_mark
from ascend_dialect.runtime.interpreter.memory import Memory

Registers = Mapping[str, Any]
"""The fields that hold an element: an int for its bits, or a NumPy scalar."""
BoundStep = Callable[[Registers], None]
Sources = list[tuple[int, int]]
"""Pairs of a buffer's number and a byte in it."""
_FOLDS: dict[Function, np.ufunc] = {ADD: np.add, MUL: np.multiply, MAX: np.maximum, MIN: np.minimum}


class _Elements(NamedTuple):
    """A stream at known counts. The offset and the strides are in bytes."""

    buffer: int
    element: Element
    offset: int
    counts: Ints
    strides: Ints

    @staticmethod
    def of(stream: Stream, counts: Ints, elements: Sequence[Element]) -> _Elements:
        element = stream.element_among(elements)
        strides = tuple(known(stride) * element.size for stride in stream.strides[: len(counts)])
        return _Elements(
            stream.buffer, element, known(stream.offset) * element.size, counts, strides
        )

    def _view(self, array: Array, starts: Sequence[int], dtype: np.dtype[Any]) -> Array:
        start = starts[self.buffer] + self.offset
        return np.ndarray(self.counts, dtype, array, start, self.strides)

    def values(self, memories: Sequence[Memory], starts: Sequence[int]) -> Array:
        return self._view(memories[self.buffer].data, starts, dtype_of(self.element))

    def marks(self, memories: Sequence[Memory], starts: Sequence[int]) -> Array | None:
        marks = memories[self.buffer].undefined
        return None if marks is None else self._view(marks, starts, bits_dtype(self.element.size))

    def position_of(self, byte: int) -> tuple[Ints, int] | None:
        """The last position whose element holds `byte`, and how far into that element it is."""
        within = byte - addresses(self.offset, self.counts, self.strides)
        hits = np.argwhere((within >= 0) & (within < self.element.size))
        if not len(hits):
            return None
        position = tuple(map(int, hits[-1]))
        return position, int(within[position])

    def bytes_at(self, position: Ints) -> Sources:
        """Of all the elements whose positions begin with `position`."""
        start, rank = self.offset + sum(map(int.__mul__, position, self.strides)), len(position)
        found = addresses(
            start, (*self.counts[rank:], self.element.size), (*self.strides[rank:], 1)
        )
        return [(self.buffer, int(byte)) for byte in found.flat]


class PreparedStep(ABC):
    """A step whose counts and strides are known, and that is not empty."""

    undefines = False

    @abstractmethod
    def bind(self, memories: Sequence[Memory], starts: Sequence[int]) -> BoundStep:
        """For each buffer: its memory, and the address at which the instruction starts in it."""

    @abstractmethod
    def sources_of(self, byte: int) -> Sources | None:
        """What a byte of the target is made from; None if this step does not write it."""


class UnboundStep(PreparedStep):
    """A step that finds its bytes anew each time it runs."""

    def bind(self, memories: Sequence[Memory], starts: Sequence[int]) -> BoundStep:
        return partial(self.run, memories, starts)

    @abstractmethod
    def run(self, memories: Sequence[Memory], starts: Sequence[int], registers: Registers) -> None:
        """With the arguments of `bind`."""


def prepare(step: Step, elements: Sequence[Element]) -> list[PreparedStep]:
    """What to run for `step`, in order. `elements` are the types of the buffers."""
    parts = [part for part in step.parts() if min(map(known, part.counts)) > 0]
    if step.reduction is not None:
        return [_Reduce(step, elements)] if parts else []
    if any(stream.width is not None for stream in step.streams):
        return [_Packed(step, elements)] if parts else []
    is_copy = step.function is COPY and isinstance(step.sources[0], Stream)
    if not is_copy and len(parts) > 1 and step.streams[0].strides[0] != 0:
        return [_Together([_Compute(_simplified(part), elements) for part in parts])]
    if len(parts) == 1 and _may_fold(step, elements):
        return [_Accumulate(parts[0], elements)]
    kind = _Copy if is_copy else _Compute
    return [kind(_simplified(each), elements) for part in parts for each in _in_order(part)]


def _may_fold(step: Step, elements: Sequence[Element]) -> bool:
    types = [stream.element_among(elements) for stream in step.streams]
    return step.function in _FOLDS and step.streams[0].strides[0] == 0 and types == types[:1] * 3


def _in_order(step: Step) -> list[Step]:
    """NumPy computes all positions at once, so repeats that write one place are taken apart."""
    return [step] if step.streams[0].strides[0] != 0 else in_turn(step)


def in_turn(step: Step) -> list[Step]:
    """A step for each repeat."""
    inner = tuple((0, count) for count in step.counts[1:])
    repeats = (step.within(((repeat, 1), *inner)) for repeat in range(known(step.counts[0])))
    return [replace(repeat, mask=step.mask) for repeat in repeats]


def _simplified(step: Step) -> Step:
    """The same step along as few axes as possible."""
    axes = merged(axes_of(step.counts, *(stream.strides for stream in step.streams)))
    strides = (tuple(axis.strides[n] for axis in axes) for n in range(len(step.streams)))
    target, *sources = (
        replace(x, strides=next(strides)) if isinstance(x, Stream) else x
        for x in (step.target, *step.sources)
    )
    counts = tuple(axis.count for axis in axes)
    return replace(step, counts=counts, target=target, sources=tuple(sources))


class _Copy(PreparedStep):
    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        counts = tuple(map(known, step.counts))
        self._target, self._source = (_Elements.of(x, counts, elements) for x in step.streams)
        size, both = self._target.element.size, (self._target, self._source)
        # NumPy copies short rows fastest as single elements.
        self._counts, self._row = counts, bits_dtype(size)
        if len(counts) > 1 and all(side.strides[-1] == size for side in both):
            self._counts, self._row = counts[:-1], np.dtype(f"V{counts[-1] * size}")
        self._permutes = len(self._counts) == len(counts) > 1
        self._strides = [side.strides[: len(self._counts)] for side in both]

    def bind(self, memories: Sequence[Memory], starts: Sequence[int]) -> BoundStep:
        target, source, view = self._target, self._source, np.ndarray
        to, to_at = memories[target.buffer], starts[target.buffer] + target.offset
        origin, origin_at = memories[source.buffer], starts[source.buffer] + source.offset
        counts, row, (to_strides, strides) = self._counts, self._row, self._strides
        place = view(counts, row, to.data, to_at, to_strides)
        data = view(counts, row, origin.data, origin_at, strides)
        if to.undefined is None:
            return lambda _: place.__setitem__(..., data)
        if origin.undefined is not None and not self._permutes:
            marked = view(counts, row, to.undefined, to_at, to_strides)
            marks = view(counts, row, origin.undefined, origin_at, strides)

            def copy(_: Registers) -> None:
                place[...] = data
                marked[...] = marks

            return copy
        # Looking for marks, and clearing them, can go by the longest runs of each side.
        to_marks, origin_marks = to.undefined, origin.undefined
        written = self._runs[0].view(to_marks, to_at)
        read = None if origin_marks is None else self._runs[1].view(origin_marks, origin_at)

        def copy_seldom_marked(_: Registers) -> None:
            place[...] = data
            if read is None or not has_mark(read):
                written.fill(0)
            else:
                marks = view(counts, row, origin_marks, origin_at, strides)
                view(counts, row, to_marks, to_at, to_strides)[...] = marks

        return copy_seldom_marked

    @cached_property
    def _runs(self) -> list[Footprint]:
        both = self._target, self._source
        return [Footprint(0, side.counts, side.strides, side.element.size) for side in both]

    def sources_of(self, byte: int) -> Sources | None:
        if (found := self._target.position_of(byte)) is None:
            return None
        position, within = found
        return [self._source.bytes_at(position)[within]]


class _Formula:
    """The function of a step without a mask, applied to its sources."""

    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        counts = tuple(map(known, step.counts))
        self._function, self._result = step.function, step.streams[0].element_among(elements)
        self._sources = [
            _Elements.of(x, counts, elements) if isinstance(x, Stream) else x for x in step.sources
        ]
        self._streams = [x for x in self._sources if isinstance(x, _Elements)]

    def bind(self, memories: Sequence[Memory], starts: Sequence[int]) -> _BoundFormula:
        operands = [
            x if isinstance(x, Scalar) else ArrayLanes(x.values(memories, starts), x.element)
            for x in self._sources
        ]
        marks = [stream.marks(memories, starts) for stream in self._streams]
        return _BoundFormula(self._function, self._result, operands, marks)

    def bytes_at(self, position: Ints) -> Sources:
        return [source for stream in self._streams for source in stream.bytes_at(position)]


class _BoundFormula(NamedTuple):
    function: Function
    result: Element
    operands: Sequence[ArrayLanes | Scalar]
    marks: Sequence[Array | None]
    """Of the operands that are in memory."""

    def values(self, registers: Registers) -> Array:
        if self.function is UNDEFINE:
            return ArrayLanes.of_bits(-1, self.result).array
        operands = [
            register_value(x, registers) if isinstance(x, Scalar) else x for x in self.operands
        ]
        if self.function is COPY:
            return operands[0].array
        return self.function.compute(operands, self.result).array

    def is_undefined(self) -> Array | bool:
        result: Any = self.function is UNDEFINE
        for number, marks in enumerate(self.marks):
            if marks is not None and has_mark(marks):
                is_undefined = marks != 0
                if self.function is SELECT and number:
                    condition = next(x for x in self.operands if not isinstance(x, Scalar))
                    is_undefined &= (condition.array != 0) == (number == 1)
                result = result | is_undefined
        return result


def register_value(scalar: Scalar, registers: Registers) -> ArrayLanes:
    value, element = 0 if scalar.field is None else registers[scalar.field], scalar.element
    if isinstance(value, int):
        return ArrayLanes.of_bits(value, element)
    return ArrayLanes(np.asarray(value).view(dtype_of(element)), element)


class _Compute(PreparedStep):
    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        self.undefines = step.function is UNDEFINE
        self._target = _Elements.of(step.streams[0], tuple(map(known, step.counts)), elements)
        self._formula = _Formula(step, elements)

    def bind(self, memories: Sequence[Memory], starts: Sequence[int]) -> BoundStep:
        results = self.results(memories, starts)

        def compute(registers: Registers) -> None:
            for place, result in results(registers):
                place[...] = result

        return compute

    def results(
        self, memories: Sequence[Memory], starts: Sequence[int]
    ) -> Callable[[Registers], list[tuple[Array, Any]]]:
        """What gives its values and its marks, each after the place that is to take them."""
        formula = self._formula.bind(memories, starts)
        place, marks = self._target.values(memories, starts), self._target.marks(memories, starts)
        if marks is None:
            return lambda registers: [(place, formula.values(registers))]
        mark = all_undefined(marks.itemsize)
        return lambda registers: [
            (place, formula.values(registers)),
            (marks, 0 if (which := formula.is_undefined()) is False else which * mark),
        ]

    def sources_of(self, byte: int) -> Sources | None:
        found = self._target.position_of(byte)
        return None if found is None else self._formula.bytes_at(found[0])


class _Accumulate(PreparedStep):
    """Repeats that all write one place. If they also read it as `rhs`, NumPy can fold them."""

    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        counts = tuple(map(known, step.counts))
        self._step, self._elements = step, elements
        self._streams = [_Elements.of(x, counts, elements) for x in step.streams]

    @cached_property
    def _repeats(self) -> list[_Compute]:
        return [_Compute(_simplified(each), self._elements) for each in in_turn(self._step)]

    def bind(self, memories: Sequence[Memory], starts: Sequence[int]) -> BoundStep:
        repeats = cache(lambda: [each.bind(memories, starts) for each in self._repeats])
        target, lhs, rhs = (x.values(memories, starts) for x in self._streams)
        is_fold = target.__array_interface__ == rhs.__array_interface__
        # NumPy adds rows in order, but would add the elements of a single column pairwise.
        is_fold &= target[0].size > 1 and not np.may_share_memory(target, lhs)
        marks = [m for x in self._streams[1:] if (m := x.marks(memories, starts)) is not None]
        ufunc, total = _FOLDS[self._step.function], target[0, ...]

        def accumulate(registers: Registers) -> None:
            if is_fold and not any(map(has_mark, marks)):
                rows = np.empty((1 + len(lhs), *lhs.shape[1:]), lhs.dtype)
                rows[0], rows[1:] = total, lhs
                result = ufunc.reduce(rows, dtype=rows.dtype, initial=None)
                # NumPy's maximum and minimum do not order the two zeros.
                if ufunc in (np.add, np.multiply) or result.all():
                    total[...] = result
                    return
            for repeat in repeats():
                repeat(registers)

        return accumulate

    def sources_of(self, byte: int) -> Sources | None:
        found = [x for repeat in self._repeats if (x := repeat.sources_of(byte)) is not None]
        return [source for sources in found for source in sources] if found else None


class _Together(PreparedStep):
    """The windows of a mask. All are read first, as a repeat may overwrite an earlier's source."""

    def __init__(self, parts: Sequence[_Compute]) -> None:
        self._parts, self.undefines = parts, parts[0].undefines

    def bind(self, memories: Sequence[Memory], starts: Sequence[int]) -> BoundStep:
        parts = [part.results(memories, starts) for part in self._parts]

        def compute(registers: Registers) -> None:
            results = (x for results in parts for x in results(registers))
            for place, result in [(place, np.array(result)) for place, result in results]:
                place[...] = result

        return compute

    def sources_of(self, byte: int) -> Sources | None:
        found = (part.sources_of(byte) for part in self._parts)
        return next((sources for sources in found if sources is not None), None)


def _spread_marks(marks: Array, width: int) -> Array:
    """A packed byte's mark is one more than the number of its first values that are defined.

    So comparing whole repeats defines the bits of a ragged row, though its padding is undefined.
    """
    first = marks[:, None]
    return ((first != 0) & (np.arange(1, 8 // width + 1) >= first)).view(np.uint8).reshape(-1)


def _packed_marks(marks: Array, width: int) -> Array:
    values = marks.reshape(-1, 8 // width)
    return (values.argmax(axis=1) + 1) * values.any(axis=1)


class _Packed(UnboundStep):
    """Runs on copies of its packed buffers, which have a byte for each value."""

    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        self._widths = {x.buffer: x.width for x in step.streams if x.width is not None}
        self._target = step.streams[0].buffer
        accesses = [access for access in step.accesses() if access.is_nonempty]
        self._ends = {
            buffer: max(known(access.end) for access in accesses if access.stream.buffer == buffer)
            for buffer in self._widths
        }
        target, *sources = (
            replace(x, width=None) if isinstance(x, Stream) else x
            for x in (step.target, *step.sources)
        )
        types = [I8 if n in self._widths else element for n, element in enumerate(elements)]
        self._steps = prepare(replace(step, target=target, sources=tuple(sources)), types)

    def run(self, memories: Sequence[Memory], starts: Sequence[int], registers: Registers) -> None:
        spans = {n: slice(starts[n], starts[n] + end) for n, end in self._ends.items()}
        copies, copy_starts = list(memories), list(starts)
        for number, width in self._widths.items():
            memory, span = memories[number], spans[number]
            data = spread(ArrayLanes(memory.data[span].view(np.int8), I8), width).array
            marks = (
                None if memory.undefined is None else _spread_marks(memory.undefined[span], width)
            )
            copies[number], copy_starts[number] = Memory(memory.space, data.view("u1"), marks), 0
        for step in self._steps:
            step.bind(copies, copy_starts)(registers)
        if (width := self._widths.get(self._target)) is not None:
            memory, copy, span = memories[self._target], copies[self._target], spans[self._target]
            wide = ArrayLanes(copy.data, I8).bitcast(spread_type(width))
            memory.data[span] = pack(wide, width).array.view("u1")
            if memory.undefined is not None and copy.undefined is not None:
                memory.undefined[span] = _packed_marks(copy.undefined, width)

    def sources_of(self, byte: int) -> Sources | None:
        per_byte = {number: 8 // width for number, width in self._widths.items()}
        count = per_byte.get(self._target, 1)
        values = range(byte * count, (byte + 1) * count)
        found = [x for step in self._steps for x in map(step.sources_of, values) if x is not None]
        sources = [(n, at // per_byte.get(n, 1)) for sources in found for n, at in sources]
        return sources if found else None


class _Reduce(UnboundStep):
    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        assert step.reduction is not None
        self._function, self._counts = step.reduction.function, tuple(map(known, step.counts))
        self._target = _Elements.of(step.streams[0], self._counts[: step.kept_axes], elements)
        self._parts = [
            (
                (..., *(slice(start, start + size) for start, size in window)),
                _Formula(part, elements),
            )
            for window, part in zip(step.mask or [()], step.parts())
            if min(map(known, part.counts)) > 0
        ]

    def run(self, memories: Sequence[Memory], starts: Sequence[int], registers: Registers) -> None:
        target = self._target
        lanes = np.full(self._counts, self._function.identity, dtype_of(target.element))
        is_undefined = np.zeros(self._counts, bool)
        for window, formula in self._parts:
            bound = formula.bind(memories, starts)
            lanes[window], is_undefined[window] = bound.values(registers), bound.is_undefined()
        rows = (*target.counts, -1)
        values = reduced(self._function, lanes.reshape(rows), target.element)
        target.values(memories, starts)[...] = values
        if (marks := target.marks(memories, starts)) is not None:
            marks[...] = is_undefined.reshape(rows).any(axis=-1) * all_undefined(marks.itemsize)

    def sources_of(self, byte: int) -> Sources | None:
        if (found := self._target.position_of(byte)) is None:
            return None
        return [source for _, formula in self._parts for source in formula.bytes_at(found[0])]
