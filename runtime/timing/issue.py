"""From an executed op to its activities, for the walker and for a recorded stream alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import EVENTS, Chip, CoreKind, Pipe
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sync import (
    CrossCoreOp,
    FlagOp,
    PipeBarrierOp,
    SetFlagOp,
    SyncAllOp,
    SyncMode,
)
from ascend_dialect.runtime.timing.activities import (
    Activity,
    Barrier,
    CounterAccess,
    GmAddress,
    Half,
    PipeClocks,
    SetFlag,
    Transfer,
    WaitFlag,
    Work,
    clocks_of,
)
from ascend_dialect.runtime.timing.costs import Cost, pricing, rows_in_gm
from ascend_dialect.runtime.timing.counters import Counters
from ascend_dialect.runtime.timing.lanes import Floats, Lanes
from ascend_dialect.runtime.timing.pipes import FLAG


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
        self._prices: dict[
            tuple[Instruction, tuple[int, ...]], Callable[[Sequence[int]], Cost]
        ] = {}
        self._kind, self._blocks, self._has_counters = kind, blocks, False

    def queue(self, half: Half, pipe: Pipe) -> PipeClocks:
        return clocks_of(self._core if half is None else CoreKind.VECTOR, half, pipe)

    def next_wave(self, kernel: Operation, lanes: Lanes) -> list[Activity]:
        """A core drains its pipes and restarts before it takes another block."""
        restart = self.chip.family.timing.block_start_us * self.chip.mhz
        return [self._barrier(None, Pipe.ALL, lanes), self._scalar(kernel, None, lanes, restart)]

    def issuing(self, owner: Operation, half: Half, lanes: Lanes, ops: int) -> Work:
        """Arithmetic is not counted op by op, so a kernel has one time as IR and as Ascend C."""
        return self._scalar(owner, half, lanes, ops * self.chip.family.timing.issue_cycles)

    def _scalar(self, owner: Operation, half: Half, lanes: Lanes, cycles: float) -> Work:
        return Work(owner, self.queue(half, Pipe.S), lanes, cycles)

    def on_chip(
        self,
        op: Instruction | FlagOp | PipeBarrierOp,
        half: Half,
        lanes: Lanes,
        values: Sequence[int],
    ) -> Activity:
        """`values` are an instruction's `integer_fields` and then the addresses of its
        `banked_operands`, or the id of a flag."""
        if isinstance(op, Instruction):
            names = op.integer_fields
            if (key := (op, tuple(values[: len(names)]))) not in self._prices:
                self._prices[key] = pricing(op, dict(zip(names, values)), self.chip)
            cost = self._prices[key](values[len(names) :])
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
        self, op: CrossCoreOp, half: Half, lanes: Lanes, values: Sequence[int]
    ) -> Iterator[Activity]:
        """`values` holds the op's id, if it has one."""
        self._has_counters = True
        if isinstance(op, SyncAllOp):
            yield self._barrier(half, Pipe.ALL, lanes)
        for pipe, mode, id in op.steps(self.queue(half, Pipe.S).core, self.chip.family):
            if mode is SyncMode.ALL_BLOCKS and self._blocks > self.width:
                message = (
                    f"all {self._blocks} blocks must meet here, but {self.width} run at a time"
                )
                raise KernelError("deadlock", message, op)
            id = values[0] if id is None else id
            yield CounterAccess(op, self.queue(half, pipe), lanes, mode, id)

    def finish(self, steps: Sequence[Activity]) -> Sequence[Activity]:
        """The launch's activities, with each wait between cores after the sets that it meets."""
        if not self._has_counters:
            return steps
        family = self.chip.family
        halves = range(family.vector_cores_per_core if self._kind is KernelKind.MIX else 0)
        return Counters(self.width, halves, family.cross_core_depth + 1).resolve(steps)
