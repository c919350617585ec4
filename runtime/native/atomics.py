"""`memref.atomic_rmw`, as a loop around a compare-and-swap of the element's bits."""

from __future__ import annotations

from xdsl.dialects import memref

from ascend_dialect.interface.loops_stage import atomic_operation
from ascend_dialect.runtime.native.halves import narrow, widen
from ascend_dialect.runtime.native.memory import address_of
from ascend_dialect.runtime.native.scope import Scope, translates
from ascend_dialect.runtime.native.writer import I1, I64, Type, UnsupportedError, Value

_INSTRUCTIONS = {"arith.addf": "fadd", "arith.addi": "add"}
_INTRINSICS = {
    "arith.maximumf": "maximum",
    "arith.minimumf": "minimum",
    "arith.maxsi": "smax",
    "arith.minsi": "smin",
}


@translates("memref.atomic_rmw")
def read_modify_write(s: Scope, op: memref.AtomicRMWOp) -> Value:
    if (name := atomic_operation(op)) is None:
        raise UnsupportedError("its kind must be an add, a maximum or a minimum of its type")
    type = s.value(op.value).type
    word = Type(f"i{type.bits}", type.bits)
    s.writes.setdefault(s.memory(op.memref).root, op)
    address, size = address_of(s, op, op.memref, op.indices, type), type.bits // 8
    # A CPU may refuse an atomic access that is not aligned, and end the process.
    excess = s.binary("and", s.cast("ptrtoint", address, I64), size - 1)
    message = f"an atomic write needs an array whose address is a multiple of {size}"
    s.trap_if(s.compare("ne", excess, 0), op, message)
    retry, done = s.label(), s.label()
    s.jump(retry)
    s.begin(retry)
    seen = s.emit(word, f"load atomic {word}, {address} monotonic, align {size}")
    old = s.cast("bitcast", seen, type)
    new = s.cast("bitcast", _combined(s, op, name, old), word)
    swap = f"cmpxchg weak {address}, {seen}, {new} monotonic monotonic, align {size}"
    outcome = s.emit(Type(f"{{{word}, i1}}", 0), swap)
    s.branch(s.emit(I1, f"extractvalue {outcome}, 1"), done, retry)
    s.begin(done)
    return old


def _combined(s: Scope, op: memref.AtomicRMWOp, name: str, old: Value) -> Value:
    type, cpu = op.value.type, s.unit.cpu
    x, y = (widen(s, value, type, cpu) for value in (old, s.value(op.value)))
    if name in _INSTRUCTIONS:
        return narrow(s, s.binary(_INSTRUCTIONS[name], x, y), type, cpu)
    return narrow(s, s.intrinsic(_INTRINSICS[name], x.type, x, y), type, cpu)
