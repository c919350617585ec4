"""The result of the timing model, and its table."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from textwrap import indent
from typing import Any

import numpy as np

from ascend_dialect.errors import format_bytes
from ascend_dialect.hardware.chips import Chip, CoreKind, Pipe
from ascend_dialect.runtime.timing.activities import PIPE_ORDER
from ascend_dialect.runtime.timing.bottlenecks import bottleneck_of
from ascend_dialect.runtime.timing.by_kernel import KernelTime, sum_by_kernel
from ascend_dialect.runtime.timing.kernel import ASSUMED_DATA
from ascend_dialect.runtime.timing.launches import LaunchTime
from ascend_dialect.runtime.timing.plot import Plot
from ascend_dialect.runtime.timing.trace import MAX_EVENTS, chrome_trace

_LISTED_LAUNCHES = 12


@dataclass(frozen=True, repr=False)
class Profile:
    """The modelled time of one call, which starts with nothing in L2. Nothing here is measured."""

    name: str
    chip: Chip
    launches: Sequence[LaunchTime]

    @property
    def time_us(self) -> float:
        return float(sum(launch.time_us for launch in self.launches))

    @property
    def busy(self) -> dict[str, float]:
        """For each pipe, such as `"cube MTE2"`, its share of the time on the mean working core."""
        cycles: dict[tuple[CoreKind, Pipe], float] = defaultdict(float)
        for launch in self.launches:
            for queue, busy in launch.usage.busy.items():
                copies = 1 if queue.half is None else self.chip.family.vector_cores_per_core
                cycles[queue.core, queue.pipe] += float(busy.mean()) / copies
        total = self.time_us * self.chip.mhz
        keys = ((core, pipe) for core in CoreKind for pipe in PIPE_ORDER if (core, pipe) in cycles)
        return {f"{core.value} {pipe.name}": cycles[core, pipe] / total for core, pipe in keys}

    @property
    def bytes_moved(self) -> dict[str, int]:
        """For each path, such as `"GM to L1"`, on all cores together."""
        moved: dict[str, float] = defaultdict(float)
        for launch in self.launches:
            for (source, destination), count in launch.usage.moved.items():
                moved[f"{source.name} to {destination.name}"] += count
        return {path: round(count) for path, count in moved.items()}

    @property
    def l2_hit_rate(self) -> float | None:
        """The share of the bytes read by copies that do not come from memory; None if none are."""
        asked = missed = 0.0
        for traffic in (launch.traffic for launch in self.launches):
            read = traffic.bytes.sum(1) * traffic.weights * ~traffic.writes
            asked += float(read.sum())
            missed += float(np.sum(read * traffic.fresh * traffic.missed))
        return 1 - missed / asked if asked else None

    @property
    def roofline_us(self) -> float:
        """The time at the chip's nominal peak: of all its cubes, or of memory if that is longer."""
        return max(self._peak_times().values())

    def _peak_times(self) -> dict[str, float]:
        chip = self.chip
        cycles = sum(launch.usage.cube_cycles for launch in self.launches)
        read = sum(launch.least_bytes for launch in self.launches)
        bandwidth = chip.family.gm_bytes_per_second * max(1, chip.family.timing.gm_efficiency)
        return {
            "memory": read / bandwidth * 1e6,
            "cube": cycles / chip.cores / chip.mhz,
        }

    @property
    def bottleneck(self) -> str:
        """What limits the slowest core of the longest launch."""
        if not self.launches:
            return "nothing is launched"
        if 2 * sum(launch.overhead_us for launch in self.launches) > self.time_us:
            return "launch overhead"
        return bottleneck_of(max(self.launches, key=lambda launch: launch.time_us))

    @property
    def kernels(self) -> list[KernelTime]:
        """The launches summed by kernel, the longest first."""
        return sum_by_kernel(self.launches)

    def _kernel_rows(self) -> Sequence[Sequence[str]]:
        rows = [("kernel", "kind", "calls", "time", "share", "bottleneck", "from")]
        for each in self.kernels:
            figures = str(each.calls), format_us(each.time_us), f"{each.share:.1%}"
            rows.append((f"@{each.name}", each.kind, *figures, each.bottleneck, each.source))
        return rows

    def kernel_table(self) -> str:
        """A heading and a line for each of `kernels`, without a final newline."""
        rows = self._kernel_rows()
        widths = [max(map(len, column)) for column in zip(*rows)]
        return "\n".join(
            "  ".join(map("{:{}{}}".format, row, "<<>>><<", widths)).rstrip() for row in rows
        )

    @property
    def assumptions(self) -> list[str]:
        """What the model had to suppose for this call in particular."""
        walks = [launch.walk for launch in self.launches]
        notes = {
            f"values read from tensors count as {ASSUMED_DATA}, "
            "and addresses made from them as random": any(walk.reads_data for walk in walks),
            "the groups of a grouped matmul are equal": any(walk.reads_ends for walk in walks),
            "long loops were sampled": any(walk.is_sampled for walk in walks),
        }
        return [note for note, applies in notes.items() if applies]

    def _summary_rows(self) -> list[tuple[str, str]]:
        rows = [("launch", _describe(launch)) for launch in self.launches[:_LISTED_LAUNCHES]]
        if len(self.launches) > _LISTED_LAUNCHES:
            rows = [("launches", f"{len(self.launches)}, which the table below sums by kernel")]
        shares = [(*name.split(), share) for name, share in self.busy.items()]
        for core in dict.fromkeys(core for core, _, _ in shares):
            own = (f"{pipe} {share:.0%}" for kind, pipe, share in shares if kind == core)
            rows.append((f"{core} busy", ", ".join(own)))
        if moved := self.bytes_moved:
            rows.append(("moved", ", ".join(f"{p} {format_bytes(n)}" for p, n in moved.items())))
        if (hits := self.l2_hit_rate) is not None:
            rows.append(("L2 hits", f"{hits:.0%} of the bytes read"))
        rows.append(("bottleneck", self.bottleneck))
        limit, least = max(self._peak_times().items(), key=lambda item: item[1])
        if least:
            reached = f"{least / self.time_us:.0%} of the {limit} peak"
            rows.append(("roofline", f"{reached}, which would take {format_us(least)}"))
        return rows + [("assumed", note) for note in self.assumptions]

    @property
    def _needs_kernel_table(self) -> bool:
        is_long = len(self.launches) > _LISTED_LAUNCHES
        return is_long or any(kernel.calls > 1 or kernel.origins for kernel in self.kernels)

    def table(self) -> str:
        """A few lines of text, without a final newline."""
        lines = [self.title, *(f"  {label:<12} {text}" for label, text in self._summary_rows())]
        if self._needs_kernel_table:
            lines += ["", indent(self.kernel_table(), "  ")]
        return "\n".join(lines)

    @property
    def title(self) -> str:
        return f"@{self.name} on {self.chip.name}: {format_us(self.time_us)} (modelled)"

    def trace(self, max_events: int = MAX_EVENTS) -> dict[str, Any]:
        """Chrome trace JSON, for Perfetto: a track for each core and pipe, and arrows for flags."""
        return chrome_trace(self.title, self.launches, max_events)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Plot:
        """The pipes of the slowest core and the map of on-chip memory, which a notebook shows.

        With a `path`, the picture is also saved, as PNG or SVG.
        """
        plot = Plot(f"{self.title}\nbottleneck: {self.bottleneck}", self.launches)
        if path is not None:
            plot.save(path)
        return plot

    def _repr_html_(self) -> str:
        summary = [
            _html_row("th", [self.title], 2),
            *(_html_row("td", x) for x in self._summary_rows()),
        ]
        tables = [summary]
        if self._needs_kernel_table:
            heading, *rows = self._kernel_rows()
            tables.append([_html_row("th", heading), *(_html_row("td", row) for row in rows)])
        # The class keeps a `$` in a name from starting a formula.
        opening = '<table class="tex2jax_ignore mathjax_ignore">'
        return "".join(f"{opening}{''.join(rows)}</table>" for rows in tables)

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        return f"<Profile {self.title}>"


def format_us(time: float) -> str:
    return f"{time:.{2 if time < 10 else 1 if time < 1000 else 0}f} us"


def _html_row(tag: str, cells: Sequence[str], span: int = 1) -> str:
    opening = f'<{tag} colspan="{span}" style="text-align: left">'
    return f"<tr>{''.join(f'{opening}{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _describe(launch: LaunchTime) -> str:
    blocks, threads = launch.walk.launch.blocks, launch.walk.launch.threads
    grid = f"{blocks} {launch.kind.value} block{'s' * (blocks != 1)}"
    grid += f" of {threads} thread{'s' * (threads != 1)}" if threads else ""
    times = f"{format_us(launch.time_us)}, of which {format_us(launch.overhead_us)} to start"
    return f"@{launch.name}, {grid}: {times}"
