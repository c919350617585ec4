"""What the whole operators share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    opt_result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import EffectInstance, MemoryEffect
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.index import variable
from ascend_dialect.core.layout import ND
from ascend_dialect.hardware.chips import Space
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.ops.attributes import check_type, layout_of, shape_of, space_of
from ascend_dialect.ops.base import either, parse_values, require
from ascend_dialect.ops.shapes import Shape, ShapeRules


def symbolic_shape(value: SSAValue, key: object) -> Shape:
    """The shape in the type of `value`, with a variable for each `?`."""
    return tuple(
        variable((key, axis), 0, MAX_ELEMENTS) if size is None else size
        for axis, size in enumerate(shape_of(value))
    )


def require_rank(value: SSAValue, role: str, *ranks: int) -> None:
    rank, expected = len(shape_of(value)), " or ".join(map(str, ranks))
    require(rank in ranks, f"{role} must have rank {expected}, but it has rank {rank}")


def require_nd(value: SSAValue, role: str) -> None:
    require(layout_of(value) == ND, f"{role} must be ND, but it is {layout_of(value)}")


class PureOnTensors(MemoryEffect):
    """On tensors an operator only computes its results, so CSE and DCE apply. On buffers its
    effects are left unknown."""

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance] | None:
        return set() if op.results else None


class Operator(IRDLOperation):
    """An operator on tensors, which has a result, or on buffers, which writes `into` the first of
    its `outputs`. The buffer form also works on one tile."""

    INPUTS: ClassVar[tuple[int, ...]] = (1,)
    """How many inputs it may have."""
    OUTPUTS: ClassVar[tuple[int, ...]] = (1,)
    IS_ELEMENTWISE: ClassVar[bool] = False
    IS_VIEW: ClassVar[bool] = False
    """Its result is the bytes of its operand."""

    inputs = var_operand_def()
    outputs = var_operand_def()
    result = opt_result_def()

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(PureOnTensors())

    @classmethod
    def on(
        cls,
        inputs: Sequence[SSAValue],
        into: Attribute | Sequence[SSAValue],
        properties: dict[str, Attribute] | None = None,
    ) -> Self:
        """`into` is the result's type, or the buffers to write."""
        outputs: Sequence[SSAValue] = () if isinstance(into, Attribute) else into
        results = [into] if isinstance(into, Attribute) else []
        return cls.build(operands=[inputs, outputs], result_types=[results], properties=properties)

    @property
    def clauses(self) -> dict[str, Attribute]:
        return {k: v for k, v in self.properties.items() if k != "operandSegmentSizes"}

    @property
    def output(self) -> SSAValue:
        """The result, or the buffer that takes its place."""
        return self.outputs[0] if self.result is None else self.result

    def verify_types(self) -> None:
        """Check ranks, element types and layouts."""

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        """The result's shape; a size that depends on the data is given at its largest."""
        return inputs[0]

    def result_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        """`infer_shape`, held to the static sizes in the result's type."""
        inferred = self.infer_shape(inputs, rules)
        written = shape_of(self.output)
        if len(written) != len(inferred):
            message = f"the result must have rank {len(inferred)}, but it has rank {len(written)}"
            raise VerifyException(message)
        message = "axis {} of the result must be {{}}, but its type says {{}}"
        return tuple(
            size if static is None else rules.same(size, static, message.format(axis))
            for axis, (size, static) in enumerate(zip(inferred, written))
        )

    def verify_spaces(self) -> None:
        for buffer in self.operands:
            space = space_of(buffer)
            require(space is Space.GM, f"operands must be in GM, but one is in {space.name}")

    def verify_(self) -> None:
        inputs = len(self.inputs)
        require(inputs in self.INPUTS, f"expected {either(self.INPUTS)} operands, but got {inputs}")
        if self.result is None:
            outputs = len(self.outputs)
            buffers = "a buffer" if self.OUTPUTS == (1,) else f"{either(self.OUTPUTS)} buffers"
            expected = f"expected a result or {buffers} to write"
            require(outputs in self.OUTPUTS, f"{expected}, but got {outputs}")
        else:
            require(not self.outputs, "expected a result or buffers to write, but got both")
        kind = MemRefType if self.result is None else TensorType
        for value in (*self.operands, *self.results):
            if not isinstance(value.type, kind):
                raise VerifyException(f"expected a {kind.name}, but got {value.type}")
            check_type(value)
        self.verify_spaces()
        self.verify_types()
        shapes = [symbolic_shape(value, position) for position, value in enumerate(self.inputs)]
        self.result_shape(shapes, ShapeRules())

    @classmethod
    def parse_prefix(cls, parser: Parser) -> dict[str, Attribute]:
        return {}

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        return {}

    def print_prefix(self, printer: Printer) -> None: ...

    def print_clauses(self, printer: Printer) -> None: ...

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = cls.parse_prefix(parser)
        inputs = parse_values(parser)
        outputs: list[SSAValue] = []
        if parser.parse_optional_keyword("into"):
            outputs = parse_values(parser)
        properties |= cls.parse_clauses(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":", " before the types")
        start, types = parser.pos, parser.parse_function_type()
        for values, written in ((inputs, types.inputs.data), (outputs, types.outputs.data)):
            if values and len(values) != len(written):
                parser.raise_error(f"expected {len(values)} types, but got {len(written)}", start)
            for value, type in zip(values, written):
                if value.type != type:
                    name = f"%{value.name_hint}" if value.name_hint else "an operand"
                    parser.raise_error(f"{name} has type {value.type}, not {type}", start)
        if not outputs and len(types.outputs) != 1:
            parser.raise_error(f"expected one result type, but got {len(types.outputs)}", start)
        op = cls.on(inputs, outputs or types.outputs.data[0], properties)
        op.attributes.update(attributes)
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        self.print_prefix(printer)
        printer.print_list(self.inputs, printer.print_ssa_value)
        if self.outputs:
            printer.print_string(" into ")
            printer.print_list(self.outputs, printer.print_ssa_value)
        self.print_clauses(printer)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        written = self.outputs or self.results
        printer.print_function_type((v.type for v in self.inputs), (v.type for v in written))


def stored_value(tensor: SSAValue) -> SSAValue:
    """The tensor whose bytes `tensor` is: itself, unless it is a view."""
    while isinstance(op := tensor.owner, Operator) and op.IS_VIEW:
        tensor = op.inputs[0]
    return tensor
