"""Everything that computes `arith` is held to the table in `codegen/semantics.py`.

`test_compiler.py` holds the table itself to exact rational arithmetic.
"""

import os
from contextlib import suppress
from functools import cache
from random import Random

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from xdsl.dialects import arith

from ascend_dialect import parse
from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import lower_bound, substitute, upper_bound, variable, variables_of
from ascend_dialect.runtime import Interpreter, NativeEngine
from ascend_dialect.runtime.codegen.arithmetic import scalar_function
from ascend_dialect.runtime.codegen.semantics import FLOAT_OPS, INTEGER_OPS
from ascend_dialect.runtime.codegen.source import Trap
from ascend_dialect.runtime.timing.arithmetic import meaning_of
from support import reference
from support.loops import loops_module

INTEGERS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64}
ODD_INTEGERS = {"i7": 7, "i128": 128}
"""The native engine refuses these."""
FLOATS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
WIDTHS = INTEGERS | ODD_INTEGERS | FLOATS
STORED = {type: type for type in INTEGERS | FLOATS} | {"i1": "i8", "index": "i64"}
DTYPES = reference.DTYPES
COUNT, LANES = 64, 4


def examples(count):
    count *= int(os.environ.get("SWEEP", 1))
    # A failure names its op and its two operands, so there is nothing to shrink.
    return settings(max_examples=count, deadline=None, derandomize=True, phases=[Phase.generate])


def ops_on(type, results=WIDTHS):
    """The text of each op on %a and %b, with its result's type. %d is %b, or 1 in place of 0."""
    width, is_float = WIDTHS[type], type in FLOATS
    if is_float:
        for name in FLOAT_OPS:
            yield f"{name} %a{', %b' * (name not in ('arith.negf', 'math.sqrt'))} : {type}", type
    else:
        for name, formula in INTEGER_OPS.items():
            yield f"{name} %a, %{'d' if formula.divides else 'b'} : {type}", type
    predicates = arith.CMPF_COMPARISON_OPERATIONS if is_float else arith.CMPI_COMPARISON_OPERATIONS
    for predicate in predicates:
        yield f"arith.cmp{'f' if is_float else 'i'} {predicate}, %a, %b : {type}", "i1"
    for result in results:
        for name in conversions(type, result, WIDTHS[result] - width):
            yield f"arith.{name} %a : {type} to {result}", result


def conversions(type, result, growth):
    if "index" in (type, result):
        return ["index_cast"] * (type != result and not {type, result} & set(FLOATS))
    match type in FLOATS, result in FLOATS:
        case True, True:
            is_refused = (type, WIDTHS[result]) == ("f64", 16)
            return ["extf"] if growth > 0 else ["truncf"] * (growth < 0 and not is_refused)
        case True, False:
            return ["fptosi", "fptoui", *["bitcast"] * (growth == 0)]
        case False, True:
            return ["sitofp", "uitofp", *["bitcast"] * (growth == 0)]
    return ["extsi", "extui"] if growth > 0 else ["trunci"] * (growth < 0)


@cache
def parsed(text, type):
    source = f"func.func @f(%a: {type}, %b: {type}, %d: {type}) {{ %r = {text} return }}"
    return parse(source).body.block.first_op.body.block.first_op


def edges(type):
    width = WIDTHS[type]
    if type in FLOATS:
        powers = [2.0**n for n in (7, 8, 15, 16, 31, 32, 63, 64, -14, -24, -126, -149)]
        magnitudes = [0, 0.3, 0.5, 1, 1.5, 127.5, 255.5, 65504, 3e38, np.inf, np.nan, *powers]
        with np.errstate(over="ignore"):
            return [DTYPES[type](sign * x) for x in magnitudes for sign in (1.0, -1.0)]
    half = 1 << width - 1
    near = [x + step for x in (0, -half, half, width, 1 << width // 2) for step in range(-2, 3)]
    return sorted({from_bits(type, x % (2 * half)) for x in near})


def from_bits(type, bits):
    width = WIDTHS[type]
    if type in FLOATS:
        return np.dtype(f"u{width // 8}").type(bits).view(DTYPES[type])
    return bits - (bits >> width - 1 << width) if width > 1 else bits


def operands_of(type):
    """Values of %a, %b and %d: edges and arbitrary bits, mixed by a seed to keep drawing cheap."""
    bits = st.integers(0, (1 << WIDTHS[type]) - 1).map(lambda bits: from_bits(type, bits))

    def mixed(drawn, seed):
        random, pools = Random(seed), [*[edges(type)] * 2, drawn]
        a, b = ([random.choice(random.choice(pools)) for _ in range(COUNT)] for _ in "ab")
        return {"a": a, "b": b, "d": [y if y != 0 else from_bits(type, 1) for y in b]}

    return st.builds(mixed, st.lists(bits, min_size=4, max_size=8), st.integers())


def columns_of(op, operands):
    return [operands[value.name_hint] for value in op.operands]


def from_table(op, operands):
    """None where the result is poison."""
    results = [None] * COUNT
    function = scalar_function(op)
    with np.errstate(all="ignore"):
        for position, row in enumerate(zip(*columns_of(op, operands))):
            with suppress(Trap):
                results[position] = function(*row)
    return results


def assert_agree(got, want, text, operands):
    def spelled(number):
        """All NaNs are alike, and the zeros differ."""
        return repr(number if isinstance(number, int) else float(number))

    for position, (x, y) in enumerate(zip(got, want, strict=True)):
        assert y is None or spelled(x) == spelled(y), (
            f"{text}, with a = {operands['a'][position]} and b = {operands['b'][position]}"
        )


def test_no_op_that_computes_one_number_is_left_out():
    tested = {text.split()[0] for type in WIDTHS for text, _ in ops_on(type)}
    untested = {op.name for op in arith.Arith.operations} - tested
    pairs = {f"arith.{name}_extended" for name in ("addui", "mului", "mulsi")}
    assert untested == {"arith.constant", "arith.select", *pairs}


class Tabulation:
    """A function that applies every op on `type` to arrays, as scalars or as vectors."""

    def __init__(self, type, lanes):
        self.type, self.lanes = type, lanes
        self.ops = [op for op in ops_on(type, STORED) if not lanes or has_vector_form(op[0])]
        self.results = sorted({STORED[result] for _, result in self.ops})
        size = COUNT * len(self.ops)
        lines = [self._load(name) for name in "abd"]
        for number, (text, result) in enumerate(self.ops):
            head, types = text.split(" : ")
            spelled = " to ".join(map(self._shaped, types.split(" to ")))
            lines += [f"%r{number} = {head} : {spelled}", self._store(number, result, size)]
        self.module = loops_module(
            {f"{name}s": f"{COUNT}x{STORED[type]}" for name in "abd"},
            {f"to_{result}": f"{size}x{result}" for result in self.results},
            "\n".join([f"scf.for %i = %c0 to %c{COUNT} step %c{lanes or 1} {{", *lines, "}"]),
        )

    def _shaped(self, type):
        return f"vector<{self.lanes}x{type}>" if self.lanes else type

    def _access(self, verb, place, size, type):
        if self.lanes:
            return f"vector.{verb} {place} : memref<{size}x{type}>, {self._shaped(type)}"
        return f"memref.{verb} {place} : memref<{size}x{type}>"

    def _load(self, name):
        stored = STORED[self.type]
        load = self._access("load", f"%{name}s[%i]", COUNT, stored)
        if stored == self.type:
            return f"%{name} = {load}"
        cast = "trunci" if self.type == "i1" else "index_cast"
        return f"%{name}_in = {load} %{name} = arith.{cast} %{name}_in : {stored} to {self.type}"

    def _store(self, number, type, size):
        value, stored = f"%r{number}", STORED[type]
        text = f"%at{number} = arith.addi %i, %c{number * COUNT} : index "
        if stored != type:
            cast = "extui" if type == "i1" else "index_cast"
            text += f"{value}_out = arith.{cast} {value} : {type} to {stored} "
            value += "_out"
        return text + self._access("store", f"{value}, %to_{stored}[%at{number}]", size, stored)

    def run(self, engine, operands):
        arrays = [np.array(operands[name], DTYPES[STORED[self.type]]) for name in "abd"]
        results = engine.call("f", *arrays)
        by_type = dict(zip(self.results, results if len(self.results) > 1 else [results]))
        for number, (text, result) in enumerate(self.ops):
            yield text, by_type[STORED[result]][number * COUNT :][:COUNT].tolist()


def has_vector_form(text):
    """xDSL's comparisons, and its conversions to or from integers, take only scalars."""
    return text.split()[0] in (
        *INTEGER_OPS,
        *FLOAT_OPS,
        "arith.extf",
        "arith.truncf",
        "arith.bitcast",
    )


@pytest.mark.parametrize("type", STORED)
def test_the_native_engine_on_scalars(type):
    tabulation = Tabulation(type, None)
    engine = NativeEngine(tabulation.module)

    @examples(12)
    @given(operands_of(type))
    def check(operands):
        for text, got in tabulation.run(engine, operands):
            assert_agree(got, from_table(parsed(text, type), operands), text, operands)

    check()


@pytest.mark.parametrize("type", [type for type in STORED if STORED[type] == type])
def test_both_engines_on_vectors_where_even_poison_is_the_same(type):
    tabulation = Tabulation(type, LANES)
    engines = Interpreter(tabulation.module), NativeEngine(tabulation.module)

    @examples(8)
    @given(operands_of(type))
    def check(operands):
        runs = (tabulation.run(engine, operands) for engine in engines)
        for (text, interpreted), (_, native) in zip(*runs):
            assert_agree(interpreted, from_table(parsed(text, type), operands), text, operands)
            assert_agree(native, interpreted, text, operands)

    check()


@pytest.mark.parametrize("type", WIDTHS)
def test_the_timing_model_on_uniform_and_varying_values(type):
    dtype = DTYPES[type] if type in FLOATS else object if WIDTHS[type] > 64 else np.int64

    @examples(4)
    @given(operands_of(type))
    def check(operands):
        for text, _ in ops_on(type):
            # No divisor is replaced, as a lane that is masked off may hold zero.
            op = parsed(text.replace("%d", "%b"), type)
            meaning, columns = meaning_of(op), columns_of(op, operands)
            want = from_table(parsed(text, type), operands)
            if "%d" in text:
                want = [x if y else None for x, y in zip(want, operands["b"])]
            arrays = [np.array(column, dtype) for column in columns]
            assert_agree(map(meaning, *columns), want, text, operands)
            assert_agree(meaning(*arrays).tolist(), want, text, operands)
            for uniform in range(len(columns)) if len(columns) == 2 else ():
                for lane in range(0, COUNT, 16):
                    mixed = [*arrays[:uniform], columns[uniform][lane], *arrays[uniform + 1 :]]
                    got = meaning(*mixed).tolist()
                    only = [x if position == lane else None for position, x in enumerate(want)]
                    assert_agree(got, only, text, operands)

    check()


@pytest.mark.parametrize("type", ["index", "i1"])
@pytest.mark.parametrize("knowledge", ["value", "sign", "nothing"])
def test_the_tracer_where_it_claims_to_know_a_value(type, knowledge):
    """Its expressions are exact integers, which the program's are only modulo 2^64."""

    def described(name, number, is_last):
        low, high = (0, 1) if type == "i1" else (-(2**63), 2**63 - 1)
        if knowledge == "value" or (knowledge == "sign" and is_last and number % 2):
            return number
        if knowledge == "sign":
            low, high = (0, high) if number >= 0 else (low, -1)
        return variable(name, low, high)

    @examples(4)
    @given(operands_of(type))
    def check(operands):
        claims = 0
        for text, _ in ops_on(type, ["index", "i1"]):
            op = parsed(text, type)
            for *row, want in zip(*columns_of(op, operands), from_table(op, operands)):
                tracer, values = Tracer(), dict(zip("xy", row))
                for operand, (name, number) in zip(op.operands, values.items()):
                    tracer.remember(operand, described(name, number, name == "y"))
                traced = tracer.trace(op.results[0])
                if want is not None:
                    assert lower_bound(traced) <= want <= upper_bound(traced), (text, row)
                if want is not None and op.results[0] not in variables_of(traced):
                    assert (substitute(traced, values) - want) % 2**64 == 0, (text, row)
                    claims += 1
        assert claims > COUNT

    check()
