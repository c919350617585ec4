"""Where the lanes of a vector instruction lie.

A repeat covers eight 32-byte blocks of its widest operand. With C0 elements to a block, lane e of
repeat t of an operand is element `C0 * (t * stride + e // C0 * block_stride) + e % C0`. So a block
stride of 1 is contiguous, and on a source a block stride of 0 uses one block eight times.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ascend_dialect.core.elements import BLOCK_BYTES, Element
from ascend_dialect.core.index import Index, any_of, at_most, ceil_div, is_multiple
from ascend_dialect.ops.instructions.fields import U8, Field, Values
from ascend_dialect.ops.instructions.steps import Mask, Stream, first_positions
from ascend_dialect.ops.shapes import Requirement

REPEAT_BYTES = 8 * BLOCK_BYTES
COUNT = Field("count", (1 << 31) - 1)
REPEAT = Field("repeat", U8, 1)


def stride_fields(roles: Sequence[str], largest_block_stride: int) -> tuple[Field, ...]:
    return (
        *(Field(f"{role}_stride", U8, 0) for role in roles),
        *(
            Field(f"{role}_block_stride", largest_block_stride, 1, low=int(role == "dst"))
            for role in roles
        ),
    )


def lanes_in_repeat(elements: Sequence[Element]) -> int:
    return REPEAT_BYTES // max(element.size for element in elements)


def repeat_rules(values: Values, elements: Sequence[Element]) -> Iterator[Requirement]:
    count, most = values["count"], lanes_in_repeat(elements)
    fits = any_of(at_most(values["repeat"], 1), at_most(count, most))
    yield Requirement(fits, f"count = {{}} exceeds the {most} elements of one repeat", (count,))


@dataclass(frozen=True)
class Operand:
    """A buffer, with its strides in blocks."""

    buffer: int
    element: Element
    stride: Index
    block_stride: Index


@dataclass(frozen=True)
class Repeats:
    """The axes of a step: its repeats, and then the lanes of one."""

    counts: tuple[Index, ...]
    streams: tuple[Stream, ...]
    mask: Mask | None = None

    @staticmethod
    def of(repeat: Index, count: Index, operands: Sequence[Operand]) -> Repeats:
        if all(operand.block_stride == 1 for operand in operands):
            streams = (Stream(x.buffer, (x.stride * x.element.c0, 1)) for x in operands)
            return Repeats((repeat, count), tuple(streams))
        # A block of a narrow operand holds the lanes of several blocks of a wide one.
        sizes = sorted({operand.element.c0 for operand in operands}, reverse=True)
        inner = [size // finer for size, finer in zip(sizes, [*sizes[1:], 1])]

        def stream(x: Operand) -> Stream:
            c0 = x.element.c0
            within = (size * x.block_stride if size >= c0 else size for size in sizes)
            return Stream(x.buffer, (x.stride * c0, *within, 1))

        mask = None if is_multiple(count, sizes[0]) else first_positions(count, inner)
        counts = (repeat, ceil_div(count, sizes[0]), *inner)
        return Repeats(counts, tuple(map(stream, operands)), mask)
