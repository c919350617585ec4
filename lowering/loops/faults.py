"""How `loops` IR reports a fault: `func.call @ascend_fault(kind, site, v0, v1, v2, v3)`.

The function is only declared, and must not return. Its attributes hold each site's message and
source position, so a saved file gives the same error as the module that it was printed from.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, get_args

from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.dialects.func import FuncOp

from ascend_dialect.errors import AscendError, InputError, KernelError, Location
from ascend_dialect.interface.signature import from_attribute, to_attribute
from ascend_dialect.ops.shapes import Requirement

FAULT = "ascend_fault"
FAULT_VALUES = 4
SITES = "ascend.sites"
PLACES = "ascend.places"

Kind = Literal["bounds", "index", "input"]
"""`input` is a launch that the sizes of the call make impossible."""
KINDS: tuple[Kind, ...] = get_args(Kind)

_LONGEST_LINE = 1000


class FaultSites:
    """The faults that a module can report, numbered from 0."""

    def __init__(self, declaration: FuncOp | None = None) -> None:
        """`declaration` is that of a module in which some functions are lowered already."""
        sites = [] if declaration is None else _recorded(declaration)
        self._numbers = {site: number for number, site in enumerate(sites)}

    def number(self, message: str, location: Location | None) -> int:
        """`message` has a `{}` for each value that it shows."""
        return self._numbers.setdefault((message, location), len(self._numbers))

    def declaration(self) -> FuncOp:
        function = FuncOp.external(FAULT, [IndexType()] * (2 + FAULT_VALUES), [])
        places = list(dict.fromkeys(place for _, place in self._numbers if place is not None))
        function.attributes[SITES] = to_attribute(
            [[text, places.index(at)] if at else [text] for text, at in self._numbers]
        )
        function.attributes[PLACES] = to_attribute(
            [[_escape(p.file), p.line, p.column, _escape(p.text[:_LONGEST_LINE])] for p in places]
        )
        return function


def _escape(text: str) -> str:
    # Quoted source must not look like an op or an attribute that the lowering left behind.
    escaped = text.encode("unicode_escape").decode()
    return escaped.replace("ascend.", r"ascend\x2e").replace("#", r"\x23")


def _unescape(text: str) -> str:
    return text.encode().decode("unicode_escape")


def _recorded(declaration: FuncOp) -> list[tuple[str, Location | None]]:
    """Nothing, if the attributes were damaged: the fault is then reported by its number."""
    try:
        places = [
            Location(_unescape(file), int(line), int(column), _unescape(text))
            for file, line, column, text in from_attribute(declaration.attributes[PLACES])
        ]
        sites = from_attribute(declaration.attributes[SITES])
        return [(str(text), places[int(at[0])] if at else None) for text, *at in sites]
    except (LookupError, ValueError, TypeError, AttributeError, DeprecationWarning):
        return []


def fault_declaration(module: ModuleOp) -> FuncOp | None:
    functions = (op for op in module.ops if isinstance(op, FuncOp))
    return next((function for function in functions if function.sym_name.data == FAULT), None)


def fault_error(module: ModuleOp, arguments: Sequence[int]) -> AscendError:
    """The error for a call of `@ascend_fault` with these arguments."""
    number, site, *values = (*map(int, arguments), 0, 0)
    declaration = fault_declaration(module)
    sites = [] if declaration is None else _recorded(declaration)
    text, location = sites[site] if 0 <= site < len(sites) else (f"fault at site {site}", None)
    message = Requirement(0, text.replace("{u}", "{}")).describe(_signs_applied(text, values))
    kind = KINDS[number] if 0 <= number < len(KINDS) else "bounds"
    return (
        InputError(message, location) if kind == "input" else KernelError(kind, message, location)
    )


def _signs_applied(text: str, values: Sequence[int]) -> tuple[int, ...]:
    """A value that is shown as `{u}` is unsigned."""
    is_unsigned = [part.startswith("u}") for part in text.split("{")[1:]]
    return tuple(value % (1 << 64) if flag else value for value, flag in zip(values, is_unsigned))
