"""Tuning a `?`, the cases that it writes, and the lines for CATLASS."""

import numpy as np
import pytest

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.runtime import Interpreter, profile, tune
from support import matmuls as layers
from support import programs

pytestmark = pytest.mark.long

DYNAMIC = programs.matmul(None, 1024, 4096)


def time_us(module, m):
    return profile(module, "f", shapes={"a": (m, 4096)}).time_us


def test_each_size_gets_its_own_tiles_and_the_others_keep_theirs():
    module = parse(DYNAMIC)
    first = tune(module, "f", shapes={"a": (1, 4096)}, budget=2)
    second = tune(first.module, "f", shapes={"a": (128, 4096)}, budget=2)
    before, after = (lower(x, "instructions") for x in (module, parse(second.text)))
    for m, tuning in ((1, first), (128, second)):
        default = tuning.matmuls[0].baselines["our default"].time_us
        assert time_us(after, m) == tuning.time_us < default == time_us(before, m)
    for m in (2, 129, 4096):
        assert time_us(after, m) == time_us(before, m)
    assert str(second.matmuls[0].location) == str(first.matmuls[0].location)


def test_pad_is_not_tuned_for_one_size():
    candidates = [MatmulClauses(pad=True)]
    module, shapes = parse(programs.matmul(None, 2047, 1023)), {"a": (1024, 1023)}
    found = tune(module, "f", shapes=shapes, budget=1, candidates=candidates)
    assert " pad" not in found.text and "pad and split_k stay as the op has them" in found.table()


CASES = "when m 1 to 20 then l1 [32, 16, 32] "
CASES += "when m 17 k 40 then l1 [16, 48, 16] shuffle_k when n 7 then"
OPERATORS = {
    "block_mmad %a, %b": "(tensor<?x?xf16>, tensor<?x50xf16>)",
    "widening_mmad %a, %w, %s": "(tensor<?x?xf16>, tensor<?x50xi8>, tensor<50xf16>)",
    "grouped_mmad %a, %g, %e": "(tensor<?x?xf16>, tensor<1x?x50xf16>, tensor<1xi64>)",
}


@pytest.mark.parametrize("operator", OPERATORS)
def test_the_last_case_that_matches_runs_under_its_own_key(operator):
    names, types = operator.partition(" ")[2].split(", "), OPERATORS[operator]
    arguments = ", ".join(map("{}: {}".format, names, types[1:-1].split(", ")))
    text = f"""func.func @f({arguments}) -> tensor<?x50xf16> {{
      %c = ascend.{operator} l1 [48, 32, 32] {CASES} : {types} -> tensor<?x50xf16>
      return %c : tensor<?x50xf16>
    }}"""
    assert CASES in str(parse(text))
    engine, random = Interpreter(lower(parse(text), "instructions")), np.random.default_rng(0)
    for m, k, key, blocks in ((21, 40, 0, 2), (20, 40, 1, 4), (17, 41, 1, 4), (17, 40, 2, 4)):
        a, b = (random.integers(-4, 5, shape).astype(np.float16) for shape in ((m, k), (k, 50)))
        values = {"%a": a, "%b": b, "%w": b.astype(np.int8), "%s": np.ones(50, np.float16)}
        inputs = [(values | {"%g": b[None], "%e": np.array([m])})[name] for name in names]
        (launch,) = engine.plan("f", *inputs).launches
        assert launch.tiling_key == key and ("%g" in names or launch.blocks == blocks)
        np.testing.assert_array_equal(engine.call("f", *inputs), a.astype(np.float32) @ b)


def test_with_static_sizes_a_case_is_chosen_when_compiling():
    clauses = "when m 32 then l1 [16, 16, 32] when m 33 then l1 [32, 32, 32]"
    text = str(lower(parse(programs.matmul(32, 32, 32, clauses=clauses)), "grid"))
    assert "l1 [16, 16, 32]" in text and "tiling_key_is" not in text and "when" not in text


I8 = """func.func @f(%a: tensor<64x64xi8>) -> tensor<64x64xi32> {
  %c = ascend.block_mmad %a, %a : (tensor<64x64xi8>, tensor<64x64xi8>) -> tensor<64x64xi32>
  return %c : tensor<64x64xi32>
}"""
PRELOAD = MatmulClauses((32, 32, 32), (32, 32, 32), (3, 0), preload=True)


@pytest.mark.parametrize(
    ("text", "kernel", "policy"),
    [
        (programs.matmul(64, 64, 64), "OptimizedMatmul", "Preload</*unit flag*/ true,"),
        (I8, "OptimizedMatmul", "Preload</*unit flag*/ false,"),
        (layers.layer((20, 60, 64), batch=((2,), (2,))).source, "BatchedMatmul", "Pingpong<"),
        (layers.layer((20, 60, 64), bias="f16").source, "MatmulBias", "PingpongBias<"),
        (programs.quant_matmul(64, 64, 64), "QuantMatmulMulti", "PreloadAsyncWithCallback<"),
    ],
    ids=["plain", "i8", "batched", "bias", "quantised"],
)
def test_the_policy_is_one_that_the_named_kernel_takes(text, kernel, policy):
    (found,) = tune(parse(text), "f", budget=0).matmuls
    lines = "\n".join(found.target.lines(PRELOAD))
    assert f"Gemm::Kernel::{kernel}" in lines and f"Gemm::MmadAtlasA2{policy}" in lines
    assert ("has preload, which it lacks" in lines) == policy.startswith("Pingpong")
