"""Elementwise instructions of the vector unit.

Each works on `count` elements, `repeat` times. A lone repeat may be of any length, as in Ascend C's
count form. Each of several is at most 256 bytes of the widest operand, and `count` is its mask.
Strides count 32-byte blocks: `dst_stride` from one repeat to the next, and `dst_block_stride` from
one block of a repeat to the next. Mode `broadcast` stands for `rhs_block_stride = 0`.

`dst` may be exactly a source. Add, Sub, Mul, Max and Min can also accumulate rows, with `dst` the
same as `rhs` and both strides 0. A `scalar` is a number, or an SSA value of the element type.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, cast

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BF16, F16, F32, I16, I32
from ascend_dialect.core.index import equal
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.hardware.functions import CONVERT, FUNCTIONS, Function
from ascend_dialect.ops.base import either, require_element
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
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream
from ascend_dialect.ops.shapes import Requirement

_SCALAR = Field.element("scalar", FieldKind.NUMBER)


class Elementwise(Instruction):
    """Applies `FUNCTION` to each lane."""

    FUNCTION: ClassVar[Function]
    PIPE: ClassVar = Pipe.V

    @property
    def function(self) -> Function:
        return self.FUNCTION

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
            by_name[_SCALAR.name] = Scalar(elements[-1], _SCALAR.name)
            sources = [by_name[name] for name in function.parameters]
            steps.append(repeats.step(repeats.streams[0], sources, function))
        return steps

    def cycles_per_vector(self) -> int:
        return self.FUNCTION.cycles[self.elements[0].size > 2]


class Arithmetic(Elementwise):
    """The op of a row of the table of functions."""

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_element(self.buffers[0], "dst", self.FUNCTION.types)

    def may_work_in_place(self) -> bool:
        return True

    def may_accumulate(self, buffer: int) -> bool:
        is_rhs = self.roles[buffer] == "rhs"
        return is_rhs and self.FUNCTION.accumulates and self.elements[0] != I16


def _define(row: Function) -> type[Arithmetic]:
    roles = ("dst", *(name for name in row.parameters if name not in ("dst", _SCALAR.name)))
    scalar = (_SCALAR,) if _SCALAR.name in row.parameters else ()
    is_binary = "rhs" in roles
    example = f"ascend.v{row.name} {', '.join(f'%{role}' for role in roles)} count = 128"
    summary = f"{row.ascendc}: `dst = {row.formula}`, on {either(row.types)}."
    members: dict[str, object] = {
        "__doc__": f"{summary}\n\n{example}{', scalar = 2' if scalar else ''}",
        "__module__": __name__,
        "name": f"ascend.v{row.name}",
        "FUNCTION": row,
        "BUFFERS": roles,
        "SPACES": ((Space.UB,) * len(roles),),
        "MODES": ("broadcast", COUNTER) if is_binary else (COUNTER,),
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
    """Cast, to nearest even: i32, f16 or bf16 to f32, or f32 to f16 or bf16.

    Mode `saturate` clamps overflow to the largest finite value and turns NaN into 0.

        ascend.vcast %wide, %narrow count = 256
    """

    name = "ascend.vcast"
    FUNCTION: ClassVar = CONVERT
    SPACES: ClassVar = ((Space.UB, Space.UB),)
    MODES: ClassVar = ("saturate", COUNTER)
    FIELDS: ClassVar = (COUNT, REPEAT, *stride_fields(("dst", "src"), U16), *MASK_FIELDS)

    @property
    def function(self) -> Function:
        return replace(CONVERT, saturates=True) if "saturate" in self.modes else CONVERT

    def verify_types(self, chip: Chip) -> None:
        source = require_element(self.buffers[1], "src", (F16, BF16, F32, I32))
        require_element(self.buffers[0], "dst", (F16, BF16) if source == F32 else (F32,))
