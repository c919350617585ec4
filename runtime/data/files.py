"""From the array that a file holds to a tensor of a function: its shape, layout and type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.core.index import Index, substitute
from ascend_dialect.errors import InputError
from ascend_dialect.interface.signature import Signature, Sizes, TensorSpec, spell_shape
from ascend_dialect.runtime.data.arrays import (
    Array,
    PackedArray,
    dtype_of,
    element_for,
    physical_shape,
    to_logical,
    to_physical,
)
from ascend_dialect.runtime.data.binding import Value

UNKNOWN_TO_NUMPY = {e for e in ELEMENTS.values() if not hasattr(np, e.numpy_name)}

Shapes = Mapping[str, Sequence[int]]


@dataclass(frozen=True, eq=False)
class TensorFile:
    """The array that a file holds for one tensor."""

    label: str
    array: Array
    is_raw: bool = False
    """If so, `array` is the bytes of the tensor as they lie in memory."""

    def shape_as(self, spec: TensorSpec, wanted: Sequence[Index]) -> tuple[int, ...] | None:
        """The logical shape, or None while the sizes known in `wanted` leave it open."""
        is_physical = spec.layout.is_blocked and self.array.ndim == len(wanted) + 2
        if not self.is_raw and not is_physical:
            return self.array.shape
        free = [axis for axis, size in enumerate(wanted) if not isinstance(size, int)]
        shape = [size if isinstance(size, int) else 1 for size in wanted]
        # Padding hides the size of a blocked axis.
        if len(free) > 1 or (free and spec.layout.is_blocked and free[0] >= len(shape) - 2):
            return None
        for axis in free:
            step = prod(physical_shape(spec.layout, shape)) * (spec.element.size**self.is_raw)
            shape[axis] = self.array.size // step if step else 0
        return tuple(shape)

    def value_as(self, spec: TensorSpec, shape: tuple[int, ...]) -> Value:
        """The tensor, in whatever element type the file has."""
        array, layout = self._with_element(spec), spec.layout
        if not self.is_raw and array.shape == shape:
            return array
        physical = physical_shape(layout, shape)
        described = f"{spec.name} is {spell_shape(shape)}x{spec.element} {layout.order.name}"
        if self.is_raw:
            size = prod(physical) * spec.element.size
            if array.size != size:
                message = f"{self.label} has {array.size} bytes, but {described}, which is {size}"
                padding = [f"with its padding it is stored as {spell_shape(physical)}"]
                raise InputError(message, notes=padding if layout.is_blocked else ())
            array = array.view(dtype_of(spec.element).newbyteorder("<")).reshape(physical)
        elif not layout.is_blocked or array.shape != physical:
            stored = f", stored as {spell_shape(physical)}" if layout.is_blocked else ""
            given = spell_shape(array.shape)
            raise InputError(f"{self.label} is {given}, but {described}{stored}")
        if layout.is_blocked:
            return PackedArray(array, shape, layout)
        return to_logical(array, shape, layout)

    @property
    def element(self) -> Element:
        """For a tensor whose type only the file can tell. NumPy saves bf16 as opaque bytes."""
        dtype = self.array.dtype
        return ELEMENTS["bf16"] if dtype.str == "|V2" else element_for(dtype.newbyteorder("="))

    def own_shape(self, element: Element) -> tuple[int, ...]:
        """For a tensor whose shape only the file can tell."""
        return (self.array.size // element.size,) if self.is_raw else self.array.shape

    def described_as(self, spec: TensorSpec) -> str:
        """The label, with a remark if the file's numbers are not the tensor's values."""
        if self._holds_bits_of(spec.element) and self.array.dtype.kind != "V":
            return f"{self.label} ({self.array.dtype.name} read as the bits of {spec.element})"
        return self.label

    def _holds_bits_of(self, element: Element) -> bool:
        """NumPy saves bf16 and f8 as opaque bytes, and PyTorch users save them as integers."""
        dtype = self.array.dtype
        is_bits = dtype.kind in "Vui" and dtype.itemsize == element.size and not dtype.names
        return is_bits and element in UNKNOWN_TO_NUMPY and not self.is_raw

    def _with_element(self, spec: TensorSpec) -> Array:
        dtype, element = self.array.dtype, spec.element
        if self._holds_bits_of(element):
            return self.array.astype(dtype.newbyteorder("="), copy=False).view(dtype_of(element))
        if dtype.kind not in "fiub" or dtype.itemsize > 8:
            raise InputError(f"{self.label} holds {dtype}, but {spec.name} holds {element}")
        return self.array


def read_inputs(
    files: Mapping[str, TensorFile], signature: Signature, shapes: Shapes
) -> dict[str, Value]:
    """The inputs that have a file. A `?` takes its size from `shapes`, or from any of the files."""
    specs = {spec.name: spec for spec in signature.inputs}
    known = dict(shapes)
    values: dict[str, Value] = {}
    # Each file that is read may settle the shape of another; those with a header go first.
    waiting = sorted(files, key=lambda name: files[name].is_raw)
    while waiting:
        sizes = signature.implied_sizes(known)
        for name in waiting:
            spec, file = specs[name], files[name]
            shape = file.shape_as(spec, [substitute(size, sizes) for size in spec.shape])
            if shape is not None:
                break
        else:
            spec = specs[waiting[0]]
            message = f"{files[spec.name].label} does not tell the shape of {spec.name}, {spec}"
            raise InputError(message, notes=[_shape_hint(spec)])
        fits = len(shape) == len(spec.shape) and all(
            size == n for size, n in zip(spec.shape, shape) if isinstance(size, int)
        )
        if not fits:
            raise InputError(f"{file.label} is {spell_shape(shape)}, but {name} is {spec}")
        value = file.value_as(spec, tuple(known.setdefault(name, shape)))
        if spec.layout.is_blocked and not isinstance(value, PackedArray):
            value = PackedArray(to_physical(value, spec.layout), value.shape, spec.layout)
        values[name] = value
        waiting.remove(name)
    return values


def input_shapes(signature: Signature, known: Shapes) -> dict[str, tuple[int, ...]]:
    """The shape of every input, from those that a command was given."""
    if spec := signature.first_unsized(known):
        message = f"{spec.name} is {spec}, so its shape must be given"
        raise InputError(message, notes=[_shape_hint(spec)])
    return dict(zip((spec.name for spec in signature.inputs), signature.complete(known)))


def _shape_hint(spec: TensorSpec) -> str:
    example = spell_shape(size if isinstance(size, int) else 100 for size in spec.shape)
    return f"give it as in --shape {spec.name}={example}"


def read_result(file: TensorFile, spec: TensorSpec, sizes: Sizes) -> Value:
    """An expected result. Where its length depends on the data, the file's own length stands."""
    shape = spec.shape_for(sizes)
    if spec.is_data_dependent and shape:
        row_bytes = max(1, prod(shape[1:]) * spec.element.size)
        length = (file.array.size // row_bytes,) if file.is_raw else file.array.shape[:1]
        shape = (*length, *shape[1:])
    return file.value_as(spec, shape)
