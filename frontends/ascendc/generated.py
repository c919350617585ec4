"""The headers that are written from the dialect's own tables."""

from __future__ import annotations

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.hardware.chips import EVENTS
from ascend_dialect.hardware.functions import FUNCTIONS, Function
from ascend_dialect.hardware.quantisation import CONVERSIONS
from ascend_dialect.ops.instructions.vector import vector_op

_C_INTEGERS = {f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_C_TYPES = {"half", "bfloat16_t", "float", "double", "bool", *_C_INTEGERS}
"""Those that `ascendc/builtins.h` declares."""
NAMED_ELEMENTS = {name: each for name, each in ELEMENTS.items() if each.c_type in _C_TYPES}
"""Those that a header can name in a request."""
_BITWISE = ("and", "or")


def generated_headers() -> dict[str, str]:
    """The text of each, by its name under `generated/`."""
    vector_calls = "\n".join(map(_vector_calls, FUNCTIONS.values()))
    return {
        "elements.h": _header("ascendc/builtins.h", "AscendC::sim", _elements()),
        "conversions.h": _header("ascendc/builtins.h", "AscendC", _conversions()),
        "events.h": _header("ascendc/builtins.h", "AscendC", _events()),
        "vector_calls.h": _header("ascendc/vector.h", "AscendC", vector_calls),
    }


def _header(included: str, namespace: str, body: str) -> str:
    return f'#pragma once\n\n#include "{included}"\n\nnamespace {namespace} {{\n\n{body}\n}}\n'


def _elements() -> str:
    lines = ["template <typename T> inline constexpr const char* elementName = nullptr;"]
    lines += [
        f'template <> inline constexpr const char* elementName<{each.c_type}> = "{each.name}";'
        for each in NAMED_ELEMENTS.values()
    ]
    return "\n".join(lines) + "\n"


def _conversions() -> str:
    rows = "".join(
        f'    {{"{name}", {int(each.is_scaled and not each.is_per_column)}, '
        f"{int(each.is_per_column)}}},\n"
        for name, each in CONVERSIONS.items()
    )
    return (
        f"enum QuantMode_t {{ NoQuant, {', '.join(CONVERSIONS)} }};\n\n"
        "namespace sim {\n"
        "struct Conversion { const char* mode; bool hasOneScale; bool isPerColumn; };\n"
        f"inline constexpr Conversion conversions[] = {{\n    {{nullptr, 0, 0}},\n{rows}}};\n"
        "}\n"
    )


def _events() -> str:
    names = sorted({f"{a.name}_{b.name}" for pairs in EVENTS.values() for a, b in pairs})
    quoted = ", ".join(f'"{name}"' for name in names)
    return (
        f"enum class HardEvent : uint8_t {{ {', '.join(names)}, MAX }};\n\n"
        f"namespace sim {{ inline constexpr const char* eventNames[] = {{{quoted}}}; }}\n"
    )


def _vector_calls(row: Function) -> str:
    """The form with a count, and the one with a mask of either kind."""
    roles = vector_op(row).BUFFERS
    strides = "BinaryRepeatParams" if "rhs" in roles else "UnaryRepeatParams"
    masked = ["sim::Mask mask", "uint8_t repeat", f"const {strides}& params"]
    masked += [f"bool {mode}En = false" for mode in row.variants]
    switches = "".join(f'.Mode("{mode}", {mode}En)' for mode in row.variants)
    forms = [
        (["int32_t count"], "sim::Counted<isSetMask, T>(count)", ""),
        (masked, "sim::Masked<isSetMask, T, U>(mask, repeat)", f".Strides(params){switches}"),
    ]
    # U is deduced apart from T even where the two must agree, as the op's verifier says more than
    # a failed deduction would. A call may also name the type S of its scalar.
    templates = ["typename T, bool isSetMask = true, typename U"]
    if row.mixed:
        templates = ["typename T, typename U, bool isSetMask = true"]
    elif {"scalar", "shift"} & set(row.parameters):
        templates.append("typename T, typename S, bool isSetMask = true, typename U")
    return "\n".join(_overload(row, template, *form) for template in templates for form in forms)


def _overload(row: Function, template: str, trailing: list[str], lanes: str, settings: str) -> str:
    op = vector_op(row)
    parameters = ["const LocalTensor<T>& dst"]
    parameters += [f"const LocalTensor<U>& {role}" for role in op.BUFFERS[1:]]
    for name in row.parameters:
        if name in ("scalar", "shift"):
            parameters.append(f"sim::Exactly<U> {name}")
            settings += f'.Set("{name}", {name})'
        elif name == "scale":
            settings += '.Set("scale", sim::deqScale.toHalf)'
    if "saturate" in op.MODES:
        settings += ".template Saturating<T>()"
    lines = [f"template <{template}>", f"void {row.ascendc}({', '.join(parameters + trailing)}) {{"]
    if row.name in _BITWISE:
        shorts = [f"{role}.template ReinterpretCast<uint16_t>()" for role in op.BUFFERS]
        rest = [parameter.split()[-1] for parameter in trailing]
        lines += [
            "    if (sim::IsTakenAsShorts<T>()) {",
            f"        return {row.ascendc}<uint16_t, isSetMask>({', '.join(shorts + rest)});",
            "    }",
        ]
    name, buffers = op.name.removeprefix("ascend."), ", ".join(op.BUFFERS)
    lines += [f'    sim::VectorCall("{name}", {lanes}){settings}.Issue({{{buffers}}});', "}", ""]
    return "\n".join(lines)
