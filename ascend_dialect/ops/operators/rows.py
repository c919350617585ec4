"""Operators that work on each element or each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BF16, F16, F32, I32
from ascend_dialect.ops.attributes import layout_of
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.shapes import Shape, ShapeRules


@irdl_op_definition
class AddOp(Operator):
    """The elementwise sum of two f16, bf16, f32 or i32 tensors of one shape and layout.

    Integers wrap around.

        %z = ascend.add %x, %y : (tensor<8x2048xf16>, tensor<8x2048xf16>) -> tensor<8x2048xf16>
    """

    name = "ascend.add"
    INPUTS: ClassVar = (2,)
    IS_ELEMENTWISE: ClassVar = True

    def verify_types(self) -> None:
        x, y = self.inputs
        element = require_element(x, "the first operand", (F16, BF16, F32, I32))
        for role, value in (("the second operand", y), ("the result", self.output)):
            require_element(value, role, [element])
            require(
                layout_of(value) == layout_of(x),
                f"{role} must have layout <{layout_of(x)}>, but it has <{layout_of(value)}>",
            )

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return rules.same_shape(inputs[0], inputs[1], "the first operand", "the second")
