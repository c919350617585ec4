"""The order in which a region's values are computed, and the buffers that hold them.

Where a piece holds whole rows, or no row needs to be whole, there is one sweep, and every value is
computed once. A row that is longer than UB is streamed instead: there is a sweep over its columns
for each level of reductions, and one for the results. Values with one element for each row are
kept between sweeps, and the others are computed again from GM. For a softmax:

    sweep 1    load x;  accumulate max(x)
    sweep 2    load x;  accumulate sum(exp(x - m))
    sweep 3    load x;  store exp(x - m) / s

Temporaries are assigned by a linear scan, so a softmax of f16 needs one matrix of f32.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.passes.tiling.rows.values import Extent, Kind, Value


class Form(Enum):
    DENSE = auto()
    BLOCKS = auto()
    """A block for each row."""
    PARTIALS = auto()
    """A vector for each row, in which a reduction accumulates."""
    BITS = auto()
    """A bit for each element."""


@dataclass(frozen=True)
class Storage:
    """Buffers with the same storage can take each other's place."""

    form: Form
    extent: Extent
    element: Element


@dataclass(eq=False)
class Buffer:
    storage: Storage
    operand: int | None = None
    """The operand or result that it stages, in two copies; None for a temporary."""


class Action(Enum):
    COMPUTE = auto()
    """Make a value that is not a reduction."""
    REDUCE = auto()
    """Reduce rows that are in UB whole. Its second source is scratch."""
    START = auto()
    ACCUMULATE = auto()
    FINISH = auto()
    """Those three reduce rows that are streamed."""
    STORE = auto()


@dataclass(eq=False)
class Statement:
    action: Action
    value: Value
    target: Buffer
    sources: list[Buffer] = field(default_factory=list[Buffer])


@dataclass
class Sweep:
    """What is done once for some rows, and then for each piece of their columns."""

    once: list[Statement] = field(default_factory=list[Statement])
    for_each_piece: list[Statement] = field(default_factory=list[Statement])


class Schedule:
    def __init__(self, results: Sequence[Value], inputs: int, is_streamed: bool) -> None:
        self.is_streamed = is_streamed
        self.sweeps = [Sweep()]
        self._results = {
            value: Buffer(_storage(value), number) for number, value in enumerate(results, inputs)
        }
        self._staged: dict[Value, Buffer] = {}
        self._homes: dict[Value, Buffer] = {}
        if is_streamed:
            self._stream_reductions(results)
        # Every load comes before the first store, so a result may overwrite an operand.
        for value in results:
            self._computed(value, is_last_sweep=True)
        stores = [Statement(Action.STORE, value, self._results[value]) for value in results]
        self.sweeps[-1].for_each_piece += [s for s in stores if not self._is_kept(s.value)]
        if kept := [store for store in stores if self._is_kept(store.value)]:
            self.sweeps.append(Sweep(once=kept))
        self._reuse_temporaries()
        self.compares = any(each.value.kind is Kind.COMPARE for each in self.statements)

    @property
    def statements(self) -> list[Statement]:
        return [each for sweep in self.sweeps for each in (*sweep.once, *sweep.for_each_piece)]

    @property
    def buffers(self) -> list[Buffer]:
        """Those that stage operands come first, in their order."""
        used = dict.fromkeys(b for s in self.statements for b in (*s.sources, s.target))
        return sorted(used, key=lambda buffer: (buffer.operand is None, buffer.operand or 0))

    def _is_kept(self, value: Value) -> bool:
        return self.is_streamed and Extent.COLUMNS not in value.extent

    def _stream_reductions(self, results: Sequence[Value]) -> None:
        reductions = [value for value in _reachable(results) if value.kind is Kind.REDUCE]
        for depth in sorted({value.depth for value in reductions}):
            sweep, following = self.sweeps[-1], Sweep()
            for value in (each for each in reductions if each.depth == depth):
                source = self._computed(value.operands[0], is_last_sweep=False)
                partials = Buffer(Storage(Form.PARTIALS, value.extent, value.element))
                home = self._homes[value] = self._results.get(value) or Buffer(_storage(value))
                sweep.once.append(Statement(Action.START, value, partials))
                accumulation = Statement(Action.ACCUMULATE, value, partials, [source, partials])
                sweep.for_each_piece.append(accumulation)
                following.once.append(Statement(Action.FINISH, value, home, [partials]))
            self._homes = {v: home for v, home in self._homes.items() if self._is_kept(v)}
            self.sweeps.append(following)

    def _computed(self, root: Value, is_last_sweep: bool) -> Buffer:
        """Add what `root` still needs to the current sweep."""
        for value in _reachable([root], known=self._homes):
            sources = [self._homes[operand] for operand in value.operands]
            target, action = Buffer(_storage(value)), Action.COMPUTE
            if value.kind is Kind.LOAD:
                target = self._staged.setdefault(value, Buffer(target.storage, int(value.number)))
            elif is_last_sweep or self._is_kept(value):
                target = self._results.get(value, target)
            if value.kind is Kind.REDUCE:
                action = Action.REDUCE
                sources.append(Buffer(Storage(Form.PARTIALS, value.extent, value.element)))
            sweep = self.sweeps[-1]
            section = sweep.once if self._is_kept(value) else sweep.for_each_piece
            section.append(Statement(action, value, target, sources))
            self._homes[value] = target
        return self._homes[root]

    def _reuse_temporaries(self) -> None:
        """A value that is kept may be released inside the loop over pieces that reads it. That is
        safe, since nothing with its storage is defined in such a loop."""
        statements = self.statements
        last_use = {b: each for each in statements for b in (each.target, *each.sources)}
        free: defaultdict[Storage, list[Buffer]] = defaultdict(list)
        assigned: dict[Buffer, Buffer] = {}

        def assign(buffer: Buffer) -> Buffer:
            if buffer not in assigned:
                pool = free[buffer.storage]
                assigned[buffer] = pool.pop() if buffer.operand is None and pool else buffer
            return assigned[buffer]

        for statement in statements:
            sources = [assign(source) for source in statement.sources]
            # Sources are released first: an instruction may write exactly over one.
            for source in dict.fromkeys(statement.sources):
                if source.operand is None and last_use[source] is statement:
                    free[source.storage].append(assigned[source])
            statement.target, statement.sources = assign(statement.target), sources


def _storage(value: Value) -> Storage:
    form = {Kind.SPREAD: Form.BLOCKS, Kind.COMPARE: Form.BITS}.get(value.kind, Form.DENSE)
    return Storage(form, value.extent, ELEMENTS["ui8"] if form is Form.BITS else value.element)


def _reachable(roots: Sequence[Value], known: dict[Value, Buffer] | None = None) -> Iterator[Value]:
    """Each value that `roots` need, after its operands. A region may be too long to recurse on."""
    done = set(known or ())
    pending = list(reversed(roots))
    while pending:
        missing = [x for x in reversed(pending[-1].operands) if x not in done]
        if missing and pending[-1] not in done:
            pending += missing
        elif (value := pending.pop()) not in done:
            done.add(value)
            yield value
