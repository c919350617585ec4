"""What every engine offers: calls on arrays, launch plans, and raw launches on bytes."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, cast

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ascend_dialect.core.layout import Order
from ascend_dialect.errors import InputError
from ascend_dialect.hardware.abi import SHAPE_OUT_WORDS, decode_shape_out
from ascend_dialect.interface.contract import Argument, Contract, KernelKind, kind_of
from ascend_dialect.interface.roles import WRITTEN_ROLES, Role
from ascend_dialect.interface.signature import Signature
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.runtime.data.arrays import Array, PackedArray, as_array
from ascend_dialect.runtime.data.binding import Binding, Value, as_value, overlaps
from ascend_dialect.runtime.data.dlpack import exportable
from ascend_dialect.runtime.program import Plan, Program, check_grid

_REMEMBERED_SHAPES = 1024
_UNBLOCKED = (Order.ND, Order.DN)


class Engine(ABC):
    """Checks arguments and lays them out; a subclass executes the IR."""

    def __init__(self, module: ModuleOp, lowering: LowerPass | None = None) -> None:
        self.program = Program(module, lowering)
        self._bindings: dict[tuple[object, ...], Binding] = {}

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "an engine holds compiled code, so it cannot be pickled or copied; "
            "send str(module) instead, and make an engine from parse(text) where it is needed"
        )

    @abstractmethod
    def _run_host(self, name: str, buffers: list[Array], sizes: tuple[int, ...]) -> None:
        """Run a function on its inputs, results, shape_out if any, workspace, and size symbols.

        Each buffer is row-major, aligned to its elements and of just the right size. An input may
        be read-only, and an in-place result is the same array as its input.
        """

    @abstractmethod
    def _run_kernel(
        self, name: str, arguments: list[Array | int], blocks: int, threads: int, key: int
    ) -> None:
        """Run a kernel on the arguments of its contract: flat arrays of bytes, or SIMT scalars.

        Only the sizes that the contract gives have been checked. `threads` is 0 unless SIMT.
        """

    @property
    def entries(self) -> list[str]:
        """The names that `call` takes."""
        return list(self.program.entries)

    def signature(self, name: str) -> Signature:
        """The names, element types, shapes and layouts of a function's inputs and results."""
        return self.program.signature(name)

    def call(self, name: str, /, *arguments: object, out: Any = None) -> Any:
        """Run a function, and return its result or a tuple of them. Inputs are never changed.

        `out` is an array to hold the result, or a tuple with an array or None for each.
        """
        values = self._values(name, arguments)
        key = (name, *[value.shape for value in values])
        binding = self._bindings.get(key) or self._bind(key, name, values)
        outs: Sequence[Any] = ()
        storage: Sequence[Array | None] = ()
        if out is not None:
            outs = cast(Sequence[Any], out) if isinstance(out, (tuple, list)) else (out,)
            storage = binding.storage_in(outs, values)
        try:
            buffers = binding.buffers(values, storage)
            self._run_host(name, buffers, binding.sizes)
            results = binding.values(buffers, outs, storage)
        except MemoryError:
            raise InputError(f"this call of @{name} needs more memory than is free") from None
        if out is None:
            results = list(map(exportable, results))
        return results[0] if len(results) == 1 else tuple(results)

    def _values(self, name: str, arguments: Sequence[Any]) -> list[Value]:
        specs = self.program.signature(name).inputs
        if len(arguments) != len(specs):
            names = ", ".join(spec.name for spec in specs)
            given = len(arguments)
            raise InputError(f"@{name} takes {len(specs)} arguments ({names}), but got {given}")
        return [
            given
            if type(given) is np.ndarray and spec.layout.order in _UNBLOCKED
            else as_value(spec, given)
            for spec, given in zip(specs, arguments)
        ]

    def _bind(self, key: tuple[object, ...], name: str, values: Sequence[Value]) -> Binding:
        if len(self._bindings) >= _REMEMBERED_SHAPES:
            self._bindings.clear()
        binding = self._bindings[key] = Binding(name, self.signature(name), values)
        return binding

    def plan(
        self, name: str, /, *arguments: object, shapes: Mapping[str, Sequence[int]] | None = None
    ) -> Plan:
        """The workspace and the launches of a call, without running it or reading any element.

        In place of the arguments, `shapes` may give those with a `?` by name.
        """
        if arguments and shapes is not None:
            raise InputError("plan takes the arguments or their shapes, not both")
        if not arguments:
            return self.program.plan(name, self.signature(name).complete(shapes or {}))
        return self.program.plan(name, [value.shape for value in self._values(name, arguments)])

    def launch(
        self, kernel: str, /, *arguments: Any, blocks: int, key: int = 0, threads: int | None = None
    ) -> None:
        """Call a kernel's raw entry: inputs, outputs, shape_out if any, workspace and tiling.

        Each is a contiguous array or a bytes-like object, and is used in place. A SIMT kernel takes
        integers in place of the last two, and needs `threads`.
        """
        function = self.program.kernel_named(kernel)
        name = function.sym_name.data
        contract = self.program.contract(name)
        if (threads is None) == (kind_of(function) is KernelKind.SIMT):
            problem = "is SIMT, so it needs" if threads is None else "is not SIMT, so it takes no"
            raise InputError(f"@{name} {problem} threads")
        blocks, threads = as_integer(blocks, "blocks"), as_integer(threads or 0, "threads")
        check_grid(self.program.chip, function, blocks, threads)
        if as_integer(key, "the tiling key") not in contract.keys:
            keys = ", ".join(map(str, contract.keys))
            raise InputError(f"@{name} has no tiling key {key}; its keys are {keys}", function)
        raw = _raw_arguments(name, contract, arguments)
        self._run_kernel(name, raw, blocks, threads, int(key))
        for argument, value in zip(contract.arguments, raw):
            if argument.role is Role.SHAPE_OUT and not isinstance(value, int):
                size = argument.byte_count or len(value)
                decode_shape_out(value[: size - size % (8 * SHAPE_OUT_WORDS)].tobytes())


def as_integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be an integer, not a {type(value).__name__}") from None


def _raw_arguments(name: str, contract: Contract, given: Sequence[Any]) -> list[Array | int]:
    expected = contract.arguments
    if len(given) != len(expected):
        names = ", ".join(argument.name for argument in expected)
        raise InputError(f"@{name} takes {len(expected)} arguments ({names}), but got {len(given)}")
    raw: list[Array | int] = []
    buffers: dict[int, Array] = {}
    for position, (argument, value) in enumerate(zip(expected, given)):
        if argument.role is Role.SCALAR:
            raw.append(_scalar(argument, value))
            continue
        data = _bytes_of(argument, value)
        least = argument.byte_count or 0
        if argument.role is Role.TILING:
            least = max(least, contract.tiling_data.size)
        if len(data) < least:
            raise InputError(f"{argument.name} has {len(data)} bytes, but @{name} needs {least}")
        for other, other_data in buffers.items():
            is_same = (data.ctypes.data, len(data)) == (other_data.ctypes.data, len(other_data))
            if not (is_same and contract.may_share(position, other)):
                _check_overlap(argument, data, expected[other], other_data)
        raw.append(data)
        buffers[position] = data
    return raw


def _scalar(argument: Argument, value: Any) -> int:
    number = as_integer(value, argument.name)
    if not 0 <= number < 1 << 8 * argument.element.size:
        raise InputError(f"{argument.name} is {argument.element}, and cannot hold {number}")
    return number


def contiguous_array(value: Any, name: str) -> Array:
    """An array over the very bytes of a raw launch's argument."""
    if isinstance(value, PackedArray):
        value = value.data
    try:
        has_dlpack = hasattr(value, "__dlpack__")
        array = as_array(value, name) if has_dlpack else np.asarray(memoryview(value))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be bytes or an array, not {type(value).__name__}") from None
    if not array.flags.c_contiguous or array.dtype.hasobject:
        raise InputError(f"{name} must be one contiguous range of bytes")
    return array


def _bytes_of(argument: Argument, value: Any) -> Array:
    name = argument.name
    if value is None:
        return np.empty(0, np.uint8)
    array = contiguous_array(value, name)
    if argument.role in WRITTEN_ROLES and array.size and not array.flags.writeable:
        note = "pass a bytearray or a writable array"
        raise InputError(f"{name} is read-only, but the kernel writes it", notes=[note])
    return array.reshape(-1).view(np.uint8)


def _check_overlap(argument: Argument, data: Array, other: Argument, other_data: Array) -> None:
    if {argument.role, other.role} & set(WRITTEN_ROLES) and overlaps(data, other_data):
        note = "only an in-place output (NAME_ref, or ascend.in_place) may share its whole input"
        raise InputError(f"{argument.name} overlaps {other.name}", notes=[note])
