import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from ascend_dialect.passes.memory.bufferize import BufferizePass
from fuzzer import outcomes
from fuzzer.mutations import WEIGHTS
from fuzzer.seeds import STAGES, seed


def test_a_short_run_finds_nothing(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "fuzzer", "--cases", "48", "--save", tmp_path],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    cases, *counts, findings = map(int, done.stdout.splitlines()[-1].strip("| ").split(" | ")[1:])
    assert (cases, sum(counts), findings) == (48, 48, 0)
    assert counts[0] > 0 and counts[-1] > 0, "some cases must fail to parse, and some must run"


@pytest.mark.parametrize("stage", STAGES)
def test_a_seed_runs_until_it_is_mutated(stage):
    assert outcomes.outcome_of(seed("gather", stage)) == "result"


@pytest.mark.parametrize("mutation", WEIGHTS, ids=lambda mutation: mutation.__name__)
def test_each_mutation_changes_the_text_as_its_seed_says(mutation):
    text = seed("gather", "instructions")
    first, second = ([mutation(text, random.Random(n)) for n in range(8)] for _ in range(2))
    assert first == second
    assert len(set(first) - {text}) >= 3


def test_an_exception_of_another_type_is_a_finding(monkeypatch):
    monkeypatch.setattr(BufferizePass, "apply", lambda *_: {}["slip"])
    with pytest.raises(KeyError):
        outcomes.outcome_of(seed("gather", "ops"))
