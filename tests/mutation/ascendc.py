"""Mutants of the Ascend C examples. The oracle judges each from a run with the checker off."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

from ascend_dialect import KernelError
from ascend_dialect.frontends import AscendC
from ascend_dialect.frontends.ascendc import execution, source
from ascend_dialect.hardware.chips import Pipe, Space
from ascend_dialect.ops.instructions import sync
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.runtime.interpreter import Simulator
from mutation.barriers import interleaved
from mutation.examples import EXAMPLES
from mutation.mutants import SYNC_FAULTS, Tally
from mutation.oracle import Event, event_of, first_fault

HERE = Path(__file__).parent
KINDS = {
    "flag": "One SetFlag or WaitFlag removed",
    "event": "All those of one event removed",
    "barrier": "One PipeBarrier or SyncAll removed",
    "queue call": "One EnQue, DeQue or FreeTensor removed",
    "queue": "Every EnQue and DeQue of one queue removed",
}
# What the vendor documents its compiler to order on a vector core.
_AUTOMATIC = {(Pipe.V, Pipe.V)} | {
    pair for pipe in (Pipe.V, Pipe.MTE2, Pipe.MTE3) for pair in ((Pipe.S, pipe), (pipe, Pipe.S))
}
_FLAG = r"(?:Set|Wait)Flag<HardEvent::(\w+)>"
_BARRIER = r"PipeBarrier<|SyncAll\("
_REWRITES = {
    rf"(?={_FLAG}|{_BARRIER})": "if (mutation::Keeps(__LINE__)) ",
    r"InitBuffer\((\w+), (\w+), ": r"InitBuffer(\1, "
    r'mutation::Note("InitBuffer", &\1, __LINE__, \2), ',
    r"(\w+)\.AllocTensor<\w+>\(\)": r'(mutation::Note("AllocTensor", &\1, __LINE__), \g<0>)',
    r"(\w+)\.FreeTensor": r'if (mutation::Keeps("FreeTensor", &\1, __LINE__)) \g<0>',
    r"(\w+)\.EnQue\((\w+)\)": r"if (mutation::Push(&\1, \2), "
    r'mutation::Keeps("EnQue", &\1, __LINE__, mutation::DepthOf(\1))) \g<0>',
    r"(\w+)\.DeQue<(\w+)>\(\)": r'(mutation::Keeps("DeQue", &\1, __LINE__) '
    r"? (mutation::Pop<\2>(&\1), \g<0>) : mutation::Pop<\2>(&\1))",
}


def with_switches(text):
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    return text.replace("kernel_operator.h", "switches.h")


def mutants_of(text):
    """The kind of each, and the lines whose calls it leaves out."""
    groups = defaultdict(list)
    for number, line in enumerate(text.splitlines(), 1):
        code = line.partition("//")[0]
        if flag := re.search(_FLAG, code):
            groups["flag", number].append(number)
            groups["event", flag[1]].append(number)
        elif re.search(_BARRIER, code):
            groups["barrier", number].append(number)
        elif call := re.search(r"(\w+)\.(EnQue|DeQue|FreeTensor)", code):
            groups["queue call", number].append(number)
            if call[2] != "FreeTensor":
                groups["queue", call[1]].append(number)
    return [(kind, lines) for (kind, _), lines in groups.items()]


def queue_misuse(log):
    """The line of the first call that takes what a queue lacks, or overfills it."""
    free, queued = Counter(), Counter()
    for call, queue, line, number in map(str.split, log.splitlines()):
        if call == "InitBuffer":
            free[queue], queued[queue] = int(number), 0
        free[queue] += (call == "FreeTensor") - (call == "AllocTensor")
        queued[queue] += (call == "EnQue") - (call == "DeQue")
        if min(free[queue], queued[queue]) < 0 or (call == "EnQue" and queued[queue] > int(number)):
            return int(line)
    return None


def _events(stream, chip):
    for issued in stream:
        op = issued.op
        if isinstance(op, Instruction):
            places = [
                (buffer.memories[0] if space is Space.GM else buffer.root.op, offset * each.size)
                for buffer, space, offset, each in zip(
                    issued.buffers, op.spaces, issued.offsets, op.elements
                )
            ]
            yield event_of(op, "main", dict(zip(op.fields, issued.fields)), places, chip)
        elif isinstance(op, sync.NumberedFlag):
            yield Event(op, "main", id=issued.fields[0])
        elif isinstance(op, sync.PipeBarrierOp | sync.SyncAllOp):
            yield Event(op, "main")


class _Unchecked(execution.Execution):
    """A run with the checker off. A misused queue still cuts it short."""

    def __init__(self, program, settings, *rest, **options):
        with mock.patch.object(execution, "Simulator", partial(Simulator, check=False)):
            super().__init__(program, replace(settings, auto_sync=False), *rest, **options)
        self.is_whole = False

    def run(self, argv):
        with suppress(KernelError):
            super().run(argv)
            self.is_whole = True


class Mutated:
    """One example, built once. Its launches can leave out any of its calls."""

    def __init__(self, name, folder):
        self.text = (HERE.parents[1] / "examples" / name).read_text("utf-8")
        self._example, self._log = EXAMPLES[name], folder / "queues.log"
        (folder / name).write_text(with_switches(self.text), "utf-8")
        self._source = AscendC(folder / name, {}, [HERE], auto_sync=self._example.auto_sync)

    def _launch(self, lines, record=False):
        self._log.write_text("")
        example, removed = self._example, f" {' '.join(map(str, lines))} "
        with mock.patch.dict(os.environ, REMOVED=removed, QUEUE_LOG=str(self._log)):
            arguments = example.kernel, example.arguments(), example.blocks, 0
            return self._source.run_kernel(*arguments, record=record)

    def faulty_lines(self, lines):
        """Where the oracle finds the first fault. There are several if several flags stay set."""
        with mock.patch.object(source, "Execution", _Unchecked):
            run = self._launch(lines, record=True)
        (launch,), misuse = run.recording.launches, queue_misuse(self._log.read_text())
        assert run.is_whole == (misuse is None), f"without lines {lines}, the queues disagree"
        blocks = [list(_events(stream, run.recording.chip)) for stream in launch.streams.values()]
        automatic = _AUTOMATIC if self._example.auto_sync and launch.kind.value == "vector" else ()
        # A run that was cut short may have left cores waiting, so its blocks are judged apart.
        orders = [interleaved(blocks, waits_on_pipes=False)] if run.is_whole else blocks
        for events in orders:
            if found := first_fault(events, automatic, run.is_whole):
                return {event.op.location.line.data for event in found[1]}
        return set() if misuse is None else {misuse}

    def report(self, lines):
        try:
            self._launch(lines)
        except KernelError as error:
            return error
        return None


def sweep(name, folder, every=1):
    """The tally over every so many mutants. A report counts only if it is at the right line."""
    subject, tally = Mutated(name, folder), Tally(kernels=1)
    for kind, lines in [("unmutated", []), *mutants_of(subject.text)[::every]]:
        faulty, error = subject.faulty_lines(lines), subject.report(lines)
        is_reported = bool(error) and error.kind in SYNC_FAULTS and error.location.line in faulty
        tally.mutants[kind] += 1
        tally.harmful[kind] += bool(faulty)
        tally.reported[kind] += is_reported
        if (faulty or error) and not (is_reported and lines):
            tally.disagreements.append(f"{name} without lines {lines}: {faulty}, but {error}")
    return tally
