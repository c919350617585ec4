"""What the fuzzer has found, each reduced to one edit of a seed."""

import re

import numpy as np
import pytest

from ascend_dialect import AscendError, CompileError, KernelError, parse
from ascend_dialect.frontends.ascendc.plain_cpp import to_plain_cpp
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine
from fuzzer import records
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


def test_a_buffer_whose_role_is_scalar():
    with pytest.raises(CompileError, match="gives 'i' the role scalar, but its type is memref"):
        parse(seed("nonzero", "grid").replace('role = "output"', 'role = "scalar"'))


def test_a_core_attribute_over_several_lines():
    assert to_plain_cpp("[\nhost,\naicore] void f();") == " \n     \n        void f();"


def played(name, request, *new):
    """Play a seed's records back, with `new` in place of the first request of a kind."""
    first, *others = records.seed(name).children
    place = next(n for n, record in enumerate(first) if record[1] == request)
    edited = [*first[:place], *map(records.Request, new), *first[place + 1 :]]
    return records.play(records.Replay(name, [edited, *others]))


@pytest.mark.parametrize(
    ("name", "replaced", "new", "message"),
    [
        ("add", "site", [1, "site", "dequant", [], [], [], [], [], []], "unknown instruction"),
        ("add", "site", [1, "site", "set_flag", [], [], [], ["m"], [0], []], "operands"),
        ("program", "end_core", [1, "end_launch"], "ends while its cores run"),
        ("project", "end_definition", [0, "end_inference"], "before the operator is defined"),
        ("project", "end_inference", [0, "tiling", 1, 0, 0], "before the shapes are inferred"),
    ],
)
def test_a_request_that_no_header_sends(name, replaced, new, message):
    with pytest.raises(AscendError, match=message):
        played(name, replaced, new)


def test_an_argument_of_a_type_that_no_header_names_is_taken_as_bytes():
    result = played("matmul", "value_argument", [1, "value_argument", 3, "f8E5M2", 4])
    assert result.table() == records.play(records.seed("matmul")).table()
