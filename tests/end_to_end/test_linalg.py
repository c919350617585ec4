"""linalg against NumPy: on tensors with static and `?` sizes, and lowered on both engines.

`SWEEP=2` lowers each case with both kinds of size, and for both chip families.
"""

import os
import re

import numpy as np
import pytest

from ascend_dialect import CompileError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter
from support import reference
from support.row_programs import CHIPS, at_each_stage, call, launches

SWEEP = int(os.environ.get("SWEEP", 1))
SIZES = {"b": 2, "m": 5, "n": 19, "k": 7, "j": 3, "1": 1}


class Function:
    """Writes `@f`. An operand is its name; its axes are letters, and its element type f32."""

    def __init__(self, arguments, is_dynamic):
        self.is_dynamic, self.lines, self.axes, self.elements = is_dynamic, [], {}, {}
        self.arguments = [self.new(axes) for axes in arguments.split(",")]

    def new(self, axes):
        name = f"%v{len(self.axes)}"
        self.axes[name], _, element = axes.partition(":")
        self.elements[name] = element or "f32"
        return name

    def is_unknown(self, axis):
        return self.is_dynamic and axis in "mn"

    def type(self, x):
        sizes = "".join(f"{'?' if self.is_unknown(a) else SIZES[a]}x" for a in self.axes[x])
        return f"tensor<{sizes}{self.elements[x]}>"

    def operands(self, keyword, values):
        return f"{keyword}({', '.join(values)} : {', '.join(map(self.type, values))})"

    def empty(self, axes):
        name, sizes = self.new(axes), []
        for axis in filter(self.is_unknown, self.axes[name]):
            x = next(x for x in self.arguments if axis in self.axes[x])
            sizes.append(size := f"{name}{axis}")
            self.lines.append(f"{size}at = arith.constant {self.axes[x].index(axis)} : index")
            self.lines.append(f"{size} = tensor.dim {x}, {size}at : {self.type(x)}")
        self.lines.append(f"{name} = tensor.empty({', '.join(sizes)}) : {self.type(name)}")
        return name

    def filled(self, axes, number):
        empty, name = self.empty(axes), self.new(axes)
        element, outs = self.elements[name], self.operands("outs", [empty])
        self.lines.append(f"{name}c = arith.constant {number} : {element}")
        self.lines.append(
            f"{name} = linalg.fill ins({name}c : {element}) {outs} -> {self.type(name)}"
        )
        return name

    def op(self, head, inputs, outputs, tail="->"):
        """An output is a value, or the axes of an empty one."""
        outputs = [x if x.startswith("%") else self.empty(x) for x in outputs]
        results = [self.new(f"{self.axes[x]}:{self.elements[x]}") for x in outputs]
        types = ", ".join(map(self.type, results))
        tail += "" if not tail.endswith("->") else f" ({types})" if results[1:] else f" {types}"
        operands = f"{self.operands('ins', inputs)} {self.operands('outs', outputs)}"
        self.lines.append(f"{', '.join(results)} = linalg.{head} {operands} {tail}")
        return results

    def maps(self, values):
        loops = dict.fromkeys(a for x in values for a in self.axes[x] if a != "1")
        maps = (", ".join(self.axes[x].replace("1", "0")) for x in values)
        return loops, ", ".join(f"affine_map<({', '.join(loops)}) -> ({each})>" for each in maps)

    def generic(self, inputs, outputs, body):
        """The body's arguments are %a, %b and so on."""
        outputs = [x if x.startswith("%") else self.empty(x) for x in outputs]
        loops, maps = self.maps([*inputs, *outputs])
        kinds = ", ".join(
            '"parallel"' if a in self.axes[outputs[0]] else '"reduction"' for a in loops
        )
        arguments = ", ".join(
            f"%{n}: {self.elements[x]}" for n, x in zip("abcd", [*inputs, *outputs])
        )
        head = f"generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
        return self.op(head, inputs, outputs, f"{{\n^bb0({arguments}):\n{body}\n}} ->")

    def returning(self, results):
        header = ", ".join(f"{x}: {self.type(x)}" for x in self.arguments)
        types = ", ".join(map(self.type, results))
        end = f"return {', '.join(results)} : {types}"
        return "\n".join([f"func.func @f({header}) -> ({types}) {{", *self.lines, end, "}"])

    def arrays(self):
        rng = np.random.default_rng(len(self.lines))
        shapes = ([SIZES[axis] for axis in self.axes[x]] for x in self.arguments)
        return [reference.random(rng, s, self.elements[x]) for s, x in zip(shapes, self.arguments)]


MULTIPLY_ADD = "%p = arith.mulf %a, %b : f32\n%s = arith.addf %c, %p : f32\nlinalg.yield %s : f32"
SUBTRACT = "%d = arith.subf %a, %b : f32\nlinalg.yield %d : f32"


def einsum(subscripts):
    inputs, output = subscripts.split("->")
    return (
        f"{inputs},{output}",
        lambda f, a, b, c: f.generic([a, b], [c], MULTIPLY_ADD),
        lambda a, b, c: [np.einsum(subscripts, a, b) + c],
    )


def decomposed_softmax(f, x):
    """As `mlir-opt` and torch-mlir write it, with a position that nobody reads."""
    largest, _ = f.generic(
        [x],
        [f.filled("m1", "0xFF800000"), f.filled("m1:i64", 0)],
        """%i = linalg.index 1 : index
        %j = arith.index_cast %i : index to i64
        %m = arith.maxnumf %a, %b : f32
        %g = arith.cmpf ogt, %a, %b : f32
        %p = arith.select %g, %j, %c : i64
        linalg.yield %m, %p : f32, i64""",
    )
    powers = f.op("exp", f.generic([x, largest], ["mn"], SUBTRACT), ["mn"])
    sums = f.op("reduce { arith.addf }", powers, [f.filled("m", 0.0)], "dimensions = [1]")
    return f.op("div", [*powers, *f.op("broadcast", sums, ["mn"], "dimensions = [1]")], ["mn"])


def linear(f, x, w, bias):
    start = f.op("broadcast", [bias], ["mn"], "dimensions = [0]")
    return f.op("max", [*f.op("matmul_transpose_b", [x, w], start), f.filled("mn", 0.0)], ["mn"])


CASES = {
    "broadcasting maps": (
        "bmn,bn,m",
        lambda f, x, y, z: f.generic([*f.generic([x, y], ["bmn"], SUBTRACT), z], ["bmn"], SUBTRACT),
        lambda x, y, z: [x - y[:, None] - z[:, None]],
    ),
    "two results, one transposed": (
        "mn:f16,nm",
        lambda f, x, y: f.generic(
            [x, y],
            ["mn", "nm:i1"],
            """%w = arith.extf %a : f16 to f32
            %tenth = arith.constant 0.1 : f64
            %scale = arith.truncf %tenth : f64 to f32
            %p = arith.mulf %w, %scale : f32
            %less = arith.cmpf olt, %w, %b : f32
            linalg.yield %p, %less : f32, i1""",
        ),
        lambda x, y: [x * 0.1, y > x.T],
    ),
    "positions": (
        "kj",
        lambda f, x: f.generic(
            [x],
            ["kj"],
            """%row = linalg.index 0 : index
            %column = linalg.index 1 : index
            %zero = arith.constant 0.0 : f32
            %below = arith.cmpi sle, %column, %row : index
            %r = arith.select %below, %a, %zero : f32
            linalg.yield %r : f32""",
        ),
        lambda x: [np.tril(x)],
    ),
    "named, old and new": (
        "mn,mn",
        lambda f, x, y: f.op(
            "elementwise kind=#linalg.elementwise_kind<sub>",
            [
                *f.op("elemwise_binary {fun = #linalg.binary_fn<min_signed>}", [x, y], ["mn"]),
                *f.op("map { arith.mulf }", [*f.op("elemwise_unary", [x], ["mn"]), y], ["mn"], ""),
            ],
            ["mn"],
        ),
        lambda x, y: [np.minimum(x, y) - np.exp(x) * y],
    ),
    "fill and broadcast as results": (
        "m,n:i8",
        lambda f, x, y: [
            f.filled("mn:i32", 7),
            *f.op("broadcast", [y], ["mn:i8"], "dimensions = [0]"),
        ],
        lambda x, y: [np.full((5, 19), 7), np.tile(y, (5, 1))],
    ),
    "row sums": (
        "mn,m",
        lambda f, x, z: f.op("reduce { arith.addf }", [x], [z], "dimensions = [1]"),
        lambda x, z: [x.sum(1) + z],
    ),
    "column minima": (
        "mn",
        lambda f, x: f.op(
            "reduce { arith.minimumf }", [x], [f.filled("n", -0.5)], "dimensions = [0]"
        ),
        lambda x: [x.min(0, initial=-0.5)],
    ),
    "two reductions of everything": (
        "mn",
        lambda f, x: f.generic(
            [x],
            [f.filled("", 1.0), f.filled("", "0xFF800000")],
            """%q = arith.mulf %a, %a : f32
            %s = arith.addf %q, %b : f32
            %m = arith.maximumf %c, %a : f32
            linalg.yield %s, %m : f32, f32""",
        ),
        lambda x: [(x * x).sum() + 1, x.max()],
    ),
    "softmax": (
        "mn",
        lambda f, x: f.op("softmax dimension(0)", [x], ["mn"]),
        lambda x: [reference.softmax(x.T).T],
    ),
    "decomposed softmax": ("mn", decomposed_softmax, lambda x: [reference.softmax(x)]),
    "linear": ("mk,nk,n", linear, lambda x, w, bias: [np.maximum(x @ w.T + bias, 0)]),
    "integer matvec": (
        "mk:i8,k:i8",
        lambda f, a, b: f.op("matvec", [a, b], [f.filled("m:i32", 0)]),
        lambda a, b: [a @ b],
    ),
    "permutation": (
        "bmjk",
        lambda f, x: f.generic([x], ["jbkm"], "linalg.yield %a : f32"),
        lambda x: [x.transpose(2, 0, 3, 1)],
    ),
    "repeated between two axes": (
        "mn,mjn",
        lambda f, x, y: f.generic([x, y], ["mjn"], SUBTRACT),
        lambda x, y: [x[:, None] - y],
    ),
    **{
        each: einsum(each)
        for each in ("km,bnk->bnm", "mjk,jkn->mn", "mk,k->m", "mbk,bkn->mbn", "kmn,nmj->kj")
    },
}


def written(name, is_dynamic):
    arguments, build, function = CASES[name]
    f = Function(arguments, is_dynamic)
    source = f.returning(build(f, *f.arguments))
    return source, f.arrays(), function(*(x.astype(np.float64) for x in f.arrays()))


@pytest.mark.parametrize("is_dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("name", CASES)
def test_values(name, is_dynamic):
    source, arrays, wanted = written(name, is_dynamic)
    runs = [call(Interpreter(parse(str(parse(source)))), arrays)]
    if SWEEP > 1 or is_dynamic == (list(CASES).index(name) % 3 == 0):
        for chip in CHIPS[:SWEEP]:
            runs += at_each_stage(source, arrays, chip)
    for results in runs:
        for got, want in zip(results, wanted, strict=True):
            assert got.shape == np.shape(want)
            np.testing.assert_allclose(got.astype(np.float64), want, 1e-5, 1e-5)


@pytest.mark.parametrize("name", ["linear", "decomposed softmax", "named, old and new"])
def test_fills_and_broadcasts_cost_no_launch(name):
    assert launches(written(name, is_dynamic=True)[0]) == 1


FUNCTIONS = {
    **{"abs": np.abs, "negf": np.negative, "reciprocal": np.reciprocal, "erf": reference.erf},
    **{
        name: getattr(np, name)
        for name in ["exp", "log", "ceil", "floor", "sqrt", "square", "tanh"]
    },
    **{"rsqrt": lambda x: x**-0.5, "round": lambda x: np.floor(x + 0.5), "copy": np.copy},
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide},
    **{"max": np.maximum, "min": np.minimum, "powf": np.power},
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_named_function(name):
    f = Function(",".join(["mn"] * getattr(FUNCTIONS[name], "nin", 1)), is_dynamic=True)
    source = f.returning(f.op(name, f.arguments, ["mn"]))
    arrays = [np.abs(x) + 0.25 for x in f.arrays()]
    got = Interpreter(parse(source)).call("f", *arrays)
    np.testing.assert_allclose(got, FUNCTIONS[name](*arrays), 1e-5)


def test_a_loop_that_reads_its_counter_is_unrolled():
    source = """
    !t = tensor<3x5xf32>
    func.func @f(%x: !t) -> !t {
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %r = scf.for %i = %c1 to %c4 step %c1 iter_args(%a = %x) -> (!t) {
        %j = arith.index_cast %i : index to i32
        %k = arith.sitofp %j : i32 to f32
        %s = tensor.splat %k : !t
        %b = arith.mulf %a, %s : !t
        scf.yield %b : !t
      }
      return %r : !t
    }"""
    x = reference.random(np.random.default_rng(0), (3, 5), "f32")
    for (got,) in at_each_stage(source, [x], native=False):
        np.testing.assert_allclose(got, 6 * x, 1e-6)


def test_a_scalar_argument_is_a_tensor_of_rank_0():
    source = """
    !t = tensor<3x5xf32>
    func.func @f(%x: !t, %k: f32) -> !t {
      %y = linalg.elemwise_binary {fun = #linalg.binary_fn<mul>} ins(%x, %k : !t, f32)
          outs(%x : !t) -> !t
      return %y : !t
    }"""
    x = reference.random(np.random.default_rng(0), (3, 5), "f32")
    for (got,) in at_each_stage(source, [x, np.float32(2.5)], native=False):
        np.testing.assert_array_equal(got, 2.5 * x)


def test_the_maps_of_a_generic_may_be_an_alias():
    source, arrays, (want,) = written("mk,k->m", is_dynamic=False)
    traits = re.search(r"\{indexing_maps.*?\]\}", source)[0]
    module = parse(f"#traits = {traits}\n{source.replace(traits, '#traits')}")
    np.testing.assert_allclose(Interpreter(module).call("f", *arrays), want, 1e-5, 1e-5)


def test_attributes_of_other_dialects_are_kept():
    marks = "attributes {hacc.entry, hacc.function_kind = #hacc.function_kind<DEVICE>}"
    source, arrays, (want,) = written("row sums", is_dynamic=False)
    source = re.sub(r"\) \{\n", f") {marks} {{\n", source, count=1)
    module = parse(f'module attributes {{hacc.target = #hacc.target<"x">}} {{ {source} }}')
    text = str(lower(module, "instructions"))
    assert "#hacc.function_kind<DEVICE>" in text
    np.testing.assert_allclose(Interpreter(parse(text)).call("f", *arrays), want, 1e-5, 1e-5)


@pytest.mark.parametrize(
    ("body", "message", "line"),
    [
        ("%p = arith.mulf %a, %b : f32", "combined by one of .*, not arith.mulf", "linalg.generic"),
        ("%s = math.sin %a : f32\n%p = arith.addf %s, %b : f32", "'math.sin'", "math.sin"),
        ("%s = arith.mulf %a, %b : f32\n%p = arith.addf %s, %b : f32", "only on", "linalg.generic"),
    ],
)
def test_what_does_not_convert_is_named_at_its_line(body, message, line):
    f = Function("mn,m", is_dynamic=False)
    source = f.returning(
        f.generic(f.arguments[:1], f.arguments[1:], f"{body}\nlinalg.yield %p : f32")
    )
    with pytest.raises(CompileError, match=message) as caught:
        lower(parse(source), "ops")
    assert line in caught.value.location.text
