"""Races, on kernels small enough to reason about by hand."""

import re

import numpy as np
import pytest

from ascend_dialect import KernelError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter
from ascend_dialect.runtime.data.inputs import random_inputs
from support import programs
from support.fixes import with_fix
from support.kernels import fault_of, kernel, run

X = np.random.default_rng(0).uniform(-2, 2, 256).astype(np.float16)
XY = "%x: memref<256xf16>, %y: memref<256xf16>"


def flag(event, id=0):
    return f"ascend.set_flag {event}, {id} ascend.wait_flag {event}, {id}"


def doubling(before_add, before_store):
    return kernel(
        XY,
        f"""
        %t = ascend.alloc at 1024 : ub<256xf16>
        ascend.data_copy %t, %x blocks = 16
        {before_add}
        ascend.vadd %t, %t, %t count = 256
        {before_store}
        ascend.data_copy %y, %t blocks = 16
        """,
    )


def test_a_report_names_both_instructions_and_the_flag():
    assert fault_of(doubling("", flag("V_MTE3")), X, kind="race") == (
        "<string>:5:9: error: race on %t: V may read it before MTE2 has written it\n"
        "  note: first written by ascend.data_copy at <string>:3:9, on pipe MTE2 of vector core 0\n"
        "    3 | ascend.data_copy %t, %x blocks = 16\n"
        "  note: then read by ascend.vadd at <string>:5:9, on pipe V of vector core 0\n"
        "    5 | ascend.vadd %t, %t, %t count = 256\n"
        "  note: both touch bytes 1024 to 1536 of UB, in %t\n"
        "  note: fix: add `ascend.set_flag MTE2_V, 0` after line 3, "
        "and `ascend.wait_flag MTE2_V, 0` before line 5"
    )


@pytest.mark.parametrize(
    "order",
    [
        (flag("MTE2_V"), flag("V_MTE3")),
        ("ascend.pipe_barrier ALL",) * 2,
        (flag("MTE2_MTE3") + " " + flag("MTE3_V"), flag("V_MTE2") + " " + flag("MTE2_MTE3")),
        (flag("MTE2_S"), flag("V_S")),
    ],
    ids=["direct", "barrier", "through an idle pipe", "by stalling the scalar unit"],
)
def test_ways_to_order_pipes(order):
    np.testing.assert_array_equal(run(doubling(*order), X), X + X)


@pytest.mark.parametrize(
    "wrong", [flag("V_MTE2"), flag("MTE2_MTE3"), "ascend.pipe_barrier V", flag("S_V")]
)
def test_the_wrong_flag_orders_nothing(wrong):
    assert "MTE2_V" in fault_of(doubling(wrong, flag("V_MTE3")), X, kind="race")


def test_a_flag_set_too_early_orders_nothing_and_its_id_is_not_offered():
    body = """
        %t = ascend.alloc : ub<256xf16>
        ascend.set_flag MTE2_MTE3, 0
        ascend.data_copy %t, %x blocks = 16
        ascend.wait_flag MTE2_MTE3, 0
        ascend.data_copy %y, %t blocks = 16"""
    assert "`ascend.set_flag MTE2_MTE3, 1`" in fault_of(kernel(XY, body), X, kind="race")


def test_without_checks_program_order_gives_the_answer():
    np.testing.assert_array_equal(Interpreter(doubling("", ""), check=False).call("f", X), X + X)


def test_a_race_between_iterations_gives_both_indices():
    body = f"""
        %t = ascend.alloc : ub<64xf16>
        scf.for %at = %c0 to %c256 step %c64 {{
          ascend.data_copy %t, %x[%at] blocks = 4
          {flag("MTE2_MTE3")}
          ascend.data_copy %y[%at], %t blocks = 4
        }}"""
    report = fault_of(kernel(XY, body), X, kind="race")
    assert "MTE2 may overwrite it before MTE3 has read it" in report
    assert "MTE3 of vector core 0 with %at = 0" in report
    assert "MTE2 of vector core 0 with %at = 64" in report
    assert "set_flag MTE3_MTE2, 0` after line 6" in report
    assert "set the flag before the loop" in report


@pytest.mark.parametrize(
    "text",
    [
        programs.matmul(70, 40, 100, clauses="l1 [32, 32, 32] l0 [32, 32, 16] preload"),
        programs.transpose("ND2ND_ONLY", [600, 300], "f32"),
    ],
    ids=["matmul", "transpose"],
)
def test_following_the_reports_repairs_a_kernel_that_has_no_flags(text):
    inputs = random_inputs(Interpreter(parse(text)).signature("f"), {}, 0)
    module = lower(parse(text), "instructions", cores=1)
    lines = [x for x in str(module).splitlines() if not re.search("_flag|_barrier", x)]
    fixes = 0
    while True:
        try:
            result = run(parse("\n".join(lines)), *inputs)
            break
        except KernelError as report:
            assert report.kind == "race" and fixes < 15, report
            lines, fixes = with_fix(lines, report), fixes + 1
    assert fixes >= 3
    np.testing.assert_array_equal(result, run(module, *inputs))


def test_dependent_vector_instructions_need_a_barrier():
    add = flag("MTE2_V") + " ascend.vadd %t, %t, %t count = 256 "
    report = fault_of(doubling(add, flag("V_MTE3")), X, kind="race")
    assert "add `ascend.pipe_barrier V` before line 5" in report
    fixed = doubling(add + "ascend.pipe_barrier V", flag("V_MTE3"))
    np.testing.assert_array_equal(run(fixed, X), X * 4)


@pytest.mark.parametrize(("n", "races"), [(144, True), (160, False)])
def test_only_a_small_mmad_needs_a_barrier(n, races):
    body = f"""
        %a1 = ascend.alloc : l1<4096xf16>
        %a = ascend.alloc : l0a<256xf16>
        %b = ascend.alloc : l0b<4096xf16>
        %sum = ascend.alloc : l0c<4096xf32>
        ascend.init_const %a1 blocks = 256, bits = 0x3C00
        {flag("MTE2_MTE1")}
        ascend.load_data %a, %a1 repeat = 1
        ascend.load_data %b, %a1 repeat = 16
        {flag("MTE1_M")}
        ascend.mmad %sum, %a, %b m = 16, n = {n}, k = 16
        ascend.mmad %sum, %a, %b m = 16, n = {n}, k = 16, init = 0
        {flag("M_FIX")}
        ascend.fixpipe %y, %sum m = 16, n = {n}, src_stride = 16, dst_stride = {n}"""
    module = kernel(f"%y: memref<16x{n}xf32>", body, "cube")
    if races:
        assert "pipe_barrier M" in fault_of(module, kind="race")
    else:
        np.testing.assert_array_equal(run(module), np.full((16, n), 32))


def interleaved(second_start):
    """Each block writes every other run of three elements."""
    body = f"""
        %block = ascend.block_idx
        %at = arith.muli %block, %c{second_start} : index
        %t = ascend.alloc : ub<256xf16>
        ascend.data_copy %t, %x blocks = 16
        {flag("MTE2_MTE3")}
        ascend.data_copy_pad %y[%at], %t count = 16, bytes = 6, dst_gap = 6"""
    return kernel("%x: memref<256xf16>, %y: memref<96xf16>", body, blocks=2)


def test_interleaved_tiles_do_not_race():
    np.testing.assert_array_equal(
        run(interleaved(3), X), np.tile(X.reshape(16, 16)[:, :3], 2).ravel()
    )


def test_cores_that_share_one_element_of_each_row_race():
    report = fault_of(interleaved(2), X, kind="race")
    assert "vector core 0 and vector core 1 may write it in either order" in report
    assert "32 of the bytes 4 to 186 of %y in GM" in report


def test_a_read_by_an_earlier_block_is_not_forgotten_when_a_later_one_reads_too():
    body = f"""
        %block = ascend.block_idx
        %is_last = arith.cmpi eq, %block, %c1 : index
        %t = ascend.alloc : ub<256xf16>
        ascend.data_copy %t, %x blocks = 16
        scf.if %is_last {{
          {flag("MTE2_MTE3")}
          ascend.data_copy %x_ref, %t blocks = 16
        }}"""
    module = kernel("%x: memref<256xf16>, %x_ref: memref<256xf16>", body, blocks=2)
    assert "vector core 1 may overwrite it before vector core 0 has read" in fault_of(
        module, X, kind="race"
    )


def test_simt_threads_race_with_each_other_but_not_with_themselves():
    def copying(step):
        body = f"""
            %thread = ascend.thread_idx
            %at = arith.muli %thread, %c{step} : index
            ascend.thread_copy %y[%at], %x count = 128
            ascend.thread_copy %y[%at], %x[%at] count = 128"""
        return kernel(XY, body, "simt", "950", threads=2)

    np.testing.assert_array_equal(run(copying(128), X), X)
    report = fault_of(copying(127), X, kind="race")
    assert "thread 0 of block 0 and thread 1 of block 0" in report
    assert "bytes 254 to 256" in report


def test_a_launch_is_a_barrier_between_all_cores():
    def half(name, swap):
        return f"""func.func private @{name}(%from: memref<256xf16>, %to: memref<256xf16>)
              attributes {{ascend.kernel = "vector", ascend.blocks = 2}} {{
            %c128 = arith.constant 128 : index
            %block = ascend.block_idx
            %at = arith.muli %block, %c128 : index
            %other = arith.subi %c128, %at : index
            %t = ascend.alloc : memref<128xf16, #ascend.space<ub>>
            ascend.data_copy %t, %from[{"%other" if swap else "%at"}] blocks = 8
            {flag("MTE2_MTE3")}
            ascend.data_copy %to[%at], %t blocks = 8
            return
        }}"""

    host = f"""func.func @f({XY}, %workspace: memref<256xf16>) {{
        ascend.launch @copy(%x, %workspace)
        ascend.launch @swap(%workspace, %y)
        return
    }}"""
    module = parse("\n".join([half("copy", False), half("swap", True), host]))
    np.testing.assert_array_equal(run(module, X), np.roll(X, 128))


def mixed(signal, wait, stride=128):
    """The cube core copies x to the workspace, and each vector core passes half of it on."""
    body = f"""
        %held = ascend.alloc : l1<256xf16>
        %t = ascend.alloc : ub<128xf16>
        ascend.data_copy %held, %x blocks = 16
        {flag("MTE2_MTE3")}
        ascend.data_copy %workspace, %held blocks = 16
        {signal}
        ascend.on_vector_cores %half {{
          %at = arith.muli %half, %c{stride} : index
          {wait}
          ascend.data_copy %t, %workspace[%at] blocks = 8
          {flag("MTE2_MTE3")}
          ascend.data_copy %y[%at], %t blocks = 8
        }}"""
    return kernel(f"{XY}, %workspace: memref<256xf16>", body, "mix")


SIGNAL, WAIT = "ascend.cross_core_set MTE3, 2", "ascend.cross_core_wait 2"


def test_a_cross_core_flag_orders_the_cube_before_both_vector_cores():
    np.testing.assert_array_equal(run(mixed(SIGNAL, WAIT), X), X)


@pytest.mark.parametrize(
    ("module", "kind", "words"),
    [
        (("", ""), "race", "`ascend.cross_core_set MTE3, 0` after line 6"),
        (("ascend.cross_core_set MTE2, 2", WAIT), "race", "before cube core 0 has written"),
        ((SIGNAL, WAIT, 64), "race", "vector core 0 of AI core 0 and vector core 1 of AI core 0"),
        (("", WAIT), "deadlock", "waits for flag 2, which cube core 0 has not set"),
        ((SIGNAL, ""), "race", "vector core 0 of AI core 0 may read it"),
        ((f"{SIGNAL} {SIGNAL}", WAIT), "flag", "still set when the kernel ends"),
        ((f"{SIGNAL} " * 16, WAIT), "flag", "passes its limit of 15"),
    ],
)
def test_faults_between_cores(module, kind, words):
    assert words in fault_of(mixed(*module), X, kind=kind)


def test_the_cube_waits_for_both_vector_cores():
    body = """
        ascend.on_vector_cores %half {
          %is_first = arith.cmpi eq, %half, %c0 : index
          scf.if %is_first { ascend.cross_core_set MTE3, 1 }
        }
        ascend.cross_core_wait 1"""
    report = fault_of(kernel("%x: memref<256xf16>", body, "mix"), X, kind="deadlock")
    assert "which vector core 1 of AI core 0 has not set" in report


def test_slots_of_different_sizes_at_one_address_race_on_their_bytes():
    def loading(second_slot):
        body = f"""
            %source = ascend.alloc at 0 : l1<16384xf16>
            %large = ascend.alloc copies 2 at 0 : l0b<12288xf16>
            %small = ascend.alloc copies 2 at 0 : l0b<8192xf16>
            %ping = ascend.slot %large[{1 - second_slot}]
            %pong = ascend.slot %small[{second_slot}]
            ascend.load_data %ping, %source repeat = 48
            ascend.load_data %pong, %source repeat = 32"""
        return kernel("%x: memref<256xf16>", body, "cube")

    assert run(loading(0), X) == ()
    report = fault_of(loading(1), X, kind="race")
    assert "bytes 16384 to 24576 of L0B, in %small[1]" in report
    assert "%large[0] lies there too" in report


def test_a_gather_written_over_its_own_index_tile_is_reported():
    def gathering(rows_at, barrier=""):
        body = f"""
            %index_ub = ascend.alloc at 0 : ub<8xi32>
            %rows = ascend.alloc at {rows_at} : ub<8x16xf16>
            ascend.data_copy %index_ub, %index blocks = 1
            {flag("MTE2_S")}
            scf.for %i = %c0 to %c8 step %c1 {{
              %value = ascend.get_value %index_ub[%i] {barrier}
              %row = arith.index_cast %value : i32 to index
              %from = arith.muli %row, %c16 : index
              %to = arith.muli %i, %c16 : index
              ascend.data_copy %rows[%to], %x[%from] blocks = 1
              {barrier}
            }}
            {flag("MTE2_MTE3")}
            ascend.data_copy %y, %rows blocks = 8"""
        return kernel("%x: memref<16x16xf16>, %index: memref<8xi32>, %y: memref<8x16xf16>", body)

    table, index = X.reshape(16, 16), np.array([3, 1, 4, 1, 5, 9, 2, 6], np.int32)
    np.testing.assert_array_equal(run(gathering(32), table, index), table[index])
    assert "%index_ub lies there too" in fault_of(gathering(0), table, index, kind="race")
    in_order = gathering(0, "ascend.pipe_barrier ALL")
    assert "overwritten through %rows" in fault_of(in_order, table, index, kind="uninitialized")


@pytest.mark.parametrize(
    ("instruction", "words"),
    [
        ("ascend.trans_data_to_5hd %t, %t repeat = 1", "dst and src overlap"),
        ("ascend.data_copy %t[16], %t blocks = 2", "both touch bytes 1056 to 1088 of UB, in %t"),
        ("ascend.vadd %t[16], %t, %t[16] count = 32", "dst and lhs overlap"),
        ("ascend.vadd %t, %t, %t count = 16, repeat = 2", "writes some bytes twice"),
    ],
)
def test_an_instruction_that_overlaps_itself(instruction, words):
    module = doubling(f"{flag('MTE2_V')} {instruction} ascend.pipe_barrier V", flag("V_MTE3"))
    assert words in fault_of(module, X, kind="race")


def test_a_source_may_interleave_with_its_destination():
    copy = "ascend.data_copy %t[16], %t count = 8, blocks = 1, src_gap = 1, dst_gap = 1"
    module = doubling(f"{flag('MTE2_V')} {copy} ascend.pipe_barrier V", flag("V_MTE3"))
    np.testing.assert_array_equal(run(module, X), np.tile(X.reshape(8, 32)[:, :16], 2).ravel() * 2)


@pytest.mark.parametrize(("scratch_at", "overlaps"), [(1024, False), (992, True), (0, True)])
def test_a_transposes_scratch_must_be_its_own(scratch_at, overlaps):
    source, result = "ub<1x1x16x16xf16, #ascend.layout<NZ>>", "ub<1x16x1x16xf16>"
    body = f"""
        %from = ascend.alloc at 0 : {source}
        %to = ascend.alloc at 512 : {result}
        %scratch = ascend.alloc at {scratch_at} : ub<256xf16>
        ascend.data_copy %from, %x blocks = 16 {flag("MTE2_V")}
        ascend.confusion_transpose NZ2ND_0213, %from into %to, %scratch
            : ({source}) -> ({result}, ub<256xf16>)
        {flag("V_MTE3")} ascend.data_copy %y, %to blocks = 16"""
    if overlaps:
        assert "in %scratch, which it also uses" in fault_of(kernel(XY, body), X, kind="race")
    else:
        np.testing.assert_array_equal(run(kernel(XY, body), X), X)


def test_operators_on_tiles_race_between_cores():
    def adding(step):
        body = f"""
            %block = ascend.block_idx
            %at = arith.muli %block, %c{step} : index
            %from = ascend.slice %x[%at for 128] : memref<128xf16>
            %to = ascend.slice %y[%at for 128] : memref<128xf16>
            ascend.add %from, %from into %to
                : (memref<128xf16>, memref<128xf16>) -> memref<128xf16>"""
        return kernel(XY, body, blocks=2)

    np.testing.assert_array_equal(run(adding(128), X), X + X)
    assert "bytes 240 to 256 of %y" in fault_of(adding(120), X, kind="race")
