"""Inserting the flags and barriers that make a kernel's pipes respect its program order.

A core's pipes run concurrently: MTE2 loads, V computes, MTE3 stores, and so on. A *flag* orders
two pipes: `wait_flag MTE2_V, id` holds V back until MTE2 has finished all that came before the
matching `set_flag`. A *barrier* orders one pipe with itself. A *slot* is one copy of a
multi-buffered `ascend.alloc`. A *link* is what this pass adds or removes as a unit: a barrier, or
some sets with the waits that they meet.

The pass guesses good links, and then checks and mends the guess by dataflow analysis, so a bad
guess costs overlap but never correctness. Take this kernel, where %a and %b have two slots each
and s is %i % 2:

    scf.for %i = 0 to %n {
      load_a   %a[s] <- GM               (MTE2)
      load_b   %b[s] <- GM               (MTE2)
      add      %a[s] <- %a[s], %b[s]     (V)
      mul      %a[s] <- %a[s], %a[s]     (V)
      store    GM    <- %a[s]            (MTE3)
    }

1. **Dependences** (`dependences.py`) are the pairs of accesses that must stay in order: load_a
   before add, add before mul, store before a later load_a of the same slot, and so on.
2. **Propose** (`handoffs.py`). Each buffer is handed from pipe to pipe, with a flag for each slot.
   That gives five links: MTE2_V, V_MTE3 and MTE3_MTE2 for %a, and MTE2_V and V_MTE2 for %b.
3. **Paths** (`analysis/paths.py`) is a finite graph of all executions, for any %n. Here it is a
   cycle of two copies of the body, one with s = 0 and one with s = 1.
4. **Check.** `pairing.py` discards each link whose sets and waits do not alternate on every path;
   all five pass. `ordering.py` then finds the dependences that are still unordered: add before mul.
5. **Repair** (`schedule.py`) orders each of those with a *fence*: a barrier, or a set with its wait
   straight after. Here that is `pipe_barrier V`. The check runs again until nothing is left.
6. **Prune** (`ordering.py`) removes the links that the others imply. MTE2_V for %a goes, since that
   for %b comes after both loads. V_MTE2 for %b goes, since MTE2 already waits for the store.
7. **Number** (`schedule.py`) gives the links event ids, as a register allocator gives registers.

`_Writer` then inserts what is left:

    set_flag MTE3_MTE2, 0 and 1
    scf.for %i = 0 to %n {
      wait_flag MTE3_MTE2, s;  load_a;  load_b;               set_flag MTE2_V, s
      wait_flag MTE2_V, s;     add;  pipe_barrier V;  mul;    set_flag V_MTE3, s
      wait_flag V_MTE3, s;     store;                         set_flag MTE3_MTE2, s
    }
    wait_flag MTE3_MTE2, 0 and 1

Each kind of core, and each tiling key's variant, is scheduled on its own. docs/sync.md has the
rules and the limits as a user sees them.
"""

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
from ascend_dialect.core.collector import without_collections
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import CoreKind, Pipe
from ascend_dialect.interface.contract import IN_ORDER, KernelKind, core_of, kind_of
from ascend_dialect.interface.shared_buffers import mark_shared_buffers
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.sync import (
    AUTOMATIC_SYNC,
    SYNC_OPS,
    CrossCoreSetOp,
    CrossCoreWaitOp,
    FlagOp,
    PipeBarrierOp,
    SetFlagOp,
    SyncAllOp,
    WaitFlagOp,
)
from ascend_dialect.ops.structure.launch import OnVectorCoresOp
from ascend_dialect.passes.analysis.footprints import instruction_kernels
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side
from ascend_dialect.passes.sync.accesses import PipeAccess, accesses_of, needs_barrier
from ascend_dialect.passes.sync.cleans import insert_cleans
from ascend_dialect.passes.sync.dependences import Dependences
from ascend_dialect.passes.sync.links import Link, Site, SiteKind, sites_by_point
from ascend_dialect.passes.sync.schedule import Scheduler

MAX_SYNCED_OPS = 20_000
"""Each access has a bit vector over all the others, so memory grows with the square of this."""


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
                    insert_cleans(kernel)
                    _insert_sync(kernel)
                kernel.attributes.pop(IN_ORDER, None)


def with_automatic_sync(module: ModuleOp) -> ModuleOp:
    """A copy with just the barriers and flags that the vendor's compiler would add."""
    module = module.clone()
    for kernel in instruction_kernels(module, InsertSyncPass.name):
        if kind_of(kernel) in (KernelKind.VECTOR, KernelKind.MIX):
            _insert_sync(kernel, only_automatic=True)
    return module


@without_collections()
def _insert_sync(kernel: FuncOp, only_automatic: bool = False) -> None:
    numbering = KernelNumbering(kernel)
    ops = [op for op in numbering.start if isinstance(op, (Instruction, *SYNC_OPS))]
    # Variants under different tiling keys never run together, unless some code is common to all.
    has_variants = all(tiling_key_of(op) is not None for op in ops)
    variants: dict[int | None, list[Operation]] = defaultdict(list)
    for op in ops:
        variants[tiling_key_of(op) if has_variants else None].append(op)
    chosen: dict[CoreKind, dict[Link, int]] = {core: {} for core in CoreKind}
    for variant in variants.values():
        for core, links in _schedule(variant, numbering, only_automatic):
            chosen[core] |= links
    _Writer(chosen, numbering).write(kernel.body.block)


def _schedule(
    ops: Sequence[Operation], numbering: KernelNumbering, only_automatic: bool
) -> Iterator[tuple[CoreKind, dict[Link, int]]]:
    """For each kind of core that needs any, the links to insert, each with its slot 0's id."""
    if len(ops) > MAX_SYNCED_OPS:
        message = f"this kernel has over {MAX_SYNCED_OPS} instructions and flags, the limit"
        raise CompileError(message, ops[MAX_SYNCED_OPS], ["write loops instead of unrolling them"])
    accesses: dict[CoreKind, list[PipeAccess]] = {core: [] for core in CoreKind}
    existing: dict[CoreKind, list[FlagOp | PipeBarrierOp | SyncAllOp]] = {
        core: [] for core in CoreKind
    }
    for op in ops:
        if isinstance(op, Instruction):
            accesses[core_of(op)] += accesses_of(op, numbering)
        elif isinstance(op, CrossCoreSetOp):
            accesses[core_of(op)].append(PipeAccess(op, op.pipe))
        elif isinstance(op, CrossCoreWaitOp):
            if (pipe := op.held_pipe(numbering.chip.family)) is not Pipe.S:
                accesses[core_of(op)].append(PipeAccess(op, pipe))
        elif isinstance(op, FlagOp | PipeBarrierOp | SyncAllOp):
            existing[core_of(op)].append(op)
    for core, other in ((CoreKind.CUBE, CoreKind.VECTOR), (CoreKind.VECTOR, CoreKind.CUBE)):
        if only_automatic and core is CoreKind.CUBE:
            continue
        is_wanted = _is_automatic if only_automatic else None
        dependences = Dependences(accesses[core], accesses[other], numbering, is_wanted)
        if any(dependences):
            scheduler = Scheduler(core, dependences, existing[core], numbering, only_automatic)
            yield core, scheduler.choose()


def _is_automatic(earlier: PipeAccess, later: PipeAccess) -> bool:
    return bool(earlier.spans and later.spans) and (earlier.pipe, later.pipe) in AUTOMATIC_SYNC


class _Writer:
    """Inserts the links' ops, in program order so that ids and guards can reuse earlier values."""

    def __init__(
        self, chosen: Mapping[CoreKind, Mapping[Link, int]], numbering: KernelNumbering
    ) -> None:
        self._chosen, self._numbering = chosen, numbering
        self._sites = {core: sites_by_point(links) for core, links in chosen.items()}
        self._emit = Emitter.inside(numbering.kernel)

    def write(self, block: Block) -> None:
        self._make_available(block.args)
        for op in list(block.ops):
            self._write_at(Point(op, Side.BEFORE), InsertPoint.before(op))
            for inner in (inner for region in op.regions for inner in region.blocks):
                self.write(inner)
            self._make_available(op.results)
            self._write_at(Point(op, Side.AFTER), InsertPoint.after(op))

    def _make_available(self, values: Sequence[SSAValue]) -> None:
        """Let the emitter reuse these values for the expressions that they compute."""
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
