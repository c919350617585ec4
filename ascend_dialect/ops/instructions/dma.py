"""Instructions that copy between GM, L1 and UB."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BLOCK_BYTES, FRACTAL_ROWS, I8
from ascend_dialect.core.index import (
    INT64_MAX,
    INT64_MIN,
    Index,
    equal,
    is_multiple,
    less,
    round_up,
    select,
)
from ascend_dialect.core.layout import Layout
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.hardware.functions import COPY, UNDEFINE
from ascend_dialect.ops.attributes import layout_of, shape_of
from ascend_dialect.ops.base import require
from ascend_dialect.ops.instructions.atomics import (
    ATOMIC_MODES,
    atomic_function,
    atomically,
    verify_atomic,
)
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import U12, U16, U32, Field, FieldKind, Values
from ascend_dialect.ops.instructions.spelling import (
    ByMode,
    Call,
    Params,
    Spelling,
    atomic_states,
)
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream, move
from ascend_dialect.ops.module_attrs import require_since_first_format
from ascend_dialect.ops.shapes import Requirement

GM, L1, UB = Space.GM, Space.L1, Space.UB

BITS = Field("bits", INT64_MAX, 0, INT64_MIN, about="The padding's bit pattern, as an integer")
FILL = Field.element("bits", FieldKind.BITS, 0, "The bit pattern of each element")

_COUNT_DIFFERS = "`count` is not Ascend C's count of elements, but the number of pieces, each of"


@irdl_op_definition
class DataCopyOp(Instruction):
    """DataCopy: `count` pieces of `blocks` 32-byte blocks. A gap, in blocks, runs from the end of
    one piece to the start of the next.

    Into GM, the modes `atomic_add`, `atomic_max` and `atomic_min` combine each element with the one
    that is there. They take i8, i16, i32, f16, bf16 and f32.

        ascend.data_copy %x_ub, %x[%offset] count = 1, blocks = 8
    """

    name = "ascend.data_copy"
    SPACES: ClassVar = ((UB, GM), (GM, UB), (L1, GM), (GM, L1), (UB, UB), (L1, UB), (UB, L1))
    MODES: ClassVar = tuple(ATOMIC_MODES)
    PITFALL: ClassVar = f"{_COUNT_DIFFERS} `blocks` 32-byte blocks"
    FIELDS: ClassVar = (
        Field("count", U12, 1, about="How many pieces"),
        Field("blocks", U16, about="The length of a piece, in blocks"),
        Field("src_gap", U16, 0, about="Between the pieces of src, in blocks"),
        Field("dst_gap", U16, 0, about="Between the pieces of dst, in blocks"),
    )

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        verify_atomic(self)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        gaps = {"srcStride": "{src_gap}", "dstStride": "{dst_gap}"}
        params = Params("DataCopyParams", blockCount="{count}", blockLen="{blocks}", **gaps)
        return Call("DataCopy", "{dst}", "{src}", params, needs=atomic_states())

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        c0, blocks = self.elements[0].c0, values["blocks"]
        to, source = ((blocks + values[gap]) * c0 for gap in ("dst_gap", "src_gap"))
        return atomically(self, [move((values["count"], blocks * c0), (to, 1), (source, 1))])


@irdl_op_definition
class DataCopyPadOp(Instruction):
    """DataCopyPad: `count` pieces of `bytes` bytes between GM and UB. A gap counts bytes in GM and
    blocks in UB, where each piece takes whole blocks.

    Into UB, `left` and `right` elements of padding surround each piece. They and the rest of the
    last block hold `bits` in mode `pad`, and are otherwise undefined; without any padding, the rest
    repeats the piece's first element. Into GM, it has the atomic modes of `ascend.data_copy`.

        ascend.data_copy_pad %rows, %x[%offset] count = 16, bytes = 504, src_gap = 8
    """

    name = "ascend.data_copy_pad"
    SPACES: ClassVar = ((UB, GM), (GM, UB))
    MODES: ClassVar = ("pad", *ATOMIC_MODES)
    PITFALL: ClassVar = f"{_COUNT_DIFFERS} `bytes` bytes"
    FIELDS: ClassVar = (
        Field("count", U12, 1, about="How many pieces"),
        Field("bytes", (1 << 21) - 1, about="The length of a piece, in bytes"),
        Field("src_gap", U32, 0, about="Between the pieces of src: bytes in GM, blocks in UB"),
        Field("dst_gap", U32, 0, about="Between the pieces of dst: bytes in GM, blocks in UB"),
        Field("left", BLOCK_BYTES, 0, about="Elements of padding before each piece"),
        Field("right", BLOCK_BYTES, 0, about="Elements of padding after each piece"),
        BITS,
    )

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        verify_atomic(self)

    def _gap_names(self) -> tuple[str, str]:
        """In UB, then in GM."""
        return ("dst_gap", "src_gap") if self.spaces[0] is UB else ("src_gap", "dst_gap")

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        if field.name == self._gap_names()[0]:
            return 0, chip.family.max_ub_gap
        if field.name in ("left", "right"):
            return 0, self.elements[0].c0 if self.spaces[0] is UB else 0
        if field is BITS and self.elements[0].size == 8:
            return 0, 0
        return super().field_range(field, chip)

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        size = self.elements[0].size
        is_atomic = atomic_function(self) is not None
        for name in ("bytes", self._gap_names()[1]) if is_atomic else ("bytes",):
            message = f"{name} = {{}} is not a multiple of the element's {size} bytes"
            yield Requirement(equal(values[name] % size, 0), message, (values[name],))

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        gaps = {"srcStride": "{src_gap}", "dstStride": "{dst_gap}"}
        params = Params("DataCopyExtParams", blockCount="{count}", blockLen="{bytes}", **gaps)
        if self.spaces[0] is GM:
            return Call(
                "DataCopyPad",
                "{dst}",
                "{src}",
                params,
                needs=atomic_states(),
                implies=("pad", "bits"),
            )
        padding = Params(
            "DataCopyPadExtParams<{dst_type}>",
            isPad=ByMode("false", pad="true"),
            leftPadding="{left}",
            rightPadding="{right}",
            paddingValue=ByMode(pad="{bits:element}"),
        )
        return Call("DataCopyPad", "{dst}", "{src}", params, padding, implies=("bits",))

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        element, count, left = self.elements[0], values["count"], values["left"]
        length, padding = values["bytes"] // element.size, left + values["right"]
        room = round_up(length + padding, element.c0)
        ub_gap, gm_gap = (values[name] for name in self._gap_names())
        in_ub = room + ub_gap * element.c0, 1

        def pieces(n: Index, at: Index = 0, step: int = 1) -> Step:
            """`n` elements of each piece, from `at` on in UB and `step` apart in GM."""
            size, gm = element.size, self.spaces.index(GM)
            counts, sides = (count, n), [Stream(1 - gm, in_ub, at)]
            if is_multiple(gm_gap, size) or atomic_function(self) is not None:
                sides.insert(gm, Stream(gm, (length + gm_gap // size, step)))
                return Step(counts, sides[0], (sides[1],))
            # A piece may start inside an element of GM, so both sides are moved as bytes.
            sides = [Stream(1 - gm, (in_ub[0] * size, size, 1), at * size, element=I8)]
            sides.insert(gm, Stream(gm, (length * size + gm_gap, step * size, 1), element=I8))
            return Step((*counts, size), sides[0], (sides[1],))

        if self.spaces[0] is GM:
            return atomically(self, [pieces(length)])
        is_padded, rest = less(0, padding), room - left - length
        padded: Index = select(less(0, length), count, 0)
        function = COPY if "pad" in self.modes else UNDEFINE
        return [
            pieces(length, left),
            pieces(select(is_padded, 0, rest), length, step=0),
            *(
                Step((padded, n), Stream(0, in_ub, at), (Scalar(element, "bits"),), function)
                for at, n in ((0, left), (left + length, select(is_padded, rest, 0)))
                if padding != 0
            ),
        ]


@irdl_op_definition
class Nd2NzOp(Instruction):
    """DataCopy with ND2NZ: `matrices` row-major matrices from GM into fractals in L1.

    Element (r, c) goes to block `(c / C0) * dst_c0_stride + r * dst_row_stride`. The last block of
    each row is filled with zeros; rows from `rows` up are not written. Other strides count
    elements.

        ascend.nd2nz %a_l1, %a[%at] rows = %m, columns = 256, src_stride = 500, dst_c0_stride = 128
    """

    name = "ascend.nd2nz"
    SPACES: ClassVar = ((L1, GM),)
    FIELDS: ClassVar = (
        Field("rows", 16384, about="The rows of each matrix"),
        Field("columns", U16, about="The elements of each row"),
        Field("src_stride", U16, low=1, about="From row to row of src, in elements"),
        Field("dst_c0_stride", 16384, low=1, about="From block to block of a row, in blocks"),
        Field("dst_row_stride", 16384, 1, low=1, about="From row to row of dst, in blocks"),
        Field("matrices", U12, 1, about="How many matrices"),
        Field("src_matrix_stride", U16, 0, about="From matrix to matrix of src, in elements"),
        Field("dst_matrix_stride", 16384, 0, about="From matrix to matrix of dst, in elements"),
    )

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        require(self.elements[0].size < 8, "ND2NZ takes no 64-bit elements")
        require_fractals(self, 0)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        params = Params(
            "Nd2NzParams",
            ndNum="{matrices}",
            nValue="{rows}",
            dValue="{columns}",
            srcNdMatrixStride="{src_matrix_stride}",
            srcDValue="{src_stride}",
            dstNzC0Stride="{dst_c0_stride}",
            dstNzNStride="{dst_row_stride}",
            dstNzMatrixStride="{dst_matrix_stride}",
        )
        return Call("DataCopy", "{dst}", "{src}", params)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        c0, columns = self.elements[0].c0, values["columns"]
        outer, strip = (values["matrices"], values["rows"]), values["dst_c0_stride"] * c0
        to = values["dst_matrix_stride"], values["dst_row_stride"] * c0
        source = values["src_matrix_stride"], values["src_stride"]
        whole, tail = columns // c0, columns % c0
        zeros = Stream(0, (*to, 1), whole * strip + tail)
        return [
            move((*outer, whole, c0), (*to, strip, 1), (*source, c0, 1)),
            move((*outer, tail), (*to, 1), (*source, 1), (whole * strip, whole * c0)),
            Step((*outer, (c0 - tail) % c0), zeros, (Scalar(self.elements[0]),)),
        ]


def require_fill_width(op: Instruction) -> None:
    message = f"this fills with 16 or 32 bits, not with {op.elements[0]}; use an ascend.view"
    require_since_first_format(op, op.elements[0].size in (2, 4), message)


def require_fractals(op: Instruction, buffer: int) -> None:
    """A matrix that the cube reads is in fractals. A flat buffer says nothing, and is trusted."""
    value = op.buffers[buffer]
    layout = layout_of(value)
    require(
        len(shape_of(value)) < 2
        or (layout == Layout.of(layout.order, op.elements[buffer]) and layout.is_blocked),
        f"{op.BUFFERS[buffer]} must be laid out in fractals, not as <{layout}>",
    )


@irdl_op_definition
class InitConstOp(Instruction):
    """InitConstValue: fill `repeat` runs of `blocks` blocks with the 16- or 32-bit pattern `bits`.

    A block is 32 bytes in L1. A2 chips can also fill L0A and L0B, where it is a whole fractal.

        ascend.init_const %a_l1 blocks = 2048
    """

    name = "ascend.init_const"
    BUFFERS: ClassVar = ("dst",)
    PIPES: ClassVar = {L1: Pipe.MTE2, Space.L0A: Pipe.MTE1, Space.L0B: Pipe.MTE1}
    SPACES: ClassVar = tuple((space,) for space in PIPES)
    FIELDS: ClassVar = (
        Field("blocks", 32767, about="The blocks in each run"),
        FILL,
        Field("repeat", 32767, 1, about="How many runs"),
        Field("dst_gap", 32767, 0, about="The blocks skipped after each run"),
    )

    def pipe(self, chip: Chip) -> Pipe:
        return self.PIPES[self.spaces[0]]

    def verify_types(self, chip: Chip) -> None:
        require_fill_width(self)
        require(self.spaces[0] is L1 or chip.family.cube.fills_l0, f"{chip.name} fills only L1")

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        word = f"uint{8 * self.elements[0].size}_t"
        type = f"InitConstValueParams<{word}>"
        params = Params(
            type,
            repeatTimes="{repeat}",
            blockNum="{blocks}",
            dstGap="{dst_gap}",
            initValue="{bits:bits}",
        )
        return Call("Fill", f"{{dst:{word}}}", params)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        element = self.elements[0]
        block = element.c0 * (1 if self.spaces[0] is L1 else FRACTAL_ROWS)
        runs = Stream(0, ((values["blocks"] + values["dst_gap"]) * block, 1))
        counts = values["repeat"], values["blocks"] * block
        return [Step(counts, runs, (Scalar(element, "bits"),))]
