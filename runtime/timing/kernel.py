"""Walking a kernel's IR: each instruction, flag and barrier on the way becomes an activity."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects import func, scf
from xdsl.ir import Block, Operation, SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.interface.contract import KernelKind, kind_of
from ascend_dialect.ops.attributes import space_of
from ascend_dialect.ops.base import Mixed
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import ResultInstruction
from ascend_dialect.ops.instructions.scalar import GetValueOp
from ascend_dialect.ops.instructions.sync import (
    CrossCoreOp,
    FlagOp,
    NumberedFlag,
    PipeBarrierOp,
)
from ascend_dialect.ops.structure.buffers import AllocOp, SliceOp, SlotOp, StridedOp, ViewOp
from ascend_dialect.ops.structure.launch import (
    BlockIdxOp,
    BlockNumOp,
    GetTilingDataOp,
    GridQuery,
    OnVectorCoresOp,
    TilingKeyIsOp,
)
from ascend_dialect.runtime.interpreter.prepared import HardwareOp
from ascend_dialect.runtime.program import Launch
from ascend_dialect.runtime.timing.activities import (
    Activity,
    GmAddress,
    Half,
)
from ascend_dialect.runtime.timing.costs import banked_operands, is_transfer
from ascend_dialect.runtime.timing.counters import SampledOutOfOrder
from ascend_dialect.runtime.timing.dataflow import Dataflow
from ascend_dialect.runtime.timing.issue import Issuer
from ascend_dialect.runtime.timing.lanes import Floats, Lanes, Number, fingerprint, split
from ascend_dialect.runtime.timing.legend import Legend
from ascend_dialect.runtime.timing.unit_flags import UnitFlags, may_hand_over
from ascend_dialect.runtime.timing.walker import Action, Walker

ASSUMED_DATA = 1
"""What every value that a kernel reads from a buffer is taken to be."""
_USUAL_WIDTH = 96
"""With more lanes than this, loops are sampled sooner, to keep the tables of transfers small."""


@dataclass(frozen=True)
class Walk:
    """All that the cores do in one launch."""

    kernel: func.FuncOp
    kind: KernelKind
    launch: Launch
    width: int
    """The number of lanes."""
    steps: Sequence[Activity]
    legend: Callable[[], Legend]
    """Made on demand, since only a trace or a plot needs it."""
    is_sampled: bool = False
    reads_data: bool = False
    reads_ends: bool = False
    uncached: Collection[int] = ()
    """The origins of the arguments that are read past L2."""


class GridWalker(Walker):
    """What every kernel can do: ask about its launch, and find places in buffers.

    The register of a buffer holds a `GmAddress`, or on chip just its address.
    """

    def __init__(
        self,
        functions: Mapping[str, func.FuncOp],
        launch: Launch,
        arguments: Sequence[GmAddress | int],
        chip: Chip,
        detail: int,
        ends: Mapping[int, int],
    ) -> None:
        """`ends` gives, by the address of each buffer of groups' ends, the rows that they cut."""
        super().__init__(functions[launch.kernel], functions, detail)
        self.launch, self.chip = launch, chip
        self.queries: dict[type[Operation], Number] = {BlockNumOp: launch.blocks}
        for argument, content in zip(self.function.args, arguments):
            self.bind(argument, content)
        rows: dict[SSAValue, int] = {
            argument: ends[content.origin]
            for argument, content in zip(self.function.args, arguments)
            if isinstance(content, GmAddress) and content.size and content.origin in ends
        }
        self.end_reads = {
            op: rows[root]
            for op in (self.function.walk() if rows else ())
            if isinstance(op, GetValueOp) and (root := Tracer().place(op.buffers[0]).root) in rows
        }
        if self.end_reads:
            self.flow = Dataflow(self.function, predicted=self.end_reads)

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
                find = self.place if space_of(op.result) is Space.GM else self.address
                result, place = self.register(op.result), find(op.buffers[0], op.byte_offset)
                return lambda _: registers.__setitem__(result, place())
            case AllocOp() if op.result in self.flow.relevant:
                return self.bind(op.result, op.address or 0)
            case SlotOp() if op.result in self.flow.relevant:
                return self._slot(op)
            case AllocOp() | SlotOp() | SliceOp() | StridedOp() | ViewOp():
                return None
            case _:
                return super().prepare_op(op)

    def _slot(self, op: SlotOp) -> Action:
        alloc, read = op.buffers[0].owner, self.reader([op.buffers[0], op.integers[0]])
        assert isinstance(alloc, AllocOp)
        result, count, size = self.register(op.result), alloc.copy_count, alloc.copy_bytes

        def run(lanes: Lanes) -> None:
            first, slot = read()
            self.registers[result] = first + slot % count * size

        return run

    def address(self, buffer: Mixed, offset: Mixed, unit: int = 1) -> Callable[[], Number]:
        """In a buffer on chip."""
        registers, whole, distance = self.registers, self.register(buffer), self.register(offset)
        return lambda: registers[whole] + registers[distance] * unit

    def operand_address(self, op: Instruction, side: int) -> Callable[[], Number]:
        return self.address(op.buffers[side], op.offsets[side], op.elements[side].size)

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

    def result(self, width: int, steps: Sequence[Activity]) -> Walk:
        kernel, launch = self.function, self.launch
        legend = partial(Legend.of_kernel, kernel, launch.tiling_key)
        reads_data = not self.flow.from_data.isdisjoint(self.flow.relevant)
        assumed = self.is_sampled, reads_data, bool(self.end_reads)
        return Walk(kernel, kind_of(kernel), launch, width, steps, legend, *assumed)


class KernelWalker(GridWalker):
    """A lane is a core, or in a mix kernel a cube core with its vector cores."""

    def walk(self) -> Walk:
        blocks = self.launch.blocks
        self._issuer = Issuer(self.chip, kind_of(self.function), blocks)
        self._half: Half = None
        width = self._issuer.width
        self.limit_detail(_USUAL_WIDTH / width)
        body, lane = self.prepare(self.function.body), np.arange(width) if width > 1 else 0

        def wave(number: int, lanes: Lanes, _: list[Any]) -> list[Any]:
            if number:
                self.steps += self._issuer.next_wave(self.function, lanes)
            self.queries[BlockIdxOp] = lane + number * width
            body(lanes)
            return []

        self.iterate(-((lane - blocks) // width), None, [], wave)
        try:
            return self.result(width, self._issuer.finish(self.steps))
        except SampledOutOfOrder:
            self.stop_sampling()
            return self.walk()

    def stays_on_chip(self, op: Operation) -> bool:
        if isinstance(op, Instruction):
            return Space.GM not in op.spaces and not may_hand_over(op)
        if isinstance(op, AllocOp | SlotOp | ViewOp):
            return op.result not in self.flow.relevant or space_of(op.result) is not Space.GM
        return isinstance(op, scf.ForOp | FlagOp | PipeBarrierOp | SliceOp)

    def prepare_actions(self, block: Block) -> list[Action]:
        owner, half = block.parent_op() or self.function, self._half
        ops = sum(isinstance(op, HardwareOp) for op in block.ops)
        issue = self._always(lambda lanes: self._issuer.issuing(owner, half, lanes, ops))
        return [issue] * bool(ops) + super().prepare_actions(block)

    def prepare_op(self, op: Operation) -> Action | None:
        match op:
            case Instruction() if may_hand_over(op):
                return self._with_unit_flag(op)
            case Instruction() if is_transfer(op):
                return self._transfer(op)
            case GetValueOp() if op in self.end_reads:
                return self._read_end(op)
            case Instruction():
                for result in op.results:
                    self.bind(result, ASSUMED_DATA)
                return self._on_chip(op, list(op.integer_fields.values()))
            case FlagOp():
                return self._on_chip(op, [op.id])
            case PipeBarrierOp():
                return self._on_chip(op, [])
            case CrossCoreOp():
                return self._cross_core_flag(op)
            case OnVectorCoresOp():
                return self._on_vector_cores(op)
            case _:
                return super().prepare_op(op)

    def _read_end(self, op: GetValueOp) -> Action:
        """The groups are taken to be equal."""
        work, place, size = self._on_chip(op, []), self.operand_place(op, 0), op.elements[0].size

        def run(lanes: Lanes) -> None:
            origin, byte_count, address = place()
            self.bind(op.result, (address - origin + size) * self.end_reads[op] // byte_count)
            work(lanes)

        return run

    def _always(self, make: Callable[[Lanes], Activity]) -> Action:
        for_all = make(None)
        return lambda lanes: self.steps.append(for_all if lanes is None else make(lanes))

    def _on_chip(self, op: Instruction | FlagOp | PipeBarrierOp, values: Sequence[Mixed]) -> Action:
        """Add an activity for each group of lanes that agree on `values`."""
        read, make = self.reader(values), partial(self._issuer.on_chip, op, self._half)
        addresses: list[Callable[[], Number]] = []
        if isinstance(op, Instruction):
            addresses = [self.operand_address(op, side) for side in banked_operands(op)]
        seen: dict[Hashable, list[Activity]] = {}

        def run(lanes: Lanes) -> None:
            contents = read() + [address() for address in addresses]
            if (steps := seen.get(key := fingerprint(contents, lanes))) is None:
                steps = seen[key] = [make(group, ints) for ints, group in split(contents, lanes)]
            self.steps += steps

        return run

    def _with_unit_flag(self, op: ResultInstruction) -> Action:
        fields = list(op.integer_fields.values())
        work = self._transfer(op) if is_transfer(op) else self._on_chip(op, fields)
        flags = UnitFlags(op, self._issuer.queue(self._half, op.pipe(self.chip)), self.chip)
        address, read = self.operand_address(op, op.l0c), self.reader(fields)

        def run(lanes: Lanes) -> None:
            before, after = flags.around(split([address(), *read()], lanes))
            self.steps += before
            work(lanes)
            self.steps += after

        return run

    def _transfer(self, op: Instruction) -> Action:
        issuer, side = self._issuer, op.spaces.index(Space.GM)
        queue, read = (
            issuer.queue(self._half, op.pipe(self.chip)),
            self.reader([*op.integer_fields.values()]),
        )
        place, is_random = self.operand_place(op, side), self.is_random(op, side)
        seen: dict[Hashable, Floats] = {}

        def run(lanes: Lanes) -> None:
            contents = read()
            if (rows := seen.get(key := fingerprint(contents, lanes))) is None:
                rows = seen[key] = issuer.rows(op, split(contents, lanes))
            self.steps.append(issuer.transfer(op, queue, lanes, place(), rows, is_random))

        return run

    def _cross_core_flag(self, op: CrossCoreOp) -> Action:
        read, half = self.reader([op.id] if isinstance(op, NumberedFlag) else []), self._half

        def run(lanes: Lanes) -> None:
            for values, group in split(read(), lanes):
                self.steps += self._issuer.cross_core(op, half, group, values)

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
