"""`ascend-run`: its stages and engines, its verdicts, and the ways it ends."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp

from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.passes.memory.plan_memory import PlanMemoryPass
from support.kernels import kernel

NZ = "#ascend.layout<NZ>"
MATMUL = f"""\
func.func @matmul(%a: tensor<40x70xf16>, %b: tensor<70x50xf16, {NZ}>) -> tensor<40x50xf16> {{
  %c = ascend.block_mmad %a, %b l1 [32, 32, 64] l0 [32, 32, 32] swizzle [3, 0]
      : (tensor<40x70xf16>, tensor<70x50xf16, {NZ}>) -> tensor<40x50xf16>
  return %c : tensor<40x50xf16>
}}
"""
GATHER = """\
func.func @gather(%x: tensor<?x5xf32>, %index: tensor<?xui32>) -> tensor<?x5xf32> {
  %y = ascend.gather %x, %index : (tensor<?x5xf32>, tensor<?xui32>) -> tensor<?x5xf32>
  return %y : tensor<?x5xf32>
}
"""
SHAPES = ("--shape", "x=7x5", "--shape", "index=30")
STAGES = ["ops", "grid", "instructions", "loops"]
ENGINES = ["interpreter", "native"]


@pytest.fixture(autouse=True)
def programs(run):
    Path("matmul.mlir").write_text(MATMUL)
    Path("gather.mlir").write_text(GATHER)


@pytest.fixture
def product(programs):
    """Saves a.npy and b.npy, and gives their product."""
    random = np.random.default_rng(1)
    a, b = (random.uniform(-5, 5, shape).astype(np.float16) for shape in ((40, 70), (70, 50)))
    np.save("a.npy", a)
    np.save("b.npy", b)
    return a.astype(np.float32) @ b.astype(np.float32)


INPUTS = ("--input", "a.npy", "--input", "b.npy")


def save_lowered(opt, source, stage):
    opt(source, "-p", f"ascend-lower{{to={stage}}}", "-o", "saved.mlir").succeeded()
    return Path("saved.mlir")


def test_with_no_flags_it_gives_shapes_tiles_memory_error_and_verdict(run):
    lines = run("matmul.mlir").succeeded().splitlines()
    assert lines[:5] == [
        "@matmul at the instructions stage, for 910B1 with 24 cores",
        "  input    a: 40x70xf16 ND, random",
        "  input    b: 70x50xf16 NZ, random",
        "  launch   @matmul_kernel: 4 cube blocks",
        "  tiles    l1 [32, 32, 64] l0 [32, 32, 32] swizzle [3, 0]",
    ]
    # Two copies each of a 32x64 and a 64x32 tile of f16.
    assert lines[5].startswith("  L1       16 KiB of 512 KiB: %a_l1 32x64xf16 x 2")
    assert re.match(r"  result   c: 40x50xf16 ND, .* the ops semantics", lines[-2])
    assert lines[-1].startswith("OK: the interpreter found no race") and len(lines) <= 12


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("stage", STAGES)
def test_every_stage_and_engine_gives_the_rows(run, stage, engine):
    flags = ("--stage", stage, "--engine", engine, "--save-input", "in.npz", "--output", "y.npy")
    assert f"at the {stage} stage" in run("gather.mlir", *SHAPES, *flags).succeeded()
    with np.load("in.npz") as given:
        assert np.array_equal(np.load("y.npy"), given["x"][given["index"]])


@pytest.mark.parametrize("stage", STAGES[1:])
def test_a_saved_file_gets_the_same_valid_inputs(run, opt, stage):
    run("gather.mlir", *SHAPES, "--seed", 3, "--output", "y.npy").succeeded()
    saved = save_lowered(opt, "gather.mlir", stage)
    assert "equal to y.npy" in run(saved, *SHAPES, "--seed", 3, "--expect", "y.npy").succeeded()
    run(saved, *SHAPES, "--seed", 4, "--expect", "y.npy").failed("differ from y.npy")


def test_it_does_not_claim_a_comparison_that_it_did_not_make(run, opt):
    saved = save_lowered(opt, "matmul.mlir", "instructions")
    assert "no result was compared" in run(saved).succeeded()
    assert "no result was compared" in run("matmul.mlir", "--no-compare").succeeded()
    assert "matmul.mlir" in run(saved, "--reference", "matmul.mlir").succeeded()
    assert "the interpreted source" in run(saved, "--engine", "native").succeeded()


def test_an_edit_that_breaks_the_sum_is_found_against_the_reference(run, opt):
    saved = save_lowered(opt, "matmul.mlir", "instructions")
    saved.write_text(re.sub(r"(ascend\.mmad .*init =) %\w+", r"\1 1", saved.read_text()))
    Path("matmul.mlir").write_text(MATMUL.replace("%c", "%product"))
    run(saved, "--reference", "matmul.mlir").failed("elements of c differ from matmul.mlir")
    run(saved, "--reference", "gather.mlir").failed("gather.mlir has no function @matmul")


@pytest.mark.parametrize("engine", ENGINES)
def test_a_failed_expectation_gives_the_count_the_worst_and_their_writer(run, product, engine):
    np.save("c.npy", product)
    run("matmul.mlir", *INPUTS, "--expect", "c.npy", "--engine", engine).succeeded()
    product[35, 40] += 1000
    product[2, 3] = np.nan
    np.save("c.npy", product)
    Path("out.npy").write_text("precious")
    flags = ("--expect", "c.npy", "--engine", engine, "--output", "out.npy")
    lines = run("matmul.mlir", *INPUTS, *flags).failed().splitlines()
    assert lines[0].startswith("matmul.mlir:1:1: error: 2 of 2000 elements of c differ from c.npy")
    assert re.match(r"  note: c\[2, 3\] is .*, but should be nan; .*core 0", lines[1])
    assert re.match(r"  note: c\[35, 40\] is .*core 3", lines[2])
    assert "32:40, 32:50" in lines[2]
    assert Path("out.npy").read_text() == "precious"


def test_rtol_replaces_the_tolerance(run, product):
    np.save("c.npy", product * 1.02)
    run("matmul.mlir", *INPUTS, "--expect", "c.npy").failed("1/256 relative")
    run("matmul.mlir", *INPUTS, "--expect", "c.npy", "--rtol", "1/32").succeeded()


def test_moved_data_must_be_exact(run):
    run("gather.mlir", *SHAPES, "--output", "y.npy").succeeded()
    y = np.load("y.npy")
    y[4, 2] = np.nextafter(y[4, 2], np.float32(9))
    np.save("y.npy", y)
    run("gather.mlir", *SHAPES, "--expect", "y.npy").failed("1 of 150", "y[4, 2]", "exact")


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_a_chain_of_matmuls_passes_although_it_rounds_in_between(run, element):
    t = f"tensor<200x200x{element}>"
    steps = (f"%v{n + 1} = ascend.block_mmad %v{n}, %w : ({t}, {t}) -> {t}\n" for n in range(4))
    source = f"func.func @f(%v0: {t}, %w: {t}) -> {t} {{\n{''.join(steps)}return %v4 : {t}\n}}"
    run("-", "--engine", "native", "--output", "v.npy", stdin=source.encode()).succeeded()


def test_each_pass_lists_the_passes(run):
    out = run("matmul.mlir", "--each-pass", "--engine", "native").succeeded()
    assert "ascend-pad: no change" in out
    for name in ("ascend-bufferize", "ascend-insert-sync", "convert-ascend-to-loops"):
        assert f"{name}: right" in out


def test_each_pass_blames_no_pass_for_a_wrong_expectation(run, product):
    np.save("c.npy", product + 9)
    assert (
        "bad pass" not in run("matmul.mlir", *INPUTS, "--expect", "c.npy", "--each-pass").failed()
    )


def test_loops_are_compiled_unless_the_interpreter_is_asked_for(run):
    assert "native engine" in run("gather.mlir", *SHAPES, "--stage", "loops").succeeded()
    run("gather.mlir", *SHAPES, "--stage", "loops", "--max-steps", 50).failed("50 steps")


def test_the_vendors_automatic_sync_is_assumed_only_on_request(run, tmp_path):
    body = """%a = ascend.alloc at 0 : ub<128xf16>
        ascend.duplicate %a count = 128
        ascend.vadd %a, %a, %a count = 128"""
    (tmp_path / "bare.mlir").write_text(str(kernel("%x: memref<16xf16>", body)))
    run("bare.mlir").failed("race on %a", "pipe_barrier V")
    run("bare.mlir", "--auto-sync", "--profile").succeeded()


def add_twice(module: ModuleOp):
    for op in list(module.walk()):
        if isinstance(op, MmadOp):
            op.parent.insert_op_after(op.clone(), op)


def share_an_address(module: ModuleOp):
    first, second = [op for op in module.walk() if isinstance(op, AllocOp) and op.space is Space.L1]
    second.at = first.at


@pytest.mark.parametrize("slip", [add_twice, share_an_address])
def test_each_pass_names_the_first_bad_one(run, monkeypatch, slip):
    plan = PlanMemoryPass.apply
    monkeypatch.setattr(PlanMemoryPass, "apply", lambda *args: (plan(*args), slip(args[-1])))
    outcome = run("matmul.mlir", "--each-pass")
    outcome.failed("the first bad pass is ascend-plan-memory: ")
    assert "convert-ascend-to-instructions: right" in outcome.out


def test_passes_and_chip_choose_the_lowering(run):
    assert "simt blocks of" in run("gather.mlir", *SHAPES, "--chip", "Ascend950").succeeded()
    assert "1 cube block\n" in run("matmul.mlir", "--cores", 1).succeeded()
    out = run("matmul.mlir", "-p", "ascend-lower{to=grid chip=910B4},cse").succeeded()
    assert out.startswith("@matmul at the grid stage, for 910B4 with 20 cores")


def test_linalg_runs_as_mlir_opt_prints_it(run, product):
    source = """
    module {
      func.func @f(%arg0: tensor<40x70xf16>, %arg1: tensor<70x50xf16>) -> tensor<40x50xf32> {
        %cst = arith.constant dense<0.000000e+00> : tensor<40x50xf32>
        %0 = linalg.matmul ins(%arg0, %arg1 : tensor<40x70xf16>, tensor<70x50xf16>)
            outs(%cst : tensor<40x50xf32>) -> tensor<40x50xf32>
        return %0 : tensor<40x50xf32>
      }
    }"""
    run("-", *INPUTS, "--output", "c.npy", stdin=source.encode()).succeeded()
    np.testing.assert_allclose(np.load("c.npy"), product, atol=1e-3)


def test_every_public_function_runs_unless_one_is_chosen(run):
    both = (MATMUL + GATHER.replace("?", "9")).encode()
    assert run("-", stdin=both).succeeded().count("OK") == 2
    assert "@matmul" not in run("-", "--entry", "gather", stdin=both).succeeded()
    run("-", "--output", "y.npy", stdin=both).failed("--entry: matmul, gather")


def test_profile_trace_and_plot(run):
    flags = ("--profile", "--trace", "t.json", "--plot", "p.svg")
    out = run("gather.mlir", *SHAPES, *flags, "--no-run").succeeded()
    assert "modelled" in out.lower() and "OK" not in out
    assert json.loads(Path("t.json").read_text())["traceEvents"]
    assert b"<svg" in Path("p.svg").read_bytes()[:400]


def test_a_name_from_the_ir_stays_text(run):
    name = r"$\\bad{ <b>&\22\0A\1B[31m %s"
    source = GATHER.replace("@gather", f'@"{name}"').encode()
    flags = ("--engine", "native", "--profile", "--trace", "t.json", "--plot", "p.svg")
    assert "\x1b" not in run("-", *SHAPES, *flags, stdin=source).succeeded()
    assert "<b>&" in json.dumps(json.loads(Path("t.json").read_text()))
    assert b"<b>" not in Path("p.svg").read_bytes()


@pytest.mark.parametrize(
    ("flags", "fragment"),
    [
        ([], "x is ?x5xf32 ND, so its shape must be given\n  note: give it as in --shape x=100x5"),
        (["--shape", "idnex=3"], "did you mean 'index'?"),
        (["--shape", "x=7x6"], "x must be ?x5, but it is 7x6"),
        (["--shape", "x=99999999999x5", "--shape", "index=1"], "GiB of memory, but this machine"),
        (["--shape", "x=9999999999999x5", "--shape", "index=1"], "the limit is 2^40 elements"),
        ([*SHAPES, "--entry", "gahter"], "did you mean 'gather'?"),
        ([*SHAPES, "--chip", "910"], "unknown chip '910'; did you mean"),
        ([*SHAPES, "--max-steps", "10"], "10 steps"),
        ([*SHAPES, "--plot", "p.gif"], "must end in .png or .svg"),
        ([*SHAPES, "--trace", "nowhere/t.json"], "its directory does not exist"),
        ([*SHAPES, "--trace", "y.npy"], "y.npy is named for two different files"),
    ],
)
def test_a_bad_request_is_explained_and_spares_the_output(run, flags, fragment):
    Path("y.npy").write_text("precious")
    run("gather.mlir", *flags, "--output", "y.npy").failed(fragment)
    assert Path("y.npy").read_text() == "precious"


@pytest.mark.parametrize(
    ("flags", "fragment"),
    [
        (["--stage", "loop"], "did you mean 'loops'?"),
        (["--engin=native", "--profiel"], "did you mean '--profile'?"),
        (["--seed", "-1"], "expected a number"),
        (["--shape", "x"], "expected NAME=128x500"),
        (["--rtol", "nan"], "expected 0.01 or 1/256"),
        (["--engine", "native", "--max-steps", "5"], "cannot go with native"),
        (["--no-run", "--output", "y.npy"], "--output needs a run"),
    ],
)
def test_bad_usage_has_status_2(run, flags, fragment):
    run("gather.mlir", *flags).failed(fragment, status=2)


def test_a_run_whose_parts_fit_in_memory_only_one_by_one_is_refused(run, monkeypatch):
    monkeypatch.setattr("ascend_dialect.runtime.data.binding.machine_memory", lambda: 5 << 20)
    shapes = ("--shape", "x=50000x5", "--shape", "index=50000")
    run("gather.mlir", *shapes).failed("this run needs", "this machine has 5120 KiB")
    run("gather.mlir", *shapes, "--no-run").succeeded()


def test_kernels_take_names_that_are_free(run):
    declared = "func.func private @gather_kernel()\nfunc.func private @gather_tiling()\n"
    assert "@gather_kernel1" in run("-", *SHAPES, stdin=(declared + GATHER).encode()).succeeded()


def test_a_module_with_nothing_to_run(run):
    run("-", stdin=b"module {}").failed("<stdin>:1:1", "no function to run")


@pytest.mark.parametrize("engine", ENGINES)
def test_an_index_out_of_range_is_named(run, engine):
    np.save("i.npy", np.array([1, 7, 2]))
    flags = ("--shape", "x=7x5", "--input", "index=i.npy", "--engine", engine, "--no-compare")
    run("gather.mlir", *flags).failed("gather.mlir:2:8", "7")


ENDLESS = """\
func.func @endless(%y: memref<8xi32>) attributes {ascend.kernel = "vector"} {
  ascend.set_value %y[0] value = 3
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %last = arith.constant 1000000000000000 : index
  scf.for %i = %first to %last step %step {
    %old = ascend.get_value %y[0]
    %new = arith.muli %old, %old : i32
    ascend.set_value %y[0] value = %new
  }
  return
}
"""


@pytest.mark.parametrize("engine", ENGINES)
def test_ctrl_c_ends_a_long_run_quietly(engine):
    Path("endless.mlir").write_text(ENDLESS)
    command = [
        "ascend-run",
        "endless.mlir",
        "--engine",
        engine,
        "--no-compare",
        "--output",
        "y.npy",
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline().startswith(b"@endless")
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[1] == b""
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT and not os.path.exists("y.npy")


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["ascend-run", "matmul.mlir"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
