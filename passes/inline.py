"""Making each function on tensors stand alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.errors import CompileError
from ascend_dialect.interface.contract import KERNEL
from ascend_dialect.interface.functions import functions_of, is_public, works_on_tensors
from ascend_dialect.interface.index_values import IndexValues
from ascend_dialect.limits import MAX_INLINED_OPS


@dataclass(frozen=True)
class InlinePass(ModulePass):
    """Replace each `func.call` in a function on tensors by the callee's body, so that fusion sees
    across it. A private function goes once its calls have.

    An `scf.for` whose body reads its counter is unrolled. Any other stays a loop on the host.
    """

    name = "ascend-inline"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _require_functions(op)
        functions = functions_of(op)
        callees = _callees(functions)
        sizes: dict[FuncOp, int] = {}
        for function in _callees_first(callees):
            sizes[function] = sum(1 for _ in function.walk())
            for call, callee in zip(_calls_in(function), callees[function]):
                sizes[function] += sizes[callee]
                _require_room(call, sizes[function])
                _replace(call, _copied(callee.body.block, call.arguments, call))
        for function in filter(works_on_tensors, functions.values()):
            # From the outside in, as an inner loop's bounds may follow from an outer counter.
            while loops := list(_outermost_to_unroll(function)):
                _require_room(loops[0], _unrolled_size(function))
                for loop in loops:
                    _unroll(loop)
        for callee in {callee for each in callees.values() for callee in each}:
            if works_on_tensors(callee) and not is_public(callee):
                Rewriter.erase_op(callee)


def _require_functions(module: ModuleOp) -> None:
    for op in module.ops:
        if any(isinstance(value.type, TensorType) for value in (*op.operands, *op.results)):
            note = "ops belong in a func.func, which takes their inputs and returns their results"
            raise CompileError(f"'{op.name}' is outside any function", op, [note])


def _calls_in(function: FuncOp) -> list[CallOp]:
    return [op for op in function.walk() if isinstance(op, CallOp)]


def _callees(functions: dict[str, FuncOp]) -> dict[FuncOp, list[FuncOp]]:
    """Of each function on tensors, and of each function that those reach."""
    callees: dict[FuncOp, list[FuncOp]] = {}
    pending = list(filter(works_on_tensors, functions.values()))
    while pending:
        if (function := pending.pop()) not in callees:
            callees[function] = [_callee(call, functions) for call in _calls_in(function)]
            pending += callees[function]
    return callees


def _callee(call: CallOp, functions: dict[str, FuncOp]) -> FuncOp:
    name = call.callee.string_value()
    if name not in functions:
        raise CompileError(f"@{name} has no body, so it cannot be called", call)
    if KERNEL in functions[name].attributes:
        raise CompileError(f"@{name} is a kernel; call it with ascend.call_kernel", call)
    if len(functions[name].body.blocks) != 1:
        raise CompileError(f"@{name} must have one block to be called on tensors", call)
    return functions[name]


def _callees_first(callees: dict[FuncOp, list[FuncOp]]) -> list[FuncOp]:
    try:
        return list(TopologicalSorter(callees).static_order())
    except CycleError as error:
        function: FuncOp = error.args[1][0]
        raise CompileError(f"@{function.sym_name.data} would call itself", function) from None


def _require_room(op: Operation, ops: int) -> None:
    if ops > MAX_INLINED_OPS:
        message = f"written out, this {op.name} takes its function over {MAX_INLINED_OPS} ops"
        raise CompileError(message, op)


def _copied(body: Block, arguments: Sequence[SSAValue], anchor: Operation) -> list[SSAValue]:
    """Insert a copy of `body` before `anchor`, and return what it yields."""
    values: dict[SSAValue, SSAValue] = dict(zip(body.args, arguments, strict=True))
    *ops, end = body.ops
    Rewriter.insert_op([op.clone(values) for op in ops], InsertPoint.before(anchor))
    return [values.get(value, value) for value in end.operands]


def _replace(op: Operation, values: Sequence[SSAValue]) -> None:
    for old, new in zip(op.results, values, strict=True):
        # A result of the function is called after its value.
        if isinstance(new.owner, Operation) and new not in op.operands:
            new.name_hint = old.name_hint
        old.replace_all_uses_with(new)
    Rewriter.erase_op(op)


def _children(op: Operation) -> Iterator[Operation]:
    return (child for region in op.regions for block in region.blocks for child in block.ops)


def _reads_counter(loop: scf.ForOp) -> bool:
    return loop.body.block.args[0].first_use is not None


def _outermost_to_unroll(op: Operation) -> Iterator[scf.ForOp]:
    for child in _children(op):
        if isinstance(child, scf.ForOp) and _reads_counter(child):
            yield child
        else:
            yield from _outermost_to_unroll(child)


def _positions(loop: scf.ForOp) -> range | None:
    start, stop, step = map(IndexValues().constant, (loop.lb, loop.ub, loop.step))
    if start is None or stop is None or step is None or step < 1:
        return None
    return range(start, stop, step)


def _unrolled_size(op: Operation) -> int:
    size = 1 + sum(map(_unrolled_size, _children(op)))
    if isinstance(op, scf.ForOp) and _reads_counter(op) and (trips := _positions(op)):
        return size * len(trips[: MAX_INLINED_OPS + 1])
    return size


def _unroll(loop: scf.ForOp) -> None:
    if (positions := _positions(loop)) is None:
        message = "a loop on tensors that reads its counter needs constant bounds"
        raise CompileError(f"{message}, and a step above 0", loop)
    carried = list(loop.iter_args)
    for position in positions:
        counter = arith.ConstantOp.from_int_and_width(position, loop.lb.type)  # pyright: ignore[reportArgumentType]
        counter.location = loop.location
        Rewriter.insert_op(counter, InsertPoint.before(loop))
        carried = _copied(loop.body.block, [counter.result, *carried], loop)
    _replace(loop, carried)
