"""The rules of `scf` and `cf` that MLIR checks and xDSL does not.

Whatever passes values on, be it an op's entry, a terminator or a branch, must give the types that
their receiver has. The passes, both engines and the timing model rely on that.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import cf, scf
from xdsl.ir import Block, Operation, SSAValue

from ascend_dialect.errors import CompileError


def verify_control_flow(op: Operation) -> None:
    """For an op that has passed its own verifier."""
    match op:
        case scf.IfOp():
            _verify_if(op)
        case scf.ForOp():
            _require_types(op, op.iter_args, op.results, "it returns")
        case scf.WhileOp():
            _verify_while(op)
        case cf.BranchOp():
            _require_types(op, op.arguments, op.successor.args, "its target takes")
        case cf.ConditionalBranchOp():
            _require_types(op, op.then_arguments, op.then_block.args, "its first target takes")
            _require_types(op, op.else_arguments, op.else_block.args, "its second target takes")
        case _:
            pass


def _verify_if(op: scf.IfOp) -> None:
    for name, region in (("then", op.true_region), ("else", op.false_region)):
        if not region.blocks and not op.results:
            continue
        if not region.blocks:
            raise CompileError(f"scf.if has results, so its {name} region cannot be empty", op)
        if region.block.args:
            raise CompileError(f"the {name} region of scf.if cannot take arguments", op)
        end = _terminator(op, region.block, scf.YieldOp, f"{name} region")
        _require_types(end, end.operands, op.results, "the scf.if returns")


def _verify_while(op: scf.WhileOp) -> None:
    before, after = op.before_region.block, op.after_region.block
    condition = _terminator(op, before, scf.ConditionOp, "first region")
    end = _terminator(op, after, scf.YieldOp, "second region")
    _require_types(op, op.arguments, before.args, "its first region takes")
    _require_types(condition, condition.operands[1:], op.results, "the scf.while returns")
    _require_types(condition, condition.operands[1:], after.args, "the second region takes")
    _require_types(end, end.operands, before.args, "the first region takes")


def _terminator(op: Operation, block: Block, kind: type[Operation], name: str) -> Operation:
    if not isinstance(end := block.last_op, kind):
        raise CompileError(f"the {name} of {op.name} must end in {kind.name}", op)
    return end


def _require_types(
    op: Operation, given: Sequence[SSAValue], receivers: Sequence[SSAValue], what: str
) -> None:
    if [value.type for value in given] != [value.type for value in receivers]:
        raise CompileError(f"{op.name} passes {_types(given)}, but {what} {_types(receivers)}", op)


def _types(values: Sequence[SSAValue]) -> str:
    return f"({', '.join(str(value.type) for value in values)})"
