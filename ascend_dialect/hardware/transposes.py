"""ConfusionTranspose: the seven scenarios as a table, and the vendor's host-side figures.

B is the batch, N the heads, S the sequence, D = H/N one head's width and H = N*D all of them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ascend_dialect.core.elements import BLOCK_BYTES
from ascend_dialect.core.index import Index, round_up
from ascend_dialect.core.layout import ND, NZ_16X16, Layout
from ascend_dialect.errors import InputError, unknown_name

_FRACTAL = 16 * 16
_PARAMETER_COUNT = 18


@dataclass(frozen=True)
class TensorForm:
    """An operand or a result: its axes, a letter each, and its layout."""

    axes: str
    layout: Layout

    def shape(self, sizes: Mapping[str, Index]) -> tuple[Index, ...]:
        return tuple(sizes["N"] * sizes["D"] if axis == "H" else sizes[axis] for axis in self.axes)


@dataclass(frozen=True)
class Scenario:
    number: int
    name: str
    source: TensorForm
    result: TensorForm

    @property
    def has_heads(self) -> bool:
        """False for the plain transpose of a matrix."""
        return "B" in self.source.axes

    def sizes(self, source: Sequence[Index], result: Sequence[Index]) -> dict[str, Index]:
        """The size of each axis, from two shapes that agree."""
        return dict(zip(self.result.axes, result)) | dict(zip(self.source.axes, source))


_HEADS, _MERGED = TensorForm("BNSD", NZ_16X16), TensorForm("BSH", NZ_16X16)

SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario(1, "NZ2ND_0213", _HEADS, TensorForm("BSND", ND)),
        Scenario(2, "NZ2NZ_0213", _HEADS, TensorForm("BSND", NZ_16X16)),
        Scenario(3, "NZ2NZ_012_WITH_N", _MERGED, _HEADS),
        Scenario(4, "NZ2ND_012_WITH_N", _MERGED, TensorForm("BNSD", ND)),
        Scenario(5, "NZ2ND_012_WITHOUT_N", _HEADS, TensorForm("BSH", ND)),
        Scenario(6, "NZ2NZ_012_WITHOUT_N", _HEADS, _MERGED),
        Scenario(7, "ND2ND_ONLY", TensorForm("RC", ND), TensorForm("CR", ND)),
    )
}
_UNSUPPORTED = ("TYPE_NONE", "ND_UB_GM", "GRAD_ND_UB_GM", "ND2ND_B16", "NCHW2NHWC", "NHWC2NCHW")
_ONLY_950 = {"ND2ND_021": 13, "ND2ND_102": 14, "ND2ND_210": 15, "ND2NZ_WITH_INTLV": 16}


def scenario_named(name: str) -> Scenario:
    name = name.removeprefix("TRANSPOSE_")
    if name in SCENARIOS:
        return SCENARIOS[name]
    if name in _UNSUPPORTED:
        raise ValueError(f"the vendor marks {name} as unsupported by ConfusionTranspose")
    if name in _ONLY_950:
        raise ValueError(f"{name} exists only on the 950 and is not supported; scenarios 1-7 are")
    raise ValueError(unknown_name("transpose type", name, SCENARIOS))


def _number(scenario: int | str, shape: Sequence[int], element_bytes: int) -> int:
    numbers = {name: s.number for name, s in SCENARIOS.items()} | _ONLY_950
    number = numbers.get(str(scenario).removeprefix("TRANSPOSE_"), scenario)
    ranks = dict.fromkeys(range(1, 7), (4,)) | {7: (2,), 13: (2, 3), 14: (3,), 15: (3,)}
    if not isinstance(number, int) or number not in ranks:
        raise InputError(f"scenario {scenario} has no tiling; 1-7 and 13-15 have")
    if len(shape) not in ranks[number] or min(shape) < 0:
        raise InputError(f"scenario {number} needs {ranks[number][-1]} sizes, not {tuple(shape)}")
    if element_bytes not in ((2, 4) if number <= 7 else (1, 2, 4)):
        raise InputError(f"scenario {number} does not take elements of {element_bytes} bytes")
    return number


def transpose_scratch_range(
    scenario: int | str, shape: Sequence[int], element_bytes: int
) -> tuple[int, int]:
    """The least and the most useful scratch, in bytes. For 1-6, `shape` is always [B, N, S, D]."""
    number = _number(scenario, shape, element_bytes)
    if number <= 2:
        return _FRACTAL * element_bytes, 16 * round_up(max(shape[2], 1), 16) * element_bytes
    scratch = 2 * _FRACTAL * element_bytes if number <= 6 else 0
    return scratch, scratch


def transpose_tiling(
    scenario: int | str, shape: Sequence[int], element_bytes: int, scratch_bytes: int
) -> tuple[int, ...]:
    """The 18 parameters of the vendor's `ConfusionTransposeTiling`."""
    number = _number(scenario, shape, element_bytes)
    least, _ = transpose_scratch_range(number, shape, element_bytes)
    if scratch_bytes < least:
        raise InputError(f"scenario {number} needs {least} B of scratch, not {scratch_bytes} B")
    c0 = BLOCK_BYTES // element_bytes
    if number <= 6:
        used = _head_parameters(number, shape, c0, scratch_bytes // element_bytes)
    elif number == 7:
        rows, columns = shape
        used = [c0, rows, columns, rows // 16, rows, columns // c0]
    else:
        used = [1] * (3 - len(shape)) + list(shape)
    return (*used, *[0] * (_PARAMETER_COUNT - len(used)))


def _head_parameters(number: int, shape: Sequence[int], c0: int, scratch: int) -> list[int]:
    b, n, s, d = shape
    h = n * d
    sp, dp, hp = (round_up(size, 16) for size in (s, d, h))
    strip, heads, merged = 16 * sp, n * dp * sp, hp * sp
    if number <= 2:
        piece = scratch // _FRACTAL * _FRACTAL
        pieces, tail = divmod(strip, piece)
        sizes = [c0, b, n, dp, sp, dp // 16, piece, piece // 16, strip, pieces, tail]
        return [*sizes, sp * dp, heads, n * dp, 16 * n, piece // 16 * pieces * n * dp]
    fractals = [h, hp // 16, sp // 16]
    head = [dp // 16, dp, dp - d, strip, n * dp // 16]
    if number == 3:
        return [c0, b, n, d, 16 // c0, *fractals, hp, sp, *head, heads, merged]
    if number == 4:
        return [c0, b, n, d, *fractals, *head, sp * dp, 16 * dp, c0 * dp, heads, merged, 16 // c0]
    return [c0, b, n, d, *fractals, dp // 16, hp, strip, 16 * hp, c0 * hp, heads, merged, 16 // c0]
