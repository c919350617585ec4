"""Estimates of a row operator's time, from the timing model's constants."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod

from ascend_dialect.core.elements import F32, Element
from ascend_dialect.core.index import Index, ceil_div
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.hardware.functions import Function
from ascend_dialect.hardware.rounding import Rounding
from ascend_dialect.ops.operators.regions import Computation
from ascend_dialect.ops.operators.terms import Predicate

_TYPICAL_SIZE = 1024
"""What a `?` is taken for."""
_TYPICAL_TILE = 128 * 256
"""Of a large matmul."""


@dataclass
class Effort:
    """What a region asks of the vector unit. It is the `Semantics` that counts this."""

    instructions: int = 0
    cycles: int = 0
    """For each vector of elements."""

    @staticmethod
    def of(computation: Computation) -> Effort:
        effort = Effort()
        computation.evaluate(effort, [None] * len(computation.region.block.args))
        return effort

    def __add__(self, other: Effort) -> Effort:
        return Effort(self.instructions + other.instructions, self.cycles + other.cycles)

    def _count(self, instructions: int, cycles: int) -> None:
        self.instructions += instructions
        self.cycles += cycles

    def constant(self, value: float, element: Element) -> None: ...

    def row_length(self) -> None: ...

    def convert(self, x: None, element: Element, rounding: Rounding) -> None:
        self._count(1, 1)

    def low_word(self, x: None) -> None:
        self._count(1, 4)

    def apply(self, function: Function, operands: Sequence[None]) -> None:
        self._count(1, function.cycles[1])

    def choose(self, predicate: Predicate, *operands: None) -> None:
        self._count(2, 2)

    def reduce(self, function: Function, x: None) -> None:
        self._count(4, 1)


def typical_count(sizes: Iterable[Index]) -> int:
    return prod(size if isinstance(size, int) else _TYPICAL_SIZE for size in sizes)


def work_us(chip: Chip, effort: Effort, elements: int, byte_count: int, tasks: int) -> float:
    """Without the launch. `tasks` is how many cores there is work for."""
    family = chip.family
    vectors = elements * F32.size / family.vector_bytes_per_cycle
    cycles = effort.cycles * vectors / max(1, min(tasks, chip.vector_cores))
    bytes_per_us = family.gm_bytes_per_second * family.timing.gm_efficiency / 1e6
    return max(cycles / chip.mhz, byte_count / bytes_per_us)


def epilogue_saving_us(chip: Chip, alone_us: float, elements: int) -> float:
    """What an operator whose own work takes `alone_us` gains as the epilogue of a product.

    The cube hides it for all but the last round of tiles, but a mix kernel is slower to launch.
    """
    timing = chip.family.timing
    rounds = max(1, ceil_div(elements, _TYPICAL_TILE * chip.cores))
    return alone_us * (1 - 1 / rounds) + 2 * timing.launch_us - timing.mix_launch_us
