"""Seeded sweeps of every operator against NumPy, on both engines and under the checker.

`SWEEP=20 pytest tests/end_to_end/test_sweeps.py` runs twenty times as many cases.
"""

import os

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from support import cases
from support.programs import SCENARIO_AXES

pytestmark = pytest.mark.long


def sweep(examples):
    return settings(
        max_examples=examples * int(os.environ.get("SWEEP", 1)),
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


def one_of(*values):
    return st.sampled_from(values)


# Hypothesis favours the start of a list, so the ragged sizes come first.
SIZES = one_of(37, 17, 131, 16, 33, 1, 15, 31, 32, 47, 48, 49, 64, 2, 7, 97, 127, 129, 257, 0)
FEW = one_of(3, 2, 1, 5, 0)
CHIPS = one_of("910B1", "950", "910B4")
CORES = one_of(2, None, 1, 3, 7)
READABLE = one_of(
    "ND", "DN", "NZ", "ZN", "ZZ", "NN", "ZZ, 48x64", "NN, 32x5", "NZ, 3x32", "ZZ, 1x256"
)
LAYOUTS = st.one_of(READABLE, one_of("NZ, 16x16", "ZZ, 3x5", "NN, 7x2", "NZ, 16x1", "ZN, 40x24"))
ELEMENTS = one_of("f16", "f32", "i8", "bf16", "f64", "ui16", "i1", "i64")
BATCHES = one_of(((), ()), ((), ()), ((3,), (3,)), ((2,), ()), ((), (2,)))


def dynamic(count):
    return st.one_of(st.just(()), st.sets(st.integers(0, count - 1)).map(sorted))


@st.composite
def clauses(draw, unit):
    m, n, k0, parts = (draw(st.integers(1, 3)) for _ in range(4))
    m, n, k0, k1 = (unit * x for x in (m, n, k0, k0 + parts - 1))
    tiles = one_of(
        f"l1 [{m}, {n}, {k1}] l0 [{m}, {n}, {k0}]",
        "",
        f"l1 [{m}, {n}, {k1}]",
        f"l0 [{m}, {n}, {k0}]",
    )
    order = one_of("", "swizzle [1, 0]", "swizzle [2, 1]", "swizzle [3, 0]", "swizzle [5, 1]")
    switches = [name for name in ("preload", "shuffle_k", "pad") if draw(st.booleans())]
    return " ".join([draw(tiles), draw(order), *switches])


@st.composite
def matmuls(draw):
    element = draw(one_of("f16", "f32", "i8", "bf16"))
    result = "i32" if element == "i8" else draw(one_of(element, "f32"))
    return cases.matmul(
        *(draw(SIZES) for _ in range(3)),
        element,
        result,
        draw(READABLE),
        draw(READABLE),
        draw(one_of("ND", "NZ", "NZ, 16x16")),
        draw(clauses(32 if element == "i8" else 16)),
        draw(BATCHES),
        draw(dynamic(4)),
    )


@sweep(30)
@given(matmuls(), CHIPS, CORES, one_of("nz", "blocked", "stride"))
def test_matmul(case, chip, cores, pad_mode):
    case.check(chip, cores, pad_mode=pad_mode)


@sweep(8)
@given(
    st.builds(
        cases.quant_matmul,
        SIZES,
        SIZES,
        SIZES,
        one_of("f16", "bf16"),
        READABLE,
        READABLE,
        clauses(32),
        BATCHES,
        dynamic(4),
    ),
    CHIPS,
    CORES,
)
def test_quant_matmul(case, chip, cores):
    case.check(chip, cores)


@st.composite
def shapes(draw, least_rank=2):
    rank = draw(st.integers(least_rank, 4))
    return [draw(SIZES if axis >= rank - 2 else FEW) for axis in range(rank)]


@sweep(5)
@given(shapes().map(lambda shape: shape[-3:]), one_of("f16", "bf16"), dynamic(3), CHIPS, CORES)
def test_dequant(shape, element, dynamic, chip, cores):
    cases.dequant(shape, element, dynamic).check(chip, cores)


@sweep(3)
@given(shapes(least_rank=1), one_of("f16", "bf16", "f32"), dynamic(4), CHIPS, CORES)
def test_softmax(shape, element, dynamic, chip, cores):
    cases.softmax(shape, element, dynamic).check(chip, cores)


@sweep(12)
@given(
    st.builds(
        cases.gather,
        SIZES.filter(bool),
        st.one_of(SIZES, one_of(9001, 40000)),
        SIZES,
        ELEMENTS,
        one_of("ui32", "i32", "i64"),
        dynamic(3),
    ),
    CHIPS,
    CORES,
)
def test_gather(case, chip, cores):
    case.check(chip, cores)


HEADS = st.tuples(
    FEW, one_of(3, 1, 2, 12, 16, 17, 0), SIZES, one_of(40, 16, 5, 32, 1, 8, 15, 17, 64, 80, 0)
)
WIDTHS = one_of("f16", "f32", "bf16", "ui16", "i32")


@sweep(30)
@given(
    one_of(*SCENARIO_AXES),
    HEADS,
    WIDTHS,
    dynamic(4),
    CHIPS,
    CORES,
)
def test_head_transposes(scenario, shape, element, dynamic, chip, cores):
    if scenario.endswith("WITH_N") and (0 in shape or {1, 3} <= set(dynamic)):
        # Where H is split, one factor must be static, and not 0, for the other to follow.
        dynamic = [axis for axis in dynamic if axis not in (1, 3)]
    cases.transpose(scenario, shape, element, dynamic).check(chip, cores)


@sweep(15)
@given(one_of(*SCENARIO_AXES), HEADS, WIDTHS, one_of((), (0, 2)), st.integers(1, 3), CHIPS, CORES)
def test_head_transposes_through_scratch(scenario, shape, element, dynamic, squares, chip, cores):
    squares = min(squares, max(-(-shape[2] // 16), 1)) if scenario.endswith("0213") else 2
    scratch = squares * 256 * (4 if "32" in element else 2)
    cases.transpose(scenario, shape, element, dynamic).check(chip, cores, transpose_scratch=scratch)


@sweep(8)
@given(st.tuples(SIZES, SIZES), WIDTHS, dynamic(2), CHIPS, CORES)
def test_matrix_transpose(shape, element, dynamic, chip, cores):
    cases.transpose("ND2ND_ONLY", shape, element, dynamic).check(chip, cores)


@sweep(25)
@given(
    st.builds(cases.convert_layout, shapes(), ELEMENTS, LAYOUTS, LAYOUTS, dynamic(4)), CHIPS, CORES
)
def test_convert_layout(case, chip, cores):
    case.check(chip, cores)


@sweep(8)
@given(shapes(0), one_of("f16", "f32", "i32", "bf16"), LAYOUTS, dynamic(4), CHIPS, CORES)
def test_add(shape, element, layout, dynamic, chip, cores):
    cases.add(shape, element, layout if len(shape) >= 2 else "ND", dynamic).check(chip, cores)


@sweep(8)
@given(
    st.builds(
        cases.nonzero,
        st.lists(one_of(7, 3, 17, 1, 0), max_size=3),
        ELEMENTS,
        one_of("i64", "ui64", "ui32"),
        dynamic(3),
    ),
    CHIPS,
)
def test_nonzero(case, chip):
    case.check(chip)
