"""Every Cast in every rounding mode, and CastDequant, against exact arithmetic."""

import os

import ml_dtypes
import numpy as np
import pytest

from ascend_dialect import CompileError
from support import vector_reference as vector
from support.kernels import kernel
from support.reference import DTYPES
from support.vector_kernels import Batch

SWEEP = int(os.environ.get("SWEEP", "1"))
FIVE = ["rint", "floor", "ceil", "round", "trunc"]
CASTS = {
    "f16": {"f32": [""], **dict.fromkeys(["i4", "i8", "ui8", "i16", "i32"], FIVE)},
    "bf16": {"f32": [""], "i32": FIVE},
    "f32": {"f16": ["", "odd", *FIVE], **dict.fromkeys(["bf16", "f32", "i16", "i32", "i64"], FIVE)},
    "i8": {"f16": [""]},
    "ui8": {"f16": [""]},
    "i16": {"f16": FIVE, "f32": [""]},
    "i32": {"f32": FIVE, "i16": [""], "i64": [""]},
    "i64": {"f32": FIVE, "i32": [""]},
}
COUNT = 384


def hard_values(batch, element):
    """Random bits; some with low bits that make ties; and numbers near whole ones and limits."""
    values = batch.random(element, COUNT)
    bits, width = values.view(f"u{values.itemsize}"), 8 * values.itemsize
    dropped = batch.rng.integers(1, width - 1, 128).astype(bits.dtype)
    bits[:128] = (bits[:128] >> dropped | 1) << dropped
    if "f" in element:
        limits = [7.5, 127.5, 255.5, 32767.5, 65504, 65519, 65520, 2**31, 2**63, 2**-25, 0.49999997]
        near = np.concatenate([batch.rng.integers(-40, 40, 64) / 4, limits, np.negative(limits)])
        values[128 : 128 + len(near)] = vector.rounded(near, values.dtype)
    else:
        values[64:192] >>= batch.rng.integers(0, width, 128).astype(values.dtype)
        values[192:195] = np.iinfo(values.dtype).min, np.iinfo(values.dtype).max, 0
    return values


@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize("source", CASTS)
def test_each_pair_in_each_mode(source, compiles):
    """Compiling is slow, so outside a sweep each pair compiles in one mode, and they take turns."""
    batch = Batch()
    values = hard_values(batch, source)
    src = batch.buffer(source, values)
    for turn, (result, modes) in enumerate(CASTS[source].items(), 1):
        dtype = ml_dtypes.int4 if result == "i4" else DTYPES[result]
        for mode in [modes[turn % len(modes)]] if compiles and SWEEP == 1 else modes:
            numbers = vector.numbers(values)
            want = [vector.cast_number(x, dtype, mode or "rint", source == result) for x in numbers]
            want = vector.packed_nibbles(want) if result == "i4" else np.array(want, dtype)
            old = vector.random_bits(batch.rng, len(want), want.dtype)
            batch.add(f"ascend.vcast {mode} {batch.buffer(result, old, want)}, {src} count = 384")
    batch.check(compiles)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_i4_under_strides_and_masks():
    batch = Batch()
    nibbles, halves = batch.rng.integers(-8, 8, 1024), batch.random("f16", 1024)
    packed = vector.packed_nibbles(nibbles)
    lanes = np.array([lane for lane in range(128) if lane < 6 or lane >= 64])
    narrow = 64 * (np.arange(3)[:, None] * 5 + lanes // 64 * 2) + lanes % 64
    wide = vector.lanes(np.float16, 128, 3, 9)[:, lanes]
    widened, narrowed = halves.copy(), nibbles.copy()
    widened[wide] = nibbles[narrow]
    narrowed[narrow] = np.clip(np.nan_to_num(np.rint(halves[wide])), -8, 7)
    fields = "count = 128, repeat = 3, mask_low = %word, {0}_stride = 5, {0}_block_stride = 2"
    batch.add("%k = arith.constant 63 : index\n%word = arith.addi %block, %k : index")
    dst, src = batch.buffer("f16", halves, widened), batch.buffer("i4", packed)
    batch.add(f"ascend.vcast {dst}, {src} {fields.format('src')}, dst_stride = 9")
    dst = batch.buffer("i4", packed, vector.packed_nibbles(narrowed))
    src = batch.buffer("f16", halves)
    literal = fields.format("dst").replace("%word", "0x3F")
    batch.add(f"ascend.vcast {dst}, {src} {literal}, src_stride = 9")
    batch.check()


def test_scales_and_saturation():
    batch = Batch()
    integers, floats = hard_values(batch, "i32"), hard_values(batch, "f32")
    product = integers.astype(np.float32) * np.float32(np.float16(0.3))
    clamped = vector.numbers(np.clip(np.nan_to_num(floats), -65504, 65504))
    for mode, source, values, scale, want in [
        ("", "i32", integers, ", scale = 0.3", vector.rounded(product, np.float16)),
        ("saturate", "i32", integers, ", scale = 0.3", vector.saturated(product, np.float16)),
        (
            "ceil saturate",
            "f32",
            floats,
            "",
            [vector.cast_number(x, "f2", "ceil") for x in clamped],
        ),
    ]:
        dst, src = batch.buffer("f16", batch.random("f16", 384), want), batch.buffer(source, values)
        batch.add(f"ascend.vcast {mode} {dst}, {src} count = 384{scale}")
    batch.check()


def test_cast_dequant_fills_half_of_each_block():
    batch = Batch()
    values = batch.random("i16", 200) >> 6
    scales, offsets = batch.rng.integers(-64, 64, 16) / 128, batch.rng.integers(-256, 256, 16)
    words = scales.astype("f4").view("u4") | (offsets % 512 << 37 | 1 << 46)
    src, table = batch.buffer("i16", values), batch.buffer("ui64", words.astype("u8"))
    lane = np.arange(200)
    for result, mode, operands, scale, offset in [
        ("i8", "", f"{src} scale = 0.25001, offset = -3,", 0.25, -3),
        ("ui8", "second_half", f"{src} scale = 0.5, offset = 100,", 0.5, 100),
        ("i8", "second_half", f"{src}, {table}", scales[lane % 16], offsets[lane % 16]),
    ]:
        old = batch.random(result, 416)
        want, exact = old.copy(), np.clip(np.rint(values * scale), -256, 255) + offset
        want[lane // 16 * 32 + lane % 16 + 16 * bool(mode)] = vector.saturated(exact, old.dtype)
        dst = batch.buffer(result, old, want)
        batch.add(f"ascend.vcast_dequant {mode} {dst}, {operands} count = 200")
    batch.check()


@pytest.mark.parametrize(
    ("source", "result", "line", "message"),
    [
        ("i16", "i32", "%d, %s count = 8", "dst must be f16 or f32"),
        ("f32", "bf16", "odd %d, %s count = 8", "has no mode odd"),
        ("f16", "f32", "floor %d, %s count = 8", "has no mode floor"),
        ("f32", "f16", "floor ceil %d, %s count = 8", "one rounding mode"),
        ("f32", "f16", "%d, %s count = 8, scale = 2", "only i32 to f16 takes a scale"),
        ("f16", "i4", "%d, %s count = 7", "must be even"),
        ("f16", "i4", "%d, %s count = 128, mask_low = 0x6", "both i4 of a byte"),
    ],
)
def test_what_is_refused(source, result, line, message):
    allocs = f"%s = ascend.alloc : ub<128x{source}>\n%d = ascend.alloc : ub<128x{result}>"
    with pytest.raises(CompileError, match=message):
        kernel("", f"{allocs}\nascend.vcast {line}")


def test_an_argument_holds_i4_as_bytes():
    with pytest.raises(CompileError, match="pass it as i8"):
        kernel("%x: memref<64xi4>", "")
