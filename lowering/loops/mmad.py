"""Mmad as a register-blocked GEMM, in the manner of BLIS: pack both operands, then run a
micro-kernel that keeps a block of C in vector registers.

    pack the first panel of B's columns, widened to 32 bits and k-major
    for each panel:
        for each block of rows:
            in the first panel, pack these rows of A
            pack a share of the next panel
            for each k:  C block += broadcast(A[rows, k]) * panel[k]

Packing waits for memory and multiplying does not, so in small pieces the CPU overlaps the two.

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
from math import gcd

from xdsl.dialects import arith, vector
from xdsl.ir import SSAValue

from ascend_dialect.core.elements import ACCUMULATORS, F32, FRACTAL_ROWS, I8, I32, Element
from ascend_dialect.core.index import (
    Index,
    all_of,
    ceil_div,
    equal,
    is_multiple,
    known_divisor,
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
from ascend_dialect.lowering.loops.builder import Builder, Pointer, Scratch, Values
from ascend_dialect.lowering.loops.elementwise import constant, conversion
from ascend_dialect.lowering.loops.lanes import VectorLanes
from ascend_dialect.lowering.loops.nests import Loop, VectorBody, emit_nest, unchanged
from ascend_dialect.ops.instructions.steps import Matrix, Product

_ROWS = {16: 4, 32: 4, 64: 8}
"""Rows in a block of C, by bytes in a vector. CPUs with 64-byte vectors have 32 registers."""
_UNROLLED_STEPS = 4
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

    def line(self, position: Index, along: Index) -> Pointer:
        """Where a row of A, or a column of B, starts in fractal number `along` of K."""
        return self.at(position // FRACTAL_ROWS, along) + position % FRACTAL_ROWS * self.across


@dataclass(frozen=True)
class Operands:
    buffer: Callable[[int, Element], Pointer]
    """Gives a buffer by its number."""
    scratch: Scratch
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
        self.m, self.n, k = product.sizes
        self.k = k if depth is None else depth
        self.product, self.element, self.forwarded = product, element, operands.forwarded
        self.wide = ACCUMULATORS[self.element]
        self.lanes = emit.lanes(self.wide)
        self.rows, self.columns = _ROWS[emit.shared.vector_bytes], ceil_div(self.n, self.lanes)
        """The height of a block of C, and the width of all of C in vectors."""
        has_room = self.element != I8 and emit.shared.vector_bytes > 16
        self.vectors = 3 if has_room and upper_bound(self.columns) % 3 == 0 else 2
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
        emit, product = self.emit, self.product
        with emit.when(all_of(*(less(0, size) for size in (self.m, self.n, self.k)))):
            a, b = (
                self._fractals(product.a, product.a.view),
                self._fractals(product.b, product.b.view.transposed()),
            )
            panels, blocks = ceil_div(self.columns, self.vectors), ceil_div(self.m, self.rows)
            fractals = ceil_div(self.k, self.element.c0)
            share = ceil_div(fractals, maximum(blocks, 1))
            lines = ceil_div(self._lines_to_prefetch(), maximum(panels * blocks, 1))
            self._pack_b(b, 0, 0, fractals)
            for panel in emit.range(0, panels, 1, "panel"):
                multiply = self._micro_kernel(panel)
                for block in emit.range(0, blocks, 1, "block"):
                    if prefetches:
                        emit.hint(HAS_TIME, emit.index(lines))
                    with emit.when(equal(panel, 0)):
                        self._pack_a(a, block * self.rows)
                    if (has_next := less(panel + 1, panels)) != 0:
                        with emit.when(has_next):
                            first = block * share
                            self._pack_b(
                                b,
                                minimum(panel + 1, panels - 1),
                                first,
                                minimum(first + share, fractals),
                            )
                    multiply(block * self.rows)

    def _lines_to_prefetch(self) -> Index:
        """Twice as many as the operands have."""
        return (self.m + self.n) * self.k * self.element.size * 2 // CACHE_LINE

    def _fractals(self, matrix: Matrix, view: View) -> Fractals:
        """`view` has K last."""
        if matrix.buffer in self.forwarded:
            return self.forwarded[matrix.buffer]
        start, c0 = self.operand(matrix.buffer, self.element), self.element.c0
        return Fractals(lambda i, j: start + view.offset(i * FRACTAL_ROWS, j * c0), c0, 1)

    def _column(self, panel: Index, vector: Index) -> Index:
        """Where a vector of a panel starts. A last panel that is too narrow repeats its last."""
        number = panel * self.vectors + vector
        if not is_multiple(self.columns, self.vectors):
            number = minimum(number, self.columns - 1)
        return number * self.lanes

    # Packing

    @property
    def _packed_type(self) -> Element:
        return I8 if self.element == I8 else F32

    def _widening(self) -> VectorBody:
        return unchanged if self.element.size != 2 else conversion(self.element, F32)

    def _packed_rows(self, first: Index, element: Element) -> Pointer:
        """The block of A from row `first`, as `[row][k]`."""
        tallest = round_up(max(upper_bound(self.m), 1), FRACTAL_ROWS)
        # A fits L0A, which bounds the scratch. But a lone row is not padded to a fractal there.
        in_l0a = self.emit.shared.chip.capacity(Space.L0A) // self.element.size // self.group
        byte_count = 4 * min(tallest * self.deepest, max(in_l0a, FRACTAL_ROWS * self.deepest))
        return self.scratch("a_wide", byte_count, element) + first * self.depth * 4 // element.size

    def _packed_panel(self, panel: Index, element: Element) -> Pointer:
        """As `[k][vector][lane]`. Panels take turns in two places."""
        byte_count = 4 * self.deepest * self.vectors * self.lanes
        start = self.scratch("b_panels", 2 * byte_count, element)
        return start + panel % 2 * (byte_count // element.size)

    def _pack_a(self, a: Fractals, first: Index) -> None:
        emit, c0, k, pitch = self.emit, self.element.c0, self.k, self.depth * self.group
        packed = self._packed_rows(first, self._packed_type)
        body = _unsigned if self.element == I8 else self._widening()
        is_padded = lower_bound(self.m) > 1
        count = self.rows if is_padded else minimum(self.rows, self.m - first)

        def pack(along: Index, length: Index) -> None:
            loops = [Loop(count, (pitch, a.across)), Loop(length, (1, a.along))]
            emit_nest(emit, loops, [packed + along * c0, a.line(first, along)], body)

        for along in emit.range(0, ceil_div(k, c0) if is_padded else k // c0, 1, "along"):
            pack(along, c0)
        if not is_padded:
            pack(k // c0, k % c0)
        if self.element == I8:
            zeros = [Loop(count, (pitch,)), Loop(-k % 4, (1,))]
            emit_nest(emit, zeros, [packed + k], constant(_SIGN_BITS, I8))

    def _pack_b(self, b: Fractals, panel: Index, start: Index, stop: Index) -> None:
        """The fractals of a panel from `start` to `stop` along K."""
        emit, lanes, group, c0 = self.emit, self.lanes, self.group, self.element.c0
        packed, width = self._packed_panel(panel, self._packed_type), self.vectors * lanes
        for along in emit.range(start, stop, 1, "along"):
            first, *others = (b.line(self._column(panel, j), along) for j in range(self.vectors))
            is_one_run = b.across == 1 and all(
                other == first + j * lanes for j, other in enumerate(others, 1)
            )
            loops = [
                Loop(c0 // group, (width * group, b.along * group)),
                Loop(width if is_one_run else lanes, (group, b.across)),
                Loop(group, (1, b.along)),
            ]
            for j in emit.range(0, 1 if is_one_run else self.vectors, 1, "j"):
                to = packed + along * c0 * width + j * lanes * group
                emit_nest(
                    emit, loops, [to, b.line(self._column(panel, j), along)], self._widening()
                )

    # Multiplying

    def _micro_kernel(self, panel: Index) -> Callable[[Index], None]:
        """Emits the product of `panel` and the block of A that starts at a row."""
        emit, lanes, rows, vectors = self.emit, self.lanes, range(self.rows), range(self.vectors)
        b, c = self._packed_panel(panel, self.wide), self.operand(0, self.wide)
        columns = [self._column(panel, j) for j in vectors]
        zero = emit.splat(0, self.wide, lanes)

        def add_products(left: Values, k: Index, sums: Values) -> Values:
            right = [emit.load(b + (k * self.vectors + j) * lanes, lanes) for j in vectors]
            pairs = ((x, y) for x in left for y in right)
            return [self._multiply_add(total, x, y) for total, (x, y) in zip(sums, pairs)]

        def first_row() -> Values:
            if (bias := self.product.bias) is None:
                return [zero] * self.vectors
            return [emit.load(self.operand(bias.buffer, self.wide) + x, lanes) for x in columns]

        excess: Values = []
        if self.element == I8:
            # 128 times each column's sum, which making A unsigned adds to every row of C.
            shift, zeros = [emit.splat(_SIGN_BITS, I32, lanes)], [zero] * self.vectors
            excess = emit.fold(self.steps, "k", zeros, lambda k, sums: add_products(shift, k, sums))

        def multiply(first: Index) -> None:
            a, offset = self._packed_rows(first, self.wide), self.product.c.view.offset
            block = [
                c + offset(0, x) + (first + row) * FRACTAL_ROWS for row in rows for x in columns
            ]

            def step(k: Index, sums: Values) -> Values:
                scalars = (emit.load_scalar(a + row * self.depth + k) for row in rows)
                return add_products([emit.broadcast(x, lanes) for x in scalars], k, sums)

            sums = emit.choose(
                negate(self.product.accumulates),
                [zero.type] * len(block),
                lambda: [*first_row()] * self.rows,
                lambda: [emit.load(at, lanes) for at in block],
            )
            sums = emit.fold(self.steps, "k", sums, step, self._unrolling)
            for position, total in enumerate(sums):
                if excess:
                    total = emit.value(arith.SubiOp(total, excess[position % self.vectors]))
                emit.store(block[position], total)

        return multiply

    @property
    def _unrolling(self) -> int:
        """Beside few multiply-adds, the loop's own instructions count. Many would be spilled."""
        is_light = self.element != I8 and self.rows * self.vectors <= 8
        return gcd(known_divisor(self.steps), _UNROLLED_STEPS) if is_light else 1

    def _multiply_add(self, total: SSAValue, x: SSAValue, y: SSAValue) -> SSAValue:
        if self.element != I8:
            return self.emit.value(vector.FMAOp(x, y, total))
        return self.emit.call_helper(DOT, lambda: dot_function(self.lanes), total, x, y)[0]
