"""Overruns of a tensor in L0A, L0B or L0C that can do no harm, and so are only warned of.

The cube works in whole fractals, and kernels often leave those of padding out of a tensor's size.
"""

from __future__ import annotations

from collections.abc import Iterable

from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.runtime.interpreter.memory import Buffer

NOTE = "no other tensor has those bytes, so the run goes on"


def is_harmless(
    buffer: Buffer, end: int, taken: Iterable[tuple[str, int, int]], chip: Chip
) -> bool:
    """Whether `buffer` may reach address `end`. `taken` has each tensor's space, start and size."""
    space, own_end = buffer.memories[0].space, buffer.start + buffer.size
    if space not in (Space.L0A, Space.L0B, Space.L0C) or end > chip.capacity(space):
        return False
    return not any(
        name == space.value and start < end and own_end < start + size
        for name, start, size in taken
    )
