"""The byte formats of the CANN kernel ABI: tiling structs and shape_out."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.core.index import round_up
from ascend_dialect.errors import InputError, KernelError, unknown_name
from ascend_dialect.limits import MAX_RANK

_STRUCT_ALIGNMENT = 8
_CODES = dict(zip(["i8", "ui8", "i16", "ui16", "i32", "ui32", "i64", "ui64", "f32"], "bBhHiIqQf"))


@dataclass(frozen=True)
class TilingField:
    """A scalar such as `"ui32"`, an array of `count` of them, or a nested struct."""

    name: str
    type: str | TilingStruct
    count: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.type, str) and self.type not in _CODES:
            raise InputError(unknown_name("tiling field type", self.type, _CODES))
        if self.count is not None and (self.count < 1 or not isinstance(self.type, str)):
            raise InputError(f"tiling field '{self.name}' must be an array of 1 or more scalars")

    @property
    def alignment(self) -> int:
        return ELEMENTS[self.type].size if isinstance(self.type, str) else _STRUCT_ALIGNMENT

    @property
    def size(self) -> int:
        return self.alignment * (self.count or 1) if isinstance(self.type, str) else self.type.size


@dataclass(frozen=True)
class TilingScalar:
    """One number of a struct, under its path: `m`, `inner.m` or `sizes[2]`."""

    path: str
    element: Element
    offset: int


@dataclass(frozen=True)
class TilingStruct:
    """Laid out as in C, except that a struct's start and size are multiples of 8."""

    fields: tuple[TilingField, ...] = ()

    @property
    def offsets(self) -> tuple[int, ...]:
        offsets: list[int] = []
        end = 0
        for field in self.fields:
            offsets.append(round_up(end, field.alignment))
            end = offsets[-1] + field.size
        return tuple(offsets)

    @property
    def size(self) -> int:
        end = self.offsets[-1] + self.fields[-1].size if self.fields else 0
        return round_up(end, _STRUCT_ALIGNMENT)

    def scalars(self) -> Iterator[TilingScalar]:
        for field, offset in zip(self.fields, self.offsets):
            if isinstance(field.type, TilingStruct):
                for inner in field.type.scalars():
                    path = f"{field.name}.{inner.path}"
                    yield TilingScalar(path, inner.element, offset + inner.offset)
                continue
            element = ELEMENTS[field.type]
            for i in range(field.count or 1):
                path = field.name if field.count is None else f"{field.name}[{i}]"
                yield TilingScalar(path, element, offset + i * element.size)

    def pack(self, values: Sequence[float] | Mapping[str, float]) -> bytes:
        """The bytes for the values of `scalars()`, given in order or by path."""
        scalars = list(self.scalars())
        paths = [scalar.path for scalar in scalars]
        by_path = values if isinstance(values, Mapping) else dict(zip(paths, values))
        if len(values) != len(paths) or set(by_path) != set(paths):
            raise InputError(f"the tiling struct needs values for exactly: {', '.join(paths)}")
        data = bytearray(self.size)
        for scalar in scalars:
            value = by_path[scalar.path]
            try:
                struct.pack_into("<" + _CODES[scalar.element.name], data, scalar.offset, value)
            except (struct.error, OverflowError):
                message = (
                    f"tiling field '{scalar.path}' is {scalar.element} and cannot hold {value}"
                )
                raise InputError(message) from None
        return bytes(data)

    def unpack(self, data: bytes) -> dict[str, Any]:
        if len(data) < self.size:
            raise InputError(f"the tiling data has {len(data)} bytes, but {self.size} are needed")
        return {
            s.path: struct.unpack_from("<" + _CODES[s.element.name], data, s.offset)[0]
            for s in self.scalars()
        }


SHAPE_OUT_WORDS = 1 + MAX_RANK
"""uint64 words for each result whose shape depends on the data."""
SHAPE_OUT_FLAG_BITS = (31, 28)
"""Where the first word marks a uint64 result: today, and in the vendor's older pages."""
_SHAPE_OUT = struct.Struct(f"<{SHAPE_OUT_WORDS}Q")


def shape_out_header(rank: int, element: Element, flag_bit: int = 31) -> int:
    return rank | (1 << flag_bit if element.name == "ui64" else 0)


def encode_shape_out(outputs: Sequence[tuple[str, Sequence[int]]], flag_bit: int = 31) -> bytes:
    """The shape_out bytes for each (element type, shape)."""
    data = b""
    for element, shape in outputs:
        if len(shape) > MAX_RANK:
            raise InputError(f"shape_out holds ranks up to {MAX_RANK}, not {len(shape)}")
        header = shape_out_header(len(shape), ELEMENTS[element], flag_bit)
        data += _SHAPE_OUT.pack(header, *shape, *[0] * (MAX_RANK - len(shape)))
    return data


def decode_shape_out(data: bytes) -> list[tuple[int, ...]]:
    """The shapes in shape_out bytes, with the flag at either bit."""
    if len(data) % _SHAPE_OUT.size:
        raise InputError(f"shape_out has {len(data)} bytes, not a multiple of {_SHAPE_OUT.size}")
    shapes: list[tuple[int, ...]] = []
    for header, *sizes in _SHAPE_OUT.iter_unpack(data):
        rank = header & ~sum(1 << bit for bit in SHAPE_OUT_FLAG_BITS)
        if rank > MAX_RANK:
            message = f"shape_out gives output {len(shapes)} rank {rank}; the limit is {MAX_RANK}"
            raise KernelError("bounds", message)
        shapes.append(tuple(sizes[:rank]))
    return shapes
