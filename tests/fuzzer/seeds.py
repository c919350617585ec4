"""Small valid programs to mutate: each operator at each stage, and the hand-written examples."""

from functools import cache
from io import StringIO
from pathlib import Path

from xdsl.printer import Printer

from ascend_dialect import parse
from ascend_dialect.lowering import lower

EXAMPLES = Path(__file__).parents[2] / "examples"
SEEDS = Path(__file__).with_name("programs")
STAGES = ("ops", "grid", "instructions", "loops")


def tensor(text):
    shape, _, layout = text.partition(" ")
    return f"tensor<{shape}, #ascend.layout<{layout}>>" if layout else f"tensor<{shape}>"


def program(arguments, *steps, chip="910B1"):
    """`arguments` maps names to types; each step is (result, op and operands, result type)."""
    types = {name: tensor(type) for name, type in arguments.items()}
    head, lines = ", ".join(f"%{name}: {type}" for name, type in types.items()), []
    for result, op, type in steps:
        operands = [types[word.strip("%,")] for word in op.split() if word.startswith("%")]
        types[result] = tensor(type)
        lines.append(f"    %{result} = {op} : ({', '.join(operands)}) -> {types[result]}")
    return "\n".join(
        [
            f'module attributes {{ascend.chip = "{chip}", ascend.cores = 2}} {{',
            f"  func.func @f({head}) -> {types[result]} {{",
            *lines,
            f"    return %{result} : {types[result]}",
            "  }\n}\n",
        ]
    )


def matmul(a, b, c, clauses="", **options):
    return program({"a": a, "b": b}, ("c", f"ascend.block_mmad %a, %b {clauses}", c), **options)


def gather(x, index, y, **options):
    return program({"x": x, "i": index}, ("y", "ascend.gather %x, %i", y), **options)


def transpose(scenario, x, y):
    return program({"x": x}, ("y", f"ascend.confusion_transpose {scenario}, %x", y))


TILES = "l1 [16, 16, 32] l0 [16, 16, 16] swizzle [3, 0]"
LINALG = """\
func.func @f(%a: tensor<18x20xf16>, %b: tensor<21x20xf16>) -> tensor<18x21xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<18x21xf32>
  %turned = tensor.empty() : tensor<20x21xf16>
  %t = linalg.transpose ins(%b : tensor<21x20xf16>) outs(%turned : tensor<20x21xf16>) permutation = [1, 0]
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<18x21xf32>) -> tensor<18x21xf32>
  %c = linalg.matmul ins(%a, %t : tensor<18x20xf16>, tensor<20x21xf16>) outs(%start : tensor<18x21xf32>) -> tensor<18x21xf32>
  return %c : tensor<18x21xf32>
}
"""  # noqa: E501

PROGRAMS = {
    "gather": gather("11x7xf32", "5xui32", "5x7xf32"),
    "simt gather": gather("?x7xf16", "?xi64", "?x7xf16", chip="950"),
    "matmul": matmul("19x35xf16", "35x18xf16", "19x18xf16", TILES),
    "preload": matmul("19x35xbf16 DN", "35x18xbf16 NZ", "19x18xf32", f"{TILES} preload shuffle_k"),
    "dynamic matmul": matmul("?x?xf16", "?x18xf16", "?x18xf16 NZ", chip="950"),
    "padded batch": matmul("2x5x9xf32", "9x7xf32 DN", "2x5x7xf32", "pad"),
    "quantised": program(
        {"a": "5x40xi8", "b": "40x9xi8", "s": "9xf16", "t": "5xf16"},
        ("c", "ascend.block_mmad %a, %b", "5x9xi32"),
        ("d", "ascend.dequant %c, %s, %t", "5x9xf16"),
    ),
    "heads": transpose("NZ2ND_0213", "1x2x5x18xf16 NZ", "1x5x2x18xf16"),
    "split": transpose("NZ2NZ_012_WITH_N", "1x5x21xf32 NZ, 16x16", "1x3x5x7xf32 NZ, 16x16"),
    "transpose": transpose("ND2ND_ONLY", "19x?xf16", "?x19xf16"),
    "layouts": program({"x": "19x9xi16 DN"}, ("y", "ascend.convert_layout %x", "19x9xi16 ZN")),
    "chain": program(
        {"x": "?x6xf16", "y": "?x6xf16", "i": "4xi32"},
        ("z", "ascend.add %x, %y", "?x6xf16"),
        ("g", "ascend.gather %z, %i", "4x6xf16"),
        ("r", "ascend.reshape %g", "24xf16"),
    ),
    "nonzero": program({"x": "5x7xf32"}, ("i", "ascend.nonzero %x", "?x2xi64")),
    "linalg": LINALG,
    "softmax": program({"x": "3x?xf16"}, ("y", "ascend.softmax %x", "3x?xf16")),
    "rms norm": program(
        {"x": "?x70xbf16", "g": "70xbf16"}, ("y", "ascend.rms_norm %x, %g eps 1.0e-6", "?x70xbf16")
    ),
    "layer norm": program(
        {"x": "2x3x19xf32", "g": "19xf32", "b": "19xf32"},
        ("y", "ascend.layer_norm %x, %g, %b eps 1.0e-5", "2x3x19xf32"),
    ),
    "bias": program(
        {"a": "5x20xf16", "b": "20x18xf16", "bias": "18xf16"},
        ("c", "ascend.block_mmad %a, %b", "5x18xf16"),
        ("d", "ascend.add %c, %bias", "5x18xf16"),
    ),
    "split k": matmul("5x70xf16", "70x9xf16", "5x9xf16", f"{TILES} split_k 2"),
    "broadcast batch": matmul("2x1x5x9xf16", "3x9x7xf16", "2x3x5x7xf32"),
    "grouped": program(
        {"a": "19x20xf16", "b": "3x20x9xf16", "ends": "3xi64"},
        ("c", "ascend.grouped_mmad %a, %b, %ends", "19x9xf16"),
    ),
    "widening": program(
        {"a": "5x64xf16", "w": "32x18xi8 DN", "s": "2x18xf16"},
        ("c", "ascend.widening_mmad %a, %w, %s i4 group 32", "5x18xf16"),
    ),
    "attention": program(
        {"q": "1x2x5x16xf16", "k": "1x1x19x16xf16", "v": "1x1x19x24xf16"},
        ("o", "ascend.attention %q, %k, %v causal scale 0.125", "1x2x5x24xf16"),
    ),
    "masked attention": program(
        {"q": "1x1x3x8xbf16", "k": "1x1x?x8xbf16", "m": "1x1x3x?xi1"},
        ("o", "ascend.attention %q, %k, %k, %m", "1x1x3x8xbf16"),
    ),
    "slices": program(
        {"x": "?x20xf16"},
        ("a", "ascend.extract %x [:, 2:9]", "?x7xf16"),
        ("b", "ascend.extract %x [:, -14::2]", "?x7xf16"),
        ("c", "ascend.concat %a, %b axis 1", "?x14xf16"),
    ),
    "permutation": program(
        {"x": "3x5x7xf32", "i": "4xi32"},
        ("p", "ascend.permute %x [2, 0, 1]", "7x3x5xf32"),
        ("g", "ascend.gather %p, %i axis 1", "7x4x5xf32"),
    ),
    **{path.stem: path.read_text("utf-8") for path in sorted(SEEDS.glob("ops/*.mlir"))},
}
KERNELS = [EXAMPLES / "race_fixed.mlir", EXAMPLES / "queues.mlir", EXAMPLES / "bias_matmul.mlir"]
HAND_WRITTEN = {path.stem: path for path in (*KERNELS, *sorted(SEEDS.glob("kernels/*.mlir")))}


@cache
def seed(name, stage):
    """A program's text at a stage; a hand-written one is as its author left it until `loops`."""
    if name in HAND_WRITTEN:
        text = HAND_WRITTEN[name].read_text("utf-8")
        return str(lower(parse(text), to=stage)) if stage == "loops" else text
    return PROGRAMS[name] if stage == "ops" else str(lower(parse(PROGRAMS[name]), to=stage))


@cache
def generic_seed(name, stage):
    """The generic form can say what no custom parser would build."""
    Printer(text := StringIO(), print_generic_format=True).print_op(parse(seed(name, stage)))
    return text.getvalue()


def names_at(stage):
    return [*PROGRAMS, *([*HAND_WRITTEN] * 2 if stage in ("instructions", "loops") else ())]
