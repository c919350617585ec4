"""Transposing a tile in registers, as a permutation of the bits of each element's index.

Some bits of the index select a register, and the others a lane. One round of two-register shuffles
swaps a register bit with a lane bit. Take a 4x4 tile with rows a to d, in registers of 4 lanes.
The row's two bits select the register and the column's the lane, so a transpose is two rounds:

    a0 a1 a2 a3        a0 c0 a1 c1        a0 b0 c0 d0
    b0 b1 b2 b3   ->   b0 d0 b1 d1   ->   a1 b1 c1 d1
    c0 c1 c2 c3        a2 c2 a3 c3        a2 b2 c2 d2
    d0 d1 d2 d3        b2 d2 b3 d3        a3 b3 c3 d3

Likewise a 16x16 tile in registers of 16 lanes takes four.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from ascend_dialect.core.index import Index
from ascend_dialect.lowering.loops.builder import Builder


@dataclass(frozen=True)
class Bit:
    """One bit of an element's index in the tile."""

    number: int
    strides: tuple[Index, ...] = field(compare=False)
    """What setting the bit adds to the element's address, in each operand."""


Corner = frozenset[Bit]
"""A corner of the hypercube of indices: the bits that are 1."""
Registers = dict[Corner, SSAValue]
"""Each register, by the index of its first lane."""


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
    """Shuffle `registers` until the bits `wanted` select the lane, lowest first.

    At the start `lane_bits` select the lane and `register_bits` the register. A register has
    at most `lanes` lanes: a narrower one is widened by concatenation, and gives up no bit.
    """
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
    """Move bit `gained` from the register's number into the lane's, and `lost` the other way.

    `old` and `new` are the lane bits before and after.
    """
    picks = {part: _picks([*old, gained], new, part) for part in corners(lost)}
    return {
        corner | part: emit.shuffle(value, registers[corner | {gained}], picks[part])
        for corner, value in registers.items()
        if gained not in corner
        for part in picks
    }


def _picks(old: list[Bit], new: list[Bit], fixed: Corner) -> list[int]:
    """A shuffle mask from lane bits `old` to `new`, of the lanes in which `fixed` are set."""
    picks = [sum(1 << old.index(bit) for bit in fixed)]
    for bit in new:
        weight = 1 << old.index(bit)
        picks += [pick + weight for pick in picks]
    return picks
