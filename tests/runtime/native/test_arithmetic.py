"""The translation of `arith`, on each CPU, against NumPy and Python."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import KernelError, load
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import reference
from support.loops import CPUS, loops_module


def elementwise(ops, x, y, element, result=None, lanes=None, cpu="host"):
    """A row for each of `ops`, which take %a and %b of type T and give type R."""
    count, result = len(x), result or element
    source, target = f"{count}x{element}", f"{len(ops) * count}x{result}"
    before, after = (f"vector<{lanes}x{e}>" if lanes else e for e in (element, result))
    dialect, types = ("vector", (f", {before}", f", {after}")) if lanes else ("memref", ("", ""))
    lines = [
        f"""%r{n} = {op.replace("T", before).replace("R", after)}
        %at{n} = arith.addi %i, %c{n * count} : index
        {dialect}.store %r{n}, %z[%at{n}] : memref<{target}>{types[1]}"""
        for n, op in enumerate(ops)
    ]
    body = f"""scf.for %i = %c0 to %c{count} step %c{lanes or 1} {{
        %a = {dialect}.load %x[%i] : memref<{source}>{types[0]}
        %b = {dialect}.load %y[%i] : memref<{source}>{types[0]}
        {" ".join(lines)}
    }}"""
    module = loops_module({"x": source, "y": source}, {"z": target}, body)
    return NativeEngine(module, cpu=CPUS[cpu]).call("f", x, y).reshape(len(ops), count)


def assert_same_floats(got, want):
    is_nan = np.isnan(want.astype(np.float32))
    np.testing.assert_array_equal(np.isnan(got.astype(np.float32)), is_nan)
    bits = f"u{got.itemsize}"
    np.testing.assert_array_equal(got.view(bits)[~is_nan], want.view(bits)[~is_nan])


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_every_16_bit_float_widens_exactly(element, cpu):
    x = np.arange(1 << 16, dtype=np.uint16).view(reference.DTYPES[element])
    (got,) = elementwise(["arith.extf %a : T to R"], x, x, element, "f32", 16, cpu)
    with np.errstate(invalid="ignore"):
        assert_same_floats(got, x.astype(np.float32))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_narrowing_rounds_to_even_at_and_beside_every_tie(element, cpu):
    ties = np.arange(1 << 20, dtype=np.uint32) << 12
    x = np.concatenate([ties - 1, ties, ties + 1]).view(np.float32)
    (got,) = elementwise(["arith.truncf %a : T to R"], x, x, "f32", element, 16, cpu)
    with np.errstate(all="ignore"):
        assert_same_floats(got, x.astype(reference.DTYPES[element]))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("element", "lanes"), [("f16", 8), ("bf16", None), ("f64", 2)])
def test_floats(element, lanes, cpu):
    values = [0.3, -1.7, 1e-6, 60000.0, np.inf, -np.inf, np.nan, 5.0]
    x, y = np.array(list(itertools.product(values, values)), reference.DTYPES[element]).T.copy()
    functions = {
        "addf": np.add,
        "subf": np.subtract,
        "mulf": np.multiply,
        "divf": np.divide,
        "maximumf": np.maximum,
        "minimumf": np.minimum,
        "maxnumf": np.fmax,
        "minnumf": np.fmin,
    }
    ops = [f"arith.{name} %a, %b : T" for name in functions] + ["arith.negf %a : T"]
    ops.append("math.sqrt %a : T")
    got = elementwise(ops, x, y, element, lanes=lanes, cpu=cpu)
    with np.errstate(all="ignore"):
        assert_same_floats(got, np.array([*(f(x, y) for f in functions.values()), -x, np.sqrt(x)]))


@pytest.mark.parametrize(("bits", "lanes"), [(8, None), (32, 4), (64, None)])
def test_integers_wrap_and_no_quotient_traps(bits, lanes):
    least, modulus = -(1 << bits - 1), 1 << bits

    def truncated(a, b):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

    functions = {
        "addi": lambda a, b: a + b,
        "muli": lambda a, b: a * b,
        "divsi": truncated,
        "remsi": lambda a, b: a - b * truncated(a, b),
        "floordivsi": lambda a, b: a // b,
        "ceildivsi": lambda a, b: -(-a // b),
        "divui": lambda a, b: (a % modulus) // (b % modulus),
        "remui": lambda a, b: (a % modulus) % (b % modulus),
        "ceildivui": lambda a, b: -(-(a % modulus) // (b % modulus)),
        "minsi": min,
        "maxui": lambda a, b: max(a % modulus, b % modulus),
    }
    pairs = list(itertools.product([least, -7, -1, 0, 1, 6, 7, -least - 1], [least, -2, -1, 3]))
    x, y = np.array(pairs, f"int{bits}").T.copy()
    got = elementwise(
        [f"arith.{name} %a, %b : T" for name in functions], x, y, f"i{bits}", None, lanes
    )
    want = [[(f(a, b) - least) % modulus + least for a, b in pairs] for f in functions.values()]
    assert got.tolist() == want


@pytest.mark.parametrize("lanes", [None, 4])
@pytest.mark.parametrize("name", ["divsi", "remui", "floordivsi"])
def test_division_by_zero_is_a_located_fault(name, lanes):
    x, y = np.ones(4, np.int32), np.array([1, 1, 0, 1], np.int32)
    with pytest.raises(KernelError, match=r":5:\d+: error: division by zero"):
        elementwise([f"arith.{name} %a, %b : T"], x, y, "i32", lanes=lanes)


def test_floats_out_of_an_integers_range_saturate():
    x = np.array([-2.7, 1e30, -np.inf, np.nan], np.float32)
    (got,) = elementwise(["arith.fptosi %a : T to R"], x, x, "f32", "i32")
    assert got.tolist() == [-2, 2**31 - 1, -(2**31), 0]


def test_constants_and_shuffles_of_unequal_vectors():
    body = """
        %a = arith.constant dense<[1.5, -2.0]> : vector<2xf16>
        %b = arith.constant dense<0.1> : vector<3xf16>
        %r = vector.shuffle %a, %b [4, 1, 0, 2] : vector<2xf16>, vector<3xf16>
        vector.store %r, %y[%c0] : memref<4xf16>, vector<4xf16>"""
    got = NativeEngine(loops_module({}, {"y": "4xf16"}, body)).call("f")
    np.testing.assert_array_equal(got, np.array([0.1, -2, 1.5, 0.1], np.float16))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_a_constant_mask_stores_just_its_lanes_of_a_narrowed_vector(element, cpu):
    target, halves = f"memref<289x{element}>", f"vector<16x{element}>"
    body = "".join(
        f"""%x{n} = vector.load %x[%c{n}] : memref<32xf32>, vector<16xf32>
        %y{n} = arith.truncf %x{n} : vector<16xf32> to {halves}
        %m{n} = vector.create_mask %c{n} : vector<16xi1>
        vector.maskedstore %y[%c{17 * n}], %m{n}, %y{n} : {target}, vector<16xi1>, {halves}
        """
        for n in range(17)
    )
    module = loops_module({"x": "32xf32"}, {"y": f"289x{element}"}, body)
    x, got = np.arange(1, 33, dtype=np.float32), np.full(289, -7, reference.DTYPES[element])
    NativeEngine(module, cpu=CPUS[cpu]).call("f", x, out=got)
    assert got.tolist() == [x[n + i] if i < n else -7 for n in range(17) for i in range(17)]


@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
def test_roots_of_wide_lanes_bitcast_to_twice_as_many(engine):
    module = load(Path(__file__).parents[2] / "external/wide_lanes.mlir")
    x = np.random.default_rng(0).standard_normal(8, np.float32)
    roots = np.sqrt(x * x)
    want = (np.sqrt((roots + roots[0]).astype(np.float64)).view(np.uint64) >> 3).view(np.int32)
    np.testing.assert_array_equal(engine(module).call("f", x), want)
