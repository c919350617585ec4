"""A function of `loops` IR, and all that it calls, as a module of LLVM IR.

Each function also takes its thread and a frame pointer, and returns whether it failed before its
results. A memref is passed as an address and its `?` sizes:

    func.func @f(%x: memref<?xf32>) -> f32
    define {i1, float} @f0(ptr %thread, ptr %frame, ptr %v0, i64 %v1)

Allocas live at fixed offsets from the frame pointer, in the thread's memory and not on the C stack.
Recursion is refused, so the deepest chain of frames is known before the run.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue

from ascend_dialect.errors import CompileError
from ascend_dialect.interface.functions import argument_names, functions_of
from ascend_dialect.interface.loops_stage import (
    FAULT,
    FAULT_ARGUMENTS,
    HAS_TIME,
    HINTS,
    constant_bytes,
    hint_function,
)
from ascend_dialect.limits import MAX_NESTING
from ascend_dialect.runtime.native import arithmetic, atomics, formulas, memory
from ascend_dialect.runtime.native.control import ControlFlow
from ascend_dialect.runtime.native.cpu import Cpu
from ascend_dialect.runtime.native.dot_products import dot_product
from ascend_dialect.runtime.native.scope import MemrefValue, Unit
from ascend_dialect.runtime.native.streaming import PrefetchQueue
from ascend_dialect.runtime.native.thread_pool import HEADER_BYTES, PARALLEL, POLL, POLL_INTERVAL
from ascend_dialect.runtime.native.writer import (
    FRAME,
    I1,
    I64,
    POINTER,
    THREAD,
    Type,
    UnsupportedError,
    Value,
)

ENTRY = "entry"
_HANDLER_MODULES = (arithmetic, atomics, formulas, memory)
_HINTS = {name: hint_function(name) for name in HINTS}
_PREAMBLE = f"""
declare i1 @{POLL}(ptr) cold
declare i1 @{PARALLEL}(ptr, ptr, ptr, ptr, i64)
attributes #0 = {{ nounwind "no-builtins"
  "min-legal-vector-width"="512" "prefer-vector-width"="512" }}
"""


@dataclass(frozen=True)
class Translation:
    source: str
    """Defines `ENTRY`, which takes an address and a length for each buffer, and each integer."""
    frame_bytes: int
    sites: Sequence[tuple[str, Operation]]
    writes: dict[int, Operation]
    """For each argument that may be written, an op that does so."""


@dataclass(frozen=True)
class _Compiled:
    symbol: str
    frame_bytes: int
    """Including its callees' frames."""
    cost: int
    """An upper bound on the ops that it runs after its last safepoint."""
    depth: int
    """Of the calls below it."""
    writes: dict[SSAValue, Operation]


def translate(module: ModuleOp, name: str, cpu: Cpu, check_bounds: bool) -> Translation:
    translator = _Translator(module, Unit(cpu, check_bounds))
    function = translator.functions[name]
    try:
        compiled = translator.function(function)
        translator.definitions.append(_entry(translator, function, compiled))
    except UnsupportedError as error:
        raise CompileError(f"the native engine cannot run @{name}: {error}", function) from None
    except RecursionError:
        raise CompileError(f"the regions and calls of @{name} nest too deeply", function) from None
    writes = {a.index: compiled.writes[a] for a in function.args if a in compiled.writes}
    source = "\n".join([_PREAMBLE, *translator.definitions])
    return Translation(source, compiled.frame_bytes, translator.unit.sites, writes)


class _Translator:
    def __init__(self, module: ModuleOp, unit: Unit) -> None:
        self.functions, self.unit = functions_of(module), unit
        self.definitions: list[str] = []
        self._done: dict[func.FuncOp, _Compiled] = {}
        self._active: list[func.FuncOp] = []

    def function(self, function: func.FuncOp) -> _Compiled:
        if function in self._active:
            raise UnsupportedError(f"@{function.sym_name.data} would call itself")
        if function not in self._done and len(self._active) < MAX_NESTING:
            self._active.append(function)
            self._done[function] = self._translate(function)
            self._active.pop()
        if function not in self._done or self._done[function].depth > MAX_NESTING:
            raise UnsupportedError(f"calls nest more than {MAX_NESTING} deep")
        return self._done[function]

    def _translate(self, function: func.FuncOp) -> _Compiled:
        s = _Function(self)
        parameters = [part for argument in function.args for part in s.declare(argument)]
        result = _result_type(function)
        if (product := dot_product(s, function, parameters, self.unit.cpu)) is not None:
            s.leave(function, [product])
        else:
            s.body(function.body)
        is_small = s.depth == 0 and s.cost < 64 and len(function.body.blocks) == 1
        return s.finish(result, parameters, "alwaysinline" if is_small else "noinline")


class _Function(ControlFlow):
    def __init__(self, translator: _Translator) -> None:
        super().__init__(translator.unit)
        self.translator = translator
        self.depth = self.deepest_frame = 0
        self.constants: list[SSAValue] = []

    def declare(self, value: SSAValue, root: SSAValue | None = None) -> list[Value]:
        """Bind `value` to new names, and return them."""
        if not isinstance(value.type, MemRefType):
            self.bound[value] = self.fresh(Type.of(value.type))
        else:
            sizes = iter(lambda: self.fresh(I64), None)
            root = value if root is None else root
            self.bound[value] = memory.memory_at(value, self.fresh(POINTER), sizes, root)
        return self.parts(value)

    def parts(self, value: SSAValue) -> list[Value]:
        """The LLVM arguments for `value`: itself, or a memref's address and `?` sizes."""
        bound = self.bound[value]
        if not isinstance(bound, MemrefValue):
            return [bound]
        shape = memory.describe(value)[1]
        return [bound.pointer, *(x for x, n in zip(bound.sizes, shape) if n == DYNAMIC_INDEX)]

    def finish(self, result: str, parameters: Sequence[Value], inlining: str) -> _Compiled:
        for constant in self.writes.keys() & self.constants:
            raise CompileError("this writes a constant", self.writes[constant])
        definitions = self.translator.definitions
        symbol = f"@f{len(definitions)}"
        listed = ", ".join(map(str, [THREAD, FRAME, *parameters]))
        header = f"define internal {result} {symbol}({listed}) {inlining} #0"
        fields = result.strip("{}").split(", ")[1:]
        failure = ", ".join(["i1 true", *(f"{type} zeroinitializer" for type in fields)])
        definitions.append(
            self.definition(header, f"{result} {{{failure}}}" if fields else failure)
        )
        frame_bytes = max(self.frame_bytes, self.deepest_frame)
        return _Compiled(symbol, frame_bytes, self.cost, self.depth + 1, self.writes)

    def translate(self, op: Operation) -> None:
        match op:
            case func.CallOp():
                self._call(op)
            case func.ReturnOp():
                function = op.parent_op()
                assert isinstance(function, func.FuncOp)
                self.leave(function, self.values(op.operands))
            case scf.ParallelOp():
                self._parallel(op)
            case memref.GetGlobalOp():
                self._constant(op)
            case _:
                super().translate(op)

    def leave(self, function: func.FuncOp, results: Sequence[Value]) -> None:
        type = Type(_result_type(function), 0)
        returned = Value(type, "zeroinitializer")
        for position, value in enumerate(results, 1):
            returned = self.emit(type, f"insertvalue {returned}, {value}, {position}")
        self.line(f"ret {returned}")

    def _constant(self, op: memref.GetGlobalOp) -> None:
        if (data := constant_bytes(op)) is None:
            raise UnsupportedError("a global must be a dense constant of this type")
        definitions = self.translator.definitions
        symbol, text = f"@c{len(definitions)}", "".join(f"\\{byte:02x}" for byte in data)
        definitions.append(f'{symbol} = private constant [{len(data)} x i8] c"{text}", align 64')
        self.bound[op.memref] = memory.memory_at(
            op.memref, Value(POINTER, symbol), iter(()), op.memref
        )
        self.constants.append(op.memref)

    def _frame_for(self, callee: _Compiled) -> Value:
        self.depth = max(self.depth, callee.depth)
        self.deepest_frame = max(self.deepest_frame, self.frame_bytes + callee.frame_bytes)
        return self.offset(FRAME, self.frame_bytes)

    def _call(self, op: func.CallOp) -> None:
        name = op.callee.string_value()
        function = self.translator.functions.get(name)
        if function is None:
            is_fault = name == FAULT and op.operand_types == FAULT_ARGUMENTS
            if not is_fault or op.results:
                raise UnsupportedError(f"@{name} has no body")
            kind, *rest = self.values(op.operands)
            return self.fault([self.intrinsic("smax", I64, kind, I64.constant(0)), *rest])
        if name in HINTS and function.body.is_structurally_equivalent(_HINTS[name].body):
            return self._hint(op)
        callee = self.translator.function(function)
        for argument, operand in zip(function.args, op.operands):
            if argument in callee.writes:
                self.writes.setdefault(self.memory(operand).root, callee.writes[argument])
        parts = [THREAD, self._frame_for(callee), *(p for x in op.operands for p in self.parts(x))]
        type = Type(_result_type(function), 0)
        returned = self.emit(type, f"call {type} {callee.symbol}({', '.join(map(str, parts))})")
        failed = self.emit(I1, f"extractvalue {returned}, 0") if op.results else returned
        self.fail_if(failed)
        for position, result in enumerate(op.results, 1):
            self.bound[result] = self.emit(
                Type.of(result.type), f"extractvalue {returned}, {position}"
            )
        self.cost += callee.cost
        if self.cost > POLL_INTERVAL:
            self.poll()

    def _hint(self, op: func.CallOp) -> None:
        self.queue = self.queue or PrefetchQueue(self)
        if op.callee.string_value() == HAS_TIME:
            return self.queue.prefetch(self.value(op.operands[0]))
        buffer, (start, count) = self.memory(op.operands[0]), self.values(op.operands[1:])
        self.queue.add(self.offset(buffer.pointer, start), count, buffer.sizes[0])

    def _parallel(self, op: scf.ParallelOp) -> None:
        """Outline the body into a function of a block's number and a struct of its captures."""
        if len(op.step) != 1 or op.results:
            raise UnsupportedError("it must have one axis and no reduction")
        start, stop, step = self.values(op.operands)
        self.require_positive(step, op)
        used = list(dict.fromkeys([*op.operands, *_free_values(op)]))
        parts = [part for value in used for part in self.parts(value)]
        struct = "{" + ", ".join(str(part.type) for part in parts) + "}"
        captured = self.stack(struct)
        for position, part in enumerate(parts):
            self.store(part, self._field(struct, captured, position))
        body = _Function(self.translator).outline(op, struct, {v: self.bound[v] for v in used})
        self.writes = body.writes | self.writes
        last = self.binary("udiv", self.binary("sub", self.binary("sub", stop, start), 1), step)
        count = self.select(
            self.compare("slt", start, stop), self.binary("add", last, 1), I64.constant(0)
        )
        arguments = f"{THREAD}, {self._frame_for(body)}, ptr {body.symbol}, {captured}, {count}"
        self.fail_if(self.emit(I1, f"call i1 @{PARALLEL}({arguments})"))

    def outline(
        self, op: scf.ParallelOp, struct: str, used: dict[SSAValue, Value | MemrefValue]
    ) -> _Compiled:
        captured, number = self.fresh(POINTER), self.fresh(I64)
        parts = [
            part
            for value, outer in used.items()
            for part in self.declare(value, outer.root if isinstance(outer, MemrefValue) else None)
        ]
        for position, part in enumerate(parts):
            address = self._field(struct, captured, position)
            self.line(f"{part.name} = load {part.type}, {address}, align 1")
        # Captured constants are inlined, because `memref.dim` needs a constant axis.
        self.bound |= {v: x for v, x in used.items() if isinstance(x, Value) and x.name[0] != "%"}
        start, _, step = self.values(op.operands)
        self.block(op.body.block, [self.binary("add", start, self.binary("mul", number, step))])
        self.poll()
        self.line("ret i1 false")
        return self.finish("i1", [captured, number], "noinline")

    def _field(self, struct: str, address: Value, position: int) -> Value:
        return self.emit(POINTER, f"getelementptr {struct}, {address}, i32 0, i32 {position}")


def _result_type(function: func.FuncOp) -> str:
    results = [str(Type.of(type)) for type in function.function_type.outputs]
    return "{" + ", ".join(["i1", *results]) + "}" if results else "i1"


def _free_values(op: Operation) -> Iterator[SSAValue]:
    for inner in op.walk():
        yield from (value for value in inner.operands if not op.is_ancestor(value.owner))


def _entry(translator: _Translator, function: func.FuncOp, compiled: _Compiled) -> str:
    if function.function_type.outputs:
        raise UnsupportedError("it must write its results to buffers, and return nothing")
    s, packed = _Function(translator), Value(POINTER, "%packed")
    words = (s.offset(packed, position, I64) for position in range(2 * len(function.args)))
    parts = [THREAD, s.offset(THREAD, HEADER_BYTES)]
    for name, argument in zip(argument_names(function), function.args):
        if not isinstance(argument.type, MemRefType):
            parts.append(s.resize(s.load(I64, next(words)), Type.of(argument.type)))
            continue
        parts.append(s.load(POINTER, next(words)))
        given, needed = s.load(I64, next(words)), memory.static_part(argument)
        if DYNAMIC_INDEX in memory.describe(argument)[1]:
            parts.append(s.binary("udiv", given, needed or 1))
        else:
            message = f"{name} has {{}} bytes, but its type needs {needed}"
            s.trap_if(s.compare("ult", given, needed), function, message, given)
    s.line(f"ret {s.emit(I1, f'call i1 {compiled.symbol}({_listed(parts)})')}")
    return s.definition(f"define i1 @{ENTRY}({THREAD}, {packed}) #0", "i1 true")


def _listed(values: Sequence[Value]) -> str:
    return ", ".join(map(str, values))
