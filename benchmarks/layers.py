"""Deep programs of identical layers, for timing the compiler."""

from benchmarks.programs import tensor

_WIDTH, _HIDDEN, _HEADS, _KV_HEADS, _HEAD, _WORDS = 576, 1536, 9, 3, 64, 49152


class _Function:
    """The text of `@f`, an op at a time. A value is its name, and `types` has its type."""

    def __init__(self, element: str) -> None:
        self.element, self.types = element, dict[str, str]()
        self.arguments: list[str] = []
        self.lines: list[str] = []

    def _new(self, type: str) -> str:
        self.types[name := f"%v{len(self.types)}"] = type
        return name

    def argument(self, *shape: object, element: str = "") -> str:
        self.arguments.append(self._new(tensor(shape, element or self.element)))
        return self.arguments[-1]

    def op(self, name: str, *operands: str, clauses: str = "", shape: object = None) -> str:
        """The result has the type of the first operand, unless `shape` is a shape or a type."""
        type = tensor(shape, self.element) if isinstance(shape, list) else shape
        result = self._new(str(type or self.types[operands[0]]))
        types = ", ".join(self.types[operand] for operand in operands)
        self.lines.append(
            f"{result} = ascend.{name} {', '.join(operands)} {clauses}"
            f" : ({types}) -> {self.types[result]}"
        )
        return result

    def map(self, *operands: str, body: str) -> str:
        """`body` makes `%y` from `%x0`, `%x1` and so on."""
        result = self.op("map", *operands)
        arguments = ", ".join(f"%x{number}: f32" for number in range(len(operands)))
        self.lines[-1] += f" with ({arguments}) {{ {body}\n ascend.yield %y : f32 }}"
        return result

    def text(self, result: str) -> str:
        arguments = ", ".join(f"{name}: {self.types[name]}" for name in self.arguments)
        lines = [*self.lines, f"return {result} : {self.types[result]}"]
        return f"func.func @f({arguments}) -> {self.types[result]} {{\n" + "\n".join(lines) + "\n}"


def adds(count: int) -> str:
    f = _Function("f32")
    x, y = f.argument(64, 256), f.argument(64, 256)
    for _ in range(count):
        x = f.op("add", x, y)
    return f.text(x)


def perceptron(layers: int, width: int = 64, hidden: int = 256) -> str:
    """Each layer is two matmuls and an add, on `?` rows."""
    f = _Function("f16")
    x = f.argument("?", width)
    for _ in range(layers):
        up = f.op("block_mmad", x, f.argument(width, hidden), shape=["?", hidden])
        x = f.op("add", f.op("block_mmad", up, f.argument(hidden, width), shape=["?", width]), x)
    return f.text(x)


_PRODUCT = "%y = arith.mulf %x0, %x1 : f32"
_SWIGLU = """%one = arith.constant 1.0 : f32
 %negated = arith.negf %x0 : f32
 %exponential = math.exp %negated : f32
 %divisor = arith.addf %one, %exponential : f32
 %silu = arith.divf %x0, %divisor : f32
 %y = arith.mulf %silu, %x1 : f32"""


def decoder(layers: int, tokens: object = 32) -> str:
    """With the sizes and the operators of SmolLM2-135M, from token ids to logits."""
    f = _Function("bf16")
    cos, sin = f.argument(tokens, _HEAD), f.argument(tokens, _HEAD)

    def norm(x: str) -> str:
        return f.op("rms_norm", x, f.argument(_WIDTH), clauses="eps 1.0e-5")

    def linear(x: str, inputs: int, outputs: int) -> str:
        transposed = tensor([inputs, outputs], f.element, "DN")
        weight = f.op("swap_axes", f.argument(outputs, inputs), shape=transposed)
        return f.op("block_mmad", x, weight, shape=[tokens, outputs])

    def heads(x: str, count: int) -> str:
        split = f.op("reshape", linear(x, _WIDTH, count * _HEAD), shape=[1, tokens, count, _HEAD])
        return f.op("permute", split, clauses="[0, 2, 1, 3]", shape=[1, count, tokens, _HEAD])

    def rotated(x: str, count: int) -> str:
        half = [1, count, tokens, _HEAD // 2]
        low, high = (
            f.op("extract", x, clauses=f"[:, :, :, {part}]", shape=half)
            for part in (f":{_HEAD // 2}", f"{_HEAD // 2}:")
        )
        negated = f.map(high, body="%y = arith.negf %x0 : f32")
        turned = f.op("concat", negated, low, clauses="axis 3", shape=f.types[x])
        return f.op("add", f.map(x, cos, body=_PRODUCT), f.map(turned, sin, body=_PRODUCT))

    table, ids = f.argument(_WORDS, _WIDTH), f.argument(tokens, element="i32")
    x = f.op("gather", table, ids, shape=[tokens, _WIDTH])
    for _ in range(layers):
        normed = norm(x)
        q, k = (rotated(heads(normed, count), count) for count in (_HEADS, _KV_HEADS))
        mixed = f.op("attention", q, k, heads(normed, _KV_HEADS), clauses="causal")
        merged = f.op("permute", mixed, clauses="[0, 2, 1, 3]", shape=[1, tokens, _HEADS, _HEAD])
        projected = linear(f.op("reshape", merged, shape=[tokens, _WIDTH]), _WIDTH, _WIDTH)
        normed = norm(x := f.op("add", x, projected))
        gate, up = (linear(normed, _WIDTH, _HIDDEN) for _ in range(2))
        x = f.op("add", x, linear(f.map(gate, up, body=_SWIGLU), _HIDDEN, _WIDTH))
    return f.text(linear(norm(x), _WIDTH, _WORDS))
