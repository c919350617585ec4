"""Programs of views, written as text beside what NumPy makes of the same steps."""

from dataclasses import dataclass

import numpy as np

from support import programs, reference
from support.row_programs import NAMES, at_each_stage, launches


@dataclass
class Value:
    name: str
    array: np.ndarray
    unknown: list
    """For each axis, whether its size is `?`."""

    @property
    def type(self):
        sizes = [None if hidden else n for n, hidden in zip(self.array.shape, self.unknown)]
        return programs.tensor(sizes, NAMES[self.array.dtype])


class Program:
    def __init__(self, seed=0):
        self.rng, self.arguments, self.lines = np.random.default_rng(seed), [], []

    def argument(self, shape, element="f16", dynamic=(), below=None):
        array = reference.random(self.rng, shape, element)
        if below is not None:
            array = self.rng.integers(0, below, shape).astype(array.dtype)
        unknown = [axis in dynamic for axis in range(len(shape))]
        self.arguments.append(Value(f"%a{len(self.arguments)}", np.asarray(array), unknown))
        return self.arguments[-1]

    def operator(self, op, operands, clauses, array, unknown):
        value = Value(f"%v{len(self.lines)}", np.asarray(array), list(unknown))
        names, types = ([getattr(x, part) for x in operands] for part in ("name", "type"))
        text = f"ascend.{op} {', '.join(names)} {clauses} : ({', '.join(types)}) -> {value.type}"
        self.lines.append(f"{value.name} = {text}")
        return value

    def permute(self, x, order):
        unknown = [x.unknown[axis] for axis in order]
        return self.operator("permute", [x], list(order), x.array.transpose(order), unknown)

    def extract(self, x, *slices):
        parts = ((s.start, s.stop, s.step or 1) for s in slices)
        text = ", ".join(":".join("" if n is None else str(n) for n in each) for each in parts)
        return self.operator("extract", [x], f"[{text}]", x.array[(*slices, ...)], x.unknown)

    def reshape(self, x, shape):
        return self.operator("reshape", [x], "", x.array.reshape(shape), [n < 0 for n in shape])

    def concat(self, parts, axis):
        array = np.concatenate([x.array for x in parts], axis)
        unknown = np.any([x.unknown for x in parts], axis=0)
        return self.operator("concat", parts, f"axis {axis}", array, unknown)

    def gather(self, table, index, axis):
        array, unknown = np.take(table.array, index.array, axis), list(table.unknown)
        unknown[axis % len(unknown) : axis % len(unknown) + 1] = index.unknown
        return self.operator("gather", [table, index], f"axis {axis}", array, unknown)

    def add(self, x, y):
        return self.operator("add", [x, y], "", x.array + y.array, x.unknown)

    def matmul(self, a, b):
        """Of i8, which is exact."""
        array = reference.matmul(a.array, b.array).astype(np.int32)
        return self.operator("block_mmad", [a, b], "", array, [*a.unknown[:-1], b.unknown[-1]])

    def source(self, *results):
        header = ", ".join(f"{x.name}: {x.type}" for x in self.arguments)
        types = ", ".join(x.type for x in results)
        end = f"return {', '.join(x.name for x in results)} : {types}"
        return "\n  ".join([f"func.func @f({header}) -> ({types}) {{", *self.lines, end]) + "\n}\n"

    @property
    def arrays(self):
        return [x.array for x in self.arguments]

    def check(self, *results, chip="910B1", cores=2, native=True):
        """On tensors, under the checker and natively. Returns the number of launches."""
        source = self.source(*results)
        for outputs in at_each_stage(source, self.arrays, chip, cores, native):
            assert_same(outputs, results, source)
        return launches(source, chip=chip)


def assert_same(outputs, results, source=""):
    for got, want in zip(outputs, results, strict=True):
        assert (got.shape, got.dtype) == (want.array.shape, want.array.dtype), source
        assert got.tobytes() == want.array.tobytes(), source
