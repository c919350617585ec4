"""Predicate abstraction of a kernel's integers: the facts that a node of the path graph holds.

Sets and waits often pair up only because integers are correlated:

    scf.for %i = 0 to %n {
      scf.if %i + 1 < %n { load %a[(%i + 1) % 2] }       // a prefetch, which sets a flag
      store %a[%i % 2]                                   // waits for the flag of its own slot
    }

The slot alternates, and the prefetch runs exactly when another iteration follows. To see that, two
expressions are tracked, each with its range cut into a few intervals:

    %i % 2      0 | 1                 which gives both slots
    %i - %n     below -1 | the rest   which decides both the `scf.if` and the loop's back edge

A *fact* says which interval a tracked expression lies in. A *query* computes an expression from the
facts, or raises `Undecided` with the cases to split on. A `Jump` updates the facts when variables
change: the back edge takes `%i % 2` from 0 to 1. Only what some query needs is tracked, and a fact
is dropped after its last use, which keeps the graph small.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import gcd

from xdsl.ir import SSAValue

from ascend_dialect.core.index import (
    FUNCTIONS,
    Atom,
    Expr,
    Index,
    known,
    lower_bound,
    substitute,
    upper_bound,
    variables_of,
)
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side

MOST_VALUES = 16
"""An integer with no more values than this is small: it may be split into one case for each."""

Interval = tuple[int, int]
Facts = dict["TrackedExpr", Interval]
Query = Callable[[Facts], int]
"""Gives an expression's value, or raises `Undecided`."""
Estimate = Callable[[Facts], Interval]
"""Bounds an expression after a jump, from the facts before it."""


@dataclass(eq=False)
class TrackedExpr:
    """An expression that facts are kept about, from `defined_at` to `live_until`."""

    expr: Expr
    defined_at: int
    thresholds: set[int] = field(default_factory=set[int])
    """Each `t` stands for the predicate `expr < t`. A fact's interval ends only at these."""
    readers: set[Point] = field(default_factory=set[Point])
    is_exact: bool = False
    """Whether a query needs its very value, so that every value is a threshold."""
    is_relevant: bool = False
    """Whether anything but a loop's test reads it. If not, no fact about it is kept."""
    is_in_loop_test: bool = False
    live_until: int = -1

    @cached_property
    def bounds(self) -> Interval:
        return self.expr.low, self.expr.high

    @cached_property
    def _boundaries(self) -> list[int]:
        return sorted({*self.thresholds, self.expr.low, self.expr.high + 1})

    def widened(self, low: int, high: int) -> Interval:
        """Widen an interval out to the thresholds. There are finitely many, so loops converge."""
        low, high = max(low, self.expr.low), min(high, self.expr.high)
        if low > high:
            return self.bounds
        cuts = self._boundaries
        return cuts[bisect_right(cuts, low) - 1], cuts[bisect_left(cuts, high + 1)] - 1


class Undecided(Exception):
    """The facts do not decide a query. Ask again with `tracked` in each of `cases`."""

    def __init__(self, tracked: TrackedExpr, cases: list[Interval]) -> None:
        self.tracked, self.cases = tracked, cases


@dataclass(eq=False)
class Jump:
    """An edge that binds block arguments or results. Calling it gives the facts after it."""

    reader: Point
    bindings: Mapping[SSAValue, Index]
    estimates: dict[TrackedExpr, Estimate] = field(default_factory=dict[TrackedExpr, Estimate])

    def __call__(self, facts: Facts) -> Facts:
        result = dict(facts)
        for tracked, estimate in self.estimates.items():
            result[tracked] = tracked.widened(*estimate(facts))
            if result[tracked] == tracked.bounds:
                del result[tracked]
        return result


def _is_small(atom: Atom) -> bool:
    return atom.high - atom.low < MOST_VALUES


class PathPredicates:
    """Chooses the expressions to track and their thresholds, from the queries that are made.

    Make every query and jump first, then call `finalize`, and only then evaluate them.
    """

    def __init__(self, numbering: KernelNumbering) -> None:
        self._numbering = numbering
        self._tracked: dict[Expr, TrackedExpr] = {}
        self._relevant: list[TrackedExpr] = []
        self._jumps_binding: dict[SSAValue, list[Jump]] = defaultdict(list)
        self._reader = Point(numbering.kernel, Side.BEFORE)
        self._is_relevant = True

    def query_for(self, x: Index, reader: Point, is_loop_test: bool = False) -> Query:
        """A query for the value of `x` at `reader`. `x` must have few possible values."""
        self._reader, self._is_relevant = reader, not is_loop_test
        return self._value(x)

    def jump(self, reader: Point, bindings: Mapping[SSAValue, Index]) -> Jump:
        jump = Jump(reader, bindings)
        for variable in bindings:
            self._jumps_binding[variable].append(jump)
        return jump

    def tracks_residue(self, x: Index, modulus: int) -> bool:
        """Whether some query has needed `x % modulus`."""
        return x % modulus in self._tracked

    def finalize(self) -> None:
        """Derive each jump's estimates, and each tracked expression's live range."""
        pending, followed = list(self._relevant), len(self._relevant)
        while pending:
            tracked = pending.pop()
            for jump in self._jumps_changing(tracked):
                jump.estimates[tracked] = self._estimate(tracked, jump)
            # An estimate may track new expressions. Only counters get estimates of their own,
            # or there might be no end to them.
            for other in self._relevant[followed:]:
                if _is_counter(other.expr):
                    pending.append(other)
                else:
                    self._forget_at_jumps(other)
            followed = len(self._relevant)
        for tracked in self._relevant:
            # A condition that no jump changes, like `n == 0`, would double the paths through
            # each loop that it is live across. It is kept only if no loop extends its live range.
            is_invariant = not (
                tracked.is_exact or tracked.is_in_loop_test or self._jumps_changing(tracked)
            )
            positions = [self._numbering.position(reader) for reader in tracked.readers]
            last_uses = [self._last_use(tracked, reader) for reader in tracked.readers]
            if not is_invariant or last_uses == positions:
                tracked.live_until = max(last_uses)

    def _jumps_changing(self, tracked: TrackedExpr) -> list[Jump]:
        jumps = (jump for x in variables_of(tracked.expr) for jump in self._jumps_binding[x])
        return list(dict.fromkeys(jumps))

    def _forget_at_jumps(self, tracked: TrackedExpr) -> None:
        for jump in self._jumps_changing(tracked):
            jump.estimates[tracked] = lambda _: tracked.bounds

    def _last_use(self, tracked: TrackedExpr, reader: Point) -> int:
        """The position until which `reader` keeps a fact live.

        As for a register, a use in a loop that the value is defined outside lasts the whole loop.
        That is skipped for a predicate with one reader, which has no other test to agree with.
        """
        numbering = self._numbering
        if tracked.is_exact or len(tracked.readers) > 1:
            for loop in numbering.loops[reader.op]:
                if numbering.start[loop] >= tracked.defined_at:
                    return numbering.end[loop]
        return numbering.position(reader)

    def _track(self, expr: Expr) -> TrackedExpr:
        """The entry for `expr`, with the present query noted as a reader."""
        if expr not in self._tracked:
            self._tracked[expr] = TrackedExpr(expr, self._numbering.defined_at(expr))
        tracked = self._tracked[expr]
        tracked.readers.add(self._reader)
        if self._is_relevant and not tracked.is_relevant:
            tracked.is_relevant = True
            self._relevant.append(tracked)
        tracked.is_in_loop_test |= not self._is_relevant
        return tracked

    def _value(self, x: Index) -> Query:
        """Compile `x` into a query, tracking whatever that needs."""
        if isinstance(x, int):
            return lambda _: x
        if x.atom is not None:
            return self._atom(x.atom)
        parts = [(self._atom(atom), factor) for atom, factor in x.terms.items()]
        return lambda facts: sum((part(facts) * factor for part, factor in parts), x.constant)

    def _atom(self, atom: Atom) -> Query:
        args = atom.args
        if atom.operator == "negative":
            return self._is_negative(args[0])
        if atom.operator == "zero":
            below, at_most = self._is_negative(args[0]), self._is_negative(args[0] - 1)
            return lambda facts: at_most(facts) and 1 - below(facts)
        if atom.operator == "mod" and isinstance(args[1], int) and args[1] > 0:
            return self._residue(args[0], args[1])
        if args and all(isinstance(x, int) or all(map(_is_small, x.terms)) for x in args):
            function, values = FUNCTIONS[atom.operator], [self._value(x) for x in args]
            if atom.operator not in ("div", "mod"):
                return lambda facts: known(function(*(value(facts) for value in values)))
        return self._exactly(atom.value)

    def _exactly(self, x: Index) -> Query:
        """A query that splits `x` into one case for each of its values."""
        if isinstance(x, int):
            return lambda _: x
        tracked = self._track(x)
        tracked.thresholds.update(range(x.low, x.high + 1))
        tracked.is_exact = True

        def value(facts: Facts) -> int:
            low, high = facts.get(tracked, tracked.bounds)
            if low < high:
                raise Undecided(tracked, [(case, case) for case in range(low, high + 1)])
            return low

        return value

    def _residue(self, x: Index, modulus: int) -> Query:
        """A query for `x % modulus`, term by term, so that `i + 1` and `i` share one fact."""
        if isinstance(x, int):
            return lambda _: x % modulus
        parts = [(self._atom_residue(a, modulus), f) for a, f in x.terms.items() if f % modulus]
        return lambda facts: sum((part(facts) * f for part, f in parts), x.constant) % modulus

    def _atom_residue(self, atom: Atom, modulus: int) -> Query:
        """Some value that is congruent to the atom."""
        if atom.operator == "select":
            condition = self._value(atom.args[0])
            options = [self._residue(x, modulus) for x in atom.args[1:]]
            return lambda facts: options[1 - condition(facts)](facts)
        residue = atom.value % modulus
        if atom.operator != "var" and _is_small(atom):
            return self._atom(atom)
        return self._exactly(residue) if atom.high - atom.low >= modulus else self._atom(atom)

    def _is_negative(self, x: Index) -> Query:
        """A query for `x < 0`. Tests that differ by a constant are thresholds of one expression."""
        if isinstance(x, int) or all(a.operator != "var" and _is_small(a) for a in x.terms):
            value = self._value(x)
            return lambda facts: int(value(facts) < 0)
        form, scale = self._linear_form(x)
        if scale < 0:
            opposite = self._is_negative(-x - 1)
            return lambda facts: 1 - opposite(facts)
        tracked, threshold = self._track(form), -(x.constant // scale)
        if form.low < threshold <= form.high:
            tracked.thresholds.add(threshold)

        def is_below(facts: Facts) -> int:
            low, high = facts.get(tracked, tracked.bounds)
            if low < threshold <= high:
                raise Undecided(tracked, [(low, threshold - 1), (threshold, high)])
            return int(high < threshold)

        return is_below

    def _linear_form(self, x: Expr) -> tuple[Expr, int]:
        """`form` and `scale` such that `x = scale * form + x.constant`.

        Of `form` and its negation, one that is already tracked is preferred.
        """
        divisor = gcd(*x.terms.values())
        sign = 1 if next(iter(x.terms.values())) > 0 else -1
        usual, opposite = (
            (Expr({atom: factor // scale for atom, factor in x.terms.items()}, 0), scale)
            for scale in (sign * divisor, -sign * divisor)
        )
        return opposite if opposite[0] in self._tracked else usual

    def _estimate(self, tracked: TrackedExpr, jump: Jump) -> Estimate:
        """The abstract transfer function of `jump` for one tracked expression."""
        after = substitute(tracked.expr, jump.bindings)
        atom = tracked.expr.atom
        if atom is not None and atom.operator == "mod" and _is_small(atom):
            query = self.query_for(after, jump.reader)

            def residue(facts: Facts) -> Interval:
                try:
                    value = query(facts)
                except Undecided:
                    return tracked.bounds
                return value, value

            return residue
        # Each relation says that `after` is `source * scale + rest`, for a tracked `source`.
        relations = [(tracked, 1, after - tracked.expr)]
        if isinstance(after, Expr) and (form := self._linear_form(after))[0] in self._tracked:
            relations.append((self._tracked[form[0]], form[1], after.constant))
        for source, _, _ in relations:
            if source.defined_at <= self._numbering.position(jump.reader):
                source.readers.add(jump.reader)

        def interval(facts: Facts) -> Interval:
            low, high = lower_bound(after), upper_bound(after)
            for source, scale, rest in relations:
                if source in facts:
                    ends = [end * scale for end in facts[source]]
                    low = max(low, min(ends) + lower_bound(rest))
                    high = min(high, max(ends) + upper_bound(rest))
            return low, high

        return interval


def _is_counter(x: Expr) -> bool:
    """Whether `x` is a variable, or the remainder of one."""
    atom = x.atom
    if atom is not None and atom.operator == "mod" and isinstance(atom.args[0], Expr):
        atom = atom.args[0].atom
    return atom is not None and atom.operator == "var"
