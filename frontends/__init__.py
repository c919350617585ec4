"""Ways in for programs that are not IR.

Each name is imported when it is first used, since each needs an extra of its own.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_dialect.frontends.ascendc.child import ProgramError
    from ascend_dialect.frontends.ascendc.projects.project import AscendCProject
    from ascend_dialect.frontends.ascendc.source import AscendC
    from ascend_dialect.frontends.pytorch import from_torch

__all__ = ["AscendC", "AscendCProject", "ProgramError", "from_torch"]

_HOMES = {
    "AscendC": "ascendc.source",
    "AscendCProject": "ascendc.projects.project",
    "ProgramError": "ascendc.child",
    "from_torch": "pytorch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
