"""From the scalar body of a linalg op to the region of an `ascend.map`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerType, TensorType, f32, f64, i32
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ascend_dialect.errors import CompileError
from ascend_dialect.interface.index_values import IndexValues
from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.operators.arithmetic import SCALAR_TYPES, number_of
from ascend_dialect.ops.operators.map import MapOp
from ascend_dialect.ops.operators.regions import Computation, YieldOp
from ascend_dialect.ops.operators.scalars import UPSTREAM, scalar_constant
from ascend_dialect.passes.from_arith import computed_type, splat_number
from ascend_dialect.passes.from_linalg.structured import Axes, Operand, Structured
from ascend_dialect.passes.from_linalg.tensors import Tensors

_NARROW = ("f16", "bf16")
_EXACT_CASTS = ("arith.extf", "arith.truncf", "arith.sitofp", "arith.index_cast")


def is_broadcast(op: object) -> bool:
    """Whether it only repeats its one input, so that its users may read that instead."""
    if not isinstance(op, Operation) or op.dialect_name() != "linalg" or len(op.operands) != 2:
        return False
    try:
        structured = Structured.of(op)
    except VerifyException:
        return False
    if op.name == "linalg.softmax" or [*structured.yielded] != [*structured.input_elements]:
        return False
    source, result = structured.operands
    return [loop for loop in result.loops if loop in source.loops] == source.loops


def source_of(operand: Operand) -> Operand:
    """What an operand repeats, from before any fills, splats and broadcasts."""
    while True:
        op = operand.value.owner
        if isinstance(op, Operation) and op.name == "tensor.splat":
            return Operand(op.operands[0], ())
        if not isinstance(op, Operation) or not is_broadcast(op):
            return operand
        source, result = Structured.of(op).operands
        loops = {**dict(zip(result.axes, operand.axes)), None: None}
        operand = Operand(source.value, tuple(loops[loop] for loop in source.axes))


def uniform_number(operand: Operand) -> float | None:
    """The one number in every element. Undefined elements may as well be zeros."""
    value = source_of(operand).value
    op = value.owner
    if isinstance(op, Operation) and op.name == "tensor.cast":
        return uniform_number(replace(operand, value=op.operands[0]))
    return 0 if isinstance(op, Operation) and op.name == "tensor.empty" else splat_number(value)


class MapBuilder:
    """Builds one map over the loops of `domain`. Only what its results need is translated."""

    def __init__(
        self, tensors: Tensors, domain: Axes, elements: Mapping[SSAValue, Operand] | None = None
    ) -> None:
        """`elements` gives the operand for which each argument of the old body stands."""
        self.tensors, self.domain = tensors, domain
        self.block, self.operands = Block(), list[Operand]()
        self.elements = elements or {}
        self._scalars: dict[SSAValue, SSAValue] = {}

    def add(self, op: Operation) -> SSAValue:
        self.block.add_op(op)
        return op.results[0]

    def element(self, operand: Operand) -> SSAValue:
        operand = source_of(operand)
        if not isinstance(operand.value.type, TensorType):
            return self.scalar(operand.value)
        type = computed_type(operand.value)
        if (number := splat_number(operand.value)) is not None:
            return self.add(scalar_constant(number, type))
        return self._argument(operand, type)

    def _argument(self, operand: Operand, type: Attribute) -> SSAValue:
        if operand not in self.operands:
            self.operands.append(operand)
            self.block.insert_arg(type, len(self.block.args))
        return self.block.args[self.operands.index(operand)]

    def scalar(self, value: SSAValue) -> SSAValue:
        """For a value of the old body, or a scalar from around it."""
        pending = [value]
        while pending:
            wanted = pending.pop()
            if missing := [x for x in self._needs(wanted) if x not in self._scalars]:
                pending += [wanted, *reversed(missing)]
            elif wanted not in self._scalars:
                self._scalars[wanted] = self._translated(wanted)
        return self._scalars[value]

    def unrounded(self, value: SSAValue) -> SSAValue:
        """The same for a value that is yielded, which the map rounds by itself."""
        op = value.owner
        is_rounding = isinstance(op, arith.TruncFOp) and _constant(value) is None
        return self.scalar(op.operands[0] if isinstance(op, Operation) and is_rounding else value)

    def _needs(self, value: SSAValue) -> Sequence[SSAValue]:
        op = value.owner
        is_arithmetic = isinstance(op, Operation) and op.name in UPSTREAM
        return cast(Operation, op).operands if is_arithmetic and _constant(value) is None else ()

    def _translated(self, value: SSAValue) -> SSAValue:
        op = value.owner
        if value in self.elements:
            return self.element(self.elements[value])
        if not isinstance(op, Operation):
            raise VerifyException(
                "a value may depend only on constants and on elements of the inputs"
            )
        type = _computed_as(value.type)
        if (number := _constant(value)) is not None:
            if isinstance(value.type, IndexType) and abs(number) >= 2**31:
                raise CompileError("the vector unit has no constants beyond i32", op)
            return self.add(scalar_constant(number, type))
        if op.name == "linalg.index":
            return self.element(self.tensors.positions(cast(Any, op).dim.value.data))
        if op.name == "tensor.extract" and set(shape := shape_of(op.operands[0])) <= {1}:
            return self.element(Operand(op.operands[0], (None,) * len(shape)))
        if op.name not in UPSTREAM or len(op.results) > 1 or value.type == f64:
            what = f"'{op.name}'" + (" on f64" if value.type == f64 else "")
            where = op if op.parent_op() is not None else self.tensors.anchor
            raise CompileError(f"the vector unit has no instruction for {what}", where)
        result = self._arithmetic(op, [self._scalars[x] for x in op.operands], type)
        if isinstance(new := result.owner, Operation):
            new.location = op.location
        return result

    def _arithmetic(self, op: Operation, operands: list[SSAValue], type: Attribute) -> SSAValue:
        name, written = op.name, op.results[0].type
        if name == "arith.truncf":
            return self.add(
                arith.ExtFOp(self.add(arith.TruncFOp(operands[0], cast(Any, written))), f32)
            )
        if name in ("arith.extf", "arith.index_cast") and operands[0].type == type:
            return operands[0]
        if name == "arith.index_cast":
            is_wider = (
                cast(IntegerType, type).bitwidth > cast(IntegerType, operands[0].type).bitwidth
            )
            name = "arith.extsi" if is_wider else "arith.trunci"
        elif name == "math.fpowi":
            number = number_of(operands[1])
            cast_op = (
                arith.SIToFPOp(operands[1], f32) if number is None else scalar_constant(number, f32)
            )
            name, operands = "math.powf", [operands[0], self.add(cast_op)]
        properties = dict(op.properties)
        return self.add(
            UPSTREAM[name].create(operands=operands, result_types=[type], properties=properties)
        )

    def build(self, yielded: Sequence[SSAValue], types: Sequence[Attribute]) -> Sequence[SSAValue]:
        tensors, domain = self.tensors, self.domain
        followed = {loop for operand in self.operands for loop in operand.loops}
        for loop in domain:
            if loop not in followed:
                self._argument(tensors.extent(loop), f32)
        if not self.operands:
            self._argument(Operand(tensors.grouped(tensors.extent(None).value, []), ()), f32)
        per_row = tuple(n for n, operand in enumerate(self.operands) if self._is_per_row(operand))
        inputs = [
            tensors.broadcast(operand, domain[:-1] if number in per_row else domain)
            for number, operand in enumerate(self.operands)
        ]
        self.block.add_op(YieldOp(*yielded))
        computation = Computation(Region(self.block), per_row)
        mapped = MapOp.on(inputs, types, computation.properties(), [computation.region])
        return tensors.insert(mapped).results

    def _is_per_row(self, operand: Operand) -> bool:
        return (
            bool(operand.loops)
            and operand.axes[-1] is not None
            and self.domain[-1] not in operand.loops
        )


def _computed_as(type: Attribute) -> Attribute:
    """Positions are i32, and f64 is only ever a constant on its way to a narrower type."""
    if isinstance(type, IndexType):
        return i32
    return f32 if type == f64 or str(type) in _NARROW else type


def _constant(value: SSAValue) -> float | None:
    """Its value, if it is a constant or a cast of one that an f32 or an integer holds as it is."""
    op = value.owner
    if isinstance(value.type, IndexType):
        return IndexValues().constant(value)
    if not isinstance(op, Operation) or op.name not in _EXACT_CASTS:
        return number_of(value)
    number, source = _constant(op.operands[0]), op.operands[0].type
    if number is None or getattr(source, "bitwidth", 64) == 1:
        return None
    if isa(value.type, IntegerType):
        return number if abs(number) < 2 ** (value.type.bitwidth - 1) else None
    narrow = next((x for x, type in SCALAR_TYPES.items() if type == value.type), None)
    return number if narrow is None else narrow.decode(narrow.encode(number))
