"""Undefined bytes may be moved and computed with, but may not reach a result."""

import numpy as np
import pytest

from ascend_dialect import InputError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, PackedArray
from ascend_dialect.runtime.data.inputs import random_inputs
from support import programs, reference
from support.kernels import fault_of, kernel, run

RNG = np.random.default_rng(0)
X = reference.random(RNG, 256, "f16")
XY = "%x: memref<256xf16>, %y: memref<256xf16>"
ALL = "ascend.pipe_barrier ALL"


def short_load(stored):
    """Only 200 of 256 elements are loaded, and yet all are added."""
    body = f"""
        %t = ascend.alloc at 0 : ub<256xf16>
        %sum = ascend.alloc at 512 : ub<256xf16>
        ascend.data_copy %t, %x blocks = 13 {ALL}
        ascend.vadd %sum, %t, %t count = 256 {ALL}
        ascend.data_copy_pad %y, %sum bytes = {2 * stored}"""
    return kernel(f"%x: memref<256xf16>, %y: memref<{stored}xf16>", body)


def test_undefined_lanes_are_harmless_until_they_are_stored():
    np.testing.assert_array_equal(run(short_load(208), X), X[:208] * 2)
    assert fault_of(short_load(210), X, kind="uninitialized") == (
        "<string>:5:9: error: result y[208] comes from bytes of %t that nothing has written\n"
        "  note: bytes 416 to 418 of UB, in %t, are read by ascend.vadd at <string>:5:9, "
        "on pipe V of vector core 0\n"
        f"    5 | ascend.vadd %sum, %t, %t count = 256 {ALL}\n"
        "  note: passed on by ascend.data_copy_pad at <string>:6:9, on pipe MTE3 of vector core 0\n"
        "    6 | ascend.data_copy_pad %y, %sum bytes = 420\n"
        "  note: 2 of the 210 elements of y are undefined"
    )


def test_without_checks_unwritten_memory_is_nan():
    result = Interpreter(short_load(210), check=False).call("f", X)
    assert np.isnan(result).nonzero()[0].tolist() == [208, 209]


def test_a_result_must_be_written_in_full():
    body = f"%t = ascend.alloc : ub<256xf16> ascend.data_copy %t, %x blocks = 16 {ALL}"
    module = kernel(XY, f"{body} ascend.data_copy %y, %t blocks = 15")
    assert "result y[240] is never written" in fault_of(module, X, kind="uninitialized")


def test_what_one_block_leaves_on_chip_is_not_there_for_the_next():
    body = f"""
        %block = ascend.block_idx
        %at = arith.muli %block, %c128 : index
        %is_first = arith.cmpi eq, %block, %c0 : index
        %t = ascend.alloc at 0 : ub<128xf16>
        scf.if %is_first {{ ascend.data_copy %t, %x blocks = 8 }} {ALL}
        ascend.data_copy %y[%at], %t blocks = 8"""
    report = fault_of(kernel(XY, body, blocks=2), X, kind="uninitialized")
    assert "y[128] comes from bytes of %t that nothing has written" in report
    assert "vector core 1" in report


def test_the_report_follows_the_undefined_operand_through_a_transpose_and_the_workspace():
    body = f"""
        %good = ascend.alloc : ub<256xf16>
        %bad = ascend.alloc : ub<256xf16>
        %t = ascend.alloc : ub<256xf16>
        ascend.data_copy %good, %x blocks = 16
        ascend.data_copy %bad, %x blocks = 15 {ALL}
        ascend.trans_data_to_5hd %t, %bad repeat = 1 {ALL}
        ascend.data_copy %workspace, %t blocks = 16 {ALL}
        ascend.data_copy %t, %workspace blocks = 16 {ALL}
        ascend.vmul %t, %good, %t count = 256 {ALL}
        ascend.data_copy %y, %t blocks = 16"""
    report = fault_of(kernel(f"{XY}, %workspace: memref<256xf16>", body), X, kind="uninitialized")
    assert report.startswith("<string>:7:9: error: result y[15] comes from bytes of %bad")
    assert "bytes 480 to 482 of %bad in UB" in report
    assert "16 of the 256" in report


@pytest.mark.parametrize("mode", ["pad", ""])
def test_the_filler_of_a_padded_copy_is_defined_only_on_request(mode):
    body = f"""
        %t = ascend.alloc : ub<16xf16>
        ascend.data_copy_pad {mode} %t, %x bytes = 20, left = 2, bits = 0x4000 {ALL}
        ascend.data_copy %y, %t blocks = 1"""
    module = kernel("%x: memref<256xf16>, %y: memref<16xf16>", body)
    if mode:
        np.testing.assert_array_equal(run(module, X), [2, 2, *X[:10], 2, 2, 2, 2])
    else:
        assert "left undefined by ascend.data_copy_pad" in fault_of(module, X, kind="uninitialized")


def test_an_undefined_scalar_is_reported_at_once():
    body = "%t = ascend.alloc : ub<8xi32> %row = ascend.get_value %t[3]"
    report = fault_of(kernel("%x: memref<256xf16>", body), X, kind="uninitialized")
    assert "a scalar comes from bytes of %t that nothing has written" in report
    assert "bytes 12 to 16" in report


def sharing(*ops):
    """%second lies over the upper half of %first."""
    allocs = "%first = ascend.alloc at 0 : ub<256xf16> %second = ascend.alloc at 256 : ub<256xf16>"
    return kernel(XY, f" {ALL}\n".join([allocs, *ops]))


FILL_FIRST, FILL_SECOND = (f"ascend.data_copy %{x}, %x blocks = 16" for x in ("first", "second"))


@pytest.mark.parametrize("between", ["", "ascend.vadd %first, %first, %first count = 256"])
def test_a_buffer_that_is_overwritten_in_good_order(between):
    module = sharing(FILL_FIRST, FILL_SECOND, between, "ascend.data_copy %y, %first blocks = 16")
    report = fault_of(module, X, kind="uninitialized")
    assert "y[128] comes from bytes of %first that were overwritten through %second" in report
    assert "overwritten by ascend.data_copy at <string>:4:1" in report
    assert "128 of the 256" in report


def test_a_harmless_read_of_lost_bytes_leaves_them_to_their_new_owner():
    peek = "%spare = ascend.alloc at 1024 : ub<256xf16> ascend.data_copy %spare, %first blocks = 16"
    module = sharing(FILL_FIRST, FILL_SECOND, peek, "ascend.data_copy %y, %second blocks = 16")
    np.testing.assert_array_equal(run(module, X), X)


def test_buffers_may_take_turns_or_share_their_data():
    store = "ascend.data_copy %y, %first blocks = 16"
    np.testing.assert_array_equal(run(sharing(FILL_FIRST, FILL_SECOND, FILL_FIRST, store), X), X)
    half = "ascend.data_copy %first, %x blocks = 8"
    np.testing.assert_array_equal(run(sharing(half, FILL_SECOND, store), X), np.tile(X[:128], 2))


def test_an_output_does_not_start_with_a_value():
    body = f"""
        %t = ascend.alloc : ub<256xf16>
        ascend.data_copy %t, %y blocks = 16 {ALL}
        ascend.data_copy %y, %t blocks = 16"""
    assert "NAME_ref" in fault_of(kernel("%y: memref<256xf16>", body), kind="uninitialized")


@pytest.mark.parametrize("rows", [10, 11])
def test_an_inputs_padding_is_undefined_even_when_it_is_zero(rows):
    body = f"""
        %t = ascend.alloc : ub<256xf16>
        ascend.data_copy %t, %x blocks = 16 {ALL}
        ascend.data_copy %y, %t blocks = {rows}"""
    module = kernel(f"%x: memref<10x16xf16, #ascend.layout<NZ>>, %y: memref<{rows}x16xf16>", body)
    x = X[:160].reshape(10, 16)
    if rows == 10:
        np.testing.assert_array_equal(run(module, reference.blocked(x, "NZ")), x)
    else:
        report = fault_of(module, reference.blocked(x, "NZ"), kind="uninitialized")
        assert "y[10, 0] comes from the padding of %x" in report


def one_mmad(m, k, stored_rows=10):
    """A is 10x20 and B is 20x16, in buffers of whole fractals."""
    body = f"""
        %a1 = ascend.alloc : l1<512xf16>
        %b1 = ascend.alloc : l1<512xf16>
        %a0 = ascend.alloc : l0a<512xf16>
        %b0 = ascend.alloc : l0b<512xf16>
        %sum = ascend.alloc : l0c<256xf32>
        ascend.nd2nz %a1, %a rows = 10, columns = 20, src_stride = 20, dst_c0_stride = 16
        ascend.nd2nz %b1, %b rows = 20, columns = 16, src_stride = 16, dst_c0_stride = 32 {ALL}
        ascend.load_data %a0, %a1 repeat = 2
        ascend.load_data transpose %b0, %b1 repeat = 2 {ALL}
        ascend.mmad %sum, %a0, %b0 m = {m}, n = 16, k = {k} {ALL}
        ascend.fixpipe %y, %sum m = {stored_rows}, n = 16, src_stride = 16, dst_stride = 16"""
    arguments = f"%a: memref<10x20xf16>, %b: memref<20x16xf16>, %y: memref<{stored_rows}x16xf32>"
    return kernel(arguments, body, "cube")


A, B = reference.random(RNG, (10, 20), "f16"), reference.random(RNG, (20, 16), "f16")


@pytest.mark.parametrize("m", [10, 16])
def test_undefined_rows_of_a_spoil_only_those_rows(m):
    np.testing.assert_allclose(run(one_mmad(m, 20), A, B), reference.matmul(A, B), atol=1e-4)


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ((16, 32), "y[0, 0] comes from bytes of %b1 that nothing has written"),
        ((16, 20, 11), "y[10, 0] comes from bytes of %a1 that nothing has written"),
        ((10, 20, 11), "left undefined by ascend.mmad"),
    ],
)
def test_stale_padding_in_an_mmad(module, words):
    assert words in fault_of(one_mmad(*module), A, B, kind="uninitialized")


@pytest.mark.parametrize("chip", ["910B1", "950"])
@pytest.mark.parametrize("check", [True, False])
def test_a_tail_of_k_with_nan_in_every_unused_byte(chip, check):
    a, b = reference.random(RNG, (64, 200), "f16"), reference.random(RNG, (200, 128), "f16")
    text = programs.matmul(64, 128, 200, b="NZ", clauses="l1 [64, 128, 128] l0 [64, 128, 128]")
    engine = Interpreter(lower(parse(text), "instructions", chip), check=check)
    result = engine.call("f", a, PackedArray(reference.blocked(b, "NZ", np.nan), b.shape, "NZ"))
    np.testing.assert_allclose(result, reference.matmul(a, b), rtol=1 / 256, atol=1 / 256)


def unplanned(text, chip):
    """At instructions, but with no addresses or flags for a missing instruction to upset."""
    module = parse(text)
    for step in LowerPass(to="instructions", chip=chip, cores=1).prepare(module)[:-2]:
        step.apply(make_context(), module)
    return module


@pytest.mark.parametrize(
    ("text", "chip"),
    [
        (programs.matmul(21, 37, 40, clauses="l1 [16, 32, 32] l0 [16, 32, 16]"), "910B1"),
        (programs.matmul(21, 37, 20, "f32", a="DN", clauses="l1 [32, 32, 16]"), "950"),
        (programs.transpose("ND2ND_ONLY", [21, 37]), "910B1"),
        (programs.add([3, 50]), "910B1"),
    ],
    ids=["f16 matmul", "f32 matmul", "transpose", "add"],
)
def test_the_marks_go_exactly_where_nan_goes(text, chip):
    """With one instruction left out, NaN is a second opinion."""
    module = unplanned(text, chip)
    signature = Interpreter(module).signature("f")
    inputs, (spec,) = random_inputs(signature, {}, 0), signature.results
    reports = 0
    for position in range(sum(isinstance(op, Instruction) for op in module.walk())):
        mutant = module.clone()
        op = [op for op in mutant.walk() if isinstance(op, Instruction)][position]
        op.detach()
        op.erase()
        out = np.full(spec.shape, np.nan, spec.element.numpy_name)
        nans = np.isnan(Interpreter(mutant, check=False).call("f", *inputs, out=out))
        if not nans.any():
            run(mutant, *inputs)
            continue
        report, reports = fault_of(mutant, *inputs, kind="uninitialized"), reports + 1
        assert f"result {spec.name}{np.argwhere(nans)[0].tolist()} " in report
        assert f"note: {nans.sum()} of the {nans.size} elements" in report
    assert reports >= 3


def test_undefined_elements_travel_through_operators_on_buffers():
    body = """
        %some = ascend.slice %workspace[0 for 3, 0 for 4] : memref<3x4xf32>
        ascend.convert_layout %x into %some : (memref<3x4xf32>) -> memref<3x4xf32>
        ascend.block_mmad %x, %workspace into %y
            : (memref<3x4xf32>, memref<4x4xf32>) -> memref<3x4xf32>"""
    module = kernel("%x: memref<3x4xf32>, %y: memref<3x4xf32>, %workspace: memref<4x4xf32>", body)
    report = fault_of(module, np.ones((3, 4), np.float32), kind="uninitialized")
    assert "bytes 48 to 52 of %workspace in GM, are read by ascend.block_mmad" in report


@pytest.mark.parametrize("stage", ["grid", "instructions"])
def test_the_writer_of_an_element(stage):
    text = programs.matmul(70, 100, 32, clauses="l1 [32, 64, 32] l0 [32, 64, 32] swizzle [1, 0]")
    engine = Interpreter(lower(parse(text), stage, cores=4))
    engine.call(
        "f", reference.random(RNG, (70, 32), "f16"), reference.random(RNG, (32, 100), "f16")
    )
    # The second band of tiles is swept backwards, and the third begins with task 4.
    assert "cube core 3" in engine.writer_of(0, (40, 5))
    assert engine.writer_of("c", (40, 5)).endswith("in the tile [32:64, 0:64]")
    assert "cube core 1" in engine.writer_of(0, (69, 99))
    assert engine.writer_of(0, (69, 99)).endswith("in the tile [64:70, 64:100]")
    with pytest.raises(InputError, match=r"no element \[70, 0\]"):
        engine.writer_of(0, (70, 0))
