"""The instruction that empties L0C."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from xdsl.ir import BlockArgument
from xdsl.irdl import irdl_op_definition

from ascend_dialect.core.elements import BLOCK_BYTES, ELEMENTS, F32, I32, I64
from ascend_dialect.core.index import Index, all_of, any_of, equal, less
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.hardware.functions import CONVERT, COPY, RELU, Function
from ascend_dialect.hardware.quantisation import CONVERSIONS, Conversion, quantiser
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.instructions.atomics import ATOMIC_MODES, atomically, verify_atomic
from ascend_dialect.ops.instructions.cube import UNIT_FLAG, ResultInstruction, require_cube_layout
from ascend_dialect.ops.instructions.fields import U12, U16, U32, Field, Values
from ascend_dialect.ops.instructions.spelling import (
    Argument,
    ByMode,
    Call,
    Params,
    Spelling,
    State,
    Unspellable,
    atomic_states,
    saturation,
)
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream
from ascend_dialect.ops.module_attrs import require_since_first_format
from ascend_dialect.ops.shapes import Requirement

GM, L1, L0C, UB = Space.GM, Space.L1, Space.L0C, Space.UB
WORDS = (ELEMENTS["ui64"], I64)
_MATRIX_STRIDES = "src_matrix_stride", "dst_matrix_stride"

_Axis = tuple[Index, Index, Index, Index]
"""A count, and the strides in the destination, in L0C and along the result's columns."""
_Part = tuple[list[_Axis], tuple[Index, Index, Index]]
"""Some axes, and where they start in those three."""


@irdl_op_definition
class FixpipeOp(ResultInstruction):
    """Fixpipe: `m` x `n` results out of L0C, whose columns of fractals are `src_stride` rows apart.

    By default the destination is ND. In mode `nz` it keeps its 16x16 fractals, or with
    `channel_split` has 16x8 ones; `n` is then a multiple of their width, and it starts on a block.
    8-bit results join each two into 16x32, and an odd last one stays 16x16. A2 chips write only NZ
    of 8 or 16 bits to L1.

    A conversion is never inferred. `F322F16` and `F322BF16` round to nearest even. `relu` clamps at
    0. `saturate` clamps a float's overflow to the largest finite value and turns NaN into 0.
    Into GM, it has the atomic modes of `ascend.data_copy`, which act on the converted result.

        ascend.fixpipe F322F16 %c[%offset], %c_l0 m = %m, n = %n, src_stride = 128, dst_stride = 700

    `DEQF16` (i32 to f16), `REQ8` (i32 to 8 bits) and `QF322B8_PRE` (f32 to 8 bits) take the word
    `scale`. With a `V` in front, they take a word for each column from `scales`, in L1 or FB.

    | Bits of a word | Meaning |
    |---|---|
    | 13-31 | The scale: an f32 without its low 13 bits. With `relu` it is 0 for values below 0 |
    | 32-36 | On A2, bit 36 first shifts an i32 right by 1 + bits 32-35, and clamps it to i16 |
    | 37-45 | A signed offset, added to an 8-bit result once that is rounded and clamped to 9 bits |
    | 46 | Whether an 8-bit result is then clamped to i8, and not to ui8 |

        ascend.fixpipe VREQ8 relu %c, %c_l0, %words m = 32, n = 64, src_stride = 32, dst_stride = 64
    """

    name = "ascend.fixpipe"
    OPTIONAL_BUFFERS: ClassVar = ("scales",)
    SPACES: ClassVar = tuple(
        (to, L0C, *scales) for scales in ((), (L1,), (Space.FB,)) for to in (GM, L1, UB)
    )
    MODES: ClassVar = (*CONVERSIONS, "nz", "channel_split", "relu", "saturate", *ATOMIC_MODES)
    FIELDS: ClassVar = (
        Field("m", U16, about="Rows"),
        Field("n", U12, about="Columns"),
        Field("src_stride", U16, about="Rows from one column of fractals in L0C to the next"),
        Field(
            "dst_stride",
            U32,
            low=1,
            about="Elements between ND rows. Between NZ columns: blocks, or elements on the 950",
        ),
        UNIT_FLAG,
        Field.word("scale", 0, "The word of a mode that quantises all columns alike"),
        Field("matrices", U16, 1, about="How many matrices, with ND output"),
        Field(
            "src_matrix_stride",
            U16,
            0,
            about="From one matrix to the next: fractals, or 16 elements on the 950",
        ),
        Field("dst_matrix_stride", U32, 0, about="Elements from one matrix to the next"),
    )

    @property
    def width(self) -> int:
        """Of the destination's narrowest fractals."""
        return 8 if "channel_split" in self.modes else 16

    @property
    def conversion(self) -> Conversion:
        source = self.elements[1]
        named = (CONVERSIONS[mode] for mode in self.modes if mode in CONVERSIONS)
        return next(named, Conversion(source, (source,)))

    def alignment(self, buffer: int, chip: Chip) -> int:
        is_fractal = buffer == 0 and "nz" in self.modes
        return BLOCK_BYTES if is_fractal else super().alignment(buffer, chip)

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        if field.name == "m" and "nz" not in self.modes:
            return 0, chip.family.max_fixpipe_rows
        if field.name in _MATRIX_STRIDES:
            return 0, chip.family.cube.max_matrix_strides[_MATRIX_STRIDES.index(field.name)]
        return super().field_range(field, chip)

    def verify_types(self, chip: Chip) -> None:
        source = require_element(self.buffers[1], "src", (F32, I32))
        require_cube_layout(self, 1, chip)
        conversion = self.conversion
        require(
            sum(mode in CONVERSIONS for mode in self.modes) <= 1 and conversion.source == source,
            f"{source} cannot take these conversion modes",
        )
        require(
            self.elements[0] in conversion.results,
            f"these modes give {' or '.join(map(str, conversion.results))}, "
            f"but dst is {self.elements[0]}; the conversion is never inferred",
        )
        if (scales := self.buffer("scales")) is None:
            require(not conversion.is_per_column, "this mode needs a third buffer, scales")
        else:
            require(conversion.is_per_column, "scales is for VDEQF16, VQF322B8_PRE and VREQ8")
            require_element(scales, "scales", WORDS)
        takes_scale = conversion.is_scaled and not conversion.is_per_column
        message = "scale is for DEQF16, QF322B8_PRE and REQ8"
        require(takes_scale or self.fields["scale"] == 0, message)
        self._verify_layout(chip)
        verify_atomic(self)

    def _verify_layout(self, chip: Chip) -> None:
        is_nz, size, space = "nz" in self.modes, self.elements[0].size, self.spaces[0]
        if space is L1 and not chip.family.cube.stores_any_form_in_l1:
            require(is_nz and size < 4, f"{chip.name} writes L1 only in mode nz, with 8 or 16 bits")
        if "channel_split" in self.modes:
            require(is_nz and size == 4, "channel_split needs mode nz and a 32-bit result")
            message = f"channel_split is for f32, not {self.elements[0]}"
            require_since_first_format(self, self.elements[0] == F32, message)
            require(space is GM, f"channel_split writes only GM, not {space.name}")
        offset = self.offsets[0]
        if is_nz and isinstance(offset, int) and isinstance(self.buffers[0], BlockArgument):
            message = f"NZ output must start on a 32-byte block, not at byte {offset * size}"
            require(offset * size % BLOCK_BYTES == 0, message)

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        yield from super().rules(values, chip)
        n, matrices, flag, word = (values[x] for x in ("n", "matrices", "unit_flag", "scale"))
        if "nz" in self.modes:
            message = f"n = {{}} must be a multiple of {self.width} for NZ output"
            yield Requirement(equal(n % self.width, 0), message, (n,))
            yield Requirement(less(matrices, 2), "matrices = {} needs ND output", (matrices,))
        if "channel_split" in self.modes:
            yield Requirement(
                equal(flag, 0), "unit_flag = {} cannot go with channel_split", (flag,)
            )
        magnitude = word // (1 << 13) % (1 << 18)
        exponent = magnitude // (1 << 10)
        is_normal = any_of(equal(magnitude, 0), all_of(less(0, exponent), less(exponent, 255)))
        message = "bits 13 to 31 of scale = {} are infinite, NaN or subnormal as an f32"
        yield Requirement(is_normal, message, (word,))

    def _function(self, chip: Chip) -> Function:
        relu, saturates = "relu" in self.modes, "saturate" in self.modes
        if self.conversion.is_scaled:
            shifts = chip.family.cube.shifts_before_scaling
            return quantiser(self.elements[0], relu=relu, shifts=shifts, saturates=saturates)
        if self.elements[0] == self.elements[1] and not relu:
            return COPY
        return replace(RELU if relu else CONVERT, saturates=saturates)

    def _nd_parts(self, values: Values, chip: Chip) -> list[_Part]:
        strip, whole = values["src_stride"] * 16, values["n"] // 16
        rows: list[_Axis] = [(values["m"], values["dst_stride"], 16, 0)]
        if values["matrices"] != 1:
            apart = values["src_matrix_stride"] * chip.family.cube.matrix_stride_unit
            rows.insert(0, (values["matrices"], values["dst_matrix_stride"], apart, 0))
        return [
            ([*rows, (whole, 16, strip, 16), (16, 1, 1, 1)], (0, 0, 0)),
            ([*rows, (values["n"] % 16, 1, 1, 1)], (whole * 16, whole * strip, whole * 16)),
        ]

    def _nz_parts(self, values: Values, chip: Chip) -> list[_Part]:
        m, n, width = values["m"] * values["matrices"], values["n"], self.width
        strip, stride = values["src_stride"] * 16, values["dst_stride"]
        stride *= self.elements[0].c0 if chip.family.fixpipe_strides_in_blocks else 1
        fractal: list[_Axis] = [(m, width, 16, 0), (width, 1, 1, 1)]
        if self.elements[0].size == 1:
            pairs = n // 32
            joined: list[_Axis] = [(m, 32, 16, 0), (2, 16, strip, 16), (16, 1, 1, 1)]
            last = pairs * stride, pairs * 2 * strip, pairs * 32
            return [
                ([(pairs, stride, 2 * strip, 32), *joined], (0, 0, 0)),
                ([(n // 16 % 2, 0, 0, 0), *fractal], last),
            ]
        parts = 16 // width
        return [
            (
                [((n // width - part + parts - 1) // parts, parts * stride, strip, 16), *fractal],
                (part * stride, part * width, part * width),
            )
            for part in range(parts)
        ]

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        if self.spaces[0] is UB:
            return Unspellable("it does not say which vector core's UB it writes")
        is_nz, is_v2 = "nz" in self.modes, chip.family.has_cube_v2
        needs, implies = [saturation(chip), *atomic_states()], ("nz", *_MATRIX_STRIDES)
        fields: dict[str, Argument] = {
            "nSize": "{n}",
            "mSize": "{m}",
            "srcStride": "{src_stride}",
            "dstStride": "{dst_stride}",
            "quantPre": ByMode(**{mode: f"QuantMode_t::{mode}" for mode in CONVERSIONS}),
            "unitFlag": None if values["unit_flag"] == 0 else "{unit_flag}",
        }
        relu, split = ByMode(relu="true"), ByMode(channel_split="true")
        matrices = "{matrices}", "{src_matrix_stride}", "{dst_matrix_stride}"
        if self.spaces[-1] is Space.FB:
            # Only the DataCopy form reads words that are already in the Fixpipe buffer.
            settings = [Call("SetFixPipeConfig", "{scales:uint64_t}")]
            if not is_nz:
                single = values["matrices"] == 1
                settings.append(Call("SetFixpipeNz2ndFlag", *((1, 1, 1) if single else matrices)))
            fields |= {"reluPre": relu, "channelSplit": split, "nz2ndEn": str(not is_nz).lower()}
            params, needs = Params("DataCopyCO12DstParams", **fields), [*needs, State(settings)]
            return Call("DataCopy", "{dst}", "{src}", params, needs=needs, implies=implies)
        fields |= {"reluEn": relu, "isChannelSplit": split}
        if self.conversion.is_scaled and not self.conversion.is_per_column:
            fields["deqScalar"] = "{scale:word}"
        if values["matrices"] != 1:
            names = (f"params.{x}" if is_v2 else x for x in ("ndNum", "srcNdStride", "dstNdStride"))
            fields |= zip(names, matrices)
        order = "NZ" if is_nz else "ROW_MAJOR"
        type = (
            f"FixpipeParamsArch3510<AscendC::CO2Layout::{order}>" if is_v2 else "FixpipeParamsV220"
        )
        return Call(
            f"Fixpipe<{{dst_type}}, {{src_type}}, AscendC::CFG_{order}>",
            *("{dst}", "{src}", "{scales:uint64_t}" if "scales" in self.roles else None),
            Params(type, **fields),
            needs=needs,
            implies=implies,
        )

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        parts = self._nz_parts if "nz" in self.modes else self._nd_parts
        function, conversion = self._function(chip), self.conversion
        steps: list[Step] = []
        for axes, offsets in parts(values, chip):
            counts, *strides = zip(*axes)
            to, source, words = map(Stream, range(3), strides, offsets)
            word = words if conversion.is_per_column else Scalar(I64, "scale")
            steps.append(
                Step(counts, to, (source, word) if conversion.is_scaled else (source,), function)
            )
        return atomically(self, steps)
