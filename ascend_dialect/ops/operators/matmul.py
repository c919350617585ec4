"""`ascend.block_mmad`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import ClassVar

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, UnitAttr, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def, opt_region_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove

from ascend_dialect.core.elements import ACCUMULATORS, FRACTAL_BYTES, FRACTAL_ROWS, I8, I32, Element
from ascend_dialect.core.index import Index, ceil_div, less, maximum, select
from ascend_dialect.core.layout import ND, NZ_16X16, Layout, Order
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.base import (
    ValueLike,
    as_integer,
    as_value,
    constructor,
    require,
    require_element,
)
from ascend_dialect.ops.operators.base import (
    Destination,
    PureOnTensors,
    require_matrices,
    require_nd,
    symbolic_shape,
)
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.epilogues import EpilogueOperator
from ascend_dialect.ops.operators.regions import PER_ROW, Computation
from ascend_dialect.ops.operators.rows import dequantisation, scaled_shape, verify_scales
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.shapes import Shape, ShapeRules


def cube_can_read(layout: Layout, element: Element) -> bool:
    line = layout.block[1 if layout.order.is_row_major else 0]
    return not layout.is_blocked or line % element.c0 == 0


def product_shape(a: Shape, b: Shape, rules: ShapeRules, written: Sequence[SSAValue]) -> Shape:
    """`written` are A and B, whose types say which axes of a batch are repeated."""
    rules.same(a[-1], b[-2], "A has {} columns, but B has {} rows")
    batches = (
        [None if static == 1 else size for size, static in zip(shape[:-2], shape_of(value))][::-1]
        for shape, value in zip((a, b), written)
    )
    batch: list[Index] = []
    for x, y in zip_longest(*batches):
        if x is None or y is None:
            batch.append(next(size for size in (x, y, 1) if size is not None))
        else:
            batch.append(rules.same(x, y, "A has a batch of {}, but B has one of {}"))
    return (*reversed(batch), a[-2], b[-1])


def default_result(factor: Element) -> Element:
    return I32 if factor == I8 else factor


def written_product_shape(factors: Sequence[SSAValue]) -> Shape:
    """As far as the types of A and B tell it."""
    a, b = (symbolic_shape(factor, number) for number, factor in enumerate(factors))
    return product_shape(a, b, ShapeRules(), factors)


def part_depth(k: Index, parts: int, element: Element) -> Index:
    """How much of K each part of a split takes; the last ones may get less, or nothing.

    Parts start on a fractal, and long ones on one of GM's 512-byte lines.
    """
    unit, line = max(FRACTAL_ROWS, element.c0), FRACTAL_BYTES // element.size
    share = maximum(ceil_div(k, parts), 1)
    in_lines = ceil_div(share, line) * (line // unit)
    return unit * select(less(share, line), ceil_div(share, unit), in_lines)


@irdl_op_definition
class BlockMmadOp(MatmulOperator, EpilogueOperator):
    """The matrix product of A (M x K) and B (K x N), as CATLASS computes it.

    Operands are f16, bf16 or f32, summed in f32 and rounded once to f32 or to their own type; or
    i8, with an i32 result. They may have any layout whose block has whole 32-byte lines. The result
    is ND or NZ. Axes before the last two are a batch, and broadcast as NumPy's do, except that a
    `?` is never taken for 1.

    Each clause is optional. `l1` and `l0` give the (M, N, K) tiles, in multiples of 16 (32 for i8);
    both have the same M and N, and edge tiles take their real size. `swizzle` is [band width,
    direction]. `preload` loads the next task's first slice of K during this task's last.
    `shuffle_k` starts each core at its own slice. `pad` first rewrites a badly aligned operand.
    `split_k` shares K between that many tasks, whose sums a second launch adds up. With `partial`
    after it, the result is those sums themselves, along a new first axis.

    `when m 1 to 16 then l1 [16, 64, 512] preload` is a case: clauses for some sizes of a `?`,
    under a tiling key of their own. It tests `batch`, `m`, `n` and `k`, in that order, each for one
    size or a range. Cases follow `split_k`; the last that matches wins, and keeps that and `pad`.

    An `epilogue` is a region like that of `ascend.map`, with one result and no reduction. It takes
    the sum, not yet rounded, and then an element of each further operand; those broadcast to the
    product, and they and the result are ND. A bias and a ReLU stay on the cube, and the vector
    cores apply any other to each tile. Two or three further operands with no region are the scales
    and the bias of an `ascend.dequant`.

        %c = ascend.block_mmad %a, %b l1 [128, 256, 256] l0 [128, 256, 64] swizzle [3, 0] preload
            : (tensor<300x500xf16>, tensor<500x700xf16>) -> tensor<300x700xf16>

        %d = ascend.block_mmad %a, %b, %bias
            : (tensor<300x500xf16>, tensor<500x700xf16>, tensor<700xf16>) -> tensor<300x700xf16>
            epilogue (%sum: f32, %offset: f32) {
          %biased = arith.addf %sum, %offset : f32
          ascend.yield %biased : f32
        }
    """

    name = "ascend.block_mmad"
    INPUTS: ClassVar = (2, 4, 5)
    LEADING: ClassVar = 2

    preload = opt_prop_def(UnitAttr)
    pad = opt_prop_def(UnitAttr)
    split_k = opt_prop_def(IntegerAttr.constr(i64))
    partial = opt_prop_def(UnitAttr)
    per_row = opt_prop_def(DenseArrayBase.constr(i64))
    body = opt_region_def()
    traits = traits_def(PureOnTensors(), IsolatedFromAbove())

    @constructor
    def __init__(
        self,
        a: ValueLike,
        b: ValueLike,
        *,
        l1: Sequence[int] | None = None,
        l0: Sequence[int] | None = None,
        swizzle: Sequence[int] | None = None,
        preload: bool = False,
        shuffle_k: bool = False,
        pad: bool = False,
        split_k: int | None = None,
        element: Element | Attribute | str | None = None,
        layout: Layout | Order | str = ND,
        into: Destination | None = None,
    ) -> None:
        """The result has `layout`, and `element`: by default that of A, or i32 for i8. `into`
        gives its whole type instead, or the buffer to write."""
        inputs = [as_value(a), as_value(b)]
        given = MatmulClauses.given(l1, l0, swizzle, preload=preload, shuffle_k=shuffle_k, pad=pad)
        clauses = replace(given, split_k=None if split_k is None else as_integer(split_k))
        if into is None:
            for role, operand in zip("AB", inputs):
                require_matrices(operand, role)
            element = element or default_result(element_of(inputs[0]))
            into = tensor_type(element, written_product_shape(inputs), layout)
        super().__init__(inputs, into, clauses.properties())

    def with_epilogue(
        self, epilogue: Computation, operands: Sequence[SSAValue], into: Destination
    ) -> BlockMmadOp:
        """The same product, followed by a copy of `epilogue` on it and on `operands`."""
        properties = self.schedule.properties() | epilogue.properties()
        return self.on([*self.factors, *operands], into, properties, [epilogue.region.clone()])

    @property
    def epilogue(self) -> Computation | None:
        if self.body is not None:
            return Computation.stored(self.body, self.per_row)
        if not self.epilogue_operands:
            return None
        return dequantisation(self.epilogue_operands)

    @property
    def product_rank(self) -> int:
        return max(len(shape_of(factor)) for factor in self.factors)

    def verify_counts(self) -> None:
        if self.body is None:
            require(self.per_row is None, f"{PER_ROW} needs an epilogue")
            return super().verify_counts()
        require(len(self.inputs) >= 2, f"expected at least 2 operands, but got {len(self.inputs)}")
        self.verify_destination()

    def verify_types(self) -> None:
        a, b = self.factors
        element = self.verify_factor_elements()
        for role, operand in (("A", a), ("B", b)):
            require_matrices(operand, role)
            layout = layout_of(operand)
            require(
                cube_can_read(layout, element),
                f"{role} has layout {layout}, whose lines are not a multiple of 32 bytes",
            )
        if self.partial is not None:
            require(self.split_k is not None, "partial needs split_k")
            require(self.epilogue is None, "partial products have no epilogue")
            require_element(self.output, "a partial product", [self.accumulator])
            require_nd(self.output, "a partial product")
        elif self.body is not None:
            self.verify_epilogue(Computation.stored(self.body, self.per_row), self.accumulator)
        elif self.epilogue_operands:
            require_element(a, "A of a dequantised product", [I8])
            verify_scales(self.epilogue_operands, self.output)
        else:
            results = [I32] if element == I8 else [element, ACCUMULATORS[element]]
            require_element(self.output, "the result", results)
        require(
            self.can_write(layout_of(self.output)),
            f"the result must be ND or NZ with its own fractal or 16x16, "
            f"but it is {layout_of(self.output)}",
        )
        self.verify_schedule()

    def can_write(self, layout: Layout) -> bool:
        fractals = (NZ_16X16, Layout.of(Order.NZ, element_of(self.output)))
        return layout == ND or (
            layout in fractals and self.epilogue is None and self.partial is None
        )

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        a, b, *others = inputs
        shape = product_shape(a, b, rules, self.factors)
        if self.partial is not None:
            return (self.schedule.splits, *shape)
        if self.body is None and others:
            return scaled_shape(shape, others, rules)
        return self.epilogue_shape(shape, others, rules)

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        found = MatmulClauses.parse(parser).properties()
        if parser.parse_optional_keyword("partial"):
            found["partial"] = UnitAttr()
        cls.require_end_of_clauses(parser)
        return found

    def print_clauses(self, printer: Printer) -> None:
        super().print_clauses(printer)
        if self.partial is not None:
            printer.print_string(" partial")
