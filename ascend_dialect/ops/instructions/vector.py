"""Elementwise instructions of the vector unit.

Each works on `count` elements, `repeat` times. A lone repeat may be of any length, as in Ascend C's
count form. Each of several is at most 256 bytes of the widest operand, and `count` is its mask.
Strides count 32-byte blocks: `dst_stride` from one repeat to the next, and `dst_block_stride` from
one block of a repeat to the next. Mode `broadcast` stands for `rhs_block_stride = 0`.

`mask_low` and `mask_high` are a bitwise mask, in hex or as an `index`. In mode `counter`, `count`
is a total that takes as many repeats as it needs. A lane that is masked off keeps its old value. A
`scalar` is a number, or an SSA value of the sources' type.

Within a repeat, `dst` and a source must be the very same bytes or apart, except that a Cast may
narrow in place. No repeat may read what an earlier one wrote, except that Add, Sub, Mul, Max, Min,
AddRelu and SubRelu accumulate rows through `rhs`, if its stride or that of `dst` is 0 and the type
is not i16.

16-bit floats are computed in f32 and rounded at the end, and integers wrap. In mode `saturate`, an
f16 result is clamped to the finite range and NaN becomes 0, and i16 and i32 clamp. The 950 takes
8-bit and 64-bit types only in the count form.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import ClassVar, cast

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import F16, F32, I4, I8, I16, I64, UI8, UI64, Element
from ascend_dialect.core.index import all_of, equal
from ascend_dialect.hardware.casts import CASTS, SCALED_CAST, cast_function, dequant_function
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.hardware.functions import (
    CONVERT,
    CORRECTLY_ROUNDED,
    FUNCTIONS,
    NUMBERS,
    Function,
)
from ascend_dialect.hardware.rounding import Rounding
from ascend_dialect.ops.base import either, require, require_element
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import U8, U16, Field, FieldKind, Values
from ascend_dialect.ops.instructions.repeats import (
    COUNT,
    COUNTER,
    MASK_FIELDS,
    REPEAT,
    Operand,
    repeat_rules,
    repeats_of,
    stride_fields,
)
from ascend_dialect.ops.instructions.spelling import (
    ByMode,
    Call,
    Spelling,
    State,
    Unspellable,
    saturation,
)
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream
from ascend_dialect.ops.instructions.vector_calls import VectorCall
from ascend_dialect.ops.shapes import Requirement

SCALAR = Field.element("scalar", FieldKind.NUMBER, about="A number of the sources' type")
_SHIFT = Field("shift", 64, about="Bits to shift by, up to the width of the type")
_SCALE = Field.number("scale", F16, 1, "SetDeqScale's f16 factor, from i32 to f16")
_PARAMETER_FIELDS = {field.name: field for field in (SCALAR, _SHIFT, _SCALE)}
"""The parameters of a function that are not buffers."""
_SATURATE = "saturate"
_DEQ_SCALE = State([Call("SetDeqScale", "{scale}")])


def _blocks(op: Instruction) -> dict[str, int]:
    return {role: element.per_block for role, element in zip(op.roles, op.elements)}


class Elementwise(Instruction):
    """Applies `FUNCTION` to each lane."""

    FUNCTION: ClassVar[Function]
    PIPE: ClassVar = Pipe.V

    @property
    def function(self) -> Function:
        return self.FUNCTION

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        return (0, self.elements[0].width) if field is _SHIFT else super().field_range(field, chip)

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        yield from repeat_rules(values, self.elements, self.modes)
        if "broadcast" in self.modes:
            count, c0 = values["count"], self.elements[0].c0
            message = f"count = {{}} must be a multiple of {c0} to broadcast"
            yield Requirement(equal(count % c0, 0), message, (count,))

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        count, elements, function = values["count"], self.elements, self.function
        if "broadcast" in self.modes:
            count = count // elements[0].c0 * elements[0].c0
            values = {**values, "rhs_block_stride": 0}
        operands = [Operand.named(x, n, elements[n], values) for n, x in enumerate(self.roles)]
        steps: list[Step] = []
        for repeats in repeats_of({**values, "count": count}, operands, self.modes):
            by_name: dict[str, Stream | Scalar] = dict(zip(self.roles, repeats.streams))
            for name, field in _PARAMETER_FIELDS.items():
                by_name[name] = Scalar(field.type or elements[-1], name)
            sources = [by_name[name] for name in function.parameters]
            steps.append(repeats.step(repeats.streams[0], sources, function))
        return steps

    def cycles_per_vector(self) -> int:
        return self.FUNCTION.cycles[max(element.size for element in self.elements) > 2]

    def may_work_in_place(self) -> bool:
        return self.elements[0].width == self.elements[-1].width


class Arithmetic(Elementwise):
    """The op of a row of the table of functions."""

    @property
    def function(self) -> Function:
        return _in_modes(self.FUNCTION, self.modes)

    @property
    def uses_reserved_ub(self) -> bool:
        return self.FUNCTION.uses_reserved_ub

    def verify_types(self, chip: Chip) -> None:
        row, (result, source, *_) = self.FUNCTION, self.elements
        if not row.mixed:
            super().verify_types(chip)
        types = (*row.types, *(row.more_types if chip.family.has_more_vector_types else ()))
        pairs = [*zip(types, types), *row.mixed]
        require_element(self.buffers[0], "dst", (to for _, to in pairs))
        require_element(self.buffers[1], self.roles[1], (x for x, to in pairs if to == result))
        require_element(self.buffers[-1], self.roles[-1], [source])
        if _SATURATE in self.modes:
            require_element(self.buffers[1], f"in mode saturate, {self.roles[1]}", NUMBERS)

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        yield from super().rules(values, chip)
        if self.elements[-1].size in (1, 8):
            fields = (x for x in self.FIELDS if x.default is not None)
            is_plain = all_of(*(equal(values[x.name], x.default or 0) for x in fields))
            message = f"{self.elements[-1]} takes only a count: no mode, repeats, strides or mask"
            yield Requirement(all_of(is_plain, int(set(self.modes) <= {"round"})), message, ())

    def may_accumulate(self, buffer: int) -> bool:
        is_rhs = self.roles[buffer] == "rhs"
        return is_rhs and self.FUNCTION.accumulates and self.elements[0] != I16

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        row, last = self.FUNCTION, self.roles[-1]
        if _SATURATE in self.modes and not self.elements[0].is_float:
            return Unspellable("the documented switch for saturation covers only floats")
        written = {_SHIFT.name: "static_cast<{src_type}>({shift})", "dst": None, _SCALE.name: None}
        sources = (written.get(name, f"{{{name}}}") for name in row.parameters)
        if "broadcast" in self.modes:
            values = {**values, "rhs_block_stride": 0}
        return VectorCall(
            row.ascendc,
            ["{dst}", *sources],
            _blocks(self),
            f"{{dst_type}}, {{{last}_type}}" if row.mixed else "{dst_type}",
            trailing=["true" for mode in row.variants if mode in self.modes],
            needs=[saturation(chip), *([_DEQ_SCALE] if _SCALE.name in row.parameters else [])],
            implies=("broadcast", *row.variants),
        ).simplest(values, self.modes)


@cache
def _in_modes(row: Function, modes: tuple[str, ...]) -> Function:
    for mode in row.variants.keys() & modes:
        row = replace(row, meaning=row.variants[mode], hivm=None)
    return replace(row, saturates=True) if _SATURATE in modes else row


def _summary(row: Function) -> str:
    forms = [*map(str, row.types), *(f"{source} into {result}" for source, result in row.mixed)]
    more = f"The 950 also takes {either(row.more_types)}." if row.more_types else ""
    is_rough = row.error > CORRECTLY_ROUNDED
    error = f"Here an f32 result is within {row.error} ULP of the true value." if is_rough else ""
    sentences = (
        f"{row.ascendc}: `dst = {row.formula}`, on {either(forms)}.",
        more,
        error,
        row.remarks,
    )
    return textwrap.fill(" ".join(filter(None, sentences)), 100)


def _define(row: Function) -> type[Arithmetic]:
    roles = ("dst", *(x for x in row.parameters if x != "dst" and x not in _PARAMETER_FIELDS))
    scalar = [_PARAMETER_FIELDS[name] for name in row.parameters if name in _PARAMETER_FIELDS]
    is_binary = "rhs" in roles
    example = f"ascend.v{row.name} {', '.join(f'%{role}' for role in roles)} count = 128"
    example += "".join(f", {field.name} = 2" for field in scalar)
    has_floats = F16 in (*row.types, *(result for _, result in row.mixed))
    modes = [
        *(["broadcast"] if is_binary and not row.mixed else []),
        *([_SATURATE] if has_floats else []),
        *row.variants,
        COUNTER,
    ]
    members: dict[str, object] = {
        "__doc__": f"{_summary(row)}\n\n{example}",
        "__module__": __name__,
        "name": f"ascend.v{row.name}",
        "FUNCTION": row,
        "BUFFERS": roles,
        "SPACES": ((Space.UB,) * len(roles),),
        "MODES": tuple(modes),
        "FIELDS": (
            COUNT,
            *scalar,
            REPEAT,
            *stride_fields(roles, U8 if is_binary else U16),
            *MASK_FIELDS,
        ),
    }
    # xDSL takes only annotated class variables for constants.
    members["__annotations__"] = {name: ClassVar for name in members if name.isupper()}
    definition = type(f"Vector{row.ascendc}Op", (Arithmetic,), members)
    return irdl_op_definition(cast(type[Arithmetic], definition))


VECTOR_OPS = {row.name: _define(row) for row in FUNCTIONS.values()}
"""By the name of the function."""


def vector_op(function: Function) -> type[Arithmetic]:
    return VECTOR_OPS[function.name]


@irdl_op_definition
class VectorCastOp(Elementwise):
    """Cast. Without a rounding mode, it rounds to nearest even where anything is lost.

    | From | To, in `rint`, `floor`, `ceil`, `round` or `trunc` | To, with no mode |
    |---|---|---|
    | f16 | i4, i8, ui8, i16, i32 | f32 |
    | bf16 | i32 | f32 |
    | f32 | f16 (also `odd`), bf16, i16, i32, i64, f32 (a whole number, and never -0) | |
    | i4, i8, ui8 | | f16 |
    | i16 | f16 | f32 |
    | i32 | f32 | i16, i64, f16 (times `scale`) |
    | i64 | f32 | i32 |

    `round` takes ties away from zero, and `odd` truncates and sets the last bit if anything was
    lost. An integer result clamps, and NaN gives 0. Mode `saturate` does the same for f16 and bf16.
    Two i4 share a byte, with the first in the low nibble, so they are enabled in pairs, and an
    offset into them counts bytes.

        ascend.vcast %wide, %narrow count = 256
    """

    name = "ascend.vcast"
    FUNCTION: ClassVar = CONVERT
    SPACES: ClassVar = ((Space.UB, Space.UB),)
    MODES: ClassVar = (*(mode.value for mode in Rounding), _SATURATE, COUNTER)
    FIELDS: ClassVar = (COUNT, REPEAT, *stride_fields(("dst", "src"), U16), *MASK_FIELDS, _SCALE)

    @property
    def roundings(self) -> list[Rounding]:
        """The one that it names, if any."""
        return [mode for mode in Rounding if mode.value in self.modes]

    @property
    def function(self) -> Function:
        (result, source), (mode, *_) = self.elements, (*self.roundings, Rounding.RINT)
        return cast_function(source, result, mode, _SATURATE in self.modes)

    def may_narrow_in_place(self) -> bool:
        return self.elements[0].width < self.elements[1].width

    def may_work_in_place(self) -> bool:
        return self.elements[0].width <= self.elements[1].width

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        yield from super().rules(values, chip)
        if I4 in self.elements:
            count = values["count"]
            yield Requirement(equal(count % 2, 0), "count = {} must be even for i4", (count,))
            # Only a known mask can be checked: an index has no bitwise operations.
            words = (values[field.name] for field in MASK_FIELDS)
            splits = any((x ^ x >> 1) & 0x5555555555555555 for x in words if isinstance(x, int))
            yield Requirement(int(not splits), "a mask must treat both i4 of a byte alike", ())

    def verify_types(self, chip: Chip) -> None:
        source = require_element(self.buffers[1], "src", CASTS)
        result = require_element(self.buffers[0], "dst", CASTS[source])
        require(len(self.roundings) <= 1, "it takes one rounding mode")
        for mode in self.roundings:
            message = f"a cast from {source} to {result} has no mode {mode.value}"
            require(mode in CASTS[source][result], message)
        is_scaled = self.fields[_SCALE.name] != _SCALE.default
        require(not is_scaled or (source, result) == SCALED_CAST, "only i32 to f16 takes a scale")

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        result, source = self.elements
        named = {mode.value: f"AscendC::RoundMode::CAST_{mode.name}" for mode in Rounding}
        unnamed = named["rint"] if CASTS[source][result] else "AscendC::RoundMode::CAST_NONE"
        return VectorCall(
            "Cast",
            ["{dst}", "{src}", ByMode(unnamed, **named)],
            _blocks(self),
            "{dst_type}, {src_type}",
            needs=[saturation(chip), *([_DEQ_SCALE] if (source, result) == SCALED_CAST else [])],
        ).simplest(values, self.modes)


@irdl_op_definition
class VectorCastDequantOp(Instruction):
    """CastDequant, from i16 to i8 or ui8: `dst = round(src * scale) + offset`, clamped.

    Each block of `src` fills the first half of a block of `dst`, or in mode `second_half` the rest.
    With `words`, lane j of each block takes its scale, offset and sign from word j of 16, which are
    laid out as those of `ascend.fixpipe`. From i32 to f16, use `ascend.vcast` with a `scale`.

        ascend.vcast_dequant %bytes, %shorts count = 256, scale = 0.25, offset = 3
    """

    name = "ascend.vcast_dequant"
    OPTIONAL_BUFFERS: ClassVar = ("words",)
    SPACES: ClassVar = ((Space.UB,) * 2, (Space.UB,) * 3)
    PIPE: ClassVar = Pipe.V
    MODES: ClassVar = ("second_half", COUNTER)
    FIELDS: ClassVar = (
        COUNT,
        Field.number("scale", F32, 1, "An f32 factor, whose low 13 bits are ignored"),
        Field.number("offset", I16, 0, "Added after rounding; its low 9 bits, signed"),
        REPEAT,
        *stride_fields(("dst", "src"), U16),
        *MASK_FIELDS,
    )

    @property
    def lane_elements(self) -> tuple[Element, ...]:
        return self.elements[:2]

    def verify_types(self, chip: Chip) -> None:
        for role, buffer, types in zip(self.roles, self.buffers, ([I8, UI8], [I16], [UI64, I64])):
            require_element(buffer, role, types)
        is_plain = all(self.fields[x] == self.field(x).default for x in ("scale", "offset"))
        require(is_plain or self.buffer("words") is None, "words replace the scale and the offset")

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        yield from repeat_rules(values, [I16], self.modes)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        if self.buffer("words") is not None:
            return Unspellable("SetDeqScale builds the words itself, and cannot be given them")
        is_signed = str(self.elements[0] == I8).lower()
        return VectorCall(
            "CastDequant",
            ["{dst}", "{src}"],
            dict.fromkeys(self.roles, I16.c0),
            "{dst_type}, {src_type}",
            switches=f"false, {str('second_half' in self.modes).lower()}",
            needs=[State([Call("SetDeqScale", "{scale}", "{offset}", is_signed)])],
            implies=("second_half",),
        ).simplest(values, self.modes)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        result, has_words = self.elements[0], self.buffer("words") is not None
        target = replace(Operand.named("dst", 0, result, values), lanes_in_block=I16.c0)
        operands = target, Operand.named("src", 1, I16, values)
        factors = (
            [Stream(2, (0, 0, 1))] if has_words else [Scalar(F32, "scale"), Scalar(I16, "offset")]
        )
        start = I16.c0 if "second_half" in self.modes else 0
        function = dequant_function(result, has_words)
        return [
            repeats.step(replace(to, offset=to.offset + start), (source, *factors), function)
            for repeats in repeats_of(values, operands, self.modes)
            for to, source in [repeats.streams]
        ]
