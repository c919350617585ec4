"""Small functions that a file defines for itself, if it uses them."""

from __future__ import annotations

from ascend_dialect.lowering.ascendc.cpp import Code, Source, call

DEVICE, THREAD, HOST = "__aicore__ inline", "__simt_callee__ inline", "static"
"""What comes before a function that a core, a vector core's SIMT thread or the host runs."""

_PAIR = "(int64_t x, int64_t y)"
_DEFINITIONS = {
    "Min": f"@ int64_t Min{_PAIR} {{ return x < y ? x : y; }}",
    "Max": f"@ int64_t Max{_PAIR} {{ return x > y ? x : y; }}",
    "FloorDiv": f"@ int64_t FloorDiv{_PAIR} {{ return x / y - (x % y != 0 && (x ^ y) < 0); }}",
    "FloorMod": f"@ int64_t FloorMod{_PAIR} {{ return x - FloorDiv(x, y) * y; }}",
    "DivUp": f"@ int64_t DivUp{_PAIR} {{ return x / y + (x % y != 0 && (x ^ y) >= 0); }}",
    "FromBits": """
template <typename To, typename From>
@ To FromBits(From value)
{
    union { From from; To to; } both = {value};
    return both.to;
}""",
    "WidenBf16": """
@ float WidenBf16(bfloat16_t x)
{
    return FromBits<float>(static_cast<uint32_t>(FromBits<uint16_t>(x)) << 16);
}""",
    "RoundToBf16": """
@ bfloat16_t RoundToBf16(float x)
{
    const uint32_t bits = x == x ? FromBits<uint32_t>(x) : 0x7fc00000;
    return FromBits<bfloat16_t>(static_cast<uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16));
}""",
    "Minimum": """
// NaN if either is, and -0 is below +0.
@ float Minimum(float x, float y)
{
    return x != x || x < y || (x == y && FromBits<int32_t>(x) < 0) ? x : y;
}""",
    "Maximum": "@ float Maximum(float x, float y) { return -Minimum(-x, -y); }",
}
"""Each comes after those that it calls."""


class Helpers:
    def __init__(self, qualifier: str) -> None:
        self.qualifier = qualifier
        self._used: set[str] = set()

    def call(self, function: str, *arguments: Code) -> Code:
        self._use(function.partition("<")[0])
        return call(function, *arguments)

    def _use(self, name: str) -> None:
        self._used.add(name)
        for other in _DEFINITIONS.keys() - self._used:
            if any(f"{other}{bracket}" in _DEFINITIONS[name] for bracket in "(<"):
                self._use(other)

    def define(self, out: Source) -> None:
        for name, definition in _DEFINITIONS.items():
            if name in self._used:
                if "\n" in definition:
                    out.blank()
                out.verbatim(definition.replace("@", self.qualifier))
        out.blank()
