"""What a checked run costs beside NumPy, and how that grows with the number of instructions."""

import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.runtime.validation.compare import Tolerance, compare
from benchmarks.harness import Table, is_wanted, race

_TILES = "l1 [128, 256, 256] l0 [128, 256, 64]"
"""Fixed where sizes are compared, so that each instruction does the same work at both."""


def _matmul(m: int, n: int, k: int, clauses: str = "") -> str:
    a, b, c = (f"tensor<{rows}x{columns}xf16>" for rows, columns in ((m, k), (k, n), (m, n)))
    return f"""func.func @f(%a: {a}, %b: {b}) -> {c} {{
      %c = ascend.block_mmad %a, %b {clauses} : ({a}, {b}) -> {c}
      return %c : {c}
    }}"""


def _gather(rows: int) -> str:
    x, index, y = "tensor<20001x63xf32>", f"tensor<{rows}xui32>", f"tensor<{rows}x63xf32>"
    return f"""func.func @f(%x: {x}, %index: {index}) -> {y} {{
      %y = ascend.gather %x, %index : ({x}, {index}) -> {y}
      return %y : {y}
    }}"""


def _prepared(text: str, chip: str = "910B1", check: bool = True):
    """An interpreter at the instructions stage and its inputs, once they gave the right answer."""
    module = parse(text)
    engine = Interpreter(lower(module, to="instructions", chip=chip), check=check)
    inputs = random_inputs(engine.signature("f"), {}, 0)
    agreement = compare(
        engine.call("f", *inputs), Interpreter(module).call("f", *inputs), Tolerance(1 / 128)
    )
    assert agreement.passed, agreement
    return engine, inputs


def _widen_multiply_narrow(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a.astype(np.float32) @ b.astype(np.float32)).astype(np.float16)


def _peak_bytes(call: Callable[[], object]) -> int:
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _cost() -> None:
    table = Table(
        "A checked 1024x1024x1024 f16 matmul",
        *("Chip", "Instructions", "NumPy", "Unchecked", "Checked", "Checked / NumPy"),
    )
    for chip in filter(is_wanted, ("910B1", "950")):
        checked, inputs = _prepared(_matmul(1024, 1024, 1024), chip)
        unchecked, _ = _prepared(_matmul(1024, 1024, 1024), chip, check=False)
        times = race(
            {
                "numpy": partial(_widen_multiply_narrow, *inputs),
                "unchecked": partial(unchecked.call, "f", *inputs),
                "checked": partial(checked.call, "f", *inputs),
            }
        )
        ratio = times["checked"].over(times["numpy"])
        table.row(chip, checked.checked_ops, *times.values(), ratio)


def _growth() -> None:
    table = Table(
        "Ten times the work",
        *("Case", "Instructions", "Time", "Peak memory", "Growth of time", "Of memory"),
    )
    base = _matmul(1024, 1024, 1024, _TILES)
    for case, chip, small, large in (
        ("matmul 1024^3, M x 10", "910B1", base, _matmul(10240, 1024, 1024, _TILES)),
        ("matmul 1024^3, K x 10", "910B1", base, _matmul(1024, 1024, 10240, _TILES)),
        ("gather of 3072 rows x 10", "910B1", _gather(3072), _gather(30720)),
        ("SIMT gather of 3072 rows x 10", "950", _gather(3072), _gather(30720)),
    ):
        if not is_wanted(case):
            continue
        engines = [_prepared(text, chip) for text in (small, large)]
        calls = [partial(engine.call, "f", *inputs) for engine, inputs in engines]
        before, after = race(dict(zip(("small", "large"), calls)), rounds=3).values()
        peaks = [_peak_bytes(call) for call in calls]
        counts = [engine.checked_ops for engine, _ in engines]
        time, memory = after.over(before), peaks[1] / peaks[0]
        table.row(
            case,
            f"{counts[0]} to {counts[1]}",
            f"{before} to {after}",
            f"{peaks[0] / 2**20:.0f} to {peaks[1] / 2**20:.0f} MiB",
            time,
            f"{memory:.2f}x",
        )


def main() -> None:
    _cost()
    _growth()
