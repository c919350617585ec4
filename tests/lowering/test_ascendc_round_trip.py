"""What `-t ascendc` writes, read back and compared with the IR: its bytes, reports and time.

`SWEEP=20` draws twenty times as many programs, and also runs the examples that take long.
"""

import os
from pathlib import Path

import pytest

from ascend_dialect import KernelError, load, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter
from ascend_dialect.runtime.data.inputs import random_inputs
from support import cases
from support.drawn_programs import KINDS, Draw
from support.round_trip import assert_project_round_trip, assert_round_trip, run_main

pytestmark = pytest.mark.long

SWEEP = int(os.environ.get("SWEEP", 1))
EXAMPLES = Path(__file__).parents[2] / "examples"
LONG = {"batched_matmul", "gather", "matmul", "optimized_matmul", "softmax", "transformer"}
LONG |= {"attention"}
NAMES = sorted(
    {x.stem for x in EXAMPLES.glob("*.mlir")} - {"race"} - (set() if SWEEP > 1 else LONG)
)


def example(name):
    """Its module, random arguments with 77 for each `?`, and its function."""
    module = lower(load(EXAMPLES / f"{name}.mlir"), "instructions")
    engine = Interpreter(module)
    signature = engine.signature(engine.entries[0])
    shapes = {x.name: [n if isinstance(n, int) else 77 for n in x.shape] for x in signature.inputs}
    return module, random_inputs(signature, shapes), engine.entries[0]


@pytest.mark.parametrize("name", NAMES)
def test_example(name):
    assert_round_trip(*example(name))


def test_the_racy_example_keeps_its_race(tmp_path):
    module, arguments, name = example("race")
    with pytest.raises(
        KernelError, match=r"x_ub\[0\]: MTE2 may overwrite it before V has read"
    ) as error:
        run_main(module, name, arguments, tmp_path)
    assert error.value.kind == "race"
    lines = (tmp_path / "program.asc").read_text().splitlines()
    assert "DataCopy(x_ub[" in lines[error.value.location.line - 1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(SWEEP))
def test_drawn_program(kind, seed):
    draw = Draw(f"{kind.__name__} {seed}")
    case, chip = kind(draw), ("910B1", "950", "910B4", "950")[(seed + KINDS.index(kind)) % 4]
    module = lower(parse(case.source), "instructions", chip, draw.choice((1, 2, 3, None)))
    result = assert_round_trip(module, case.arguments)
    if case.expected is not None:
        case.assert_gives(result)


PROJECTS = {
    "keys and shapes": lambda: cases.matmul(37, 49, 70, a="NZ", b="DN", dynamic=[0, 2]),
    "threads": lambda: cases.gather(33, 17, 49, dynamic=[2]),
    "mix and workspace": lambda: cases.quant_matmul(33, 48, 70, dynamic=[0]),
    "shape_out": lambda: cases.nonzero((7, 17), dynamic=[0]),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_a_project_runs_through_its_own_tiling(name):
    case, chip = PROJECTS[name](), "950" if name == "threads" else "910B1"
    assert_project_round_trip(lower(parse(case.source), "instructions", chip, 2), case.arguments)
