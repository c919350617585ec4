"""`arith` and `math` on tensors, and the norms, against NumPy on both engines and both families.

`SWEEP=20` runs twenty times as many norms and arguments, more types, and more cases natively.
"""

import operator
import os

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp

from ascend_dialect import CompileError, InputError, parse
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.lowering import lower
from ascend_dialect.ops import MapOp, tensor_type
from ascend_dialect.ops.operators.compositions import COMPOSITIONS
from ascend_dialect.passes.tensor.fusion.costs import Effort
from ascend_dialect.runtime import Interpreter
from ascend_dialect.runtime.validation.compare import compare, tolerances_of
from support import reference
from support.hivm import HivmEngine, export
from support.row_programs import CHIPS, Builder, at_each_stage, call

SPECIAL = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 2.5, -3, 1e-20, 1e20, np.inf, -np.inf, np.nan]
FUNCTIONS = {
    "arith.negf": np.negative,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "math.copysign": np.copysign,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "math.roundeven": np.rint,
    "math.rsqrt": lambda x: 1 / np.sqrt(x),
    "math.expm1": np.expm1,
    "math.log1p": np.log1p,
    "math.log2": np.log2,
    "math.log10": np.log10,
    "math.tanh": np.tanh,
    "math.erf": reference.erf,
    "math.exp2": np.exp2,
    "math.powf": np.power,
}
SWEEP = int(os.environ.get("SWEEP", 1))
RELATIONS = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")}


def floats(count):
    """Two arrays: every pair of special values, and then numbers of every size."""
    rng = np.random.default_rng(count)
    x, y = (grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL))
    sizes = np.concatenate([10 ** rng.uniform(-30, 30, count), 10 ** rng.uniform(-2, 2.2, count)])
    x = np.concatenate([x, sizes * rng.choice([-1, 1], 2 * count)])
    y = np.concatenate([y, rng.uniform(-20, 20, count), rng.integers(-18, 19, count)])
    return x.astype(np.float32), y.astype(np.float32)


def assert_equal_at_each_stage(source, arrays, wanted, chip="910B1", native=SWEEP > 1):
    for results in at_each_stage(source, arrays, chip, native=native):
        for got, want in zip(results, wanted, strict=True):
            np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_composed_function_keeps_to_its_error_bound(name):
    arity = getattr(FUNCTIONS[name], "nin", 1)
    arrays = floats(20_000 * SWEEP)[:arity]
    if name == "math.copysign":
        arrays = arrays[0], np.nan_to_num(arrays[1])
    f = Builder(*arrays, dynamic=True)
    source = f.returning(f.upstream(name, *f.arguments))
    with np.errstate(all="ignore"):
        want = FUNCTIONS[name](*(x.astype(np.float64) for x in arrays))
        nearest = want.astype(np.float32)
        (got,) = call(Interpreter(parse(source)), arrays)
        errors = abs(got - want) / np.spacing(np.maximum(abs(nearest), np.float32(2.0**-126)))
    is_finite = np.isfinite(nearest)
    np.testing.assert_array_equal(got[~is_finite], nearest[~is_finite])
    assert errors[is_finite].max() <= COMPOSITIONS[name].error
    chip = CHIPS[len(name) % 2]
    assert_equal_at_each_stage(
        source, [x[:333] for x in arrays], [got[:333]], chip, SWEEP > 1 or name == "math.erf"
    )


def test_every_composed_function_is_tested():
    assert set(COMPOSITIONS) == {*FUNCTIONS, "math.fma"}


@pytest.mark.parametrize("element", ["f16", "bf16", "f32"])
def test_the_tolerance_takes_a_composed_function_and_no_more(element):
    x = np.linspace(-4, 4, 1001).astype(reference.DTYPES[element])
    f = Builder(x)
    module = lower(parse(f.returning(f.upstream("math.erf", "%a0"))), "ops")
    (tolerance,) = tolerances_of(functions_of(module)["f"], {})
    (got,) = call(Interpreter(module), [x])
    assert compare(got, reference.erf(x), tolerance)
    assert not compare(got, reference.erf(x) * (1.00001 if element == "f32" else 1.02), tolerance)


def test_one_plus_erf_or_tanh_takes_a_shorter_way():
    x = np.concatenate([floats(300)[0], np.linspace(-6, 6, 4001, dtype=np.float32)])
    f = Builder(x)
    sums = [f.upstream("arith.addf", f.upstream(f"math.{g}", "%a0"), 1.0) for g in ("erf", "tanh")]
    source = f.returning(*sums)
    assert "vselect" not in str(lower(parse(source), "instructions"))
    for results in at_each_stage(source, [x], native=False):
        for got, want in zip(results, (reference.erf(x), np.tanh(x.astype(np.float64)))):
            np.testing.assert_allclose(got, 1 + want, rtol=0, atol=2**-21)


S, K = np.sqrt(2 / np.pi), 0.044715
GATES = {
    "erf": (lambda x: x.gelu(), lambda x: reference.erf(x / np.sqrt(2)), 17),
    "tanh": (lambda x: x.gelu_tanh(), lambda x: np.tanh(S * (x + K * x**3)), 7),
    "a power": (
        lambda x: 0.5 * x * (1 + (S * (x + K * x**3)).tanh()),
        lambda x: np.tanh(S * (x + K * x**3)),
        7,
    ),
    "halved last": (
        lambda x: x * (1 + (S * (x + K * (x * x * x))).tanh()) * 0.5,
        lambda x: np.tanh(S * (x + K * x**3)),
        7,
    ),
    "not odd": (lambda x: x * 0.5 * (1 + (x * x + x).tanh()), lambda x: np.tanh(x * x + x), 6),
    "rounding by a sum": (
        lambda x: x * 0.5 * (1 + (x + 2.0**40 + -(2.0**40)).tanh()),
        lambda x: np.sign(x) * (abs(x) > 2**20),
        6,
    ),
    "a tiny scale": (
        lambda x: x * 0.5 * (1 + (x * 1e-20).erf()),
        lambda x: reference.erf(x * 1e-20),
        18,
    ),
}


@pytest.mark.parametrize("name", GATES)
def test_gelu_is_one_quotient_however_it_is_written(name):
    formula, gate, instructions = GATES[name]
    x = np.concatenate([[-1e20, 1e20, np.inf, np.nan], np.linspace(-9, 9, 4001)]).astype(np.float32)
    type = tensor_type("f32", x.shape)
    function = FuncOp("f", ([type], [type]))
    op = MapOp(function.args, formula)
    function.body.block.add_ops([op, ReturnOp(op.output)])
    assert Effort.of(op.computation).instructions == instructions
    for (got,) in at_each_stage(str(ModuleOp([function])), [x], native=False):
        np.testing.assert_array_equal(got[2:4], x[2:4])
        finite = np.isfinite(x) & (x != 0)
        wide = x[finite].astype(np.float64)
        np.testing.assert_allclose(2 * got[finite] / wide, 1 + gate(wide), rtol=0, atol=2**-21)


def test_constant_powers_and_fma():
    x, y = (np.clip(np.nan_to_num(each[200:]), -9, 9) for each in floats(50))
    x[abs(x) < 0.1] = 1.5
    f = Builder(x, y)
    results = [f.upstream("math.powf", "%a0", exponent) for exponent in (0.0, 3.0, -2.0)]
    results.append(f.upstream("math.powf", f.splat(10.0, "%a1"), "%a1"))
    results.append(f.upstream("math.fma", "%a0", "%a1", 100.0))
    a, b = x.astype(np.float64), y.astype(np.float64)
    for got in at_each_stage(f.returning(*results), [x, y], native=False):
        np.testing.assert_allclose(got, [a**0, a**3, a**-2, 10**b, a * b + 100], rtol=2**-18)


def packed(f, conditions):
    """The conditions as the bits of one i32."""
    total = f.upstream("arith.extui", conditions[0], to="i32")
    for condition in conditions[1:]:
        bit = f.upstream("arith.extui", condition, to="i32")
        total = f.upstream("arith.addi", f.upstream("arith.addi", total, total), bit)
    return f.returning(total)


def bits(conditions):
    return sum(x.astype(np.int32) << n for n, x in enumerate(reversed(conditions)))


@pytest.mark.parametrize(("element", "chip"), [("f16", "910B1"), ("bf16", "950")][:SWEEP])
def test_every_float_comparison(element, chip):
    with np.errstate(over="ignore"):
        arrays = [x.astype(reference.DTYPES[element]) for x in floats(20)]
    x, y = (each.astype(np.float64) for each in arrays)
    unordered = np.isnan(x) | np.isnan(y)
    wanted = {"ord": ~unordered, "uno": unordered, "true": unordered | ~unordered}
    for name, relation in RELATIONS.items():
        wanted |= {f"o{name}": relation(x, y) & ~unordered, f"u{name}": relation(x, y) | unordered}
    f = Builder(*arrays, dynamic=chip == "950")
    source = packed(f, [f.upstream(f"arith.cmpf {p},", "%a0", "%a1", to="i1") for p in wanted])
    assert_equal_at_each_stage(source, arrays, [bits(list(wanted.values()))], chip)


def integers(element, count=150):
    rng = np.random.default_rng(count)
    x, y = reference.random(rng, (2, count), element)
    y[::3], y[1::6] = x[::3], x[1::6] ^ x.dtype.type(1)
    return x, y


@pytest.mark.parametrize("element", ["i32", "i8", "i1"][:SWEEP])
def test_every_integer_comparison(element):
    x, y = arrays = integers(element)
    signed = [-each.astype(np.int8) if element == "i1" else each for each in arrays]
    unsigned = [each.view(f"u{each.itemsize}") for each in arrays]
    wanted = {"eq": x == y, "ne": x != y}
    for name in ("lt", "le", "gt", "ge"):
        wanted |= {f"s{name}": RELATIONS[name](*signed), f"u{name}": RELATIONS[name](*unsigned)}
    f = Builder(*arrays)
    source = packed(f, [f.upstream(f"arith.cmpi {p},", "%a0", "%a1", to="i1") for p in wanted])
    assert_equal_at_each_stage(source, arrays, [bits(list(wanted.values()))])


@pytest.mark.parametrize(("element", "chip"), [("i8", "910B1"), ("i16", "950"), ("i32", "910B1")])
def test_integers_wrap_around(element, chip):
    x, y = arrays = integers(element)
    f = Builder(*arrays)
    product = f.upstream("arith.muli", f.upstream("arith.addi", "%a0", 100), "%a1")
    larger = f.upstream("arith.maxsi", product, f.upstream("math.absi", "%a0"))
    chosen = f.select(f.upstream("arith.trunci", product, to="i1"), larger, "%a1")
    want = (x + x.dtype.type(100)) * y
    wanted = [want, np.where(want & 1, np.maximum(want, abs(x)), y)]
    assert_equal_at_each_stage(f.returning(product, chosen), arrays, wanted, chip)


@pytest.mark.parametrize("chip", CHIPS[:SWEEP])
def test_casts(chip):
    rng = np.random.default_rng(0)
    mask, byte, word, long = (reference.random(rng, (3, 37), e) for e in ("i1", "i8", "i32", "i64"))
    long[0] = rng.integers(-3, 4, 37)
    real = rng.uniform(-127, 127, (3, 37)).astype(np.float16)
    arrays = mask, byte, word, long, real
    f = Builder(*arrays, dynamic=chip == "950")
    wanted = {
        f.upstream("arith.uitofp", "%a0", to="f16"): mask.astype(np.float16),
        f.upstream("arith.extsi", "%a0", to="i64"): -mask.astype(np.int64),
        f.upstream("arith.uitofp", "%a1", to="f32"): byte.view(np.uint8).astype(np.float32),
        f.upstream("arith.trunci", "%a2", to="i8"): word.astype(np.int8),
        f.upstream("arith.sitofp", "%a3", to="f32"): long.astype(np.float32),
        f.upstream("arith.trunci", "%a3", to="i32"): long.astype(np.int32),
        f.upstream("arith.cmpi slt,", "%a3", 2, to="i1"): long < 2,
        f.upstream("arith.fptosi", "%a4", to="i8"): real.astype(np.int8),
        f.upstream("arith.fptosi", "%a4", to="i64"): real.astype(np.int64),
        f.upstream("arith.extf", "%a4", to="f32"): real.astype(np.float32),
    }
    assert_equal_at_each_stage(f.returning(*wanted), arrays, wanted.values(), chip, native=True)


@pytest.mark.parametrize(("shape", "dynamic"), [((2, 41, 5), False), ((2, 1, 30011), True)])
def test_a_softmax_under_a_broadcast_mask(shape, dynamic):
    rng = np.random.default_rng(1)
    x = (rng.standard_normal(shape) * 3000).astype(np.float16)
    columns, rows = rng.random(shape[-1]) < 0.6, rng.random((*shape[:-1], 1)) < 0.5
    columns[0] = True
    f = Builder(x, columns, rows, dynamic=dynamic)
    region = """with (%x: f32, %column: i1, %row: i1) {
      %lowest = arith.constant 0xFF800000 : f32
      %kept = arith.ori %column, %row : i1
      %masked = arith.select %kept, %x, %lowest : f32
      ascend.yield %masked : f32
    }"""
    source = f.returning(f.operator("softmax", f.operator("map", *f.arguments, region=region)))
    want = reference.softmax(np.where(columns | rows, x, -np.inf))
    for (got,) in at_each_stage(source, [x, columns, rows]):
        np.testing.assert_allclose(got, want, rtol=2**-10, atol=2**-24)


NORM_SHAPES = [(301, 3), (2, 3, 5, 77), (2, 50257), (768,), (7, 1), (5, 4097)]


@pytest.mark.parametrize("seed", range(3 * SWEEP))
def test_norms_of_large_inputs(seed):
    """Their squares overflow f16, and their mean is far larger than their spread."""
    rng = np.random.default_rng(seed)
    shape = NORM_SHAPES[seed] if seed < 6 else (rng.integers(1, 40), int(10 ** rng.uniform(0, 4.3)))
    element = ("f16", "bf16", "f32")[seed % 3]
    x = (20000 + 300 * rng.standard_normal(shape)).astype(reference.DTYPES[element])
    gamma, beta = reference.random(rng, (2, shape[-1]), element)
    f = Builder(x, gamma, beta, dynamic=seed % 4 == 1)
    source = f.returning(
        f.operator("rms_norm", "%a0", "%a1", clauses="eps 1.0e-6"),
        f.operator("layer_norm", *f.arguments, clauses="eps 1.0e-12"),
    )
    wanted = reference.rms_norm(x, gamma, 1e-6), reference.layer_norm(x, gamma, beta, 1e-12)
    rtol = {"f16": 2**-10, "bf16": 2**-7, "f32": 2**-18}[element]
    for results in at_each_stage(source, [x, gamma, beta], CHIPS[seed % 2]):
        for got, want in zip(results, wanted, strict=True):
            np.testing.assert_allclose(got.astype(np.float64), want, rtol=rtol, atol=2e-3)


def test_a_tiny_eps_still_counts_in_f16():
    x, gamma = np.zeros((2, 8), np.float16), np.ones(8, np.float16)
    f = Builder(x, gamma)
    source = f.returning(f.operator("rms_norm", *f.arguments, clauses="eps 1.0e-12"))
    assert_equal_at_each_stage(source, [x, gamma], [x])


def test_gamma_is_held_to_the_length_of_a_row():
    x, gamma = np.ones((2, 8), np.float16), np.ones(1, np.float16)
    f = Builder(x, gamma, dynamic=True)
    normed = f.operator("rms_norm", *f.arguments, clauses="eps 0.0")
    module = lower(parse(f.returning(f.upstream("arith.negf", normed))), "grid")
    with pytest.raises(InputError, match="a row has 8 elements, but gamma has 1"):
        Interpreter(module).call("f", x, gamma)


@pytest.mark.parametrize(
    "name", [*FUNCTIONS, "arith.divf", "arith.maximumf", "math.exp", "rms_norm", "gelu"]
)
def test_an_operator_exports_to_hivm_or_is_refused_by_name(name):
    x, y = np.random.default_rng(0).uniform(0.1, 2, (2, 3, 70)).astype(np.float16)
    arrays = [x, y[0] if name == "rms_norm" else y]
    f = Builder(*arrays)
    if name == "rms_norm":
        result = f.operator(name, *f.arguments, clauses="eps 1.0e-6")
    elif name == "gelu":
        gate = f.upstream("arith.addf", f.upstream("math.erf", "%a0"), 1.0)
        result = f.upstream("arith.mulf", gate, "%a1")
    else:
        arity = getattr(FUNCTIONS.get(name), "nin", 1 + (name in ("arith.divf", "arith.maximumf")))
        result = f.upstream(name, *f.arguments[:arity])
    module = parse(f.returning(result))
    try:
        exported = export(module)
    except CompileError as error:
        assert name not in ("gelu", "math.rsqrt", "math.exp2", "math.log2", "arith.divf")
        assert "the HIVM export does not take a" in error.message
        assert error.location.line > 1
        return
    want = Interpreter(module).call("f", *arrays)
    got = HivmEngine(lower(module, "ops"), exported).call("f", *arrays)
    np.testing.assert_allclose(got, want, rtol=2**-9)
