"""Compare and Select in each mode, the compare-mask register, and Select's scratch."""

from contextlib import nullcontext

import numpy as np
import pytest

from ascend_dialect import CompileError, KernelError
from ascend_dialect.lowering import lower
from ascend_dialect.ops import DuplicateOp, VectorSelectsOp
from ascend_dialect.runtime import Interpreter, Simulator
from support import vector_reference as vector
from support.kernels import kernel
from support.vector_kernels import ALL, Batch, in_ub, inputs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
PREDICATES = {
    "lt": np.less,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": lambda x, y: (x != y) & (x == x) & (y == y),
    "le": np.less_equal,
}


def packed(conditions):
    return np.packbits(conditions.ravel(), bitorder="little")


def test_each_comparison():
    batch = Batch()
    for element in "f16", "f32", "i32":
        a, b = batch.random(element, 512), batch.random(element, 512)
        a[::3], a[::7], lanes = b[::3], 1, 256 // a.itemsize
        lhs, rhs = batch.buffer(element, a), batch.buffer(element, b)
        left, right = (vector.lanes(a.dtype, lanes, 3, *s) for s in ((5, 2), (1, 0)))
        for mode in ["eq"] if element == "i32" else PREDICATES:
            test = PREDICATES[mode]
            dst = batch.buffer("ui8", batch.random("ui8", 64), packed(test(a[:256], 1)))
            batch.add(f"ascend.vcompares {mode} {dst}, {lhs} count = 300, scalar = 1")
            dst = batch.buffer("ui8", batch.random("ui8", 64), packed(test(a[left], b[right])))
            batch.add(f"""ascend.vcompare {mode} {dst}, {lhs}, {rhs} count = %n, repeat = 3,
                lhs_stride = 5, lhs_block_stride = 2, rhs_stride = 1, rhs_block_stride = 0""")
    batch.check()


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_each_form_of_select(element):
    batch = Batch()
    old, a, b = (batch.random(element, 512) for _ in range(3))
    bits, lanes = batch.rng.random(512) < 0.5, 256 // a.itemsize
    mask, lhs, rhs = batch.buffer("ui8", packed(bits)), *(batch.buffer(element, x) for x in (a, b))
    batch.add("%long = arith.addi %n, %c256 : index\n%word = arith.muli %n, %c256 : index")
    strides = "dst_stride = 17, dst_block_stride = 2, lhs_stride = 8, rhs_stride = 8"
    strided = vector.lanes(a.dtype, lanes, 2, 17, 2).ravel()
    under_word = np.add.outer([0, lanes], [8, 10, 13]).ravel()
    masked = f"count = {lanes}, repeat = 2, mask_high = 0, {strides}, mask_low ="
    for mode, fields, lane, places in [
        ("", "count = 301", np.arange(301), np.arange(512)),
        ("", "count = %long", np.arange(293), np.arange(512)),
        ("counter", f"count = {lanes + 9}, {strides}", np.arange(lanes + 9), strided),
        ("", f"{masked} 0x2500", under_word, strided),
        ("", f"{masked} %word", under_word, strided),
    ]:
        for reuse, taken in ("", bits[lane]), ("first_bits", bits[lane % lanes]):
            want = np.resize(old, 1024)
            want[places[lane]] = np.where(taken, a[lane], b[lane])
            dst = batch.buffer(element, np.resize(old, 1024), want)
            batch.add(f"ascend.vselect {mode} {reuse} {dst}, {mask}, {lhs}, {rhs} {fields}")
    dst = batch.buffer(element, old, np.where(bits, a, -np.inf)[:37])
    batch.add(f"ascend.vselects {dst}, {mask}, {lhs} count = %n, scalar = -inf")
    batch.check()


def test_the_compare_mask_register():
    batch = Batch()
    old, a, b = (batch.random("f16", 256) for _ in range(3))
    lhs, rhs, bits = batch.buffer("f16", a), batch.buffer("f16", b), batch.rng.random(128) < 0.5
    batch.add("%register = ascend.alloc : memref<16xui8, #ascend.space<cmpmask>>")
    batch.add(f"ascend.vcompare lt %register, {lhs}, {rhs} count = 128")
    dst = batch.buffer("f16", old, np.where(np.tile((a < b)[:128], 2), a, b))
    batch.add(f"ascend.vselect first_bits {dst}, %register, {lhs}, {rhs} count = 256")
    dst = batch.buffer("ui8", batch.random("ui8", 32), packed((a < b)[:128]))
    batch.add(f"ascend.move_cmp_mask {dst}, %register")
    batch.add(f"ascend.move_cmp_mask %register, {batch.buffer('ui8', packed(bits))}")
    dst = batch.buffer("f16", old, np.where(bits, a[:128], b[:128]))
    batch.add(f"ascend.vselect first_bits {dst}, %register, {lhs}, {rhs} count = 128")
    batch.check()


def test_only_what_a_select_takes_must_be_defined():
    lines = f"""%t = ascend.alloc : ub<64xf32>
        %bits = ascend.alloc : ub<8xui8>
        %zeros = ascend.view %bits : ub<4xi16>
        ascend.duplicate %t count = 37 {ALL}
        {{}} {ALL}
        ascend.vselect %dst, %bits, {{}} count = {{}}"""
    compare, fill = (
        "ascend.vcompare eq %bits, %t, %t count = 64",
        "ascend.duplicate %zeros count = 4",
    )
    dst, a, b = inputs("f32")
    for fine, faulty in [
        ((compare, "%a, %b", 37), (compare, "%a, %b", 38)),
        ((fill, "%t, %a", 64), (fill, "%a, %t", 64)),
    ]:
        got = Interpreter(in_ub(lines.format(*fine), "f32")).call("f", dst, a, b)
        assert got[:37].tobytes() == a[:37].tobytes()
        with pytest.raises(KernelError, match="%t") as error:
            Interpreter(in_ub(lines.format(*faulty), "f32")).call("f", dst, a, b)
        assert error.value.kind == "uninitialized"


def test_select_keeps_the_top_of_ub():
    def selecting(mode, place, count):
        return kernel("", f"""%x = ascend.alloc {place} : ub<{count}xf32>
            %bits = ascend.view %x at 256 : ub<8xui8>
            ascend.vselect {mode} %x, %bits, %x, %x count = 64""")  # fmt: skip

    for mode, count in ("", 184 * 256), ("first_bits", 192 * 256):
        for place in "", "at 0":
            lower(selecting(mode, place, count), to="instructions")
    with pytest.raises(CompileError, match="from byte 188416 on as its scratch"):
        selecting("", "at 32", 184 * 256)
    with pytest.raises(CompileError, match="scratch of a Select"):
        lower(selecting("", "", 184 * 256 + 8), to="instructions")


@pytest.mark.parametrize(
    ("line", "element", "message"),
    [
        ("vcompare %bits, %a, %b count = 64", "f32", "needs one mode"),
        ("vcompare lt %bits, %a, %b count = 64", "i32", "only with eq"),
        ("vcompare lt %dst, %a, %b count = 64", "f32", "dst must be ui8 or i8"),
        ("vcompare lt %register, %a, %b count = 128", "f32", "holds one repeat"),
        ("vselect %dst, %register, %a, %b count = 64", "f32", "use mode first_bits"),
        ("vselect %dst, %bits, %a, %b count = 64", "i32", "rhs must be f16 or f32"),
    ],
)
def test_what_is_refused(line, element, message):
    allocs = """%bits = ascend.alloc : ub<32xui8>
        %register = ascend.alloc : memref<16xui8, #ascend.space<cmpmask>>"""
    with pytest.raises(CompileError, match=message):
        in_ub(f"{allocs}\nascend.{line}", element)


@pytest.mark.parametrize(("address", "is_legal"), [(188416 - 256, True), (188416, False)])
def test_a_simulator_finds_data_in_the_scratch(address, is_legal):
    sim = Simulator()
    floats, bits = sim.operand("f32", "ub"), sim.operand("ui8", "ub")
    fill = sim.prepare(DuplicateOp(floats, count=64))
    select = sim.prepare(VectorSelectsOp(floats, bits, floats, count=64, scalar=0))
    outcome = nullcontext() if is_legal else pytest.raises(KernelError, match="as its scratch")
    with outcome, sim.launch("k", "vector", 1) as launch:
        block = launch.block(0)
        x, mask = block.buffer("x", "ub", 0, 256), block.buffer("mask", "ub", 256, 32)
        fill(block.core, block.buffer("top", "ub", address, 256))
        select(block.core, x, mask, x)


def test_the_register_is_planned_and_synchronised():
    module = kernel("%x: memref<64xf32>, %y: memref<64xf32>", """
        %a = ascend.alloc : ub<64xf32>
        %b = ascend.alloc : ub<64xf32>
        %register = ascend.alloc : memref<16xui8, #ascend.space<cmpmask>>
        ascend.data_copy %a, %x blocks = 8
        ascend.vmuls %b, %a count = 64, scalar = 3
        ascend.vcompare lt %register, %a, %b count = 64
        ascend.vselect first_bits %a, %register, %a, %b count = 64
        ascend.data_copy %y, %a blocks = 8""", in_order="unit")  # fmt: skip
    x = np.random.default_rng(0).normal(size=64).astype(np.float32)
    synchronised = lower(module, to="instructions")
    assert str(synchronised).count("pipe_barrier V") == 2
    np.testing.assert_array_equal(Interpreter(synchronised).call("f", x), np.minimum(x, x * 3))
