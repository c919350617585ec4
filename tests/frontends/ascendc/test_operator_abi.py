"""The operator ABI, in a kernel that runs alone."""

from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import CompileError
from ascend_dialect.frontends import AscendC
from ascend_dialect.tools.run import main

EXAMPLES = Path(__file__).parents[3] / "examples"
KERNEL = """
#include "kernel_operator.h"
struct Step { int32_t size; };
int32_t StepIn(GM_ADDR tiling) { GET_TILING_DATA(step, tiling); return step.size; }
__global__ __aicore__ void step(GM_ADDR x, GM_ADDR x_ref, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(Step);
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    KERNEL_TASK_TYPE(2, KERNEL_TYPE_AIC_ONLY);
    AscendC::SetSysWorkspace(workspace);
    AscendC::GlobalTensor<DTYPE_X> in, out;
    in.SetGlobalBuffer((__gm__ DTYPE_X*)x);
    out.SetGlobalBuffer((__gm__ DTYPE_X*)x_ref);
#if ORIG_DTYPE_X == DT_INT32 && ORIG_DTYPE_X != DT_FLOAT
    if (TILING_KEY_LIST(1, 2)) {
        out.SetValue(0, in.GetValue(0) + StepIn(tiling));
        out.SetValue(1, AscendC::GetUserWorkspace(workspace) - workspace);
    }
#endif
}
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("key", "core"), [(1, "vector"), (2, "cube")])
def test_macros_keys_the_workspace_and_a_ref_output(capsys, key, core):
    Path("step.cpp").write_text(KERNEL)
    np.save("x.npy", np.array([5, 6, 7], np.int32))
    flags = f"-D DTYPE_X=int32_t --key {key} --tiling size=3 --input x=x.npy --output x_ref=y.npy"
    assert main(["step.cpp", *flags.split()]) == 0
    assert f"1 {core} block" in capsys.readouterr().out
    assert np.load("y.npy").tolist() == [8, 16 << 20, 7]


def test_the_nonzero_example_gives_its_own_shape():
    x = np.random.default_rng(0).integers(-1, 2, (9, 13)).astype(np.float32)
    x[4] = 0
    np.save("x.npy", x)
    np.save("found.npy", np.argwhere(x))
    flags = "--input x=x.npy --shape found=117x2xi64 --tiling rows=9,columns=13 --no-auto-sync"
    files = "--expect found=found.npy --output found=out.npy"
    assert main([str(EXAMPLES / "nonzero.cpp"), *flags.split(), *files.split()]) == 0
    np.testing.assert_array_equal(np.load("out.npy"), np.argwhere(x))


def test_a_kernel_takes_the_tiling_struct_from_its_host():
    path, types = (
        EXAMPLES / "scale/op_kernel/scale_custom.cpp",
        {"DTYPE_X": "float", "DTYPE_Y": "float"},
    )
    x, y = np.arange(100, dtype=np.float32), np.zeros(100, np.float32)
    with pytest.raises(CompileError, match="no tiling struct is registered"):
        AscendC(path, types).launch("scale_custom", x, y, None, bytes(16), blocks=2)
    source = AscendC(path, types, includes=[EXAMPLES / "scale/op_host/scale_custom_tiling.h"])
    tiling = {"totalLength": 100, "tileLength": 32, "factor": 1.5}
    source.launch("scale_custom", x, y, None, tiling, blocks=2)
    np.testing.assert_array_equal(y, x * 1.5)
