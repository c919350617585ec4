"""The counters through which the cores of a launch wait for each other.

A set joins a *round*. Once every sender of that round has set the id, the counter of each receiver
rises, and carries the join of the senders' clocks. A wait takes from a counter, or else suspends
its core, which goes on by itself when the counter rises. With two vector cores in mode 1:

    core 0: set 3     the round lacks core 1
    core 0: wait 3    core 0 is suspended
    core 1: set 3     both counters rise, and core 0 goes on
    core 1: wait 3    core 1 goes on at once
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

from xdsl.ir import Operation

from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import CoreKind
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.instructions.sync import SyncAllOp, SyncMode
from ascend_dialect.runtime.interpreter.checks.events import Indices, Place
from ascend_dialect.runtime.interpreter.checks.joined import LaunchLanes
from ascend_dialect.runtime.interpreter.checks.reports import fault, located, running
from ascend_dialect.runtime.interpreter.checks.signals import Signal
from ascend_dialect.runtime.interpreter.machine import Core, joined
from ascend_dialect.runtime.interpreter.ops.flags import left_set


class Wait(NamedTuple):
    """`then` is the rest of the op, if it has several steps."""

    op: Operation
    indices: Indices
    id: int
    pipe: int
    then: Callable[[], None]


class _Round(NamedTuple):
    mode: SyncMode
    id: int
    kind: str
    """Of the senders."""
    block: int | None
    """None if all blocks take part."""


def _name(core: Core) -> Place:
    """What a core is called whether or not its block has begun."""
    return Place(core.place.kind, core.place.block, core.place.part)


class Counters:
    """For one launch. `join_blocks` is called for each set that reaches other blocks."""

    def __init__(self, join_blocks: Callable[[], LaunchLanes]) -> None:
        self.waits: dict[Core, Wait] = {}
        """The suspended cores."""
        self._join_blocks = join_blocks
        self._rounds: dict[_Round, dict[Core, deque[Signal]]] = defaultdict(dict)
        self._raised: dict[Core, dict[int, deque[Signal]]] = defaultdict(lambda: defaultdict(deque))

    def set(
        self, core: Core, op: Operation, indices: Indices, mode: SyncMode, id: int, pipe: int
    ) -> None:
        clock, block = core.finished(pipe), core.place.block
        if mode is SyncMode.ALL_BLOCKS:
            _require_a_core_for_each_block(core, op, indices)
            clock, block = self._join_blocks().exported(clock, core.place.serial), None
        round = _Round(mode, id, core.place.kind, block)
        sets = self._rounds[round]
        sets.setdefault(core, deque()).append(Signal(clock, op, core.place, indices))
        if len(sets) < _sender_count(round, core):
            return
        signals = [each.popleft() for each in sets.values()]
        signal = signals[-1]._replace(clock=reduce(joined, (each.clock for each in signals)))
        receivers = core.partners if mode is SyncMode.CUBE_AND_VECTORS else list(sets)
        self._rounds[round] = {sender: later for sender, later in sets.items() if later}
        for receiver in receivers:
            clock = signal.clock
            if block is None:
                clock = self._join_blocks().imported(clock, receiver.place.serial)
            self._raise(receiver, id, signal._replace(clock=clock))

    def _raise(self, core: Core, id: int, signal: Signal) -> None:
        counter, depth = self._raised[core][id], core.run.chip.family.cross_core_depth
        counter.append(signal)
        if len(counter) > depth and core.run.check:
            message = f"counter {id} of {core.place} passes its limit of {depth}"
            fix = f"fix: make that core run `{core.place.speller.cross_core_wait(id)}` sooner"
            raise fault("flag", message, signal.op, signal.place, signal.indices, fix)
        if core in self.waits and self.waits[core].id == id:
            self.wait(core, self.waits.pop(core))

    def wait(self, core: Core, wait: Wait) -> None:
        counter = self._raised[core][wait.id]
        core.is_waiting = not counter
        if counter:
            core.wait(wait.pipe, counter.popleft().clock)
            wait.then()
        else:
            self.waits[core] = wait

    def check_cleared(self, block: int | None) -> None:
        """At the end of a block, or with None of the launch."""
        for round, sets in list(self._rounds.items()):
            if round.block == block:
                for core, signals in self._rounds.pop(round).items():
                    absent = self._absent(round, core, sets)
                    raise _left(round.id, "", signals[0], f"{absent[0]} never sets it")
        for core in [core for core in self._raised if block in (None, core.place.block)]:
            for id, signals in self._raised.pop(core).items():
                if signals:
                    raise _left(id, f" of {core.place}", signals[0])

    def deadlock(self, core: Core) -> KernelError:
        """Follows the chain of waits from a suspended core, to an end or round a cycle."""
        (op, indices, *_), speller = self.waits[core], core.place.speller
        links = list(self._chain(core))
        notes = [f"{link}, at {self._site(waiter)}" for waiter, link, _ in links[1:]]
        if len(self.waits) > len(links):
            notes.append(f"{len(self.waits)} cores are waiting in all")
        last, _, absent = links[-1]
        if any(_name(waiter) == absent for waiter in self.waits):
            notes.append("fix: these cores wait for each other; move a set before its core's wait")
        elif isinstance(self.waits[last].op, SyncAllOp):
            notes.append(f"fix: make every core reach the barrier equally often; {absent} does not")
        else:
            set_flag = speller.cross_core_set(None, self.waits[last].id)
            notes.append(f"fix: add `{set_flag}` to {absent or 'every core'}")
        return fault("deadlock", f"deadlock: {links[0][1]}", op, core.place, indices, *notes)

    def _site(self, core: Core) -> str:
        site = self.waits[core].op, core.place, self.waits[core].indices
        return f"{located(*site)}, {running(*site)}"

    def _chain(self, first: Core) -> Iterator[tuple[Core, str, Place | None]]:
        """Each core, whom it waits for in words, and the first of those."""
        unvisited = {_name(core): core for core in self.waits}
        name: Place | None = _name(first)
        while name is not None and name in unvisited:
            core = unvisited.pop(name)
            id = self.waits[core].id
            name, *others = self._awaited(core, id) or [None]
            more = f" and {len(others)} more have" if others else " has"
            who = "no core has set" if name is None else f"{name}{more} not set"
            yield core, f"{core.place} waits for flag {id}, which {who}", name

    def _awaited(self, core: Core, id: int) -> list[Place]:
        """A wait names no mode, so this goes by the round that has begun, if one has."""
        for round, sets in self._rounds.items():
            is_across = round.mode is SyncMode.CUBE_AND_VECTORS
            is_receiver = (round.kind != core.place.kind) == is_across
            if sets and round.id == id and is_receiver and round.block in (None, core.place.block):
                return self._absent(round, core, sets)
        return [_name(partner) for partner in core.partners]

    @staticmethod
    def _absent(round: _Round, core: Core, sets: dict[Core, deque[Signal]]) -> list[Place]:
        blocks = range(core.grid.blocks) if round.block is None else [round.block]
        senders = (
            Place(round.kind, block, part) for block in blocks for part in _parts(round, core)
        )
        present = set(map(_name, sets))
        return [sender for sender in senders if sender not in present]


def _parts(round: _Round, core: Core) -> list[int | None]:
    """The senders within one block."""
    if round.kind == CoreKind.VECTOR.value and core.grid.kind is KernelKind.MIX:
        return list(range(core.run.chip.family.vector_cores_per_core))
    return [None]


def _sender_count(round: _Round, core: Core) -> int:
    return len(_parts(round, core)) * (core.grid.blocks if round.block is None else 1)


def _require_a_core_for_each_block(core: Core, op: Operation, indices: Indices) -> None:
    chip, blocks = core.run.chip, core.grid.blocks
    cores = chip.vector_cores if core.grid.kind is KernelKind.VECTOR else chip.cores
    if blocks > cores:
        message = (
            f"deadlock: all {blocks} blocks must meet here, but {chip.name} runs {cores} at a time"
        )
        notes = (
            f"block {cores} cannot begin until one of those ends",
            f"fix: launch at most {cores} blocks, and loop over the work in each",
        )
        raise fault("deadlock", message, op, core.place, indices, *notes)


def _left(id: int, owner: str, signal: Signal, *notes: str) -> KernelError:
    wait = signal.place.speller.cross_core_wait(id)
    return left_set(f"cross-core flag {id}{owner}", wait, signal, *notes)
