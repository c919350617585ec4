"""The whole pipeline, in order. Each pass leaves alone what is already past it."""

from __future__ import annotations

from dataclasses import dataclass, fields
from importlib import import_module
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.interface.shared_buffers import mark_shared_buffers
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.ops.module_attrs import set_chip
from ascend_dialect.reader.context import make_context
from ascend_dialect.reader.modules import verified_copy
from ascend_dialect.reader.roles import make_roles_explicit
from ascend_dialect.reader.verification import verify

PASSES: dict[str, tuple[Stage, str]] = {
    "ascend-inline": (Stage.OPS, "passes.inline:InlinePass"),
    "convert-linalg-to-ascend": (Stage.OPS, "passes.from_linalg:ConvertLinalgToAscendPass"),
    "convert-tensor-to-ascend": (Stage.OPS, "passes.from_tensor:ConvertTensorToAscendPass"),
    "convert-arith-to-ascend": (Stage.OPS, "passes.from_arith:ConvertArithToAscendPass"),
    "ascend-fold-dims": (Stage.GRID, "passes.tensor.fold_dims:FoldDimsPass"),
    "ascend-fold-layouts": (Stage.GRID, "passes.tensor.fold_layouts:FoldLayoutsPass"),
    "ascend-fuse-dequant": (Stage.GRID, "passes.tensor.fuse_dequant:FuseDequantPass"),
    "ascend-fuse-rows": (Stage.GRID, "passes.tensor.fusion.rows:FuseRowsPass"),
    "ascend-fuse-epilogues": (Stage.GRID, "passes.tensor.fusion.epilogues:FuseEpiloguesPass"),
    "ascend-split-k": (Stage.GRID, "passes.tensor.split_k:SplitKPass"),
    "ascend-split-keys": (Stage.GRID, "passes.tensor.split_keys:SplitKeysPass"),
    "ascend-pad": (Stage.GRID, "passes.tensor.pad:PadPass"),
    "ascend-bufferize": (Stage.GRID, "passes.memory.bufferize:BufferizePass"),
    "ascend-tile-grid": (Stage.GRID, "passes.tiling.tile_grid:TileGridPass"),
    "ascend-lower-queues": (Stage.INSTRUCTIONS, "passes.queues:LowerQueuesPass"),
    "ascend-tile-l1": (Stage.INSTRUCTIONS, "passes.tiling.tile_l1:TileL1Pass"),
    "convert-ascend-to-instructions": (
        Stage.INSTRUCTIONS,
        "lowering.instructions:ConvertToInstructionsPass",
    ),
    "ascend-plan-memory": (Stage.INSTRUCTIONS, "passes.memory.plan_memory:PlanMemoryPass"),
    "ascend-insert-sync": (Stage.INSTRUCTIONS, "passes.sync:InsertSyncPass"),
    "convert-ascend-to-loops": (Stage.LOOPS, "lowering.loops:ConvertToLoopsPass"),
}
"""Each pass with the stage that it works towards. They are imported only when used."""


def pass_named(name: str) -> type[ModulePass]:
    module, _, attribute = PASSES[name][1].partition(":")
    return getattr(import_module(f"ascend_dialect.{module}"), attribute)


@dataclass(frozen=True)
class LowerPass(ModulePass):
    """Run the pipeline from whatever stage the module is at, up to stage `to`.

    `chip` and `cores` override the module's attributes. Every other option goes to the pass that
    has one of that name. A hand-written kernel keeps its own flags, right or wrong.
    """

    name = "ascend-lower"

    to: str = "loops"
    chip: str | int | None = None
    cores: int | None = None
    pad_mode: str | None = None
    shape_flag_bit: int | None = None
    transpose_scratch: int | None = None
    saturate: bool | None = None
    vector_width: int | None = None
    fusion: str | None = None
    share_kernels: bool | None = None

    def prepare(self, module: ModuleOp) -> list[ModulePass]:
        """Apply `chip` and `cores`, and list the passes that `module` still needs."""
        target, reached = Stage.named(self.to), stage_of(module)
        if target < reached:
            message = f"this module is already at the {reached} stage, past {target}"
            raise CompileError(message, module)
        make_roles_explicit(module)
        set_chip(module, None if self.chip is None else str(self.chip), self.cores)
        options = {f.name: v for f in fields(self) if (v := getattr(self, f.name)) is not None}
        options["only_in_order"] = True
        kinds = [
            pass_named(name) for name, (stage, _) in PASSES.items() if reached <= stage <= target
        ]
        return [
            kind(**{f.name: options[f.name] for f in fields(kind) if f.name in options})
            for kind in kinds
        ]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for step in self.prepare(op):
            step.apply(ctx, op)


class LowerWithoutSync(LowerPass):
    """For an engine that needs only the `loops` stage, which drops every flag and barrier."""

    def prepare(self, module: ModuleOp) -> list[ModulePass]:
        steps = super().prepare(module)
        # The pass that is left out would do this first.
        mark_shared_buffers(module)
        return [step for step in steps if step.name != "ascend-insert-sync"]


def lower(
    module: ModuleOp,
    to: str = "loops",
    chip: str | None = None,
    cores: int | None = None,
    **options: Any,
) -> ModuleOp:
    """A copy of `module` at stage `to`. `options` are those of `ascend-lower`."""
    known = [field.name for field in fields(LowerPass)]
    for name in options:
        if name not in known:
            raise CompileError(unknown_name("option", name, known))
    lowered = verified_copy(module)
    LowerPass(to, chip, cores, **options).apply(make_context(), lowered)
    # An edited kernel may be valid, and yet lower to ops that its kind cannot hold.
    if stage_of(module) is not Stage.OPS:
        verify(lowered)
    return lowered
