"""What is fuzzed: IR at each stage, the rewriting of launches, and a child's records."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from fuzzer import launches, outcomes, records
from fuzzer.mutations import mutate
from fuzzer.seeds import STAGES, generic_seed, names_at, seed


class Target(NamedTuple):
    draw: Callable
    """Makes a case, which has a `text`, from a `Random`."""
    outcome_of: Callable
    """Any exception is a finding."""
    suffix: str
    share: int
    """How many cases it gets in a round. The cheaper its cases, the more."""


class Mutant(NamedTuple):
    text: str


def _mutant(stage, random):
    form = generic_seed if random.random() < 0.2 else seed
    return Mutant(mutate(form(random.choice(names_at(stage)), stage), random, stage))


TARGETS = {
    **{
        stage: Target(partial(_mutant, stage), lambda x: outcomes.outcome_of(x.text), ".mlir", 1)
        for stage in STAGES
    },
    "launches": Target(launches.case, launches.outcome_of, ".cpp", 8),
    "records": Target(records.case, records.outcome_of, ".txt", 8),
}
