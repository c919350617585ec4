"""The `memref` and `vector` ops of the `loops` stage, with every access checked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects import func, memref, vector
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, NoneAttr, VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ascend_dialect.errors import CompileError
from ascend_dialect.interface.loops_stage import (
    FAULT,
    FAULT_VALUES,
    atomic_operation,
    constant_bytes,
    fault_error,
)
from ascend_dialect.interface.signature import spell_shape
from ascend_dialect.runtime.codegen.compiler import Compiler
from ascend_dialect.runtime.codegen.semantics import lanewise_named
from ascend_dialect.runtime.codegen.source import Trap, tuple_of
from ascend_dialect.runtime.codegen.values import is_vector, lane_dtype, lane_type, width_of
from ascend_dialect.runtime.data.arrays import Array, bytes_of
from ascend_dialect.runtime.data.binding import require_memory

_Operand = SSAValue | tuple[SSAValue, ...]
_Meaning = tuple[Callable[..., Any], *tuple[_Operand, ...]]
"""A function, and the values to call it on."""
_REDUCTIONS = {"add": "add{}", "mul": "mul{}", "and": "andi", "or": "ori", "xor": "xori"}


def _memref(type: Attribute, op: Operation) -> tuple[np.dtype[Any], tuple[int, ...]]:
    """The dtype and the shape of the NumPy array that holds a memref. It must be row-major."""
    if not isa(type, MemRefType[Attribute]) or not isinstance(type.layout, NoneAttr):
        raise CompileError(f"cannot run '{op.name}' on {type}", op)
    if isinstance(type.element_type, VectorType):
        raise CompileError(f"cannot run '{op.name}' on {type}", op)
    return lane_dtype(type.element_type, op), type.get_shape()


def _filled(shape: Sequence[int], sizes: Sequence[int]) -> tuple[int, ...]:
    given = iter(sizes)
    filled = tuple(next(given, -1) if size == DYNAMIC_INDEX else size for size in shape)
    if min(filled, default=0) < 0:
        raise Trap("bounds", f"a buffer cannot have shape {spell_shape(filled)}")
    return filled


def _allocate(dtype: np.dtype[Any], shape: Sequence[int], *sizes: int) -> Array:
    filled = _filled(shape, sizes)
    require_memory(prod(max(size, 1) for size in filled) * dtype.itemsize, "a buffer")
    return np.zeros(filled, dtype)


def _view(dtype: np.dtype[Any], shape: Sequence[int], source: Array, at: int, *sizes: int) -> Array:
    filled = _filled(shape, sizes)
    end = at + prod(filled) * dtype.itemsize
    if end == at:
        return _allocate(dtype, filled)
    if at < 0 or end > source.nbytes:
        raise Trap("bounds", f"a view reaches bytes {at} to {end} of a buffer of {source.nbytes}")
    return np.ndarray(filled, dtype, source, at)


def as_argument(buffer: Array, type: Attribute, function: func.FuncOp) -> Array:
    """View a buffer as a memref of `type`. A `?` size is as large as its bytes allow."""
    dtype, shape = _memref(type, function)
    try:
        return _view(dtype, shape, bytes_of(buffer), 0, buffer.nbytes // dtype.itemsize)
    except Trap as trap:
        raise CompileError(
            f"an argument does not suit its type, {type}: {trap}", function
        ) from None


def _outside(buffer: Array, position: tuple[int, ...], lanes: int = 1) -> Trap:
    what = f"element {list(position)}" if lanes == 1 else f"{lanes} elements from {list(position)}"
    return Trap("bounds", f"an access to {what} is outside a buffer of {spell_shape(buffer.shape)}")


def _row(buffer: Array, position: tuple[int, ...], lanes: int) -> Array:
    """`lanes` elements along the last axis."""
    if len(position) == 1 and 0 <= position[0] <= len(buffer) - lanes:
        return buffer[position[0] : position[0] + lanes]
    *outer, last = position or (0,)
    array = np.atleast_1d(buffer)
    is_inside = all(0 <= i < n for i, n in zip(outer, array.shape))
    if not is_inside or not 0 <= last <= array.shape[-1] - lanes:
        raise _outside(buffer, position, lanes)
    return array[(*outer, slice(last, last + lanes))]


def _writable(row: Array) -> Array:
    if not row.flags.writeable:
        raise Trap("bounds", "this writes a buffer that is an input")
    return row


def _scalar(values: Array) -> Any:
    return int(values[0]) if values.dtype.kind in "ib" else values[0]


def _load(buffer: Array, position: tuple[int, ...]) -> Any:
    return _scalar(_row(buffer, position, 1))


def _store(buffer: Array, position: tuple[int, ...], value: Any) -> None:
    _writable(_row(buffer, position, 1))[0] = value


def _update(
    combine: Callable[..., Any], buffer: Array, position: tuple[int, ...], value: Any
) -> Any:
    element = _writable(_row(buffer, position, 1))
    old = _scalar(element)
    element[...] = combine(element, np.full(1, value, element.dtype))
    return old


def _load_vector(lanes: int, buffer: Array, position: tuple[int, ...]) -> Array:
    return _row(buffer, position, lanes).copy()


def _store_vector(buffer: Array, position: tuple[int, ...], value: Array) -> None:
    _writable(_row(buffer, position, len(value)))[...] = value


def _masked_row(buffer: Array, position: tuple[int, ...], mask: Array) -> tuple[Array, slice]:
    """The elements from the first active lane to the last, and that range of lanes."""
    (on,) = mask.nonzero()
    if not len(on):
        return np.empty(0, buffer.dtype), slice(0)
    first, end = int(on[0]), int(on[-1]) + 1
    *outer, last = position or (0,)
    return _row(buffer, (*outer, last + first), end - first), slice(first, end)


def _load_masked(buffer: Array, position: tuple[int, ...], mask: Array, others: Array) -> Array:
    (row, lanes), result = _masked_row(buffer, position, mask), others.copy()
    np.copyto(result[lanes], row, where=mask[lanes])
    return result


def _store_masked(buffer: Array, position: tuple[int, ...], mask: Array, value: Array) -> None:
    row, lanes = _masked_row(buffer, position, mask)
    np.copyto(_writable(row), value[lanes], where=mask[lanes])


def _dimension(buffer: Array, axis: int) -> int:
    if not 0 <= axis < buffer.ndim:
        raise Trap("bounds", f"a buffer of rank {buffer.ndim} has no axis {axis}")
    return buffer.shape[axis]


def _fused(x: Array, y: Array, z: Array) -> Array:
    # f64 holds the product of two narrower floats exactly.
    return (x.astype(np.float64) * y + z).astype(x.dtype)


def _reduce(function: Callable[..., Any], values: Array, *initial: Any) -> Any:
    lanes = [*(np.full(1, x, values.dtype) for x in initial), *values[:, None]]
    return _scalar(reduce(function, lanes))


def _lanes(type: Attribute) -> int:
    return type.get_shape()[0] if is_vector(type) else 1


class LoweredOps:
    """The compiler's plug-in for functions at the `loops` stage."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module

    def __call__(self, compiler: Compiler, op: Operation) -> bool:
        if isinstance(op, memref.DeallocOp):
            return True
        meaning = self._fault(op) or _constant(op) or _on_memrefs(op) or _on_vectors(op)
        if meaning is not None:
            source, (function, *operands) = compiler.source, meaning
            names = (
                tuple_of(source.names(x)) if isinstance(x, tuple) else source.name(x)
                for x in operands
            )
            source.define(op, source.call(function, *names))
        return meaning is not None

    def _fault(self, op: Operation) -> _Meaning | None:
        def fail(*values: int) -> None:
            raise fault_error(self._module, values)

        if not isinstance(op, func.CallOp) or op.callee.string_value() != FAULT or op.results:
            return None
        widths = [width_of(value.type) for value in op.arguments]
        return (fail, *op.arguments) if widths == [64] * (2 + FAULT_VALUES) else None


def _constant(op: Operation) -> _Meaning | None:
    if not isinstance(op, memref.GetGlobalOp) or (data := constant_bytes(op)) is None:
        return None
    dtype, shape = _memref(op.memref.type, op)
    return (partial(np.ndarray, shape, dtype, data),)


def _position(
    op: Operation, buffer: SSAValue, indices: Sequence[SSAValue], value: SSAValue
) -> tuple[_Operand, _Operand]:
    """The buffer and its indices, after checking their rank and element type."""
    dtype, shape = _memref(buffer.type, op)
    if len(indices) != len(shape) or dtype != lane_dtype(value.type, op):
        raise CompileError(f"{op.name} cannot access {buffer.type} in this way", op)
    return buffer, tuple(indices)


def _on_memrefs(op: Operation) -> _Meaning | None:
    match op:
        case memref.AllocaOp() | memref.AllocOp():
            return partial(_allocate, *_memref(op.memref.type, op)), *op.dynamic_sizes
        case memref.ViewOp():
            return partial(_view, *_memref(op.result.type, op)), *op.operands
        case memref.DimOp():
            _memref(op.source.type, op)
            return _dimension, op.source, op.index
        case memref.LoadOp():
            return _load, *_position(op, op.memref, op.indices, op.res)
        case memref.StoreOp():
            return _store, *_position(op, op.memref, op.indices, op.value), op.value
        case memref.AtomicRMWOp() if name := atomic_operation(op):
            combine = lanewise_named(name, lane_dtype(op.value.type, op))
            assert combine is not None
            where = _position(op, op.memref, op.indices, op.value)
            return partial(_update, combine), *where, op.value
        case vector.LoadOp():
            load = partial(_load_vector, _lanes(op.result.type))
            return load, *_position(op, op.base, op.indices, op.result)
        case vector.StoreOp():
            return _store_vector, *_position(op, op.base, op.indices, op.vector), op.vector
        case vector.MaskedLoadOp() if _lanes(op.mask.type) == _lanes(op.pass_thru.type):
            return (
                _load_masked,
                *_position(op, op.base, op.indices, op.pass_thru),
                op.mask,
                op.pass_thru,
            )
        case vector.MaskedStoreOp() if _lanes(op.mask.type) == _lanes(op.value_to_store.type):
            value = op.value_to_store
            return _store_masked, *_position(op, op.base, op.indices, value), op.mask, value
        case _:
            return None


def _on_vectors(op: Operation) -> _Meaning | None:
    if op.dialect_name() != "vector" or len(op.results) != 1:
        return None
    type = op.results[0].type
    dtype, lanes = lane_dtype(type, op), _lanes(type)
    function: Callable[..., Any]
    match op:
        case vector.BroadcastOp() if lane_type(op.source.type) == lane_type(type) and _lanes(
            op.source.type
        ) in (1, lanes):
            function = partial(np.full, lanes, dtype=dtype)
        case vector.CreateMaskOp() if len(op.operands) == 1:
            function = np.arange(lanes).__lt__
        case vector.BitcastOp() if 1 not in (width_of(type), width_of(op.source.type)):
            function = partial(_reinterpret, dtype)
        case vector.ShuffleOp():
            function = partial(_shuffle, np.array(op.mask.get_values()))
        case vector.FMAOp():
            function = _fused
        case vector.ReductionOp():
            kind = op.kind.data.value
            name = _REDUCTIONS.get(kind, kind).format("f" if width_of(type) is None else "i")
            if (combine := lanewise_named(f"arith.{name}", dtype)) is None:
                return None
            function = partial(_reduce, combine)
        case _:
            return None
    return function, *op.operands


def _reinterpret(dtype: np.dtype[Any], values: Array) -> Array:
    return values.view(dtype)


def _shuffle(mask: Array, x: Array, y: Array) -> Array:
    return np.concatenate((x, y))[mask]
