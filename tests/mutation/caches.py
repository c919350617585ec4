"""The oracle for the scalar cache, and kernels that share GM through it and through atomics.

The oracle runs real write-back caches that never evict. In place of data, each byte holds the
number of the event that wrote it, so any departure from program order shows.
"""

from collections import defaultdict
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from xdsl.ir import BlockArgument

from ascend_dialect.lowering import lower
from support.kernels import kernel

LINE = 64


def _places(touched):
    bits = range(touched.mask.bit_length())
    return [(touched.root, touched.offset + n) for n in bits if touched.mask >> n & 1]


def _line_of(touched):
    first = touched.offset // LINE * LINE
    return tuple((touched.root, first + n) for n in range(LINE))


def cache_fault(events):
    """A "race" if a read gets an old byte, or if a write-back at some moment would restore one."""
    latest, gm = defaultdict(int), defaultdict(int)
    copies, dirty = {}, set()
    for number, event in enumerate(events, 1):
        for touched in (t for t in event.touched if isinstance(t.root, BlockArgument)):
            key, seen = (event.core, _line_of(touched)), gm
            if event.op.name == "ascend.clean_cache":
                copy = copies.pop(key, {})
                gm.update(copy if key in dirty else {})
                dirty.discard(key)
            elif event.op.name.endswith("_value") and "bypass" not in event.op.modes:
                seen = copies.setdefault(key, {place: gm[place] for place in key[1]})
                dirty |= {key} if touched.writes else set()
            for place in _places(touched):
                if touched.writes:
                    seen[place] = latest[place] = number
                elif seen[place] != latest[place]:
                    return "race"
        if any(latest[place] != tag for key in dirty for place, tag in copies[key].items()):
            return "race"
    return None


ACCESSES = {
    "store": "ascend.set_value %y[%own] value = {n}",
    "store_beside": "ascend.set_value %y[%beside] value = {n}",
    "load": "%v{n} = ascend.get_value %y[%own]",
    "load_beside": "%v{n} = ascend.get_value %y[%beside]",
    "copy_out": "ascend.data_copy %b, %y[%own] blocks = 1",
    "copy_over": "ascend.data_copy %y[%own], %a blocks = 1",
}


@dataclass
class Sharing:
    """Each block runs `script` on its own line of %y, and then all add into %sum and mark %done."""

    script: tuple[str, ...]
    blocks: int
    adds: int

    KINDS = ("atomic", "clean", "bypass")
    """The oracle's order of events knows bytes but not lines, so flags are mutated elsewhere."""

    @property
    def case(self):
        rng = np.random.default_rng(self.blocks)
        return SimpleNamespace(arguments=[rng.integers(0, 99, 64, np.int32) for _ in range(4)])

    def lowered(self):
        lines = [
            "%a = ascend.alloc : ub<8xi32>",
            "%b = ascend.alloc : ub<8xi32>",
            "%block = ascend.block_idx",
            "%own = arith.muli %block, %c16 : index",
            "%beside = arith.addi %own, %c9 : index",
            "ascend.data_copy %a, %x blocks = 1",
            *(ACCESSES[name].format(n=n) for n, name in enumerate(self.script)),
            *["ascend.data_copy atomic_add %sum, %a blocks = 1"] * self.adds,
            "ascend.set_value bypass %done[%block] value = 1",
        ]
        updated, type = ("y", "sum", "done"), "memref<64xi32>"
        arguments = [
            f"%x: {type}",
            *(f"%old_{name}: {type}" for name in updated),
            *(f"%{name}: {type} {{ascend.in_place = {n}}}" for n, name in enumerate(updated, 1)),
        ]
        module = kernel(", ".join(arguments), "\n".join(lines), blocks=self.blocks, in_order="unit")
        return lower(module, "instructions")
