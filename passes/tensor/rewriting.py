"""What the passes that rewrite operators on tensors share."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, SSAValue

from ascend_dialect.interface.functions import NAME, functions_of, works_on_tensors
from ascend_dialect.interface.roles import updated_arguments, with_entry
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
                for position, name in enumerate(names):
                    added = {NAME: StringAttr(name)}
                    function.res_attrs = with_entry(function.res_attrs, len(names), position, added)


def is_overwritten(value: SSAValue) -> bool:
    """Whether `value` is an input that is updated in place, and so cannot be read any later."""
    value = stored_value(value)
    if not isinstance(value, BlockArgument):
        return False
    function = value.block.parent_op()
    return isinstance(function, FuncOp) and value.index in updated_arguments(function)
