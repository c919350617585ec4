"""Arithmetic and control flow, as the interpreter turns them into Python."""

import _thread
import math
import threading
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from ascend_dialect import CompileError, KernelError, parse
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from ascend_dialect.runtime.codegen.compiler import Compiler
from ascend_dialect.runtime.codegen.lowered import LoweredOps
from ascend_dialect.runtime.interpreter import StepLimitError
from support.kernels import kernel


def compiled(text):
    module = parse(text)
    functions = functions_of(module)
    code = Compiler(functions["f"], functions, [LoweredOps(module)])
    return lambda *arguments: code(None, *arguments)[0]


def binary(op, type, result=None):
    return compiled(f"""func.func @f(%x: {type}, %y: {type}) -> {result or type} {{
        %z = arith.{op} %x, %y : {type}
        return %z : {result or type}
    }}""")


# Each takes its operands as signed, or as unsigned if its name ends in `ui`.
MEANINGS = {
    "addi": lambda x, y: x + y,
    "subi": lambda x, y: x - y,
    "muli": lambda x, y: x * y,
    "andi": lambda x, y: x & y,
    "ori": lambda x, y: x | y,
    "xori": lambda x, y: x ^ y,
    **dict.fromkeys(["divsi", "divui"], lambda x, y: math.trunc(Fraction(x, y))),
    **dict.fromkeys(["remsi", "remui"], lambda x, y: x - y * math.trunc(Fraction(x, y))),
    **dict.fromkeys(["ceildivsi", "ceildivui"], lambda x, y: math.ceil(Fraction(x, y))),
    "floordivsi": lambda x, y: math.floor(Fraction(x, y)),
    **dict.fromkeys(["minsi", "minui"], min),
    **dict.fromkeys(["maxsi", "maxui"], max),
    "shli": lambda x, y: x * 2**y,
    **dict.fromkeys(["shrsi", "shrui"], lambda x, y: math.floor(Fraction(x, 2**y))),
}


@pytest.mark.parametrize(("type", "bits"), [("i7", 7), ("i8", 8), ("index", 64), ("i128", 128)])
@pytest.mark.parametrize("name", MEANINGS)
def test_integers_wrap_at_their_width(name, type, bits):
    half, function = 2 ** (bits - 1), binary(name, type)
    values = [-half, -half + 1, -7, -2, -1, 0, 1, 2, 7, half - 1]
    rights = [0, 1, bits - 1] if name.startswith("sh") else [y for y in values if y]
    for x, y in product(values, rights):
        operands = [v % 2**bits if name.endswith("ui") else v for v in (x, y)]
        assert function(x, y) == (MEANINGS[name](*operands) + half) % 2**bits - half, (x, y)


@pytest.mark.parametrize("name", ["addi", "muli", "maxsi", "maxui", "shli", "shrsi", "shrui"])
def test_each_lane_of_a_vector_acts_as_a_scalar(name):
    x, y = np.int8([-128, -3, 100, 127]), np.int8([1, 7, 2, 0])
    scalar = binary(name, "i8")
    assert binary(name, "vector<4xi8>")(x, y).tolist() == list(map(scalar, x.tolist(), y.tolist()))


@pytest.mark.parametrize(
    ("op", "type", "x", "y", "expected"),
    [
        ("cmpi slt,", "i8", -1, 1, 1),
        ("cmpi ult,", "i8", -1, 1, 0),
        ("cmpi uge,", "index", -1, 2**62, 1),
        ("cmpi slt,", "i1", 1, 0, 1),
        ("addi", "i1", 1, 1, 0),
        ("cmpf one,", "f32", np.float32("nan"), np.float32(1), 0),
        ("cmpf une,", "f32", np.float32("nan"), np.float32(1), 1),
        ("cmpf ole,", "f32", np.float32(1), np.float32(1), 1),
    ],
)
def test_conditions(op, type, x, y, expected):
    assert binary(op, type, "i1")(x, y) == expected


@pytest.mark.parametrize(
    ("op", "before", "after", "x", "expected"),
    [
        ("extsi", "i1", "i32", 1, -1),
        ("extui", "i8", "i32", -1, 255),
        ("trunci", "i32", "i8", 384, -128),
        ("index_cast", "index", "i32", 2**31, -(2**31)),
        ("sitofp", "i32", "f32", 2**24 + 1, 2**24),
        ("uitofp", "i8", "f16", -1, 255),
        ("fptosi", "f32", "i32", np.float32(-2.9), -2),
        ("fptosi", "f32", "i8", np.float32(300), 127),
        ("fptoui", "f32", "i8", np.float32(200.5), -56),
        ("truncf", "f32", "f16", np.float32(2049), 2048),
        ("bitcast", "f32", "i32", np.float32(-0.0), -(2**31)),
        ("bitcast", "i16", "bf16", 0x4040, 3),
    ],
)
def test_casts(op, before, after, x, expected):
    text = f"""func.func @f(%x: {before}) -> {after} {{
        %y = arith.{op} %x : {before} to {after}
        return %y : {after}
    }}"""
    assert compiled(text)(x) == expected


def test_loops_hand_over_all_their_values_at_once():
    fibonacci = compiled("""func.func @f(%n: index) -> index {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %x, %y = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c1, %b = %c0) -> (index, index) {
          %sum = arith.addi %a, %b : index
          scf.yield %sum, %a : index, index
        }
        return %y : index
    }""")
    assert [fibonacci(n) for n in (-1, 0, 1, 2, 10)] == [0, 0, 1, 1, 55]


@pytest.mark.parametrize(
    "body",
    [
        """%r, %zero = scf.while (%a = %x, %b = %y) : (index, index) -> (index, index) {
          %goes_on = arith.cmpi ne, %b, %c0 : index
          scf.condition(%goes_on) %a, %b : index, index
        } do {
        ^body(%p: index, %q: index):
          %rest = arith.remui %p, %q : index
          scf.yield %q, %rest : index, index
        }
        return %r : index""",
        """cf.br ^test(%x, %y : index, index)
        ^done: return %a : index
        ^test(%a: index, %b: index):
          %is_done = arith.cmpi eq, %b, %c0 : index
          cf.cond_br %is_done, ^done, ^body
        ^body:
          %rest = arith.remui %a, %b : index
          cf.br ^test(%b, %rest : index, index)""",
        """%is_done = arith.cmpi eq, %y, %c0 : index
        %r = scf.if %is_done -> (index) { scf.yield %x : index } else {
          %rest = arith.remui %x, %y : index
          %inner = func.call @f(%y, %rest) : (index, index) -> index
          scf.yield %inner : index
        }
        return %r : index""",
    ],
    ids=["while", "branches", "recursion"],
)
def test_euclid(body):
    head = "func.func @f(%x: index, %y: index) -> index { %c0 = arith.constant 0 : index"
    assert compiled(f"{head}\n{body} }}")(1071, 462) == 21


def test_more_nested_loops_than_python_allows():
    depth, body = 40, "%r0 = arith.addi %a0, %c1 : index"
    for level in range(1, depth + 1):
        stop = "%c2" if level % 10 == 0 else "%c1"
        body = f"""%r{level} = scf.for %i{level} = %c0 to {stop} step %c1
            iter_args(%a{level - 1} = %a{level}) -> (index) {{
            {body} scf.yield %r{level - 1} : index }}"""
    constants = " ".join(f"%c{n} = arith.constant {n} : index" for n in range(3))
    text = (
        f"func.func @f(%a{depth}: index) -> index {{ {constants} {body} return %r{depth} : index }}"
    )
    assert compiled(text)(100) == 116


def test_masked_lanes_may_lie_outside_the_buffer():
    tail = compiled("""func.func @f(%x: memref<?xf32>, %n: index, %other: vector<4xf32>)
        -> vector<4xf32> {
        %c1 = arith.constant 1 : index
        %mask = vector.create_mask %n : vector<4xi1>
        %v = vector.maskedload %x[%c1], %mask, %other
            : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        return %v : vector<4xf32>
    }""")
    x, other = np.float32([1, 2, 3]), np.float32([-1, -2, -3, -4])
    assert tail(x, 2, other).tolist() == [2, 3, -3, -4]
    with pytest.raises(KernelError, match=r"5:14: error: .* 3 elements from \[1\] is outside"):
        tail(x, 3, other)


@pytest.mark.parametrize("position", [(0, 4), (-1, 0), (4, 0)])
def test_each_axis_of_a_load_is_checked(position):
    load = compiled("""func.func @f(%x: memref<4x4xi32>, %i: index, %j: index) -> i32 {
        %v = memref.load %x[%i, %j] : memref<4x4xi32>
        return %v : i32
    }""")
    x = np.arange(16, dtype=np.int32).reshape(4, 4)
    assert load(x, 2, 3) == 11
    with pytest.raises(KernelError, match="outside a buffer of 4x4"):
        load(x, *position)


def test_endless_recursion_is_a_fault():
    text = "func.func @f() -> i1 { %r = func.call @f() : () -> i1 return %r : i1 }"
    with pytest.raises(KernelError, match="nest too deeply"):
        compiled(text)()


def test_an_op_with_no_meaning_here_is_named():
    with pytest.raises(CompileError, match=r"2:6: error: cannot run 'memref.alloc'"):
        Interpreter(kernel("", "%x = memref.alloc() : memref<4xf32>")).call("f")


def test_a_function_with_no_meaning_here_is_not_taken_for_a_cast():
    with pytest.raises(CompileError, match=r"cannot run 'math\.atanh'"):
        compiled("func.func @f(%x: f32) -> f32 { %y = math.atanh %x : f32 return %y : f32 }")


@pytest.mark.parametrize("user", [Interpreter, NativeEngine, lambda module: profile(module, "f")])
def test_control_flow_that_was_built_wrongly_in_python_is_refused(user):
    body = """%c = arith.cmpi eq, %c0, %c1 : index
        %r = scf.if %c -> (index) { scf.yield %c0 : index } else { scf.yield %c1 : index }"""
    module = kernel("", body)
    branch = next(op for op in module.walk() if op.name == "scf.if")
    branch.true_region.block.last_op.operands = [branch.cond]
    with pytest.raises(CompileError, match=r"3:37: error: scf\.yield passes \(i1\), but"):
        user(module)


ENDLESS = "scf.for %i = %c0 to %c1000000000000 step %c1 {}"


def test_the_step_budget_ends_a_run_and_starts_afresh():
    with pytest.raises(StepLimitError, match="stopped after 1000 steps"):
        Interpreter(kernel("", ENDLESS), max_steps=1000).call("f")
    engine = Interpreter(kernel("", "scf.for %i = %c0 to %c900 step %c1 {}"), max_steps=1000)
    assert engine.call("f") == engine.call("f") == ()


def test_ctrl_c_ends_a_run():
    engine, timer = Interpreter(kernel("", ENDLESS)), threading.Timer(0.05, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        engine.call("f")
