"""python -m checkers ENGINE PROGRAM.mlir [ITS_LOWERING.mlir]
python -m checkers ENGINE GROUP [STEP]

The first form compares an engine with the interpreter, which runs the program as it is written.
The second compares it with NumPy, on every STEP-th case of a group of `support.hivm_cases`.
"""

import sys
from pathlib import Path

import numpy as np

from ascend_dialect import load, parse
from ascend_dialect.core.index import Expr
from ascend_dialect.interface.functions import works_on_tensors
from ascend_dialect.lowering import lower
from ascend_dialect.ops import MmadOp
from ascend_dialect.runtime import Interpreter, PackedArray
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.runtime.validation.compare import EXACT, compare
from ascend_dialect.runtime.validation.differential import DifferentialRun
from checkers.upstream import UpstreamEngine
from checkers.vendor import CompiledEngine, ConvertedEngine
from support.hivm import export
from support.hivm_cases import GROUPS

UNKNOWN_SIZE = 72
ENGINES = {
    "upstream": lambda module, text: UpstreamEngine(parse(text) if text else lower(module)),
    "vendor": CompiledEngine,
    "converted": lambda module, text: ConvertedEngine(module, export(module, chip="910B1")),
}


def check_program(make_engine, path, lowering=None):
    module = load(path)
    # A kernel with a race still has a meaning in program order.
    ours = Interpreter(module, check=False)
    theirs = make_engine(module, lowering and Path(lowering).read_text())
    assert ours.entries, f"{path} has no function to call"
    for name in ours.entries:
        signature, function = ours.signature(name), ours.program.functions[name]
        shapes = {
            spec.name: [UNKNOWN_SIZE if isinstance(size, Expr) else size for size in spec.shape]
            for spec in signature.inputs
        }
        arguments = random_inputs(signature, shapes)
        run = DifferentialRun(ours.program, name, arguments)
        # Only the cube's sums have no fixed order in a written kernel.
        is_exact = not works_on_tensors(function) and not any(
            isinstance(op, MmadOp) for op in module.walk()
        )
        results = (as_tuple(engine.call(name, *arguments)) for engine in (theirs, ours))
        for number, (got, want) in enumerate(zip(*results, strict=True)):
            tolerance = EXACT if is_exact else run.tolerance(number, want)
            assert np.any(stored(want)), "a result of zeros would prove nothing"
            comparison = compare(stored(got), stored(want), tolerance)
            assert comparison.passed, comparison
        print(f"@{name} agrees")


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def stored(result):
    """With its padding, which must be zero."""
    return result.data if isinstance(result, PackedArray) else result


def check_cases(make_engine, group, step=1):
    for case in list(GROUPS[group]())[:: int(step)]:
        print(case, flush=True)
        case.assert_gives(make_engine(parse(case.source), None).call("f", *case.arguments))


if __name__ == "__main__":
    engine, subject, *rest = sys.argv[1:]
    (check_cases if subject in GROUPS else check_program)(ENGINES[engine], subject, *rest)
