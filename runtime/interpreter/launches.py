"""Running host functions and the kernels that they launch, one block after another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation

from ascend_dialect.errors import CompileError, KernelError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import KernelKind, kind_of
from ascend_dialect.interface.roles import WRITTEN_ROLES, Role
from ascend_dialect.ops.attributes import static_bytes
from ascend_dialect.ops.structure.launch import LaunchOp
from ascend_dialect.runtime.codegen.compiler import Compiler
from ascend_dialect.runtime.interpreter.checks.aliases import Aliases, neighbours_in
from ascend_dialect.runtime.interpreter.checks.events import Indices, Place
from ascend_dialect.runtime.interpreter.checks.reports import value_name
from ascend_dialect.runtime.interpreter.checks.shadow import Shadow
from ascend_dialect.runtime.interpreter.machine import Core, Grid, Run
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory, Root
from ascend_dialect.runtime.interpreter.ops.buffers import static_view
from ascend_dialect.runtime.interpreter.ops.flags import check_flags_cleared
from ascend_dialect.runtime.interpreter.ops.plugin import AscendOps, runs_in_order
from ascend_dialect.runtime.interpreter.ops.queues import check_tensors_returned
from ascend_dialect.runtime.program import Program


def whole_buffer(run: Run, memory: Memory, op: Operation, is_read_only: bool) -> Buffer:
    """All of an allocation in GM, before a function's argument gives it a name and a type."""
    memories = [memory] * run.chip.family.vector_cores_per_core
    return Buffer(Root("", op, 0, is_read_only), memories, 0, len(memory.data), None)


def _as_parameter(
    buffer: Buffer, parameter: BlockArgument, function: FuncOp, is_read_only: bool
) -> Buffer:
    name = value_name(parameter, f"argument {parameter.index}")
    size = static_bytes(parameter)
    if size is not None and size > buffer.size:
        message = f"{name} of @{function.sym_name.data} needs {size} bytes, but has {buffer.size}"
        raise KernelError("bounds", message, function)
    root = Root(name, function, buffer.start, is_read_only)
    size = buffer.size if size is None else size
    return Buffer(root, buffer.memories, buffer.start, size, static_view(parameter.type))


def _overlap(x: Buffer, y: Buffer) -> bool:
    is_near = max(x.start, y.start) < min(x.start + x.size, y.start + y.size)
    return is_near and x.memories[0] is y.memories[0]


class Launcher:
    """Compiles each function of a program when it is first run."""

    def __init__(self, program: Program, check: bool, counts_steps: bool) -> None:
        self._program, self._check, self._counts_steps = program, check, counts_steps
        self._compiled: dict[FuncOp, Compiler] = {}

    def _code(self, function: FuncOp) -> Compiler:
        if function not in self._compiled:
            program = self._program
            ops = AscendOps(function, program.chip, self._check, self._launch)
            self._compiled[function] = Compiler(
                function, program.functions, [ops], self._counts_steps
            )
        return self._compiled[function]

    def run_host(
        self, run: Run, host: FuncOp, buffers: Sequence[Buffer], sizes: Sequence[int]
    ) -> None:
        parameters = [
            _as_parameter(buffer, parameter, host, buffer.root.is_read_only)
            for buffer, parameter in zip(buffers, host.args)
        ]
        self._code(host)(Core(run, Grid(), Place("host")), *parameters, *sizes)

    def _launch(
        self,
        op: LaunchOp,
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        sizes: Sequence[int],
    ) -> None:
        program, name = self._program, op.kernel_name
        launch, contract = program.launch_of(name, sizes), program.contract(name)
        if launch.tiling_key not in contract.keys:
            message = f"the tiling function chose key {launch.tiling_key}, which the kernel lacks"
            raise KernelError("bounds", message, op)
        data = Memory(Space.GM, np.frombuffer(launch.tiling_data, np.uint8))
        arguments: list[Buffer | int] = contract.launch_arguments(
            op,
            buffers,
            launch.tiling_fields.values(),
            tiling=lambda: whole_buffer(core.run, data, op, is_read_only=True),
        )
        workspace = dict(zip((a.role for a in contract.arguments), arguments)).get(Role.WORKSPACE)
        if isinstance(workspace, Buffer) and workspace.size < (needed := launch.workspace_bytes):
            message = f"the workspace has {workspace.size} bytes, but the kernel needs {needed}"
            raise KernelError("bounds", message, op)
        grid = launch.blocks, launch.threads or 0, launch.tiling_key
        self.run_kernel(core.run, program.functions[name], arguments, *grid)

    def run_kernel(
        self,
        run: Run,
        kernel: FuncOp,
        arguments: Sequence[Buffer | int | None],
        blocks: int,
        threads: int,
        key: int,
    ) -> None:
        code, parameters = self._code(kernel), self._parameters(kernel, arguments)
        written = {
            p.memories[0] for p in parameters if isinstance(p, Buffer) and not p.root.is_read_only
        }
        for memory in written if run.check else ():
            memory.shadow = Shadow(len(memory.data), is_shared=True)
        neighbours = neighbours_in(kernel)
        for core in _cores(run, kind_of(kernel), Grid(blocks, threads, key, runs_in_order(kernel))):
            run.poison_on_chip()
            run.aliases = Aliases(neighbours) if neighbours else None
            code(core, *parameters)
            for member in (core, *core.partners):
                check_flags_cleared(member)
                check_tensors_returned(member)
        for memory in written:
            memory.shadow = None
        for memory in run.release_on_chip():
            memory.release()

    def _parameters(
        self, kernel: FuncOp, arguments: Sequence[Buffer | int | None]
    ) -> list[Buffer | int]:
        roles = [
            argument.role for argument in self._program.contract(kernel.sym_name.data).arguments
        ]
        outputs = [
            x
            for x, role in zip(arguments, roles)
            if role in WRITTEN_ROLES and isinstance(x, Buffer)
        ]
        parameters: list[Buffer | int] = []
        if len(arguments) != len(kernel.args):
            raise CompileError("this kernel's contract does not list all its arguments", kernel)
        for value, parameter in zip(arguments, kernel.args):
            if value is None or isinstance(value, Buffer) != (parameter.type.name == "memref"):
                raise CompileError(
                    "the roles in this kernel's contract do not suit its arguments", kernel
                )
            if isinstance(value, Buffer):
                # An input that is updated in place can take part in races.
                is_input = not any(_overlap(value, output) for output in outputs)
                value = _as_parameter(value, parameter, kernel, value.root.is_read_only or is_input)
            parameters.append(value)
        return parameters


def _cores(run: Run, kind: KernelKind, grid: Grid) -> Iterator[Core]:
    """The core of each block, or each SIMT thread, made just before it runs."""
    for block in range(grid.blocks):
        if kind is KernelKind.SIMT:
            for thread in range(grid.threads):
                yield Core(run, grid, Place("thread", block, thread, len(run.log)))
        elif kind is KernelKind.MIX:
            halves, start = run.chip.family.vector_cores_per_core, len(run.log)
            cube = Core(run, grid, Place("cube", block, None, start), 0, 1 + halves)
            cube.partners = [
                Core(run, grid, Place("vector", block, half, start), 1 + half, 1 + halves)
                for half in range(halves)
            ]
            for core in cube.partners:
                core.partners = [cube]
            yield cube
        else:
            yield Core(run, grid, Place(kind.value, block, None, len(run.log)))
