"""Biases, ReLU, split-K, batches and quantised forms. `SWEEP=20` runs twenty times as many."""

import io
import os

import numpy as np
import pytest

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.ascendc import AscendCTarget
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, NativeEngine
from calibration.split_k import load_pairs
from support import cases, matmuls, programs, reference
from support.hivm import HivmEngine, export
from support.row_programs import CHIPS, Builder, at_each_stage, launches

SEEDS = int(os.environ.get("SWEEP", 1))
SIZES = (37, 17, 131, 16, 33, 1, 15, 48, 64, 2, 97, 257, 0)
LAYOUTS = ("ND", "ND", "DN", "NZ", "ZN", "ZZ, 48x64", "NN, 32x5")
BATCHES = [((), ()), ((), ()), ((2,), ()), ((1,), (3,)), ((2, 1), (3,)), ((2, 1, 2), (1, 2, 1))]
BIASES = {"f16": ("f16", "f32"), "bf16": ("bf16", "f32"), "f32": ("f32", "f16"), "i8": ("i32",)}


def drawn(seed, split_k=""):
    """The keywords of `matmuls.layer`, and the chip with its cores."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    element = list(BIASES)[seed // 2 % 4]
    m, n, k = (pick((1, 2, 3)) * (32 if element == "i8" else 16) for _ in range(3))
    switches = [name for name in ("preload", "shuffle_k", "pad") if rng.random() < 0.4]
    keywords = {
        "shape": (pick(SIZES), pick(SIZES), pick((*SIZES, 700))),
        "element": element,
        "bias": pick((*BIASES[element], BIASES[element][0], None)),
        "layouts": (pick(LAYOUTS), pick(LAYOUTS)),
        "batch": pick(BATCHES),
        "dynamic": rng.random() < 0.4,
        "clauses": " ".join([pick(("", f"l1 [{m}, {n}, {k}]")), *switches, split_k]),
    }
    return keywords, (CHIPS[seed % 2], pick((1, 2, 3)))


def is_on_the_cube(source, chip="910B1"):
    grid = str(lower(parse(source), "grid", chip))
    return "ascend.map" not in grid and "cross_core" not in grid


@pytest.mark.parametrize("seed", range(8 * SEEDS))
def test_a_bias_and_a_relu_stay_on_the_cube(seed):
    keywords, (chip, cores) = drawn(seed)
    case = matmuls.layer(**keywords, activation="relu" if seed % 3 else None)
    assert is_on_the_cube(case.source, chip)
    case.check(chip, cores)


@pytest.mark.parametrize("seed", range(6 * SEEDS))
def test_split_k(seed):
    keywords, (chip, cores) = drawn(seed + 1000, f"split_k {(2, 3, 7)[seed % 3]}")
    activation = "relu" if keywords["element"] == "i8" else (None, "tanh", "relu")[seed // 3 % 3]
    case = matmuls.layer(**keywords, activation=activation)
    assert "ascend.launch @f_sum_parts" in str(lower(parse(case.source), "grid", chip))
    case.check(chip, cores)


@pytest.mark.parametrize("layouts", [("ND", "ND"), ("DN", "DN")])
def test_a_bf16_bias_on_a2_across_preloaded_tasks(layouts):
    clauses = "l1 [32, 48, 32] preload"
    matmuls.layer((70, 100, 40), "bf16", "bf16", "relu", layouts, clauses).check(cores=1)


@pytest.mark.parametrize("tile", ["[16, 512, 32]", "[128, 128, 512]"])
def test_tiles_that_leave_a_bias_no_room_send_it_to_the_vector_cores(tile):
    case = matmuls.layer((20, 600, 40), bias="f16", clauses=f"l1 {tile}")
    assert not is_on_the_cube(case.source)
    case.check(cores=1, engines=[Interpreter])


@pytest.mark.parametrize(
    ("predicate", "shape", "on_cube"),
    [
        ("ugt", (1, 24), True),
        ("ugt", (2, 1, 24), True),
        ("ogt", (24,), False),
        ("ugt", (5, 1), False),
    ],
)
def test_relu_as_a_select_and_biases_of_other_shapes(predicate, shape, on_cube):
    """`ogt` turns a NaN into 0, which Fixpipe does not."""
    rng = np.random.default_rng(0)
    arrays = [reference.random(rng, x, "f16") for x in ((2, 5, 16), (16, 24), shape)]
    arrays[0][0, 0, 0] = np.nan
    f = Builder(*arrays)
    product = f.operator("block_mmad", "%a0", "%a1", type=f.type((2, 5, 24), "f16"))
    x = f.operator("add", product, "%a2")
    is_positive = f.upstream(f"arith.cmpf {predicate},", x, 0.0, to="i1")
    source = f.returning(f.select(is_positive, x, f.splat(0.0, x)))
    assert is_on_the_cube(source) == on_cube
    want = (np.maximum if predicate == "ugt" else np.fmax)(
        reference.matmul(*arrays[:2]) + arrays[2], 0
    )
    for (got,) in at_each_stage(source, arrays, native=False):
        np.testing.assert_allclose(got, want, rtol=2**-9, atol=2**-7)


def test_a_bias_is_fused_however_small_the_matmul():
    assert launches(matmuls.layer((16, 16, 16), bias="f16").source, fusion="timed") == 1


def test_every_pass_of_a_split_matmul_gives_a_program():
    case = matmuls.layer((9, 20, 70), "f16", "f16", "relu", clauses="split_k 4")
    case.check_every_pass(cores=2)


def test_a_split_gives_the_same_bits_on_any_number_of_cores():
    case = cases.matmul(20, 33, 1500, "f32", c="NZ", clauses="l1 [16, 32, 64] split_k 5")
    module = parse(case.source)
    one, many = (
        NativeEngine(lower(module, "instructions", cores=cores)).call("f", *case.arguments)
        for cores in (1, 7)
    )
    case.assert_gives(one)
    np.testing.assert_array_equal(one.data, many.data)


@pytest.mark.parametrize("pair", load_pairs(), ids=lambda pair: "x".join(map(str, pair.shape)))
def test_a_split_is_modelled_faster_where_it_was_measured_faster(pair):
    assert pair.split_us < pair.plain_us
    assert pair.modelled_us(pair.split) < pair.modelled_us(pair.plain)


def test_a_split_is_chosen_only_for_few_tiles_and_a_long_k():
    split = (64, 64, 8192), (128, 384, 1536)
    whole = (128, 384, 768), (2048, 2048, 8192), (None, 64, 8192)
    assert [launches(programs.matmul(*shape)) for shape in split + whole] == [2, 2, 1, 1, 1]


def test_only_timed_fusion_splits_to_spare_a_mix_launch():
    source = programs.quant_matmul(128, 256, 1024)
    assert [launches(source, fusion=mode) for mode in ("on", "timed")] == [1, 2]


def some(rows, every):
    return rows if SEEDS > 1 else rows[::every]


# The kernel tests of the vendor's MatMulV3 (ops-nn, ttk_kernel_mat_mul_v3_basic_st.csv): M, N and
# K, the types of the factors and of the bias, and the layouts of A and B. HF32 is taken as f32.
VENDOR = [
    ((3459, 7506, 15), "f16", "f16", ("ND", "ND")),
    ((64, 66, 61440), "f16", "f16", ("ND", "DN")),
    ((8399, 250, 90), "f16", "f32", ("DN", "ND")),
    ((64, 66, 61440), "f16", "f16", ("DN", "DN")),
    ((208, 256, 256), "bf16", "f32", ("DN", "ND")),
    ((1024, 1016, 5991), "f32", "f32", ("ND", "ND")),
    ((1024, 1016, 5991), "f32", "f32", ("ND", "DN")),
    ((2546, 8999, 90), "f32", "f32", ("DN", "ND")),
    ((9013, 24, 56), "f32", "f32", ("DN", "DN")),
    ((100, 1336, 2536), "f32", "f32", ("ND", "ND")),
    ((4028, 6539, 126), "f32", "f32", ("ND", "DN")),
    ((494, 288, 256), "bf16", "f32", ("ND", "ND")),
    ((494, 288, 256), "bf16", "f32", ("ND", "DN")),
    ((8, 229678, 351), "bf16", "f32", ("DN", "DN")),
    ((16, 512, 6144), "f16", "f16", ("ND", "NZ")),
    ((256, 131072, 128), "f16", "f16", ("ND", "ZN")),
    ((498, 106761, 247), "f32", "f32", ("ND", "NZ")),
    ((256, 131072, 128), "f32", "f32", ("ND", "ZN")),
    ((498, 106761, 247), "f32", "f32", ("ND", "NZ")),
    ((16, 512, 6144), "bf16", "bf16", ("ND", "NZ")),
]


@pytest.mark.parametrize(("shape", "element", "bias", "layouts"), some(VENDOR[::-1], 7))
def test_the_vendor_s_matmul_tests(shape, element, bias, layouts):
    """Whole multiples of 256 are taken off a long M or N."""
    m, n = (size % 256 + 256 * (size >= 256) for size in shape[:2])
    matmuls.layer((m, n, shape[2]), element, bias, layouts=layouts).check(cores=4)


# The forms that cann-bench's quant_matmul has, and two more.
QUANTISED = [
    {"scale": "f32", "result": "f16", "per_token": "f32", "bias": "i32"},
    {"scale": "f32", "result": "f16"},
    {"scale": "f32", "result": "bf16", "bias": "bf16"},
    {"scale": "f32", "result": "f16", "bias": "i32"},
    {"scale": "f32", "result": "f16", "per_tensor": True},
    {"scale": "f32", "result": "f16", "per_token": "f32"},
    {"scale": "f32", "result": "f32", "per_token": "f16", "bias": "f32", "clauses": "split_k 3"},
    {"scale": "bf16", "result": "bf16"},
    {"scale": "f32", "result": "f16", "batch": ((2,), (2,))},
    {"scale": "f32", "result": "bf16", "per_token": "f32"},
    {"scale": "f32", "result": "bf16", "per_tensor": True},
    {"scale": "f32", "result": "bf16"},
    {"scale": "f16", "result": "f16", "per_token": "f16", "batch": ((2, 1), (2,))},
]


@pytest.mark.parametrize("number", some(range(len(QUANTISED)), 6))
def test_quantised_forms(number):
    form = QUANTISED[number]
    case = matmuls.quantised((33, 70, 131), **form, dynamic=number % 3 == 1)
    assert launches(case.source) == 1 + ("clauses" in form)
    # Unfused, the scaled value is rounded before a separate float bias, which may then cancel it.
    if form.get("bias") != "bf16":
        case.assert_gives(Interpreter(parse(case.source)).call("f", *case.arguments))
    case.check(CHIPS[number % 2], 2)


@pytest.mark.parametrize(
    "case",
    [
        matmuls.layer((20, 40, 50), "bf16", "bf16", "relu", batch=((2, 1), (3,))),
        matmuls.layer((20, 40, 100), "f16", "f32", clauses="split_k 3", dynamic=True),
        matmuls.quantised((20, 40, 50), **QUANTISED[0]),
    ],
    ids=["bias", "split", "quantised"],
)
def test_exports(case):
    module, output = parse(case.source), io.StringIO()
    case.assert_gives(HivmEngine(module, export(module)).call("f", *case.arguments))
    AscendCTarget().emit(make_context(), module, output)
    assert "Mmad(" in output.getvalue()
