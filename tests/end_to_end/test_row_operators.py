"""`ascend.map`, the operators made of it, and epilogues, against NumPy on both engines.

`SWEEP=20` runs twenty times as many of the random regions.
"""

import os

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

from ascend_dialect import CompileError, KernelError, parse
from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.hardware.functions import FUNCTIONS
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.lowering import lower
from ascend_dialect.ops.attributes import tensor_type
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.map import MapOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.rows import AddOp, DequantOp, SoftmaxOp
from ascend_dialect.ops.operators.scalars import trace
from ascend_dialect.passes.tiling import tiling_of
from ascend_dialect.runtime import Interpreter, NativeEngine
from ascend_dialect.runtime.interpreter.operators import meaning_of
from ascend_dialect.runtime.validation.compare import compare, tolerances_of
from support import cases, programs, reference

NAMES = {np.dtype(dtype): name for name, dtype in reference.DTYPES.items()}


def type_of(array, dynamic=False):
    shape = [None if dynamic and size != 1 else size for size in array.shape]
    return tensor_type(ELEMENTS[NAMES[array.dtype]], shape)


def program(build, arrays, dynamic=False):
    """The text of `@f`, which returns the results of the op that `build` makes of its arguments."""
    block = Block(arg_types=[type_of(array, dynamic) for array in arrays])
    op = build(*block.args)
    block.add_ops([op, ReturnOp(*op.results)])
    return str(ModuleOp([FuncOp("f", (block.arg_types, op.result_types), Region(block))]))


def runs(source, arrays, chip="910B1", cores=None, native=True):
    """The results on tensors, on tiles, and as instructions under the checker and natively."""
    module = parse(source)
    instructions = lower(module, "instructions", chip, cores)
    engines = [Interpreter(module), Interpreter(parse(str(lower(module, "grid", chip, cores))))]
    engines += [Interpreter(instructions), *([NativeEngine(instructions)] if native else [])]
    for engine in engines:
        results = engine.call("f", *arrays)
        yield results if isinstance(results, tuple | list) else [results]


def assert_close(got, want, rtol, atol=0.0):
    assert got.shape == want.shape
    np.testing.assert_allclose(got.astype(np.float64), want, rtol=rtol, atol=atol)


def random(*specs):
    rng = np.random.default_rng(len(specs))
    return [np.asarray(reference.random(rng, shape, element)) for shape, element in specs]


@pytest.mark.parametrize(
    ("shape", "element", "chip"),
    [
        ((500, 3), "f16", "910B1"),
        ((2, 3, 37, 131), "bf16", "950"),
        ((9, 2500), "f32", "910B1"),
        ((3, 20011), "f16", "910B1"),
        ((70,), "f32", "950"),
        ((5, 1), "f32", "910B1"),
    ],
)
def test_softmax(shape, element, chip):
    cases.softmax(shape, element).check(chip, cores=1)


def test_softmax_after_every_pass():
    cases.softmax((19, 70)).check_every_pass()


def test_one_kernel_takes_rows_of_any_length():
    module = lower(parse(programs.softmax([None, None])), "instructions", cores=1)
    engines = Interpreter(module), NativeEngine(module)
    for shape in [(300, 1), (9, 64), (40, 65), (9, 513), (3, 2049), (3, 17000), (0, 9), (4, 0)]:
        case = cases.softmax(shape)
        for engine in engines:
            case.assert_gives(engine.call("f", *case.arguments))


@pytest.mark.parametrize(
    ("x", "y", "element", "dynamic"),
    [
        ((37, 300), (300,), "f16", False),
        ((3, 1, 33), (2, 1, 70, 1), "i32", True),
        ((), (5, 2100), "bf16", False),
        ((700, 1), (1, 1), "f32", False),
    ],
)
def test_add_broadcasts(x, y, element, dynamic):
    arrays = random((x, element), (y, element))
    for (got,) in runs(program(AddOp, arrays, dynamic), arrays, cores=2):
        assert got.tobytes() == (arrays[0] + arrays[1]).tobytes()


@pytest.mark.parametrize("shape", [(301, 5), (37, 200), (2, 30001), (3, 0)])
def test_reductions_give_one_result_for_each_row(shape):
    def formula(x):
        return x.reduce_sum(), x.reduce_max(), x.reduce_min()

    (x,) = arrays = random((shape, "f32"))
    source = program(lambda x: MapOp([x], formula), arrays)
    for total, largest, least in runs(source, arrays, cores=1):
        assert_close(total, x.sum(-1, np.float64), rtol=1e-5, atol=1e-4)
        np.testing.assert_array_equal(largest, x.max(-1, initial=-np.inf))
        np.testing.assert_array_equal(least, x.min(-1, initial=np.inf))


@pytest.mark.parametrize("shape", [(2, 21, 77), (3, 25000)])
def test_a_norm_with_a_residual(shape):
    """Two full results and one for each row, from operands of every extent."""
    n = shape[-1]

    def formula(x, residual, gamma, gain):
        total = x + residual
        deviation = ((total * total).reduce_sum() / n + 1e-6).sqrt()
        return total / deviation * gamma * gain, total, deviation

    arrays = random((shape, "f16"), (shape, "f16"), ((n,), "f32"), (shape[:-1], "bf16"))
    x, residual, gamma, gain = (array.astype(np.float64) for array in arrays)
    deviation = np.sqrt(((x + residual) ** 2).mean(-1) + 1e-6)
    wanted = (x + residual) * gamma * (gain / deviation)[..., None], x + residual, deviation
    source = program(lambda *inputs: MapOp(inputs, formula, per_row=[3]), arrays)
    for results in runs(source, arrays, cores=1):
        for got, want in zip(results, wanted, strict=True):
            assert_close(got, want, rtol=2**-10, atol=2**-24)


def random_formula(rng, operands):
    """Steps on small integers, which are exact in f32 in any order, and the values to return."""
    steps = []
    for count in range(operands, operands + 6):
        kind = rng.choice(["add", "sub", "max", "min", "abs", "muls", "from", "sum", "top"])
        is_summed = kind == "sum" and any(step[0] == "sum" for step in steps)
        steps.append(("top" if is_summed else kind, *rng.integers(0, count, 2)))
    return steps, [operands + 5, *rng.integers(0, operands + 6, rng.integers(0, 3))]


def followed(steps, returned, values, n=None):
    """On `Scalar`s, or on arrays whose rows broadcast to length `n`."""

    def rows(x):
        return np.broadcast_to(x, (*x.shape[:-1], n))

    on_arrays = n is not None
    meanings = {
        "add": lambda x, y: x + y,
        "sub": lambda x, y: x - y,
        "muls": lambda x, _: 2 * x,
        "from": lambda x, _: 3 - x,
        "max": lambda x, y: np.maximum(x, y) if on_arrays else x.max(y),
        "min": lambda x, y: np.minimum(x, y) if on_arrays else x.min(y),
        "abs": lambda x, _: np.abs(x) if on_arrays else x.abs(),
        "sum": lambda x, _: rows(x).sum(-1, keepdims=True) if on_arrays else x.reduce_sum(),
        "top": lambda x, _: rows(x).max(-1, keepdims=True) if on_arrays else x.reduce_max(),
    }
    values = list(values)
    for kind, first, second in steps:
        values.append(meanings[kind](values[first], values[second]))
    return [values[number] for number in returned]


@pytest.mark.parametrize("seed", range(8 * int(os.environ.get("SWEEP", 1))))
def test_random_regions(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([1, 3, 17, 64, 65, 300, 2100, 19000])
    m = rng.choice([1, 2, 9] if n > 1000 else [1, 9, 67, 300])
    domain = [2, m, n][rng.integers(0, 3) :]
    shapes = [[size if rng.random() < 0.7 else 1 for size in domain] for _ in range(3)]
    shapes[1] = shapes[1][rng.integers(0, len(domain)) :]
    dtypes = [reference.DTYPES[name] for name in rng.choice(["f16", "bf16", "f32"], 3)]
    arrays = [rng.integers(-3, 4, shape).astype(dtype) for shape, dtype in zip(shapes, dtypes)]
    domain = np.broadcast_shapes(*map(tuple, shapes))
    steps, returned = random_formula(rng, 3)
    wanted = followed(steps, returned, [x.astype(np.float64) for x in arrays], domain[-1])

    def build(*inputs):
        return MapOp(inputs, lambda *scalars: followed(steps, returned, scalars))

    source = program(build, arrays, dynamic=seed % 4 == 3)
    for results in runs(source, arrays, ["910B1", "950"][seed % 2], 1, native=seed % 3 == 0):
        for got, want in zip(results, wanted, strict=True):
            got = got if got.ndim == len(domain) else got[..., None]
            with np.errstate(over="ignore"):
                want = np.broadcast_to(want, got.shape).astype(got.dtype)
            np.testing.assert_array_equal(got.astype(np.float64), want.astype(np.float64))


def test_every_function_with_an_upstream_spelling_works_in_a_map():
    rows = [row for row in FUNCTIONS.values() if row.upstream]

    def formula(*operands):
        return [operands[0].apply(row.name, *operands[1 : len(row.parameters)]) for row in rows]

    arrays = [np.abs(x) + 0.1 for x in random(((5, 70), "f32"), ((70,), "f32"))]
    on_tensors, *others = runs(program(lambda *x: MapOp(x, formula), arrays), arrays)
    known = {"add": np.add, "div": np.divide, "max": np.maximum, "exp": np.exp, "ln": np.log}
    for row, got, *later in zip(rows, on_tensors, *others, strict=True):
        assert all(each.tobytes() == got.tobytes() for each in later)
        if row.name in known:
            wide = [x.astype(np.float64) for x in arrays[: len(row.parameters)]]
            assert_close(got, known[row.name](*wide), rtol=2**-22)


def test_a_long_row_is_updated_in_place():
    type = programs.tensor([2, 30000], "f32")
    source = f"""
    func.func @f(%x: {type}) -> ({type} {{ascend.name = "x"}}) {{
      %y = ascend.softmax %x : ({type}) -> {type}
      return %y : {type}
    }}"""
    case = cases.softmax((2, 30000), "f32")
    module = lower(parse(source), "instructions")
    for engine in (Interpreter, NativeEngine):
        case.assert_gives(engine(module).call("f", case.arguments[0].copy()))


@pytest.mark.parametrize(("batch", "dynamic"), [((), False), ((2,), True)])
def test_an_epilogue_takes_operands_of_every_extent(batch, dynamic):
    def formula(product, bias, gain, residual, scale):
        return ((product + bias) * gain).max(0) + residual * scale

    m, n, k = 70, 300, 40
    specs = [(*batch, m, k), (k, n), (n,), (m,), (*batch, m, n), (*batch, 1, 1)]
    arrays = random(*((shape, "f16") for shape in specs))
    a, b, bias, gain, residual, scale = (array.astype(np.float64) for array in arrays)
    want = np.maximum((a @ b + bias) * gain[:, None], 0) + residual * scale

    def build(a, b, *others):
        product = BlockMmadOp(a, b, l1=[48, 272, 32])
        epilogue = trace(formula, [ELEMENTS["f32"]] * 5, per_row=[2])
        return product.with_epilogue(epilogue, others, product.output.type)

    source = program(build, arrays, dynamic)
    assert str(lower(parse(source), "grid")).count("ascend.launch") == 1
    for (got,) in runs(source, arrays, cores=1):
        assert_close(got, want, rtol=2**-10, atol=1e-4)


@pytest.mark.parametrize(("m", "n"), [(37, 50), (37, 1), (1, 50), (1, 1)])
def test_a_matmul_with_two_scales_and_no_region_dequantises(m, n):
    case = cases.quant_matmul(m, n, 64, b="ND")
    source = program(lambda *inputs: BlockMmadOp.on(inputs, type_of(case.expected)), case.arguments)
    assert "epilogue" not in source
    for (got,) in runs(source, case.arguments):
        case.assert_gives(got)


def test_an_undefined_element_spoils_the_sum_of_its_own_row_only():
    source = """
    func.func @k(%x: memref<4x8xf32>, %sums: memref<4xf32>, %workspace: memref<128xi8>)
        attributes {ascend.kernel = "vector"} {
      %copy = ascend.view %workspace : memref<4x8xf32>
      %from = ascend.slice %x[0 for 3, 0 for 8] : memref<3x8xf32>
      %to = ascend.slice %copy[0 for 3, 0 for 8] : memref<3x8xf32>
      ascend.convert_layout %from into %to : (memref<3x8xf32>) -> memref<3x8xf32>
      ascend.map %copy into %sums : (memref<4x8xf32>) -> memref<4xf32> with (%a: f32) {
        %sum = ascend.reduce sum %a : f32
        ascend.yield %sum : f32
      }
      return
    }"""
    x, sums = np.ones((4, 8), np.float32), np.zeros(4, np.float32)
    with pytest.raises(KernelError, match=r"sums\[3\]"):
        Interpreter(parse(source)).launch("k", x, sums, np.zeros(128, np.int8), blocks=1)


def test_constructors_infer_result_types():
    specs = ((4, 8), "i32"), ((8,), "bf16"), ((4,), "bf16"), ((3, 1, 8), "bf16"), ((8, 5), "bf16")
    acc, scale, per_token, x, w = Block(arg_types=map(type_of, random(*specs))).args
    assert str(DequantOp(acc, scale, per_token).output.type) == "tensor<4x8xbf16>"
    assert str(SoftmaxOp(AddOp(x, scale)).output.type) == "tensor<3x1x8xbf16>"
    assert str(BlockMmadOp(x, w).output.type) == "tensor<3x1x5xbf16>"
    assert str(MapOp([x], lambda a: a.reduce_sum()).output.type) == "tensor<3x1xbf16>"
    with pytest.raises(CompileError, match="add: axis 0 is 8 in the first operand, but 4 in"):
        AddOp(scale, per_token)
    with pytest.raises(CompileError, match="Python cannot branch"):
        MapOp([x], lambda a: a if a else -a)


def test_a_map_that_cannot_fit_in_ub_is_refused(monkeypatch):
    monkeypatch.setattr(Chip, "capacity", lambda chip, space: 256)
    source = programs.softmax([4, 100])
    with pytest.raises(CompileError, match="too many operands and live values"):
        lower(parse(source), "grid")


def tolerance(build, arrays):
    function = functions_of(parse(program(build, arrays)))["f"]
    return tolerances_of(function, {})[0]


def test_tolerances_derive_from_the_region():
    (x,) = arrays = random(((4, 1000), "f32"))
    assert tolerance(lambda x: MapOp([x], lambda a: a / a.reduce_max() + 1), arrays).rtol == 0
    softmax, want = tolerance(SoftmaxOp, arrays), reference.softmax(x)
    assert compare(want.astype(np.float32), want, softmax)
    # Every element is far below 1, and yet a small relative error shows.
    assert not compare((want * 1.0001).astype(np.float32), want, softmax)
    # A sum that cancels is judged by the size of its terms.
    total = tolerance(lambda x: MapOp([x], lambda a: a.reduce_sum()), arrays)
    centred = x - x.mean(-1, keepdims=True)
    assert compare(centred.cumsum(-1)[:, -1], centred.sum(-1, np.float64), total)
    assert not compare(centred[:, 1:].sum(-1), centred.sum(-1, np.float64), total)


@pytest.mark.parametrize("kind", [op for op in ASCEND.operations if issubclass(op, Operator)])
def test_every_operator_has_a_meaning_and_a_tiling(kind):
    assert meaning_of(kind)
    assert kind.IS_VIEW or tiling_of(kind)
