"""Executing an Mmad on the fractals in L0A, L0B and L0C."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ascend_dialect.core.elements import FRACTAL_ROWS, Element
from ascend_dialect.core.index import ceil_div, known, round_up
from ascend_dialect.core.layout import View
from ascend_dialect.ops.instructions.steps import Product
from ascend_dialect.runtime.codegen.lanes import widened_halves
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.interpreter.checks.events import Event
from ascend_dialect.runtime.interpreter.marks import all_undefined, bits_dtype, has_mark
from ascend_dialect.runtime.interpreter.memory import Memory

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
        self.m, self.n, k = map(known, product.sizes)
        self.init, a, b = not product.accumulates, product.a.view, product.b.view
        accumulator, element = elements[_C], elements[_A]
        strips, rows = ceil_div(self.n, FRACTAL_ROWS), round_up(self.m, FRACTAL_ROWS)
        self.a = _Operand(a, element.size, self.m)
        self.b = _Operand(b.transposed(), element.size, strips * FRACTAL_ROWS)
        self.c_shape = strips, rows, FRACTAL_ROWS
        self.has_bias = self.init and product.bias is not None
        self.is_ragged = bool(self.m % FRACTAL_ROWS or self.n % FRACTAL_ROWS)
        self.accumulator = dtype_of(accumulator)
        self._nibbles = None if product.nibbles is None else known(product.nibbles)
        self.stored = dtype_of(element)
        self._wide = np.float32 if element.is_float or k <= _EXACT_F32_DEPTH else np.float64
        self.read_bytes = [known(x.extent) * element.size for x in (product.a, product.b)]

    def _widened(self, blocks: Array) -> Array:
        if blocks.dtype == np.float16:
            return widened_halves(blocks)
        return blocks.astype(self._wide, order="C")

    def product(self, a: Array, b: Array) -> Array:
        """Of the blocks of A and B. A product for each column of fractals gives L0C's layout."""
        if self._nibbles is not None:
            a, b = self._unpacked(self.a.matrix(a)), self._unpacked(self.b.matrix(b))
            strips = b.reshape(-1, FRACTAL_ROWS, b.shape[1]).swapaxes(1, 2)
        else:
            a = self.a.matrix(self._widened(a))
            # BLAS is fastest with K along the columns of B, and widening transposes for nothing.
            fractals = b.reshape(-1, FRACTAL_ROWS, *b.shape[2:]).transpose(0, 2, 3, 1)
            strips = self._widened(fractals).reshape(len(fractals), -1, FRACTAL_ROWS)
            strips = strips[:, : self.b.depth]
        return np.matmul(a, strips).astype(self.accumulator, copy=False)

    def _unpacked(self, pairs: Array) -> Array:
        values = np.hstack([pairs << 4 >> 4, pairs >> 4])
        return values[:, : self._nibbles].astype(self._wide)

    def sources_of(self, event: Event, byte: int) -> list[tuple[int, int]] | None:
        strip, row, lane = map(int, np.unravel_index(byte // 4, self.c_shape))
        column = strip * FRACTAL_ROWS + lane
        if row >= self.m or column >= self.n:
            return None
        if event.blame is not None:
            for buffer, offset in ((_A, event.blame[0][row]), (_B, event.blame[1][column])):
                if offset >= 0:
                    return [(buffer, int(offset))]
        if self.has_bias:
            return [(_BIAS, 4 * column + within) for within in range(4)]
        return [] if self.init else [(_C, byte)]


class PlacedMmad:
    """An Mmad at particular addresses."""

    def __init__(
        self, mmad: PreparedMmad, memories: Sequence[Memory], starts: Sequence[int]
    ) -> None:
        self._mmad, self._memories, self._starts = mmad, memories, starts
        self._a = mmad.a.blocks(memories[_A].data, starts[_A], mmad.stored)
        self._b = mmad.b.blocks(memories[_B].data, starts[_B], mmad.stored)
        self._c = np.ndarray(mmad.c_shape, mmad.accumulator, memories[_C].data, starts[_C])

    def run(self, event: Event | None) -> None:
        mmad = self._mmad
        product, c = mmad.product(self._a, self._b), self._c[:, : mmad.m]
        if mmad.has_bias:
            c[...] = product + self._bias(self._memories[_BIAS].data, mmad.accumulator)
        elif mmad.init:
            c[...] = product
        else:
            c += product
        if mmad.is_ragged:
            self._fill_padding(self._c.view(np.int32), -1)
        if event is not None:
            self._mark_undefined(event)

    def _bias(self, memory: Array, dtype: np.dtype[Any]) -> Array:
        """One row of each column of fractals."""
        return np.ndarray((len(self._c), 1, FRACTAL_ROWS), dtype, memory, self._starts[_BIAS])

    def _fill_padding(self, fractals: Array, value: Any) -> None:
        fractals[:, self._mmad.m :] = value
        fractals[-1, :, self._mmad.n % FRACTAL_ROWS or FRACTAL_ROWS :] = value

    def _mark_undefined(self, event: Event) -> None:
        mmad, memories, starts = self._mmad, self._memories, self._starts
        c, a, b = memories[_C].undefined, memories[_A].undefined, memories[_B].undefined
        assert c is not None and a is not None and b is not None
        marks, marked = np.ndarray(mmad.c_shape, bits_dtype(4), c, starts[_C]), all_undefined(4)
        if mmad.has_bias and (in_bias := memories[_BIAS].undefined) is not None:
            marks[...] = self._bias(in_bias, marks.dtype).astype(bool) * marked
        elif mmad.init:
            marks.fill(0)
        if mmad.is_ragged:
            self._fill_padding(marks, marked)
        a_bytes, b_bytes = mmad.read_bytes
        if has_mark(a[starts[_A] :][:a_bytes]) or has_mark(b[starts[_B] :][:b_bytes]):
            rows = mmad.a.first_undefined(a, starts[_A])
            columns = mmad.b.first_undefined(b, starts[_B])
            marks[:, : mmad.m][:, rows >= 0] = marked
            marks.swapaxes(1, 2)[(columns >= 0).reshape(-1, FRACTAL_ROWS)] = marked
            event.blame = rows, columns
