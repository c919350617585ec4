"""Matmuls with what follows them in a layer, as programs with their reference results."""

import numpy as np

from support import reference
from support.cases import Case, argument
from support.row_programs import Builder

_RTOL = {"f16": 2**-9, "bf16": 2**-6, "f32": 2**-12, "i32": None}


def _product(arrays, layouts, clauses, dynamic, element):
    """A builder whose last value is the product of the first two arrays, and that product."""
    f = Builder(*arrays, dynamic=dynamic)
    for name, layout in zip(f.arguments, layouts):
        if layout != "ND":
            f.types[name] = f"{f.types[name][:-1]}, #ascend.layout<{layout}>>"
    exact = reference.matmul(*arrays[:2])
    type = f.type(exact.shape, element)
    return f, f.operator("block_mmad", "%a0", "%a1", clauses=clauses, type=type), exact


def _factors(rng, shape, element, batch):
    m, n, k = shape
    return [reference.random(rng, (*batch[0], m, k), element),
            reference.random(rng, (*batch[1], k, n), element)]  # fmt: skip


def layer(
    shape,
    element="f16",
    bias=None,
    activation=None,
    layouts=("ND", "ND"),
    clauses="",
    batch=((), ()),
    dynamic=False,
    result=None,
):
    """`shape` is (M, N, K), and `bias` the element type of one. `activation` is relu or tanh."""
    rng = np.random.default_rng(shape)
    arrays = _factors(rng, shape, element, batch)
    if bias == "i32":
        arrays.append(rng.integers(-99999, 99999, shape[1], np.int32))
    elif bias:
        arrays.append(reference.random(rng, shape[1], bias))
    result = result or ("i32" if element == "i8" else element)
    f, value, want = _product(arrays, layouts, clauses, dynamic, result)
    if bias:
        is_plain = bias == result
        value = (
            f.operator("add", value, "%a2")
            if is_plain
            else f.broadcasting("arith.addf", value, "%a2")
        )
        want = want + arrays[2].astype(want.dtype)
    if activation == "relu":
        operands = ("arith.maxsi", value, 0) if result == "i32" else ("arith.maximumf", value, 0.0)
        value, want = f.upstream(*operands), np.maximum(want, 0)
    elif activation == "tanh":
        value, want = f.upstream("math.tanh", value), np.tanh(want)
    arguments = [*map(argument, arrays, layouts), *arrays[2:]]
    want = want.astype(np.int32) if result == "i32" else want
    # The error of a long sum in f32 grows with K, and can pass that of the one rounding.
    rtol = _RTOL[result] and max(_RTOL[result], shape[2] * 2**-22)
    return Case(f.returning(value), arguments, want, rtol=rtol)


def quantised(
    shape, scale, result, per_token=None, bias=None, per_tensor=False, batch=((), ()), **others
):
    """An i8 product times its scales. An i32 bias is added before those, and a float one after."""
    (m, n, _), rng = shape, np.random.default_rng(shape)
    arrays = _factors(rng, shape, "i8", batch)
    for length, element in ((1 if per_tensor else n, scale), (m, per_token)):
        if element:
            arrays.append(rng.uniform(0.001, 0.01, length).astype(reference.DTYPES[element]))
    scales = [x.astype(np.float64) for x in arrays[2:]]
    if bias:
        arrays.append(rng.uniform(-100, 100, n).astype(reference.DTYPES[bias]))
    clauses, dynamic = others.get("clauses", ""), others.get("dynamic", False)
    f, value, want = _product(arrays, ("ND", "ND"), clauses, dynamic, "i32")
    offset = arrays[-1].astype(np.float64) if bias else 0
    want = (want + offset * (bias == "i32")) * scales[0] * (scales[1][:, None] if per_token else 1)
    want, type = want + offset * (bias != "i32"), f.type(want.shape, result)
    if per_tensor:
        body = "%x = arith.sitofp %sum : i32 to f32 %y = arith.mulf %x, %scale : f32"
        region = f"with (%sum: i32, %scale: f32) {{ {body} ascend.yield %y : f32 }}"
        value = f.operator("map", value, "%a2", type=type, region=region)
    elif per_token or not bias:
        value = f.operator("dequant", value, *f.arguments[2:], type=type)
    elif bias == "i32":
        value = f.operator("dequant", f.operator("add", value, "%a3"), "%a2", type=type)
    else:
        value = f.operator("add", f.operator("dequant", value, "%a2", type=type), "%a3")
    return Case(f.returning(value), arrays, want, rtol=_RTOL[result], floor=2**-6)
