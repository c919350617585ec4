"""Steps that compute. A result is undefined as a whole if any byte that went into it is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import known
from ascend_dialect.hardware.functions import ADD, COPY, MAX, MIN, MUL, SELECT, UNDEFINE, Function
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream
from ascend_dialect.runtime.codegen.lanes import ArrayLanes
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.interpreter.footprints import Ints
from ascend_dialect.runtime.interpreter.lanes import reduced
from ascend_dialect.runtime.interpreter.marks import all_undefined, has_mark
from ascend_dialect.runtime.interpreter.memory import Memory
from ascend_dialect.runtime.interpreter.ops.step_base import (
    BoundStep,
    Elements,
    PreparedStep,
    Registers,
    Sources,
    UnboundStep,
    in_turn,
    simplified,
)

_FOLDS: dict[Function, np.ufunc] = {ADD: np.add, MUL: np.multiply, MAX: np.maximum, MIN: np.minimum}


def may_fold(step: Step, elements: Sequence[Element]) -> bool:
    types = [stream.element_among(elements) for stream in step.streams]
    return step.function in _FOLDS and step.streams[0].strides[0] == 0 and types == types[:1] * 3


class _Formula:
    """The function of a step without a mask, applied to its sources."""

    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        counts = tuple(map(known, step.counts))
        self._function, self._result = step.function, step.streams[0].element_among(elements)
        self._sources = [
            Elements.of(x, counts, elements) if isinstance(x, Stream) else x for x in step.sources
        ]
        self._streams = [x for x in self._sources if isinstance(x, Elements)]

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


class Compute(PreparedStep):
    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        self.undefines = step.function is UNDEFINE
        self._target = Elements.of(step.streams[0], tuple(map(known, step.counts)), elements)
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


class Accumulate(PreparedStep):
    """Repeats that all write one place. If they also read it as `rhs`, NumPy can fold them."""

    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        counts = tuple(map(known, step.counts))
        self._step, self._elements = step, elements
        self._streams = [Elements.of(x, counts, elements) for x in step.streams]

    @cached_property
    def _repeats(self) -> list[Compute]:
        return [Compute(simplified(each), self._elements) for each in in_turn(self._step)]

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


class Together(PreparedStep):
    """The windows of a mask. All are read first, as a repeat may overwrite an earlier's source."""

    def __init__(self, parts: Sequence[Compute]) -> None:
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


class Reduce(UnboundStep):
    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        assert step.reduction is not None
        self._function, self._counts = step.reduction.function, tuple(map(known, step.counts))
        self._target = Elements.of(step.streams[0], self._counts[: step.kept_axes], elements)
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
