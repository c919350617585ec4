"""Programs of row operators as text, and running them at each stage."""

import numpy as np

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import programs, reference

NAMES = {np.dtype(dtype): name for name, dtype in reference.DTYPES.items()}
CHIPS = ("910B1", "950")


class Builder:
    """Writes `@f` a line at a time. A value is its name."""

    def __init__(self, *arrays, dynamic=False):
        self.dynamic, self.types, self.lines = dynamic, {}, []
        self.arguments = [f"%a{number}" for number in range(len(arrays))]
        for name, array in zip(self.arguments, arrays):
            self.types[name] = self.type(array.shape, NAMES[array.dtype])

    def type(self, shape, element):
        return programs.tensor([None if self.dynamic and n != 1 else n for n in shape], element)

    def cast_type(self, value, element):
        sizes = self.types[value].removeprefix("tensor<").rpartition("x")
        return f"tensor<{sizes[0]}{sizes[1]}{element}>"

    def add(self, text, type):
        self.types[name := f"%v{len(self.lines)}"] = type
        self.lines.append(f"  {name} = {text}")
        return name

    def splat(self, number, like):
        type = self.types[like]
        if "?" not in type:
            return self.add(f"arith.constant dense<{number}> : {type}", type)
        *shape, element = type.removeprefix("tensor<").removesuffix(">").split("x")
        sizes = []
        for axis in (axis for axis, size in enumerate(shape) if size == "?"):
            position = self.add(f"arith.constant {axis} : index", "index")
            sizes.append(self.add(f"tensor.dim {like}, {position} : {type}", "index"))
        scalar = self.add(f"arith.constant {number} : {element}", element)
        return self.add(f"tensor.splat {scalar}[{', '.join(sizes)}] : {type}", type)

    def upstream(self, op, first, *others, to=None):
        """Numbers become splats. `to` is the element type of a cast or of a comparison."""
        others = [x if isinstance(x, str) else self.splat(x, first) for x in others]
        text = f"{op} {', '.join([first, *others])} : {self.types[first]}"
        type = self.types[first] if to is None else self.cast_type(first, to)
        return self.add(text if to is None or others else f"{text} to {type}", type)

    def select(self, condition, x, y):
        types = f"{self.types[condition]}, {self.types[x]}"
        return self.add(f"arith.select {condition}, {x}, {y} : {types}", self.types[x])

    def operator(self, op, *operands, clauses="", type=None, region=""):
        type = type or self.types[operands[0]]
        types = f"({', '.join(self.types[x] for x in operands)}) -> {type}"
        return self.add(f"ascend.{op} {', '.join(operands)} {clauses} : {types} {region}", type)

    def reduce(self, kind, x, type):
        body = f"%r = ascend.reduce {kind} %x : f32\n ascend.yield %r : f32"
        return self.operator("map", x, type=type, region=f"with (%x: f32) {{ {body} }}")

    def broadcasting(self, op, x, y, per_row=False):
        body = f"%r = {op} %x, %y : f32\n ascend.yield %r : f32"
        region = f"with (%x: f32, %y: f32{' per_row' * per_row}) {{ {body} }}"
        return self.operator("map", x, y, region=region)

    def returning(self, *results):
        header = ", ".join(f"{name}: {self.types[name]}" for name in self.arguments)
        types = ", ".join(self.types[x] for x in results)
        end = f"  return {', '.join(results)} : {types}"
        return "\n".join([f"func.func @f({header}) -> ({types}) {{", *self.lines, end, "}\n"])


def call(engine, arrays):
    results = engine.call("f", *arrays)
    return list(results) if isinstance(results, tuple | list) else [results]


def at_each_stage(source, arrays, chip="910B1", cores=1, native=True, **options):
    """The results on tensors, and as instructions under the checker and natively."""
    module = parse(str(parse(source)))
    instructions = lower(module, "instructions", chip, cores, **options)
    engines = [Interpreter(module), Interpreter(instructions)]
    engines += [NativeEngine(instructions)] if native else []
    return [call(engine, arrays) for engine in engines]


def launches(source, **options):
    return str(lower(parse(source), "grid", **options)).count("ascend.launch")
