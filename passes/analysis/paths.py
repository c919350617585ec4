"""Every way through a kernel, as a finite graph, for any sizes and any trip counts.

This is the control-flow graph with each block copied once for each set of facts that can hold in
it. A loop over two slots so becomes a cycle of two copies, in each of which the slot is a constant.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from ascend_dialect.builder.walks import ancestors
from ascend_dialect.core.index import Index, equal, less
from ascend_dialect.errors import CompileError
from ascend_dialect.ops.structure.launch import OnVectorCoresOp
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side
from ascend_dialect.passes.analysis.predicates import (
    Facts,
    Jump,
    PathPredicates,
    Query,
    Undecided,
)

_MOST_NODES = 4000
"""Beyond this, the graph is built again with no facts: it is then small, and claims less."""

T = TypeVar("T")
Transfer = Callable[[int], int]
"""Takes one set, as bits, to the next."""


@dataclass(eq=False)
class Visit:
    """A point, with the value there of each expression that was asked for."""

    point: Point
    values: Mapping[Index, int]

    def __getitem__(self, x: Index) -> int:
        return x if isinstance(x, int) else self.values[x]


@dataclass(eq=False)
class _Node:
    facts: Facts
    visits: list[Visit] = field(default_factory=list[Visit])
    successors: list[_Node] = field(default_factory=list["_Node"])


class Paths:
    """The paths through the `ops` of a kernel, which visit a point on each side of each."""

    def __init__(
        self,
        numbering: KernelNumbering,
        ops: Iterable[Operation],
        wanted: Mapping[Point, Iterable[Index]],
    ) -> None:
        explorer = _Explorer(numbering, {around for op in ops for around in ancestors(op)}, wanted)
        try:
            self._nodes = explorer.explore(keeps_facts=True)
        except _TooLarge:
            self._nodes = explorer.explore(keeps_facts=False)
        self._nodes = _merge_chains(self._nodes)
        self.visits = list(explorer.visits.values())
        self.size = sum(len(node.visits) for node in self._nodes)

    def solve(self, initial: int, transfers_of: Callable[[Visit], Iterable[Transfer]]) -> int:
        """Apply the effects along all paths, uniting the sets where they meet, until none grows.

        The effects must be monotone. The result is the set at the kernel's end.
        """
        transfers = {visit: list(transfers_of(visit)) for visit in self.visits}
        steps = {
            node: [e for visit in node.visits for e in transfers[visit]] for node in self._nodes
        }
        first, last = self._nodes[0], self._nodes[-1]
        entering, changed = {first: initial}, {first}
        while changed:
            for node in self._nodes:
                if node in changed:
                    changed.remove(node)
                    state = entering[node]
                    for transfer in steps[node]:
                        state = transfer(state)
                    for successor in node.successors:
                        old = entering.get(successor)
                        new = state if old is None else old | state
                        if new != old:
                            entering[successor] = new
                            changed.add(successor)
        return entering.get(last, initial)


def _merge_chains(nodes: list[_Node]) -> list[_Node]:
    """The same graph, with each straight line of nodes made one."""
    entries = Counter(successor for node in nodes for successor in node.successors)
    entries[nodes[-1]] = 2
    absorbed: set[_Node] = set()
    for node in (node for node in nodes if node not in absorbed):
        while len(node.successors) == 1 and entries[following := node.successors[0]] == 1:
            node.visits += following.visits
            node.successors = following.successors
            absorbed.add(following)
    return [node for node in nodes if node not in absorbed]


class _TooLarge(Exception):
    pass


def _outcomes(function: Callable[[Facts], T], facts: Facts) -> Iterator[tuple[T, Facts]]:
    """Each result that `function` can have, with the facts that lead to it."""
    pending = [facts]
    while pending:
        facts = pending.pop()
        try:
            yield function(facts), facts
        except Undecided as undecided:
            pending += [facts | {undecided.tracked: case} for case in reversed(undecided.cases)]


@dataclass
class _Branch:
    """A test, and the jump that follows it, by its answer."""

    test: Query
    jumps: Sequence[Jump]
    may_exit: Query = lambda _: 1


class _Explorer:
    def __init__(
        self,
        numbering: KernelNumbering,
        ops: set[Operation],
        wanted: Mapping[Point, Iterable[Index]],
    ) -> None:
        self._numbering, self._predicates = numbering, PathPredicates(numbering)
        self._children: dict[Block | None, list[Operation]] = defaultdict(list)
        self._queries: dict[Point, dict[Index, Query]] = {
            point: {x: self._predicates.query_for(x, point) for x in xs if not isinstance(x, int)}
            for point, xs in wanted.items()
        }
        self._branches: dict[Point, _Branch] = {}
        for op in sorted(ops, key=numbering.start.__getitem__, reverse=True):
            self._children[op.parent].insert(0, op)
            if isinstance(op, scf.ForOp):
                self._prepare_loop(op)
            elif isinstance(op, scf.IfOp):
                self._prepare_if(op)
            elif op.regions and not isinstance(op, OnVectorCoresOp):
                raise CompileError(f"{op.name} cannot be analysed; use scf.for and scf.if", op)
        self._predicates.close()
        self.visits: dict[tuple[Point, tuple[int, ...]], Visit] = {}
        self._nodes: dict[tuple[object, frozenset[object]], _Node] = {}
        self._keeps_facts = True

    def _jump(
        self, reader: Operation, targets: Sequence[SSAValue], values: Sequence[Index | SSAValue]
    ) -> Jump:
        trace = self._numbering.tracer.trace
        meanings = (trace(x) if isinstance(x, SSAValue) else x for x in values)
        return self._predicates.jump(Point(reader, Side.BEFORE), dict(zip(targets, meanings)))

    def _prepare_if(self, op: scf.IfOp) -> None:
        ends = [region.block.last_op if region.blocks else None for region in op.regions[::-1]]
        jumps = [self._jump(end or op, op.results, end.operands if end else ()) for end in ends]
        test = self._predicates.query_for(
            self._numbering.tracer.trace(op.cond), Point(op, Side.BEFORE)
        )
        self._branches[Point(op, Side.BEFORE)] = _Branch(test, jumps)

    def _prepare_loop(self, loop: scf.ForOp) -> None:
        body = loop.body.block
        end = body.last_op or loop
        counter, first, stop, step = map(
            self._numbering.tracer.trace, (body.args[0], loop.lb, loop.ub, loop.step)
        )
        query_for = partial(self._predicates.query_for, is_loop_test=True)
        for side, reader, carried, following in (
            (Side.BEFORE, loop, loop.iter_args, first),
            (Side.BACK_EDGE, end, end.operands, counter + step),
        ):
            out = self._jump(reader, loop.results, carried)
            into = self._jump(reader, body.args, [following, *carried])
            test = query_for(less(following, stop), Point(reader, Side.BEFORE))
            self._branches[Point(loop, side)] = _Branch(test, [out, into])
        if isinstance(first, int) and isinstance(stop, int) and isinstance(step, int) and step > 0:
            # Code after the loop may rely on which slot came last.
            last = stop - 1 - (stop - 1 - first) % step
            for modulus in range(2, 9):
                if self._predicates.tracks_residue(counter, modulus):
                    in_step = equal((counter - last) % modulus, 0)
                    may_exit = self._predicates.query_for(in_step, Point(end, Side.BEFORE))
                    self._branches[Point(loop, Side.BACK_EDGE)].may_exit = may_exit

    def explore(self, keeps_facts: bool) -> list[_Node]:
        """The nodes, from the kernel's start to its end."""
        self._keeps_facts, self._nodes, self.visits = keeps_facts, {}, {}
        first, last = _Node({}), _Node({})
        for node in self._block(self._numbering.kernel.body.block, [first]):
            node.successors.append(last)
        return [first, *self._nodes.values(), last]

    def _connect(self, node: _Node, place: object, position: int, facts: Facts) -> list[_Node]:
        """Continue from `node` at `place`. Gives the node there, unless it was explored before."""
        facts = {
            tracked: fact
            for tracked, fact in facts.items()
            if self._keeps_facts and tracked.defined_at <= position <= tracked.live_until
        }
        key = place, frozenset(facts.items())
        is_new = key not in self._nodes
        if is_new:
            if self._keeps_facts and len(self._nodes) > _MOST_NODES:
                raise _TooLarge
            self._nodes[key] = _Node(facts)
        if self._nodes[key] not in node.successors:
            node.successors.append(self._nodes[key])
        return [self._nodes[key]] if is_new else []

    def _block(self, block: Block, nodes: list[_Node]) -> list[_Node]:
        for op in self._children[block]:
            nodes = self._visit(Point(op, Side.BEFORE), nodes)
            if isinstance(op, scf.ForOp):
                nodes = self._loop(op, nodes)
            elif isinstance(op, scf.IfOp):
                nodes = self._if(op, nodes)
            elif isinstance(op, OnVectorCoresOp):
                nodes = self._block(op.body.block, nodes)
            nodes = self._visit(Point(op, Side.AFTER), nodes)
        return nodes

    def _visit(self, point: Point, nodes: list[_Node]) -> list[_Node]:
        queries = self._queries.get(point, {})
        position = self._numbering.position(point)

        def answers(facts: Facts) -> tuple[int, ...]:
            return tuple(query(facts) for query in queries.values())

        result: list[_Node] = []
        for node in nodes:
            for values, facts in _outcomes(answers, node.facts):
                visit = self._interned(point, values)
                is_decided = facts is node.facts
                for target in [node] if is_decided else self._connect(node, visit, position, facts):
                    target.visits.append(visit)
                    result.append(target)
        return result

    def _interned(self, point: Point, values: tuple[int, ...] = ()) -> Visit:
        if (point, values) not in self.visits:
            named = dict(zip(self._queries.get(point, ()), values))
            self.visits[point, values] = Visit(point, named)
        return self.visits[point, values]

    def _if(self, op: scf.IfOp, nodes: list[_Node]) -> list[_Node]:
        branch, result = self._branches[Point(op, Side.BEFORE)], list[_Node]()
        start, end = self._numbering.start[op], self._numbering.end[op]
        outcomes = [(node, *case) for node in nodes for case in _outcomes(branch.test, node.facts)]
        for answer, region in ((1, op.true_region), (0, op.false_region)):
            leaving = [(node, facts) for node, taken, facts in outcomes if taken == answer]
            if region.blocks and self._children[region.block]:
                inside = [
                    new
                    for node, facts in leaving
                    for new in self._connect(node, region.block, start + 1, facts)
                ]
                leaving = [(node, node.facts) for node in self._block(region.block, inside)]
            for node, facts in leaving:
                result += self._connect(node, op, end, branch.jumps[answer](facts))
        return result

    def _loop(self, loop: scf.ForOp, nodes: list[_Node]) -> list[_Node]:
        start, end = self._numbering.start[loop], self._numbering.end[loop]
        body, side, done = loop.body.block, Side.BEFORE, list[_Node]()
        while nodes:
            branch, heads = self._branches[Point(loop, side)], list[_Node]()
            out, into = branch.jumps
            for node in nodes:
                for runs, facts in _outcomes(branch.test, node.facts):
                    if not runs:
                        if any(answer for answer, _ in _outcomes(branch.may_exit, facts)):
                            done += self._connect(node, loop, end, out(facts))
                    elif side is Side.BEFORE:
                        heads += self._connect(node, body, start + 1, into(facts))
                    else:
                        for latch in self._connect(node, (loop, side), start + 1, into(facts)):
                            latch.visits.append(self._interned(Point(loop, side)))
                            heads += self._connect(latch, body, start + 1, latch.facts)
            nodes, side = self._block(body, heads), Side.BACK_EDGE
        return done
