"""The chip's side of a run: launches, the cores' turns, and the instructions that they issue."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr
from xdsl.ir import Operation

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.errors import AscendError, CompileError, FaultKind, InputError, KernelError
from ascend_dialect.frontends.ascendc import overruns, simt
from ascend_dialect.frontends.ascendc.child import malformed, words_of
from ascend_dialect.frontends.ascendc.diagnostics import unsupported
from ascend_dialect.frontends.ascendc.kernels import CORES, Cores
from ascend_dialect.frontends.ascendc.memory import NULL, GlobalMemory
from ascend_dialect.frontends.ascendc.signals import Signals
from ascend_dialect.frontends.ascendc.sites import PreparedSite, Record, Site
from ascend_dialect.frontends.ascendc.speller import CppSpeller
from ascend_dialect.frontends.ascendc.stacks import Stack
from ascend_dialect.frontends.ascendc.statements import name_at
from ascend_dialect.ops.instructions.sync import CrossCoreWaitOp, SyncAllOp
from ascend_dialect.runtime.interpreter import Simulator
from ascend_dialect.runtime.interpreter.blocks import RunningBlock, RunningLaunch
from ascend_dialect.runtime.interpreter.checks.reports import fault
from ascend_dialect.runtime.interpreter.machine import Core
from ascend_dialect.runtime.interpreter.memory import Buffer
from ascend_dialect.runtime.interpreter.prepared import PreparedOp

_MOST_REPEATS = 1 << 14


class Launched(NamedTuple):
    kernel: str
    kind: str
    blocks: int
    threads: int = 0


class _NamedBytes(NamedTuple):
    name: str
    space: str
    address: int
    size: int
    location: FileLineColLoc


def file_location(file: str, line: int, column: int) -> FileLineColLoc:
    return FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))


class _Block(dict[int, Buffer]):
    """A running block, with its on-chip buffers by their numbers."""

    def __init__(self, running: RunningBlock, cores: int, named: Sequence[_NamedBytes]) -> None:
        self.running, self.cores_left, self._named = running, cores, named
        self._by_bytes: dict[tuple[str, int, int], Buffer] = {}

    def __missing__(self, number: int) -> Buffer:
        if not 0 <= number < len(self._named):
            raise malformed(f"there is no buffer {number}")
        named = self._named[number]
        # Tensors that are declared over the very same bytes are views of one buffer.
        if (key := (named.space, named.address, named.size)) not in self._by_bytes:
            self._by_bytes[key] = self.running.buffer(*named)
        self[number] = self._by_bytes[key]
        return self[number]


class Device:
    def __init__(
        self,
        simulator: Simulator,
        memory: GlobalMemory,
        speller: CppSpeller,
        cores_of: Callable[[str], Cores],
        key: int,
        warn: Callable[[KernelError], None],
    ) -> None:
        self._simulator, self._memory, self._speller = simulator, memory, speller
        self._cores_of, self._key = cores_of, key
        self.launches: list[Launched] = []
        self.scope = ExitStack()
        self._signals = Signals(memory)
        self._warn, self._excused = warn, set[Operation]()
        simulator.run.excuses_overrun = self._excuses_overrun
        self._sites: list[PreparedSite] = []
        self._named: list[_NamedBytes] = []
        self._launch: RunningLaunch | None = None
        self._cores = Cores(0, 1)
        self._blocks: dict[int, _Block] = {}
        self._turn: tuple[_Block, Core] | None = None
        self.repeats: dict[Record, Callable[[], object]] = {}
        """Records of this turn, decoded. A loop sends the same flags and on-chip ops many times."""
        self._is_for_two = False
        self._block_index = self._events_before = 0
        self._has_run_threads = False
        self._argument_starts: set[int] = set()
        """Of the launch that is about to begin."""
        self._runs_here: dict[int, bool] = {}
        """By site, for the kind of core whose turn it is."""
        self._runs_on: dict[tuple[str, bool], dict[int, bool]] = {}
        self._keys_tested: dict[int, None] = {}

    def _running(self) -> tuple[_Block, Core]:
        if self._turn is None and self._launch is not None and self.launches[-1].threads:
            raise simt.mixed_with_simd()
        if self._turn is None:
            raise malformed("no core is running")
        return self._turn

    def _launched(self) -> RunningLaunch:
        if self._launch is None:
            raise malformed("no kernel is running")
        return self._launch

    def stack_of(self, site: int) -> Stack:
        return self._speller.stacks[self._sites[site].prepared.op]

    def issue(self, words: Record) -> Sequence[int] | None:
        """Execute one record, and give the answer if the child waits for one."""
        number = words[0]
        if not 0 <= number < len(self._sites) or len(words) != self._sites[number].words:
            raise malformed(f"{len(words)} words for site {number}")
        site = self._sites[number]
        block, core = self._turn or self._running()
        if not (self._runs_here.get(number) or self._may_run(number, block, core)):
            return [0] if site.has_result else None
        buffers: tuple[Buffer, ...] = ()
        offsets: tuple[int, ...] = ()
        for place, is_global, size in site.operands:
            offset = words[place + 1]
            if is_global:
                allocation = self._memory.nearest(offset)
                if allocation is None or allocation.is_freed:
                    raise self._stray_address(site, core, offset)
                buffers += (allocation.buffer,)
                offset -= allocation.start
            else:
                buffers += (block[words[place]],)
            if offset % size:
                message = (
                    f"an element of {size} bytes starts at byte {offset} of {buffers[-1].root.name}"
                )
                raise self._fault("alignment", message, site, core)
            offsets += (offset // size,)
        fields = site.fields_of(words + site.defaults)
        result = site.prepared.run(core, (), buffers, offsets, fields)
        if site.may_repeat and len(self.repeats) < _MOST_REPEATS:
            self.repeats[words] = partial(site.prepared.run, core, (), buffers, offsets, fields)
        elif site.is_cross_core and self._is_for_two:
            # In a 1:1 kernel the second vector core runs nothing, and nobody may wait for it.
            site.prepared.run(block.running.cores[2], (), buffers, offsets, fields)
        return _bits_of(result) if site.has_result else None

    def _may_run(self, number: int, block: _Block, core: Core) -> bool:
        """In a mix kernel, a call that is meant for the other kind of core does nothing."""
        if number not in self._runs_here:
            prepared, cores = self._sites[number].prepared, block.running.cores
            refusals = {each: _refusal(prepared, each) for each in cores}
            if (refusal := refusals[core]) is not None and all(refusals.values()):
                raise self.at_stack(refusal, self.stack_of(number))
            self._runs_here[number] = refusal is None
        return self._runs_here[number]

    def _fault(self, kind: FaultKind, message: str, site: PreparedSite, core: Core) -> KernelError:
        op = site.prepared.op
        return fault(kind, f"{self._speller.op_name(op)}: {message}", op, core.place, ())

    def _excuses_overrun(self, op: Operation, buffer: Buffer, end: int, error: KernelError) -> bool:
        taken = ((each.space, each.address, each.size) for each in self._named)
        if not overruns.is_harmless(buffer, end, taken, self._simulator.chip):
            return False
        if op not in self._excused:
            self._excused.add(op)
            error.notes += (overruns.NOTE,)
            self._warn(error)
        return True

    def _stray_address(self, site: PreparedSite, core: Core, offset: int) -> KernelError:
        message = "a GlobalTensor points outside GM, perhaps into the host's memory"
        if offset == NULL:
            message = "a GlobalTensor is null; SetGlobalBuffer must give it an address"
        elif (allocation := self._memory.nearest(offset)) is not None:
            message = f"{allocation.name} has been freed"
        return self._fault("bounds", message, site, core)

    def at_stack(self, error: AscendError, stack: Stack) -> AscendError:
        """Place an error that knows nothing of the source."""
        frames = self._speller.symbols.frames(stack)
        if frames and error.location is None:
            error.location = frames[0].where
            error.notes += tuple(f"called from {frame.where}" for frame in frames[1:9])
        return error

    def on_site(
        self,
        name: str,
        modes: list[str],
        spaces: list[str],
        elements: list[str],
        fields: list[str],
        values: list[int],
        stack: Stack,
    ) -> Sequence[int]:
        if len(spaces) != len(elements) or len(fields) != len(values):
            raise malformed(f"the operands of {name}")
        site = Site(name, modes, spaces, elements, fields)
        op = site.build(self._simulator, values)
        self._speller.stacks[op] = stack
        self._sites.append(PreparedSite(site, self._simulator.prepare(op)))
        return len(self._sites) - 1, bool(op.results), isinstance(op, CrossCoreWaitOp | SyncAllOp)

    def on_buffer(
        self, space: str, address: int, size: int, file: str, line: int, copy: int
    ) -> None:
        name = name_at(file, line) + (f"[{copy}]" if copy >= 0 else "")
        self._named.append(_NamedBytes(name, space, address, size, file_location(file, line, 1)))

    def on_dump(
        self,
        space: str,
        element: str,
        number: int,
        offset: int,
        shape: list[int],
        label: int,
        stack: Stack,
    ) -> None:
        block, core = self._running()
        if element not in ELEMENTS:
            raise unsupported(f"DumpTensor of {element or 'such elements'}", None)
        if space != "gm":
            whole = block[number]
        elif (allocation := self._memory.nearest(offset)) is not None and not allocation.is_freed:
            whole, offset = allocation.buffer, offset - allocation.start
        else:
            raise KernelError("bounds", "DumpTensor is given a GlobalTensor that points outside GM")
        name, size = whole.root.name, math.prod(shape) * ELEMENTS[element].size
        if not 0 <= offset <= offset + size <= whole.size:
            span = f"bytes {offset} to {offset + size} of {name}"
            raise KernelError("bounds", f"DumpTensor reads {span}, which has {whole.size}")
        part = whole.part(name, offset, size)
        self._simulator.print(core, part, element, shape, label=f"DumpTensor {label}")

    def on_argument_at(self, offset: int) -> None:
        if (allocation := self._memory.nearest(offset)) is not None:
            origin = allocation.buffer.memories[0].address
            self._argument_starts.add(origin + offset - allocation.start)

    def on_uncached(self, offset: int) -> None:
        if (allocation := self._memory.nearest(offset)) is not None:
            record, origin = self._launched().record, allocation.buffer.memories[0].address
            address = origin + offset - allocation.start
            starts = (start for start in record.argument_starts if origin < start <= address)
            record.uncached.add(max(starts, default=origin))

    def on_launch(self, kernel: str, blocks: int, stack: Stack) -> Sequence[int]:
        if self._launch is not None:
            raise CompileError("a kernel cannot launch another")
        self._cores, self._keys_tested = self._cores_of(kernel), {}
        if self._cores not in (*CORES.values(), Cores(1, 1)):
            raise CompileError(
                f"no block has {self._cores.cubes} cube and {self._cores.vectors} vector cores"
            )
        launch = self._simulator.launch(kernel, self._cores.kind, blocks, key=self._key)
        launch.record.argument_starts, self._argument_starts = sorted(self._argument_starts), set()
        self._launch = self.scope.enter_context(launch)
        self._events_before = len(self._simulator.run.log)
        self.launches.append(Launched(kernel, self._cores.kind, blocks))
        return self._cores

    def on_turn(self, index: int, is_cube: int, sub_block: int) -> None:
        self._block_index, self._has_run_threads = index, False
        if self.launches and self.launches[-1].threads:
            return
        if index not in self._blocks:
            self._blocks[index] = _Block(
                self._launched().block(index), sum(self._cores), self._named
            )
        block = self._blocks[index]
        number = 0 if is_cube else self._cores.cubes + sub_block
        if not 0 <= number < len(block.running.cores):
            raise malformed(f"a block has no core {number}")
        self._turn = block, block.running.cores[number]
        self.repeats.clear()
        self._is_for_two = self._cores == Cores(1, 1) and not is_cube
        self._runs_here = self._runs_on.setdefault((self._cores.kind, bool(is_cube)), {})

    def on_threads(self, threads: int, stack: Stack) -> None:
        """A launch begins as one of vector cores, and turns out to be SIMT when threads start."""
        simt.require_threads(self._simulator.chip, threads)
        launch, launched = self._launched(), self.launches[-1]
        if self._has_run_threads or launched.threads not in (0, threads):
            raise simt.mixed_with_simd()
        self._has_run_threads = True
        if launched.threads:
            return
        if len(launch.run.log) > self._events_before or launched.kind != "vector":
            raise simt.mixed_with_simd()
        self.scope.close()
        if launch.run.recording is not None:
            launch.run.recording.launches.pop()
        launch = self._simulator.launch(launched.kernel, "simt", launched.blocks, threads=threads)
        self._launch, self._turn, self._blocks = self.scope.enter_context(launch), None, {}
        self.launches[-1] = launched._replace(kind="simt", threads=threads)
        self._runs_here = self._runs_on.setdefault(("simt", False), {})

    def on_thread(self, thread: int) -> None:
        self.on_end_threads()
        running = self._launched().block(self._block_index, thread)
        self._turn = _Block(running, 1, self._named), running.core

    def on_end_threads(self) -> None:
        if self._turn is not None:
            self._turn[0].running.end()
        self._turn = None
        self.repeats.clear()

    def on_is_waiting(self) -> Sequence[int]:
        return [self._running()[1].is_waiting]

    def on_post_signal(self, address: int, _: Stack) -> None:
        self._signals.post(self._launched(), self._running()[1], address)

    def on_take_signal(self, address: int, is_broadcast: int, stack: Stack) -> Sequence[int]:
        launch, core = self._launched(), self._running()[1]
        return [self._signals.take(launch, core, address, bool(is_broadcast), stack)]

    def on_scalar_signal(self, address: int, size: int, _: Stack) -> None:
        self._signals.publish(self._launched(), self._running()[1], address, size)

    def on_poll_signal(self, address: int) -> None:
        while self._launched().mailboxes.take(self._running()[1], address, is_broadcast=True):
            pass

    def on_empty_l0c(self) -> None:
        core = self._running()[1]
        core.fractals = {n: last for n, last in core.fractals.items() if not last.fills}

    def on_deadlock(self) -> None:
        if (unanswered := self._signals.deadlock()) is not None:
            raise self.at_stack(*unanswered)
        raise self._launched().deadlock()

    def on_end_core(self) -> None:
        if self.launches and self.launches[-1].threads:
            return
        block, self._turn = self._running()[0], None
        self.repeats.clear()
        block.cores_left -= 1
        if block.cores_left == 0:
            del self._blocks[block.running.index]
            block.running.end()

    def on_end_launch(self) -> None:
        self._launched()
        if self._blocks or self._turn is not None:
            raise malformed("a launch ends while its cores run")
        self.scope.close()
        self._launch = None

    def on_tiling_key_is(self, key: int) -> Sequence[int]:
        self._keys_tested[key % 2**64] = None
        return [key % 2**64 == self._key]

    def on_drain(self) -> None:
        """The answer tells the child that all its earlier records have run."""

    def require_known_key(self) -> None:
        if self._keys_tested and self._key not in self._keys_tested:
            kernel, keys = self.launches[-1].kernel, ", ".join(map(str, self._keys_tested))
            raise InputError(f"{kernel} has no tiling key {self._key}; its keys are {keys}")

    @property
    def is_launching(self) -> bool:
        return self._launch is not None


def _refusal(prepared: PreparedOp, core: Core) -> CompileError | None:
    try:
        prepared.verify_on(core)
    except CompileError as error:
        return error
    return None


def _bits_of(result: Any) -> Sequence[int]:
    if isinstance(result, np.generic):
        return words_of(result.tobytes())
    return [(int(result or 0) + 2**63) % 2**64 - 2**63]
