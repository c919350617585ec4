"""Files that a release wrote must open and run in every later one. Never regenerate them."""

from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import load, parse
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import cases
from support.legal_forms import illegal_forms

STORED = Path(__file__).parent
CASES = {
    "matmul": cases.matmul(37, 21, 50, clauses="l1 [16, 16, 32] preload", dynamic=(0, 2)),
    "quantised": cases.quant_matmul(37, 21, 50),
    "gather": cases.gather(11, 13, 7, dynamic=(0, 2)),
    "transpose": cases.transpose("NZ2NZ_0213", (1, 3, 19, 17)),
    "nonzero": cases.nonzero([5, 7], result="ui64"),
    "i32_nz": cases.matmul(37, 21, 50, "i8", c="NZ"),
    "i8_padding": cases.convert_layout((20, 40), "i8", "ND", "NZ"),
    "i64_padding": cases.convert_layout((20, 7), "i64", "ND", "NZ"),
    "i8_dynamic_k": cases.matmul(37, 21, 50, "i8", dynamic=(2,)),
    "small_mmads": cases.matmul(50, 60, 200, clauses="l1 [64, 64, 64]"),
}


@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.mlir")), ids=lambda path: path.name)
def test_a_stored_module_runs(path, engine):
    case = CASES[path.name.partition(".")[0]]
    case.assert_gives(engine(load(path)).call("f", *case.arguments))


@pytest.mark.parametrize("path", sorted(STORED.glob("format1/*.mlir")), ids=lambda path: path.name)
def test_the_first_format_is_migrated_once_and_for_all(path):
    text = str(load(path))
    assert "ascend.format = 1" not in text
    assert str(parse(text)) == text
    assert not illegal_forms(text)


@pytest.mark.parametrize("name", ["i32_nz", "i8_padding", "i64_padding", "i8_dynamic_k"])
def test_these_stored_files_do_need_it(name):
    assert illegal_forms((STORED / "format1" / f"{name}.instructions.mlir").read_text())


def test_stored_tiling_bytes_launch_a_stored_kernel():
    case, c = CASES["matmul"], np.zeros((37, 21), np.float16)
    tiling = bytes.fromhex("2500000000000000" + "3200000000000000")
    engine = Interpreter(load(STORED / "format1" / "matmul.instructions.mlir"))
    engine.launch("f_kernel", *case.arguments, c, None, tiling, blocks=2)
    case.assert_gives(c)
