"""`memref`, and the `vector` ops that touch memory, with a check of each access on request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from xdsl.dialects import memref, vector
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ascend_dialect.core.index import round_up
from ascend_dialect.interface.loops_stage import CACHE_LINE
from ascend_dialect.ops.names import value_name
from ascend_dialect.runtime.native import tails
from ascend_dialect.runtime.native.scope import MemrefValue, Scope, translates
from ascend_dialect.runtime.native.streaming import stream
from ascend_dialect.runtime.native.writer import FRAME, I64, Type, UnsupportedError, Value


def describe(value: SSAValue) -> tuple[Type, tuple[int, ...]]:
    """The element type and the shape of a `memref`."""
    type = value.type
    if not isa(type, MemRefType) or not isinstance(type.layout, NoneAttr):
        raise UnsupportedError("a memref must be ranked and row-major")
    element, shape = Type.of(type.element_type), type.get_shape()
    if element.lanes or element.bits < 8:
        raise UnsupportedError("the elements of a memref must be scalars of whole bytes")
    if DYNAMIC_INDEX in shape[1:] or any(size < 0 for size in shape if size != DYNAMIC_INDEX):
        raise UnsupportedError("only the first size of a memref may be `?`")
    return element, shape


def static_part(value: SSAValue) -> int:
    """The bytes of a `memref`, or of one position of its `?` axis."""
    element, shape = describe(value)
    return prod(size for size in shape if size != DYNAMIC_INDEX) * element.bits // 8


def memory_at(
    value: SSAValue, pointer: Value, sizes: Iterator[Value], root: SSAValue
) -> MemrefValue:
    """The memref of `value`'s type at `pointer`. `sizes` supplies each `?`."""
    element, shape = describe(value)
    known = tuple(next(sizes) if n == DYNAMIC_INDEX else I64.constant(n) for n in shape)
    return MemrefValue(pointer, known, element, root)


@translates("memref.alloca", "memref.alloc")
def allocate(s: Scope, op: memref.AllocaOp | memref.AllocOp) -> MemrefValue:
    if op.operands:
        raise UnsupportedError("an allocation must have a static size")
    pointer = s.offset(FRAME, s.frame_bytes)
    s.frame_bytes += round_up(static_part(op.memref), CACHE_LINE)
    return memory_at(op.memref, pointer, iter(()), op.memref)


@translates("memref.dealloc")
def deallocate(s: Scope, op: Operation) -> None:
    """The frame is reused once the function returns."""


@translates("memref.view")
def view(s: Scope, op: memref.ViewOp) -> MemrefValue:
    source, shift, sizes = s.memory(op.source), s.value(op.byte_shift), s.values(op.sizes)
    if s.unit.check_bounds:
        (total,), unit = source.sizes, static_part(op.result)
        count = sizes[0] if sizes else I64.constant(1)
        room = s.binary("udiv", s.binary("sub", total, shift), unit or 1)
        is_too_long = s.compare("ugt", count, room) if unit else s.compare("slt", count, 0)
        name = value_name(op.source, "the memref")
        s.trap_if(
            s.binary("or", s.compare("ugt", shift, total), is_too_long),
            op,
            f"a view of {{}} bytes from byte {{}} does not lie in the {{}} of {name}",
            *(s.binary("mul", count, unit), shift, total),
        )
    return memory_at(op.result, s.offset(source.pointer, shift), iter(sizes), source.root)


@translates("memref.dim")
def dim(s: Scope, op: memref.DimOp) -> Value:
    sizes, axis = s.memory(op.source).sizes, s.value(op.index).name
    if not axis.isdigit() or int(axis) >= len(sizes):
        raise UnsupportedError(f"the axis must be a constant below {len(sizes)}")
    return sizes[int(axis)]


def address_of(
    s: Scope,
    op: Operation,
    base: SSAValue,
    indices: Sequence[SSAValue],
    type: Type,
    mask: Value | None = None,
) -> Value:
    """The address of a scalar, or of a vector along the last axis, after any bounds checks."""
    memory, positions = s.memory(base), s.values(indices)
    is_shaped = len(positions) == len(memory.sizes) and (positions or not type.lanes)
    if not is_shaped or type.with_lanes(0) != memory.element:
        raise UnsupportedError("its indices or its type do not match the memref")
    offset = I64.constant(0)
    for axis, (position, size) in enumerate(zip(positions, memory.sizes)):
        if s.unit.check_bounds:
            lanes = (type.lanes or 1) if axis == len(positions) - 1 else 1
            _check(s, op, value_name(base, "the memref"), position, size, lanes, mask)
        offset = s.binary("add", s.binary("mul", offset, size), position) if axis else position
    return s.offset(memory.pointer, offset, memory.element)


def _check(
    s: Scope, op: Operation, name: str, first: Value, size: Value, lanes: int, mask: Value | None
) -> None:
    last = s.binary("add", first, lanes - 1)
    is_used = None
    if mask is not None:
        word = Type(f"i{mask.type.lanes}", mask.type.lanes)
        bits = s.emit(word, f"bitcast {mask} to {word}")
        is_used = s.compare("ne", bits, 0)
        if lanes > 1:
            low, high = (s.intrinsic(count, word, bits, "i1 false") for count in ("cttz", "ctlz"))
            first = s.binary("add", first, s.resize(low, I64, "zext"))
            last = s.binary("sub", last, s.resize(high, I64, "zext"))
    is_outside = s.binary("or", s.compare("uge", first, size), s.compare("uge", last, size))
    if is_used is not None:
        is_outside = s.binary("and", is_outside, is_used)
    message = f"{op.name} touches elements {{}} to {{}} of {name}, which has {{}}"
    s.trap_if(is_outside, op, message, first, s.binary("add", last, 1), size)


@translates("memref.load", "vector.load")
def load(s: Scope, op: memref.LoadOp | vector.LoadOp) -> Value:
    type = Type.of(op.results[0].type)
    return s.load(type, address_of(s, op, op.operands[0], op.indices, type))


@translates("memref.store", "vector.store")
def store(s: Scope, op: memref.StoreOp | vector.StoreOp) -> None:
    value, base = s.value(op.operands[0]), op.operands[1]
    s.writes.setdefault(s.memory(base).root, op)
    address = address_of(s, op, base, op.indices, value.type)
    if isinstance(op, vector.StoreOp) and op.nontemporal and op.nontemporal.value.data:
        size = s.binary("mul", s.memory(base).sizes[-1], value.type.bits // 8)
        return stream(s, value, address, size, s.queue)
    s.store(value, address)


def _mask_for(s: Scope, mask: SSAValue, value: Value) -> Value:
    if s.value(mask).type.lanes != value.type.lanes:
        raise UnsupportedError("its mask must have a lane for each element")
    # On x86, LLVM 22 stores too many bytes of a truncated value if it knows the mask has one lane.
    # It also loads lanes that it knows to be off. So every lane of the mask is hidden from it.
    unknown = s.compare("ne", s.opaque(I64.constant(0)), 0)
    return s.binary("xor", s.value(mask), s.splat(unknown, value.type.lanes))


def _leading_lanes(s: Scope, mask: SSAValue, type: Type) -> Value | None:
    """How many the mask enables, if they are the first and the CPU cannot mask them itself."""
    if isinstance(mask.owner, vector.CreateMaskOp) and tails.lacks_masks(s.unit.cpu, type):
        count = s.bound.get(mask.owner.operands[0])
        return count if isinstance(count, Value) else None
    return None


@translates("vector.maskedload")
def masked_load(s: Scope, op: vector.MaskedLoadOp) -> Value:
    others = s.value(op.pass_thru)
    mask = _mask_for(s, op.mask, others)
    address = address_of(s, op, op.base, op.indices, others.type, mask)
    if (count := _leading_lanes(s, op.mask, others.type)) is not None:
        return tails.load_first(s, address, count, others)
    return s.intrinsic("masked.load", others.type, f"ptr align 1 {address.name}", mask, others)


@translates("vector.maskedstore")
def masked_store(s: Scope, op: vector.MaskedStoreOp) -> None:
    value = s.value(op.value_to_store)
    mask = _mask_for(s, op.mask, value)
    s.writes.setdefault(s.memory(op.base).root, op)
    address = address_of(s, op, op.base, op.indices, value.type, mask)
    if (count := _leading_lanes(s, op.mask, value.type)) is not None:
        return tails.store_first(s, address, count, value)
    s.line(f"call void @llvm.masked.store({value}, ptr align 1 {address.name}, {mask})")
