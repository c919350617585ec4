"""Slices, permutations and concatenation. Bufferization decides which of them move any data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import I64, ArrayAttr, DenseArrayBase, IntegerAttr, i64
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.core.index import Index, all_of, at_most, ceil_div, maximum
from ascend_dialect.core.layout import Axis, View
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.ops.attributes import element_of, shape_of, tensor_type
from ascend_dialect.ops.base import (
    ValueLike,
    as_integer,
    as_value,
    constructor,
    parse_integer,
    parse_list,
    require,
    require_element,
)
from ascend_dialect.ops.operators.base import (
    Destination,
    Operator,
    counted_axis,
    require_nd,
    symbolic_shape,
)
from ascend_dialect.ops.operators.sizes import (
    SizeAttr,
    Term,
    as_size,
    dim,
    encode_sizes,
    evaluate_size,
    parse_size,
    size_attribute,
    spell_size,
    terms_of,
    verify_sizes,
)
from ascend_dialect.ops.shapes import Shape, ShapeRules


class StridedView(Operator):
    """Its result is some elements of its first operand, evenly spaced along each axis."""

    IS_VIEW: ClassVar = True

    def narrowed(self, view: View, shapes: Sequence[Shape]) -> View:
        """Where the result lies, if the operand lies at `view`. `shapes` are the operands'."""
        raise NotImplementedError

    def verify_types(self) -> None:
        require(self.result is not None, "on a buffer, write ascend.strided")
        require_element(self.output, "the result", [element_of(self.inputs[0])])
        require_nd(self.inputs[0], "the operand")
        require_nd(self.output, "the result")


@irdl_op_definition
class PermuteOp(StridedView):
    """Axis `i` of the result is axis `order[i]` of the operand, for any rank and element type.

    Both are ND. Nothing moves if the result's users can read it by strides.

        %y = ascend.permute %x [0, 2, 1, 3] : (tensor<2x?x12x64xf16>) -> tensor<2x12x?x64xf16>
    """

    name = "ascend.permute"

    permutation = prop_def(DenseArrayBase.constr(i64))

    @constructor
    def __init__(self, x: ValueLike, order: Sequence[int]) -> None:
        x, order = as_value(x), list(map(as_integer, order))
        shape = shape_of(x)
        _require_permutation(order, len(shape))
        type = tensor_type(element_of(x), [shape[axis] for axis in order])
        super().__init__([x], type, {"permutation": DenseArrayBase.from_list(i64, order)})

    @property
    def order(self) -> list[int]:
        return list(self.permutation.get_values())

    def narrowed(self, view: View, shapes: Sequence[Shape]) -> View:
        return View(tuple(view.axes[axis] for axis in self.order), view.base)

    def verify_types(self) -> None:
        super().verify_types()
        _require_permutation(self.order, len(shape_of(self.inputs[0])))

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return tuple(inputs[0][axis] for axis in self.order)

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        order = parse_list(parser, parse_integer)
        return {"permutation": DenseArrayBase.from_list(i64, order)}

    def print_clauses(self, printer: Printer) -> None:
        printer.print_string(f" {self.order}")


def _require_permutation(order: Sequence[int], rank: int) -> None:
    require(sorted(order) == list(range(rank)), f"{order} is not a permutation of {rank} axes")


@irdl_op_definition
class ExtractOp(StridedView):
    """A slice of an ND tensor: `start:stop:step` for each axis, as in NumPy.

    A negative number counts from the end, and a step is positive. A bound outside its axis is an
    error. Bounds may add and multiply sizes: `dim(1, 0)` is axis 0 of operand 1, and operands after
    the first are there only for their shapes. Nothing moves if the result's users can read it by
    strides.

        %y = ascend.extract %x [:, -64:] : (tensor<?x192xf16>) -> tensor<?x64xf16>
    """

    name = "ascend.extract"

    bounds = prop_def(ArrayAttr[SizeAttr])
    """A start and a stop for each axis."""
    steps = prop_def(DenseArrayBase.constr(i64))

    @constructor
    def __init__(self, x: ValueLike, slices: Sequence[slice]) -> None:
        """Bounds are integers, or made from `dim`. Axes with no slice stay whole."""
        x, bounds, steps = as_value(x), list[Index](), list[int]()
        rank = len(shape_of(x))
        require(len(slices) <= rank, f"expected at most {rank} slices, but got {len(slices)}")
        for axis, each in enumerate([*slices, *[slice(None)] * (rank - len(slices))]):
            require(type(each) is slice, f"expected a slice, but got {each!r:.80}")
            size = dim(x, axis)
            for given, default in ((each.start, 0), (each.stop, size)):
                bound = default if given is None else as_size(given)
                bounds.append(size + bound if isinstance(bound, int) and bound < 0 else bound)
            steps.append(1 if each.step is None else as_integer(each.step))
        _require_steps(steps)
        operands, encoded = encode_sizes(x, bounds)
        shape = map(_count, bounds[::2], bounds[1::2], steps)
        properties = {"bounds": encoded, "steps": DenseArrayBase.from_list(i64, steps)}
        super().__init__(operands, tensor_type(element_of(x), list(shape)), properties)

    def ranges(self, shapes: Sequence[Shape]) -> list[tuple[Index, Index, int]]:
        """The start, stop and step of each axis, for operands of these shapes."""
        bounds = [evaluate_size(bound, shapes) for bound in self.bounds]
        return list(zip(bounds[::2], bounds[1::2], self.steps.get_values()))

    def narrowed(self, view: View, shapes: Sequence[Shape]) -> View:
        ranges = self.ranges(shapes)
        axes = (Axis(_count(*each), axis.stride * each[2]) for axis, each in zip(view.axes, ranges))
        return View(tuple(axes), view.offset(*(start for start, _, _ in ranges)))

    def verify_counts(self) -> None:
        require(self.inputs, "expected at least one operand")
        self.verify_destination()

    def verify_types(self) -> None:
        super().verify_types()
        rank, steps = len(shape_of(self.inputs[0])), self.steps.get_values()
        require(len(steps) == rank, f"expected {rank} slices, but got {len(steps)}")
        require(len(self.bounds) == 2 * rank, "expected a start and a stop for each axis")
        _require_steps(steps)
        verify_sizes(self.bounds, self.inputs)

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        ranges = self.ranges(inputs)
        for axis, (size, (start, stop, _)) in enumerate(zip(inputs[0], ranges)):
            is_inside = all_of(at_most(0, start), at_most(start, stop), at_most(stop, size))
            message = f"positions {{}} to {{}} do not lie in axis {axis}, of size {{}}"
            rules.require(is_inside, message, start, stop, size)
        return tuple(_count(*each) for each in ranges)

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        slices = parse_list(parser, _parse_slice)
        bounds: list[list[Term]] = []
        for axis, (start, stop, _) in enumerate(slices):
            end = 1, 0, axis
            for bound in (start, [end] if stop is None else stop):
                bounds.append([end, *bound] if _counts_from_end(bound) else bound)
        steps = DenseArrayBase.from_list(i64, [step for _, _, step in slices])
        return {"bounds": ArrayAttr(map(size_attribute, bounds)), "steps": steps}

    def print_clauses(self, printer: Printer) -> None:
        bounds, slices = list(map(terms_of, self.bounds)), list[str]()
        for axis, step in enumerate(self.steps.get_values()):
            end, parts = (1, 0, axis), list[str]()
            for bound, default in zip(bounds[2 * axis :], ([], [end])):
                is_from_end = bound[:1] == [end] and _counts_from_end(bound[1:])
                parts.append("" if bound == default else spell_size(bound[is_from_end:]))
            slices.append(":".join(parts if step == 1 else [*parts, str(step)]))
        printer.print_string(f" [{', '.join(slices)}]")


def _count(start: Index, stop: Index, step: int) -> Index:
    return ceil_div(maximum(stop - start, 0), step)


def _require_steps(steps: Sequence[int]) -> None:
    for step in steps:
        require(1 <= step <= MAX_ELEMENTS, f"a step must be 1 to 2^40, but it is {step}")


def _counts_from_end(bound: Sequence[Term]) -> bool:
    """Whether it is a negative number, with no `?` size in it."""
    match bound:
        case [[number]]:
            return number < 0
        case _:
            return False


def _parse_slice(parser: Parser) -> tuple[list[Term], list[Term] | None, int]:
    start: list[Term] = []
    if not parser.parse_optional_punctuation(":"):
        start = parse_size(parser)
        parser.parse_punctuation(":", " in a slice")
    stop = None if parser.lexer.input.at(parser.pos) in (":", ",", "]") else parse_size(parser)
    return start, stop, parse_integer(parser) if parser.parse_optional_punctuation(":") else 1


@irdl_op_definition
class ConcatOp(Operator):
    """ND tensors joined along `axis`. A negative one counts from the end.

    Where their producers can write them in place, nothing moves.

        %y = ascend.concat %a, %b axis 1 : (tensor<?x32xf16>, tensor<?x8xf16>) -> tensor<?x40xf16>
    """

    name = "ascend.concat"

    dimension = prop_def(IntegerAttr[I64])

    @constructor
    def __init__(
        self, parts: Sequence[ValueLike], axis: int, *, into: Destination | None = None
    ) -> None:
        values, axis = list(map(as_value, parts)), as_integer(axis)
        require(values, "expected at least one operand")
        if into is None:
            shapes = [symbolic_shape(value, number) for number, value in enumerate(values)]
            into = tensor_type(element_of(values[0]), _joined(shapes, axis, ShapeRules()))
        super().__init__(values, into, {"dimension": IntegerAttr(axis, i64)})

    @property
    def axis(self) -> int:
        return counted_axis(self.dimension.value.data, len(shape_of(self.inputs[0])))

    def verify_counts(self) -> None:
        require(self.inputs, "expected at least one operand")
        self.verify_destination()

    def verify_types(self) -> None:
        roles = [*(f"operand {number}" for number in range(len(self.inputs))), "the result"]
        for role, value in zip(roles, (*self.inputs, self.output)):
            require_element(value, role, [element_of(self.inputs[0])])
            require_nd(value, role)

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return _joined(inputs, self.axis, rules)

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        parser.parse_keyword("axis")
        return {"dimension": IntegerAttr(parse_integer(parser), i64)}

    def print_clauses(self, printer: Printer) -> None:
        printer.print_string(f" axis {self.dimension.value.data}")


def _joined(shapes: Sequence[Shape], axis: int, rules: ShapeRules) -> Shape:
    result, *others = shapes
    axis = counted_axis(axis, len(result))
    length = result[axis]
    for number, shape in enumerate(others, 1):
        alike = tuple(result[axis] if n == axis else size for n, size in enumerate(shape))
        result = rules.same_shape(result, alike, "operand 0", f"operand {number}")
        length = length + shape[axis]
    return (*result[:axis], length, *result[axis + 1 :])
