"""Compare and Select, which pass one bit for each lane: lane i is bit `i % 8` of byte `i // 8`.

The bits are in a buffer of `ui8` or `i8`; use an `ascend.view` for wider words. It is in UB, or it
is the 16-byte compare-mask register, `#ascend.space<cmpmask>`, which holds one repeat. The other
fields are those of any [elementwise instruction](#vector).

On the 910B, a Select that takes new bits for each repeat has the top 8 KiB of UB as its scratch. No
buffer of that kernel may lie there.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BF16, F16, F32, I8, I16, I32, UI8, UI16, UI32, Element
from ascend_dialect.core.index import all_of, at_most, equal, is_multiple, less, select, upper_bound
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.hardware.functions import COMPARISONS, FLOATS, SELECT
from ascend_dialect.ops.base import either, require, require_element
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import U8, U16, Values
from ascend_dialect.ops.instructions.repeats import (
    COUNT,
    COUNTER,
    MASK_FIELDS,
    REPEAT,
    Operand,
    Repeats,
    lanes_in_repeat,
    repeat_rules,
    repeats_of,
    stride_fields,
)
from ascend_dialect.ops.instructions.spelling import (
    ByMode,
    Call,
    Spelling,
    State,
    counter_mask,
)
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream, move
from ascend_dialect.ops.instructions.vector import SCALAR
from ascend_dialect.ops.instructions.vector_calls import VectorCall, by_repeats, mask_words
from ascend_dialect.ops.shapes import Requirement

UB, CMPMASK = Space.UB, Space.CMPMASK
FIRST_BITS = "first_bits"
_BYTES = (UI8, I8)
_MORE_TYPES = (BF16, I16, UI16, I32, UI32)
"""Of a chip with `has_more_vector_types`."""


class OnBits(Instruction):
    """An instruction with one buffer of bits, and others of one element type."""

    BITS: ClassVar[int]
    """The number of that buffer."""
    PIPE: ClassVar = Pipe.V

    @property
    def element(self) -> Element:
        return self.elements[-1]

    @property
    def lanes(self) -> int:
        return lanes_in_repeat([self.element])

    def operands_for(self, values: Values) -> list[Operand]:
        roles = (pair for pair in enumerate(self.roles) if pair[0] != self.BITS)
        return [Operand.named(role, number, self.element, values) for number, role in roles]

    def sources(self, streams: tuple[Stream, ...]) -> tuple[Stream | Scalar, ...]:
        """The scalar stands for a second source that is missing."""
        return streams if len(streams) == 2 else (*streams, Scalar(self.element, SCALAR.name))

    def types(self, chip: Chip) -> tuple[Element, ...]:
        return (*FLOATS, *(_MORE_TYPES if chip.family.has_more_vector_types else ()))

    def verify_types(self, chip: Chip) -> None:
        require_element(self.buffers[-1], self.roles[-1], self.types(chip))
        for number, (role, buffer) in enumerate(zip(self.roles, self.buffers)):
            require_element(buffer, role, _BYTES if number == self.BITS else [self.element])

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        yield from repeat_rules(values, [self.element], self.modes)


class Comparison(OnBits):
    BITS: ClassVar = 0
    MODES: ClassVar = tuple(COMPARISONS)

    def types(self, chip: Chip) -> tuple[Element, ...]:
        return (*super().types(chip), I32)

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require(len(self.modes) == 1, f"it needs one mode: {either(COMPARISONS)}")
        is_ordered = self.element in (F16, F32) or chip.family.has_more_vector_types
        require(is_ordered or self.modes == ("eq",), f"{chip.name} compares i32 only with eq")

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        yield from super().rules(values, chip)
        if self.spaces[0] is CMPMASK:
            is_one = all_of(at_most(values["repeat"], 1), at_most(values["count"], self.lanes))
            yield Requirement(is_one, "the compare-mask register holds one repeat", ())

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        sources = self.roles[1:]
        is_binary, is_held = len(sources) == 2, self.spaces[0] is CMPMASK
        operands = ("{lhs}", "{rhs}") if is_binary else ("{src}", "{scalar}")
        mode = ByMode(**{name: f"AscendC::CMPMODE::{name.upper()}" for name in COMPARISONS})
        form = VectorCall(
            "Compare" if is_binary else "Compares",
            [None if is_held else "{dst:uint8_t}", *operands, mode],
            dict.fromkeys(sources, self.element.c0),
            None,
            names=("src0", "src1") if is_binary else ("src",),
            implies=("dst",),
        )
        if is_held:
            return form.call(self.lanes, form.strides(values))
        whole = f"{{count}} / {self.lanes}"
        if not form.is_contiguous(values):
            lone = form.call(self.lanes, whole, form.strides(values, runs_on=True))
        elif is_multiple(values["count"], self.lanes):
            lone = form.call("{count}")
        else:
            lone = form.call(f"{whole} * {self.lanes}")
        return by_repeats(values, lone, form.call(self.lanes, "{repeat}", form.strides(values)))

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        repeat, lanes = values["repeat"], self.lanes
        count = select(equal(repeat, 1), values["count"] // lanes * lanes, lanes)
        repeats = Repeats.of(repeat, count, self.operands_for(values))
        function = COMPARISONS[self.modes[0]]
        return [repeats.step(repeats.dense(0, lanes, 1), self.sources(repeats.streams), function)]


@irdl_op_definition
class VectorCompareOp(Comparison):
    """Compare, on f16 or f32; `eq` also takes i32. Every mode gives 0 for a NaN, even `ne`.

    Only whole repeats are compared. A lone repeat leaves out what remains of `count` after its last
    256 bytes, and several repeats ignore `count`.

        ascend.vcompare lt %bits, %lhs, %rhs count = 256
    """

    name = "ascend.vcompare"
    BUFFERS: ClassVar = ("dst", "lhs", "rhs")
    SPACES: ClassVar = ((UB, UB, UB), (CMPMASK, UB, UB))
    FIELDS: ClassVar = (COUNT, REPEAT, *stride_fields(("lhs", "rhs"), U8))


@irdl_op_definition
class VectorComparesOp(Comparison):
    """Compares: as `ascend.vcompare`, with a scalar on the right.

    ascend.vcompares ge %bits, %src count = 256, scalar = 0.5
    """

    name = "ascend.vcompares"
    SPACES: ClassVar = ((UB, UB),)
    FIELDS: ClassVar = (COUNT, SCALAR, REPEAT, *stride_fields(("src",), U16))


class Selection(OnBits):
    BITS: ClassVar = 1

    @property
    def uses_reserved_ub(self) -> bool:
        return FIRST_BITS not in self.modes

    def may_work_in_place(self) -> bool:
        return True

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        is_legal = self.spaces[self.BITS] is UB or FIRST_BITS in self.modes
        require(is_legal, f"the compare-mask register holds one repeat, so use mode {FIRST_BITS}")

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        strided = [role for role in self.roles if role != "bits"]
        is_binary = len(strided) == 3
        operands = ("{lhs}", "{rhs}") if is_binary else ("{src}", "{scalar}")
        first_bits = "AscendC::SELMODE::VSEL_CMPMASK_SPR"
        usual = f"AscendC::SELMODE::VSEL_TENSOR_{'TENSOR' if is_binary else 'SCALAR'}_MODE"
        form = VectorCall(
            "Select",
            ["{dst}", "{bits:uint8_t}", *operands, ByMode(usual, first_bits=first_bits)],
            dict.fromkeys(strided, self.element.c0),
            None,
            names=("dst", "src0", "src1"),
        )
        if self.spaces[self.BITS] is UB:
            return form.simplest(values, self.modes)
        # The form that reads the register takes the core's mask as it stands.
        is_long = upper_bound(values["count"]) > self.lanes and values["repeat"] == 1
        words = mask_words(values, self.lanes)
        if COUNTER in self.modes or is_long:
            mask = counter_mask("{dst_type}", "{count}")
        else:
            given = ["{count}"] if words is None else reversed(words)
            mask = State([Call("SetVectorMask<{dst_type}>", *given)], [Call("ResetMask")])
        strides = form.strides(values, runs_on=is_long and COUNTER not in self.modes)
        return Call(
            f"Select<{{dst_type}}, {first_bits}>",
            *("{dst}", *operands, "{repeat}", strides),
            needs=[mask],
            implies=("bits", FIRST_BITS, *form.covered),
        )

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        stride = 0 if FIRST_BITS in self.modes else self.lanes
        return [
            x.step(x.streams[0], (x.dense(1, stride, 1), *self.sources(x.streams[1:])), SELECT)
            for x in self._repeats(values)
        ]

    def _repeats(self, values: Values) -> list[Repeats]:
        if FIRST_BITS not in self.modes or COUNTER in self.modes:
            return repeats_of(values, self.operands_for(values), self.modes)
        # A long, lone repeat starts again at the first bit after each 256 bytes.
        repeat, count = values["repeat"], values["count"]
        is_long = less(self.lanes, count)
        onward = {
            f"{role}_stride": 8 * values[f"{role}_block_stride"] for role in ("dst", "lhs", "rhs")
        }
        long = {**values, **onward, "count": select(all_of(is_long, less(0, repeat)), count, 0)}
        short = {**values, "repeat": select(is_long, 0, repeat)}
        return [
            *(repeats_of(short, self.operands_for(short)) if is_long != 1 else ()),
            *(repeats_of(long, self.operands_for(long), [COUNTER]) if is_long != 0 else ()),
        ]


@irdl_op_definition
class VectorSelectOp(Selection):
    """Select, on f16 or f32: `lhs` where the bit is 1, and `rhs` where it is 0.

    Each repeat takes the next bits, as in `VSEL_TENSOR_TENSOR_MODE`. In mode `first_bits`, which is
    `VSEL_CMPMASK_SPR`, every repeat takes the same ones.

        ascend.vselect %dst, %bits, %lhs, %rhs count = 256
    """

    name = "ascend.vselect"
    BUFFERS: ClassVar = ("dst", "bits", "lhs", "rhs")
    SPACES: ClassVar = ((UB, UB, UB, UB), (UB, CMPMASK, UB, UB))
    MODES: ClassVar = (FIRST_BITS, COUNTER)
    FIELDS: ClassVar = (COUNT, REPEAT, *stride_fields(("dst", "lhs", "rhs"), U8), *MASK_FIELDS)


@irdl_op_definition
class VectorSelectsOp(Selection):
    """Select in `VSEL_TENSOR_SCALAR_MODE`: `src` where the bit is 1, and `scalar` where it is 0.

    ascend.vselects %dst, %bits, %src count = 256, scalar = -inf
    """

    name = "ascend.vselects"
    BUFFERS: ClassVar = ("dst", "bits", "src")
    SPACES: ClassVar = ((UB, UB, UB),)
    MODES: ClassVar = (COUNTER,)
    FIELDS: ClassVar = (COUNT, SCALAR, REPEAT, *stride_fields(("dst", "src"), U8), *MASK_FIELDS)


@irdl_op_definition
class MoveCmpMaskOp(Instruction):
    """GetCmpMask or SetCmpMask: move the 16 bytes of the compare-mask register to or from UB.

    ascend.move_cmp_mask %bits, %register
    """

    name = "ascend.move_cmp_mask"
    SPACES: ClassVar = ((UB, CMPMASK), (CMPMASK, UB))
    PIPE: ClassVar = Pipe.V

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        if self.spaces[0] is CMPMASK:
            return Call("SetCmpMask", "{src}", implies=("dst",))
        return Call("GetCmpMask", "{dst}", implies=("src",))

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [move((chip.capacity(CMPMASK) // self.elements[0].size,), (1,), (1,))]
