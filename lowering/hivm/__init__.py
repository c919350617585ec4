"""`-t hivm`: kernels as HIVM, the dialect that Huawei's AscendNPU-IR compiles for the 910B.

A matmul is exported from the grid stage, because HIVM has nothing below L1. A vector kernel is
exported with its buffers in UB, so it may also be at any later stage, or written by hand.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.printer import Printer
from xdsl.utils.target import Target

from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import A2, DEFAULT_CHIP
from ascend_dialect.interface.contract import KernelKind, kernels_of, kind_of
from ascend_dialect.interface.kernel_defaults import complete_handwritten
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.lowering.hivm.hosts import HOSTS, describe_hosts
from ascend_dialect.lowering.hivm.kernels import check_kind, entry_names, export_kernel, specialize
from ascend_dialect.lowering.hivm.prepare import lower_to_grid
from ascend_dialect.lowering.hivm.refusal import FROM_OPS, refuse
from ascend_dialect.lowering.hivm.vector import expand_transposes
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.lowering.prints import drop_prints
from ascend_dialect.ops.module_attrs import CHIP, chip_of, set_chip
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.passes.queues import LowerQueuesPass
from ascend_dialect.passes.tiling.tile_l1 import TileL1Pass
from ascend_dialect.reader.roles import make_roles_explicit


@dataclass(frozen=True)
class HivmTarget(Target):
    """Print each kernel as an HIVM device function, for `bishengir-compile`.

    The grid, the swizzle and the tiles in L1 and UB are kept; the vendor's compiler chooses the
    addresses and the flags. `chip`, `cores` and `pad_mode` are those of `ascend-lower`.
    """

    name = "hivm"

    chip: str | int | None = None
    cores: int | None = None
    pad_mode: str | None = None

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        Printer(stream=output).print_op(self.export(ctx, module))
        output.write("\n")

    def export(self, ctx: Context, module: ModuleOp) -> ModuleOp:
        """A new module of HIVM ops."""
        module = module.clone()
        make_roles_explicit(module)
        set_chip(module, None if self.chip is None else str(self.chip), self.cores)
        chip, stage = chip_of(module), stage_of(module)
        if chip.family is not A2:
            note = (
                f"only the 910B is supported: use -t 'hivm{{chip={DEFAULT_CHIP}}}' at the ops stage"
            )
            refuse(module, f"a module for {chip.name}", note)
        if stage is Stage.LOOPS:
            refuse(module, "the loops stage", FROM_OPS)
        drop_prints(module, "HIVM")
        if stage <= Stage.GRID:
            lower_to_grid(ctx, module, LowerPass(str(Stage.GRID), pad_mode=self.pad_mode))
        LowerQueuesPass().apply(ctx, module)
        complete_handwritten(module)
        for kernel in kernels_of(module):
            check_kind(kernel)
        hosts = describe_hosts(module)
        _keep_entries(module)
        _export_entries(ctx, module)
        module.attributes = {CHIP: StringAttr(chip.name), HOSTS: hosts}
        return module


def _keep_entries(module: ModuleOp) -> None:
    """Leave nothing but a copy of each kernel for each of its tiling keys."""
    entries: dict[str, FuncOp] = {}
    for kernel in kernels_of(module):
        for key, name in entry_names(kernel).items():
            if name in entries:
                raise CompileError(f"two kernels would be exported as @{name}", kernel)
            entries[name] = entry = kernel.clone()
            entry.sym_name = StringAttr(name)
            specialize(entry, key)
    body = module.body.block
    for op in list(body.ops):
        body.erase_op(op)
    body.add_ops(entries.values())


def _export_entries(ctx: Context, module: ModuleOp) -> None:
    for kernel in kernels_of(module):
        if kind_of(kernel) is KernelKind.CUBE:
            export_kernel(kernel)
    given = {op for op in module.walk() if isinstance(op, AllocOp)}
    TileL1Pass().apply(ctx, module)
    for kernel in kernels_of(module):
        expand_transposes(kernel)
        export_kernel(
            kernel, [op for op in kernel.walk() if isinstance(op, AllocOp) and op not in given]
        )
