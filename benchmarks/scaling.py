"""Time and memory at ten times the work, and the gain from threads."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ascend_dialect import parse
from ascend_dialect.runtime import NativeEngine
from benchmarks.gather import gather
from benchmarks.harness import SETTINGS, Table, is_wanted, race
from benchmarks.matmul import is_product_of
from benchmarks.programs import matmul, program, random_f16, tensor

Case = tuple[str, list[np.ndarray], Callable[[np.ndarray], bool]]
"""Source, arguments, and a check of the result."""
_STATUS, _RESET = Path("/proc/self/status"), Path("/proc/self/clear_refs")


def _matmul(scale: int) -> Case:
    a, b = random_f16(2048 * scale, 2048), random_f16(2048, 2048)[::-1].copy()
    return matmul(2048 * scale, 2048, 2048), [a, b], is_product_of(a, b)


def _transpose(scale: int) -> Case:
    x = random_f16(4096 * scale, 4096)
    types = tensor(x.shape, "f16"), tensor(x.shape[::-1], "f16")
    source = program("confusion_transpose ND2ND_ONLY,", types[:1], types[1])
    return source, [x], lambda got: np.array_equal(got.view(np.uint16), x.view(np.uint16).T)


def _gather(scale: int) -> Case:
    rng, rows, table_rows = np.random.default_rng(scale), 65536 * scale, 100_000 * scale
    x, index = (
        rng.random((table_rows, 128), np.float32),
        rng.integers(0, table_rows, rows, np.int32),
    )
    return gather(rows, table_rows, 128), [x, index], lambda got: np.array_equal(got, x[index])


def _kibibytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", _STATUS.read_text())[0])


def _prepared(case: Case, threads: int) -> tuple[Callable[[], object], str]:
    """A call, and how far the process's peak memory rose in the first one."""
    source, arguments, is_right = case
    engine = NativeEngine(parse(source), threads=threads)
    engine.compile("f")
    out = np.ones(engine.signature("f").results[0].shape, arguments[0].dtype)
    if _RESET.exists():
        _RESET.write_text("5")
        before = _kibibytes("VmRSS")
    engine.call("f", *arguments, out=out)
    grown = f"{(_kibibytes('VmHWM') - before) / 1024 / threads:.1f} MiB" if _RESET.exists() else ""
    if not is_right(out):
        raise SystemExit("the native engine gave a wrong result")
    return lambda: engine.call("f", *arguments, out=out), grown


def main() -> None:
    threads = SETTINGS.threads
    columns = "time", "10x the work", "ratio", "memory for each thread", "at 10x"
    table = Table("Scaling", "work", *columns, f"{threads} threads over 1")
    for name, case in (
        ("matmul 2048x2048x2048", _matmul),
        ("transpose 4096x4096", _transpose),
        ("gather 65536 of 100000x128", _gather),
    ):
        if is_wanted(name):
            calls, memory = zip(*(_prepared(case(scale), threads) for scale in (1, 10)))
            alone = _prepared(case(1), 1)[0]
            small, large, serial = race({"1": calls[0], "10": calls[1], "alone": alone}).values()
            table.row(name, small, large, large.over(small), *memory, serial.over(small))
