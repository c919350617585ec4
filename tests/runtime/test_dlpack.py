"""DLPack tensors of the types that NumPy lacks, from a producer that packs its own structures."""

import ctypes
import struct

import ml_dtypes
import numpy as np
import pytest

from ascend_dialect import InputError
from ascend_dialect.runtime.data.arrays import as_array

CPU, CUDA = 1, 2
BFLOAT = 4
CODES = {ml_dtypes.bfloat16: BFLOAT, ml_dtypes.float8_e4m3fn: 10, ml_dtypes.float8_e5m2: 12}
VALUES = np.random.default_rng(0).normal(size=(5, 14))
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Producer:
    """Exports the same structure each time. `major` is None for DLPack before 1.0."""

    def __init__(self, array, code, major=1, lanes=1, device=CPU):
        self.array, self.major, self.device = array, major, device
        self.axes = np.array([array.shape, np.divide(array.strides, array.itemsize)], np.int64)
        shape, strides = (row.ctypes.data for row in self.axes)
        head = array.ctypes.data, device, 0, array.ndim, code, 8 * array.itemsize, lanes
        tensor = struct.pack("PiiiBBHPPQ", *head, shape, strides, 0)
        if major is None:
            name, packed = b"dltensor", tensor + struct.pack("PP", 0, 0)
        else:
            name, packed = b"dltensor_versioned", struct.pack("IIPPQ", major, 0, 0, 0, 0) + tensor
        self.name, self.managed = map(ctypes.create_string_buffer, (name, packed))

    def __dlpack__(self, stream=None, **options):
        if self.major is None and options:
            raise TypeError("unexpected keyword")
        return new_capsule(ctypes.addressof(self.managed), ctypes.addressof(self.name), None)

    def __dlpack_device__(self):
        return self.device, 0


@pytest.mark.parametrize("major", [None, 1])
@pytest.mark.parametrize("dtype", CODES)
def test_they_are_read_in_place_and_left_as_they_were(dtype, major):
    x = VALUES.astype(dtype)[:, ::2].T
    producer = Producer(x, CODES[dtype], major)
    before = producer.managed.raw
    array = as_array(producer)
    assert np.shares_memory(array, x) and producer.managed.raw == before
    np.testing.assert_array_equal(array, x, strict=True)
    # NumPy looks for the deleter in the producer's structure when the array goes.
    del array


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (np.uint16, {"major": 2}),
        (np.uint16, {"lanes": 2}),
        (np.uint16, {"device": CUDA}),
        (np.uint32, {}),
    ],
    ids=["a later version", "vectors", "another device", "another width"],
)
def test_what_is_not_understood_is_refused(dtype, options):
    producer = Producer(np.zeros((2, 3), dtype), BFLOAT, **options)
    before = producer.managed.raw
    with pytest.raises(InputError, match="cannot be read as an array on the CPU"):
        as_array(producer)
    assert producer.managed.raw == before


def test_a_producer_that_gives_no_capsule_is_refused():
    class Broken:
        def __dlpack__(self, **options):
            return b"not a capsule"

    with pytest.raises(InputError, match="cannot be read as an array"):
        as_array(Broken())
