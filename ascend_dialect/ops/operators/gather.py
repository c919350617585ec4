"""`ascend.gather`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import I64, IntegerAttr, i64
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.ops.attributes import (
    element_of,
    shape_of,
    tensor_type,
)
from ascend_dialect.ops.base import (
    ValueLike,
    as_integer,
    as_value,
    constructor,
    parse_integer,
    require_element,
)
from ascend_dialect.ops.operators.base import Destination, Operator, counted_axis, require_nd
from ascend_dialect.ops.shapes import Shape, ShapeRules


@irdl_op_definition
class GatherOp(Operator):
    """`y[a, i, b] = x[a, index[i], b]`, as NumPy's `take`. An index out of range is an error.

    `axis` is the one that is indexed: 0 by default, and counted from the end if negative. The table
    has any rank and element type. `index` has any rank, and is ui32, i32 or i64. All are ND.

        %y = ascend.gather %x, %index
            : (tensor<1000x128xf32>, tensor<64xui32>) -> tensor<64x128xf32>
    """

    name = "ascend.gather"
    INPUTS: ClassVar = (2,)

    dimension = opt_prop_def(IntegerAttr[I64])

    @constructor
    def __init__(
        self, table: ValueLike, index: ValueLike, axis: int = 0, *, into: Destination | None = None
    ) -> None:
        table, index = as_value(table), as_value(index)
        axis = as_integer(axis)
        if into is None:
            shape = list(shape_of(table))
            position = counted_axis(axis, len(shape))
            shape[position : position + 1] = shape_of(index)
            into = tensor_type(element_of(table), shape)
        super().__init__(
            [table, index], into, {"dimension": IntegerAttr(axis, i64)} if axis else {}
        )

    @property
    def axis(self) -> int:
        written = 0 if self.dimension is None else self.dimension.value.data
        return counted_axis(written, len(shape_of(self.inputs[0])))

    def verify_types(self) -> None:
        table, index = self.inputs
        require_element(index, "the index", (ELEMENTS[name] for name in ("ui32", "i32", "i64")))
        require_element(self.output, "the result", [element_of(table)])
        require_nd(table, "the table")
        require_nd(index, "the index")
        require_nd(self.output, "the result")

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        table, index = inputs
        return (*table[: self.axis], *index, *table[self.axis + 1 :])

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        if not parser.parse_optional_keyword("axis"):
            return {}
        return {"dimension": IntegerAttr(parse_integer(parser), i64)}

    def print_clauses(self, printer: Printer) -> None:
        if self.dimension is not None:
            printer.print_string(f" axis {self.dimension.value.data}")
