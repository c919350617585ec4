"""Functions of several operators, and the examples."""

from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import load, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import cases, programs, reference
from support.programs import function, tensor

EXAMPLES = Path(__file__).parents[2] / "examples"


def results(module, *arguments, chip="910B1"):
    """From every stage of the interpreter that has operators or instructions, and natively."""
    name = Interpreter(module).entries[0]
    for stage in ("ops", "grid", "instructions"):
        lowered = lower(module, stage, chip)
        yield Interpreter(lowered).call(name, *arguments)
    yield NativeEngine(lowered).call(name, *arguments)


def plan(source, chip="910B1", cores=None, shapes=None, **options):
    module = lower(parse(source), "grid", chip, cores, **options)
    return Interpreter(module).plan("f", shapes=shapes)


def random(*shape, element="f16"):
    return reference.random(np.random.default_rng(shape), shape, element)


@pytest.mark.parametrize("chip", ["910B1", "950"])
def test_transformer_front_end(chip):
    table = np.tile(random(5087, 768), (6, 1))
    table[:, 0] = np.arange(30522) % 251 / 100
    tokens = np.random.default_rng(0).integers(0, 30522, 384).astype(np.uint32)
    weights = random(768, 768)
    want = reference.matmul(table[tokens], weights).reshape(1, 384, 12, 64).transpose(0, 2, 1, 3)
    for got in results(load(EXAMPLES / "transformer.mlir"), table, tokens, weights, chip=chip):
        cases.Case("", [], want, rtol=2**-9).assert_gives(got)


@pytest.mark.parametrize("name", ["basic", "batched", "optimized"])
def test_catlass_examples(name):
    module = load(EXAMPLES / f"{name}_matmul.mlir")
    a, b = (random(*spec.shape) for spec in Interpreter(module).signature(f"{name}_matmul").inputs)
    for got in results(module, a, b):
        cases.Case("", [], reference.matmul(a, b), rtol=2**-9).assert_gives(got)


def test_quant_example():
    case = cases.quant_matmul(256, 512, 1024)
    for got in results(load(EXAMPLES / "quant_matmul.mlir"), *case.arguments):
        case.assert_gives(got)


def test_results_that_are_inputs_views_or_repeats():
    source = """
    func.func @f(%x: tensor<?x6xi32>)
        -> (tensor<?x6xi32>, tensor<?x3xi32>, tensor<?x6xi32>, tensor<?xi32>) {
      %twice = ascend.add %x, %x : (tensor<?x6xi32>, tensor<?x6xi32>) -> tensor<?x6xi32>
      %halves = ascend.reshape %twice : (tensor<?x6xi32>) -> tensor<?x3xi32>
      %flat = ascend.reshape %x : (tensor<?x6xi32>) -> tensor<?xi32>
      return %x, %halves, %twice, %flat
          : tensor<?x6xi32>, tensor<?x3xi32>, tensor<?x6xi32>, tensor<?xi32>
    }"""
    x = random(5, 6, element="i32")
    for got in results(parse(source), x):
        for result, want in zip(got, (x, (x + x).reshape(10, 3), x + x, x.ravel()), strict=True):
            np.testing.assert_array_equal(result, want)


def test_two_results_sized_by_their_data():
    source = """
    func.func @f(%x: tensor<9x4xi32>, %y: tensor<?xi8>) -> (tensor<?x1xui64>, tensor<?x2xui32>) {
      %twice = ascend.add %x, %x : (tensor<9x4xi32>, tensor<9x4xi32>) -> tensor<9x4xi32>
      %i = ascend.nonzero %twice : (tensor<9x4xi32>) -> tensor<?x2xui32>
      %j = ascend.nonzero %y : (tensor<?xi8>) -> tensor<?x1xui64>
      return %j, %i : tensor<?x1xui64>, tensor<?x2xui32>
    }"""
    x, y = random(9, 4, element="i32") % 2, random(5000, element="i8") % 3
    for j, i in results(parse(source), x, y):
        np.testing.assert_array_equal(i, np.argwhere(x))
        np.testing.assert_array_equal(j, np.argwhere(y))


def doublings(count, type):
    steps = [(f"t{i + 1}", "add", [f"t{i}"] * 2, "", type) for i in range(count)]
    return function({"t0": type}, *steps)


@pytest.mark.parametrize("length", [1000, None])
def test_a_chain_needs_two_temporaries_however_long(length):
    source = doublings(6, tensor([length], "i32"))
    assert plan(source, shapes={"t0": [1000]}, fusion="off").workspace_bytes == 2 * 4096
    x = random(1000, element="i32")
    for got in results(parse(source), x):
        np.testing.assert_array_equal(got, x * 64)


def test_a_view_keeps_its_tensor_alive():
    matrix, flat = tensor([4, 32], "i32"), tensor([128], "i32")
    source = function(
        {"x": matrix, "y": flat},
        ("a", "add", "xx", "", matrix),
        ("v", "reshape", "a", "", flat),
        ("b", "add", "yy", "", flat),
        ("c", "add", "bb", "", flat),
        ("d", "add", "cv", "", flat),
    )
    x, y = random(4, 32, element="i32"), random(128, element="i32")
    for got in results(parse(source), x, y):
        np.testing.assert_array_equal(got, 4 * y + 2 * x.ravel())


def test_quantised_workspace_is_two_tiles_for_each_core():
    source = programs.quant_matmul(1000, 1000, 64, clauses="l1 [128, 256, 64]")
    assert plan(source).workspace_bytes == 128 * 256 * 24 * 2 * 4
    assert plan(source, "950", cores=5).workspace_bytes == 128 * 256 * 5 * 2 * 4


@pytest.mark.parametrize(
    ("pad_mode", "elements"),
    [
        ("nz", 304 * 512 + 512 * 704),
        ("blocked", 384 * 512 + 512 * 768),
        ("stride", 300 * 512 + 512 * 700),
    ],
)
def test_padded_workspace_is_a_then_b(pad_mode, elements):
    source = programs.matmul(300, 700, 500, b="DN", clauses="l1 [128, 256, 256] pad")
    assert plan(source, pad_mode=pad_mode).workspace_bytes == 2 * elements


@pytest.mark.parametrize(
    ("k", "a", "elements"), [(512, "ND", 0), (500, "NZ", 0), (65536, "ND", 16 * 65536)]
)
def test_only_badly_aligned_operands_are_padded(k, a, elements):
    source = programs.matmul(10, 256, k, a=a, clauses="pad split_k 1")
    assert plan(source).workspace_bytes == 2 * elements


def test_the_tiling_key_follows_m():
    module = lower(parse(programs.matmul(None, 4096, 4096)), "grid")
    keys = [
        Interpreter(module).plan("f", shapes={"a": (m, 4096)}).launches[0].tiling_key
        for m in (1, 64, 65)
    ]
    assert keys == [1, 1, 0]


def test_folding_keeps_an_in_place_update_safe():
    """The matmul must not read %x itself, which the add has overwritten by then."""
    source = """
    func.func @f(%x: tensor<16x16xf32>)
        -> (tensor<16x16xf32> {ascend.name = "x"}, tensor<16x16xf32>) {
      %old = ascend.convert_layout %x
          : (tensor<16x16xf32>) -> tensor<16x16xf32, #ascend.layout<NZ>>
      %new = ascend.add %x, %x : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
      %c = ascend.block_mmad %old, %new
          : (tensor<16x16xf32, #ascend.layout<NZ>>, tensor<16x16xf32>) -> tensor<16x16xf32>
      return %new, %c : tensor<16x16xf32>, tensor<16x16xf32>
    }"""
    x = random(16, 16, element="f32")
    for new, c in results(parse(source), x):
        np.testing.assert_array_equal(new, 2 * x)
        np.testing.assert_allclose(c, reference.matmul(x, 2 * x), atol=1e-4)


def test_folded_conversions_and_transposes_give_the_same():
    source = function(
        {"a": tensor([37, 21], "f16"), "w": tensor([19, 21], "f16")},
        ("packed", "convert_layout", "a", "", tensor([37, 21], "f16", "ZZ, 3x5")),
        ("again", "convert_layout", ["packed"], "", tensor([37, 21], "f16", "NZ")),
        ("b", "confusion_transpose ND2ND_ONLY,", "w", "", tensor([21, 19], "f16")),
        ("c", "block_mmad", ["again", "b"], "", tensor([37, 19], "f16")),
        ("y", "convert_layout", "c", "", tensor([37, 19], "f16", "NZ")),
    )
    a, w = random(37, 21), random(19, 21)
    assert plan(source).workspace_bytes == 0
    for got in results(parse(source), a, w):
        cases.Case("", [], reference.matmul(a, w.T), "NZ", 2**-9).assert_gives(got)


@pytest.mark.parametrize(
    "program",
    [
        lambda size: programs.matmul(size, size, size),
        lambda size: programs.gather(size, size, size),
        lambda size: programs.transpose("ND2ND_ONLY", (size, size)),
    ],
)
def test_ir_does_not_grow_with_the_problem(program):
    small, large = (str(lower(parse(program(size)))).count("\n") for size in (300, 30000))
    assert large <= 2 * small
