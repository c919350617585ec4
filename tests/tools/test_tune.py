import re
from pathlib import Path

import pytest

from ascend_dialect import load
from ascend_dialect.runtime import profile
from support import programs

pytestmark = pytest.mark.long

CASE = programs.matmul(256, 512, 1024).encode()


def test_the_same_run_twice_gives_the_same_ranking_with_256x256_refused(tune):
    first = tune("-", "--budget", 2, stdin=CASE).succeeded()
    assert re.search(
        r"refused: l0 \[256, 256, \d+\] needs 256 KiB of L0C, but 910B1 has 128", first
    )
    assert "(modelled)" in first and "GemmShape<" in first
    assert tune("-", "--budget", 2, "--jobs", 2, stdin=CASE).succeeded() == first


def test_the_output_is_the_same_ops_with_the_winning_clauses(tune, run):
    Path("in.mlir").write_text(programs.matmul(48, 200, 100))
    out = tune("in.mlir", "--budget", 2, "--chip", "910B3", "-o", "in.mlir").succeeded()
    assert re.search(r"  1 .*x  (.*)", out)[1] in Path("in.mlir").read_text()
    assert profile(load("in.mlir"), "f").title in out and "910B3" in out
    run("in.mlir").succeeded()


def test_with_the_ir_on_standard_output_the_report_moves_aside(tune):
    outcome = tune("-", "--budget", 0, "-o", "-", stdin=CASE)
    assert outcome.out.startswith("builtin.module") and "modelled" in outcome.err


def test_candidates_and_every_refusal(tune):
    options = "--budget", 0, "--top", 9, "--candidate", "l1 [32, 48, 64] preload"
    out = tune("-", *options, "--refused", stdin=CASE).succeeded()
    assert re.search(r"l1 \[32, 48, 64\] l0 \[32, 48, 64\] swizzle \[\d, \d\] preload", out)
    assert out.count("refused: ") > 1 and "more like it" not in out


def test_each_public_function_is_tuned_with_its_own_shapes(tune):
    other = programs.matmul(None, 64, 64).replace("@f", "@g").replace("%a", "%x")
    both = CASE + other.encode()
    out = tune("-", "--budget", 0, "--shape", "x=3x64", "-o", "out.mlir", stdin=both).succeeded()
    assert "@f on" in out and "3x64x64" in out
    assert Path("out.mlir").read_text().count(" l1 [") == 2
    assert "@g" not in tune("-", "--budget", 0, "--entry", "@f", stdin=both).succeeded()


@pytest.mark.parametrize(
    ("text", "options", "fragment", "status"),
    [
        (b"func.func @f(", [], "<stdin>:1:", 1),
        (b"module {}", [], "no function", 1),
        (CASE, ["--chip", "910C7"], "unknown chip", 1),
        (CASE, ["--entry", "g"], "unknown function", 1),
        (CASE, ["--shape", "q=1x1"], "unknown argument", 1),
        (CASE, ["--candidate", "l1 [100, 64, 64]"], "multiples of 16", 1),
        (CASE, ["--candidate", "l1 [64, 64, 64] 7"], "expected a clause", 2),
        (CASE, ["--candidate", "prelode"], "unexpected 'prelode'", 2),
        (CASE, ["--budget", "-1"], "--budget", 2),
        (programs.matmul(None, 64, 64).encode(), [], "--shape a=", 1),
    ],
)
def test_a_failure_leaves_the_output_as_it_was(tune, text, options, fragment, status):
    Path("out.mlir").write_text("precious")
    tune("-", *options, "-o", "out.mlir", stdin=text).failed(fragment, status=status)
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


def test_lowered_ir_is_refused(tune, opt):
    lowered = opt("-p", "ascend-lower{to=grid}", stdin=CASE).succeeded()
    tune("-", stdin=lowered.encode()).failed("ops stage")


def test_an_output_that_cannot_be_written(tune):
    tune("-", "--budget", 0, "-o", "missing/out.mlir", stdin=CASE).failed("cannot write")


def test_every_function_is_reported_at_its_own_line(tune):
    Path("two.mlir").write_text(
        f"{programs.matmul(16, 64, 64)}\n".replace("@f", "@g") + CASE.decode()
    )
    lines = Path("two.mlir").read_text().split("\n")
    written = [str(number) for number, line in enumerate(lines, 1) if "block_mmad" in line]
    assert re.findall(r"two\.mlir:(\d+):", tune("two.mlir", "--budget", 0).succeeded()) == written


def test_each_shape_is_tuned(tune):
    flags = "--budget", 2, "--shape", "a=1x512", "--shape", "a=100x512", "-o", "out.mlir"
    out = tune("-", *flags, stdin=programs.matmul(None, 1024, 512).encode()).succeeded()
    assert re.findall(r"this is for m = (\d+);", out) == ["1", "100"]
    assert re.findall(r"when m (\d+) ", Path("out.mlir").read_text()) == ["1", "100"]
