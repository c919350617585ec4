"""The transpose that moves nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition

from ascend_dialect.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.operator import Operator
from ascend_dialect.shapes import Shape, ShapeRules


@irdl_op_definition
class SwapAxesOp(Operator):
    """The transpose of the last two axes, in the layout that leaves every element where it is.

    ND becomes DN, NZ becomes ZN, ZZ becomes NN, and the other way round. It costs nothing, so it is
    how a matmul takes a transposed operand; `ascend.convert_layout` after it moves the elements.

        %t = ascend.swap_axes %w : (tensor<64x96xi8>) -> tensor<96x64xi8, #ascend.layout<DN>>
    """

    name = "ascend.swap_axes"
    IS_VIEW: ClassVar = True

    @staticmethod
    def of(source: SSAValue) -> SwapAxesOp:
        *batch, rows, columns = shape_of(source)
        layout = layout_of(source).transposed()
        return SwapAxesOp.on(
            [source], tensor_type(element_of(source), [*batch, columns, rows], layout)
        )

    def verify_types(self) -> None:
        require(self.result is not None, "a buffer's axes are swapped with ascend.view")
        source = self.inputs[0]
        require(len(shape_of(source)) >= 2, "the operand must have at least two axes")
        require_element(self.output, "the result", [element_of(source)])
        expected, written = layout_of(source).transposed(), layout_of(self.output)
        require(written == expected, f"the result must have layout <{expected}>, not <{written}>")

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        *batch, rows, columns = inputs[0]
        return (*batch, columns, rows)
