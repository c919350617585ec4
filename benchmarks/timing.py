"""What it costs to model a large matmul, and to tune it, beside computing it with NumPy."""

import numpy as np
from threadpoolctl import threadpool_limits

from ascend_dialect import parse
from ascend_dialect.runtime import profile, tune
from benchmarks.harness import SETTINGS, Table, is_wanted, race
from calibration.kernels import matmul

_SIDE = 4096
_TUNING_ROUNDS = 3


def main() -> None:
    module = parse(matmul((_SIDE, _SIDE, _SIDE)))
    a, b = np.random.default_rng(0).standard_normal((2, _SIDE, _SIDE), np.float32)
    cases = {
        "profile": (lambda: profile(module, "f").table(), SETTINGS.rounds),
        "tune": (lambda: tune(module, "f"), min(SETTINGS.rounds, _TUNING_ROUNDS)),
    }
    table = Table(
        f"A {_SIDE}^3 matmul from the ops stage, on one thread, against NumPy's f32 product",
        *("Call", "Time", "NumPy", "Times NumPy's"),
    )
    for name, (call, rounds) in cases.items():
        if is_wanted(name):
            with threadpool_limits(SETTINGS.threads):
                times = race({"ours": call, "numpy": lambda: a @ b}, rounds)
            ratio = times["ours"].over(times["numpy"])
            table.row(f"`{name}`", times["ours"], times["numpy"], ratio)
