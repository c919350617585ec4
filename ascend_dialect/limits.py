"""Sizes beyond which input is refused at once."""

MAX_SOURCE_BYTES = 8 << 20
MAX_NESTING = 64
MAX_RANK = 8
MAX_ELEMENTS = 1 << 40
