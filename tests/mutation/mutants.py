"""The mutants of a lowered module, and what the oracle and the checker make of each."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr, i64
from xdsl.rewriter import Rewriter

from ascend_dialect import KernelError
from ascend_dialect.hardware.chips import CoreKind
from ascend_dialect.interface.contract import KernelKind, core_of, kernels_of, kind_of
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import ResultInstruction
from ascend_dialect.ops.instructions.scalar import CleanCacheOp
from ascend_dialect.ops.instructions.sync import (
    CrossCoreSetOp,
    CrossCoreWaitOp,
    FlagOp,
    PipeBarrierOp,
    SyncAllOp,
)
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.runtime import Interpreter
from mutation.barriers import interleaved
from mutation.caches import cache_fault
from mutation.oracle import fault, unroll

KINDS = {
    "flag": "One set or wait removed",
    "event": "All sets and waits of one event removed",
    "barrier": "One barrier removed",
    "address": "One buffer moved onto its neighbour",
    "slot": "A buffer's two slots made one",
    "unit-flag": "One unit flag turned off or changed, or all turned off",
    "cross-core": "Cross-core flags removed: one, one direction, or all",
    "atomic": "One atomic write made plain, or of another kind",
    "clean": "Cache cleans removed: one, or all",
    "bypass": "One bypassing access sent through the cache",
    "sync-all": "SyncAll removed: one, or all",
}
SYNC_FAULTS = ("race", "deadlock", "flag")


def _remove(*ops):
    for op in ops:
        Rewriter.erase_op(op)


def _move(address, alloc):
    alloc.at = IntegerAttr(address, i64)


def _merge_slots(alloc):
    alloc.copies = None


def _set_unit_flag(value, *ops):
    for op in ops:
        fields = op.fields | {"unit_flag": value}
        Rewriter.replace_op(op, type(op)(*zip(op.buffers, op.offsets), modes=op.modes, **fields))


def _unit_flag_mutations(kernel):
    ops = [op for op in kernel.walk() if isinstance(op, ResultInstruction)]
    if flagged := [op for op in ops if op.fields["unit_flag"] != 0]:
        yield "unit-flag", partial(_set_unit_flag, 0), flagged
    for op in flagged:
        for value in {0, 2, 3} - {op.fields["unit_flag"]}:
            yield "unit-flag", partial(_set_unit_flag, value), [op]


def _set_modes(modes, op):
    op.mode_names = ArrayAttr(map(StringAttr, modes))


def _memory_mutations(kernel):
    ops = [op for op in kernel.walk() if isinstance(op, Instruction)]
    cleans = [op for op in ops if isinstance(op, CleanCacheOp)]
    for group in [*([op] for op in cleans), cleans] if cleans else ():
        yield "clean", _remove, group
    for op in ops:
        for mode in op.modes:
            others = [other for other in op.modes if other != mode]
            if mode == "bypass":
                yield "bypass", partial(_set_modes, others), [op]
            elif mode.startswith("atomic"):
                rival = "atomic_max" if mode == "atomic_add" else "atomic_add"
                for modes in others, [*others, rival]:
                    yield "atomic", partial(_set_modes, modes), [op]


def mutations(kernel):
    """Each is a kind, a function, and the ops of the kernel to call it on."""
    yield from _unit_flag_mutations(kernel)
    yield from _memory_mutations(kernel)
    groups, allocs = defaultdict(list), defaultdict(list)
    for op in kernel.walk():
        if isinstance(op, FlagOp):
            yield "flag", _remove, [op]
            groups["event", op.pipes].append(op)
        elif isinstance(op, PipeBarrierOp):
            yield "barrier", _remove, [op]
        elif isinstance(op, CrossCoreSetOp | CrossCoreWaitOp):
            yield "cross-core", _remove, [op]
            is_to_cube = (core_of(op) is CoreKind.VECTOR) == isinstance(op, CrossCoreSetOp)
            for group in (is_to_cube, "all"):
                groups["cross-core", group].append(op)
        elif isinstance(op, SyncAllOp):
            yield "sync-all", _remove, [op]
            groups["sync-all", "all"].append(op)
        elif isinstance(op, AllocOp):
            allocs[op.parent, op.space].append(op)
            if op.copy_count > 1:
                yield "slot", _merge_slots, [op]
    for (kind, _), ops in groups.items():
        yield kind, _remove, ops
    chip = chip_of(kernel)
    for a, b in (pair for group in allocs.values() for pair in pairwise(group)):
        for moved, fixed in ((a, b), (b, a)):
            # Onto the start of the other, and onto just the last bytes that it can share.
            last = fixed.copy_bytes * fixed.copy_count - chip.family.buffer_alignment(fixed.space)
            for address in {fixed.address, fixed.address + last}:
                if address + moved.copy_bytes * moved.copy_count <= chip.capacity(moved.space):
                    yield "address", partial(_move, address), [moved]


@dataclass
class Tally:
    kernels: int = 0
    mutants: Counter = field(default_factory=Counter)
    harmful: Counter = field(default_factory=Counter)
    """By the oracle: those that leave a conflict unordered, or a flag unpaired."""
    reported: Counter = field(default_factory=Counter)
    """Of the harmful."""
    disagreements: list = field(default_factory=list)


def _oracle(kernel, launch):
    for block in range(launch.blocks):
        events = unroll(kernel, block, launch.blocks, launch.tiling_key, launch.tiling_fields)
        if found := fault(events):
            return found
    return None


def _oracle_of_all_blocks(kernel, launch):
    blocks = [unroll(kernel, block, launch.blocks) for block in range(launch.blocks)]
    events = interleaved(blocks, waits_on_pipes=chip_of(kernel).name == "950")
    return "unpaired" if events is None else fault(events) or cache_fault(events)


def _checker(module, arguments):
    try:
        Interpreter(module).call("f", *arguments)
    except KernelError as error:
        return error
    return None


def judge(module, arguments, tally, kinds=KINDS):
    """Run `@f` of the module and of each mutant, and note where oracle and checker disagree."""
    if error := _checker(module, arguments):
        tally.disagreements.append(f"an unmutated kernel was reported: {error}")
        return
    kernels = {kernel.sym_name.data: kernel for kernel in kernels_of(module)}
    for launch in Interpreter(module).plan("f", *arguments).launches:
        # A kernel without a host is renamed when it is given one.
        kernel = kernels.get("f") or kernels[launch.kernel]
        if kind_of(kernel) is KernelKind.SIMT:
            continue
        tally.kernels += 1
        cores_meet = any(getattr(op, "is_barrier", False) for op in kernel.walk())
        shares_gm = any(_memory_mutations(kernel))
        oracle = _oracle_of_all_blocks if cores_meet or shares_gm else _oracle
        if found := oracle(kernel, launch):
            tally.disagreements.append(f"the oracle found @{launch.kernel} {found} unmutated")
        for kind, mutate, ops in mutations(kernel):
            if kind not in kinds:
                continue
            mutant = module.clone()
            twin = dict(zip(module.walk(), mutant.walk()))
            mutate(*(twin[op] for op in ops))
            found, error = oracle(twin[kernel], launch), _checker(mutant, arguments)
            tally.mutants[kind] += 1
            tally.harmful[kind] += bool(found)
            tally.reported[kind] += bool(found and error)
            # Overlap can also spoil data in good order, and the checker may see that first.
            spoils_data = error and error.kind not in SYNC_FAULTS and kind in ("address", "slot")
            if not spoils_data and bool(found) != bool(error and error.kind in SYNC_FAULTS):
                tally.disagreements.append(
                    f"{kind} mutant of {ops[0]}: the oracle says {found}, the checker {error}"
                )
