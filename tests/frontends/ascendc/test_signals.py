"""Signals through GM order just the cores that they join."""

import numpy as np
import pytest

from ascend_dialect import KernelError
from support.ascendc import kernel_of, marked_line, source_of

# Each block writes its row of `middle`, and then reads that of the block `step` before it.
ROTATE = """
enum Form { None, Pair, Barrier, Chain, Group, WrongEvent, FirstTwo };
__global__ __vector__ void rotate(float* x, float* middle, float* y, int32_t* workspace, int form,
                                  int step) {
    GlobalTensor<float> xGm, middleGm, yGm;
    GlobalTensor<int32_t> signals;
    xGm.SetGlobalBuffer(x), middleGm.SetGlobalBuffer(middle), yGm.SetGlobalBuffer(y);
    signals.SetGlobalBuffer(workspace);
    LocalTensor<float> row(TPosition::VECCALC, 0, 8);
    LocalTensor<int32_t> scratch(TPosition::VECCALC, 32, 64);
    int me = GetBlockIdx(), blocks = GetBlockNum(), other = (me + blocks - step) % blocks;
    DataCopy(row, xGm[8 * me], 8);
    PipeBarrier<PIPE_ALL>();
    DataCopy(middleGm[8 * me], row, 8);
    if (form == Pair || form == WrongEvent) {
        IBSet(signals, scratch, me, 1);
        IBWait(signals, scratch, (me + 1) % blocks, form == Pair); // here
    } else if (form == Barrier || (form == FirstTwo && me < 2)) {
        SyncAll(signals, scratch, form == Barrier ? 0 : 2);
    } else if (form == Chain) {
        WaitPreBlock(signals, scratch);
        NotifyNextBlock(signals, scratch);
        other = me < step ? me : other;
    } else if (form == Group) {
        GroupBarrier<PipeMode::MTE3_MODE> barrier((GM_ADDR)workspace, blocks, blocks);
        barrier.Arrive(me);
        barrier.Wait(me);
    }
    PipeBarrier<PIPE_ALL>();
    DataCopy(row, middleGm[8 * other], 8);
    PipeBarrier<PIPE_ALL>();
    DataCopy(yGm[8 * me], row, 8);
}
"""
FORMS = ["None", "Pair", "Barrier", "Chain", "Group", "WrongEvent", "FirstTwo"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("signals")


@pytest.fixture(scope="module")
def rotate(folder):
    source = source_of(folder, ROTATE)

    def run(form, step, blocks=4, workspace=1024):
        x = np.random.default_rng(0).random((blocks, 8), np.float32)
        middle, y = np.zeros_like(x), np.zeros_like(x)
        signals = bytearray(workspace)
        source.profile("rotate", x, middle, y, signals, FORMS.index(form), step, blocks=blocks)
        return x, y

    return run


@pytest.mark.parametrize(("form", "step"), [("Pair", 3), ("Barrier", 3), ("Group", 2)])
def test_a_signal_orders_its_cores(rotate, form, step):
    x, y = rotate(form, step)
    assert np.array_equal(y, np.roll(x, step, 0))


def test_order_passes_along_a_chain(rotate):
    x, y = rotate("Chain", 2)
    assert np.array_equal(y, x[[0, 1, 0, 1]])


@pytest.mark.parametrize(("form", "step"), [("None", 1), ("Pair", 2), ("FirstTwo", 1)])
def test_other_cores_still_race(rotate, form, step):
    with pytest.raises(KernelError, match="race on middle"):
        rotate(form, step)


@pytest.mark.parametrize(
    ("form", "options", "message"),
    [
        ("WrongEvent", {}, "core 0 waits for a signal at bytes 32 to 64 of workspace"),
        ("Pair", {"workspace": 160}, "needs bytes 160 to 192 of workspace, which has 160"),
        ("Pair", {"blocks": 49, "workspace": 4096}, "49 blocks signal each other, but .* runs 48"),
    ],
)
def test_a_wait_that_cannot_end_is_reported_at_its_line(rotate, folder, form, options, message):
    with pytest.raises(KernelError, match=message) as caught:
        rotate(form, 3, **options)
    assert caught.value.location.line == marked_line(folder / "k.cpp")


@pytest.mark.parametrize("writer", [0, 1])
def test_a_store_after_a_data_sync_barrier_is_a_signal(tmp_path, writer):
    body = """
        int32_t* words = (int32_t*)x;
        if (GetBlockIdx() == words[2]) {
            WriteGmByPassDCache(words + 1, 7);
            if (words[3]) DataSyncBarrier<MemDsbT::DDR>();
            WriteGmByPassDCache(words, 1);
        } else {
            while (ReadGmByPassDCache(words) == 0) {}
            WriteGmByPassDCache((int32_t*)y, ReadGmByPassDCache(words + 1));
        }"""
    kernel, y = kernel_of(tmp_path, body), np.zeros(1, np.int32)
    kernel.launch("k", np.int32([0, 0, writer, 1]), y, blocks=2)
    assert y[0] == 7
    with pytest.raises(KernelError, match="race on x"):
        kernel.launch("k", np.int32([0, 0, writer, 0]), y, blocks=2)
