import ml_dtypes
import numpy as np
import pytest

from ascend_dialect import InputError
from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.runtime import PackedArray, pack
from ascend_dialect.runtime.data.arrays import as_array, cast_exactly
from support import reference

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("layout", ["NZ", "ZN", "ZZ", "NN"])
@pytest.mark.parametrize("element", ["i8", "bf16", "f32"])
@pytest.mark.parametrize("shape", [(35, 20), (2, 3, 16, 32), (0, 5)])
def test_pack_and_unpack(shape, element, layout):
    x = reference.random(RNG, shape, element)
    packed = pack(x, layout)
    np.testing.assert_array_equal(packed.data, reference.blocked(x, layout), strict=True)
    assert (packed.shape, packed.layout, packed.dtype) == (shape, layout, x.dtype)
    np.testing.assert_array_equal(packed.unpack(), x, strict=True)
    np.testing.assert_array_equal(np.asarray(packed), x, strict=True)


def test_a_block_may_be_given_or_read_from_the_data():
    x = reference.random(RNG, (7, 11), "f16")
    np.testing.assert_array_equal(pack(x, "nZ", (3, 5)).data, reference.blocked(x, "ZN, 3x5"))
    adopted = PackedArray(reference.blocked(x, "ZN, 3x5", np.nan), x.shape, "ZN")
    assert adopted.block == (3, 5)
    np.testing.assert_array_equal(adopted.unpack(), x)


@pytest.mark.parametrize("layout", ["ND", "DN", "ZZ"])
def test_packing_and_unpacking_copy(layout):
    x = np.ones((16, 16), np.float16, order="F" if layout == "DN" else "C")
    packed = pack(x, layout)
    assert not np.shares_memory(packed.data, x)
    assert not np.shares_memory(packed.unpack(), packed.data)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: pack(np.ones((2, 2)), "NZZ"), "did you mean"),
        (lambda: pack(np.ones(2), "NZ"), "needs two axes"),
        (lambda: pack(np.ones((2, 2)), "ND", (2, 2)), "has no block"),
        (lambda: pack(np.ones((2, 2)), "NZ", (0, 2)), "two positive sizes"),
        (lambda: pack(np.ones((2, 2)), "NZ", 16), "two positive sizes"),
        (lambda: pack(np.ones((2, 2), complex), "NZ"), "complex128 are not supported"),
        (lambda: pack([[1, 2], [3]], "NZ"), "cannot be read as an array"),
        (lambda: pack(np.ma.ones((2, 2)), "NZ"), "masked"),
        (lambda: PackedArray(np.ones((1, 1, 16, 16)), (17, 3), "NZ"), "stored as 1x2x16x16"),
    ],
)
def test_bad_packing(make, words):
    with pytest.raises(InputError, match=words):
        make()


@pytest.mark.parametrize(
    ("values", "dtype", "element"),
    [
        ([0, 2**32 - 1], "i8", "ui32"),
        ([0, 2**63 - 1], "u8", "i64"),
        ([0.5, np.nan, -np.inf], "f8", "f16"),
        ([1, -256], "i4", "bf16"),
        ([1.5, 2], ">f2", "f16"),
    ],
)
def test_casts_that_keep_every_value(values, dtype, element):
    cast = cast_exactly(np.array(values, dtype), ELEMENTS[element], "x")
    assert cast.dtype == reference.DTYPES[element]
    np.testing.assert_array_equal(cast.tolist(), values)


@pytest.mark.parametrize(
    ("values", "dtype", "element", "words"),
    [
        ([0, -1], "i4", "ui32", r"x\[1\] is -1, which ui32 cannot hold"),
        ([2**32 - 1], "u4", "i32", "is 4294967295"),
        ([2**32 + 1], "i8", "ui32", "is 4294967297"),
        ([2**63], "u8", "i64", "is 9223372036854775808"),
        ([2**53 + 1], "i8", "f64", "is 9007199254740993"),
        ([2**31 - 1], "i4", "f32", "is 2147483647"),
        ([-(2**31)], "i4", "f16", "is -2147483648"),
        ([[1, 0.1]], "f4", "f16", r"x\[0, 1\] is 0.1"),
        ([1e6], "f4", "f16", "f16 cannot hold"),
        ([np.inf], "f4", "f8E4M3FN", "is inf"),
        ([2], "i4", "i1", "is 2"),
        ([1], "f4", "i32", "must hold i32, but it holds float32"),
        (["1"], "U1", "f32", "must hold f32"),
    ],
)
def test_casts_that_would_change_a_value(values, dtype, element, words):
    with pytest.raises(InputError, match=words):
        cast_exactly(np.array(values, dtype), ELEMENTS[element], "x")


class Exported:
    """Offers nothing but DLPack, at the version before 1.0."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, stream=None):
        return self._array.__dlpack__()

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def test_dlpack_objects_are_not_copied():
    x = reference.random(RNG, (5, 6), "f32")[:, ::2]
    array = as_array(Exported(x))
    assert np.shares_memory(array, x)
    np.testing.assert_array_equal(array, x)


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    tensor = torch.arange(12, dtype=torch.bfloat16).reshape(3, 4).requires_grad_().T
    expected = np.arange(12).astype(ml_dtypes.bfloat16).reshape(3, 4).T
    np.testing.assert_array_equal(as_array(tensor), expected, strict=True)
    np.testing.assert_array_equal(as_array(Exported(tensor.detach())), expected, strict=True)
    as_array(tensor)[1, 0] = 50
    assert tensor[1, 0] == 50
    with pytest.raises(InputError, match="resolve_neg"):
        as_array(torch.tensor([1j]).conj().imag)
    with pytest.raises(InputError, match="on the CPU"):
        as_array(torch.empty(3, device="meta"))
