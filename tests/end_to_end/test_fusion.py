"""What is fused, and that it computes the same. `SWEEP=20` runs twenty times as many programs."""

import os
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, parse
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.interface.signature import Signature
from ascend_dialect.lowering import lower
from ascend_dialect.passes.memory.bufferize import BufferizePass
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter
from ascend_dialect.tools import run
from calibration.row_operators import load_published, modelled_us
from support import programs, reference
from support.row_programs import CHIPS, Builder, at_each_stage, call, launches

MLP = Path(__file__).parents[2] / "examples" / "mlp.mlir"


def random(*shapes, element="f16"):
    rng = np.random.default_rng(len(shapes))
    return [reference.random(rng, shape, element) for shape in shapes]


def widened(arrays):
    return [x.astype(np.float64) for x in arrays]


def assert_one_launch_gives(source, arrays, wanted, chip="910B1", rtol=2**-10):
    """Fused, it rounds only once."""
    assert launches(source) == 1
    for results in at_each_stage(source, arrays, chip)[1:]:
        for got, want in zip(results, wanted, strict=True):
            np.testing.assert_allclose(got.astype(np.float64), want, rtol=rtol, atol=1e-4)


@pytest.mark.parametrize(("shape", "dynamic"), [((2, 19, 77), True), ((3, 20001), False)])
def test_rms_norm_with_a_residual(shape, dynamic):
    arrays = random(shape, shape, shape[-1:])
    f = Builder(*arrays, dynamic=dynamic)
    total = f.upstream("arith.addf", "%a0", "%a1")
    source = f.returning(f.operator("rms_norm", total, "%a2", clauses="eps 1.0e-6"), total)
    x, residual, gamma = widened(arrays)
    wanted = reference.rms_norm(x + residual, gamma, 1e-6), x + residual
    assert_one_launch_gives(source, arrays, wanted)
    assert launches(source, fusion="off") == 2


def test_swiglu():
    arrays = [50 * x for x in random((33, 130), (33, 130), element="bf16")]
    arrays = [x.astype(reference.DTYPES["bf16"]) for x in arrays]
    f = Builder(*arrays)
    divisor = f.upstream("arith.addf", f.upstream("math.exp", f.upstream("arith.negf", "%a0")), 1.0)
    source = f.returning(f.upstream("arith.mulf", f.upstream("arith.divf", "%a0", divisor), "%a1"))
    gate, value = widened(arrays)
    assert_one_launch_gives(source, arrays, [gate / (1 + np.exp(-gate)) * value], "950", 2**-7)


@pytest.mark.parametrize("keeps_axis", [False, True])
def test_a_norm_that_is_spelt_out(keeps_axis):
    arrays = random((37, 50), (50,))
    f = Builder(*arrays, dynamic=keeps_axis)
    squares = f.upstream("math.powf", "%a0", 2.0)
    mean = f.reduce("mean", squares, f.type((37, 1) if keeps_axis else (37,), "f16"))
    gain = f.upstream("math.rsqrt", f.upstream("arith.addf", mean, 0.25))
    unit = f.broadcasting("arith.mulf", "%a0", gain, per_row=not keeps_axis)
    source = f.returning(f.broadcasting("arith.mulf", unit, f.upstream("math.exp", "%a1")), mean)
    x, gamma = widened(arrays)
    wanted = reference.rms_norm(x, np.exp(gamma), 0.25), (x * x).mean(-1, keepdims=keeps_axis)
    assert_one_launch_gives(source, arrays, wanted)


def gelu(f, x):
    gate = f.upstream("arith.addf", f.upstream("math.erf", f.upstream("arith.mulf", x, 0.75)), 1.0)
    return f.upstream("arith.mulf", f.upstream("arith.mulf", x, 0.5), gate)


@pytest.mark.parametrize(("chip", "dynamic"), [("910B1", False), ("950", True)])
def test_a_matmul_with_bias_and_gelu(chip, dynamic):
    arrays = random((70, 40), (40, 300), (300,))
    f = Builder(*arrays, dynamic=dynamic)
    product = f.operator("block_mmad", "%a0", "%a1", type=f.type((70, 300), "f16"))
    source = f.returning(gelu(f, f.operator("add", product, "%a2")))
    a, b, bias = widened(arrays)
    h = a @ b + bias
    assert_one_launch_gives(source, arrays, [h / 2 * (1 + reference.erf(0.75 * h))], chip)


def test_an_epilogue_is_extended():
    rng = np.random.default_rng(0)
    arrays = [
        *(reference.random(rng, s, "i8") for s in ((20, 64), (64, 40))),
        *random((40,), (20,)),
    ]
    arrays[2] /= 1024
    f = Builder(*arrays)
    product = f.operator("block_mmad", "%a0", "%a1", type=f.type((20, 40), "i32"))
    scaled = f.operator("dequant", product, "%a2", "%a3", type=f.type((20, 40), "f16"))
    a, b, scale, per_token = widened(arrays)
    want = np.tanh(a @ b * scale * per_token[:, None])
    assert_one_launch_gives(f.returning(f.upstream("math.tanh", scaled)), arrays, [want])


def test_a_rounding_before_a_comparison_stays():
    x, y = np.float16([1, 1, 2048]), np.float16([2**-12, 2**-9, 0.5])
    f = Builder(x, y)
    total = f.upstream("arith.addf", "%a0", "%a1")
    source = f.returning(f.upstream("arith.cmpf ogt,", total, "%a0", to="i1"))
    assert launches(source) == 1
    for (got,) in at_each_stage(source, [x, y], native=False):
        assert got.tolist() == [False, True, False]


def test_rows_of_different_lengths_stay_apart():
    arrays = random((5, 7), (5, 9))
    f = Builder(*arrays, dynamic=True)
    sums = [f.reduce("sum", x, f.type((5,), "f16")) for x in f.arguments]
    source = f.returning(f.upstream("arith.addf", *sums))
    assert launches(source) == 2
    for (got,) in at_each_stage(source, arrays, native=False):
        np.testing.assert_allclose(got, sum(x.sum(-1) for x in widened(arrays)), atol=2**-6)


def test_a_size_that_only_a_type_gives_is_still_checked():
    (x,) = random((5,))
    f = Builder(x, dynamic=True)
    four = f.operator("add", "%a0", "%a0", type="tensor<4xf16>")
    module = lower(parse(f.returning(f.operator("add", four, four, type=f.types["%a0"]))), "grid")
    with pytest.raises(InputError, match="must be 5, but its type says 4"):
        Interpreter(module).call("f", x)


def test_fusion_that_would_not_pay_is_left_out():
    def program(rows, length):
        f = Builder(*(np.broadcast_to(np.float16(0), s) for s in ((rows, length), (length,))))
        return f.returning(f.operator("add", "%a0", f.upstream("math.erf", "%a1")))

    # The function of the vector would be computed again for every row.
    assert [launches(program(rows, 4096)) for rows in (4, 4096)] == [1, 2]

    def matmul(size):
        f = Builder(*[np.broadcast_to(np.float16(0), (size, size))] * 2)
        return f.returning(gelu(f, f.operator("block_mmad", "%a0", "%a1")))

    assert [launches(matmul(size), fusion="timed") for size in (128, 4096)] == [2, 1]
    with pytest.raises(CompileError, match="unknown fusion 'of'"):
        launches(matmul(128), fusion="of")


@pytest.mark.parametrize("seed", range(12 * int(os.environ.get("SWEEP", 1))))
def test_random_programs(seed):
    """Small integers are exact in f32, so fused and unfused agree to the bit."""
    rng = np.random.default_rng(seed)
    m, n = rng.choice([1, 5, 5, 70]), rng.choice([1, 5, 9, 130])
    shapes = [(2, m, n), (m, n), (m, n), (n,), (m,), (m, 1), (n, n)]
    arrays = [rng.integers(-2, 3, shape).astype(np.float32) for shape in shapes]
    f = Builder(*arrays, dynamic=seed % 4 == 3)
    values = dict(zip(f.arguments, arrays))
    while len(values) < len(arrays) + 9:
        x = rng.choice(list(values)[-3:] if len(values) > len(arrays) else list(values))
        y, kind, a = rng.choice(list(values)), rng.integers(0, 6), values[x]
        b, type = values[y][..., None] if kind == 0 else values[y], f.types[x]
        fits = b.ndim <= a.ndim and all(q in (1, p) for p, q in zip(a.shape[::-1], b.shape[::-1]))
        if kind < 3 and fits:
            values[f.broadcasting("arith.subf", x, y, per_row=bool(kind == 0))] = a - b
        elif kind == 3 and a.ndim:
            top = a.max(-1, keepdims=rng.random() < 0.5)
            values[f.reduce("max", x, f.type(top.shape, "f32"))] = np.asarray(top)
        elif kind == 4:
            values[f.upstream("math.absf", x)] = abs(a)
        elif kind == 5 and a.ndim > 1 and a.shape[-1] == n and abs(a).max() < 100:
            values[f.operator("block_mmad", x, "%a6", type=type)] = a @ arrays[6]
    made = list(values)[len(arrays) :]
    results = dict.fromkeys([made[-1], *rng.choice(made, 2)])
    stage = "instructions" if seed % 3 == 0 else "grid"
    module = parse(str(lower(parse(f.returning(*results)), stage, CHIPS[seed % 2], 1)))
    for got, name in zip(call(Interpreter(module), arrays), results):
        np.testing.assert_array_equal(got, values[name], strict=True)


@pytest.mark.parametrize(("flags", "count"), [([], 3), (["--fusion", "off"], 11)])
def test_the_mlp_example(flags, count, capsys):
    assert run.main([str(MLP), "--cores", "1", "--stage", "grid", *flags]) == 0
    assert capsys.readouterr().out.count("  launch ") == count


def adds(count, are_used):
    type = programs.tensor([None], "f32")
    operands = [f"v{n}" if are_used else "x" for n in range(count)]
    steps = [(f"v{n + 1}", "add", [name, "x"], "", type) for n, name in enumerate(operands)]
    return programs.function({"v0": type, "x": type}, *steps)


def test_unused_adds_are_dropped():
    assert launches(adds(1100, are_used=False)) == 1


def test_a_long_chain_is_cut_into_kernels_of_bounded_size():
    module = lower(parse(adds(250, are_used=True)), "grid")
    assert str(module).count("ascend.launch") == 3
    x = np.arange(5, dtype=np.float32)
    np.testing.assert_array_equal(Interpreter(module).call("f", x, x), 251 * x)


def test_the_workspace_of_many_layers_is_a_short_expression():
    def workspace(layers):
        narrow, wide = (programs.tensor([None, n], "f16") for n in (64, 256))
        arguments = {"x0": narrow, "up": "tensor<64x256xf16>", "down": "tensor<256x64xf16>"}
        steps = []
        for n in range(layers):
            steps.append((f"h{n}", "block_mmad", [f"x{n}", "up"], "", wide))
            steps.append((f"y{n}", "block_mmad", [f"h{n}", "down"], "", narrow))
            steps.append((f"x{n + 1}", "add", [f"x{n}", f"y{n}"], "", narrow))
        module = parse(programs.function(arguments, *steps))
        BufferizePass().apply(make_context(), module)
        return Signature.recorded(functions_of(module)["f"]).workspace_bytes

    assert workspace(130) == workspace(10)


def test_the_vendors_row_operators_are_not_faster():
    """On every fourth published row; `python -m calibration.row_operators` has them all."""
    ratios = [modelled_us(row) / row.time_us for row in load_published()[::4]]
    assert np.exp(np.log(ratios).mean()) <= 1.1
