"""The four stages, and which one a module has reached."""

from __future__ import annotations

from enum import IntEnum

from xdsl.dialects.builtin import MemRefType, ModuleOp, TensorType
from xdsl.dialects.func import FuncOp

from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.interface.contract import IN_ORDER, KERNEL, KernelKind, kind_of
from ascend_dialect.interface.functions import functions_of, works_on_tensors
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp

LOWERED = "ascend.lowered"
"""On a function that `convert-ascend-to-loops` made."""


class Stage(IntEnum):
    OPS = 0
    GRID = 1
    INSTRUCTIONS = 2
    LOOPS = 3

    @staticmethod
    def named(name: str) -> Stage:
        if str(name).upper() not in Stage.__members__:
            raise CompileError(unknown_name("stage", str(name), map(str, Stage)))
        return Stage[name.upper()]

    def __str__(self) -> str:
        return self.name.lower()


def stage_of(module: ModuleOp) -> Stage:
    """The earliest stage of any function. A stage counts from the first of its passes."""
    stages = (_stage_of(function) for function in functions_of(module).values())
    return min((stage for stage in stages if stage is not None), default=Stage.OPS)


def _stage_of(function: FuncOp) -> Stage | None:
    if works_on_tensors(function):
        return Stage.OPS
    if LOWERED in function.attributes:
        return Stage.LOOPS
    # A SIMT thread has no tiles, so its kernel looks the same at both stages but for this.
    if {KERNEL, IN_ORDER} <= function.attributes.keys() and kind_of(function) is KernelKind.SIMT:
        return Stage.GRID
    for op in function.walk():
        if op.dialect_name() == "linalg" or any(isinstance(t, TensorType) for t in op.result_types):
            return Stage.OPS
        if isinstance(op, Operator) and not (isinstance(op, ConfusionTransposeOp) and op.is_in_ub):
            return Stage.GRID
    takes_buffers = any(isinstance(type, MemRefType) for type in function.function_type.inputs)
    return Stage.INSTRUCTIONS if takes_buffers else None
