"""Ops that work element by element. Each is one `ascend.map`, which fusion joins to others."""

# The rows are lambdas, whose parameters cannot be annotated.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import Any

import torch

from ascend_dialect.core.elements import F32, Element
from ascend_dialect.core.index import Expr
from ascend_dialect.errors import CompileError
from ascend_dialect.frontends.pytorch.builder import (
    Builder,
    Operand,
    Tensor,
    broadcast_shape,
    element_for,
    type_for,
)
from ascend_dialect.frontends.pytorch.graph import Node, TensorType
from ascend_dialect.ops.operators.arithmetic import SCALAR_TYPES, number_of, scalar_element
from ascend_dialect.ops.operators.regions import COMPUTED_AS
from ascend_dialect.ops.operators.scalars import Scalar, scalar_constant
from ascend_dialect.ops.operators.views import ConcatOp

Formula = Callable[..., Scalar]


def _times(x: Scalar, factor: Scalar | None) -> Scalar:
    return x if factor is None or number_of(factor.value) == 1 else x * factor


def _clamp(x: Scalar, low: Scalar | None = None, high: Scalar | None = None) -> Scalar:
    x = x if low is None else x.max(low)
    return x if high is None else x.min(high)


def _divide(x: Scalar, y: Scalar, rounding_mode: str | None = None) -> Scalar:
    if rounding_mode is not None:
        raise CompileError("the chip has no exact division with rounding")
    return x / y


def _softplus(x: Scalar, beta: Scalar | float = 1, threshold: Scalar | float = 20) -> Scalar:
    return (x * beta > threshold).select(x, (x * beta).exp().log1p() / beta)


def _hardsigmoid(x: Scalar) -> Scalar:
    return (x + 3).max(0).min(6) / 6


def _method(name: str) -> Formula:
    return lambda x, *others: x.apply(name, *others)


_SAME_NAME = "abs exp exp2 expm1 log2 log10 log1p sqrt rsqrt tanh erf floor ceil trunc copysign"
ARITHMETIC: dict[str, Formula] = {
    **{name: _method(name) for name in _SAME_NAME.split()},
    "add": lambda x, y, alpha=None: x + _times(y, alpha),
    "sub": lambda x, y, alpha=None: x - _times(y, alpha),
    "rsub": lambda x, y, alpha=None: y - _times(x, alpha),
    "mul": Scalar.__mul__,
    "div": _divide,
    "neg": Scalar.__neg__,
    "reciprocal": lambda x: 1 / x,
    "square": lambda x: x * x,
    "pow": Scalar.__pow__,
    "log": _method("ln"),
    "round.default": _method("roundeven"),
    "sign": lambda x: (x > 0).to(scalar_element(x.value)) - (x < 0).to(scalar_element(x.value)),
    "maximum": _method("max"),
    "minimum": _method("min"),
    "max.other": _method("max"),
    "min.other": _method("min"),
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, high: _clamp(x, None, high),
    "hardtanh": _clamp,
    "relu": lambda x: x.max(0),
    "relu6": lambda x: x.max(0).min(6),
    "leaky_relu": lambda x, slope: (x > 0).select(x, x * slope),
    "elu": lambda x, alpha, scale, inner: (x > 0).select(x, (x * inner).expm1() * alpha) * scale,
    "gelu": lambda x, approximate="none": x.gelu_tanh() if approximate == "tanh" else x.gelu(),
    "sigmoid": Scalar.sigmoid,
    "silu": Scalar.silu,
    "softplus": _softplus,
    "mish": lambda x: x * _softplus(x).tanh(),
    "hardsigmoid": _hardsigmoid,
    "hardswish": lambda x: x * _hardsigmoid(x),
}
"""Operands and numbers take the result's type first."""

PREDICATES: dict[str, Formula] = {
    "lt": Scalar.__lt__,
    "le": Scalar.__le__,
    "gt": Scalar.__gt__,
    "ge": Scalar.__ge__,
    "eq": Scalar.equal,
    "ne": lambda x, y: ~x.equal(y),
    "isnan": lambda x: ~x.equal(x),
    "isinf": lambda x: x.abs().equal(inf),
}
"""Operands take their common type first."""

LOGIC: dict[str, Formula] = {
    **dict.fromkeys(("logical_and", "bitwise_and", "__and__"), Scalar.__and__),
    **dict.fromkeys(("logical_or", "bitwise_or", "__or__"), Scalar.__or__),
    **dict.fromkeys(("logical_xor", "bitwise_xor", "__xor__"), Scalar.__xor__),
    **dict.fromkeys(("logical_not", "bitwise_not"), Scalar.__invert__),
}


def computed_as(dtype: torch.dtype) -> Element:
    return F32 if dtype.is_floating_point else element_for(dtype)


def elementwise(
    builder: Builder,
    formula: Formula,
    arguments: Sequence[Any],
    elements: Sequence[Element],
    result: torch.dtype,
) -> Tensor:
    """`formula` of tensors and numbers, each converted to its element. Others pass unchanged."""
    arguments = [as_operand(builder, x) for x in arguments]
    operands = list(dict.fromkeys(x for x in arguments if isinstance(x, Operand)))

    def region(*scalars: Scalar) -> Scalar:
        def converted(x: Any, element: Element) -> Any:
            if isinstance(x, int | float):
                number = x != 0 if element.name == "i1" else x
                scalars[0].block.add_op(op := scalar_constant(number, SCALAR_TYPES[element]))
                return Scalar(op.result, scalars[0].block)
            return scalars[operands.index(x)].to(element) if isinstance(x, Operand) else x

        return formula(*map(converted, arguments, elements)).to(computed_as(result))

    shape = broadcast_shape([x.shape for x in operands])
    return builder.map(region, operands, TensorType(shape, result))[0]


def number(value: float) -> torch.Tensor:
    return torch.tensor(value, dtype=torch.float32)


def as_operand(builder: Builder, x: Any) -> Any:
    """A dynamic size, or a number that the host computes, as a tensor. The chip has no f64."""
    if isinstance(x, Expr) or (isinstance(x, Node) and x.type is None):
        return builder.on_host(number, x, type=TensorType((), torch.float32))
    if isinstance(x, Node) and x.dtype == torch.float64 and not x.shape:
        return builder.on_host(torch.Tensor.float, x, type=TensorType((), torch.float32))
    return x


def cast(builder: Builder, x: Operand, dtype: torch.dtype) -> Operand:
    if x.dtype == dtype:
        return x
    if element_for(dtype) not in COMPUTED_AS:
        raise CompileError(f"the vector unit cannot give {dtype}")
    # The model asks for this rounding, so it stands in the region, where fusion keeps it.
    return elementwise(builder, lambda x: x, [x], [element_for(dtype)], dtype)


def _arithmetic(
    formula: Formula, builder: Builder, node: Node, *args: Any, **kwargs: Any
) -> Tensor:
    element = computed_as(torch.int32 if node.dtype == torch.bool else node.dtype)
    arguments = [*args, *kwargs.values()]
    return elementwise(builder, formula, arguments, [element] * len(arguments), node.dtype)


def _predicate(formula: Formula, builder: Builder, node: Node, *args: Any) -> Tensor:
    # PyTorch promotes by type and by whether a tensor has any axis, so stand-ins will do.
    likes = [
        torch.empty([0] * bool(x.shape), dtype=x.dtype) if isinstance(x, Operand) else x
        for x in (0 if isinstance(x, Expr) else x for x in args)
    ]
    common = torch.result_type(likes[0], likes[-1])
    element = computed_as(common)
    if common.is_floating_point:
        rounded = partial(torch.tensor, dtype=common)
        args = tuple(rounded(x).item() if isinstance(x, int | float) else x for x in args)
    return elementwise(builder, formula, args, [element] * len(args), node.dtype)


def _logic(formula: Formula, builder: Builder, node: Node, *args: Any) -> Tensor:
    if node.dtype != torch.bool:
        raise CompileError(f"the chip does this on bool, not on {node.dtype}")
    return elementwise(builder, formula, args, [computed_as(torch.bool)] * len(args), node.dtype)


def _where(builder: Builder, node: Node, condition: Operand, *choices: Any) -> Tensor:
    elements = map(computed_as, (torch.bool, node.dtype, node.dtype))
    return elementwise(builder, Scalar.select, [condition, *choices], list(elements), node.dtype)


def triangle(rows: int, columns: int, diagonal: int, is_lower: bool) -> torch.Tensor:
    whole = torch.ones(rows, columns, dtype=torch.bool)
    return whole.tril(diagonal) if is_lower else whole.triu(diagonal)


def _triangle(builder: Builder, node: Node, x: Operand, diagonal: int) -> Tensor:
    type = TensorType(x.shape[-2:], torch.bool)
    kept = builder.on_host(triangle, *type.shape, diagonal, node.op == "tril", type=type)
    return _where(builder, node, kept, x, 0)


def _rotate(*halves: Scalar) -> Sequence[Scalar]:
    x_low, x_high, cos_low, cos_high, sin_low, sin_high = halves
    return x_low * cos_low - x_high * sin_low, x_high * cos_high + x_low * sin_high


def _rotary(builder: Builder, node: Node, *operands: Operand) -> Tensor:
    """One map writes both halves, each in its place."""
    last, half = len(node.shape) - 1, node.shape[-1] // 2
    halves = [
        builder.sliced(x, len(x.shape) - 1, start, half) for x in operands for start in (0, half)
    ]
    parts = builder.map(_rotate, halves, *[TensorType((*node.shape[:last], half), node.dtype)] * 2)
    held = (*parts[0].held[:-1], node.shape[-1])
    whole = ConcatOp([x.value for x in parts], len(held) - 1, into=type_for(held, node.dtype))
    return builder.add(whole, held, node.dtype).reshaped(node.shape)


CONVERTERS: dict[str, Callable[..., Any]] = {
    **{name: partial(_arithmetic, formula) for name, formula in ARITHMETIC.items()},
    **{name: partial(_predicate, formula) for name, formula in PREDICATES.items()},
    **{name: partial(_logic, formula) for name, formula in LOGIC.items()},
    "_to_copy": lambda builder, node, x, dtype: cast(builder, x, dtype),
    "where": _where,
    "masked_fill": lambda builder, node, x, mask, value: _where(builder, node, mask, value, x),
    "tril": _triangle,
    "triu": _triangle,
    "rotary": _rotary,
}
