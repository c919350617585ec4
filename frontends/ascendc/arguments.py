"""The arguments that Python gives a kernel that has no `main`."""

from __future__ import annotations

import numbers
import re
from collections.abc import Collection, Sequence
from typing import Any

from ascend_dialect.core.elements import Element
from ascend_dialect.errors import InputError
from ascend_dialect.frontends.ascendc.child import malformed
from ascend_dialect.frontends.ascendc.kernels import Kernel
from ascend_dialect.frontends.ascendc.memory import NULL, Allocation, GlobalMemory
from ascend_dialect.frontends.ascendc.tiling import TilingValues
from ascend_dialect.runtime.data.arrays import Array, bytes_of
from ascend_dialect.runtime.data.binding import overlaps
from ascend_dialect.runtime.engine import as_integer, contiguous_array
from ascend_dialect.runtime.interpreter import Simulator

WORKSPACE = re.compile(r"(?i).*work_?space.*")
_LARGEST_STRUCT = 1 << 24


class Arguments:
    """Buffers are copied into GM, and back once the launch has passed its checks.

    Their bytes count as defined, but for those of the workspace and of the `outputs`.
    """

    def __init__(
        self, kernel: Kernel, values: list[Any], blocks: int, outputs: Collection[str] = ()
    ) -> None:
        self._names = [parameter.name for parameter in kernel.parameters]
        if len(values) != len(self._names):
            expected = f"{len(self._names)} arguments ({', '.join(self._names)})"
            raise InputError(f"{kernel.name} takes {expected}, but got {len(values)}")
        self._values, self._outputs = values, outputs
        self.blocks = max(-(2**63), min(as_integer(blocks, "blocks"), 2**63 - 1))
        self._placed: list[tuple[Array, Allocation]] = []

    def __len__(self) -> int:
        return len(self._values)

    def pack(self, position: int, size: int, fields: Sequence[tuple[Element | None, int]]) -> None:
        """Turn the values of a struct's fields into its bytes, given their types and offsets."""
        given = self._values[position]
        if not isinstance(given, TilingValues) or not 0 <= size <= _LARGEST_STRUCT:
            raise malformed(f"the layout of argument {position}")
        data = bytearray(size)
        for (path, value), (element, offset) in zip(given.values.items(), fields):
            if element is None:
                note = f"give each of its numbers, as {path}[0] or {path}.NAME"
                raise InputError(f"the tiling field {path} is not one number", notes=[note])
            data[offset : offset + element.size] = encode(value, element, path)
        self._values[position] = bytes(data)

    def pointer(self, position: int, memory: GlobalMemory) -> int:
        name, value = self._names[position], self._values[position]
        if value is None:
            return NULL
        array = contiguous_array(value, name)
        data = bytes_of(array)
        for other, allocation in self._placed:
            if data.size and (data.ctypes.data, data.size) == (other.ctypes.data, other.nbytes):
                return allocation.start
            if overlaps(data, bytes_of(other)) and (array.flags.writeable or other.flags.writeable):
                note = "two arguments may be the very same buffer, or else must lie apart"
                raise InputError(f"{name} overlaps {allocation.name}", notes=[note])
        is_defined = not WORKSPACE.fullmatch(name) and name not in self._outputs
        read_only = not array.flags.writeable
        allocation = memory.allocate(name, data.size, defined=is_defined, read_only=read_only)
        if is_defined:
            allocation.data[:] = data
        self._placed.append((array, allocation))
        return allocation.start

    def value(self, position: int, element: Element | None, size: int) -> bytes:
        """Of a parameter that is a number, or with no `element` a struct."""
        name, value = self._names[position], self._values[position]
        if element is None and isinstance(value, numbers.Integral) and size <= 8:
            return (int(value) % 2 ** (8 * size)).to_bytes(size, "little")
        if element is not None:
            return encode(value, element, name)
        data = bytes_of(contiguous_array(value, name)).tobytes()
        if len(data) < size:
            raise InputError(f"{name} has {len(data)} bytes, but its struct needs {size}")
        return data[:size]

    @property
    def _writable(self) -> list[tuple[Array, Allocation]]:
        return [pair for pair in self._placed if pair[0].flags.writeable]

    def require_defined(self, simulator: Simulator) -> None:
        for array, allocation in self._writable:
            if not WORKSPACE.fullmatch(allocation.name):
                simulator.require_defined(allocation.buffer, array.itemsize)

    def copy_back(self) -> None:
        for array, allocation in self._writable:
            bytes_of(array)[:] = allocation.data


def encode(value: Any, element: Element, name: str) -> bytes:
    if element.is_float:
        if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
            raise InputError(f"{name} must be a number, not a {type(value).__name__}")
        return element.encode(float(value)).to_bytes(element.size, "little")
    number = as_integer(value, name)
    if element.decode(element.encode(number)) != number:
        raise InputError(f"{name} is {element.c_type}, and cannot hold {number}")
    return element.encode(number).to_bytes(element.size, "little")
