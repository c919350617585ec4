"""Element types, and what MLIR, NumPy and CANN call them."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from typing import overload

from ascend_dialect.core.index import Index, ceil_div

BLOCK_BYTES = 32
"""The unit of alignment and of most copies."""
FRACTAL_ROWS = 16
FRACTAL_BYTES = FRACTAL_ROWS * BLOCK_BYTES

_FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


@dataclass(frozen=True)
class Element:
    name: str
    size: int
    """Bytes in memory; an `i1` takes a whole one, and two `i4` share one."""
    numpy_name: str
    c_type: str
    cann_name: str
    cann_code: int
    packed_width: int | None = None
    """Its bits, if several share a byte. Copies and offsets then see only those bytes."""

    @property
    def width(self) -> int:
        return self.packed_width or 8 * self.size

    @property
    def per_block(self) -> int:
        """Values in a 32-byte block. This is `c0`, unless they are packed."""
        return 8 * BLOCK_BYTES // self.width

    @overload
    def bytes_for(self, count: int) -> int: ...
    @overload
    def bytes_for(self, count: Index) -> Index: ...
    def bytes_for(self, count: Index) -> Index:
        return ceil_div(count, 8 // self.width) if self.packed_width else count * self.size

    @property
    def c0(self) -> int:
        """Elements in a 32-byte block, which is one line of a fractal."""
        return BLOCK_BYTES // self.size

    @property
    def is_float(self) -> bool:
        return "float" in self.numpy_name

    @property
    def is_unsigned(self) -> bool:
        return self.name.startswith("ui") or self.name == "i1"

    @property
    def bits(self) -> Element:
        """The signed integer type of the same size, in which data moves bit for bit."""
        return ELEMENTS[f"i{8 * self.size}"]

    @property
    def largest(self) -> float:
        """The largest finite value."""
        if self.is_float:
            return self.decode(self.encode(math.inf) - 1)
        return (1 << self.width - (not self.is_unsigned)) - 1

    @property
    def least(self) -> float:
        """The most negative finite value."""
        return 0 if self.is_unsigned else -self.largest - (not self.is_float)

    def encode(self, value: float) -> int:
        """The bits of a number. It rounds to nearest even as a float, or wraps as an integer."""
        if not self.is_float:
            return int(value) % (1 << 8 * self.size)
        if self == BF16:
            wide = F32.encode(value)
            return (wide + 0x7FFF + (wide >> 16 & 1)) >> 16
        try:
            return int.from_bytes(struct.pack(_FLOAT_FORMATS[self.name], value), "little")
        except OverflowError:
            return self.encode(math.inf if value > 0 else -math.inf)

    def decode(self, bits: int) -> float:
        """The number that the low bits of `bits` stand for."""
        if self == BF16:
            return F32.decode(bits << 16)
        data = (bits % (1 << 8 * self.size)).to_bytes(self.size, "little")
        if self.is_float:
            return struct.unpack(_FLOAT_FORMATS[self.name], data)[0]
        return int.from_bytes(data, "little", signed=not self.is_unsigned)

    def __str__(self) -> str:
        return self.name


ELEMENTS = {
    element.name: element
    for element in (
        Element("f16", 2, "float16", "half", "DT_FLOAT16", 1),
        Element("bf16", 2, "bfloat16", "bfloat16_t", "DT_BF16", 27),
        Element("f32", 4, "float32", "float", "DT_FLOAT", 0),
        Element("f64", 8, "float64", "double", "DT_DOUBLE", 11),
        Element("f8E5M2", 1, "float8_e5m2", "fp8_e5m2_t", "DT_FLOAT8_E5M2", 35),
        Element("f8E4M3FN", 1, "float8_e4m3fn", "fp8_e4m3fn_t", "DT_FLOAT8_E4M3FN", 36),
        Element("i1", 1, "bool", "bool", "DT_BOOL", 12),
        Element("i8", 1, "int8", "int8_t", "DT_INT8", 2),
        Element("i16", 2, "int16", "int16_t", "DT_INT16", 6),
        Element("i32", 4, "int32", "int32_t", "DT_INT32", 3),
        Element("i64", 8, "int64", "int64_t", "DT_INT64", 9),
        Element("ui8", 1, "uint8", "uint8_t", "DT_UINT8", 4),
        Element("ui16", 2, "uint16", "uint16_t", "DT_UINT16", 7),
        Element("ui32", 4, "uint32", "uint32_t", "DT_UINT32", 8),
        Element("ui64", 8, "uint64", "uint64_t", "DT_UINT64", 10),
    )
}

F16, BF16, F32 = ELEMENTS["f16"], ELEMENTS["bf16"], ELEMENTS["f32"]
I8, I16, I32, I64 = ELEMENTS["i8"], ELEMENTS["i16"], ELEMENTS["i32"], ELEMENTS["i64"]
UI8, UI16, UI32, UI64 = ELEMENTS["ui8"], ELEMENTS["ui16"], ELEMENTS["ui32"], ELEMENTS["ui64"]
I4 = Element("i4", 1, "int8", "int4b_t", "DT_INT4", 29, packed_width=4)
"""The first of two is the low nibble. Only instructions take it: arguments hold it as bytes."""
OPERAND_ELEMENTS = {**ELEMENTS, I4.name: I4}

ACCUMULATORS = {F16: F32, BF16: F32, F32: F32, I8: I32}
"""The types that the cube multiplies, and the type that it sums each in."""
