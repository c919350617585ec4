"""The cube's calls give NumPy's results."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import CompileError, KernelError
from ascend_dialect.frontends import AscendC
from support.ascendc import kernel_of, marked_line
from support.cube_kernels import fractals, quantised, words

HERE = Path(__file__).parent
M, N, K = 32, 64, 96
CHOICES = {
    "feed": ["Plain", "Backwards", "FromGm", "Squares", "Image", "ImageRegisters", "V2"],
    "start": ["Zeros", "BiasTensor", "BiasTable", "Twice", "UnitFlag"],
    "out": ["Rows", "Fractals", "ByRegisters", "Added", "ThroughL1"],
    "mode": ["NoQuant", "F322F16", "DEQF16", "VDEQF16"],
}
DTYPES = {"half": np.float16, "float": np.float32, "int8_t": np.int8, "int32_t": np.int32}
HALVES, BYTES, FLOATS = "half, float, half", "int8_t, int32_t, half", "float, float, float"


@cache
def source(chip):
    return AscendC(HERE / "cube.cpp", chip=chip)


@pytest.mark.parametrize(
    ("types", "choices"),
    [
        (HALVES, "Plain Zeros Rows F322F16"),
        (HALVES, "Backwards BiasTensor Fractals F322F16"),
        (HALVES, "FromGm BiasTable ThroughL1 F322F16"),
        (HALVES, "Squares Twice ByRegisters F322F16"),
        (HALVES, "Image UnitFlag Added F322F16"),
        (BYTES, "Squares BiasTensor Rows DEQF16"),
        (BYTES, "Backwards BiasTable Rows VDEQF16"),
        (BYTES, "Squares Zeros ThroughL1 VDEQF16"),
        (BYTES, "FromGm Zeros ByRegisters DEQF16"),
        (BYTES, "Squares Twice ByRegisters VDEQF16"),
        (FLOATS, "Image BiasTable Fractals NoQuant"),
        (FLOATS, "ImageRegisters Twice Added NoQuant"),
        (f"{HALVES}, FixpipeParamsArch3510<>", "V2 BiasTensor Rows F322F16"),
    ],
)
@pytest.mark.parametrize("relu", [0, 1])
def test_each_way_through_the_cube(types, choices, relu):
    rng, (feed, start, out, mode) = np.random.default_rng(relu), choices.split()
    element, total, result = (DTYPES[name] for name in types.split(", ")[:3])
    a, b = (rng.integers(-4, 5, shape).astype(element) for shape in ((M, K), (K, N)))
    bias, old = rng.integers(-99, 99, N).astype(total), rng.integers(-9, 9, (M, N)).astype(result)
    scales, c = words(rng, N, (0.1, 2), signed=1), old.copy()
    operands = (fractals(a, "ZZ"), fractals(b, "ZN")) if feed == "FromGm" else (a[:-1].copy(), b)
    if feed != "FromGm":
        a[-1] = 1
    numbers = [options.index(each) for options, each in zip(CHOICES.values(), choices.split())]

    source("950" if feed == "V2" else "910B1").launch(
        f"product<{types}>", *operands, bias, scales, c, *numbers, relu, blocks=1
    )

    sums = a.astype(total) @ b.astype(total) * (2 if start == "Twice" else 1)
    sums += bias * start.startswith("Bias")
    if mode.endswith("DEQF16"):
        by_column = scales if mode == "VDEQF16" else scales[:1].repeat(N)
        rows = ([quantised(*x, result, relu, True) for x in zip(row, by_column)] for row in sums)
        expected = np.array([*rows])
    else:
        expected = (np.maximum(sums, 0) if relu else sums).astype(result)
    if out in ("Fractals", "ThroughL1"):
        expected = fractals(expected, "NZ", 16).reshape(M, N)
    assert np.array_equal(c, expected + old * (out == "Added"))


@pytest.mark.parametrize(("m", "n", "k", "blocks"), [(130, 70, 150, 2), (1, 17, 5, 3)])
def test_the_example_matmul(m, n, k, blocks):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-4, 5, shape).astype(np.float16) for shape in ((m, k), (k, n)))
    c = np.zeros((m, n), np.float16)
    example = AscendC(HERE.parents[2] / "examples/matmul.cpp")
    example.launch("matmul", a, b, c, m, n, k, blocks=blocks)
    assert np.array_equal(c, (a.astype(np.float32) @ b.astype(np.float32)).astype(np.float16))


def test_nd2nz_into_ub_pads_each_row_with_zeros(tmp_path):
    body = """
        LocalTensor<float> tile(TPosition::VECIN, 0, 16 * 24);
        DataCopy(tile, xGm, Nd2NzParams(2, 8, 19, 8 * 21, 21, 16, 1, 8 * 8));
        PipeBarrier<PIPE_ALL>();
        DataCopy(yGm, tile, 16 * 24);"""
    x, y = np.random.default_rng(0).random((16, 21), np.float32), np.ones(16 * 24, np.float32)
    kernel_of(tmp_path, body).launch("k", x, y, blocks=1)
    assert np.array_equal(y, fractals(x[:, :19], "NZ"))


# An Mmad of two fractals, into a tensor of one at `address`, with another tensor after it or not.
OVERRUN = """
    LocalTensor<half> a(TPosition::A2, 0, 256), b(TPosition::B2, 0, 512);
    LocalTensor<float> c(TPosition::CO1, ADDRESS, 256), other(TPosition::CO1, OTHER, 256);
    Fill(a, {1, 1, 0, 1}), Fill(b, {1, 2, 0, 2});
    PipeBarrier<PIPE_ALL>();
    Mmad(c, a, b, {16, 32, 16, 3, false, true}); // here
    Fixpipe(yGm, c, FixpipeParamsV220(16, 16, 16, 16, false, NoQuant, 0, 1, 0, 0, 3));
    SetFixPipeConfig(c, /*isUnitFlag=*/true);"""


def test_an_overrun_into_free_l0_is_a_warning(tmp_path):
    y = np.zeros(256, np.float32)
    kernel = kernel_of(tmp_path, OVERRUN, "__cube__", defines={"ADDRESS": 0, "OTHER": 2048})
    (warning,) = kernel.run_kernel("k", [None, y], 1, 0).warnings
    assert "reaches bytes 0 to 2048 of c, which has 1024" in warning.message
    assert warning.location.line == marked_line(tmp_path / "k.cpp") and (y == 32).all()


@pytest.mark.parametrize(("address", "other"), [(0, 1024), (127 * 1024, 0)])
def test_any_other_overrun_is_a_fault(tmp_path, address, other):
    kernel = kernel_of(tmp_path, OVERRUN, "__cube__", defines={"ADDRESS": address, "OTHER": other})
    with pytest.raises(KernelError, match="reaches bytes 0 to 2048 of c"):
        kernel.launch("k", None, np.zeros(256, np.float32), blocks=1)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("Matmul<MatmulType<TPosition::GM, CubeFormat::ND, half>> mm;", "the Matmul library"),
        ("AscendC::tiling::TCubeTiling tiling;", "TCubeTiling is part of the Matmul library"),
        ("AscendC::Reg::RegTensor<float> lanes;", "Reg is part of the 950's register API"),
        ("AscendC::MmadWithSparse();", "AscendC::MmadWithSparse"),
    ],
)
def test_what_is_lacking_is_refused_by_name(tmp_path, use, message):
    kernel = kernel_of(tmp_path, f"{use} // here", before='#include "lib/matmul_intf.h"')
    with pytest.raises(CompileError, match=f"{message}.* is not supported") as caught:
        kernel.launch("k", None, None, blocks=1)
    assert caught.value.location.line == marked_line(tmp_path / "k.cpp")
    assert not caught.value.notes
