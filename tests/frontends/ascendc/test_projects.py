"""msOpGen projects, whose own host code plans each call."""

import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, KernelError
from ascend_dialect.frontends import AscendCProject, ProgramError
from ascend_dialect.tools.run import main

SCALE = Path(__file__).parents[3] / "examples/scale"

HOST = """
#include "register/op_def_registry.h"
#include "tiling/tiling_api.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(Inner) TILING_DATA_FIELD_DEF_ARR(int32_t, 3, steps); END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(Outer)
TILING_DATA_FIELD_DEF(uint8_t, mistake);
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
TILING_DATA_FIELD_DEF(int32_t, kept);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Bump, Outer)
ge::graphStatus Tile(gert::TilingContext* context) {
    Outer tiling;
    auto steps = context->GetAttrs()->GetListInt(0);
    for (size_t i = 0; i < steps->GetSize(); ++i) tiling.inner.get_steps()[i] = steps->GetData()[i];
    tiling.set_mistake(std::strlen(context->GetAttrs()->GetStr(1)));
    const gert::Tensor* kept = context->GetOptionalInputTensor(1);
    tiling.set_kept(kept != nullptr ? *kept->GetData<int32_t>() : 0);
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), 64);
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(1);
    context->SetTilingKey(7);
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + 4;
    return ge::GRAPH_SUCCESS;
}
}
namespace ops {
ge::graphStatus Largest(gert::InferShapeRangeContext* context) {
    context->GetOutputShapeRange(1)->SetMax(context->GetInputShapeRange(0)->GetMax());
    return ge::GRAPH_SUCCESS;
}
struct Bump : OpDef {
    explicit Bump(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        Input("kept").ParamType(OPTIONAL).DataType({ge::DT_INT32}).ValueDepend(OPTIONAL);
        Output("x").Follow("x");
        Output("old").Follow("x", FollowType::DTYPE).OutputShapeDependOnCompute();
        Attr("steps").ListInt();
        Attr("mistake").AttrType(OPTIONAL).String("");
        SetInferShapeRange(Largest).AICore().SetTiling(optiling::Tile).AddConfig("ascend950");
    }
};
OP_ADD(Bump);
}
"""
KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;
template <typename T> GlobalTensor<T> At(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)address);
    return tensor;
}
extern "C" __global__ __aicore__ void bump(GM_ADDR x, GM_ADDR kept, GM_ADDR x_ref, GM_ADDR old,
                                           GM_ADDR sizes, GM_ADDR scratch, GM_ADDR tiling) {
#if ORIG_DTYPE_X_REF == DT_INT32 && FORMAT_OLD == FORMAT_ND && DT_INT32 != DT_FLOAT
    GET_TILING_DATA(plan, tiling);
    GET_TILING_DATA_MEMBER(Outer, inner, inner, tiling);
    SetSysWorkspace(scratch);
    auto spare = At<int32_t>(GetUserWorkspace(scratch));
    if (TILING_KEY_IS(7)) {
        for (int i = 0; i < 3; ++i) {
            spare.SetValue(plan.mistake == 1, At<DTYPE_X>(x).GetValue(i));
            if (i < plan.kept - (plan.mistake == 2)) At<int32_t>(old).SetValue(i, spare(0));
            At<DTYPE_X_REF>(x_ref).SetValue(i, spare.GetValue(0) + inner.steps[i]);
        }
        At<uint64_t>(sizes).SetValue(0, 1);
        if (plan.mistake != 3) At<uint64_t>(sizes).SetValue(1, plan.kept);
    }
#endif
}
"""
X, STEPS = np.array([10, 20, 30], np.int32), {"steps": [1, -2, 3]}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.fixture(scope="module")
def bump(tmp_path_factory):
    files = {"op_host/host.cpp": HOST, "op_kernel/kernel.cpp": KERNEL}
    return AscendCProject(write(tmp_path_factory.mktemp("bump"), files))


@pytest.fixture(scope="module")
def scale():
    return AscendCProject(SCALE)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_the_example_runs_for_each_of_its_types(scale, dtype):
    x = np.random.default_rng(0).standard_normal((37, 301)).astype(dtype)
    np.testing.assert_array_equal(scale.call(x), x * 2, strict=True)
    np.testing.assert_array_equal(scale.call(x, attributes={"factor": 0.75}), x * dtype(0.75))
    assert scale.plan(x).blocks == -(-x.nbytes // 8192)
    assert scale.profile(x).bytes_moved["UB to GM"] == x.nbytes


def test_a_call_that_the_operator_does_not_take_is_refused(scale):
    with pytest.raises(InputError, match="ScaleCustom is not defined for x: i32"):
        scale.call(X)
    with pytest.raises(ProgramError, match="the tiling function of ScaleCustom failed"):
        scale.call(np.zeros(0, np.float32))
    with pytest.raises(InputError, match="needs the input x"):
        scale.call()
    with pytest.raises(InputError, match="factor"):
        scale.call(np.ones(8, np.float32), attributes={"facter": 1})
    with pytest.raises(KernelError, match=r"y\[8\] is never written"):
        scale.call(np.ones(8, np.float32), shapes={"y": [9]})


def test_the_command_compares_saves_and_profiles(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).standard_normal((5, 1000)).astype(np.float32)
    np.save("x.npy", x)
    np.save("y.npy", x * -3)
    command = [str(SCALE), "--input", "x=x.npy", "--expect", "y=y.npy", "--output", "y=out.npy"]
    assert main(command) == 1
    assert "y differs from y.npy" in capsys.readouterr().err and not Path("out.npy").exists()
    assert main([*command, "--attr", "factor=-3", "--profile"]) == 0
    assert "(modelled)" in capsys.readouterr().out
    np.testing.assert_array_equal(np.load("out.npy"), x * -3)
    assert main([*command, "--blocks", "2"]) == 1
    assert "takes no --blocks" in capsys.readouterr().err


def test_the_tiling_bytes_are_laid_out_as_the_abi_says(bump):
    plan = bump.plan(X, np.array([2], np.int32), attributes=STEPS | {"mistake": "four"})
    assert plan.tiling_data == struct.pack("<B7x3i4xi4x", 4, 1, -2, 3, 2)
    assert (plan.key, plan.workspace_bytes, bump.chip.family.name) == (7, (16 << 20) + 4, "950")


def test_an_output_updates_its_input_and_another_takes_its_shape_from_the_kernel(bump):
    x, old = bump.call(X, np.array([2], np.int32), attributes=STEPS)
    assert (x.tolist(), old.tolist(), X.tolist()) == ([11, 18, 33], [10, 20], [10, 20, 30])
    assert bump.call(X, None, attributes=STEPS)[1].shape == (0,)
    with pytest.raises(InputError, match="needs the attribute steps"):
        bump.call(X)


@pytest.mark.parametrize(
    ("mistake", "kept", "message"),
    [
        (1, 2, "bytes 4 to 8 of scratch, which has 4"),
        (2, 2, r"old\[1\] is never written"),
        (3, 2, r"sizes\[1\] is never written"),
        (0, 4, "shape_out makes old 4, but it has room for 3"),
    ],
)
def test_the_workspace_and_shape_out_are_checked(bump, mistake, kept, message):
    with pytest.raises(KernelError, match=message):
        bump.call(X, np.array([kept], np.int32), attributes=STEPS | {"mistake": "x" * mistake})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"op_kernel/k.cpp": KERNEL}, "has no folder op_host"),
        ({"op_host/h.cpp": HOST}, "has no folder op_kernel"),
        ({"op_host/h.cpp": "// OP_ADD(Bump);", "op_kernel/k.cpp": KERNEL}, "defines an operator"),
        ({"op_host/h.cpp": HOST, "op_kernel/k.cpp": ""}, "has a __global__ function bump"),
        ({"op_host/h.cpp": HOST + "OP_ADD(B);", "op_kernel/k.cpp": KERNEL}, "--entry: B, Bump"),
    ],
)
def test_an_incomplete_project_says_what_it_lacks(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        AscendCProject(write(tmp_path, files))


def test_an_operator_needs_a_tiling_function(tmp_path):
    host = shutil.copytree(SCALE, tmp_path / "scale") / "op_host/scale_custom.cpp"
    host.write_text(host.read_text().replace(".SetTiling(optiling::Tile)", ""))
    with pytest.raises(CompileError, match="ScaleCustom has no tiling function"):
        AscendCProject(tmp_path / "scale")


def test_one_number_may_be_padded_with_undefined_bytes_but_no_more(tmp_path, capsys):
    kernel = shutil.copytree(SCALE, tmp_path / "scale") / "op_kernel/scale_custom.cpp"
    kernel.write_text(kernel.read_text().replace("factor), length)", "factor), length / 8)"))
    project = AscendCProject(tmp_path / "scale")
    assert project.call(np.full(8, 3, np.float32))[0] == 6
    assert "warning: result y[1] comes from" in capsys.readouterr().err
    with pytest.raises(KernelError, match=r"result y\[2\] comes from"):
        project.call(np.ones(16, np.float32))
