"""Constants, calls, loops and hand-written kernels in functions on tensors, against NumPy."""

import os
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, parse
from ascend_dialect.frontends import AscendC
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.ascendc import AscendCTarget
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, NativeEngine, pack, profile
from support import reference
from support.hivm import export
from support.row_programs import at_each_stage, call

EXAMPLES = Path(__file__).parents[2] / "examples"
SWEEP = int(os.environ.get("SWEEP", 1))
COUNTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(4))


def check(source, arrays, wanted, tolerance=1e-5, chip="910B1", everywhere=False):
    """On tensors and under the checker; `everywhere` adds the other stages and the native engine.
    Each stage is read back from its text."""
    module, everywhere = parse(source), everywhere or SWEEP > 1
    engines = [Interpreter(module)]
    for stage in ("grid", "instructions", "loops") if everywhere else ["instructions"]:
        module = parse(str(lower(module, stage, chip, 2)))
        engines.append(Interpreter(module))
    for engine in engines + ([NativeEngine(module)] if everywhere else []):
        for got, want in zip(call(engine, arrays), wanted, strict=True):
            np.testing.assert_allclose(np.asarray(got, np.float64), want, tolerance, tolerance)
    return engines


def floats(*shapes, element="f32"):
    rng = np.random.default_rng(len(shapes))
    return [reference.random(rng, shape, element) for shape in shapes]


def launches(source, **shapes):
    return len(profile(parse(source), "f", shapes=shapes).launches)


WEIGHTS = np.random.default_rng(0).integers(-9, 9, (19, 7)) / 4
CONSTANTS = f"""
func.func @f(%x: tensor<?x19xf32>) -> (tensor<?x7xf32>, tensor<3xi1>, tensor<2x19xf32>) {{
  %w = arith.constant dense<{WEIGHTS.tolist()}> : tensor<19x7xf32>
  %bias = arith.constant dense<0.5> : tensor<7xf32>
  %flags = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %rows = arith.constant dense<[4, 1]> : tensor<2xi32>
  %p = ascend.block_mmad %x, %w : (tensor<?x19xf32>, tensor<19x7xf32>) -> tensor<?x7xf32>
  %y = ascend.add %p, %bias : (tensor<?x7xf32>, tensor<7xf32>) -> tensor<?x7xf32>
  %g = ascend.gather %x, %rows : (tensor<?x19xf32>, tensor<2xi32>) -> tensor<2x19xf32>
  return %y, %flags, %g : tensor<?x7xf32>, tensor<3xi1>, tensor<2x19xf32>
}}"""


@pytest.mark.parametrize("chip", ["910B1", "950"])
def test_constants_are_operands_and_results(chip):
    (x,) = floats((5, 19))
    check(
        CONSTANTS,
        [x],
        [x @ WEIGHTS + 0.5, [1, 0, 1], x[[4, 1]]],
        chip=chip,
        everywhere=chip == "950",
    )


CALLS = """
!t = tensor<?x5xf32>
func.func @f(%x: !t, %y: !t) -> (!t, !t) {
  %a = func.call @twice(%x, %y) : (!t, !t) -> !t
  %b:2 = func.call @step(%a, %x) : (!t, !t) -> (!t, !t)
  return %b#0, %b#1 : !t, !t
}
func.func private @twice(%x: !t, %y: !t) -> !t {
  %a:2 = func.call @step(%x, %y) : (!t, !t) -> (!t, !t)
  %b:2 = func.call @step(%a#0, %a#1) : (!t, !t) -> (!t, !t)
  return %b#1 : !t
}
func.func private @step(%x: !t, %y: !t) -> (!t, !t) {
  %z = arith.subf %x, %y : !t
  return %y, %z : !t, !t
}"""


def test_calls_are_fused_with_their_callers():
    x, y = floats((3, 5), (3, 5))
    engines = check(CALLS, [x, y], [x, 2 * y - 2 * x])
    assert engines[0].entries == ["f"]
    assert launches(CALLS, x=(3, 5)) == 2


def looping(body, results="%r#0, %r#1", stop="%c3", before="", after="", type="tensor<?x?xf32>"):
    return f"""
    !t = {type}
    func.func @f(%x: !t, %y: !t) -> (!t, !t) {{
      {COUNTS}
      %n = tensor.dim %x, %c0 : !t
      {before}
      %r:2 = scf.for %i = %c0 to {stop} step %c1 iter_args(%a = %x, %b = %y) -> (!t, !t) {{
        {body}
      }}
      {after}
      return {results} : !t, !t
    }}"""


BODIES = {
    "swap": ("scf.yield %b, %a : !t, !t", lambda a, b, x: (b, a)),
    "fibonacci": (
        "%s = arith.addf %a, %b : !t\n scf.yield %s, %a : !t, !t",
        lambda a, b, x: (a + b, a),
    ),
    "yielded twice": (
        "%s = arith.mulf %a, %x : !t\n scf.yield %s, %s : !t, !t",
        lambda a, b, x: (a * x, a * x),
    ),
    "from outside": ("scf.yield %x, %b : !t, !t", lambda a, b, x: (x, b)),
    "read late": (
        """%p = ascend.block_mmad %b, %x : (!t, !t) -> !t
        %q = ascend.block_mmad %a, %p : (!t, !t) -> !t
        %s = ascend.softmax %q : (!t) -> !t
        scf.yield %p, %s : !t, !t""",
        lambda a, b, x: (b @ x, reference.softmax(a @ (b @ x))),
    ),
    "nested": (
        """%s = scf.for %j = %c1 to %n step %c2 iter_args(%u = %a) -> (!t) {
          %v = arith.addf %u, %b : !t
          scf.yield %v : !t
        }
        scf.yield %b, %s : !t, !t""",
        lambda a, b, x: (b, a + 2 * b),
    ),
}


@pytest.mark.parametrize("name", BODIES)
def test_a_loop_carries_tensors(name):
    body, step = BODIES[name]
    x, y = floats((5, 5), (5, 5))
    a, b = x, y
    for _ in range(3):
        a, b = step(a, b, x)
    check(looping(body), [x, y], [a, b], 1e-4, everywhere=name == "nested")


LAYERS = looping(
    """%p = ascend.block_mmad %a, %w : (!t, !t) -> !t
    %q = ascend.block_mmad %p, %y : (!t, !t) -> !t
    %s = ascend.softmax %q : (!t) -> !t
    scf.yield %s, %b : !t, !t""",
    "%r#0, %z",
    stop="%trips",
    before="""%w = math.tanh %y : !t
    %m = tensor.dim %w, %c1 : !t
    %trips = arith.subi %n, %m : index""",
    after="%z = arith.negf %y : !t",
)


@pytest.mark.parametrize("rows", [5, 11])
def test_the_sizes_decide_the_trips(rows):
    x, y = floats((rows, 7), (7, 7))
    want = x
    for _ in range(rows - 7):
        want = reference.softmax(want @ np.tanh(y) @ y)
    check(LAYERS, [x, y], [want, -y], 1e-4)


def test_each_trip_takes_its_own_slice_of_the_weights():
    source = f"""
    !t = tensor<?x7xf32>
    func.func @f(%x: !t, %weights: tensor<3x7x7xf32>) -> !t {{
      {COUNTS}
      %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %x) -> (!t) {{
        %w = tensor.extract_slice %weights[%i, 0, 0] [1, 7, 7] [1, 1, 1]
            : tensor<3x7x7xf32> to tensor<7x7xf32>
        %b = ascend.block_mmad %a, %w : (!t, tensor<7x7xf32>) -> !t
        scf.yield %b : !t
      }}
      return %r : !t
    }}"""
    x, w = floats((5, 7), (3, 7, 7))
    for (got,) in at_each_stage(source, [x, w], native=False):
        np.testing.assert_allclose(got, x @ w[0] @ w[1] @ w[2], 1e-4, 1e-4)


def test_each_trip_is_timed():
    counts = [launches(LAYERS, x=(rows, 7), y=(7, 7)) for rows in (7, 11)]
    assert counts[1] - counts[0] == 4 * 3


def test_a_loop_leaves_the_padding_of_a_result_zero():
    body = "%s = math.exp %a : !t\n scf.yield %s, %b : !t, !t"
    source = looping(body, stop="%c1", type="tensor<5x3xf32, #ascend.layout<NZ>>")
    x, y = floats((5, 3), (5, 3))
    result = Interpreter(lower(parse(source), "instructions")).call(
        "f", pack(x, "NZ"), pack(y, "NZ")
    )[0]
    np.testing.assert_allclose(np.asarray(result), np.exp(x), 1e-5)
    assert np.count_nonzero(result.data) == x.size


def test_an_assertion_on_sizes_is_checked_at_each_call():
    claim = """%is_few = arith.cmpi slt, %n, %c3 : index
    cf.assert %is_few, "at most two rows\""""
    x, y = floats((2, 5), (3, 5))
    module = parse(looping("scf.yield %a, %b : !t, !t", before=claim))
    for engine in map(Interpreter, (module, lower(module, "grid"))):
        np.testing.assert_array_equal(engine.call("f", x, y)[1], y)
        with pytest.raises(InputError, match="at most two rows"):
            engine.call("f", y, x)


def test_a_trip_must_keep_the_shapes():
    engine = Interpreter(parse(looping(BODIES["swap"][0])))
    with pytest.raises(InputError, match="axis 0 is 2 in what a trip takes, but 3 in what it"):
        engine.call("f", *floats((2, 5), (3, 5)))


def around_kernel(call="@add(%e, %y) : (!t, !t) -> !t"):
    return f"""{(EXAMPLES / "race_fixed.mlir").read_text()}
    !t = tensor<8x2048xf16>
    func.func @f(%x: !t, %y: !t, %unused: tensor<?xf32>) -> !t {{
      %e = math.absf %x : !t
      %z = ascend.call_kernel {call}
      %r = arith.mulf %z, %e : !t
      return %r : !t
    }}"""


def test_a_kernel_is_called_between_operators():
    x, y = floats((8, 2048), (8, 2048), element="f16")
    arrays = [x, y, np.ones(3, np.float32)]
    for engine in check(around_kernel(), arrays, [(abs(x) + y) * abs(x)], 2**-9):
        assert engine.plan("f", *arrays).launches[1].kernel == "add"
    assert launches(around_kernel(), unused=(3,)) == 3


def test_a_kernel_with_a_tiling_function_is_called_on_any_size():
    square = """func.func @square(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = arith.mulf %x, %x : tensor<?xf32>
      return %y : tensor<?xf32>
    }"""
    head = str(lower(parse(square), "instructions", cores=2)).rstrip().removesuffix("}")
    source = f"""{head}
      func.func @f(%x: tensor<?x3xf32>) -> tensor<?xf32> {{
        %flat = ascend.reshape %x : (tensor<?x3xf32>) -> tensor<?xf32>
        %c0 = arith.constant 0 : index
        %n = tensor.dim %flat, %c0 : tensor<?xf32>
        %y = ascend.call_kernel @square_kernel(%flat) sizes(%n) shape(%n)
            : (tensor<?xf32>) -> tensor<?xf32>
        return %y : tensor<?xf32>
      }}
    }}"""
    (x,) = floats((37, 3))
    for engine in check(source, [x], [(x * x).ravel()], everywhere=True):
        assert list(engine.plan("f", x).launches[0].tiling_fields.values()) == [111]


def test_a_kernel_that_updates_in_place_leaves_its_operand_alone():
    source = """
    func.func @double(%x: memref<64xf32>, %x_ref: memref<64xf32>, %workspace: memref<64xf32>)
        attributes {ascend.kernel = "vector", ascend.in_order} {
      %ub = ascend.alloc : memref<64xf32, #ascend.space<ub>>
      ascend.copy %ub, %x_ref
      ascend.copy %workspace, %ub
      ascend.copy %ub, %workspace
      ascend.vadd %ub, %ub, %ub count = 64
      ascend.copy %x_ref, %ub
      return
    }
    !t = tensor<64xf32>
    func.func @f(%x: !t) -> !t {
      %y = ascend.call_kernel @double(%x) : (!t) -> !t
      %z = arith.addf %y, %x : !t
      return %z : !t
    }"""
    (x,) = floats((64,))
    check(source, [x], [3 * x])


RECURSIVE = """func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = func.call @f(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}"""
READS_COUNTER = "%j = arith.addi %i, %i : index\n scf.yield %a, %b : !t, !t"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (RECURSIVE, "@f would call itself"),
        (
            RECURSIVE.replace("call @f", "call @g")
            + "func.func private @g(tensor<4xf32>) -> tensor<4xf32>",
            "@g has no body",
        ),
        ("%a = tensor.empty() : tensor<8xf32>", "'tensor.empty' is outside any function"),
        (looping(READS_COUNTER, stop="%n"), "reads its counter needs constant bounds"),
        (
            looping(READS_COUNTER, stop="%many", before="%many = arith.constant 99999 : index"),
            "takes its function over 20000 ops",
        ),
        (looping(BODIES["swap"][0]).replace("step %c1", "step %c0"), "the step must be above 0"),
        (around_kernel("@ad(%e, %y) : (!t, !t) -> !t"), "did you mean 'add'"),
        (around_kernel("@add(%e) : (!t) -> !t"), r"the kernel has 2 inputs \(x, y\), not 1"),
        (
            around_kernel("@add(%e, %unused) : (!t, tensor<?xf32>) -> !t"),
            r"'y' is memref<8x2048xf16>, which cannot hold tensor<\?xf32>",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_what_cannot_run_is_refused_at_its_line(source, message):
    with pytest.raises(CompileError, match=message) as caught:
        lower(parse(source), "grid")
    assert caught.value.location is not None


EVERYTHING = """
!t = tensor<64xf32>
func.func private @double(%x: memref<64xf32>, %y: memref<64xf32>)
    attributes {ascend.kernel = "vector", ascend.in_order} {
  %ub = ascend.alloc : memref<64xf32, #ascend.space<ub>>
  ascend.copy %ub, %x
  ascend.vadd %ub, %ub, %ub count = 64
  ascend.copy %y, %ub
  return
}
func.func private @step(%x: !t) -> !t {
  %ramp = arith.constant dense<RAMP> : !t
  %y = ascend.call_kernel @double(%x) : (!t) -> !t
  %z = arith.addf %y, %ramp : !t
  return %z : !t
}
func.func @f(%x: !t, %trips: tensor<?xf32>) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %trips, %c0 : tensor<?xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> (!t) {
    %b = func.call @step(%a) : (!t) -> !t
    scf.yield %b : !t
  }
  return %r : !t
}""".replace("RAMP", str(np.arange(64.0).tolist()))


def test_all_of_them_read_back_from_ascend_c(tmp_path, monkeypatch):
    x, trips = floats((64,), (3,))
    monkeypatch.chdir(tmp_path)
    Path("input").mkdir()
    x.tofile("input/x.bin")
    trips.tofile("input/trips.bin")
    with open("program.asc", "w", encoding="utf-8") as file:
        AscendCTarget().emit(make_context(), parse(EVERYTHING), file)
    AscendC("program.asc", auto_sync=False).run("3")
    got = np.fromfile("output/r.bin", np.float32)
    np.testing.assert_allclose(got, 8 * x + 7 * np.arange(64), 1e-5, 1e-5)


def test_hivm_refuses_a_constant_at_its_line():
    with pytest.raises(CompileError, match="a constant tensor") as caught:
        export(parse(CONSTANTS))
    assert "arith.constant" in caught.value.location.text
