"""What a command found: lines for a person as it goes, and the same facts for `--json`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ascend_dialect.errors import AscendError
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.interface.signature import TensorSpec, spell_shape
from ascend_dialect.tools.common import printable

if TYPE_CHECKING:
    from ascend_dialect.runtime.timing import Profile
    from ascend_dialect.runtime.validation.compare import Comparison

Record = dict[str, Any]


def say(label: str, text: str) -> None:
    print(printable(f"  {label:<9}{text}" if label else text), flush=True)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


@dataclass
class Report:
    """docs/json.md describes the records."""

    runs: list[Record] = field(default_factory=list[Record])
    """One for each function, kernel or program. Facts go to the last."""
    warnings: list[AscendError] = field(default_factory=list[AscendError])
    shows_layouts: bool = True
    """A pointer of Ascend C has none."""

    def start(self, entry: str, chip: Chip, stage: str | None = None) -> None:
        facts = {"entry": entry, "chip": chip.name, "cores": chip.cores, "stage": stage}
        lists: Record = {name: [] for name in ("inputs", "unused", "launches", "results")}
        self.runs.append(facts | {"engine": None} | lists | {"modelled": None})

    def heading(self, subject: str) -> None:
        run = self.runs[-1]
        say("", f"{subject}, for {run['chip']} with {count(run['cores'], 'core')}")

    def input(self, spec: TensorSpec, shape: Sequence[int], origin: str | None) -> None:
        """`origin` is None if the run needs no data."""
        self.runs[-1]["inputs"].append(_tensor(spec, shape) | {"origin": origin})
        say("input", self._spell(spec, shape) + ("" if origin is None else f", {origin}"))

    def unused(self, labels: Sequence[str]) -> None:
        self.runs[-1]["unused"] += labels
        for label in labels:
            say("unused", label)

    def record_launch(
        self, kernel: str, kind: str, blocks: int, threads: int | None, key: int | None
    ) -> None:
        launch = {"kernel": kernel, "kind": kind, "blocks": blocks, "threads": threads, "key": key}
        self.runs[-1]["launches"].append(launch)

    def record_engine(self, name: str) -> None:
        self.runs[-1]["engine"] = name

    def result(
        self,
        spec: TensorSpec,
        shape: Sequence[int],
        comparison: Comparison | None = None,
        source: str = "",
    ) -> None:
        text, compared = self._spell(spec, shape), None
        if comparison is not None:
            error, rtol = comparison.largest_error, comparison.tolerance.rtol
            compared = {"with": source, "largest_error": error, "rtol": rtol}
            close = f"largest error {error:.2g} against {source}, {rtol:.2g} allowed"
            text += f", {close}" if error else f", equal to {source}"
        self.runs[-1]["results"].append(_tensor(spec, shape) | {"compared": compared})
        say("result", text)

    def record_profile(self, profile: Profile) -> None:
        kernels = [
            {"kernel": x.name, "calls": x.calls, "time_us": x.time_us, "bottleneck": x.bottleneck}
            for x in profile.kernels
        ]
        self.runs[-1]["modelled"] = {
            "time_us": profile.time_us,
            "bottleneck": profile.bottleneck,
            "busy": profile.busy,
            "kernels": kernels,
        }

    def _spell(self, spec: TensorSpec, shape: Sequence[int]) -> str:
        sizes = f"{spell_shape(shape)}x" if shape else ""
        layout = f" {spec.layout.order.name}" * self.shows_layouts
        return f"{spec.name}: {sizes}{spec.element}{layout}"


def _tensor(spec: TensorSpec, shape: Sequence[int]) -> Record:
    return {"name": spec.name, "shape": list(shape), "element": str(spec.element)}
