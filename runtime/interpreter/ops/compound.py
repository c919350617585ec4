"""Executing the compound steps whose addresses follow from their fields."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import ceil_div, known
from ascend_dialect.ops.instructions.compound_steps import (
    CompoundStep,
    Fold,
    Permutation,
    Ramp,
    Slot,
    lane_position,
)
from ascend_dialect.ops.instructions.repeats import Operand
from ascend_dialect.ops.instructions.steps import Scalar
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.interpreter.footprints import addresses
from ascend_dialect.runtime.interpreter.lanes import reduced
from ascend_dialect.runtime.interpreter.marks import all_undefined, bits_dtype
from ascend_dialect.runtime.interpreter.memory import Memory
from ascend_dialect.runtime.interpreter.ops.step_base import (
    PreparedStep,
    Registers,
    Sources,
    UnboundStep,
)
from ascend_dialect.runtime.interpreter.ops.step_formulas import register_value
from ascend_dialect.runtime.interpreter.ops.steps import prepare


def prepare_compound(step: CompoundStep, elements: Sequence[Element]) -> list[PreparedStep]:
    """Nothing for those whose addresses come from data, which `indirect.py` runs."""
    if not any(access.is_nonempty for access in step.accesses()):
        return []
    if isinstance(step, Permutation):
        return prepare(step.walk, elements)
    if isinstance(step, Fold):
        return [_Fold(step, elements[0])]
    return [_Ramp(step)] if isinstance(step, Ramp) else []


def lane_positions(operand: Operand, repeat: int, count: int) -> Array:
    """By repeat and lane."""
    repeats: Any = np.arange(repeat)[:, None]
    lanes: Any = np.arange(count if repeat else 0)
    return np.asarray(lane_position(operand, repeats, lanes))


def _elements_from(per_byte: Array, start: int, dtype: np.dtype[Any]) -> Array:
    return np.ndarray((len(per_byte) - start) // dtype.itemsize, dtype, per_byte, start)


def _store(memory: Memory, start: int, at: Array, values: Array, is_undefined: Any) -> None:
    _elements_from(memory.data, start, values.dtype)[at] = values
    if memory.undefined is not None:
        marks = _elements_from(memory.undefined, start, bits_dtype(values.itemsize))
        marks[at] = is_undefined * all_undefined(values.itemsize)


class _Fold(UnboundStep):
    """Its arrays are indexed by repeat, group, and then lane or slot."""

    def __init__(self, fold: Fold, element: Element) -> None:
        walk, (target, source) = fold.walk, fold.walk.streams
        assert walk.reduction is not None
        self._fold, self._element, self._function = fold, element, walk.reduction.function
        counts = list(map(known, walk.counts))
        is_enabled = np.zeros(fold.lanes, bool)
        for window in walk.mask or [()]:
            first, count = map(known, fold.lanes_in(window))
            is_enabled[first : first + count] = True
        positions = addresses(known(source.offset), counts, list(map(known, source.strides)))
        self._sources = positions.reshape(counts[0], -1)[:, np.flatnonzero(is_enabled)]
        """By repeat and enabled lane."""
        self._is_enabled = is_enabled.reshape(-1, fold.group)
        self._has_lanes: Array = np.asarray(self._is_enabled.any(axis=1))
        self._is_written = self._has_lanes | (fold.blank is not None)
        shape = counts[0], len(self._is_enabled), len(fold.slots)
        self._targets = addresses(
            known(target.offset), shape, (known(target.strides[0]), shape[2], 1)
        )

    def _gathered(self, per_byte: Array, start: int, dtype: np.dtype[Any], otherwise: Any) -> Array:
        lanes = np.full((len(self._sources), *self._is_enabled.shape), otherwise, dtype)
        lanes[:, self._is_enabled] = _elements_from(per_byte, start, dtype)[self._sources]
        return lanes

    def run(self, memories: Sequence[Memory], starts: Sequence[int], registers: Registers) -> None:
        fold, element, source = self._fold, self._element, memories[1]
        bits = bits_dtype(element.size)
        lanes = self._gathered(source.data, starts[1], dtype_of(element), self._function.identity)
        values = reduced(self._function, lanes, element)
        if fold.blank is not None:
            values[:, ~self._has_lanes] = fold.blank
        slots = {Slot.VALUE: values.view(bits), Slot.ZERO: np.zeros(values.shape, bits)}
        if Slot.INDEX in fold.slots:
            holds_value = ((lanes == values[..., None]) | np.isnan(lanes)) & self._is_enabled
            slots[Slot.INDEX] = holds_value.argmax(axis=-1).astype(bits)
        written = self._is_written
        is_undefined: Array | bool = False
        if source.undefined is not None:
            marks = self._gathered(source.undefined, starts[1], bits, 0)
            is_undefined = marks[:, written].max(axis=-1, keepdims=True) != 0
        results = np.stack([slots[slot] for slot in fold.slots], axis=-1)
        _store(memories[0], starts[0], self._targets[:, written], results[:, written], is_undefined)

    def sources_of(self, byte: int) -> Sources | None:
        size = self._element.size
        hits = np.argwhere((self._targets == byte // size) & self._is_written[:, None])
        if not len(hits):
            return None
        repeat, group, _ = hits[-1]
        positions = self._sources[repeat, np.nonzero(self._is_enabled)[0] == group].tolist()
        return [(1, position * size + within) for position in positions for within in range(size)]


class _Ramp(UnboundStep):
    def __init__(self, ramp: Ramp) -> None:
        (first,) = ramp.walk.sources
        assert isinstance(first, Scalar)
        self._first = first
        self._targets = lane_positions(ramp.target, known(ramp.walk.counts[0]), known(ramp.count))

    def run(self, memories: Sequence[Memory], starts: Sequence[int], registers: Registers) -> None:
        c0, dtype = self._first.element.c0, dtype_of(self._first.element)
        repeat, count = self._targets.shape
        values = register_value(self._first, registers).array + np.arange(c0, dtype=dtype)
        for rows in (8, repeat * ceil_div(count, 8 * c0)):
            increments = np.full((rows - 1, values.size), values.size, dtype)
            values = np.vstack([values, increments]).cumsum(axis=0, dtype=dtype).reshape(-1)
        _store(memories[0], starts[0], self._targets, values.reshape(repeat, -1)[:, :count], False)

    def sources_of(self, byte: int) -> Sources | None:
        return [] if byte // self._first.element.size in self._targets else None
