"""Mmad as a register-blocked GEMM, in the manner of BLIS: pack both operands, then run a
micro-kernel that keeps a block of C in vector registers.

    pack A, widened to 32 bits
    for each panel of B's columns:
        pack the panel, widened and k-major, so that it stays in the nearest cache
        for each block of rows:
            for each k:  C block += broadcast(A[rows, k]) * panel[k]

For example, an f16 Mmad with m = 32 and n = 96 on 32-byte vectors has 8 lanes. A block of C is 4
rows by 3 vectors, so 12 registers, and there are 4 panels of 24 columns, each met by 8 blocks.
Each element of C is summed in order of k, whatever the vector width.

i8 is not widened: four values of k share a 32-bit lane, as in the CPUs' dot-product instructions.
Those take one operand unsigned, so we compute (A + 128) B and subtract 128 times B's column sums.
i4 is two such products, of the bytes' low nibbles and of their high ones.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import arith, vector
from xdsl.ir import SSAValue

from ascend_dialect.core.elements import ACCUMULATORS, F32, FRACTAL_ROWS, I8, I32, Element
from ascend_dialect.core.index import (
    Index,
    all_of,
    ceil_div,
    less,
    lower_bound,
    maximum,
    minimum,
    negate,
    round_up,
    upper_bound,
)
from ascend_dialect.core.layout import View
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.loops_stage import CACHE_LINE, DOT, HAS_TIME, dot_function
from ascend_dialect.lowering.loops.builder import Builder, Pointer, Values
from ascend_dialect.lowering.loops.elementwise import constant, conversion
from ascend_dialect.lowering.loops.lanes import VectorLanes
from ascend_dialect.lowering.loops.nests import Loop, VectorBody, emit_nest, unchanged
from ascend_dialect.ops.instructions.steps import Product

_ROWS = {16: 4, 32: 4, 64: 8}
"""Rows in a block of C, by bytes in a vector. CPUs with 64-byte vectors have 32 registers."""
_SIGN_BITS = 0x80808080


def _unsigned(emit: Builder, lanes: int, sources: Sequence[SSAValue]) -> SSAValue:
    """Add 128 to each i8, by flipping its sign bit."""
    return emit.value(arith.XOrIOp(sources[0], emit.splat(_SIGN_BITS, I8, lanes)))


@dataclass(frozen=True)
class Fractals:
    """Where the fractals of A or of B are."""

    at: Callable[[Index, Index], Pointer]
    """From a fractal's number along M or N, and along K."""
    across: int
    along: int
    """The strides within one: along M or N, and along K."""


@dataclass(frozen=True)
class Operands:
    buffer: Callable[[int, Element], Pointer]
    """Gives a buffer by its number."""
    scratch: Callable[[str, int, Element], Pointer]
    """Gives one by its name and bytes."""
    forwarded: Mapping[int, Fractals]
    """By number, those that were never copied to their buffers."""


def lower_product(
    emit: Builder, product: Product, element: Element, operands: Operands, prefetches: bool
) -> None:
    if product.nibbles is None:
        return Mmad(emit, product, element, operands).lower(prefetches)
    room = emit.shared.chip.capacity(Space.L0A)
    sources = {matrix.buffer: matrix for matrix in (product.a, product.b)}

    def unpacked(number: int, element: Element) -> Pointer:
        if number in sources:
            return operands.scratch(f"nibbles{number}", room, element)
        return operands.buffer(number, element)

    second = replace(product, accumulates=1, bias=None)
    halves = (product, 4, ceil_div(product.nibbles, 2)), (second, 0, product.nibbles // 2)
    with emit.when(all_of(*(less(0, size) for size in product.sizes))):
        for half, shift, depth in halves:
            for number, matrix in sources.items():
                at = [unpacked(number, I8), operands.buffer(number, I8)]
                emit_nest(emit, [Loop(matrix.extent, (1, 1))], at, _top_nibble(shift))
            Mmad(emit, half, I8, replace(operands, buffer=unpacked), depth).lower(prefetches)


def _top_nibble(shift: int) -> VectorBody:
    """Of each byte once it is shifted left, with its sign."""
    return lambda emit, _, sources: (VectorLanes(emit, sources[0], I8) << shift >> 4).value


class Mmad:
    """The lowering of one product of whole elements."""

    def __init__(
        self,
        emit: Builder,
        product: Product,
        element: Element,
        operands: Operands,
        depth: Index | None = None,
    ) -> None:
        """With `depth`, only so many of the product's K take part."""
        self.emit, self.operand, self.scratch = emit, operands.buffer, operands.scratch
        self.forwarded = operands.forwarded
        self.m, self.n, k = product.sizes
        self.k = k if depth is None else depth
        self.init = negate(product.accumulates)
        self.c_view, self.a_view, self.b_view = product.c.view, product.a.view, product.b.view
        self.bias, self.element = product.bias, element
        self.wide = ACCUMULATORS[self.element]
        self.lanes = emit.lanes(self.wide)
        self.rows, widest = (
            _ROWS[emit.shared.vector_bytes],
            ceil_div(upper_bound(self.n), self.lanes),
        )
        has_room = self.element != I8 and emit.shared.vector_bytes > 16
        self.vectors = 3 if has_room and widest % 3 == 0 else 2
        """The width of a block of C, and so of a panel of B, in vectors."""
        self.group = 4 if self.element == I8 else 1
        """How many consecutive values of k share a 32-bit lane."""
        self.depth = round_up(self.k, self.element.c0) // self.group
        """Lanes in a packed row of A, padding included."""
        self.steps = ceil_div(self.k, self.group)
        """The trip count of the loop over k."""
        self.deepest = round_up(max(upper_bound(self.k), 1), self.element.c0) // self.group
        """A static upper bound of `depth`, which sizes the scratch buffers."""

    def lower(self, prefetches: bool) -> None:
        """With `prefetches`, each block of C also gives the engine time to prefetch."""
        emit, lanes = self.emit, self.lanes
        with emit.when(all_of(*(less(0, size) for size in (self.m, self.n, self.k)))):
            a, b = self._pack_a(), self._fractals(2, self.b_view.transposed())
            byte_count = self.vectors * self.deepest * lanes * 4
            packed = self.scratch("b_panel", byte_count, I8 if self.element == I8 else F32)
            panel = self.scratch("b_panel", byte_count, self.wide)
            c, count = self.operand(0, self.wide), ceil_div(self.n, lanes)
            lines = self._lines_for_a_block(count) if prefetches else 0
            for first in emit.range(0, count, self.vectors, "panel"):
                # A last panel that is too narrow computes its last vector more than once.
                self._pack_b(packed, b, first, count)
                columns = [minimum(first + j, count - 1) * lanes for j in range(self.vectors)]
                in_c = [c + self.c_view.offset(0, column) for column in columns]
                self._multiply_panel(in_c, self._first_row(columns), a, panel, lines)

    def _first_row(self, columns: Sequence[Index]) -> Callable[[], Values]:
        """Emits what each row of a panel of C starts as, unless it accumulates."""
        emit, lanes = self.emit, self.lanes
        if self.bias is None:
            zero = emit.splat(0, self.wide, lanes)
            return lambda: [zero] * len(columns)
        bias = self.operand(self.bias.buffer, self.wide)
        return lambda: [emit.load(bias + column, lanes) for column in columns]

    def _lines_for_a_block(self, columns: Index) -> Index:
        """Cache lines that each block of C may prefetch. Together they cover twice the operands."""
        lines = (self.m + self.n) * self.k * self.element.size * 2 // CACHE_LINE
        blocks = ceil_div(self.m, self.rows) * ceil_div(columns, self.vectors)
        return ceil_div(lines, maximum(blocks, 1))

    def _widening(self) -> VectorBody:
        return unchanged if self.element.size != 2 else conversion(self.element, F32)

    def _fractals(self, number: int, view: View) -> Fractals:
        """`view` has K last."""
        if number in self.forwarded:
            return self.forwarded[number]
        start, c0 = self.operand(number, self.element), self.element.c0
        return Fractals(lambda i, j: start + view.offset(i * FRACTAL_ROWS, j * c0), c0, 1)

    def _pack_a(self) -> Pointer:
        """A in 32-bit lanes, as rows of fractals that are row-major."""
        emit, element, c0, k = self.emit, self.element, self.element.c0, self.k
        tallest = round_up(max(upper_bound(self.m), 1), FRACTAL_ROWS)
        # A fits L0A, which bounds the scratch. But a lone row is not padded to a fractal there.
        in_l0a = emit.shared.chip.capacity(Space.L0A) // element.size // self.group
        byte_count = 4 * min(tallest * self.deepest, max(in_l0a, FRACTAL_ROWS * self.deepest))
        packed = self.scratch("a_wide", byte_count, I8 if element == I8 else F32)
        a, function = (
            self._fractals(1, self.a_view),
            _unsigned if element == I8 else self._widening(),
        )
        is_padded = lower_bound(self.m) > 1
        for i in emit.range(0, ceil_div(self.m, FRACTAL_ROWS), 1, "rows"):
            count = FRACTAL_ROWS if is_padded else _rows_from(i * FRACTAL_ROWS, self.m)
            rows, to = (
                Loop(count, (c0, a.across)),
                packed + i * FRACTAL_ROWS * self.depth * self.group,
            )
            whole = ceil_div(k, c0) if is_padded else k // c0
            for j in emit.range(0, whole, 1, "along"):
                at = [to + j * FRACTAL_ROWS * c0, a.at(i, j)]
                emit_nest(emit, [rows, Loop(c0, (1, a.along))], at, function)
            last = to + k // c0 * FRACTAL_ROWS * c0
            if not is_padded:
                emit_nest(
                    emit, [rows, Loop(k % c0, (1, a.along))], [last, a.at(i, whole)], function
                )
            if element == I8:
                zeros = [Loop(count, (c0,)), Loop(-k % 4, (1,))]
                emit_nest(emit, zeros, [last + k % c0], constant(_SIGN_BITS, I8))
        return self.scratch("a_wide", byte_count, self.wide)

    def _pack_b(self, panel: Pointer, b: Fractals, first: Index, count: Index) -> None:
        """Pack B from vector `first`, of `count` in a row, as `panel[vector][k][lane]`."""
        emit, lanes, group, c0 = self.emit, self.lanes, self.group, self.element.c0
        loops = [
            Loop(c0 // group, (lanes * group, b.along * group)),
            Loop(lanes, (group, b.across)),
            Loop(group, (1, b.along)),
        ]
        per_fractal = FRACTAL_ROWS // lanes
        for along in emit.range(0, ceil_div(self.k, c0), 1, "along"):
            for j in emit.range(0, self.vectors, 1, "j"):
                vector = minimum(first + j, count - 1)
                to = panel + (j * self.deepest * group + along * c0) * lanes
                source = (
                    b.at(vector // per_fractal, along) + vector % per_fractal * lanes * b.across
                )
                emit_nest(emit, loops, [to, source], self._widening())

    def _multiply_panel(
        self,
        columns: list[Pointer],
        first_row: Callable[[], Values],
        a: Pointer,
        panel: Pointer,
        lines: Index,
    ) -> None:
        """Run the micro-kernel down one panel. `columns` are the panel's vectors in row 0 of C."""
        emit, lanes, rows = self.emit, self.lanes, range(self.rows)
        zero, line = emit.splat(0, self.wide, lanes), self.element.c0 // self.group

        def add_products(left: Values, step: Index, sums: Values) -> Values:
            right = [
                emit.load(panel + (j * self.deepest + step) * lanes, lanes)
                for j in range(self.vectors)
            ]
            pairs = ((x, y) for x in left for y in right)
            return [self._multiply_add(total, x, y) for total, (x, y) in zip(sums, pairs)]

        excess: Values = []
        if self.element == I8:
            # 128 times each column's sum, which making A unsigned adds to every row of C.
            bias, zeros = [emit.splat(_SIGN_BITS, I32, lanes)], [zero] * self.vectors
            excess = emit.fold(self.steps, "k", zeros, lambda k, sums: add_products(bias, k, sums))
        for first in emit.range(0, self.m, self.rows, "row"):
            if lines != 0:
                emit.hint(HAS_TIME, emit.index(lines))
            block = [column + (first + row) * FRACTAL_ROWS for row in rows for column in columns]

            start = (
                a + first // FRACTAL_ROWS * FRACTAL_ROWS * self.depth + first % FRACTAL_ROWS * line
            )

            def step(k: Index, sums: Values, start: Pointer = start) -> Values:
                at = start + k // line * FRACTAL_ROWS * line + k % line
                scalars = (emit.load_scalar(at + row * line) for row in rows)
                return add_products([emit.broadcast(x, lanes) for x in scalars], k, sums)

            sums = emit.choose(
                self.init,
                [zero.type] * len(block),
                lambda: [*first_row()] * self.rows,
                lambda block=block: [emit.load(at, lanes) for at in block],
            )
            for position, total in enumerate(emit.fold(self.steps, "k", sums, step)):
                if excess:
                    total = emit.value(arith.SubiOp(total, excess[position % self.vectors]))
                emit.store(block[position], total)

    def _multiply_add(self, total: SSAValue, x: SSAValue, y: SSAValue) -> SSAValue:
        if self.element != I8:
            return self.emit.value(vector.FMAOp(x, y, total))
        return self.emit.call_helper(DOT, lambda: dot_function(self.lanes), total, x, y)[0]


def _rows_from(first: Index, m: Index) -> Index:
    return FRACTAL_ROWS if m % FRACTAL_ROWS == 0 else minimum(FRACTAL_ROWS, m - first)
