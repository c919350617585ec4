"""Mmad, and the rules that it shares with the instructions that feed the cube and empty it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from xdsl.ir import Operation, SSAValue
from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import ACCUMULATORS, F32, FRACTAL_ROWS, I4, I8, I32, Element
from ascend_dialect.core.index import (
    Index,
    any_of,
    ceil_div,
    equal,
    less,
    round_up,
    select,
)
from ascend_dialect.core.layout import ND, NZ_16X16, Axis, Layout, Order, View
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.ops.attributes import layout_of, shape_of
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import U12, Field, Values
from ascend_dialect.ops.instructions.spelling import (
    ByMode,
    Call,
    Either,
    Params,
    Spelling,
)
from ascend_dialect.ops.instructions.steps import Matrix, Product
from ascend_dialect.ops.shapes import Requirement
from ascend_dialect.ops.structure.buffers import SlotOp

L0A, L0B, L0C = Space.L0A, Space.L0B, Space.L0C
ROWS = FRACTAL_ROWS
L0C_FRACTAL_BYTES = ROWS * ROWS * 4
_SUMS = {**ACCUMULATORS, I4: I32}


def require_cube_element(value: SSAValue, role: str, chip: Chip) -> Element:
    return require_element(value, role, [x for x in _SUMS if x.name in chip.family.macs_per_cycle])


def require_cube_layout(op: Instruction, buffer: int, chip: Chip) -> None:
    """L0A, L0B and L0C each have one layout. A flat buffer says nothing, and is trusted."""
    value, space = op.buffers[buffer], op.spaces[buffer]
    order = chip.family.l0a_order if space is L0A else Order.ZN
    expected = NZ_16X16 if space is L0C else Layout.of(order, op.elements[buffer])
    if len(shape_of(value)) < 2 or layout_of(value) == expected:
        return
    # The mistake is where the type is written.
    owner = value.owner.buffers[0].owner if isinstance(value.owner, SlotOp) else value.owner
    message = f"{space.name} of {chip.name} holds layout <{expected}>, not <{layout_of(value)}>"
    note = f"fix: give this buffer #ascend.layout<{expected}>"
    at = owner if isinstance(owner, Operation) else op
    raise CompileError(f"{op.name}: {message}", at, [note])


UNIT_FLAG = Field(
    "unit_flag", 3, 0, about="0 is off. 2 waits for L0C's bits, and 3 also flips them"
)
KEEP, HAND_OVER = 2, 3
"""The values of `unit_flag` that turn it on."""


class ResultInstruction(Instruction):
    """Mmad or Fixpipe. With `unit_flag`, they hand L0C to each other a fractal at a time.

    Each fractal is empty or full. An Mmad waits until it is empty, and a Fixpipe until it is full.
    With `unit_flag = 2` it then stays so, and with 3 it is handed over.
    """

    @property
    def l0c(self) -> int:
        """The number of its buffer there."""
        return self.spaces.index(L0C)

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        flag = values["unit_flag"]
        is_valid = any_of(equal(flag, 0), less(1, flag))
        yield Requirement(is_valid, "unit_flag = {} must be 0 (off), 2 or 3", (flag,))


@irdl_op_definition
class MmadOp(ResultInstruction):
    """Mmad: `C = A * B`, plus the old C unless `init` is set. With `init`, each row of C starts as
    zeros, or as the first n values of `bias`, which is in the bias table and has the type of C.

    Each operand is packed for exactly these sizes. Elements beyond them are ignored, and those of
    C's fractals become undefined. With m = 1, A is k consecutive elements, unless the 950's mode
    `disable_gemv` is set. Mode `k_align` pads an f32 A to 16 along K, and not to 8.
    A2 chips also take i4, with no bias. Its fractals are 16x64, and its offsets count bytes.

        ascend.mmad %c_l0, %a_l0, %b_l0 m = 128, n = 256, k = %k, init = %is_first

    `unit_flag` takes the place of the M_FIX and FIX_M flags. Give 2 to each Mmad of a sum but the
    last, and 3 to the last and to the Fixpipe.

        ascend.mmad %c_l0, %a_l0, %b_l0, %bias m = 128, n = 256, k = 64, unit_flag = 3
    """

    name = "ascend.mmad"
    BUFFERS: ClassVar = ("c", "a", "b")
    OPTIONAL_BUFFERS: ClassVar = ("bias",)
    SPACES: ClassVar = ((L0C, L0A, L0B), (L0C, L0A, L0B, Space.BT))
    PIPE: ClassVar = Pipe.M
    MODES: ClassVar = ("k_align", "disable_gemv")
    FIELDS: ClassVar = (
        Field("m", U12, about="Rows of A and C"),
        Field("n", U12, about="Columns of B and C"),
        Field("k", U12, about="Columns of A and rows of B"),
        Field("init", 1, 1, about="1 starts a new sum, and 0 adds to the old C"),
        UNIT_FLAG,
    )

    def alignment(self, buffer: int, chip: Chip) -> int:
        return chip.family.buffer_alignment(self.spaces[buffer])

    def verify_types(self, chip: Chip) -> None:
        c, a, b, *bias = self.buffers
        element = require_cube_element(a, "a", chip)
        require_element(b, "b", [element])
        require_element(c, "c", [_SUMS[element]])
        for row in bias:
            require_element(row, "bias", [_SUMS[element]])
            require(element != I4, "i4 takes no bias")
        for buffer in range(3):
            require_cube_layout(self, buffer, chip)
        is_v2 = chip.family.has_cube_v2
        require("disable_gemv" not in self.modes or is_v2, f"{chip.name} lacks disable_gemv")
        has_k_align = element == F32 and not is_v2
        require("k_align" not in self.modes or has_k_align, "k_align is for f32 on A2 chips")

    def is_gemv(self, values: Values) -> Index:
        return 0 if "disable_gemv" in self.modes else equal(values["m"], 1)

    def matrices(self, values: Values, chip: Chip) -> tuple[View, View, View]:
        """Where the elements of C, A and B are; for i4, the bytes of A and B."""
        m, n, k, element = values["m"], values["n"], values["k"], self.elements[1]
        if element == I4:
            k, element = ceil_div(k, 2), I8
        packed_k = round_up(k, ROWS) if "k_align" in self.modes else k
        a = Layout.of(chip.family.l0a_order, element).view((m, packed_k))
        strip = select(self.is_gemv(values), element.c0, a.offset(0, element.c0))
        a = View((a.axes[0], Axis(k, 1, element.c0, strip)))
        return NZ_16X16.view((m, n)), a, Layout.of(Order.ZN, element).view((k, n))

    def needs_barrier(self, values: Values, chip: Chip) -> Index:
        """Whether the next Mmad into the same L0C must wait at a barrier for this one."""
        fractals = (values["m"] // ROWS) * (values["n"] // ROWS)
        return less(fractals, chip.family.small_mmad_fractals)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        def call(starts_from_zero: str, bias: str | None = None) -> Call:
            params = Params(
                "MmadParams",
                m="{m}",
                n="{n}",
                k="{k}",
                cmatrixInitVal=starts_from_zero,
                unitFlag=None if values["unit_flag"] == 0 else "{unit_flag}",
                kDirectionAlign=ByMode(k_align="true"),
                disableGemv=ByMode(disable_gemv="true"),
            )
            return Call("Mmad", "{c}", "{a}", "{b}", bias, params, implies=("init", "bias"))

        if self.buffer("bias") is None or values["init"] == 0:
            return call("{init}")
        biased = call("false", "{bias}")
        return biased if values["init"] == 1 else Either("{init}", biased, call("false"))

    def steps(self, values: Values, chip: Chip) -> list[Product]:
        views, c0 = self.matrices(values, chip), self.elements[1].c0
        m, (k, n) = values["m"], views[2].shape
        rows, columns, depth = round_up(m, ROWS), round_up(n, ROWS), round_up(k, c0)
        a_depth = round_up(k, ROWS) if "k_align" in self.modes else depth
        extents = rows * columns, select(self.is_gemv(values), k, rows * a_depth), depth * columns
        c, a, b = map(Matrix, range(3), views, extents)
        bias = Matrix(3, ND.view((1, n)), columns) if "bias" in self.roles else None
        nibbles = values["k"] if self.elements[1] == I4 else None
        return [Product(c, a, b, equal(values["init"], 0), bias, nibbles)]

    def may_work_in_place(self) -> bool:
        return True
