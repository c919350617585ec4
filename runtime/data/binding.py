"""Between the arrays of a call and the buffers of a host function."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ascend_dialect.core.layout import ND, Layout
from ascend_dialect.errors import InputError, KernelError, format_bytes
from ascend_dialect.hardware.abi import SHAPE_OUT_WORDS, decode_shape_out
from ascend_dialect.interface.loops_stage import CACHE_LINE, UNCACHED_BYTES
from ascend_dialect.interface.signature import Signature, TensorSpec, evaluate, spell_shape
from ascend_dialect.runtime.data.arrays import (
    Array,
    PackedArray,
    as_array,
    cast_exactly,
    dtype_of,
    physical_shape,
    require_castable,
    to_logical,
    to_physical,
)

Value = Array | PackedArray
_BYTE = np.dtype(np.uint8)
_OVERLAP_EFFORT: Any = 10_000
"""How long NumPy may search for a shared byte before one is assumed."""


@cache
def machine_memory() -> int:
    """Bytes of RAM, or the container's limit if that is lower."""
    limits = [1 << 62]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ValueError, OSError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def require_memory(count: int, what: str) -> None:
    if count > machine_memory():
        has = format_bytes(machine_memory())
        raise InputError(
            f"{what} needs {format_bytes(count)} of memory, but this machine has {has}"
        )


def as_value(spec: TensorSpec, given: object) -> Value:
    """An array of the logical shape, or for a blocked layout a `PackedArray`. Nothing is copied."""
    name, layout = spec.name, spec.layout
    if isinstance(given, PackedArray):
        if not given.storage.is_blocked and not layout.is_blocked:
            return to_logical(given.data, given.shape, given.storage)
        if given.storage != layout:
            message = f"{name} must have layout <{layout}>, but it has <{given.storage}>"
            raise InputError(message, notes=[_how_to_pack(spec, f"{name}.unpack()")])
        return given
    array = as_array(given, name)
    if not layout.is_blocked:
        return array
    shape = [size for size in spec.shape if isinstance(size, int)]
    if len(shape) < len(spec.shape):
        message = f"{name} is {spec}, so it must be a PackedArray"
    elif array.shape != (expected := physical_shape(layout, shape)):
        message = (
            f"{name} is {spec}, so it must be a PackedArray or the physical "
            f"{spell_shape(expected)} array, but it is {spell_shape(array.shape)}"
        )
    else:
        return PackedArray(array, shape, layout)
    raise InputError(message, notes=[_how_to_pack(spec, name)])


def _how_to_pack(spec: TensorSpec, array: str) -> str:
    layout = spec.layout
    if not layout.is_blocked:
        return f"pass {array}"
    block = "" if layout == Layout.of(layout.order, spec.element) else f", {layout.block}"
    return f'pass pack({array}, "{layout.order.name}"{block})'


def _is_buffer(array: Array, dtype: np.dtype[Any]) -> bool:
    flags = array.flags
    return array.dtype == dtype and flags.c_contiguous and flags.aligned


def _on_a_cache_line(
    new: Callable[..., Array], shape: Sequence[int], dtype: np.dtype[Any]
) -> Array:
    """NumPy aligns to 16 bytes, so that each wide vector of a large array would span two lines."""
    if (size := prod(shape) * dtype.itemsize) < UNCACHED_BYTES:
        return new(shape, dtype)
    memory = new(size + CACHE_LINE, _BYTE)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def overlaps(x: Array, y: Array) -> bool:
    try:
        return np.may_share_memory(x, y) and np.shares_memory(x, y, max_work=_OVERLAP_EFFORT)
    except np.exceptions.TooHardError:
        return True


class _Tensor:
    """One input or result, at the sizes of a call."""

    def __init__(self, spec: TensorSpec, shape: tuple[int, ...]) -> None:
        self.spec, self.shape, self.dtype = spec, shape, dtype_of(spec.element)
        self.physical = physical_shape(spec.layout, shape)
        self.byte_count = prod(self.physical) * spec.element.size
        self.is_plain = spec.layout == ND

    def stored(self, value: Value) -> Array:
        """The physical array, with whatever strides it has."""
        if isinstance(value, PackedArray):
            return value.data
        return value if self.is_plain else value.swapaxes(-1, -2)

    def buffer_for(self, value: Value) -> Array:
        spec, stored = self.spec, self.stored(value)
        if _is_buffer(stored, self.dtype):
            return stored
        require_memory(self.byte_count, f"a contiguous copy of {spec.name}")
        if not isinstance(value, PackedArray):
            return to_physical(cast_exactly(value, spec.element, spec.name), spec.layout)
        if stored.dtype.name == self.dtype.name:
            return np.array(stored, self.dtype, order="C")
        # Padding may hold anything, so it must not decide whether the values fit.
        return to_physical(cast_exactly(value.unpack(), spec.element, spec.name), spec.layout)

    def value_of(self, buffer: Array) -> Value:
        layout = self.spec.layout
        if layout.is_blocked:
            return PackedArray(buffer, self.shape, layout)
        return to_logical(buffer, self.shape, layout)

    def storage_in(self, out: Any) -> Array:
        """The physical array of the `out` given for this result."""
        spec = self.spec
        is_ready = self.is_plain and type(out) is np.ndarray and out.flags.carray
        if is_ready and out.shape == self.shape and out.dtype == self.dtype:
            return out
        if not isinstance(out, PackedArray) and not hasattr(out, "__dlpack__"):
            raise InputError(f"out for {spec.name} must be an array, not a {type(out).__name__}")
        value = as_value(spec, out)
        if value.shape != self.shape or value.dtype.name != self.dtype.name:
            raise InputError(
                f"out for {spec.name} must be {spell_shape(self.shape)} {self.dtype}, "
                f"but it is {spell_shape(value.shape)} {value.dtype}"
            )
        stored = self.stored(value)
        if not stored.flags.writeable:
            raise InputError(f"out for {spec.name} is read-only")
        if any(n > 1 and not step for n, step in zip(stored.shape, stored.strides)) and stored.size:
            raise InputError(f"out for {spec.name} is broadcast, so its elements overlap")
        return stored


class Binding:
    """All that depends only on the shapes of a call's inputs, worked out once."""

    def __init__(self, name: str, signature: Signature, values: Sequence[Value]) -> None:
        for spec, value in zip(signature.inputs, values):
            if prod(value.shape):
                require_castable(value.dtype, spec.element, spec.name)
        sizes = signature.bind([value.shape for value in values])
        self.name = name
        self.sizes = tuple(sizes[symbol] for symbol in signature.symbols)
        self.inputs = [_Tensor(spec, spec.shape_for(sizes)) for spec in signature.inputs]
        self.results = [_Tensor(spec, spec.shape_for(sizes)) for spec in signature.results]
        self.workspace_bytes = evaluate(signature.workspace_bytes, sizes)
        if min(self.workspace_bytes, *(n for t in self.results for n in t.shape), 0) < 0:
            raise InputError(f"these sizes give @{name} a result or a workspace of negative size")
        self._shape_words = SHAPE_OUT_WORDS * len(signature.data_dependent)
        self._no_workspace = np.empty(0, np.uint8)
        self._new_bytes = self.workspace_bytes + sum(t.byte_count for t in self.results)
        self._fits = self._new_bytes <= machine_memory()
        self._is_plain = all(t.is_plain for t in self.results) and not self._shape_words
        self._in_place = [
            (old, new)
            for new, t in enumerate(self.results, len(self.inputs))
            if (old := t.spec.in_place) is not None
            if (self.inputs[old].physical, self.inputs[old].dtype) == (t.physical, t.dtype)
        ]

    def storage_in(self, outs: Sequence[object], values: Sequence[Value]) -> list[Array | None]:
        """Check `out=`, and give the physical array of each."""
        if len(outs) != len(self.results):
            count = len(self.results)
            raise InputError(f"@{self.name} has {count} results, but out has {len(outs)}")
        taken = [(tensor, tensor.stored(value)) for tensor, value in zip(self.inputs, values)]
        storage: list[Array | None] = []
        for tensor, out in zip(self.results, outs):
            storage.append(stored := None if out is None else tensor.storage_in(out))
            if stored is None:
                continue
            for owner, other in taken:
                if overlaps(stored, other):
                    rival = f"{'out for ' if owner in self.results else ''}{owner.spec.name}"
                    message = f"out for {tensor.spec.name} overlaps {rival}"
                    raise InputError(message, notes=["give it its own memory"])
            taken.append((tensor, stored))
        return storage

    def buffers(self, values: Sequence[Value], storage: Sequence[Array | None] = ()) -> list[Array]:
        """The host function's buffers. A result goes straight to its `storage` where it can."""
        if not self._fits:
            reused = sum(stored.nbytes for stored in storage if stored is not None)
            require_memory(self._new_bytes - reused, f"this call of @{self.name}")
        buffers = list(map(_Tensor.buffer_for, self.inputs, values))
        for position, tensor in enumerate(self.results):
            stored = storage[position] if storage else None
            if stored is None or not _is_buffer(stored, tensor.dtype):
                stored = _on_a_cache_line(np.zeros, tensor.physical, tensor.dtype)
            buffers.append(stored)
        # The kernel sees one buffer as both arguments, as on the device, but it is a copy.
        for old, new in self._in_place:
            buffers[new][...] = buffers[old]
            buffers[old] = buffers[new]
        if self._shape_words:
            buffers.append(np.zeros(self._shape_words, np.uint64))
        size = self.workspace_bytes
        buffers.append(_on_a_cache_line(np.empty, (size,), _BYTE) if size else self._no_workspace)
        return buffers

    def values(
        self, buffers: list[Array], outs: Sequence[Any] = (), storage: Sequence[Array | None] = ()
    ) -> list[Any]:
        """The results of a finished run."""
        written = buffers[len(self.inputs) : len(self.inputs) + len(self.results)]
        if self._is_plain and not outs:
            return written
        shapes = iter(decode_shape_out(buffers[-2].tobytes()) if self._shape_words else ())
        values: list[Any] = []
        for position, (tensor, buffer) in enumerate(zip(self.results, written)):
            stored = storage[position] if storage else None
            if stored is not None and stored is not buffer:
                stored[...] = buffer
            if tensor.spec.is_data_dependent:
                values.append(_sized(tensor, buffer, next(shapes), is_ours=stored is None))
            else:
                values.append(tensor.value_of(buffer) if stored is None else outs[position])
        return values


def _sized(tensor: _Tensor, buffer: Array, shape: tuple[int, ...], is_ours: bool) -> Array:
    """The start of `buffer`, under the shape that the kernel wrote to shape_out."""
    if len(shape) != len(tensor.shape) or any(n > most for n, most in zip(shape, tensor.shape)):
        raise KernelError(
            "bounds",
            f"shape_out says that {tensor.spec.name} is {spell_shape(shape)}, "
            f"but it can be at most {spell_shape(tensor.shape)}",
        )
    used = buffer.reshape(-1)[: prod(shape)].reshape(shape)
    return used.copy() if is_ours else used
