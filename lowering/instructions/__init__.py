"""From copies of whole tiles to the instructions that make them."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ascend_dialect.builder.cleanup import tidy
from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.builder.legal_forms import legalise_types
from ascend_dialect.builder.runs import line_axis
from ascend_dialect.core.index import ceil_div
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.lowering.instructions import cube, dma, transposes
from ascend_dialect.lowering.instructions.tiles import Copy, Tile
from ascend_dialect.ops.attributes import element_of, layout_of, space_of
from ascend_dialect.ops.instructions.dma import InitConstOp
from ascend_dialect.ops.instructions.fixpipe import FixpipeOp
from ascend_dialect.ops.instructions.moves import DuplicateOp
from ascend_dialect.ops.instructions.vector import VectorCastOp
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.structure.tiles import CopyOp, ZeroOp
from ascend_dialect.passes.preconditions import pass_for_operators
from ascend_dialect.passes.tiling.tile_l1 import is_on_gm


@dataclass(frozen=True)
class ConvertToInstructionsPass(ModulePass):
    """Turn each `ascend.copy`, `ascend.zero` and ConfusionTranspose in UB into instructions.

    A copy is split where a count or a stride would not fit its field. With `saturate`, rounding to
    f16 or bf16 clamps overflow to the largest finite value and turns NaN into 0.
    """

    name = "convert-ascend-to-instructions"

    saturate: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op).values():
            self._require_tiled(function)
            tile_ops = [
                o for o in function.walk() if isinstance(o, CopyOp | ZeroOp | ConfusionTransposeOp)
            ]
            if tile_ops:
                emit = Emitter.inside(function)
                for tile_op in tile_ops:
                    emit.move_before(tile_op)
                    _convert(emit, tile_op)
                    Rewriter.erase_op(tile_op)
                legalise_types(function)
                tidy(function)
            if self.saturate:
                _saturate(function)

    def _require_tiled(self, function: FuncOp) -> None:
        for op in filter(is_on_gm, function.walk()):
            missing = pass_for_operators(function)
            raise CompileError(f"{self.name} works on tiles on chip; run {missing} first", op)


def _convert(emit: Emitter, op: Operation) -> None:
    if isinstance(op, ConfusionTransposeOp):
        return transposes.permute_in_ub(emit, op)
    if isinstance(op, ZeroOp):
        count = layout_of(op.buffer).capacity(emit.view(op.buffer).shape)
        if space_of(op.buffer) is Space.UB:
            emit.instruction(DuplicateOp, op.buffer, count=count)
        else:
            emit.instruction(
                InitConstOp, op.buffer, blocks=ceil_div(count, element_of(op.buffer).c0)
            )
        return
    assert isinstance(op, CopyOp)
    to, source = Tile.of(emit, op.destination), Tile.of(emit, op.source)
    copy = Copy(emit, op, chip_of(op), to if op.transposed is None else to.transposed(), source)
    match source.space, to.space:
        case Space.L0C, _:
            cube.fixpipe(copy, relu=op.relu is not None)
        case _, Space.L0A | Space.L0B:
            cube.load(copy)
        case _, Space.BT | Space.FB:
            copy.require(False, "write ascend.load_bias or ascend.load_scales to fill that memory")
        case Space.GM, Space.L1:
            dma.into_l1(copy)
        case Space.UB, Space.UB if line_axis(copy.to.view) != line_axis(source.view):
            transposes.transpose_tile(copy)
        case _:
            dma.strided(copy, in_runs=op.in_runs is not None)


def _saturate(function: FuncOp) -> None:
    for op in function.walk():
        if not isinstance(op, FixpipeOp | VectorCastOp) or "saturate" in op.modes:
            continue
        if op.elements[0].size == 2 and op.elements[0].is_float:
            op.mode_names = ArrayAttr(map(StringAttr, (*op.modes, "saturate")))
