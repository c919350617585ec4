"""What the passes that rewrite operators on tensors share."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from ascend_dialect.interface.functions import NAME, functions_of, works_on_tensors
from ascend_dialect.interface.roles import updated_arguments, with_entry
from ascend_dialect.interface.tensor_program import TensorProgram, result_names
from ascend_dialect.ops.operators.base import stored_value


def tensor_functions(module: ModuleOp, having: type[Operation] = Operation) -> Iterator[FuncOp]:
    """The functions on tensors that hold an op of the kind `having`.

    A result is named after its value. It keeps that name, whatever the caller rewrites.
    """
    for function in filter(works_on_tensors, functions_of(module).values()):
        if any(issubclass(kind, having) for kind in set(map(type, function.walk()))):
            names = result_names(function)
            yield function
            if result_names(function) != names:
                for position, name in enumerate(names):
                    added = {NAME: StringAttr(name)}
                    function.res_attrs = with_entry(function.res_attrs, len(names), position, added)


def tensor_programs(module: ModuleOp) -> Iterator[tuple[FuncOp, TensorProgram]]:
    """As `tensor_functions`, for a caller that needs shapes."""
    return ((function, TensorProgram.of(function)) for function in tensor_functions(module))


def is_overwritten(value: SSAValue) -> bool:
    """Whether `value` is an input that is updated in place, and so cannot be read any later."""
    value = stored_value(value)
    if not isinstance(value, BlockArgument):
        return False
    function = value.block.parent_op()
    return isinstance(function, FuncOp) and value.index in updated_arguments(function)
