"""Runs exported HIVM on NumPy, as we print it or as `bishengir-compile` leaves it.

The second form has addresses, and calls to the vendor's device library in place of ops. What each
does, and what it needs of its operands, follows that library's source (AscendNPU-IR,
bishengir/lib/Template). Flags are ignored: ops run in program order, and blocks one after another.
Memory starts as 0xFF, which is NaN in every float type.
"""

import operator
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod

import ml_dtypes
import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX

from ascend_dialect.core.index import FUNCTIONS
from ascend_dialect.hardware.chips import A2, Space
from ascend_dialect.interface.records import from_attribute
from ascend_dialect.lowering.hivm import HivmTarget
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Engine

BLOCK = 32
CAPACITY = {
    "ub": A2.capacity[Space.UB],
    "cbuf": A2.capacity[Space.L1],
    "cc": A2.capacity[Space.L0C],
}
DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
DTYPES |= {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}


def export(module, **options):
    return HivmTarget(**options).export(make_context(), module)


def bytes_of(array):
    return array.reshape(-1).view(np.uint8)


def garbage(size):
    return np.full(size, 0xFF, np.uint8)


def dtype_of(type):
    return np.dtype(DTYPES[str(type)])


def space_of(type):
    """A tensor is an accumulator."""
    return re.search(r"<(\w+)>", str(getattr(type, "memory_space", "<cc>")))[1]


@dataclass(frozen=True)
class Buffer:
    data: np.ndarray
    """The bytes of its allocation, which no access may leave."""
    space: str
    dtype: np.dtype
    shape: tuple
    strides: tuple
    offset: int = 0

    @staticmethod
    def whole(data, type):
        dtype, shape = dtype_of(type.element_type), type.get_shape()
        if DYNAMIC_INDEX in shape:
            shape = (len(data) // dtype.itemsize,)
        strides = tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return Buffer(data[: prod(shape) * dtype.itemsize], space_of(type), dtype, shape, strides)

    @property
    def array(self):
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        size = self.dtype.itemsize
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, self.dtype, self.data, self.offset * size, strides)

    @property
    def c0(self):
        return BLOCK // self.dtype.itemsize

    def lines(self):
        """As the vector unit and the DMA see it: contiguous lines that each start on a block."""
        assert self.space == "ub"
        lines = self
        if self.strides[-1] != 1 and self.shape[-1] != 1:
            lines = replace(self, shape=(*self.shape, 1), strides=(*self.strides, 1))
        steps = [stride for stride, size in zip(lines.strides[:-1], lines.shape) if size > 1]
        assert 0 in self.shape or all(x % self.c0 == 0 for x in (self.offset, *steps)), "unaligned"
        return lines

    def matrix(self):
        """The rows and columns that these fractals hold."""
        strips, down, rows, columns = self.shape
        return self.array.transpose(1, 2, 0, 3).reshape(down * rows, strips * columns)


# The device library


def load(source, to):
    assert source.space == "gm" and source.shape == to.shape
    *outer, length = (lines := to.lines()).shape
    strides = (*lines.strides[:-1], 1)
    touched = replace(lines, shape=(*outer, -(-length // to.c0) * to.c0), strides=strides)
    touched.array.view(f"i{to.dtype.itemsize}")[...] = -1
    to.array[...] = source.array


def store(source, to):
    assert to.space == "gm" and source.shape == to.shape
    source.lines()
    to.array[...] = source.array


def copy(source, to):
    assert source.shape == to.shape and to.shape[-1] % to.c0 == 0
    to.lines().array[...] = source.lines().array


def transpose(source, to):
    unit = max(16, source.c0)
    assert source.shape == to.shape[::-1] and all(size % unit == 0 for size in source.shape)
    to.lines().array[...] = source.lines().array.T


def broadcast(source, to):
    to.array[...] = source.array if isinstance(source, Buffer) else source


def elementwise(function):
    def run(*buffers):
        *inputs, to = buffers
        arrays = (x.lines().array if isinstance(x, Buffer) else x for x in inputs)
        with np.errstate(all="ignore"):
            to.lines().array[...] = function(*arrays)

    return run


def nd2nz(source, to):
    assert (source.space, to.space, source.strides[1]) == ("gm", "cbuf", 1)
    (rows, columns), c0 = source.shape, to.c0
    strips = -(-columns // c0)
    assert rows and columns and strips <= to.shape[0] and rows <= to.shape[1] * to.shape[2]
    assert to.shape[2:] == (16, c0) and to.strides[1:] == (16 * c0, c0, 1)
    padded = np.zeros((rows, strips * c0), to.dtype)
    padded[:, :columns] = source.array
    lines = replace(to, shape=(rows, strips, c0), strides=(c0, to.strides[0], 1))
    lines.array[...] = padded.reshape(rows, strips, c0)


def mmad(a, b, clears, m, k, n, c, transposes):
    assert (a.space, b.space, c.space) == ("cbuf", "cbuf", "cc") and k > 0
    x, y = (tile.matrix().T if flag else tile.matrix() for tile, flag in zip((a, b), transposes))
    assert m <= x.shape[0] and k <= min(x.shape[1], y.shape[0]) and n <= y.shape[1]
    assert c.matrix().shape == (x.shape[0], y.shape[1])
    with np.errstate(all="ignore"):
        product = x[:m, :k].astype(np.float64) @ y[:k, :n].astype(np.float64)
    total = garbage(c.array.nbytes).view(c.dtype).reshape(c.matrix().shape)
    total[:m, :n] = product if clears else c.matrix()[:m, :n] + product
    c.array[...] = total.reshape(c.shape[1], 16, c.shape[0], 16).transpose(2, 0, 1, 3)


def fixpipe(source, to, rounding):
    assert (source.space, to.space, to.strides[1]) == ("cc", "gm", 1)
    assert to.dtype == {None: source.dtype, **DTYPES}[rounding]
    with np.errstate(over="ignore"):
        to.array[...] = source.matrix()[: to.shape[0], : to.shape[1]]


ROUTINES = [
    # The op, the start of its library function's name, how many operands matter, what it does.
    ("load", "load_gm_to_ubuf", 2, load),
    ("store", "store_ubuf_to_gm", 2, store),
    ("copy", "copy_ubuf_to_ubuf", 2, copy),
    ("vtranspose", "transpose_2d_with_last_axis", 2, transpose),
    ("vbrc", ("broadcast_", "set_l1_2d"), 2, broadcast),
    ("vdiv", "vdiv_", 3, elementwise(operator.truediv)),
    ("vmax", ("vmax_", "vmaxs_"), 3, elementwise(np.maximum)),
    ("vexp", "vexp_", 2, elementwise(np.exp)),
    ("vln", "vln_", 2, elementwise(np.log)),
    ("vsqrt", "vsqrt_", 2, elementwise(np.sqrt)),
    ("vadd", ("vadd_", "vadds_"), 3, elementwise(operator.add)),
    ("vsub", "vsub_", 3, elementwise(operator.sub)),
    ("vmul", ("vmul_", "vmuls_"), 3, elementwise(operator.mul)),
    ("vcast", "vcast_", 2, elementwise(np.asarray)),
    ("nd2nz", "nd2nz_", 2, nd2nz),
]
OPS = {f"hivm.hir.{op}": routine for op, _, _, routine in ROUTINES}


def call_library(name, operands):
    if name.startswith("mma_tile_"):
        return mmad(*operands[:7], [flag in name.split("_") for flag in ("ta", "tb")])
    if name.startswith("fixpipe_nz2nd_"):
        return fixpipe(*operands[:2], {0: None, 1: "f16", 16: "bf16"}[operands[2]])
    assert not name.startswith("vcast_") or operands[2] == 0, "the rounding is not to even"
    ((count, routine),) = [row[2:] for row in ROUTINES if name.startswith(row[1])]
    routine(*operands[:count])


# Scalars and control flow

ARITHMETIC = {
    "addi": operator.add,
    "subi": operator.sub,
    **dict.fromkeys(["muli", "mulf"], operator.mul),
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "select": lambda condition, x, y: x if condition else y,
    **dict.fromkeys(["divui", "divsi", "floordivsi"], operator.floordiv),
    **dict.fromkeys(["remui", "remsi"], operator.mod),
    **dict.fromkeys(["minsi", "minui"], min),
    **dict.fromkeys(["maxsi", "maxui"], max),
}
COMPARISONS = [operator.eq, operator.ne, *[operator.lt, operator.le, operator.gt, operator.ge] * 2]
IGNORED = re.compile(r"hivm\.hir\.(set_flag|wait_flag|pipe_barrier|set_mask_norm|dcci)|annotation")


def name_of(op):
    return op.op_name.data if op.name == "builtin.unregistered" else op.name


def wrapped(value, type):
    bits = getattr(type, "bitwidth", 64)
    return value & 1 if bits == 1 else (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def slice_lists(op, values):
    values = iter(values)
    return [
        tuple(next(values) if x == DYNAMIC_INDEX else x for x in op.properties[name].get_values())
        for name in ("static_offsets", "static_sizes", "static_strides")
    ]


def subview(op, source, *values):
    starts, sizes, steps = slice_lists(op, values)
    assert set(steps) == {1} and all(a + n <= m for a, n, m in zip(starts, sizes, source.shape))
    kept = list(range(len(sizes)))
    while len(kept) > len(op.results[0].type.shape):
        kept.remove(
            next(axis for axis in kept if op.properties["static_sizes"].get_values()[axis] == 1)
        )
    return replace(
        source,
        offset=source.offset + sum(map(operator.mul, starts, source.strides)),
        shape=tuple(sizes[axis] for axis in kept),
        strides=tuple(source.strides[axis] for axis in kept),
    )


def collapse(op, source):
    groups = [[axis.value.data for axis in group] for group in op.properties["reassociation"]]
    shape, strides = [], []
    for group in groups:
        long = [axis for axis in group if source.shape[axis] != 1] or group[-1:]
        for outer, inner in pairwise(long):
            assert source.strides[outer] == source.strides[inner] * source.shape[inner]
        shape.append(prod(source.shape[axis] for axis in group))
        strides.append(source.strides[long[-1]])
    return replace(source, shape=tuple(shape), strides=tuple(strides))


class Core:
    def __init__(self, block, blocks):
        self.grid = {"hivm.hir.get_block_idx": block, "hivm.hir.get_block_num": blocks}
        self.memories = {space: garbage(size) for space, size in CAPACITY.items()}
        self.values = {}

    def run_kernel(self, body, buffers):
        self.run(body, buffers)

    def run(self, block, arguments=()):
        values = self.values
        values.update(zip(block.args, arguments, strict=True))
        for op in block.ops:
            name, operands = name_of(op), [values[value] for value in op.operands]
            if name in ("scf.yield", "func.return"):
                return operands
            result = self.execute(name, op, operands)
            if op.results:
                values.update(zip(op.results, result if isinstance(result, list) else [result]))

    def execute(self, name, op, operands):
        dialect, _, short = name.partition(".")
        if dialect == "arith":
            return self.arithmetic(short, op, operands)
        if dialect in ("memref", "tensor", "bufferization"):
            return self.memory(short, op, operands)
        if name == "scf.for":
            carried = operands[3:]
            for counter in range(*operands[:3]):
                carried = self.run(op.regions[0].block, [counter, *carried])
            return carried
        if name == "scf.if":
            blocks = op.regions[0 if operands[0] else 1].blocks
            return self.run(blocks[0]) if blocks else []
        if name == "func.call":
            return call_library(op.properties["callee"].string_value(), operands)
        return self.hivm(name, op, operands)

    def arithmetic(self, name, op, operands):
        type = op.results[0].type
        if name == "constant":
            value = op.properties["value"].value.data
            return dtype_of(type).type(value) if isinstance(value, float) else wrapped(value, type)
        if name == "cmpi":
            return int(COMPARISONS[op.properties["predicate"].value.data](*operands))
        if name == "bitcast":
            return scalar(np.array(operands[0], dtype_of(op.operands[0].type)).view(dtype_of(type)))
        if name in ("extui", "index_castui"):
            return operands[0] % (1 << op.operands[0].type.bitwidth)
        if name in ("index_cast", "extsi", "trunci"):
            return wrapped(operands[0], type)
        return ARITHMETIC[name](*operands)

    def memory(self, name, op, operands):
        type = op.results[0].type if op.results else None
        match name, operands:
            case "alloc" | "empty", []:
                size = prod(type.get_shape()) * dtype_of(type.element_type).itemsize
                return Buffer.whole(garbage(size), type)
            case "cast" | "to_tensor", [source]:
                return source
            case "reinterpret_cast", [source, *values]:
                (offset,), sizes, strides = slice_lists(op, values)
                return replace(source, offset=offset, shape=sizes, strides=strides)
            case "subview" | "extract_slice", _:
                return subview(op, *operands)
            case "collapse_shape", [source]:
                return collapse(op, source)
            case "view", [source, shift, *_]:
                return Buffer.whole(source.data[source.offset + shift :], type)
            case "extract_strided_metadata", [source]:
                base = replace(source, offset=0, shape=(), strides=())
                return [base, source.offset, *source.shape, *source.strides]
            case "dim", [source, axis]:
                return source.shape[axis]
            case "load", [source, *position] if min(position, default=0) >= 0:
                return scalar(source.array[*position])
            case "store", [value, to, *position] if min(position, default=0) >= 0:
                to.array[*position] = value
            case _:
                raise AssertionError(f"cannot run {op}")

    def hivm(self, name, op, operands):
        if name in self.grid:
            return self.grid[name]
        if name == "hivm.hir.pointer_cast":
            type = op.results[0].type
            return Buffer.whole(self.memories[space_of(type)][operands[0] :], type)
        if name == "hivm.hir.mmadL1":
            mmad(*operands, [f"{side}_transpose" in op.attributes for side in "ab"])
            return operands[-1]
        if name == "hivm.hir.fixpipe":
            assert op.attributes["dma_mode"].data == "nz2nd"
            mode = op.attributes.get("pre_quant")
            return fixpipe(*operands, mode and mode.data.removeprefix("F322").lower())
        if not IGNORED.match(name):
            OPS[name](*operands)


def scalar(value):
    return int(value) if value.dtype.kind == "i" else value[()]


class HivmEngine(Engine):
    """Calls the functions of `module` by the launches and the kernels of `exported`."""

    CORE = Core

    def __init__(self, module, exported=None):
        super().__init__(module)
        self.exported = export(module) if exported is None else exported
        self.hosts = from_attribute(self.exported.attributes["ascend.hosts"])
        self.kernels = {op.properties["sym_name"].data: op for op in self.exported.ops}

    def _run_host(self, name, buffers, sizes):
        for result in buffers[len(self.signature(name).inputs) : -1]:
            if sum(result is other for other in buffers) == 1:
                bytes_of(result)[:] = 0xFF
        for kernel, blocks, arguments in self.launches(name, buffers, sizes):
            self.run_blocks(kernel, blocks, arguments)

    def launches(self, name, buffers, sizes):
        """Each kernel's name, its number of blocks and the bytes of its arguments."""
        host, symbols = self.hosts[name], {f"s{n}": size for n, size in enumerate(sizes)}

        def number(text):
            return eval(text or "0", {**FUNCTIONS}, symbols)

        memories = [*map(bytes_of, buffers[:-1]), garbage(number(host["workspace"]))]
        named = dict(zip(host["buffers"], memories, strict=True))
        for launch in host["launches"]:
            places = (argument.partition(" + ") for argument in launch["arguments"])
            arguments = [named[buffer][number(offset) :] for buffer, _, offset in places]
            tiling = np.array([*map(number, launch["tiling"])], np.uint64)
            suffix = f"_{number(launch['key'])}" if "key" in launch else ""
            yield (
                launch["kernel"] + suffix,
                number(launch["blocks"]),
                [*arguments, bytes_of(tiling)],
            )

    def run_blocks(self, name, blocks, arguments):
        body = self.kernels[name].regions[0].block
        buffers = [Buffer.whole(data, value.type) for data, value in zip(arguments, body.args)]
        for block in range(blocks):
            self.CORE(block, blocks).run_kernel(body, buffers)

    def _run_kernel(self, name, arguments, blocks, threads, key):
        self.run_blocks(name if name in self.kernels else f"{name}_{key}", blocks, arguments)
