"""Small edits to source text. Most keep it well formed, so that they reach past the parser."""

import re

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.core.layout import Order
from ascend_dialect.hardware.chips import CHIPS, Pipe, Space
from ascend_dialect.hardware.functions import FUNCTIONS
from ascend_dialect.hardware.transposes import SCENARIOS
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.ops.instructions.vector import vector_op

NUMBER = r"(?:(?<![\w%#.^])|(?<=[\d?]x))-?\d+(?![\d.])"
PLAIN_NUMBER = r'(?<=[ "\[(])-?\d+(?![\w.])'
"""One that is not part of a type."""
FLOAT = r"(?<![\w.%])-?\d+\.\d+(?:e[-+]?\d+)?"
DIMENSION = r"(?<=[<x])(?:\d+|\?)(?=x)"
VALUE = r"%[\w.]+"
TOKEN = r"[%@#!]?[\w.]+|\S"
EDGES = [0, 1, -1, 2, 3, 8, 15, 16, 17, 31, 32, 33, 64, 255, 256, 4096, 65535, 65536]
EDGES += [(1 << bits) + step for bits in (31, 32, 40, 63, 64) for step in (-1, 0)] + [-(1 << 63)]
SIZES = ["?", "?", 0, 1, 2, 3, 8, 15, 16, 17, 32, 33, 48, 65, 130, 257, 1000, 70000, 1 << 31]
FLOATS = ["0.0", "-0.0", "-1.0", "0.5", "3.0", "1.0e-45", "65520.0", "3.0e38", "1.0e300"]
PIPES = [pipe.name for pipe in Pipe]
FAMILIES = [
    [*ELEMENTS, "index", "si32", "i4"],
    [order.name for order in Order] + ["ZZ, 1x16", "NZ, 16x16", "NZ, 3x5", "NN, 32x64"],
    [space.value for space in Space],
    list(CHIPS),
    PIPES,
    [f"{a}_{b}" for a in PIPES for b in PIPES],
    list(SCENARIOS),
    [op.name for op in ASCEND.operations],
    [f"arith.{name}" for name in ("addi", "subi", "muli", "divsi", "divui", "remsi", "remui")]
    + [f"arith.{name}" for name in ("minsi", "maxsi", "andi", "shli", "floordivsi", "ceildivsi")],
    ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"],
    ["cube", "vector", "mix", "simt"],
    ["input", "output", "workspace", "tiling", "shape_out", "scalar"],
    ["preload", "shuffle_k", "pad", "transposed", "causal", "split_k 3", "i4"],
    [vector_op(row).name for row in FUNCTIONS.values()],
    [f"ascend.{how}_reduce_{f}" for how in ("whole", "block") for f in ("sum", "max", "min")],
    [f"arith.{name}" for name in ("addf", "subf", "mulf", "divf", "maximumf", "minnumf")]
    + ["math.powf", "math.copysign"],
    [f"math.{name}" for name in ("exp", "log", "sqrt", "rsqrt", "tanh", "erf", "absf", "floor")],
    ["oeq", "one", "olt", "ole", "ogt", "oge", "une", "ugt", "ord", "uno"],
    ["sum", "mean", "max", "min"],
    ["s0", "s1", "s2", "s9"],
]
ATTRIBUTES = [
    '""',
    '"x"',
    '"s0 // 0"',
    '"-1"',
    "[]",
    "[[]]",
    '["1", "1"]',
    "{}",
    "unit",
    "1.5",
    "-1",
]
ATTRIBUTES += ["@f", "array<i64>", "array<i64: 1>", "array<i32: 0, 0>", "array<i64: -1, 0, 16>"]
TYPES = ["i1", "f32", "index", "tensor<*xf16>", "tensor<f32>", "memref<f32>", "memref<*xi8>"]
TYPES += ["memref<?xi8>", "memref<4x4xf32, strided<[1, 4]>>", "memref<8xf16, 1>", "vector<3xi1>"]
JUNK = [*'(){}[]<>,:=?"%@#x-', "->", "\\", "\0", "\u6607", "0x", "1e999", "//", "into", "private"]


def _word(words):
    return rf"(?:(?<![\w.%])|(?<=[\d?]x))(?:{'|'.join(map(re.escape, words))})(?![\w.])"


def _replace_one(text, random, pattern, replacement):
    found = list(re.finditer(pattern, text))
    if not found:
        return text
    match = random.choice(found)
    return text[: match.start()] + str(replacement(match)) + text[match.end() :]


def _replace_all(text, random, pattern, choices):
    """Change one thing wherever it is written, so that the types still agree."""
    old, new = random.choice(re.findall(pattern, text) or [None]), str(random.choice(choices))
    return re.sub(pattern, lambda match: new if match[0] == old else match[0], text)


def _family_in(text, random):
    present = [family for family in FAMILIES if re.search(_word(family), text)]
    return random.choice(present or FAMILIES)


def change_number(text, random):
    def near(match):
        old = int(match[0])
        return random.choice([random.choice(EDGES)] * 3 + [old + 1, old - 1, 2 * old, old // 2])

    return _replace_one(text, random, NUMBER if random.random() < 0.15 else PLAIN_NUMBER, near)


def change_float(text, random):
    return _replace_one(text, random, FLOAT, lambda _: random.choice(FLOATS))


def resize(text, random):
    return _replace_all(text, random, DIMENSION, SIZES)


def change_word(text, random):
    family = _family_in(text, random)
    return _replace_one(text, random, _word(family), lambda _: random.choice(family))


def change_word_everywhere(text, random):
    family = _family_in(text, random)
    return _replace_all(text, random, _word(family), family)


def change_operand(text, random):
    """Use another value, which is most often one of the same type, defined just before."""

    def other(match):
        types = dict(re.findall(rf"(?m)({VALUE}) = .*?([^:\n]*)$", text[: match.start()]))
        alike = [name for name, type in types.items() if type == types.get(match[0])][-6:]
        return random.choice(alike if alike and random.random() < 0.85 else [*types, "%x"])

    return _replace_one(text, random, VALUE + r"\b(?! =|:)", other)


def change_symbol(text, random):
    names = re.findall(r'(?<=[@"])\w+(?=["(])', text) or ["f"]
    return _replace_one(text, random, r'(?<=[@"])\w+(?=["(])', lambda _: random.choice(names))


def drop_attribute(text, random):
    entry = r'[\w.]+(?: = (?:"[^"]*"|\[[^\[\]]*\]|[\w: ]+))?'
    return _replace_one(text, random, rf", {entry}(?=[,}}])|(?<={{){entry}, ", lambda _: "")


def change_attribute(text, random):
    value = r'(?<=\w = )(?:"[^"]*"|\[[^\[\]]*\]|array<[^>]*>|-?\d+ : \w+)'
    return _replace_one(text, random, value, lambda _: random.choice(ATTRIBUTES))


def change_type(text, random):
    """To one of another kind altogether, wherever it is written."""
    pattern = r"(?:tensor|memref|vector)<(?:[^<>]|<[^<>]*>)*>|\bindex\b(?! ?=|_)"
    return _replace_all(text, random, pattern, TYPES + re.findall(pattern, text)[:12])


def rearrange_lines(text, random):
    lines = text.split("\n")
    # Lines that define nothing can go, or move, without breaking a use.
    loose = [n for n, line in enumerate(lines) if re.match(r"\s+(?!scf|func.r|ret)\w[^{}]*$", line)]
    source = random.choice(loose if loose and random.random() < 0.85 else range(len(lines)))
    line = lines[source] if random.random() < 0.3 else lines.pop(source)
    if random.random() < 0.7:
        lines.insert(max(0, source + random.randint(-3, 3)), line)
    return "\n".join(lines)


def damage(text, random):
    if random.random() < 0.1:
        return text[: random.randrange(len(text) + 1)]
    junk = random.choice(JUNK)
    return _replace_one(
        text, random, TOKEN, lambda match: random.choice(["", junk, match[0] + junk, match[0] * 2])
    )


WEIGHTS = {
    change_number: 9,
    change_float: 1,
    resize: 2,
    change_word: 2,
    change_word_everywhere: 2,
    change_operand: 4,
    change_symbol: 1,
    drop_attribute: 1,
    change_attribute: 2,
    change_type: 2,
    rearrange_lines: 3,
    damage: 1,
}
AT_OPS = WEIGHTS | {resize: 24, change_word_everywhere: 14, change_number: 5}
"""Here a program that stays valid exercises every pass."""


def mutate(text, random, stage):
    weights, original = AT_OPS if stage == "ops" else WEIGHTS, text
    for _ in range(random.choice([1, 1, 1, 1, 2, 2, 3])):
        text = random.choices(list(weights), list(weights.values()))[0](text, random)
    return mutate(text, random, stage) if text == original else text
