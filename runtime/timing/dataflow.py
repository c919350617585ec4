"""Which values of a function can change its time, and which come from tensor data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from xdsl.dialects import func, scf
from xdsl.ir import Operation, SSAValue

from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.scalar import GetValueOp
from ascend_dialect.ops.instructions.sync import NumberedFlag
from ascend_dialect.ops.structure.launch import LaunchOp

Edges = Mapping[SSAValue, Sequence[SSAValue]]


class Dataflow:
    """Most arithmetic only finds places in on-chip buffers, and need not be evaluated."""

    def __init__(self, function: func.FuncOp) -> None:
        ops = list(function.walk())
        sources: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        users: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        for op in ops:
            for source, result in _flows(op):
                sources[result].append(source)
                users[source].append(result)
        self.relevant = _reached((value for op in ops for value in steering(op)), sources)
        self.from_data = _reached((op.result for op in ops if isinstance(op, GetValueOp)), users)
        self._sources = sources

    def inputs_of(self, loop: scf.ForOp) -> list[SSAValue]:
        """The values from outside that decide all that matters about a loop."""
        inside = list(loop.walk())
        defined = [value for op in inside for value in op.results]
        defined += [arg for op in inside for r in op.regions for b in r.blocks for arg in b.args]
        used = [value for op in inside for value in steering(op)]
        used += [x for value in defined if value in self.relevant for x in self._sources[value]]
        local = set(defined)
        return [value for value in dict.fromkeys(used) if value not in local]


def steering(op: Operation) -> list[SSAValue]:
    """The operands that decide what an op costs, or whether others run."""
    match op:
        case Instruction():
            used = [*op.integer_fields.values(), *_gm_operands(op)]
        case scf.ForOp():
            used = [op.lb, op.ub, op.step]
        case scf.IfOp() | scf.ConditionOp():
            used = [op.operands[0]]
        case NumberedFlag() | LaunchOp() | func.CallOp() | func.ReturnOp():
            used = list(op.operands)
        case _:
            used = []
    return [value for value in used if isinstance(value, SSAValue)]


def _gm_operands(op: Instruction) -> list[SSAValue | int]:
    places = zip(op.spaces, op.buffers, op.offsets)
    return [value for space, *values in places if space is Space.GM for value in values]


def _flows(op: Operation) -> Iterator[tuple[SSAValue, SSAValue]]:
    parent = op.parent_op()
    if isinstance(op, scf.ForOp):
        carried = op.body.block.args[1:]
        yield op.lb, op.body.block.args[0]
        yield from (*zip(op.iter_args, carried), *zip(carried, op.results))
    elif isinstance(op, scf.WhileOp):
        yield from zip(op.arguments, op.before_region.block.args)
        yield from zip(op.results, op.after_region.block.args)
    elif isinstance(op, scf.YieldOp) and isinstance(parent, scf.ForOp):
        yield from zip(op.operands, parent.body.block.args[1:])
    elif isinstance(op, scf.YieldOp) and isinstance(parent, scf.WhileOp):
        yield from zip(op.operands, parent.before_region.block.args)
    elif isinstance(op, scf.YieldOp) and parent is not None:
        yield from zip(op.operands, parent.results)
    elif isinstance(op, scf.ConditionOp) and parent is not None:
        yield from zip(op.args, parent.results)
    elif not isinstance(op, Instruction):
        yield from ((operand, result) for operand in op.operands for result in op.results)


def _reached(starts: Iterable[SSAValue], edges: Edges) -> set[SSAValue]:
    seen: set[SSAValue] = set()
    pending = list(starts)
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            pending += edges.get(value, ())
    return seen
