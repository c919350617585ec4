"""Reductions and moves in the verifier, the checker, inserted sync and the timing model."""

import re

import numpy as np
import pytest
from xdsl.context import Context

from ascend_dialect import CompileError, KernelError
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.hivm import HivmTarget
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from support.kernels import fault_of, kernel, run

ALL = "ascend.pipe_barrier ALL"
X = np.arange(128, dtype=np.float32)
GATHER = "ascend.vgather %dst, %src, %words count = 8"
COMPACT = "%kept = ascend.gather_mask %dst, %src, %words count = 128"


def program(body, defined=16, sync=ALL, **attributes):
    """Loads `defined` blocks of %src and one of %words, and gives the first block of %dst."""
    lines = f"""%dst = ascend.alloc : ub<16xf32>
        %src = ascend.alloc : ub<128xf32>
        %words = ascend.alloc : ub<16xui32>
        ascend.data_copy %src, %x blocks = {defined}
        ascend.data_copy %words, %w blocks = 1
        {sync}
        {body}
        {sync}
        ascend.data_copy %y, %dst blocks = 1"""
    arguments = "%x: memref<128xf32>, %w: memref<8xui32>, %y: memref<8xf32>"
    return kernel(arguments, lines, **attributes)


def words(*values):
    return np.array([*values, *[0] * (8 - len(values))], np.uint32)


@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
def test_data_that_leads_outside_a_buffer_is_a_fault(engine):
    gather, compact = engine(program(GATHER)), engine(program(COMPACT))
    assert gather.call("f", X, words(508))[0] == 127
    assert compact.call("f", X, words(0xFFFF0000))[0] == 16
    for runner, given, message in (
        (gather, words(0, 512), "512"),
        (gather, words(0xFFFFFFFC), "4294967292"),
        (gather, words(6), "not a multiple of 4"),
        (compact, words(0x1FFFF), "%dst"),
    ):
        with pytest.raises(KernelError, match=message) as caught:
            runner.call("f", X, given)
        assert caught.value.location.line == 8


def test_only_the_gathered_bytes_can_race():
    module = program(f"ascend.data_copy %src[64], %x blocks = 1\n{GATHER}")
    assert run(module, X, words(252, 288))[:2].tolist() == [63, 72]
    assert "ascend.vgather" in fault_of(module, X, words(252, 256, 288), kind="race")


def test_offsets_that_race_are_reported_before_they_are_used():
    module = program(f"ascend.data_copy %words, %w blocks = 1\n{GATHER}")
    fault_of(module, X, words(1 << 20), kind="race")


@pytest.mark.parametrize(
    ("body", "fine", "wrong"),
    [(GATHER, words(252), words(0, 256)), (COMPACT, words(0xFF), words(0x7F, 0, 1))],
)
def test_undefined_elements_are_followed_only_if_chosen(body, fine, wrong):
    module = program(body, defined=8)
    run(module, X, fine)
    report = fault_of(module, X, wrong, kind="uninitialized")
    assert "bytes 256 to 260 of %src" in report and re.search("ascend.v?gather", report)


def test_what_follows_the_kept_elements_is_undefined():
    report = fault_of(program(COMPACT), X, words(0x7F), kind="uninitialized")
    assert "left undefined by ascend.gather_mask" in report


def test_undefined_offsets_are_a_fault():
    module = program("ascend.vgather %dst, %src, %words count = 9")
    assert "an offset comes from bytes of %words" in fault_of(
        module, X, words(), kind="uninitialized"
    )


def test_a_gather_may_not_write_what_it_reads():
    module = program("ascend.vgather %src, %src, %words count = 8")
    assert "dst and src overlap" in fault_of(module, X, words(), kind="race")


@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
def test_compaction_works_in_place(engine):
    body = f"""%kept = ascend.gather_mask %src, %src count = 128, pattern = 2
        {ALL}
        ascend.vcopy %dst, %src[56] count = 8"""
    np.testing.assert_array_equal(engine(program(body)).call("f", X, words()), X[113::2])


@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
def test_reductions_work_in_place(engine):
    body = f"""ascend.pair_reduce_sum %src, %src count = 64, repeat = 2, src_stride = 8
        {ALL}
        ascend.whole_reduce_sum %src, %src count = 8, repeat = 8, src_stride = 1
        {ALL}
        ascend.vcopy %dst, %src count = 8"""
    got = engine(program(body)).call("f", X, words())
    np.testing.assert_array_equal(got, X.reshape(8, 16).sum(axis=1))


def test_a_reduction_may_not_overwrite_what_a_later_repeat_reads():
    fields = "count = 8, repeat = 4, src_stride = 1, dst_stride = 16"
    module = program(f"ascend.whole_reduce_sum %src, %src {fields}")
    assert "dst and src" in fault_of(module, X, words(), kind="race")


def test_a_fold_is_undefined_only_where_its_own_lanes_are():
    body = "ascend.duplicate %dst count = 8\n{}\nascend.block_reduce_max %dst, %src count = {}"
    assert run(program(body.format(ALL, 24), defined=3), X, words())[:4].tolist() == [7, 15, 23, 0]
    report = fault_of(program(body.format(ALL, 25), defined=3), X, words(), kind="uninitialized")
    assert "y[3]" in report and "bytes 96 to 100 of %src" in report


@pytest.mark.parametrize("body", [GATHER, COMPACT])
def test_inserted_sync_covers_whatever_the_data_chooses(body):
    loop = f"""scf.for %i = %c0 to %c2 step %c1 {{
        ascend.data_copy %src[120], %x blocks = 1
        {body}
    }}"""
    module = lower(program(loop, sync="", in_order="unit"), "instructions")
    given = words(*range(480, 512, 4)) if body is GATHER else words(0, 0, 0, 0xFF000000)
    assert "set_flag" in str(module)
    np.testing.assert_array_equal(run(module, X, given), X[:8])


@pytest.mark.parametrize(
    ("instruction", "cycles"),
    [
        ("ascend.whole_reduce_max value_index %a, %b count = 128, repeat = {}", 7),
        ("ascend.block_reduce_sum %a, %b count = 128, repeat = {}", 7),
        ("ascend.pair_reduce_sum %a, %b count = 128, repeat = {}", 1),
        ("ascend.brcb %a, %b repeat = {}", 1),
        ("ascend.vcopy %a, %b count = 128, repeat = {}, dst_stride = 8", 1),
        ("ascend.vgather %a, %b, %words count = 128, repeat = {}", 26),
        ("ascend.vgatherb %a, %b, %words repeat = {}", 3),
        ("%n = ascend.gather_mask %a, %b count = 128, pattern = 1, repeat = {}", 2),
    ],
)
def test_a_repeat_is_modelled_at_the_published_rate(instruction, cycles):
    buffers = "%a = ascend.alloc : ub<8192xf16>\n%b = ascend.alloc : ub<8192xf16>\n"
    buffers += "%words = ascend.alloc : ub<8192xui32>\n"
    short, long = (
        profile(kernel("%x: memref<8xf16>", buffers + instruction.format(n)), "f") for n in (8, 40)
    )
    assert (long.time_us - short.time_us) * long.chip.mhz == pytest.approx(32 * cycles)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("ascend.vgather %dst, %src, %src count = 8", "offsets must be ui32 or i32"),
        ("ascend.vgather %dst, %words, %words count = 8", "src must be f32"),
        ("ascend.vgather %dst, %src, %words count = 8, base = 2", "base = 2 must be a multiple"),
        ("%n = ascend.gather_mask %dst, %src count = 8", "either a buffer of bits or a pattern"),
        (f"{COMPACT}, pattern = 1", "either a buffer of bits or a pattern"),
        ("%n = ascend.gather_mask %dst, %src, %src count = 8", "bits must be ui32 or i32"),
        ("ascend.vtranspose %dst, %src", "dst must be f16, i16 or ui16"),
        ("ascend.create_vec_index %words count = 8, first = 0", "dst must be f16, f32, i16 or"),
        ("ascend.vcopy %dst, %src count = 8, src_stride = 4096", "range, 0 to 4095"),
        ("ascend.pair_reduce_sum %dst, %src count = 65", "range, 0 to 64"),
        ("ascend.whole_reduce_max only_index value_index %dst, %src count = 8", "exclude each"),
    ],
)
def test_the_verifier_refuses(body, message):
    with pytest.raises(CompileError, match=message):
        program(body)


def test_a_block_reduction_needs_its_results_aligned():
    module = program("ascend.block_reduce_sum %dst[4], %src count = 64")
    assert "not a multiple of 32" in fault_of(module, X, words(), kind="alignment")


@pytest.mark.parametrize("body", [GATHER, "ascend.duplicate %dst count = 8, repeat = 2"])
def test_hivm_refuses_at_the_line(body):
    with pytest.raises(CompileError, match=body.split()[0]) as caught:
        HivmTarget().export(Context(), program(body))
    assert caught.value.location.line == 8
