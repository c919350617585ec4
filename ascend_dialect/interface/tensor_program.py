"""A function on tensors: its operators, the shape of each value, and its signature."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from xdsl.dialects.builtin import TensorType
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.index import Index, ceil_div, minimum
from ascend_dialect.errors import CompileError, Location
from ascend_dialect.interface.functions import (
    NAME,
    argument_names,
    completed_names,
    written_names,
)
from ascend_dialect.interface.roles import IN_PLACE_SUFFIX, updated_arguments
from ascend_dialect.interface.signature import Signature, TensorSpec, size_symbol
from ascend_dialect.ops.attributes import check_type, element_of, layout_of, shape_of
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.shapes import Shape, ShapeRules


@dataclass(frozen=True)
class TensorProgram:
    """A function at the `ops` stage, with the shape of each value in terms of its size symbols."""

    operators: list[Operator]
    returned: Sequence[SSAValue]
    shapes: dict[SSAValue, Shape]
    signature: Signature

    @staticmethod
    def of(function: FuncOp) -> TensorProgram:
        operators, returned = _straight_line(function)
        numbers = count()
        shapes: dict[SSAValue, Shape] = {
            argument: tuple(
                size_symbol(next(numbers)) if n is None else n for n in shape_of(argument)
            )
            for argument in function.args
        }
        rules = ShapeRules()
        for op in operators:
            rules.location = Location.of(op)
            if any(isinstance(operand.owner, NonzeroOp) for operand in op.inputs):
                message = (
                    "the shape of an ascend.nonzero depends on the data, so it can only be returned"
                )
                raise CompileError(message, op)
            try:
                shapes |= zip(op.results, op.result_shapes([shapes[x] for x in op.inputs], rules))
            except VerifyException as error:
                raise CompileError(f"{op.name}: {error}", op) from None

        def spec(name: str, value: SSAValue) -> TensorSpec:
            is_data_dependent = isinstance(value.owner, NonzeroOp)
            return TensorSpec(
                name, element_of(value), shapes[value], layout_of(value), is_data_dependent
            )

        limits = _index_limits(operators, shapes)
        inputs = tuple(
            replace(spec(name, value), index_limit=limits.get(value))
            for name, value in zip(argument_names(function), function.args)
        )
        names = _result_names(function, operators, returned)
        results = tuple(
            replace(spec(name, value), in_place=updated)
            for name, value, updated in zip(names, returned, updated_arguments(function))
        )
        signature = Signature(inputs, results, tuple(rules.deferred))
        return TensorProgram(operators, returned, shapes, signature)


def _index_limits(
    operators: Sequence[Operator], shapes: dict[SSAValue, Shape]
) -> dict[SSAValue, Index]:
    """Bounds for the inputs that lead to a gather's index, so that random ones are in range.

    A row operator is taken to add its operands, and any other operator to move its first.
    """
    limits: dict[SSAValue, Index] = {}

    def narrow(value: SSAValue, limit: Index) -> None:
        limits[value] = minimum(limits.get(value, limit), limit)

    for op in reversed(operators):
        if isinstance(op, GatherOp):
            narrow(op.inputs[1], shapes[op.inputs[0]][0])
        sources = op.inputs if isinstance(op, RowOperator) else op.inputs[:1]
        for limit in [limits[result] for result in op.results if result in limits]:
            for source in sources:
                narrow(source, ceil_div(limit, len(sources)))
    return limits


def _straight_line(function: FuncOp) -> tuple[list[Operator], Sequence[SSAValue]]:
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
    for op in body:
        if not isinstance(op, Operator) or op.result is None:
            note = "a function on tensors may hold only ascend operators"
            raise CompileError(f"cannot lower or run '{op.name}'", op, [note])
    if not isinstance(last, ReturnOp):
        raise CompileError(f"cannot lower or run '{last.name}'", last)
    return [op for op in body if isinstance(op, Operator)], last.operands


def _result_names(
    function: FuncOp, operators: Sequence[Operator], returned: Sequence[SSAValue]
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
            _check_in_place(function, operators, name, inputs[name], value)
            hints[position] = name + IN_PLACE_SUFFIX
    result = completed_names(names, hints, list(inputs))
    if len({*result, *inputs}) < len(result) + len(inputs):
        raise CompileError(f"two results have the same {NAME}", function)
    return result


def _check_in_place(
    function: FuncOp, operators: Sequence[Operator], name: str, old: SSAValue, new: SSAValue
) -> None:
    op, problem = new.owner, f"input '{name}' is updated in place"
    if not isinstance(op, Operator) or old not in op.inputs or not op.may_overwrite(old, new):
        note = (
            "only an elementwise op on that input can do so; a result is in place "
            "if it is named like an input, or has ascend.in_place"
        )
        raise CompileError(problem, op if isinstance(op, Operator) else function, [note])
    later = operators[operators.index(op) + 1 :]
    for use in old.uses:
        user = use.operation
        if user in later or not isinstance(user, Operator) or user.IS_VIEW:
            raise CompileError(f"{problem}, but the old value is still needed here", user)
