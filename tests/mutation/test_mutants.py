"""`SWEEP=5 pytest tests/mutation` mutates five times as many programs."""

import os
from pathlib import Path

import pytest

from ascend_dialect import load
from ascend_dialect.interface.contract import kernels_of
from mutation.mutants import Tally, judge
from mutation.oracle import fault_of
from mutation.sweep import MEETINGS, SUBJECTS, Meeting, sweep

pytestmark = pytest.mark.long

SCALE = int(os.environ.get("SWEEP", 1))
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("op", "kinds"),
    [
        ("block_mmad", {"flag", "event", "barrier", "address", "slot"}),
        ("gather", {"flag", "event", "address", "slot"}),
        ("confusion_transpose", {"flag", "event", "barrier", "address", "slot"}),
        ("quantised", {"cross-core"}),
        ("unit_flag", {"unit-flag", "flag", "barrier"}),
    ],
)
def test_every_harmful_mutant_is_reported_and_no_other(op, kinds):
    tally = sweep(op, SCALE, kinds=kinds)
    assert not tally.disagreements
    assert set(+tally.harmful) == kinds
    assert tally.reported == tally.harmful


@pytest.mark.parametrize("has_spare", [False, True])
@pytest.mark.parametrize("form", MEETINGS)
def test_every_harmful_loss_of_a_barrier_is_reported_and_no_other(form, has_spare):
    subject, tally = Meeting(form, 3, has_spare), Tally()
    judge(subject.lowered(), subject.case.arguments, tally, {"cross-core", "sync-all"})
    assert not tally.disagreements
    assert +tally.harmful and tally.reported == tally.harmful
    assert (tally.harmful != tally.mutants) == has_spare


def test_every_harmful_loss_of_an_atomic_or_a_clean_is_reported_and_no_other():
    tally = sweep("memory", 6 * SCALE)
    assert not tally.disagreements
    assert set(+tally.harmful) == {"atomic", "clean", "bypass"}
    assert tally.reported == tally.harmful != tally.mutants


@pytest.mark.parametrize("op", SUBJECTS)
def test_no_unmutated_kernel_is_reported(op):
    tally = sweep(op, 4 * SCALE, seed_value=1, kinds=())
    assert not tally.disagreements
    assert tally.kernels >= 4


@pytest.mark.parametrize(("name", "found"), [("race", "race"), ("race_fixed", None)])
def test_the_oracle_knows_the_planted_race(name, found):
    (kernel,) = kernels_of(load(EXAMPLES / f"{name}.mlir"))
    assert fault_of(kernel) == found
