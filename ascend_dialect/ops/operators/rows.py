"""Row operators with a name: each is an `ascend.map` with a fixed region."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import inf
from typing import ClassVar

from xdsl.dialects.builtin import FloatAttr, f64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.core.elements import BF16, F16, F32, I32, Element
from ascend_dialect.errors import CompileError
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of
from ascend_dialect.ops.base import (
    ValueLike,
    as_value,
    constructor,
    require,
    require_element,
    spell_float,
)
from ascend_dialect.ops.operators.base import (
    Destination,
    require_matrices,
    require_nd,
    require_rank,
)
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


@cache
def _traced_norm(formula: Formula, operands: int, eps: float) -> Computation:
    def with_eps(*scalars: Scalar) -> Scalar | Sequence[Scalar]:
        return formula(*scalars, eps)

    return trace(with_eps, [F32] * operands)


class Norm(NamedRowOperator):
    """`FORMULA` takes `eps` after the operands."""

    ROLES: ClassVar = ("the operand", "gamma", "beta")

    eps = prop_def(FloatAttr)

    @constructor
    def __init__(self, *inputs: ValueLike, eps: float, into: Destination | None = None) -> None:
        values = [as_value(x) for x in inputs]
        into = values[0].type if into is None else into
        RowOperator.__init__(self, values, into, {"eps": FloatAttr(float(eps), f64)})

    @property
    def computation(self) -> Computation:
        return _traced_norm(type(self).FORMULA, len(self.inputs), self.eps.value.data)

    def verify_types(self) -> None:
        eps = self.eps.value.data
        require(0 <= eps < inf, f"eps must be finite and not negative, but it is {eps}")
        roles = (*zip(self.ROLES, self.inputs), ("the result", self.output))
        for role, value in roles:
            require_element(value, role, (F16, BF16, F32))
            require_nd(value, role)
        require(shape_of(self.inputs[0]), "the operand needs an axis to work along")
        for role, value in roles[1:-1]:
            require_rank(value, role, 1)
        super().verify_types()

    def domain(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        """Unlike the operands of a map, none is repeated along a row."""
        *rows, length = inputs[0]
        for role, shape in zip(self.ROLES[1:], inputs[1:]):
            length = rules.same(length, shape[0], f"a row has {{}} elements, but {role} has {{}}")
        return (*rows, length)

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        parser.parse_keyword("eps", " after the operands")
        return {"eps": FloatAttr(float(parser.parse_number()), f64)}

    def print_clauses(self, printer: Printer) -> None:
        printer.print_string(f" eps {spell_float(self.eps.value.data)}")


def _rms_norm(x: Scalar, gamma: Scalar, eps: float) -> Scalar:
    return x * ((x * x).reduce_mean() + eps).rsqrt() * gamma


@irdl_op_definition
class RmsNormOp(Norm):
    """`x / sqrt(mean(x^2) + eps) * gamma` along the last axis, for any rank.

    Each tensor is ND, and f16, bf16 or f32. It is computed in f32, and rounded once.

        %y = ascend.rms_norm %x, %gamma eps 1.0e-6
            : (tensor<?x768xf16>, tensor<768xf16>) -> tensor<?x768xf16>
    """

    name = "ascend.rms_norm"
    INPUTS: ClassVar = (2,)
    FORMULA: ClassVar[Formula] = staticmethod(_rms_norm)

    def __init__(
        self, x: ValueLike, gamma: ValueLike, eps: float = 1e-6, *, into: Destination | None = None
    ) -> None:
        super().__init__(x, gamma, eps=eps, into=into)


def _layer_norm(x: Scalar, gamma: Scalar, beta: Scalar, eps: float) -> Scalar:
    # The variance as mean(x^2) - mean(x)^2 would cancel where the mean is large.
    return _rms_norm(x - x.reduce_mean(), gamma, eps) + beta


@irdl_op_definition
class LayerNormOp(Norm):
    """`(x - mean(x)) / sqrt(variance(x) + eps) * gamma + beta` along the last axis, for any rank.

    Each tensor is ND, and f16, bf16 or f32. It is computed in f32, and rounded once.

        %y = ascend.layer_norm %x, %gamma, %beta eps 1.0e-5
            : (tensor<?x768xf16>, tensor<768xf16>, tensor<768xf16>) -> tensor<?x768xf16>
    """

    name = "ascend.layer_norm"
    INPUTS: ClassVar = (3,)
    FORMULA: ClassVar[Formula] = staticmethod(_layer_norm)

    def __init__(
        self,
        x: ValueLike,
        gamma: ValueLike,
        beta: ValueLike,
        eps: float = 1e-5,
        *,
        into: Destination | None = None,
    ) -> None:
        super().__init__(x, gamma, beta, eps=eps, into=into)


def _dequantise(
    accumulator: Scalar, scale: Scalar, per_token: Scalar | None = None, bias: Scalar | None = None
) -> Scalar:
    if bias is not None and bias.value.type == accumulator.value.type:
        accumulator, bias = accumulator + bias, None
    value = accumulator.to_float() * scale
    value = value if per_token is None else value * per_token
    return value if bias is None else value + bias


_SCALE_ROLES = "the scale", "the per-token scale", "the bias"


def dequantisation(scales: Sequence[SSAValue]) -> Computation:
    """The region of `ascend.dequant`, for the operands that follow its accumulator."""
    return _traced(_dequantise, (I32, *map(element_of, scales)), (2,) if scales[1:] else ())


def verify_scales(scales: Sequence[SSAValue], result: SSAValue) -> None:
    floats = F16, BF16, F32
    for role, value, elements in zip(_SCALE_ROLES, scales, (floats, floats, (*floats, I32))):
        require_element(value, role, elements)
        require_rank(value, role, 1)
    require_element(result, "the result", floats)
    require_nd(result, "a dequantised result")


def scaled_shape(product: Shape, scales: Sequence[Shape], rules: ShapeRules) -> Shape:
    """Unlike the operands of a map, a scale of one element is not repeated."""
    shape = list(product)
    checks = (
        (-1, "there are {} columns, but {} scales"),
        (-2, "there are {} rows, but {} per-token scales"),
        (-1, "there are {} columns, but the bias has {}"),
    )
    for (axis, message), (length,) in zip(checks, scales):
        shape[axis] = rules.same(shape[axis], length, message)
    return tuple(shape)


@irdl_op_definition
class DequantOp(NamedRowOperator):
    """`d[i, j] = round((f32(acc[i, j]) * f32(scale[j])) * f32(per_token[i]))`.

    `acc` is i32 and ND, with any batch. Each scale and the result is f16, bf16 or f32, and
    `per_token` may be left out. A fourth operand is a bias for each column: one of i32 is added to
    `acc`, and a float one to the scaled value. Each step rounds to nearest even.

        %d = ascend.dequant %acc, %scale, %per_token
            : (tensor<64x96xi32>, tensor<96xf16>, tensor<64xf16>) -> tensor<64x96xf16>
    """

    name = "ascend.dequant"
    INPUTS: ClassVar = (2, 3, 4)

    def __init__(
        self,
        accumulator: ValueLike,
        scale: ValueLike,
        per_token: ValueLike | None = None,
        bias: ValueLike | None = None,
        *,
        into: Destination | None = None,
    ) -> None:
        if per_token is None and bias is not None:
            raise CompileError("a bias comes after a per-token scale; without one, use an AddOp")
        others = (x for x in (per_token, bias) if x is not None)
        super().__init__(accumulator, scale, *others, into=into)

    @classmethod
    def computation_on(cls, inputs: Sequence[SSAValue]) -> Computation:
        return dequantisation(inputs[1:])

    def verify_types(self) -> None:
        accumulator, *scales = self.inputs
        require_element(accumulator, "the accumulator", [I32])
        require_matrices(accumulator, "the accumulator")
        require_nd(accumulator, "the accumulator")
        verify_scales(scales, self.output)

    def domain(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return scaled_shape(inputs[0], inputs[1:], rules)
