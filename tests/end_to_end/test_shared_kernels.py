"""Operators that differ only in their buffers share a kernel, so deep models stay small."""

import numpy as np
import pytest

from ascend_dialect import InputError, KernelError, parse
from ascend_dialect.interface.contract import kernels_of
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from support import reference
from support.hivm import HivmEngine
from support.programs import function, tensor
from support.round_trip import assert_round_trip, emit

pytestmark = pytest.mark.long


def layers(count, rows=None, width=16, hidden=32):
    """Layers of matmul, matmul and add, each from a module of its own."""
    x, h = tensor([rows, width], "f16"), tensor([rows, hidden], "f16")
    arguments, steps = {"x0": x}, []
    for n in range(count):
        arguments[f"up{n}"] = tensor([width, hidden], "f16")
        arguments[f"down{n}"] = tensor([hidden, width], "f16")
        up, down = (f'{{ascend.origin = "layers.{n}.{name}"}}' for name in ("up", "down"))
        steps += [
            (f"h{n}", "block_mmad", [f"x{n}", f"up{n}"], up, h),
            (f"y{n}", "block_mmad", [f"h{n}", f"down{n}"], down, x),
            (f"x{n + 1}", "add", [f"y{n}", f"x{n}"], "", x),
        ]
    return function(arguments, *steps)


def layer_arguments(count, rows, width=16, hidden=32):
    rng = np.random.default_rng(count)
    shapes = [(width, hidden), (hidden, width)] * count
    weights = [(rng.standard_normal(shape) / 24).astype(np.float16) for shape in shapes]
    return [rng.standard_normal((rows, width)).astype(np.float16), *weights]


def assert_layers(got, x, *weights):
    x = x.astype(np.float64)
    for up, down in zip(weights[::2], weights[1::2]):
        x = x + x @ up.astype(np.float64) @ down.astype(np.float64)
    np.testing.assert_allclose(got, x, atol=2**-10 * len(weights) ** 0.5 * np.abs(x).max())


def kernel_names(module):
    return [kernel.sym_name.data for kernel in kernels_of(module)]


def both(first, second, header, results):
    """A function that returns %p and %q."""
    return parse(f"""func.func @f({header}) -> ({results}) {{
  %p = {first}
  %q = {second}
  return %p, %q : {results}
}}""")


def test_130_layers_run_with_the_kernels_and_the_workspace_of_3():
    deep, shallow = (lower(parse(layers(n)), "grid") for n in (130, 3))
    assert kernel_names(deep) == kernel_names(shallow) == ["f_block_mmad", "f_block_mmad1"]
    plans = [Interpreter(x).plan("f", shapes={"x0": (1000, 16)}) for x in (deep, shallow)]
    assert [len(plan.launches) for plan in plans] == [260, 6]
    assert plans[0].workspace_bytes == plans[1].workspace_bytes
    arguments = layer_arguments(130, 5)
    assert_layers(NativeEngine(deep).call("f", *arguments), *arguments)


def test_36_wide_layers_read_back_at_the_loops_stage():
    text = str(lower(parse(layers(36, width=768, hidden=3072))))
    assert len(text) < 1 << 20
    assert len(kernel_names(parse(text))) == 2


def test_1100_unused_adds_are_dropped():
    type = tensor([None, 8], "f32")
    steps = [(f"x{n + 1}", "add", [f"x{n}", "x0"], "", type) for n in range(1100)]
    module = lower(
        parse(function({"x0": type}, *steps, ("y", "add", ["x0"] * 2, "", type))), "grid"
    )
    x = reference.random(np.random.default_rng(0), (3, 8), "f32")
    np.testing.assert_array_equal(Interpreter(module).call("f", x), x + x)
    assert len(Interpreter(module).plan("f", x).launches) == 1


def test_shared_kernels_pass_the_checker_and_both_exports(tmp_path):
    module, arguments = parse(layers(3, 19)), layer_arguments(3, 19)
    assert_layers(assert_round_trip(lower(module, "instructions", cores=2), arguments), *arguments)
    exported = HivmEngine(module)
    assert (len(exported.kernels), len(exported.hosts["f"]["launches"])) == (3, 9)
    assert_layers(exported.call("f", *arguments), *arguments)
    emit(module, project=str(tmp_path / "project"))
    sources = [path.read_text() for path in sorted(tmp_path.glob("project/op_kernel/*.cpp"))]
    assert len(sources) == 2
    assert sorted("steps 1, 3, 5 of 6" in source for source in sources) == [False, True]


def test_each_launch_gives_its_own_sizes():
    type = "tensor<?x?xf32>"
    ops = (f"ascend.softmax {x} : ({type}) -> {type}" for x in ("%a", "%b"))
    module = lower(
        both(*ops, f"%a: {type}, %b: {type}", f"{type}, {type}"), "instructions", cores=2
    )
    assert kernel_names(module) == ["f_softmax"]
    rng = np.random.default_rng(0)
    inputs = [rng.standard_normal(shape, np.float32) for shape in ((3, 70), (11, 5))]
    for engine in (Interpreter, NativeEngine):
        for got, x in zip(engine(module).call("f", *inputs), inputs, strict=True):
            np.testing.assert_allclose(got, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


def test_the_limits_of_a_kernel_hold_for_each_launch_at_its_own_line():
    table, index = "tensor<?x4xf32>", "tensor<?xi32>"
    ops = (f"ascend.gather %t, {i} : ({table}, {index}) -> {table}" for i in ("%i", "%j"))
    header = f"%t: {table}, %i: {index}, %j: {index}"
    module = lower(both(*ops, header, f"{table}, {table}"), "grid", "950")
    assert len(kernel_names(module)) == 1
    with pytest.raises(InputError) as caught:
        Interpreter(module).plan("f", shapes={"t": (9, 4), "i": (5,), "j": (1 << 33,)})
    assert caught.value.location.line == 3


def scaled(factor):
    return f"""ascend.map %a : (tensor<8xf32>) -> tensor<8xf32> with (%x: f32) {{
      %k = arith.constant {factor} : f32
      %y = arith.mulf %x, %k : f32
      ascend.yield %y : f32
    }}"""


@pytest.mark.parametrize(("first", "second"), [(2.0, 3.0), (0.0, -0.0)])
def test_regions_that_differ_in_a_constant_are_not_shared(first, second):
    type = "tensor<8xf32>"
    module = lower(both(scaled(first), scaled(second), f"%a: {type}", f"{type}, {type}"), "grid")
    assert len(kernel_names(module)) == 2
    a = np.arange(1, 9, dtype=np.float32)
    for got, factor in zip(Interpreter(module).call("f", a), (first, second), strict=True):
        assert got.tobytes() == (a * np.float32(factor)).tobytes()


def test_an_update_in_place_has_a_kernel_of_its_own():
    type = "tensor<40xf32>"
    ops = (f"ascend.add {x}, %c : ({type}, {type}) -> {type}" for x in ("%a", "%b"))
    text = str(both(*ops, ", ".join(f"%{x}: {type}" for x in "abc"), f"{type}, {type}"))
    text = text.replace(f"-> ({type}, {type})", f"-> ({type}, {type} {{ascend.in_place = 1}})", 1)
    assert kernel_names(lower(parse(text), "grid")) == ["f_add", "f_add1"]


def test_each_launch_zeroes_its_own_padding():
    plain, blocked = tensor([5, 7], "f16"), tensor([5, 7], "f16", "NZ")
    ops = (f"ascend.convert_layout {x} : ({plain}) -> {blocked}" for x in ("%a", "%b"))
    module = both(*ops, f"%a: {plain}, %b: {plain}", f"{blocked}, {blocked}")
    lowered = lower(module, "instructions", cores=1)
    inputs = reference.random(np.random.default_rng(0), (2, 5, 7), "f16")
    assert len(Interpreter(lowered).plan("f").launches) == 2 * len(kernel_names(lowered))
    for got, x in zip(Interpreter(lowered).call("f", *inputs), inputs, strict=True):
        np.testing.assert_array_equal(got.data.reshape(16, 16), np.pad(x, [(0, 11), (0, 9)]))


def two_adds():
    type = "tensor<40xf32>"
    return parse(
        f"""func.func @f(%a: {type}, %b: {type}) -> ({type}, {type}) {{
  %p = ascend.add %a, %b {{ascend.origin = "first"}} : ({type}, {type}) -> {type}
  %q = ascend.add %b, %a {{ascend.origin = "second"}} : ({type}, {type}) -> {type}
  return %p, %q : {type}, {type}
}}""",
        "adds.mlir",
    )


def test_a_kernel_can_be_launched_by_the_name_that_it_would_have_had():
    assert kernel_names(lower(two_adds(), "grid", share_kernels=False)) == ["f_add", "f_add1"]
    a, b = reference.random(np.random.default_rng(0), (2, 40), "f32")
    for engine in (Interpreter(lower(two_adds(), "grid")), NativeEngine(two_adds())):
        assert engine.program.kernels == ["f_add"]
        out = np.zeros_like(a)
        engine.launch("f_add1", a, b, out, bytearray(), b"", blocks=1)
        np.testing.assert_array_equal(out, a + b)


def test_reports_lead_to_the_operator_that_was_running():
    module, inputs = lower(two_adds(), "instructions"), np.ones((2, 40), np.float32)
    (engine := Interpreter(module)).call("f", *inputs)
    for result, (line, origin) in enumerate([(2, "first"), (3, "second")]):
        assert f"adds.mlir:{line}:" in engine.writer_of(result, [0])
        assert f"for '{origin}'" in engine.writer_of(result, [0])

    lines = [line for line in str(module).splitlines() if "wait_flag MTE2_V" not in line]
    with pytest.raises(KernelError) as caught:
        Interpreter(parse("\n".join(lines), "edited.mlir")).call("f", *inputs)
    launch = next(number for number, line in enumerate(lines, 1) if "ascend.launch" in line)
    assert "ascend.vadd" in lines[caught.value.location.line - 1]
    assert f"launched at edited.mlir:{launch}:" in str(caught.value)


@pytest.mark.parametrize("rows", [40, 120_000], ids=["within L2", "beyond L2"])
def test_sharing_changes_no_modelled_time(rows):
    module = parse(layers(3, rows, 256, 1024))
    shared, apart = (
        profile(lower(module, "instructions", cores=2, share_kernels=x), "f") for x in (True, False)
    )
    assert [x.time_us for x in shared.launches] == [x.time_us for x in apart.launches]
    assert (shared.bytes_moved, shared.l2_hit_rate) == (apart.bytes_moved, apart.l2_hit_rate)


def test_profile_sums_the_launches_by_kernel():
    result = profile(parse(str(lower(parse(layers(8, 40)), "grid"))), "f")
    assert len({id(launch.traffic) for launch in result.launches}) <= 8
    for kernel in result.kernels:
        own = [launch.time_us for launch in result.launches if launch.name == kernel.name]
        assert (kernel.calls, kernel.time_us) == (8, pytest.approx(sum(own)))
        assert kernel.share == pytest.approx(sum(own) / result.time_us)
    down, up = result.kernels
    assert down.time_us > up.time_us
    assert up.origins == tuple(f"layers.{n}.up" for n in range(8))
    heading, first, second = result.table().splitlines()[-3:]
    assert heading.split() == ["kernel", "kind", "calls", "time", "share", "bottleneck", "from"]
    assert first.split()[:3] == ["@f_block_mmad1", "mix", "8"]
    assert first.endswith("layers.*.down")
    assert second.endswith("layers.*.up")
