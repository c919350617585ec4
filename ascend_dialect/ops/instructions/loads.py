"""Instructions that feed the cube with matrices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import FRACTAL_ROWS, I4
from ascend_dialect.core.index import (
    Index,
    equal,
)
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.ops.base import require
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import require_cube_element, require_cube_layout
from ascend_dialect.ops.instructions.dma import require_fractals
from ascend_dialect.ops.instructions.fields import U8, U16, Field, Values
from ascend_dialect.ops.instructions.spelling import (
    ByMode,
    Call,
    Params,
    Spelling,
)
from ascend_dialect.ops.instructions.steps import Step, Stream, move
from ascend_dialect.ops.shapes import Requirement

GM, L1, L0A, L0B = Space.GM, Space.L1, Space.L0A, Space.L0B
ROWS = FRACTAL_ROWS


class LoadInstruction(Instruction):
    SPACES: ClassVar = ((L0A, L1), (L0B, L1))

    @property
    def fractal(self) -> int:
        """Elements in one."""
        return ROWS * self.elements[0].c0

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_cube_element(self.buffers[0], "dst", chip)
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

    Mode `transpose` transposes each one, and is for 16-bit types in L1. The 950 ignores `dst_gap`,
    so there it must be 0.

        ascend.load_data transpose %b_l0, %b_l1[%offset] repeat = 16, src_stride = 16
    """

    name = "ascend.load_data"
    SPACES: ClassVar = (*LoadInstruction.SPACES, (L0A, GM), (L0B, GM))
    MODES: ClassVar = ("transpose",)
    FIELDS: ClassVar = (
        Field("repeat", U8, about="How many fractals, or squares"),
        Field("src_stride", U16, 1, about="Fractals, or squares, from one start to the next"),
        Field("dst_gap", U16, 0, about="Fractals skipped after each repeat"),
    )

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        is_ignored = field.name == "dst_gap" and chip.family.has_load_data_v2
        return (0, 0) if is_ignored else super().field_range(field, chip)

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        element = self.elements[0]
        require(
            not self.modes or element.size == 2, f"transpose is for 16-bit types, not {element}"
        )
        require(element != I4 or self.spaces[1] is L1, "i4 needs its source in L1, not GM")
        require(not self.modes or self.spaces[1] is L1, "transpose needs its source in L1, not GM")

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        params = Params(
            "LoadData2DParams",
            repeatTimes="{repeat}",
            srcStride="{src_stride}",
            dstGap="{dst_gap}",
            ifTranspose=ByMode(transpose="true"),
        )
        return Call("LoadData", "{dst}", "{src}", params)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        repeat, to, source = values["repeat"], 1 + values["dst_gap"], values["src_stride"]
        if self.modes:
            return [self.transposed_squares((repeat,), (to,), (source,), (0, 0))]
        return [move((repeat, self.fractal), (to * self.fractal, 1), (source * self.fractal, 1))]


@irdl_op_definition
class LoadDataTransposeOp(LoadInstruction):
    """LoadDataWithTranspose: transpose `repeat` squares of two adjacent 8- or 32-bit fractals.

    `src_stride` counts squares. Fractal j of square t lands at fractal
    `t * (1 + dst_gap) + j * (1 + dst_fractal_gap)`. On the 950 it cannot write L0A. A square of i4
    is four fractals, and goes only to L0B.

        ascend.load_data_transpose %b_l0, %b_l1 repeat = 8, src_stride = 4, dst_gap = 1
    """

    name = "ascend.load_data_transpose"
    FIELDS: ClassVar = (
        *LoadDataOp.FIELDS,
        Field("dst_fractal_gap", U16, 0, about="Fractals skipped between those of a square"),
    )

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require(self.elements[0].size != 2, "for 16-bit types, use ascend.load_data transpose")
        require(self.elements[0] != I4 or self.spaces[0] is L0B, "i4 can be transposed only to L0B")
        is_lacking = chip.family.has_load_data_v2 and self.spaces[0] is L0A
        require(not is_lacking, f"on {chip.name} this cannot write L0A; use ascend.load_data_v2")

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        params = Params(
            "LoadData2dTransposeParams",
            repeatTimes="{repeat}",
            srcStride="{src_stride}",
            dstGap="{dst_gap}",
            dstFracGap="{dst_fractal_gap}",
        )
        return Call("LoadDataWithTranspose", "{dst}", "{src}", params)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        if self.elements[0] == I4:
            return [self._transposed_nibbles(values)]
        to, source = 1 + values["dst_gap"], 2 * values["src_stride"]
        halves = 1 + values["dst_fractal_gap"], 1
        return [self.transposed_squares((values["repeat"],), (to,), (source,), halves)]

    def _transposed_nibbles(self, values: Values) -> Step:
        side, fractal = I4.per_block, ROWS * I4.per_block
        squares, fractals = ((1 + values[gap]) * fractal for gap in ("dst_gap", "dst_fractal_gap"))
        to = Stream(0, (squares, fractals, side, 1), width=I4.width)
        source = Stream(1, (values["src_stride"] * side * side, ROWS, 1, side), width=I4.width)
        return Step((values["repeat"], side // ROWS, ROWS, side), to, (source,))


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
        Field("m_step", U8, about="Fractals down the source"),
        Field("k_step", U8, about="Fractals across the source"),
        Field("src_stride", U16, about="Fractals between the columns of the source"),
        Field("dst_stride", U16, about="Fractals between the columns of the destination"),
    )

    def verify_types(self, chip: Chip) -> None:
        require(chip.family.has_load_data_v2, f"{chip.name} lacks this form; use ascend.load_data")
        super().verify_types(chip)

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        name = {1: "m_step", 4: "k_step"}.get(self.elements[0].size)
        if self.modes and name:
            message = f"{name} = {{}} must be even to transpose {self.elements[0]}"
            yield Requirement(equal(values[name] % 2, 0), message, (values[name],))

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        params = Params(
            "LoadData2DParamsV2",
            mStep="{m_step}",
            kStep="{k_step}",
            srcStride="{src_stride}",
            dstStride="{dst_stride}",
            ifTranspose=ByMode(transpose="true"),
        )
        return Call("LoadData", "{dst}", "{src}", params)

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
