"""Instructions against the vendor's formulas, and the faults of a single instruction."""

import ml_dtypes
import numpy as np
import pytest

from ascend_dialect import CompileError
from ascend_dialect.runtime import Interpreter
from support import reference
from support.kernels import fault_of, kernel, run

RNG = np.random.default_rng(0)
ALL = "ascend.pipe_barrier ALL"


def in_ub(instruction, x, result=None, count=None):
    """What `instruction` makes of %dst, which starts as zeros, given `x` in %src."""
    element = {np.dtype(t): name for name, t in reference.DTYPES.items()}[x.dtype]
    result, count = result or element, count or x.size
    result_bytes = count * np.dtype(reference.DTYPES[result]).itemsize
    halves = 512 * np.dtype(reference.DTYPES[result]).itemsize
    body = f"""
        %src = ascend.alloc : ub<1024x{element}>
        %dst = ascend.alloc : ub<1024x{result}>
        %halves = ascend.view %dst : ub<{halves}xi16> ascend.duplicate %halves count = {halves}
        ascend.data_copy_pad %src, %x bytes = {x.nbytes} {ALL}
        {instruction} {ALL}
        ascend.data_copy_pad %y, %dst bytes = {result_bytes}"""
    arguments = f"%x: memref<{x.size}x{element}>, %y: memref<{count}x{result}>"
    return run(kernel(arguments, body), x.ravel())


def test_data_copy_gaps_run_from_end_to_start():
    x, expected = reference.random(RNG, 160, "i16"), np.zeros(160, np.int16)
    for piece in range(2):
        expected[piece * 80 :][:32] = x[piece * 48 :][:32]
    copy = "ascend.data_copy %dst, %src count = 2, blocks = 2, src_gap = 1, dst_gap = 3"
    np.testing.assert_array_equal(in_ub(copy, x), expected)


def test_data_copy_pad_without_padding_repeats_the_first_element():
    x = reference.random(RNG, 16, "i32")
    result = in_ub("ascend.data_copy_pad %dst, %x count = 2, bytes = 20, src_gap = 4", x)
    np.testing.assert_array_equal(result, x[[0, 1, 2, 3, 4, 0, 0, 0, 6, 7, 8, 9, 10, 6, 6, 6]])


@pytest.mark.parametrize(("element", "line"), [("f16", 1), ("f32", 2)])
def test_trans_data_to_5hd(element, line):
    x = reference.random(RNG, (16, 16 // line), element)
    result = in_ub(f"ascend.trans_data_to_5hd %dst, %src repeat = 1, dst_line = {line}", x)
    np.testing.assert_array_equal(result, x.T.ravel())


def test_a_lone_repeat_applies_its_stride_first():
    x = reference.random(RNG, (2, 16, 16), "i16")
    result = in_ub("ascend.trans_data_to_5hd %dst, %src repeat = 1, src_stride = 16", x, count=256)
    np.testing.assert_array_equal(result, x[1].T.ravel())


@pytest.mark.parametrize("element", ["f16", "f32", "i16", "i32"])
@pytest.mark.parametrize("name", ["add", "subtract", "multiply"])
def test_arithmetic_rounds_and_wraps_as_numpy_does(name, element):
    x = reference.random(RNG, (2, 48), element)
    result = in_ub(f"ascend.v{name[:3]} %dst, %src, %src[48] count = 48", x, count=48)
    np.testing.assert_array_equal(result, getattr(np, name)(*x))


def test_broadcasts():
    x = reference.random(RNG, 32, "f32")
    np.testing.assert_array_equal(
        in_ub("ascend.brcb %dst, %src repeat = 1", x, count=64), x[:8].repeat(8)
    )
    result = in_ub("ascend.vmul broadcast %dst, %src, %src[8] count = 32", x)
    np.testing.assert_array_equal(result, x * np.tile(x[8:16], 4))


@pytest.mark.parametrize(
    ("mode", "element", "expected"),
    [
        ("", "f16", [2048, 2052, np.inf, -np.inf, np.nan]),
        ("saturate", "f16", [2048, 2052, 65504, -65504, 0]),
        ("saturate", "bf16", [2048, 2048, 2**17, -float(ml_dtypes.finfo("bfloat16").max), 0]),
    ],
)
def test_casts_round_to_even(mode, element, expected):
    x = np.array([2049, 2051, 2**17, -np.inf, np.nan], np.float32)
    result = in_ub(f"ascend.vcast {mode} %dst, %src count = 5", x, element)
    np.testing.assert_array_equal(result.astype(np.float64), expected)


def test_scalars_keep_their_bits():
    x = np.array([2**32 - 2, 7, 0, 0], np.uint32)
    moves = """%v = ascend.get_value %src ascend.set_value %dst[1] value = %v
        %wide = arith.index_cast %v : i32 to index ascend.set_value %dst[2] value = %wide
        ascend.set_value %dst[3] value = -1"""
    assert in_ub(moves, x).tolist() == [0, 2**32 - 2, 2**32 - 2, 2**32 - 1]


def test_nd2nz_fills_the_last_block_of_each_row_with_zeros():
    x = reference.random(RNG, (16, 21), "f32")
    body = f"""
        %t = ascend.alloc : l1<384xf32>
        ascend.nd2nz %t, %x rows = 16, columns = 19, src_stride = 21, dst_c0_stride = 16 {ALL}
        ascend.data_copy %y, %t blocks = 48"""
    result = run(kernel("%x: memref<16x21xf32>, %y: memref<384xf32>", body, "cube"), x)
    np.testing.assert_array_equal(result, reference.blocked(x[:, :19], "NZ").ravel())


def multiplied(a, b, element, chip, a_layout, mmad=""):
    """The operands are packed here, and copied to L0 as they are."""
    (m, k), n, total = a.shape, b.shape[1], "i32" if element == "i8" else "f32"
    fractal = 512 // a.itemsize
    packed = np.resize(a, fractal) if a_layout is None else reference.blocked(a, a_layout, 99)
    operands = packed.ravel(), reference.blocked(b, "ZN", 99).ravel()
    loads = "".join(
        f"""%{name}1 = ascend.alloc : l1<{x.size}x{element}>
        %{name}0 = ascend.alloc : l0{name}<{x.size}x{element}>
        ascend.data_copy %{name}1, %{name} blocks = {x.nbytes // 32} {ALL}
        ascend.load_data %{name}0, %{name}1 repeat = {x.size // fractal} {ALL}\n"""
        for name, x in zip("ab", operands)
    )
    body = f"""{loads}
        %sum = ascend.alloc : l0c<4096x{total}>
        ascend.mmad {mmad} %sum, %a0, %b0 m = {m}, n = {n}, k = {k} {ALL}
        ascend.fixpipe relu %y, %sum m = {m}, n = {n},
            src_stride = {-(-m // 16) * 16}, dst_stride = {n}"""
    types = [f"memref<{x.size}x{element}>" for x in operands]
    arguments = f"%a: {types[0]}, %b: {types[1]}, %y: memref<{m}x{n}x{total}>"
    return run(kernel(arguments, body, "cube", chip), *operands)


@pytest.mark.parametrize(("chip", "layout"), [("910B1", "ZZ"), ("950", "NZ")])
@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "i8"])
def test_mmad_reads_each_chips_own_l0a_and_ignores_the_padding(element, chip, layout):
    a, b = reference.random(RNG, (21, 37), element), reference.random(RNG, (37, 19), element)
    expected = np.maximum(reference.matmul(a, b), 0)
    np.testing.assert_allclose(multiplied(a, b, element, chip, layout), expected, atol=1e-4)


def test_mmad_of_one_row_reads_it_as_a_vector():
    a, b = reference.random(RNG, (1, 40), "f16"), reference.random(RNG, (40, 16), "f16")
    expected = np.maximum(reference.matmul(a, b), 0)
    np.testing.assert_allclose(multiplied(a, b, "f16", "910B1", None), expected, atol=1e-4)
    as_matrix = multiplied(a, b, "f16", "950", "NZ", "disable_gemv")
    np.testing.assert_allclose(as_matrix, expected, atol=1e-4)


def test_an_i8_sum_beyond_f32s_integers_is_exact():
    a, b = np.full((16, 2048), 127, np.int8), RNG.integers(100, 128, (2048, 16), np.int8)
    np.testing.assert_array_equal(multiplied(a, b, "i8", "910B1", "ZZ"), reference.matmul(a, b))


X = reference.random(RNG, 256, "f16")


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("ascend.data_copy %t, %x[250] blocks = 1", "bounds", "500 to 532 of %x, which has 512"),
        ("ascend.data_copy %t[-16], %x blocks = 1", "bounds", "dst reaches bytes -32 to 0 of %t"),
        ("ascend.data_copy %t, %x count = 2, blocks = 1, dst_gap = 3", "bounds", "0 to 160 of %t"),
        ("ascend.data_copy %t[8], %x blocks = 1", "alignment", "byte 80 of UB, in %t"),
        ("ascend.set_value %t[64] value = 0", "bounds", "bytes 128 to 130"),
        (
            "%v = ascend.view %x at 1 : memref<16xf16> ascend.data_copy %t, %v blocks = 1",
            "alignment",
            "multiple of 2",
        ),
        ("%v = ascend.view %x sizes [%c257] : memref<?xf16>", "bounds", "0 to 514 of %x"),
        ("%v = ascend.slice %x[%c250 for 7] : memref<7xf16>", "bounds", "positions 250 to 257"),
        ("%n = arith.divui %c1, %c0 : index", "bounds", "3:6: error: division by zero"),
        ("scf.for %i = %c0 to %c1 step %c0 {}", "bounds", "step must be positive"),
        (
            "%gap = arith.addi %c65535, %c1 : index "
            "ascend.data_copy %t, %x blocks = 1, src_gap = %gap",
            "bounds",
            "src_gap = 65536 is outside the hardware's range, 0 to 65535",
        ),
    ],
)
def test_faults_of_one_op_are_found_with_and_without_checks(body, kind, words, check):
    module = kernel("%x: memref<256xf16>", f"%t = ascend.alloc at 64 : ub<64xf16>\n{body}")
    assert words in fault_of(module, X, kind=kind, check=check)


def test_an_empty_instruction_touches_nothing():
    body = "%t = ascend.alloc : ub<64xf16> ascend.data_copy %t[999], %x[-5] blocks = 0"
    assert run(kernel("%x: memref<256xf16>", body), X) == ()


def test_a_row_stride_of_65536_is_out_of_range():
    body = """
        %t = ascend.alloc : l1<256xf16>
        %stride = arith.muli %c256, %c256 : index
        ascend.nd2nz %t, %x rows = 1, columns = 16, src_stride = %stride, dst_c0_stride = 16"""
    report = fault_of(kernel("%x: memref<256xf16>", body, "cube"), X, kind="bounds")
    assert "src_stride = 65536 is outside the hardware's range, 1 to 65535" in report


@pytest.mark.parametrize("at", ["", "at 0"])
def test_a_256x256_accumulator_fits_only_the_950(at):
    def holding(chip):
        body = f"%sum = ascend.alloc {at} : l0c<256x256xf32, #ascend.layout<NZ, 16x16>>"
        return Interpreter(kernel("%x: memref<256xf16>", body, "cube", chip)).call("f", X)

    assert holding("950") == ()
    with pytest.raises(CompileError, match=r"910B1('s 131072 B| has 128 KiB)"):
        holding("910B1")
