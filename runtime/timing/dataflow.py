"""Which values of a function can change its time, and which come from tensor data.

The model evaluates only the backward slice of the operands that steer execution: loop bounds,
conditions, instructions' fields, flag ids and addresses in GM and UB. The rest is skipped:

    %at = arith.muli %i, %c256          evaluated: an address in GM decides L2 hits
    %slot = arith.remui %i, %c2         skipped: every place in L1 costs the same
    %tile = ascend.slot %buffer[%slot]
    ascend.data_copy %tile, %x[%at] blocks = %n
"""

from __future__ import annotations

from collections.abc import Container

from xdsl.dialects import func, scf
from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.dataflow import ValueGraph
from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sync import NumberedFlag
from ascend_dialect.ops.structure.launch import LaunchOp
from ascend_dialect.runtime.timing.costs import banked_operands
from ascend_dialect.runtime.timing.unit_flags import may_hand_over


class Dataflow:
    def __init__(self, function: func.FuncOp, predicted: Container[Operation] = ()) -> None:
        """What `predicted` read does not count as data."""
        ops = list(function.walk())
        # The model has no data, so what an instruction reads does not depend on its address.
        self._graph = ValueGraph(op for op in ops if not isinstance(op, Instruction))
        self.relevant = self._graph.backward_slice(value for op in ops for value in steering(op))
        """The values that can change the function's time."""
        reads = (op for op in ops if isinstance(op, Instruction) and op not in predicted)
        loaded = (result for op in reads for result in op.results)
        self.from_data = self._graph.forward_slice(loaded)
        """The values that depend on tensor data."""

    def inputs_of(self, loop: scf.ForOp) -> list[SSAValue]:
        """The relevant live-in values of a loop. Runs that agree on these take the same time."""
        inside = list(loop.walk())
        defined = [value for op in inside for value in op.results]
        defined += [arg for op in inside for r in op.regions for b in r.blocks for arg in b.args]
        used = [value for op in inside for value in steering(op)]
        used += [
            x for value in defined if value in self.relevant for x in self._graph.sources(value)
        ]
        local = set(defined)
        return [value for value in dict.fromkeys(used) if value not in local]


def steering(op: Operation) -> list[SSAValue]:
    """The operands that decide what an op costs, or whether others run."""
    match op:
        case Instruction():
            used = [*op.integer_fields.values(), *_placed_operands(op)]
        case scf.ForOp():
            used = [op.lb, op.ub, op.step]
        case scf.IfOp() | scf.ConditionOp():
            used = [op.operands[0]]
        case NumberedFlag() | LaunchOp() | func.CallOp() | func.ReturnOp():
            used = list(op.operands)
        case _:
            used = []
    return [value for value in used if isinstance(value, SSAValue)]


def _placed_operands(op: Instruction) -> list[SSAValue | int]:
    """Those whose addresses can change its time."""
    timed = (Space.GM, Space.L0C) if may_hand_over(op) else (Space.GM,)
    sides = [*banked_operands(op), *(n for n, space in enumerate(op.spaces) if space in timed)]
    return [value for side in sides for value in (op.buffers[side], op.offsets[side])]
