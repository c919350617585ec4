"""The path graph: a finite graph that covers every execution of a kernel, for any trip counts.

Dataflow on the plain control-flow graph would not know which slot an op uses, nor that two tests
agree. So each block is copied once for each set of facts (`predicates.py`) that can hold in it.
This is the abstract reachability graph of predicate abstraction. For

    scf.for %i = 0 to %n { load %a[%i % 2] }

asked for the value of `%i % 2` at the load, it is

    entry --> load, slot 0 <--> load, slot 1
      |            |                 |
      +------------+-----------------+--> exit

Each real execution is a path of the graph, though not each path need be real. A client says which
expressions it wants at which points, finds them as constants in each `Visit`, and gives
`solver.py` a transfer function for each visit.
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

_MOST_NODES, _MOST_NODES_PER_OP = 4000, 8
"""Beyond both, the graph is rebuilt with no facts. That is still sound, but less precise."""

T = TypeVar("T")


@dataclass(eq=False)
class Visit:
    """A program point, with one possible value for each expression that is wanted there."""

    point: Point
    values: Mapping[Index, int]

    def __getitem__(self, x: Index) -> int:
        return x if isinstance(x, int) else self.values[x]


@dataclass(eq=False)
class Node:
    """A straight run of visits, under one set of facts."""

    facts: Facts
    visits: list[Visit] = field(default_factory=list[Visit])
    successors: list[Node] = field(default_factory=list["Node"])


class Paths:
    """The path graph of `ops`, with a point before and after each, and each op around them.

    The expressions in `wanted` must have few possible values.
    """

    def __init__(
        self,
        numbering: KernelNumbering,
        ops: Iterable[Operation],
        wanted: Mapping[Point, Iterable[Index]],
    ) -> None:
        explorer = _Explorer(numbering, {around for op in ops for around in ancestors(op)}, wanted)
        try:
            nodes = explorer.explore(keeps_facts=True)
        except _TooLarge:
            nodes = explorer.explore(keeps_facts=False)
        self.nodes = _merge_chains(nodes)
        """From the kernel's start to its end."""
        self.visits = list(explorer.visits.values())


def _merge_chains(nodes: list[Node]) -> list[Node]:
    """The same graph, with each unbranched chain of nodes merged into one."""
    entries = Counter(successor for node in nodes for successor in node.successors)
    entries[nodes[-1]] = 2
    absorbed: set[Node] = set()
    for node in (node for node in nodes if node not in absorbed):
        while len(node.successors) == 1 and entries[following := node.successors[0]] == 1:
            node.visits += following.visits
            node.successors = following.successors
            absorbed.add(following)
    return [node for node in nodes if node not in absorbed]


class _TooLarge(Exception):
    pass


def _outcomes(function: Callable[[Facts], T], facts: Facts) -> Iterator[tuple[T, Facts]]:
    """Case splitting: each result that `function` can have, with `facts` refined to imply it."""
    pending = [facts]
    while pending:
        facts = pending.pop()
        try:
            yield function(facts), facts
        except Undecided as undecided:
            pending += [facts | {undecided.tracked: case} for case in reversed(undecided.cases)]


@dataclass
class _Branch:
    """The test of an `scf.if` or a loop, with the jumps for false and for true."""

    test: Query
    jumps: Sequence[Jump]
    may_exit: Query = lambda _: 1
    """For a loop: false where the facts show that this is not its last iteration."""


class _Explorer:
    """Builds the graph by abstract execution of the structured control flow.

    `_block`, `_if` and `_loop` take the nodes that reach an op, and return the new nodes that leave
    it. A node that was seen before is not returned again, so a loop ends at its fixed point.
    """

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
        self._predicates.finalize()
        self.visits: dict[tuple[Point, tuple[int, ...]], Visit] = {}
        self._nodes: dict[tuple[object, frozenset[object]], Node] = {}
        self._keeps_facts = True
        self._most_nodes = max(_MOST_NODES, _MOST_NODES_PER_OP * len(ops))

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
            # With constant bounds, the loop can exit only with its last iteration's residue.
            # Code after it may rely on which slot that is.
            last = stop - 1 - (stop - 1 - first) % step
            for modulus in range(2, 9):
                if self._predicates.tracks_residue(counter, modulus):
                    in_step = equal((counter - last) % modulus, 0)
                    may_exit = self._predicates.query_for(in_step, Point(end, Side.BEFORE))
                    self._branches[Point(loop, Side.BACK_EDGE)].may_exit = may_exit

    def explore(self, keeps_facts: bool) -> list[Node]:
        """The nodes, from the kernel's start to its end."""
        self._keeps_facts, self._nodes, self.visits = keeps_facts, {}, {}
        first, last = Node({}), Node({})
        for node in self._block(self._numbering.kernel.body.block, [first]):
            node.successors.append(last)
        return [first, *self._nodes.values(), last]

    def _connect(self, node: Node, place: object, position: int, facts: Facts) -> list[Node]:
        """Add an edge from `node` to the node for `place` and `facts`. Return the latter if new.

        Facts that are dead at `position` are dropped first, which is what lets paths merge.
        """
        facts = {
            tracked: fact
            for tracked, fact in facts.items()
            if self._keeps_facts and tracked.defined_at <= position <= tracked.live_until
        }
        key = place, frozenset(facts.items())
        is_new = key not in self._nodes
        if is_new:
            if self._keeps_facts and len(self._nodes) > self._most_nodes:
                raise _TooLarge
            self._nodes[key] = Node(facts)
        if self._nodes[key] not in node.successors:
            node.successors.append(self._nodes[key])
        return [self._nodes[key]] if is_new else []

    def _block(self, block: Block, nodes: list[Node]) -> list[Node]:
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

    def _visit(self, point: Point, nodes: list[Node]) -> list[Node]:
        """Add `point` to each node, splitting one whose facts leave a wanted value open."""
        queries = self._queries.get(point, {})
        position = self._numbering.position(point)

        def answers(facts: Facts) -> tuple[int, ...]:
            return tuple(query(facts) for query in queries.values())

        result: list[Node] = []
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

    def _if(self, op: scf.IfOp, nodes: list[Node]) -> list[Node]:
        branch, result = self._branches[Point(op, Side.BEFORE)], list[Node]()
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

    def _loop(self, loop: scf.ForOp, nodes: list[Node]) -> list[Node]:
        start, end = self._numbering.start[loop], self._numbering.end[loop]
        body, side, done = loop.body.block, Side.BEFORE, list[Node]()
        while nodes:
            branch, heads = self._branches[Point(loop, side)], list[Node]()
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
