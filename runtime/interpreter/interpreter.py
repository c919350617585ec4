"""The engine that runs any stage on NumPy, and checks it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.dialects.func import FuncOp

from ascend_dialect.errors import CompileError, InputError, unknown_name
from ascend_dialect.interface.functions import works_on_tensors
from ascend_dialect.interface.stages import LOWERED, Stage, stage_of
from ascend_dialect.lowering.pipeline import lower
from ascend_dialect.reader.modules import require_module
from ascend_dialect.runtime.codegen.compiler import Compiler
from ascend_dialect.runtime.codegen.lowered import LoweredOps, as_argument
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.engine import Engine, as_integer
from ascend_dialect.runtime.interpreter.checks.events import Event
from ascend_dialect.runtime.interpreter.launches import Host, Launcher
from ascend_dialect.runtime.interpreter.machine import Run, executing
from ascend_dialect.runtime.interpreter.memory import Memory
from ascend_dialect.runtime.interpreter.printing import PrintHook, print_to_stderr
from ascend_dialect.runtime.interpreter.recording import Recording
from ascend_dialect.runtime.interpreter.results import (
    Result,
    call_memories,
    call_results,
    raw_memories,
    raw_results,
)
from ascend_dialect.runtime.interpreter.simulator import Simulator
from ascend_dialect.runtime.interpreter.tensors import run_on_tensors

CHECKED_BYTES = 4
"""For each byte that a checked run writes: itself, its mark, and about two of shadow memory."""


def _as_instructions(module: ModuleOp) -> ModuleOp:
    require_module(module)
    if stage_of(module) is Stage.LOOPS:
        message = "a module at the loops stage has no instructions left to record"
        raise CompileError(message, module, ["give it at the instructions stage, or earlier"])
    return lower(module, str(Stage.INSTRUCTIONS))


class Interpreter(Engine):
    """Runs a module at any stage, and raises `KernelError` at the first fault.

    With `check=False` it looks only for faults that would leave a buffer: bounds, alignment, fields
    and indices. `max_steps` limits each run to about that many ops. With `record`, the module is
    first lowered to instructions, and `recording` keeps the ops of the last run. `on_print`
    receives a `Printed` for each execution of `ascend.print`. `auto_sync` assumes the barriers and
    flags that the vendor's compiler adds by itself. With `keep_going`, a run goes on after a fault,
    and at its end raises a `KernelFaultsError` that has each distinct one.
    """

    def __init__(
        self,
        module: ModuleOp,
        check: bool = True,
        max_steps: int | None = None,
        record: bool = False,
        *,
        auto_sync: bool = False,
        keep_going: bool = False,
        on_print: PrintHook = print_to_stderr,
    ) -> None:
        super().__init__(_as_instructions(module) if record else module)
        self._check, self._record, self._auto_sync = check, record, auto_sync
        self._max_steps = None if max_steps is None else as_integer(max_steps, "max_steps")
        self._launcher = Launcher(self.program, check, record, counts_steps=max_steps is not None)
        self._on_print, self._keep_going = on_print, keep_going
        self._recording: Recording | None = None
        self._lowered: dict[FuncOp, Compiler] = {}
        self._log: Sequence[Event] = ()
        self._results: Sequence[Result] = ()

    @property
    def checked_ops(self) -> int:
        """How many instructions, or ops on tiles, the last run checked."""
        return len(self._log)

    @property
    def recording(self) -> Recording:
        """The instructions, flags and barriers of the last run, for `profile_recording`."""
        if self._recording is None:
            note = "pass record=True, and run a function or a kernel to its end"
            raise InputError("nothing has been recorded", notes=[note])
        return self._recording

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

    def _begin(self) -> Simulator:
        self._log, self._results, self._recording = (), (), None
        return Simulator(
            self.program.chip,
            check=self._check,
            record=self._record,
            max_steps=self._max_steps,
            auto_sync=self._auto_sync,
            keep_going=self._keep_going,
            on_print=self._on_print,
        )

    def _run_host(self, name: str, buffers: list[Array], sizes: tuple[int, ...]) -> None:
        simulator = self._begin()
        run, function, signature = simulator.run, self.program.functions[name], self.signature(name)
        bound, inputs = dict(zip(signature.symbols, sizes)), len(signature.inputs)
        is_input = [all(x is not written for written in buffers[inputs:]) for x in buffers]
        with executing(), simulator.run.faults.raised_together():
            if works_on_tensors(function):
                return run_on_tensors(run, self, function, buffers, bound)
            if LOWERED in function.attributes:
                return self._run_lowered(simulator, function, [*buffers, *sizes], is_input)
            if self._check:
                written = sum(buffer.nbytes for buffer in buffers[inputs:])
                require_memory(CHECKED_BYTES * written, "a checked run")
            memories = call_memories(signature, buffers, bound, self._check)
            arguments = [simulator.map(x, read_only=flag) for x, flag in zip(memories, is_input)]
            self._launcher.run_host(simulator, function, arguments, sizes)
            self._finish(run, function, call_results(signature, memories, bound), memories)

    def _run_kernel(
        self, name: str, arguments: list[Array | int], blocks: int, threads: int, key: int
    ) -> None:
        simulator, kernel = self._begin(), self.program.functions[name]
        contract = self.program.contract(name)
        expected = contract.arguments
        is_input = [contract.is_read_only(position) for position in range(len(expected))]
        with executing(), simulator.run.faults.raised_together():
            if LOWERED in kernel.attributes:
                return self._run_lowered(
                    simulator, kernel, [*arguments, blocks, threads, key], is_input
                )
            memories = raw_memories(expected, arguments, self._check)
            values = [
                x if isinstance(x, int) else simulator.map(memories[n], read_only=is_input[n])
                for n, x in enumerate(arguments)
            ]
            self._launcher.run_kernel(simulator, kernel, values, blocks, threads, key)
            results = raw_results(kernel, expected, memories)
            self._finish(simulator.run, kernel, results, memories.values())

    def _finish(
        self, run: Run, function: FuncOp, results: list[Result], memories: Iterable[Memory]
    ) -> None:
        for result in results:
            with run.faults.caught():
                result.require_defined(run.log, function)
        for memory in memories:
            memory.release()
        self._log, self._results = run.log, results if self._check else ()
        if run.recording is not None:
            self._recording = replace(run.recording, name=function.sym_name.data)

    def _run_lowered(
        self,
        simulator: Simulator,
        function: FuncOp,
        given: Sequence[Array | int],
        is_input: Sequence[bool],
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
        self._lowered[function](Host(simulator), *arguments)
