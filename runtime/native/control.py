"""`scf` and `cf` within one function.

Long loops have safepoints, so that a signal or another block's fault can end them. A safepoint
subtracts the ops run since the last one from the thread's fuel, and calls the runtime when that is
spent. A loop with a small bound on its trip count has none, and its cost counts towards the loop
around it:

    scf.for %i = %c0 to %n {           unbounded: one safepoint, for about 64 * 10 ops
      scf.for %j = %c0 to %c64 {       bounded: none
        ... 9 ops ...
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import cf, func, scf
from xdsl.ir import Block, Operation, Region, SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import lower_bound, upper_bound
from ascend_dialect.errors import CompileError
from ascend_dialect.interface.loops_stage import FAULT
from ascend_dialect.runtime.native.scope import HANDLERS, Scope, Unit
from ascend_dialect.runtime.native.thread_pool import POLL, POLL_INTERVAL
from ascend_dialect.runtime.native.writer import (
    I1,
    I64,
    THREAD,
    Type,
    UnsupportedError,
    Value,
    Variable,
)


class ControlFlow(Scope):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.cost: int = 0
        """At most this many ops have run since the last poll."""
        self._tracer = Tracer()
        self._targets: dict[Block, tuple[str, list[Variable]]] = {}

    def translate(self, op: Operation) -> None:
        match op:
            case scf.ForOp():
                self._for(op)
            case scf.IfOp():
                self._if(op)
            case scf.WhileOp():
                self._while(op)
            case cf.BranchOp():
                self._go_to(op.successor, op.arguments)
            case cf.ConditionalBranchOp():
                self._conditional_branch(op)
            case cf.AssertOp():
                message = f"assertion failed: {op.msg.data[:200]!r}"
                self.trap_if(self.binary("xor", self.value(op.arg), 1), op, message)
            case _ if op.name in HANDLERS:
                result = HANDLERS[op.name](self, op)
                if isinstance(result, Value) and result.type != Type.of(op.results[0].type):
                    raise UnsupportedError("its result has the wrong type")
                if result is not None:
                    self.bound[op.results[0]] = result
            case _:
                raise UnsupportedError("")

    def ops(self, ops: Sequence[Operation]) -> None:
        for op in ops:
            self.cost += 1
            try:
                self.translate(op)
            except UnsupportedError as error:
                message = f"the native engine cannot run '{op.name}'"
                raise CompileError(f"{message}: {error}" if str(error) else message, op) from None

    def block(self, block: Block, arguments: Sequence[Value] = ()) -> list[Value]:
        """Translate the block of an `scf` op, and return what it yields."""
        self.bound.update(zip(block.args, arguments))
        *ops, last = block.ops
        self.ops(ops)
        return self.values(last.operands)

    def poll(self) -> None:
        address = self.thread_field("thread_fuel")
        fuel = self.binary("sub", self.load(I64, address), max(self.cost, 1))
        self.store(fuel, address)
        with self.when(self.compare("slt", fuel, 0), is_rare=True):
            self.fail_if(self.emit(I1, f"call i1 @{POLL}({THREAD})"))
        self.cost = 0

    def _variables(self, values: Sequence[SSAValue]) -> list[Variable]:
        return [self.variable(Type.of(value.type)) for value in values]

    def _bind(self, values: Sequence[SSAValue], variables: Sequence[Variable]) -> None:
        self.bound.update(zip(values, map(self.read, variables)))

    def require_positive(self, step: Value, op: Operation) -> None:
        if step.name != "1":
            shown = self.resize(step, I64)
            message = "the step of this loop is {}, but it must be positive"
            self.trap_if(self.compare("sle", step, 0), op, message, shown)

    def _for(self, op: scf.ForOp) -> None:
        start, stop, step, *initial = self.values(op.operands)
        counter, carried = self.variable(start.type), self._variables(op.results)
        self.assign([counter, *carried], [start, *initial])
        first, body, after = self.label(), self.label(), self.label()
        self.branch(self.compare("slt", start, stop), first, after)
        self.begin(first)
        self.require_positive(step, op)
        self.jump(body)
        self.begin(body)
        outer, self.cost = self.cost, 0
        i = self.read(counter)
        self.assign(carried, self.block(op.body.block, [i, *map(self.read, carried)]))
        lb, ub, by = map(self._tracer.trace, (op.lb, op.ub, op.step))
        cost = (self.cost + 1) * (max(upper_bound(ub - lb), 0) // max(lower_bound(by), 1) + 1)
        if cost > POLL_INTERVAL:
            self.poll()
            cost = 0
        self.cost = outer + cost
        following = self.binary("add", i, step)
        self.assign([counter], [following])
        if step.name == "1":
            self.branch(self.compare("slt", following, stop), body, after)
        else:
            # `following` may have overflowed.
            self.branch(self.compare("ugt", self.binary("sub", stop, i), step), body, after)
        self.begin(after)
        self._bind(op.results, carried)

    def _if(self, op: scf.IfOp) -> None:
        results, labels = self._variables(op.results), (self.label(), self.label())
        after = self.label()
        self.branch(self.value(op.cond), *labels, is_rare=_is_check(op))
        for label, region in zip(labels, op.regions):
            self.begin(label)
            self.assign(results, self.block(region.block) if region.blocks else [])
            self.jump(after)
        self.begin(after)
        self._bind(op.results, results)

    def _while(self, op: scf.WhileOp) -> None:
        carried = self._variables(op.arguments)
        self.assign(carried, self.values(op.arguments))
        test, body, after = self.label(), self.label(), self.label()
        self.jump(test)
        self.begin(test)
        goes_on, *passed = self.block(op.before_region.block, list(map(self.read, carried)))
        results = self._variables(op.results)
        self.assign(results, passed)
        self.branch(goes_on, body, after)
        self.begin(body)
        self.assign(carried, self.block(op.after_region.block, passed))
        self.poll()
        self.jump(test)
        self.begin(after)
        self._bind(op.results, results)

    def body(self, region: Region) -> None:
        """Translate the reachable blocks of a function, breadth first from its entry."""
        self.ops(list(region.blocks[0].ops))
        done = 0
        while done < len(self._targets):
            block, (label, variables) = list(self._targets.items())[done]
            done += 1
            self.begin(label)
            self._bind(block.args, variables)
            self.ops(list(block.ops))

    def _go_to(self, block: Block, arguments: Sequence[SSAValue]) -> None:
        if block.parent is None or block is block.parent.blocks[0]:
            raise UnsupportedError("it branches to an entry block")
        if block not in self._targets:
            self._targets[block] = self.label(), self._variables(block.args)
        label, variables = self._targets[block]
        self.assign(variables, self.values(arguments))
        self.poll()
        self.jump(label)

    def _conditional_branch(self, op: cf.ConditionalBranchOp) -> None:
        labels, cost = (self.label(), self.label()), self.cost
        self.branch(self.value(op.cond), *labels)
        for label, block, values in zip(
            labels, op.successors, (op.then_arguments, op.else_arguments)
        ):
            self.begin(label)
            self.cost = cost
            self._go_to(block, values)


def _is_check(op: scf.IfOp) -> bool:
    """Whether its `then` region reports a fault, and so is cold."""
    last = op.true_region.blocks[0].last_op if op.true_region.blocks else None
    call = None if last is None else last.prev_op
    return isinstance(call, func.CallOp) and call.callee.string_value() == FAULT
