"""The headers that are written from the dialect's own tables."""

from __future__ import annotations

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.hardware.chips import EVENTS
from ascend_dialect.hardware.functions import FUNCTIONS, Function
from ascend_dialect.ops.instructions.vector import vector_op

_C_INTEGERS = {f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_C_TYPES = {"half", "bfloat16_t", "float", "double", "bool", *_C_INTEGERS}
"""Those that `ascendc/builtins.h` declares."""


def generated_headers() -> dict[str, str]:
    """The text of each, by its name under `generated/`."""
    vector_calls = "\n".join(map(_count_form, FUNCTIONS.values()))
    return {
        "elements.h": _header("ascendc/builtins.h", "AscendC::sim", _elements()),
        "events.h": _header("ascendc/builtins.h", "AscendC", _events()),
        "vector_calls.h": _header("ascendc/tensor.h", "AscendC", vector_calls),
    }


def _header(included: str, namespace: str, body: str) -> str:
    return f'#pragma once\n\n#include "{included}"\n\nnamespace {namespace} {{\n\n{body}\n}}\n'


def _elements() -> str:
    lines = ["template <typename T> inline constexpr const char* elementName = nullptr;"]
    lines += [
        f'template <> inline constexpr const char* elementName<{each.c_type}> = "{each.name}";'
        for each in ELEMENTS.values()
        if each.c_type in _C_TYPES
    ]
    return "\n".join(lines) + "\n"


def _events() -> str:
    names = sorted({f"{a.name}_{b.name}" for pairs in EVENTS.values() for a, b in pairs})
    quoted = ", ".join(f'"{name}"' for name in names)
    return (
        f"enum class HardEvent : uint8_t {{ {', '.join(names)}, MAX }};\n\n"
        f"namespace sim {{ inline constexpr const char* eventNames[] = {{{quoted}}}; }}\n"
    )


def _count_form(row: Function) -> str:
    """The op's verifier judges the types, and says more than a failed deduction would."""
    op = vector_op(row)
    parameters = ["const LocalTensor<T>& dst"]
    parameters += [f"const LocalTensor<U>& {role}" for role in op.BUFFERS[1:]]
    fields = ['{"count", count}']
    if "scalar" in row.parameters:
        parameters.append("sim::Exactly<U> scalar")
        fields.append('{"scalar", scalar}')
    name, buffers = op.name.removeprefix("ascend."), ", ".join(op.BUFFERS)
    return (
        "template <typename T, typename U>\n"
        f"void {row.ascendc}({', '.join(parameters)}, int32_t count) {{\n"
        f'    sim::Issue("{name}", {{{buffers}}}, {{{", ".join(fields)}}});\n'
        "}\n"
    )
