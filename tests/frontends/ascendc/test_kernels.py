"""Kernels that are launched from Python give the right bytes."""

import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ascend_dialect import InputError, KernelError
from ascend_dialect.frontends import AscendC
from support.ascendc import kernel_of, source_of

EXAMPLES = Path(__file__).parents[3] / "examples"
RANDOM = np.random.default_rng(0)


def floats(count, dtype=np.float32):
    return RANDOM.standard_normal(count).astype(dtype)


@pytest.fixture(scope="module")
def add():
    return AscendC(EXAMPLES / "add.cpp")


@pytest.mark.parametrize(
    "tiling", [struct.pack("<II", 3 * 1200, 256), {"tileLength": 256, "totalLength": 3 * 1200}]
)
def test_the_add_with_a_ragged_last_tile(add, tiling):
    x, y, z = (floats(3 * 1200, np.float16) for _ in range(3))
    add.launch("add", x, y, z, None, tiling, blocks=3)
    assert np.array_equal(z, x + y)


def test_a_profile_counts_the_bytes_that_moved(add):
    x, y, z = (floats(4096, np.float16) for _ in range(3))
    profile = add.profile("add", x, y, z, None, struct.pack("<II", 4096, 512), blocks=2)
    assert profile.bytes_moved["GM to UB"] == 2 * x.nbytes
    assert profile.bytes_moved["UB to GM"] == z.nbytes
    assert profile.time_us > 0 and np.array_equal(z, x + y)


def test_an_output_may_be_its_input(add):
    x, y = floats(512, np.float16), floats(512, np.float16)
    expected = x + y
    add.launch("add", x, y, x, None, struct.pack("<II", 512, 256), blocks=1)
    assert np.array_equal(x, expected)


def test_wrong_arguments_are_refused_and_change_nothing(add):
    x, z = floats(256, np.float16), np.zeros(256, np.float16)
    tiling = struct.pack("<II", 256, 128)
    for arguments, blocks, error, message in [
        ((x, x, z, None), 1, InputError, r"takes 5 arguments \(x, y, z, workspace, tiling\)"),
        ((x, 3, z, None, tiling), 1, InputError, "y must be bytes or an array, not int"),
        ((x[::2], x, z, None, tiling), 1, InputError, "x must be one contiguous range"),
        ((x, x[16:], z, None, tiling), 1, InputError, "y overlaps x"),
        ((x, x, z, None, tiling), 70000, InputError, "65535"),
        ((x, x, z, None, {"totalLength": 256}), 1, InputError, "also needs values for tileLength"),
        ((x, x, z, None, {"tileLenght": 1}), 1, InputError, "did you mean 'tileLength'"),
        ((x, x, z, None, {"a;b": 1}), 1, InputError, "not the name of a tiling field"),
        ((x, x, z, None, tiling[:4]), 1, KernelError, "has 4 bytes, but its struct needs 8"),
        ((x, None, z, None, tiling), 1, KernelError, "a GlobalTensor is null"),
        ((x, x, z.tobytes(), None, tiling), 1, KernelError, "writes z, which is an input"),
        ((x, x, z[:200], None, tiling), 1, KernelError, "bytes 256 to 512 of z, which has 400"),
    ]:
        with pytest.raises(error, match=message):
            add.launch("add", *arguments, blocks=blocks)
    with pytest.raises(InputError, match="did you mean 'add'"):
        add.launch("ad", blocks=1)
    assert not z.any()


def test_numbers_structs_templates_namespaces_and_keys(tmp_path):
    source = source_of(
        tmp_path,
        """
        namespace ops {
        struct Inner { int16_t sizes[2]; };
        struct Tiling { uint8_t flag; Inner inner; float scale = 1; };
        template <typename T, int N>
        __global__ __aicore__ void k(__gm__ T* y, int32_t count, half h, const Tiling t) {
            GlobalTensor<T> out;
            out.SetGlobalBuffer(y);
            if (TILING_KEY_IS(7)) {
                T values[] = {T(N), T(count), T(h), T(t.flag), T(t.inner.sizes[1]), t.scale, T(K)};
                for (int i = 0; i < 7; ++i) out(i) = values[i];
                out(0) += out(1);
            }
        }
        }""",
        defines={"K": "(2 + 3)"},
    )
    y = np.zeros(7, np.float32)
    tiling = {"flag": 200, "inner.sizes[0]": 1, "inner.sizes[1]": -9, "scale": 0.25}
    source.launch("k<float, 3>", y, -4, 1.5, tiling, blocks=1, key=7)
    assert y.tolist() == [-1, -4, 1.5, 200, -9, 0.25, 5]
    with pytest.raises(InputError, match="has no tiling key 0; its keys are 7"):
        source.launch("k<float, 3>", y, -4, 1.5, tiling, blocks=1)
    with pytest.raises(InputError, match="count is int32_t, and cannot hold 2147483648"):
        source.launch("k<float, 3>", y, 2**31, 1.5, tiling, blocks=1, key=7)
    with pytest.raises(InputError, match="is a template"):
        source.launch("k", y, -4, 1.5, tiling, blocks=1)


@pytest.mark.parametrize(
    ("name", "dtype"), [("half", np.float16), ("bfloat16_t", ml_dtypes.bfloat16)]
)
def test_scalar_conversions_round_as_numpy_does(tmp_path, name, dtype):
    source = source_of(
        tmp_path,
        f"""__global__ __vector__ void k(float* x, {name}* narrow, float* wide, int n) {{
            for (int i = 0; i < n; ++i) {{ narrow[i] = x[i]; wide[i] = narrow[i]; }}
        }}""",
    )
    every = np.arange(1 << 16, dtype=np.uint16).view(dtype).astype(np.float32)
    with np.errstate(all="ignore"):
        ties = (every[:-1].astype(np.float64) + every[1:]) / 2
        others = RANDOM.integers(0, 1 << 32, 50000, np.uint32).view(np.float32)
        x = np.concatenate([every, ties.astype(np.float32), others, np.float32([65519, 65520])])
        expected = x.astype(dtype).astype(np.float32)
    wide = np.zeros_like(x)
    source.launch("k", x, np.zeros(len(x), dtype), wide, len(x), blocks=1)
    assert np.array_equal(wide, expected, equal_nan=True)
    assert np.array_equal(np.signbit(wide), np.signbit(x))


def test_queue_tensors_as_scratch_a_bound_queue_and_a_tbuf(tmp_path):
    source = kernel_of(
        tmp_path,
        """
        TPipe pipe;
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> through;
        TQue<TPosition::VECIN, 0> in;
        TQue<TPosition::VECOUT, 1> out;
        TBuf<> scratch;
        pipe.InitBuffer(through, 2, 64); pipe.InitBuffer(in, 1, 50);
        pipe.InitBuffer(out, 1, 64); pipe.InitBuffer(scratch, 64);
        for (int i = 0; i < 3; ++i) {
            auto t = through.AllocTensor<float>();
            DataCopy(t, xGm[16 * i], 16);
            through.EnQue(t);
            t = through.DeQue<float>();
            DataCopy(yGm[32 * i], t, 16);
            through.FreeTensor(t);

            LocalTensor<float> a, s = scratch.Get<float>(), b = out.AllocTensor<float>();
            in.AllocTensor(a);
            DataCopy(a, xGm[16 * i], 16);
            in.EnQue(a);
            in.DeQue(a);
            Muls(s, a, 3, 16);
            Adds(b, s, float(s.GetPhyAddr()), 16);
            in.FreeTensor(a);
            out.EnQue(b);
            DataCopy(yGm[32 * i + 16], out.DeQue<float>(), 16);
            out.FreeTensor(b);
        }""",
    )
    x, y = floats((3, 16)), floats((3, 2, 16))
    source.launch("k", x, y, blocks=1)
    assert np.array_equal(y, np.stack([x, x * 3 + 256], axis=1))


_ROTATE = """
    int64_t me = GetBlockIdx(), cores = GetBlockNum() * GetTaskRatio();
    LocalTensor<float> t(TPosition::VECCALC, 0, 8);
    if ASCEND_IS_AIV {
        DataCopy(t, xGm[8 * me], 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(yGm[8 * me], t, 8);
    }
    BARRIER;
    if ASCEND_IS_AIV {
        DataCopy(t, yGm[8 * ((me + 1) % cores)], 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(yGm[8 * (cores + me)], t, 8);
    }"""


@pytest.mark.parametrize(
    ("kind", "barrier", "cores"),
    [
        ("__vector__", "SyncAll()", 3),
        ("__mix__(1, 2)", "SyncAll<false>()", 6),
        ("__mix__(1, 1)", "SyncAll<false>()", 3),
    ],
)
def test_blocks_meet_at_sync_all(tmp_path, kind, barrier, cores):
    source = kernel_of(tmp_path, _ROTATE, kind, defines={"BARRIER": barrier})
    x, y = floats((cores, 8)), floats((2, cores, 8))
    assert source.profile("k", x, y, blocks=3).time_us > 0
    assert np.array_equal(y[1], np.roll(x, -1, axis=0))


@pytest.mark.parametrize(
    ("barrier", "blocks", "kind"),
    [
        ("PipeBarrier<PIPE_ALL>()", 3, "race"),
        ("if (me != 1) SyncAll(); else return", 3, "deadlock"),
        ("SyncAll()", 49, "deadlock"),
    ],
)
def test_a_barrier_that_does_not_join_the_blocks(tmp_path, barrier, blocks, kind):
    source = kernel_of(tmp_path, _ROTATE, defines={"BARRIER": barrier})
    with pytest.raises(KernelError) as caught:
        source.launch("k", floats((blocks, 8)), floats((2, blocks, 8)), blocks=blocks)
    assert caught.value.kind == kind


def test_cube_and_vector_cores_hand_over_both_ways(tmp_path):
    before = """
        template <int32_t core = g_coreType> void Stage(GlobalTensor<float>, GlobalTensor<float>);
        template <> void Stage<AIC>(GlobalTensor<float> x, GlobalTensor<float> y) {
            LocalTensor<float> l1(TPosition::A1, 0, 16);
            CrossCoreWaitFlag(0);
            DataCopy(l1, y, 16);
            PipeBarrier<PIPE_ALL>();
            DataCopy(y[16], l1, 16);
            CrossCoreSetFlag<2, PIPE_MTE3>(1);
        }
        template <> void Stage<AIV>(GlobalTensor<float> x, GlobalTensor<float> y) {
            LocalTensor<float> ub(TPosition::VECCALC, 0, 8);
            DataCopy(ub, x[8 * GetSubBlockIdx()], 8);
            PipeBarrier<PIPE_ALL>();
            DataCopy(y[8 * GetSubBlockIdx()], ub, 8);
            CrossCoreSetFlag<2, PIPE_MTE3>(0);
            CrossCoreWaitFlag(1);
            DataCopy(ub, y[24 - 8 * GetSubBlockIdx()], 8);
            PipeBarrier<PIPE_ALL>();
            DataCopy(y[32 + 8 * GetSubBlockIdx()], ub, 8);
        }"""
    body = "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2); Stage(xGm, yGm);"
    x, y = floats((2, 8)), floats((3, 2, 8))
    kernel_of(tmp_path, body, "__aicore__", before).launch("k", x, y, blocks=1)
    assert np.array_equal(y, [x, x, x[::-1]])


def test_printf_takes_halves_and_elements(tmp_path, capfd):
    body = 'printf("%d: %.2f %.1f %s\\n", int(block_idx), half(0.25), xGm(block_idx), "100%");'
    kernel_of(tmp_path, body).launch("k", np.float32([3, 4]), None, blocks=2)
    assert capfd.readouterr().out == "0: 0.25 3.0 100%\n1: 0.25 4.0 100%\n"
