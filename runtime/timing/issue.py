"""From an executed op to its activities, for the walker and for a recorded stream alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.hardware.chips import EVENTS, Chip, CoreKind, Pipe
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sync import (
    CrossCoreSetOp,
    CrossCoreWaitOp,
    FlagOp,
    PipeBarrierOp,
    SetFlagOp,
)
from ascend_dialect.runtime.timing.activities import (
    Activity,
    Barrier,
    GmAddress,
    PipeClocks,
    SetFlag,
    Transfer,
    WaitFlag,
    Work,
    clocks_of,
)
from ascend_dialect.runtime.timing.costs import cost_on_chip, rows_in_gm
from ascend_dialect.runtime.timing.lanes import Floats, Lanes, Number, split
from ascend_dialect.runtime.timing.pipes import FLAG

Half = int | None
"""Which vector core of a mix kernel's block. None is its cube core, or any other kernel's core."""


class Issuer:
    """For one launch. A lane is a core, or in a mix kernel a cube core with its vector cores.

    Block `b` runs on lane `b % width`, in wave `b // width`.
    """

    def __init__(self, chip: Chip, kind: KernelKind, blocks: int) -> None:
        is_vector = kind is KernelKind.VECTOR
        self.chip = chip
        self.width = max(1, min(blocks, chip.vector_cores if is_vector else chip.cores))
        self._core = CoreKind.VECTOR if is_vector else CoreKind.CUBE
        self._transfers = 0
        self._shapes: dict[tuple[Instruction, tuple[int, ...]], Floats] = {}
        self._counters: dict[tuple[str, bool], Number] = {}

    def queue(self, half: Half, pipe: Pipe) -> PipeClocks:
        return clocks_of(self._core if half is None else CoreKind.VECTOR, half, pipe)

    def next_wave(self, kernel: Operation, lanes: Lanes) -> list[Activity]:
        """A core drains its pipes and restarts before it takes another block."""
        restart = self.chip.family.timing.block_start_us * self.chip.mhz
        return [self._barrier(None, Pipe.ALL, lanes), self.scalar(kernel, None, lanes, restart)]

    def scalar(self, owner: Operation, half: Half, lanes: Lanes, cycles: float) -> Work:
        return Work(owner, self.queue(half, Pipe.S), lanes, cycles)

    def on_chip(
        self,
        op: Instruction | FlagOp | PipeBarrierOp,
        half: Half,
        lanes: Lanes,
        values: Sequence[int],
    ) -> Activity:
        """`values` are an instruction's `integer_fields`, or the id of a flag."""
        if isinstance(op, Instruction):
            cost = cost_on_chip(op, dict(zip(op.integer_fields, values)), self.chip)
            return Work(op, self.queue(half, op.pipe(self.chip)), lanes, *cost)
        if isinstance(op, PipeBarrierOp):
            return self._barrier(half, op.pipe, lanes)
        (source, destination), flag = op.pipes, f"{FLAG}{half} {op.event.data} {values[0]}"
        if isinstance(op, SetFlagOp):
            return SetFlag(op, self.queue(half, source), lanes, flag)
        return WaitFlag(op, self.queue(half, destination), lanes, flag)

    def _barrier(self, half: Half, pipe: Pipe, lanes: Lanes) -> Barrier:
        pipes = {pipe}
        if pipe is Pipe.ALL:
            pipes = {each for pair in EVENTS[self.queue(half, Pipe.S).core] for each in pair}
        return Barrier([self.queue(half, each) for each in Pipe if each in pipes], lanes)

    def rows(self, op: Instruction, groups: Iterable[tuple[tuple[int, ...], Lanes]]) -> Floats:
        """A `Transfer`'s rows, from the `integer_fields` of each group of lanes."""
        rows = np.zeros((3, self.width))
        for values, lanes in groups:
            if (op, values) not in self._shapes:
                shape = rows_in_gm(op, dict(zip(op.integer_fields, values)), self.chip)
                self._shapes[op, values] = np.array(shape, float)[:, None]
            rows[:, slice(None) if lanes is None else lanes] = self._shapes[op, values]
        return rows

    def transfer(
        self,
        op: Instruction,
        queue: PipeClocks,
        lanes: Lanes,
        address: GmAddress,
        rows: Floats,
        is_random: bool = False,
    ) -> Transfer:
        self._transfers += 1
        return Transfer(op, queue, lanes, address, rows, is_random, self._transfers - 1)

    def cross_core(
        self, op: CrossCoreSetOp | CrossCoreWaitOp, half: Half, lanes: Lanes, id: int
    ) -> Iterator[Activity]:
        """A counter is a ring of one-bit flags, between the cube core and each vector core."""
        family, is_set = self.chip.family, isinstance(op, CrossCoreSetOp)
        kind, ring = SetFlag if is_set else WaitFlag, family.cross_core_depth + 1
        queue = self.queue(half, op.pipe if isinstance(op, CrossCoreSetOp) else Pipe.S)
        on_cube = queue.core is CoreKind.CUBE
        direction = "to vector" if on_cube == is_set else "to cube"
        for partner in range(family.vector_cores_per_core) if on_cube else [half]:
            name = f"{FLAG}{partner} {direction} {id}"
            count = self._counters.get((name, is_set), 0)
            self._counters[name, is_set] = count + (1 if lanes is None else lanes * 1)
            for (turn,), part in split([count % ring], lanes):
                yield kind(op, queue, part, f"{name} {turn}")
