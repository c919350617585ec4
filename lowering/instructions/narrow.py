"""Copies whose lines do not start on a block of UB, as those of an 8x1 tile do not.

No instruction but the scalar unit's can reach such a line. So a copy from GM takes its lines to a
staging buffer, a block or more for each, and the scalar unit packs them from there. A copy to GM
does the reverse.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from ascend_dialect.builder.legal_forms import drained
from ascend_dialect.builder.walks import function_of
from ascend_dialect.core.elements import BLOCK_BYTES
from ascend_dialect.core.index import Index, is_multiple, round_up, upper_bound
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import IN_ORDER
from ascend_dialect.lowering.instructions.tiles import Box, Copy, Dim, Tile, batches
from ascend_dialect.ops.attributes import static_bytes
from ascend_dialect.ops.instructions.scalar import GetValueOp, SetValueOp

_STAGED_BYTES = 2048
MovePieces = Callable[[Copy, Box, Index, Dim], None]


def is_narrow(copy: Copy, start: Box, steps: list[Dim]) -> bool:
    """Whether some line is known to start inside a block of UB."""
    if {copy.to.space, copy.source.space} - {Space.GM, Space.UB}:
        return False
    distances = [(start.to, start.source), *((d.to, d.source) for d in steps if d.count != 1)]
    return any(
        side.space is Space.UB and isinstance(distance, int) and distance % side.element.c0
        for pair in distances
        for side, distance in zip((copy.to, copy.source), pair)
    )


def overruns(copy: Copy, length: Index) -> bool:
    """Whether a copy within UB, which moves whole blocks, might pass the end of a buffer."""
    sides = copy.to, copy.source
    if any(side.space is not Space.UB for side in sides) or is_multiple(length, copy.to.element.c0):
        return False
    return any((static_bytes(side.buffer) or 0) % BLOCK_BYTES for side in sides)


def move_narrow(copy: Copy, start: Box, length: Index, lines: Dim, move: MovePieces) -> None:
    """`move` is for lines that do start on blocks."""
    if copy.to.space is copy.source.space:
        return _one_by_one(copy, start, length, lines)
    emit, element = copy.emit, copy.to.element
    in_ub = copy.to if copy.to.space is Space.UB else copy.source
    longest = min(upper_bound(length), copy.chip.capacity(Space.UB) // element.size)
    pitch = upper_bound(round_up(max(longest, 1), element.c0))
    most = max(1, min(upper_bound(lines.count), _STAGED_BYTES // element.size // pitch))
    staged = Tile.of(emit, emit.alloc("staged", Space.UB, element, [most * pitch]))
    for first, count in batches(emit, lines.count, most):
        into = replace(copy, to=staged), Box((), 0, start.source + first * lines.source)
        out_of = replace(copy, source=staged), Box((), start.to + first * lines.to, 0)
        inward, outward = Dim(count, pitch, lines.source), Dim(count, lines.to, pitch)
        if in_ub is copy.to:
            move(*into, length, inward)
            _one_by_one(*out_of, length, outward)
        else:
            _one_by_one(*into, length, inward)
            move(*out_of, length, outward)


@contextmanager
def _ordered(copy: Copy) -> Generator[None]:
    """Flags that were written by hand know nothing of the scalar unit's part in a copy."""
    kernel = function_of(copy.op)
    is_synced_later = kernel is not None and IN_ORDER in kernel.attributes
    with nullcontext() if is_synced_later else drained(copy.emit):
        yield


def _one_by_one(copy: Copy, start: Box, length: Index, lines: Dim) -> None:
    emit = copy.emit
    with _ordered(copy):
        for line in emit.range(0, lines.count, 1, "line"):
            for position in emit.range(0, length, 1, "position"):
                source = copy.source.buffer, start.source + line * lines.source + position
                value = emit.instruction(GetValueOp, source).results[0]
                to = copy.to.buffer, start.to + line * lines.to + position
                emit.instruction(SetValueOp, to, value=value)
