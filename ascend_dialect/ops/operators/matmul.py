"""`ascend.block_mmad`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects.builtin import DenseArrayBase, UnitAttr, i64
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def, opt_region_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove

from ascend_dialect.core.elements import ACCUMULATORS, FRACTAL_ROWS, I8, I32, Element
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
    Operator,
    PureOnTensors,
    require_nd,
    require_rank,
    symbolic_shape,
)
from ascend_dialect.ops.operators.broadcasting import Alignment
from ascend_dialect.ops.operators.regions import COMPUTED_AS, PER_ROW, Computation
from ascend_dialect.ops.operators.rows import DEQUANTISATION, scaled_shape, verify_scales
from ascend_dialect.ops.shapes import Shape, ShapeRules

_LISTS = {"l1": 3, "l0": 3, "swizzle": 2}
_SWITCHES = ("preload", "shuffle_k", "pad")
_LARGEST_CLAUSE = 1 << 20
_TOO_LARGE = f"numbers in clauses are at most {_LARGEST_CLAUSE}"


@dataclass(frozen=True)
class MatmulClauses:
    """How a matmul is scheduled. Tiles are (M, N, K); None leaves the choice to the compiler."""

    l1: tuple[int, ...] | None = None
    l0: tuple[int, ...] | None = None
    swizzle: tuple[int, ...] | None = None
    preload: bool = False
    shuffle_k: bool = False
    pad: bool = False

    def properties(self) -> dict[str, Attribute]:
        lists = {name: getattr(self, name) for name in _LISTS}
        return {
            **{
                name: DenseArrayBase.from_list(i64, v) for name, v in lists.items() if v is not None
            },
            **{name: UnitAttr() for name in _SWITCHES if getattr(self, name)},
        }

    def __str__(self) -> str:
        lists = (f"{name} {list(v)}" for name in _LISTS if (v := getattr(self, name)) is not None)
        return " ".join([*lists, *(name for name in _SWITCHES if getattr(self, name))])


def cube_can_read(layout: Layout, element: Element) -> bool:
    line = layout.block[1 if layout.order.is_row_major else 0]
    return not layout.is_blocked or line % element.c0 == 0


def _product_shape(a: Shape, b: Shape, rules: ShapeRules) -> Shape:
    (*batch_a, m, k), (*batch_b, rows, n) = a, b
    rules.same(k, rows, "A has {} columns, but B has {} rows")
    batch = batch_a or batch_b
    if batch_a and batch_b:
        batch = [rules.same(batch_a[0], batch_b[0], "A has a batch of {}, but B has one of {}")]
    return (*batch, m, n)


@irdl_op_definition
class BlockMmadOp(Operator):
    """The matrix product of A (M x K) and B (K x N), as CATLASS computes it.

    Operands are f16, bf16 or f32, summed in f32 and rounded once to f32 or to their own type; or
    i8, with an i32 result. They may have any layout whose block has whole 32-byte lines. The result
    is ND or NZ. Rank 3 is a batch, which shares a rank-2 operand.

    Each clause is optional. `l1` and `l0` give the (M, N, K) tiles, in multiples of 16 (32 for i8);
    both have the same M and N, and edge tiles take their real size. `swizzle` is [band width,
    direction]. `preload` loads the next task's first slice of K during this task's last.
    `shuffle_k` starts each core at its own slice. `pad` first rewrites a badly aligned operand.

    An `epilogue` is a region like that of `ascend.map`, with one result and no reduction, which
    the vector cores apply to each tile of the product. It takes the sum, not yet rounded, and then
    an element of each further operand; those broadcast to the product, and they and the result are
    ND. Two further operands with no region are the scales of an `ascend.dequant`.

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
    INPUTS: ClassVar = (2, 4)

    l1 = opt_prop_def(DenseArrayBase.constr(i64))
    l0 = opt_prop_def(DenseArrayBase.constr(i64))
    swizzle = opt_prop_def(DenseArrayBase.constr(i64))
    preload = opt_prop_def(UnitAttr)
    shuffle_k = opt_prop_def(UnitAttr)
    pad = opt_prop_def(UnitAttr)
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
        element: Element | Attribute | str | None = None,
        layout: Layout | Order | str = ND,
        into: Destination | None = None,
    ) -> None:
        """The result has `layout`, and `element`: by default that of A, or i32 for i8. `into`
        gives its whole type instead, or the buffer to write."""
        inputs = [as_value(a), as_value(b)]
        lists = [None if v is None else tuple(map(as_integer, v)) for v in (l1, l0, swizzle)]
        clauses = MatmulClauses(lists[0], lists[1], lists[2], preload, shuffle_k, pad)
        if into is None:
            for role, operand in zip("AB", inputs):
                require_rank(operand, role, 2, 3)
            left, right = (symbolic_shape(x, n) for n, x in enumerate(inputs))
            own = element_of(inputs[0])
            element = element or (I32 if own == I8 else own)
            into = tensor_type(element, _product_shape(left, right, ShapeRules()), layout)
        super().__init__(inputs, into, clauses.properties())

    def with_epilogue(
        self, epilogue: Computation, operands: Sequence[SSAValue], into: Destination
    ) -> BlockMmadOp:
        """The same product, followed by a copy of `epilogue` on it and on `operands`."""
        properties = self.schedule.properties() | epilogue.properties()
        return self.on([*self.factors, *operands], into, properties, [epilogue.region.clone()])

    @property
    def factors(self) -> Sequence[SSAValue]:
        """A and B."""
        return self.inputs[:2]

    @property
    def epilogue_operands(self) -> Sequence[SSAValue]:
        return self.inputs[2:]

    @property
    def epilogue(self) -> Computation | None:
        if self.body is not None:
            return Computation.stored(self.body, self.per_row)
        return DEQUANTISATION if self.epilogue_operands else None

    @property
    def accumulator(self) -> Element:
        """The type in which products are summed."""
        return ACCUMULATORS[element_of(self.inputs[0])]

    @property
    def epilogue_alignments(self) -> list[Alignment]:
        """Of `epilogue_operands`, against the product."""
        rank = max(len(shape_of(factor)) for factor in self.factors)
        per_row = () if self.epilogue is None else self.epilogue.per_row
        return [
            Alignment.of(shape_of(operand), rank, number in per_row)
            for number, operand in enumerate(self.epilogue_operands, 1)
        ]

    @property
    def schedule(self) -> MatmulClauses:
        lists = (None if v is None else v.get_values() for v in (self.l1, self.l0, self.swizzle))
        switches = {name: name in self.properties for name in _SWITCHES}
        return MatmulClauses(*lists, **switches)  # pyright: ignore[reportArgumentType]

    def set_schedule(self, clauses: MatmulClauses) -> None:
        for name in (*_LISTS, *_SWITCHES):
            self.properties.pop(name, None)
        self.properties.update(clauses.properties())

    def verify_counts(self) -> None:
        if self.body is None:
            require(self.per_row is None, f"{PER_ROW} needs an epilogue")
            return super().verify_counts()
        require(len(self.inputs) >= 2, f"expected at least 2 operands, but got {len(self.inputs)}")
        self.verify_destination()

    def verify_types(self) -> None:
        a, b = self.factors
        element = require_element(a, "A", ACCUMULATORS)
        require_element(b, "B", [element])
        for role, operand in (("A", a), ("B", b)):
            require_rank(operand, role, 2, 3)
            layout = layout_of(operand)
            require(
                cube_can_read(layout, element),
                f"{role} has layout {layout}, whose lines are not a multiple of 32 bytes",
            )
        if self.body is not None:
            self._verify_epilogue(Computation.stored(self.body, self.per_row))
        elif self.epilogue_operands:
            require_element(a, "A of a dequantised product", [I8])
            verify_scales(self.inputs[2], self.inputs[3], self.output)
        else:
            results = [I32] if element == I8 else [element, ACCUMULATORS[element]]
            require_element(self.output, "the result", results)
        require(
            self.can_write(layout_of(self.output)),
            f"the result must be ND or NZ with its own fractal or 16x16, "
            f"but it is {layout_of(self.output)}",
        )
        self._verify_clauses()

    def _verify_epilogue(self, epilogue: Computation) -> None:
        values = {f"operand {n}": x for n, x in enumerate(self.epilogue_operands, 2)}
        values["the result of an epilogue"] = self.output
        *inputs, result = (require_element(x, role, COMPUTED_AS) for role, x in values.items())
        for role, value in values.items():
            require_nd(value, role)
        epilogue.verify([self.accumulator, *inputs], [result])
        require(not epilogue.reduces, "an epilogue sees one tile at a time, so it cannot reduce")
        require(0 not in epilogue.per_row, f"the product cannot be {PER_ROW}")
        for role, alignment in zip(values, self.epilogue_alignments):
            require(alignment.axes.start >= 0, f"{role} has more axes than the product")

    def can_write(self, layout: Layout) -> bool:
        fractals = (NZ_16X16, Layout.of(Order.NZ, element_of(self.output)))
        return layout == ND or (layout in fractals and self.epilogue is None)

    @property
    def tile_unit(self) -> int:
        """What every side of a tile must be a multiple of."""
        return max(FRACTAL_ROWS, element_of(self.inputs[0]).c0)

    def _verify_clauses(self) -> None:
        clauses = self.schedule
        for name, length in _LISTS.items():
            if (values := getattr(clauses, name)) is not None:
                require(len(values) == length, f"{name} needs {length} numbers, not {len(values)}")
                require(max(values) <= _LARGEST_CLAUSE, _TOO_LARGE)
        for name, tile in (("l1", clauses.l1), ("l0", clauses.l0)):
            require(
                tile is None or all(side > 0 and side % self.tile_unit == 0 for side in tile),
                f"{name} {list(tile or ())} must be positive multiples of {self.tile_unit}",
            )
        if clauses.l1 and clauses.l0:
            both = f"l1 {list(clauses.l1)} and l0 {list(clauses.l0)}"
            require(clauses.l1[:2] == clauses.l0[:2], f"{both} must have the same M and N")
            require(clauses.l0[2] <= clauses.l1[2], f"{both}: K of l0 must not exceed K of l1")
        if clauses.swizzle:
            width, direction = clauses.swizzle
            require(
                width >= 1 and direction in (0, 1),
                f"swizzle {list(clauses.swizzle)} must be [1 to {_LARGEST_CLAUSE}, 0 or 1]",
            )

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        a, b, *others = inputs
        shape = list(_product_shape(a, b, rules))
        if self.body is None and others:
            return scaled_shape(tuple(shape), others[0], others[1], rules)
        for number, (sizes, alignment) in enumerate(zip(others, self.epilogue_alignments), 2):
            for axis, size in zip(alignment.axes, sizes):
                if axis in alignment.varying:
                    message = f"axis {axis} is {{}} in the product, but {{}} in operand {number}"
                    shape[axis] = rules.same(shape[axis], size, message)
        return tuple(shape)

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        def number() -> int:
            start, value = parser.pos, parser.parse_integer(allow_boolean=False)
            if abs(value) > _LARGEST_CLAUSE:
                parser.raise_error(_TOO_LARGE, start)
            return value

        found: dict[str, Attribute] = {}
        for name in _LISTS:
            if parser.parse_optional_keyword(name):
                values = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, number)
                found[name] = DenseArrayBase.from_list(i64, values)
        found |= {name: UnitAttr() for name in _SWITCHES if parser.parse_optional_keyword(name)}
        start = parser.pos
        if word := parser.parse_optional_identifier():
            order = ", ".join([*_LISTS, *_SWITCHES])
            parser.raise_error(f"unexpected '{word}'; the clauses are, in order: {order}", start)
        return found

    def print_clauses(self, printer: Printer) -> None:
        if text := str(self.schedule):
            printer.print_string(f" {text}")

    @classmethod
    def parse_regions(cls, parser: Parser) -> tuple[list[Region], dict[str, Attribute]]:
        if parser.parse_optional_keyword("epilogue") is None:
            return [], {}
        epilogue = Computation.parse(parser)
        return [epilogue.region], epilogue.properties()

    def print_regions(self, printer: Printer) -> None:
        if self.body is not None:
            printer.print_string(" epilogue ")
            Computation.stored(self.body, self.per_row).print(printer)
