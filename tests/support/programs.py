"""Source text for one-operator programs. Each defines `@f`. A size of None is `?`."""

SCENARIO_AXES = {
    "NZ2ND_0213": ("BNSD", "BSND"),
    "NZ2NZ_0213": ("BNSD", "BSND"),
    "NZ2NZ_012_WITH_N": ("BSH", "BNSD"),
    "NZ2ND_012_WITH_N": ("BSH", "BNSD"),
    "NZ2ND_012_WITHOUT_N": ("BNSD", "BSH"),
    "NZ2NZ_012_WITHOUT_N": ("BNSD", "BSH"),
}
"""Of the operand and the result, for the six scenarios that have heads."""
ACCUMULATOR = {"f16": "f32", "bf16": "f32", "f32": "f32", "i8": "i32"}


def tensor(shape, element, layout="ND"):
    sizes = "".join(f"{'?' if size is None else size}x" for size in shape)
    encoding = "" if layout == "ND" else f", #ascend.layout<{layout}>"
    return f"tensor<{sizes}{element}{encoding}>"


def function(arguments, *steps):
    """`arguments` maps names to types. A step is (result's name, op, operands' names, clauses,
    result's type). The last step's result is returned."""
    types = dict(arguments)
    lines = []
    for name, op, operands, clauses, type in steps:
        values = ", ".join(f"%{operand}" for operand in operands)
        inputs = ", ".join(types[operand] for operand in operands)
        lines.append(f"  %{name} = ascend.{op} {values} {clauses} : ({inputs}) -> {type}")
        types[name] = type
    header = ", ".join(f"%{name}: {type}" for name, type in arguments.items())
    name, *_, type = steps[-1]
    return "\n".join(
        [f"func.func @f({header}) -> {type} {{", *lines, f"  return %{name} : {type}", "}\n"]
    )


def _operands(m, n, k, element, a, b, batch):
    batch_a, batch_b = batch
    return {"a": tensor([*batch_a, m, k], element, a), "b": tensor([*batch_b, k, n], element, b)}


def matmul(m, n, k, element="f16", result=None, a="ND", b="ND", c="ND", clauses="", batch=((), ())):
    """`batch` gives the leading axes of A and of B."""
    result = result or ("i32" if element == "i8" else element)
    type = tensor([*(batch[0] or batch[1]), m, n], result, c)
    return function(
        _operands(m, n, k, element, a, b, batch), ("c", "block_mmad", "ab", clauses, type)
    )


def quant_matmul(m, n, k, element="f16", a="ND", b="DN", clauses="", batch=((), ())):
    shape = [*(batch[0] or batch[1]), m, n]
    scales = {"scale": tensor([n], element), "per_token": tensor([m], element)}
    return function(
        _operands(m, n, k, "i8", a, b, batch) | scales,
        ("acc", "block_mmad", "ab", clauses, tensor(shape, "i32")),
        ("d", "dequant", ["acc", *scales], "", tensor(shape, element)),
    )


def dequant(shape, element="f16"):
    *_, m, n = shape
    arguments = {
        "acc": tensor(shape, "i32"),
        "scale": tensor([n], element),
        "per_token": tensor([m], element),
    }
    return function(arguments, ("d", "dequant", list(arguments), "", tensor(shape, element)))


def gather(table_rows, width, rows, element="f32", index="ui32"):
    arguments = {"x": tensor([table_rows, width], element), "index": tensor([rows], index)}
    return function(arguments, ("y", "gather", list(arguments), "", tensor([rows, width], element)))


def transpose(scenario, shape, element="f16"):
    """`shape` is [B, N, S, H/N], or for ND2ND_ONLY that of the operand."""
    if scenario == "ND2ND_ONLY":
        source, result = tensor(shape, element), tensor(shape[::-1], element)
    else:
        sizes = dict(zip("BNSD", shape))
        sizes["H"] = None if None in shape[1::2] else sizes["N"] * sizes["D"]
        layouts = "NZ, 16x16", "NZ, 16x16" if scenario.startswith("NZ2NZ") else "ND"
        source, result = (
            tensor([sizes[axis] for axis in axes], element, layout)
            for axes, layout in zip(SCENARIO_AXES[scenario], layouts)
        )
    return function({"x": source}, ("y", f"confusion_transpose {scenario},", "x", "", result))


def convert_layout(shape, element, source, result):
    step = "y", "convert_layout", "x", "", tensor(shape, element, result)
    return function({"x": tensor(shape, element, source)}, step)


def add(shape, element="f16", layout="ND"):
    type = tensor(shape, element, layout)
    return function({"x": type, "y": type}, ("z", "add", "xy", "", type))


def softmax(shape, element="f16"):
    type = tensor(shape, element)
    return function({"x": type}, ("y", "softmax", "x", "", type))


def nonzero(shape, element="f32", result="i64"):
    step = "i", "nonzero", "x", "", tensor([None, len(shape)], result)
    return function({"x": tensor(shape, element)}, step)
