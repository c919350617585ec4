"""The table of functions and the steps that use it, on both engines and at the loops stage."""

from typing import ClassVar

import numpy as np
import pytest
from xdsl.irdl import irdl_op_definition

from ascend_dialect import CompileError, KernelError, parse
from ascend_dialect.core.elements import F32
from ascend_dialect.hardware.chips import Pipe, Space, get_chip
from ascend_dialect.hardware.functions import ADD, COPY, FUNCTIONS
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import Field
from ascend_dialect.ops.instructions.steps import AccessKind, Step, Stream
from ascend_dialect.runtime import Interpreter, profile
from ascend_dialect.runtime.interpreter.lanes import evaluate
from support import vector_reference as vector
from support.vector_kernels import ALL, SIZE, assert_equal, in_ub, inputs, run

# The other rows are in test_fused_functions.py.
ROWS = [(name, element.name) for name in vector.FUNCTIONS for element in FUNCTIONS[name].types]


@pytest.mark.parametrize(("name", "element"), ROWS)
def test_each_row_on_each_of_its_types(name, element):
    parameters, count = FUNCTIONS[name].parameters, SIZE - 45
    operands = "%a, %b" if "rhs" in parameters else "%a"
    scalar = ", scalar = -3" if "scalar" in parameters else ""
    module = in_ub(f"ascend.v{name} %dst, {operands} count = {count}{scalar}", element)
    assert str(parse(str(module))) == str(module)
    dst, a, b = inputs(element)
    got = run(module, dst, a, b)
    given = {"lhs": a, "src": a, "rhs": b, "scalar": np.full(SIZE, -3).astype(a.dtype)}
    exact = vector.exactly(name, *(given[parameter][:count] for parameter in parameters))
    assert got[count:].tobytes() == dst[count:].tobytes()
    if name in vector.APPROXIMATE:
        assert vector.units_off(got[:count], exact) <= FUNCTIONS[name].error
    else:
        assert_equal(got[:count], vector.rounded(exact, got.dtype))


@pytest.mark.parametrize("name", vector.APPROXIMATE)
def test_the_stated_error_holds_over_the_whole_range(name):
    rng = np.random.default_rng(0)
    spread = np.arange(0, 1 << 32, 4099, dtype=np.uint32).view(np.float32)
    x = np.concatenate([spread, rng.uniform(-104, 89, 1 << 19), rng.uniform(0.5, 2, 1 << 19)],
                       dtype=np.float32)  # fmt: skip
    row = FUNCTIONS[name]
    assert 0.5 < vector.units_off(evaluate(row, x), vector.exactly(name, x)) <= row.error


def test_zeros_are_ordered_by_their_sign():
    zeros = np.resize(np.array([0.0, 0.0, -0.0, -0.0], np.float32), SIZE)
    others = np.resize(np.array([0.0, -0.0], np.float32), SIZE)
    for name, signs in ("max", [0, 0, 0, 1]), ("min", [0, 1, 1, 1]):
        got = run(in_ub(f"ascend.v{name} %dst, %a, %b count = 4", "f32"), zeros, zeros, others)
        assert list(np.signbit(got[:4])) == signs


@pytest.mark.parametrize(("count", "written"), [(37, "%n"), (37, "37"), (64, "64")])
@pytest.mark.parametrize("element", ["i16", "f32"])
def test_block_strides(element, count, written):
    strides = "dst_stride = 20, lhs_stride = 1, rhs_stride = 3, dst_block_stride = 2"
    line = (
        f"ascend.vsub %dst, %a, %b count = {written}, repeat = 3, {strides}, rhs_block_stride = 0"
    )
    dst, a, b = inputs(element)
    to, left, right = (vector.lanes(a.dtype, count, 3, *s) for s in ((20, 2), (1, 1), (3, 0)))
    want = dst.copy()
    want[to] = vector.rounded(vector.exactly("sub", a[left], b[right]), a.dtype)
    assert_equal(run(in_ub(line, element), dst, a, b), want)


@pytest.mark.parametrize(("source", "result"), [("f16", "f32"), ("f32", "bf16"), ("i32", "f32")])
def test_a_cast_follows_the_lanes_of_the_wider_type(source, result):
    strides = "dst_stride = 30, src_stride = 5, dst_block_stride = 3, src_block_stride = 2"
    module = in_ub(f"ascend.vcast %dst, %a count = %n, repeat = 4, {strides}", source, result)
    dst, a, b = inputs(source, result)
    want = dst.copy()
    want[vector.lanes(dst.dtype, 37, 4, 30, 3)] = vector.rounded(
        a[vector.lanes(a.dtype, 37, 4, 5, 2)], dst.dtype
    )
    assert_equal(run(module, dst, a, b), want)


@pytest.mark.parametrize(
    ("name", "element", "count", "written", "block_stride"),
    [
        ("sum", "f16", 128, "128", 1),
        ("sum", "f32", 37, "%n", 1),
        ("sum", "f16", 37, "%n", 3),
        ("sum", "f32", 1, "1", 1),
        ("max", "f32", 40, "40", 2),
        ("min", "f16", 37, "37", 1),
    ],
)
def test_a_reduction_is_a_tree_over_neighbours(name, element, count, written, block_stride):
    fields = f"repeat = 9, dst_stride = 3, src_stride = 7, src_block_stride = {block_stride}"
    module = in_ub(f"ascend.whole_reduce_{name} %dst[5], %a count = {written}, {fields}", element)
    dst, _, b = inputs(element)
    a = np.random.default_rng(count).normal(0, 100, SIZE).astype(dst.dtype)
    function = {"sum": np.add, "max": np.maximum, "min": np.minimum}[name]
    want = dst.copy()
    rows = a[vector.lanes(a.dtype, count, 9, 7, block_stride)]
    want[5:32:3] = [vector.tree(function, row) for row in rows]
    assert_equal(run(module, dst, a, b), want)


def test_a_reduction_of_nothing_writes_nothing():
    line = "%z = arith.subi %n, %c37 : index\nascend.whole_reduce_sum %dst, %a count = %z"
    dst, a, b = inputs("f32")
    assert run(in_ub(line, "f32"), dst, a, b).tobytes() == dst.tobytes()


def test_a_reduction_of_undefined_data_is_reported():
    lines = f"""%t = ascend.alloc : ub<64xf32>
        ascend.duplicate %t count = 40 {ALL}
        ascend.whole_reduce_max %dst, %t count = 41"""
    with pytest.raises(KernelError, match="%t") as error:
        Interpreter(in_ub(lines, "f32")).call("f", *inputs("f32"))
    assert error.value.kind == "uninitialized"


def test_repeats_accumulate_through_rhs_alone():
    line = "ascend.vsub %dst, {} count = 50, repeat = 6, {}_stride = 8"
    dst, a, b = inputs("i32")
    want = dst.copy()
    for row in a[vector.lanes(a.dtype, 50, 6, 8)]:
        want[:50] = row - want[:50]
    assert_equal(run(in_ub(line.format("%a, %dst", "lhs"), "i32"), dst, a, b), want)
    with pytest.raises(KernelError, match="writes some bytes twice"):
        Interpreter(in_ub(line.format("%dst, %a", "rhs"), "i32")).call("f", dst, a, b)


def test_a_scalar_may_come_from_a_value():
    lines = "%s = ascend.get_value %b[3]\nascend.vmuls %dst, %a count = 2048, scalar = %s"
    dst, a, b = inputs("f16")
    b[3] = 0.3
    want = vector.rounded(vector.exactly("mul", a, b[3:4]), a.dtype)
    assert_equal(run(in_ub(lines, "f16"), dst, a, b), want)


@pytest.mark.parametrize(
    ("element", "written", "printed"),
    [
        ("f32", "0.1", "0.1"),
        ("f16", "0.33333", "0.3333"),
        ("f16", "70000", "inf"),
        ("f32", "-inf", "-inf"),
        ("f32", "-0.0", "-0.0"),
        ("f32", "1.0e-6", "1.0e-06"),
        ("i16", "-7", "-7"),
    ],
)
def test_a_scalar_prints_as_its_shortest_decimal(element, written, printed):
    module = in_ub(f"ascend.vadds %dst, %a count = 8, scalar = {written}", element)
    assert f"scalar = {printed}\n" in str(module)
    assert str(parse(str(module))) == str(module)


@pytest.mark.parametrize(
    ("line", "element", "message"),
    [
        ("vadds %dst, %a count = 8, scalar = 40000", "i16", "scalar = 40000 does not fit in i16"),
        ("vadds %dst, %a count = 8, scalar = %n", "f32", "scalar must be f32, but it is index"),
        ("vexp %dst, %a count = 8", "i32", "dst must be f16 or f32, but it is i32"),
        ("vexp %dst, %a count = 65, repeat = 2", "f32", "exceeds the 64 elements of one repeat"),
        ("vexp %dst, %a count = 8, dst_block_stride = 0", "f32", "range, 1 to 65535"),
        ("whole_reduce_sum %dst, %a count = 65", "f32", "range, 0 to 64"),
        ("whole_reduce_sum %dst, %a count = 8", "i32", "dst must be f16 or f32"),
    ],
)
def test_what_is_refused(line, element, message):
    with pytest.raises(CompileError, match=message):
        in_ub(f"ascend.{line}", element)


def test_a_generic_form_without_the_newer_fields_still_reads():
    types = ", ".join([f"ub<{SIZE}xf32>"] * 3)
    literals = "array<i64: 0, 0, 0, 64, 1, 0, 0, 0>"
    line = f'"ascend.vadd"(%dst, %a, %b) <{{literals = {literals}}}> : ({types}) -> ()'
    assert "ascend.vadd %dst, %a, %b count = 64\n" in str(in_ub(line, "f32"))


def test_a_step_that_reads_its_target_keeps_that_read():
    target, source = Stream(0, (1,)), Stream(1, (1,))
    for is_atomic, kind in (False, AccessKind.ACCUMULATE), (True, AccessKind.ATOMIC):
        read, update = Step((8,), target, (target, source), ADD, is_atomic=is_atomic).accesses()
        assert (read.stream, read.reads, read.writes) == (source, True, False)
        assert (update.stream, update.kind, update.reads, update.writes) == (target, kind, 1, 1)


def test_a_reduction_writes_only_its_results():
    module = in_ub("ascend.whole_reduce_sum %dst, %a count = 64, repeat = 5, src_stride = 8", "f32")
    (op,) = (op for op in module.walk() if "reduce" in op.name)
    assert isinstance(op, Instruction)
    assert [a.end for a in op.accesses(op.fields, get_chip()) if a.writes] == [5]


def test_the_model_takes_each_rate_from_the_table():
    def cycles(line):
        return profile(in_ub(line, "f32"), "f").time_us * get_chip().mhz

    extra = cycles("ascend.vexp %dst, %a count = 2048") - cycles(
        "ascend.vabs %dst, %a count = 2048"
    )
    assert extra == pytest.approx(2048 * F32.size / 256)


@irdl_op_definition
class AddOrCopyOp(Instruction):
    name = "test.add_or_copy"
    OPTIONAL_BUFFERS: ClassVar = ("addend",)
    SPACES: ClassVar = ((Space.UB,) * 2, (Space.UB,) * 3)
    PIPE: ClassVar = Pipe.V
    FIELDS: ClassVar = (Field("count", 4096),)

    def steps(self, values, chip):
        target, *sources = (Stream(number, (1,)) for number in range(len(self.buffers)))
        function = COPY if self.buffer("addend") is None else ADD
        return [Step((values["count"],), target, tuple(sources), function)]


@pytest.mark.parametrize("has_addend", [False, True])
def test_a_new_instruction_needs_only_its_description(monkeypatch, has_addend):
    monkeypatch.setattr(AddOrCopyOp, "name", "ascend.add_or_copy")
    monkeypatch.setattr(ASCEND, "_operations", [*ASCEND.operations, AddOrCopyOp])
    line = f"ascend.add_or_copy %dst, %a{', %b[8]' * has_addend} count = %n"
    module = in_ub(line, "i32")
    assert line in str(module)
    dst, a, b = inputs("i32")
    want = np.concatenate([a[:37] + b[8:45] * has_addend, dst[37:]])
    assert_equal(run(module, dst, a, b), want)
    assert profile(module, "f").time_us > 0
