"""Ascend C as people save it gives the results and the lines of a clean file."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, KernelError
from ascend_dialect.frontends import AscendC, AscendCProject
from ascend_dialect.frontends.ascendc import build
from ascend_dialect.limits import MAX_SOURCE_BYTES

# In GBK the second byte of 運 is that of a backslash.
HEADER = """\
#pragma once
#include "kernel_operator.h"
using namespace AscendC;
inline void Twice(GlobalTensor<float> x, GlobalTensor<float> y, bool isSafe) {
    LocalTensor<float> tile(TPosition::VECCALC, 0, 8);  /* 一块 */
    DataCopy(tile, x, 8);  // 搬運
    PipeBarrier<PIPE_ALL>();
    Muls(tile, tile, 2.0f, 8);
    if (isSafe) PipeBarrier<PIPE_ALL>();
    DataCopy(y, tile, 8);  // 写回
}
"""
KERNEL = """\
#include "头 文件/twice.h"
#define BIND(tensor, address) \\
    GlobalTensor<float> tensor; tensor.SetGlobalBuffer(address)
__global__ __vector__ void k(__gm__ float* x, __gm__ float* y, bool isSafe) {
    BIND(xGm, x);  // 搬運
    BIND(yGm, y);
    printf("完成\\n");
    Twice(xGm, yGm, isSafe);
}
"""
SAVED = {
    "clean": lambda text: text.encode(),
    "mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "GBK and CRLF": lambda text: text.replace("\n", "\r\n").encode("gbk"),
    "UTF-16": lambda text: text.encode("utf-16"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "我的 算子 (copy 2)"
    (folder / "头 文件").mkdir(parents=True)
    return folder


def saved(folder, how, header=HEADER):
    (folder / "头 文件/twice.h").write_bytes(SAVED[how](header))
    (folder / "核 函数.cpp").write_bytes(SAVED[how](KERNEL))
    return AscendC(folder / "核 函数.cpp")


@pytest.mark.parametrize("how", SAVED)
def test_a_file_and_its_header_give_the_same_result_and_report(folder, how, capfd):
    source, x, y = saved(folder, how), np.arange(8, dtype=np.float32), np.zeros(8, np.float32)
    source.launch("k", x, y, True, blocks=1)
    output, warnings = capfd.readouterr()
    assert (y.tolist(), output) == ((2 * x).tolist(), "完成\n")
    assert ("twice.h:6:32: warning: in GBK" in warnings) == ("GBK" in how)
    with pytest.raises(KernelError) as caught:
        source.launch("k", x, y, False, blocks=1)
    where = caught.value.location
    assert (where.file, where.line, where.column) == (str(folder / "头 文件/twice.h"), 10, 5)
    assert HEADER.splitlines()[9].strip() in str(caught.value)
    assert f"called from {folder}/核 函数.cpp:8:5" in str(caught.value)


def test_the_compiler_names_the_users_file(folder):
    with pytest.raises(CompileError, match="Mulz is not declared") as caught:
        saved(folder, "UTF-16", HEADER.replace("Muls", "Mulz")).launch("k", None, None, 1, blocks=1)
    where = caught.value.location
    assert (where.file, where.line) == (str(folder / "头 文件/twice.h"), 8)


def test_a_project_in_gbk_from_a_macos_archive(folder):
    root = shutil.copytree(Path(__file__).parents[3] / "examples/scale", folder / "缩放")
    for path in list(root.glob("*/*")):
        path.write_bytes(
            SAVED["GBK and CRLF"](path.read_text("utf-8").replace(";\n", ";  // 運\n"))
        )
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X")
    x = np.arange(40, dtype=np.float32)
    assert np.array_equal(AscendCProject(root).call(x, attributes={"factor": 3.0}), 3 * x)


@pytest.mark.parametrize("large", ["核 函数.cpp", "头 文件/twice.h"])
def test_a_large_file_is_refused_before_the_compiler_starts(folder, large, monkeypatch):
    saved(folder, "clean")
    with (folder / large).open("ab") as file:
        file.truncate(100 * MAX_SOURCE_BYTES)
    monkeypatch.delattr(build.Toolchain, "run")
    with pytest.raises(CompileError, match="over the limit of 8 MiB") as caught:
        AscendC(folder / "核 函数.cpp")
    assert caught.value.location.file == str(folder / large)


def test_what_macros_expand_to_has_a_limit(folder, monkeypatch):
    monkeypatch.setattr(build, "MAX_PREPROCESSED_BYTES", 1 << 16)
    doublings = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(15))
    with pytest.raises(InputError, match=r"once preprocessed, .* is over the limit of 64 KiB"):
        saved(folder, "clean", f"{doublings}M15\n")
