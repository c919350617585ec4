"""What a placement of buffers in UB costs in bank conflicts, so that the planner can stagger them.

Each vector instruction counts once, at its largest sizes and its first offsets, and more if it is
in loops. `hardware/banks.py` has the rules.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from xdsl.ir import SSAValue

from ascend_dialect.core.index import Index, lower_bound, upper_bound
from ascend_dialect.hardware.banks import cycles_per_repeat
from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sweeps import Run, is_vector_work, runs_of
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.passes.analysis.numbering import KernelNumbering

_ASSUMED_TRIPS = 4
_SAMPLES = 2
_COPIES_COMPARED = 2


class _Use(NamedTuple):
    """Some repeats of an instruction, with the buffer and the byte offset of each operand."""

    run: Run
    roots: tuple[SSAValue, ...]
    offsets: tuple[int, ...]


class BankCosts:
    def __init__(self, numbering: KernelNumbering) -> None:
        self._numbering, self._family = numbering, numbering.chip.family
        self._uses: Counter[_Use] = Counter()
        self.least = 0.0
        """The cycles of the kernel's vector instructions if none has a conflict."""
        for op, loops in numbering.loops.items():
            if isinstance(op, Instruction) and is_vector_work(op):
                weight = _ASSUMED_TRIPS ** len(loops)
                self.least += weight * self._family.timing.vector_start_cycles
                for use in self._uses_of(op):
                    self.least += weight * use.run.times * use.run.repeats * use.run.least_cycles
                    if len(set(use.roots)) > 1:
                        self._uses[use] += weight

    def _uses_of(self, op: Instruction) -> Iterator[_Use]:
        tracer, chip = self._numbering.tracer, self._numbering.chip
        places = [tracer.place(buffer) for buffer in op.buffers]
        offsets = tuple(
            max(0, lower_bound(place.byte_offset + tracer.trace(offset) * element.size))
            for place, offset, element in zip(places, op.offsets, op.elements)
        )

        def largest(name: str, value: Index) -> int:
            if isinstance(value, int):
                return value
            field = op.field(name)
            if field.is_word:
                return field.default or 0
            fitting = chip.capacity(Space.UB) // max(x.size for x in op.lane_elements)
            return min(upper_bound(value), op.field_range(field, chip)[1], fitting)

        values = {name: largest(name, value) for name, value in tracer.fields(op).items()}
        for run in runs_of(op, values, chip):
            yield _Use(run, tuple(place.root for place in places), offsets)

    def lost(self, addresses: Mapping[SSAValue, int], only: SSAValue | None = None) -> float:
        """The cycles lost among the buffers that have an address, or by the users of `only`."""
        return sum(
            weight * self._lost(use, addresses, copy) / _COPIES_COMPARED
            for use, weight in self._uses.items()
            if only is None or only in use.roots
            for copy in range(_COPIES_COMPARED)
        )

    def _lost(self, use: _Use, addresses: Mapping[SSAValue, int], copy: int) -> float:
        def start(root: SSAValue, offset: int) -> int:
            if root not in addresses:
                return 0
            alloc = root.owner
            assert isinstance(alloc, AllocOp)
            return addresses[root] + copy % alloc.copy_count * alloc.copy_bytes + offset

        run, starts = use.run, tuple(map(start, use.roots, use.offsets))
        sweeps = tuple(sweep for sweep in run.sweeps if use.roots[sweep.buffer] in addresses)
        each = cycles_per_repeat(
            self._family.banks, sweeps, starts, run.repeats, run.least_cycles, _SAMPLES
        )
        return run.times * run.repeats * (each - run.least_cycles)
