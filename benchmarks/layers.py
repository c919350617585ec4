"""Deep programs of identical layers, for timing the compiler."""

from benchmarks.programs import tensor


def adds(count: int) -> str:
    """`@f` adds `%y` to `%x0`, `count` times."""
    type = tensor([64, 256], "f32")
    lines = [f"%x{n + 1} = ascend.add %x{n}, %y : ({type}, {type}) -> {type}" for n in range(count)]
    return _function([f"%x0: {type}", f"%y: {type}"], lines, f"%x{count}", type)


def perceptron(layers: int, width: int = 64, hidden: int = 256) -> str:
    """Each layer is two matmuls and an add, on `?` rows."""
    x, h = tensor(["?", width], "f16"), tensor(["?", hidden], "f16")
    up, down = tensor([width, hidden], "f16"), tensor([hidden, width], "f16")
    arguments, lines = [f"%x0: {x}"], []
    for n in range(layers):
        arguments += [f"%up{n}: {up}", f"%down{n}: {down}"]
        lines += [
            f"%h{n} = ascend.block_mmad %x{n}, %up{n} : ({x}, {up}) -> {h}",
            f"%y{n} = ascend.block_mmad %h{n}, %down{n} : ({h}, {down}) -> {x}",
            f"%x{n + 1} = ascend.add %y{n}, %x{n} : ({x}, {x}) -> {x}",
        ]
    return _function(arguments, lines, f"%x{layers}", x)


def _function(arguments: list[str], lines: list[str], result: str, type: str) -> str:
    body = "\n".join([*lines, f"return {result} : {type}"])
    return f"func.func @f({', '.join(arguments)}) -> {type} {{\n{body}\n}}"
