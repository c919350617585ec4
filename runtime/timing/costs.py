"""What one instruction asks of the chip, read from its description."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

from ascend_dialect.core.axes import StridedAxis, merged
from ascend_dialect.core.elements import FRACTAL_ROWS
from ascend_dialect.core.index import ceil_div, known, round_up
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import CompoundStep
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.dma import Nd2NzOp
from ascend_dialect.ops.instructions.fields import Values
from ascend_dialect.ops.instructions.fixpipe import FixpipeOp
from ascend_dialect.ops.instructions.scalar import ScalarInstruction
from ascend_dialect.ops.instructions.steps import Access, Product
from ascend_dialect.ops.instructions.sweeps import is_vector_work, runs_of


class Cost(NamedTuple):
    cycles: float
    """For which it holds its pipe."""
    latency: float
    """From then until its result can be used."""
    amount: float


class Rows(NamedTuple):
    """The contiguous runs of a copy in GM, in bytes."""

    number: float
    length: float
    stride: float


def is_transfer(op: Instruction) -> bool:
    """Scalar accesses go through the scalar unit's own cache, and count as on chip."""
    return Space.GM in op.spaces and not isinstance(op, ScalarInstruction)


def changes_layout(op: Instruction) -> bool:
    return isinstance(op, Nd2NzOp) or (isinstance(op, FixpipeOp) and "nz" not in op.modes)


def path_of(op: Instruction) -> tuple[Space, Space]:
    """Source and destination."""
    return op.path or (op.spaces[0], op.spaces[0])


def pricing(op: Instruction, values: Values, chip: Chip) -> Callable[[Sequence[int]], Cost]:
    """The cost of an op that stays on chip, from the addresses of its `banked_operands`."""
    cost = cost_on_chip(op, values, chip)
    if not is_vector_work(op):
        return lambda addresses: cost
    runs, start = runs_of(op, values, chip), chip.family.timing.vector_start_cycles
    return lambda addresses: Cost(
        start + sum(run.cycles(addresses, chip) for run in runs), 0, cost.amount
    )


def banked_operands(op: Instruction) -> range:
    """The numbers of those whose addresses decide its bank conflicts."""
    return range(len(op.buffers) if is_vector_work(op) else 0)


def cost_on_chip(op: Instruction, values: Values, chip: Chip) -> Cost:
    """By the rate of its unit or its path alone."""
    family, timing = chip.family, chip.family.timing
    if isinstance(op, ScalarInstruction):
        return Cost(timing.scalar_access_cycles, 0, 0)
    if isinstance(op, MmadOp):
        m, n, k = (max(0, known(values[side])) for side in "mnk")
        element = op.elements[1]
        padded = (
            round_up(m, FRACTAL_ROWS) * round_up(n, FRACTAL_ROWS) * round_up(k, element.per_block)
        )
        cycles = padded / family.macs_per_cycle[element.name]
        return Cost(timing.start_cycles + cycles, timing.mmad_latency_cycles, m * n * k)
    path = family.paths.get(path_of(op))
    rate = family.vector_bytes_per_cycle if path is None else int(path.rate)
    widest = max(element.size for element in op.lane_elements)
    cycles = written = 0
    for step in op.steps(values, chip):
        assert not isinstance(step, Product)
        step = step.walk if isinstance(step, CompoundStep) else step
        counts = [max(0, known(count)) for count in step.counts]
        # However little a repeat moves, it takes whole cycles.
        repeats, each = (counts[0], prod(counts[1:])) if len(counts) > 1 else (1, counts[0])
        cycles += repeats * ceil_div(each * widest, rate) * op.cycles_per_vector()
        written += prod(counts[: step.kept_axes]) * op.elements[0].size
    return Cost(timing.start_cycles + cycles, timing.latency_cycles, written)


def rows_in_gm(op: Instruction, values: Values, chip: Chip) -> Rows:
    side = op.spaces.index(Space.GM)
    parts = [
        _rows_of(access, access.stream.element_among(op.elements).size)
        for access in op.accesses(values, chip)
        if access.stream.buffer == side and access.is_nonempty and not _repeats(access)
    ]
    if not parts:
        return Rows(0, 0, 0)
    # A ragged end is an access of its own, but lies in the same rows.
    number, _, stride = max(parts)
    return Rows(number, sum(p.number * p.length for p in parts) / number, stride)


def _repeats(access: Access) -> bool:
    """Whether it only repeats an element that has already been fetched."""
    return access.stream.strides[-1 if access.stream.element is None else -2] == 0


def _rows_of(access: Access, size: int) -> Rows:
    pairs = zip(map(known, access.stream.strides), map(known, access.counts))
    axes = merged(StridedAxis(count, (stride,)) for stride, count in sorted(pairs, reverse=True))
    length = axes.pop().count if axes and axes[-1].strides == (1,) else 1
    stride = next((axis.strides[0] for axis in reversed(axes) if axis.strides[0]), 0)
    return Rows(prod(axis.count for axis in axes), length * size, stride * size)
