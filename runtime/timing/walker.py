"""Executing a function's control flow on all lanes at once, without any tensor data.

Each op is compiled once to a closure over numbered registers. Running those gives `steps`, the
trace of activities that the rest of the model times. Two things keep long loops cheap:

Memoisation. A loop that touches no GM is walked once for each distinct tuple of its live-in
values, and its `Summary` is reused. All full tiles of a matmul share one, and an edge has its own.

Sampling. Once a loop has used up its share of the budget, the later half of its iterations so far
stands for the rest. With 1000 trips, a period of 2, and a budget that runs out after 12:

    0-5        walked, as the pipeline fills
    6-11       walked, and recorded as a `Sample` that also stands for the 986 from 12 to 997
    998-999    walked, as they hold the ragged edge and the pipeline's draining

The period is the number of iterations after which the buffers' copies and flags repeat.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import pairwise
from math import lcm
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects import arith, func, scf
from xdsl.ir import Block, Operation, Region, SSAValue

from ascend_dialect.errors import CompileError, KernelError
from ascend_dialect.ops.base import Mixed
from ascend_dialect.ops.instructions.sync import NumberedFlag
from ascend_dialect.ops.structure.buffers import MAX_COPIES, AllocOp
from ascend_dialect.ops.structure.debug import PrintOp
from ascend_dialect.runtime.codegen.arithmetic import DIALECTS
from ascend_dialect.runtime.codegen.values import constant_value
from ascend_dialect.runtime.timing.activities import Activity, Sample, Summarised, Summary
from ascend_dialect.runtime.timing.arithmetic import meaning_of
from ascend_dialect.runtime.timing.dataflow import Dataflow
from ascend_dialect.runtime.timing.lanes import (
    Lanes,
    Number,
    active,
    choose,
    fingerprint,
    narrow,
    split,
)
from ascend_dialect.runtime.timing.pipes import summarise

Action: TypeAlias = Callable[[Lanes], object]

DETAIL = 50_000
"""Roughly how many ops of a launch are followed before its loops are sampled."""
_FEWEST_ITERATIONS = 8
_LONGEST_WHILE = 20_000
_MOST_EFFORT = 3_000_000


class Walker:
    """Runs arithmetic, `scf` and calls. A subclass adds the ops of a host or of a kernel."""

    def __init__(
        self, function: func.FuncOp, functions: Mapping[str, func.FuncOp], detail: float = DETAIL
    ) -> None:
        self.function = function
        self.flow = Dataflow(function)
        self.registers: list[Any] = []
        self.steps: list[Activity] = []
        self.is_sampled = False
        self._functions = functions
        self._numbers: dict[Mixed, int] = {}
        self._period = _period_of(function)
        self._budget = self._detail = detail
        self._effort = 0

    def prepare_op(self, op: Operation) -> Action | None:
        if not isinstance(op, PrintOp):
            raise CompileError(f"cannot time '{op.name}'", op)

    def stays_on_chip(self, op: Operation) -> bool:
        """Whether `op` may be part of a memoised loop."""
        return False

    def limit_detail(self, share: float) -> None:
        self._budget = self._detail = self._detail * min(1, share)

    def stop_sampling(self) -> None:
        """Start afresh, to follow every iteration."""
        self._budget = self._detail = float("inf")
        self.steps, self.is_sampled, self._effort = [], False, 0

    def register(self, value: Mixed) -> int:
        if value not in self._numbers:
            self._numbers[value] = len(self.registers)
            self.registers.append(value if isinstance(value, int) else 0)
        return self._numbers[value]

    def bind(self, value: SSAValue, content: object) -> None:
        self.registers[self.register(value)] = content

    def reader(self, values: Sequence[Mixed]) -> Callable[[], list[Any]]:
        registers, numbers = self.registers, [self.register(value) for value in values]
        return lambda: [registers[number] for number in numbers]

    def _writer(self, values: Sequence[SSAValue]) -> Callable[[Sequence[Any]], None]:
        registers, numbers = self.registers, [self.register(value) for value in values]

        def write(contents: Sequence[Any]) -> None:
            for number, content in zip(numbers, contents):
                registers[number] = content

        return write

    def prepare_actions(self, block: Block) -> list[Action]:
        return [action for op in block.ops if (action := self._prepare(op)) is not None]

    def prepare(self, region: Region) -> Action:
        if len(region.blocks) > 1:
            raise CompileError("cannot time jumps between blocks; use scf", region.parent_op())
        actions = [action for block in region.blocks for action in self.prepare_actions(block)]

        def run(lanes: Lanes) -> None:
            self._effort += 1 + len(actions)
            if self._effort > _MOST_EFFORT:
                message = "the loops of this function are too many or too deeply nested to time"
                raise CompileError(message, self.function)
            for action in actions:
                action(lanes)

        return run

    def _prepare(self, op: Operation) -> Action | None:
        match op:
            case scf.ForOp():
                loop = self._for(op)
                return self._summarised(op, loop) if self._can_summarise(op) else loop
            case scf.IfOp():
                return self._if(op)
            case scf.WhileOp():
                return self._while(op)
            case scf.YieldOp() | scf.ConditionOp() | func.ReturnOp():
                return None
            case func.CallOp():
                return self._call(op)
            case _ if op.dialect_name() in DIALECTS:
                return None if self.flow.relevant.isdisjoint(op.results) else self._arithmetic(op)
            case _:
                return self.prepare_op(op)

    def _arithmetic(self, op: Operation) -> Action | None:
        if isinstance(op, arith.ConstantOp):
            return self.bind(op.result, constant_value(op))
        if (meaning := meaning_of(op)) is None:
            raise CompileError(f"cannot time '{op.name}'", op)
        registers, result = self.registers, self.register(op.results[0])
        if len(op.operands) != 2:
            read = self.reader(op.operands)
            return lambda _: registers.__setitem__(result, meaning(*read()))
        x, y = map(self.register, op.operands)
        return lambda _: registers.__setitem__(result, meaning(registers[x], registers[y]))

    def _call(self, op: func.CallOp) -> Action:
        others = dict(self._functions)
        callee = others.pop(op.callee.string_value(), None)
        if callee is None:
            raise CompileError("cannot time a recursive call, or one to a declaration", op)
        inner = Walker(callee, others)
        body, enter = inner.prepare(callee.body), inner._writer(callee.args)
        arguments, write = self.reader(op.arguments), self._writer(op.results)
        returned = inner.reader(_passed_on(callee.body))
        return lambda lanes: (enter(arguments()), body(lanes), write(returned()))

    def _kept(self, values: Sequence[SSAValue], by: Sequence[SSAValue]) -> list[SSAValue]:
        """Those of `values` whose counterpart in `by` can change the time."""
        return [value for value, judge in zip(values, by) if judge in self.flow.relevant]

    def _if(self, op: scf.IfOp) -> Action:
        registers, condition = self.registers, self.register(op.cond)
        write = self._writer(self._kept(op.results, op.results))
        branches = [
            (self.prepare(region), self.reader(self._kept(_passed_on(region), op.results)))
            for region in op.regions
        ]

        def run(lanes: Lanes) -> None:
            holds, outcomes = registers[condition], list[list[Any]]()
            for (body, read), is_taken in zip(branches, (holds, holds == 0)):
                for taken in narrow(lanes, is_taken):
                    body(taken)
                    outcomes.append(read())
            write(
                [choose(holds, *pair) for pair in zip(*outcomes)] if outcomes[1:] else outcomes[0]
            )

        return run

    def _while(self, op: scf.WhileOp) -> Action:
        before, after = self.prepare(op.before_region), self.prepare(op.after_region)
        enter, resume = (self._writer(region.block.args) for region in op.regions)
        tested, yielded = (self.reader(_passed_on(region)) for region in op.regions)
        initial, write = self.reader(op.arguments), self._writer(op.results)

        def run(lanes: Lanes) -> None:
            values, results = initial(), None
            for _ in range(_LONGEST_WHILE):
                enter(values)
                before(lanes)
                goes_on, *values = tested()
                results = _merged(lanes, values, results or values)
                if not (remaining := narrow(lanes, goes_on)):
                    return write(results)
                resume(values)
                after(lanes := remaining[0])
                values = yielded()
            note = "the model takes every value that a kernel reads from a buffer to be 1"
            raise CompileError(f"this loop does not end within {_LONGEST_WHILE} turns", op, [note])

        return run

    def _for(self, op: scf.ForOp) -> Action:
        registers, (counter, *carried) = self.registers, op.body.block.args
        body, bounds = self.prepare(op.body), self.reader([op.lb, op.ub, op.step])
        initial, yielded = (
            self.reader(self._kept(values, carried))
            for values in (op.iter_args, _passed_on(op.body))
        )
        enter, write = (self._writer(self._kept(vs, carried)) for vs in (carried, op.results))
        counter_register = self.register(counter)

        def run(lanes: Lanes) -> None:
            start, stop, step = bounds()
            if narrow(lanes, (step <= 0) & (start < stop)):
                raise KernelError("bounds", "the step of this loop is not positive", op)

            def iteration(number: int, lanes: Lanes, values: list[Any]) -> list[Any]:
                registers[counter_register] = start + number * step
                enter(values)
                body(lanes)
                return yielded()

            trips = -((start - stop) // choose(step > 0, step, 1))
            write(self.iterate(trips, lanes, initial(), iteration))

        return run

    def iterate(
        self,
        trips: Number,
        lanes: Lanes,
        values: list[Any],
        iteration: Callable[[int, Lanes, list[Any]], list[Any]],
    ) -> list[Any]:
        """Run a loop whose iter_args start as `values`, and return its results.

        With trip counts [3, 5, 5], iterations 0-2 run on all lanes and 3-4 on the last two. Each
        such stretch is sampled on its own.
        """
        budget, number, results = self._budget, 0, values
        stops = sorted({stop for stop in active(trips, lanes) if stop > 0})
        if stops:
            self._budget = budget / min(stops[-1], _FEWEST_ITERATIONS)
        for stop in stops:
            (running,) = narrow(lanes, trips >= stop)
            limit = self._effort + budget * (stop - number) / stops[-1]
            history: list[tuple[int, list[Any]]] = []
            while number < stop:
                history.append((len(self.steps), values))
                values = iteration(number, running, values)
                number += 1
                # The last iterations are always followed: they hold the edge and the drain.
                skipped = (stop - number - 2) // self._period * self._period
                if self._effort > limit and skipped > len(history) >= 2 * self._period:
                    window = history[-(len(history) // 2 // self._period * self._period) :]
                    first, more = window[0][0], skipped / len(window)
                    sample = Sample(self.steps[first:], running, more, budget == self._detail)
                    self.steps[first:], self.is_sampled = [sample], True
                    sequences = zip(*(earlier for _, earlier in window), values)
                    values = [_extrapolated(sequence, skipped) for sequence in sequences]
                    number += skipped
            results = _merged(running, values, results) if running is not lanes else values
        self._budget = budget
        return results

    def _can_summarise(self, loop: scf.ForOp) -> bool:
        inner = (op for op in loop.walk() if op.dialect_name() not in (*DIALECTS, "scf"))
        return self.stays_on_chip(loop) and all(map(self.stays_on_chip, inner))

    def _summarised(self, op: scf.ForOp, loop: Action) -> Action:
        inputs = self.flow.inputs_of(op)
        outputs = self._kept(op.results, op.results)
        read, restore = self.reader(inputs), self._writer(inputs)
        results, write = self.reader(outputs), self._writer(outputs)
        summaries: dict[tuple[int, ...], tuple[Summary, list[Any]]] = {}
        seen: dict[Hashable, tuple[list[Activity], list[Any]]] = {}

        def summary_for(key: tuple[int, ...]) -> tuple[Summary, list[Any]]:
            if key not in summaries:
                outer, self.steps = self.steps, []
                restore(key)
                loop(None)
                summaries[key], self.steps = (summarise(self.steps), results()), outer
            return summaries[key]

        def run(lanes: Lanes) -> None:
            values = read()
            if (found := seen.get(key := fingerprint(values, lanes))) is None:
                steps: list[Activity] = []
                merged: list[Any] = []
                for group_values, group in split(values, lanes):
                    summary, own = summary_for(group_values)
                    steps.append(Summarised(summary, group))
                    merged = _merged(group, own, merged or own)
                restore(values)
                found = seen[key] = steps, merged
            self.steps += found[0]
            write(found[1])

        return run


def _extrapolated(sequence: Sequence[Number], skipped: int) -> Number:
    """An iter_arg's value after `skipped` more iterations, from its values in the last few.

    An induction variable, such as 0, 4, 8, goes on by its step. Anything else, such as 0, 1, 0, is
    taken to be periodic, and whole periods are skipped.
    """
    changes = [later - earlier for earlier, later in pairwise(sequence)]
    is_steady = all(np.all(change == changes[0]) for change in changes)
    return sequence[-1] + changes[0] * skipped if is_steady else sequence[-1]


def _merged(lanes: Lanes, new: list[Any], old: list[Any]) -> list[Any]:
    return new if lanes is None else [choose(lanes, x, y) for x, y in zip(new, old)]


def _passed_on(region: Region) -> Sequence[SSAValue]:
    last = region.blocks[0].last_op if region.blocks else None
    return last.operands if isinstance(last, scf.YieldOp | scf.ConditionOp | func.ReturnOp) else ()


def _period_of(function: func.FuncOp) -> int:
    """After how many iterations every buffer's copies, and so their flags, come round again."""
    cycles = [2]
    for op in function.walk():
        if isinstance(op, AllocOp):
            cycles.append(op.copy_count)
        elif isinstance(op, arith.RemUIOp | arith.RemSIOp) and _picks_flag(op.result):
            divisor = op.rhs.owner
            cycles.append(constant_value(divisor) if isinstance(divisor, arith.ConstantOp) else 1)
    return lcm(*(cycle for cycle in cycles if 0 < cycle <= MAX_COPIES))


def _picks_flag(value: SSAValue) -> bool:
    return any(isinstance(use.operation, NumberedFlag) for use in value.uses)
