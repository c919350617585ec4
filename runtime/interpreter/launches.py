"""Running host functions and the kernels that they launch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TypeVar

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument

from ascend_dialect.builder.walks import function_of
from ascend_dialect.errors import CompileError, KernelError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import kind_of
from ascend_dialect.interface.roles import WRITTEN_ROLES, Role
from ascend_dialect.ops.attributes import static_bytes
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.structure.launch import LaunchOp
from ascend_dialect.runtime.codegen.compiler import Compiler
from ascend_dialect.runtime.interpreter.checks.events import HOST, Indices
from ascend_dialect.runtime.interpreter.checks.launch_speller import LaunchSpeller
from ascend_dialect.runtime.interpreter.machine import Core, Grid
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory, Root
from ascend_dialect.runtime.interpreter.ops.buffers import static_view
from ascend_dialect.runtime.interpreter.ops.plugin import AscendOps, runs_in_order
from ascend_dialect.runtime.interpreter.simulator import Simulator
from ascend_dialect.runtime.interpreter.turns import TurnTakingKernel, takes_turns
from ascend_dialect.runtime.program import Program

Code = TypeVar("Code")


class Host(Core):
    """Runs a host function, whose launches go to `simulator`."""

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator.run, Grid(), HOST)
        self.simulator = simulator


def _as_parameter(
    buffer: Buffer, parameter: BlockArgument, function: FuncOp, is_read_only: bool
) -> Buffer:
    name = value_name(parameter, f"argument {parameter.index}")
    size = static_bytes(parameter)
    if size is not None and size > buffer.size:
        message = f"{name} of @{function.sym_name.data} needs {size} bytes, but has {buffer.size}"
        raise KernelError("bounds", message, function)
    size = buffer.size if size is None else size
    root = Root(name, function, buffer.start, size, is_read_only)
    return Buffer(root, buffer.memories, buffer.start, size, static_view(parameter.type))


def _overlap(x: Buffer, y: Buffer) -> bool:
    is_near = max(x.start, y.start) < min(x.start + x.size, y.start + y.size)
    return is_near and x.memories[0] is y.memories[0]


def _launch_counts(host: FuncOp) -> Counter[str]:
    return Counter(op.kernel_name for op in host.walk() if isinstance(op, LaunchOp))


class Launcher:
    """Compiles each function of a program when it is first run."""

    def __init__(self, program: Program, check: bool, record: bool, counts_steps: bool) -> None:
        self._record = record
        self._program, self._check, self._counts_steps = program, check, counts_steps
        self._code = cache(partial(self._compile, Compiler))
        self._code_in_turns = cache(partial(self._compile, TurnTakingKernel))
        self._takes_turns = cache(takes_turns)
        self._launch_counts = cache(_launch_counts)

    def _compile(self, compiler: Callable[..., Code], function: FuncOp) -> Code:
        program = self._program
        ops = AscendOps(function, program.chip, self._check, self._record, self._launch)
        return compiler(function, program.functions, [ops], self._counts_steps)

    def run_host(
        self, simulator: Simulator, host: FuncOp, buffers: Sequence[Buffer], sizes: Sequence[int]
    ) -> None:
        parameters = [
            _as_parameter(buffer, parameter, host, buffer.root.is_read_only)
            for buffer, parameter in zip(buffers, host.args)
        ]
        self._code(host)(Host(simulator), *parameters, *sizes)

    def _launch(
        self,
        op: LaunchOp,
        host: Host,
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
            tiling=lambda: host.simulator.map(data, read_only=True),
        )
        workspace = dict(zip((a.role for a in contract.arguments), arguments)).get(Role.WORKSPACE)
        if isinstance(workspace, Buffer) and workspace.size < (needed := launch.workspace_bytes):
            message = f"the workspace has {workspace.size} bytes, but the kernel needs {needed}"
            raise KernelError("bounds", message, op)
        grid = launch.blocks, launch.threads or 0, launch.tiling_key
        kernel, run = program.functions[name], host.simulator.run
        is_shared = self._launch_counts(function_of(op))[name] > 1
        outer, run.speller = run.speller, LaunchSpeller(op, kernel, is_shared)
        try:
            self.run_kernel(host.simulator, kernel, arguments, *grid)
        finally:
            run.speller = outer

    def run_kernel(
        self,
        simulator: Simulator,
        kernel: FuncOp,
        arguments: Sequence[Buffer | int | None],
        blocks: int,
        threads: int,
        key: int,
    ) -> None:
        code = (self._code_in_turns if self._takes_turns(kernel) else self._code)(kernel)
        parameters = self._parameters(kernel, arguments)
        kind, in_order = kind_of(kernel), runs_in_order(kernel)
        with simulator.launch(
            kernel, kind, blocks, threads=threads, key=key, in_order=in_order
        ) as launch:
            if isinstance(code, TurnTakingKernel):
                try:
                    code.run(launch, parameters)
                except KernelError as error:
                    # The other blocks would only wait for this one.
                    launch.abandon(error, *launch.running)
                return
            for block in launch:
                try:
                    code(block.core, *parameters)
                except KernelError as error:
                    launch.abandon(error, block)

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
