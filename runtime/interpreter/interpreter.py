"""The engine that runs any stage on NumPy, and checks it."""

from __future__ import annotations

import gc
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.dialects.func import FuncOp

from ascend_dialect.abi import decode_shape_out
from ascend_dialect.attributes import shape_of
from ascend_dialect.chips import Space
from ascend_dialect.errors import CompileError, InputError, unknown_name
from ascend_dialect.functions import TensorProgram, works_on_tensors
from ascend_dialect.kernels import Argument, Role
from ascend_dialect.layout import ND
from ascend_dialect.runtime.arrays import Array
from ascend_dialect.runtime.binding import require_memory
from ascend_dialect.runtime.engine import Engine, as_integer
from ascend_dialect.runtime.interpreter.checks.events import Event, Place
from ascend_dialect.runtime.interpreter.codegen.compiler import Compiler
from ascend_dialect.runtime.interpreter.codegen.lowered import LoweredOps, as_argument
from ascend_dialect.runtime.interpreter.launches import Launcher, whole_buffer
from ascend_dialect.runtime.interpreter.machine import Core, Grid, Run
from ascend_dialect.runtime.interpreter.memory import POISON, Buffer, Memory, bytes_of
from ascend_dialect.runtime.interpreter.results import Result, input_memory
from ascend_dialect.runtime.interpreter.tensors import run_on_tensors
from ascend_dialect.signature import Signature, Sizes
from ascend_dialect.stages import LOWERED

CHECKED_BYTES = 4
"""Memory for each byte that a checked run writes: itself, its mark, and typically two of stamps."""


@contextmanager
def _running() -> Generator[None]:
    """Overflow is no error. The cycle collector rests, or it would keep rescanning the log."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        if was_collecting:
            gc.enable()


class Interpreter(Engine):
    """Runs a module at any stage, and raises `KernelError` at the first fault.

    With `check=False` it looks only for faults that would leave a buffer: bounds, alignment, fields
    and indices. `max_steps` limits each run to about that many ops.
    """

    def __init__(self, module: ModuleOp, check: bool = True, max_steps: int | None = None) -> None:
        super().__init__(module)
        self._check = check
        self._max_steps = None if max_steps is None else as_integer(max_steps, "max_steps")
        self._launcher = Launcher(self.program, check, counts_steps=max_steps is not None)
        self._lowered: dict[FuncOp, Compiler] = {}
        self._log: Sequence[Event] = ()
        self._results: Sequence[Result] = ()

    @property
    def checked_ops(self) -> int:
        """How many instructions, or ops on tiles, the last run checked."""
        return len(self._log)

    def writer_of(self, result: int | str, position: Sequence[int]) -> str | None:
        """Which op, core and tile wrote an element of a result of the last call.

        None where there are no cores to tell of: at `ops` and `loops`, or with `check=False`.
        """
        if not self._results:
            return None
        by_key = {key: r for n, r in enumerate(self._results) for key in (str(n), r.name)}
        if str(result) not in by_key:
            raise InputError(unknown_name("result", str(result), by_key))
        return by_key[str(result)].writer_of(self._log, position)

    def _begin(self) -> Run:
        self._log, self._results = (), ()
        return Run(self.program.chip, self._check, self._max_steps)

    def _buffer(self, memory: Memory, function: FuncOp, is_read_only: bool) -> Buffer:
        halves = self.program.chip.family.vector_cores_per_core
        return whole_buffer(memory, function, is_read_only, halves)

    def _run_host(self, name: str, buffers: list[Array], sizes: tuple[int, ...]) -> None:
        function, signature, run = self.program.functions[name], self.signature(name), self._begin()
        bound = dict(zip(signature.symbols, sizes))
        inputs = len(signature.inputs)
        is_read_only = [
            n < inputs and all(x is not y for y in buffers[inputs:]) for n, x in enumerate(buffers)
        ]
        with _running():
            if works_on_tensors(function):
                return run_on_tensors(
                    run, TensorProgram.of(function), function.args, buffers, bound
                )
            if LOWERED in function.attributes:
                return self._run_lowered(run, function, [*buffers, *sizes], is_read_only)
            memories = self._memories(signature, buffers, bound)
            arguments = [self._buffer(m, function, flag) for m, flag in zip(memories, is_read_only)]
            self._launcher.run_host(run, function, arguments, sizes)
        self._finish(run, function, _results(signature, memories, bound), memories)

    def _memories(
        self, signature: Signature, buffers: Sequence[Array], sizes: Sizes
    ) -> list[Memory]:
        check, count = self._check, len(signature.inputs)
        if check:
            require_memory(CHECKED_BYTES * sum(x.nbytes for x in buffers[count:]), "a checked run")
        memories = [
            input_memory(buffer, spec.shape_for(sizes), spec.layout, check)
            for spec, buffer in zip(signature.inputs, buffers)
        ]
        for buffer in buffers[count : count + len(signature.results)]:
            same = [memory for memory, other in zip(memories, buffers[:count]) if other is buffer]
            memories += same[:1] or [Memory.unwritten(Space.GM, bytes_of(buffer), check)]
        if signature.data_dependent:
            memories.append(Memory(Space.GM, bytes_of(buffers[-2])))
        for memory in memories[count:] if check else ():
            memory.allow_undefined()
        buffers[-1].fill(POISON)
        return [*memories, Memory.unwritten(Space.GM, buffers[-1], check)]

    def _finish(
        self, run: Run, function: FuncOp, results: list[Result], memories: Sequence[Memory]
    ) -> None:
        for result in results:
            result.require_defined(run.log, function)
        for memory in memories:
            memory.release()
        self._log, self._results = run.log, results if self._check else ()

    def _run_kernel(
        self, name: str, arguments: list[Array | int], blocks: int, threads: int, key: int
    ) -> None:
        kernel, contract, run = (
            self.program.functions[name],
            self.program.contract(name),
            self._begin(),
        )
        in_place = {
            a.name.removesuffix("_ref") for a in contract.arguments if a.role is Role.OUTPUT
        }
        is_read_only = [
            a.role in (Role.INPUT, Role.TILING) and a.name not in in_place
            for a in contract.arguments
        ]
        with _running():
            if LOWERED in kernel.attributes:
                return self._run_lowered(
                    run, kernel, [*arguments, blocks, threads, key], is_read_only
                )
            memories = self._raw_memories(contract.arguments, arguments)
            buffers = [
                value
                if isinstance(value, int)
                else self._buffer(memories[n], kernel, is_read_only[n])
                for n, value in enumerate(arguments)
            ]
            self._launcher.run_kernel(run, kernel, buffers, blocks, threads, key)
        self._finish(
            run, kernel, _raw_results(kernel, contract.arguments, memories), [*memories.values()]
        )

    def _raw_memories(
        self, expected: Sequence[Argument], given: Sequence[Array | int]
    ) -> dict[int, Memory]:
        """By position. The caller's bytes count as defined, except for the workspace."""
        memories: dict[int, Memory] = {}
        by_address: dict[tuple[int, int], Memory] = {}
        for position, (argument, data) in enumerate(zip(expected, given)):
            if isinstance(data, int):
                continue
            if argument.role is Role.WORKSPACE:
                memories[position] = Memory.unwritten(Space.GM, data, self._check)
                continue
            memory = by_address.setdefault((data.ctypes.data, len(data)), Memory(Space.GM, data))
            if argument.role in (Role.OUTPUT, Role.SHAPE_OUT):
                memory.data = data
                if self._check:
                    memory.allow_undefined()
            memories[position] = memory
        return memories

    def _run_lowered(
        self, run: Run, function: FuncOp, given: Sequence[Array | int], is_read_only: Sequence[bool]
    ) -> None:
        kinds = [isinstance(value.type, IndexType) for value in function.args]
        if kinds != [isinstance(value, int) for value in given]:
            raise CompileError("the arguments of this function do not suit its contract", function)
        if function not in self._lowered:
            ops, counts_steps = LoweredOps(self.program.module), self._max_steps is not None
            self._lowered[function] = Compiler(
                function, self.program.functions, [ops], counts_steps
            )
        arguments = [
            value if isinstance(value, int) else as_argument(value, parameter.type, function)
            for value, parameter in zip(given, function.args)
        ]
        for argument, is_input in zip(arguments, is_read_only):
            if is_input and not isinstance(argument, int):
                argument.flags.writeable = False
        self._lowered[function](Core(run, Grid(), Place("host")), *arguments)


def _results(signature: Signature, memories: Sequence[Memory], sizes: Sizes) -> list[Result]:
    written = iter(
        decode_shape_out(memories[-2].data.tobytes()) if signature.data_dependent else ()
    )
    results: list[Result] = []
    for spec, memory in zip(signature.results, memories[len(signature.inputs) :]):
        result = Result(spec.name, memory, spec.shape_for(sizes), spec.layout, spec.element.size)
        if spec.is_data_dependent:
            shape = next(written)
            # A shape that does not fit is the engine's to report.
            fits = len(shape) == len(result.shape) and all(map(int.__le__, shape, result.shape))
            result = replace(result, shape=shape if fits else (0,), layout=ND)
        results.append(result)
    return results


def _raw_results(
    kernel: FuncOp, arguments: Sequence[Argument], memories: dict[int, Memory]
) -> list[Result]:
    """The outputs whose elements can be told from their padding without knowing the tiling."""
    if any(argument.role is Role.SHAPE_OUT for argument in arguments):
        return []
    results: list[Result] = []
    for position, argument in enumerate(arguments):
        if argument.role is not Role.OUTPUT:
            continue
        memory, size, layout = memories[position], argument.element.size, argument.layout
        shape = tuple(n for n in shape_of(kernel.args[position]) if n is not None)
        if len(shape) == len(shape_of(kernel.args[position])):
            results.append(Result(argument.name, memory, shape, layout, size))
        elif not layout.is_blocked:
            results.append(Result(argument.name, memory, (len(memory.data) // size,), ND, size))
    return results
