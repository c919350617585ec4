"""The timing model: how long instruction-level IR would take on the chip, and why.

`walker`, `host`, `kernel` and `simt` turn the IR into `steps`; `costs` and `memory` price them;
`pipes` plays them out. `report`, `trace` and `plot` show the result. See docs/timing.md.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp

from ascend_dialect.runtime.timing.host import instructions_of, walk_call
from ascend_dialect.runtime.timing.launches import time_launches
from ascend_dialect.runtime.timing.report import Profile

__all__ = ["Profile", "profile"]


def profile(
    module: ModuleOp,
    name: str,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    chip: str | None = None,
    cores: int | None = None,
) -> Profile:
    """Model one call of the function `name`. No tensor data is needed.

    A module at an earlier stage than `instructions` is lowered first, with `chip` and `cores`.
    `shapes` gives, by name, the shapes of the arguments that have a `?`.
    """
    program = instructions_of(module, chip, cores)
    signature = program.signature(name)
    walks = walk_call(program, name, signature.bind(signature.complete(shapes or {})))
    return Profile(name, program.chip, time_launches(walks, program.chip))
