"""Remembering that a module is valid for as long as nobody edits it.

A module is verified when it is parsed, and would be again by `lower` and by each engine. Listing
what it holds takes a small part of that time.
"""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp

_VERIFIED = "_verified_contents"
"""Kept on the module: its ops refer to it, so a weak dictionary would never let it go."""


def mark_valid(module: ModuleOp) -> None:
    vars(module)[_VERIFIED] = _contents(module)


def is_marked_valid(module: ModuleOp) -> bool:
    return _VERIFIED in vars(module) and vars(module)[_VERIFIED] == _contents(module)


def _contents(module: ModuleOp) -> list[object]:
    """All that a verifier can see. The names of arguments count, as they may give roles."""
    items: list[object] = []
    for op in module.walk():
        items += op, type(op), op.parent, op.results, op.result_types
        items += dict(op.properties), dict(op.attributes)
        items += op.operands
        items += op.successors
        for region in op.regions:
            items.append(region)
            for block in region.blocks:
                items += block, [(value, value.type, value.name_hint) for value in block.args]
    return items
