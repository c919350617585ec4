"""Choosing one core's links: propose, check, repair, prune and number, as `__init__.py` shows.

A repair is a fence before the later op, hoisted out of the loops that do not carry the dependence.
No handoff is proposed for a buffer in GM, so this needs one:

    store %y <- %a                               (MTE3)
    set_flag MTE3_MTE2;  wait_flag MTE3_MTE2     once, and not in each iteration
    scf.for ... { load %b <- %y }                (MTE2)

Event ids are few. If the links cannot all be numbered, a handoff is spilled: it is withdrawn, and
the next round repairs its dependences with fences, which can all share one id.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from xdsl.dialects import scf

from ascend_dialect.builder.walks import ancestors
from ascend_dialect.core.index import Index
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import CoreKind, Pipe
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.sync import FlagOp, PipeBarrierOp, SetFlagOp, SyncAllOp
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side
from ascend_dialect.passes.analysis.paths import Paths
from ascend_dialect.passes.sync.accesses import needs_barrier
from ascend_dialect.passes.sync.dependences import Dependence, Dependences
from ascend_dialect.passes.sync.handoffs import propose_handoffs
from ascend_dialect.passes.sync.links import Link, Site, SiteKind, fence, fences, sites_by_point
from ascend_dialect.passes.sync.ordering import AccessSets, Ordering
from ascend_dialect.passes.sync.pairing import LiveRange, Pairing

_MOST_PRESSURE = 256
"""A handoff among more flags than this is not tried: it would find no id, and slows the check."""
_FIRST_REPAIRS = 32
"""Dependences of one access that the first round repairs. Each round takes twice as many."""


class Scheduler:
    """`existing` are the flags and barriers that the core already has. They stay as they are."""

    def __init__(
        self,
        core: CoreKind,
        dependences: Dependences,
        existing: Sequence[FlagOp | PipeBarrierOp | SyncAllOp],
        numbering: KernelNumbering,
        only_fences: bool = False,
    ) -> None:
        self._core, self._numbering, accesses = core, numbering, dependences.accesses
        proposals = [] if only_fences else propose_handoffs(accesses, core, numbering)
        barriers, flags = self._links_of(existing)
        links = [*flags, *(link for options in proposals for links in options for link in links)]
        # Every slot and guard must be a constant at each visit of the path graph.
        wanted: dict[Point, dict[Index, None]] = defaultdict(dict)
        for access in accesses:
            wanted[Point(access.op, Side.BEFORE)][access.slot] = None
        for site in (site for link in links for site in link.sites):
            wanted[site.point] |= {site.slot: None, site.guard: None}
        self._paths = Paths(numbering, [*existing, *(access.op for access in accesses)], wanted)
        self._pairing, self._sets = Pairing(links, self._paths), AccessSets(dependences, numbering)
        self._existing = barriers + self._paired(flags)
        self._handoffs = [
            part
            for options in proposals
            for link in self._paired(min(options, key=self._count_unpaired))
            for part in self._pairing.parts(link)
            if self._pairing.pressure(part) <= _MOST_PRESSURE
        ]
        sites = sites_by_point(flags)
        self._taken_ids = {
            (link.pipes, visit[site.slot])
            for visit in self._paths.visits
            for link, site in sites.get(visit.point, ())
        }

    def _links_of(
        self, ops: Sequence[FlagOp | PipeBarrierOp | SyncAllOp]
    ) -> tuple[list[Link], list[Link]]:
        """The barriers, and for each event one link whose slots are its ids."""
        ids = self._numbering.chip.family.event_ids
        barriers: list[Link] = []
        events: dict[tuple[Pipe, Pipe], list[Site]] = defaultdict(list)
        for op in ops:
            point = Point(op, Side.AFTER)
            if isinstance(op, SyncAllOp):
                barriers.append(fence(point, Pipe.ALL, Pipe.ALL))
            elif isinstance(op, PipeBarrierOp):
                barriers.append(fence(point, op.pipe, op.pipe))
                barriers += self._for_small_mmads(op)
            else:
                kind = SiteKind.SET if isinstance(op, SetFlagOp) else SiteKind.WAIT
                events[op.pipes].append(
                    Site(point, kind, self._numbering.tracer.trace(op.id) % ids)
                )
        return barriers, [Link(*pipes, tuple(sites), ids) for pipes, sites in events.items()]

    def _for_small_mmads(self, barrier: PipeBarrierOp) -> Iterator[Link]:
        """Recognise `scf.if %is_small { pipe_barrier M }`, as this pass writes it.

        It orders each Mmad in the same block that needs a barrier under just that condition.
        """
        guard = barrier.parent_op()
        if barrier.pipe is Pipe.M and isinstance(guard, scf.IfOp) and guard.parent is not None:
            is_then = barrier.parent_region() is guard.true_region
            condition = self._numbering.tracer.trace(guard.cond)
            for op in guard.parent.ops if is_then else ():
                if isinstance(op, MmadOp) and needs_barrier(op, self._numbering) == condition:
                    yield fence(Point(guard, Side.AFTER), Pipe.M, Pipe.M, only_for=op)

    def _paired(self, links: Sequence[Link]) -> list[Link]:
        return [link for link in links if link not in self._pairing.unpaired]

    def _count_unpaired(self, links: Sequence[Link]) -> int:
        return len(links) - len(self._paired(links))

    def choose(self) -> dict[Link, int]:
        """The links to insert, each with the id of its slot 0."""
        handoffs = list(self._handoffs)
        while True:
            links = self._repair_and_prune(handoffs)
            ids = self._assign_ids(links)
            if len(ids) == len(links):
                return {link: ids[link] for link in links}
            spilled = {self._to_spill(link, links) for link in links if link not in ids}
            handoffs = [link for link in handoffs if link not in spilled]

    def _to_spill(self, unnumbered: Link, links: Sequence[Link]) -> Link:
        """The link itself if it is a handoff, and otherwise one that is in the fence's way."""
        live_range = self._pairing.live_range
        rivals = (
            link
            for link in chain([unnumbered], reversed(links))
            if link.pipes == unnumbered.pipes
            and not link.is_fence
            and live_range(link).interferes(live_range(unnumbered))
        )
        if (rival := next(rivals, None)) is None:
            event = "_".join(pipe.name for pipe in unnumbered.pipes)
            message = f"this needs one more {event} flag, but the kernel uses every id"
            raise CompileError(message, unnumbered.sites[0].point.op)
        return rival

    def _repair_and_prune(self, handoffs: list[Link]) -> list[Link]:
        """Links that order every dependence, none of which the others imply."""
        routes: dict[tuple[Point, Pipe, Pipe], list[Link]] = {}
        repairs: list[Link] = []
        most = _FIRST_REPAIRS
        while True:
            ordering = Ordering(self._existing + handoffs + repairs, self._sets, self._paths, most)
            if not ordering.unordered:
                break
            found = dict(map(self._repair, sorted(ordering.unordered, key=self._position)))
            assert not found.keys() <= routes.keys(), "a repair did not order its dependence"
            routes |= found
            in_order = sorted(routes, key=lambda key: self._numbering.start[key[0].op])
            repairs = [link for key in in_order for link in routes[key]]
            most *= 2
        links = handoffs + repairs
        # Try fences first, then handoffs with few slots: those allow the least overlap.
        candidates = repairs[::-1] + sorted(handoffs, key=lambda link: link.slots)
        implied = ordering.implied(candidates)
        return [link for link in links if link not in implied]

    def _position(self, dependence: Dependence) -> tuple[int, ...]:
        first_bit = self._sets.dependences.first_bit
        return first_bit[dependence.later], first_bit[dependence.earlier], *dependence.slots

    def _repair(self, dependence: Dependence) -> tuple[tuple[Point, Pipe, Pipe], list[Link]]:
        """Where to order the dependence's two pipes, and the fences that do it."""
        earlier, later = dependence.earlier, dependence.later
        if isinstance(mmad := earlier.op, MmadOp) and later.pipe is Pipe.M:
            point = Point(mmad, Side.AFTER)
            only_for = None if needs_barrier(mmad, self._numbering) == 1 else mmad
            return (point, Pipe.M, Pipe.M), [fence(point, Pipe.M, Pipe.M, only_for)]
        key = self._repair_point(dependence), earlier.pipe, later.pipe
        return key, fences(*key, self._core)

    def _repair_point(self, dependence: Dependence) -> Point:
        """A point on every path from the earlier op to the later, in as few loops as may be."""
        earlier, later, numbering = dependence.earlier.op, dependence.later.op, self._numbering
        if dependence.earlier.pipe is dependence.later.pipe:
            # If the earlier op is conditional, put the barrier under its condition.
            for inner, outer in pairwise(ancestors(earlier)):
                if isinstance(outer, scf.IfOp) and not numbering.contains(outer, later):
                    return Point(inner, Side.AFTER)
        loops, depth = numbering.loops[later], max(dependence.levels)
        if 0 in dependence.levels and numbering.start[earlier] < numbering.start[later]:
            depth = dependence.common_loops
        return Point(loops[depth] if depth < len(loops) else later, Side.BEFORE)

    def _assign_ids(self, links: Sequence[Link]) -> dict[Link, int]:
        """Greedy colouring, widest links first. A link that finds no ids is left out.

        A link takes the least used ids that no interfering link has.
        """
        ids: dict[Link, int] = {}
        users: Counter[tuple[tuple[Pipe, Pipe], int]] = Counter()
        busy: dict[tuple[tuple[Pipe, Pipe], int], LiveRange] = defaultdict(LiveRange)
        for link in sorted(links, key=lambda link: -len(_slots(link))):
            if link.source is link.destination:
                ids[link] = 0
                continue
            slots, usable = _slots(link), self._usable_ids(link)
            live_range = self._pairing.live_range(link)
            options = {
                base: [(link.pipes, base + slot) for slot in slots]
                for base in (n - slots[0] for n in usable)
                if all(base + slot in usable for slot in slots)
            }
            for base in sorted(options, key=lambda base: sum(users[x] for x in options[base])):
                if not any(live_range.interferes(busy[flag]) for flag in options[base]):
                    ids[link] = base
                    users.update(options[base])
                    for flag in options[base]:
                        busy[flag] |= live_range
                    break
        return ids

    def _usable_ids(self, link: Link) -> list[int]:
        """Those that the kernel's own flags leave; the reserved ones only as a last resort."""
        family = self._numbering.chip.family
        free = [n for n in range(family.event_ids) if (link.pipes, n) not in self._taken_ids]
        return [n for n in free if n < family.event_ids - family.reserved_event_ids] or free


def _slots(link: Link) -> Sequence[int]:
    """The slots that `link` may use, in order."""
    fixed = [site.slot for site in link.sites if isinstance(site.slot, int)]
    return sorted(set(fixed)) if len(fixed) == len(link.sites) else range(link.slots)
