"""One place in memory for each tensor that an `scf.for` carries.

The first value, the body's argument, the value that it yields and the loop's result all share it.
Where that would overwrite something that is still needed, a copy is put in between.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdsl.dialects import scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ascend_dialect.ops.operators.base import Operator, stored_value
from ascend_dialect.passes.memory.views import insert_copy


class Storage:
    """Which tensors are the same bytes. Making one adds to `function` the copies that it needs."""

    def __init__(self, function: FuncOp, joined: Mapping[SSAValue, SSAValue]) -> None:
        """`joined` gives the concatenation of each tensor that is written as a part of one."""
        self._joined = joined
        self._first: dict[SSAValue, SSAValue] = {}
        for loop in [op for op in function.walk() if isinstance(op, scf.ForOp)]:
            self._share(loop)

    def of(self, tensor: SSAValue) -> SSAValue:
        """The first tensor to hold those bytes."""
        tensor = stored_value(tensor)
        while tensor in self._joined:
            tensor = self._joined[tensor]
        return self._first.get(tensor, tensor)

    def is_carried(self, tensor: SSAValue) -> bool:
        return stored_value(tensor) in self._first

    def _share(self, loop: scf.ForOp) -> None:
        body = loop.body.block
        end, arguments = body.last_op, body.args[1:]
        assert end is not None
        for position, first in enumerate(loop.iter_args, len(loop.operands) - len(arguments)):
            if not (_is_fresh(first, loop) and first.has_one_use()):
                _copy_operand(loop, position)
        # A value that moves to another's place is set aside before any place is overwritten.
        for position, (argument, value) in enumerate(zip(arguments, end.operands)):
            if value is not argument and stored_value(value) in arguments:
                _copy_operand(end, position)
        for position, (argument, value) in enumerate(zip(arguments, end.operands)):
            if value is not argument and not _can_replace(value, argument, end):
                _copy_operand(end, position)
        for first, *others in zip(loop.iter_args, arguments, end.operands, loop.results):
            self._first |= dict.fromkeys(others, first)


def _is_fresh(value: SSAValue, user: Operation) -> bool:
    """Whether an operator writes it anew each time that `user` is reached."""
    op = value.owner
    return isinstance(op, Operator) and not op.IS_VIEW and op.parent is user.parent


def _can_replace(value: SSAValue, argument: BlockArgument, end: Operation) -> bool:
    if not _is_fresh(value, end) or list(end.operands).count(value) > 1:
        return False
    writer, body = value.owner, argument.block
    assert isinstance(writer, Operator)
    readers = (body.find_ancestor_op_in_block(op) for op in _readers(argument))
    return all(op is not None and op.is_before_in_block(writer) for op in readers)


def _readers(tensor: SSAValue) -> Iterator[Operation]:
    for op in (use.operation for use in tensor.uses):
        yield op
        if isinstance(op, Operator) and op.IS_VIEW:
            yield from _readers(op.output)


def _copy_operand(op: Operation, position: int) -> None:
    op.operands[position] = insert_copy(op.operands[position], InsertPoint.before(op), op)
