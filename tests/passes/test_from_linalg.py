"""Converted linalg gives NumPy's values. The inputs are as mlir-opt prints them."""

from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import InputError, load, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter
from support import reference

INPUTS = Path(__file__).parents[1] / "filecheck" / "passes" / "Inputs"
FUNCTIONS = {
    "dynamic": ("f16", [(37, 40), (40, 21)], lambda a, b: a @ b),
    "shared_operand": ("i8", [(3, 20, 40), (40, 30), (3, 20, 30)], lambda a, b, c: a @ b + c),
    "transpose": ("f32", [(19, 40)], np.transpose),
    "transposed_a": ("bf16", [(20, 40), (20, 30), (40, 30)], lambda a, b, d: a.T @ b + d),
    "transposed_b": ("f32", [(20, 40), (30, 40), (30, 20)], lambda b, a, c: a @ b.T + c),
    "transpose_bytes": ("i8", [(20, 40)], np.transpose),
    "batch": ("f16", [(3, 20, 40), (3, 40, 30)], lambda a, b: a @ b),
}
TOLERANCES = {"f16": 2**-8, "bf16": 2**-4, "f32": 2**-16, "i8": 0}


@pytest.fixture(scope="module", params=["linalg.mlir", "linalg_generic.mlir"])
def engines(request):
    module = load(INPUTS / request.param)
    return Interpreter(module), Interpreter(lower(module, "instructions"))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values(engines, name):
    element, shapes, function = FUNCTIONS[name]
    rng = np.random.default_rng(0)
    arguments = [reference.random(rng, shape, element) for shape in shapes]
    want = function(*(x.astype(np.float64) for x in arguments))
    for engine in engines:
        got = engine.call(name, *arguments).astype(np.float64)
        np.testing.assert_allclose(got, want, TOLERANCES[element], TOLERANCES[element])


def matmul_with_maps(maps, a, b, c):
    spelled = ", ".join(f"affine_map<(m, n, k) -> ({', '.join(axes)})>" for axes in maps)
    return parse(f"""
    func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.matmul indexing_maps = [{spelled}] ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}""")


@pytest.mark.parametrize("a", ["mk", "km"])
@pytest.mark.parametrize("b", ["kn", "nk"])
@pytest.mark.parametrize("c", ["mn", "nm"])
def test_every_transposition_by_indexing_maps(a, b, c):
    sizes, rng = {"m": 5, "n": 7, "k": 9}, np.random.default_rng(1)
    x, y, z = (rng.integers(-99, 99, [sizes[axis] for axis in axes]) for axes in (a, b, c))
    module = matmul_with_maps((a, b, c), *["tensor<?x?xi8>"] * 2, "tensor<?x?xi32>")
    want = z + np.einsum(f"{a},{b}->{c}", x, y)
    np.testing.assert_array_equal(Interpreter(module).call("f", x, y, z), want)


def test_a_live_accumulator_of_another_size_is_refused_at_the_call():
    module = matmul_with_maps(("mk", "kn", "mn"), *["tensor<?x?xf32>"] * 3)
    with pytest.raises(InputError, match="axis 1 is 5 in the first operand, but 4 in the second"):
        Interpreter(module).call("f", np.ones((2, 3)), np.ones((3, 4)), np.ones((2, 5)))
