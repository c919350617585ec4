"""Deriving flags and barriers from the bytes that instructions touch. See docs/sync.md."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IndexType, ModuleOp, i1
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from ascend_dialect.builder.emitter import Emitter, named
from ascend_dialect.builder.walks import tiling_key_of
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import CoreKind
from ascend_dialect.interface.contract import IN_ORDER, KernelKind, core_of, kind_of
from ascend_dialect.interface.kernel_defaults import mark_shared_buffers
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.sync import (
    SYNC_OPS,
    CrossCoreSetOp,
    FlagOp,
    PipeBarrierOp,
    SetFlagOp,
    WaitFlagOp,
)
from ascend_dialect.ops.structure.launch import OnVectorCoresOp
from ascend_dialect.passes.analysis.footprints import instruction_kernels
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side
from ascend_dialect.passes.sync.dependences import (
    PipeAccess,
    accesses_of,
    dependences,
    needs_barrier,
)
from ascend_dialect.passes.sync.links import Link, Site, SiteKind, sites_by_point
from ascend_dialect.passes.sync.schedule import Scheduler

MAX_SYNCED_OPS = 1000
"""Instructions are compared in pairs, so an unrolled kernel soon takes too long."""


@dataclass(frozen=True)
class InsertSyncPass(ModulePass):
    """Add the flags and barriers that a kernel needs to mean what it does in program order.

    Flags that are already there are kept, and relied on where they can be shown to pair up. With
    `only_in_order`, kernels that are not marked `ascend.in_order` are left as they are.
    """

    name = "ascend-insert-sync"

    only_in_order: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        mark_shared_buffers(op)
        for kernel in instruction_kernels(op, self.name):
            if IN_ORDER in kernel.attributes or not self.only_in_order:
                # A SIMT thread runs its instructions one after another.
                if kind_of(kernel) is not KernelKind.SIMT:
                    _insert_sync(kernel)
                kernel.attributes.pop(IN_ORDER, None)


def _insert_sync(kernel: FuncOp) -> None:
    numbering = KernelNumbering(kernel)
    ops = [op for op in numbering.start if isinstance(op, (Instruction, *SYNC_OPS))]
    # Variants under different tiling keys never run together, unless some code is common to all.
    has_variants = all(tiling_key_of(op) is not None for op in ops)
    variants: dict[int | None, list[Operation]] = defaultdict(list)
    for op in ops:
        variants[tiling_key_of(op) if has_variants else None].append(op)
    chosen: dict[CoreKind, dict[Link, int]] = {core: {} for core in CoreKind}
    for variant in variants.values():
        for core, links in _schedule(variant, numbering):
            chosen[core] |= links
    _Writer(chosen, numbering).write(kernel.body.block)


def _schedule(
    ops: Sequence[Operation], numbering: KernelNumbering
) -> Iterator[tuple[CoreKind, dict[Link, int]]]:
    if len(ops) > MAX_SYNCED_OPS:
        message = f"this kernel has over {MAX_SYNCED_OPS} instructions and flags, the limit"
        raise CompileError(message, ops[MAX_SYNCED_OPS], ["write loops instead of unrolling them"])
    accesses: dict[CoreKind, list[PipeAccess]] = {core: [] for core in CoreKind}
    written: dict[CoreKind, list[FlagOp | PipeBarrierOp]] = {core: [] for core in CoreKind}
    for op in ops:
        if isinstance(op, Instruction):
            accesses[core_of(op)] += accesses_of(op, numbering)
        elif isinstance(op, CrossCoreSetOp):
            accesses[core_of(op)].append(PipeAccess(op, op.pipe))
        elif isinstance(op, FlagOp | PipeBarrierOp):
            written[core_of(op)].append(op)
    for core, other in ((CoreKind.CUBE, CoreKind.VECTOR), (CoreKind.VECTOR, CoreKind.CUBE)):
        if found := dependences(accesses[core], accesses[other], numbering):
            yield core, Scheduler(core, accesses[core], found, written[core], numbering).choose()


class _Writer:
    """Inserts the links' ops in one sweep, so that their ids can reuse the kernel's own values."""

    def __init__(
        self, chosen: Mapping[CoreKind, Mapping[Link, int]], numbering: KernelNumbering
    ) -> None:
        self._chosen, self._numbering = chosen, numbering
        self._sites = {core: sites_by_point(links) for core, links in chosen.items()}
        self._emit = Emitter.inside(numbering.kernel)

    def write(self, block: Block) -> None:
        self._offer(block.args)
        for op in list(block.ops):
            self._write_at(Point(op, Side.BEFORE), InsertPoint.before(op))
            for inner in (inner for region in op.regions for inner in region.blocks):
                self.write(inner)
            self._offer(op.results)
            self._write_at(Point(op, Side.AFTER), InsertPoint.after(op))

    def _offer(self, values: Sequence[SSAValue]) -> None:
        for value in values:
            if value.type in (IndexType(), i1):
                self._emit.remember(value, self._numbering.tracer.trace(value))

    def _write_at(self, point: Point, place: InsertPoint) -> None:
        emit = self._emit
        for core, sites in self._sites.items():
            if point in sites:
                emit.point, emit.location = place, point.op.location
                if core_of(point.op) is not core:
                    body = emit.insert(OnVectorCoresOp()).body.block
                    named(body.args[0], "half")
                    emit.point = InsertPoint.at_end(body)
                for link, site in sites[point]:
                    self._write_site(link, site, self._chosen[core][link])

    def _write_site(self, link: Link, site: Site, base: int) -> None:
        emit = self._emit
        if link.source is link.destination:
            mmad = link.only_for
            is_small = needs_barrier(mmad, self._numbering) if isinstance(mmad, MmadOp) else 1
            with emit.when(emit.name(is_small, "is_small")):
                emit.insert(PipeBarrierOp(link.source))
            return
        event_id = emit.mixed(emit.name(emit.name(site.slot, "slot") + base, "event"))
        with emit.when(site.guard):
            if site.kind is not SiteKind.WAIT:
                emit.insert(SetFlagOp(link.pipes, event_id))
            if site.kind is not SiteKind.SET:
                emit.insert(WaitFlagOp(link.pipes, event_id))
