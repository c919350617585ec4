"""Instructions of the vector unit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BF16, F16, F32, I16, I32
from ascend_dialect.core.index import Index, any_of, at_most, equal, select
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.instructions.base import U8, U16, Field, Instruction, Values
from ascend_dialect.ops.instructions.dma import BITS
from ascend_dialect.ops.instructions.steps import Function, Step, Stream, move
from ascend_dialect.ops.shapes import Requirement

GM, UB = Space.GM, Space.UB
_COUNT = Field("count", (1 << 31) - 1)


@irdl_op_definition
class TransDataOp(Instruction):
    """TransDataTo5HD: transpose 16 blocks, `repeat` times. All strides count blocks.

    The 16 source blocks are `src_line` apart, and the lines written are `dst_line` apart: 16 lines
    of one block, or for 32-bit types 8 lines of two. 8-bit types move half of each block, the upper
    one if `src_high` or `dst_high` is set. Repeat t adds t times the strides, except that a lone
    repeat adds them once.

        ascend.trans_data_to_5hd %out, %in repeat = 4, src_line = 4, src_stride = 1, dst_stride = 16
    """

    name = "ascend.trans_data_to_5hd"
    SPACES: ClassVar = ((UB, UB),)
    FIELDS: ClassVar = (
        Field("repeat", U8),
        Field("src_line", U16, 1),
        Field("dst_line", U16, 1),
        Field("src_stride", U16, 0),
        Field("dst_stride", U16, 0),
        Field("src_high", 1, 0),
        Field("dst_high", 1, 0),
    )

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        is_unused = field.name.endswith("_high") and self.elements[0].size != 1
        return (0, 0) if is_unused else super().field_range(field, chip)

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        element = self.elements[0]
        is_legal = element.size <= 4 and (element != BF16 or chip.family.transposes_bf16)
        require(is_legal, f"{chip.name} cannot transpose {element}")

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        c0, repeat = self.elements[0].c0, values["repeat"]
        to, source = values["dst_stride"] * c0, values["src_stride"] * c0
        to_start, source_start = (
            select(equal(repeat, 1), stride, 0) + 16 * values[half]
            for stride, half in ((to, "dst_high"), (source, "src_high"))
        )
        return [
            move(
                (repeat, min(c0, 16), 16),
                (to, values["dst_line"] * c0, 1),
                (source, 1, values["src_line"] * c0),
                (to_start, source_start),
            )
        ]


class Arithmetic(Instruction):
    """`count` elements, `repeat` times over at strides that count blocks.

    A lone repeat may be of any length, as in Ascend C's count form; each of several is at most one
    vector. With mode `broadcast`, every block of a repeat uses the first block of `rhs`.
    """

    FUNCTION: ClassVar[Function]
    BUFFERS: ClassVar = ("dst", "lhs", "rhs")
    SPACES: ClassVar = ((UB, UB, UB),)
    PIPE: ClassVar = Pipe.V
    MODES: ClassVar = ("broadcast",)
    FIELDS: ClassVar = (
        _COUNT,
        Field("repeat", U8, 1),
        *(Field(f"{name}_stride", U8, 0) for name in ("dst", "lhs", "rhs")),
    )

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require_element(self.buffers[0], "dst", (F16, F32, I16, I32))

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        count, element = values["count"], self.elements[0]
        most = chip.family.vector_bytes_per_cycle // element.size
        fits = any_of(at_most(values["repeat"], 1), at_most(count, most))
        yield Requirement(fits, f"count = {{}} exceeds the {most} elements of one repeat", (count,))
        if self.modes:
            message = f"count = {{}} must be a multiple of {element.c0} to broadcast"
            yield Requirement(equal(count % element.c0, 0), message, (count,))

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        c0, count = self.elements[0].c0, values["count"]
        counts: tuple[Index, ...] = (count // c0, c0) if self.modes else (count,)
        inner = [(c0, 1), (c0, 1), (0, 1)] if self.modes else [(1,)] * 3
        target, *sources = (
            Stream(buffer, (values[f"{name}_stride"] * c0, *inner[buffer]))
            for buffer, name in enumerate(self.BUFFERS)
        )
        return [Step((values["repeat"], *counts), target, tuple(sources), self.FUNCTION)]

    def may_work_in_place(self) -> bool:
        return True


@irdl_op_definition
class VectorAddOp(Arithmetic):
    """Add, on f16, f32, i16 or i32.

    ascend.vadd %z_ub, %x_ub, %y_ub count = 128
    """

    name = "ascend.vadd"
    FUNCTION: ClassVar = "add"


@irdl_op_definition
class VectorSubOp(Arithmetic):
    """Sub, on f16, f32, i16 or i32.

    ascend.vsub %z_ub, %x_ub, %y_ub count = 128
    """

    name = "ascend.vsub"
    FUNCTION: ClassVar = "sub"


@irdl_op_definition
class VectorMulOp(Arithmetic):
    """Mul, on f16, f32, i16 or i32.

    ascend.vmul %t, %t, %scale count = 64, repeat = 32, dst_stride = 32, lhs_stride = 32
    """

    name = "ascend.vmul"
    FUNCTION: ClassVar = "mul"


@irdl_op_definition
class VectorCastOp(Instruction):
    """Cast, to nearest even: i32, f16 or bf16 to f32, or f32 to f16 or bf16.

    Mode `saturate` clamps overflow to the largest finite value and turns NaN into 0.

        ascend.vcast %wide, %narrow count = 256
    """

    name = "ascend.vcast"
    SPACES: ClassVar = ((UB, UB),)
    MODES: ClassVar = ("saturate",)
    FIELDS: ClassVar = (_COUNT,)

    def verify_types(self, chip: Chip) -> None:
        source = require_element(self.buffers[1], "src", (F16, BF16, F32, I32))
        require_element(self.buffers[0], "dst", (F16, BF16) if source == F32 else (F32,))

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [move((values["count"],), (1,), (1,), function="convert")]


@irdl_op_definition
class BroadcastOp(Instruction):
    """Brcb: spread each of `8 * repeat` elements over a block of its own.

    ascend.brcb %blocks, %scalars repeat = 4
    """

    name = "ascend.brcb"
    SPACES: ClassVar = ((UB, UB),)
    FIELDS: ClassVar = (Field("repeat", U8),)

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require(self.elements[0].size in (2, 4), "elements must have 16 or 32 bits")

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        c0 = self.elements[0].c0
        return [move((8 * values["repeat"], c0), (c0, 1), (1, 0))]


@irdl_op_definition
class DuplicateOp(Instruction):
    """Duplicate: fill `count` elements with the bit pattern `bits`.

    ascend.duplicate %zeros count = 4096
    """

    name = "ascend.duplicate"
    BUFFERS: ClassVar = ("dst",)
    SPACES: ClassVar = ((UB,),)
    PIPE: ClassVar = Pipe.V
    FIELDS: ClassVar = (_COUNT, BITS)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [Step((values["count"],), Stream(0, (1,)), (), "fill", values["bits"])]
