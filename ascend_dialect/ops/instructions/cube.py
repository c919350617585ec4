"""Instructions that feed the cube, run it and empty it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import ACCUMULATORS, BF16, F16, F32, FRACTAL_ROWS, I32
from ascend_dialect.core.index import (
    Index,
    ceil_div,
    equal,
    less,
    round_up,
    select,
)
from ascend_dialect.core.layout import NZ_16X16, Axis, Layout, Order, View
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.hardware.functions import CONVERT, COPY, RELU
from ascend_dialect.ops.attributes import layout_of, shape_of
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.dma import require_fractals
from ascend_dialect.ops.instructions.fields import U8, U12, U16, U32, Field, Values
from ascend_dialect.ops.instructions.steps import Matrix, Product, Step, move
from ascend_dialect.ops.shapes import Requirement

GM, L1, L0A, L0B, L0C, UB = Space.GM, Space.L1, Space.L0A, Space.L0B, Space.L0C, Space.UB
ROWS = FRACTAL_ROWS


def require_cube_layout(op: Instruction, buffer: int, chip: Chip) -> None:
    """L0A, L0B and L0C each have one layout. A flat buffer says nothing, and is trusted."""
    value, space = op.buffers[buffer], op.spaces[buffer]
    order = chip.family.l0a_order if space is L0A else Order.ZN
    expected = NZ_16X16 if space is L0C else Layout.of(order, op.elements[buffer])
    require(
        len(shape_of(value)) < 2 or layout_of(value) == expected,
        f"{space.name} of {chip.name} holds layout <{expected}>, not <{layout_of(value)}>",
    )


class LoadInstruction(Instruction):
    SPACES: ClassVar = ((L0A, L1), (L0B, L1))

    @property
    def fractal(self) -> int:
        """Elements in one."""
        return ROWS * self.elements[0].c0

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_element(self.buffers[0], "dst", ACCUMULATORS)
        require_cube_layout(self, 0, chip)
        require_fractals(self, 1)

    def transposed_squares(
        self,
        counts: tuple[Index, ...],
        to: tuple[Index, ...],
        source: tuple[Index, ...],
        halves: tuple[Index, Index],
    ) -> Step:
        """Transpose squares that lie `source` fractals apart into squares `to` fractals apart.

        A 16-bit square is one fractal. An 8-bit one is two, one above the other, and a 32-bit one
        two side by side; `halves` gives their distance in the destination and in the source.
        """
        fractal, size = self.fractal, self.elements[0].size
        to_half, source_half = (half * fractal for half in halves)
        # Each axis is (count, destination stride, source stride).
        square: dict[int, list[tuple[Index, Index, Index]]] = {
            2: [(16, 16, 1), (16, 1, 16)],
            1: [(2, to_half, 16), (2, 16, source_half), (16, 32, 1), (16, 1, 32)],
            4: [(2, to_half, 64), (2, 64, source_half), (8, 8, 1), (8, 1, 8)],
        }
        outer = [(n, a * fractal, b * fractal) for n, a, b in zip(counts, to, source)]
        all_counts, all_to, all_source = zip(*outer, *square[size])
        return move(all_counts, all_to, all_source)


@irdl_op_definition
class LoadDataOp(LoadInstruction):
    """LoadData: `repeat` fractals, `src_stride` fractals apart, to every `1 + dst_gap`th fractal.

    Mode `transpose` transposes each one, and is for 16-bit types. The 950 ignores `dst_gap`, so
    there it must be 0.

        ascend.load_data transpose %b_l0, %b_l1[%offset] repeat = 16, src_stride = 16
    """

    name = "ascend.load_data"
    SPACES: ClassVar = (*LoadInstruction.SPACES, (L0A, GM), (L0B, GM))
    MODES: ClassVar = ("transpose",)
    FIELDS: ClassVar = (Field("repeat", U8), Field("src_stride", U16, 1), Field("dst_gap", U16, 0))

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        is_ignored = field.name == "dst_gap" and chip.family.has_load_data_v2
        return (0, 0) if is_ignored else super().field_range(field, chip)

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        element = self.elements[0]
        require(
            not self.modes or element.size == 2, f"transpose is for 16-bit types, not {element}"
        )

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        repeat, to, source = values["repeat"], 1 + values["dst_gap"], values["src_stride"]
        if self.modes:
            return [self.transposed_squares((repeat,), (to,), (source,), (0, 0))]
        return [move((repeat, self.fractal), (to * self.fractal, 1), (source * self.fractal, 1))]


@irdl_op_definition
class LoadDataTransposeOp(LoadInstruction):
    """LoadDataWithTranspose: transpose `repeat` squares of two adjacent 8- or 32-bit fractals.

    `src_stride` counts squares. Fractal j of square t lands at fractal
    `t * (1 + dst_gap) + j * (1 + dst_fractal_gap)`. On the 950 it cannot write L0A.

        ascend.load_data_transpose %b_l0, %b_l1 repeat = 8, src_stride = 4, dst_gap = 1
    """

    name = "ascend.load_data_transpose"
    FIELDS: ClassVar = (*LoadDataOp.FIELDS, Field("dst_fractal_gap", U16, 0))

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require(self.elements[0].size != 2, "for 16-bit types, use ascend.load_data transpose")
        is_lacking = chip.family.has_load_data_v2 and self.spaces[0] is L0A
        require(not is_lacking, f"on {chip.name} this cannot write L0A; use ascend.load_data_v2")

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        to, source = 1 + values["dst_gap"], 2 * values["src_stride"]
        halves = 1 + values["dst_fractal_gap"], 1
        return [self.transposed_squares((values["repeat"],), (to,), (source,), halves)]


@irdl_op_definition
class LoadDataV2Op(LoadInstruction):
    """The 950's LoadData: `m_step` x `k_step` fractals between two NZ matrices, whose columns of
    fractals are `src_stride` and `dst_stride` fractals apart.

    In mode `transpose` the destination is the transposed matrix; 8-bit types then need an even
    `m_step`, and 32-bit types an even `k_step`.

        ascend.load_data_v2 %a_l0, %a_l1 m_step = 8, k_step = 4, src_stride = 8, dst_stride = 8
    """

    name = "ascend.load_data_v2"
    MODES: ClassVar = ("transpose",)
    FIELDS: ClassVar = (
        Field("m_step", U8),
        Field("k_step", U8),
        Field("src_stride", U16),
        Field("dst_stride", U16),
    )

    def verify_types(self, chip: Chip) -> None:
        require(chip.family.has_load_data_v2, f"{chip.name} lacks this form; use ascend.load_data")
        super().verify_types(chip)

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        name = {1: "m_step", 4: "k_step"}.get(self.elements[0].size)
        if self.modes and name:
            message = f"{name} = {{}} must be even to transpose {self.elements[0]}"
            yield Requirement(equal(values[name] % 2, 0), message, (values[name],))

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        m, k, source, to = (values[field.name] for field in self.FIELDS)
        if not self.modes:
            fractal = self.fractal
            return [move((k, m * fractal), (to * fractal, 1), (source * fractal, 1))]
        size = self.elements[0].size
        if size == 1:
            return [self.transposed_squares((m // 2, k), (to, 2), (2, source), (1, 1))]
        if size == 4:
            return [
                self.transposed_squares((m, k // 2), (2 * to, 1), (1, 2 * source), (to, source))
            ]
        return [self.transposed_squares((m, k), (to, 1), (1, source), (0, 0))]


@irdl_op_definition
class MmadOp(Instruction):
    """Mmad: `C = A * B`, plus the old C unless `init` is set.

    Each operand is packed for exactly these sizes. Elements beyond them are ignored, and those of
    C's fractals become undefined. With m = 1, A is k consecutive elements, unless the 950's mode
    `disable_gemv` is set. Mode `k_align` pads an f32 A to 16 along K, and not to 8.

        ascend.mmad %c_l0, %a_l0, %b_l0 m = 128, n = 256, k = %k, init = %is_first
    """

    name = "ascend.mmad"
    BUFFERS: ClassVar = ("c", "a", "b")
    SPACES: ClassVar = ((L0C, L0A, L0B),)
    PIPE: ClassVar = Pipe.M
    MODES: ClassVar = ("k_align", "disable_gemv")
    FIELDS: ClassVar = (Field("m", U12), Field("n", U12), Field("k", U12), Field("init", 1, 1))

    def alignment(self, buffer: int, chip: Chip) -> int:
        return chip.family.buffer_alignment(self.spaces[buffer])

    def verify_types(self, chip: Chip) -> None:
        c, a, b = self.buffers
        element = require_element(a, "a", ACCUMULATORS)
        require_element(b, "b", [element])
        require_element(c, "c", [ACCUMULATORS[element]])
        for buffer in range(3):
            require_cube_layout(self, buffer, chip)
        is_950 = chip.family.has_load_data_v2
        require("disable_gemv" not in self.modes or is_950, f"{chip.name} lacks disable_gemv")
        has_k_align = element == F32 and not is_950
        require("k_align" not in self.modes or has_k_align, "k_align is for f32 on A2 chips")

    def is_gemv(self, values: Values) -> Index:
        return 0 if "disable_gemv" in self.modes else equal(values["m"], 1)

    def matrices(self, values: Values, chip: Chip) -> tuple[View, View, View]:
        """Where the elements of C, A and B are."""
        m, n, k, element = values["m"], values["n"], values["k"], self.elements[1]
        packed_k = round_up(k, ROWS) if "k_align" in self.modes else k
        a = Layout.of(chip.family.l0a_order, element).view((m, packed_k))
        strip = select(self.is_gemv(values), element.c0, a.offset(0, element.c0))
        a = View((a.axes[0], Axis(k, 1, element.c0, strip)))
        return NZ_16X16.view((m, n)), a, Layout.of(Order.ZN, element).view((k, n))

    def needs_barrier(self, values: Values, chip: Chip) -> Index:
        """Whether the next Mmad into the same L0C must wait at a barrier for this one."""
        fractals = ceil_div(values["m"], ROWS) * ceil_div(values["n"], ROWS)
        return less(fractals, chip.family.small_mmad_fractals)

    def steps(self, values: Values, chip: Chip) -> list[Product]:
        m, n, k, c0 = values["m"], values["n"], values["k"], self.elements[1].c0
        rows, columns, depth = round_up(m, ROWS), round_up(n, ROWS), round_up(k, c0)
        a_depth = round_up(k, ROWS) if "k_align" in self.modes else depth
        extents = rows * columns, select(self.is_gemv(values), k, rows * a_depth), depth * columns
        c, a, b = map(Matrix, range(3), self.matrices(values, chip), extents)
        return [Product(c, a, b, accumulates=equal(values["init"], 0))]

    def may_work_in_place(self) -> bool:
        return True


@irdl_op_definition
class FixpipeOp(Instruction):
    """Fixpipe: `m` x `n` results out of L0C, whose columns of fractals are `src_stride` rows apart.

    By default the destination is ND, with rows `dst_stride` elements apart. In mode `nz` it keeps
    its 16x16 fractals, or with `channel_split` 16x8 ones; `n` is then a multiple of their width,
    and `dst_stride` is the distance between their columns, in blocks on A2 and in elements on the
    950. `F322F16` and `F322BF16` round to nearest even, and must be written. `relu` clamps at 0.
    `saturate` clamps overflow to the largest finite value and turns NaN into 0.

        ascend.fixpipe F322F16 %c[%offset], %c_l0 m = %m, n = %n, src_stride = 128, dst_stride = 700
    """

    name = "ascend.fixpipe"
    SPACES: ClassVar = ((GM, L0C), (L1, L0C), (UB, L0C))
    MODES: ClassVar = ("F322F16", "F322BF16", "nz", "channel_split", "relu", "saturate")
    FIELDS: ClassVar = (
        Field("m", U16),
        Field("n", U12),
        Field("src_stride", U16),
        Field("dst_stride", U32, low=1),
    )

    @property
    def width(self) -> int:
        """Of the destination's fractals."""
        return 8 if "channel_split" in self.modes else 16

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        if field.name == "m" and "nz" not in self.modes:
            return 0, chip.family.max_fixpipe_rows
        return super().field_range(field, chip)

    def verify_types(self, chip: Chip) -> None:
        source = require_element(self.buffers[1], "src", (F32, I32))
        require_cube_layout(self, 1, chip)
        rounded = [e for mode, e in (("F322F16", F16), ("F322BF16", BF16)) if mode in self.modes]
        require(len(rounded) <= (source == F32), f"{source} cannot take these conversion modes")
        expected = (rounded or [source])[0]
        require(
            self.elements[0] == expected,
            f"these modes give {expected}, but dst is {self.elements[0]}; "
            "the conversion is never inferred",
        )
        can_split = "nz" in self.modes and expected.size == 4
        require(self.width == 16 or can_split, "channel_split needs mode nz and a 32-bit result")

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        if "nz" in self.modes:
            message = f"n = {{}} must be a multiple of {self.width} for NZ output"
            yield Requirement(equal(values["n"] % self.width, 0), message, (values["n"],))

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        m, n, strip, stride = (
            values["m"],
            values["n"],
            values["src_stride"] * 16,
            values["dst_stride"],
        )
        is_plain = self.elements[0] == self.elements[1] and "relu" not in self.modes
        conversion = RELU if "relu" in self.modes else CONVERT
        function = COPY if is_plain else replace(conversion, saturates="saturate" in self.modes)
        whole, tail = n // 16, n % 16
        if "nz" not in self.modes:
            return [
                move((m, whole, 16), (stride, 16, 1), (16, strip, 1), (0, 0), function),
                move((m, tail), (stride, 1), (16, 1), (whole * 16, whole * strip), function),
            ]
        stride *= self.elements[0].c0 if chip.family.fixpipe_strides_in_blocks else 1
        width = self.width
        parts = 16 // width
        return [
            move(
                ((n // width - part + parts - 1) // parts, m, width),
                (parts * stride, width, 1),
                (strip, 16, 1),
                (part * stride, part * width),
                function,
            )
            for part in range(parts)
        ]
