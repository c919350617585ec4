"""Giving each on-chip buffer an address: first-fit allocation under an interference relation.

Two buffers that share bytes need flags between their uses, which costs overlap. So the planner
first takes all buffers of a variant to interfere. Only if they do not fit does it let those with
disjoint live ranges share. With 192 KiB of UB:

    buffer    size       live in ops    address
    %a        96 KiB     1 to 2         0
    %b        64 KiB     2 to 3         96 KiB     there is room, so it shares with nothing
    %c        64 KiB     3 to 4         0          there is none, and %a is dead by then

In UB it then spends spare room on staggering the buffers that meet in a vector instruction. Each
takes, of a few free addresses, the one with the fewest bank conflicts with those placed before it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ascend_dialect.core.index import round_up
from ascend_dialect.errors import CompileError, format_bytes
from ascend_dialect.hardware.chips import Pipe, Space
from ascend_dialect.interface.contract import IN_ORDER
from ascend_dialect.ops.instructions.base import usable_bytes
from ascend_dialect.ops.instructions.sync import FlagOp, PipeBarrierOp
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.passes.analysis.footprints import (
    instruction_kernels,
)
from ascend_dialect.passes.analysis.numbering import KernelNumbering
from ascend_dialect.passes.memory.lifetimes import Buffer, Usage
from ascend_dialect.passes.memory.stagger import BankCosts

_WORTH_STAGGERING = 0.05
"""The least share of the vector unit's time that it must save."""


@dataclass(frozen=True)
class PlanMemoryPass(ModulePass):
    """Give an aligned address to each `ascend.alloc` that has none.

    Variants under different tiling keys share their space. Other buffers lie apart while there is
    room, because sharing costs flags. When there is not, buffers share if their lifetimes allow,
    unless the kernel has flags of its own, which were not written for that. In UB, spare room
    goes to gaps that keep the operands of vector instructions out of each other's banks.
    """

    name = "ascend-plan-memory"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in instruction_kernels(op, self.name):
            allocs = [alloc for alloc in kernel.walk() if isinstance(alloc, AllocOp)]
            if unplanned := {alloc.space: None for alloc in allocs if alloc.address is None}:
                usage = Usage(kernel)
                for space in unplanned:
                    _plan([Buffer(a, usage) for a in allocs if a.space is space], space, usage)


_Interference = Callable[[Buffer, Buffer], bool]
_Addresses = dict[Buffer, int]
_Lowest = Callable[[int, int, int], int]
"""The lowest free address from a floor on that leaves some remainder by some modulus."""
_Choice = Callable[[Buffer, _Addresses, _Lowest], Sequence[int]]
"""Some free addresses for a buffer, the best first."""


def _plan(buffers: list[Buffer], space: Space, usage: Usage) -> None:
    """Try orders and relations, from the least sharing to the most, until one fits."""
    kernel, chip = usage.numbering.kernel, usage.numbering.chip
    capacity, alignment = usable_bytes(kernel, space), chip.family.buffer_alignment(space)
    may_share = IN_ORDER in kernel.attributes or not any(
        isinstance(op, FlagOp) or (isinstance(op, PipeBarrierOp) and op.pipe is Pipe.ALL)
        for op in kernel.walk()
    )
    apart, shared = Buffer.runs_with, Buffer.lives_with

    def attempts() -> Iterator[tuple[list[Buffer], list[_Interference]]]:
        largest_first = sorted(buffers, key=lambda buffer: -buffer.size)
        yield buffers, [apart]
        yield largest_first, [apart]
        if may_share:
            yield largest_first, [apart, shared]
            yield largest_first, [shared]
            yield sorted(buffers, key=lambda buffer: -len(buffer.live_range)), [shared]
            yield sorted(buffers, key=lambda buffer: buffer.live_range.start), [shared]

    for order, rules in attempts():
        fit = partial(_first_fit, order, rules, capacity)
        if (addresses := fit(lambda _, __, lowest: [lowest(0, 0, alignment)])) is not None:
            if space is Space.UB and len(buffers) > 1:
                addresses = _staggered(addresses, fit, usage.numbering)
            for buffer, address in addresses.items():
                buffer.alloc.at = IntegerAttr(address, i64)
            return
    raise _overflow(buffers, space, capacity, may_share)


def _first_fit(
    buffers: Sequence[Buffer], rules: Sequence[_Interference], capacity: int, choose: _Choice
) -> _Addresses | None:
    """Give each buffer its best free address under the first of `rules` that leaves room."""
    placed = {b: b.alloc.address for b in buffers if b.alloc.address is not None}

    def lowest(buffer: Buffer, rule: _Interference, floor: int, rest: int, modulus: int) -> int:
        address = round_up(floor - rest, modulus) + rest
        for start, size in sorted((at, b.size) for b, at in placed.items() if rule(buffer, b)):
            if address + buffer.size > start:
                address = max(address, round_up(start + size - rest, modulus) + rest)
        return address

    for buffer in buffers:
        if buffer not in placed:
            options = (
                at for rule in rules for at in choose(buffer, placed, partial(lowest, buffer, rule))
            )
            address = next((at for at in options if at + buffer.size <= capacity), None)
            if address is None:
                return None
            placed[buffer] = address
    return placed


def _staggered(
    packed: _Addresses, fit: Callable[[_Choice], _Addresses | None], numbering: KernelNumbering
) -> _Addresses:
    """A placement with fewer bank conflicts than `packed` and no more sharing, if one is found."""
    costs, family = BankCosts(numbering), numbering.chip.family
    banks, alignment = family.banks, family.buffer_alignment(Space.UB)

    def lost(placed: _Addresses, only: SSAValue | None = None) -> float:
        return costs.lost({buffer.alloc.result: at for buffer, at in placed.items()}, only)

    def choose(
        floors: Sequence[int], buffer: Buffer, placed: _Addresses, lowest: _Lowest
    ) -> list[int]:
        phases = range(0, banks.row_bytes, family.vector_bytes_per_cycle)
        options = {lowest(floor, phase, banks.row_bytes) for floor in floors for phase in phases}
        return sorted(
            options | {lowest(0, 0, alignment)},
            key=lambda at: (lost(placed | {buffer: at}, buffer.alloc.result), at),
        )

    margin = _WORTH_STAGGERING * (costs.least + lost(packed))
    best, allowed = packed, _overlaps(packed)
    # A gap within a row of banks is small. One up to the next bank may leave too little room.
    for floors in ([0], [bank * banks.span_bytes for bank in range(banks.banks_per_group)]):
        if (goal := lost(best) - margin) <= 0:
            break
        found = fit(partial(choose, floors))
        if found is not None and lost(found) < goal and _overlaps(found) <= allowed:
            best = found
    return best


def _overlaps(placed: _Addresses) -> set[frozenset[Buffer]]:
    return {
        frozenset((a, b))
        for a, b in combinations(placed, 2)
        if a.runs_with(b) and placed[a] < placed[b] + b.size and placed[b] < placed[a] + a.size
    }


def _overflow(buffers: list[Buffer], space: Space, capacity: int, may_share: bool) -> CompileError:
    """The error for the variant that needs the most, with the buffers that are live at its peak."""

    def total(group: Sequence[Buffer]) -> int:
        return sum(buffer.size for buffer in group)

    def at_peak(group: list[Buffer]) -> list[Buffer]:
        live = (
            [b for b in group if b is first or first.live_range.start in b.live_range]
            for first in group
        )
        return max(live, key=total)

    keys = dict.fromkeys(buffer.key for buffer in buffers)
    variants = [[b for b in buffers if b.key in (key, None)] for key in keys]
    variant = max(variants, key=lambda group: total(at_peak(group) if may_share else group))
    needed = at_peak(variant) if may_share else variant
    culprit = max(needed, key=lambda buffer: buffer.size).alloc
    chip = chip_of(culprit)
    need, room = format_bytes(total(needed)), format_bytes(capacity)
    message = f"the buffers need {need} of {space.name} at once, but {chip.name} has {room}"
    notes = [f"{b}{'' if b in needed else ', not live at the peak'}" for b in variant]
    if reserved := chip.capacity(space) - capacity:
        notes.append(f"another {format_bytes(reserved)} are the scratch of a Select or AddDeqRelu")
    if total(needed) <= capacity:
        message = (
            f"the buffers need {need} of {space.name} at once, "
            f"but no way was found to pack them into the {room} of {chip.name}"
        )
        notes.append("make a buffer smaller, or place the buffers yourself with `at`")
    elif not may_share and total(at_peak(variant)) <= capacity:
        notes.append(
            "buffers never share space in a kernel that has its own flags; "
            f"mark it {IN_ORDER} to let them, with the flags that this needs added"
        )
    return CompileError(message, culprit, notes)
