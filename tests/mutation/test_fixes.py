"""A suggested fix removes its fault. `SWEEP=5` tries every mutant of the C++, not every fifth."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import KernelError, parse
from ascend_dialect.frontends import AscendC
from ascend_dialect.runtime import Interpreter
from support.ascendc import HEAD, TENSORS
from support.fixes import with_fix

pytestmark = pytest.mark.long

EXAMPLES = Path(__file__).parents[2] / "examples"
EVERY = max(5 // int(os.environ.get("SWEEP", 1)), 1)
FLAG = re.compile(r"(?:set_flag |wait_flag |Flag<HardEvent::)(\w+)")
X, Y = np.random.default_rng(0).integers(-3, 4, (2, 8, 2048)).astype(np.float16)


def mended(lines, run):
    """The fixes that it takes until `run` passes. None may leave its own fault in place."""
    fixes, last = [], None
    while len(fixes) < 6:
        try:
            run("\n".join(lines))
            return fixes
        except KernelError as error:
            quoted = [re.sub(r"(?s).*?\| ", "", note) for note in error.notes if "|" in note]
            assert (error.message, quoted) != last, f"after {fixes}: {error}"
            fixes.append(error.notes[-1])
            lines, last = with_fix(lines, error), (error.message, quoted)
    pytest.fail(f"the fixes do not end: {fixes}")


def mutants(name):
    """Without one flag, and without all those of one event."""
    lines = (EXAMPLES / name).read_text("utf-8").splitlines()
    events = {n: flag[1] for n, line in enumerate(lines) if (flag := FLAG.search(line))}
    groups = {f"line {n + 1}": [n] for n in events}
    groups |= {name: [n for n in events if events[n] == name] for name in events.values()}
    return [
        pytest.param([line for n, line in enumerate(lines) if n not in group], id=id)
        for id, group in groups.items()
    ]


@pytest.mark.parametrize("lines", mutants("race_fixed.mlir"))
def test_following_the_fixes_mends_a_double_buffered_kernel_in_ir(lines):
    def run(text):
        np.testing.assert_array_equal(Interpreter(parse(text)).call("add", X, Y), X + Y)

    assert 1 <= len(mended(lines, run)) <= 2


@pytest.mark.parametrize("lines", mutants("matmul.cpp")[::EVERY])
def test_following_the_fixes_mends_a_double_buffered_kernel_in_cpp(lines, tmp_path):
    a, b = X.ravel()[: 70 * 150].reshape(70, 150), Y.ravel()[: 150 * 70].reshape(150, 70)

    def run(text):
        (tmp_path / "k.cpp").write_text(text, "utf-8")
        c = np.zeros((70, 70), np.float16)
        AscendC(tmp_path / "k.cpp").launch("matmul", a, b, c, 70, 70, 150, blocks=2)
        np.testing.assert_array_equal(c, a.astype(np.float32) @ b)

    assert 1 <= len(mended(lines, run)) <= 3


WORDS = {
    "load": ("ascend.data_copy %t, %x blocks = 8", "DataCopy(t, xGm, 64);"),
    "store": ("ascend.data_copy %y, %t blocks = 8", "DataCopy(yGm, t, 64);"),
    "set": ("ascend.set_flag MTE2_MTE3, 0", "SetFlag<HardEvent::MTE2_MTE3>(EVENT_ID0);"),
    "wait": ("ascend.wait_flag MTE2_MTE3, 0", "WaitFlag<HardEvent::MTE2_MTE3>(EVENT_ID0);"),
    "wait1": ("ascend.wait_flag MTE2_MTE3, 1", "WaitFlag<HardEvent::MTE2_MTE3>(EVENT_ID1);"),
    "twice": ("scf.for %i = %c0 to %c2 step %c1 {", "for (int i = 0; i < 2; ++i) {"),
    "end": ("}", "}"),
    "all": ("ascend.pipe_barrier ALL", "PipeBarrier<PIPE_ALL>();"),
}
IR = """func.func @k(%x: memref<64xf32>, %y: memref<64xf32>) attributes {ascend.kernel = "vector"} {
  %c0 = arith.constant 0 : index %c1 = arith.constant 1 : index %c2 = arith.constant 2 : index
  %t = ascend.alloc : memref<64xf32, #ascend.space<ub>>
BODY
  return
}"""
CPP = f"""{HEAD}__global__ __vector__ void k(GM_ADDR x, GM_ADDR y) {{
  {TENSORS} LocalTensor<float> t(TPosition::VECCALC, 0, 64);
BODY
}}"""


@pytest.mark.parametrize("is_cpp", [False, True])
@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("load set wait1 store", "make the ids match"),
        ("load wait set store", "the set comes too late"),
        ("load set set wait store", "before line"),
        ("twice all load end store", "MTE2_MTE3"),
        ("load load set wait store", "MTE2"),
    ],
)
def test_one_fix_mends_a_slip(script, words, is_cpp, tmp_path):
    x = X.ravel()[:64].astype(np.float32)

    def run(text):
        (tmp_path / "k.cpp").write_text(text, "utf-8")
        engine, y = AscendC(tmp_path / "k.cpp") if is_cpp else Interpreter(parse(text)), 0 * x
        engine.launch("k", x, y, blocks=1)
        np.testing.assert_array_equal(y, x)

    body = "\n".join(f"  {WORDS[word][is_cpp]}" for word in script.split())
    (fix,) = mended((CPP if is_cpp else IR).replace("BODY", body).splitlines(), run)
    assert words in fix
