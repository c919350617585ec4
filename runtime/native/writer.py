"""Printing one LLVM function. Values and labels are numbered, so no name from the IR enters it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from xdsl.dialects.builtin import (
    BFloat16Type,
    Float16Type,
    Float32Type,
    Float64Type,
    IndexType,
    IntegerType,
    VectorType,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ascend_dialect.runtime.native.thread_pool import OFFSETS

MAX_LANES = 2048
"""The widest that the lowering makes: 256 lanes, widened to 64 bits and seen as bytes."""
_INTEGER_BITS = (1, 8, 16, 32, 64)
_FLOATS: dict[type[Attribute], tuple[str, int]] = {
    # LLVM would call library functions for 16-bit floats, so they are held as integers.
    Float16Type: ("i16", 16),
    BFloat16Type: ("i16", 16),
    Float32Type: ("float", 32),
    Float64Type: ("double", 64),
}


class UnsupportedError(Exception):
    """Something about the op being translated. Its text continues "cannot run this op"."""


@dataclass(frozen=True)
class Type:
    scalar: str
    bits: int
    lanes: int = 0
    """0 for a scalar."""

    @staticmethod
    def of(type: Attribute) -> Type:
        if isa(type, VectorType):
            shape = type.get_shape()
            is_plain = len(shape) == 1 and not type.get_num_scalable_dims()
            if not is_plain or not 1 <= shape[0] <= MAX_LANES:
                raise UnsupportedError(f"a vector must have one axis, of 1 to {MAX_LANES} lanes")
            return Type.of(type.element_type).with_lanes(shape[0])
        if isinstance(type, IndexType):
            return I64
        if isa(type, IntegerType) and type.bitwidth in _INTEGER_BITS:
            return Type(f"i{type.bitwidth}", type.bitwidth)
        if type.__class__ in _FLOATS:
            return Type(*_FLOATS[type.__class__])
        raise UnsupportedError(f"it has a value of type {str(type)[:80]}")

    def with_lanes(self, lanes: int) -> Type:
        return Type(self.scalar, self.bits, lanes)

    def with_element(self, element: Type) -> Type:
        return element.with_lanes(self.lanes)

    def constant(self, text: object) -> Value:
        return Value(self, f"splat ({self.scalar} {text})" if self.lanes else str(text))

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.scalar}>" if self.lanes else self.scalar


I1, I8, I16, I32, I64 = (Type(f"i{bits}", bits) for bits in _INTEGER_BITS)
HALF, FLOAT, POINTER = Type("half", 16), Type("float", 32), Type("ptr", 64)


@dataclass(frozen=True)
class Value:
    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


@dataclass(frozen=True)
class Variable:
    """A stack slot, which LLVM turns into registers."""

    type: Type
    address: Value


THREAD, FRAME = Value(POINTER, "%thread"), Value(POINTER, "%frame")
FAILED = "failed"
"""The label of the block that returns failure."""


class Writer:
    def __init__(self) -> None:
        self._numbers = count()
        self._prologue: list[str] = []
        self._lines: list[str] = []

    def definition(self, header: str, failure: str) -> str:
        return "\n".join(
            [f"{header} {{", *self._prologue, *self._lines, f"{FAILED}:", f"ret {failure}", "}"]
        )

    def line(self, text: str) -> None:
        self._lines.append(text)

    def fresh(self, type: Type) -> Value:
        return Value(type, f"%v{next(self._numbers)}")

    def emit(self, type: Type, text: str) -> Value:
        value = self.fresh(type)
        self._lines.append(f"{value.name} = {text}")
        return value

    # Arithmetic. An int stands for a constant of the other operand's type.

    def binary(self, name: str, x: Value, y: Value | int) -> Value:
        y = x.type.constant(y) if isinstance(y, int) else y
        return self.emit(x.type, f"{name} {x}, {y.name}")

    def compare(self, predicate: str, x: Value, y: Value | int, kind: str = "icmp") -> Value:
        y = x.type.constant(y) if isinstance(y, int) else y
        return self.emit(x.type.with_element(I1), f"{kind} {predicate} {x}, {y.name}")

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        return self.emit(x.type, f"select {condition}, {x}, {y}")

    def cast(self, name: str, x: Value, element: Type) -> Value:
        type = x.type.with_element(element)
        return x if type == x.type else self.emit(type, f"{name} {x} to {type}")

    def resize(self, x: Value, element: Type, extension: str = "sext") -> Value:
        return self.cast(extension if element.bits > x.type.bits else "trunc", x, element)

    def intrinsic(self, name: str, type: Type, *arguments: object) -> Value:
        return self.emit(type, f"call {type} @llvm.{name}({', '.join(map(str, arguments))})")

    def opaque(self, x: Value) -> Value:
        """An optimisation barrier: the same integer or address, through empty inline assembly."""
        return self.emit(
            x.type, f'call {x.type} asm "", "=r,0"({x}) nounwind willreturn memory(none)'
        )

    def shuffle(self, x: Value, y: Value, picks: Sequence[int]) -> Value:
        mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
        return self.emit(x.type.with_lanes(len(picks)), f"shufflevector {x}, {y}, {mask}")

    def splat(self, x: Value, lanes: int) -> Value:
        if not x.type.lanes:
            one = x.type.with_lanes(1)
            x = self.emit(one, f"insertelement {one} zeroinitializer, {x}, i32 0")
        return self.shuffle(x, x, [0] * lanes)

    # Memory

    def offset(self, pointer: Value, distance: Value | int, element: Type = I8) -> Value:
        distance = I64.constant(distance) if isinstance(distance, int) else distance
        return self.emit(POINTER, f"getelementptr {element}, {pointer}, {distance}")

    def thread_field(self, name: str) -> Value:
        """The address of a field of the running thread's header."""
        return self.offset(THREAD, OFFSETS[name])

    def load(self, type: Type, pointer: Value) -> Value:
        return self.emit(type, f"load {type}, {pointer}, align 1")

    def store(self, value: Value, pointer: Value) -> None:
        self.line(f"store {value}, {pointer}, align 1")

    def stack(self, type: object) -> Value:
        address = self.fresh(POINTER)
        self._prologue.append(f"{address.name} = alloca {type}")
        return address

    def variable(self, type: Type, initial: int | None = None) -> Variable:
        """`initial` is its value on entry to the function."""
        address = self.stack(type)
        if initial is not None:
            self._prologue.append(f"store {type.constant(initial)}, {address}")
        return Variable(type, address)

    def read(self, variable: Variable) -> Value:
        return self.emit(variable.type, f"load {variable.type}, {variable.address}")

    def assign(self, variables: Sequence[Variable], values: Sequence[Value]) -> None:
        for variable, value in zip(variables, values, strict=True):
            self.line(f"store {value}, {variable.address}")

    # Control flow

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def begin(self, label: str) -> None:
        self.line(f"{label}:")

    def jump(self, label: str) -> None:
        self.line(f"br label %{label}")

    def branch(self, condition: Value, if_true: str, if_false: str, is_rare: bool = False) -> None:
        weights = ', !prof !{!"branch_weights", i32 1, i32 100000}' if is_rare else ""
        self.line(f"br {condition}, label %{if_true}, label %{if_false}{weights}")

    @contextmanager
    def when(self, condition: Value, is_rare: bool = False) -> Generator[None]:
        inside, after = self.label(), self.label()
        self.branch(condition, inside, after, is_rare)
        self.begin(inside)
        yield
        self.jump(after)
        self.begin(after)

    @contextmanager
    def either(self, condition: Value) -> Generator[Callable[[], None]]:
        """As `when`, but calling what it yields starts the `else` branch."""
        first, second, after = self.label(), self.label(), self.label()

        def otherwise() -> None:
            self.jump(after)
            self.begin(second)

        self.branch(condition, first, second)
        self.begin(first)
        yield otherwise
        self.jump(after)
        self.begin(after)

    def fail_if(self, condition: Value) -> None:
        after = self.label()
        self.branch(condition, FAILED, after, is_rare=True)
        self.begin(after)

    def fault(self, arguments: Sequence[Value]) -> None:
        """Record the arguments of `@ascend_fault`, and return failure."""
        self.store(I64.constant(1), self.thread_field("thread_has_fault"))
        for position, value in enumerate(arguments):
            self.store(value, self.offset(self.thread_field("thread_fault"), position, I64))
        self.jump(FAILED)
        self.begin(self.label())
