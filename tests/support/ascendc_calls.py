"""Many calls of Ascend C in one kernel, each on tensors of its own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from support.ascendc import source_of

COUNT, SLOT_BYTES = 8192, 4 * 8192
DTYPES = {
    "half": np.float16,
    "float": np.float32,
    "int8_t": np.int8,
    "int16_t": np.int16,
    "int32_t": np.int32,
}

_FRAME = """
template <typename U, typename T> LocalTensor<U> As(const LocalTensor<T>& tensor) {
    return tensor.template ReinterpretCast<U>();
}
void All() { PipeBarrier<PIPE_ALL>(); }

template <typename T, typename Body> void Run(GM_ADDR slots, Body body) {
    TPipe pipe;
    TBuf<> buffers[4];
    for (TBuf<>& buffer : buffers) pipe.InitBuffer(buffer, COUNT * sizeof(T));
    GlobalTensor<T> gm[3];
    for (int i = 0; i < 3; ++i) {
        gm[i].SetGlobalBuffer((T*)(slots + i * SLOT_BYTES));
        DataCopy(buffers[i].Get<T>(), gm[i], COUNT);
    }
    All();
    body(buffers[0].Get<T>(), buffers[1].Get<T>(), buffers[2].Get<T>(), buffers[3].Get<T>(),
         buffers[3].Get<uint8_t>(), gm[0], gm[1]);
    All();
    InitSocState();
    DataCopy(gm[0], buffers[0].Get<T>(), COUNT);
}
"""
_CALL = """
Run<{type}>(slots + {offset}, [](LocalTensor<{type}> d, LocalTensor<{type}> a,
    LocalTensor<{type}> b, LocalTensor<{type}> work, LocalTensor<uint8_t> scratch,
    GlobalTensor<{type}> dGm, GlobalTensor<{type}> aGm) {{ using T = {type};
{code};
}});"""


class Call(NamedTuple):
    """`code` writes `d` from `a` and `b`. `meaning` gives the places in `d`, and their values."""

    type: str
    code: str
    meaning: Callable
    tolerance: float = 0


def run_calls(folder, calls):
    """By call: what `d` holds, and what it should. No sync is assumed."""
    rng = np.random.default_rng(0)
    slots = np.zeros((len(calls), 3, SLOT_BYTES), np.uint8)
    tensors = [slot.view(DTYPES[call.type])[:, :COUNT] for slot, call in zip(slots, calls)]
    expected = []
    for call, (d, a, b) in zip(calls, tensors):
        for each in (d, a, b):
            is_float = each.dtype.kind == "f"
            each[:] = rng.normal(0, 2, COUNT) if is_float else rng.integers(-99, 99, COUNT)
        expected.append(d.copy())
        with np.errstate(all="ignore"):
            places, values = call.meaning(d.copy(), a.copy(), b.copy())
        expected[-1][places] = values
    body = "".join(
        _CALL.format(type=call.type, offset=3 * SLOT_BYTES * n, code=call.code)
        for n, call in enumerate(calls)
    )
    text = f"{_FRAME}\n__global__ __vector__ void k(GM_ADDR slots) {{{body}\n}}\n"
    defines = {"COUNT": COUNT, "SLOT_BYTES": SLOT_BYTES}
    source_of(folder, text, defines=defines, auto_sync=False).launch("k", slots, blocks=1)
    return {call: (tensor[0], wanted) for call, tensor, wanted in zip(calls, tensors, expected)}


def check(call, results):
    actual, expected = results[call]
    if call.tolerance:
        np.testing.assert_allclose(actual, expected, rtol=call.tolerance, atol=call.tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)


def first(values):
    return slice(values.size), values.ravel()


def lanes(enabled, repeat, block_stride=1, stride=8, c0=8):
    """Where a vector instruction's lanes lie, with a row for each repeat."""
    e = np.arange(enabled) if isinstance(enabled, int) else np.array(enabled)
    return c0 * (np.arange(repeat)[:, None] * stride + e // c0 * block_stride) + e % c0
