"""What the writer must know of a function: which ops matter, and which integers have no sign."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator, Pure

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import INT64_MAX, lower_bound, upper_bound
from ascend_dialect.lowering.ascendc.refusal import refuse
from ascend_dialect.ops.structure.buffers import AllocOp, ViewOp

_ALL_UNSIGNED = (
    *(arith.AddiOp, arith.MuliOp, arith.MinSIOp, arith.DivSIOp, arith.DivUIOp, arith.RemSIOp),
    *(arith.FloorDivSIOp, arith.CeilDivSIOp, arith.CeilDivUIOp, arith.OrIOp, arith.XOrIOp),
)
_ANY_UNSIGNED = (arith.MaxSIOp, arith.MinUIOp, arith.AndIOp, arith.RemUIOp)


def is_pure(op: Operation) -> bool:
    return op.dialect_name() in ("arith", "math") or op.has_trait(Pure) or isinstance(op, AllocOp)


def yielded(block_owner: Operation, region: int = 0) -> Sequence[SSAValue]:
    end = block_owner.regions[region].block.last_op
    return () if end is None else end.operands


def _merged_into(value: SSAValue) -> list[SSAValue] | None:
    """The values that a loop's carried value, or the result of a branch, may take."""
    op = value.owner if isinstance(value, OpResult) else value.owner.parent_op()
    if isinstance(op, scf.IfOp) and isinstance(value, OpResult):
        return [yielded(op, region)[value.index] for region in (0, 1)]
    if isinstance(op, scf.ForOp) and isinstance(value, OpResult):
        return [op.body.block.args[value.index + 1]]
    if isinstance(op, scf.ForOp) and isinstance(value, BlockArgument) and value.index:
        return [op.iter_args[value.index - 1], yielded(op)[value.index - 1]]
    return None


def _written_operands(op: Operation) -> Sequence[SSAValue]:
    """A carried value is needed only if it is used, and a tensor in C++ has no shape."""
    if isinstance(op, ViewOp):
        return [x for x in (op.buffers[0], op.byte_offset) if isinstance(x, SSAValue)]
    return op.operands[:3] if isinstance(op, scf.ForOp) else op.operands


class Liveness:
    """The ops that one kind of core runs, and what they need. A mix kernel has two such views."""

    def __init__(
        self, function: FuncOp, runs: Callable[[Operation], bool], results: Iterable[SSAValue] = ()
    ) -> None:
        self.ops: set[Operation] = {function}
        self.users: dict[SSAValue, list[Operation]] = defaultdict(list)
        self._runs = runs
        self._pending: list[SSAValue] = []
        self._need(results, function)
        for op in function.body.walk():
            has_effect = not (op.regions or is_pure(op) or op.has_trait(IsTerminator))
            if has_effect and runs(op):
                self._keep(op)
        while self._pending:
            self._provide(self._pending.pop())

    def _need(self, values: Iterable[SSAValue], user: Operation) -> None:
        for value in values:
            if value not in self.users:
                self._pending.append(value)
            self.users[value].append(user)

    def _keep(self, op: Operation | None) -> None:
        while op is not None and op not in self.ops:
            self.ops.add(op)
            self._need(_written_operands(op), op)
            if isinstance(op, scf.WhileOp):
                self._need([*yielded(op, 0), *yielded(op, 1)], op)
            op = op.parent_op()

    def _provide(self, value: SSAValue) -> None:
        op = value.owner if isinstance(value, OpResult) else value.owner.parent_op()
        assert op is not None
        if not (op.regions or is_pure(op) or self._runs(op)):
            note = "read it inside ascend.on_vector_cores instead"
            refuse(op, "a value that the cube core reads and the vector cores use", note)
        self._keep(op)
        self._need(_merged_into(value) or (), op)


class Signs:
    """Finds the indices that are never negative, for which C++'s `/` and `%` are right.

    Carried values are assumed to be so until that is disproved. Indices do not overflow.
    """

    def __init__(self, function: FuncOp) -> None:
        self.tracer = Tracer()
        values: list[SSAValue] = []
        for op in function.walk():
            values += [*op.results, *(x for r in op.regions for b in r.blocks for x in b.args)]
        self._certain = {x for x in values if lower_bound(self.tracer.trace(x)) >= 0}
        assumed = [x for x in values if isinstance(x.type, IndexType) and x not in self._certain]
        self._unsigned = self._certain | set(assumed)
        while disproved := {x for x in assumed if x in self._unsigned and not self._follows(x)}:
            self._unsigned -= disproved

    def is_unsigned(self, *values: SSAValue) -> bool:
        return self._unsigned.issuperset(values)

    def most(self, value: SSAValue) -> int:
        """An upper bound, which also follows a value through the loops that carry it."""
        pending, seen, bounds = [value], {value}, list[int]()
        while pending:
            if (sources := _merged_into(current := pending.pop())) is not None:
                pending += set(sources) - seen
                seen.update(sources)
            elif isinstance(op := current.owner, arith.RemUIOp) and self.is_unsigned(op.rhs):
                bounds.append(upper_bound(self.tracer.trace(op.rhs)) - 1)
            else:
                bounds.append(upper_bound(self.tracer.trace(current)))
        return min(max(bounds, default=INT64_MAX), upper_bound(self.tracer.trace(value)))

    def is_below(self, value: SSAValue, limit: int) -> bool:
        """Whether it is its own remainder by `limit`."""
        return self.is_unsigned(value) and self.most(value) < limit

    def _follows(self, value: SSAValue) -> bool:
        if (sources := _merged_into(value)) is not None:
            return self.is_unsigned(*sources)
        if isinstance(op := value.owner, _ALL_UNSIGNED):
            return self.is_unsigned(*op.operands)
        if isinstance(op, _ANY_UNSIGNED):
            return any(map(self.is_unsigned, op.operands))
        if isinstance(op, arith.SelectOp):
            return self.is_unsigned(op.lhs, op.rhs)
        if isinstance(op, arith.IndexCastOp):
            return isinstance(op.input.owner, arith.ExtUIOp)
        loop = value.owner.parent_op() if isinstance(value, BlockArgument) else None
        return isinstance(loop, scf.ForOp) and self.is_unsigned(loop.lb)
