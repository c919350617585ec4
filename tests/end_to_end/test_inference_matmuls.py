"""Grouped matmuls and quantised weights, against NumPy. `SWEEP=20` lengthens the sweeps."""

import io
import os
import random
import re
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import CompileError, KernelError, load, parse
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.ascendc import AscendCTarget
from ascend_dialect.lowering.hivm import HivmTarget
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, NativeEngine, profile, tune
from ascend_dialect.runtime.data.inputs import random_inputs
from support import cases, reference
from support.inference_matmuls import grouped, widening

EXAMPLES = Path(__file__).parents[2] / "examples"
SEEDS = range(3 * int(os.environ.get("SWEEP", 1)))
SIZES = (37, 17, 131, 16, 33, 1, 64, 2, 97, 257, 0)
CHIPS = ("910B1", "950")
SMALL = "l1 [16, 32, 48]"


def some(rng, options):
    return [option for option in options if rng.random() < 0.35]


def schedule(rng, unit, switches):
    m, n, k = (unit * rng.randint(1, 4) for _ in range(3))
    tiles = rng.choice(["", f"l1 [{m}, {n}, {k}]", f"l1 [{m}, {n}, {2 * k}] l0 [{m}, {n}, {k}]"])
    return " ".join([tiles, *some(rng, ["swizzle [2, 1]", *switches])])


@pytest.mark.parametrize("seed", SEEDS)
def test_grouped(seed):
    rng = random.Random(seed)
    element = rng.choice(["f16", "bf16", "f32", "i8"])
    case = grouped(
        rng.choices([0, 0, 1, 5, 16, 37, 70], k=rng.randint(1, 6)),
        *rng.choices(SIZES, k=2),
        spare=rng.choice([0, 0, 3, 40]),
        element=element,
        result=rng.choice([None, "f32"]),
        index=rng.choice(["i32", "i64"]),
        a=rng.choice(["ND", "DN"]),
        b=rng.choice(["ND", "DN", "NZ", "ZN"]),
        clauses=schedule(rng, 32 if element == "i8" else 16, ["preload", "shuffle_k"]),
        dynamic=some(rng, "mnkg"),
    )
    case.check(CHIPS[seed % 2], rng.choice([1, 2, 3, None]))


@pytest.mark.parametrize("seed", SEEDS)
def test_widening(seed):
    rng = random.Random(seed)
    a = rng.choice(["ND", "ND", "DN", "NZ"])
    case = widening(
        *(rng.choice(sizes) for sizes in (SIZES, (*SIZES, 600), (*SIZES, 700))),
        bits=rng.choice([8, 4]),
        group=rng.choice([None, None, 16, 32, 48, 128]),
        element=rng.choice(["f16", "bf16"]),
        result=rng.choice([None, "f32"]),
        offsets=rng.random() < 0.3,
        a=a,
        w=rng.choice(["ND", "DN"]),
        batch=rng.choice([(), (), (2,)]) if a == "ND" else (),
        clauses=schedule(rng, 16, ["shuffle_k"]),
        dynamic=some(rng, "mnkb"),
    )
    case.check(CHIPS[seed % 2], rng.choice([1, 2, 3, None]))


@pytest.mark.parametrize(
    "case",
    [
        grouped([20, 0, 3, 41], 50, 70, spare=5, clauses=f"{SMALL} preload", dynamic="mg"),
        widening(20, 50, 110, 4, 32, "bf16", offsets=True, w="DN", clauses=SMALL, dynamic="k"),
    ],
    ids=["grouped", "widening"],
)
def test_after_every_pass(case):
    case.check_every_pass(cores=2)


@pytest.mark.parametrize("w", ["ND", "DN"])
@pytest.mark.parametrize("bits", [8, 4])
def test_weights_are_widened_exactly(bits, w):
    """The identity picks out each weight, so no sum hides a second rounding."""
    case = widening(70, 38, 70, bits, 32, w=w)
    a, weights, scales = case.arguments
    values = weights.astype(np.int64)
    if bits == 4:
        nibbles = np.stack([(values + 8) % 16 - 8, values // 16], 2 if w == "ND" else 1)
        values = nibbles.reshape(70, 38)
    expected = (values * scales.repeat(32, 0)[:70].astype(np.float64)).astype(np.float16)
    module = lower(parse(case.source), "instructions", cores=1)
    got = Interpreter(module).call("f", np.eye(70, dtype=a.dtype), weights, scales)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("index", ["i32", "i64"])
def test_bad_ends_are_located(index):
    case = grouped([4, 4, 4], 16, 16, index=index, dynamic="m")
    module, (a, b, ends) = parse(case.source, "experts.mlir"), case.arguments
    lowered = lower(module, "instructions", cores=1)
    faults = {
        (4, 3, 12): "ends[1] is 3, but that group starts at row 4",
        (-1, 3, 12): "ends[0] is -1, but that group starts at row 0",
        (4, 8, 13): "ends[2] is 13, but there are only 12 rows",
    }
    for engine in (Interpreter(module), Interpreter(lowered), NativeEngine(lowered)):
        for bad, message in faults.items():
            with pytest.raises(KernelError, match=re.escape(message)) as error:
                engine.call("f", a, b, np.array(bad, ends.dtype))
            assert (error.value.location.file, error.value.location.line) == ("experts.mlir", 2)


def test_a_launch_without_the_check_stays_inside_its_buffers():
    case = grouped([4, 4, 4], 16, 16)
    lines = str(lower(parse(case.source), "instructions", cores=1)).split("\n")
    unchecked = parse("\n".join(line for line in lines if "check_ends" not in line))
    a, b, _ = case.arguments
    got = Interpreter(unchecked).call("f", a, b, np.array([-5, 1 << 40, 1 << 41]))
    np.testing.assert_allclose(got, reference.matmul(a, b[1]), rtol=2**-9, atol=2**-9)


def test_seeded_ends_are_uneven_and_cover_the_rows():
    module = lower(load(EXAMPLES / "grouped_matmul.mlir"), "grid")
    *_, ends = random_inputs(Interpreter(parse(str(module))).signature("grouped_matmul"))
    sizes = np.diff(ends, prepend=0)
    assert ends[-1] == 301 and sizes.min() == 0 and len(set(sizes)) > 2


def test_the_model_takes_the_groups_to_be_equal():
    """They then move what a batch does, and take a little longer, for reading the ends."""
    tiles = "l1 [64, 256, 256] l0 [64, 256, 64] swizzle [3, 1]"
    report = profile(parse(grouped([64] * 8, 768, 512, clauses=tiles).source), "f")
    batch = cases.matmul(64, 768, 512, clauses=f"{tiles} split_k 1", batch=((8,), (8,)))
    assert report.assumptions == ["the groups of a grouped matmul are equal"]
    assert len(report.launches) == 1
    batched = profile(parse(batch.source), "f")
    assert report.bytes_moved == batched.bytes_moved
    assert batched.time_us < report.time_us < 1.25 * batched.time_us


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (grouped([40, 0, 90], 72, 100, clauses="l1 [16, 16, 16]"), "as equal groups"),
        (widening(40, 72, 100, 4, 32, clauses="l1 [16, 16, 16]"), "with i4 weights"),
    ],
    ids=["grouped", "widening"],
)
def test_the_tuner_improves_on_poor_tiles(case, words):
    tuning = tune(parse(case.source), "f", cores=2, budget=2)
    (matmul,) = tuning.matmuls
    assert words in matmul.problem and tuning.time_us < tuning.original_us
    assert str(matmul.clauses) in tuning.text and not matmul.refused
    case.assert_gives(Interpreter(tuning.module).call("f", *case.arguments))


@pytest.mark.parametrize(
    ("example", "op", "call"),
    [("grouped", "grouped_mmad", "CheckEnds<int64_t>("), ("w4a16", "widening_mmad", "int4b_t")],
)
def test_exports(example, op, call):
    module, output = load(EXAMPLES / f"{example}_matmul.mlir"), io.StringIO()
    with pytest.raises(CompileError, match=f"the HIVM export does not take ascend.{op}"):
        HivmTarget().export(make_context(), module)
    AscendCTarget().emit(make_context(), module, output)
    assert call in output.getvalue()


def test_the_cast_that_a_mixed_product_is_told_to_write_works():
    a, b = "tensor<2x1x57xf32>", "tensor<2x57x29xf16, #ascend.layout<NZ>>"

    def source(cast, operand, type):
        return f"""func.func @f(%a: {a}, %b: {b}) -> tensor<2x1x29xf32> {{
          {cast}
          %c = ascend.block_mmad %a, {operand} : ({a}, {type}) -> tensor<2x1x29xf32>
          return %c : tensor<2x1x29xf32>
        }}"""

    with pytest.raises(CompileError, match="B must be f32, but it is f16") as error:
        parse(source("", "%b", b))
    cast, type = re.search("`(.* to (.*))`", error.value.message).groups()
    rng = np.random.default_rng(0)
    x, y = reference.random(rng, (2, 1, 57), "f32"), reference.random(rng, (2, 57, 29), "f16")
    arguments, expected = [x, cases.argument(y, "NZ")], reference.matmul(x, y)
    cases.Case(source(f"%w = {cast}", "%w", type), arguments, expected, rtol=2**-13).check(cores=1)
