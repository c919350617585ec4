"""`math` ops on scalars in a kernel, on both engines, against NumPy in f64."""

import math
from fractions import Fraction

import numpy as np
import pytest

from ascend_dialect import CompileError
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from ascend_dialect.runtime.codegen.semantics import lanewise_named
from support import vector_reference as vector
from support.kernels import kernel
from support.reference import DTYPES
from support.vector_kernels import assert_equal, run

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@np.vectorize
def fma(x, y, z):
    if not all(map(math.isfinite, (x, y, z))):
        return x * y + z
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    return vector.cast_number(exact, np.float32, "rint") if exact else 0.0


# The number of operands, the true function, and the stated error in f32.
OPS = {
    "absf": (1, np.abs, 0),
    "copysign": (2, np.copysign, 0),
    "floor": (1, np.floor, 0),
    "ceil": (1, np.ceil, 0),
    "round": (1, lambda x: np.trunc(x + np.copysign(0.5, x)), 0),
    "roundeven": (1, np.rint, 0),
    "trunc": (1, np.trunc, 0),
    "fma": (3, fma, 0),
    "sqrt": (1, np.sqrt, 0.5),
    "rsqrt": (1, lambda x: 1 / np.sqrt(x), 1.5),
    "exp": (1, np.exp, 1.5),
    "log": (1, np.log, 1.5),
    "exp2": (1, np.exp2, 0.51),
    "log2": (1, np.log2, 0.51),
    "tanh": (1, np.tanh, 0.51),
    "erf": (1, np.vectorize(math.erf), 0.51),
    "sin": (1, np.sin, 0.51),
    "cos": (1, np.cos, 0.51),
    "powf": (2, np.power, 0.51),
}


def operands(count, dtype):
    rng = np.random.default_rng(0)
    values = vector.random_bits(rng, 3 * count, dtype).reshape(3, count)
    values[:, ::2] = rng.normal(0, 3, (3, count // 2))
    values[:, ::8] = rng.integers(-9, 9, (3, count // 8)) / 2
    return values


@pytest.mark.parametrize("name", OPS)
def test_the_stated_error(name):
    arity, function, error = OPS[name]
    given = operands(1 << (12 if name == "fma" else 17), np.float32)[:arity]
    got = lanewise_named(f"math.{name}", given.dtype)(*given)
    assert vector.units_off(got, function(*given.astype(np.float64))) <= error


def test_fma_rounds_once():
    # The sum is just below a tie, which it would reach if it were first rounded to f64.
    x, y, z = np.float32([[1 + 2**-20], [2**-24 - 2**-44], [1 + 2**-23]])
    assert lanewise_named("math.fma", x.dtype)(x, y, z) == z


def applying(names, element, count):
    lines = [f"%x{n} = ascend.get_value %in{n}[%i]" for n in range(3)]
    for number, name in enumerate(names):
        used = ", ".join(f"%x{n}" for n in range(OPS[name][0]))
        lines += [
            f"%{name} = math.{name} {used} : {element}",
            f"%at{number} = arith.addi %i, %c{number * count} : index",
            f"ascend.set_value %y[%at{number}] value = %{name}",
        ]
    inputs = "".join(f"%in{n}: memref<{count}x{element}>, " for n in range(3))
    loop = f"scf.for %i = %c0 to %c{count} step %c1 {{\n" + "\n".join(lines) + "\n}"
    return kernel(f"{inputs}%y: memref<{len(names)}x{count}x{element}>", loop)


@pytest.mark.parametrize("element", ["f32", "f16"])
def test_every_op_in_a_kernel(element):
    given, module = operands(48, DTYPES[element]), applying(OPS, element, 48)
    for got, (arity, function, error) in zip(run(module, *given), OPS.values()):
        exact = function(*given[:arity].astype(np.float64))
        if error:
            assert vector.units_off(got, exact) <= (error if element == "f32" else 0.51)
        else:
            assert_equal(got, vector.rounded(exact, got.dtype))
    assert profile(module, "f").time_us > 0


def test_f64_has_only_the_simple_ones():
    given = operands(48, np.float64)
    assert_equal(run(applying(["floor"], "f64", 48), *given)[0], np.floor(given[0]))
    for engine in Interpreter, NativeEngine:
        with pytest.raises(CompileError, match=r"math\.sin"):
            engine(applying(["sin"], "f64", 48)).call("f", *given)
