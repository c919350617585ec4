"""The cube's instructions on every engine, against NumPy. Neighbouring elements must survive."""

import numpy as np
import pytest

from ascend_dialect import KernelError
from ascend_dialect.runtime import Interpreter
from support import reference
from support.cube_kernels import (
    blocks,
    cube,
    fractals,
    operands,
    quantised,
    synced,
    whole_numbers,
    words,
)
from support.kernels import fault_of
from support.reference import DTYPES
from support.vector_kernels import assert_equal, run
from support.vector_reference import random_bits

RNG = np.random.default_rng(0)
SUMS = {"f16": "f32", "bf16": "f32", "f32": "f32", "i8": "i32"}


def up(size, side=16):
    return -(-size // side) * side


def exact(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def bias_kernel(element, bias_element, chip, load, mmads, m=21, n=43, k=37):
    a, b = whole_numbers(RNG, (m, k), element), whole_numbers(RNG, (k, n), element)
    bias, wide = whole_numbers(RNG, 256, bias_element, 100), SUMS[element]
    arguments, steps, arrays = operands(a, b, element, chip)
    module = cube(
        f"{arguments}, %bias_in: memref<256x{bias_element}>, %y: memref<{m}x{n}x{wide}>",
        *steps,
        f"""%bias_l1 = ascend.alloc : l1<256x{bias_element}>
        %bias = ascend.alloc : memref<256x{wide}, #ascend.space<bt>>
        %sums = ascend.alloc : l0c<{up(m) * up(n)}x{wide}>
        ascend.data_copy %bias_l1, %bias_in blocks = {blocks(bias)}""",
        f"ascend.load_bias %bias, %bias_l1 {load}",
        *(f"ascend.mmad %sums, %a, %b, {mmad}, m = {m}, n = {n}, k = {k}" for mmad in mmads),
        f"ascend.fixpipe %y, %sums m = {m}, n = {n}, src_stride = {up(m)}, dst_stride = {n}",
        chip=chip,
    )
    return module, (*arrays, bias), exact(a, b)


@pytest.mark.parametrize(
    ("element", "bias_element", "chip", "length"),
    [
        ("f16", "f16", "910B1", 2),
        ("f32", "f32", "910B1", 4),
        ("i8", "i32", "910B1", 4),
        ("bf16", "bf16", "950", 4),
    ],
)
def test_the_bias_starts_a_sum_and_is_added_once(element, bias_element, chip, length):
    mmads = "%bias[16] init = 1", "%bias init = 0"
    module, arrays, product = bias_kernel(element, bias_element, chip, f"length = {length}", mmads)
    assert_equal(run(module, *arrays), 2 * product + arrays[-1][16:59].astype(np.float64))


def test_a_bias_is_gathered_from_pieces():
    load = "count = 3, length = 1, src_gap = 1"
    module, arrays, product = bias_kernel("f16", "f32", "910B1", load, ["%bias init = 1"])
    assert_equal(run(module, *arrays), product + arrays[-1][:72].reshape(3, 24)[:, :16].flat[:43])


def test_a_gap_in_the_bias_table_is_traced_from_the_result():
    load = "count = 2, length = 1, dst_gap = 1"
    module, arrays, _ = bias_kernel("f16", "f32", "910B1", load, ["%bias init = 1"])
    assert "bytes 64 to 68 of %bias" in fault_of(module, *arrays, kind="uninitialized")


def fixpipe(source, result, chip, instructions, prepare=lambda module: module):
    """Run instructions on a 32x80 product in %sums, into a %y that starts with random contents.

    Gives what %y becomes, what it was, the product, and the words in %words_l1.
    """
    element, size = "i8" if source == "i32" else "f16", 4096
    a, b = whole_numbers(RNG, (32, 32), element, 99), whole_numbers(RNG, (32, 80), element, 99)
    old = reference.random(RNG, size, result)
    scales = words(RNG, 96, (0.002, 0.03), result == "i8")
    arguments, steps, arrays = operands(a, b, element, chip)
    arguments += f", %words_in: memref<96xui64>, %y_ref: memref<{size}x{result}>"
    module = cube(
        f"%y: memref<{size}x{result}>, {arguments}",
        *steps,
        f"""%sums = ascend.alloc : l0c<2560x{source}>
        %words_l1 = ascend.alloc : l1<96xui64>
        %words = ascend.alloc : memref<96xui64, #ascend.space<fb>>
        ascend.data_copy %words_l1, %words_in blocks = 24
        ascend.mmad %sums, %a, %b m = 32, n = 80, k = 32""",
        *(text.replace("WORD", str(scales.view(np.int64)[0])) for text in instructions),
        chip=chip,
    )
    return (
        run(prepare(module), old, *arrays, scales),
        old,
        exact(a, b).astype(DTYPES[source]),
        scales,
    )


def converted(product, scales, result, relu=False, chip="910B1"):
    rows = (zip(row, np.resize(scales, len(row))) for row in product)
    dtype = np.dtype(DTYPES[result]).type
    return np.array([[quantised(*x, dtype, relu, chip != "950") for x in row] for row in rows])


@pytest.mark.parametrize(
    ("mode", "source", "result", "chip"),
    [
        ("DEQF16", "i32", "f16", "910B1"),
        ("VDEQF16 relu", "i32", "f16", "910B1"),
        ("VDEQF16", "i32", "f16", "950"),
        ("REQ8 relu", "i32", "ui8", "910B1"),
        ("VREQ8", "i32", "i8", "910B1"),
        ("QF322B8_PRE", "f32", "i8", "950"),
        ("VQF322B8_PRE relu", "f32", "ui8", "910B1"),
    ],
)
def test_quantising(mode, source, result, chip):
    is_per_column = mode.startswith("V")
    word = ", %words_l1" if is_per_column else " scale = WORD,"
    text = f"ascend.fixpipe {mode} %y_ref[3], %sums{word} m = 27, n = 75, src_stride = 32"
    got, want, product, scales = fixpipe(source, result, chip, [f"{text}, dst_stride = 90"])
    values = converted(
        product, scales if is_per_column else scales[:1], result, "relu" in mode, chip
    )
    want[3 : 3 + 27 * 90].reshape(27, 90)[:, :75] = values[:27, :75]
    assert_equal(got, want)


@pytest.mark.parametrize(("chip", "length", "stride"), [("910B1", 1, 30), ("950", 2, 960)])
def test_8_bit_fractals_are_joined_and_take_their_words_from_the_fixpipe_buffer(
    chip, length, stride
):
    instructions = [
        f"ascend.load_scales %words, %words_l1[4] count = 5, length = {length}, "
        "src_stride = 4, dst_stride = 1",
        "ascend.fixpipe VREQ8 nz %y_ref[32], %sums, %words m = 27, n = 80, src_stride = 32, "
        f"dst_stride = {stride}",
    ]
    got, want, product, scales = fixpipe("i32", "i8", chip, instructions)
    values = converted(product, scales[4:], "i8", chip=chip)[:27]
    for strip in range(3):
        part = values[:, 32 * strip : 32 * strip + 32].ravel()
        want[32 + 960 * strip :][: part.size] = part
    assert_equal(got, want)


def test_a_quantised_result_goes_to_l1():
    instructions = [
        "%kept = ascend.alloc : l1<2048xi8>\nascend.fixpipe REQ8 nz %kept, %sums "
        "m = 32, n = 64, src_stride = 32, dst_stride = 32, scale = WORD",
        "ascend.data_copy %y_ref, %kept blocks = 64",
    ]
    got, want, product, scales = fixpipe("i32", "i8", "910B1", instructions)
    want[:2048] = fractals(converted(product[:, :64], scales[:1], "i8"), "NZ")
    assert_equal(got, want)


@pytest.mark.parametrize(("chip", "stride"), [("910B1", 4), ("950", 64)])
def test_several_matrices(chip, stride):
    text = (
        "ascend.fixpipe %y_ref, %sums m = 30, n = 19, src_stride = 32, dst_stride = 20, "
        f"matrices = 2, src_matrix_stride = {stride}, dst_matrix_stride = 700"
    )
    got, want, product, _ = fixpipe("f32", "f32", chip, [text])
    for matrix in range(2):
        want[700 * matrix :][:600].reshape(30, 20)[:, :19] = product[:30, 32 * matrix :][:, :19]
    assert_equal(got, want)


@pytest.mark.parametrize(
    ("element", "transposes"), [("f16", False), ("f16", True), ("f32", False), ("f32", True)]
)
@pytest.mark.parametrize(("m", "n", "k"), [(32, 48, 32), (21, 23, 19)])
def test_the_3d_load_feeds_both_operands(element, transposes, m, n, k):
    x = whole_numbers(RNG, (64, 80), element)
    rows, columns = (k, m) if transposes else (m, k)
    source = "height = 2, width = 32, channels = 80"
    align = "k_align" if transposes and element == "f32" else ""
    module = cube(
        f"%x: memref<5120x{element}>, %y: memref<{m}x{n}xf32>",
        f"""%x_l1 = ascend.alloc : l1<5120x{element}>
        %a = ascend.alloc : l0a<{up(m) * up(k)}x{element}>
        %b = ascend.alloc : l0b<{up(n) * up(k, 32 // x.itemsize)}x{element}>
        %sums = ascend.alloc : l0c<{up(m) * up(n)}xf32>
        ascend.data_copy %x_l1, %x blocks = {blocks(x)}""",
        f"""ascend.load_data_3d {"transpose" * transposes} %a, %x_l1 {source},
            m = {rows}, k = {columns}, m_start = 5, k_start = 16
        ascend.load_data_3d %b, %x_l1 {source}, m = {k}, k = {n}, m_start = 32, k_start = 32""",
        f"ascend.mmad {align} %sums, %a, %b m = {m}, n = {n}, k = {k}",
        f"ascend.fixpipe %y, %sums m = {m}, n = {n}, src_stride = {up(m)}, dst_stride = {n}",
    )
    a = x[5:, 16:][:rows, :columns]
    assert_equal(
        run(module, fractals(x, "NZ")), exact(a.T if transposes else a, x[32:, 32:][:k, :n])
    )


def nibbles(values):
    return (values[::2] & 15 | values[1::2] << 4).astype(np.int8)


@pytest.mark.parametrize(("m", "k"), [(32, 128), (19, 101), (1, 65)])
def test_int4(m, k):
    """A arrives in rows, and B in squares to transpose. Their padding holds values too."""
    a, b = whole_numbers(RNG, (32, 128), "i8"), whole_numbers(RNG, (128, 64), "i8")
    load_a = f"ascend.load_data_3d %a, %a_l1 width = 32, channels = 128, m = {m}, k = {k}"
    if m == 1:
        load_a = """ascend.data_copy %a_l1, %a_in blocks = 16
            ascend.pipe_barrier ALL
            ascend.load_data %a, %a_l1 repeat = 1"""
    module = cube(
        f"%a_bytes: memref<2048xi8>, %b_bytes: memref<4096xi8>, %y: memref<{m}x55xi32>",
        f"""%a_in = ascend.view %a_bytes at 0 : memref<4096xi4>
        %b_in = ascend.view %b_bytes at 0 : memref<8192xi4>
        %a_l1 = ascend.alloc : l1<32x128xi4, #ascend.layout<NZ>>
        %b_l1 = ascend.alloc : l1<8192xi4>
        %a = ascend.alloc : l0a<32x128xi4, #ascend.layout<ZZ>>
        %b = ascend.alloc : l0b<8192xi4>
        %sums = ascend.alloc : l0c<{up(m) * 64}xi32>
        ascend.nd2nz %a_l1, %a_in rows = 32, columns = 64, src_stride = 64, dst_c0_stride = 32
        ascend.data_copy %b_l1, %b_in blocks = 128""",
        f"{load_a}\nascend.load_data_transpose %b, %b_l1 repeat = 2, dst_gap = 3",
        f"ascend.mmad %sums, %a, %b m = {m}, n = 55, k = {k}",
        f"ascend.fixpipe %y, %sums m = {m}, n = 55, src_stride = {up(m)}, dst_stride = 55",
    )
    assert_equal(run(module, nibbles(a.ravel()), nibbles(b.ravel())), exact(a[:m, :k], b[:k, :55]))


def two_mmads(m, n):
    a, b = whole_numbers(RNG, (m, 16), "f16"), whole_numbers(RNG, (16, n), "f16")
    arguments, steps, arrays = operands(a, b, "f16")
    sizes = f"m = {m}, n = {n}"
    module = cube(
        f"{arguments}, %y: memref<{m}x{n}xf32>",
        *steps,
        f"""%sums = ascend.alloc : l0c<{up(m) * up(n)}xf32>
        ascend.mmad %sums, %a, %b {sizes}, k = 16
        ascend.mmad %sums, %a, %b {sizes}, k = 16, init = 0""",
        f"ascend.fixpipe %y, %sums {sizes}, src_stride = {up(m)}, dst_stride = {n}",
    )
    return module, arrays, 2 * exact(a, b)


@pytest.mark.parametrize(("m", "n"), [(50, 60), (15, 200), (32, 79)])
def test_only_whole_fractals_spare_two_mmads_their_barrier(m, n):
    module, arrays, want = two_mmads(m, n)
    assert "pipe_barrier M" in fault_of(module, *arrays, kind="race")
    assert_equal(Interpreter(synced(module)).call("f", *arrays), want)


def test_ten_whole_fractals_need_no_barrier():
    module, arrays, want = two_mmads(32, 80)
    assert_equal(Interpreter(module).call("f", *arrays), want)


def test_nz_output_at_a_computed_offset_must_start_on_a_block():
    store = "ascend.fixpipe nz %y_ref[%c1], %sums m = 16, n = 16, src_stride = 32, dst_stride = 32"
    with pytest.raises(KernelError, match="not a multiple of 32"):
        fixpipe("f32", "f32", "910B1", [store])


def test_a_fixpipe_must_wait_for_its_words():
    both = """ascend.load_scales %words, %words_l1 length = 1
        ascend.fixpipe VREQ8 %y_ref, %sums, %words m = 1, n = 16,
            src_stride = 32, dst_stride = 16"""
    with pytest.raises(KernelError, match="pipe_barrier FIX"):
        fixpipe("i32", "i8", "910B1", [both])
    got, want, product, scales = fixpipe("i32", "i8", "910B1", [both], prepare=synced)
    want[:16] = converted(product[:1, :16], scales, "i8")
    assert_equal(got, want)


@pytest.mark.parametrize(
    ("mode", "source", "result"),
    [
        ("QF322B8_PRE", "f32", "i8"),
        ("REQ8", "i32", "ui8"),
        ("DEQF16", "i32", "f16"),
        ("DEQF16 saturate", "i32", "f16"),
    ],
)
def test_quantising_any_bits_with_a_word_that_is_read_at_run_time(mode, source, result):
    """The bias brings the values into L0C."""
    element, values = "i8" if source == "i32" else "f16", random_bits(RNG, 256, DTYPES[source])
    values[:64] = np.arange(-32, 32) * (9001 if source == "i32" else 1)
    word = words(RNG, 1, (0.5, 0.5), result == "i8") & ~np.uint64(1 << 36)
    a, b = np.zeros((16, 32), DTYPES[element]), np.zeros((32, 256), DTYPES[element])
    arguments, steps, arrays = operands(a, b, element)
    module = cube(
        f"{arguments}, %x: memref<256x{source}>, %word: memref<1xi64>, %y: memref<256x{result}>",
        *steps,
        f"""%x_l1 = ascend.alloc : l1<256x{source}>
        %bias = ascend.alloc : memref<256x{source}, #ascend.space<bt>>
        %sums = ascend.alloc : l0c<4096x{source}>
        %bits = ascend.get_value %word
        %scale = arith.index_cast %bits : i64 to index
        ascend.data_copy %x_l1, %x blocks = 32""",
        "ascend.load_bias %bias, %x_l1 length = 16",
        "ascend.mmad %sums, %a, %b, %bias m = 16, n = 256, k = 32",
        f"""ascend.fixpipe {mode} %y, %sums m = 1, n = 256, src_stride = 16, dst_stride = 256,
            scale = %scale""",
    )
    with np.errstate(invalid="ignore"):
        want = converted([np.where(values == values, values, 0)], word, result)[0]
    want = want.clip(-65504, 65504) if "saturate" in mode else want
    assert_equal(run(module, *arrays, values, word.view(np.int64)), want)


def test_filling_fractals_of_l0a_and_l0b():
    a, b = whole_numbers(RNG, (32, 48), "f16"), whole_numbers(RNG, (48, 32), "f16")
    arguments, steps, arrays = operands(a, b, "f16")
    module = cube(
        f"{arguments}, %y: memref<32x32xf32>",
        *steps,
        """%sums = ascend.alloc : l0c<1024xf32>
        ascend.init_const %a[256] blocks = 1, repeat = 2, dst_gap = 2, bits = 0x4200
        ascend.init_const %b[1024] blocks = 2, bits = 0xC000
        ascend.set_flag MTE1_M, 0
        ascend.wait_flag MTE1_M, 0
        ascend.mmad %sums, %a, %b m = 32, n = 32, k = 48""",
        "ascend.fixpipe %y, %sums m = 32, n = 32, src_stride = 32, dst_stride = 32",
    )
    a[:, 16:32], b[32:] = 3, -2
    assert_equal(run(module, *arrays), exact(a, b))
