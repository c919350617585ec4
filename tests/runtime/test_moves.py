"""Reductions and moves of the vector unit, on every engine, against the reference.

The instructions of a test share one kernel. Each has a window of `%dst` to itself, which starts as
random bits that must survive wherever nothing is written.
"""

import os
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import moves_reference as reference
from support.kernels import kernel
from support.reference import DTYPES
from support.vector_reference import random_bits

SWEEP = int(os.environ.get("SWEEP", "1"))
WINDOW = 1024
ALL = "ascend.pipe_barrier ALL"
SPARSE = {"mask_low": 0x8000_00FF_0000_F0A6, "mask_high": 0x0001_0000_7000_0000}


class Case(NamedTuple):
    name: str
    fields: dict
    operands: tuple = ("src",)
    modes: tuple = ()
    at_run_time: bool = False


def late(case):
    return case._replace(at_run_time=True)


def masks(element):
    """Fields for each form of mask. The bitwise one leaves out whole blocks and pairs."""
    lanes = 256 // np.dtype(DTYPES[element]).itemsize
    sparse = SPARSE | ({"mask_high": 0} if lanes == 64 else {})
    return lanes, {"count": 37, "repeat": 3}, {"count": lanes, "repeat": 3, **sparse}


def lines_of(n, case):
    fields = []
    for name, value in case.fields.items():
        if case.at_run_time and name != "first":
            yield f"%k{n}{name} = arith.constant {(value + 2**63) % 2**64 - 2**63} : index"
            yield f"%f{n}{name} = arith.addi %zero, %k{n}{name} : index"
            value = f"%f{n}{name}"
        fields.append(f"{name} = {value}")
    buffers = ", ".join([f"%dst[{n * WINDOW}]", *(f"%{name}" for name in case.operands)])
    text = f"ascend.{case.name} {' '.join(case.modes)} {buffers} {', '.join(fields)}"
    if case.name == "gather_mask":
        yield f"%kept{n} = {text}"
        yield f"ascend.set_value %dst[{(n + 1) * WINDOW - 1}] value = %kept{n}"
    else:
        yield text


def loops_interpreter(module):
    return Interpreter(lower(module, vector_width=128))


def check(cases, element, chip="910B1", rounds=False, **inputs):
    rng = np.random.default_rng(len(cases))
    inputs = {"dst": random_bits(rng, WINDOW * len(cases), DTYPES[element]), **inputs}
    inputs.setdefault("src", random_bits(rng, WINDOW, DTYPES[element]))
    names = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
    types = {name: f"{x.size}x{names[x.dtype]}" for name, x in inputs.items()}
    lines = ["%zero = ascend.block_idx"]
    for name, x in inputs.items():
        lines.append(f"%{name} = ascend.alloc : ub<{types[name]}>")
        lines.append(f"ascend.data_copy %{name}, %{name}_in blocks = {x.nbytes // 32}")
    lines += [ALL, *(line for n, case in enumerate(cases) for line in lines_of(n, case)), ALL]
    arguments = [f"%{name}_in: memref<{type}>" for name, type in types.items()]
    want, unspecified = inputs["dst"].copy(), []
    bits = f"u{want.itemsize}"
    for n, case in enumerate(cases):
        kind, _, function = case.name.partition("_reduce_")
        meaning = partial(reference.reduce, kind, function, "950" in chip)
        meaning = meaning if function else getattr(reference, case.name)
        keywords = case.fields | ({"modes": case.modes} if case.modes else {})
        with np.errstate(all="ignore"):
            kept = meaning(want[n * WINDOW :], *map(inputs.get, case.operands), **keywords)
        if kept is not None:
            want.view(bits)[(n + 1) * WINDOW - 1] = kept
            unspecified += range(
                n * WINDOW + kept, n * WINDOW + kept + -kept % (32 // want.itemsize)
            )
    if unspecified:
        want.view(bits)[unspecified] = 0
        lines += [*(f"ascend.set_value %dst[{at}] value = 0" for at in unspecified), ALL]
    lines.append(f"ascend.data_copy %y, %dst blocks = {want.nbytes // 32}")
    arguments.append(f"%y: memref<{types['dst']}>")
    module = kernel(", ".join(arguments), "\n".join(lines), chip=chip)
    for engine in Interpreter, NativeEngine, *[loops_interpreter] * (SWEEP > 1):
        got = engine(module).call("f", *inputs.values())
        is_same = got.view(bits) == want.view(bits)
        if rounds:
            is_same |= np.isnan(got) & np.isnan(want)
        wrong = [
            (cases[n // WINDOW], n % WINDOW, got[n], want[n]) for n in np.flatnonzero(~is_same)
        ]
        assert not wrong, (engine, wrong[:3])


def numbers(element):
    """Rows with many ties, with sums that round, and of any bits at all."""
    rng, dtype = np.random.default_rng(5), DTYPES[element]
    values = random_bits(rng, WINDOW, dtype)
    lanes = 256 // values.itemsize
    values[: 2 * lanes] = [*rng.integers(-3, 4, lanes), *rng.normal(size=lanes) * 1000]
    values[3 * lanes : 4 * lanes] = -np.inf
    values[4 * lanes + 5] = np.nan
    return values


def reductions(name, element, modes=()):
    lanes, continuous, bitwise = masks(element)
    rows = {"src_stride": 8, "dst_stride": 2}
    return [
        Case(name, {"count": lanes, "repeat": 6, "src_stride": 8}, modes=modes),
        Case(name, continuous | rows | {"src_block_stride": 2}, modes=modes),
        Case(name, bitwise | rows | {"repeat": 5}, modes=modes),
        Case(name, {"count": lanes + 19, **rows}, modes=(*modes, "counter")),
    ]


@pytest.mark.parametrize("element", ["f16", "f32"])
@pytest.mark.parametrize("kind", ["whole", "block"])
def test_reductions(kind, element):
    cases = [x for f in ("sum", "max", "min") for x in reductions(f"{kind}_reduce_{f}", element)]
    check([*cases, *map(late, cases[1:4])], element, rounds=True, src=numbers(element))


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_pairs(element):
    cases = reductions("pair_reduce_sum", element)
    nothing = Case("pair_reduce_sum", {"count": 0})
    check([*cases, *map(late, [*cases[1:], nothing])], element, rounds=True, src=numbers(element))


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_every_layout_of_an_index(element):
    cases = reductions("whole_reduce_max", element, ("value_index",))
    cases += [late(cases[1]), late(cases[2])]
    cases += reductions("whole_reduce_min", element, ("index_value",))[::2]
    cases += reductions("whole_reduce_max", element, ("only_index",))[:2]
    check(cases, element, rounds=True, src=numbers(element))


def test_the_950_writes_groups_with_no_enabled_lane():
    names = "block_reduce_sum", "block_reduce_max", "block_reduce_min", "pair_reduce_sum"
    cases = [case for name in names for case in reductions(name, "f32")[1:3]]
    check([*cases, late(cases[3])], "f32", chip="950", rounds=True, src=numbers("f32"))


@pytest.mark.parametrize("element", ["bf16", "i32"])
def test_duplicate_copy_and_brcb(element):
    lanes, continuous, bitwise = masks(element)
    to = {"dst_stride": 17, "dst_block_stride": 2}
    both = to | {"src_stride": 3, "src_block_stride": 3}
    cases = [
        *(Case("duplicate", {"bits": 0x7FC1, **x, **to}, ()) for x in (continuous, bitwise)),
        Case("duplicate", {"bits": 5, "count": 2 * lanes + 3, **to}, (), ("counter",)),
        *(Case("vcopy", mask | both) for mask in (continuous, bitwise)),
        Case("vcopy", {"count": lanes + 9, "repeat": 3, "dst_stride": 11, "src_stride": 10}),
        Case("brcb", {"repeat": 3, **to}),
        Case("brcb", {"repeat": 2, "dst_stride": 1, "dst_block_stride": 4}),
        Case("brcb", {"repeat": 3}),
    ]
    check([*cases, *map(late, cases[:7])], element)


@pytest.mark.parametrize(
    ("element", "first"), [("f16", 2000.0), ("f32", 16777000.0), ("i16", 32700), ("i32", -5)]
)
def test_create_vec_index(element, first):
    strided = {"count": 37, "repeat": 3, "dst_stride": 17, "dst_block_stride": 2}
    fields = {"count": 1001}, {"count": 3}, strided
    cases = [Case("create_vec_index", {"first": first, **x}, ()) for x in fields]
    check([*cases, *map(late, cases[::2])], element)


def test_transpose():
    check([Case("vtranspose", {}, ("dst",)), Case("vtranspose", {})], "f16")


@pytest.mark.parametrize("element", ["f16", "i32"])
def test_gathers(element):
    _, continuous, bitwise = masks(element)
    rng, size = np.random.default_rng(7), np.dtype(DTYPES[element]).itemsize
    offsets = (rng.integers(0, WINDOW - 8, WINDOW) * size).astype(np.uint32)
    cases = [
        Case("vgather", fields, ("src", "offsets"))
        for fields in ({"count": 1001, "base": 8 * size}, continuous | {"dst_stride": 9}, bitwise)
    ]
    cases += [
        Case("vgatherb", {"repeat": 3, **strides}, ("src", "blocks"))
        for strides in ({"dst_stride": 17, "dst_block_stride": 2}, {"dst_block_stride": 0})
    ]
    check([*cases, *map(late, cases)], element, offsets=offsets, blocks=offsets // 32 * 32)


@pytest.mark.parametrize("element", ["bf16", "f32"])
def test_gather_mask(element):
    lanes, *_ = masks(element)
    bits = random_bits(np.random.default_rng(9), 128, np.uint16 if lanes == 128 else np.uint32)
    strided = {"count": 37, "repeat": 3, "src_stride": 5, "src_block_stride": 2}
    cases = [Case("gather_mask", {"pattern": pattern, **strided}) for pattern in range(1, 8)]
    cases += [
        Case("gather_mask", fields, ("src", "bits"))
        for fields in ({"count": 1001}, {"count": lanes, "repeat": 4}, strided | {"bits_stride": 1})
    ]
    nothing = Case("gather_mask", {"count": 0, "pattern": 2})
    check([*cases, nothing, *map(late, (cases[4], cases[-1]))], element, bits=bits)
