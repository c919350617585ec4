"""Sizes beyond which input is refused at once."""

MAX_SOURCE_BYTES = 8 << 20
"""Of IR, and of each C++ file."""
MAX_PREPROCESSED_BYTES = 32 << 20
"""Of a C++ file with its headers and macros written out."""
MAX_NESTING = 64
MAX_RANK = 8
MAX_ELEMENTS = 1 << 40
MAX_CONSTANT_BYTES = 512 << 20
"""For all of a module's constants together, which xDSL holds in full."""
MAX_DIGITS = 400
MAX_INTEGER_BITS = 1024
MAX_INLINED_OPS = 20_000
"""In one function on tensors, with its calls written out, and in a PyTorch graph."""
MAX_BLOCKS = 500
"""In one function."""
MAX_CHECKED_OPS = 10_000_000
"""In one checked run, whose log takes up to about 400 bytes for each."""
