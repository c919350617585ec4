"""The library's routines against NumPy, with no sync but their own."""

import numpy as np
import pytest

from ascend_dialect import CompileError
from ascend_dialect.frontends import AscendC
from support import reference
from support.ascendc_calls import Call, check, first, lanes, run_calls

FUNCTIONS = {
    "Tanh": np.tanh,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Gelu": lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    "Erf": reference.erf,
    "Floor": np.floor,
    "Silu": lambda x: x / (1 + np.exp(-x)),
    "Log": np.log,
}
TOLERANCES = {"float": 2e-6, "half": 3e-3}


def wide(x):
    return x.astype(np.float64)


def best(x, pick, places=None):
    places = np.arange(x.size) if places is None else places.ravel()
    index = places[pick(x[places])]
    return first(np.array([x[index], np.array(index, f"u{x.itemsize}").view(x.dtype)], x.dtype))


def sorted_runs(scores, run):
    order = np.argsort(-scores.reshape(-1, run), axis=1, kind="stable")
    return (order + np.arange(0, scores.size, run)[:, None]).ravel()


def extracted(a, count, run):
    """The scores, and from element 512 on their indices."""
    order = sorted_runs(a[:count], run)
    indices = order.astype(np.uint32).view(a.dtype)
    return np.r_[0:count, 512 : 512 + indices.size], np.concatenate([a[order], indices])


def softmax_with_sums(a):
    x = wide(a[: 3 * 208]).reshape(3, 208)
    e = np.exp(x - x[:, :200].max(1, keepdims=True))
    sums = e[:, :200].sum(1, keepdims=True)
    blocks = np.concatenate([sums, x[:, :200].max(1, keepdims=True)]).repeat(32 // a.itemsize)
    return first(np.concatenate([(e / sums).ravel(), blocks]))


def broadcast(type, axis, source, result):
    shapes = f"uint32_t to[] = {{{result[0]}, {result[1]}}}, from[] = {{{source[0]}, {source[1]}}}"
    return Call(
        type,
        f"{shapes}; BroadCast<T, 2, {axis}>(d, a, to, from)",
        lambda d, a, b: first(np.broadcast_to(a[: np.prod(source)].reshape(source), result)),
    )


INDICES = "auto n = As<uint32_t>(b); CreateVecIndex(As<int32_t>(b), 0, 128); All();"
EXTRACT = "All(); Extract(d, As<uint32_t>(d[512]), {}, 4)"

CALLS = [
    *(
        Call(type, f"{name}(d, a, 300)", lambda d, a, b, f=f: first(f(wide(a[:300]))), tolerance)
        for name, f in FUNCTIONS.items()
        for type, tolerance in TOLERANCES.items()
    ),
    Call(
        "half",
        "scratch.SetSize(256); a.SetSize(40); Tanh(d, a, scratch)",
        lambda d, a, b: first(np.tanh(wide(a[:40]))),
        1e-3,
    ),
    Call("float", "Power(d, a, b, 300)", lambda d, a, b: first((wide(a) ** b)[:300]), 1e-5),
    Call(
        "float",
        "Floor(b, b, 300); Floor(a, a, 300); Power(d, a, b, scratch, 300)",
        lambda d, a, b: first((np.floor(wide(a)) ** np.floor(b))[:300]),
        1e-5,
    ),
    Call("half", "Power(d, a, half(3), 99)", lambda d, a, b: first(wide(a[:99]) ** 3), 1e-3),
    Call("float", "Power(d, 2.0f, a, 99)", lambda d, a, b: first(2 ** wide(a[:99])), 1e-5),
    Call(
        "float",
        "SwiGLU(d, a, b, 1.5f, 99)",
        lambda d, a, b: first((wide(a) * b / (1 + np.exp(-1.5 * wide(b))))[:99]),
        2e-6,
    ),
    Call(
        "half",
        "ClampMax(d, a, scratch, 1, 99); All(); ClampMin(d, d, -2, 99)",
        lambda d, a, b: first(a[:99].clip(-2, 1)),
    ),
    *(
        Call(
            "float",
            f"ReduceSum(d, a, {work}, {n}); d(1) = GetAccVal<T>(); d(2) = a(0)",
            lambda d, a, b, n=n: first(np.array([wide(a[:n]).sum()] * 2 + [a[0]])),
            1e-4,
        )
        for work, n in [("work", 5), ("work", 8001), ("a", 300)]
    ),
    Call(
        "float",
        "ReduceSum(d, a, work, 7, 300, 1)",
        lambda d, a, b: (0, wide(a[lanes(7, 300, 1, 1)]).sum()),
        1e-4,
    ),
    Call("half", "ReduceMax(d, a, work, 8001)", lambda d, a, b: (0, a[:8001].max())),
    *(
        Call(type, f"ReduceMin(d, a, work, {n}, true)", lambda d, a, b, n=n: best(a[:n], np.argmin))
        for type in TOLERANCES
        for n in (9, 700, 8001)
    ),
    Call(
        "float",
        "ReduceMax(d, a, work, 20, 270, 3, true)",
        lambda d, a, b: best(a, np.argmax, lanes(20, 270, 1, 3)),
    ),
    *(
        Call(
            "float",
            f"Sum(d, a, {{5, {inner}, {n}}})",
            lambda d, a, b, n=n, inner=inner: first(
                wide(a[: 5 * inner]).reshape(5, -1)[:, :n].sum(1)
            ),
            1e-5,
        )
        for inner, n in [(16, 13), (208, 201)]
    ),
    *(
        Call(
            type,
            "SoftMax(d, d[624], d[624 + 96 / sizeof(T)], a, SoftMaxTiling(), {3, 208, 3, 200})",
            lambda d, a, b: softmax_with_sums(a),
            tolerance,
        )
        for type, tolerance in TOLERANCES.items()
    ),
    broadcast("float", 0, (1, 24), (300, 24)),
    broadcast("half", 1, (21, 1), (21, 160)),
    broadcast("float", 1, (5, 1), (5, 7)),
    broadcast("int8_t", 0, (1, 5), (3, 5)),
    Call(
        "half",
        "Transpose(d, a, scratch, {2, 3, 4, 4, TransposeType::TRANSPOSE_NCHW2NHWC})",
        lambda d, a, b: first(a[:96].reshape(2, 3, 16).transpose(0, 2, 1)),
    ),
    Call(
        "float",
        "scratch.SetSize(96);"
        "Transpose(d, a, scratch, {2, 3, 2, 4, TransposeType::TRANSPOSE_NHWC2NCHW})",
        lambda d, a, b: first(a[:48].reshape(2, 8, 3).transpose(0, 2, 1)),
    ),
    Call(
        "half",
        INDICES + "Sort32(work, a, n, 4);" + EXTRACT.format("work"),
        lambda d, a, b: extracted(a, 128, 32),
    ),
    Call(
        "float",
        INDICES + "Sort<T, true>(work, a, n, d, 4);" + EXTRACT.format("work"),
        lambda d, a, b: extracted(a, 128, 128),
    ),
    Call(
        "float",
        INDICES + "Sort32(work, a, n, 4); uint16_t lengths[] = {32, 32, 32, 32};"
        "MrgSort(a, {work, work[64], work[128], work[192]}, {lengths, false, 15, 1});"
        + EXTRACT.format("a"),
        lambda d, a, b: extracted(a, 128, 128),
    ),
    Call(
        "half",
        "InitOutput(dGm, 21, 4); All(); DataCopy(d, dGm, 32)",
        lambda d, a, b: (slice(21), 4),
    ),
    # The second pool takes the memory of the first, whose last copy has no flag of the user's.
    Call(
        "float",
        "TBufPool<TPosition::VECCALC> pools[2]; GetTPipePtr()->InitBufPool(pools[0], 1024);"
        "GetTPipePtr()->InitBufPool(pools[1], 512, pools[0]); for (int i = 0; i < 2;"
        "++i) { TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;"
        "pools[i].InitBuffer(queue, 1, 512); auto tile = queue.AllocTensor<T>();"
        "DataCopy(tile, aGm[128 * i], 128); queue.EnQue(tile);"
        "DataCopy(dGm[128 * i], queue.DeQue<T>(), 128); queue.FreeTensor(tile);"
        "pools[i].Reset(); d(256 + i) = tile.GetPhyAddr() - work.GetPhyAddr(COUNT);"
        "} DataCopy(d, dGm, 256)",
        lambda d, a, b: first(np.append(a[:256], [0, 0])),
    ),
    Call(
        "int32_t",
        "auto list = dGm.ReinterpretCast<uint64_t>(); int at = 0;"
        "for (uint64_t word : {48ul, 2ul, 5ul, 7ul, 1ul + (1ul << 32), 9ul, 0ul,"
        "(uint64_t)aGm.GetPhyAddr(4)})"
        "list(at++) = word; DataCacheCleanAndInvalid<T, CacheLine::ENTIRE_DATA_CACHE>(dGm);"
        "ListTensorDesc tensors(dGm.GetPhyAddr()); TensorDesc<T> desc; uint64_t shape[2];"
        "desc.SetShapeAddr(shape); tensors.GetDesc(desc, 1); d(0) = tensors.GetSize();"
        "d(1) = desc.GetIndex(); d(2) = desc.GetShape(0); d(3) = desc.GetDataObj()(0)",
        lambda d, a, b: first(np.array([2, 1, 9, a[4]])),
    ),
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run_calls(tmp_path_factory.mktemp("routines"), CALLS)


@pytest.mark.parametrize("call", CALLS, ids=lambda call: f"{call.type} {call.code[-50:]}")
def test_routine(call, results):
    check(call, results)


def test_softmax_refuses_a_layout_of_sums_that_it_does_not_write(tmp_path):
    (path := tmp_path / "k.cpp").write_text(
        """#include "kernel_operator.h"
        using namespace AscendC;
        constexpr SoftmaxConfig packed = {true, 0, 0, SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC};
        __global__ __vector__ void k() {
            LocalTensor<float> x(TPosition::VECCALC, 0, 128);
            SoftMax<float, false, false, false, packed>(x, x[64], x[96], x, SoftMaxTiling());
        }"""
    )
    with pytest.raises(CompileError, match=r"k\.cpp:6:.*WITHOUT_BRC is not supported"):
        AscendC(path).launch("k", blocks=1)
