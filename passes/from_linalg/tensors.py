"""Building the operators that bring a tensor's axes into line with some loops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IndexType,
    StringAttr,
    TensorType,
    UnknownLoc,
    i32,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.core.index import product
from ascend_dialect.core.layout import ND
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.base import require
from ascend_dialect.ops.operators.base import Operator, symbolic_shape
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, ReshapeOp, SwapAxesOp
from ascend_dialect.ops.operators.sizes import dim
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.operators.views import PermuteOp
from ascend_dialect.passes.from_linalg.structured import Axes, Operand

OpT = TypeVar("OpT", bound=Operation)
_LONGEST_COUNT = 1 << 20


class Tensors:
    """Inserts ops before `anchor`, whose loops are those that `operands` follow."""

    def __init__(self, anchor: Operation, operands: Sequence[Operand] = ()) -> None:
        self.anchor = anchor
        self._axes: dict[int, tuple[SSAValue, int]] = {}
        """For each loop, an axis that follows it: a static one if there is any."""
        for operand in operands:
            for axis, loop in enumerate(operand.axes):
                if loop is not None and (loop not in self._axes or self.size(loop) is None):
                    self._axes[loop] = operand.value, axis

    def insert(self, op: OpT) -> OpT:
        """An operator's verifier decides what can be converted."""
        for each in op.walk():
            if isinstance(each.location, UnknownLoc):
                each.location = self.anchor.location
        Rewriter.insert_op(op, InsertPoint.before(self.anchor))
        if isinstance(op, Operator):
            op.verify_()
        return op

    def size(self, loop: int | None) -> int | None:
        if loop is None:
            return 1
        value, axis = self._axes[loop]
        return shape_of(value)[axis]

    def dim(self, value: SSAValue, axis: int) -> SSAValue:
        """The size of an axis, without keeping alive the linalg op that made `value`."""
        while isinstance(op := value.owner, Operation) and op.dialect_name() == "linalg":
            value = op.operands[op.results.index(value) - len(op.results)]
        shape = shape_of(value)
        if (size := shape[axis]) is not None:
            return self._index(size)
        if isinstance(op, tensor.EmptyOp | tensor.SplatOp):
            return op.operands[-shape[axis:].count(None)]
        return self.insert(tensor.DimOp(value, self._index(axis))).result

    def _index(self, number: int) -> SSAValue:
        return self.insert(arith.ConstantOp.from_int_and_width(number, IndexType())).result

    def extent(self, loop: int | None) -> Operand:
        """A vector as long as a loop, whose elements must not be used. It gives a map its shape."""
        is_dynamic = loop is not None and self.size(loop) is None
        sizes = [self.dim(*self._axes[loop])] if loop is not None and is_dynamic else []
        empty = tensor.EmptyOp(sizes, tensor_type("f32", [self.size(loop)]))
        return Operand(self.insert(empty).tensor, (loop,))

    def positions(self, loop: int) -> Operand:
        """0, 1, 2 and so on along a loop."""
        size = self.size(loop) if loop in self._axes else None
        is_short = size is not None and size <= _LONGEST_COUNT
        require(is_short, f"linalg.index needs a loop of a static size, up to {_LONGEST_COUNT}")
        value = DenseIntOrFPElementsAttr.from_list(TensorType(i32, [size or 0]), range(size or 0))
        return Operand(self.insert(arith.ConstantOp(value)).result, (loop,))

    def cast(self, value: SSAValue, type: Attribute) -> SSAValue:
        if value.type == type:
            return value
        is_view = layout_of(value) == layout_of(type) == ND and shape_of(type).count(None) <= 1
        known = zip(shape_of(value), shape_of(type))
        # A reshape checks only the number of elements, which is enough for one unknown size.
        if is_view and sum(None in pair for pair in known) <= 1:
            return self.insert(ReshapeOp.on([value], type)).output
        return self.insert(ConvertLayoutOp.on([value], type)).output

    def grouped(self, value: SSAValue, groups: Sequence[Sequence[int]]) -> SSAValue:
        """With one axis for each group of its axes. Any that is in no group must have size 1."""
        if [list(group) for group in groups] == [[axis] for axis in range(len(shape_of(value)))]:
            return value
        value = self.plain(value)
        shape = [product([dim(value, axis) for axis in group]) for group in groups]
        is_same = tuple(shape) == symbolic_shape(value, value)
        return value if is_same else self.insert(ReshapeOp(value, shape)).output

    def plain(self, value: SSAValue) -> SSAValue:
        return self.cast(value, tensor_type(element_of(value), shape_of(value)))

    def swapped(self, value: SSAValue) -> SSAValue:
        return self.insert(SwapAxesOp(value)).output

    def permuted(self, value: SSAValue, order: Sequence[int]) -> SSAValue:
        if list(order) == sorted(order):
            return value
        *batch, rows, columns = sorted(order)
        if list(order) != [*batch, columns, rows]:
            return self.insert(PermuteOp(self.plain(value), order)).output
        if batch or layout_of(value) != ND or element_of(value).size not in (2, 4):
            return self.plain(self.swapped(value))
        type = tensor_type(element_of(value), shape_of(value)[::-1])
        scenario: dict[str, Attribute] = {"transpose_type": StringAttr("ND2ND_ONLY")}
        return self.insert(ConfusionTransposeOp.on([value], type, scenario)).output

    def arranged(self, operand: Operand, wanted: Axes) -> SSAValue:
        """With an axis for each of `wanted`, of size 1 where the operand does not follow it."""
        value, axes = operand.value, list(operand.axes)
        kept = [axes.index(loop) for loop in wanted if loop in operand.loops]
        if kept != sorted(kept):
            value = self.grouped(value, [[axis] for axis in sorted(kept)])
            value = self.permuted(value, [sorted(kept).index(axis) for axis in kept])
            axes = [axes[axis] for axis in kept]
        return self.grouped(value, [[axes.index(x)] if x in operand.loops else [] for x in wanted])

    def broadcast(self, operand: Operand, domain: Axes) -> SSAValue:
        """As `arranged`, but for the leading axes that broadcasting supplies."""
        first = min(map(domain.index, operand.loops), default=len(domain))
        return self.arranged(operand, domain[min(first, max(len(domain) - len(operand.axes), 0)) :])
