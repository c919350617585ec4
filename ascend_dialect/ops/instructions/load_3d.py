"""The 3D LoadData, as matmuls use it: image to column with a 1x1 filter, which is a plain copy."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import ClassVar, NamedTuple

from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import FRACTAL_ROWS
from ascend_dialect.core.index import Index, any_of, at_most, ceil_div, equal, less, round_up
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.hardware.functions import UNDEFINE
from ascend_dialect.ops.base import require
from ascend_dialect.ops.instructions.fields import U8, U16, Field, Values
from ascend_dialect.ops.instructions.loads import LoadInstruction
from ascend_dialect.ops.instructions.spelling import (
    ByMode,
    Call,
    Params,
    Spelling,
)
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream, move
from ascend_dialect.ops.shapes import Requirement

_U15 = (1 << 15) - 1
_CONVOLUTION = (
    *(
        Field(f"{name}_{axis}", U8, 1, about="For convolutions: it must be 1")
        for name in ("filter", "stride", "dilation")
        for axis in "hw"
    ),
    *(
        Field(f"pad_{side}", U8, 0, about="For convolutions: it must be 0")
        for side in ("left", "right", "top", "bottom")
    ),
)


class _Piece(NamedTuple):
    """`groups` groups of `size` positions of one axis, from position `first` of group `group`."""

    groups: Index
    size: Index
    group: Index
    first: Index
    is_padding: bool


def _pieces(size: Index, group: int, padded: Index) -> list[_Piece]:
    """The whole groups, the rest, and then the padding up to `padded`."""
    whole, rest, begun = size // group, size % group, ceil_div(size, group)
    return [
        _Piece(whole, group, 0, 0, False),
        _Piece(1, rest, whole, 0, False),
        _Piece(1, -size % group, whole, rest, True),
        _Piece(padded // group - begun, group, begun, 0, True),
    ]


@irdl_op_definition
class LoadData3DOp(LoadInstruction):
    """The 3D LoadData of A2 chips, with a 1x1 filter: `m` x `k` elements, from (`m_start`,
    `k_start`) on, of an NZ matrix in L1 that has `height * width` rows and `channels` columns.

    L0A receives them as ZZ, or in mode `transpose` their transpose, whose K is padded to 16 (see
    Mmad's `k_align`). L0B always receives them as ZN. Only 16- and 32-bit types can be transposed
    or go to L0B. Rows beyond `m` in the last fractals become undefined.

    Convolutions are not modelled: a filter, stride, dilation or padding must keep its default.

        ascend.load_data_3d %b_l0, %b_l1 width = 64, channels = 256, m = 32, k = 256, m_start = 32
    """

    name = "ascend.load_data_3d"
    MODES: ClassVar = ("transpose",)
    FIELDS: ClassVar = (
        Field("height", _U15, 1, about="Of the source as an image, in pixels"),
        Field("width", _U15, about="Of the source as an image, in pixels"),
        Field("channels", U16, about="Columns of the source, in whole blocks"),
        Field("m", U16, about="Rows to move"),
        Field("k", U16, about="Columns to move; whole blocks are moved"),
        Field("m_start", _U15, 0, about="The first row"),
        Field("k_start", U16, 0, about="The first column, which starts a block"),
        *_CONVOLUTION,
    )

    @property
    def transposes(self) -> bool:
        return "transpose" in self.modes or self.spaces[0] is Space.L0B

    def verify_types(self, chip: Chip) -> None:
        message = f"the 3D form is not modelled for {chip.name}; use ascend.load_data_v2"
        require(not chip.family.has_load_data_v2, message)
        super().verify_types(chip)
        element = self.elements[0]
        message = f"{element} can go only to L0A, and without transpose"
        require(element.size >= 2 or not self.transposes, message)

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        c0, rows = self.elements[0].per_block, values["height"] * values["width"]
        for field in _CONVOLUTION:
            value = values[field.name]
            message = f"{field.name} = {{}} makes this a convolution, which is not modelled"
            yield Requirement(equal(value, field.default or 0), message, (value,))
        channels, start = values["channels"], values["k_start"]
        message = f"channels = {{}} ends in part of a block of {c0}, which is not modelled"
        yield Requirement(equal(channels % c0, 0), message, (channels,))
        message = f"k_start = {{}} must be a multiple of {c0}"
        yield Requirement(equal(start % c0, 0), message, (start,))
        for axis, size, what in (("m", rows, "rows"), ("k", channels, "channels")):
            end = values[f"{axis}_start"] + values[axis]
            message = f"{axis}_start + {axis} = {{}} is more than the source's {{}} {what}"
            fits = any_of(equal(rows * channels, 0), at_most(end, size))
            yield Requirement(fits, message, (end, size))

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        params = Params(
            "LoadData3DParamsV2<{dst_type}>",
            l1H="{height}",
            l1W="{width}",
            channelSize="{channels}",
            mExtension="{m}",
            kExtension="{k}",
            mStartPt="{m_start}",
            kStartPt="{k_start}",
            enTranspose=ByMode(transpose="true"),
        )
        return Call("LoadData", "{dst}", "{src}", params)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        element, fractal = self.elements[0], self.fractal
        c0, strip = element.c0, values["height"] * values["width"] * element.c0
        m = values["m"] * less(0, strip * values["channels"])
        strips = ceil_div(values["k"], element.per_block)
        # Rows go in groups of `height`, and the source's strips of columns in groups of `width`.
        height, width = (c0, FRACTAL_ROWS // c0) if self.transposes else (FRACTAL_ROWS, 1)
        tall, wide = round_up(m, FRACTAL_ROWS), round_up(strips, width)
        if self.spaces[0] is Space.L0B:
            tall, to = round_up(m, c0), (wide * c0 * c0, 1, fractal, c0 * c0, c0)
        elif self.transposes:
            to = fractal, 1, tall * FRACTAL_ROWS, c0 * c0, c0
        else:
            to = strips * fractal, c0, fractal, 0, 1
        source = height * c0, c0, width * strip, strip, 1
        start = values["m_start"] * c0 + values["k_start"] // element.per_block * strip
        steps: list[Step] = []
        for rows, columns in product(_pieces(m, height, tall), _pieces(strips, width, wide)):
            counts = rows.groups, rows.size, columns.groups, columns.size, c0
            if 0 in counts:
                continue
            position = rows.group, rows.first, columns.group, columns.first
            to_at, at = (sum(x * s for x, s in zip(position, side)) for side in (to, source))
            if rows.is_padding or columns.is_padding:
                steps.append(Step(counts, Stream(0, to, to_at), (Scalar(element),), UNDEFINE))
            else:
                steps.append(move(counts, to, source, (to_at, start + at)))
        return steps
