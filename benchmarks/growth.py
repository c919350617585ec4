"""How the time to compile grows with the depth of a program and with the length of a kernel."""

from collections.abc import Callable
from functools import partial

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from ascend_dialect.passes.memory.plan_memory import PlanMemoryPass
from ascend_dialect.passes.sync import InsertSyncPass
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, NativeEngine
from benchmarks.harness import Table, is_wanted, race
from benchmarks.layers import adds, perceptron
from benchmarks.programs import random_f16
from benchmarks.unrolled import FORMS, unrolled

_ROUNDS = 3


def _check_adds(module: ModuleOp, count: int) -> None:
    x, y = np.random.default_rng(count).integers(-99, 99, (2, 64, 256)).astype(np.float32)
    np.testing.assert_array_equal(NativeEngine(module).call("f", x, y), x + count * y)


def _check_perceptron(module: ModuleOp, layers: int) -> None:
    x, up, down = random_f16(5, 64), random_f16(64, 256) / 64, random_f16(256, 64) / 16
    layer = np.eye(64) + up.astype(np.float64) @ down
    expected = x @ np.linalg.matrix_power(layer, layers)
    got = NativeEngine(module).call("f", x, *[up, down] * layers)
    np.testing.assert_allclose(got, expected, atol=np.abs(expected).max() / 64)


def _depth() -> None:
    columns = "program", "layers", "text to `loops`", "growth of time", "KiB of IR at `loops`"
    table = Table("Lowering deep programs", *columns)
    for name, write, check, depths in (
        ("a chain of adds", adds, _check_adds, (100, 1000)),
        ("matmul, matmul and add on `?` rows", perceptron, _check_perceptron, (13, 130)),
    ):
        if not is_wanted(name):
            continue
        calls = [partial(_lowered, write(depth)) for depth in depths]
        modules = [call() for call in calls]
        for module, depth in zip(modules, depths):
            check(module, depth)
        sizes = [len(str(module)) // 1024 for module in modules]
        _compare(table, name, depths, calls, f"{sizes[0]} to {sizes[1]}")


def _lowered(text: str) -> ModuleOp:
    return lower(parse(text))


def _with_sync(module: ModuleOp) -> ModuleOp:
    InsertSyncPass().apply(make_context(), copy := module.clone())
    return copy


def _sync() -> None:
    table = Table("Inserting sync", "kernel", "instructions", "time", "growth of time")
    lengths = 500, 5000
    for form in filter(is_wanted, FORMS):
        modules = [parse(unrolled(form, length)) for length in lengths]
        for module in modules:
            PlanMemoryPass().apply(make_context(), module)
            engine = Interpreter(_with_sync(module))
            x = random_f16(*engine.signature("f").inputs[0].shape)
            np.testing.assert_array_equal(engine.call("f", x), x + x)
        _compare(table, form, lengths, [partial(_with_sync, module) for module in modules])


def _compare(
    table: Table, name: str, sizes: tuple[int, int], calls: list[Callable[[], object]], *more: str
) -> None:
    small, large = race(dict(zip(("small", "large"), calls)), _ROUNDS).values()
    table.row(name, f"{sizes[0]} to {sizes[1]}", f"{small} to {large}", large.over(small), *more)


def main() -> None:
    _depth()
    _sync()
