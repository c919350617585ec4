"""Which of a kernel's buffers are not plain tensors, and so need not be written all through."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ascend_dialect.core.layout import Layout
from ascend_dialect.frontends.ascendc.kernels import Kernel
from ascend_dialect.hardware.abi import SHAPE_OUT_WORDS

WORKSPACE = re.compile(r"(?i).*work_?space.*")
SHAPE_OUT = re.compile(r"(?i)shape_?out\w*")
SHAPE_OUT_BYTES = 8 * SHAPE_OUT_WORDS

Storage = tuple[tuple[int, ...], Layout]


@dataclass(frozen=True)
class Roles:
    """By the names of the kernel's parameters."""

    workspaces: Collection[str] = ()
    shape_out: str | None = None
    data_dependent: Sequence[str] = ()
    """The outputs whose shapes the kernel writes to `shape_out`, in its order."""
    tensors: Mapping[str, Storage] = field(default_factory=dict[str, Storage])
    """The logical shape and the layout of each output of an operator."""

    @staticmethod
    def by_name(kernel: Kernel, sizes: Mapping[str, int]) -> Roles:
        """For a kernel alone. `shape_out` has the shapes of the buffers just before it."""
        names = [each.name for each in kernel.parameters if each.is_pointer]
        workspaces = list(filter(WORKSPACE.fullmatch, names))
        shape_out = next(filter(SHAPE_OUT.fullmatch, sizes), None)
        if shape_out not in names:
            return Roles(workspaces)
        end = names.index(shape_out)
        start = max(0, end - sizes[shape_out] // SHAPE_OUT_BYTES)
        return Roles(workspaces, shape_out, names[start:end])
