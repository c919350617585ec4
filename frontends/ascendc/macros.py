"""The `DTYPE_`, `ORIG_DTYPE_` and `FORMAT_` macros of a kernel's tensors."""

from __future__ import annotations

from collections.abc import Mapping

from ascend_dialect.core.elements import ELEMENTS, I4, Element
from ascend_dialect.core.layout import FRACTAL_ROWS, ND, Layout, Order

ELEMENT_CODES = {element.cann_code: element for element in ELEMENTS.values()}
FORMATS = {
    "FORMAT_NCHW": 0,
    "FORMAT_NHWC": 1,
    "FORMAT_ND": 2,
    "FORMAT_NC1HWC0": 3,
    "FORMAT_FRACTAL_Z": 4,
    "FORMAT_FRACTAL_ZZ": 28,
    "FORMAT_FRACTAL_NZ": 29,
    "FORMAT_FRACTAL_NZ_C0_16": 50,
    "FORMAT_FRACTAL_NZ_C0_32": 51,
    "FORMAT_FRACTAL_NZ_C0_8": 54,
}
_FORMAT_NAMES = {code: name for name, code in FORMATS.items()}
_TYPES = {element.cann_name: element.cann_code for element in (*ELEMENTS.values(), I4)}
_BY_C_TYPE = {element.c_type: element for element in (*ELEMENTS.values(), I4)}


def layout_for(format: int, element: Element) -> Layout:
    """An array in any other format than NZ or ZZ is taken as it is."""
    name, _, columns = _FORMAT_NAMES.get(format, "").removeprefix("FORMAT_").partition("_C0_")
    if name not in ("FRACTAL_NZ", "FRACTAL_ZZ"):
        return ND
    return Layout.of(Order.named(name), element, (FRACTAL_ROWS, int(columns)) if columns else None)


def tensor_macros(name: str, element: Element, format: int) -> dict[str, object]:
    suffix = name.upper()
    return {
        f"DTYPE_{suffix}": element.c_type,
        f"ORIG_DTYPE_{suffix}": element.cann_name,
        f"FORMAT_{suffix}": _FORMAT_NAMES.get(format, format),
    }


def with_implied_macros(defines: Mapping[str, object]) -> dict[str, object]:
    """`DTYPE_X` implies the other two, and any of them the constants that they are compared with.

    `#if` would take a missing macro for 0, which is also `DT_FLOAT`.
    """
    implied: dict[str, object] = {}
    for name, value in defines.items():
        if name.startswith(("DTYPE_", "ORIG_DTYPE_", "FORMAT_")):
            implied |= _TYPES | FORMATS
        if name.startswith("DTYPE_") and (element := _BY_C_TYPE.get(str(value))):
            implied |= tensor_macros(name.removeprefix("DTYPE_"), element, FORMATS["FORMAT_ND"])
    return implied | dict(defines)
