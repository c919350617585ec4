"""Which row operators can share a kernel.

A chain is a set of row operators with one domain. Its members may work on less than that: on the
rows' sums, say, or on a vector that is then broadcast. In this norm, written on tensors, the
domain is M x N, and the two operators in the middle work on one element for each row:

    %sum  = sum(%x * %x)            M x N  to  M
    %mean = %sum * %scale           M
    %gain = rsqrt(%mean)            M
    %y    = %x * per_row %gain      M x N
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

from xdsl.ir import SSAValue

from ascend_dialect.core.index import Index
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.shapes import Shape, ShapeRules
from ascend_dialect.passes.tensor.fusion.costs import Effort, typical_count, work_us
from ascend_dialect.passes.tensor.fusion.splicing import Link

MOST_INSTRUCTIONS = 100
MOST_OPERANDS = 12
"""Beyond these, pieces in UB grow small, and a launch is little beside the work."""

Domain = tuple["Index | None", ...]
"""None stands for an axis whose static size is 1."""


@dataclass(frozen=True)
class Member:
    op: RowOperator
    link: Link
    without_row: frozenset[SSAValue]
    """Its results that lack the chain's last axis."""

    def for_each_row(self) -> Member:
        """As an operator that works on one element for each row of the chain."""
        per_row = tuple(range(len(self.link.inputs)))
        link = replace(self.link, computation=replace(self.link.computation, per_row=per_row))
        return Member(self.op, link, frozenset(self.op.results))


@dataclass(frozen=True, eq=False)
class Chain:
    members: tuple[Member, ...]
    """Each comes after those whose results it reads."""
    domain: Domain
    effort: Effort
    reduces: bool

    @staticmethod
    def of(op: RowOperator, shapes: Mapping[SSAValue, Shape]) -> Chain:
        computation = op.computation
        sizes = op.domain([shapes[x] for x in op.inputs], ShapeRules())
        domain = tuple(None if static == 1 else n for n, static in zip(sizes, op.static_domain))
        shorter = frozenset(x for x in op.results if len(shape_of(x)) < len(domain))
        member = Member(op, Link(computation, op.inputs, op.results), shorter)
        return Chain((member,), domain, Effort.of(computation), computation.reduces)

    @cached_property
    def makers(self) -> dict[SSAValue, Member]:
        return {result: member for member in self.members for result in member.link.results}

    @cached_property
    def inputs(self) -> set[SSAValue]:
        return {x for member in self.members for x in member.link.inputs} - self.makers.keys()

    def used_outside(self) -> list[SSAValue]:
        ops = {member.op for member in self.members}
        return [x for x in self.makers if any(use.operation not in ops for use in x.uses)]

    def time_us(self, chip: Chip, shapes: Mapping[SSAValue, Shape]) -> float:
        """Without the launch."""
        sizes = [1 if size is None else size for size in self.domain]
        tensors = (*self.inputs, *self.used_outside())
        byte_count = sum(typical_count(shapes[x]) * element_of(x).size for x in tensors)
        tasks = typical_count(sizes[:-1]) if self.reduces else chip.vector_cores
        return work_us(chip, self.effort, typical_count(sizes), byte_count, tasks)

    def after(self, producer: Chain) -> Chain | None:
        """The chain of both, if there is one."""
        if (pair := _lined_up(producer, self)) is None:
            return None
        first, second = pair
        if not _rows_agree(first, second):
            return None
        sizes = zip_longest(reversed(first.domain), reversed(second.domain))
        domain = tuple(b if a is None else a for a, b in sizes)[::-1]
        effort, reduces = first.effort + second.effort, first.reduces or second.reduces
        both = Chain((*first.members, *second.members), domain, effort, reduces)
        results = both.used_outside()
        # A result of the chain has all the axes of its domain, but for the last.
        for part in pair:
            if _row_axes(part.domain) != _row_axes(domain) and part.makers.keys() & results:
                return None
        is_small = len(both.inputs) + len(results) <= MOST_OPERANDS
        return both if is_small and effort.instructions <= MOST_INSTRUCTIONS else None

    def reads(self, producer: Chain) -> Iterator[tuple[SSAValue, bool]]:
        """Each use of a result of `producer`, and whether it is as a `per_row` operand."""
        for link in (member.link for member in self.members):
            for number, value in enumerate(link.inputs):
                if value in producer.makers:
                    yield value, number in link.computation.per_row

    def for_each_row(self) -> Chain | None:
        if self.reduces or any(m.link.computation.per_row or m.without_row for m in self.members):
            return None
        members = tuple(member.for_each_row() for member in self.members)
        return replace(self, members=members, domain=(*self.domain, None))


def _lined_up(producer: Chain, consumer: Chain) -> tuple[Chain, Chain] | None:
    """The two, such that just the values that lack the last axis are read as `per_row`."""
    uses = {(x in producer.makers[x].without_row, row) for x, row in consumer.reads(producer)}
    first = producer.for_each_row() if uses == {(False, True)} else producer
    second = consumer.for_each_row() if uses == {(True, False)} else consumer
    is_mixed = len(uses) > 1 and any(lacks != row for lacks, row in uses)
    return None if first is None or second is None or is_mixed else (first, second)


def _rows_agree(producer: Chain, consumer: Chain) -> bool:
    """Whether the two can have one last axis."""
    first, second = ((None, *chain.domain)[-1] for chain in (producer, consumer))
    if first is None or second is None:
        # A reduction over one element must not come to see a whole row.
        return first is second or not (producer if first is None else consumer).reduces
    reads = consumer.reads(producer)
    return first == second or any(not row and shape_of(x)[-1] != 1 for x, row in reads)


def _row_axes(domain: Domain) -> list[bool]:
    """Along which axes before the last it varies. A scalar has none, and differs from a vector."""
    return [size is not None for size in domain[:-1]] + [True] * bool(domain)
