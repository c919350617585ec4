"""Whether a run of a kernel keeps its conflicting accesses in order, by brute force.

This shares nothing with the checker or the sync inserter but each instruction's `accesses`. It
unrolls one block into a list of events, spells out every byte that each touches, and finds by
reachability which pairs are ordered. It holds no data: `get_value` always gives 0.
"""

import operator
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from functools import cache, reduce
from itertools import combinations

from xdsl.dialects import arith, scf
from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.instructions import sync
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.vector import Elementwise
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.structure import buffers, launch

_PIPES = [pipe for pipe in Pipe if pipe is not Pipe.ALL]
_ATOMICS = ["atomic_add", "atomic_max", "atomic_min"]
_ARITHMETIC = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "select": lambda condition, x, y: x if condition else y,
    **dict.fromkeys(("minsi", "minui"), min),
    **dict.fromkeys(("maxsi", "maxui"), max),
    **dict.fromkeys(("divui", "floordivsi"), operator.floordiv),
    **dict.fromkeys(("remui", "remsi"), operator.mod),
    **dict.fromkeys(("index_cast", "extui", "extsi", "trunci"), int),
}


@dataclass(frozen=True)
class Bytes:
    """Bit n of `mask` stands for byte `offset + n` of the buffer `root`."""

    root: object
    offset: int
    mask: int
    writes: int
    """0 or 1, or a greater number for each kind of atomic write."""


@dataclass(frozen=True)
class Event:
    op: Operation
    core: object
    """"main" for the core that the kernel is launched on; in a mix kernel also 0 and 1."""
    pipe: Pipe | None = None
    touched: tuple[Bytes, ...] = ()
    id: int = 0
    is_small_mmad: bool = False
    unit_flag: int = 0
    block: int = 0
    fields: dict | None = field(default=None, compare=False)
    partners: list | None = None
    """Of a flag between cores, unless they are those of mode 2 in a block on its own."""


@cache
def _strided(counts, strides, size):
    mask = (1 << size) - 1
    for count, stride in sorted(zip(counts, strides), key=lambda axis: axis[1]):
        mask, piece = 0, mask
        for i in range(count):
            mask |= piece << i * stride * size
    return mask


def event_of(op, core, fields, places, chip):
    """One execution of an instruction. `places` has each operand's root, and its byte there."""
    touched = []
    for access in op.accesses(fields, chip):
        if min(access.counts) > 0:
            (root, at), size = places[access.stream.buffer], op.elements[access.stream.buffer].size
            mask = _strided(access.counts, access.stream.strides, size)
            atomics = [2 + _ATOMICS.index(mode) for mode in op.modes if mode in _ATOMICS]
            writes = access.writes * max([1, *atomics])
            touched.append(Bytes(root, at + access.stream.offset * size, mask, writes))
    if op.name == "ascend.clean_cache":
        touched = [Bytes(*places[0], 0, 0)]
    is_small = isinstance(op, MmadOp) and bool(op.needs_barrier(fields, chip))
    flag = fields.get("unit_flag", 0)
    return Event(op, core, op.pipe(chip), tuple(touched), 0, is_small, flag, fields=fields)


def unroll(kernel, block=0, blocks=1, key=0, tiling=None):
    """The events of one block, in program order."""
    chip, values, events = chip_of(kernel), {arg: (arg, 0) for arg in kernel.args}, []

    def get(x):
        return x if isinstance(x, int) else values[x]

    def instruction(op, core):
        fields = {name: get(x) for name, x in op.fields.items()}
        places = [
            (values[buffer][0], values[buffer][1] + get(offset) * element.size)
            for buffer, offset, element in zip(op.buffers, op.offsets, op.elements)
        ]
        events.append(event_of(op, core, fields, places, chip))

    def run(body, arguments, core):
        values.update(zip(body.args, arguments))
        for op in body.ops:
            if isinstance(op, scf.YieldOp):
                return [values[x] for x in op.operands]
            values.update(zip(op.results, results(op, core)))
        return []

    def results(op, core):
        operands = [values[x] for x in op.operands]
        match op:
            case arith.ConstantOp():
                return [
                    op.value.value.data & 1 if str(op.result.type) == "i1" else op.value.value.data
                ]
            case arith.CmpiOp():
                name = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
                return [int(getattr(operator, name[-2:])(*operands))]
            case scf.ForOp():
                carried = operands[3:]
                for i in range(*operands[:3]):
                    carried = run(op.body.block, [i, *carried], core)
                return carried
            case scf.IfOp():
                region = op.true_region if operands[0] else op.false_region
                return run(region.block, [], core) if region.blocks else []
            case launch.OnVectorCoresOp():
                for half in range(chip.family.vector_cores_per_core):
                    run(op.body.block, [half], half)
            case launch.BlockIdxOp() | launch.BlockNumOp():
                return [block if isinstance(op, launch.BlockIdxOp) else blocks]
            case launch.TilingKeyIsOp():
                return [int(op.key.value.data == key)]
            case launch.GetTilingDataOp():
                return [tiling[op.field.data]]
            case buffers.AllocOp():
                return [(op, 0)]
            case buffers.SlotOp():
                alloc = operands[0][0]
                return [(alloc, get(op.integers[0]) % alloc.copy_count * alloc.copy_bytes)]
            case buffers.ViewOp():
                return [(operands[0][0], operands[0][1] + get(op.byte_offset))]
            case Instruction():
                instruction(op, core)
            case sync.NumberedFlag():
                events.append(Event(op, core, id=get(op.id)))
            case sync.PipeBarrierOp() | sync.SyncAllOp():
                events.append(Event(op, core))
            case _ if op.dialect_name() == "arith":
                return [_ARITHMETIC[op.name.removeprefix("arith.")](*operands)]
            case _:
                assert op.name == "func.return", op.name
        return [0]

    run(kernel.body.block, [], "main")
    return events


def _may_overlap(event, distance, source_mask):
    """Whether each repeat of an elementwise op reads only what it or a later one writes."""
    op = event.op
    if not isinstance(op, Elementwise) or not op.may_work_in_place():
        return False
    if distance == 0 and op.may_narrow_in_place():
        return True
    (_, writes), *sources = _repeats(op, event.fields)
    for buffer, reads in sources:
        if reduce(operator.or_, reads) != source_mask:
            continue
        has_one_place = len(set(writes)) == 1 or len(set(reads)) == 1
        earlier = 0
        for written, read in zip(writes, reads):
            written, read = written << max(-distance, 0), read << max(distance, 0)
            needs_earlier = read & earlier and not (op.may_accumulate(buffer) and has_one_place)
            if needs_earlier or (read & written and read != written):
                return False
            earlier |= written
    return True


def _repeats(op, fields):
    """For each buffer of an elementwise op without a bitwise mask, the bytes of each repeat."""
    lanes = 256 // max(element.size for element in op.elements)
    count = fields["count"]
    is_counted = "counter" in op.modes or count > lanes
    counts = [min(lanes, count - n) for n in range(0, count, lanes)]
    for buffer, (role, element) in enumerate(zip(op.roles, op.elements)):
        stride, gap = 32 * fields[f"{role}_stride"], 32 * fields[f"{role}_block_stride"]
        if count > lanes and "counter" not in op.modes:
            stride = lanes // element.c0 * gap
        yield (
            buffer,
            [
                _blocks(n * element.size, gap) << repeat * stride
                for repeat, n in enumerate(counts if is_counted else counts * fields["repeat"])
            ],
        )


@cache
def _blocks(size, gap):
    pieces = (((1 << min(32, size - at)) - 1) << at // 32 * gap for at in range(0, size, 32))
    return reduce(operator.or_, pieces)


def conflicts(events):
    """For each event, the earlier ones that must finish first, as bits.

    An instruction that writes over its own source gets its own bit, which nothing can order.
    """

    def located(event, touched):
        root = touched.root
        if not isinstance(root, buffers.AllocOp):
            return root, touched.offset
        owner = event.core if root.space.name == "UB" else event.block
        return (root.space, owner), root.address + touched.offset

    def meet(a, b):
        (start, mask, _), (other_start, other_mask, _) = sorted((a, b))
        commute = a[2] == b[2] != 1
        return not commute and (mask >> other_start - start) & other_mask

    users, rivals = defaultdict(int), defaultdict(dict)
    needs_no_barrier, result = defaultdict(int), []
    for number, event in enumerate(events):
        regions, before = [], 0
        for touched in event.touched:
            memory, start = located(event, touched)
            region, known = (start, touched.mask, touched.writes), rivals[memory]
            if region not in known:
                known[region] = []
                for other in known:
                    if meet(region, other):
                        known[region].append((memory, other))
                        known[other].append((memory, region))
            regions.append((memory, region))
            for rival in known[region]:
                before |= users[rival]
        for (memory, a), (other_memory, b) in combinations(regions, 2):
            is_in_place = a[:2] == b[:2] and event.op.may_work_in_place()
            if memory == other_memory and a[2] != b[2] and meet(a, b) and not is_in_place:
                written, read = (a, b) if a[2] else (b, a)
                if not _may_overlap(event, read[0] - written[0], read[1]):
                    before |= 1 << number
        result.append(before & ~needs_no_barrier[event.core, event.pipe])
        for region in regions:
            users[region] |= 1 << number
        if event.pipe is Pipe.S or (event.pipe is Pipe.M and not event.is_small_mmad):
            needs_no_barrier[event.core, event.pipe] |= 1 << number
    return result


def _fractals(event):
    """Those of L0C that it touches."""
    for touched in event.touched:
        if isinstance(touched.root, buffers.AllocOp) and touched.root.space.name == "L0C":
            mask = touched.mask << touched.root.address + touched.offset
            firsts = range(0, mask.bit_length(), 1024)
            yield from (first for first in firsts if mask >> first & (1 << 1024) - 1)


def fault(events):
    """The first fault, which is "unpaired" or "race"; or None."""
    found = first_fault(events)
    return found and found[0]


def first_fault(events, automatic=(), is_whole=True):
    """With the events at fault. `automatic` has the pairs of pipes that a compiler orders."""
    must_follow = conflicts(events)
    issued, finished = defaultdict(int), defaultdict(int)
    flags, signals = {}, defaultdict(deque)
    full, handed_over = set(), defaultdict(lambda: (0, 0))

    def hold(core, pipes, done):
        for pipe in pipes:
            finished[core, pipe] |= done

    for number, event in enumerate(events):
        op, core = event.op, event.core
        match op:
            case Instruction():
                fractals, done_in_l0c = set(_fractals(event)), 0
                needs_full = event.unit_flag and event.pipe is Pipe.FIX
                if fractals & full != (fractals if needs_full else set()):
                    return "unpaired", [event]
                for fractal in fractals if event.unit_flag else ():
                    hold(core, [event.pipe], handed_over[fractal][0])
                    done_in_l0c |= handed_over[fractal][1]
                for source in (pipe for pipe in _PIPES if (pipe, event.pipe) in automatic):
                    if must_follow[number] & ~finished[core, event.pipe] & issued[core, source]:
                        held = _PIPES if event.pipe is Pipe.S else [event.pipe]
                        hold(core, held, issued[core, source] | finished[core, source])
                if must_follow[number] & ~finished[core, event.pipe] & ~done_in_l0c:
                    return "race", [event]
                issued[core, event.pipe] |= 1 << number
                if event.unit_flag == 3:
                    full ^= fractals
                    state = finished[core, event.pipe], issued[core, event.pipe]
                    handed_over.update(dict.fromkeys(fractals, state))
            case sync.SetFlagOp():
                name, source = (core, op.pipes, event.id), (core, op.pipes[0])
                if name in flags:
                    return "unpaired", [event]
                flags[name] = issued[source] | finished[source], event
            case sync.WaitFlagOp():
                done, _ = flags.pop((core, op.pipes, event.id), (None, None))
                if done is None:
                    return "unpaired", [event]
                hold(core, _PIPES if op.pipes[1] is Pipe.S else [op.pipes[1]], done)
            case sync.PipeBarrierOp():
                pipes = _PIPES if op.pipe is Pipe.ALL else [op.pipe]
                for pipe in pipes:
                    hold(core, pipes, issued[core, pipe] | finished[core, pipe])
            case sync.CrossCoreSetOp():
                for receiver in event.partners or _partners(core):
                    done = issued[core, op.pipe] | finished[core, op.pipe]
                    signals[core, receiver, event.id].append(done)
            case sync.CrossCoreWaitOp():
                for sender in event.partners or _partners(core):
                    if not signals[sender, core, event.id]:
                        return "unpaired", [event]
                    pipes = [event.pipe] if event.pipe else _PIPES
                    hold(core, pipes, signals[sender, core, event.id].popleft())
    is_left = is_whole and (flags or full or any(signals.values()))
    return ("unpaired", [event for _, event in flags.values()]) if is_left else None


def _partners(core):
    return (0, 1) if core == "main" else ("main",)


def fault_of(kernel, **launch):
    return fault(unroll(kernel, **launch))


def flag_counts(kernel):
    """How many sets, waits and barriers of each event or pipe the kernel's text has."""
    return Counter(
        op.event.data if isinstance(op, sync.FlagOp) else op.pipe.name
        for op in kernel.walk()
        if isinstance(op, sync.FlagOp | sync.PipeBarrierOp)
    )
