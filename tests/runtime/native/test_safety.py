"""Loops IR that was edited or written by hand gives a result or an error, and never a crash."""

import numpy as np
import pytest

from ascend_dialect import AscendError, CompileError, InputError, KernelError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import NativeEngine
from support import cases
from support.kernels import kernel
from support.loops import loops_module

X = np.arange(8, dtype=np.int32)
M = "memref<8xi32>"


def run(body, others="", **options):
    module = loops_module({"x": "8xi32"}, {"y": "8xi32"}, body, others)
    return NativeEngine(module, **options).call("f", X)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            f"%v = memref.load %x[%c8] : {M}",
            "memref.load touches elements 8 to 9 of %x, which has 8",
        ),
        (f"%v = vector.load %x[%c5] : {M}, vector<4xi32>", "touches elements 5 to 9 of %x"),
        (
            f"%i = arith.subi %c0, %c1 : index %v = vector.load %x[%i] : {M}, vector<4xi32>",
            "touches elements -1 to 3",
        ),
        (
            f"%v = vector.load %x[%c0] : {M}, vector<8xi32> "
            "%m = vector.create_mask %c3 : vector<8xi1> "
            f"vector.maskedstore %y[%c6], %m, %v : {M}, vector<8xi1>, vector<8xi32>",
            "touches elements 6 to 9 of %y",
        ),
        (
            "%a = memref.alloca() : memref<2x4xi32> "
            "%v = memref.load %a[%c0, %c5] : memref<2x4xi32>",
            "touches elements 5 to 6 of %a, which has 4",
        ),
        (
            "%a = memref.alloca() : memref<64xi8> "
            "%v = memref.view %a[%c4][%c4611686018427387904] : memref<64xi8> to memref<?xi32>",
            "from byte 4 does not lie in the 64 of %a",
        ),
        ("scf.for %i = %c0 to %c8 step %c0 {}", "the step of this loop is 0"),
        ('%no = arith.constant false cf.assert %no, "it is so"', "assertion failed: 'it is so'"),
        (
            f"%v = memref.load %x[%c0] : {M} memref.store %v, %x[%c1] : {M}",
            "this writes x, which is an input",
        ),
    ],
)
def test_faults(body, message):
    with pytest.raises(KernelError) as caught:
        run(body)
    assert message in caught.value.message
    assert caught.value.location.line == 2


def test_masked_lanes_may_lie_outside():
    body = f"""
        %v = vector.load %x[%c0] : {M}, vector<8xi32>
        %m = vector.create_mask %c2 : vector<8xi1>
        vector.maskedstore %y[%c6], %m, %v : {M}, vector<8xi1>, vector<8xi32>
        %none = vector.create_mask %c0 : vector<8xi1>
        vector.maskedstore %y[%c99], %none, %v : {M}, vector<8xi1>, vector<8xi32>"""
    assert run(body).tolist() == [0] * 7 + [1]


def test_check_bounds_can_be_switched_off():
    body = f"""
        %bytes = memref.alloca() : memref<64xi8>
        %short = memref.view %bytes[%c0][] : memref<64xi8> to memref<2xi32>
        %v = vector.load %x[%c0] : {M}, vector<8xi32>
        vector.store %v, %short[%c0] : memref<2xi32>, vector<8xi32>
        %w = vector.load %short[%c0] : memref<2xi32>, vector<8xi32>
        vector.store %w, %y[%c0] : {M}, vector<8xi32>"""
    np.testing.assert_array_equal(run(body, check_bounds=False), X)
    with pytest.raises(KernelError, match="elements 0 to 8 of %short"):
        run(body)


def test_a_plain_function_that_a_kernel_calls_is_checked():
    helper = """func.func private @helper(%i: index) {
        %a = memref.alloca() : memref<4xi8>
        %v = memref.load %a[%i] : memref<4xi8>
        return }"""
    text = f"""func.func @f(%y: memref<8xi8>) attributes {{ascend.kernel = "vector"}} {{
        %i = arith.constant 99999999999 : index
        func.call @helper(%i) : (index) -> ()
        ascend.set_value %y value = 1
        return }} {helper}"""
    with pytest.raises(KernelError, match="touches elements 99999999999"):
        NativeEngine(parse(text)).call("f")


def chain(length, calls=1):
    call = "func.call @g{}() : () -> ()\n"
    return "\n".join(
        f"func.func private @g{n}() {{ {call.format(n + 1) * calls * (n < length)} return }}"
        for n in range(length + 1)
    )


@pytest.mark.parametrize(
    ("body", "others", "message"),
    [
        (
            "func.call @g() : () -> ()",
            "func.func private @g() { func.call @g() : () -> () return }",
            "@g would call itself",
        ),
        ("func.call @g0() : () -> ()", chain(70), "calls nest more than 64 deep"),
        ("func.call @abort() : () -> ()", "func.func private @abort()", "@abort has no body"),
        ("%a = memref.alloca(%c8) : memref<?xi8>", "", "must have a static size"),
        ("%a = arith.constant 1 : i128", "", "a value of type i128"),
        ("%a = arith.constant dense<1> : vector<100000xi8>", "", "of 1 to 2048 lanes"),
        (f"%t = arith.constant true %z = arith.select %t, %x, %y : {M}", "", "a memref can only"),
        (f'"memref.copy"(%x, %y) : ({M}, {M}) -> ()', "", "cannot run 'memref.copy'"),
        (f"%n = memref.dim %x, %c1 : {M}", "", "a constant below 1"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_compiled(body, others, message):
    with pytest.raises(CompileError, match=message) as caught:
        run(body, others)
    assert caught.value.location is not None


def test_a_huge_alloca_is_refused():
    with pytest.raises(InputError, match=r"needs .* GiB of memory"):
        run("%a = memref.alloca() : memref<1000000000000xi64>")


def test_a_large_alloca_is_not_on_the_stack():
    body = f"""
        %a = memref.alloca() : memref<16000000xi32>
        %v = memref.load %x[%c3] : {M}
        memref.store %v, %a[%c15999999] : memref<16000000xi32>
        %w = memref.load %a[%c15999999] : memref<16000000xi32>
        memref.store %w, %y[%c0] : {M}"""
    assert run(body, threads=1)[0] == 3


def test_a_counter_does_not_overflow_past_its_end():
    body = f"""
        %n = scf.for %i = %c0 to %c{2**63 - 1} step %c{2**62} iter_args(%k = %c0) -> (index) {{
          %more = arith.addi %k, %c1 : index
          scf.yield %more : index
        }}
        %v = arith.index_cast %n : index to i32
        memref.store %v, %y[%c0] : {M}"""
    assert run(body)[0] == 2


@pytest.mark.parametrize(
    "gcd",
    [
        """%r:2 = scf.while (%p = %a, %q = %b) : (i32, i32) -> (i32, i32) {
          %more = arith.cmpi ne, %q, %zero : i32
          scf.condition(%more) %p, %q : i32, i32
        } do {
        ^body(%u: i32, %v: i32):
          %rest = arith.remui %u, %v : i32
          scf.yield %v, %rest : i32, i32
        }
        return %r#0 : i32""",
        """cf.br ^test(%a, %b : i32, i32)
        ^done:
          return %p : i32
        ^test(%p: i32, %q: i32):
          %more = arith.cmpi ne, %q, %zero : i32
          cf.cond_br %more, ^step, ^done
        ^step:
          %rest = arith.remui %p, %q : i32
          cf.br ^test(%q, %rest : i32, i32)""",
    ],
    ids=["while", "branches"],
)
def test_euclid(gcd):
    body = f"""
        %a = arith.constant 1071 : i32
        %b = arith.constant 462 : i32
        %r = func.call @gcd(%a, %b) : (i32, i32) -> i32
        memref.store %r, %y[%c0] : {M}"""
    header = "func.func private @gcd(%a: i32, %b: i32) -> i32 { %zero = arith.constant 0 : i32"
    assert run(body, f"{header}\n{gcd} }}")[0] == 21


@pytest.mark.parametrize("name", ["entry", "memcpy", "llvm.trap", "a\\22() {\\0A ret", "名"])
def test_names_never_reach_llvm(name):
    case = cases.add([40])
    engine = NativeEngine(parse(case.source.replace("@f", f'@"{name}"')))
    case.assert_gives(engine.call(engine.entries[0], *case.arguments))
    if name != "entry":
        assert engine.entries[0] not in engine.translate(engine.entries[0]).source


def test_an_edited_dot_product_is_run_as_written():
    case = cases.matmul(16, 16, 32, "i8")
    text = str(lower(parse(case.source)))
    head, name, helper = text.rpartition("func.func private @ascend_dot4")
    case.assert_gives(NativeEngine(parse(text)).call("f", *case.arguments))
    edited = parse(head + name + helper.replace("arith.addi", "arith.subi"))
    np.testing.assert_array_equal(NativeEngine(edited).call("f", *case.arguments), -case.expected)


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_bad_thread_counts(threads):
    with pytest.raises(AscendError, match="threads must be"):
        NativeEngine(kernel("%y: memref<8xi8>", ""), threads=threads)
