"""Hand-written kernels, which use what generated ones do not, at each vector width."""

import ml_dtypes
import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, KernelError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import cases, programs, reference
from support.kernels import kernel
from support.loops import CPUS

RNG = np.random.default_rng(0)
ALL = "ascend.pipe_barrier ALL"


def in_ub(instructions, element, result=None):
    """%dst starts as zeros, %src as the input, and %n is 37 but only known at run time."""
    result = result or element
    halves = 512 * np.dtype(reference.DTYPES[result]).itemsize
    body = f"""
        %src = ascend.alloc : ub<1024x{element}>
        %dst = ascend.alloc : ub<1024x{result}>
        %block = ascend.block_idx
        %n = arith.addi %block, %c37 : index
        %halves = ascend.view %dst : ub<{halves}xi16> ascend.duplicate %halves count = {halves}
        ascend.data_copy %src, %x blocks = {32 * np.dtype(reference.DTYPES[element]).itemsize} {ALL}
        {instructions} {ALL}
        ascend.data_copy %y, %dst blocks = {32 * np.dtype(reference.DTYPES[result]).itemsize}"""
    return kernel(f"%x: memref<1024x{element}>, %y: memref<1024x{result}>", body)


def assert_same_bits(got, want):
    assert got.dtype == want.dtype
    np.testing.assert_array_equal(got.view(f"u{got.itemsize}"), want.view(f"u{got.itemsize}"))


@pytest.mark.parametrize(
    ("element", "instructions"),
    [
        ("i16", "ascend.data_copy %dst, %src count = 7, blocks = 1, src_gap = 2"),
        ("i8", "ascend.data_copy_pad %dst, %x[3] count = 3, bytes = %n, src_gap = 5, dst_gap = 1"),
        ("i8", "ascend.data_copy_pad pad %dst, %x count = 2, bytes = %n, left = 3, bits = -7"),
        ("i8", "ascend.trans_data_to_5hd %dst, %src repeat = 1, src_high = 1, dst_line = 2"),
        ("f32", "ascend.trans_data_to_5hd %dst, %src repeat = 1, dst_line = 3, src_stride = 16"),
        ("f16", "ascend.vadd %dst, %src, %src[64] count = %n"),
        ("i16", "ascend.vsub %dst, %src, %src[64] count = 100, repeat = 3, dst_stride = 8"),
        ("f32", "ascend.vmul broadcast %dst, %src, %src[8] count = 64, repeat = 2, dst_stride = 8"),
        ("f16", "ascend.brcb %dst, %src repeat = 3"),
        ("f32", "ascend.duplicate %dst[8] count = %n, bits = 1065353216"),
        ("f16", "%v = ascend.get_value %src[%n]\nascend.set_value %dst[3] value = %v"),
        ("f16", "ascend.set_value %dst[%n] value = 15360"),
        ("ui8", "ascend.set_value %dst[1] value = %n"),
    ],
)  # fmt: skip
def test_an_instruction_does_what_the_interpreter_does(element, instructions):
    module, x = in_ub(instructions, element), reference.random(RNG, 1024, element)
    want = Interpreter(module).call("f", x)
    assert want.any()
    assert_same_bits(NativeEngine(module).call("f", x), want)
    assert_same_bits(Interpreter(lower(module, vector_width=128)).call("f", x), want)


def test_i32_converts_to_the_nearest_even_f32():
    x = reference.random(RNG, 1024, "i32") >> RNG.integers(0, 31, 1024, np.int32)
    x[:6] = -(2**31), 2**31 - 1, 2**24 + 1, 2**24 + 3, -(2**24) - 1, 0
    module = in_ub("ascend.vcast %dst, %src count = 1024", "i32", "f32")
    assert_same_bits(NativeEngine(module).call("f", x), x.astype(np.float32))


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_saturation_clamps_and_turns_nan_into_zero(element):
    x, dtype = np.zeros(1024, np.float32), reference.DTYPES[element]
    x[:7] = np.inf, -np.inf, 3.4e38, np.nan, -np.nan, -0.0, 1.5
    largest = ml_dtypes.finfo(dtype).max
    got = NativeEngine(in_ub("ascend.vcast saturate %dst, %src count = %n", "f32", element))
    want = np.array([largest, -largest, largest, 0, 0, -0.0, 1.5], dtype)
    assert_same_bits(got.call("f", x)[:7], want)


def matmul_kernel(element, m, n, k, modes=""):
    """Operands as the cube holds them. The product is taken twice, so that C accumulates."""
    c0, result = 32 // np.dtype(reference.DTYPES[element]).itemsize, programs.ACCUMULATOR[element]
    rows, depth, columns = -(-m // 16) * 16, -(-k // c0) * c0, -(-n // 16) * 16
    a, b = f"{rows * depth}x{element}", f"{depth * columns}x{element}"
    body = f"""
        %a_l0 = ascend.alloc : l0a<{a}>
        %b_l0 = ascend.alloc : l0b<{b}>
        %c_l0 = ascend.alloc : l0c<{rows * columns}x{result}>
        ascend.load_data %a_l0, %a repeat = {rows * depth // (16 * c0)}
        ascend.load_data %b_l0, %b repeat = {depth * columns // (16 * c0)} {ALL}
        %block = ascend.block_idx
        %k = arith.addi %block, %c{k} : index
        ascend.mmad %c_l0, %a_l0, %b_l0 m = {m}, n = {n}, k = {k} {ALL}
        ascend.mmad %c_l0, %a_l0, %b_l0 m = {m}, n = {n}, k = %k, init = 0 {ALL}
        ascend.fixpipe {modes} %y, %c_l0 m = {m}, n = {n}, src_stride = {rows}, dst_stride = {n}"""
    return kernel(f"%a: memref<{a}>, %b: memref<{b}>, %y: memref<{m}x{n}x{result}>", body, "cube")


@pytest.mark.parametrize(
    ("element", "m", "modes", "cpu"),
    [
        ("f16", 19, "relu", "baseline"),
        ("bf16", 1, "", "host"),
        ("f32", 19, "", "host"),
        *(("i8", m, modes, cpu) for (m, modes), cpu in zip([(19, "relu"), (1, "")] * 2, CPUS)),
    ],
)
def test_mmad_ignores_what_lies_beyond_its_sizes(element, m, modes, cpu):
    a, b = reference.random(RNG, (m, 37), element), reference.random(RNG, (37, 41), element)
    in_l0a, in_l0b = cases.argument(a, "ZZ").data.ravel(), cases.argument(b, "ZN").data.ravel()
    if m == 1:
        in_l0a[:37] = a
    module = matmul_kernel(element, m, 41, 37, modes)
    got = NativeEngine(module, cpu=CPUS[cpu]).call("f", in_l0a, in_l0b)
    want = 2 * reference.matmul(a, b)
    np.testing.assert_allclose(got, np.maximum(want, 0) if modes else want, rtol=0, atol=1e-4)


def strips(dst_stride):
    return in_ub(
        f"""scf.for %i = %c0 to %c4 step %c1 {{
          %to = arith.muli %i, %c{dst_stride} : index
          %from = arith.muli %i, %c256 : index
          ascend.data_copy %dst[%to], %src[%from] count = 8, blocks = 1, dst_gap = 3 {ALL}
        }}""",
        "i16",
    )


@pytest.mark.parametrize("dst_stride", [16, 64, 0])
def test_a_loop_of_copies_is_kept_in_order_where_they_overlap(dst_stride):
    x, want = reference.random(RNG, 1024, "i16"), np.zeros((64, 16), np.int16)
    for i in range(4):
        want[i * dst_stride // 16 :: 4][:8] = x.reshape(64, 16)[16 * i :][:8]
    module = strips(dst_stride)
    np.testing.assert_array_equal(NativeEngine(module).call("f", x), want.ravel())


@pytest.mark.parametrize(
    ("instruction", "message"),
    [
        (
            "ascend.data_copy %dst, %src[16] blocks = 64",
            "data_copy reads bytes 32 to 2080 of src, which has 2048",
        ),
        (
            "%at = arith.muli %n, %c32 : index ascend.duplicate %dst[%at] count = 1",
            "duplicate writes bytes 2368 to 2370 of dst, which has 2048",
        ),
        (
            "%at = arith.subi %c0, %n : index ascend.data_copy_pad %dst, %x[%at] bytes = 2",
            "data_copy_pad reads bytes -74 to -72 of x, which has 2048",
        ),
        (
            "%many = arith.muli %n, %c7 : index ascend.brcb %dst, %src repeat = %many",
            "repeat = 259 is outside the hardware's range, 0 to 255",
        ),
        (
            "ascend.data_copy_pad %dst, %x bytes = %n",
            "bytes = 37 is not a multiple of the element's 2 bytes",
        ),
        (
            "%v = ascend.view %x at 2000 sizes [%n] : memref<?xf16>",
            "a view of 74 bytes from byte 2000 does not lie in the 2048 of x",
        ),
    ],
)
def test_a_fault_reads_the_same_from_a_saved_file(instruction, message):
    module, x = in_ub(instruction, "f16"), np.zeros(1024, np.float16)
    saved, reports = parse(str(lower(module))), set()
    for engine in (
        NativeEngine(module),
        NativeEngine(saved, check_bounds=False),
        Interpreter(saved),
    ):
        with pytest.raises(KernelError) as caught:
            engine.call("f", x)
        error = caught.value
        assert (error.kind, error.message, error.location.line) == ("bounds", message, 8)
        reports.add(str(error))
    (report,) = reports
    assert instruction in report


@pytest.mark.parametrize("offset", [2**63 - 1, 2**63 - 38, 2**62, 2**48])
def test_an_offset_that_overflows_is_caught(offset):
    copy = f"%at = arith.addi %n, %c{offset} : index ascend.data_copy_pad %y[%at], %dst bytes = 80"
    with pytest.raises(KernelError, match="data_copy_pad writes bytes"):
        NativeEngine(in_ub(copy, "f16")).call("f", np.zeros(1024, np.float16))


def test_an_empty_instruction_may_point_anywhere():
    module = in_ub("ascend.data_copy %dst[99999984], %src count = %block, blocks = 1", "f16")
    assert not NativeEngine(module).call("f", np.ones(1024, np.float16)).any()


@pytest.mark.parametrize("position", [0, 63, 64, 69])
@pytest.mark.parametrize(("element", "bad"), [("i32", -1), ("ui32", 2**32 - 1), ("i64", 8)])
def test_the_first_bad_index_is_named_wherever_it_is(element, bad, position):
    module = lower(parse(programs.gather(8, 4, 70, index=element)))
    index = np.zeros(70, reference.DTYPES[element])
    index[position], index[69] = bad, bad
    with pytest.raises(KernelError, match=rf"index\[{position}\] is {bad}, but the table has 8"):
        Interpreter(module).call("f", np.zeros((8, 4), np.float32), index)


def test_a_tiling_value_that_does_not_fit_its_field():
    text = str(lower(parse(programs.add([None])), "instructions"))
    edited = text.replace('type = "ui64"', 'type = "ui8"').replace('type = "ui32"', 'type = "ui8"')
    x = np.zeros(300, np.float16)
    with pytest.raises(InputError, match="is ui8 and cannot hold 300"):
        NativeEngine(parse(edited)).call("f", x, x)


def test_damaged_sites_still_give_an_error():
    text = str(lower(in_ub("ascend.data_copy %dst, %src[16] blocks = 64", "f16")))
    with pytest.raises(KernelError, match="fault at site"):
        Interpreter(parse(text.replace("ascend.places", "x"))).call("f", np.zeros(1024, np.float16))


def test_a_buffer_cannot_pass_through_other_ops():
    body = "%t = arith.constant true\n%z = arith.select %t, %y, %y : memref<8xi8>"
    with pytest.raises(CompileError, match=r"'arith.select' cannot take or give a buffer"):
        lower(kernel("%y: memref<8xi8>", body))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("element", ["f16", "bf16", "f32"])
def test_a_tail_of_any_length_leaves_its_neighbours_alone(element, cpu):
    """Each Fixpipe writes 3 rows of a result that holds a guard value everywhere else."""
    mode, widths = {"f16": "F322F16", "bf16": "F322BF16", "f32": "relu"}[element], range(1, 19)
    stores = (
        f"ascend.fixpipe {mode} %y[{n * 60}], %c m = %m, n = {n}, src_stride = 16, dst_stride = 20"
        for n in widths
    )
    body = f"""
        %a_l0 = ascend.alloc : l0a<256xf16>
        %b_l0 = ascend.alloc : l0b<512xf16>
        %c = ascend.alloc : l0c<512xf32>
        ascend.load_data %a_l0, %a repeat = 1
        ascend.load_data %b_l0, %b repeat = 2
        ascend.mmad %c, %a_l0, %b_l0 m = 16, n = 32, k = 16
        %block = ascend.block_idx
        %m = arith.addi %block, %c3 : index
        {" ".join(stores)}"""
    arguments = f"%a: memref<256xf16>, %b: memref<512xf16>, %y: memref<1200x{element}>"
    b = np.abs(reference.random(RNG, (32, 16), "f16"))
    got = np.full((20, 3, 20), -7, reference.DTYPES[element])
    want = got.copy()
    for n in widths:
        want[n, :, :n] = b.T[:3, :n]
    engine = NativeEngine(kernel(arguments, body, "cube"), cpu=CPUS[cpu])
    engine.launch("f", np.eye(16, dtype=np.float16), b, got, blocks=1)
    assert_same_bits(got, want)


@pytest.mark.parametrize("sizes", ["m = 0, n = 16, k = 16", "m = 16, n = 0, k = 0"])
def test_an_mmad_of_nothing_touches_nothing(sizes):
    body = f"""
        %a = ascend.alloc : l0a<16xi8>
        %b = ascend.alloc : l0b<16xi8>
        %c = ascend.alloc : l0c<16xi32>
        ascend.mmad %c, %a, %b {sizes}
        ascend.set_value %y value = 5"""
    assert NativeEngine(kernel("%y: memref<1xi8>", body, "cube")).call("f") == [5]
