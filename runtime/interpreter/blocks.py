"""A launch in progress, and its blocks.

The caller decides when each block runs. Blocks may run one after another, or several may be open
at once and take turns: the checks give the same verdict. A core that `is_waiting` for another must
sit out, and if every core that has work left is waiting, that is the launch's `deadlock`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Self

from xdsl.dialects.builtin import LocationAttr

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.errors import InputError, KernelError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.attributes import buffer_type
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.runtime.interpreter.checks.aliases import Aliases, Neighbours, overlapping
from ascend_dialect.runtime.interpreter.checks.events import HOST, Place
from ascend_dialect.runtime.interpreter.checks.joined import JoinedShadow, LaunchLanes
from ascend_dialect.runtime.interpreter.checks.reports import fault
from ascend_dialect.runtime.interpreter.checks.shadow import SharedShadow
from ascend_dialect.runtime.interpreter.checks.skipped import skipped
from ascend_dialect.runtime.interpreter.counters import Counters
from ascend_dialect.runtime.interpreter.machine import (
    PIPE_NUMBERS,
    SCALAR,
    Core,
    Grid,
    OnChip,
    Run,
    executing,
)
from ascend_dialect.runtime.interpreter.mailboxes import Mailboxes
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory, Root, space_named
from ascend_dialect.runtime.interpreter.ops.buffers import Allocation
from ascend_dialect.runtime.interpreter.ops.flags import check_flags_cleared
from ascend_dialect.runtime.interpreter.ops.queues import check_tensors_returned
from ascend_dialect.runtime.interpreter.ops.unit_flags import check_l0c_emptied
from ascend_dialect.runtime.interpreter.recording import Issued, RecordedLaunch


class RunningLaunch:
    """From `Simulator.launch` until `end`. Iterating over it runs its blocks one after another.

    A `with` ends it, and meanwhile silences NumPy's warnings of overflow, which is no fault.
    """

    def __init__(
        self,
        run: Run,
        record: RecordedLaunch,
        grid: Grid,
        writable: Iterable[Memory],
        neighbours: Neighbours,
    ) -> None:
        self.run, self.record, self.grid, self.neighbours = run, record, grid, neighbours
        self.has_ended = False
        self.is_whole = True
        """Whether no block has been abandoned."""
        self.running: dict[RunningBlock, None] = {}
        self.idle: list[OnChip] = []
        """The memories of blocks that have ended, for later blocks to use again."""
        self.allocations: dict[tuple[str, Space, int, int], Allocation] = {}
        self.counters = Counters(self._join_blocks)
        self.mailboxes = Mailboxes(self._join_blocks)
        halves = run.chip.family.vector_cores_per_core if grid.kind is KernelKind.MIX else 0
        self.lanes = LaunchLanes(grid.blocks, (1 + halves) * len(PIPE_NUMBERS))
        self.are_blocks_joined = False
        """Whether a core has signalled to other blocks."""
        self._first_stamp = len(run.log) + 1
        self._scope = ExitStack()
        self._begun: set[tuple[int, int]] = set()
        self._writable = list(writable) if run.check else []
        for memory in self._writable:
            memory.shadow = SharedShadow(len(memory.data))

    def __enter__(self) -> Self:
        self._scope.enter_context(executing())
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._scope.close()
        if error is None:
            self.end()

    def __iter__(self) -> Iterator[RunningBlock]:
        for index in range(self.grid.blocks):
            for thread in range(self._threads):
                block = self.block(index, thread)
                yield block
                block.end()

    @property
    def _threads(self) -> int:
        return self.grid.threads if self.record.kind is KernelKind.SIMT else 1

    def block(self, index: int, thread: int = 0) -> RunningBlock:
        """Begin a block, or one thread of a SIMT block. Its on-chip memory starts undefined."""
        name = self.record.name
        if self.has_ended:
            raise InputError(f"this launch of {name} has ended")
        if not 0 <= index < self.grid.blocks:
            raise InputError(f"{name} has {self.grid.blocks} blocks, so it has no block {index}")
        if not 0 <= thread < self._threads:
            raise InputError(f"a block of {name} has no thread {thread}")
        if (index, thread) in self._begun:
            raise InputError(f"block {index} of {name} has already begun")
        self._begun.add((index, thread))
        for memory in self._writable if self.running else ():
            if isinstance(memory.shadow, SharedShadow):
                memory.shadow.interleave()
        block = RunningBlock(self, index, thread)
        self.running[block] = None
        self.lanes.first[block.core.place.serial] = index * self.lanes.width
        return block

    def deadlock(self) -> KernelError:
        """The report of who waits for whom, for when no core can go on."""
        if not self.counters.waits:
            raise InputError(f"no core of {self.record.name} is waiting")
        first = min(self.counters.waits, key=lambda core: (core.place.block, core.first_lane))
        return self.counters.deadlock(first)

    def abandon(self, error: KernelError, *blocks: RunningBlock) -> None:
        """With `keep_going`, note a fault that these blocks cannot get past, and give them up.

        What they then leave undone is no further fault. Without `keep_going`, this raises.
        """
        if self.is_whole or error.kind != "deadlock":
            self.run.faults.report(error)
        self.is_whole, kernel = False, self.record.kernel
        for block in blocks:
            self.running.pop(block, None)
            for core in block.cores:
                core.has_ended = True
                self.counters.waits.pop(core, None)
        root = Root("GM", kernel, 0, 0)
        unwritten = [Buffer(root, [each], 0, len(each.data), None) for each in self._writable]
        self.run.log.append(skipped(kernel, HOST, unwritten))

    def _join_blocks(self) -> LaunchLanes:
        """The first time, note all accesses to GM again, in shadow memory that orders blocks."""
        if not self.are_blocks_joined:
            self.are_blocks_joined = True
            for memory in self._writable:
                memory.drop_shadow()
                memory.shadow = JoinedShadow(len(memory.data), self.lanes, (SCALAR, True))
            for stamp in range(self._first_stamp, len(self.run.log) + 1):
                self._note_again(stamp)
        return self.lanes

    def _note_again(self, stamp: int) -> None:
        event = self.run.log[stamp - 1]
        action, place = event.action, event.place
        core = 0 if place.mix_half is None else 1 + place.mix_half
        lane = core * len(PIPE_NUMBERS) + PIPE_NUMBERS[action.pipe], action.is_ordered
        for touch in action.touches:
            shadow, start = event.memory(touch.buffer).shadow, event.starts[touch.buffer]
            if (
                isinstance(shadow, JoinedShadow)
                and not event.buffers[touch.buffer].root.is_read_only
            ):
                access = shadow.access(touch.footprint, start, touch.mode)
                shadow.note(access, lane, stamp, place.serial)

    def end(self) -> None:
        """End any block that is still open. All that follows comes after all of this launch."""
        for block in list(self.running):
            block.end()
        if self.run.check and self.is_whole:
            with self.run.faults.caught():
                self.counters.check_cleared(None)
        for memory in self._writable:
            memory.drop_shadow()
        for on_chip in self.idle:
            on_chip.release()
        self.has_ended, self._writable, self.idle = True, [], []


class RunningBlock:
    """One block, or one SIMT thread, from `RunningLaunch.block` until `end`.

    In a mix kernel, `cores` is the cube core and then its vector cores. `core` is the first.
    """

    def __init__(self, launch: RunningLaunch, index: int, thread: int) -> None:
        self.index, self._launch = index, launch
        run, kind = launch.run, launch.record.kind
        self._on_chip = launch.idle.pop() if launch.idle else OnChip(run.check)
        self._on_chip.poison()
        if launch.neighbours:
            self._on_chip.aliases = Aliases(launch.neighbours)
        self._buffers: set[AllocOp] = set()
        self._stream: list[Issued] = []
        if run.recording is not None:
            launch.record.streams[index, thread] = self._stream

        roles: list[tuple[str, int | None]] = [(kind.value, None)]
        if kind is KernelKind.SIMT:
            roles = [("thread", thread)]
        elif kind is KernelKind.MIX:
            halves = range(run.chip.family.vector_cores_per_core)
            roles = [("cube", None), *(("vector", half) for half in halves)]
        run.blocks_begun += 1
        self.cores: list[Core] = []
        for number, (role, part) in enumerate(roles):
            place = Place(role, index, part, len(run.log), run.blocks_begun, run.speller)
            core = Core(run, launch.grid, place, self._on_chip, self._stream, number, len(roles))
            core.counters = launch.counters
            self.cores.append(core)
        self.core = self.cores[0]
        self.core.partners = self.cores[1:]
        for partner in self.core.partners:
            partner.partners = [self.core]

    def buffer(
        self,
        name: str,
        space: Space | str,
        address: int,
        size: int,
        location: LocationAttr | None = None,
    ) -> Buffer:
        """Name `size` bytes of an on-chip memory. Each vector core finds them in its own UB.

        As with two `ascend.alloc`s, a write through one buffer destroys what another held there.
        """
        if (space := space_named(space)) is Space.GM:
            raise InputError(f"{name} is in GM, so it must come from Simulator.gm")
        if self.core.has_ended:
            raise InputError(f"{name} cannot be named, because block {self.index} has ended")
        key, allocations = (name, space, address, size), self._launch.allocations
        if key not in allocations:
            allocations[key] = self._allocate(*key, location)
        allocation = allocations[key]
        assert isinstance(allocation.op, AllocOp)
        if self._launch.run.check and allocation.op not in self._buffers:
            self._note_overlaps(allocation.op)
        return allocation.slot(self.core, (), 0)

    def _allocate(
        self, name: str, space: Space, address: int, size: int, location: LocationAttr | None
    ) -> Allocation:
        chip = self._launch.run.chip
        op = AllocOp(buffer_type(ELEMENTS["ui8"], [max(size, 0)], space=space), at=address)
        if location is not None:
            op.location = location
        if not 0 <= address <= address + size <= chip.capacity(space):
            span = f"bytes {address} to {address + size} of {space.name}"
            message = f"{name} takes {span}, which has {chip.capacity(space)}"
            raise fault("bounds", message, op, self.core.place, ())
        return Allocation(op, name, op.result.type, 1, address, chip)

    def _note_overlaps(self, new: AllocOp) -> None:
        if others := overlapping(new, self._buffers):
            aliases = self._on_chip.aliases = self._on_chip.aliases or Aliases({})
            aliases.add(new, others, self._launch.run.log, self.core.place)
        self._buffers.add(new)

    def end(self) -> None:
        """Check that the block has left no flag set and no tensor in a queue."""
        launch = self._launch
        if self not in launch.running:
            return
        for core in self.cores:
            if core.is_waiting:
                return launch.abandon(launch.counters.deadlock(core), self)
        del launch.running[self]
        for core in self.cores:
            core.has_ended = True
            check_flags_cleared(core)
            check_l0c_emptied(core)
            with launch.run.faults.caught():
                check_tensors_returned(core)
        if launch.run.check:
            with launch.run.faults.caught():
                launch.counters.check_cleared(self.index)
        launch.idle.append(self._on_chip)
