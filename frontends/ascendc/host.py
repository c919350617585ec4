"""The host's side of a run: allocations, copies, a kernel's arguments, and failures."""

from __future__ import annotations

import re
import signal
from collections.abc import Callable, Sequence
from typing import NoReturn, cast, get_args

from ascend_dialect.errors import CompileError, FaultKind, KernelError
from ascend_dialect.frontends.ascendc.arguments import Arguments
from ascend_dialect.frontends.ascendc.child import ProgramError, malformed, words_of
from ascend_dialect.frontends.ascendc.diagnostics import unsupported
from ascend_dialect.frontends.ascendc.generated import NAMED_ELEMENTS
from ascend_dialect.frontends.ascendc.memory import Allocation, GlobalMemory
from ascend_dialect.frontends.ascendc.stacks import Stack
from ascend_dialect.frontends.ascendc.statements import name_at
from ascend_dialect.hardware.transposes import transpose_scratch_range, transpose_tiling
from ascend_dialect.runtime.interpreter import Simulator
from ascend_dialect.runtime.interpreter.checks.faults import ConsequentError

_CRASHES: dict[int, str] = {
    signal.SIGSEGV: "it used a bad pointer, or overflowed its stack",
    signal.SIGBUS: "it used a bad pointer",
    signal.SIGFPE: "it divided an integer by zero",
    signal.SIGILL: "it reached a trap, such as the end of a function that must return a value",
    signal.SIGABRT: "it aborted, as a failed assert or an uncaught exception does",
}
_CRASHES[signal.SIGTRAP] = _CRASHES[signal.SIGILL]


def crash(number: int) -> ProgramError:
    reason = _CRASHES.get(number, f"it was ended by signal {number}")
    return ProgramError(f"the program crashed: {reason}")


class Host:
    def __init__(
        self,
        simulator: Simulator,
        memory: GlobalMemory,
        arguments: Arguments | None,
        on_warning: Callable[[KernelError], None],
    ) -> None:
        self._simulator, self._memory = simulator, memory
        self._arguments, self._on_warning = arguments, on_warning
        self._warned: set[int] = set()
        self._divisions: set[Stack] = set()

    def on_allocate(self, size: int, file: str, line: int) -> Sequence[int]:
        return [self._memory.allocate(name_at(file, line), size).start]

    def on_free(self, offset: int, stack: Stack) -> None:
        allocation = self._holding(offset, 0, "aclrtFree")
        if allocation is None or allocation.start != offset:
            raise KernelError(
                "bounds", "aclrtFree is given an address that aclrtMalloc did not give"
            )
        allocation.is_freed = True

    def on_host_copy(self, to: int, source: int, size: int, stack: Stack) -> None:
        """Only the host knows which bytes it will look at, so undefined ones are a warning."""
        written, read = (self._holding(offset, size, "this copy") for offset in (to, source))
        if read is not None and read.start not in self._warned:
            part = read.buffer.part(read.name, source - read.start, size)
            error = self._simulator.find_undefined(part)
            if error is not None and not isinstance(error, ConsequentError):
                self._warned.add(read.start)
                self._on_warning(error)
        if written is not None:
            self._simulator.host_wrote(written.buffer.part(written.name, to - written.start, size))

    def _holding(self, offset: int, size: int, what: str) -> Allocation | None:
        if (allocation := self._memory.nearest(offset)) is None:
            return None
        name, start, room = allocation.name, offset - allocation.start, len(allocation.data)
        if allocation.is_freed:
            raise KernelError("bounds", f"{what} uses {name}, which has been freed")
        if not 0 <= start <= start + size <= room:
            span = f"bytes {start} to {start + size} of {name}"
            raise KernelError("bounds", f"{what} reaches {span}, which has {room}")
        return allocation

    def on_bytes_from(self, offset: int) -> Sequence[int]:
        """How many bytes of its allocation lie at and after an address."""
        allocation = self._memory.nearest(offset)
        if allocation is None or offset < allocation.start:
            return [0]
        return [max(0, allocation.start + len(allocation.data) - offset)]

    def on_chip_figure(self, name: str) -> Sequence[int]:
        chip = self._simulator.chip
        figures = {space.value: size for space, size in chip.family.capacity.items()}
        figures |= {"gm": chip.gm_bytes, "l2": chip.l2_bytes, "npu_arch": chip.family.npu_arch}
        figures |= {"cube_cores": chip.cores, "vector_cores": chip.vector_cores}
        if name not in figures:
            raise malformed(f"a chip has no figure called {name}")
        return [figures[name]]

    def on_transpose_scratch(
        self, scenario: int, shape: list[int], element_bytes: int, scratch: int, stack: Stack
    ) -> Sequence[int]:
        return transpose_scratch_range(scenario, shape, element_bytes)

    def on_transpose_tiling(
        self, scenario: int, shape: list[int], element_bytes: int, scratch: int, stack: Stack
    ) -> Sequence[int]:
        return transpose_tiling(scenario, shape, element_bytes, scratch)

    def on_tiling_field(self, owner: str, name: str, element: str, type: str, count: int) -> None:
        """Ignored, unless a project's `Definition` is listening."""

    def on_tiling_struct(self, user: str, name: str) -> None:
        """Ignored, unless a project's `Definition` is listening."""

    def _given(self, position: int | None = None) -> Arguments:
        arguments = self._arguments
        if arguments is None or not (position is None or 0 <= position < len(arguments)):
            raise malformed("it asks for an argument that was not given")
        return arguments

    def on_grid(self) -> Sequence[int]:
        return [self._given().blocks, self._given().threads]

    def on_tiling_layout(
        self, position: int, size: int, elements: list[str], offsets: list[int]
    ) -> None:
        fields = [(NAMED_ELEMENTS.get(name), offset) for name, offset in zip(elements, offsets)]
        self._given(position).pack(position, size, fields)

    def on_pointer_argument(self, position: int) -> Sequence[int]:
        return [self._given(position).pointer(position, self._memory)]

    def on_value_argument(self, position: int, element: str, size: int) -> Sequence[int]:
        return words_of(self._given(position).value(position, NAMED_ELEMENTS.get(element), size))

    def on_fault(self, kind: str, text: str, stack: Stack) -> NoReturn:
        message, *notes = text.strip().split("\n")
        if kind == "unsupported":
            raise unsupported(message, None)
        if kind in get_args(FaultKind):
            raise KernelError(cast(FaultKind, kind), message, None, notes)
        if kind == "load" and (symbol := re.search(r"undefined symbol: (\S+)", message)):
            raise CompileError(f"{_readable(symbol[1])} is declared, but never defined")
        raise ProgramError(message, None, notes)

    def on_divided_by_zero(self, stack: Stack) -> None:
        if stack not in self._divisions:
            self._divisions.add(stack)
            note = "an AI core goes on with some value, and the simulator with 0"
            self._on_warning(
                KernelError("uninitialized", "this divides an integer by zero", notes=[note])
            )

    def on_signal(self, number: int, stack: Stack) -> NoReturn:
        raise crash(number)


def _readable(symbol: str) -> str:
    """`space::name` from a mangled name, without its templates and its parameters."""
    start = re.match(r"_Z(NK?)?(?=\d)", symbol)
    if start is None:
        return symbol
    names: list[str] = []
    rest = symbol[start.end() :]
    while (length := re.match(r"\d+", rest)) and (start[1] or not names):
        end = length.end() + int(length[0])
        names.append(rest[length.end() : end])
        rest = rest[end:]
    return "::".join(names)
