"""A seeded program of each kind, with its arguments. Sizes are ragged, and some are `?`."""

import random

import numpy as np

from support import cases, inference_matmuls, matmuls, reference
from support.programs import SCENARIO_AXES
from support.row_programs import Builder
from support.view_programs import Program

SIZES = (1, 2, 7, 15, 16, 17, 31, 33, 37, 48, 49, 64, 97, 131)
READABLE = ("ND", "ND", "DN", "NZ", "ZN", "ZZ", "NN", "ZZ, 48x64", "NN, 32x5")
LAYOUTS = (*READABLE, "NZ, 16x16", "ZZ, 3x5", "NZ, 16x1")
ELEMENTS = ("f16", "f32", "i8", "bf16", "f64", "ui16", "i1", "i64")
FLOATS = ("f16", "bf16", "f32")
BATCHES = (((), ()), ((), ()), ((2,), (2,)), ((2,), ()))


class Draw(random.Random):
    def sizes(self, count):
        """One in thirty is 0."""
        return tuple(self.choice(SIZES) if self.randrange(30) else 0 for _ in range(count))

    def shape(self):
        return (2,) * self.randrange(2) + self.sizes(2)

    def dynamic(self, axes):
        return [axis for axis in range(axes) if self.coin()] if self.coin() else []

    def coin(self):
        return self.random() < 0.5

    def clauses(self, element):
        m, n, k = (self.randint(1, 3) * (32 if element == "i8" else 16) for _ in range(3))
        tiles = self.choice(("", f"l1 [{m}, {n}, {2 * k}] l0 [{m}, {n}, {k}]"))
        order = self.choice(("", "swizzle [2, 1]", "swizzle [3, 0]"))
        switches = [name for name in ("preload", "shuffle_k", "pad") if self.coin()]
        return " ".join([tiles, order, *switches])

    def arrays(self, element, *shapes):
        rng = np.random.default_rng(self.getrandbits(32))
        return [reference.random(rng, shape, element) for shape in shapes]


def matmul(draw):
    element = draw.choice((*FLOATS, "i8"))
    return cases.matmul(
        *draw.sizes(3),
        element,
        "i32" if element == "i8" else draw.choice((element, "f32")),
        *draw.choices(READABLE, k=2),
        draw.choice(("ND", "NZ", "NZ, 16x16")),
        draw.clauses(element),
        draw.choice(BATCHES),
        draw.dynamic(4),
    )


def layer(draw, clauses=""):
    element = draw.choice((*FLOATS, "i8"))
    return matmuls.layer(
        draw.sizes(3),
        element,
        bias="i32" if element == "i8" else draw.choice((element, "f32")),
        activation=draw.choice((None, "relu", "relu" if element == "i8" else "tanh")),
        clauses=f"{draw.clauses(element)} {clauses}",
        dynamic=draw.coin(),
    )


def split_k(draw):
    return layer(draw, f"split_k {draw.choice((2, 3))}")


def quant_matmul(draw):
    layouts, result = draw.choices(READABLE, k=2), draw.choice(("f16", "bf16"))
    rest = draw.clauses("i8"), draw.choice(BATCHES), draw.dynamic(4)
    return cases.quant_matmul(*draw.sizes(3), result, *layouts, *rest)


def scaled_matmul(draw):
    per_token, bias = draw.choice((None, "f32")), draw.choice((None, "i32"))
    return matmuls.quantised(draw.sizes(3), "f32", "f16", per_token, bias, dynamic=draw.coin())


def grouped(draw):
    element, rows = draw.choice((*FLOATS, "i8")), draw.sizes(draw.randint(1, 3))
    spare, dynamic = draw.choice((0, 5)), draw.choice(("", "m", "mgkn"))
    return inference_matmuls.grouped(rows, *draw.sizes(2), spare, element, dynamic=dynamic)


def widening(draw):
    return inference_matmuls.widening(
        *draw.choices(SIZES, k=3),
        bits=draw.choice((8, 4)),
        group=draw.choice((None, 32)),
        element=draw.choice(("f16", "bf16")),
        offsets=draw.coin(),
        dynamic=draw.choice(("", "m")),
    )


def gather(draw):
    index = draw.choice(("ui32", "i32", "i64"))
    sizes = draw.choice(SIZES), *draw.sizes(2)
    return cases.gather(*sizes, draw.choice(ELEMENTS), index, draw.dynamic(3))


def views(draw):
    """A slice of a permutation, joined to a gather along the same axis."""
    program, shape = Program(draw.getrandbits(32)), (3, *draw.choices(SIZES[2:-3], k=2))
    x = program.argument(shape, draw.choice(("f16", "f32", "i8")), [0] * draw.coin())
    index = program.argument((draw.choice(SIZES[:6]),), "i32", below=shape[1])
    part = program.extract(x, slice(None), slice(1, None, draw.choice((1, 2))), slice(None))
    joined = program.concat([part, program.gather(x, index, 1)], 1)
    result = program.permute(joined, draw.sample(range(3), 3))
    return cases.Case(program.source(result), program.arrays, result.array)


def transpose(draw):
    scenario, element = draw.choice((*SCENARIO_AXES, "ND2ND_ONLY")), draw.choice(FLOATS)
    if scenario == "ND2ND_ONLY":
        return cases.transpose(scenario, draw.sizes(2), element, draw.dynamic(2))
    shape = draw.randint(1, 2), draw.randint(1, 3), draw.choice(SIZES), draw.choice((5, 16, 40))
    return cases.transpose(scenario, shape, element, draw.dynamic(3))


def convert_layout(draw):
    layouts = draw.choices(LAYOUTS, k=2)
    return cases.convert_layout(draw.shape(), draw.choice(ELEMENTS), *layouts, draw.dynamic(3))


def add(draw):
    element = draw.choice((*FLOATS, "i32"))
    return cases.add(draw.shape(), element, draw.choice(LAYOUTS), draw.dynamic(3))


def softmax(draw):
    return cases.softmax(draw.shape(), draw.choice(FLOATS), draw.dynamic(3))


def nonzero(draw):
    shape = draw.choices((1, 3, 7, 17), k=draw.randint(1, 3))
    result = draw.choice(("i64", "ui32"))
    return cases.nonzero(shape, draw.choice(ELEMENTS), result, draw.dynamic(3))


def fused_norm(draw):
    shape = draw.choice(SIZES), draw.choice((*SIZES, 5003))
    arrays = draw.arrays(draw.choice(FLOATS), shape, shape, shape[-1:], shape[-1:])
    f = Builder(*arrays, dynamic=draw.coin() and 1 not in shape)
    total = f.upstream(
        "arith.addf", "%a0", f.upstream(draw.choice(("math.erf", "math.exp")), "%a1")
    )
    norm, *tables = draw.choice((("rms_norm", "%a2"), ("layer_norm", "%a2", "%a3")))
    source = f.returning(f.operator(norm, total, *tables, clauses="eps 1.0e-5"), total)
    return cases.Case(source, arrays, None)


def attention(draw):
    queries = draw.choice([1, 1, 2, 5, 16, 33, 70, 150, 0])
    causal, kv_heads = draw.coin(), draw.choice([1, 2])
    dynamic = [axis for axis in "bhgqk" if draw.random() < 0.25]
    clauses = [draw.choice(["", "", "tile [16, 64]", "tile [48, 128]"])]
    if draw.random() < 0.2 and (not causal or (queries == 1 and "q" not in dynamic)):
        clauses.append("split_keys 3")
    return cases.attention(
        queries,
        draw.choice([queries, 1, 7, 64, 65, 130, 200, 600, 0]),
        draw.choice([1, 8, 32, 40, 64, 100, 128, 136, 256]),
        draw.choice([None, None, 1, 24, 130]),
        batch=draw.choice([1, 2]),
        heads=kv_heads * draw.choice([1, 1, 2, 3, 20 if queries < 9 else 1]),
        kv_heads=kv_heads,
        element=draw.choice(["f16", "bf16"]),
        mask=draw.choice([None, None, None, "k", "qk", "b11k", "b1qk", "h1k", "bhqk"]),
        mask_element=draw.choice(["i1", "i1", "f16", "bf16", "f32"]),
        causal=causal,
        scale=draw.choice([None, None, -0.2]),
        clauses=" ".join(clauses),
        dynamic=dynamic,
    )


def control(draw):
    """A constant, a call and a loop whose trips follow a size."""
    rows, width = draw.randint(1, 3), draw.choice((3, 19, 33))
    x, weights = draw.arrays("f32", (rows, width), (width, width))
    source = f"""
    !x = tensor<?x{width}xf32>
    !w = tensor<{width}x{width}xf32>
    func.func @f(%x: !x) -> !x {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %rows = tensor.dim %x, %c0 : !x
      %w = arith.constant dense<{(np.round(weights * 8) / 8).tolist()}> : !w
      %y = scf.for %i = %c0 to %rows step %c1 iter_args(%h = %x) -> (!x) {{
        %next = func.call @layer(%h, %w) : (!x, !w) -> !x
        scf.yield %next : !x
      }}
      return %y : !x
    }}
    func.func private @layer(%x: !x, %w: !w) -> !x {{
      %product = ascend.block_mmad %x, %w : (!x, !w) -> !x
      %y = ascend.softmax %product : (!x) -> !x
      return %y : !x
    }}"""
    return cases.Case(source, [x], None)


KINDS = (
    *(matmul, layer, split_k, quant_matmul, scaled_matmul, gather, transpose, convert_layout),
    *(add, softmax, nonzero, fused_norm, control, grouped, widening, views, attention),
)
