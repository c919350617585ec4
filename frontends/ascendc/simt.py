"""SIMT: which files have it, and the threads of a launch."""

from __future__ import annotations

import re

from ascend_dialect.errors import CompileError, InputError
from ascend_dialect.frontends.ascendc.diagnostics import unsupported
from ascend_dialect.hardware.chips import CHIPS, Chip

HEADER = "simt_api/asc_simt.h"
"""The vendor's compiler declares `threadIdx` and the like with no header. Here this one does."""
_SIMT = re.compile(
    r"\b(?:threadIdx|blockIdx|blockDim|gridDim)\s*\.\s*[xyz]\b"
    r"|\b(?:__launch_bounds__|__simt_vf__|asc_vf_call|dim3)\b"
)


def has_simt(code: str) -> bool:
    return _SIMT.search(code) is not None


def require_threads(chip: Chip, threads: int) -> None:
    if not chip.family.has_simt:
        name = next(each.name for each in CHIPS.values() if each.family.has_simt)
        note = f"choose a chip that has it, as with --chip {name}"
        raise CompileError(f"the {chip.name} has no SIMT", notes=[note])
    if not 1 <= threads <= chip.family.max_threads:
        most = chip.family.max_threads
        raise InputError(f"a block cannot have {threads} threads; it has from 1 to {most}")


def mixed_with_simd() -> CompileError:
    return unsupported("a kernel that does anything in GM or on chip beside one SIMT call", None)
