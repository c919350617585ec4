"""`-t ascendc`: a module as Ascend C, in one file or as an msOpGen project.

`cpp.py` is the text. `body.py` writes scalars and control flow, `statements.py` adds what a core
runs, and `calls.py` fills in each instruction's own spelling. `program.py` and `project.py` put
kernels and host code together.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.target import Target

from ascend_dialect.errors import CompileError, InputError, unknown_name
from ascend_dialect.interface.contract import kernels_of
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.interface.kernel_defaults import complete_handwritten
from ascend_dialect.interface.signature import SIGNATURE
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.lowering.ascendc.analysis import yielded
from ascend_dialect.lowering.ascendc.folder import write_folder
from ascend_dialect.lowering.ascendc.operators import operators_of
from ascend_dialect.lowering.ascendc.program import write_program
from ascend_dialect.lowering.ascendc.project import project_files
from ascend_dialect.lowering.ascendc.refusal import refuse
from ascend_dialect.lowering.pipeline import lower

__all__ = ["AscendCTarget"]


@dataclass(frozen=True)
class AscendCTarget(Target):
    """Print Ascend C: the kernels, their tiling, and a `main` that runs on `.bin` files.

    With `project`, write an msOpGen project to that folder instead, and print its files' paths.
    `entry` names the function that `main` runs, or the only one that becomes operators. The other
    options are those of `ascend-lower`.
    """

    name = "ascendc"

    chip: str | int | None = None
    cores: int | None = None
    pad_mode: str | None = None
    entry: str | None = None
    project: str | None = None

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        module = self._lowered(module)
        hosts = {name: f for name, f in functions_of(module).items() if SIGNATURE in f.attributes}
        if self.entry is not None and self.entry not in hosts:
            raise CompileError(unknown_name("function", self.entry, hosts), module)
        chosen = [host for name, host in hosts.items() if self.entry in (None, name)]
        if self.project is None:
            others = [host for host in hosts.values() if host not in chosen]
            output.write(write_program(module, [*chosen, *others]))
            return
        if self.project == "":
            raise InputError("project needs the name of a folder")
        if not chosen:
            note = "an operator needs static buffers and no tiling data, or a function on tensors"
            refuse(module, "a project for kernels that have no tiling function", note)
        folder, files = Path(self.project), project_files(operators_of(module, chosen))
        write_folder(folder, files)
        output.writelines(f"{folder / name}\n" for name in files)

    def _lowered(self, module: ModuleOp) -> ModuleOp:
        if stage_of(module) is Stage.LOOPS:
            refuse(module, "the loops stage", "write it from an earlier stage instead")
        chip = None if self.chip is None else str(self.chip)
        module = lower(module, str(Stage.INSTRUCTIONS), chip, self.cores, pad_mode=self.pad_mode)
        complete_handwritten(module)
        functions = functions_of(module)
        if not kernels_of(module) and not any(
            SIGNATURE in f.attributes for f in functions.values()
        ):
            refuse(module, "a module that has no kernel")
        for function in functions.values():
            _inline_calls(function, functions, ())
        return module


def _inline_calls(
    function: FuncOp, functions: dict[str, FuncOp], callers: tuple[FuncOp, ...]
) -> None:
    """A function on scalars may serve both the host and a core, which C++ keeps apart."""
    for call in [op for op in function.walk() if isinstance(op, CallOp)]:
        callee = functions.get(call.callee.string_value())
        if callee is None or callee in (function, *callers) or len(callee.body.blocks) > 1:
            refuse(call, "a call to a function that is recursive, or is not one block")
        _inline_calls(callee, functions, (function, *callers))
        copy = callee.clone()
        block = copy.body.block
        for parameter, argument in zip(block.args, call.operands):
            parameter.replace_all_uses_with(argument)
        results = list(yielded(copy))
        assert block.last_op is not None
        Rewriter.erase_op(block.last_op)
        Rewriter.inline_block(block, InsertPoint.before(call))
        Rewriter.replace_op(call, [], results)
