"""What the whole operators share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self, TypeAlias

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Attribute, Operation, OpResult, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    traits_def,
    var_operand_def,
    var_result_def,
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
from ascend_dialect.ops.base import ValueLike, as_value, either, parse_values, require
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.shapes import Shape, ShapeRules

Destination: TypeAlias = Attribute | ValueLike | Sequence[Attribute] | Sequence[ValueLike]
"""The type of an operator's result, the buffer that it writes, or a list of either."""


def symbolic_shape(value: SSAValue, key: object) -> Shape:
    """The shape in the type of `value`, with a variable for each `?`."""
    return tuple(
        variable((key, axis), 0, MAX_ELEMENTS) if size is None else size
        for axis, size in enumerate(shape_of(value))
    )


def require_rank(value: SSAValue, role: str, *ranks: int) -> None:
    rank, expected = len(shape_of(value)), " or ".join(map(str, ranks))
    require(rank in ranks, f"{role} must have rank {expected}, but it has rank {rank}")


def require_matrices(value: SSAValue, role: str) -> None:
    rank = len(shape_of(value))
    require(rank >= 2, f"{role} must have rank 2 or more, but it has rank {rank}")


def require_nd(value: SSAValue, role: str) -> None:
    require(layout_of(value) == ND, f"{role} must be ND, but it is {layout_of(value)}")


def counted_axis(axis: int, rank: int) -> int:
    """From the first, where a negative `axis` counts from the end."""
    require(-rank <= axis < rank, f"a tensor of rank {rank} has no axis {axis}")
    return axis % rank


class PureOnTensors(MemoryEffect):
    """On tensors an operator only computes its results, so CSE and DCE apply. On buffers its
    effects are left unknown."""

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance] | None:
        return set() if op.results else None


def held_to_type(value: SSAValue, inferred: Shape, rules: ShapeRules, role: str) -> Shape:
    """`inferred`, which must agree with the static sizes in the type of `value`."""
    written = shape_of(value)
    if len(written) != len(inferred):
        message = f"{role} must have rank {len(inferred)}, but it has rank {len(written)}"
        raise VerifyException(message)
    message = f"of {role} must be {{}}, but its type says {{}}"
    return tuple(
        size if static is None else rules.same(size, static, f"axis {axis} {message}")
        for axis, (size, static) in enumerate(zip(inferred, written))
    )


class Operator(IRDLOperation):
    """An operator on tensors has results. On buffers, it writes them `into` its `outputs` instead.
    The buffer form also works on one tile."""

    INPUTS: ClassVar[tuple[int, ...]] = (1,)
    """How many inputs it may have."""
    OUTPUTS: ClassVar[tuple[int, ...]] = (1,)
    IS_ELEMENTWISE: ClassVar[bool] = False
    """A result may take the very place of an operand."""
    IS_VIEW: ClassVar[bool] = False
    """Its result is the bytes of its operand."""

    inputs = var_operand_def()
    outputs = var_operand_def()
    tensors = var_result_def()

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(PureOnTensors())

    def __init__(
        self,
        inputs: Sequence[SSAValue],
        into: Destination,
        properties: Mapping[str, Attribute] | None = None,
        regions: Sequence[Region] = (),
    ) -> None:
        places = into if isinstance(into, Sequence) else [into]
        super().__init__(
            operands=[inputs, [as_value(x) for x in places if not isinstance(x, Attribute)]],
            result_types=[[x for x in places if isinstance(x, Attribute)]],
            properties=properties,
            # xDSL takes an empty list for an optional region that is left out.
            regions=list(regions) or [[] for _ in self.get_irdl_definition().regions],
        )

    @classmethod
    def on(
        cls,
        inputs: Sequence[SSAValue],
        into: Destination,
        properties: Mapping[str, Attribute] | None = None,
        regions: Sequence[Region] = (),
    ) -> Self:
        """Build any operator from its parts, with nothing inferred."""
        op = cls.__new__(cls)
        Operator.__init__(op, inputs, into, properties, regions)
        return op

    def rebuilt(self, inputs: Sequence[SSAValue], into: Destination) -> Self:
        """An operator with the same clauses and region, on other operands."""
        return self.on(inputs, into, self.clauses, [region.clone() for region in self.regions])

    @property
    def clauses(self) -> dict[str, Attribute]:
        return {k: v for k, v in self.properties.items() if k != "operandSegmentSizes"}

    @property
    def result(self) -> OpResult | None:
        """The first result; None on buffers."""
        return self.results[0] if self.results else None

    @property
    def produced(self) -> Sequence[SSAValue]:
        """The results, or the buffers that take their place. Scratch is not among them."""
        return self.results or self.outputs[:1]

    @property
    def output(self) -> SSAValue:
        """The first of `produced`."""
        return self.produced[0]

    def may_overwrite(self, operand: SSAValue, result: SSAValue) -> bool:
        """Whether `result` can be written over `operand`, which is one of the inputs."""
        return self.IS_ELEMENTWISE

    def verify_types(self) -> None:
        """Check ranks, element types and layouts."""

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        """The result's shape; a size that depends on the data is given at its largest."""
        return inputs[0]

    def infer_shapes(self, inputs: Sequence[Shape], rules: ShapeRules) -> list[Shape]:
        """For each of `produced`."""
        return [self.infer_shape(inputs, rules)]

    def result_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        """`infer_shape`, held to the static sizes in the result's type."""
        return held_to_type(self.output, self.infer_shape(inputs, rules), rules, "the result")

    def result_shapes(self, inputs: Sequence[Shape], rules: ShapeRules) -> list[Shape]:
        """For each of `produced`."""
        return [self.result_shape(inputs, rules)]

    def verify_spaces(self) -> None:
        for buffer in self.operands:
            space = space_of(buffer)
            require(space is Space.GM, f"operands must be in GM, but one is in {space.name}")

    def verify_counts(self) -> None:
        inputs = len(self.inputs)
        require(inputs in self.INPUTS, f"expected {either(self.INPUTS)} operands, but got {inputs}")
        self.verify_destination()

    def verify_destination(self) -> None:
        require(len(self.results) <= 1, f"expected one result, but got {len(self.results)}")
        if self.result is None:
            outputs = len(self.outputs)
            buffers = "a buffer" if self.OUTPUTS == (1,) else f"{either(self.OUTPUTS)} buffers"
            expected = f"expected a result or {buffers} to write"
            require(outputs in self.OUTPUTS, f"{expected}, but got {outputs}")

    def verify_(self) -> None:
        self.verify_counts()
        has_both = self.results and self.outputs
        require(not has_both, "expected a result or buffers to write, but got both")
        kind = MemRefType if self.result is None else TensorType
        for value in (*self.operands, *self.results):
            if not isinstance(value.type, kind):
                raise VerifyException(f"expected a {kind.name}, but got {value.type}")
            check_type(value)
        self.verify_spaces()
        self.verify_types()
        shapes = [symbolic_shape(value, position) for position, value in enumerate(self.inputs)]
        self.result_shapes(shapes, ShapeRules())

    @classmethod
    def parse_prefix(cls, parser: Parser) -> dict[str, Attribute]:
        return {}

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        return {}

    @classmethod
    def parse_regions(cls, parser: Parser) -> tuple[list[Region], dict[str, Attribute]]:
        """What follows the types, and the properties that are written there."""
        return [], {}

    def print_prefix(self, printer: Printer) -> None: ...

    def print_regions(self, printer: Printer) -> None: ...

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
                    name = value_name(value, "an operand")
                    parser.raise_error(f"{name} has type {value.type}, not {type}", start)
        regions, more = cls.parse_regions(parser)
        if not regions and not outputs and len(types.outputs) != 1:
            parser.raise_error(f"expected one result type, but got {len(types.outputs)}", start)
        op = cls.on(inputs, outputs or types.outputs.data, properties | more, regions)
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
        self.print_regions(printer)


def stored_value(tensor: SSAValue) -> SSAValue:
    """The tensor whose bytes `tensor` is: itself, unless it is a view."""
    while isinstance(op := tensor.owner, Operator) and op.IS_VIEW:
        tensor = op.inputs[0]
    return tensor
