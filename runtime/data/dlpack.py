"""DLPack for the float types that NumPy lacks.

NumPy neither imports nor exports bf16 and f8. So it is shown unsigned integers of the same width,
and the tensor's type code is changed before or after. The structures are the leading fields of
those in `dlpack.h`, version 1.
"""

from __future__ import annotations

import ctypes
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

_MAJOR_VERSION = 1
_UNSIGNED = 1
_EXTRA_TYPES: dict[tuple[int, int], Any] = {
    (4, 16): ml_dtypes.bfloat16,
    (10, 8): ml_dtypes.float8_e4m3fn,
    (12, 8): ml_dtypes.float8_e5m2,
}
"""By DLPack's type code and bits."""
_CODES = {np.dtype(type): code for (code, _), type in _EXTRA_TYPES.items()}


class _Tensor(ctypes.Structure):
    """`DLTensor`, with which the unversioned `DLManagedTensor` begins."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
    )


class _VersionedTensor(ctypes.Structure):
    """`DLManagedTensorVersioned`. Another major version may move the tensor."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_is_capsule_named = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def from_dlpack(producer: Any) -> NDArray[Any]:
    """An array over the producer's memory. It raises what `numpy.from_dlpack` does."""
    relabelled: Any = _Relabelled(producer)
    try:
        array = np.from_dlpack(relabelled)
    finally:
        relabelled.restore()
    return array if relabelled.dtype is None else array.view(relabelled.dtype)


class _Exportable(np.ndarray[Any, Any]):
    """An array of bf16 or f8 that `torch.from_dlpack` takes. It is otherwise a plain array."""

    def __dlpack__(self, **options: Any) -> Any:
        plain = np.asarray(self)
        if self.dtype not in _CODES:
            return plain.__dlpack__(**options)
        capsule = plain.view(f"u{self.itemsize}").__dlpack__(**options)
        tensor = _tensor_in(capsule)
        assert tensor is not None
        tensor.code = _CODES[self.dtype]
        return capsule

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def exportable(value: Any) -> Any:
    """`value`, or a view of it if it is an array that NumPy could not export."""
    return value.view(_Exportable) if type(value) is np.ndarray and value.dtype in _CODES else value


def _tensor_in(capsule: object) -> _Tensor | None:
    """None for anything whose layout is unknown, which NumPy then refuses."""
    if _is_capsule_named(capsule, b"dltensor"):
        return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    if _is_capsule_named(capsule, b"dltensor_versioned"):
        managed = _VersionedTensor.from_address(_capsule_pointer(capsule, b"dltensor_versioned"))
        return managed.tensor if managed.major == _MAJOR_VERSION else None
    return None


class _Relabelled:
    """Stands between a producer and NumPy."""

    def __init__(self, producer: Any) -> None:
        self.dtype: Any = None
        self._producer = producer
        self._original: tuple[object, _Tensor, int] | None = None

    def __dlpack_device__(self) -> Any:
        return self._producer.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._producer.__dlpack__(**options)
        tensor = _tensor_in(capsule)
        if tensor is not None and tensor.lanes == 1 and (tensor.code, tensor.bits) in _EXTRA_TYPES:
            self.dtype = _EXTRA_TYPES[tensor.code, tensor.bits]
            # If NumPy refuses the tensor, the capsule is all that keeps it alive.
            self._original = capsule, tensor, tensor.code
            tensor.code = _UNSIGNED
        return capsule

    def restore(self) -> None:
        """The structure is the producer's, which may export it again."""
        if self._original is not None:
            _, tensor, code = self._original
            tensor.code = code
