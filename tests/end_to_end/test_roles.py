"""Roles and in-place outputs are attributes, so the name of a value never changes a result."""

import json
import re
import struct
import subprocess

import numpy as np
import pytest
from xdsl.parser import Parser

from ascend_dialect import CompileError, InputError, KernelError, parse
from ascend_dialect.interface.roles import Role, mark_argument
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.contracts import describe_abi
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, NativeEngine

ENGINES = [Interpreter, NativeEngine]
STAGES = ["ops", "grid", "instructions", "loops"]
X = np.random.default_rng(0).integers(-99, 99, 64).astype(np.float32)
SWAPPED = np.roll(X, 32)

CHAIN = """
!t = tensor<64xf32>
func.func @f(%x: !t) -> (!t, !t) {
  %first = ascend.add %x, %x : (!t, !t) -> !t
  %second = ascend.add %first, %x : (!t, !t) -> !t
  %third = ascend.add %second, %x : (!t, !t) -> !t
  return %first, %third : !t, !t
}"""
UPDATE = """
!t = tensor<64xf32>
func.func @f(%y: !t, %x: !t) -> (!t {RESULT}) {
  %sum = ascend.add %x, %y : (!t, !t) -> !t
  return %sum : !t
}"""
SWAP = """
!t = memref<64xf32>
func.func @k(%x: !t, %out: !t MARK) attributes {ascend.kernel = "vector", ascend.in_order} {
  %first = ascend.alloc : memref<32xf32, #ascend.space<ub>>
  %second = ascend.alloc : memref<32xf32, #ascend.space<ub>>
  %third = arith.constant 32 : index
  ascend.data_copy %first, %x blocks = 4
  ascend.data_copy %second, %x[%third] blocks = 4
  ascend.data_copy %out[%third], %first blocks = 4
  ascend.data_copy %out, %second blocks = 4
  func.return
}"""
SWAP_BY_NAME = SWAP.replace("MARK", "").replace("%out", "%x_ref")
SWAP_BY_ATTRIBUTE = SWAP.replace("MARK", "{ascend.in_place = 0}")
STAGED_COPY = """
!t = memref<64xf32>
func.func @k(%x: !t, %y: !t, %workspace: !t, %tiling: memref<8xi8>) attributes {
    ascend.kernel = "vector", ascend.in_order, ascend.tiling_data = [{name = "n", type = "ui32"}]} {
  %n = ascend.get_tiling_data %tiling["n"]
  %u = ascend.alloc : memref<64xf32, #ascend.space<ub>>
  ascend.data_copy %u, %x blocks = 8
  ascend.data_copy %workspace, %u blocks = 8
  ascend.data_copy %u, %workspace blocks = 8
  ascend.data_copy %y, %u blocks = %n
  func.return
}"""


def saved_at(stage, module):
    return parse(str(lower(module, stage)))


def stock_parse(text):
    return Parser(make_context(), text).parse_module()


def renamed(text, names):
    return re.sub(r"%(\w+)", lambda match: f"%{names.get(match[1], match[1])}", text)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize(
    "names",
    [
        ("x_ref", "a", "b"),
        ("a", "x_ref", "x_ref_ref"),
        ("a_ref", "a", "x_ref"),
        ("workspace", "tiling", "shape_out"),
        ("tiling", "workspace", "workspace_ref"),
        ("x_1", "0", "x_ref_2"),
    ],
)
def test_the_names_of_tensors_change_no_result(names, stage):
    module = saved_at(stage, parse(renamed(CHAIN, dict(zip(("first", "second", "third"), names)))))
    engines = ENGINES if stage == "loops" else [Interpreter]
    for engine in engines:
        np.testing.assert_array_equal(engine(module).call("f", X), [2 * X, 4 * X])
    for kernel in describe_abi(module)["kernels"]:
        assert not any("in_place" in argument for argument in kernel["arguments"])


@pytest.mark.parametrize("name", ["x_ref", "x", "workspace", "tiling", "shape_out", None])
@pytest.mark.parametrize("stage", STAGES)
def test_every_value_but_the_arguments_may_be_renamed_at_any_stage(name, stage):
    module = lower(parse(CHAIN), stage)
    for result in (result for op in module.walk() for result in op.results):
        result.name_hint = name
    np.testing.assert_array_equal(Interpreter(parse(str(module))).call("f", X), [2 * X, 4 * X])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("read", [parse, stock_parse])
@pytest.mark.parametrize("text", [SWAP_BY_NAME, SWAP_BY_ATTRIBUTE], ids=["name", "attribute"])
def test_inserted_sync_knows_that_two_arguments_are_one_buffer(text, read, engine):
    stage = "loops" if engine is NativeEngine else "instructions"
    running, x = engine(saved_at(stage, read(text))), X.copy()
    np.testing.assert_array_equal(running.call("k", x), SWAPPED)
    np.testing.assert_array_equal(x, X)
    running.launch("k", x, x, blocks=1)
    np.testing.assert_array_equal(x, SWAPPED)


def test_the_checker_knows_it_too():
    apart = str(lower(parse(SWAP.replace("MARK", "")), "instructions"))
    module = parse(apart)
    np.testing.assert_array_equal(Interpreter(module).call("k", X), SWAPPED)
    mark_argument(module.body.block.first_op, 1, in_place=0)
    with pytest.raises(KernelError) as caught:
        Interpreter(module).call("k", X)
    assert caught.value.kind == "race"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_host_may_pass_one_buffer_twice(engine):
    host = """
    func.func @f(%a: !t, %a_ref: !t) {
      ascend.launch @k(%a, %a_ref)
      func.return
    }"""
    module = saved_at("instructions", parse(SWAP.replace("MARK", "") + host))
    np.testing.assert_array_equal(engine(module).call("f", X), SWAPPED)


def test_a_pass_under_stock_xdsl_opt_reads_the_names():
    command = ["xdsl-opt", "-p", "ascend-plan-memory,ascend-insert-sync"]
    done = subprocess.run(command, input=SWAP_BY_NAME, capture_output=True, text=True, check=True)
    np.testing.assert_array_equal(Interpreter(parse(done.stdout)).call("k", X), SWAPPED)


@pytest.mark.parametrize("stage", STAGES[1:])
@pytest.mark.parametrize("result", ['ascend.name = "x"', "ascend.in_place = 1"])
@pytest.mark.parametrize("is_unmarked", [False, True], ids=["today", "as first released"])
def test_a_result_may_update_an_input(result, stage, is_unmarked):
    text = str(lower(parse(UPDATE.replace("RESULT", result)), stage))
    if is_unmarked:
        text, removed = re.subn(r"(, )?ascend.in_place = \d : i64", "", text)
        text = text.replace(', ascend.role = "output"', "")
        assert removed == 2
    module = parse(text)
    described = json.loads(json.dumps(describe_abi(module)))["functions"][0]["results"][0]
    assert (described["name"], described["in_place"]) == ("x_ref", 1)
    x = X.copy()
    Interpreter(module).launch("f", x, SWAPPED, x, None, None, blocks=1)
    np.testing.assert_array_equal(x, X + SWAPPED)


def test_an_elementwise_update_needs_no_more_flags_than_a_new_result():
    text = UPDATE.replace("64", "?")
    new, updated = (
        lower(parse(text.replace("RESULT", f'ascend.name = "{name}"')), "instructions", cores=1)
        for name in ("z", "x")
    )
    flags = [re.findall(r"ascend\.\w+_flag.*", str(module)) for module in (new, updated)]
    assert flags[0] and flags[0] == flags[1]
    x, y = np.random.default_rng(0).normal(size=(2, 30001)).astype(np.float32)
    np.testing.assert_array_equal(Interpreter(updated).call("f", y, x), x + y)


def test_an_attribute_overrides_a_name():
    text = SWAP.replace("MARK", '{ascend.role = "output"}').replace("%out", "%x_ref")
    x = X.copy()
    for stage in STAGES[2:]:
        with pytest.raises(InputError, match="x_ref overlaps x"):
            Interpreter(saved_at(stage, parse(text))).launch("k", x, x, blocks=1)
    module = lower(parse(text.replace("%x_ref", "%workspace")), "instructions")
    np.testing.assert_array_equal(Interpreter(module).call("k", X), SWAPPED)


def marked_in_python():
    module = stock_parse(renamed(STAGED_COPY, {"workspace": "a", "tiling": "b"}))
    mark_argument(module.body.block.first_op, 2, Role.WORKSPACE)
    mark_argument(module.body.block.first_op, 3, Role.TILING)
    return module


@pytest.mark.parametrize(
    "make",
    [
        lambda: stock_parse(STAGED_COPY),
        lambda: parse(renamed(str(parse(STAGED_COPY)), {"workspace": "a", "tiling": "b"})),
        marked_in_python,
    ],
    ids=["names", "printed", "python"],
)
def test_roles_come_from_names_from_text_or_from_python(make):
    module, y = saved_at("loops", make()), np.zeros_like(X)
    roles = [argument["role"] for argument in describe_abi(module)["kernels"][0]["arguments"]]
    assert roles == ["input", "output", "workspace", "tiling"]
    Interpreter(module).launch("k", X, y, bytearray(256), struct.pack("<Q", 2), blocks=1)
    np.testing.assert_array_equal(y, np.where(np.arange(64) < 16, X, 0))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SWAP.replace("MARK", '{ascend.role = "workspce"}'), "did you mean 'workspace'?"),
        (SWAP.replace("MARK", "{ascend.inplace = 0}"), "did you mean 'ascend.in_place'?"),
        (SWAP.replace("MARK", "{ascend.in_place = 2}"), "position, from 0 to 1, but it is 2"),
        (SWAP.replace("MARK", '{ascend.in_place = "x"}'), "must be an argument's position"),
        (SWAP.replace("MARK", "{ascend.in_place = 1}"), "from argument 1 back to itself"),
        (SWAP_BY_ATTRIBUTE.replace("%x", "%workspace"), "argument 0 is neither"),
        (STAGED_COPY.replace(": !t,", ': !t {ascend.role = "tiling"},'), "two arguments have"),
        (UPDATE.replace("RESULT", 'ascend.role = "output"'), "belongs on an argument"),
        (
            CHAIN.replace("(!t, !t) {", "(!t P, !t P) {").replace("P", "{ascend.in_place = 0}"),
            "two",
        ),
        ('func.func @f(%n: index {ascend.role = "input"}) {\nreturn\n}', "must be a buffer"),
        ('func.func @f(%n: memref<8xi8> {ascend.role = "tiling"}) {\nreturn\n}', "only a kernel's"),
    ],
)
def test_a_wrong_attribute_is_refused(text, message):
    with pytest.raises(CompileError, match=re.escape(message)) as caught:
        parse(text)
    assert caught.value.location is not None


def test_a_role_must_agree_with_the_contract():
    module = lower(parse(CHAIN), "grid")
    mark_argument(module.body.block.last_op, 0, Role.WORKSPACE)
    with pytest.raises(CompileError, match="another role: 'input'"):
        parse(str(module))
