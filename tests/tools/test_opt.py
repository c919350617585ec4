"""`ascend-opt`, and the plugin through which stock `xdsl-opt` does the same."""

import json
import os
import re
import resource
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from xdsl.xdsl_opt_main import xDSLOptMain

from ascend_dialect.lowering.pipeline import PASSES

MATMUL = b"""\
func.func @f(%a: tensor<?x70xf16>, %b: tensor<70x90xf16, #ascend.layout<NZ>>) -> tensor<?x90xf32> {
  %c = ascend.block_mmad %a, %b
      : (tensor<?x70xf16>, tensor<70x90xf16, #ascend.layout<NZ>>) -> tensor<?x90xf32>
  return %c : tensor<?x90xf32>
}
"""
ADD = b"""\
func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = ascend.add %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
"""
SMALL = b"func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {\n  return %x : tensor<4xf32>\n}\n"


def test_it_has_every_flag_of_xdsl_opt(opt, capsysbinary):
    with pytest.raises(SystemExit):
        xDSLOptMain(args=["--help"])
    theirs = set(re.findall(r"--[a-z-]+\w", capsysbinary.readouterr().out.decode()))
    assert "--split-input-file" in theirs
    assert theirs <= set(re.findall(r"--[a-z-]+\w", opt("--help").succeeded()))


@pytest.mark.parametrize("flags", [["-p", "ascend-lower{to=instructions}"], ["-t", "abi"]])
def test_stock_xdsl_opt_gives_the_same_output(opt, flags):
    named = opt(stdin=MATMUL.replace(b"?", b"20")).succeeded()
    stock = subprocess.check_output(["xdsl-opt", *flags], input=named, text=True)
    assert "f_kernel" in stock
    assert stock == opt(*flags, stdin=named.encode()).succeeded()


def test_it_shows_the_passes_within_ascend_lower(opt):
    shown = opt("-p", "ascend-lower{to=grid}", "--print-between-passes", stdin=MATMUL).succeeded()
    assert "IR after ascend-bufferize:" in shown
    timed = opt("-p", "ascend-lower{to=grid}", "--time-passes", stdin=MATMUL).succeeded()
    assert "Pass ascend-tile-grid took" in timed


def test_each_chunk_keeps_its_line_numbers(opt):
    source = SMALL + b"// -----\n" + SMALL.replace(b"return %x", b"return %y")
    out = opt("--split-input-file", "--verify-diagnostics", stdin=source).succeeded()
    assert re.search(r"func.func @f.*// -----\n<stdin>:6:", out, re.DOTALL)


def test_abi_gives_the_arguments_in_order_with_their_macros(opt):
    (kernel,) = json.loads(opt("-t", "abi", stdin=MATMUL).succeeded())["kernels"]
    roles = [argument["role"] for argument in kernel["arguments"]]
    assert roles == ["input", "input", "output", "workspace", "tiling"]
    assert kernel["arguments"][1]["macros"] == {
        "DTYPE_B": "half",
        "ORIG_DTYPE_B": "DT_FLOAT16",
        "FORMAT_B": "FORMAT_FRACTAL_NZ",
    }
    assert kernel["arguments"][2]["macros"]["ORIG_DTYPE_C"] == "DT_FLOAT"
    assert kernel["tiling_data"]["fields"][0]["offset"] == 0
    assert kernel["tiling_data"]["size"] % 8 == 0


@pytest.mark.parametrize("stage", ["grid", "instructions", "loops"])
def test_abi_is_the_same_from_a_file_saved_at_any_stage(opt, stage):
    saved = opt("-p", f"ascend-lower{{to={stage}}}", stdin=ADD).succeeded().encode()
    assert opt("-t", "abi", stdin=saved).succeeded() == opt("-t", "abi", stdin=ADD).succeeded()


@pytest.mark.parametrize(
    ("flags", "fragment"),
    [
        (["-p", "ascend-lowr"], "unknown pass 'ascend-lowr'; did you mean 'ascend-lower'?"),
        (["-p", "ascend-lower{chips=950}"], "unknown option 'chips'; did you mean 'chip'?"),
        (["-p", "ascend-lower{to=instruction}"], "did you mean 'instructions'?"),
        (["-p", "ascend-lower{chip=910C1}"], "unknown chip '910C1'; did you mean '910B1'?"),
        (["-p", "ascend-lower{cores=0}"], "cores must be 1 to 1024"),
        (["-p", "ascend-lower{cores=many}"], "bad option"),
        (["-p", "ascend-lower{to=grid"], "cannot read the pass"),
        (["-p", "ascend-lower{to=grid},ascend-lower{to=ops}"], "already at the grid stage"),
        (["-p", "ascend-lower{to=grid},ascend-lower{chip=950}"], "was lowered for 910B1"),
        (["-t", "hvim"], "unknown target 'hvim'; did you mean 'hivm'?"),
        (["-t", "llvm"], "target 'llvm' failed"),
        (["missing.mlir"], "cannot read missing.mlir: No such file"),
        (["."], "cannot read .: Is a directory"),
    ],
)
def test_a_wrong_name_is_explained_and_spares_the_output(opt, flags, fragment):
    Path("out.mlir").write_text("precious")
    opt(*flags, "-o", "out.mlir", stdin=MATMUL).failed(fragment)
    assert os.listdir() == ["out.mlir"] and Path("out.mlir").read_text() == "precious"


def test_bad_usage_has_status_2(opt):
    opt("--pases", "cse").failed("did you mean '--passes'?", status=2)


@pytest.mark.parametrize("stage", ["ops", "grid", "instructions", "loops"])
def test_any_pass_at_any_stage_succeeds_or_says_why_not(opt, stage):
    saved = opt("-p", f"ascend-lower{{to={stage}}}", stdin=ADD).succeeded()
    for name, (goal, _) in PASSES.items():
        outcome = opt("-p", name, stdin=saved.encode())
        if outcome.status:
            assert outcome.failed().startswith("<stdin>:")
        elif str(goal) == stage:
            assert name == "ascend-insert-sync" or outcome.out == saved


def test_a_pass_that_comes_too_early_is_refused(opt):
    opt("-p", "ascend-insert-sync", stdin=MATMUL).failed("<stdin>:", "ascend-insert-sync")


def test_an_op_that_cannot_be_lowered_is_named(opt):
    source = SMALL.replace(b"  return %x", b"  %y = arith.remf %x, %x : tensor<4xf32>\n  return %y")
    opt("-p", "ascend-lower", stdin=source).failed("<stdin>:2:8", "arith.remf")


def test_the_output_may_be_the_input_and_keeps_its_mode_and_its_links(opt):
    Path("real.mlir").write_bytes(SMALL)
    Path("real.mlir").chmod(0o640)
    Path("link.mlir").symlink_to("real.mlir")
    opt("link.mlir", "-o", "link.mlir").succeeded()
    assert Path("link.mlir").is_symlink()
    assert Path("real.mlir").read_text().startswith("builtin.module")
    assert stat.S_IMODE(Path("real.mlir").stat().st_mode) == 0o640


def test_an_output_in_a_missing_directory(opt):
    opt("-o", "nowhere/out.mlir", stdin=SMALL).failed("cannot write nowhere/out.mlir: No such")


def test_a_disk_that_fills_up_leaves_the_old_output(tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    (out := tmp_path / "out.mlir").write_text("precious")
    done = subprocess.run(
        ["ascend-opt", "-o", out],
        input=SMALL,
        capture_output=True,
        preexec_fn=limit_files,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (done.returncode, done.stderr.decode()) == (
        1,
        f"error: cannot write {out}: File too large\n",
    )
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "precious"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_standard_output_is_one_line():
    with open("/dev/full", "wb") as full:
        done = subprocess.run(["ascend-opt"], input=SMALL, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr == b"error: cannot write to standard output: No space left on device\n"


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["ascend-opt"], input=SMALL, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
