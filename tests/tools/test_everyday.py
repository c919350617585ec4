"""Kernels that have no host, and mistakes that are easily made."""

import pickle
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from ascend_dialect.runtime.data.dlpack import from_dlpack

EXAMPLES = Path(__file__).parents[2] / "examples"
X = np.arange(64, dtype=np.float32)

REPEATED = """
func.func @k(%x: memref<SIZExf32>, %y: memref<SIZExf32>, %tiling: memref<?xi8>) attributes {
    ascend.kernel = "vector", ascend.in_order, ascend.blocks = 2,
    ascend.tiling_data = [{name = "n", type = "ui32"}]} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %n = ascend.get_tiling_data %tiling["n"]
  %block = ascend.block_idx
  %at = arith.muli %block, %c32 : index
  %u = ascend.alloc : memref<32xf32, #ascend.space<ub>>
  ascend.data_copy %u, %x[%at] blocks = 4
  scf.for %i = %c0 to %n step %c1 {
    ascend.vadd %u, %u, %u count = 32
  }
  ascend.data_copy %y[%at], %u blocks = 4
  return
}"""
STATIC, OPEN = (REPEATED.replace("SIZE", size).encode() for size in ("64", "?"))

KEYED = """
func.func @k(%x: memref<64xf32>, %y: memref<32xf32>) attributes {
    ascend.kernel = "vector", ascend.in_order} {
  %u = ascend.alloc : memref<32xf32, #ascend.space<ub>>
  %is_first = ascend.tiling_key_is 1
  scf.if %is_first {
    ascend.data_copy %u, %x blocks = 4
  } else {
    ascend.data_copy %u, %x[32] blocks = 4
  }
  ascend.data_copy %y, %u blocks = 4
  return
}"""


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_a_kernel_runs_with_the_tiling_that_it_is_given(run, engine):
    np.savez("io.npz", x=X, y=8 * X)
    flags = "--input", "io.npz", "--expect", "io.npz", "--engine", engine, "--tiling", "n=3"
    assert "2 vector blocks" in run("-", *flags, "--profile", stdin=STATIC).succeeded()


def test_a_profile_takes_the_tiling_as_fields_or_as_bytes():
    def sums(**launch):
        events = profile(parse(STATIC), "k", **launch).trace()["traceEvents"]
        return sum(event["name"].startswith("vadd") for event in events if "name" in event)

    assert sums(tiling={"n": 3}) == 6
    assert sums(tiling=np.array([5, 0], np.uint32).tobytes(), blocks=1) == 5
    with pytest.raises(InputError, match="needs its tiling: n"):
        sums()
    with pytest.raises(InputError, match="the tiling has 2 bytes"):
        sums(tiling=b"12")


def test_its_open_sizes_may_be_given_too_and_it_may_be_lowered_already(run, opt):
    np.savez("io.npz", x=X, y=2 * X)
    lowered = opt("-p", "ascend-lower{to=instructions}", stdin=OPEN).succeeded().encode()
    flags = "--input", "io.npz", "--expect", "io.npz", "--tiling", "n=1", "--shape", "x=64"
    run("-", *flags, "--shape", "y=64", stdin=lowered).succeeded()
    run("-", *flags, stdin=lowered).failed("y is ?, so its shape must be given")


@pytest.mark.parametrize(
    ("flags", "fragment"),
    [
        ([], "@k needs its tiling: n"),
        (["--tiling", "m=1"], "unknown tiling field 'm'"),
        (["--tiling", "n=-1"], "'n' is ui32 and cannot hold -1"),
        (["--tiling", "n=1", "--key", "4"], "has no tiling key 4"),
        (["--tiling", "n=1", "--blocks", "3"], "%x"),
    ],
)
def test_a_bad_launch(run, flags, fragment):
    run("-", *flags, stdin=STATIC).failed(fragment)


def test_a_function_on_tensors_chooses_its_own_launch(run):
    run(EXAMPLES / "gather.mlir", "--blocks", 2).failed("takes no tiling, key, blocks or threads")


@pytest.mark.parametrize("kind", [Interpreter, NativeEngine])
def test_the_else_of_a_key_test_has_a_key(kind):
    engine, y = kind(lower(parse(KEYED), "instructions")), np.zeros(32, np.float32)
    engine.launch("k", X, y, blocks=1, key=0)
    assert np.array_equal(y, X[32:]) and np.array_equal(engine.call("k", X), X[:32])


def test_the_command_takes_that_key(run):
    np.savez("io.npz", x=X, y=X[32:])
    run(
        "-", "--input", "io.npz", "--expect", "io.npz", "--key", 0, stdin=KEYED.encode()
    ).succeeded()


def test_without_an_else_it_has_none():
    text = KEYED.replace("} else {\n    ascend.data_copy %u, %x[32] blocks = 4\n", "")
    with pytest.raises(InputError, match="has no tiling key 0"):
        Interpreter(parse(text)).launch("k", X, X[:32].copy(), blocks=1, key=0)


def test_scratch_is_a_limit_for_each_transpose(run):
    a, b = (f"tensor<{shape}xf16, #ascend.layout<NZ>>" for shape in ("1x2x64x32", "1x64x64"))
    y, z = "tensor<1x64x2x32xf16>", "tensor<1x2x64x32xf16>"
    text = f"""func.func @f(%a: {a}, %b: {b}) -> ({y}, {z}) {{
      %y = ascend.confusion_transpose NZ2ND_0213, %a : ({a}) -> {y}
      %z = ascend.confusion_transpose NZ2ND_012_WITH_N, %b : ({b}) -> {z}
      return %y, %z : {y}, {z}
    }}"""
    passes = "ascend-lower{to=instructions transpose_scratch=2048}"
    assert "the results agree" in run("-", "-p", passes, stdin=text.encode()).succeeded()


@pytest.mark.parametrize(
    ("op", "guess"),
    [("top_k", None), ("sort", None), ("argmax", None), ("sofmax", "softmax"), ("exp", "vexp")],
)
def test_only_a_near_op_is_suggested(op, guess):
    with pytest.raises(CompileError) as raised:
        parse(f"func.func @f(%x: tensor<8xf32>) {{ %y = ascend.{op} %x }}")
    hint = f"; did you mean 'ascend.{guess}'?" if guess else ""
    assert raised.value.message == f"unknown op 'ascend.{op}'{hint}"


@pytest.mark.parametrize("op", ["data_copy", "data_copy_pad"])
def test_a_count_of_elements_is_explained(op):
    with pytest.raises(CompileError, match="`count` is not Ascend C's count of elements"):
        parse(KEYED.replace("data_copy %y, %u blocks = 4", f"{op} %y, %u count = 32"))


def test_a_wrong_layout_in_l0c_is_reported_at_its_alloc():
    text = """func.func @k() attributes {ascend.kernel = "cube"} {
      %a = ascend.alloc : memref<256xf16, #ascend.space<l0a>>
      %b = ascend.alloc : memref<256xf16, #ascend.space<l0b>>
      %c = ascend.alloc : memref<16x16xf32, #ascend.layout<NZ>, #ascend.space<l0c>>
      ascend.mmad %c, %a, %b m = 16, n = 16, k = 16, init = 1
      return
    }"""
    with pytest.raises(CompileError, match=r"layout<NZ, 16x16>") as raised:
        parse(text)
    assert raised.value.location.line == 4


BF16 = """func.func @f(%x: tensor<64xbf16>) -> tensor<64xbf16> {
  %y = ascend.add %x, %x : (tensor<64xbf16>, tensor<64xbf16>) -> tensor<64xbf16>
  return %y : tensor<64xbf16>
}"""


def test_a_bf16_result_goes_through_dlpack_and_is_otherwise_plain():
    y = Interpreter(parse(BF16)).call("f", X)
    shared = from_dlpack(y)
    assert shared.dtype == ml_dtypes.bfloat16 and np.shares_memory(shared, y)
    assert np.array_equal(shared, 2 * X) and np.array_equal(from_dlpack(y.astype(float)), 2 * X)
    assert type(y + y) is np.ndarray and np.isscalar(y.astype(float).sum())
    assert np.array_equal(pickle.loads(pickle.dumps(y)), y)


def test_pickling_an_engine_says_what_to_send():
    with pytest.raises(TypeError, match=r"send str\(module\)"):
        pickle.dumps(Interpreter(parse(BF16)))
