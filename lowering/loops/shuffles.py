"""Transposing a tile in registers.

An element's position in a tile is a set of bits. Some bits choose its register, and the others its
lane. A round of two-register shuffles trades one bit of each kind, so a 16x16 tile in registers of
16 lanes takes four rounds, each of which interleaves pairs of registers.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from ascend_dialect.core.index import Index
from ascend_dialect.lowering.loops.builder import Builder


@dataclass(frozen=True)
class Bit:
    number: int
    strides: tuple[Index, ...] = field(compare=False)
    """How far setting the bit moves in each stream."""


Corner = frozenset[Bit]
"""The bits that are set."""
Registers = dict[Corner, SSAValue]


def corners(bits: Sequence[Bit]) -> list[Corner]:
    """Every setting of `bits`, in order of value. The first bit is the lowest."""
    settings: list[Corner] = [frozenset()]
    for bit in bits:
        settings += [setting | {bit} for setting in settings]
    return settings


def rearrange(
    emit: Builder,
    registers: Registers,
    lane_bits: list[Bit],
    register_bits: list[Bit],
    wanted: list[Bit],
    lanes: int,
) -> Registers:
    """Shuffle until the lanes are chosen by `wanted`, in registers of at most `lanes` lanes."""
    missing = [bit for bit in register_bits if bit in wanted]
    while missing:
        gained = missing.pop()
        spare = [bit for bit in lane_bits if bit not in wanted]
        is_full = 1 << len(lane_bits) == lanes
        lost = spare[-1:] if is_full else []
        kept = [bit for bit in lane_bits if bit not in lost]
        if not missing:
            order = wanted + [bit for bit in spare if bit not in lost]
        else:
            order = [gained, *kept] if is_full else [*kept, gained]
        registers = _round(emit, registers, lane_bits, gained, lost, order)
        lane_bits = order
    if lane_bits == wanted:
        return registers
    spare = [bit for bit in lane_bits if bit not in wanted]
    return {
        corner | part: emit.shuffle(value, value, _picks(lane_bits, wanted, part))
        for corner, value in registers.items()
        for part in corners(spare)
    }


def _round(
    emit: Builder,
    registers: Registers,
    old: list[Bit],
    gained: Bit,
    lost: list[Bit],
    new: list[Bit],
) -> Registers:
    picks = {part: _picks([*old, gained], new, part) for part in corners(lost)}
    return {
        corner | part: emit.shuffle(value, registers[corner | {gained}], picks[part])
        for corner, value in registers.items()
        if gained not in corner
        for part in picks
    }


def _picks(old: list[Bit], new: list[Bit], fixed: Corner) -> list[int]:
    """For each lane under the bits `new`, its number under `old`, where `fixed` are set too."""
    picks = [sum(1 << old.index(bit) for bit in fixed)]
    for bit in new:
        weight = 1 << old.index(bit)
        picks += [pick + weight for pick in picks]
    return picks
