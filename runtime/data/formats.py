"""Reading and writing `.npy`, `.npz`, and the headerless `.bin` of the vendor's samples.

Nothing is ever unpickled.
"""

from __future__ import annotations

import io
import os
import zipfile
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import ml_dtypes
import numpy as np
from numpy.lib.format import MAGIC_PREFIX
from numpy.lib.npyio import NpzFile

from ascend_dialect.errors import InputError
from ascend_dialect.interface.signature import TensorSpec
from ascend_dialect.runtime.data.arrays import PackedArray, dtype_of, to_physical
from ascend_dialect.runtime.data.binding import Value, require_memory
from ascend_dialect.runtime.data.files import UNKNOWN_TO_NUMPY, TensorFile

SUFFIXES = (".npy", ".npz", ".bin")

# `numpy.save` gives float8_e5m2 this name, which `numpy.load` does not know.
np.sctypeDict.setdefault("<f1", ml_dtypes.float8_e5m2)


def label_of(path: str, key: str) -> str:
    """How messages name an array of a file."""
    return f"{path}[{key[:80]}]" if key else path


def open_arrays(path: str, files: ExitStack) -> dict[str, Callable[[], TensorFile]]:
    """A reader for each array of a file, valid until `files` closes. Only an archive's have names.

    A file on disk is mapped, so that only the pages that a run touches are read.
    """
    with _reading(path):
        file = files.enter_context(open(path, "rb"))  # noqa: SIM115
        is_on_disk = os.path.isfile(path) and os.path.getsize(path) > 0
        stream = file if is_on_disk else io.BytesIO(_read_stream(file, path))
        # A .bin that numpy.save wrote must not have its header taken for elements.
        has_header = stream.read(len(MAGIC_PREFIX)) == MAGIC_PREFIX
        stream.seek(0)
        if Path(path).suffix.lower() == ".bin" and not has_header:
            data = np.memmap(file, mode="r") if is_on_disk else np.frombuffer(stream.read(), "u1")
            return {"": partial(TensorFile, path, np.asarray(data), is_raw=True)}
        source, mode = (path, "r") if is_on_disk and has_header else (stream, None)
        loaded = np.load(source, mmap_mode=mode, allow_pickle=False)
        if not isinstance(loaded, NpzFile):
            return {"": partial(TensorFile, path, np.asarray(loaded))}
        files.callback(loaded.close)
        return _members(loaded, path)


def _members(archive: Any, path: str) -> dict[str, Callable[[], TensorFile]]:
    members = [member for member in archive.zip.infolist() if member.filename.endswith(".npy")]
    if not members:
        note = "for a PyTorch tensor, use numpy.save(path, tensor.numpy())"
        raise InputError(f"{path} is an archive that holds no arrays", notes=[note])
    require_memory(sum(member.file_size for member in members), f"unpacking {path}")

    def read(key: str) -> TensorFile:
        with _reading(label := label_of(path, key)):
            array = archive[f"{key}.npy"]
        if isinstance(array, bytes):
            raise _not_an_array(label)
        return TensorFile(label, array)

    keys = (member.filename.removesuffix(".npy") for member in members)
    return {key: partial(read, key) for key in keys}


def _read_stream(stream: IO[bytes], label: str) -> bytes:
    parts: list[bytes] = []
    while part := stream.read(1 << 24):
        parts.append(part)
        require_memory(2 * len(parts) << 24, f"reading {label}")
    return b"".join(parts)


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
    is_opaque = spec.element in UNKNOWN_TO_NUMPY
    np.save(stream := io.BytesIO(), array.view(f"V{array.itemsize}") if is_opaque else array)
    return stream.getvalue()


def _as_raw(spec: TensorSpec, value: Value) -> bytes:
    data = value.data if isinstance(value, PackedArray) else to_physical(value, spec.layout)
    return data.astype(dtype_of(spec.element).newbyteorder("<"), copy=False).tobytes()
