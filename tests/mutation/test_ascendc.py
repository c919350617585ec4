"""`SWEEP=5 pytest tests/mutation` tries every mutant of the Ascend C examples, not every fifth."""

import os

import pytest

from mutation.ascendc import HERE, mutants_of, sweep
from mutation.examples import EXAMPLES

pytestmark = pytest.mark.long

EVERY = max(5 // int(os.environ.get("SWEEP", 1)), 1)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_harmful_mutant_is_reported_at_its_line_and_no_other(name, tmp_path):
    tally = sweep(name, tmp_path, EVERY)
    assert not tally.disagreements
    assert +tally.harmful and tally.reported == tally.harmful


def test_every_example_with_a_call_to_remove_is_mutated():
    files = (HERE.parents[1] / "examples").glob("*.cpp")
    names = {file.name for file in files if mutants_of(file.read_text("utf-8"))}
    assert names - {"race.cpp"} == set(EXAMPLES)
