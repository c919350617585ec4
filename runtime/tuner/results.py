"""What the tuner found, as data that pickles and as text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ascend_dialect.errors import Location
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.reader.parsing import parse
from ascend_dialect.runtime.timing.report import format_us
from ascend_dialect.runtime.tuner.catlass import Target
from ascend_dialect.runtime.tuner.search import Candidate, Refusal


@dataclass(frozen=True)
class MatmulTuning:
    """The search for one matmul. Its times are modelled for that matmul alone."""

    problem: str
    location: Location | None
    clauses: MatmulClauses
    """Those written back."""
    ranking: Sequence[Candidate]
    """All that were modelled, the fastest first."""
    baselines: Mapping[str, Candidate]
    """`"as written"` if any clause was, `"our default"` and `"CATLASS default"`."""
    refused: Sequence[Refusal]
    pruned: int
    """Candidates whose lower bound was no better than a time already found."""
    passed_over: int
    """Candidates that the estimate put too far down the list for the budget."""
    has_policy: bool
    """Whether `catlass()` names a kernel and its dispatch policy."""
    sizes: Mapping[str, int] = field(default_factory=dict[str, int])
    """Those that are `?` in the types. If there are any, `clauses` hold for these sizes alone."""
    target: Target = field(default_factory=Target, repr=False)

    def catlass(self) -> str:
        """The clauses as template arguments for C++, with the kernel that they are for."""
        return "\n".join(self.target.lines(self.clauses))

    def table(self, top: int = 5, all_refusals: bool = False) -> str:
        """The best `top` candidates, the baselines, why others were refused, and `catlass()`."""
        best = self.ranking[0].time_us

        def row(label: str, candidate: Candidate) -> str:
            time, ratio = format_us(candidate.time_us), candidate.time_us / best
            return f"  {label:<16}{time:>11}  {ratio:4.2f}x  {candidate.clauses}"

        lines = [f"{self.location}: {self.problem}" if self.location else self.problem]
        lines.append(f"  {'rank':<16}{'modelled':>11}")
        lines += [row(str(rank), each) for rank, each in enumerate(self.ranking[:top], 1)]
        lines += [row(label, each) for label, each in self.baselines.items()]
        if self.clauses != self.ranking[0].clauses:
            lines.append(f"  kept {self.clauses}, which is faster within the whole function")
        if self.sizes:
            sizes = ", ".join(f"{axis} = {size}" for axis, size in self.sizes.items())
            lines.append(f"  this is for {sizes}; other sizes keep their tiles")
        lines.append(
            f"  {len(self.ranking)} modelled, {self.pruned} pruned by their lower bound, "
            f"{self.passed_over} passed over on their estimate, {len(self.refused)} refused"
        )
        lines += (f"  refused: {text}" for text in self._refusals(all_refusals))
        lines += ["  for CATLASS:", *(f"    {line}" for line in self.catlass().split("\n"))]
        return "\n".join(lines)

    def _refusals(self, lists_all: bool) -> Iterator[str]:
        groups: dict[object, list[Refusal]] = {}
        for refusal in self.refused:
            is_own = lists_all or refusal.is_requested
            key = refusal if is_own else refusal.memory or refusal.reason
            groups.setdefault(key, []).append(refusal)
        for group in groups.values():
            more = f" (and {len(group) - 1} more like it)" if group[1:] else ""
            yield min(group, key=_oddness).reason + more


def _oddness(refusal: Refusal) -> tuple[int, int, int]:
    """The best example is one that a person might try: small, square, and in powers of two."""
    m, n, _ = refusal.clauses.l1 or (0, 0, 0)
    return m.bit_count() + n.bit_count(), m * n, abs(m - n)


@dataclass(frozen=True)
class Tuning:
    """A function with the best clauses that were found. Every time is modelled, not measured."""

    name: str
    chip: str
    text: str
    """The whole module, at the `ops` stage."""
    time_us: float
    """Of the whole function."""
    original_us: float | None
    """Before tuning; None if its clauses did not fit."""
    matmuls: Sequence[MatmulTuning]
    located_text: str = field(default="", repr=False)
    """`text`, with the place of each op in the source."""

    @cached_property
    def module(self) -> ModuleOp:
        return parse(self.located_text or self.text, "<tuned>")

    def table(self, top: int = 5, all_refusals: bool = False) -> str:
        title = f"@{self.name} on {self.chip}: {format_us(self.time_us)} (modelled)"
        if not self.matmuls:
            title += "; it has no ascend.block_mmad or other matmul to tune"
        elif self.original_us is not None:
            gain = self.original_us / self.time_us if self.time_us else 1
            title += f", {gain:.2f}x as fast as the {format_us(self.original_us)} before tuning"
        return "\n\n".join([*(each.table(top, all_refusals) for each in self.matmuls), title])

    def __str__(self) -> str:
        return self.table()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "module"}
