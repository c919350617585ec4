"""Source text for the benchmarks, and a checked call of it on the native engine."""

from collections.abc import Callable, Sequence

import numpy as np

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import NativeEngine, PackedArray
from benchmarks.harness import SETTINGS


def tensor(shape: Sequence[object], element: str, layout: str = "") -> str:
    encoding = f", #ascend.layout<{layout}>" if layout else ""
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}{encoding}>"


def program(op: str, inputs: Sequence[str], result: str, clauses: str = "") -> str:
    names = [f"%x{number}" for number in range(len(inputs))]
    return f"""
func.func @f({", ".join(f"{name}: {type}" for name, type in zip(names, inputs))}) -> {result} {{
  %y = ascend.{op} {", ".join(names)} {clauses} : ({", ".join(inputs)}) -> {result}
  return %y : {result}
}}"""


def matmul(m: object, n: object, k: object, element: str = "f16", result: str = "f16") -> str:
    operands = [tensor([m, k], element), tensor([k, n], element)]
    return program("block_mmad", operands, tensor([m, n], result))


def native(
    source: str, *arguments: object, chip: str | None = None, threads: int | None = None
) -> Callable[[], np.ndarray]:
    """A call that reuses its output, and returns that as it is stored."""
    module = lower(parse(source), "ops", chip)
    engine = NativeEngine(module, threads=threads or SETTINGS.threads)
    out = engine.call("f", *arguments)
    stored = out.data if isinstance(out, PackedArray) else out
    stored[...] = 0

    def call() -> np.ndarray:
        engine.call("f", *arguments, out=out)
        return stored

    return call


def random_f16(*shape: int) -> np.ndarray:
    rng = np.random.default_rng(shape)
    return (2 * rng.random(shape, np.float32) - 1).astype(np.float16)
