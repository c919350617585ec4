"""`call` and `plan`: what they take, what they give, and what they refuse."""

from functools import cache

import numpy as np
import pytest

from ascend_dialect import InputError, KernelError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine, PackedArray, pack
from support import programs, reference

RNG = np.random.default_rng(0)
ENGINES = ["ops", "grid", "instructions", "loops", "native"]


@cache
def lowered(text, stage, chip):
    """Saved and read back, one stage from the last."""
    if stage == "ops":
        return parse(text)
    earlier = lowered(text, ENGINES[ENGINES.index(stage) - 1], chip)
    return parse(str(lower(earlier, stage, chip, cores=2 if chip == "910B1" else None)))


@cache
def engine_for(text, name="ops", chip="910B1"):
    if name == "native":
        return NativeEngine(lowered(text, "loops", chip))
    return Interpreter(lowered(text, name, chip))


ADD = programs.add([None, 24], "f32")
X, Y = reference.random(RNG, (2, 5, 24), "f32")


def memory_mapped(x, folder):
    np.save(folder / "x.npy", x)
    return np.load(folder / "x.npy", mmap_mode="r")


def misaligned(x, _):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize("engine", ["instructions", "loops", "native"])
@pytest.mark.parametrize(
    "disguise",
    [
        lambda x, _: np.asfortranarray(x),
        lambda x, _: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x, _: x.repeat(2, axis=1)[:, ::2],
        lambda x, _: x.astype(">f4"),
        lambda x, _: x.astype(np.float64),
        lambda x, _: x.tolist(),
        lambda x, _: pack(x, "DN"),
        memory_mapped,
        misaligned,
    ],
)
def test_inputs_as_people_hold_them(disguise, engine, tmp_path):
    result = engine_for(ADD, engine).call("f", disguise(X, tmp_path), Y)
    np.testing.assert_array_equal(result, X + Y, strict=True)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("make", [np.empty_like, lambda x: np.empty((24, 10), ">f4").T[::-2]])
def test_out_takes_the_result(make, engine):
    out = make(X)
    assert engine_for(ADD, engine).call("f", X, Y, out=out) is out
    np.testing.assert_array_equal(out, X + Y)


@pytest.mark.parametrize("engine", ENGINES)
def test_empty_tensors(engine):
    assert engine_for(ADD, engine).call("f", X[:0], Y[:0]).shape == (0, 24)


@pytest.mark.parametrize(
    ("arguments", "out", "words"),
    [
        ((X,), None, r"takes 2 arguments \(x, y\), but got 1"),
        ((X, Y[:, :3]), None, r"y must be \?x24, but it is 5x3"),
        ((X, Y[:4]), None, "is 5 in the first operand, but 4 in the second"),
        ((X, Y.astype(np.float64) / 3), None, "f32 cannot hold"),
        ((X, None), None, "y must hold f32"),
        ((X, pack(Y, "NZ")), None, r"pass y.unpack\(\)"),
        ((X, Y), X, "out for z overlaps x"),
        ((X, Y), Y[::-1], "out for z overlaps y"),
        ((X, Y), np.empty((5, 24)), "must be 5x24 float32, but it is 5x24 float64"),
        ((X, Y), np.frombuffer(X.tobytes(), "f4").reshape(5, 24), "read-only"),
        ((X, Y), np.lib.stride_tricks.as_strided(X.copy(), (5, 24), (0, 4)), "broadcast"),
        ((X, Y), (None, None), "has 1 results, but out has 2"),
        ((X, Y), 3, "must be an array"),
        ((np.broadcast_to(X[0], (2**35, 24)),) * 2, None, "of memory, but this machine has"),
        ((np.broadcast_to(X[0], (2**36, 24)),) * 2, None, r"the limit is 2\^40 elements"),
    ],
)
def test_bad_calls(arguments, out, words):
    with pytest.raises(InputError, match=words):
        engine_for(ADD).call("f", *arguments, out=out)


def test_out_may_interleave_with_an_input():
    both = np.stack([X, Y], axis=-1)
    engine_for(ADD).call("f", both[..., 0], Y, out=both[..., 1])
    np.testing.assert_array_equal(both, np.stack([X, X + Y], axis=-1))


@pytest.mark.parametrize("shapes", [{"x": 5}, {"x": (5.5, 24)}, [(5, 24), (5, 24)]])
def test_malformed_shapes(shapes):
    with pytest.raises(InputError, match="shapes must map names to sizes"):
        engine_for(ADD).plan("f", shapes=shapes)


def test_an_empty_result_is_held_to_the_limit_on_sizes():
    engine = engine_for(programs.matmul(None, None, 1, batch=((None,), (None,))))
    a = np.empty((0, 2**31, 1), np.float16)
    with pytest.raises(InputError, match=r"limit is 2\^40"):
        engine.call("f", a, a.swapaxes(1, 2))


def test_a_misspelt_function():
    with pytest.raises(InputError, match="unknown function 'ff'; did you mean 'f'"):
        engine_for(ADD).call("ff", X, Y)


def test_blocked_tensors():
    engine = engine_for(programs.convert_layout([5, 24], "f32", "NZ, 16x16", "ZZ"))
    physical = reference.blocked(X, "NZ, 16x16", np.nan)
    result = engine.call("f", physical)
    assert isinstance(result, PackedArray)
    np.testing.assert_array_equal(result.data, reference.blocked(X, "ZZ"))
    result.data[...] = np.nan
    assert engine.call("f", pack(X, "NZ", (16, 16)), out=result) is result
    np.testing.assert_array_equal(result.data, reference.blocked(X, "ZZ"))
    for wrong in (X, pack(X, "NZ")):
        with pytest.raises(InputError, match=r'pass pack\(x.*, "NZ", \(16, 16\)\)'):
            engine.call("f", wrong)


IN_PLACE = """func.func @f(%x: tensor<5x24xf32>, %y: tensor<5x24xf32>)
    -> (tensor<5x24xf32> {ascend.name = "x"}, tensor<?x2xui64>) {
  %z = ascend.add %x, %y : (tensor<5x24xf32>, tensor<5x24xf32>) -> tensor<5x24xf32>
  %found = ascend.nonzero %z : (tensor<5x24xf32>) -> tensor<?x2xui64>
  return %z, %found : tensor<5x24xf32>, tensor<?x2xui64>
}"""


@pytest.mark.parametrize("engine", ENGINES)
def test_an_update_in_place_and_a_result_sized_by_the_data(engine):
    x, y = X.copy(), np.where(Y > 1, Y, -X)
    total, found = engine_for(IN_PLACE, engine).call("f", x, y)
    np.testing.assert_array_equal(x, X)
    np.testing.assert_array_equal(total, X + y)
    np.testing.assert_array_equal(found, np.argwhere(Y > 1).astype(np.uint64), strict=True)
    assert engine_for(IN_PLACE, engine).signature("f").results[0].name == "x_ref"


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("chip", ["910B1", "950"])
@pytest.mark.parametrize(("element", "bad"), [("i32", -1), ("i32", 8), ("ui32", 2**32 - 1)])
def test_an_index_out_of_range(element, bad, chip, engine):
    table = reference.random(RNG, (8, 16), "f32")
    gather = engine_for(programs.gather(8, 16, 3, index=element), engine, chip)
    np.testing.assert_array_equal(gather.call("f", table, [7, 0, 7]), table[[7, 0, 7]])
    with pytest.raises(KernelError, match=rf"index\[1\] is {bad}, but the table has 8") as caught:
        gather.call("f", table, [7, bad, 9])
    assert caught.value.kind == "index"
    assert "index" in caught.value.location.text


@pytest.mark.parametrize("engine", ["instructions", "native"])
@pytest.mark.parametrize("chip", ["910B1", "950"])
def test_a_row_at_offset_2_to_the_31(chip, engine, tmp_path):
    table = np.memmap(tmp_path / "sparse", np.float16, "w+", shape=(524289, 4096))
    table[524288], table[1] = reference.random(RNG, (2, 4096), "f16")
    index = [524288, 1, 524287]
    result = engine_for(programs.gather(524289, 4096, 3, "f16"), engine, chip).call(
        "f", table, index
    )
    (tmp_path / "sparse").unlink()
    np.testing.assert_array_equal(result, table[index])


MATMUL = programs.matmul(None, 24, None, clauses="l1 [128, 32, 32] l0 [128, 32, 32]")


@pytest.mark.parametrize("engine", ["ops", "grid", "instructions", "native"])
def test_one_matmul_serves_every_size(engine):
    matmul, b = engine_for(MATMUL, engine), reference.random(RNG, (40, 24), "f16")
    for m in (1, 17, 128, 129, 17):
        a = reference.random(RNG, (m, 40), "f16")
        expected = reference.matmul(a, b)
        np.testing.assert_allclose(matmul.call("f", a, b), expected, rtol=1 / 256, atol=1 / 256)
    with pytest.raises(InputError, match="A has 40 columns, but B has 39 rows"):
        matmul.call("f", a, b[:39])


def test_a_plan_is_the_same_at_every_stage():
    plans = [engine_for(MATMUL, name).plan("f", shapes={"a": (300, 40)}) for name in ENGINES[1:]]
    assert plans[1:] == plans[:-1]
    (launch,) = plans[0].launches
    assert (launch.blocks, launch.threads) == (2, None)
    assert {300, 40} <= set(np.frombuffer(launch.tiling_data, "<u4"))
    assert {300, 40} <= set(launch.tiling_fields.values())


@pytest.mark.parametrize("engine", ENGINES)
def test_the_largest_simt_grid(engine):
    text = 'module attributes {ascend.chip = "950"} {' + programs.gather(8, 16, None) + "}"
    gather, table = engine_for(text, engine, "950"), np.zeros((8, 16), np.float32)

    def indices(count):
        return np.broadcast_to(np.uint32(0), count)

    for rows, grid in ((100, (64, 2)), (131073, (65, 2048)), (65535 * 2048, (65535, 2048))):
        (launch,) = gather.plan("f", table, indices(rows)).launches
        assert (launch.blocks, launch.threads) == grid
    with pytest.raises(InputError, match="65535"):
        gather.plan("f", table, indices(65535 * 2048 + 1))


def test_an_engine_keeps_its_own_copy_of_the_module():
    module = parse(ADD)
    engine = Interpreter(module)
    module.body.block.erase_op(module.body.block.first_op)
    np.testing.assert_array_equal(engine.call("f", X, Y), X + Y)
