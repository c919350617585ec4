"""Where the lanes of a vector instruction lie, and which of them take part.

A repeat covers eight 32-byte blocks of its widest operand. With C0 elements to a block, lane e of
repeat t of an operand is element `C0 * (t * stride + e // C0 * block_stride) + e % C0`. So a block
stride of 1 is contiguous, and on a source a block stride of 0 uses one block eight times.

The hardware keeps its mask in a register. Here each instruction carries its own:

    count = 1000                              the first 1000 elements, contiguous
    count = 50, repeat = 4                    lanes 0 to 49 of each repeat
    count = 64, repeat = 4, mask_low = 0x11   lanes 0 and 4 of each repeat
    counter ... count = 1000                  1000 lanes in all, over as many repeats as it takes
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ascend_dialect.core.elements import BLOCK_BYTES, Element
from ascend_dialect.core.index import (
    Index,
    all_of,
    any_of,
    at_most,
    ceil_div,
    equal,
    is_multiple,
    less,
    product,
    upper_bound,
)
from ascend_dialect.hardware.functions import COPY, Function
from ascend_dialect.ops.instructions.fields import U8, U32, Field, Values
from ascend_dialect.ops.instructions.masks import ALL_BITS, LaneBits, Mask, first_positions
from ascend_dialect.ops.instructions.steps import Reduction, Scalar, Step, Stream
from ascend_dialect.ops.shapes import Requirement

REPEAT_BYTES = 8 * BLOCK_BYTES
COUNTER = "counter"
"""The mode in which `count` is a total over all repeats, and `repeat` is ignored."""
COUNT = Field("count", (1 << 31) - 1, about="Elements in each repeat; in all, in mode `counter`")
REPEAT = Field("repeat", U8, 1, about="How many repeats")
MASK_FIELDS = (
    Field.word("mask_low", ALL_BITS, "Bit e enables lane e of each repeat; `count` is all lanes"),
    Field.word("mask_high", ALL_BITS, "The same for lanes 64 to 127"),
)


def stride_fields(roles: Sequence[str], largest_block_stride: int) -> tuple[Field, ...]:
    return (
        *(
            Field(f"{role}_stride", U8, 0, about=f"Blocks from one repeat of `{role}` to the next")
            for role in roles
        ),
        *(
            Field(
                f"{role}_block_stride",
                largest_block_stride,
                1,
                low=int(role == "dst"),
                about=f"Blocks from one block of `{role}` to the next, within a repeat",
            )
            for role in roles
        ),
    )


def lanes_in_repeat(elements: Sequence[Element]) -> int:
    return REPEAT_BYTES // max(element.size for element in elements)


def _words(values: Values) -> tuple[Index, Index]:
    low, high = (values.get(field.name, ALL_BITS) for field in MASK_FIELDS)
    return low, high


def repeat_rules(
    values: Values, elements: Sequence[Element], modes: Sequence[str] = ()
) -> Iterator[Requirement]:
    """For an instruction with `COUNT` and `REPEAT`, and perhaps `MASK_FIELDS`."""
    count, most, (low, high) = values["count"], lanes_in_repeat(elements), _words(values)
    has_no_bits = all_of(equal(low, ALL_BITS), equal(high, ALL_BITS))
    if COUNTER in modes:
        yield Requirement(has_no_bits, "mode counter takes no bitwise mask", ())
        return
    fits = any_of(at_most(values["repeat"], 1), at_most(count, most))
    yield Requirement(fits, f"count = {{}} exceeds the {most} elements of one repeat", (count,))
    message = f"a bitwise mask covers a whole repeat, so count must be {most}, not {{}}"
    yield Requirement(any_of(has_no_bits, equal(count, most)), message, (count,))
    message = f"the mask has bits beyond the {most} lanes of one repeat"
    if most <= 64:
        yield Requirement(any_of(equal(high, 0), equal(high, ALL_BITS)), message, ())
    if most <= 32:
        yield Requirement(any_of(equal(low // (U32 + 1), 0), equal(low, ALL_BITS)), message, ())


@dataclass(frozen=True)
class Operand:
    """A buffer, with its strides in blocks."""

    buffer: int
    element: Element
    stride: Index
    block_stride: Index
    lanes_in_block: int | None = None
    """If they do not fill it."""

    @staticmethod
    def named(role: str, buffer: int, element: Element, values: Values) -> Operand:
        """With the strides of `stride_fields`."""
        return Operand(buffer, element, values[f"{role}_stride"], values[f"{role}_block_stride"])

    @property
    def run(self) -> int:
        return self.lanes_in_block or self.element.per_block

    def stream(self, sizes: Sequence[int], first: Index) -> Stream:
        """`sizes` are the lanes in one step of each axis between the repeats and single lanes."""
        block = self.element.per_block
        within = (n // self.run * block * self.block_stride if n >= self.run else n for n in sizes)
        stride = self.stride * block
        return Stream(self.buffer, (stride, *within, 1), first * stride, self.element.packed_width)


@dataclass(frozen=True)
class Repeats:
    """The axes of a step: its repeats, and then the lanes of one."""

    counts: tuple[Index, ...]
    streams: tuple[Stream, ...]
    mask: Mask | None = None
    bits: LaneBits | None = None
    """A bitwise mask that is only known at run time."""
    first: Index = 0
    """How many repeats of the instruction come before these."""

    @staticmethod
    def of(repeat: Index, count: Index, operands: Sequence[Operand], first: Index = 0) -> Repeats:
        """With a continuous mask."""
        if all(x.block_stride == 1 and x.lanes_in_block is None for x in operands):
            streams = tuple(x.stream((), first) for x in operands)
            return Repeats((repeat, count), streams, first=first)
        # A block of a narrow operand holds the lanes of several blocks of a wide one.
        sizes = sorted({operand.run for operand in operands}, reverse=True)
        inner = [size // finer for size, finer in zip(sizes, [*sizes[1:], 1])]
        mask = None if is_multiple(count, sizes[0]) else first_positions(count, inner)
        streams = tuple(x.stream(sizes, first) for x in operands)
        return Repeats((repeat, ceil_div(count, sizes[0]), *inner), streams, mask, first=first)

    def dense(self, buffer: int, stride: Index, width: int | None = None) -> Stream:
        """A stream whose lanes are contiguous, and whose repeats are `stride` elements apart."""
        within = (product(self.counts[axis + 1 :]) for axis in range(1, len(self.counts)))
        return Stream(buffer, (stride, *within), self.first * stride, width)

    def step(
        self,
        target: Stream,
        sources: Sequence[Stream | Scalar],
        function: Function = COPY,
        reduction: Reduction | None = None,
    ) -> Step:
        return Step(
            self.counts, target, tuple(sources), function, self.mask, reduction, bits=self.bits
        )

    def under(self, bits: LaneBits) -> Repeats:
        if not bits.is_known:
            return replace(self, bits=bits)
        if set(bits.words) == {ALL_BITS}:
            return self
        inner = [upper_bound(count) for count in self.counts[2:]]
        return replace(self, mask=bits.windows(inner))


def repeats_of(
    values: Values, operands: Sequence[Operand], modes: Sequence[str] = ()
) -> list[Repeats]:
    """Under any form of mask, in order. In mode `counter` the last, partial repeat stands alone."""
    count, lanes = values["count"], lanes_in_repeat([operand.element for operand in operands])
    if COUNTER not in modes:
        bits = LaneBits(_words(values)[: ceil_div(lanes, 64)], lanes)
        return [Repeats.of(values["repeat"], count, operands).under(bits)]
    whole, rest = count // lanes, count % lanes
    last = [] if rest == 0 else [Repeats.of(less(0, rest), rest, operands, first=whole)]
    return [Repeats.of(whole, lanes, operands), *last]
