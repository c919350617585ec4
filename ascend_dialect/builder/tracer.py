"""Reading IR: what an integer is in terms of loop counters, and which bytes a buffer names."""

from __future__ import annotations

from dataclasses import dataclass, replace

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, i1
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.hints import isa

from ascend_dialect.core import index as ix
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import Index, lower_bound, upper_bound, variable
from ascend_dialect.core.layout import Axis, View
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, space_of
from ascend_dialect.ops.base import Mixed
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.structure.buffers import AllocOp, SliceOp, SlotOp, StridedOp, ViewOp
from ascend_dialect.ops.structure.launch import (
    BlockIdxOp,
    BlockNumOp,
    GetTilingDataOp,
    OnVectorCoresOp,
    ThreadIdxOp,
    ThreadNumOp,
)

_DEEPEST = 48
"""Longer chains of arithmetic are cut, so that no input can exhaust the stack."""


@dataclass(frozen=True)
class Placement:
    """Where a memref value lies."""

    root: SSAValue
    """A function's argument, or the result of an `ascend.alloc`."""
    slot: Index
    """Which copy of the root, already reduced modulo their number."""
    byte_offset: Index
    """Of `whole` within that copy."""
    whole: SSAValue
    """The value itself, or the buffer that it is a slice of."""
    view: View | None
    """Offsets within `whole`. None for an argument with `?` sizes."""

    @property
    def element(self) -> Element:
        return element_of(self.whole)

    @property
    def space(self) -> Space:
        return space_of(self.whole)


def _is_power_of_two(x: Index) -> bool:
    return isinstance(x, int) and x > 0 and x & (x - 1) == 0


def _signed_modulus(op: Operation) -> SSAValue | None:
    """`n`, if `op` is `x - x // n * n`: that is how the remainder of a signed value is written."""
    if isinstance(op, arith.SubiOp) and isinstance(product := op.rhs.owner, arith.MuliOp):
        quotient = product.lhs.owner
        if isinstance(quotient, arith.FloorDivSIOp) and quotient.lhs is op.lhs:
            return quotient.rhs if quotient.rhs is product.rhs else None
    return None


def _integer_op(op: Operation, x: Index, y: Index) -> Index | None:
    """The meaning of a binary op on indices, where `Index` can express it."""
    is_unsigned = lower_bound(x) >= 0 and lower_bound(y) >= 0
    divides = is_unsigned and y != 0
    match op:
        case arith.AddiOp():
            return x + y
        case arith.SubiOp():
            return x - y
        case arith.MuliOp():
            return x * y
        case arith.MinSIOp() | arith.MinUIOp() if is_unsigned or isinstance(op, arith.MinSIOp):
            return ix.minimum(x, y)
        case arith.MaxSIOp() | arith.MaxUIOp() if is_unsigned or isinstance(op, arith.MaxSIOp):
            return ix.maximum(x, y)
        # What may have wrapped around must not be divided back into narrow bounds.
        case arith.FloorDivSIOp() if y != 0 and lower_bound(x) > ix.INT64_MIN:
            return x // y
        case arith.DivUIOp() | arith.DivSIOp() if divides:
            return x // y
        # `ceil_div` adds the divisor first, which must not overflow.
        case arith.CeilDivUIOp() | arith.CeilDivSIOp() if divides and lower_bound(x + y - 1) >= -1:
            return ix.ceil_div(x, y)
        case arith.RemUIOp() if divides or _is_power_of_two(y):
            return x % y
        case arith.RemSIOp() if divides:
            return x % y
        case arith.AndIOp() if _is_power_of_two(y + 1):
            return x % (y + 1)
        case arith.XOrIOp() if y == 1:
            return x + 1 - 2 * (x % 2)
        case arith.ShLIOp() if isinstance(y, int) and 0 <= y < 63:
            return x * (1 << y)
        case _:
            return None


def _comparison(predicate: int, x: Index, y: Index) -> Index | None:
    name = arith.CMPI_COMPARISON_OPERATIONS[predicate]
    if name.startswith("u") and min(lower_bound(x), lower_bound(y)) < 0:
        return None
    if name in ("eq", "ne"):
        return ix.equal(x, y) if name == "eq" else ix.negate(ix.equal(x, y))
    compare = ix.less if name.endswith("t") else ix.at_most
    return compare(x, y) if name[1] == "l" else compare(y, x)


def _logic_op(op: Operation, x: Index, y: Index) -> Index | None:
    match op:
        case arith.AndIOp():
            return ix.all_of(x, y)
        case arith.OrIOp():
            return ix.any_of(x, y)
        case arith.XOrIOp():
            return ix.select(y, ix.negate(x), x)
        case _:
            return None


class Tracer:
    """Turns `index` and `i1` values into expressions whose variables are SSA values."""

    def __init__(self) -> None:
        self._known: dict[SSAValue, Index] = {}
        self._placements: dict[SSAValue, Placement] = {}
        self._depth = 0

    def trace(self, value: Mixed) -> Index:
        if isinstance(value, int):
            return value
        if value not in self._known:
            self._depth += 1
            meaning = self._meaning(value) if self._depth < _DEEPEST else None
            self._depth -= 1
            if meaning is None or (isinstance(meaning, int) and abs(meaning) > ix.INT64_MAX):
                meaning = variable(value, *self._bounds(value))
            self.remember(value, meaning)
        return self._known[value]

    def remember(self, value: SSAValue, meaning: Index) -> None:
        self._known[value] = meaning

    def fields(self, op: Instruction) -> dict[str, Index]:
        return {name: self.trace(value) for name, value in op.integer_fields.items()}

    def _meaning(self, value: SSAValue) -> Index | None:
        op, is_condition = value.owner, value.type == i1
        if isinstance(op, Block) or not (is_condition or isinstance(value.type, IndexType)):
            return None
        if isinstance(op, arith.ConstantOp) and isa(op.value, IntegerAttr):
            return op.value.value.data & 1 if is_condition else op.value.value.data
        if isinstance(op, arith.SelectOp):
            return ix.select(*map(self.trace, op.operands))
        if isinstance(op, arith.CmpiOp) and isinstance(op.lhs.type, IndexType):
            return _comparison(op.predicate.value.data, self.trace(op.lhs), self.trace(op.rhs))
        if (modulus := _signed_modulus(op)) is not None and lower_bound(self.trace(modulus)) > 0:
            return self.trace(op.operands[0]) % self.trace(modulus)
        if isinstance(op, arith.SignlessIntegerBinaryOperation):
            meaning = _logic_op if is_condition else _integer_op
            return meaning(op, self.trace(op.lhs), self.trace(op.rhs))
        return None

    def _bounds(self, value: SSAValue) -> tuple[int, int]:
        owner = value.owner
        if value.type == i1:
            return 0, 1
        if isinstance(owner, Block):
            parent = owner.parent_op()
            is_counter = isinstance(parent, scf.ForOp) and value is owner.args[0]
            if is_counter and self._depth < _DEEPEST:
                assert isinstance(parent, scf.ForOp)
                return lower_bound(self.trace(parent.lb)), upper_bound(self.trace(parent.ub)) - 1
            if isinstance(parent, OnVectorCoresOp):
                return 0, chip_of(parent).family.vector_cores_per_core - 1
            if isinstance(parent, func.FuncOp) and _takes_sizes(parent):
                return 0, MAX_ELEMENTS
        elif isinstance(owner, GetTilingDataOp):
            return 0, MAX_ELEMENTS
        elif isinstance(owner, BlockIdxOp | BlockNumOp | ThreadIdxOp | ThreadNumOp):
            family = chip_of(owner).family
            is_block = isinstance(owner, BlockIdxOp | BlockNumOp)
            most = family.max_blocks if is_block else family.max_threads
            return (0, most - 1) if isinstance(owner, BlockIdxOp | ThreadIdxOp) else (1, most)
        return ix.INT64_MIN, ix.INT64_MAX

    def place(self, value: SSAValue) -> Placement:
        chain: list[SliceOp | SlotOp | StridedOp | ViewOp] = []
        while value not in self._placements:
            if isinstance(owner := value.owner, SliceOp | SlotOp | StridedOp | ViewOp):
                chain.append(owner)
                value = owner.buffers[0]
            else:
                self._placements[value] = self._place_root(value)
        placement = self._placements[value]
        for op in reversed(chain):
            placement = self._placements[op.result] = self._narrowed(placement, op)
        return placement

    def _place_root(self, value: SSAValue) -> Placement:
        owner = value.owner
        is_argument = isinstance(owner, Block) and isinstance(owner.parent_op(), func.FuncOp)
        if not is_argument and not isinstance(owner, AllocOp):
            raise CompileError(
                "a buffer must be an argument, an ascend.alloc, or a slot, view or slice of one",
                owner if isinstance(owner, Operation) else owner.parent_op(),
            )
        shape = [size for size in shape_of(value) if size is not None]
        view = layout_of(value).view(shape) if len(shape) == len(shape_of(value)) else None
        return Placement(value, 0, 0, value, view)

    def _narrowed(self, parent: Placement, op: SliceOp | SlotOp | StridedOp | ViewOp) -> Placement:
        if isinstance(op, SlotOp):
            alloc = parent.root.owner
            assert isinstance(alloc, AllocOp)
            slot = self.trace(op.integers[0]) % alloc.copy_count
            return replace(parent, slot=slot, whole=op.result)
        if isinstance(op, ViewOp):
            view = layout_of(op.result).view([self.trace(size) for size in op.shape])
            offset = parent.byte_offset + self.trace(op.byte_offset)
            return replace(parent, byte_offset=offset, whole=op.result, view=view)
        if isinstance(op, StridedOp):
            axes = map(Axis, map(self.trace, op.shape), map(self.trace, op.strides))
            return replace(parent, view=View(tuple(axes), self.trace(op.offset)))
        assert parent.view is not None
        subscripts = (
            (self.trace(s[0]), self.trace(s[1])) if isinstance(s, tuple) else self.trace(s)
            for s in op.subscripts
        )
        return replace(parent, view=parent.view.slice(*subscripts))

    def view(self, value: SSAValue) -> View:
        view = self.place(value).view
        if view is None:
            message = "an argument with `?` sizes must be given them with ascend.view"
            raise CompileError(message, value.owner.parent_op())
        return view


class SizeTracer(Tracer):
    """For the sizes of a host's tensors. It also divides what `Tracer` fears may have overflowed,
    such as a product of sizes: a call with a tensor that large is refused."""

    def _meaning(self, value: SSAValue) -> Index | None:
        op = value.owner
        divides = isinstance(op, arith.DivUIOp | arith.FloorDivSIOp | arith.RemUIOp)
        if isinstance(op, Operation) and divides and (y := self.trace(op.operands[1])) != 0:
            x = self.trace(op.operands[0])
            return x % y if isinstance(op, arith.RemUIOp) else x // y
        return super()._meaning(value)


def _takes_sizes(function: func.FuncOp) -> bool:
    """Hosts, kernels and tiling functions take only sizes as `index` arguments."""
    return any(name.startswith("ascend.") for name in function.attributes)
