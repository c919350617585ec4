"""Timing contenders in turns, and printing the outcome.

A busy machine slows all contenders of one round alike, so a ratio is taken within each round and
reported as the median, with the lowest and the highest.
"""

import os
import platform
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import median

_TURN_SECONDS = 0.05
"""A turn repeats its call for about this long, and keeps the median."""
_PACKAGES = ("numpy", "torch", "iree-base-compiler", "onnxruntime", "llvmlite", "xdsl")


@dataclass
class Settings:
    threads: int = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    rounds: int = 7
    only: str = ""


SETTINGS = Settings()


def configure(threads: int | None, rounds: int, only: str) -> None:
    SETTINGS.threads, SETTINGS.rounds, SETTINGS.only = threads or SETTINGS.threads, rounds, only


def is_wanted(case: str) -> bool:
    return SETTINGS.only in case


@dataclass(frozen=True)
class Ratio:
    values: Sequence[float]

    @property
    def median(self) -> float:
        return median(self.values)

    def __str__(self) -> str:
        return f"{self.median:.2f}x ({min(self.values):.2f}-{max(self.values):.2f})"


@dataclass(frozen=True)
class Times:
    """Seconds for one call, in each round."""

    rounds: Sequence[float]

    @property
    def seconds(self) -> float:
        return median(self.rounds)

    def over(self, other: "Times") -> Ratio:
        """How many times as long this takes: `theirs.over(ours)` is our speed-up."""
        return Ratio([x / y for x, y in zip(self.rounds, other.rounds, strict=True)])

    def __str__(self) -> str:
        return format_seconds(self.seconds)


def format_seconds(seconds: float) -> str:
    unit, scale = next(
        (pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("us", 1e-6)
    )
    return f"{seconds / scale:.3g} {unit}"


def settle() -> None:
    """Wait until the threads that BLAS and OpenMP leave spinning have gone to sleep."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return


def _turn(call: Callable[[], object]) -> float:
    settle()
    samples: list[float] = []
    while sum(samples) < _TURN_SECONDS:
        repeats = 200 if samples and min(samples) < 5e-5 else 1
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        samples += [(time.perf_counter() - start) / repeats] * repeats
    return median(samples)


def race(
    contenders: Mapping[str, Callable[[], object]], rounds: int | None = None
) -> dict[str, Times]:
    """Call each contender once to warm it up, then give each a turn in every round."""
    for call in contenders.values():
        call()
    turns = [
        [_turn(call) for call in contenders.values()] for _ in range(rounds or SETTINGS.rounds)
    ]
    return {name: Times(times) for name, times in zip(contenders, zip(*turns))}


def fastest(forms: Sequence[Callable[[], object]]) -> Callable[[], object]:
    """Of several ways to do one thing."""
    if len(forms) == 1:
        return forms[0]
    times = race({str(number): form for number, form in enumerate(forms)}, rounds=1)
    return forms[int(min(times, key=lambda name: times[name].seconds))]


class Table:
    """A Markdown table, printed a row at a time."""

    def __init__(self, title: str, *columns: str) -> None:
        print(f"\n### {title}\n")
        self.row(*columns)
        print("|---" * len(columns) + "|")

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def describe_machine() -> str:
    name, info = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else ():
        name = line.partition(":")[2].strip() if line.startswith("model name") else name
    packages = [f"Python {platform.python_version()}"]
    for package in _PACKAGES:
        try:
            packages.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            packages.append(f"no {package}")
    return f"{name}, {SETTINGS.threads} threads, {SETTINGS.rounds} rounds; {', '.join(packages)}"
