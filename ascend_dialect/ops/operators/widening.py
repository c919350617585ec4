"""`ascend.widening_mmad`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.core.elements import BF16, F16, F32, FRACTAL_ROWS, I4, I8, Element
from ascend_dialect.core.index import ceil_div, product
from ascend_dialect.core.layout import ND
from ascend_dialect.limits import MAX_ELEMENTS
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
    require_matrices,
    require_nd,
    require_rank,
    symbolic_shape,
)
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.matmul import cube_can_read
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.shapes import Shape, ShapeRules

_BAD_GROUP = f"a group must be a positive multiple of {FRACTAL_ROWS}, up to 2^40"


def _packing(weights: SSAValue, is_i4: bool) -> tuple[int, int]:
    per_byte = 2 if is_i4 else 1
    return (1, per_byte) if layout_of(weights).order.is_row_major else (per_byte, 1)


@irdl_op_definition
class WideningMmadOp(MatmulOperator):
    """The product of f16 or bf16 activations A (M x K) and i8 or i4 weights W (K x N), which the
    vector cores widen on their way to the cube.

    The operands are A, W, the scales, and optionally offsets of the same shape. A weight counts as
    `(w + offset) * scale`, computed in f32 and rounded to the type of A, which is also that of the
    scales and the offsets. There is a scale for each of the N channels. With `group G`, a multiple
    of 16, there are ceil(K / G) x N, and each is for G rows of W. Products are summed in f32, and
    rounded once to f32 or to the type of A.

    W is ND or DN. With `i4`, each of its bytes holds two weights that are neighbours in memory, the
    first in the low nibble: W is then K x N/2 if it is ND, and K/2 x N if it is DN. A may have any
    layout that `ascend.block_mmad` reads, and if it is ND, more leading axes. The clauses `l1`,
    `l0`, `swizzle` and `shuffle_k` are those of that op. In a kernel, a second buffer to write is
    the workspace through which the widened tiles pass.

        %c = ascend.widening_mmad %a, %w, %scales i4 group 128
            : (tensor<8x512xf16>, tensor<512x150xi8>, tensor<4x300xf16>) -> tensor<8x300xf16>
    """

    name = "ascend.widening_mmad"
    INPUTS: ClassVar = (3, 4)
    OUTPUTS: ClassVar = (1, 2)
    SCHEDULED_BY: ClassVar = ("l1", "l0", "swizzle", "shuffle_k")

    i4 = opt_prop_def(UnitAttr)
    group = opt_prop_def(IntegerAttr.constr(i64))

    @constructor
    def __init__(
        self,
        a: ValueLike,
        weights: ValueLike,
        scales: ValueLike,
        offsets: ValueLike | None = None,
        *,
        i4: bool = False,
        group: int | None = None,
        l1: Sequence[int] | None = None,
        l0: Sequence[int] | None = None,
        swizzle: Sequence[int] | None = None,
        shuffle_k: bool = False,
        element: Element | Attribute | str | None = None,
        into: Destination | None = None,
    ) -> None:
        """The result has `element`, by default that of A."""
        inputs = [as_value(x) for x in (a, weights, scales, offsets) if x is not None]
        properties = MatmulClauses.given(l1, l0, swizzle, shuffle_k=shuffle_k).properties()
        if i4:
            properties["i4"] = UnitAttr()
        if group is not None:
            properties["group"] = IntegerAttr(as_integer(group), i64)
        if into is None:
            require_rank(inputs[1], "W", 2)
            n = symbolic_shape(inputs[1], None)[1] * _packing(inputs[1], i4)[1]
            into = tensor_type(element or element_of(inputs[0]), [*shape_of(inputs[0])[:-1], n])
        super().__init__(inputs, into, properties)

    @property
    def weight_element(self) -> Element:
        return I8 if self.i4 is None else I4

    @property
    def packing(self) -> tuple[int, int]:
        """How many weights a byte of W holds along K, and along N."""
        return _packing(self.inputs[1], self.i4 is not None)

    @property
    def group_size(self) -> int | None:
        return None if self.group is None else self.group.value.data

    @property
    def tables(self) -> Sequence[SSAValue]:
        """The scales, and the offsets if there are any."""
        return self.inputs[2:]

    def factor_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        a, stored = inputs[:2]
        return (product(a[:-1]), a[-1]), tuple(x * n for x, n in zip(stored, self.packing))

    def verify_types(self) -> None:
        a, weights = self.factors
        element = require_element(a, "A", [F16, BF16])
        require_element(weights, "W", [I8])
        require_element(self.output, "the result", [element, F32])
        require_matrices(a, "A")
        require_rank(weights, "W", 2)
        layout = layout_of(a)
        require(layout == ND or len(shape_of(a)) == 2, "an A of rank 3 or more must be ND")
        require(
            cube_can_read(layout, element),
            f"A has layout {layout}, whose lines are not a multiple of 32 bytes",
        )
        layout = layout_of(weights)
        require(not layout.is_blocked, f"W must be ND or DN, but it is {layout}")
        require_nd(self.output, "the result")
        size = self.group_size
        require(size is None or (0 < size <= MAX_ELEMENTS and size % FRACTAL_ROWS == 0), _BAD_GROUP)
        for role, table in zip(("scales", "offsets"), self.tables):
            require_element(table, f"the {role}", [element])
            kind, rank = ("channel", 1) if size is None else ("group", 2)
            require_rank(table, f"a table of {role} by {kind}", rank)
            require_nd(table, f"the {role}")
        self.verify_schedule()

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        (_, k), (rows, n) = self.factor_shapes(inputs)
        k = rules.same(k, rows, f"A has {{}} columns, but W has {{}} rows of {self.weight_element}")
        for role, shape in zip(("scales", "offsets"), inputs[2:]):
            message = f"W has {{}} columns of {self.weight_element}, but the {role} have {{}}"
            n = rules.same(n, shape[-1], message)
            if (size := self.group_size) is not None:
                message = f"K makes {{}} groups of {size}, but the {role} have {{}} rows"
                rules.same(ceil_div(k, size), shape[0], message)
        return (*inputs[0][:-1], n)

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        found: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("i4"):
            found["i4"] = UnitAttr()
        if parser.parse_optional_keyword("group"):
            start, size = parser.pos, parser.parse_integer(allow_boolean=False)
            if abs(size) > MAX_ELEMENTS:
                parser.raise_error(_BAD_GROUP, start)
            found["group"] = IntegerAttr(size, i64)
        return found | cls.parse_schedule(parser, leading=("i4", "group"))

    def print_clauses(self, printer: Printer) -> None:
        if self.i4 is not None:
            printer.print_string(" i4")
        if self.group is not None:
            printer.print_string(f" group {self.group_size}")
        super().print_clauses(printer)
