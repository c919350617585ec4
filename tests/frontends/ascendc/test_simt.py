"""SIMT kernels, whose raw loads and stores are checked."""

from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, KernelError
from ascend_dialect.frontends import AscendC

GATHER = Path(__file__).parents[3] / "examples/gather.cpp"
PROGRAM = """\
#include "acl/acl.h"

struct Pair { float a, b; };

__global__ void probe(float* x, float* y, int what) {
    const int n = blockIdx.x * blockDim.x + threadIdx.x;
    if (what == 0) for (int i = 4 * n; i < 4 * n + 4; ++i) y[i] = (i % 4 ? y[i - 1] : 0) + x[i];
    if (what == 1) y[n / 2] = x[n];
    if (what == 2) y[n] = x[4 * n + 4];
    if (what == 3) for (int i = 0; i < 4; ++i) y[4 * n + i] += x[4 * n + i];
    if (what == 4) for (int i = 0; i < 2; ++i) ((Pair*)y)[2 * n + i] = ((Pair*)x)[2 * n + 1 - i];
    if (what == 5) x[n] = x[(n + 4) % 8];
}

__simt_vf__ inline void Twice(__gm__ float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

__global__ __aicore__ void calls(GM_ADDR y, int times) {
    for (int i = 0; i < times; ++i) asc_vf_call<Twice>(dim3(4), (__gm__ float*)y);
}

template <typename T>
__global__ void number(T* y) {
    const int block = blockIdx.y * gridDim.x + blockIdx.x;
    const int thread = (block * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    y[thread] = 100 * block + 10 * threadIdx.y + threadIdx.x;
}

int main(int argc, char**) {
    int host[24];
    void* y;
    aclrtMalloc(&y, sizeof(host), ACL_MEM_MALLOC_HUGE_FIRST);
    number<int><<<dim3(2, 2), dim3(3, 2), 0, nullptr>>>(argc > 1 ? host : (int*)y);
    aclrtMemcpy(host, sizeof(host), y, sizeof(host), ACL_MEMCPY_DEVICE_TO_HOST);
    for (int value : host) printf("%d ", value);
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("simt") / "program.cpp"
    path.write_text(PROGRAM)
    return AscendC(path, chip="950")


def probe(program, what):
    x, y = np.arange(32, dtype=np.float32), np.zeros(32, np.float32)
    program.run_kernel("probe", [x, y, what], 2, 0, threads=4, outputs=["y"])
    return x, y


def test_the_gather_example_is_right_checked_and_timed():
    source, entry = AscendC(GATHER, chip="950"), "gather<half, uint32_t>"
    random = np.random.default_rng(0)
    table = random.standard_normal((50, 37)).astype(np.float16)
    indices, rows = random.integers(0, 50, 70, np.uint32), np.zeros((70, 37), np.float16)
    wide = source.profile(entry, table, indices, rows, 37, 70, blocks=3, threads=32)
    np.testing.assert_array_equal(rows, table[indices])
    narrow = source.profile(entry, table, indices, rows, 5, 70, blocks=3, threads=32)
    assert narrow.time_us < wide.time_us

    indices[40] = 50
    with pytest.raises(KernelError, match="bytes 3700 to 3774 of table, which has 3700"):
        source.launch(entry, table, indices, rows, 37, 70, blocks=3, threads=32)
    with pytest.raises(InputError, match="needs threads"):
        source.launch(entry, table, indices, rows, 37, 70, blocks=3)
    with pytest.raises(InputError, match="cannot have 2049 threads"):
        source.launch(entry, table, indices, rows, 37, 70, blocks=3, threads=2049)


def test_only_the_950_has_simt():
    with pytest.raises(CompileError, match="910B1 has no SIMT"):
        AscendC(GATHER).launch("gather<half, int>", None, None, None, 0, 0, blocks=1, threads=1)


def test_a_thread_reads_what_it_has_written(program):
    x, y = probe(program, 0)
    np.testing.assert_array_equal(y, x.reshape(8, 4).cumsum(1).ravel())


def test_a_copy_of_a_struct_is_seen(program):
    x, y = probe(program, 4)
    np.testing.assert_array_equal(y, x.reshape(8, 2, 2)[:, ::-1].ravel())


@pytest.mark.parametrize(
    ("what", "kind", "line"),
    [(1, "race", 8), (2, "bounds", 9), (3, "uninitialized", 10), (5, "race", 12)],
)
def test_a_bad_access_is_reported_at_its_line(program, what, kind, line):
    with pytest.raises(KernelError) as caught:
        probe(program, what)
    assert (caught.value.kind, caught.value.location.line) == (kind, line)


def test_a_launch_with_four_values_has_threads_in_each_dimension(program, capfd):
    program.run()
    expected = [100 * block + 10 * y + x for block in range(4) for y in range(2) for x in range(3)]
    assert list(map(int, capfd.readouterr().out.split())) == expected
    with pytest.raises(KernelError, match="a pointer into the host's memory"):
        program.run("host")


def test_a_vector_kernel_may_make_one_simt_call(program):
    y = np.arange(8, dtype=np.float32)
    program.launch("calls", y, 1, blocks=2)
    np.testing.assert_array_equal(y, 2 * np.arange(8))
    with pytest.raises(CompileError, match="beside one SIMT call"):
        program.launch("calls", y, 2, blocks=2)
