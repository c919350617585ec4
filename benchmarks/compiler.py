"""How long compiling and calling take, and how large the IR is."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import NativeEngine
from benchmarks import peers
from benchmarks.gather import gather
from benchmarks.harness import Table, is_wanted, race
from benchmarks.matmul import iree_matmul, is_product_of
from benchmarks.programs import matmul, native, program, random_f16, tensor


def _lowering() -> None:
    square = tensor([4096, 4096], "f16")
    sources = {
        "matmul 1000x1100x1200": matmul(1000, 1100, 1200),
        "gather": gather(12288, 20001, 1023),
        "transpose": program("confusion_transpose ND2ND_ONLY,", [square], square),
    }
    with tempfile.TemporaryDirectory() as folder:
        empty = Path(folder, "empty.mlir")
        empty.write_text("module {}")
        command = [Path(sys.executable).with_name("ascend-opt"), empty]
        times = race(
            {"start": lambda: subprocess.run(command, check=True, capture_output=True)}
            | {name: lambda m=parse(text): lower(m) for name, text in sources.items()}  # noqa: B008
        )
    columns = "op", "`ops` to `loops`", "`ascend-opt` on an empty module", "share"
    table = Table("Lowering one op", *columns)
    for name in sources:
        share = times[name].over(times["start"])
        table.row(name, times[name], times["start"], share)


def _size() -> None:
    table = Table("Lines of IR for a matmul", "stage", "300^3", "30000^3", "ratio")
    for stage in ("grid", "instructions", "loops"):
        lines = [len(str(lower(parse(matmul(n, n, n)), stage)).splitlines()) for n in (300, 30000)]
        ratio = max(lines) / min(lines)
        table.row(stage, *lines, f"{ratio:.2f}x")


def _latency() -> None:
    table = Table("Latency", "work", "ours", "peer", "theirs", "ours over theirs")
    a, b = random_f16(1024, 1024), random_f16(1024, 1024)[::-1].copy()
    source, theirs = matmul(1024, 1024, 1024), iree_matmul(1024, 1024, 1024, "f16", "f32", "f16")

    def first_result() -> np.ndarray:
        return NativeEngine(parse(source)).call("f", a, b)

    times = peers.contest(
        {"ours": [first_result]}, is_product_of(a, b), IREE=lambda: peers.iree_compile(theirs)
    )
    ratio = times["ours"].over(times["IREE"])
    table.row(
        *("text to first result, 1024^3", times["ours"], "IREE, compiling only", times["IREE"]),
        ratio,
    )
    for element, dtype in (("f16", np.float16), ("f32", np.float32)):
        x, y, z = random_f16(3, 16, 16).astype(dtype)
        forms = {
            "ours": [native(matmul(16, 16, 16, element, element), x, y)],
            "NumPy": [lambda x=x, y=y, z=z: np.matmul(x, y, out=z)],
        }
        times = peers.contest(forms, is_product_of(x, y))
        ratio = times["ours"].over(times["NumPy"])
        table.row(
            *(f"a call of 16x16x16, {element}", times["ours"], "`numpy.matmul`", times["NumPy"]),
            ratio,
        )


def main() -> None:
    for name, part in (("lowering", _lowering), ("size", _size), ("latency", _latency)):
        if is_wanted(name):
            part()
