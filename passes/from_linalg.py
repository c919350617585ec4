"""From linalg on tensors to ascend operators.

Ops are matched by name, so a module without linalg never loads that dialect, and xDSL's own
definitions serve as well as those of `reader/xdsl_internals/linalg.py`.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, cast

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
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ascend_dialect.builder.patterns import insert_before, rewrite_once
from ascend_dialect.core.layout import ND, Order
from ascend_dialect.errors import CompileError
from ascend_dialect.interface.functions import functions_of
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
        conversions = ConvertMatmul(), ConvertTranspose(), ConvertAdd()
        names = [name for conversion in conversions for name in conversion.NAMES]
        for function in functions_of(op).values():
            body = (inner for block in function.body.blocks for inner in block.ops)
            if linalg_ops := [inner for inner in body if inner.dialect_name() == "linalg"]:
                _require_convertible(linalg_ops, names)
                rewrite_once(function, *conversions)
                rewrite_once(function, EraseUnusedScaffolding(), reverse=True)
                rewrite_once(function, ConvertCast(), RefuseFill())


def _require_convertible(ops: Sequence[Operation], names: Sequence[str]) -> None:
    for op in ops:
        if op.name not in names and op.name not in _SCAFFOLDING:
            notes = [f"the ops that convert are {', '.join(names)}"]
            if op.name == "linalg.generic":
                notes.append("mlir-opt --linalg-specialize-generic-ops recovers named ops")
            raise CompileError(f"cannot convert {op.name}", op, notes)


class Conversion(RewritePattern):
    """Replaces each op called one of `NAMES` by the value that `convert` builds."""

    NAMES: ClassVar[tuple[str, ...]]

    @abstractmethod
    def convert(self, op: Operation, rewriter: PatternRewriter) -> SSAValue:
        """May refuse by raising a `VerifyException`."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if op.name not in self.NAMES:
            return
        on_tensors = all(isinstance(v.type, TensorType) for v in (*op.operands, *op.results))
        try:
            require(on_tensors and len(op.results) == 1, "only the form on ranked tensors converts")
            value = self.convert(op, rewriter)
        except VerifyException as error:
            raise CompileError(f"cannot convert {op.name}: {error}", op) from None
        rewriter.replace(op, [], [value])


class ConvertMatmul(Conversion):
    NAMES = ("linalg.matmul", "linalg.batch_matmul")

    def convert(self, op: Operation, rewriter: PatternRewriter) -> SSAValue:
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
            value if found.endswith(wanted) else _insert(rewriter, op, SwapAxesOp(value))
            for value, found, wanted in operands
        ]
        result = op.results[0].type
        written = ND if layout_of(result).order is not Order.NZ else layout_of(result)
        product = BlockMmadOp.on(inputs, tensor_type(element_of(result), shape_of(result), written))
        value = _as_result(rewriter, op, _insert(rewriter, op, product))
        return (
            value
            if _is_zero(accumulator)
            else _insert(rewriter, op, AddOp.on([accumulator, value], result))
        )


class ConvertTranspose(Conversion):
    NAMES = ("linalg.transpose",)

    def convert(self, op: Operation, rewriter: PatternRewriter) -> SSAValue:
        source, result = op.operands[0], op.results[0].type
        order = list(cast(DenseArrayBase[I64], op.properties["permutation"]).get_values())
        require(sorted(order) == list(range(len(order))), f"{order} is not a permutation")
        if order == sorted(order):
            return _as_result(rewriter, op, source)
        *batch, rows, columns = range(len(order))
        require(order == [*batch, columns, rows], f"{order} moves more than the last two axes")
        is_plain = not batch and layout_of(source) == layout_of(result) == ND
        if is_plain and element_of(source).size in (2, 4):
            scenario = {"transpose_type": StringAttr("ND2ND_ONLY")}
            return _insert(rewriter, op, ConfusionTransposeOp.on([source], result, {**scenario}))
        return _as_result(rewriter, op, _insert(rewriter, op, SwapAxesOp(source)))


class ConvertAdd(Conversion):
    NAMES = ("linalg.add",)

    def convert(self, op: Operation, rewriter: PatternRewriter) -> SSAValue:
        return _insert(rewriter, op, AddOp.on(op.operands[:2], op.results[0].type))


class ConvertCast(Conversion):
    NAMES = ("tensor.cast",)

    def convert(self, op: Operation, rewriter: PatternRewriter) -> SSAValue:
        return _as_result(rewriter, op, op.operands[0])


class EraseUnusedScaffolding(RewritePattern):
    """Not left to DCE, as `linalg.fill` declares no effects."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if op.name in _SCAFFOLDING and op.results and op.results[0].first_use is None:
            rewriter.erase(op)


class RefuseFill(RewritePattern):
    """A fill that outlives the conversions is used as data, which no operator can make."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if op.name == "linalg.fill":
            note = "pass any other value as an argument"
            raise CompileError("linalg.fill can only clear an accumulator to zero", op, [note])


def _insert(rewriter: PatternRewriter, op: Operation, operator: Operator) -> SSAValue:
    """Insert `operator` before `op`. Its verifier then decides what can be converted."""
    insert_before(rewriter, op, operator, None).verify_()
    return operator.output


def _as_result(rewriter: PatternRewriter, op: Operation, value: SSAValue) -> SSAValue:
    """`value`, in the type of the result of `op`."""
    type = op.results[0].type
    return value if value.type == type else _insert(rewriter, op, ConvertLayoutOp.on([value], type))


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
