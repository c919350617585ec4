"""`ascend-run` on programs with a `main`, and on kernels alone."""

import json
import os
import select
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect.tools.run import main
from support.ascendc import HEAD

ADD = str(Path(__file__).parents[3] / "examples/add.cpp")
TILING = ["--blocks", "2", "--tiling", "totalLength=1024", "--tiling", "tileLength=128"]

PROGRAM = f"""{HEAD}#include "acl/acl.h"
namespace ops {{
template <typename T, int N>
__global__ __vector__ void scale(__gm__ T* x, __gm__ T* y, T factor, GM_ADDR unused) {{
    GlobalTensor<T> xGm, yGm;
    xGm.SetGlobalBuffer(x + N * block_idx);
    yGm.SetGlobalBuffer(y + N * block_idx);
    LocalTensor<T> tile = LocalMemAllocator<>().Alloc<T, N>();
    DataCopy(tile, xGm, N);
    PipeBarrier<PIPE_ALL>();
    Muls(tile, tile, factor, N);
    PipeBarrier<PIPE_ALL>();
    DataCopy(yGm, tile, N);
}}
}}
int main(int argc, char** argv) {{
    float host[32], *xDevice, *yDevice;
    for (int i = 0; i < 32; ++i) host[i] = i;
    aclrtMalloc((void**)&xDevice, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&yDevice, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(xDevice, sizeof host, host, sizeof host, ACL_MEMCPY_HOST_TO_DEVICE);
    char mistake = argv[2][0];
    if (mistake == 'f') aclrtFree(xDevice);
    int evaluations = 0;
    ops::scale<float, (32 >> 1)>
        <<<mistake == 'u' ? 1 : 2, nullptr, nullptr>>>(mistake == 'h' ? host : xDevice, yDevice,
                                                       atof(argv[1]) + evaluations++, NULL);
    aclrtMemcpy(host, 256, yDevice, mistake == 'c' ? 256 : 128, ACL_MEMCPY_DEVICE_TO_HOST);
    std::printf("<<<%g, %d>>>(\\n", host[31], evaluations);
    return mistake == 'e' ? 3 : 0;
}}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("program.asc").write_text(PROGRAM)

    def run(*arguments):
        status = main(list(arguments))
        return status, "".join(capfd.readouterr())

    return run


def test_a_program_runs_with_its_arguments_and_is_timed(run):
    status, output = run("program.asc", "--profile", "--trace", "t.json", "--", "0.5", "-")
    assert status == 0 and output.startswith("<<<15.5, 1>>>(\n")
    assert "scale: 2 vector blocks" in output and "(modelled)" in output
    assert "program.asc:13:" in json.dumps(json.loads(Path("t.json").read_text()))


@pytest.mark.parametrize(
    ("mistake", "status", "message"),
    [
        ("free", 1, "program.asc:11:5: error: DataCopy: xDevice has been freed"),
        ("host", 1, "points outside GM"),
        ("copy", 1, "program.asc:30:5: error: this copy reaches bytes 0 to 256 of yDevice"),
        ("exit", 1, "error: the program exited with status 3"),
        ("unwritten", 0, "program.asc:30:5: warning: "),
    ],
)
def test_a_mistake_of_the_host(run, mistake, status, message):
    result = run("program.asc", "--", "2", mistake)
    assert result[0] == status and message in result[1]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a compiler of the system's")
def test_another_compiler_with_the_cxx_library(run):
    text = PROGRAM.replace("int evaluations", "std::cout << std::string(3, 'x'); int evaluations")
    Path("hosted.cpp").write_text(f"#include <iostream>\n{text}")
    status, output = run("hosted.cpp", "--cxx", "g++", "--", "2", "-")
    assert status == 0 and output.startswith("xxx<<<62, 1>>>("), output


@pytest.mark.skipif("SWEEP" not in os.environ, reason="the first link takes minutes")
def test_an_uncaught_exception(run):
    Path("throws.cpp").write_text("#include <vector>\nint main() {\n std::vector<int>().at(1);\n}")
    status, output = run("throws.cpp")
    assert status == 1 and "throws.cpp:3:" in output and "uncaught exception" in output


def test_a_kernel_alone_on_files(run):
    x, y = np.random.default_rng(0).standard_normal((2, 4, 256)).astype(np.float16)
    np.save("x.npy", x)
    y.tofile("y.bin")
    np.save("right.npy", x + y)
    np.save("wrong.npy", x - y)
    flags = [ADD, *TILING, "--input", "x=x.npy", "--input", "y=y.bin", "--shape", "y=4x256xf16"]

    status, output = run(*flags, "--expect", "z=wrong.npy", "--output", "z=z.npy")
    assert status == 1 and "z differs from wrong.npy" in output and not Path("z.npy").exists()
    status, output = run(*flags, "--expect", "right.npy", "--output", "z=z.npy", "--plot", "p.svg")
    assert status == 0 and "z: 4x256xf16, equal to right.npy" in output
    assert np.array_equal(np.load("z.npy"), x + y) and "memory of @add" in Path("p.svg").read_text()
    status, output = run(*flags, "--shape", "z=1040xf16", "--output", "z=z.bin")
    assert status == 1 and "never written" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([ADD], "the size and the type of x must be given"),
        ([ADD, "--shape", "w=8xf16"], "unknown buffer 'w'"),
        ([ADD, "--entry", "sub"], "unknown kernel 'sub'"),
        ([ADD, "--", "1"], "are for a main"),
        (["program.asc", "--blocks", "2"], "has a main, so it takes no --blocks"),
        (
            [
                "program.asc",
                "--entry",
                "scale<float, 8>",
                "--shape",
                "x=8xf32",
                "--shape",
                "y=8xf32",
                "--shape=unused=1xi8",
            ],
            "--arg factor=NUMBER",
        ),
        (["absent.cpp"], "cannot read absent.cpp"),
    ],
)
def test_wrong_flags(run, arguments, message):
    status, output = run(*arguments)
    assert status == 1 and message in output


def test_the_child_ends_with_us(tmp_path):
    path = tmp_path / "spin.cpp"
    path.write_text('int main() { std::puts("spinning"); for (volatile int i = 0; i < 1;) {} }')
    with subprocess.Popen(["ascend-run", path], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"spinning\n"
        process.kill()
        # The pipe ends only once the child, which shares it, has ended too.
        assert select.select([process.stdout], [], [], 60)[0] and process.stdout.read() == b""
