"""`@ascend_dot4`, the dot product of unsigned and signed bytes, in the CPU's own instructions."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import func

from ascend_dialect.interface.loops_stage import dot_function
from ascend_dialect.runtime.native.cpu import Cpu
from ascend_dialect.runtime.native.writer import I8, I16, Value, Writer

_IN_PAIRS = "x86.avx2.pmadd.wd"
_INTRINSICS = (
    ("avx512vnni", 16, "x86.avx512.vpdpbusd.512"),
    ("avxvnni", 8, "x86.avx512.vpdpbusd.256"),
    ("i8mm", 4, "aarch64.neon.usdot"),
    ("avx2", 8, _IN_PAIRS),
)
"""Each with the feature that it needs and its lanes, the best first."""


def dot_product(
    w: Writer, function: func.FuncOp, parameters: Sequence[Value], cpu: Cpu
) -> Value | None:
    """The result of `function`, if its body is exactly that of `dot_function` and the CPU helps."""
    lanes = parameters[0].type.lanes if parameters else 0
    options = (name for feature, n, name in _INTRINSICS if feature in cpu.features and n == lanes)
    intrinsic = next(options, None)
    if intrinsic is None or not function.body.is_structurally_equivalent(dot_function(lanes).body):
        return None
    total, *factors = parameters
    type = I16.with_lanes(2 * lanes) if intrinsic == _IN_PAIRS else I8.with_lanes(4 * lanes)
    x, y = (w.emit(type, f"bitcast {factor} to {type}") for factor in factors)
    if intrinsic != _IN_PAIRS:
        return w.intrinsic(intrinsic, total.type, total, x, y)
    # The form that takes bytes saturates, so the even and the odd bytes are widened in turn.
    even = w.binary("and", x, 0xFF), w.binary("ashr", w.binary("shl", y, 8), 8)
    odd = w.binary("lshr", x, 8), w.binary("ashr", y, 8)
    for pair in (even, odd):
        total = w.binary("add", total, w.intrinsic(intrinsic, total.type, *pair))
    return total
