"""From an operator on one tile to on-chip buffers, copies and arithmetic."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ascend_dialect.builder.cleanup import tidy
from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.builder.patterns import rewrite_once
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import CoreKind
from ascend_dialect.interface.contract import KERNEL, core_of
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.structure.tiles import ZeroPaddingOp
from ascend_dialect.passes.generalize import Generalize
from ascend_dialect.passes.preconditions import pass_for_operators
from ascend_dialect.passes.tiling import expand
from ascend_dialect.passes.tiling.staging import Staging
from ascend_dialect.passes.tiling.vendor_transpose import expand_with_scratch


@dataclass(frozen=True)
class TileL1Pass(ModulePass):
    """Take each operator of a kernel through the on-chip memories, in pieces that fit them.

    A matmul goes through L1 and L0, and everything else through UB, all double-buffered.
    ConfusionTranspose scenarios 1-6 are strided copies, unless `transpose_scratch` asks for the
    vendor's two transposes through at most that many bytes of scratch.
    """

    name = "ascend-tile-l1"

    transpose_scratch: int | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op).values():
            operators = [o for o in function.walk() if is_on_gm(o)]
            if not operators:
                continue
            if KERNEL not in function.attributes:
                missing = pass_for_operators(function)
                message = f"{self.name} works on kernels; run {missing} first"
                raise CompileError(message, operators[0])
            for operator in operators:
                _check_core(operator)
            rewrite_once(function, Generalize())
            emit = Emitter.inside(function)
            for operator in [o for o in function.walk() if is_on_gm(o)]:
                self._expand(operator, emit)
            tidy(function)

    def _expand(self, op: Operation, emit: Emitter) -> None:
        staging = Staging(emit, op)
        has_heads = isinstance(op, ConfusionTransposeOp) and op.scenario.has_heads
        if has_heads and self.transpose_scratch is not None:
            expand_with_scratch(staging, op, self.transpose_scratch)
        else:
            expand(staging, op)
        staging.finish()
        Rewriter.erase_op(op)


def _check_core(op: Operation) -> None:
    needed = CoreKind.CUBE if isinstance(op, AttentionOp | MatmulOperator) else CoreKind.VECTOR
    if core_of(op) is not needed:
        raise CompileError(f"{op.name} needs a {needed.value} core", op)


def is_on_gm(op: Operation) -> bool:
    """Whether `op` is still to be taken through the on-chip memories."""
    is_in_ub = isinstance(op, ConfusionTransposeOp) and op.is_in_ub
    return isinstance(op, Operator | ZeroPaddingOp) and not is_in_ub
