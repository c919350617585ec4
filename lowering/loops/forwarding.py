"""Store-to-load forwarding between the instructions of a block, which fuses their loops.

On the NPU, each instruction takes a whole tile through memory. A CPU does better to keep a vector
in registers from the first instruction to the last:

    data_copy %in, %x
    vcast %wide, %in               ->      for each vector:
    vexp %wide, %wide                          y[i] = exp(extf(x[i]))
    data_copy %y, %wide

Each block is walked backwards, with the reads whose writers have not yet been met. A stage is
dropped, and its function moves into the loops of its readers, if

- it writes on chip, densely, and covers every read that may see its result;
- no read in another block or iteration may see that result;
- nothing that still runs writes its sources before those readers are done with them;
- and it is cheap, or no element would be computed twice.

Every value is computed by the same operations as before, so no bit changes. A dropped instruction
keeps its checks. The same walk lets an Mmad pack its operands straight from L1.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import Block, Operation

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import lower_bound
from ascend_dialect.hardware.chips import Space
from ascend_dialect.lowering.loops.addresses import Addresses
from ascend_dialect.lowering.loops.builder import LoweringContext
from ascend_dialect.lowering.loops.deferred import defer_copies
from ascend_dialect.lowering.loops.plan import Plan
from ascend_dialect.lowering.loops.spans import Span
from ascend_dialect.lowering.loops.stages import (
    Load,
    Node,
    Packing,
    Reader,
    Stage,
    VectorLoop,
    is_elementwise,
)
from ascend_dialect.lowering.loops.sweeps import is_empty, sweeps_of
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import CompoundStep
from ascend_dialect.ops.instructions.steps import Access, Product, Step

# Limits that keep the walk linear in the length of a block.
_LONGEST_CHAIN, _OPEN_READS, _FARTHEST_READER, _REMEMBERED_WRITES = 64, 48, 64, 8


@dataclass(frozen=True, eq=False)
class _Read:
    """A read of on-chip memory, whose writer is further up."""

    span: Span
    seen: int
    """How many of the block's writes come after it."""
    by: tuple[Reader, Load] | None
    """None if nothing can be forwarded into it."""


def plan_forwarding(kernel: func.FuncOp, shared: LoweringContext) -> Plan:
    """At first no buffer is taken to outlive its block. Those that do are found on the way."""
    analysis = _Analysis(kernel, shared)
    while True:
        analysis.plan, analysis.assumed_dead = Plan(), []
        for block in kernel.body.blocks:
            _Walk(analysis).run(block)
        if not any(map(analysis.is_live, analysis.assumed_dead)):
            break
    if not analysis.has_aliases:
        stages = {stage.op: stage for stage in analysis.stages.values()}  # The widest comes last.
        defer_copies(analysis.plan, list(analysis.steps), stages, analysis.tracer)
    return analysis.plan


class _Analysis:
    """What the walks over a kernel's blocks share."""

    def __init__(self, kernel: func.FuncOp, shared: LoweringContext) -> None:
        self.shared, self.tracer, self.plan = shared, Tracer(), Plan()
        self.has_aliases = kernel.sym_name.data in shared.kernels_with_aliases
        self.live: set[Span] = set()
        """Buffers that are read in one block or iteration, and written in another."""
        self.assumed_dead: list[Span] = []
        self.steps: dict[Instruction, list[Step | Product | CompoundStep]] = {}
        self.stages: dict[Operation, Stage] = {}
        """By the outermost op that each stands for."""
        for op in kernel.walk():
            if isinstance(op, Instruction) and op.buffers:
                self._describe(op)

    def _describe(self, op: Instruction) -> None:
        steps = op.steps(self.tracer.fields(op), self.shared.chip)
        steps = self.steps[op] = [step for step in steps if not is_empty(step)]
        if len(steps) == 1 and isinstance(step := steps[0], Step) and is_elementwise(step):
            for sweep in sweeps_of(op, self.tracer):
                stage = Stage(op, sweep, step, self.tracer)
                others = (x for n, x in enumerate(stage.sources, 1) if not stage.updates(n))
                if not any(self.may_meet(stage.target, source) for source in others):
                    self.stages[sweep.top] = stage

    def packings(self, op: Instruction, product: Product) -> dict[int, Packing]:
        """Of the operands that are whole fractals, which a lone row of A and i4 are not."""
        if product.nibbles is not None:
            return {}
        matrices = [product.b, *([product.a] if lower_bound(product.sizes[0]) > 1 else [])]
        return {matrix.buffer: Packing(op, matrix, self.tracer) for matrix in matrices}

    def is_live(self, span: Span) -> bool:
        return any(map(span.widest.may_meet, self.live))

    def may_meet(self, x: Span, y: Span) -> bool:
        are_arguments = not isinstance(x.memory, Space) and not isinstance(y.memory, Space)
        return (self.has_aliases and are_arguments) or x.may_meet(y)

    def span_of(self, op: Instruction, access: Access) -> Span:
        number, elements = access.stream.buffer, op.elements
        offset = self.tracer.trace(op.offsets[number])
        start = Span.at_start_of(op.buffers[number], self.tracer)
        size = access.stream.element_among(elements).size
        return start.part(offset, offset, elements[number].size).part(
            access.stream.offset, access.end, size
        )


class _Walk:
    """Backwards through one block."""

    def __init__(self, analysis: _Analysis) -> None:
        self.analysis, self.plan = analysis, analysis.plan
        self.reads: list[_Read] = []
        self.writes: list[tuple[Span, Reader | None]] = []
        """Those that still happen, from the last on."""
        self.overwritten: dict[Span, list[Span]] = {}
        """By buffer, what later stages fill before a read outside the block can see it."""
        self.written: set[Span] = set()
        self.escaped: set[Span] = set()
        """The buffers that it writes, and those that it may read before it writes them."""

    def run(self, block: Block) -> None:
        for op in reversed(block.ops):
            if (stage := self.analysis.stages.get(op)) is not None:
                self._visit_stage(stage)
            elif isinstance(op, Instruction):
                self._visit_instruction(op)
            else:
                for inner in (inner for region in op.regions for inner in region.blocks):
                    self._visit_inner(inner)
            if oldest := self.reads[:-_OPEN_READS]:
                self._escape(read.span.widest for read in oldest)
                del self.reads[:-_OPEN_READS]
        self._escape(read.span.widest for read in self.reads)

    def _escape(self, buffers: Iterable[Span]) -> None:
        """They are read here in a way that the walk does not follow."""
        for buffer in buffers:
            self.analysis.live.add(buffer)
            self.escaped.add(buffer)
            self.overwritten = {x: y for x, y in self.overwritten.items() if not x.may_meet(buffer)}

    def _visit_inner(self, block: Block) -> None:
        inner = _Walk(self.analysis)
        inner.run(block)
        self._escape(inner.escaped)
        for buffer in inner.written:
            if any(buffer.may_meet(read.span) for read in self.reads):
                self.analysis.live.add(buffer)
            self._write(buffer)

    def _read(self, span: Span, seen: int, by: tuple[Reader, Load] | None = None) -> None:
        if isinstance(span.memory, Space):
            self.reads.append(_Read(span, seen, by))

    def _write(self, span: Span, by: Reader | None = None) -> None:
        self.writes.append((span, by))
        self.written.add(span.widest)

    def _visit_instruction(self, op: Instruction) -> None:
        analysis, seen = self.analysis, len(self.writes)
        for step in analysis.steps.get(op, ()):
            packings = analysis.packings(op, step) if isinstance(step, Product) else {}
            for packing in packings.values():
                self._read(packing.loads[0].span, seen, (packing, packing.loads[0]))
            if packings:
                self.plan.packings[op] = packings
            for access in step.accesses():
                span = analysis.span_of(op, access)
                span = span.widest if isinstance(step, CompoundStep) else span
                if access.reads and access.stream.buffer not in packings:
                    self._read(span, seen)
                if access.writes:
                    self._write(span)

    def _visit_stage(self, stage: Stage) -> None:
        target = stage.target
        reads = [read for read in self.reads if read.span.may_meet(target)]
        if not self._forward(stage, reads):
            self._keep(stage, reads)
        self.written.add(target.widest)
        if stage.dense_axes is not None:
            later = self.overwritten.get(target.widest, [])
            self.overwritten[target.widest] = [target, *later[:_REMEMBERED_WRITES]]

    def _keep(self, stage: Stage, reads: Sequence[_Read]) -> None:
        if stage.dense_axes is not None:
            served = [read for read in reads if stage.target.covers(read.span)]
            self.reads = [read for read in self.reads if read not in served]
        loop, seen = VectorLoop(stage, self.analysis.shared.vector_bytes), len(self.writes)
        self._write(stage.target, loop)
        if loop.is_possible:
            self.plan.loops[stage.op] = loop
            for load in loop.loads:
                self._read(load.span, seen, (loop, load))
        else:
            for span in stage.sources:
                self._read(span, seen)

    def _forward(self, stage: Stage, reads: Sequence[_Read]) -> bool:
        """Move `stage` into the loops of `reads` if that is safe and pays. True if so."""
        target, users = stage.target, [read.by for read in reads if read.by is not None]
        is_overwritten = any(x.covers(target) for x in self.overwritten.get(target.widest, ()))
        if not users or len(users) < len(reads):
            return False
        if not is_overwritten and self.analysis.is_live(target):
            return False
        nodes: dict[tuple[Reader, Addresses], tuple[Node, int]] = {}
        for read, (reader, load) in zip(reads, users):
            node = stage.feeding(load)
            if node is None or len(reader.nodes) >= _LONGEST_CHAIN or not reader.admits(node):
                return False
            if not all(self._is_intact(x, reader, read.seen) for x in (load, *node.loads)):
                return False
            nodes.setdefault((reader, load.in_bytes), (node, read.seen))
        if not stage.is_cheap and (len(nodes) > 1 or any(load.is_repeated for _, load in users)):
            return False
        self.reads = [read for read in self.reads if read not in reads]
        for reader, load in users:
            load.forwarded = nodes[reader, load.in_bytes][0]
        for (reader, _), (node, seen) in nodes.items():
            reader.nodes.append(node)
            for load in node.loads:
                self._read(load.span, seen, (reader, load))
        self.plan.dropped[stage.op] = stage
        self.analysis.assumed_dead += [] if is_overwritten else [target]
        return True

    def _is_intact(self, load: Load, reader: Reader, seen: int) -> bool:
        """Whether `reader` would find, in memory, what is there now."""
        return len(self.writes) - seen <= _FARTHEST_READER and all(
            not self.analysis.may_meet(span, load.span)
            or (writer is reader and reader.may_overwrite(load))
            for span, writer in self.writes[seen:]
        )
