"""`ascend.block_mmad` and its epilogue."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects.builtin import DenseArrayBase, UnitAttr, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.core.elements import ACCUMULATORS, BF16, F16, FRACTAL_ROWS, I8, I32, Element
from ascend_dialect.core.layout import ND, NZ_16X16, Layout, Order
from ascend_dialect.ops.attributes import element_of, layout_of
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.operators.base import Operator, require_nd, require_rank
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


def _verify_scales(scale: SSAValue, per_token: SSAValue, result: SSAValue) -> None:
    element = require_element(scale, "the scale", (F16, BF16))
    require_element(per_token, "the per-token scale", [element])
    require_element(result, "the result", [element])
    require_rank(scale, "the scale", 1)
    require_rank(per_token, "the per-token scale", 1)
    require_nd(result, "a dequantised result")


def _scaled_shape(product: Shape, scale: Shape, per_token: Shape, rules: ShapeRules) -> Shape:
    *batch, m, n = product
    m = rules.same(m, per_token[0], "there are {} rows, but {} per-token scales")
    n = rules.same(n, scale[0], "there are {} columns, but {} scales")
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

    Two more operands, a scale and a per-token scale, apply `ascend.dequant` as an epilogue.

        %c = ascend.block_mmad %a, %b l1 [128, 256, 256] l0 [128, 256, 64] swizzle [3, 0] preload
            : (tensor<300x500xf16>, tensor<500x700xf16>) -> tensor<300x700xf16>
    """

    name = "ascend.block_mmad"
    INPUTS: ClassVar = (2, 4)

    l1 = opt_prop_def(DenseArrayBase.constr(i64))
    l0 = opt_prop_def(DenseArrayBase.constr(i64))
    swizzle = opt_prop_def(DenseArrayBase.constr(i64))
    preload = opt_prop_def(UnitAttr)
    shuffle_k = opt_prop_def(UnitAttr)
    pad = opt_prop_def(UnitAttr)

    @property
    def scales(self) -> Sequence[SSAValue]:
        return self.inputs[2:]

    @property
    def schedule(self) -> MatmulClauses:
        lists = (None if v is None else v.get_values() for v in (self.l1, self.l0, self.swizzle))
        switches = {name: name in self.properties for name in _SWITCHES}
        return MatmulClauses(*lists, **switches)  # pyright: ignore[reportArgumentType]

    def set_schedule(self, clauses: MatmulClauses) -> None:
        for name in self.clauses:
            del self.properties[name]
        self.properties.update(clauses.properties())

    def verify_types(self) -> None:
        a, b = self.inputs[:2]
        element = require_element(a, "A", ACCUMULATORS)
        require_element(b, "B", [element])
        for role, operand in (("A", a), ("B", b)):
            require_rank(operand, role, 2, 3)
            layout = layout_of(operand)
            require(
                cube_can_read(layout, element),
                f"{role} has layout {layout}, whose lines are not a multiple of 32 bytes",
            )
        if self.scales:
            require_element(a, "A of a dequantised product", [I8])
            _verify_scales(self.scales[0], self.scales[1], self.output)
        else:
            results = [I32] if element == I8 else [element, ACCUMULATORS[element]]
            require_element(self.output, "the result", results)
        require(
            self.can_write(layout_of(self.output)),
            f"the result must be ND or NZ with its own fractal or 16x16, "
            f"but it is {layout_of(self.output)}",
        )
        self._verify_clauses()

    def can_write(self, layout: Layout) -> bool:
        fractals = (NZ_16X16, Layout.of(Order.NZ, element_of(self.output)))
        return layout == ND or (layout in fractals and not self.scales)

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
        (*batch_a, m, k), (*batch_b, rows, n), *scales = inputs
        rules.same(k, rows, "A has {} columns, but B has {} rows")
        batch = batch_a or batch_b
        if batch_a and batch_b:
            batch = [rules.same(batch_a[0], batch_b[0], "A has a batch of {}, but B has one of {}")]
        shape = (*batch, m, n)
        return _scaled_shape(shape, scales[0], scales[1], rules) if scales else shape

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


@irdl_op_definition
class DequantOp(Operator):
    """`d[i, j] = round((f32(acc[i, j]) * f32(scale[j])) * f32(per_token[i]))`.

    `acc` is i32 and ND, with an optional batch. The scales and the result are all f16 or all bf16.
    Each step rounds to nearest even.

        %d = ascend.dequant %acc, %scale, %per_token
            : (tensor<64x96xi32>, tensor<96xf16>, tensor<64xf16>) -> tensor<64x96xf16>
    """

    name = "ascend.dequant"
    INPUTS: ClassVar = (3,)

    def verify_types(self) -> None:
        accumulator, scale, per_token = self.inputs
        require_element(accumulator, "the accumulator", [I32])
        require_rank(accumulator, "the accumulator", 2, 3)
        require_nd(accumulator, "the accumulator")
        _verify_scales(scale, per_token, self.output)

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return _scaled_shape(inputs[0], inputs[1], inputs[2], rules)
