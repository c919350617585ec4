"""How the instructions of a kernel share their loops."""

from __future__ import annotations

from dataclasses import dataclass, field

from ascend_dialect.lowering.loops.stages import Packing, Slot, Stage, VectorLoop
from ascend_dialect.ops.instructions.base import Instruction


@dataclass
class Plan:
    """An instruction that it does not name gets loops of its own."""

    dropped: dict[Instruction, Stage] = field(default_factory=dict[Instruction, Stage])
    """Those of which only the checks are left."""
    loops: dict[Instruction, VectorLoop] = field(default_factory=dict[Instruction, VectorLoop])
    packings: dict[Instruction, dict[int, Packing]] = field(
        default_factory=dict[Instruction, dict[int, Packing]]
    )
    """For an Mmad, by the number of the buffer."""
    deferred: dict[Instruction, Slot] = field(default_factory=dict[Instruction, Slot])
    """The dropped copies that record where their source starts."""
