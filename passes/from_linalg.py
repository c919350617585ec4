"""From linalg on tensors to ascend operators.

Ops are matched by name, so a module without linalg never loads that dialect, and xDSL's own
definitions serve as well as those of `ascend_dialect.reader.linalg`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    I64,
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    TensorType,
)
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineExpr
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ascend_dialect.core.layout import ND, Order
from ascend_dialect.errors import CompileError
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.base import require
from ascend_dialect.ops.operators.base import Operator, require_rank
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, SwapAxesOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.rows import AddOp
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp

__all__ = ["ConvertLinalgToAscendPass"]

_SCAFFOLDING = ("linalg.fill", "tensor.empty", "tensor.dim", "tensor.cast", "arith.constant")
"""What only builds the destinations that linalg's ops write into."""


@dataclass(frozen=True)
class ConvertLinalgToAscendPass(ModulePass):
    """Turn `linalg.matmul`, `batch_matmul`, `add` and two-dimensional `transpose` on tensors into
    ascend operators.

    An accumulator of zeros disappears, and a live one becomes an `ascend.add`. `indexing_maps` may
    transpose either operand or the result, and may share one operand across a batch.
    """

    name = "convert-linalg-to-ascend"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in op.ops:
            for region in function.regions:
                for block in region.blocks:
                    if any(inner.name.startswith("linalg.") for inner in block.ops):
                        _convert_all(list(block.ops))


def _convert_all(ops: list[Operation]) -> None:
    for op in ops:
        if op.name in _CONVERSIONS:
            _replace(op, _CONVERSIONS[op.name])
        elif op.name.startswith("linalg.") and op.name not in _SCAFFOLDING:
            notes = [f"the ops that convert are {', '.join(_CONVERSIONS)}"]
            if op.name == "linalg.generic":
                notes.append("mlir-opt --linalg-specialize-generic-ops recovers named ops")
            raise CompileError(f"cannot convert {op.name}", op, notes)
    for op in reversed(ops):
        if op.name in _SCAFFOLDING and op.results and op.results[0].first_use is None:
            Rewriter.erase_op(op)
    for op in ops:
        if op.parent is not None and op.name == "tensor.cast":
            _replace(op, _cast)
        elif op.parent is not None and op.name == "linalg.fill":
            note = "pass any other value as an argument"
            raise CompileError("linalg.fill can only clear an accumulator to zero", op, [note])


def _replace(op: Operation, convert: Callable[[Operation], SSAValue]) -> None:
    try:
        on_tensors = all(isinstance(v.type, TensorType) for v in (*op.operands, *op.results))
        require(on_tensors and len(op.results) == 1, "only the form on ranked tensors converts")
        value = convert(op)
    except VerifyException as error:
        raise CompileError(f"cannot convert {op.name}: {error}", op) from None
    Rewriter.replace_op(op, [], [value])


def _before(op: Operation, operator: Operator) -> SSAValue:
    """Insert `operator`, whose verifier then decides what can be converted."""
    operator.location = op.location
    Rewriter.insert_op(operator, InsertPoint.before(op))
    operator.verify_()
    return operator.output


def _as_result(op: Operation, value: SSAValue) -> SSAValue:
    """`value`, in the type of the result of `op`."""
    type = op.results[0].type
    return value if value.type == type else _before(op, ConvertLayoutOp.on([value], type))


def _is_zero(value: SSAValue) -> bool:
    """Whether an accumulator adds nothing. An undefined one may as well hold zeros."""
    while isinstance(op := value.owner, Operation) and op.name in ("linalg.fill", "tensor.cast"):
        value = op.operands[0]
    if not isinstance(op, Operation):
        return False
    constant = op.properties.get("value") if op.name == "arith.constant" else None
    if isinstance(constant, DenseIntOrFPElementsAttr):
        return not any(constant.data.data)
    if isinstance(constant, FloatAttr | IntegerAttr):
        return constant.value.data == 0
    return op.name == "tensor.empty"


def _axes(op: Operation, loops: str) -> list[str]:
    """The loop that each axis of A, B and C follows, a letter each."""
    maps, batch = op.properties.get("indexing_maps"), loops[:-3]
    if not isa(maps, ArrayAttr[AffineMapAttr]):
        return [f"{batch}mk", f"{batch}kn", f"{batch}mn"]
    require(len(maps) == 3, f"expected 3 indexing maps, but got {len(maps)}")
    letters = {AffineExpr.dimension(position): letter for position, letter in enumerate(loops)}
    return ["".join(letters.get(x, "?") for x in entry.data.results) for entry in maps]


def _matmul(op: Operation) -> SSAValue:
    require(len(op.operands) == 3, "expected two inputs and an accumulator")
    is_unsigned = "cast_unsigned" in str(op.properties.get("cast"))
    is_float = element_of(op.operands[0]).is_float
    require(is_float or not is_unsigned, "the cube has no unsigned product")
    batch = "b" if op.name == "linalg.batch_matmul" else ""
    axes = _axes(op, f"{batch}mnk")
    for role, value, found, pair in zip("ABC", op.operands, axes, ("mk", "kn", "mn")):
        require(
            found.removeprefix(batch) in (pair, pair[::-1]),
            f"the map of {role} is ({', '.join(found)}), but a map may only swap the last two "
            "axes or leave out an operand's batch",
        )
        require_rank(value, role, len(found))
    a, b, accumulator = op.operands
    operands = [(a, axes[0], "mk"), (b, axes[1], "kn")]
    if axes[2].endswith("nm"):
        operands = [(b, axes[1], "nk"), (a, axes[0], "km")]
    inputs = [
        value if found.endswith(wanted) else _before(op, SwapAxesOp(value))
        for value, found, wanted in operands
    ]
    result = op.results[0].type
    written = ND if layout_of(result).order is not Order.NZ else layout_of(result)
    product = BlockMmadOp.on(inputs, tensor_type(element_of(result), shape_of(result), written))
    value = _as_result(op, _before(op, product))
    return value if _is_zero(accumulator) else _before(op, AddOp.on([accumulator, value], result))


def _transpose(op: Operation) -> SSAValue:
    source, result = op.operands[0], op.results[0].type
    order = list(cast(DenseArrayBase[I64], op.properties["permutation"]).get_values())
    require(sorted(order) == list(range(len(order))), f"{order} is not a permutation")
    if order == sorted(order):
        return _as_result(op, source)
    *batch, rows, columns = range(len(order))
    require(order == [*batch, columns, rows], f"{order} moves more than the last two axes")
    is_plain = not batch and layout_of(source) == layout_of(result) == ND
    if is_plain and element_of(source).size in (2, 4):
        scenario = {"transpose_type": StringAttr("ND2ND_ONLY")}
        return _before(op, ConfusionTransposeOp.on([source], result, {**scenario}))
    return _as_result(op, _before(op, SwapAxesOp(source)))


def _add(op: Operation) -> SSAValue:
    return _before(op, AddOp.on(op.operands[:2], op.results[0].type))


def _cast(op: Operation) -> SSAValue:
    return _as_result(op, op.operands[0])


_CONVERSIONS = {
    "linalg.matmul": _matmul,
    "linalg.batch_matmul": _matmul,
    "linalg.transpose": _transpose,
    "linalg.add": _add,
}
