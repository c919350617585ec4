"""The engine that runs any stage on NumPy, and checks it."""

from __future__ import annotations

import gc
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager

import numpy as np
from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.dialects.func import FuncOp

from ascend_dialect.errors import CompileError, InputError, unknown_name
from ascend_dialect.interface.functions import works_on_tensors
from ascend_dialect.interface.stages import LOWERED
from ascend_dialect.runtime.codegen.compiler import Compiler
from ascend_dialect.runtime.codegen.lowered import LoweredOps, as_argument
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.engine import Engine, as_integer
from ascend_dialect.runtime.interpreter.checks.events import Event, Place
from ascend_dialect.runtime.interpreter.launches import Launcher, whole_buffer
from ascend_dialect.runtime.interpreter.machine import Core, Grid, Run
from ascend_dialect.runtime.interpreter.memory import Memory
from ascend_dialect.runtime.interpreter.results import (
    Result,
    call_memories,
    call_results,
    raw_memories,
    raw_results,
)
from ascend_dialect.runtime.interpreter.tensors import run_on_tensors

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

    def _run_host(self, name: str, buffers: list[Array], sizes: tuple[int, ...]) -> None:
        run, function, signature = self._begin(), self.program.functions[name], self.signature(name)
        bound, inputs = dict(zip(signature.symbols, sizes)), len(signature.inputs)
        is_input = [all(x is not written for written in buffers[inputs:]) for x in buffers]
        with _running():
            if works_on_tensors(function):
                return run_on_tensors(run, function, buffers, bound)
            if LOWERED in function.attributes:
                return self._run_lowered(run, function, [*buffers, *sizes], is_input)
            if self._check:
                written = sum(buffer.nbytes for buffer in buffers[inputs:])
                require_memory(CHECKED_BYTES * written, "a checked run")
            memories = call_memories(signature, buffers, bound, self._check)
            arguments = [
                whole_buffer(run, x, function, flag) for x, flag in zip(memories, is_input)
            ]
            self._launcher.run_host(run, function, arguments, sizes)
        self._finish(run, function, call_results(signature, memories, bound), memories)

    def _run_kernel(
        self, name: str, arguments: list[Array | int], blocks: int, threads: int, key: int
    ) -> None:
        run, kernel = self._begin(), self.program.functions[name]
        contract = self.program.contract(name)
        expected = contract.arguments
        is_input = [contract.is_read_only(position) for position in range(len(expected))]
        with _running():
            if LOWERED in kernel.attributes:
                return self._run_lowered(run, kernel, [*arguments, blocks, threads, key], is_input)
            memories = raw_memories(expected, arguments, self._check)
            values = [
                x if isinstance(x, int) else whole_buffer(run, memories[n], kernel, is_input[n])
                for n, x in enumerate(arguments)
            ]
            self._launcher.run_kernel(run, kernel, values, blocks, threads, key)
        self._finish(run, kernel, raw_results(kernel, expected, memories), memories.values())

    def _finish(
        self, run: Run, function: FuncOp, results: list[Result], memories: Iterable[Memory]
    ) -> None:
        for result in results:
            result.require_defined(run.log, function)
        for memory in memories:
            memory.release()
        self._log, self._results = run.log, results if self._check else ()

    def _run_lowered(
        self, run: Run, function: FuncOp, given: Sequence[Array | int], is_input: Sequence[bool]
    ) -> None:
        kinds = [isinstance(value.type, IndexType) for value in function.args]
        if kinds != [isinstance(value, int) for value in given]:
            raise CompileError("the arguments of this function do not suit its contract", function)
        if function not in self._lowered:
            functions, plugins = self.program.functions, [LoweredOps(self.program.module)]
            counts_steps = self._max_steps is not None
            self._lowered[function] = Compiler(function, functions, plugins, counts_steps)
        arguments = [
            value if isinstance(value, int) else as_argument(value, parameter.type, function)
            for value, parameter in zip(given, function.args)
        ]
        for argument, is_read_only in zip(arguments, is_input):
            if is_read_only and not isinstance(argument, int):
                argument.flags.writeable = False
        self._lowered[function](Core(run, Grid(), Place("host")), *arguments)
