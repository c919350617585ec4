"""The one way to run a hardware op: prepare it once, then call it with each execution's values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.errors import CompileError, InputError, unknown_name
from ascend_dialect.hardware.chips import Chip, CoreKind, Space
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.base import Mixed
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.gathers import IndirectInstruction
from ascend_dialect.ops.instructions.scalar import CleanCacheOp, ScalarAccess
from ascend_dialect.ops.instructions.sync import (
    CrossCoreOp,
    FlagOp,
    NumberedFlag,
    PipeBarrierOp,
    SetFlagOp,
    SyncAllOp,
)
from ascend_dialect.reader.kernel_rules import verify_on_core
from ascend_dialect.runtime.data.arrays import dtype_of
from ascend_dialect.runtime.engine import as_integer
from ascend_dialect.runtime.interpreter.checks.events import Indices
from ascend_dialect.runtime.interpreter.machine import Core
from ascend_dialect.runtime.interpreter.memory import Buffer
from ascend_dialect.runtime.interpreter.ops.cross_core import PreparedCrossCore
from ascend_dialect.runtime.interpreter.ops.flags import (
    PreparedBarrier,
    PreparedFlag,
)
from ascend_dialect.runtime.interpreter.ops.indirect import PreparedIndirect
from ascend_dialect.runtime.interpreter.ops.instructions import PreparedInstruction
from ascend_dialect.runtime.interpreter.ops.scalars import PreparedClean, PreparedScalar
from ascend_dialect.runtime.interpreter.ops.threads import PreparedThreadAccess, ThreadAccess
from ascend_dialect.runtime.interpreter.recording import Issued

HardwareOp: TypeAlias = Instruction | NumberedFlag | PipeBarrierOp | SyncAllOp
Runner: TypeAlias = Callable[[Core, Indices, Sequence[Buffer], Sequence[int], tuple[Any, ...]], Any]


class PreparedOp:
    """An instruction, flag or barrier, with all the work that its executions share already done.

    `run(core, indices, buffers, offsets, fields)` executes it, and returns the value that it read
    if it has a result. The last four are tuples, with the fields in the order of `self.fields`.
    `run` trusts their lengths and types, and that `verify_on` would pass. Calling the object
    itself checks all that first.
    """

    def __init__(
        self, op: HardwareOp, chip: Chip, *, check: bool, record: bool, in_order: bool = False
    ) -> None:
        self.op = op
        self._verified: set[tuple[KernelKind, CoreKind]] = set()
        self.spaces: Sequence[Space] = ()
        self.offsets: Sequence[Mixed] = ()
        self.fields: dict[str, Mixed] = {"id": op.id} if isinstance(op, NumberedFlag) else {}
        if isinstance(op, Instruction):
            self.spaces, self.offsets, self.fields = op.spaces, op.offsets, op.fields
        runner = (
            _runner(op, chip, in_order)
            if check or isinstance(op, Instruction | CrossCoreOp)
            else _skip
        )
        self.run: Runner = _recorded(op, runner) if record else runner

    @property
    def does_nothing(self) -> bool:
        """Program order is a legal schedule, so a core's flags matter only to checks and timing."""
        return self.run is _skip

    def verify_on(self, core: Core) -> None:
        """Raise unless this kind of core, in this kind of kernel, has the op's pipe or event."""
        unit = CoreKind.CUBE if core.place.kind == "cube" else CoreKind.VECTOR
        if (core.grid.kind, unit) not in self._verified:
            try:
                verify_on_core(self.op, core.grid.kind, unit)
            except VerifyException as error:
                name = core.place.speller.op_name(self.op)
                raise CompileError(f"{name}: {error}", self.op) from None
            self._verified.add((core.grid.kind, unit))

    def __call__(
        self,
        core: Core,
        *buffers: Buffer,
        offsets: Sequence[int] | None = None,
        indices: Indices = (),
        **fields: Any,
    ) -> Any:
        """Execute the op. Offsets and fields that are left out keep the op's own literals."""
        if core.has_ended:
            raise self._misuse(f"the block of {core.place} has ended")
        if core.is_waiting:
            raise core.counters.deadlock(core)
        self.verify_on(core)
        spaces = [buffer.memories[0].space for buffer in buffers]
        if spaces != list(self.spaces):
            expected, given = (", ".join(s.name for s in each) for each in (self.spaces, spaces))
            raise self._misuse(f"expected buffers in ({expected}), but got ({given})")
        for buffer, space in zip(buffers, spaces):
            if space is not Space.GM and not core.on_chip.holds(buffer):
                raise self._misuse(f"{buffer.root.name} is a buffer of another block")
        given = self.offsets if offsets is None else offsets
        if len(given) != len(buffers) or any(isinstance(each, SSAValue) for each in given):
            raise self._misuse(f"expected {len(buffers)} offsets, one for each buffer")
        starts = tuple(as_integer(offset, "an offset") for offset in given)
        for name in fields.keys() - self.fields.keys():
            raise self._misuse(unknown_name("field", name, self.fields))
        values = {name: n for name, n in self.fields.items() if isinstance(n, int)} | fields
        if missing := [name for name in self.fields if name not in values]:
            raise self._misuse(f"no value is given for {', '.join(missing)}")
        ordered = tuple(self._value(name, values[name]) for name in self.fields)
        return self.run(core, indices, buffers, starts, ordered)

    def _value(self, name: str, value: Any) -> Any:
        """An integer stands for an element's bits. A float is rounded to the element's type."""
        op = self.op
        is_float = isinstance(value, float | np.generic) and not isinstance(value, np.integer)
        if (
            is_float
            and isinstance(op, Instruction)
            and name not in op.integer_fields
            and op.elements[0].is_float
        ):
            return dtype_of(op.elements[0]).type(value)
        return as_integer(value, name)

    def _misuse(self, message: str) -> InputError:
        return InputError(f"{self.op.name}: {message}", self.op)


def _runner(op: HardwareOp, chip: Chip, in_order: bool) -> Runner:
    match op:
        case ScalarAccess():
            return PreparedScalar(op, chip, in_order).__call__
        case ThreadAccess():
            return PreparedThreadAccess(op, chip, is_in_order=True).__call__
        case CleanCacheOp():
            return PreparedClean(op).__call__
        case IndirectInstruction():
            return PreparedIndirect(op, chip, in_order).__call__
        case Instruction():
            return PreparedInstruction(op, chip, in_order).__call__
        case PipeBarrierOp():
            return PreparedBarrier(op).run
        case CrossCoreOp():
            return PreparedCrossCore(op, chip, in_order).run
        case _:
            assert isinstance(op, FlagOp)
            flag = PreparedFlag(op, chip)
            return flag.set if isinstance(op, SetFlagOp) else flag.wait


def _skip(*_: object) -> None:
    return None


def _recorded(op: Operation, runner: Runner) -> Runner:
    def run(
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        fields: tuple[Any, ...],
    ) -> Any:
        result = runner(core, indices, buffers, offsets, fields)
        core.stream.append(Issued(op, core.place.mix_half, buffers, offsets, fields))
        return result

    return run
