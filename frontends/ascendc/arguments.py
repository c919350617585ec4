"""The arguments that Python gives a kernel that has no `main`."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Collection, Sequence
from typing import Any

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import known
from ascend_dialect.core.layout import ND
from ascend_dialect.errors import InputError, KernelError
from ascend_dialect.frontends.ascendc.child import WORD, malformed
from ascend_dialect.frontends.ascendc.kernels import Kernel
from ascend_dialect.frontends.ascendc.memory import NULL, Allocation, GlobalMemory
from ascend_dialect.frontends.ascendc.roles import SHAPE_OUT, SHAPE_OUT_BYTES, Roles
from ascend_dialect.frontends.ascendc.tiling import TilingValues
from ascend_dialect.hardware.abi import decode_shape_out
from ascend_dialect.interface.signature import spell_shape
from ascend_dialect.runtime.data.arrays import Array, bytes_of
from ascend_dialect.runtime.data.binding import overlaps
from ascend_dialect.runtime.engine import as_integer, contiguous_array
from ascend_dialect.runtime.interpreter import Simulator

_LARGEST_STRUCT = 1 << 24


class Arguments:
    """Buffers are copied into GM, and back once the launch has passed its checks.

    Their bytes count as defined, but for those of the workspace, shape_out and the `outputs`.
    """

    def __init__(
        self,
        kernel: Kernel,
        values: list[Any],
        blocks: int,
        outputs: Collection[str] = (),
        roles: Roles | None = None,
    ) -> None:
        self._names = [parameter.name for parameter in kernel.parameters]
        if len(values) != len(self._names):
            expected = f"{len(self._names)} arguments ({', '.join(self._names)})"
            raise InputError(f"{kernel.name} takes {expected}, but got {len(values)}")
        self.values = values
        sizes = {
            name: contiguous_array(value, name).nbytes
            for name, value in zip(self._names, values)
            if SHAPE_OUT.fullmatch(name) and value is not None
        }
        self._roles = roles or Roles.by_name(kernel, sizes)
        self._undefined = {*outputs, *self._roles.workspaces, self._roles.shape_out}
        self.shapes: dict[str, tuple[int, ...]] = {}
        """Those that the kernel has written to shape_out, by parameter."""
        self.blocks = max(-(2**63), min(as_integer(blocks, "blocks"), 2**63 - 1))
        self.threads = 0
        """In each block, of a SIMT kernel."""
        self._placed: list[tuple[Array, Allocation]] = []

    def __len__(self) -> int:
        return len(self.values)

    def pack(self, position: int, size: int, fields: Sequence[tuple[Element | None, int]]) -> None:
        """Turn the values of a struct's fields into its bytes, given their types and offsets."""
        given = self.values[position]
        if not isinstance(given, TilingValues) or not 0 <= size <= _LARGEST_STRUCT:
            raise malformed(f"the layout of argument {position}")
        data = bytearray(size)
        for (path, value), (element, offset) in zip(given.values.items(), fields):
            if element is None:
                note = f"give each of its numbers, as {path}[0] or {path}.NAME"
                raise InputError(f"the tiling field {path} is not one number", notes=[note])
            data[offset : offset + element.size] = encode(value, element, path)
        self.values[position] = bytes(data)

    def pointer(self, position: int, memory: GlobalMemory) -> int:
        name, value = self._names[position], self.values[position]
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
        is_defined = name not in self._undefined
        read_only = not array.flags.writeable
        allocation = memory.allocate(name, data.size, defined=is_defined, read_only=read_only)
        if is_defined:
            allocation.data[:] = data
        self._placed.append((array, allocation))
        return allocation.start

    def value(self, position: int, element: Element | None, size: int) -> bytes:
        """Of a parameter that is a number, or with no `element` a struct."""
        name, value = self._names[position], self.values[position]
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

    def require_defined(self, simulator: Simulator, warn: Callable[[KernelError], None]) -> None:
        roles = self._roles
        for _, allocation in self._writable:
            if allocation.name == roles.shape_out:
                self._read_shapes(simulator, allocation)
        for array, allocation in self._writable:
            name, size = allocation.name, array.itemsize
            if name in roles.workspaces or name == roles.shape_out:
                continue
            shape, layout = roles.tensors.get(name, ((array.size,), ND))
            shape = self.shapes.get(name, shape)
            if known(layout.capacity(shape)) * size > array.nbytes:
                message = f"shape_out makes {name} {spell_shape(shape)}, but it has room for"
                raise KernelError("bounds", f"{message} {array.size} elements")
            error = simulator.find_undefined(allocation.buffer, size, shape, layout)
            if error is not None:
                is_harmless = name in roles.tensors and _is_padded_number(
                    simulator, allocation, size
                )
                (warn if is_harmless else simulator.run.faults.report)(error)

    def _read_shapes(self, simulator: Simulator, allocation: Allocation) -> None:
        """Only each rank, and as many sizes, must have been written."""
        for number, name in enumerate(self._roles.data_dependent):
            start = number * SHAPE_OUT_BYTES
            (shape,) = decode_shape_out(allocation.data[start:][:SHAPE_OUT_BYTES].tobytes())
            used = allocation.buffer.part(allocation.name, start, WORD * (1 + len(shape)))
            if (error := simulator.find_undefined(used, WORD)) is not None:
                raise error
            self.shapes[name] = shape

    def copy_back(self) -> None:
        for array, allocation in self._writable:
            bytes_of(array)[:] = allocation.data


def _is_padded_number(simulator: Simulator, allocation: Allocation, size: int) -> bool:
    """DataCopy moves whole blocks, so a reduction's one number comes with what lay beside it."""
    first = allocation.buffer.part(allocation.name, 0, size)
    rest = allocation.buffer.part(allocation.name, size, len(allocation.data) - size)
    marks, error = rest.memories[0].undefined, simulator.find_undefined(rest, size)
    is_copied = error is not None and "nothing has written" in error.message
    is_all_padding = marks is not None and bool(marks[rest.start :].all())
    return is_copied and is_all_padding and simulator.find_undefined(first, size) is None


def encode(value: Any, element: Element, name: str) -> bytes:
    if element.is_float:
        if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
            raise InputError(f"{name} must be a number, not a {type(value).__name__}")
        return element.encode(float(value)).to_bytes(element.size, "little")
    number = as_integer(value, name)
    if element.decode(element.encode(number)) != number:
        raise InputError(f"{name} is {element.c_type}, and cannot hold {number}")
    return element.encode(number).to_bytes(element.size, "little")
