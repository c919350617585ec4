"""Driving the simulated chip one op at a time, with no function around the ops.

The IR interpreter is one client of this class, and a front end for another language is another.
docs/simulator.md has an example.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import OPERAND_ELEMENTS
from ascend_dialect.core.index import round_up
from ascend_dialect.core.layout import ND, Layout
from ascend_dialect.errors import CompileError, InputError, KernelError, unknown_name
from ascend_dialect.hardware.chips import DEFAULT_CHIP, Chip, Space, get_chip
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.attributes import buffer_type
from ascend_dialect.ops.module_attrs import set_chip
from ascend_dialect.ops.structure.debug import PrintOp
from ascend_dialect.runtime.data.arrays import bytes_of
from ascend_dialect.runtime.engine import contiguous_array
from ascend_dialect.runtime.interpreter.auto_sync import AutoSync
from ascend_dialect.runtime.interpreter.blocks import RunningLaunch
from ascend_dialect.runtime.interpreter.checks.aliases import neighbours_in
from ascend_dialect.runtime.interpreter.checks.caches import ScalarCaches
from ascend_dialect.runtime.interpreter.checks.events import Indices
from ascend_dialect.runtime.interpreter.checks.speller import IR_SPELLER, Speller
from ascend_dialect.runtime.interpreter.machine import Core, Grid, Run
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory, Root, space_named, view_for
from ascend_dialect.runtime.interpreter.ops.prints import run_print
from ascend_dialect.runtime.interpreter.prepared import HardwareOp, PreparedOp
from ascend_dialect.runtime.interpreter.printing import PrintHook, print_to_stderr
from ascend_dialect.runtime.interpreter.recording import RecordedLaunch, Recording
from ascend_dialect.runtime.interpreter.results import Result
from ascend_dialect.runtime.program import check_grid


class Simulator:
    """A chip and its GM, over any number of launches. The first fault raises `KernelError`.

    `check`, `max_steps` and `auto_sync` are those of `Interpreter`. With `record`, `recording`
    keeps the stream of ops for the timing model. `speller` words the reports, and `on_print`
    receives each print. With `keep_going`, faults are kept in `faults` and the run goes on.
    """

    def __init__(
        self,
        chip: Chip | str = DEFAULT_CHIP,
        *,
        check: bool = True,
        record: bool = False,
        max_steps: int | None = None,
        speller: Speller = IR_SPELLER,
        auto_sync: bool = False,
        keep_going: bool = False,
        on_print: PrintHook = print_to_stderr,
    ) -> None:
        self.chip = get_chip(chip) if isinstance(chip, str) else chip
        recording = Recording("", self.chip) if record else None
        self.run = Run(self.chip, check, max_steps, speller, recording, keep_going)
        self.run.on_print = on_print
        if auto_sync and record and not check:
            raise InputError("the checks find where auto_sync applies, so recording it needs them")
        self.run.auto_sync = AutoSync() if auto_sync else None
        self._mapped: dict[Memory, str] = {}
        self._writable: dict[Memory, None] = {}
        self._next_address = 0
        self._launch: RunningLaunch | None = None
        # Verifiers find the chip on the module around an op, so prepared ops live in one.
        self._end = ReturnOp()
        self._ops = Block([self._end])
        self._function = FuncOp("ops", ((), ()), Region(self._ops))
        set_chip(ModuleOp([self._function]), self.chip.name, self.chip.cores)

    @property
    def faults(self) -> tuple[KernelError, ...]:
        """With `keep_going`, the distinct faults so far.

        One that leaves no way to go on, such as a bad scalar load, is still raised. Pass that to
        `RunningLaunch.abandon`.
        """
        return self.run.faults.found

    @property
    def recording(self) -> Recording:
        if self.run.recording is None:
            raise InputError("nothing has been recorded", notes=["pass record=True"])
        return self.run.recording

    def gm(self, name: str, data: Any, *, read_only: bool = False, defined: bool = True) -> Buffer:
        """A buffer in GM over a contiguous array or bytes-like object, which is used in place.

        Give `defined=False` for an output or a workspace, whose bytes mean nothing until written.
        """
        array = contiguous_array(data, name)
        if not read_only and not array.flags.writeable:
            raise InputError(f"{name} cannot be written", notes=["pass read_only=True"])
        if self._launch is not None and not self._launch.has_ended:
            raise InputError(f"{name} cannot be added to GM during a launch")
        raw, check = bytes_of(array), self.run.check
        for other, other_name in self._mapped.items():
            if np.may_share_memory(raw, other.data):
                note = f"races between them would be missed; use {other_name}'s part() instead"
                raise InputError(f"{name} overlaps {other_name}", notes=[note])
        memory = Memory(Space.GM, raw) if defined else Memory.unwritten(Space.GM, raw, check)
        if check and not read_only:
            memory.allow_undefined()
        return self.map(memory, name, read_only=read_only)

    def map(self, memory: Memory, name: str = "", *, read_only: bool) -> Buffer:
        """As `gm`, for a memory whose undefined bytes are already marked."""
        if memory not in self._mapped:
            self._mapped[memory], memory.address = name, self._next_address
            self._next_address += round_up(len(memory.data) + 1, self.chip.family.timing.line_bytes)
        if not read_only:
            self._writable[memory] = None
        size, halves = len(memory.data), self.chip.family.vector_cores_per_core
        root = Root(name, self._function, 0, size, read_only)
        return Buffer(root, [memory] * halves, 0, size, None)

    def host_wrote(self, buffer: Buffer) -> None:
        """Count a buffer in GM as defined, because the host has filled it between two launches."""
        buffer.memories[0].define(buffer.start, buffer.size)

    def require_defined(self, buffer: Buffer, element_size: int = 1) -> None:
        """Raise if an element of a result is undefined, and say where it came from."""
        if (error := self.find_undefined(buffer, element_size)) is not None:
            self.run.faults.report(error)

    def find_undefined(
        self,
        buffer: Buffer,
        element_size: int = 1,
        shape: tuple[int, ...] | None = None,
        layout: Layout = ND,
    ) -> KernelError | None:
        """What `require_defined` would raise. With a `shape`, only that tensor's elements count."""
        shape = (buffer.size // element_size,) if shape is None else shape
        result = Result(
            buffer.root.name, buffer.memories[0], shape, layout, element_size, buffer.start
        )
        try:
            result.require_defined(self.run.log, self._function)
        except KernelError as error:
            return error
        return None

    def operand(self, element: str | None = None, space: Space | str = Space.GM) -> SSAValue:
        """A value to build an op with: a buffer of `element`s, or with no arguments an integer.

        It gives only a type. Each execution of the op supplies the real buffer or integer.
        """
        if element is None:
            return Block(arg_types=[IndexType()]).args[0]
        if element not in OPERAND_ELEMENTS:
            raise InputError(unknown_name("element type", element, OPERAND_ELEMENTS))
        type = buffer_type(OPERAND_ELEMENTS[element], [None], space=space_named(space))
        return Block(arg_types=[type]).args[0]

    def prepare(self, op: Operation) -> PreparedOp:
        """Verify an instruction, flag or barrier for this chip, and make it ready to run."""
        if not isinstance(op, HardwareOp):
            raise CompileError(f"'{op.name}' is not an instruction, a flag or a barrier", op)
        if op.parent is not None:
            op = op.clone()
        self._ops.insert_op_before(op, self._end)
        try:
            op.verify()
        except VerifyException as error:
            op.detach()
            raise CompileError(f"{self.run.speller.op_name(op)}: {error}", op) from None
        record = self.run.recording is not None
        return PreparedOp(op, self.chip, check=self.run.check, record=record)

    def print(
        self,
        core: Core,
        value: Buffer | float | np.generic,
        element: str = "ui8",
        shape: Sequence[int] | None = None,
        layout: Layout = ND,
        *,
        label: str = "",
        indices: Indices = (),
    ) -> None:
        """Do as `ascend.print` does with a number, or with a buffer of `element`s.

        With a `shape`, the buffer starts with a tile in `layout`. Without, it is one row.
        """
        operand = self.operand()
        if isinstance(value, Buffer):
            operand = self.operand(element, value.memories[0].space)
            view = None if shape is None else view_for(layout, tuple(shape))[0]
            value = Buffer(value.root, value.memories, value.start, value.size, view)
        run_print(PrintOp(operand, label), core, indices, value)

    def launch(
        self,
        kernel: str | FuncOp,
        kind: KernelKind | str,
        blocks: int,
        *,
        threads: int = 0,
        key: int = 0,
        in_order: bool = False,
    ) -> RunningLaunch:
        """Begin a launch of a "cube", "vector", "mix" or "simt" kernel, and end the one before it.

        `kernel` is a name, or the function that the ops belong to. `in_order` says that each op of
        a core finishes before the next begins, as those of a SIMT thread always do.
        """
        kinds = {each.value: each for each in KernelKind}
        if isinstance(kind, str) and kind not in kinds:
            raise InputError(unknown_name("kind of kernel", kind, kinds))
        kind = KernelKind(kind)
        function = FuncOp(kernel, ((), ())) if isinstance(kernel, str) else kernel
        check_grid(self.chip, function, blocks, threads)
        if self._launch is not None:
            self._launch.end()
        record = RecordedLaunch(function.sym_name.data, kind, blocks, threads, function)
        if (recording := self.run.recording) is not None:
            recording.name = recording.name or record.name
            recording.launches.append(record)
        grid = Grid(blocks, threads, key, in_order or kind is KernelKind.SIMT, kind)
        self.run.caches = ScalarCaches(self.run.faults.report)
        neighbours = neighbours_in(function)
        self._launch = RunningLaunch(self.run, record, grid, self._writable, neighbours)
        return self._launch
