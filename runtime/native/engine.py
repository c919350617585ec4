"""Running any stage as machine code."""

from __future__ import annotations

import operator
import struct
import threading
from collections.abc import Sequence

from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.dialects.func import FuncOp

from ascend_dialect.errors import AscendError, CompileError, InputError, KernelError
from ascend_dialect.interface.contract import KERNEL
from ascend_dialect.interface.loops_stage import fault_error
from ascend_dialect.interface.roles import Role
from ascend_dialect.lowering.pipeline import LowerWithoutSync
from ascend_dialect.ops.shapes import Requirement
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.engine import Engine
from ascend_dialect.runtime.native.cpu import Cpu, Library
from ascend_dialect.runtime.native.scope import OWN_FAULT
from ascend_dialect.runtime.native.thread_pool import (
    PARALLEL,
    POLL,
    ThreadPool,
    available_threads,
    runtime,
)
from ascend_dialect.runtime.native.translation import ENTRY, Translation, translate

MAX_THREADS = 1024
_BYTES_FOR_A_THREAD = 192 << 10
"""With less data than this to work on, a thread takes longer to start than it saves."""
_WORD = (1 << 64) - 1


class NativeEngine(Engine):
    """Lowers a module to `loops`, compiles each function with LLVM when it is first called, and
    runs the blocks of a launch on up to `threads` host threads; by default, one for each CPU.

    Arguments, gather indices and each instruction's address range are always checked. In a module
    that is already at `loops`, so is every access, unless `check_bounds` is False. Races and flags
    are not checked: the `Interpreter` does that.

    `cpu` narrows the instructions that are used, as in `Cpu.host().limited_to(["avx2", "fma"])`.
    """

    def __init__(
        self,
        module: ModuleOp,
        threads: int | None = None,
        check_bounds: bool = True,
        *,
        cpu: Cpu | None = None,
    ) -> None:
        self.threads = available_threads() if threads is None else _thread_count(threads)
        self.cpu = host = Cpu.host()
        if cpu is not None and cpu != host:
            if cpu != host.limited_to(cpu.features):
                raise InputError("cpu must be Cpu.host(), or that limited to some of its features")
            self.cpu = cpu
        super().__init__(module, LowerWithoutSync(vector_width=self.cpu.vector_width))
        # Our lowering emits a bounds check for each instruction. Loads and stores that were
        # already in the module may have none, so then each is checked.
        accesses = (op.dialect_name() in ("memref", "vector") for op in module.walk())
        self._checks_each_access = check_bounds and any(accesses)
        self._compiled: dict[str, _Function] = {}
        self._lock = threading.Lock()

    def _run_host(self, name: str, buffers: list[Array], sizes: tuple[int, ...]) -> None:
        (self._compiled.get(name) or self._compile(name)).run([*buffers, *sizes])

    def _run_kernel(
        self, name: str, arguments: list[Array | int], blocks: int, threads: int, key: int
    ) -> None:
        self._compile(name).run([*arguments, blocks, threads, key])

    def compile(self, name: str) -> None:
        """Compile a function now, and not in its first call."""
        self.signature(name)
        self._compile(name)

    def translate(self, name: str, cpu: Cpu | None = None) -> Translation:
        """The LLVM IR of a function, for this engine's CPU or for another."""
        return translate(self.program.module, name, cpu or self.cpu, self._checks_each_access)

    def _compile(self, name: str) -> _Function:
        with self._lock:
            if name not in self._compiled:
                translation = self.translate(name)
                self._check_arguments(self.program.functions[name], translation)
                self._compiled[name] = _Function(self, self.program.functions[name], translation)
            return self._compiled[name]

    def _check_arguments(self, function: FuncOp, translation: Translation) -> None:
        """An input may be in read-only memory, where a write would end the process."""
        name = function.sym_name.data
        if KERNEL in function.attributes:
            arguments = self.program.contract(name).arguments
            is_buffer = [argument.role is not Role.SCALAR for argument in arguments] + [False] * 3
            inputs = [a.name if a.role in (Role.INPUT, Role.TILING) else None for a in arguments]
        else:
            signature = self.signature(name)
            sizes = len(signature.symbols)
            is_buffer = [True] * (len(function.args) - sizes) + [False] * sizes
            inputs = [spec.name for spec in signature.inputs]
        if is_buffer != [isinstance(value.type, MemRefType) for value in function.args]:
            raise CompileError(f"the arguments of @{name} do not match its attributes", function)
        for position, input in enumerate(inputs):
            if input is not None and position in translation.writes:
                message = f"this writes {input}, which is an input of @{name}"
                raise KernelError("bounds", message, translation.writes[position])


def _thread_count(threads: int) -> int:
    try:
        count = operator.index(threads)
    except TypeError:
        raise InputError(f"threads must be an integer, not a {type(threads).__name__}") from None
    if count < 1:
        raise InputError(f"threads must be at least 1, but it is {count}")
    return min(count, MAX_THREADS)


class _Function:
    """Machine code, and idle thread pools to run it. Each concurrent caller takes its own."""

    def __init__(self, engine: NativeEngine, function: FuncOp, translation: Translation) -> None:
        self._module, self._threads = engine.program.module, engine.threads
        self._sites, self._frame_bytes = translation.sites, translation.frame_bytes
        self._idle: list[ThreadPool] = []
        imports = {name: runtime().address(name) for name in (POLL, PARALLEL)}
        try:
            self._library = Library(engine.cpu.object_code(translation.source), [ENTRY], imports)
        except RuntimeError as error:
            # xDSL's verifiers let some ill-typed ops through.
            reason = " ".join(str(error).split("\n")[:2])[:200]
            message = f"the native engine cannot compile @{function.sym_name.data}: {reason}"
            raise CompileError(message, function) from None
        self._entry = self._library.address(ENTRY)
        words = sum(1 + isinstance(value.type, MemRefType) for value in function.args)
        self._pack = struct.Struct(f"={words}Q").pack

    def run(self, arguments: Sequence[Array | int]) -> None:
        words: list[int] = []
        data = 0
        for argument in arguments:
            if isinstance(argument, int):
                words.append(argument & _WORD)
            else:
                size = argument.nbytes
                words += (argument.ctypes.data if size else 0, size)
                data += size
        try:
            pool = self._idle.pop()
        except IndexError:
            pool = ThreadPool(self._threads, self._frame_bytes)
        threads = min(self._threads, data // _BYTES_FOR_A_THREAD or 1)
        fault = pool.run(self._entry, self._pack(*words), threads)
        if fault is not None:
            raise self._error(fault)
        self._idle.append(pool)

    def _error(self, fault: list[int]) -> AscendError:
        kind, site, *values = fault
        if kind != OWN_FAULT:
            return fault_error(self._module, fault)
        message, op = self._sites[site]
        return KernelError("bounds", Requirement(0, message).describe(tuple(values)), op)
