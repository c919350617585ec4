"""Walking a kernel: each instruction, flag and barrier becomes a step."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects import arith, func, scf
from xdsl.ir import Block, Operation

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.hardware.chips import EVENTS, Chip, CoreKind, Pipe, Space
from ascend_dialect.interface.contract import KernelKind, core_of, kind_of
from ascend_dialect.ops.base import Mixed
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.scalar import GetValueOp
from ascend_dialect.ops.instructions.sync import (
    CrossCoreSetOp,
    CrossCoreWaitOp,
    FlagOp,
    PipeBarrierOp,
    SetFlagOp,
)
from ascend_dialect.ops.structure.buffers import AllocOp, SliceOp, SlotOp, ViewOp
from ascend_dialect.ops.structure.launch import (
    BlockIdxOp,
    BlockNumOp,
    GetTilingDataOp,
    GridQuery,
    OnVectorCoresOp,
    TilingKeyIsOp,
)
from ascend_dialect.runtime.program import Launch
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
from ascend_dialect.runtime.timing.costs import cost_on_chip, is_transfer, rows_in_gm
from ascend_dialect.runtime.timing.lanes import Floats, Lanes, Number, fingerprint, split
from ascend_dialect.runtime.timing.pipes import FLAG
from ascend_dialect.runtime.timing.walker import Action, Walker

ASSUMED_DATA = 1
"""What every value that a kernel reads from a buffer is taken to be."""
_USUAL_WIDTH = 96
"""With more lanes than this, loops are sampled sooner, to keep the tables of transfers small."""


@dataclass(frozen=True)
class Walk:
    """All that the cores do in one launch."""

    kernel: func.FuncOp
    launch: Launch
    width: int
    """The number of lanes."""
    steps: Sequence[Activity]
    is_sampled: bool
    reads_data: bool


class GridWalker(Walker):
    """What every kernel can do: ask about its launch, and find places in buffers."""

    def __init__(
        self,
        functions: Mapping[str, func.FuncOp],
        launch: Launch,
        arguments: Sequence[GmAddress | int],
        chip: Chip,
        detail: int,
    ) -> None:
        super().__init__(functions[launch.kernel], functions, detail)
        self.launch, self.chip = launch, chip
        self.queries: dict[type[Operation], Number] = {BlockNumOp: launch.blocks}
        for argument, content in zip(self.function.args, arguments):
            self.bind(argument, content)

    def prepare_op(self, op: Operation) -> Action | None:
        registers = self.registers
        match op:
            case GridQuery():
                result, kind = self.register(op.result), type(op)
                return lambda _: registers.__setitem__(result, self.queries[kind])
            case GetTilingDataOp():
                return self.bind(op.result, self.launch.tiling_fields[op.field.data])
            case TilingKeyIsOp():
                return self.bind(op.result, int(op.key.value.data == self.launch.tiling_key))
            case ViewOp() if op.result in self.flow.relevant:
                result, place = self.register(op.result), self.place(op.buffers[0], op.byte_offset)
                return lambda _: registers.__setitem__(result, place())
            case AllocOp() | SlotOp() | SliceOp() | ViewOp():
                return None
            case _:
                return super().prepare_op(op)

    def place(self, buffer: Mixed, offset: Mixed, unit: int = 1) -> Callable[[], GmAddress]:
        registers, whole, distance = self.registers, self.register(buffer), self.register(offset)

        def read() -> GmAddress:
            origin, size, address = registers[whole]
            return GmAddress(origin, size, address + registers[distance] * unit)

        return read

    def operand_place(self, op: Instruction, side: int) -> Callable[[], GmAddress]:
        Tracer().place(op.buffers[side])  # Refuses a buffer that is chosen at run time.
        return self.place(op.buffers[side], op.offsets[side], op.elements[side].size)

    def is_random(self, op: Instruction, side: int) -> bool:
        return not self.flow.from_data.isdisjoint([op.buffers[side], op.offsets[side]])

    @property
    def reads_data(self) -> bool:
        return not self.flow.from_data.isdisjoint(self.flow.relevant)


class KernelWalker(GridWalker):
    """A lane is a core, or in a mix kernel a cube core with its vector cores."""

    def walk(self) -> Walk:
        blocks, chip = self.launch.blocks, self.chip
        is_vector = kind_of(self.function) is KernelKind.VECTOR
        self._width = width = max(1, min(blocks, chip.vector_cores if is_vector else chip.cores))
        self.limit_detail(_USUAL_WIDTH / width)
        self._core = CoreKind.VECTOR if is_vector else CoreKind.CUBE
        self._half: int | None = None
        self._transfers = 0
        self._counters: dict[Hashable, Number] = {}
        body, lane = self.prepare(self.function.body), np.arange(width) if width > 1 else 0
        restart = chip.family.timing.block_start_us * chip.mhz

        def wave(number: int, lanes: Lanes, _: list[Any]) -> list[Any]:
            if number:
                self.steps.append(Barrier(self._queues(Pipe.ALL), lanes))
                self.steps.append(Work(self.function, self._queue(Pipe.S), lanes, restart))
            self.queries[BlockIdxOp] = lane + number * width
            body(lanes)
            return []

        self.iterate(-((lane - blocks) // width), None, [], wave)
        return Walk(self.function, self.launch, width, self.steps, self.is_sampled, self.reads_data)

    def stays_on_chip(self, op: Operation) -> bool:
        if isinstance(op, Instruction):
            return Space.GM not in op.spaces
        kinds = scf.ForOp | FlagOp | PipeBarrierOp | AllocOp | SlotOp | SliceOp
        return isinstance(op, kinds) or (
            isinstance(op, ViewOp) and op.result not in self.flow.relevant
        )

    def _queue(self, pipe: Pipe) -> PipeClocks:
        return clocks_of(self._core if self._half is None else CoreKind.VECTOR, self._half, pipe)

    def _queues(self, pipe: Pipe) -> list[PipeClocks]:
        if pipe is not Pipe.ALL:
            return [self._queue(pipe)]
        used = {each for pair in EVENTS[self._queue(Pipe.S).core] for each in pair}
        return [self._queue(each) for each in Pipe if each in used]

    def prepare_actions(self, block: Block) -> list[Action]:
        """The scalar unit takes a cycle for each op that it computes or issues."""
        free = arith.ConstantOp | scf.YieldOp | func.ReturnOp | AllocOp | OnVectorCoresOp
        cycles = sum(not isinstance(op, free) for op in block.ops)
        owner, queue = block.parent_op() or self.function, self._queue(Pipe.S)
        issue = self._always(lambda lanes: Work(owner, queue, lanes, cycles))
        return [issue] * bool(cycles) + super().prepare_actions(block)

    def prepare_op(self, op: Operation) -> Action | None:
        match op:
            case Instruction():
                return self._transfer(op) if is_transfer(op) else self._work(op)
            case FlagOp():
                return self._flag(op)
            case PipeBarrierOp():
                queues = self._queues(op.pipe)
                return self._always(lambda lanes: Barrier(queues, lanes))
            case CrossCoreSetOp() | CrossCoreWaitOp():
                return self._cross_core_flag(op)
            case OnVectorCoresOp():
                return self._on_vector_cores(op)
            case _:
                return super().prepare_op(op)

    def _always(self, make: Callable[[Lanes], Activity]) -> Action:
        for_all = make(None)
        return lambda lanes: self.steps.append(for_all if lanes is None else make(lanes))

    def _by_value(self, values: Sequence[Mixed], make: Callable[..., Activity]) -> Action:
        """Add the step `make(lanes, *ints)`, for each group of lanes that agree on `values`."""
        read = self.reader(values)
        seen: dict[Hashable, list[Activity]] = {}

        def run(lanes: Lanes) -> None:
            contents = read()
            if (steps := seen.get(key := fingerprint(contents, lanes))) is None:
                groups = split(contents, lanes)
                steps = seen[key] = [make(group, *ints) for ints, group in groups]
            self.steps += steps

        return run

    def _work(self, op: Instruction) -> Action:
        queue = self._queue(op.pipe(self.chip))
        fields = op.integer_fields
        if isinstance(op, GetValueOp):
            self.bind(op.result, ASSUMED_DATA)

        def make(lanes: Lanes, *values: int) -> Activity:
            return Work(op, queue, lanes, *cost_on_chip(op, dict(zip(fields, values)), self.chip))

        return self._by_value(list(fields.values()), make)

    def _transfer(self, op: Instruction) -> Action:
        queue, side, fields = self._queue(op.pipe(self.chip)), op.spaces.index(Space.GM), op.fields
        read, place = self.reader(list(fields.values())), self.operand_place(op, side)
        is_random = self.is_random(op, side)
        shapes: dict[tuple[int, ...], Floats] = {}
        seen: dict[Hashable, Floats] = {}

        def rows_of(contents: list[Number], lanes: Lanes) -> Floats:
            rows = np.zeros((3, self._width))
            for ints, group in split(contents, lanes):
                if ints not in shapes:
                    shape = rows_in_gm(op, dict(zip(fields, ints)), self.chip)
                    shapes[ints] = np.array(shape, float)[:, None]
                rows[:, slice(None) if group is None else group] = shapes[ints]
            return rows

        def run(lanes: Lanes) -> None:
            contents = read()
            if (rows := seen.get(key := fingerprint(contents, lanes))) is None:
                rows = seen[key] = rows_of(contents, lanes)
            self.steps.append(Transfer(op, queue, lanes, place(), rows, is_random, self._transfers))
            self._transfers += 1

        return run

    def _flag(self, op: FlagOp) -> Action:
        kind, pipe = (
            (SetFlag, op.pipes[0]) if isinstance(op, SetFlagOp) else (WaitFlag, op.pipes[1])
        )
        queue, name = self._queue(pipe), f"{FLAG}{self._half} {op.event.data} "

        def make(lanes: Lanes, id: int) -> Activity:
            return kind(op, queue, lanes, f"{name}{id}")

        return self._by_value([op.id], make)

    def _cross_core_flag(self, op: CrossCoreSetOp | CrossCoreWaitOp) -> Action:
        """A counter is a ring of one-bit flags, between the cube core and each vector core."""
        family, is_set = self.chip.family, isinstance(op, CrossCoreSetOp)
        kind = SetFlag if is_set else WaitFlag
        queue = self._queue(op.pipe if isinstance(op, CrossCoreSetOp) else Pipe.S)
        on_cube = core_of(op) is CoreKind.CUBE
        halves = range(family.vector_cores_per_core) if on_cube else [self._half]
        direction = "to vector" if on_cube == is_set else "to cube"
        read, ring = self.reader([op.id]), family.cross_core_depth + 1

        def run(lanes: Lanes) -> None:
            for (id,), group in split(read(), lanes):
                for half in halves:
                    name = f"{FLAG}{half} {direction} {id}"
                    count = self._counters.get((name, is_set), 0)
                    self._counters[name, is_set] = count + (1 if group is None else group * 1)
                    for (turn,), part in split([count % ring], group):
                        self.steps.append(kind(op, queue, part, f"{name} {turn}"))

        return run

    def _on_vector_cores(self, op: OnVectorCoresOp) -> Action:
        bodies: list[Action] = []
        for half in range(self.chip.family.vector_cores_per_core):
            self._half = half
            bodies.append(self.prepare(op.body))
        self._half = None

        def run(lanes: Lanes) -> None:
            for half, body in enumerate(bodies):
                self.bind(op.body.block.args[0], half)
                body(lanes)

        return run
