"""Building IR from `Index` expressions."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from types import NoneType
from typing import Literal, TypeVar

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, LocationAttr, i1, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import (
    INT64_MAX,
    Atom,
    Expr,
    Index,
    less,
    linear,
    lower_bound,
    upper_bound,
    variables_of,
)
from ascend_dialect.core.layout import ND, Layout, View
from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.attributes import buffer_type, element_of, layout_of, space_of
from ascend_dialect.ops.base import Mixed
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.structure.buffers import AllocOp, SliceOp, SlotOp, StridedOp, ViewOp

Op = TypeVar("Op", bound=Operation)
Value = TypeVar("Value", bound=SSAValue)

_INDEX = IndexType()


def named(value: Value, hint: str | None) -> Value:
    """Give `value` a name as near to `hint` as MLIR's syntax allows."""
    if hint:
        value.name_hint = _spelled(hint)
    return value


@lru_cache(4096)
def _spelled(hint: str) -> str:
    hint = re.sub(r"[^A-Za-z0-9_]", "_", hint)
    # A trailing `_1` would be taken for the printer's own suffix.
    return re.sub(r"_+(\d+)$", r"\1", hint if hint[0].isalpha() else f"v{hint}")


def _binary(kind: type[Operation], x: SSAValue, y: SSAValue) -> Operation:
    """As `kind(x, y)`. Here and below, `create` takes half the time of an op's constructor."""
    return kind.create(operands=(x, y), result_types=(x.type,))


def _select(condition: SSAValue, x: SSAValue, y: SSAValue) -> Operation:
    return arith.SelectOp.create(operands=(condition, x, y), result_types=(x.type,))


def _compare(predicate: str, x: SSAValue, y: SSAValue) -> Operation:
    number = _integer(arith.CMPI_COMPARISON_OPERATIONS.index(predicate), "i64")
    return arith.CmpiOp.create(
        operands=(x, y), result_types=(i1,), properties={"predicate": number}
    )


@lru_cache(4096)
def _integer(value: int, type: Literal["i1", "i64", "index"]) -> IntegerAttr:
    return IntegerAttr(value, {"i1": i1, "i64": i64, "index": _INDEX}[type])


@dataclass
class Carried:
    """An integer that loops carry: assign to `value` in the body, and read it after the loop."""

    name: str
    value: Index = 0


class Emitter(Tracer):
    """Inserts ops at one point, giving them one location.

    Arithmetic is only emitted when an op needs it: once, and outside the loops that it does not
    depend on. Values are reused, so an emitter must only move forward through its function.
    """

    def __init__(self, point: InsertPoint, location: LocationAttr) -> None:
        super().__init__()
        self.point = point
        self.location = location
        self._values: dict[tuple[Index, bool], list[SSAValue]] = {}
        """By (expression, whether as an i1)."""
        self._names: dict[Index, str] = {}
        self._last_constant: Operation | None = None

    @classmethod
    def before(cls, op: Operation) -> Emitter:
        return cls(InsertPoint.before(op), op.location)

    @classmethod
    def inside(cls, function: func.FuncOp) -> Emitter:
        """At the start of a function, ready to reuse the constants that it begins with."""
        emit = cls(InsertPoint.at_start(function.body.block), function.location)
        for op in function.body.block.ops:
            if not isinstance(op, arith.ConstantOp):
                break
            if isinstance(x := emit.trace(op.result), int):
                emit._values.setdefault((x, op.result.type == i1), []).append(op.result)
        return emit

    def move_before(self, op: Operation) -> None:
        self.point, self.location = InsertPoint.before(op), op.location

    @contextmanager
    def at(self, point: InsertPoint) -> Generator[None]:
        outer, self.point = self.point, point
        try:
            yield
        finally:
            self.point = outer

    def insert(self, op: Op) -> Op:
        op.location = self.location
        Rewriter.insert_op(op, self.point)
        return op

    def value(self, op: Operation, name: str | None = None) -> SSAValue:
        """Insert an op with one result, and return that."""
        return named(self.insert(op).results[0], name)

    # Integers

    def name(self, x: Index, name: str) -> Index:
        """Call `x` by this name, should it be emitted."""
        self._names.setdefault(x, name)
        return x

    def remember(self, value: SSAValue, meaning: Index) -> None:
        super().remember(value, meaning)
        if isinstance(meaning, Expr):
            self._values.setdefault((meaning, value.type == i1), []).append(value)

    def mixed(self, x: Index | SSAValue) -> Mixed:
        """`x` for an op that takes literals too."""
        return self.index(x) if isinstance(x, Expr) else x

    def index(self, x: Index) -> SSAValue:
        return self._materialise(x, as_condition=False)

    def condition(self, x: Index) -> SSAValue:
        return self._materialise(x, as_condition=True)

    def _enclosing(self) -> Iterator[Block]:
        block: Block | None = self.point.block
        while block is not None:
            yield block
            block = block.parent_block()

    def _materialise(self, x: Index, as_condition: bool) -> SSAValue:
        for value in self._values.get((x, as_condition), ()):
            if (home := _block_of(value)) is not None and home in self._enclosing():
                return value
        if isinstance(x, int):
            value = self._constant(x, as_condition)
        else:
            op = self._condition_op(x) if as_condition else self._index_op(x)
            with self.at(self._hoisted(op, x)):
                value = self.value(op, self._names.get(x))
        self._values.setdefault((x, as_condition), []).append(value)
        Tracer.remember(self, value, x)
        return value

    def _constant(self, x: int, as_condition: bool) -> SSAValue:
        body = next(b for b in self._enclosing() if type(b.parent_op()) in (func.FuncOp, NoneType))
        wrapped = (x + INT64_MAX + 1) % (1 << 64) - INT64_MAX - 1
        attribute = _integer(int(x != 0), "i1") if as_condition else _integer(wrapped, "index")
        name = str(x != 0).lower() if as_condition else f"c{wrapped}".replace("-", "_neg")
        # It goes after the constants that the function begins with.
        first, last = body.first_op, self._last_constant
        if last is not None and last.parent is body and not _is_constant(self.point.insert_before):
            first = last.next_op
        while first is not None and _is_constant(first) and first is not self.point.insert_before:
            first = first.next_op
        properties = {"value": attribute}
        op = arith.ConstantOp.create(result_types=(attribute.type,), properties=properties)
        with self.at(InsertPoint(body, first)):
            self._last_constant = op
            return self.value(op, name)

    def _hoisted(self, op: Operation, x: Expr) -> InsertPoint:
        point = self.point
        atom = x.atom
        if atom is not None and atom.operator in ("div", "mod") and lower_bound(atom.args[1]) < 1:
            # The loop that does not run may be what keeps the divisor from being 0.
            return point
        homes = {_block_of(operand) for operand in op.operands}
        while point.block not in homes and isinstance(loop := point.block.parent_op(), scf.ForOp):
            point = InsertPoint.before(loop)
        return point

    def _index_op(self, x: Expr) -> Operation:
        if (atom := x.atom) is not None:
            return self._atom_op(atom)
        if len(x.terms) == 1 and x.constant == 0:
            ((atom, factor),) = x.terms.items()
            return _binary(arith.MuliOp, self.index(atom.value), self.index(factor))
        last = self._last_part(x)
        if (last if isinstance(last, int) else next(iter(last.terms.values()))) < 0:
            return _binary(arith.SubiOp, self.index(x - last), self.index(-last))
        return _binary(arith.AddiOp, self.index(x - last), self.index(last))

    def _last_part(self, x: Expr) -> Index:
        """What to add last: the term from the innermost loop, so that the rest can leave it."""
        if x.constant and self._is_familiar(x - x.constant):
            return x.constant
        depths: dict[Block | None, int] = {
            block: -depth for depth, block in enumerate(self._enclosing())
        }

        def lateness(term: tuple[Atom, int]) -> tuple[int, bool]:
            keys = variables_of(term[0].value)
            homes = map(_block_of, keys)
            return max((depths.get(home, 0) for home in homes), default=0), term[1] < 0

        atom, factor = max(reversed(x.terms.items()), key=lateness)
        return linear({atom: factor})

    def _is_familiar(self, x: Index) -> bool:
        if isinstance(x, int) or x in self._names or (x, False) in self._values:
            return True
        return len(x.terms) == 1 and next(iter(x.terms.values())) > 0

    def _atom_op(self, atom: Atom) -> Operation:
        args = atom.args
        if atom.operator in ("var", "negative", "zero"):
            assert atom.operator != "var" or atom.key.type == i1, f"'{atom}' is not visible here"
            return _select(self.condition(atom.value), self.index(1), self.index(0))
        if atom.operator == "select":
            return _select(self.condition(args[0]), *map(self.index, args[1:]))
        x, y = args
        is_unsigned = min(lower_bound(x), lower_bound(y)) >= 0
        if (
            atom.operator == "mod"
            and not is_unsigned
            and not (isinstance(y, int) and y & (y - 1) == 0)
        ):
            return _binary(arith.SubiOp, self.index(x), self.index(x // y * y))
        kinds = {
            "mul": arith.MuliOp,
            "min": arith.MinSIOp,
            "max": arith.MaxSIOp,
            "mod": arith.RemUIOp,
            "div": arith.DivUIOp if is_unsigned else arith.FloorDivSIOp,
        }
        return _binary(kinds[atom.operator], self.index(x), self.index(y))

    def _condition_op(self, x: Expr) -> Operation:
        opposite = 1 - x
        is_negated = x.atom is None and isinstance(opposite, Expr) and opposite.atom is not None
        atom = opposite.atom if is_negated and isinstance(opposite, Expr) else x.atom
        if atom is not None and atom.operator in ("negative", "zero"):
            predicates = ("slt", "sge") if atom.operator == "negative" else ("eq", "ne")
            left, right = _sides(atom.args[0])
            return _compare(predicates[is_negated], self.index(left), self.index(right))
        if atom is not None and (atom.low, atom.high) == (0, 1):
            if is_negated:
                return _binary(arith.XOrIOp, self.condition(opposite), self.condition(1))
            if atom.operator in ("min", "max") and all(map(_is_condition, atom.args)):
                kind = arith.AndIOp if atom.operator == "min" else arith.OrIOp
                return _binary(kind, self.condition(atom.args[0]), self.condition(atom.args[1]))
        return _compare("ne", self.index(x), self.index(0))

    # Control flow

    def range(
        self, start: Index, stop: Index, step: Index, name: str, carry: Sequence[Carried] = ()
    ) -> Iterator[Index]:
        """Use as `for i in emit.range(...)`; the Python body runs at most once.

        No loop is emitted where it is known to run at most once and nothing is carried.
        """
        runs = less(start, stop)
        if runs == 0:
            return
        if upper_bound(stop - start) <= lower_bound(step) and (runs == 1 or not carry):
            with self.when(runs):
                yield start
            return
        bounds = [self.index(bound) for bound in (start, stop, step)]
        initial = [self.index(carried.value) for carried in carry]
        body = Block(arg_types=[_INDEX] * (1 + len(carry)))
        loop = self.insert(scf.ForOp(bounds[0], bounds[1], bounds[2], initial, body))
        with self.at(InsertPoint.at_end(body)):
            self._rebind(carry, body.args[1:])
            yield self.trace(named(body.args[0], name))
            self.insert(scf.YieldOp.create(operands=[self.index(x.value) for x in carry]))
        self._rebind(carry, loop.results)

    def _rebind(self, carry: Sequence[Carried], values: Sequence[SSAValue]) -> None:
        for carried, value in zip(carry, values):
            carried.value = self.trace(named(value, carried.name))

    @contextmanager
    def when(self, condition: Index) -> Generator[None]:
        """What is emitted inside runs only if `condition` holds."""
        if condition == 1:
            yield
            return
        body = Block()
        test, regions = self.condition(condition), (Region(body), Region())
        branch = self.insert(scf.IfOp.create(operands=(test,), regions=regions))
        with self.at(InsertPoint.at_end(body)):
            yield
            self.insert(scf.YieldOp.create())
        if condition == 0 or body.first_op is body.last_op:
            Rewriter.erase_op(branch)

    # Buffers and instructions

    def alloc(
        self,
        name: str,
        space: Space,
        element: Element,
        shape: Sequence[int],
        layout: Layout = ND,
        copies: int = 1,
    ) -> SSAValue:
        return self.value(AllocOp(buffer_type(element, shape, layout, space), copies), name)

    def slot(self, buffer: SSAValue, slot: Index) -> SSAValue:
        if isinstance(alloc := buffer.owner, AllocOp) and alloc.copy_count == 1:
            return buffer
        return self.value(SlotOp(buffer, self.mixed(slot)), f"{buffer.name_hint}_slot")

    def reinterpret(
        self,
        buffer: SSAValue,
        shape: Sequence[Index],
        layout: Layout | None = None,
        element: Element | None = None,
        at: Index = 0,
        name: str | None = None,
    ) -> SSAValue:
        """An `ascend.view` of `buffer`, unless that would change nothing."""
        layout, element = layout or layout_of(buffer), element or element_of(buffer)
        type = buffer_type(element, shape, layout, space_of(buffer))
        sizes = [self.index(size) for size in shape if isinstance(size, Expr)]
        if type == buffer.type and at == 0 and not sizes:
            return buffer
        return self.value(ViewOp(buffer, type, self.mixed(at), sizes), name or buffer.name_hint)

    def strided(self, buffer: SSAValue, view: View, name: str | None = None) -> SSAValue:
        """The elements of `buffer` at `view`, which has no blocks."""
        sizes = [self.mixed(axis.size) for axis in view.axes]
        strides = [self.mixed(axis.stride) for axis in view.axes]
        op = StridedOp(buffer, self.mixed(view.base), sizes, strides)
        return self.value(op, name or buffer.name_hint)

    def slice(
        self, buffer: SSAValue, *subscripts: Index | tuple[Index, Index], name: str | None = None
    ) -> SSAValue:
        """An `ascend.slice` of `buffer`, unless that would be all of it."""
        if list(subscripts) == [(0, size) for size in self.view(buffer).shape]:
            return buffer
        mixed = [
            (self.mixed(s[0]), self.mixed(s[1])) if isinstance(s, tuple) else self.mixed(s)
            for s in subscripts
        ]
        return self.value(SliceOp(buffer, mixed), name or f"{buffer.name_hint or 'a'}_part")

    def instruction(
        self,
        kind: type[Instruction],
        *buffers: SSAValue | tuple[SSAValue, Index],
        modes: Sequence[str] = (),
        **fields: Index | SSAValue | float,
    ) -> Instruction:
        pairs = (b if isinstance(b, tuple) else (b, 0) for b in buffers)
        operands = [(buffer, self.mixed(offset)) for buffer, offset in pairs]
        values = {name: x if isinstance(x, float) else self.mixed(x) for name, x in fields.items()}
        return self.insert(kind(*operands, modes=modes, **values))


def _is_constant(op: Operation | None) -> bool:
    return isinstance(op, arith.ConstantOp)


def _block_of(value: SSAValue) -> Block | None:
    owner = value.owner
    return owner if isinstance(owner, Block) else owner.parent


def _is_condition(x: Index) -> bool:
    return lower_bound(x) >= 0 and upper_bound(x) <= 1


def _sides(difference: Index) -> tuple[Index, Index]:
    """`left` and `right` with no negative terms, such that `difference = left - right`."""
    assert isinstance(difference, Expr)
    positive = {atom: factor for atom, factor in difference.terms.items() if factor > 0}
    left = linear(positive, max(difference.constant, 0))
    return left, left - difference
