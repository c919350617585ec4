"""One run of a program: start the child, and serve its records until it ends."""

from __future__ import annotations

import json
import os
import signal
import struct
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Any, cast, get_args, get_origin, get_type_hints

from ascend_dialect.errors import AscendError, KernelError
from ascend_dialect.frontends.ascendc import DEFAULT_TIME_LIMIT
from ascend_dialect.frontends.ascendc.arguments import Arguments
from ascend_dialect.frontends.ascendc.build import Program
from ascend_dialect.frontends.ascendc.child import (
    LONGEST_RECORD,
    REQUEST,
    WORD,
    Child,
    ProgramError,
    malformed,
)
from ascend_dialect.frontends.ascendc.device import Device, file_location
from ascend_dialect.frontends.ascendc.host import Host, crash
from ascend_dialect.frontends.ascendc.kernels import CORES, Cores
from ascend_dialect.frontends.ascendc.memory import GlobalMemory
from ascend_dialect.frontends.ascendc.speller import CppSpeller
from ascend_dialect.frontends.ascendc.stacks import Stack, Symbols
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.runtime.interpreter import Simulator
from ascend_dialect.runtime.interpreter.recording import Recording

_LAST_WORDS_SECONDS = 5
_LONGEST_SILENCE_SECONDS = 15
"""A kernel that sends nothing for so long, or for a twentieth of the time limit, is stopped."""


@dataclass(frozen=True)
class Settings:
    chip: Chip
    auto_sync: bool = True
    core: str | None = None
    """The kind of every kernel, in place of what its source says or implies."""
    time_limit: float = DEFAULT_TIME_LIMIT
    """In seconds."""
    keep_going: bool = False


class Execution:
    def __init__(
        self,
        program: Program,
        settings: Settings,
        arguments: Arguments | None = None,
        *,
        key: int = 0,
        record: bool = False,
        listener: object = None,
    ) -> None:
        """`listener` serves the requests that it has an `on_` method for."""
        self._program, self._settings, self.arguments = program, settings, arguments
        self._key = key
        self._speller = CppSpeller(Symbols(program))
        self.simulator = Simulator(
            settings.chip,
            record=record,
            speller=self._speller,
            auto_sync=settings.auto_sync,
            keep_going=settings.keep_going,
        )
        self.memory = GlobalMemory(self.simulator)
        self.device = Device(
            self.simulator, self.memory, self._speller, self._cores_of, key, self._warn
        )
        self.host = Host(self.simulator, self.memory, arguments, self._warn)
        self._listeners = listener, self.device, self.host
        self.warnings: list[KernelError] = []
        self._last_stack: Stack = ()
        self._last_site: int | None = None
        self._start, self._is_out_of_time = 0.0, False

    def _cores_of(self, kernel: str) -> Cores:
        core = self._settings.core
        return self._program.cores_of(kernel, self._key) if core is None else CORES[core]

    def _warn(self, error: KernelError) -> None:
        self.warnings.append(error)
        self.device.at_stack(error, self._last_stack)
        print(str(error).replace("error: ", "warning: ", 1), file=sys.stderr)

    @property
    def recording(self) -> Recording:
        """With each op at its line, for traces."""
        for op in self._speller.stacks:
            if (where := self._speller.location(op, ())) is not None:
                op.location = file_location(where.file, where.line, where.column)
        return self.simulator.recording

    def run(self, argv: Sequence[str]) -> None:
        self._start = time.monotonic()
        deadline = self._start + self._settings.time_limit
        with closing(self.memory), self.simulator.run.faults.raised_together():
            with Child(self._program, self.memory.file, argv) as child, self.device.scope:
                self._serve(child, deadline)
                status = child.exit_status(max(deadline - time.monotonic(), _LAST_WORDS_SECONDS))
                self._check_end(status)
            if self.arguments is not None:
                self.device.require_known_key()
                self.arguments.require_defined(self.simulator, self._warn)

    def _check_end(self, status: int | None) -> None:
        if status is None:
            raise self._out_of_time()
        if status < 0:
            raise crash(-status)
        if self.device.is_launching:
            raise ProgramError(
                f"the program exited in the middle of a launch, with status {status}"
            )
        if status != 0:
            raise ProgramError(f"the program exited with status {status}")

    def _out_of_time(self) -> ProgramError:
        message = f"the program was stopped after {time.monotonic() - self._start:.0f} s"
        return ProgramError(message, notes=["a loop may not end; otherwise raise the time limit"])

    def _serve(self, child: Child, deadline: float) -> None:
        unread = b""
        patience = max(self._settings.time_limit / 20, _LONGEST_SILENCE_SECONDS)
        while (remaining := deadline - time.monotonic()) > 0:
            data = child.receive(
                min(remaining, patience) if self.device.is_launching else remaining
            )
            if data is None:
                return self._stop(child, unread)
            if not data:
                return None
            unread = self._execute(child, unread + data)
        busy_at = (
            self._last_stack if self._last_site is None else self.device.stack_of(self._last_site)
        )
        raise self.device.at_stack(self._out_of_time(), busy_at)

    def _stop(self, child: Child, unread: bytes) -> None:
        """Ask a silent program where it is. Its answer is raised."""
        self._is_out_of_time = True
        child.ask_where()
        while data := child.receive(_LAST_WORDS_SECONDS):
            unread = self._execute(child, unread + data)
        raise self._out_of_time()

    def _execute(self, child: Child, data: bytes) -> bytes:
        """Serve each whole record, and give back what is left."""
        count = len(data) // WORD
        words = struct.unpack_from(f"{count}q", data)
        repeats, at, site = self.device.repeats, 0, self._last_site
        while at + 2 <= count:
            tag, length = words[at], words[at + 1]
            if not 0 <= length <= LONGEST_RECORD:
                raise malformed(f"it is {length} words long")
            if (end := at + 2 + length) > count:
                break
            record = words[at:end]
            if (repeat := repeats.get(record)) is not None:
                repeat()
                site = tag
            else:
                if tag == REQUEST:
                    answer = self._request(data[(at + 2) * WORD : end * WORD])
                else:
                    answer, site = self.device.issue(record), tag
                if answer is not None:
                    child.answer(answer)
            at = end
        self._last_site = site
        return data[at * WORD :]

    def _request(self, text: bytes) -> Sequence[int] | None:
        try:
            wants_answer, name, *values = json.loads(os.fsdecode(text))
            listener = next((x for x in self._listeners if hasattr(x, f"on_{name}")), None)
            handler = getattr(listener, f"on_{name}")
            types = _parameter_types(handler.__func__)
            values = [self._checked(*pair) for pair in zip(values, types, strict=True)]
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise malformed(ascii(os.fsdecode(text).strip())) from None
        stack = values[-1] if types and types[-1] == Stack else ()
        self._last_stack = stack or self._last_stack
        try:
            if self._is_out_of_time and name == "signal" and values[0] == signal.SIGUSR1:
                raise self._out_of_time()
            answer = handler(*values)
        except AscendError as error:
            raise self.device.at_stack(error, stack) from None
        return (answer or ()) if wants_answer else None

    def _checked(self, value: Any, kind: Any) -> Any:
        """A handler's annotations say what it takes."""
        if kind == Stack:
            numbers = self._checked(value, list[int])
            if any(image not in range(len(self._program.images)) for image in numbers[::2]):
                raise ValueError
            return tuple(zip(numbers[::2], numbers[1::2], strict=True))
        if type(value) is not (get_origin(kind) or kind):
            raise TypeError
        if isinstance(value, list):
            return [self._checked(item, *get_args(kind)) for item in cast(list[Any], value)]
        return value


@cache
def _parameter_types(handler: Callable[..., object]) -> list[Any]:
    return [kind for name, kind in get_type_hints(handler).items() if name != "return"]
