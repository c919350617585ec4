"""Reductions, softmax and the norms. The axes to reduce are first moved to the end."""

# The rows are lambdas, whose parameters cannot be annotated.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import Any, TypeAlias

import torch

from ascend_dialect.core.elements import F32
from ascend_dialect.core.index import Index, upper_bound
from ascend_dialect.errors import CompileError
from ascend_dialect.frontends.pytorch.aten.elementwise import as_operand, computed_as, elementwise
from ascend_dialect.frontends.pytorch.builder import Builder, Operand, Tensor
from ascend_dialect.frontends.pytorch.graph import Node, TensorType
from ascend_dialect.frontends.pytorch.sizes import count
from ascend_dialect.ops.operators.rows import LayerNormOp, RmsNormOp, SoftmaxOp
from ascend_dialect.ops.operators.scalars import Scalar

Axes: TypeAlias = int | Sequence[int] | None
Formula = Callable[..., Any]
_WHOLE_IN_F32 = 1 << 24


def _order(x: Operand, axes: Axes) -> tuple[list[int], list[int]]:
    """The axes that are kept, and those that are reduced."""
    rank = len(x.shape)
    given = [axes] if isinstance(axes, int) else axes or range(rank)
    reduced = sorted(axis % rank for axis in given) if rank else []
    return [axis for axis in range(rank) if axis not in reduced], reduced


def _as_rows(builder: Builder, x: Operand, axes: Axes) -> Tensor:
    if not (x.dtype.is_floating_point or x.dtype == torch.bool):
        raise CompileError(f"the chip reduces in f32, which cannot hold every {x.dtype}")
    kept, reduced = _order(x, axes)
    shape = *(x.shape[axis] for axis in kept), count(x.shape[axis] for axis in reduced)
    return builder.permuted(x, kept + reduced).reshaped(shape)


def _reduced(builder: Builder, node: Node, formula: Formula, rows: Tensor, *others: Any) -> Any:
    """The results of `node`, each with one element for each of `rows`."""
    types = [node.type] if isinstance(node.type, TensorType) else node.type or []

    def region(x: Scalar, *rest: Scalar) -> list[Scalar]:
        values = formula(x.to_float(), *rest)
        values = [values] if isinstance(values, Scalar) else values
        return [value.to(computed_as(type.dtype)) for value, type in zip(values, types)]

    per_row = (TensorType((*rows.shape[:-1], 1), type.dtype) for type in types)
    results = builder.map(region, [rows, *others], *per_row)
    results = [result.reshaped(type.shape) for result, type in zip(results, types)]
    return results[0] if isinstance(node.type, TensorType) else results


def _log_sum_exp(x: Scalar) -> Scalar:
    largest = x.reduce_max()
    shift = largest.abs().equal(inf).select(0, largest)
    return (x - shift).exp().reduce_sum().ln() + shift


REDUCTIONS: dict[str, Formula] = {
    "sum": Scalar.reduce_sum,
    "mean": Scalar.reduce_mean,
    "amax": Scalar.reduce_max,
    "amin": Scalar.reduce_min,
    "max.default": Scalar.reduce_max,
    "min.default": Scalar.reduce_min,
    "logsumexp": _log_sum_exp,
    "any": lambda x: x.to("i1").to_float().reduce_sum(),
    "all": lambda x: x.equal(0).to_float().reduce_sum().equal(0),
}


def _reduction(
    formula: Formula,
    builder: Builder,
    node: Node,
    x: Operand,
    axes: Axes = None,
    *_: Any,
    **__: Any,
) -> Tensor:
    return _reduced(builder, node, formula, _as_rows(builder, x, axes))


def _vector_norm(
    builder: Builder, node: Node, x: Operand, power: float, axes: Axes, *_: Any, **__: Any
) -> Tensor:
    special: dict[float, Formula] = {
        0: lambda x: x.to("i1").to_float().reduce_sum(),
        2: lambda x: (x * x).reduce_sum().sqrt(),
        inf: lambda x: x.abs().reduce_max(),
        -inf: lambda x: x.abs().reduce_min(),
    }
    formula = special.get(power, lambda x: (x.abs() ** power).reduce_sum() ** (1 / power))
    return _reduction(formula, builder, node, x, axes)


def _variance(builder: Builder, node: Node, x: Operand, *args: Any, **kwargs: Any) -> Any:
    """Also `std`, `var_mean` and `std_mean`. `unbiased` means a correction of 1."""
    axes, correction, *_ = (None, *args) if node.overload.endswith(".default") else (*args, None)
    correction = kwargs.get("correction", correction)
    rows = _as_rows(builder, x, axes)
    degrees: Index = rows.shape[-1] - (1 if correction is None else correction)
    divisor = as_operand(builder, degrees)

    def formula(x: Scalar, given: Scalar | None = None) -> Sequence[Scalar]:
        centred = x - (mean := x.reduce_mean())
        freedom = max(divisor, 0) if given is None else given.max(0)
        variance = (centred * centred).reduce_sum() / freedom
        return variance.sqrt() if node.op.startswith("std") else variance, mean

    return _reduced(builder, node, formula, rows, *[divisor] * isinstance(divisor, Node))


def columns(size: int) -> torch.Tensor:
    if size > _WHOLE_IN_F32:
        raise IndexError(f"the chip counts in f32, and so only up to {_WHOLE_IN_F32}")
    return torch.arange(size, dtype=torch.float32)


def _extreme(builder: Builder, node: Node, x: Operand, axis: int | None, *_: Any) -> Any:
    """The largest or least element's first position, and for `max` and `min` the element too."""
    rows = _as_rows(builder, x, axis)
    length = rows.shape[-1]

    def formula(x: Scalar, column: Scalar) -> Sequence[Scalar]:
        best = x.reduce_max() if "max" in node.op else x.reduce_min()
        position = (x.equal(best) | ~x.equal(x)).select(column, upper_bound(length)).reduce_min()
        return [position] if node.op.startswith("arg") else [best, position]

    positions = builder.on_host(columns, length, type=TensorType((length,), torch.float32))
    return _reduced(builder, node, formula, rows, positions)


def safe_softmax(x: Scalar) -> Scalar:
    """A row that is minus infinity throughout gives zeros."""
    is_hidden = (largest := x.reduce_max()).equal(-inf)
    exponential = (x - is_hidden.select(0, largest)).exp()
    return exponential / is_hidden.select(1, exponential.reduce_sum())


def _log_softmax(x: Scalar) -> Scalar:
    shifted = x - x.reduce_max()
    return shifted - shifted.exp().reduce_sum().ln()


SOFTMAXES: dict[str, Formula] = {
    "softmax": SoftmaxOp.FORMULA,
    "_softmax": SoftmaxOp.FORMULA,
    "_safe_softmax": safe_softmax,
    "log_softmax": _log_softmax,
    "_log_softmax": _log_softmax,
}


def _softmax(
    formula: Formula, builder: Builder, node: Node, x: Operand, axis: int, _: Any
) -> Tensor:
    rows, (kept, reduced) = _as_rows(builder, x, axis), _order(x, axis)
    (result,) = builder.map(formula, [rows], TensorType(rows.shape, node.dtype))
    order = kept + reduced
    return builder.permuted(result, sorted(range(len(order)), key=order.__getitem__))


def _norm(builder: Builder, node: Node, x: Operand, sizes: Sequence[Index], *rest: Any) -> Tensor:
    is_layer_norm = node.op == "layer_norm"
    gamma, beta, eps, *_ = rest if is_layer_norm else (rest[0], None, rest[1])
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    rows = _as_rows(builder, x, range(-len(sizes), 0))
    factors = [builder.tensor(y).reshaped(rows.shape[-1:]) for y in (gamma, beta) if y is not None]

    def formula(x: Scalar, *given: Scalar) -> Any:
        scale = 1.0 if gamma is None else given[0]
        if is_layer_norm:
            return LayerNormOp.FORMULA(x, scale, 0.0 if beta is None else given[-1], eps)
        return RmsNormOp.FORMULA(x, scale, eps)

    (result,) = builder.map(formula, [rows, *factors], TensorType(rows.shape, node.dtype))
    return result.reshaped(node.shape)


def _group_norm(builder: Builder, node: Node, x: Operand, groups: int, *args: Any) -> Tensor:
    gamma, beta, eps, _ = args
    batch, channels, *places = x.shape
    rows = builder.tensor(x).reshaped((batch, groups, count([channels // groups, *places])))
    formula = partial(LayerNormOp.FORMULA, gamma=1.0, beta=0.0, eps=eps)
    (unit,) = builder.map(formula, [rows], TensorType(rows.shape, torch.float32))
    factors = _for_each_channel(builder, x, gamma, beta)
    return elementwise(builder, _affine, [unit.reshaped(x.shape), *factors], [F32] * 3, x.dtype)


def _for_each_channel(builder: Builder, x: Operand, *factors: Operand | None) -> list[Any]:
    """Shaped to broadcast along the second axis of `x`."""
    shape = x.shape[1], *[1] * len(x.shape[2:])
    return [None if y is None else builder.tensor(y).reshaped(shape) for y in factors]


def _affine(x: Scalar, gamma: Scalar | None, beta: Scalar | None) -> Scalar:
    scaled = x if gamma is None else x * gamma
    return scaled if beta is None else scaled + beta


def _batch_norm(builder: Builder, node: Node, x: Operand, *args: Any) -> Any:
    """With the running statistics, as in inference."""
    is_whole = node.op == "batch_norm"
    (gamma, beta, mean, variance), eps = args[:4], args[-2 if is_whole else -1]
    if is_whole and args[4]:
        raise CompileError("it takes statistics of the batch; call eval() on the model first")
    factors = _for_each_channel(builder, x, mean, variance, gamma, beta)

    def formula(x: Scalar, mean: Scalar, variance: Scalar, gamma: Any, beta: Any) -> Scalar:
        return _affine((x - mean) * (variance + eps).rsqrt(), gamma, beta)

    result = elementwise(builder, formula, [x, *factors], [F32] * 5, x.dtype)
    return result if is_whole else [result]


CONVERTERS: dict[str, Callable[..., Any]] = {
    **{name: partial(_reduction, formula) for name, formula in REDUCTIONS.items()},
    **{name: partial(_softmax, formula) for name, formula in SOFTMAXES.items()},
    **dict.fromkeys(("var", "std", "var_mean", "std_mean"), _variance),
    **dict.fromkeys(("argmax", "argmin", "max.dim", "min.dim"), _extreme),
    **dict.fromkeys(("layer_norm", "rms_norm"), _norm),
    **dict.fromkeys(("batch_norm", "_native_batch_norm_legit_no_training"), _batch_norm),
    "group_norm": _group_norm,
    "linalg_vector_norm": _vector_norm,
}
