"""Saying which values of a model the host computes."""

from __future__ import annotations

from dataclasses import dataclass

from ascend_dialect.errors import format_bytes
from ascend_dialect.frontends.pytorch.builder import ELEMENT_OF
from ascend_dialect.frontends.pytorch.graph import Node, Place, reachable
from ascend_dialect.frontends.pytorch.programs import Program
from ascend_dialect.frontends.pytorch.sizes import count
from ascend_dialect.frontends.pytorch.translation import ENTRY
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.interface.signature import evaluate, spell_shape

_WHEN = {
    Place.WEIGHTS: "once",
    Place.SIZES: "when sizes change",
    Place.INPUTS: "in each call",
}


@dataclass(frozen=True)
class HostValue:
    """A value that PyTorch computes on the host."""

    name: str
    """That of the function's argument, if it is one."""
    role: str
    """`argument`, `result`, or `check`: that a mask has the form that the kernels assume."""
    type: str
    when: str
    """`once`, `when sizes change` or `in each call`."""
    ops: tuple[str, ...]
    """All that lead to it."""


def host_values(program: Program) -> list[HostValue]:
    found = [
        *((name, "argument", node) for name, node in program.translation.arguments.items()),
        *((node.name, "result", node) for node in program.returned),
        *((node.name, "check", node) for node in program.graph.assumptions),
    ]
    return [
        HostValue(name, role, _type_of(node), _WHEN[node.place], _ops_before(node))
        for name, role, node in found
        if node.op
    ]


def _type_of(node: Node) -> str:
    if node.type is None:
        return "a Python value"
    element = ELEMENT_OF.get(node.dtype, node.dtype)
    return f"{spell_shape(node.shape)}x{element}" if node.shape else str(element)


def _ops_before(node: Node) -> tuple[str, ...]:
    return tuple(sorted({each.op for each in reachable([node]) if each.op}))


def report(program: Program, chip: Chip) -> str:
    given = {name: node for name, node in program.translation.arguments.items() if not node.op}
    weights = [node for node in given.values() if node.place is Place.WEIGHTS]
    size = sum(evaluate(count(x.shape), {}) * x.dtype.itemsize for x in weights)
    rows = [("input", f"{name}: {_type_of(x)}") for name, x in given.items() if x not in weights]
    rows.append(("weights", f"{len(weights)} used where they lie, {format_bytes(size)}"))
    alike: dict[tuple[str, str, str, tuple[str, ...]], list[str]] = {}
    for value in host_values(program):
        alike.setdefault((value.role, value.type, value.when, value.ops), []).append(value.name)
    for (role, type, when, ops), (name, *others) in alike.items():
        names = f"{name} and {len(others)} more" if others else name
        what = f"the form of the mask {names}" if role == "check" else f"{names}: {type}"
        rows.append(("host", f"{what}, {when}, by {', '.join(ops)}"))
    rows.extend(("result", _type_of(node)) for node in program.translation.results)
    lines = (f"  {label:<8} {text}" for label, text in rows)
    return "\n".join([f"@{ENTRY} for {chip.name}", *lines])
