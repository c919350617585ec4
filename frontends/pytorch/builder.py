"""Building the function on tensors that a graph becomes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias

import torch
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr, UnknownLoc
from xdsl.ir import Attribute, Block, SSAValue

from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.core.index import Index, product
from ascend_dialect.errors import CompileError, Location, SourceName
from ascend_dialect.frontends.pytorch.graph import Node, Place, Source, TensorType, call
from ascend_dialect.frontends.pytorch.sizes import count, monomials
from ascend_dialect.ops.attributes import tensor_type
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.layouts import ReshapeOp
from ascend_dialect.ops.operators.map import MapOp
from ascend_dialect.ops.operators.scalars import Formula
from ascend_dialect.ops.operators.sizes import dim
from ascend_dialect.ops.operators.views import ExtractOp, PermuteOp
from ascend_dialect.ops.origins import set_origin
from ascend_dialect.ops.shapes import Shape

ELEMENT_OF: dict[torch.dtype, Element] = {
    getattr(torch, element.numpy_name): element for element in ELEMENTS.values()
}


def element_for(dtype: torch.dtype) -> Element:
    if dtype not in ELEMENT_OF:
        raise CompileError(f"the chip has no type for {dtype}")
    return ELEMENT_OF[dtype]


def type_for(shape: Shape, dtype: torch.dtype) -> Attribute:
    return tensor_type(element_for(dtype), shape)


@dataclass(frozen=True)
class Tensor:
    """A value on the chip. It is reshaped only when an operator needs that.

    A matmul flattens `[batch, tokens, width]` to rows. The row operators after it then work on
    those rows too, and so nothing stands between them for fusion to stop at.
    """

    value: SSAValue
    held: Shape
    """The shape of `value`."""
    shape: Shape
    dtype: torch.dtype

    def reshaped(self, shape: Sequence[Index]) -> Tensor:
        return replace(self, shape=tuple(shape))


Operand: TypeAlias = Tensor | Node
"""A node here is an input or a value of the host, and becomes an argument when it is used."""


class Builder:
    def __init__(self, inputs: Sequence[Node]) -> None:
        self.block = Block()
        self.arguments: dict[Node, SSAValue] = {}
        self.source = Source()
        """Of the ops that are added next."""
        self._inputs = inputs
        self._reshapes: dict[tuple[SSAValue, Shape], SSAValue] = {}
        self._on_host: dict[tuple[Any, ...], Node] = {}

    def add(self, op: Operator, shape: Sequence[Index], dtype: torch.dtype) -> Tensor:
        """`op`, whose result has this shape and type."""
        self._append(op)
        return Tensor(op.output, tuple(shape), tuple(shape), dtype)

    def _append(self, op: Operator) -> None:
        self.block.add_op(op)
        op.location = location_attribute(self.source.location)
        if self.source.module:
            set_origin(op, self.source.module)
        op.verify_()

    def on_host(self, function: Callable[..., Any], *args: Any, type: TensorType) -> Node:
        """A further value for the host to compute. Layers that ask for the same one share it."""
        key = function, args, type
        if key not in self._on_host:
            self._on_host[key] = call(function.__name__, function, args, {}, type, self.source)
        return self._on_host[key]

    def tensor(self, x: Operand) -> Tensor:
        if isinstance(x, Tensor):
            return x
        if x not in self.arguments:
            type = type_for(x.shape, x.dtype)
            self.arguments[x] = self.block.insert_arg(type, len(self.arguments))
        return Tensor(self.arguments[x], x.shape, x.shape, x.dtype)

    def value(self, x: Operand, shape: Sequence[Index] | None = None) -> SSAValue:
        """`x` under `shape`, which is by default its own."""
        x, shape = self.tensor(x), x.shape if shape is None else tuple(shape)
        if x.held == shape:
            return x.value
        if (x.value, shape) not in self._reshapes:
            self._append(op := ReshapeOp(x.value, [self.size(size) for size in shape]))
            self._reshapes[x.value, shape] = op.output
        return self._reshapes[x.value, shape]

    def size(self, size: Index) -> Index:
        """In terms of the `dim`s of arguments."""
        terms = monomials(count([size]))
        return sum(n * product(self._dim(atom.value) for atom in atoms) for n, atoms in terms)

    def _dim(self, size: Index) -> Index:
        holder = next((x for x in (*self._inputs, *self.arguments) if size in x.shape), None)
        holder = holder or self.on_host(length, size, type=TensorType((size,), torch.int8))
        return dim(self.tensor(holder).value, holder.shape.index(size))

    def permuted(self, x: Operand, order: Sequence[int]) -> Tensor:
        shape, moving = [x.shape[axis] for axis in order], [n for n in order if x.shape[n] != 1]
        if moving == sorted(moving):
            return self.tensor(x).reshaped(shape)
        if isinstance(x, Node) and x.place is Place.WEIGHTS:
            type = TensorType(tuple(shape), x.dtype)
            return self.tensor(self.on_host(torch.permute, x, tuple(order), type=type))
        return self.add(PermuteOp(self.value(x), order), shape, x.dtype)

    def sliced(self, x: Operand, axis: int, start: Index, size: Index, step: int = 1) -> Tensor:
        """`size` elements along `axis`."""
        x = self.tensor(x)
        shape = (*x.shape[:axis], size, *x.shape[axis + 1 :])
        if shape == x.shape:
            return x
        held = x.shape
        if axis == len(shape) - 1 and x.held[-1:] == x.shape[-1:]:
            held, axis = x.held, len(x.held) - 1
        stop = start if size == 0 else start + (size - 1) * step + 1
        slices = [*[slice(None)] * axis, slice(self.size(start), self.size(stop), step)]
        op = ExtractOp(self.value(x, held), slices)
        held = (*held[:axis], size, *held[axis + 1 :])
        op = op.rebuilt(op.inputs, type_for(held, x.dtype))
        return self.add(op, held, x.dtype).reshaped(shape)

    def map(
        self, formula: Formula, operands: Sequence[Operand], *results: TensorType
    ) -> list[Tensor]:
        """A row operator. The last axis of a result is that of a row, or has one element."""
        tensors = [self.tensor(x) for x in operands]
        rows = results[0].shape[:-1]
        held = _rows_to_work_on(tensors, rows)
        values = [self.value(x, _shape_on(x, rows, held)) for x in tensors]
        shapes = [(*held, *(result.shape[-1:] or (1,))) for result in results]
        types = [type_for(shape, result.dtype) for shape, result in zip(shapes, results)]
        self._append(op := MapOp(values, formula, into=types))
        return [
            Tensor(value, shape, result.shape, result.dtype)
            for value, shape, result in zip(op.results, shapes, results)
        ]


def length(size: int) -> torch.Tensor:
    """Carries a size that is no sum or product of the inputs' sizes."""
    return torch.zeros(size, dtype=torch.int8)


def broadcast_shape(shapes: Sequence[Shape]) -> Shape:
    rank = max(map(len, shapes))
    axes = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes))
    return tuple(next((size for size in sizes if size != 1), 1) for sizes in axes)


def _is_one_row(x: Tensor) -> bool:
    return all(size == 1 for size in x.shape[:-1])


def _rows_to_work_on(operands: Sequence[Tensor], rows: Shape) -> Shape:
    """`rows` as an operand holds them, if each operand has either all of them or one."""
    whole = [x for x in operands if x.shape[:-1] == rows and x.shape]
    if not all(x in whole or _is_one_row(x) for x in operands):
        return rows
    held = (x.held[:-1] for x in whole if x.held[-1:] == x.shape[-1:])
    return min(held, key=len, default=rows)


def _shape_on(x: Tensor, rows: Shape, held: Shape) -> Shape:
    if x.shape[:-1] == rows and x.shape:
        return (*held, x.shape[-1])
    return (x.shape if held == rows else x.shape[-1:]) or (1,)


@cache
def location_attribute(location: Location | None) -> FileLineColLoc | UnknownLoc:
    if location is None:
        return UnknownLoc()
    name = SourceName(location.file)
    name.lines = [*[""] * (location.line - 1), location.text]
    return FileLineColLoc(StringAttr(name), IntAttr(location.line), IntAttr(location.column))
