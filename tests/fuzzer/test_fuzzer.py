import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from ascend_dialect.frontends import AscendC
from ascend_dialect.passes.memory.bufferize import BufferizePass
from fuzzer import launches, outcomes, records
from fuzzer.mutations import WEIGHTS, change_float
from fuzzer.seeds import STAGES, seed
from fuzzer.targets import TARGETS

pytestmark = pytest.mark.long


def test_a_short_run_finds_nothing(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "fuzzer", "--cases", "100", "--save", tmp_path],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    *rows, total = done.stdout.splitlines()
    assert [row.partition(":")[0] for row in rows] == list(TARGETS)
    assert total == "100 cases, 0 findings"
    for outcome in ("not parsed", "result", "rewritten", "refused", "fault"):
        assert outcome in done.stdout


@pytest.mark.parametrize("stage", STAGES)
def test_a_seed_runs_until_it_is_mutated(stage):
    assert outcomes.outcome_of(seed("gather", stage)) == "result"


@pytest.mark.parametrize("mutation", WEIGHTS, ids=lambda mutation: mutation.__name__)
def test_each_mutation_changes_the_text_as_its_seed_says(mutation):
    text = seed("map" if mutation is change_float else "gather", "instructions")
    first, second = ([mutation(text, random.Random(n)) for n in range(8)] for _ in range(2))
    assert first == second
    assert len(set(first) - {text}) >= 3


def test_an_exception_of_another_type_is_a_finding(monkeypatch):
    monkeypatch.setattr(BufferizePass, "apply", lambda *_: {}["slip"])
    with pytest.raises(KeyError):
        outcomes.outcome_of(seed("gather", "ops"))


@pytest.mark.parametrize("name", records.RUNS)
def test_records_played_back_give_the_profile_of_the_real_run(name):
    assert records.play(records.seed(name)).table() == records.RUNS[name]().table()


def test_drawn_launches_compile_and_call_their_kernels(tmp_path, capfd):
    """The compiler is the judge of the grammar, and of what each launch is rewritten as."""
    drawn = [launches.draw(random.Random(n)).text for n in range(60)]
    report = '(int n, const void* p) { AscendC::printf("%d", n + AscendC::GetBlockNum() + !!p); }'
    kernels = [
        "template <typename T, int N> void Box<T, N>::k",
        "template <typename T, int N> void t",
    ]
    kernels += [f"void {name}" for name in ("k", "k$2", "核", "a::returns::k")]
    lines = [launches.DECLARATIONS, *(kernel + report for kernel in kernels)]
    lines += [f"void host{n}() {{ {text} }}" for n, text in enumerate(drawn)]
    lines += ["int main() {", *(f"host{n}();" for n in range(len(drawn))), "}"]
    text = "\n".join(lines)
    (tmp_path / "k.cpp").write_text(f'#include "kernel_operator.h"\n{text}', "utf-8")
    AscendC(tmp_path / "k.cpp").run()
    assert capfd.readouterr().out == "44" * len(drawn)
