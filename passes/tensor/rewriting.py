"""What the passes that rewrite operators on tensors share."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ascend_dialect.interface.functions import (
    argument_names,
    functions_of,
    name_attributes,
    works_on_tensors,
    written_names,
)
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.operators.base import stored_value


def tensor_programs(module: ModuleOp) -> Iterator[tuple[FuncOp, TensorProgram]]:
    """The functions on tensors. Their results keep their names, whatever the caller rewrites."""
    for function in functions_of(module).values():
        if works_on_tensors(function):
            program = TensorProgram.of(function)
            yield function, program
            names = [spec.name for spec in program.signature.results]
            if [spec.name for spec in TensorProgram.of(function).signature.results] != names:
                written = written_names(function.res_attrs, len(names))
                function.res_attrs = name_attributes(w or name for w, name in zip(written, names))


def is_overwritten(value: SSAValue) -> bool:
    """Whether `value` is an input that is updated in place, and so cannot be read any later."""
    value = stored_value(value)
    function = value.owner.parent_op()
    if isinstance(value.owner, Operation) or not isinstance(function, FuncOp):
        return False
    name = dict(zip(function.args, argument_names(function)))[value]  # pyright: ignore[reportArgumentType]
    return name in written_names(function.res_attrs, len(function.function_type.outputs))
