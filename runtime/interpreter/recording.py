"""The instruction stream of a run: every instruction, flag and barrier that each block executed.

It has no loops and no scalar values, only what the timing model needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xdsl.dialects import arith, func, scf
from xdsl.ir import Block, Operation

from ascend_dialect.hardware.chips import Chip
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.ops.structure.debug import PrintOp
from ascend_dialect.ops.structure.launch import OnVectorCoresOp
from ascend_dialect.runtime.interpreter.memory import Buffer


class Issued(NamedTuple):
    """One execution of an op."""

    op: Operation
    """The kernel itself, for the scalar code that follows a core's last instruction."""
    half: int | None
    """Which vector core of a mix kernel's block ran it."""
    scalar_cycles: int
    """That the core's scalar unit spent since the op before, issuing this one included."""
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


@dataclass
class Recording:
    """The launches of a run, in order. `profile_recording` times it."""

    name: str
    chip: Chip
    launches: list[RecordedLaunch] = field(default_factory=list[RecordedLaunch])


def scalar_cycles(block: Block) -> int:
    """The scalar unit takes one cycle for each op of the IR that it computes or issues."""
    free = arith.ConstantOp | scf.YieldOp | func.ReturnOp | AllocOp | OnVectorCoresOp | PrintOp
    return sum(not isinstance(op, free) for op in block.ops)
