"""An emitter for the ops of the `loops` stage: typed arrays, vectors and checks."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

from xdsl.dialects import arith, func, memref, scf, vector
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    BoolAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    LocationAttr,
    MemRefType,
    VectorType,
    i1,
    i8,
    i64,
)
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ascend_dialect.builder.emitter import Emitter, named
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import (
    Index,
    all_of,
    at_most,
    known_divisor,
    lower_bound,
    maximum,
    minimum,
    negate,
    substitute,
    upper_bound,
    variables_of,
)
from ascend_dialect.errors import Location
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.interface.loops_stage import (
    CACHE_LINE,
    FAULT,
    FAULT_VALUES,
    INDEX,
    KINDS,
    FaultSites,
    Kind,
    hint_function,
)
from ascend_dialect.ops.attributes import scalar_type

Values = Sequence[SSAValue]


@dataclass(frozen=True)
class LoweringContext:
    """What the functions of one module have in common while they are lowered."""

    chip: Chip
    vector_bytes: int
    sites: FaultSites
    helpers: dict[str, func.FuncOp]
    """Functions to add to the module."""
    kernels_with_aliases: Container[str] = ()


@dataclass(frozen=True)
class Pointer:
    """Position `offset` of a `memref<?xT>`."""

    array: SSAValue
    element: Element
    offset: Index = 0

    def __add__(self, distance: Index) -> Pointer:
        return replace(self, offset=self.offset + distance)


Scratch = Callable[[str, int, Element], Pointer]
"""Gives a buffer of the thread's own, by its name and its bytes."""


@cache
def vector_of(element: Element, lanes: int) -> VectorType[Attribute]:
    return VectorType(scalar_type(element), [lanes])


@cache
def _array_of(element: Element) -> MemRefType[Attribute]:
    return MemRefType(scalar_type(element), [DYNAMIC_INDEX])


def _type_of(value: SSAValue) -> VectorType[Attribute]:
    return cast(VectorType[Attribute], value.type)


def lanes_of(value: SSAValue) -> int:
    return _type_of(value).get_shape()[0]


class Builder(Emitter):
    def __init__(self, point: InsertPoint, location: LocationAttr, shared: LoweringContext) -> None:
        super().__init__(point, location)
        self.shared = shared
        self.source: Location | None = None
        """Where faults are reported."""

    def lanes(self, element: Element) -> int:
        return self.shared.vector_bytes // element.size

    def adopt(self, x: Index, counters: Mapping[str, Index] | None = None) -> Index:
        """An expression from another tracer, with values for its placeholders."""
        values = (cast(SSAValue, key) for key in variables_of(x) if isinstance(key, SSAValue))
        return substitute(x, dict(counters or {}) | {key: self.trace(key) for key in values})

    def call_helper(
        self, name: str, define: Callable[[], func.FuncOp], *operands: SSAValue
    ) -> Values:
        if name not in self.shared.helpers:
            self.shared.helpers[name] = define()
        helper = self.shared.helpers[name]
        types = helper.function_type.outputs.data
        return self.insert(func.CallOp(helper.sym_name.data, operands, types)).results

    def hint(self, name: str, *operands: SSAValue) -> None:
        self.call_helper(name, lambda: hint_function(name), *operands)

    # Checks

    def fault(self, kind: Kind, message: str, *values: Index) -> None:
        site = self.shared.sites.number(message, self.source)
        arguments = (KINDS.index(kind), site, *values, *[0] * (FAULT_VALUES - len(values)))
        self.insert(func.CallOp(FAULT, [self.index(x) for x in arguments], []))

    def require(
        self, condition: Index, message: str, *values: Index, kind: Kind = "bounds"
    ) -> None:
        if condition != 1:
            with self.when(negate(condition)):
                self.fault(kind, message, *values)

    def require_within(
        self, x: Index, low: int, high: int, message: str, kind: Kind = "bounds"
    ) -> Index:
        """Check `x`, and return it with its bounds known, so that later checks cannot overflow."""
        self.require(all_of(at_most(low, x), at_most(x, high)), message, x, kind=kind)
        return clamp(x, low, high)

    # Memory

    def alloca(self, byte_count: int, name: str) -> SSAValue:
        """Bytes that last as long as the function."""
        body = next(b for b in self._enclosing() if isinstance(b.parent_op(), func.FuncOp))
        with self.at(InsertPoint.at_start(body)):
            return self.value(memref.AllocaOp.get(i8, CACHE_LINE, [byte_count]), name)

    def array(
        self, memory: SSAValue, start: Index, count: Index, element: Element, name: str | None
    ) -> Pointer:
        """`count` elements, from byte `start` of `memory`."""
        view = memref.ViewOp(memory, self.index(start), [self.index(count)], _array_of(element))
        return Pointer(self.value(view, name), element)

    def load(
        self, at: Pointer, lanes: int, mask: SSAValue | None = None, otherwise: float = 0
    ) -> SSAValue:
        type, position = vector_of(at.element, lanes), [self.index(at.offset)]
        if mask is None:
            return self.value(vector.LoadOp(at.array, position, type))
        others = self.splat(otherwise, at.element, lanes)
        return self.value(vector.MaskedLoadOp(at.array, position, mask, others))

    def store(
        self, at: Pointer, value: SSAValue, mask: SSAValue | None = None, streams: bool = False
    ) -> None:
        position = [self.index(at.offset)]
        if mask is None:
            nontemporal = BoolAttr.from_bool(True) if streams else None
            self.insert(vector.StoreOp(value, at.array, position, nontemporal))
        else:
            self.insert(vector.MaskedStoreOp(at.array, position, mask, value))

    def load_scalar(self, at: Pointer) -> SSAValue:
        return self.value(memref.LoadOp.get(at.array, [self.index(at.offset)]))

    def store_scalar(self, at: Pointer, value: SSAValue) -> None:
        self.insert(memref.StoreOp.get(value, at.array, [self.index(at.offset)]))

    # Scalars

    def scalar(self, number: float, element: Element) -> SSAValue:
        type = scalar_type(element)
        if not element.is_float:
            attribute = IntegerAttr(int(number), 8 * element.size, truncate_bits=True)
            return self.value(arith.ConstantOp(attribute))
        rounded = element.decode(element.encode(number))
        return self.value(arith.ConstantOp(FloatAttr(rounded, cast(AnyFloat, type))))

    def low_bits(self, x: Index, element: Element) -> SSAValue:
        """`x` as an integer of the size of `element`."""
        if isinstance(x, int):
            return self.scalar(x, element.bits)
        return self.value(arith.IndexCastOp(self.index(x), scalar_type(element.bits)))

    def as_index(self, value: SSAValue, element: Element, name: str | None = None) -> Index:
        if element.is_unsigned and element.size < 8:
            value = self.value(arith.ExtUIOp(value, i64))
        return self.trace(self.value(arith.IndexCastOp(value, INDEX), name))

    # Vectors

    def broadcast(self, scalar: SSAValue, lanes: int) -> SSAValue:
        return self.value(vector.BroadcastOp(scalar, VectorType(scalar.type, [lanes])))

    def splat(self, number: float, element: Element, lanes: int) -> SSAValue:
        return self.broadcast(self.scalar(number, element), lanes)

    def mask(self, count: Index, lanes: int) -> SSAValue:
        return self.value(vector.CreateMaskOp([self.index(count)], VectorType(i1, [lanes])), "mask")

    def shuffle(self, x: SSAValue, y: SSAValue, picks: Sequence[int]) -> SSAValue:
        type = VectorType(_type_of(x).element_type, [len(picks)])
        mask = DenseArrayBase.from_list(i64, picks)
        return self.value(vector.ShuffleOp(x, y, mask, result_type=type))

    def bitcast(self, value: SSAValue, element: Element) -> SSAValue:
        """To another element type of the same size."""
        return self.value(vector.BitcastOp(value, vector_of(element, lanes_of(value))))

    # Control flow that carries vectors

    def fold(
        self,
        count: Index,
        name: str,
        initial: Values,
        body: Callable[[Index, Values], Values],
        unrolling: int = 1,
    ) -> Values:
        """Apply `body` to the values for each counter below `count`, which `unrolling` divides."""
        block = Block(arg_types=[INDEX, *(value.type for value in initial)])
        loop = scf.ForOp(self.index(0), self.index(count), self.index(unrolling), initial, block)
        self.insert(loop)
        with self.at(InsertPoint.at_end(block)):
            counter, values = self.trace(named(block.args[0], name)), block.args[1:]
            for copy in range(unrolling):
                values = body(counter + copy, values)
            self.insert(scf.YieldOp(*values))
        return loop.results

    def choose(
        self,
        condition: Index,
        types: Sequence[Attribute],
        if_true: Callable[[], Values],
        if_false: Callable[[], Values],
    ) -> Values:
        if isinstance(condition, int):
            return if_true() if condition else if_false()
        regions = Region(Block()), Region(Block())
        branch = self.insert(scf.IfOp(self.condition(condition), types, *regions))
        for region, body in zip(regions, (if_true, if_false)):
            with self.at(InsertPoint.at_end(region.block)):
                self.insert(scf.YieldOp(*body()))
        return branch.results


def clamp(x: Index, low: int, high: int) -> Index:
    """`x`, given that it lies in `low..high`. What is known to divide it stays known."""
    if isinstance(x, int):
        return min(max(x, low), high)
    if low <= lower_bound(x) and upper_bound(x) <= high:
        return x
    divisor = known_divisor(x)
    if high // divisor * divisor < low:
        divisor = 1
    return minimum(maximum(x, -(-low // divisor) * divisor), high // divisor * divisor)
