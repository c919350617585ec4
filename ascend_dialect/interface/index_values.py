"""The integers of a function on tensors: constants, `tensor.dim`, and arithmetic on those."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import Index, at_most, variables_of
from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.base import require
from ascend_dialect.ops.operators.arithmetic import number_of
from ascend_dialect.ops.shapes import Shape, ShapeRules


class IndexValues(Tracer):
    """Gives them in terms of the size symbols in `shapes`, or else of the tensors' types."""

    def __init__(self, shapes: Mapping[SSAValue, Shape] | None = None) -> None:
        super().__init__()
        self._shapes: Mapping[SSAValue, Shape] = {} if shapes is None else shapes

    def _meaning(self, value: SSAValue) -> Index | None:
        op = value.owner
        if isinstance(number := number_of(value), int):
            return number
        if not isinstance(op, Operation) or op.name != "tensor.dim":
            return super()._meaning(value)
        tensor, axis = op.operands[0], self.constant(op.operands[1])
        shape = self._shapes.get(tensor, shape_of(tensor))
        return shape[axis] if axis is not None and 0 <= axis < len(shape) else None

    def constant(self, value: SSAValue) -> int | None:
        return x if isinstance(x := self.trace(value), int) else None

    def size(self, value: SSAValue) -> Index:
        """Raises `VerifyException` unless the inputs' shapes decide it."""
        x = self.trace(value)
        is_decided = not any(isinstance(key, SSAValue) for key in variables_of(x))
        require(is_decided, "a size must be plain arithmetic on constants and on tensor.dim")
        return x

    def filled_shapes(
        self, tensors: Iterable[SSAValue], sizes: Iterable[SSAValue], rules: ShapeRules
    ) -> list[Shape]:
        """The shapes in the types of `tensors`, with one of `sizes` for each `?`."""
        given = list(map(self.size, sizes))
        for size in given:
            rules.require(at_most(0, size), "a size cannot be {}", size)
        return [tuple(given.pop(0) if n is None else n for n in shape_of(x)) for x in tensors]
