"""Making a function of a hand-written kernel, given the launch that a host would choose."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import FunctionType, IntegerAttr, MemRefType, ModuleOp, i64
from xdsl.dialects.func import FuncOp
from xdsl.rewriter import Rewriter

from ascend_dialect.errors import InputError, unknown_name
from ascend_dialect.interface.contract import CONTRACT, Contract, encode_struct, kernels_of
from ascend_dialect.interface.kernel_defaults import (
    BLOCKS,
    THREADS,
    TILING_DATA,
    complete_kernel,
    described_arguments,
    tiling_struct,
)
from ascend_dialect.interface.roles import Role
from ascend_dialect.interface.signature import spell_shape, to_attribute
from ascend_dialect.ops.attributes import buffer_type, element_of, layout_of, shape_of
from ascend_dialect.ops.structure.host import CallKernelOp
from ascend_dialect.ops.structure.launch import LaunchOp
from ascend_dialect.reader.modules import require_module, verified_copy
from ascend_dialect.reader.verification import verify
from ascend_dialect.runtime.engine import as_integer

Shapes = Mapping[str, Sequence[int]]

_LARGEST_GRID = 1 << 32


def hostless_kernels(module: ModuleOp) -> dict[str, FuncOp]:
    """Those that nothing launches, and that have no tiling function."""
    launched = {op.kernel_name for op in module.walk() if isinstance(op, LaunchOp | CallKernelOp)}
    return {
        kernel.sym_name.data: kernel
        for kernel in kernels_of(module)
        if kernel.sym_name.data not in launched
        if CONTRACT not in kernel.attributes or Contract.recorded(kernel).tiling_function is None
    }


@dataclass(frozen=True)
class GivenLaunch:
    """What is None keeps the kernel's own setting."""

    tiling: Mapping[str, float] | bytes | None = None
    key: int | None = None
    blocks: int | None = None
    threads: int | None = None

    def applied_to(self, module: ModuleOp, name: str, shapes: Shapes) -> tuple[ModuleOp, Shapes]:
        """A module in which `name` can be called, and the shapes that are still to be given.

        `shapes` fix the kernel's buffers that have a `?`.
        """
        require_module(module)
        if name not in hostless_kernels(module):
            if self != GivenLaunch():
                message = f"@{name} is not a hand-written kernel that lacks a host"
                raise InputError(f"{message}, so it takes no tiling, key, blocks or threads")
            return module, shapes
        module = verified_copy(module)
        kernel = hostless_kernels(module)[name]
        fields = self._fields(kernel)
        left = _fix_shapes(kernel, shapes)
        if CONTRACT in kernel.attributes:
            struct = Contract.recorded(kernel).tiling_data
            kernel.attributes[TILING_DATA] = to_attribute(encode_struct(struct))
            del kernel.attributes[CONTRACT]
        for setting, given in ((BLOCKS, self.blocks), (THREADS, self.threads)):
            if given is not None:
                what = setting.removeprefix("ascend.")
                if not 0 <= (count := as_integer(given, what)) < _LARGEST_GRID:
                    raise InputError(f"@{name} cannot run {count} {what}", kernel)
                kernel.attributes[setting] = IntegerAttr(count, i64)
        verify(module)
        key = None if self.key is None else as_integer(self.key, "the tiling key")
        complete_kernel(module, kernel, fields=fields, key=key)
        return module, left

    def _fields(self, kernel: FuncOp) -> list[int]:
        struct, name = tiling_struct(kernel), kernel.sym_name.data
        paths = [scalar.path for scalar in struct.scalars()]
        given: Any = self.tiling or {}
        if not isinstance(given, Mapping):
            if len(data := bytes(memoryview(given))) < struct.size:
                raise InputError(
                    f"the tiling has {len(data)} bytes, but @{name} needs {struct.size}"
                )
            given = struct.unpack(data[: struct.size])
        values: dict[str, Any] = dict(given)  # pyright: ignore[reportUnknownArgumentType]
        for path in values:
            if path not in paths:
                raise InputError(unknown_name("tiling field", path, paths), kernel)
        if missing := [path for path in paths if path not in values]:
            note = f"give it as in --tiling {missing[0]}=16, or in Python with tiling="
            raise InputError(f"@{name} needs its tiling: {', '.join(missing[:8])}", kernel, [note])
        struct.pack(values)
        # A kernel can read only integers, so the value of a float changes nothing.
        return [0 if x.element.is_float else int(values[x.path]) for x in struct.scalars()]


def _fix_shapes(kernel: FuncOp, shapes: Shapes) -> Shapes:
    """Make each buffer static, and give back the shapes that were for no buffer with a `?`."""
    left = dict(shapes)
    for argument, value in zip(described_arguments(kernel), kernel.args):
        if argument.role is Role.TILING or not isinstance(value.type, MemRefType):
            continue
        if None not in (written := shape_of(value)):
            continue
        name, spelt = argument.name, "x".join("?" if n is None else str(n) for n in written)
        if name not in left:
            note = f"give it as in --shape {name}={spelt.replace('?', '100')}"
            raise InputError(f"{name} is {spelt}, so its shape must be given", kernel, [note])
        shape = [as_integer(size, f"a size of {name}") for size in left.pop(name)]
        if len(shape) != len(written) or any(n not in (None, x) for n, x in zip(written, shape)):
            raise InputError(f"{name} must be {spelt}, but it is {spell_shape(shape)}", kernel)
        Rewriter.replace_value_with_new_type(
            value, buffer_type(element_of(value), shape, layout_of(value))
        )
    kernel.function_type = FunctionType.from_lists(kernel.body.block.arg_types, [])
    return left
