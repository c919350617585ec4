"""A vector instruction as the vector unit runs it: repeats that sweep over the blocks of UB."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from ascend_dialect.core.elements import BLOCK_BYTES
from ascend_dialect.core.index import ceil_div, known
from ascend_dialect.hardware.banks import Sweep, cycles_per_repeat
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import CompoundStep
from ascend_dialect.ops.instructions.fields import Values
from ascend_dialect.ops.instructions.scalar import ScalarInstruction
from ascend_dialect.ops.instructions.steps import Product, Step, Stream


class Run(NamedTuple):
    """Repeats that are alike."""

    repeats: int
    least_cycles: int
    """For each, if its banks are free."""
    sweeps: tuple[Sweep, ...]
    times: int = 1
    """The bursts of a long copy are taken to be like the first."""

    def cycles(self, addresses: Sequence[int], chip: Chip) -> float:
        """`addresses` are those of the operands, with their offsets."""
        each = cycles_per_repeat(
            chip.family.banks, self.sweeps, tuple(addresses), self.repeats, self.least_cycles
        )
        return self.times * self.repeats * each


def is_vector_work(op: Instruction) -> bool:
    return all(space.is_vector for space in op.spaces) and not isinstance(op, ScalarInstruction)


def runs_of(op: Instruction, values: Values, chip: Chip) -> list[Run]:
    """`values` must be numbers."""
    runs = (_run(op, step, chip) for step in op.steps(values, chip))
    return [run for run in runs if run.repeats and run.times and run.least_cycles]


def _run(op: Instruction, step: Step | Product | CompoundStep, chip: Chip) -> Run:
    assert not isinstance(step, Product)
    walk = step.walk if isinstance(step, CompoundStep) else step
    counts = [max(0, known(count)) for count in walk.counts]
    repeats, inner = (counts[0], counts[1:]) if len(counts) > 1 else (1, counts)
    lanes = chip.family.vector_bytes_per_cycle // max(x.size for x in op.lane_elements)
    vectors, slowness = ceil_div(prod(inner), lanes), op.cycles_per_vector()
    # What a compound step reads depends on data, so its conflicts are unknown.
    sides = [(walk.target, True), *((x, False) for x in walk.sources)] if step is walk else []
    operands = [
        (stream, is_written)
        for stream, is_written in sides
        if isinstance(stream, Stream) and op.spaces[stream.buffer] is Space.UB
    ]
    is_long = vectors > 1 and len(inner) == 1

    def sweep(stream: Stream, is_written: bool) -> Sweep:
        bits = stream.width or 8 * stream.element_among(op.elements).size
        strides = [known(stride) * bits for stride in stream.strides]
        outer, axes = strides[0], list(zip(inner, strides[-len(inner) :]))
        if is_long:
            outer, axes = lanes * strides[-1], [(lanes, strides[-1])]
        blocks = _blocks(known(stream.offset) * bits, axes)
        return Sweep(stream.buffer, is_written, outer // 8, blocks)

    sweeps = tuple(sweep(*operand) for operand in operands)
    if is_long:
        return Run(vectors, slowness, sweeps, repeats)
    return Run(repeats, vectors * slowness, sweeps)


def _blocks(start: int, axes: Sequence[tuple[int, int]]) -> tuple[int, ...]:
    """The offsets in bytes of the blocks under some axes. The start and strides are in bits."""
    block = 8 * BLOCK_BYTES
    places = {start}
    for count, stride in axes:
        if stride:
            distances = range(0, count * stride, max(stride, block))
            places = {place + distance for place in places for distance in distances}
    return tuple(sorted({place // block * BLOCK_BYTES for place in places}))
