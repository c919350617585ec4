"""Feeding the model from a recorded run. Every op counts, with its true fields and addresses."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import TypeVar

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import ResultInstruction
from ascend_dialect.ops.instructions.sync import (
    CrossCoreOp,
    FlagOp,
    PipeBarrierOp,
)
from ascend_dialect.runtime.interpreter.recording import Issued, RecordedLaunch, Recording
from ascend_dialect.runtime.program import Launch
from ascend_dialect.runtime.timing.activities import Activity, GmAddress, Half
from ascend_dialect.runtime.timing.costs import banked_operands, is_transfer
from ascend_dialect.runtime.timing.issue import Issuer
from ascend_dialect.runtime.timing.kernel import Walk
from ascend_dialect.runtime.timing.lanes import Floats, Lanes
from ascend_dialect.runtime.timing.legend import Legend
from ascend_dialect.runtime.timing.lockstep import lockstep
from ascend_dialect.runtime.timing.unit_flags import UnitFlags, may_hand_over
from ascend_dialect.runtime.timing.warps import Warps

Key = TypeVar("Key", bound=Hashable)
Group = tuple[int, ...]
"""Some lanes, by number."""
Step = Callable[[list[int], list[Issued]], None]
"""Adds the activities for some lanes' executions of one op."""


def walks_of(recording: Recording) -> list[Walk]:
    """A launch with no blocks or no threads takes no time."""
    return [
        _walk(launch, recording.chip)
        for launch in recording.launches
        if launch.blocks and (launch.threads or launch.kind is not KernelKind.SIMT)
    ]


def _walk(recorded: RecordedLaunch, chip: Chip) -> Walk:
    if is_simt := recorded.kind is KernelKind.SIMT:
        warps = Warps(chip, recorded.blocks, recorded.threads)
        width, steps = warps.cores, warps.on_cores(recorded.kernel, _accesses(recorded, warps))
    else:
        issuer = Issuer(chip, recorded.kind, recorded.blocks)
        width, steps = issuer.width, _Cores(recorded, issuer).activities()
    launch = Launch(recorded.name, recorded.blocks, recorded.threads if is_simt else None, 0, b"")

    def legend() -> Legend:
        return Legend.of_stream(chain.from_iterable(recorded.streams.values()))

    return Walk(
        recorded.kernel, recorded.kind, launch, width, steps, legend, uncached=recorded.uncached
    )


def _address(issued: Issued, side: int, element_size: int) -> int:
    buffer = issued.buffers[side]
    return buffer.memories[0].address + buffer.start + issued.offsets[side] * element_size


def _accesses(recorded: RecordedLaunch, warps: Warps) -> list[Activity]:
    threads = zip(warps.block.tolist(), warps.thread.tolist())
    streams = [recorded.streams.get(thread, ()) for thread in threads]
    accesses: list[Activity] = []
    for lanes, executions in lockstep(streams):
        if not isinstance(op := executions[0].op, Instruction):
            continue
        counts, names = np.zeros(len(streams)), list(op.fields)
        counts[lanes] = 1
        if "count" in names:
            counts[lanes] = [issued.fields[names.index("count")] for issued in executions]
        sides: list[tuple[object, bool]] = []
        for side, (space, element) in enumerate(zip(op.spaces, op.elements)):
            if space is Space.GM:
                addresses = np.zeros(len(streams), np.int64)
                addresses[lanes] = [_address(issued, side, element.size) for issued in executions]
                sides.append((addresses, False))
        accesses.append(warps.access(op, counts, sides))
    return accesses


def _grouped(lanes: Sequence[int], keys: Sequence[Key]) -> Iterable[tuple[Key, Group]]:
    """The lanes that have each key."""
    if keys.count(keys[0]) == len(keys):
        return [(keys[0], tuple(lanes))]
    groups: dict[Key, list[int]] = {}
    for lane, key in zip(lanes, keys):
        groups.setdefault(key, []).append(lane)
    return [(key, tuple(group)) for key, group in groups.items()]


class _Cores:
    """A cube, vector or mix launch. Each op is looked into once, and its activities are reused."""

    def __init__(self, recorded: RecordedLaunch, issuer: Issuer) -> None:
        self._recorded, self._issuer = recorded, issuer
        self._activities: list[Activity] = []
        self._mask = cache(self._make_mask)

    def activities(self) -> list[Activity]:
        recorded, issuer, activities = self._recorded, self._issuer, self._activities
        step_for = cache(self._step)

        @cache
        def issuing(half: Half, group: Group) -> Activity:
            return issuer.issuing(recorded.kernel, half, self._mask(group), 1)

        for first in range(0, recorded.blocks, issuer.width):
            blocks = range(first, min(first + issuer.width, recorded.blocks))
            if first:
                working = self._mask(tuple(range(len(blocks))))
                activities += issuer.next_wave(recorded.kernel, working)
            streams = [recorded.streams.get((block, 0), ()) for block in blocks]
            for lanes, executions in lockstep(streams):
                op, half = executions[0].op, executions[0].half
                activities.append(issuing(half, tuple(lanes)))
                step_for(op, half)(lanes, executions)
        return list(issuer.finish(activities))

    def _make_mask(self, group: Group) -> Lanes:
        width = self._issuer.width
        return None if len(group) == width else np.bincount(group, minlength=width) > 0

    def _step(self, op: Operation, half: Half) -> Step:
        match op:
            case Instruction() if may_hand_over(op):
                return self._with_unit_flag(op, half)
            case Instruction() if is_transfer(op):
                return self._transfer(op, half)
            case Instruction() | FlagOp() | PipeBarrierOp():
                return self._on_chip(op, half)
            case CrossCoreOp():
                return self._cross_core(op, half)
            case _:
                return lambda lanes, executions: None

    def _on_chip(self, op: Instruction | FlagOp | PipeBarrierOp, half: Half) -> Step:
        values_of = _timed_values(op)

        @cache
        def activity(values: tuple[int, ...], group: Group) -> Activity:
            return self._issuer.on_chip(op, half, self._mask(group), values)

        def step(lanes: list[int], executions: list[Issued]) -> None:
            for values, group in _grouped(lanes, values_of(executions)):
                self._activities.append(activity(values, group))

        return step

    def _cross_core(self, op: CrossCoreOp, half: Half) -> Step:
        def step(lanes: list[int], executions: list[Issued]) -> None:
            for values, group in _grouped(lanes, [issued.fields for issued in executions]):
                self._activities += self._issuer.cross_core(op, half, self._mask(group), values)

        return step

    def _with_unit_flag(self, op: ResultInstruction, half: Half) -> Step:
        work = self._transfer(op, half) if is_transfer(op) else self._on_chip(op, half)
        chip, side, size = self._issuer.chip, op.l0c, op.elements[op.l0c].size
        flags = UnitFlags(op, self._issuer.queue(half, op.pipe(chip)), chip)

        def step(lanes: list[int], executions: list[Issued]) -> None:
            keys = [(_address(issued, side, size), *issued.fields) for issued in executions]
            groups = ((key, self._mask(group)) for key, group in _grouped(lanes, keys))
            before, after = flags.around(groups)
            self._activities += before
            work(lanes, executions)
            self._activities += after

        return step

    def _transfer(self, op: Instruction, half: Half) -> Step:
        issuer, side, values_of = self._issuer, op.spaces.index(Space.GM), _timed_values(op)
        queue, size = issuer.queue(half, op.pipe(issuer.chip)), op.elements[side].size

        starts = self._recorded.argument_starts

        @cache
        def rows(*groups: tuple[tuple[int, ...], Group]) -> Floats:
            return issuer.rows(op, [(values, self._mask(group)) for values, group in groups])

        def step(lanes: list[int], executions: list[Issued]) -> None:
            by_lane = dict(zip(lanes, executions))
            # The model of L2 follows each argument, so a transfer stays within one.
            arguments = [_argument(issued, side, size, starts) for issued in executions]
            for (origin, extent), group in _grouped(lanes, arguments):
                own, addresses = [by_lane[lane] for lane in group], [0] * issuer.width
                for lane, issued in zip(group, own):
                    addresses[lane] = _address(issued, side, size)
                place = GmAddress(origin, extent, np.array(addresses))
                shape = rows(*_grouped(group, values_of(own)))
                self._activities.append(issuer.transfer(op, queue, self._mask(group), place, shape))

        return step


def _argument(
    issued: Issued, side: int, element_size: int, starts: Sequence[int]
) -> tuple[int, int]:
    """The address and the size of the kernel's argument that an operand lies in."""
    buffer = issued.buffers[side]
    origin = buffer.memories[0].address + buffer.root.start
    place = bisect(starts, _address(issued, side, element_size))
    first = max([origin, *starts[max(place - 1, 0) : place]])
    return first, min([origin + buffer.root.size, *starts[place : place + 1]]) - first


def _timed_values(op: Operation) -> Callable[[list[Issued]], list[tuple[int, ...]]]:
    """Picks from each execution the fields and the addresses in UB that can change its time."""
    if not isinstance(op, Instruction):
        return _all_fields
    kept = [number for number, name in enumerate(op.fields) if name in op.integer_fields]
    banked = [(side, op.elements[side].size) for side in banked_operands(op)]
    if len(kept) == len(op.fields) and not banked:
        return _all_fields
    return lambda executions: [
        (*(issued.fields[n] for n in kept), *(_address(issued, *each) for each in banked))
        for issued in executions
    ]


def _all_fields(executions: list[Issued]) -> list[tuple[int, ...]]:
    return [issued.fields for issued in executions]
