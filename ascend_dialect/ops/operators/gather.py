"""`ascend.gather`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.ops.attributes import (
    element_of,
    shape_of,
    tensor_type,
)
from ascend_dialect.ops.base import ValueLike, as_value, constructor, require_element
from ascend_dialect.ops.operators.base import Destination, Operator, require_nd, require_rank
from ascend_dialect.ops.shapes import Shape, ShapeRules


def _require_ranks(table: SSAValue, index: SSAValue) -> None:
    require_rank(table, "the table", 2)
    require_rank(index, "the index", 1)


@irdl_op_definition
class GatherOp(Operator):
    """`y[i, :] = x[index[i], :]`, for any element type. An index out of range is an error.

    `index` is ui32, i32 or i64, and everything is ND.

        %y = ascend.gather %x, %index
            : (tensor<1000x128xf32>, tensor<64xui32>) -> tensor<64x128xf32>
    """

    name = "ascend.gather"
    INPUTS: ClassVar = (2,)

    @constructor
    def __init__(
        self, table: ValueLike, index: ValueLike, *, into: Destination | None = None
    ) -> None:
        table, index = as_value(table), as_value(index)
        if into is None:
            _require_ranks(table, index)
            into = tensor_type(element_of(table), [shape_of(index)[0], shape_of(table)[1]])
        super().__init__([table, index], into)

    def verify_types(self) -> None:
        table, index = self.inputs
        _require_ranks(table, index)
        require_element(index, "the index", (ELEMENTS[name] for name in ("ui32", "i32", "i64")))
        require_element(self.output, "the result", [element_of(table)])
        require_nd(table, "the table")
        require_nd(self.output, "the result")

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return inputs[1][0], inputs[0][1]
