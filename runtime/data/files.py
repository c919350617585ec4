"""Tensors in files: `.npy`, `.npz`, and the headerless `.bin` of the vendor's samples.

A file is named as `PATH`, which stands for the next tensor in order, or as `NAME=PATH`. An `.npz`
holds several tensors, by name or in order. Nothing is ever unpickled.
"""

from __future__ import annotations

import io
import os
import re
import zipfile
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib.format import MAGIC_PREFIX
from numpy.lib.npyio import NpzFile

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.core.index import Index, substitute
from ascend_dialect.errors import InputError, unknown_name
from ascend_dialect.interface.signature import Signature, Sizes, TensorSpec, spell_shape
from ascend_dialect.runtime.data.arrays import (
    Array,
    PackedArray,
    dtype_of,
    physical_shape,
    to_logical,
    to_physical,
)
from ascend_dialect.runtime.data.binding import Value, require_memory

SUFFIXES = (".npy", ".npz", ".bin")
_UNNAMED = re.compile(r"(arr_\d+)?")
_UNKNOWN_TO_NUMPY = {e for e in ELEMENTS.values() if not hasattr(np, e.numpy_name)}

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

    def _with_element(self, spec: TensorSpec) -> Array:
        """NumPy saves bf16 and f8 as opaque bytes, and PyTorch users save their bits."""
        dtype, element = self.array.dtype, spec.element
        is_bits = dtype.kind in "Vui" and dtype.itemsize == element.size and not dtype.names
        if self.is_raw:
            return self.array
        if is_bits and element in _UNKNOWN_TO_NUMPY:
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
            raise InputError(message, notes=[shape_hint(spec)])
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


def shape_hint(spec: TensorSpec) -> str:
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


def open_files(arguments: Sequence[str], names: Sequence[str], role: str) -> dict[str, TensorFile]:
    """What the files hold for each of the tensors called `names`; some may have none."""
    entries: list[tuple[str | None, str, TensorFile]] = []
    for argument in arguments:
        name, path = _split(argument, names, role)
        found = _read(path)
        if name is not None and len(found) > 1 and name not in found:
            raise InputError(f"{path}: {unknown_name('array', name, found)}")
        if name is not None:
            chosen = [(name, found[name] if name in found else found.popitem()[1])]
        elif len(found) == len(names) == 1 or all(map(_UNNAMED.fullmatch, found)):
            chosen = [(None, file) for file in found.values()]
        else:
            chosen = [(key, found[key]) for key in _wanted(found, names, path, role)]
        entries += [(key, file.label, file) for key, file in chosen]
    return _assign(entries, names, role)


def _wanted(keys: Collection[str], names: Sequence[str], path: str, role: str) -> list[str]:
    """An archive may hold inputs and results together, but not a misspelt name."""
    wanted, missing = [key for key in keys if key in names], [n for n in names if n not in keys]
    for key in keys:
        if key not in names and (not wanted or get_close_matches(key, missing)):
            raise InputError(f"{path}: {unknown_name(role, key, missing)}")
    return wanted


def _split(argument: str, names: Sequence[str], role: str) -> tuple[str | None, str]:
    name, _, path = argument.removeprefix("%").partition("=")
    if path and name in names:
        return name, path
    if path and re.fullmatch(r"[\w$]+", name) and not os.path.lexists(argument):
        raise InputError(unknown_name(role, name, names))
    return None, argument


def _assign(
    entries: Sequence[tuple[str | None, str, Any]], names: Sequence[str], role: str
) -> dict[str, Any]:
    """Entries without a name go, in order, to the names that no entry has."""
    free = (name for name in names if all(name != named for named, _, _ in entries))
    assigned: dict[str, Any] = {}
    for named, label, item in entries:
        name = named or next(free, None)
        if name is None:
            listed = ", ".join(names) or "none"
            raise InputError(f"{label} is one file too many; the {role}s are {listed}")
        if name in assigned:
            raise InputError(f"{role} {name} is given twice, the second time as {label}")
        assigned[name] = item
    return assigned


@contextmanager
def _reading(label: str) -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {label}: {error.strerror or error}") from None
    except InputError:
        raise
    # NumPy and zipfile raise many types of exception.
    except Exception as error:
        reason = str(error).split("\n")[0][:200]
        if reason == "No data left in file":
            raise InputError(f"{label} is empty") from None
        # NumPy takes any unknown file for a pickle, and suggests loading it unsafely.
        if "allow_pickle" in reason or "Python objects" in reason:
            raise _not_an_array(label) from None
        raise InputError(f"{label} is truncated or damaged: {reason}") from None


def _not_an_array(label: str) -> InputError:
    notes = [
        "it may be text, an array of pickled objects, or a pickle, which is never loaded",
        "use numpy.save or numpy.savez, or name a file of raw bytes .bin",
    ]
    return InputError(f"{label} is not a NumPy file of numbers", notes=notes)


def _read(path: str) -> dict[str, TensorFile]:
    """A file on disk is mapped, so that only the pages that a run touches are read."""
    with _reading(path), open(path, "rb") as file:
        is_on_disk = os.path.isfile(path) and os.path.getsize(path) > 0
        stream = file if is_on_disk else io.BytesIO(_read_stream(file, path))
        # A .bin that numpy.save wrote must not have its header taken for elements.
        has_header = stream.read(len(MAGIC_PREFIX)) == MAGIC_PREFIX
        stream.seek(0)
        if Path(path).suffix.lower() == ".bin" and not has_header:
            data = np.memmap(file, mode="r") if is_on_disk else np.frombuffer(stream.read(), "u1")
            return {"": TensorFile(path, np.asarray(data), is_raw=True)}
        source, mode = (path, "r") if is_on_disk and has_header else (stream, None)
        loaded = np.load(source, mmap_mode=mode, allow_pickle=False)
        if not isinstance(loaded, NpzFile):
            return {"": TensorFile(path, np.asarray(loaded))}
        with loaded:
            return dict(_members(loaded, path))


def _read_stream(stream: IO[bytes], label: str) -> bytes:
    parts: list[bytes] = []
    while part := stream.read(1 << 24):
        parts.append(part)
        require_memory(2 * len(parts) << 24, f"reading {label}")
    return b"".join(parts)


def _members(archive: Any, path: str) -> Iterator[tuple[str, TensorFile]]:
    members = [member for member in archive.zip.infolist() if member.filename.endswith(".npy")]
    if not members:
        note = "for a PyTorch tensor, use numpy.save(path, tensor.numpy())"
        raise InputError(f"{path} is an archive that holds no arrays", notes=[note])
    require_memory(sum(member.file_size for member in members), f"unpacking {path}")
    for member in members:
        key = member.filename.removesuffix(".npy")
        label = f"{path}[{key[:80]}]"
        with _reading(label):
            array = archive[member.filename]
        if isinstance(array, bytes):
            raise _not_an_array(label)
        yield key, TensorFile(label, array)


def plan_outputs(arguments: Sequence[str], names: Sequence[str], role: str) -> dict[str, list[str]]:
    """The tensors that each path is to hold. An `.npz` without a name takes them all."""
    paths: dict[str, list[str]] = {}
    entries: list[tuple[str | None, str, str]] = []
    for argument in arguments:
        name, path = _split(argument, names, role)
        suffix = Path(path).suffix.lower()
        if suffix not in SUFFIXES:
            raise InputError(f"cannot write {path}: its name must end in .npy, .npz or .bin")
        if name is None and suffix != ".npz":
            entries.append((None, path, path))
        else:
            paths.setdefault(path, []).extend(names if name is None else [name])
    named = {held[0] for path, held in paths.items() if not path.lower().endswith(".npz")}
    for name, path in _assign(entries, [n for n in names if n not in named], role).items():
        paths.setdefault(path, []).append(name)
    for path, held in paths.items():
        if len(held) > 1 and not path.lower().endswith(".npz"):
            raise InputError(f"{path} cannot hold both {held[0]} and {held[1]}; an .npz can")
    return paths


def encode(path: str, tensors: Sequence[tuple[TensorSpec, Value]]) -> bytes:
    """The file's content: logical arrays, or for `.bin` the physical bytes."""
    suffix = Path(path).suffix.lower()
    if suffix != ".npz":
        return (_as_npy if suffix == ".npy" else _as_raw)(*tensors[0])
    # `numpy.savez` would take a tensor called `file` for its own argument.
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for spec, value in tensors:
            archive.writestr(zipfile.ZipInfo(f"{spec.name}.npy"), _as_npy(spec, value))
    return stream.getvalue()


def _as_npy(spec: TensorSpec, value: Value) -> bytes:
    array = np.asarray(value, dtype_of(spec.element))
    is_opaque = spec.element in _UNKNOWN_TO_NUMPY
    np.save(stream := io.BytesIO(), array.view(f"V{array.itemsize}") if is_opaque else array)
    return stream.getvalue()


def _as_raw(spec: TensorSpec, value: Value) -> bytes:
    data = value.data if isinstance(value, PackedArray) else to_physical(value, spec.layout)
    return data.astype(dtype_of(spec.element).newbyteorder("<"), copy=False).tobytes()
