"""Seeded inputs that suit a function, and that show its faults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from ascend_dialect.core.elements import I8, I32
from ascend_dialect.errors import InputError
from ascend_dialect.interface.signature import Signature, Sizes, TensorSpec, evaluate
from ascend_dialect.runtime.data.arrays import Array, PackedArray, dtype_of, pack, to_physical
from ascend_dialect.runtime.data.binding import Value, require_memory

_CHUNK = 1 << 20
_INTEGER_BOUNDS = {I8: 16, I32: 1 << 15}
"""Small enough that a dequantised product stays finite in f16."""


def random_inputs(
    signature: Signature,
    shapes: Mapping[str, Sequence[int]] | None = None,
    seed: int = 0,
    given: Mapping[str, Value] | None = None,
) -> list[Value]:
    """An argument for each input: the one `given` by name, or else a random one.

    `shapes` gives those with a `?` by name. Gather indices are in range, the ends of groups rise,
    and padding holds NaN or the largest integer. An input depends on its position and the seed, not
    on the other inputs.
    """
    if seed < 0:
        raise InputError(f"the seed must not be negative, but it is {seed}")
    given = given or {}
    known = {**(shapes or {}), **{name: value.shape for name, value in given.items()}}
    sizes = signature.bind(signature.complete(known))
    made = [spec for spec in (*signature.inputs, *signature.results) if spec.name not in given]
    require_memory(sum(evaluate(spec.byte_count, sizes) for spec in made), "this run")
    is_sparse = bool(signature.data_dependent)
    return [
        given[spec.name]
        if spec.name in given
        else _random_input(spec, sizes, np.random.default_rng([seed, position]), is_sparse)
        for position, spec in enumerate(signature.inputs)
    ]


def _random_input(
    spec: TensorSpec, sizes: Sizes, random: np.random.Generator, is_sparse: bool
) -> Value:
    shape = spec.shape_for(sizes)
    if spec.grouped_rows is not None:
        return _random_ends(spec, shape, evaluate(spec.grouped_rows, sizes), random)
    flat = np.empty(prod(shape), dtype_of(spec.element))
    for start in range(0, flat.size, _CHUNK):
        part = flat[start : start + _CHUNK]
        if spec.element.is_float:
            part[...] = (2 * random.random(part.size, np.float32) - 1) * _amplitude(shape)
        else:
            low, high = _integer_range(spec, sizes)
            part[...] = random.integers(low, high, part.size, part.dtype, endpoint=True)
        if is_sparse:
            part[random.random(part.size, np.float32) < 0.5] = 0
    logical = flat.reshape(shape)
    return _with_poisoned_padding(logical, spec) if spec.layout.is_blocked else logical


def _random_ends(
    spec: TensorSpec, shape: Sequence[int], rows: int, random: np.random.Generator
) -> Array:
    """Uneven groups that cover all the rows. Of three or more, the second is empty."""
    ends = np.sort(random.integers(0, rows, prod(shape), endpoint=True))
    ends[1:2] = ends[:1]
    ends[-1:] = rows
    return ends.astype(dtype_of(spec.element)).reshape(shape)


def _amplitude(shape: Sequence[int]) -> float:
    """Matrices shrink as they grow, so that their products are near 1 and chains stay finite."""
    return 2 / min(shape[-2:]) ** 0.25 if len(shape) >= 2 else 1.0


def _integer_range(spec: TensorSpec, sizes: Sizes) -> tuple[int, int]:
    if spec.element.name == "i1":
        return 0, 1
    limits = np.iinfo(dtype_of(spec.element))
    if spec.index_limit is not None:
        return 0, min(max(evaluate(spec.index_limit, sizes) - 1, 0), limits.max)
    bound = _INTEGER_BOUNDS.get(spec.element)
    return (limits.min, limits.max) if bound is None else (-bound, bound)


def _with_poisoned_padding(logical: Array, spec: TensorSpec) -> PackedArray:
    packed = pack(logical, spec.layout)
    if packed.data.size > logical.size:
        is_padding = ~to_physical(np.ones(logical.shape[-2:], bool), spec.layout)
        is_integer = logical.dtype.kind in "iu"
        packed.data[..., is_padding] = np.iinfo(logical.dtype).max if is_integer else np.nan
    return packed
