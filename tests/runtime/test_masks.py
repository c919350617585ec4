"""Bitwise masks and counter mode, on both engines and at the loops stage."""

import numpy as np
import pytest

from ascend_dialect import CompileError, KernelError, parse
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from support import vector_reference as vector
from support.vector_kernels import assert_equal, in_ub, inputs, run

TOP = 1 << 63
MASKS = [(TOP, TOP), (0x5555555555555555, 0xF0F00FFFFF000001), (0xFFFFFF00FFFFFFF0, 0), (0, 0)]


def at_run_time(name, word):
    """Lines that define %name as `word`, through the block's number, which is 0."""
    signed = word - (word >> 63 << 64)
    return f"""%{name}_k = arith.constant {signed} : index
        %{name} = arith.addi %block, %{name}_k : index\n"""


@pytest.mark.parametrize("is_literal", [True, False])
@pytest.mark.parametrize(("element", "block_stride"), [("i16", 1), ("i16", 2), ("i32", 2)])
def test_a_bitwise_mask_enables_the_same_lanes_of_each_repeat(element, block_stride, is_literal):
    dst, a, b = inputs(element)
    lanes, want, lines = 256 // a.itemsize, dst.copy(), ""
    for number, (low, high) in enumerate(MASKS):
        high, start = high * (lanes > 64), number * 512
        words = (hex(low), hex(high)) if is_literal else (f"%low{number}", f"%high{number}")
        lines += at_run_time(f"low{number}", low) + at_run_time(f"high{number}", high)
        lines += f"""ascend.vsub %dst[{start}], %a, %b count = {lanes}, repeat = 2,
            dst_stride = 16, lhs_stride = 9, rhs_stride = 1, dst_block_stride = {block_stride},
            mask_low = {words[0]}, mask_high = {words[1]}\n"""
        enabled = [lane for lane in range(lanes) if (high << 64 | low) >> lane & 1]
        to, left, right = (
            vector.lanes(a.dtype, lanes, 2, *strides)[:, enabled]
            for strides in ((16, block_stride), (9, 1), (1, 1))
        )
        want[start + to] = a[left] - b[right]
    module = in_ub(lines, element)
    assert str(parse(str(module))) == str(module)
    assert_equal(run(module, dst, a, b), want)
    assert profile(module, "f").time_us > 0


def test_only_enabled_lanes_must_lie_in_the_buffer():
    line = "ascend.vrelu %dst[2040], %a count = 64, mask_low = %word"
    dst, a, b = inputs("i32")
    got = run(in_ub(at_run_time("word", 0x80) + line, "i32"), dst, a, b)
    assert_equal(got, np.append(dst[:-1], [max(a[7], 0)]))
    for engine in Interpreter, NativeEngine:
        with pytest.raises(KernelError, match="bytes"):
            engine(in_ub(at_run_time("word", 0x180) + line, "i32")).call("f", dst, a, b)


@pytest.mark.parametrize(("count", "written"), [(37, "%n"), (259, "%many"), (128, "128")])
def test_counter_mode_spreads_a_total_over_repeats(count, written):
    lines = f"""%seven = arith.constant 7 : index
        %many = arith.muli %n, %seven : index
        ascend.vsub counter %dst, %a, %b count = {written}, repeat = 200,
            dst_stride = 20, lhs_stride = 9, dst_block_stride = 2"""
    dst, a, b = inputs("i32")
    to, left, right = (
        vector.lanes(a.dtype, 64, 5, *strides).ravel()[:count] for strides in ((20, 2), (9,), (0,))
    )
    want = dst.copy()
    want[to] = a[left] - b[right]
    assert_equal(run(in_ub(lines, "i32"), dst, a, b), want)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%dst, %a count = 8, mask_low = 3", "count must be 64, not 8"),
        ("%dst, %a count = 64, mask_high = 1", "beyond the 64 lanes"),
        ("%dst, %a count = 64, mask_low = 0x10000000000000000", "does not fit in 64 bits"),
        ("counter %dst, %a count = 64, mask_low = 1", "takes no bitwise mask"),
    ],
)
def test_what_is_refused(line, message):
    with pytest.raises(CompileError, match=message):
        in_ub(f"ascend.vabs {line}", "f32")
