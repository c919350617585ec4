"""Turning functions into Python, once, so that running an op costs no dispatch.

Control flow and arithmetic become Python's own. Every other op is emitted by a plug-in, usually as
a call of an object that was prepared for that op. Each generated function takes the `core` that
runs it, and keeps the indices of the enclosing loops in a tuple, for reports:

    scf.for %i = %c0 to %n step %c1 {        for v2 in range(0, v1, 1):
                                                 at3 = () + (v2,)
      ascend.data_copy %a, %x[%i] ...            g4(core, at3, v5, v0, v2)
    }

A function of several blocks becomes a `while True` around an `if label == N` for each.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.dialects import arith, cf, func, scf
from xdsl.ir import Block, Operation, SSAValue

from ascend_dialect.errors import CompileError, KernelError
from ascend_dialect.runtime.codegen.arithmetic import DIALECTS, alias_constant, emit_arith
from ascend_dialect.runtime.codegen.source import Source, Trap, tuple_of
from ascend_dialect.runtime.codegen.values import check_runnable

Plugin = Callable[["Compiler", Operation], bool]
"""Emits an op, or returns False if it is not one of its own. It may also take an `scf.for`."""

_FAULTS = Trap, ZeroDivisionError, RecursionError
_DEEPEST_LOOP = 12
"""Python refuses more than 20 nested loops, so deeper ones move to a function of their own."""


def _refuse_step(step: int) -> None:
    raise Trap("bounds", f"a loop's step must be positive, but it is {step}")


def _fail_assertion(op: cf.AssertOp) -> None:
    raise Trap("bounds", f"assertion failed: {op.msg.data[:200]!r}")


class Compiler:
    """One function of a verified module, with every function that it calls."""

    is_coroutine = False
    """Whether the entry function may `yield`. It is then run through `coroutine`."""

    def __init__(
        self,
        entry: func.FuncOp,
        functions: Mapping[str, func.FuncOp],
        plugins: Sequence[Plugin] = (),
        counts_steps: bool = False,
    ) -> None:
        self.source = Source()
        self.function = entry
        """The one being compiled."""
        self.core = "core"
        """An expression for the core that runs the op being compiled."""
        self.indices = "()"
        """An expression for the indices of the loops around it."""
        self._functions, self._plugins, self.counts_steps = functions, plugins, counts_steps
        self._depth = 0
        self._names = {entry: "entry"}
        self._pending = [entry]
        while self._pending:
            self._function(self._pending.pop())
        self._entry = self.source.load()["entry"]

    def __call__(self, core: object, *arguments: object) -> tuple[Any, ...]:
        try:
            return self._entry(core, *arguments)
        except _FAULTS as error:
            raise self._located(error) from None

    def coroutine(self, core: object, *arguments: object) -> Generator[Any]:
        try:
            yield from self._entry(core, *arguments)
        except _FAULTS as error:
            raise self._located(error) from None

    def _located(self, error: Exception) -> KernelError:
        op = self.source.op_at(error)
        if isinstance(error, Trap):
            return KernelError(error.kind, str(error), op, error.notes)
        is_division = isinstance(error, ZeroDivisionError)
        return KernelError(
            "bounds", "division by zero" if is_division else "calls nest too deeply", op
        )

    @property
    def _may_yield(self) -> bool:
        return self.is_coroutine and self._names[self.function] == "entry"

    def prepared(self, op: Operation, run: Callable[..., object], *arguments: str) -> None:
        """Emit `op` as `run(core, indices, *arguments)`."""
        self.source.define(op, self.source.call(run, self.core, self.indices, *arguments))

    def _function(self, function: func.FuncOp) -> None:
        source, self.function = self.source, function
        source.op = function
        for value in function.args:
            check_runnable(value.type, function)
        # Constants first: a block may stand above the one that defines a constant which it uses.
        for op in function.walk():
            if isinstance(op, arith.ConstantOp):
                alias_constant(source, op)
        parameters = ", ".join(["core", *source.names(function.args)])
        with source.suite(f"def {self._names[function]}({parameters})"):
            if self._may_yield:
                source.line("yield from ()")
            if len(function.body.blocks) == 1 and not _successors(function.body.block):
                return self.block(function.body.block)
            source.line("label = 0")
            with source.suite("while True"):
                for label, block in enumerate(function.body.blocks):
                    with source.suite(f"if label == {label}"):
                        self.block(block)

    def block(self, block: Block, yield_to: Sequence[SSAValue] = ()) -> None:
        source, outer = self.source, self.source.op
        if self.counts_steps:
            source.line(f"{self.core}.run.spend({len(block.ops) or 1})")
        for op in block.ops:
            source.op = op
            for value in op.results:
                check_runnable(value.type, op)
            if isinstance(op, scf.YieldOp):
                source.assign(yield_to, op.operands)
            else:
                self.operation(op)
        source.op = outer

    def operation(self, op: Operation) -> None:
        if not self._control(op) and not self._other(op):
            raise CompileError(f"cannot run '{op.name}'", op)

    def _other(self, op: Operation) -> bool:
        if op.dialect_name() in DIALECTS:
            return isinstance(op, arith.ConstantOp) or emit_arith(self.source, op)
        return any(plugin(self, op) for plugin in self._plugins)

    def _control(self, op: Operation) -> bool:
        source = self.source
        match op:
            case scf.ForOp():
                if not self._other(op):
                    self.loop(op, (op.lb, op.ub, op.step), op.iter_args)
            case scf.ParallelOp() if not op.results and len(op.lowerBound) == 1:
                self.loop(op, (op.lowerBound[0], op.upperBound[0], op.step[0]))
            case scf.ReduceOp() if not op.operands:
                pass
            case scf.WhileOp():
                with self._within_nesting_limit(op):
                    self._while(op)
            case scf.IfOp():
                self._if(op)
            case scf.ConditionOp() if isinstance(loop := op.parent_op(), scf.WhileOp):
                source.assign(loop.results, op.args)
                source.line(f"if not {source.name(op.condition)}: break")
            case func.ReturnOp():
                source.line(f"return {tuple_of(source.names(op.operands))}")
            case func.CallOp() if op.callee.string_value() in self._functions:
                self._call(op, self._functions[op.callee.string_value()])
            case cf.BranchOp() if op.parent_op() is self.function:
                self._jump(op.successor, op.arguments)
            case cf.ConditionalBranchOp() if op.parent_op() is self.function:
                with source.suite(f"if {source.name(op.cond)}"):
                    self._jump(op.then_block, op.then_arguments)
                self._jump(op.else_block, op.else_arguments)
            case cf.AssertOp():
                failure = source.call(_fail_assertion, source.bind(op))
                source.line(f"if not {source.name(op.arg)}: {failure}")
            case _:
                return False
        return True

    @contextmanager
    def _within_nesting_limit(self, op: Operation) -> Generator[None]:
        """Outline the loop into a closure if it would be nested too deeply."""
        source, depth = self.source, self._depth
        if depth < _DEEPEST_LOOP:
            self._depth += 1
            yield
        else:
            name, results, self._depth = source.fresh("f"), tuple_of(source.names(op.results)), 1
            with source.suite(f"def {name}()"):
                if self._may_yield:
                    source.line("yield from ()")
                yield
                source.line(f"return {results}")
            source.line(f"{results} = {'yield from ' * self._may_yield}{name}()")
        self._depth = depth

    def loop(
        self, op: Operation, bounds: Sequence[SSAValue], initial: Sequence[SSAValue] = ()
    ) -> None:
        """Emit `op` as a loop over `range(*bounds)` that carries values to its results."""
        source, body, outer = self.source, op.regions[0].block, self.indices
        start, stop, step, counter = source.names([*bounds, body.args[0]])
        with self._within_nesting_limit(op):
            if not (step.isdigit() and int(step)):
                refusal = source.call(_refuse_step, step)
                source.line(f"if {step} <= 0 and {start} < {stop}: {refusal}")
                step = f"{step} if {step} > 0 else 1"
            source.assign(body.args[1:], initial)
            with source.suite(f"for {counter} in range({start}, {stop}, {step})"):
                if any(inner.dialect_name() == "ascend" for inner in op.walk()):
                    self.indices = source.fresh("at")
                    source.line(f"{self.indices} = {outer} + ({counter},)")
                self.block(body, body.args[1:])
            self.indices = outer
            source.assign(op.results, body.args[1:])

    def _while(self, op: scf.WhileOp) -> None:
        source = self.source
        before, after = op.before_region.block, op.after_region.block
        source.assign(before.args, op.arguments)
        with source.suite("while True"):
            self.block(before)
            source.assign(after.args, op.results)
            self.block(after, before.args)

    def _if(self, op: scf.IfOp) -> None:
        headers = f"if {self.source.name(op.cond)}", "else"
        for header, region in zip(headers, op.regions):
            with self.source.suite(header):
                for block in region.blocks:
                    self.block(block, op.results)

    def _call(self, op: func.CallOp, callee: func.FuncOp) -> None:
        if any(inner.dialect_name() == "ascend" for inner in callee.walk()):
            note = "a host runs a kernel with ascend.launch"
            raise CompileError("cannot call a function that holds ascend ops", op, [note])
        if callee not in self._names:
            self._names[callee] = self.source.fresh("f")
            self._pending.append(callee)
        source = self.source
        arguments = ", ".join([self.core, *source.names(op.arguments)])
        source.line(f"{tuple_of(source.names(op.results))} = {self._names[callee]}({arguments})")

    def _jump(self, target: Block, arguments: Sequence[SSAValue]) -> None:
        self.source.assign(target.args, arguments)
        self.source.line(f"label = {self.function.body.get_block_index(target)}; continue")


def _successors(block: Block) -> Sequence[Block]:
    return () if block.last_op is None else block.last_op.successors


def compile_arithmetic(function: func.FuncOp) -> Callable[..., Sequence[int]]:
    """A function of straight-line arithmetic, such as a tiling function, as a Python function."""
    for op in function.body.walk():
        if op.successors or (op.regions and not isinstance(op, scf.IfOp)):
            raise CompileError("a tiling function cannot loop or jump", op)
    compiled = Compiler(function, {})
    return lambda *arguments: compiled(None, *arguments)
