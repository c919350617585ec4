"""The oracle for launches whose cores meet: all their events, in one order that could happen."""

from collections import Counter, defaultdict, deque
from dataclasses import replace

from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.instructions import sync


def _sync_all(op, is_cube):
    """What the vendor documents for each form."""
    send, wait = sync.CrossCoreSetOp, sync.CrossCoreWaitOp
    if op.mix is None:
        return [send("MTE3", 14, 0), wait(14)]
    if is_cube:
        return [wait(12), send("FIX", 11, 0), wait(11), send("MTE3", 13, 2)]
    return [send("MTE3", 12, 2), wait(13)]


def _programs(blocks):
    """The events of each core, which is now named by its block too."""
    programs = defaultdict(deque)
    for block, events in enumerate(blocks):
        for event in events:
            own = replace(event, core=(block, event.core), block=block)
            if isinstance(event.op, sync.SyncAllOp):
                programs[own.core].append(replace(own, op=sync.PipeBarrierOp("ALL")))
                steps = _sync_all(event.op, event.core == "main")
                programs[own.core] += [replace(own, op=op, id=op.id) for op in steps]
            else:
                programs[own.core].append(own)
    return programs


def _group(core, mode, blocks):
    """Those that a core signals to in a mode. It hears from the same ones."""
    block, role = core
    kin, others = (["main"], [0, 1]) if role == "main" else ([0, 1], ["main"])
    if mode == 0:
        return [(each, peer) for each in range(blocks) for peer in kin]
    return [(block, peer) for peer in (kin if mode == 1 else others)]


def interleaved(blocks, waits_on_pipes):
    """`blocks` are the events of each block. None if some core waits for ever."""
    programs, pending, order = _programs(blocks), Counter(), []

    def take(core, event):
        if isinstance(event.op, sync.CrossCoreSetOp):
            mode = event.op.mode.value
            group = _group(core, mode, len(blocks))
            pending.update((core, receiver, mode, event.id) for receiver in group)
            return replace(event, partners=group, id=(mode, event.id))
        if not isinstance(event.op, sync.CrossCoreWaitOp):
            return event
        for mode in (0, 2) if core[1] == "main" else (0, 1, 2):
            group = _group(core, mode, len(blocks))
            if all(pending[sender, core, mode, event.id] for sender in group):
                pending.subtract((sender, core, mode, event.id) for sender in group)
                pipe = event.op.pipe if waits_on_pipes and event.op.pipe is not Pipe.S else None
                return replace(event, partners=group, id=(mode, event.id), pipe=pipe)
        return None

    while any(programs.values()):
        before = len(order)
        for core, program in programs.items():
            while program and (event := take(core, program[0])):
                order.append(event)
                program.popleft()
        if len(order) == before:
            return None
    return order
