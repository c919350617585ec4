"""The instruction stream of a run: every instruction, flag and barrier that each block executed.

It has no loops and no scalar values, only what the timing model needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xdsl.dialects import func
from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Chip
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.runtime.interpreter.memory import Buffer


class Issued(NamedTuple):
    """One execution of an op."""

    op: Operation
    half: int | None
    """Which vector core of a mix kernel's block ran it."""
    buffers: Sequence[Buffer]
    offsets: Sequence[int]
    fields: tuple[Any, ...]


@dataclass
class RecordedLaunch:
    name: str
    kind: KernelKind
    blocks: int
    threads: int
    kernel: func.FuncOp
    streams: dict[tuple[int, int], list[Issued]] = field(default_factory=lambda: {})
    """By block and SIMT thread, each in the order in which it ran."""
    argument_starts: Sequence[int] = ()
    """Sorted addresses, from a front end whose buffers in GM may each hold several arguments."""
    uncached: set[int] = field(default_factory=set[int])
    """The addresses of the arguments that the kernel asks to read without keeping them in L2."""


@dataclass
class Recording:
    """The launches of a run, in order. `profile_recording` times it."""

    name: str
    chip: Chip
    launches: list[RecordedLaunch] = field(default_factory=list[RecordedLaunch])
