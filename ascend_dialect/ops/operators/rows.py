"""Row operators with a name: each is an `ascend.map` with a fixed region."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import ClassVar

from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BF16, F16, F32, I32, Element
from ascend_dialect.ops.attributes import element_of, layout_of
from ascend_dialect.ops.base import ValueLike, as_value, constructor, require, require_element
from ascend_dialect.ops.operators.base import Destination, require_nd, require_rank
from ascend_dialect.ops.operators.broadcasting import may_vary_along_rows
from ascend_dialect.ops.operators.map import RowOperator, result_types_for
from ascend_dialect.ops.operators.regions import Computation
from ascend_dialect.ops.operators.scalars import Formula, Scalar, trace
from ascend_dialect.ops.shapes import Shape, ShapeRules


@cache
def _traced(
    formula: Formula, elements: tuple[Element, ...], per_row: tuple[int, ...]
) -> Computation:
    return trace(formula, elements, per_row)


class NamedRowOperator(RowOperator):
    """A subclass gives `FORMULA`, and in `verify_types` any limits of its own."""

    FORMULA: ClassVar[Formula]
    PER_ROW: ClassVar[tuple[int, ...]] = ()

    @constructor
    def __init__(self, *inputs: ValueLike, into: Destination | None = None) -> None:
        values = [as_value(x) for x in inputs]
        if into is None:
            into = result_types_for(self.computation_on(values), values)
        super().__init__(values, into)

    @classmethod
    def computation_on(cls, inputs: Sequence[SSAValue]) -> Computation:
        return _traced(cls.FORMULA, tuple(map(element_of, inputs)), cls.PER_ROW)

    @property
    def computation(self) -> Computation:
        return self.computation_on(self.inputs)

    @property
    def row_results(self) -> list[bool]:
        return [not varies for varies in may_vary_along_rows(self.computation)]


def _add(x: Scalar, y: Scalar) -> Scalar:
    return x + y


@irdl_op_definition
class AddOp(NamedRowOperator):
    """The elementwise sum of two f16, bf16, f32 or i32 tensors of one layout.

    ND operands broadcast, as those of `ascend.map` do. Integers wrap around.

        %z = ascend.add %x, %bias : (tensor<8x2048xf16>, tensor<2048xf16>) -> tensor<8x2048xf16>
    """

    name = "ascend.add"
    INPUTS: ClassVar = (2,)
    FORMULA: ClassVar[Formula] = staticmethod(_add)

    def __init__(self, x: ValueLike, y: ValueLike, *, into: Destination | None = None) -> None:
        super().__init__(x, y, into=into)

    def verify_types(self) -> None:
        x, y = self.inputs
        element = require_element(x, "the first operand", (F16, BF16, F32, I32))
        for role, value in (("the second operand", y), ("the result", self.output)):
            require_element(value, role, [element])
            require(
                layout_of(value) == layout_of(x),
                f"{role} must have layout <{layout_of(x)}>, but it has <{layout_of(value)}>",
            )
        super().verify_types()


def _softmax(x: Scalar) -> Scalar:
    # Without the row's largest element taken away, exp would overflow.
    exponential = (x - x.reduce_max()).exp()
    return exponential / exponential.reduce_sum()


@irdl_op_definition
class SoftmaxOp(NamedRowOperator):
    """`exp(x - max(x)) / sum(exp(x - max(x)))` along the last axis, for any rank.

    The operand is ND, and f16, bf16 or f32. It is computed in f32, and rounded once.

        %y = ascend.softmax %x : (tensor<4x?xf16>) -> tensor<4x?xf16>
    """

    name = "ascend.softmax"
    FORMULA: ClassVar[Formula] = staticmethod(_softmax)

    def __init__(self, x: ValueLike, *, into: Destination | None = None) -> None:
        super().__init__(x, into=into)

    def verify_types(self) -> None:
        element = require_element(self.inputs[0], "the operand", (F16, BF16, F32))
        require_element(self.output, "the result", [element])
        require_nd(self.inputs[0], "the operand")
        super().verify_types()


def _dequantise(accumulator: Scalar, scale: Scalar, per_token: Scalar) -> Scalar:
    return accumulator.to_float() * scale * per_token


DEQUANTISATION = trace(_dequantise, (I32, F32, F32), per_row=[2])
"""The region of `ascend.dequant`, and of a matmul that is given two scales and no region."""


def verify_scales(scale: SSAValue, per_token: SSAValue, result: SSAValue) -> None:
    element = require_element(scale, "the scale", (F16, BF16))
    require_element(per_token, "the per-token scale", [element])
    require_element(result, "the result", [element])
    require_rank(scale, "the scale", 1)
    require_rank(per_token, "the per-token scale", 1)
    require_nd(result, "a dequantised result")


def scaled_shape(product: Shape, scale: Shape, per_token: Shape, rules: ShapeRules) -> Shape:
    """Unlike the operands of a map, a scale of one element is not repeated."""
    *batch, m, n = product
    m = rules.same(m, per_token[0], "there are {} rows, but {} per-token scales")
    n = rules.same(n, scale[0], "there are {} columns, but {} scales")
    return (*batch, m, n)


@irdl_op_definition
class DequantOp(NamedRowOperator):
    """`d[i, j] = round((f32(acc[i, j]) * f32(scale[j])) * f32(per_token[i]))`.

    `acc` is i32 and ND, with an optional batch. The scales and the result are all f16 or all bf16.
    Each step rounds to nearest even.

        %d = ascend.dequant %acc, %scale, %per_token
            : (tensor<64x96xi32>, tensor<96xf16>, tensor<64xf16>) -> tensor<64x96xf16>
    """

    name = "ascend.dequant"
    INPUTS: ClassVar = (3,)
    FORMULA: ClassVar[Formula] = staticmethod(_dequantise)
    PER_ROW: ClassVar = DEQUANTISATION.per_row

    def __init__(
        self,
        accumulator: ValueLike,
        scale: ValueLike,
        per_token: ValueLike,
        *,
        into: Destination | None = None,
    ) -> None:
        super().__init__(accumulator, scale, per_token, into=into)

    def verify_types(self) -> None:
        accumulator, scale, per_token = self.inputs
        require_element(accumulator, "the accumulator", [I32])
        require_rank(accumulator, "the accumulator", 2, 3)
        require_nd(accumulator, "the accumulator")
        verify_scales(scale, per_token, self.output)

    def domain(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return scaled_shape(inputs[0], inputs[1], inputs[2], rules)
