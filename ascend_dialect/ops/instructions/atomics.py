"""Atomic writes to GM, as modes of the instructions that copy there.

In Ascend C the mode is state of the core, from SetAtomicAdd until DisableDmaAtomic. Here each copy
carries its own, so that an op means the same wherever it stands.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ascend_dialect.core.elements import BF16, F16, F32, I8, I16, I32, Element
from ascend_dialect.hardware.chips import Space
from ascend_dialect.hardware.functions import ADD, COPY, MAX, MIN, Function, L
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.steps import Step

ATOMIC_MODES = {f"atomic_{function.name}": function for function in (ADD, MAX, MIN)}
ATOMIC_TYPES = (I8, I16, I32, F16, BF16, F32)


@dataclass(frozen=True, eq=False)
class Update(Function):
    """`combine(dst, incoming(sources))`. What comes in is first rounded to the type of `dst`."""

    combine: Function = ADD
    incoming: Function = COPY

    def compute(self, operands: Sequence[L], result: Element) -> L:
        old, *sources = operands
        return self.combine.compute([old, self.incoming.compute(sources, result)], result)


def atomic_function(op: Instruction) -> Function | None:
    return next((ATOMIC_MODES[mode] for mode in op.modes if mode in ATOMIC_MODES), None)


def atomic_kind(op: Instruction) -> str:
    """Such as "atomic add of f32", or "" for a plain op. Writes of one kind need no order."""
    function = atomic_function(op)
    return "" if function is None else f"atomic {function.name} of {op.elements[0]}"


def verify_atomic(op: Instruction) -> None:
    modes = [mode for mode in op.modes if mode in ATOMIC_MODES]
    require(len(modes) <= 1, f"choose one of {' and '.join(modes)}")
    for mode in modes:
        space = op.spaces[0]
        require(space is Space.GM, f"{mode} is for writes to GM, but dst is in {space.name}")
        require_element(op.buffers[0], f"with {mode}, dst", ATOMIC_TYPES)


def atomically(op: Instruction, steps: list[Step]) -> list[Step]:
    """`steps`, made to combine their results with what GM holds if `op` has an atomic mode."""
    if (combine := atomic_function(op)) is None:
        return steps
    return [_combining(step, combine) for step in steps]


def _combining(step: Step, combine: Function) -> Step:
    update = Update(
        combine.name, "", combine.formula, combine.meaning, combine=combine, incoming=step.function
    )
    return replace(step, sources=(step.target, *step.sources), function=update, is_atomic=True)
