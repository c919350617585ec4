"""Robust least squares on the logarithms of the times and of the constants."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ascend_dialect.hardware.chips import Chip
from ascend_dialect.runtime.program import Program
from ascend_dialect.runtime.timing.host import walk_call
from ascend_dialect.runtime.timing.kernel import Walk
from ascend_dialect.runtime.timing.lanes import Floats
from ascend_dialect.runtime.timing.launches import LaunchTime, follow_traffic
from ascend_dialect.runtime.timing.memory import Traffic
from ascend_dialect.runtime.timing.walker import DETAIL
from calibration.rows import Kind, Row, Setup

Constants = Mapping[str, float]

_SHARED = {
    "launch_us": 3.0,
    "gm_efficiency": 0.8,
    "miss_bytes_per_cycle": 78.0,
    "nd2nz_miss_cycles": 12.0,
    "l2_latency_cycles": 200.0,
    "miss_latency_cycles": 400.0,
    "miss_queue_cycles": 1000.0,
    "miss_queue_kib": 512.0,
    "miss_sharing": 0.5,
    "copy_issue_cycles": 28.0,
    "request_cycles": 4.0,
    "min_request_bytes": 64.0,
    "conflict_cycles": 0.2,
    "unaligned_row_bytes": 256.0,
    "scattered_row_bytes": 100.0,
}
STARTS: Mapping[str, Constants] = {
    "A2": _SHARED | {"mix_launch_us": 10.0},
    "950": _SHARED
    | {
        "simt_launch_us": 3.0,
        "block_start_us": 0.5,
        "simt_line_cycles": 2.0,
        "simt_latency_cycles": 1000.0,
    },
}
"""By family, the constants that are fitted, and the round guesses from which every fit starts."""

_GRADE_WEIGHTS = {"A": 1.0, "B": 0.7, "C": 0.3}
_USUAL_ERROR = 0.12
"""A row that is further off than this counts less and less: its set-up is probably not ours."""
_PULL = 1.0
"""Towards the starting values, so that a constant which no row decides stays there."""
_NUDGE = 0.08
_LARGEST_STEP = 0.7
_ROUNDS, _LEAST_GAIN = 10, 0.002
_ROUGH_DETAIL = 3000


class Model:
    """Walks each kernel once: but for SIMT, the constants change only the prices of its steps."""

    def __init__(self, detail: int = DETAIL) -> None:
        self._detail = detail
        self._programs: dict[Setup, Program] = {}
        self._walks: dict[Setup, list[tuple[Walk, Traffic]]] = {}
        self._times: dict[tuple[object, ...], float] = {}

    def time_us(self, setup: Setup, constants: Constants) -> float:
        if (key := (setup, *constants.items())) not in self._times:
            family = setup.chip.family
            family = replace(family, timing=replace(family.timing, **constants))
            chip = replace(setup.chip, family=family)
            launches = (LaunchTime(*pair, chip) for pair in self._walk(setup, chip))
            self._times[key] = sum(x.time_us - setup.omits_launch * x.overhead_us for x in launches)
        return self._times[key]

    def _walk(self, setup: Setup, chip: Chip) -> list[tuple[Walk, Traffic]]:
        if setup not in self._programs:
            self._programs[setup] = Program(setup.lowered())
        if setup not in self._walks or setup.kind is Kind.SIMT:
            self._programs[setup].chip = chip
            walks = walk_call(self._programs[setup], "f", {}, self._detail)
            if setup.bypasses_l2:
                walks = [replace(walk, uncached={0}) for walk in walks]
            self._walks[setup] = list(zip(walks, follow_traffic(walks, chip)))
        return self._walks[setup]

    @cached_property
    def rough(self) -> Model:
        """Samples long loops much sooner, which is good enough for slopes."""
        return Model(_ROUGH_DETAIL)

    def errors(self, rows: Sequence[Row], constants: Constants) -> Floats:
        """The logarithm of modelled over published."""
        return np.log([self.time_us(row.setup, constants) / row.time_us for row in rows])


def fit(model: Model, rows: Sequence[Row], start: Constants) -> dict[str, float]:
    """Gauss-Newton steps on Cauchy's loss. Rows that become the same kernel share one weight."""
    rows = [row for row in rows if row.is_fitted]
    copies = Counter(row.setup for row in rows)
    weights = np.array([_GRADE_WEIGHTS[row.grade] / copies[row.setup] for row in rows])

    def constants(x: Floats) -> dict[str, float]:
        return dict(zip(start, (np.exp(x) * list(start.values())).tolist()))

    def loss(x: Floats) -> float:
        errors = model.errors(rows, constants(x)) / _USUAL_ERROR
        return float(weights @ np.log1p(errors**2) + _PULL * x @ x)

    x, identity = np.zeros(len(start)), np.eye(len(start))
    for _ in range(_ROUNDS):
        errors = model.errors(rows, constants(x))
        nudged = [model.rough.errors(rows, constants(x + _NUDGE * unit)) for unit in identity]
        slopes = (np.array(nudged) - model.rough.errors(rows, constants(x))).T / _NUDGE
        step = np.zeros_like(x)
        for _ in range(20):
            trust = weights / (_USUAL_ERROR**2 + (errors + slopes @ step) ** 2)
            curvature = slopes.T @ (trust[:, None] * slopes) + _PULL * identity
            step = -np.linalg.solve(curvature, slopes.T @ (trust * errors) + _PULL * x)
        step = np.clip(step, -_LARGEST_STEP, _LARGEST_STEP)
        # Times are maxima, so a whole step may jump over a kink, and the next one back again.
        earlier, x = x, min((x + step * share for share in (1, 0.5, 0.25, 0)), key=loss)
        if loss(x) > (1 - _LEAST_GAIN) * loss(earlier):
            break
    return constants(x)
