"""Atomic writes to GM: what they compute on every engine, and what they race with."""

import numpy as np
import pytest

from ascend_dialect import CompileError, KernelError
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from support.kernels import fault_of, kernel
from support.reference import DTYPES
from support.vector_reference import random_bits

ALL = "ascend.pipe_barrier ALL"
COMBINE = {"add": np.add, "max": np.maximum, "min": np.minimum}
ENGINES = [Interpreter, NativeEngine, lambda module: Interpreter(lower(module))]


def launched(engine, module, *arrays, blocks=1):
    """The last array, after a launch on a copy of it."""
    result = arrays[-1].copy()
    engine(module).launch("f", *arrays[:-1], result, blocks=blocks)
    return result


def assert_same(got, want):
    """Bit for bit, but for the payloads of NaNs."""
    bits = f"u{got.itemsize}"
    with np.errstate(invalid="ignore"):
        assert ((got.view(bits) == want.view(bits)) | (got != got) & (want != want)).all()


@pytest.mark.parametrize("element", ["i8", "i16", "i32", "f16", "bf16", "f32"])
def test_each_mode_combines_with_what_gm_holds(element):
    dtype, rng = np.dtype(DTYPES[element]), np.random.default_rng(1)
    x, y = random_bits(rng, 256, dtype), random_bits(rng, 1024, dtype)
    size, c0, want = dtype.itemsize, 32 // dtype.itemsize, y.copy()
    lines = [f"%a = ascend.alloc at 0 : ub<256x{element}>"]
    lines += [f"ascend.data_copy %a, %x blocks = {8 * size}", ALL]
    for at, (name, combine) in zip((3, 341, 682), COMBINE.items()):
        lines += [
            f"ascend.data_copy atomic_{name} %y[{at}], %a count = 2, blocks = 1, dst_gap = 1",
            f"ascend.data_copy_pad atomic_{name} %y[{at + 200}], %a "
            f"count = 2, bytes = {5 * size}, dst_gap = {size}",
        ]
        for to, source, n in ((0, 0, c0), (2 * c0, c0, c0), (200, 0, 5), (206, c0, 5)):
            part = want[at + to : at + to + n]
            with np.errstate(all="ignore"):
                part[:] = combine(part, x[source : source + n])
    module = kernel(f"%x: memref<256x{element}>, %y: memref<1024x{element}>", "\n".join(lines))
    for engine in ENGINES:
        assert_same(launched(engine, module, x, y), want)


def summing(*writes, memory="ub", kind="vector", **attributes):
    """Each block stages its own 64 values of %x, and then runs `writes`."""
    body = f"""%a = ascend.alloc at 0 : {memory}<64xi32>
        %block = ascend.block_idx
        %at = arith.muli %block, %c64 : index
        ascend.data_copy %a, %x[%at] blocks = 8
        {ALL}\n"""
    arguments = "%x: memref<4096xi32>, %y: memref<64xi32>"
    return kernel(arguments, body + "\n".join(writes), kind, **attributes)


def write(mode=""):
    return f"ascend.data_copy {mode} %y, %a blocks = 8"


X = random_bits(np.random.default_rng(2), 4096, np.int32)
Y = random_bits(np.random.default_rng(3), 64, np.int32)
ADD = write("atomic_add")


@pytest.mark.parametrize(("memory", "kind"), [("ub", "vector"), ("l1", "cube")])
def test_atomics_of_one_kind_need_no_order(memory, kind):
    module = summing(ADD, ADD, memory=memory, kind=kind)
    want = Y + 2 * X.reshape(64, 64).sum(0, dtype=np.int32)
    for engine in ENGINES[:2]:
        assert_same(launched(engine, module, X, Y, blocks=64), want)


def test_no_update_is_lost_between_threads():
    module = summing("scf.for %i = %c0 to %c2000 step %c1 {", ADD, "}")
    got = launched(lambda m: NativeEngine(m, threads=4), module, X, Y, blocks=64)
    assert_same(got, Y + 2000 * X.reshape(64, 64).sum(0, dtype=np.int32))


def test_an_array_that_is_not_aligned_is_refused_and_does_not_end_the_process():
    y = np.zeros(257, np.uint8)[1:]
    with pytest.raises(KernelError, match="multiple of 4"):
        NativeEngine(summing(ADD)).launch("f", X, y, blocks=1)


@pytest.mark.parametrize(
    "other", [write(), write("atomic_max"), "ascend.data_copy %b, %y blocks = 8"]
)
@pytest.mark.parametrize("order", [1, -1])
def test_an_atomic_races_with_every_other_access(other, order):
    first, second = (ADD, other)[::order]
    spare = "%b = ascend.alloc at 256 : ub<64xi32>"
    launched(Interpreter, summing(spare, first, ALL, second), X, Y)
    for between, blocks in ("", 1), (ALL, 2):
        with pytest.raises(KernelError, match=r"(?s)race on %y.*atomic (add|max) of i32|in either"):
            launched(Interpreter, summing(spare, first, between, second), X, Y, blocks=blocks)


def test_nothing_clears_an_output():
    assert "an output starts undefined" in fault_of(summing(ADD), X, kind="uninitialized")


@pytest.mark.parametrize(("second", "barriers"), [(ADD, 0), (write("atomic_min"), 1), (write(), 1)])
def test_inserted_sync_orders_only_what_does_not_commute(second, barriers):
    module = lower(summing(ADD, second, in_order="unit"), "instructions")
    assert str(module).count("pipe_barrier MTE3") == barriers
    launched(Interpreter, module, X, Y)


def test_an_atomic_write_is_modelled_as_a_copy():
    atomic, plain = (profile(summing(op), "f").time_us for op in (ADD, write()))
    assert atomic == plain


@pytest.mark.parametrize(
    ("line", "element", "message"),
    [
        ("atomic_add %a, %y", "f32", "atomic_add is for writes to GM, but dst is in UB"),
        ("atomic_add atomic_max %y, %a", "f32", "choose one of atomic_add and atomic_max"),
        ("atomic_min %y, %a", "ui32", "with atomic_min, dst"),
    ],
)
def test_what_the_hardware_lacks_is_refused(line, element, message):
    body = f"%a = ascend.alloc : ub<64x{element}>\nascend.data_copy {line} blocks = 1"
    with pytest.raises(CompileError, match=message):
        kernel(f"%y: memref<64x{element}>", body)


def fixpipe_kernel(modes, source, result):
    """%y takes the product of %x, which is 16x32 for i8 and else 16x16, with its own transpose."""
    accumulator, k = ("i32", 32) if source == "i8" else ("f32", 16)
    body = f"""%l1 = ascend.alloc : l1<{16 * k}x{source}>
        %a = ascend.alloc : l0a<{16 * k}x{source}>
        %b = ascend.alloc : l0b<{16 * k}x{source}>
        %c = ascend.alloc : l0c<256x{accumulator}>
        ascend.data_copy %l1, %x blocks = 16
        ascend.load_data %a, %l1 repeat = 1
        ascend.load_data %b, %l1 repeat = 1
        ascend.mmad %c, %a, %b m = 16, n = 16, k = {k}
        ascend.fixpipe {modes} %y[1], %c m = 13, n = 11, src_stride = 16, dst_stride = 20"""
    arguments = f"%x: memref<{16 * k}x{source}>, %y: memref<320x{result}>"
    return lower(kernel(arguments, body, "cube", in_order="unit"), "instructions"), k


@pytest.mark.parametrize("name", COMBINE)
@pytest.mark.parametrize(
    ("modes", "source", "result"),
    [
        ("", "i8", "i32"),
        ("relu", "f16", "f32"),
        ("F322F16", "f16", "f16"),
        ("F322BF16", "f16", "bf16"),
    ],
)
def test_fixpipe_converts_and_then_combines(name, modes, source, result):
    module, k = fixpipe_kernel(f"{modes} atomic_{name}", source, result)
    rng = np.random.default_rng(4)
    x = rng.integers(-40, 40, (16, k))
    y = rng.uniform(-9000, 9000, 320).astype(DTYPES[result])
    product = np.maximum(x @ x.T, 0) if modes == "relu" else x @ x.T
    want = y.copy()
    tile = want[1:301].reshape(15, 20)[:13, :11]
    for _ in range(2):
        tile[:] = COMBINE[name](tile, product[:13, :11].astype(np.float32).astype(y.dtype))
    for engine in ENGINES:
        assert_same(launched(engine, module, x.astype(DTYPES[source]), y, blocks=2), want)
