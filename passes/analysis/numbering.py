"""Numbering a kernel's ops in program order, so that order and nesting are integer comparisons.

An op gets one *position* on entry and one on exit, as in a depth-first walk. Positions are even,
which leaves an odd one for the arguments of a block:

    func.func {          start 0
      scf.for %i {       start 2       %i is defined at 3
        ascend.vadd      start 4, end 6
        scf.yield        start 8, end 10
      }                  end 12
    }                    end 14
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from itertools import count
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import Atom, Index
from ascend_dialect.ops.module_attrs import chip_of


class Side(Enum):
    BEFORE = "before"
    AFTER = "after"
    BACK_EDGE = "again"
    """Between two iterations of a loop."""


class Point(NamedTuple):
    """A program point: just before or after an op, or on the back edge of a loop."""

    op: Operation
    side: Side


class KernelNumbering:
    """The positions and loops of a kernel's ops, and the tracer that its analyses share."""

    def __init__(self, kernel: FuncOp) -> None:
        self.kernel, self.chip, self.tracer = kernel, chip_of(kernel), Tracer()
        self.start: dict[Operation, int] = {}
        self.end: dict[Operation, int] = {}
        self.loops: dict[Operation, tuple[scf.ForOp, ...]] = {}
        """The loops around each op, outermost first."""
        self._defined_at: dict[Atom, int] = {}
        self._number(kernel, count(step=2), ())

    def _number(self, op: Operation, numbers: Iterator[int], loops: tuple[scf.ForOp, ...]) -> None:
        self.start[op], self.loops[op] = next(numbers), loops
        inner = (*loops, op) if isinstance(op, scf.ForOp) else loops
        for region in op.regions:
            for block in region.blocks:
                for child in block.ops:
                    self._number(child, numbers, inner)
        self.end[op] = next(numbers)

    def position(self, point: Point) -> int:
        return (self.start if point.side is Side.BEFORE else self.end)[point.op]

    def contains(self, outer: Operation, inner: Operation) -> bool:
        return self.start[outer] <= self.start[inner] <= self.end[outer]

    def common_loops(self, one: Operation, other: Operation) -> int:
        """How many loops are around both."""
        return sum(ours is theirs for ours, theirs in zip(self.loops[one], self.loops[other]))

    def defined_at(self, x: Index) -> int:
        """The position at which the last variable of `x` is defined."""
        return 0 if isinstance(x, int) else max(map(self.atom_defined_at, x.terms))

    def atom_defined_at(self, atom: Atom) -> int:
        if atom not in self._defined_at:
            is_variable = atom.operator == "var"
            self._defined_at[atom] = (
                self._definition(atom.key) if is_variable else max(map(self.defined_at, atom.args))
            )
        return self._defined_at[atom]

    def _definition(self, value: SSAValue) -> int:
        if isinstance(value.owner, Block):
            parent = value.owner.parent_op()
            assert parent is not None
            return self.start[parent] + 1
        return self.end[value.owner]
