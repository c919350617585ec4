"""Values of one or four bits, packed into bytes with the first in the lowest bits.

Both engines work on such values as one sign-extended byte each, so a bit becomes a condition. The
bytes that come of one packed byte are held as one wider integer:

    packed    0x7F        the nibbles -1 and 7
    spread    0x07FF      the bytes -1 and 7
"""

from __future__ import annotations

from functools import reduce
from typing import TypeVar

from ascend_dialect.core.elements import ELEMENTS, I8, Element
from ascend_dialect.core.lanes import Lanes

L = TypeVar("L", bound=Lanes)


def spread_type(width: int) -> Element:
    """It has a byte for each value of `width` bits in one packed byte."""
    return ELEMENTS[f"i{8 * (8 // width)}"]


def _either(x: L, y: L) -> L:
    return x | y


def spread(packed: L, width: int) -> L:
    wide = packed.to(spread_type(width))
    top = wide.element.width - width
    values = ((wide << top - n * width) >> top for n in range(8 // width))
    return reduce(_either, ((value & 0xFF) << 8 * n for n, value in enumerate(values)))


def pack(wide: L, width: int) -> L:
    values = ((wide >> 8 * n) & (1 << width) - 1 for n in range(8 // width))
    return reduce(_either, (value << n * width for n, value in enumerate(values))).to(I8)
