"""The process that runs the user's code, and the records that it sends."""

from __future__ import annotations

import signal
import socket
import subprocess
import sys
from array import array
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from ascend_dialect.errors import AscendError
from ascend_dialect.frontends.ascendc.build import Program

WORD = 8
REQUEST = -1
"""The tag of a record that holds JSON. Any other is the number of a site."""
LONGEST_RECORD = 4096
_CHUNK = 1 << 16

# Python is the host of the runtime, because linking an executable would need start-up code that
# Zig takes long to build.
_LOADER = """
import ctypes, os, sys
runtime, channel, memory, vector, cube, *arguments = map(os.fsencode, sys.argv[1:])
argv = (ctypes.c_char_p * (len(arguments) + 1))(*arguments)
library = ctypes.CDLL(os.fsdecode(runtime), os.RTLD_GLOBAL)
library.AscendRunProgram(int(channel), int(memory), vector, cube, len(arguments), argv)
"""


class ProgramError(AscendError):
    """The user's C++ crashed, failed an assertion, ran out of time or ended in failure."""


def malformed(what: str) -> ProgramError:
    note = "it may have overwritten memory that is not its own"
    return ProgramError(f"the program sent a malformed record: {what[:200]}", notes=[note])


class Child:
    """It ends when the `with` does, or when this process does."""

    def __init__(self, program: Program, memory_file: int, argv: Sequence[str]) -> None:
        self._channel, theirs = socket.socketpair()
        vector, cube, *_ = [*map(str, program.images), ""]
        files = theirs.fileno(), memory_file
        command = [sys.executable, "-I", "-S", "-c", _LOADER, program.runtime, *map(str, files)]
        sys.stdout.flush()
        with theirs:
            self._process = subprocess.Popen([*command, vector, cube, *argv], pass_fds=files)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()

    def receive(self, seconds: float) -> bytes | None:
        """Empty once the child has ended, and None if it sends nothing in that time."""
        self._channel.settimeout(seconds)
        try:
            return self._channel.recv(_CHUNK)
        except TimeoutError:
            return None
        except ConnectionError:
            return b""

    def answer(self, words: Sequence[int]) -> None:
        with suppress(ConnectionError, TimeoutError):
            self._channel.sendall(array("q", [len(words), *words]))

    def ask_where(self) -> None:
        """Make the child send its call stack, as it does when it crashes."""
        self._process.send_signal(signal.SIGUSR1)

    def exit_status(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(seconds)


def words_of(data: bytes) -> list[int]:
    return array("q", data + bytes(-len(data) % WORD)).tolist()
