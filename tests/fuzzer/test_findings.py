"""What the fuzzer has found, each reduced to one edit of a seed."""

import re

import numpy as np
import pytest

from ascend_dialect import CompileError, KernelError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine
from fuzzer.seeds import generic_seed, seed


def test_a_comparison_that_does_not_exist():
    text = re.sub(r"predicate = \d+", "predicate = 17", generic_seed("simt gather", "grid"))
    with pytest.raises(CompileError, match=r"arith\.cmpi: there is no predicate 17"):
        parse(text)


def test_a_visibility_that_does_not_exist():
    with pytest.raises(CompileError, match="unknown visibility 'privat'; did you mean 'private'"):
        parse(generic_seed("gather", "grid").replace('"private"', '"privat"'))


@pytest.mark.parametrize("regions", ["", "({})", "({^a: ^b:})", "({^a:}, {^b:})"])
def test_a_module_without_its_one_block(regions):
    with pytest.raises(CompileError):
        parse(f'"builtin.module"() {regions} : () -> ()')


@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
def test_an_empty_view_beyond_its_buffer(engine):
    text = seed("gather", "instructions").replace("view %workspace", "view %workspace at 15")
    with pytest.raises(KernelError, match="15") as caught:
        engine(parse(text)).call("f", np.ones((11, 7), np.float32), np.arange(5))
    assert caught.value.kind == "bounds"


def test_a_kernel_of_a_kind_that_cannot_hold_what_it_lowers_to():
    grid = lower(parse(seed("transpose", "ops")), "grid", "950")
    module = parse(str(grid).replace('"vector"', '"simt"'))
    with pytest.raises(CompileError, match="a simt kernel has no UB"):
        lower(module, to="instructions")


def test_a_clause_too_large_to_read_back():
    text = re.sub(
        r"(l1 = array<i64: \d+, \d+), \d+", r"\1, 4294967296", generic_seed("matmul", "grid")
    )
    with pytest.raises(CompileError, match="numbers in clauses are at most 1048576"):
        parse(text)
