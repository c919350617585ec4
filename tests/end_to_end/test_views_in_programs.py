"""Views from upstream's ops, beside row operators that reduce, and in loops."""

from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import AscendError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter
from support import reference
from support.row_programs import at_each_stage, launches

UPSTREAM = Path(__file__).parents[1] / "filecheck" / "passes" / "from_tensor.mlir"

ROTARY = """!half = tensor<?x3x20xf32>
func.func @f(%x: tensor<?x3x40xf32>, %cos: tensor<?x1x20xf32>, %sin: tensor<?x1x20xf32>)
    -> tensor<?x3x40xf32> {
  %low = ascend.extract %x [:, :, :20] : (tensor<?x3x40xf32>) -> !half
  %high = ascend.extract %x [:, :, 20:] : (tensor<?x3x40xf32>) -> !half
  %first, %second = ascend.map %low, %high, %cos, %sin
      : (!half, !half, tensor<?x1x20xf32>, tensor<?x1x20xf32>) -> (!half, !half)
      with (%a: f32, %b: f32, %c: f32, %s: f32) {
    %ac = arith.mulf %a, %c : f32
    %bs = arith.mulf %b, %s : f32
    %bc = arith.mulf %b, %c : f32
    %as = arith.mulf %a, %s : f32
    %p = arith.subf %ac, %bs : f32
    %q = arith.addf %bc, %as : f32
    ascend.yield %p, %q : f32, f32
  }
  %y = ascend.concat %first, %second axis 2 : (!half, !half) -> tensor<?x3x40xf32>
  return %y : tensor<?x3x40xf32>
}"""

SOFTMAX = """func.func @f(%x: tensor<2x5x90xf32>) -> tensor<5x2x70xf32> {
  %part = ascend.extract %x [:, :, 3:73] : (tensor<2x5x90xf32>) -> tensor<2x5x70xf32>
  %turned = ascend.permute %part [1, 0, 2] : (tensor<2x5x70xf32>) -> tensor<5x2x70xf32>
  %y = ascend.softmax %turned : (tensor<5x2x70xf32>) -> tensor<5x2x70xf32>
  return %y : tensor<5x2x70xf32>
}"""

SHIFTING = """!t = tensor<3x10xf32>
!head = tensor<3x4xf32>
!tail = tensor<3x6xf32>
func.func @f(%x: !t) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %y = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %x) -> (!t) {
    %tail = ascend.extract %old [:, 4:] : (!t) -> !tail
    %head = ascend.extract %old [:, :4] : (!t) -> !head
    %doubled = ascend.add %tail, %tail : (!tail, !tail) -> !tail
    %new = ascend.concat %doubled, %head axis 1 : (!tail, !head) -> !t
    scf.yield %new : !t
  }
  return %y : !t
}"""

TRANSPOSE = """func.func @f(%x: tensor<2x3x4x5xf32>) -> tensor<5x2x4x3xf32> {
  %empty = tensor.empty() : tensor<5x2x4x3xf32>
  %y = linalg.transpose ins(%x : tensor<2x3x4x5xf32>) outs(%empty : tensor<5x2x4x3xf32>)
      permutation = [3, 0, 2, 1]
  return %y : tensor<5x2x4x3xf32>
}"""


def random(*shapes, element="f32"):
    rng = np.random.default_rng(0)
    return [reference.random(rng, shape, element) for shape in shapes]


def assert_gives(source, arrays, expected):
    for (got,) in at_each_stage(source, arrays):
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-6)


def test_a_rotary_embedding_is_one_launch():
    x, cos, sin = arrays = random((7, 3, 40), (7, 1, 20), (7, 1, 20))
    a, b = np.split(x, 2, -1)
    assert_gives(ROTARY, arrays, np.concatenate([a * cos - b * sin, b * cos + a * sin], -1))
    assert launches(ROTARY) == 1


def test_a_reduction_reads_by_strides():
    (x,) = random((2, 5, 90))
    assert_gives(SOFTMAX, [x], reference.softmax(x[..., 3:73].transpose(1, 0, 2)))
    assert launches(SOFTMAX) == 1


def test_a_trip_reads_its_views_before_it_overwrites_them():
    (x,) = arrays = random((3, 10))
    for _ in range(3):
        x = np.concatenate([2 * x[:, 4:], x[:, :4]], 1)
    assert_gives(SHIFTING, arrays, x)


def test_linalg_takes_any_permutation():
    (x,) = random((2, 3, 4, 5))
    assert_gives(TRANSPOSE, [x], x.transpose(3, 0, 2, 1))


@pytest.mark.parametrize("stage", ["ops", "grid", "instructions"])
def test_upstream_ops_with_sizes_from_other_tensors(stage):
    engine = Interpreter(lower(parse(UPSTREAM.read_text()), stage, cores=1))
    x, table, too_long = random((5, 3, 64), (512, 8), (513, 3, 64), element="f16")
    odd, first = engine.call("slices", x, table)
    np.testing.assert_array_equal(odd, x[:, 1, 32::2])
    np.testing.assert_array_equal(first, table[:5])
    with pytest.raises(AscendError, match="positions 0 to 513 do not lie in axis 0, of size 512"):
        engine.call("slices", too_long, table)
    (x,) = random((2, 5, 6))
    expected = np.tile(x.reshape(2, 5, 2, 3), 2).reshape(2, 60)
    np.testing.assert_array_equal(engine.call("reshapes", x), expected)
