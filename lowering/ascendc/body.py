"""The statements of a function: its scalars, loops and branches.

A value gets a variable if the IR names it, or if it is long or used again. Any other is written
where it is used. A counter that passes through nested loops stays one variable.
"""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from ascend_dialect.lowering.ascendc.analysis import Liveness, Signs, yielded
from ascend_dialect.lowering.ascendc.arithmetic import Arithmetic
from ascend_dialect.lowering.ascendc.cpp import Code, Names, Source, integer, unary
from ascend_dialect.lowering.ascendc.elements import scalar_type_of
from ascend_dialect.lowering.ascendc.helpers import Helpers
from ascend_dialect.lowering.ascendc.naming import Naming
from ascend_dialect.lowering.ascendc.refusal import refuse
from ascend_dialect.ops.base import Mixed
from ascend_dialect.ops.instructions.sync import NumberedFlag

_LONGEST_ONCE = 64
"""In characters, of an expression that is used once and gets no variable."""
_AS_SHORT_AS_A_NAME = re.compile(r"\w+ [-+*] \d+")


class BodyWriter:
    def __init__(
        self, function: FuncOp, live: Liveness, out: Source, names: Names, helpers: Helpers
    ) -> None:
        if len(function.body.blocks) > 1:
            refuse(function, "a function of several blocks", "use scf for control flow")
        self.function, self.live, self.out, self.names = function, live, out, names
        self.helpers, self.signs = helpers, Signs(function)
        self.codes: dict[SSAValue, Code] = {}
        self.arithmetic = Arithmetic(self.signs, helpers)
        self._naming = Naming(live.users, self.codes)
        self._counters: list[str] = []
        """Of the loops that are open."""
        self._order = {op: number for number, op in enumerate(function.walk())}

    def code(self, value: Mixed) -> Code:
        return integer(value) if isinstance(value, int) else self.codes[value]

    def is_live(self, value: SSAValue) -> bool:
        return value in self.live.users

    def fresh(self, *hints: str) -> str:
        """A name that an outer loop has taken gains the name of this loop."""
        return self.names.fresh(*hints, *(f"{loop}_{hints[0]}" for loop in self._counters[-1:]))

    @contextmanager
    def scope(self, head: str) -> Generator[None]:
        with self.out.block(head), self.names.scope():
            yield

    def write_block(self, block: Block) -> None:
        for op in block.ops:
            if op in self.live.ops and not op.has_trait(IsTerminator):
                self.write_op(op)

    def write_op(self, op: Operation) -> None:
        match op:
            case scf.ForOp():
                self._for(op)
            case scf.ParallelOp() if not op.results:
                self._parallel(op)
            case scf.WhileOp():
                self._while(op)
            case scf.IfOp():
                self._if(op)
            case _ if op.dialect_name() in ("arith", "math") and len(op.results) == 1:
                if isinstance(op.results[0].type, MemRefType):
                    refuse(op, "a buffer that is chosen at run time", "use ascend.slot")
                code = self.arithmetic.expression(op, list(map(self.code, op.operands)))
                if isinstance(op, arith.ConstantOp):
                    self.codes[op.result] = code
                else:
                    self.define(op.results[0], code)
            case _:
                refuse(op, op.name)

    def define(self, value: SSAValue, code: Code) -> None:
        """Make `code` stand for `value`, through a variable if that reads better."""
        users, is_unnamed = self.live.users[value], value.name_hint is None
        if _AS_SHORT_AS_A_NAME.fullmatch(code.text):
            is_inline = is_unnamed or all(isinstance(user, NumberedFlag) for user in users)
        else:
            is_inline = is_unnamed and len(users) == 1 and len(code.text) <= _LONGEST_ONCE
        if code.is_simple or is_inline:
            self.codes[value] = code
        else:
            self.bind(value, code)

    def bind(self, value: SSAValue, code: Code) -> None:
        name = self.fresh(*self._naming.hints(value))
        self.out.line(f"const {(type := scalar_type_of(value))} {name} = {code};")
        self.codes[value] = Code(name, is_narrow=type != "int64_t")

    def _variable(self, value: SSAValue, initial: Code | None = None) -> Code:
        hints, type = self._naming.hints(value), scalar_type_of(value)
        name = self.fresh(*hints, f"current_{hints[0]}")
        self.out.line(f"{type} {name}{'' if initial is None else f' = {initial}'};")
        return Code(name, reads=frozenset([name]), is_narrow=type != "int64_t")

    def _assign(self, targets: Iterable[SSAValue], sources: Iterable[SSAValue]) -> None:
        """All at once, as a yield does."""
        assigned: set[str] = set()
        statements: list[str] = []
        for target, source in zip(targets, sources):
            if target not in self.codes or self.codes[target].text == self.code(source).text:
                continue
            name, code = self.codes[target].text, self.code(source)
            if code.reads & assigned:
                saved = self.names.fresh(f"next_{name}")
                self.out.line(f"const {scalar_type_of(target)} {saved} = {code};")
                code = Code(saved)
            assigned.add(name)
            statements.append(f"{name} = {code};")
        for statement in statements:
            self.out.line(statement)

    def _may_reuse(self, initial: SSAValue, loop: scf.ForOp) -> bool:
        """Whether `initial` is a variable whose present value only the loop's start needs."""
        code, owner = self.codes[initial], initial.owner
        block = owner if isinstance(owner, Block) else owner.parent_block()
        is_merged = isinstance(owner, scf.ForOp | scf.IfOp) or (
            isinstance(owner, Block) and isinstance(owner.parent_op(), scf.ForOp)
        )
        if code.text not in code.reads or not is_merged or block is not loop.parent_block():
            return False
        readers = (value for value, other in self.codes.items() if code.text in other.reads)
        uses = (use for value in readers for use in value.uses)
        return sum(self._order[use.operation] >= self._order[loop] for use in uses) == 1

    @contextmanager
    def _loop(
        self, counter: SSAValue, low: SSAValue, high: SSAValue, step: SSAValue
    ) -> Generator[None]:
        with self.names.scope():
            hints = "ijk" if counter.name_hint is None else [counter.name_hint]
            name, type = self.fresh(*hints), scalar_type_of(counter)
            self.codes[counter] = Code(name, is_narrow=type != "int64_t")
            advance = f"++{name}" if self.code(step).text == "1" else f"{name} += {self.code(step)}"
            end = self.code(high).within(Code.SUM)
            self._counters.append(name)
            with self.scope(f"for ({type} {name} = {self.code(low)}; {name} < {end}; {advance})"):
                yield
            self._counters.pop()

    def _for(self, op: scf.ForOp) -> None:
        counter, *carried = op.body.block.args
        variables = {
            value: self.codes[initial]
            if self._may_reuse(initial, op)
            else self._variable(value, self.code(initial))
            for value, initial in zip(carried, op.iter_args)
            if self.is_live(value)
        }
        self.codes.update(variables.items())
        with self._loop(counter, op.lb, op.ub, op.step):
            self.write_block(op.body.block)
            self._assign(carried, yielded(op))
        for result, value in zip(op.results, carried):
            if value in variables:
                self.codes[result] = variables[value]

    def _parallel(self, op: scf.ParallelOp, axis: int = 0) -> None:
        counters = op.body.block.args
        if axis == len(counters):
            return self.write_block(op.body.block)
        bounds = op.lowerBound[axis], op.upperBound[axis], op.step[axis]
        with self._loop(counters[axis], *bounds):
            self._parallel(op, axis + 1)

    def _while(self, op: scf.WhileOp) -> None:
        before, after = (region.block for region in op.regions)
        for value, initial in zip(before.args, op.operands):
            self.codes[value] = self._variable(value, self.code(initial))
        self._declare(op.results)
        condition, *passed = yielded(op, 0)
        with self.scope("while (true)"):
            self.write_block(before)
            with self.scope(f"if ({unary('!', self.code(condition))})"):
                self._assign(op.results, passed)
                self.out.line("break;")
            self.codes.update(zip(after.args, map(self.code, passed)))
            self.write_block(after)
            self._assign(before.args, yielded(op, 1))

    def _declare(self, results: Sequence[SSAValue]) -> None:
        for result in filter(self.is_live, results):
            self.codes[result] = self._variable(result)

    def has_else(self, op: scf.IfOp) -> bool:
        has_work = any(inner in self.live.ops for inner in op.false_region.walk())
        return has_work or any(map(self.is_live, op.results))

    def _if(self, op: scf.IfOp) -> None:
        self._declare(op.results)
        heads = [f"if ({self.code(op.cond)})", *(["else"] if self.has_else(op) else [])]
        for number, head in enumerate(heads):
            with self.scope(head):
                for block in op.regions[number].blocks:
                    self.write_block(block)
                    self._assign(op.results, yielded(op, number))
