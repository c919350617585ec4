"""Executing an Mmad on the fractals in L0A, L0B and L0C."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ascend_dialect.core.elements import F16, FRACTAL_ROWS, Element
from ascend_dialect.core.index import ceil_div, known, round_up
from ascend_dialect.core.layout import View
from ascend_dialect.ops.instructions.steps import Product
from ascend_dialect.runtime.codegen.lanes import widened_halves
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.interpreter.checks.events import Event
from ascend_dialect.runtime.interpreter.memory import Memory
from ascend_dialect.runtime.interpreter.ops.steps import all_undefined, bits_dtype

_EXACT_F32_DEPTH = 1 << 10
"""This many products of two i8 always sum to an integer that f32 holds."""
_C, _A, _B, _BIAS = range(4)


class _Operand:
    """A matrix with K along its rows, read in whole blocks."""

    def __init__(self, view: View, size: int, rows: int) -> None:
        self.view, self.size, self.rows, self.depth = view, size, rows, known(view.shape[1])
        counts: list[int] = []
        strides: list[int] = []
        for axis, length in zip(view.axes, (rows, self.depth)):
            block = min(axis.block or length, length)
            counts += ceil_div(length, block), block
            strides += known(axis.block_stride) * size, known(axis.stride) * size
        self._counts, self._strides = tuple(counts), tuple(strides)

    def blocks(self, memory: Array, start: int, dtype: np.dtype[Any]) -> Array:
        return np.ndarray(self._counts, dtype, memory, start, self._strides)

    def matrix(self, blocks: Array) -> Array:
        return blocks.reshape(self._counts[0] * self._counts[1], -1)[: self.rows, : self.depth]

    def first_undefined(self, undefined: Array, start: int) -> Array:
        """For each row, the offset of its first undefined byte, or -1."""
        marks = self.matrix(self.blocks(undefined, start, bits_dtype(self.size)))
        rows, columns = np.arange(self.rows), (marks != 0).argmax(axis=1)
        first = np.ascontiguousarray(marks[rows, columns]).view(np.uint8).reshape(self.rows, -1)
        position: Any = rows, columns
        offsets = np.asarray(self.view.offset(*position))
        return np.where(first.any(axis=1), offsets * self.size + first.argmax(axis=1), -1)


class PreparedMmad:
    """For sizes that are known, and not zero."""

    def __init__(self, product: Product, elements: Sequence[Element]) -> None:
        self._m, self._n, k = map(known, product.sizes)
        self._init, a, b = not product.accumulates, product.a.view, product.b.view
        accumulator, element = elements[_C], elements[_A]
        strips, rows = ceil_div(self._n, FRACTAL_ROWS), round_up(self._m, FRACTAL_ROWS)
        self._a = _Operand(a, element.size, self._m)
        self._b = _Operand(b.transposed(), element.size, strips * FRACTAL_ROWS)
        self._c_shape = strips, rows, FRACTAL_ROWS
        self._has_bias = self._init and product.bias is not None
        self._is_ragged = bool(self._m % FRACTAL_ROWS or self._n % FRACTAL_ROWS)
        self._accumulator = dtype_of(accumulator)
        self._nibbles = None if product.nibbles is None else known(product.nibbles)
        self._is_half = element == F16
        self._stored = bits_dtype(2) if self._is_half else dtype_of(element)
        self._wide = np.float32 if element.is_float or k <= _EXACT_F32_DEPTH else np.float64
        self._read_bytes = [known(x.extent) * element.size for x in (product.a, product.b)]

    def _widened(self, operand: _Operand, memory: Memory, start: int) -> Array:
        blocks = operand.blocks(memory.data, start, self._stored)
        if self._is_half:
            return operand.matrix(widened_halves().take(blocks, mode="wrap"))
        if self._nibbles is not None:
            pairs = operand.matrix(blocks)
            values = np.hstack([pairs << 4 >> 4, pairs >> 4])
            return values[:, : self._nibbles].astype(self._wide)
        return operand.matrix(blocks.astype(self._wide, order="C"))

    def run(self, memories: Sequence[Memory], starts: Sequence[int], event: Event | None) -> None:
        a = self._widened(self._a, memories[_A], starts[_A])
        b = self._widened(self._b, memories[_B], starts[_B])
        # One product for each column of fractals gives the result in L0C's own layout.
        strips = b.reshape(-1, FRACTAL_ROWS, b.shape[1]).swapaxes(1, 2)
        product = np.matmul(a, strips).astype(self._accumulator, copy=False)
        c = np.ndarray(self._c_shape, self._accumulator, memories[_C].data, starts[_C])
        if self._has_bias:
            c[:, : self._m] = product + self._bias(memories[_BIAS].data, starts, self._accumulator)
        elif self._init:
            c[:, : self._m] = product
        else:
            c[:, : self._m] += product
        self._fill_padding(c.view(np.int32), -1)
        if event is not None:
            self._mark_undefined(memories, starts, event)

    def _bias(self, memory: Array, starts: Sequence[int], dtype: np.dtype[Any]) -> Array:
        """One row of each column of fractals."""
        return np.ndarray((self._c_shape[0], 1, FRACTAL_ROWS), dtype, memory, starts[_BIAS])

    def _fill_padding(self, fractals: Array, value: Any) -> None:
        if self._is_ragged:
            fractals[:, self._m :] = value
            fractals[-1, :, self._n % FRACTAL_ROWS or FRACTAL_ROWS :] = value

    def _mark_undefined(
        self, memories: Sequence[Memory], starts: Sequence[int], event: Event
    ) -> None:
        c, a, b = (memory.undefined for memory in memories[:_BIAS])
        assert c is not None and a is not None and b is not None
        marks, marked = np.ndarray(self._c_shape, bits_dtype(4), c, starts[_C]), all_undefined(4)
        if self._has_bias and (in_bias := memories[_BIAS].undefined) is not None:
            marks[...] = self._bias(in_bias, starts, marks.dtype).astype(bool) * marked
        elif self._init:
            marks.fill(0)
        self._fill_padding(marks, marked)
        operands = zip((a, b), starts[_A:], self._read_bytes)
        if any(np.count_nonzero(bits[start : start + size]) for bits, start, size in operands):
            rows = self._a.first_undefined(a, starts[_A])
            columns = self._b.first_undefined(b, starts[_B])
            marks[:, : self._m][:, rows >= 0] = marked
            marks.swapaxes(1, 2)[(columns >= 0).reshape(-1, FRACTAL_ROWS)] = marked
            event.blame = rows, columns

    def sources_of(self, event: Event, byte: int) -> list[tuple[int, int]] | None:
        strip, row, lane = map(int, np.unravel_index(byte // 4, self._c_shape))
        column = strip * FRACTAL_ROWS + lane
        if row >= self._m or column >= self._n:
            return None
        if event.blame is not None:
            for buffer, offset in ((_A, event.blame[0][row]), (_B, event.blame[1][column])):
                if offset >= 0:
                    return [(buffer, int(offset))]
        if self._has_bias:
            return [(_BIAS, 4 * column + within) for within in range(4)]
        return [] if self._init else [(_C, byte)]
