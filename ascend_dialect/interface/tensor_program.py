"""A function on tensors: its operators, the shape of each value, and its signature."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from xdsl.dialects import arith, cf, scf
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ascend_dialect.core.index import Index, ceil_div, less, maximum, minimum
from ascend_dialect.core.layout import ND
from ascend_dialect.errors import CompileError, Location
from ascend_dialect.interface.functions import (
    NAME,
    argument_names,
    completed_names,
    written_names,
)
from ascend_dialect.interface.index_values import IndexValues
from ascend_dialect.interface.records import size_symbol
from ascend_dialect.interface.roles import IN_PLACE_SUFFIX, updated_arguments
from ascend_dialect.interface.signature import Signature, TensorSpec
from ascend_dialect.ops.attributes import check_type, element_of, layout_of, shape_of
from ascend_dialect.ops.base import require
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.operators.grouped import GroupedMmadOp
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.operators.views import ConcatOp
from ascend_dialect.ops.shapes import Shape, ShapeRules
from ascend_dialect.ops.structure.host import CallKernelOp

_SOURCES = ("arith.constant", "tensor.empty")
_WHAT_RUNS = "a function on tensors may hold operators, constants, calls and scf.for"


@dataclass(frozen=True)
class TensorProgram:
    """A function at the `ops` stage, with the shape of each value in terms of its size symbols."""

    steps: list[Operation]
    """What makes tensors, in order: operators, constants, `tensor.empty` and calls of kernels,
    with any assertions. The steps of a loop lie between its `scf.for` and its `scf.yield`."""
    returned: Sequence[SSAValue]
    shapes: dict[SSAValue, Shape]
    indices: IndexValues
    signature: Signature

    @property
    def operators(self) -> list[Operator]:
        return [op for op in self.steps if isinstance(op, Operator)]

    def trips(self, loop: scf.ForOp) -> Index:
        start, stop, step = map(self.indices.size, (loop.lb, loop.ub, loop.step))
        return ceil_div(maximum(stop - start, 0), maximum(step, 1))

    @staticmethod
    def of(function: FuncOp) -> TensorProgram:
        steps, returned = _steps_and_results(function)
        numbers = count()
        shapes: dict[SSAValue, Shape] = {
            argument: tuple(
                size_symbol(next(numbers)) if n is None else n for n in shape_of(argument)
            )
            for argument in function.args
        }
        rules, indices = ShapeRules(), IndexValues(shapes)
        for op in steps:
            rules.location = Location.of(op)
            try:
                shapes |= _shapes_from(op, shapes, indices, rules)
            except VerifyException as error:
                raise CompileError(f"{op.name}: {error}", op) from None
        operators = [op for op in steps if isinstance(op, Operator)]

        def spec(name: str, value: SSAValue) -> TensorSpec:
            is_data_dependent = isinstance(value.owner, NonzeroOp)
            return TensorSpec(
                name, element_of(value), shapes[value], layout_of(value), is_data_dependent
            )

        limits = _index_limits(operators, shapes)
        rows = {
            op.ends: shapes[op.inputs[0]][0] for op in operators if isinstance(op, GroupedMmadOp)
        }
        inputs = tuple(
            replace(spec(name, value), index_limit=limits.get(value), grouped_rows=rows.get(value))
            for name, value in zip(argument_names(function), function.args)
        )
        names = _result_names(function, steps, returned)
        results = tuple(
            replace(spec(name, value), in_place=updated)
            for name, value, updated in zip(names, returned, updated_arguments(function))
        )
        signature = Signature(inputs, results, tuple(rules.deferred))
        return TensorProgram(steps, returned, shapes, indices, signature)


def result_names(function: FuncOp) -> list[str]:
    """Those in its signature, found without inferring any shape."""
    return _result_names(function, *_steps_and_results(function))


def _shapes_from(
    op: Operation, shapes: dict[SSAValue, Shape], indices: IndexValues, rules: ShapeRules
) -> Iterable[tuple[SSAValue, Shape]]:
    """Of the tensors that a step defines. A loop keeps the shape of each that it carries."""
    if isinstance(op, Operator):
        return zip(op.results, op.result_shapes([shapes[x] for x in op.inputs], rules))
    if isinstance(op, scf.ForOp):
        *_, step = map(indices.size, (op.lb, op.ub, op.step))
        rules.require(less(0, step), "the step must be above 0, but it is {}", step)
        require(op.body.block.args[0].first_use is None, "this loop reads its counter")
        return zip((*op.body.block.args[1:], *op.results), [shapes[x] for x in op.iter_args] * 2)
    if isinstance(op, cf.AssertOp):
        rules.require(indices.size(op.arg), op.msg.data)
    if isinstance(op, scf.YieldOp):
        assert op.parent is not None
        for old, new in zip(op.parent.args[1:], op.operands):
            rules.same_shape(shapes[old], shapes[new], "what a trip takes", "what it yields")
        return ()
    for result in op.results:
        check_type(result)
    if isinstance(op, CallKernelOp):
        for size in op.sizes:
            indices.size(size)
        return zip(op.results, indices.filled_shapes(op.results, op.shape, rules))
    if isinstance(op, arith.ConstantOp):
        require(isa(op.value, DenseIntOrFPElementsAttr), "its elements must be written as `dense`")
        require(layout_of(op.result) == ND, "a constant must be ND; convert its layout afterwards")
    return zip(op.results, indices.filled_shapes(op.results, op.operands, rules))


def _index_limits(
    operators: Sequence[Operator], shapes: dict[SSAValue, Shape]
) -> dict[SSAValue, Index]:
    """Bounds for the inputs that lead to a gather's index, so that random ones are in range.

    A row operator or a concatenation is taken to add its operands,
    and any other operator to move its first.
    """
    limits: dict[SSAValue, Index] = {}

    def narrow(value: SSAValue, limit: Index) -> None:
        limits[value] = minimum(limits.get(value, limit), limit)

    for op in reversed(operators):
        if isinstance(op, GatherOp):
            narrow(op.inputs[1], shapes[op.inputs[0]][op.axis])
        sources = op.inputs if isinstance(op, RowOperator | ConcatOp) else op.inputs[:1]
        for limit in [limits[result] for result in op.results if result in limits]:
            for source in sources:
                narrow(source, ceil_div(limit, len(sources)))
    return limits


def _steps_and_results(function: FuncOp) -> tuple[list[Operation], Sequence[SSAValue]]:
    name = function.sym_name.data
    if len(function.body.blocks) != 1:
        raise CompileError(f"@{name} works on tensors, so it must have one block", function)
    for argument in function.args:
        try:
            if not isinstance(argument.type, TensorType):
                raise VerifyException(f"expected a ranked tensor, but got {argument.type}")
            check_type(argument)
        except VerifyException as error:
            raise CompileError(f"argument {argument.index} of @{name}: {error}", function) from None
    *body, last = function.body.block.ops
    steps = list(_steps(body))
    if not isinstance(last, ReturnOp):
        raise CompileError(f"cannot lower or run '{last.name}'", last)
    _require_tensors(last.operands, last, f"@{name} works on tensors, so it cannot return")
    return steps, last.operands


def _steps(ops: Iterable[Operation]) -> Iterator[Operation]:
    for op in ops:
        if isinstance(op, NonzeroOp):
            _require_only_returned(op)
        makes_tensors = any(isinstance(result.type, TensorType) for result in op.results)
        if makes_tensors and (isinstance(op, Operator) or op.name in _SOURCES):
            yield op
        elif isinstance(op, scf.ForOp):
            _require_tensors(op.results, op, "a loop around operators cannot carry")
            yield op
            yield from _steps(op.body.block.ops)
        elif isinstance(op, scf.YieldOp | cf.AssertOp | CallKernelOp):
            yield op
        elif makes_tensors or not (op.dialect_name() == "arith" or op.name == "tensor.dim"):
            raise CompileError(f"cannot lower or run '{op.name}'", op, [_WHAT_RUNS])


def _require_only_returned(op: NonzeroOp) -> None:
    for use in (use for result in op.results for use in result.uses):
        if not isinstance(use.operation, ReturnOp):
            message = "the shape of an ascend.nonzero depends on the data"
            raise CompileError(f"{message}, so it can only be returned", use.operation)


def _require_tensors(values: Iterable[SSAValue], op: Operation, complaint: str) -> None:
    for value in values:
        if not isinstance(value.type, TensorType):
            raise CompileError(f"{complaint} {value.type}", op)


def _result_names(
    function: FuncOp, steps: Sequence[Operation], returned: Sequence[SSAValue]
) -> list[str]:
    """Unless it has a name of its own, a result that updates `NAME` is called `NAME_ref`."""
    inputs = dict(zip(argument_names(function), function.args))
    if len(inputs) < len(function.args):
        raise CompileError(f"two arguments have the same {NAME}", function)
    names = written_names(function.res_attrs, len(returned))
    hints = [value.name_hint or "result" for value in returned]
    for position, (updated, value) in enumerate(zip(updated_arguments(function), returned)):
        if updated is not None:
            name = list(inputs)[updated]
            _check_in_place(function, steps, name, inputs[name], value)
            hints[position] = name + IN_PLACE_SUFFIX
    result = completed_names(names, hints, list(inputs))
    if len({*result, *inputs}) < len(result) + len(inputs):
        raise CompileError(f"two results have the same {NAME}", function)
    return result


def _check_in_place(
    function: FuncOp, steps: Sequence[Operation], name: str, old: SSAValue, new: SSAValue
) -> None:
    op, problem = new.owner, f"input '{name}' is updated in place"
    if not isinstance(op, Operator) or old not in op.inputs or not op.may_overwrite(old, new):
        note = (
            "only an elementwise op on that input can do so; a result is in place "
            "if it is named like an input, or has ascend.in_place"
        )
        raise CompileError(problem, op if isinstance(op, Operator) else function, [note])
    later = steps[steps.index(op) + 1 :]
    for use in old.uses:
        user = use.operation
        is_view = isinstance(user, Operator) and user.IS_VIEW
        if user in later or isinstance(user, ReturnOp) or is_view:
            raise CompileError(f"{problem}, but the old value is still needed here", user)
