"""The vector and copy calls of the headers against NumPy. What they do not write must survive."""

import numpy as np
import pytest

from support.ascendc import kernel_of
from support.ascendc_calls import Call, check, first, lanes, run_calls

ROWS = {
    "Add(d, a, b": ("float", lambda d, a, b: a + b),
    "Sub(d, a, b": ("int32_t", lambda d, a, b: a - b),
    "Div(d, a, b": ("half", lambda d, a, b: a / b),
    "Or(d, a, b": ("int16_t", lambda d, a, b: a | b),
    "MulAddDst(d, a, b": ("float", lambda d, a, b: d + a * b),
    "FusedMulAddRelu(d, a, b": ("float", lambda d, a, b: np.maximum(a * d + b, 0)),
    "Abs(d, a": ("half", lambda d, a, b: abs(a)),
    "Muls(d, a, 3": ("half", lambda d, a, b: a * 3),
    "Axpy(d, a, 2": ("float", lambda d, a, b: d + a * 2),
    "ShiftRight(d, a, 2": ("int32_t", lambda d, a, b: a >> 2),
}


def forms_of(start, type, function):
    c0 = 8 if type in ("float", "int32_t") else 16
    strides = "{2, 1, 3, 17, 8, 5}" if start.endswith("b") else "{2, 1, 17, 8}"
    bits = [0, 4, 63] + [64, 126] * (c0 == 16)
    high = 1 | 1 << 62 if c0 == 16 else 0

    def strided(enabled, total=None):
        to, lhs, rhs = (
            lanes(enabled, 3, *steps, c0).ravel()[:total] for steps in ((2, 17), (1, 8), (3, 5))
        )
        return lambda d, a, b: (to, function(d[to], a[lhs], b[rhs]))

    total = 16 * c0 + 5
    yield Call(type, f"{start}, 301)", lambda d, a, b: first(function(d, a, b)[:301]))
    yield Call(type, f"{start}, 50, 3, {strides})", strided(50))
    mask = f"uint64_t mask[] = {{0x8000000000000011, {high}}}"
    yield Call(type, f"{mask}; {start}, mask, 3, {strides})", strided(bits))
    unset = start.replace(
        "(", "<T, T, false>(" if "Axpy" in start or "Dst" in start else "<T, false>("
    )
    counter = f"SetMaskCount(); SetVectorMask<T, MaskMode::COUNTER>({total})"
    yield Call(type, f"{counter}; {unset}, MASK_PLACEHOLDER, 1, {strides})", strided(8 * c0, total))


def as_bits(condition, dtype):
    return np.packbits(condition, bitorder="little").view(dtype)


def with_indices(rows, pick):
    places = pick(rows, axis=1)
    values = np.take_along_axis(rows, places[:, None], 1)[:, 0]
    return np.stack([values, places.astype(np.uint32).view(np.float32)], axis=1)


def as_nibbles(a):
    nibbles = np.clip(np.rint(a), -8, 7).astype(np.int8) & 15
    return (nibbles[0::2] | nibbles[1::2] << 4).astype(np.uint8)


def sliced(a):
    return a[: 3 * 87].reshape(3, 87)[::2][:, np.r_[16:40, 47:71]]


CALLS = [
    *(call for start, row in ROWS.items() for call in forms_of(start, *row)),
    # The mask is state, which a count form resets.
    Call(
        "float",
        "SetVectorMask<T>(0, 0x30); Adds<T, T, false>(d, a, 1, 0, 2, {})",
        lambda d, a, b: (lanes([4, 5], 2), a[lanes([4, 5], 2)] + 1),
    ),
    Call(
        "half",
        "SetMaskCount(); SetVectorMask<T>(3); Abs(work, a, 1); Abs<T, false>(d, a, 0, 1, {})",
        lambda d, a, b: first(abs(a[:128])),
    ),
    Call(
        "float",
        "SetMaskCount(); SetVectorMask<T, MaskMode::COUNTER>(99); Adds<T, false>(d, a, 1, 5)",
        lambda d, a, b: first(a[:99] + 1),
    ),
    Call("int32_t", "And(d, a, b, 100)", lambda d, a, b: first((a & b)[:50])),
    Call(
        "int16_t", "ShiftRight(d, a, 2, 128, 1, {}, true)", lambda d, a, b: first(a[:128] + 2 >> 2)
    ),
    Call(
        "half",
        "SetCtrlSpr<48, 48>(0); Muls(d, a, 60000, 99); ResetCtrlSpr<48, 48>()",
        lambda d, a, b: first(np.clip(a[:99] * np.float16(60000), -65504, 65504)),
    ),
    Call(
        "float",
        "Cast(As<int32_t>(d), a, RoundMode::CAST_CEIL, 77)",
        lambda d, a, b: first(np.ceil(a[:77]).astype(np.int32).view(np.float32)),
    ),
    Call(
        "float",
        "Cast(As<half>(d), a, RoundMode::CAST_NONE, 64, 2, {1, 1, 4, 8})",
        lambda d, a, b: first(a[:128].astype(np.float16).view(np.float32)),
    ),
    Call(
        "half",
        "Cast(As<int4b_t>(work)[64], a, RoundMode::CAST_RINT, 128); All();"
        "Cast(d, scratch[32], RoundMode::CAST_NONE, 64)",
        lambda d, a, b: first(as_nibbles(a[:128])),
    ),
    Call(
        "int32_t",
        "SetDeqScale(half(0.5)); AddDeqRelu(As<half>(d), a, b, 64)",
        lambda d, a, b: first((np.maximum(a + b, 0)[:64] / 2).astype(np.float16).view(np.int32)),
    ),
    Call(
        "int16_t",
        "SetDeqScale(1.0f, 3, true); CastDeq<int8_t, T, false, false>(As<int8_t>(d), a, 32)",
        lambda d, a, b: (np.r_[0:8, 16:24], (a[:32] + 3).astype(np.int8).view(np.int16)),
    ),
    *(
        Call(
            "float",
            f"Compare(As<uint8_t>(work), a, b, CMPMODE::{mode}, 256); All();"
            "Select(d, scratch, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 200)",
            lambda d, a, b, test=test: first(np.where(test(a, b), a, b)[:200]),
        )
        for mode, test in {
            "LT": np.less,
            "GT": np.greater,
            "EQ": np.equal,
            "LE": np.less_equal,
            "GE": np.greater_equal,
            "NE": np.not_equal,
        }.items()
    ),
    Call(
        "int32_t",
        "CompareScalar(d, a, 7, CMPMODE::EQ, 64, 32, {})",
        lambda d, a, b: first(as_bits(a[:2048] == 7, np.int32)),
    ),
    Call(
        "half",
        "Compares(scratch, a, 0, CMPMODE::GT, 256); All();"
        "Select(d, scratch, b, 5, SELMODE::VSEL_TENSOR_SCALAR_MODE, 128, 2, {})",
        lambda d, a, b: first(np.where(a > 0, b, 5)[:256]),
    ),
    Call(
        "half",
        "Compare(a, b, CMPMODE::LT, 128, {}); All();"
        "Select<T, SELMODE::VSEL_CMPMASK_SPR>(d, a, b, 2, {})",
        lambda d, a, b: first(np.where(np.tile((a < b)[:128], 2), a[:256], b[:256])),
    ),
    Call("half", "Duplicate(d, 2, 20, 3, 2, 9)", lambda d, a, b: (lanes(20, 3, 2, 9, 16), 2)),
    Call("float", "Brcb(d, a, 2, {1, 8})", lambda d, a, b: first(a[:16].repeat(8))),
    Call("int32_t", "CreateVecIndex(d, 5, 300)", lambda d, a, b: first(np.arange(5, 305))),
    Call(
        "float",
        "SetMaskCount(); SetVectorMask<T, MaskMode::COUNTER>(80);"
        "Copy<T, false>(d, a, MASK_PLACEHOLDER, 3, {1, 1, 10, 16})",
        lambda d, a, b: first(a[lanes(80, 3, 1, 16)]),
    ),
    Call(
        "float",
        "auto at = As<int32_t>(work); CreateVecIndex(at, 0, 99); All(); Muls(at, at, 12, 99);"
        "All(); Gather(d, a, As<uint32_t>(at), 8, 99)",
        lambda d, a, b: first(a[2::3][:99]),
    ),
    Call(
        "float",
        "uint64_t n; GatherMask(d, a, 2, false, 0, {1, 2, 8, 0}, n); All(); d(64) = n",
        lambda d, a, b: first(np.append(a[1:128:2], [64])),
    ),
    Call(
        "float",
        "WholeReduceMax(d, a, 50, 4, 1, 1, 8)",
        lambda d, a, b: first(with_indices(a[lanes(50, 4)], np.argmax)),
    ),
    Call(
        "float",
        "ReduceRepeat<ReduceType::MIN>(d, a, 50, 4, 2, 1, 7, ReduceOrder::ORDER_ONLY_VALUE)",
        lambda d, a, b: (np.r_[0:8:2], a[lanes(50, 4, 1, 7)].min(1)),
    ),
    Call(
        "float",
        "BlockReduceMax(d, a, 3, 64, 1, 1, 8)",
        lambda d, a, b: first(a[:192].reshape(-1, 8).max(1)),
    ),
    Call(
        "half",
        "PairReduceSum(d, a, 2, 128, 1, 1, 8)",
        lambda d, a, b: first(a[0:256:2] + a[1:256:2]),
    ),
    Call("half", "Transpose(d, a)", lambda d, a, b: first(a[:256].reshape(16, 16).T)),
    Call(
        "float",
        "uint64_t to[16], from[16]; for (int i = 0; i < 16; ++i) {"
        "to[i] = d[8 * i].GetPhyAddr(); from[i] = a[24 * i].GetPhyAddr(); }"
        "TransDataTo5HD<T>(to, from, {false, false, 3, 16, 1})",
        lambda d, a, b: first(a[:384].reshape(16, 24).T),
    ),
    Call(
        "half",
        "DataCopyPad(d, aGm, {2, 26, 4, 0, 0}, {true, 1, 2, 7})",
        lambda d, a, b: first(
            np.pad(a[:30].reshape(2, 15)[:, :13], [(0, 0), (1, 2)], constant_values=7)
        ),
    ),
    Call(
        "float",
        "SetPadValue(9.0f); DataCopyPad(d, aGm, {1, 20, 0, 0}, {false, 0, 3, 0})",
        lambda d, a, b: first(np.append(a[:5], [9] * 3)),
    ),
    Call(
        "int32_t",
        "SetAtomicMax<T>(); DataCopyPad(dGm, a, {1, 52, 0, 0, 0}); SetAtomicNone(); All();"
        "DataCopy(d, dGm, 64)",
        lambda d, a, b: first(np.maximum(d, a)[:13]),
    ),
    Call(
        "float",
        "SliceInfo from[] = {{16, 70, 7, 3, 87}, {0, 2, 1, 1, 3}};"
        "SliceInfo to[] = {{0, 47, 0, 3, 48}, {0, 1, 0, 1, 2}}; DataCopy(d, aGm, to, from, 2)",
        lambda d, a, b: first(sliced(a)),
    ),
    Call(
        "float",
        "DataCopy(dGm, a, Nz2NdParamsFull(1, 5, 32, 1, 5, 32, 1)); All(); DataCopy(d, dGm, 160)",
        lambda d, a, b: first(a[:160].reshape(2, 5, 16).transpose(1, 0, 2)),
    ),
    Call(
        "int32_t",
        "WriteGmByPassDCache(dGm.GetPhyAddr(), ReadGmByPassDCache(aGm.GetPhyAddr(3)));"
        "All(); DataCopy(d, dGm, 8)",
        lambda d, a, b: first(a[3:4]),
    ),
    Call(
        "int32_t",
        "d(0) = GetBitCount<0>(0xff); d(1) = GetSFFValue<1>(0x28); d(2) = CountLeadingZero(1);"
        "d(3) = CountBitsCntSameAsSignBit(-2); d(4) = AlignUp(33, 16); d(5) = CeilDivision(7, 2);"
        "d(6) = Cast<float, int32_t, RoundMode::CAST_ROUND>(-2.5f);"
        "d(7) = Cast<float, half, RoundMode::CAST_ODD>(2049.0f)",
        lambda d, a, b: first(np.array([56, 3, 63, 62, 48, 4, -3, 2050])),
    ),
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run_calls(tmp_path_factory.mktemp("calls"), CALLS)


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.code[-50:])
def test_call(call, results):
    check(call, results)


def test_dump_tensor_shows_its_label_and_shape(tmp_path, capfd):
    body = """LocalTensor<float> a(TPosition::VECCALC, 0, 16);
    uint32_t shape[] = {2, 3};
    CreateVecIndex(a, 10, 16);
    DumpTensor(a[1], 5, 6, ShapeInfo(2, shape));"""
    kernel_of(tmp_path, body).launch("k", np.zeros(8), np.zeros(8), blocks=1)
    label, *rows = capfd.readouterr().err.splitlines()
    assert label.startswith("DumpTensor 5: a in UB, 2x3")
    assert rows == ["[[11.0 12.0 13.0]", " [14.0 15.0 16.0]]"]
