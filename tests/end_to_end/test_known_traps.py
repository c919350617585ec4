"""Inputs that broke other Ascend compilers, and sizes at the limits of instruction fields."""

import itertools

import numpy as np
import pytest

from ascend_dialect import CompileError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import cases, programs

on_both_chips = pytest.mark.parametrize("chip", ["910B1", "950"])
PLAIN = ("ND", "DN")


@on_both_chips
def test_short_last_part_of_k(chip):
    cases.matmul(64, 128, 200, clauses="l0 [64, 128, 128]").check(chip)


@on_both_chips
@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
@pytest.mark.parametrize(("table_rows", "width", "rows"), [(64, 126, 16), (32, 1, 8)])
def test_gather_leaves_its_neighbours_alone(table_rows, width, rows, engine, chip):
    case = cases.gather(table_rows, width, rows)
    memory = np.full(rows * width + 128, 7, np.float32)
    module = lower(parse(case.source), "instructions", chip)
    engine(module).call("f", *case.arguments, out=memory[64:-64].reshape(rows, width))
    case.assert_gives(memory[64:-64].reshape(rows, width))
    assert (memory[:64] == 7).all() and (memory[-64:] == 7).all()


def test_gather_of_rows_wider_than_ub():
    cases.gather(3, 60001, 5).check(cores=1)


def test_one_l0_tile_that_is_too_large():
    source = programs.matmul(64, 512, 128, clauses="l1 [64, 512, 128] l0 [64, 512, 128]")
    with pytest.raises(CompileError) as caught:
        lower(parse(source), "grid")
    assert "needs 256 KiB of L0B, but 910B1 has 64 KiB" in caught.value.message
    assert "B 128x512xf16 = 128 KiB x 2 buffers" in caught.value.notes
    suggestion = caught.value.notes[-1].removesuffix(" fits")
    for clauses in (suggestion, ""):
        cases.matmul(64, 512, 128, clauses=clauses).check()


def test_accumulator_that_only_the_950_holds():
    case = cases.matmul(256, 256, 64, clauses="l1 [256, 256, 64]")
    with pytest.raises(CompileError, match="needs 256 KiB of L0C, but 910B1 has 128 KiB"):
        case.check("910B1")
    case.check("950")


@on_both_chips
@pytest.mark.parametrize("side", [8, 160])
def test_f32_transposes_below_a_fractal_and_above_ub(side, chip):
    cases.transpose("ND2ND_ONLY", (side, side), "f32").check(chip, cores=1)


@pytest.mark.parametrize("scenario", programs.SCENARIO_AXES)
def test_fewer_than_16_columns_in_all(scenario):
    case = cases.transpose(scenario, (2, 3, 20, 4))
    case.check(engines=[Interpreter])
    case.check(transpose_scratch=1024, engines=[Interpreter])


@pytest.mark.parametrize("scenario", ["NZ2NZ_012_WITH_N", "NZ2NZ_012_WITHOUT_N"])
@pytest.mark.parametrize("element", ["f16", "f32"])
def test_heads_that_straddle_the_fractals_of_both_sides(scenario, element):
    cases.transpose(scenario, (1, 3, 33, 21), element).check()


@pytest.mark.parametrize(
    ("scenario", "shape"),
    [
        ("NZ2NZ_0213", (1, 17, 150, 48)),
        ("NZ2NZ_012_WITH_N", (1, 2, 700, 112)),
        ("NZ2NZ_012_WITHOUT_N", (1, 2, 700, 112)),
    ],
)
def test_tall_heads_that_move_a_few_columns_at_a_time(scenario, shape):
    cases.transpose(scenario, shape).check(cores=1)


def test_heads_too_wide_for_one_tile():
    cases.transpose("NZ2ND_0213", (1, 2, 17, 4099)).check(cores=1)


@on_both_chips
@pytest.mark.parametrize("element", ["f32", "i8"])
@pytest.mark.parametrize(("a", "b"), list(itertools.product(PLAIN, repeat=2)))
def test_fractals_that_are_not_square(a, b, element, chip):
    cases.matmul(64, 64, 64, element, a=a, b=b, clauses="l1 [64, 64, 64]").check(chip)


@on_both_chips
@pytest.mark.parametrize(("a", "b"), list(itertools.product([*PLAIN, "NZ", "ZN"], repeat=2)))
def test_all_pairs_of_layouts(a, b, chip):
    case = cases.matmul(35, 49, 70, a=a, b=b, clauses="l1 [32, 32, 48] l0 [32, 32, 32]")
    case.check(chip, engines=[Interpreter])


def test_gap_of_65536_blocks():
    case = cases.matmul(65664, 16, 32, a="NZ", clauses="l1 [128, 16, 32]")
    case.check()
    cases.convert_layout([65664, 32], "i16", "NZ", "ND").check()


@pytest.mark.parametrize("dynamic", [(), (2,)])
@pytest.mark.parametrize("k", [65535, 65536, 70001])
def test_row_strides_around_65536(k, dynamic):
    cases.matmul(3, 5, k, "i8", b="DN", dynamic=dynamic).check()


@pytest.mark.parametrize("dynamic", [(), (0, 1, 2)])
def test_no_k_gives_zeros(dynamic):
    cases.matmul(40, 20, 0, clauses="l1 [16, 16, 16] preload", dynamic=dynamic).check(cores=2)


@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
@pytest.mark.parametrize(("saturate", "largest"), [(False, np.inf), (True, 65504)])
def test_overflow(saturate, largest, engine):
    module = lower(parse(programs.matmul(2, 1, 16)), "instructions", saturate=saturate)
    a, b = np.float16([[300] * 16, [-300] * 16]), np.full((16, 1), 300, np.float16)
    assert engine(module).call("f", a, b).tolist() == [[largest], [-largest]]
