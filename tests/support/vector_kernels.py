"""Kernels that run a few instructions on buffers in UB, and a way to run them on every engine."""

import numpy as np

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from support import vector_reference as vector
from support.kernels import kernel
from support.reference import DTYPES

SIZE = 2048
ALL = "ascend.pipe_barrier ALL"


def in_ub(instructions, element, result=None):
    """%dst, %a and %b start as the three inputs. %n is 37, but only known at run time."""
    types = {"dst": result or element, "a": element, "b": element}
    blocks = {name: SIZE * np.dtype(DTYPES[type]).itemsize // 32 for name, type in types.items()}
    lines = ["%block = ascend.block_idx", "%n = arith.addi %block, %c37 : index"]
    for name, type in types.items():
        lines += [
            f"%{name} = ascend.alloc : ub<{SIZE}x{type}>",
            f"ascend.data_copy %{name}, %{name}_in blocks = {blocks[name]}",
        ]
    lines += [ALL, instructions, ALL, f"ascend.data_copy %y, %dst blocks = {blocks['dst']}"]
    arguments = [f"%{name}_in: memref<{SIZE}x{type}>" for name, type in types.items()]
    return kernel(", ".join([*arguments, f"%y: memref<{SIZE}x{types['dst']}>"]), "\n".join(lines))


def inputs(element, result=None):
    rng = np.random.default_rng(list(element.encode()))
    return [vector.random_bits(rng, SIZE, DTYPES[e]) for e in (result or element, element, element)]


def run(module, *arrays):
    """What every engine gives, which must be the same but for the payloads of NaNs."""
    got = Interpreter(module).call("f", *arrays)
    for other in NativeEngine(module), Interpreter(lower(module, vector_width=256)):
        again, bits = other.call("f", *arrays), f"u{got.itemsize}"
        with np.errstate(invalid="ignore"):
            assert ((got.view(bits) == again.view(bits)) | (got != got) & (again != again)).all()
    return got


def assert_equal(got, want):
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(got.astype(np.float64), want.astype(np.float64))


class Batch:
    """Many instructions in one kernel, on views of one buffer. All its other bytes must survive."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.bytes, self.lines, self.wanted = b"", [], []

    def random(self, element, count):
        return vector.random_bits(self.rng, count, DTYPES[element])

    def buffer(self, element, values, want=None):
        """A view that starts as `values`, and must end as `want`. An i4 is given as its bytes."""
        start, count = len(self.bytes), len(values) * (2 if element == "i4" else 1)
        self.bytes += values.tobytes() + self.rng.bytes(32 + -values.nbytes % 32)
        self.lines.append(f"%v{start} = ascend.view %all at {start} : ub<{count}x{element}>")
        if want is not None:
            self.wanted.append((start, len(self.lines), np.asarray(want, values.dtype)))
        return f"%v{start}"

    def add(self, line):
        self.lines += [line, ALL]

    def module(self, **options):
        size = len(self.bytes)
        lines = [
            "%block = ascend.block_idx",
            "%n = arith.addi %block, %c37 : index",
            f"%all = ascend.alloc : ub<{size}xi8>",
            f"ascend.data_copy %all, %x blocks = {size // 32}",
            *(ALL, *self.lines, ALL),
            f"ascend.data_copy %y, %all blocks = {size // 32}",
        ]
        module = kernel(
            f"%x: memref<{size}xi8>, %y: memref<{size}xi8>", "\n".join(lines), **options
        )
        assert str(parse(str(module))) == str(module)
        return module

    def check(self, compiles=True, **options):
        module, given = self.module(**options), np.frombuffer(self.bytes, np.int8)
        engines = [Interpreter(module)]
        if compiles:
            loops = lower(module)
            engines += [NativeEngine(loops), Interpreter(loops)]
        for engine in engines:
            got = engine.call("f", given).copy()
            for start, line, want in self.wanted:
                span = slice(start, start + want.nbytes)
                values, bits = got[span].view(want.dtype), f"u{want.itemsize}"
                with np.errstate(invalid="ignore"):
                    is_nan = (values != values) & (want != want)
                wrong = np.flatnonzero((values.view(bits) != want.view(bits)) & ~is_nan)
                culprit = next(text for text in self.lines[line:] if "ascend.view" not in text)
                assert not len(wrong), (engine, culprit, wrong, values[wrong], want[wrong])
                got[span] = given[span]
            np.testing.assert_array_equal(got, given)
        assert profile(module, "f").time_us > 0
