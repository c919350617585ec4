"""A module made ready to run, and the launches that a call of it makes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import Expr, known
from ascend_dialect.errors import CompileError, InputError, unknown_name
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.interface.contract import (
    KERNEL,
    LAUNCH_VALUES,
    Contract,
    KernelKind,
    LaunchValues,
    aliases_of,
    kind_of,
)
from ascend_dialect.interface.functions import functions_of, is_public, works_on_tensors
from ascend_dialect.interface.kernel_defaults import complete_handwritten
from ascend_dialect.interface.signature import SIGNATURE, Signature, Sizes, evaluate
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.lowering.pipeline import LowerPass, lower
from ascend_dialect.ops.attributes import space_of
from ascend_dialect.ops.base import require, require_buffer
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.structure.launch import LaunchOp
from ascend_dialect.reader.context import make_context
from ascend_dialect.reader.modules import verified_copy

_LOWER_FIRST = 'lower the module first, as with lower(module, to="instructions")'


@dataclass(frozen=True)
class Launch:
    """What the host's tiling function chose for one launch."""

    kernel: str
    blocks: int
    threads: int | None
    """In each block; None unless the kernel is SIMT."""
    tiling_key: int
    tiling_data: bytes
    workspace_bytes: int = 0
    """Of the kernel's own workspace argument."""
    tiling_fields: Mapping[str, Any] = field(default_factory=dict[str, Any], compare=False)
    """`tiling_data` by name. For a SIMT kernel these are its scalar arguments."""


@dataclass(frozen=True)
class Plan:
    workspace_bytes: int
    """For the whole call: each kernel's own, and the tensors that pass between kernels."""
    launches: tuple[Launch, ...]
    """One in a loop is listed once."""


def check_grid(chip: Chip, kernel: FuncOp, blocks: int, threads: int | None) -> None:
    family, name = chip.family, kernel.sym_name.data
    for what, count, most in (
        ("blocks", blocks, family.max_blocks),
        ("threads in a block", threads or 0, family.max_threads),
    ):
        if not 0 <= count <= most:
            raise InputError(f"@{name} cannot run {count} {what}; the limit is {most}", kernel)


class Program:
    """A private, verified copy of a module, in which every kernel has its contract."""

    def __init__(self, module: ModuleOp, lowering: LowerPass | None = None) -> None:
        self.module = verified_copy(module)
        if lowering is not None:
            lowering.apply(make_context(), self.module)
        elif stage_of(self.module) is Stage.OPS:
            LowerPass(to=str(Stage.OPS)).apply(make_context(), self.module)
        complete_handwritten(self.module)
        self.chip = chip_of(self.module)
        self.functions = functions_of(self.module)
        self._signatures: dict[str, Signature] = {}
        self._contracts: dict[str, Contract] = {}
        self._tilings: dict[str, Callable[..., Sequence[int]]] = {}

    @cached_property
    def entries(self) -> list[str]:
        """The functions that can be called."""
        return [
            name
            for name, function in self.functions.items()
            if SIGNATURE in function.attributes or works_on_tensors(function)
        ]

    @property
    def default_entries(self) -> list[str]:
        """Those that a command takes if it is told none: the public ones, or else all."""
        return [name for name in self.entries if is_public(self.functions[name])] or self.entries

    @cached_property
    def kernels(self) -> list[str]:
        return [name for name, function in self.functions.items() if KERNEL in function.attributes]

    def signature(self, name: str) -> Signature:
        if name not in self._signatures:
            self._signatures[name] = self._read_signature(name)
        return self._signatures[name]

    def _read_signature(self, name: str) -> Signature:
        if name in self.kernels:
            note = "launch() runs a kernel on byte buffers"
            raise InputError(f"@{name} is a kernel, not a function to call", notes=[note])
        if name in self.functions and name not in self.entries:
            message = f"@{name} neither works on tensors nor launches a kernel, so it cannot be run"
            raise CompileError(message, self.functions[name])
        if name not in self.entries:
            raise InputError(unknown_name("function", str(name), self.entries))
        function = self.functions[name]
        if works_on_tensors(function):
            return TensorProgram.of(function).signature
        signature = Signature.recorded(function)
        buffers = len(signature.inputs) + len(signature.results) + 1
        buffers += bool(signature.data_dependent)
        expected = [False] * buffers + [True] * len(signature.symbols)
        if [isinstance(value.type, IndexType) for value in function.args] != expected:
            message = f"by its {SIGNATURE}, @{name} must take {buffers} buffers"
            raise CompileError(f"{message} and then {len(signature.symbols)} sizes", function)
        for value in function.args[:buffers]:
            try:
                require_buffer(value, "it")
                require(space_of(value) is Space.GM, "it must be in GM")
            except VerifyException as error:
                raise CompileError(
                    f"argument {value.index} of @{name}: {error}", function
                ) from None
        return signature

    def kernel_named(self, name: str) -> FuncOp:
        """A kernel, by its name or an alias, or by that of a function which launches no other."""
        if name in self.entries:
            if works_on_tensors(self.functions[name]):
                raise InputError(f"@{name} has no kernel yet", notes=[_LOWER_FIRST])
            launched = list(dict.fromkeys(self.signature(name).kernels))
            if (count := len(self.signature(name).kernels)) != 1:
                choice = f"; choose from {', '.join(launched)}" if launched else ""
                raise InputError(f"@{name} launches {count} kernels{choice}")
            name = launched[0]
        if name not in self.kernels:
            for kernel in map(self.functions.__getitem__, self.kernels):
                if name in aliases_of(kernel):
                    return kernel
            if any(map(works_on_tensors, self.functions.values())):
                raise InputError(f"there is no kernel @{name} yet", notes=[_LOWER_FIRST])
            raise InputError(unknown_name("kernel", str(name), self.kernels))
        return self.functions[name]

    def contract(self, kernel: str) -> Contract:
        if kernel not in self._contracts:
            self._contracts[kernel] = Contract.recorded(self.functions[kernel])
        return self._contracts[kernel]

    def launch_of(self, kernel: str, sizes: Sequence[int]) -> Launch:
        """Run the kernel's tiling function."""
        function, struct = self.functions[kernel], self.contract(kernel).tiling_data
        values = LaunchValues.of(self._tiling(kernel, len(sizes))(*sizes))
        threads = values.threads if kind_of(function) is KernelKind.SIMT else None
        check_grid(self.chip, function, values.blocks, threads)
        data = struct.pack(values.fields)
        return Launch(
            kernel, values.blocks, threads, values.key, data, values.workspace, struct.unpack(data)
        )

    def _tiling(self, kernel: str, sizes: int) -> Callable[..., Sequence[int]]:
        from ascend_dialect.runtime.codegen.compiler import compile_arithmetic

        contract = self.contract(kernel)
        function = self.functions.get(contract.tiling_function or "")
        results = len(LAUNCH_VALUES) + len(list(contract.tiling_data.scalars()))
        expected = [[IndexType()] * count for count in (sizes, results)]
        types = None if function is None else function.function_type
        if function is None or types is None or [[*types.inputs], [*types.outputs]] != expected:
            message = f"@{kernel} needs a tiling function from {sizes} indices to {results}"
            raise CompileError(message, self.functions[kernel])
        if kernel not in self._tilings:
            self._tilings[kernel] = compile_arithmetic(function)
        return self._tilings[kernel]

    @cached_property
    def _tiled(self) -> Program:
        return Program(lower(self.module, to=str(Stage.GRID)))

    def plan(self, name: str, shapes: Sequence[Sequence[int]]) -> Plan:
        """For inputs of these logical shapes. Operators on tensors are tiled first."""
        signature = self.signature(name)
        if works_on_tensors(self.functions[name]):
            return self._tiled.plan(name, shapes)
        sizes: Sizes = signature.bind(shapes)
        for kernel in signature.kernels:
            if kernel not in self.kernels:
                message = f"{SIGNATURE} lists an {unknown_name('kernel', kernel, self.kernels)}"
                raise CompileError(message, self.functions[name])
        values = [sizes[symbol] for symbol in signature.symbols]
        launches = tuple(map(self.launch_of, signature.kernels, self._launch_sizes(name, values)))
        return Plan(evaluate(signature.workspace_bytes, sizes), launches)

    def _launch_sizes(self, name: str, values: Sequence[int]) -> list[Sequence[int]]:
        """What a host with these sizes gives each kernel's tiling function: as a rule, the same."""
        host, kernels, tracer = self.functions[name], self.signature(name).kernels, Tracer()
        for argument, value in zip(reversed(host.args), reversed(values)):
            tracer.remember(argument, value)
        tilings = {self.contract(kernel).tiling_function for kernel in kernels}
        given = [
            [tracer.trace(x) for x in op.operands if isinstance(x.type, IndexType)]
            for op in host.walk()
            if isinstance(op, LaunchOp)
            or (isinstance(op, CallOp) and op.callee.string_value() in tilings)
        ]
        if len(given) != len(kernels) or any(isinstance(x, Expr) for each in given for x in each):
            return [values] * len(kernels)
        return [list(map(known, each)) for each in given]
