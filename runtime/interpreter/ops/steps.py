"""Executing the steps of an instruction on NumPy views of memory."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import known
from ascend_dialect.ops.instructions.steps import Step
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.interpreter.footprints import Ints, addresses
from ascend_dialect.runtime.interpreter.memory import Memory

_ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply}


@cache
def bits_dtype(size: int) -> np.dtype[Any]:
    return np.dtype(f"u{size}")


def all_undefined(size: int) -> Any:
    """An element whose every byte is marked."""
    return np.ones(size, np.uint8).view(bits_dtype(size))[0]


def converted(values: Array, dtype: np.dtype[Any], modes: Sequence[str]) -> Array:
    if "relu" in modes:
        values = np.maximum(values, values.dtype.type(0))
    if "saturate" in modes and dtype.itemsize < values.itemsize:
        largest = float(np.nextafter(dtype.type(np.inf), dtype.type(0)))
        values = np.nan_to_num(np.clip(values, -largest, largest), nan=0)
    return values.astype(dtype, copy=False)


class _Stream(NamedTuple):
    """In bytes."""

    buffer: int
    offset: int
    strides: Ints
    dtype: np.dtype[Any]


def _simplified(counts: Ints, streams: Sequence[_Stream]) -> tuple[Ints, list[_Stream]]:
    """The same elements in the same order, along as few axes as possible."""
    axes: list[tuple[int, Ints]] = []
    for axis, count in enumerate(counts):
        strides = tuple(stream.strides[axis] for stream in streams)
        if axes and axes[-1][1] == tuple(stride * count for stride in strides):
            axes[-1] = axes[-1][0] * count, strides
        elif count > 1:
            axes.append((count, strides))
    return tuple(count for count, _ in axes), [
        stream._replace(strides=tuple(strides[number] for _, strides in axes))
        for number, stream in enumerate(streams)
    ]


class PreparedStep:
    """A step whose counts and strides are known, none of them empty."""

    def __init__(self, step: Step, elements: Sequence[Element], modes: Sequence[str]) -> None:
        self.function, self._modes = step.function, modes
        streams = [
            _Stream(
                stream.buffer,
                known(stream.offset) * element.size,
                tuple(known(stride) * element.size for stride in stream.strides),
                dtype_of(element),
            )
            for stream in (step.target, *step.sources)
            for element in [elements[stream.buffer]]
        ]
        self.counts, streams = _simplified(tuple(map(known, step.counts)), streams)
        self.target, *self.sources = streams
        size = self.target.dtype.itemsize
        is_fill = step.function == "fill"
        self._bits = bits_dtype(size).type((known(step.bits) if is_fill else -1) % (1 << 8 * size))
        self._marked = all_undefined(size)
        # NumPy copies short rows fastest as single elements.
        self._row_counts, self._row = self.counts, bits_dtype(size)
        if len(self.counts) > 1 and all(stream.strides[-1] == size for stream in streams):
            self._row_counts, self._row = self.counts[:-1], np.dtype(f"V{self.counts[-1] * size}")
        self._row_strides = [stream.strides[: len(self._row_counts)] for stream in streams]
        self.run = self._copy if step.function == "copy" else self._compute

    def _copy(self, memories: Sequence[Memory], starts: Sequence[int]) -> None:
        target, source = self.target, self.sources[0]
        to, origin = memories[target.buffer], memories[source.buffer]
        to_at, origin_at = (
            starts[target.buffer] + target.offset,
            starts[source.buffer] + source.offset,
        )
        counts, row, (to_strides, strides) = self._row_counts, self._row, self._row_strides
        view = np.ndarray
        view(counts, row, to.data, to_at, to_strides)[...] = view(
            counts, row, origin.data, origin_at, strides
        )
        if to.undefined is None:
            return
        marks = view(counts, row, to.undefined, to_at, to_strides)
        if origin.undefined is None:
            marks[...] = np.zeros((), row)
        else:
            marks[...] = view(counts, row, origin.undefined, origin_at, strides)

    def _view(self, stream: _Stream, memory: Array, starts: Sequence[int], bits: bool) -> Array:
        dtype = bits_dtype(stream.dtype.itemsize) if bits else stream.dtype
        offset = starts[stream.buffer] + stream.offset
        return np.ndarray(self.counts, dtype, memory, offset, stream.strides)

    def _compute(self, memories: Sequence[Memory], starts: Sequence[int]) -> None:
        to = memories[self.target.buffer]
        target = self._view(self.target, to.data, starts, bits=not self.sources)
        values = [self._view(s, memories[s.buffer].data, starts, bits=False) for s in self.sources]
        if not values:
            target[...] = self._bits
        elif self.function == "convert":
            target[...] = converted(values[0], target.dtype, self._modes)
        else:
            _ARITHMETIC[self.function](*values, out=target)
        if to.undefined is None:
            return
        is_undefined: Any = self.function == "undefine"
        for stream in self.sources:
            if (undefined := memories[stream.buffer].undefined) is not None:
                marks = self._view(stream, undefined, starts, bits=True)
                is_undefined = (
                    is_undefined | (marks != 0) if np.count_nonzero(marks) else is_undefined
                )
        self._view(self.target, to.undefined, starts, bits=True)[...] = is_undefined * self._marked

    def sources_of(self, byte: int) -> list[tuple[int, int]] | None:
        """The (buffer, byte) pairs that a byte of the target is made from; None if not written."""
        size = self.target.dtype.itemsize
        within = byte - addresses(self.target.offset, self.counts, self.target.strides)
        hits = np.argwhere((within >= 0) & (within < size))
        if not len(hits):
            return None
        position = tuple(map(int, hits[-1]))
        return [
            (stream.buffer, stream.offset + sum(map(int.__mul__, position, stream.strides)) + part)
            for stream in self.sources
            for part in (
                [int(within[position])] if self.function == "copy" else range(stream.dtype.itemsize)
            )
        ]
