"""`--json`, and the progress that a terminal is shown."""

import io
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import load, parse
from ascend_dialect.runtime import profile
from ascend_dialect.tools import progress
from support import programs

EXAMPLES = Path(__file__).parents[2] / "examples"
ADD = programs.add((8, 16)).encode()


def document(outcome, status):
    assert outcome.status == status, outcome.err
    found = json.loads(outcome.out)
    assert list(found) == ["format", "verdict", "faults", "warnings", "runs"]
    return found


def test_a_run_that_passes(run):
    outcome = run("-", "--json", stdin=ADD)
    found = document(outcome, 0)
    (only,) = found["runs"]
    assert (found["verdict"], found["faults"]) == ("ok", []) and "OK: " in outcome.err
    assert (only["entry"], only["stage"], only["engine"]) == ("f", "instructions", "interpreter")
    assert [x["origin"] for x in only["inputs"]] == ["random", "random"]
    assert only["results"][0]["shape"] == [8, 16]
    assert only["results"][0]["compared"]["largest_error"] == 0
    assert only["modelled"]["time_us"] == profile(parse(ADD), "f").time_us
    assert [x["kernel"] for x in only["modelled"]["kernels"]] == [only["launches"][0]["kernel"]]


def test_a_race_is_located(run):
    outcome = run(EXAMPLES / "race.mlir", "--json", "--keep-going")
    found = document(outcome, 1)
    assert found["verdict"] == "failed" and found["faults"][0]["kind"] == "race"
    assert f"{len(found['faults'])} distinct fault" in outcome.err
    for fault in found["faults"]:
        assert "{file}:{line}:{column}: error: {message}".format(**fault) in outcome.err


@pytest.mark.parametrize(
    ("flags", "text", "status", "verdict", "kind"),
    [
        (["--expect", "wrong.npy"], ADD, 1, "failed", "result"),
        (["--max-steps", "1"], ADD, 1, "failed", "steps"),
        ([], b"func.func @f(", 1, "error", "compile"),
        (["--input", "missing.npy"], ADD, 1, "error", "input"),
        (["--trace", "-"], ADD, 1, "error", "input"),
        (["--stag"], ADD, 2, "error", "usage"),
    ],
)
def test_every_failure_gives_a_document(run, flags, text, status, verdict, kind):
    np.save("wrong.npy", np.full((8, 16), 99, np.float16))
    found = document(run("-", "--json", *flags, stdin=text), status)
    assert (found["verdict"], [fault["kind"] for fault in found["faults"]]) == (verdict, [kind])


def test_a_file_that_cannot_be_timed_still_passes(run, opt):
    lowered = opt("-p", "ascend-lower", stdin=ADD).succeeded().encode()
    found = document(run("-", "--json", stdin=lowered), 0)
    assert found["runs"][0]["modelled"] is None and "loops" in found["warnings"][0]["message"]


def test_tuning(tune):
    Path("in.mlir").write_text(programs.matmul(None, 64, 64))
    flags = "--budget", 0, "--shape", "a=3x64", "-o", "out.mlir"
    (only,) = document(tune("in.mlir", "--json", *flags), 0)["runs"]
    assert only["shapes"] == {"a": [3, 64]} and only["matmuls"][0]["file"] == "in.mlir"
    tuned = profile(load("out.mlir"), "f", shapes=only["shapes"])
    assert only["modelled"]["time_us"] == tuned.time_us
    assert document(tune("in.mlir", "--json"), 1)["faults"][0]["kind"] == "input"
    assert document(tune("in.mlir", "--json", "-o", "-"), 2)["faults"][0]["kind"] == "usage"


def test_what_a_cpp_program_prints_stays_out_of_the_document(tmp_path):
    source = tmp_path / "noisy.cpp"
    source.write_text('#include <cstdio>\nint main() { std::puts("{ noise"); return 3; }\n')
    command = [sys.executable, "-m", "ascend_dialect.tools.run", source, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert json.loads(done.stdout)["faults"][0]["kind"] == "program" and "{ noise" in done.stderr


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_long_step_shows_on_a_terminal_and_is_erased(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0.01)
    with progress.working_on("checking @f"):
        for _ in range(2000):
            if screen.getvalue():
                break
            time.sleep(0.01)
    *_, shown, erased, rest = screen.getvalue().split("\r")
    assert shown.startswith("checking @f: 00:") and not erased.strip() and not rest
