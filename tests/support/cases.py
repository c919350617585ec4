"""A program with random arguments and its reference result, and ways to check one."""

from dataclasses import dataclass

import numpy as np

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, NativeEngine, PackedArray
from support import programs, reference

NZ_16X16 = "NZ, 16x16"
ATTENTION_RTOL = {"f16": 2**-9, "bf16": 2**-6}


@dataclass
class Case:
    source: str
    arguments: list
    expected: np.ndarray
    layout: str = "ND"
    rtol: float | None = None
    """None for a result that must be bit-exact."""
    floor: float = 1
    """The size of an element below which its error is no longer relative."""

    def _repr_pretty_(self, printer, cycle):
        """How hypothesis shows a case that failed."""
        printer.text(f"{self.source} on {[argument.shape for argument in self.arguments]}")

    def assert_gives(self, got):
        want = self.expected
        assert got.shape == want.shape
        if self.layout not in ("ND", "DN"):
            # Padding is compared too: it must be zero.
            got, want = got.data, reference.blocked(want.astype(got.dtype), self.layout)
        if self.rtol is None:
            assert got.dtype == want.dtype
            bits = f"u{got.dtype.itemsize}"
            np.testing.assert_array_equal(got.view(bits), want.view(bits))
        else:
            got, want = got.astype(np.float64), want.astype(np.float64)
            assert (abs(got - want) <= self.rtol * np.maximum(self.floor, abs(want))).all()

    def check(self, chip="910B1", cores=None, engines=(Interpreter, NativeEngine), **options):
        """At the instructions stage, where the interpreter also checks the kernel."""
        module = lower(parse(self.source), "instructions", chip, cores, **options)
        for engine in engines:
            self.assert_gives(engine(module).call("f", *self.arguments))

    def check_every_pass(self, chip="910B1", cores=None, **options):
        """What each pass prints must parse, print the same again, and give the same answer."""
        module, seen = parse(self.source), set()
        for step in LowerPass("loops", chip, cores, **options).prepare(module):
            step.apply(make_context(), module)
            if (text := str(module)) not in seen:
                seen.add(text)
                module = parse(text)
                assert str(module) == text
                self.assert_gives(Interpreter(module).call("f", *self.arguments))
        self.assert_gives(NativeEngine(module).call("f", *self.arguments))


def argument(x, layout="ND"):
    """Padding holds NaN, or for integers a value that would show in any sum."""
    if layout in ("ND", "DN"):
        return x
    padding = 99 if x.dtype.kind in "iub" else np.nan
    return PackedArray(reference.blocked(x, layout, padding), x.shape, layout[:2])


def _written(sizes, dynamic):
    """`dynamic` lists the positions of the sizes that the program has as `?`."""
    return [None if position in dynamic else size for position, size in enumerate(sizes)]


def _rng(*sizes):
    return np.random.default_rng(sizes)


def _matmul_operands(m, n, k, element, batch, dynamic):
    rng = _rng(m, n, k)
    a = reference.random(rng, (*batch[0], m, k), element)
    b = reference.random(rng, (*batch[1], k, n), element)
    return a, b, [[None] * len(axes) if 3 in dynamic else axes for axes in batch]


def matmul(
    m,
    n,
    k,
    element="f16",
    result=None,
    a="ND",
    b="ND",
    c="ND",
    clauses="",
    batch=((), ()),
    dynamic=(),
):
    x, y, written = _matmul_operands(m, n, k, element, batch, dynamic)
    source = programs.matmul(
        *_written((m, n, k), dynamic), element, result, a, b, c, clauses, written
    )
    expected, arguments = reference.matmul(x, y), [argument(x, a), argument(y, b)]
    if element == "i8":
        return Case(source, arguments, expected.astype(np.int32), c)
    # One rounding of a blocked result's reference, and one of the result itself.
    rtol = {"f16": 2**-9, "bf16": 2**-6, "f32": 2**-13}[result or element]
    return Case(source, arguments, expected, c, rtol)


def _scales(m, n, element):
    rng, dtype = _rng(n, m), reference.DTYPES[element]
    return (rng.random(n) / 8).astype(dtype), (rng.random(m) / 8).astype(dtype)


def quant_matmul(m, n, k, element="f16", a="ND", b="DN", clauses="", batch=((), ()), dynamic=()):
    x, y, written = _matmul_operands(m, n, k, "i8", batch, dynamic)
    scales = _scales(m, n, element)
    source = programs.quant_matmul(*_written((m, n, k), dynamic), element, a, b, clauses, written)
    expected = reference.dequant(reference.matmul(x, y), *scales)
    return Case(source, [argument(x, a), argument(y, b), *scales], expected)


def dequant(shape, element="f16", dynamic=()):
    acc = _rng(*shape).integers(-(1 << 25), 1 << 25, shape, np.int32)
    scales = _scales(*shape[-2:], element)
    source = programs.dequant(_written(shape, dynamic), element)
    return Case(source, [acc, *scales], reference.dequant(acc, *scales))


def gather(table_rows, width, rows, element="f32", index="ui32", dynamic=()):
    rng = _rng(table_rows, width, rows)
    table = reference.random(rng, (table_rows, width), element)
    indices = rng.integers(0, table_rows, rows).astype(reference.DTYPES[index])
    source = programs.gather(*_written((table_rows, width, rows), dynamic), element, index)
    return Case(source, [table, indices], table[indices])


def transpose(scenario, shape, element="f16", dynamic=()):
    x = reference.random(_rng(*shape), shape, element)
    source = programs.transpose(scenario, _written(shape, dynamic), element)
    if scenario == "ND2ND_ONLY":
        return Case(source, [x], x.T.copy())
    operand = argument(reference.transpose_operand(x, scenario), NZ_16X16)
    layout = NZ_16X16 if scenario.startswith("NZ2NZ") else "ND"
    return Case(source, [operand], reference.transpose_result(x, scenario).copy(), layout)


def convert_layout(shape, element, source, result, dynamic=()):
    x = reference.random(_rng(*shape), shape, element)
    text = programs.convert_layout(_written(shape, dynamic), element, source, result)
    return Case(text, [argument(x, source)], x, result)


def add(shape, element="f16", layout="ND", dynamic=()):
    rng = _rng(7, *shape)
    x, y = (np.asarray(reference.random(rng, shape, element)) for _ in range(2))
    source = programs.add(_written(shape, dynamic), element, layout)
    total = np.add(x, y, out=np.empty_like(x))
    return Case(source, [argument(x, layout), argument(y, layout)], total, layout)


def softmax(shape, element="f16", dynamic=()):
    """Rows are shifted by enough to overflow an exponential that is taken as it is."""
    rng = _rng(11, *shape)
    x = rng.uniform(-3, 3, shape) + rng.uniform(-120, 120, (*shape[:-1], 1))
    x = x.astype(reference.DTYPES[element])
    source = programs.softmax(_written(shape, dynamic), element)
    rtol = {"f16": 2**-10, "bf16": 2**-7, "f32": 2**-18}[element]
    return Case(source, [x], reference.softmax(x), rtol=rtol, floor=2**-14)


def _attention_mask(rng, shape, element):
    """It hides a third of the scores, and all those of some rows."""
    seen = (rng.random(shape) < 0.67) & (rng.random((*shape[:-1], 1)) < 0.9)
    if element == "i1":
        return seen
    return np.where(seen, rng.normal(size=shape), -np.inf).astype(reference.DTYPES[element])


def attention(
    queries,
    keys,
    depth=32,
    width=None,
    batch=1,
    heads=1,
    kv_heads=None,
    element="f16",
    mask=None,
    mask_element="i1",
    causal=False,
    scale=None,
    clauses="",
    dynamic="",
):
    """`mask` spells its axes from `b`, `h`, `q`, `k` and `1`. `dynamic` has the letters of the
    sizes that are written as `?`, where `g` is the KV heads."""
    sizes = {"b": batch, "h": heads, "g": kv_heads or heads, "q": queries, "k": keys, "1": 1}
    sizes |= {"d": depth, "w": width or depth}
    rng = np.random.default_rng(list(sizes.values()))

    def shape(axes):
        return [sizes[axis] for axis in axes]

    def type_of(axes, element=element):
        return programs.tensor([None if axis in dynamic else sizes[axis] for axis in axes], element)

    operands = {"q": "bhqd", "k": "bgkd", "v": "bgkw"}
    types = {name: type_of(axes) for name, axes in operands.items()}
    # Scores that spread widely give a few keys most of the weight, so that no error averages out.
    arguments = [
        (rng.normal(size=shape(axes)) * spread).astype(reference.DTYPES[element])
        for axes, spread in zip(operands.values(), (3, 1, 1))
    ]
    if mask is not None:
        types["mask"] = type_of(mask, mask_element)
        arguments.append(_attention_mask(rng, shape(mask), mask_element))
    words = ["causal"] * causal + [f"scale {scale}"] * (scale is not None) + [clauses]
    step = "o", "attention", list(types), " ".join(words), type_of("bhqw")
    expected = reference.attention(*arguments, causal=causal, scale=scale)
    return Case(programs.function(types, step), arguments, expected, rtol=ATTENTION_RTOL[element])


def nonzero(shape, element="f32", result="i64", dynamic=()):
    rng = _rng(7, *shape)
    x = np.array(reference.random(rng, shape, element))
    x[rng.random(shape) < 0.6] = 0
    if "f" in element:
        x[rng.random(shape) < 0.1] = -0.0
        x[rng.random(shape) < 0.1] = np.nan
    source = programs.nonzero(_written(shape, dynamic), element, result)
    return Case(source, [x], np.argwhere(x != 0).astype(reference.DTYPES[result]))
