"""ConfusionTranspose, with the tiling and the scratch that the host's calls give."""

from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import KernelError
from ascend_dialect.frontends import AscendC
from ascend_dialect.hardware.transposes import SCENARIOS, transpose_tiling
from support import reference
from support.ascendc import source_of

EXAMPLE = Path(__file__).parents[3] / "examples/confusion_transpose.cpp"
SOURCE = """
struct Shape {
    size_t GetDimNum() const { return type == 7 ? 2 : 4; }
    int64_t GetDim(size_t axis) const { return sizes[axis]; }
    int32_t type, sizes[4];
};

template <typename T>
__global__ __vector__ void k(GM_ADDR x, GM_ADDR y, Shape shape, int xCount, int yCount, int spare) {
    uint32_t most, least;
    ConfusionTransposeTiling tiling;
    GetTransposeMaxMinTmpSize(shape, sizeof(T), shape.type, most, least);
    GetConfusionTransposeTilingInfo(shape, spare > 0 ? most : least, sizeof(T), shape.type, tiling);
    GlobalTensor<T> xGm, yGm;
    xGm.SetGlobalBuffer((T*)x);
    yGm.SetGlobalBuffer((T*)y);
    LocalMemAllocator<> ub;
    LocalTensor<T> src = ub.Alloc<T>(xCount), dst = ub.Alloc<T>(yCount);
    DataCopy(src, xGm, xCount);
    PipeBarrier<PIPE_ALL>();
    if (spare > 0) {
        // The padding comes from the scratch, and a launch gives back no undefined bytes.
        LocalTensor<T> stack;
        PopStackBuffer<T, TPosition::VECCALC>(stack);
        Duplicate(stack, 0, 512);
        Transpose(dst, src, TransposeType(shape.type), tiling);
    } else {
        LocalTensor<uint8_t> scratch = ub.Alloc<uint8_t>(least + 32 * spare);
        ConfusionTranspose(dst, src, scratch, TransposeType(shape.type), tiling);
    }
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(yGm, dst, DataCopyExtParams(1, yCount * sizeof(T), 0, 0, 0));
}
"""
C_TYPES = {"f16": "half", "f32": "float"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return source_of(tmp_path_factory.mktemp("transpose"), SOURCE, auto_sync=False)


def padded(x, *axes):
    return np.pad(x, [(0, -size % 16 * (axis in axes)) for axis, size in enumerate(x.shape)])


def physical_result(heads, name):
    result = reference.transpose_result(heads, name)
    if name == "NZ2ND_0213":
        return padded(result, 1, 3)
    if name == "NZ2NZ_0213":
        rows = padded(result, 1, 3)
        return rows.reshape(*rows.shape[:3], -1, 16).transpose(0, 1, 3, 2, 4)
    if name.startswith("NZ2NZ"):
        return reference.blocked(result, "NZ, 16x16")
    return padded(result, result.ndim - 2, result.ndim - 1)


def run(source, element, number, shape, x, count, spare):
    y = np.zeros(count, x.dtype)
    sizes = np.array([number, *shape, 0, 0][:5], np.int32).tobytes()
    source.launch(f"k<{C_TYPES[element]}>", x, y, sizes, x.size, count, spare, blocks=1)
    return y


@pytest.mark.parametrize("name", list(SCENARIOS)[:6])
@pytest.mark.parametrize(
    ("element", "shape", "spare"), [("f16", (2, 3, 40, 21), 0), ("f32", (2, 5, 17, 7), 1)]
)
def test_heads(source, name, element, shape, spare):
    heads = reference.random(np.random.default_rng(0), shape, element)
    x = reference.blocked(reference.transpose_operand(heads, name), "NZ, 16x16")
    expected = physical_result(heads, name).ravel()
    is_data = physical_result(np.ones(shape, bool), name).ravel()
    y = run(source, element, SCENARIOS[name].number, shape, x, expected.size, spare)
    assert np.array_equal(y[is_data], expected[is_data])


@pytest.mark.parametrize(("element", "shape"), [("f16", (32, 16)), ("f32", (32, 48))])
def test_a_matrix(source, element, shape):
    x = reference.random(np.random.default_rng(0), shape, element)
    assert np.array_equal(run(source, element, 7, shape, x, x.size, 0), x.T.ravel())


def test_too_little_scratch_is_reported(source):
    x = np.zeros(256, np.float16)
    with pytest.raises(
        KernelError, match=r"k.cpp.* needs 1024 bytes of scratch in UB, but it has 992"
    ):
        run(source, "f16", 3, (1, 1, 16, 16), x, x.size, -1)


def test_the_example():
    heads = reference.random(np.random.default_rng(0), (5, 3, 32, 48), "f16")
    y = np.zeros((5, 32, 3, 48), np.float16)
    tiling = [5, heads[0].size, 512, 0, *transpose_tiling(1, (1, 3, 32, 48), 2, 512)]
    x, tiling = reference.blocked(heads, "NZ"), np.array(tiling, np.uint32).tobytes()
    AscendC(EXAMPLE).launch("confusion_transpose", x, y, None, tiling, blocks=2)
    assert np.array_equal(y, heads.transpose(0, 2, 1, 3))
