"""Seeded kernels with no flags: nested loops and guards around instructions on random buffers.

They compute nothing sensible. Their trip counts come from the tiling fields `n0`, `n1` and `n2`.
"""

from itertools import count
from random import Random

from ascend_dialect import parse

FIELDS = ("n0", "n1", "n2")
_ELEMENTS = 1024
_CUBE_BUFFERS = {"l1": "f16", "l0a": "f16", "l0b": "f16", "l0c": "f32"}


def random_kernel(seed, kind):
    """`kind` is "vector" or "cube"."""
    return parse(_Writer(Random(seed), kind).text())


class _Writer:
    def __init__(self, random, kind):
        self.random, self.kind, self.lines, self.numbers = random, kind, [], count()
        self.buffers = {}

    def value(self, definition):
        name = f"%v{next(self.numbers)}"
        self.lines.append(f"{name} = {definition}")
        return name

    def index(self, op, x, y):
        return self.value(f"arith.{op} {x}, {y} : index")

    def text(self):
        random = self.random
        spaces = {"ub": "f16"} if self.kind == "vector" else _CUBE_BUFFERS
        for space, element in spaces.items():
            self.buffers[space], is_crowded = [], random.random() < 0.25
            for _ in range(random.randint(2, 5) if space == "ub" else random.randint(1, 2)):
                at = f"at {random.randint(0, 8) * 1024}" if is_crowded else ""
                type = f"memref<{_ELEMENTS}x{element}, #ascend.space<{space}>>"
                alloc = f"ascend.alloc copies {random.choice([1, 1, 2, 2, 3])} {at} : {type}"
                self.buffers[space].append(self.value(alloc))
        self.block(["%c0"], [], 0)
        fields = ", ".join(f'{{name = "{name}", type = "ui32"}}' for name in FIELDS)
        return "\n".join(
            [
                "func.func @kernel(%x: memref<65536xf16>, %y: memref<65536xf16>,",
                f'  %tiling: memref<16xui8>) attributes {{ascend.kernel = "{self.kind}",',
                f"  ascend.in_order, ascend.tiling_data = [{fields}]}} {{",
                *(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 4, 16, 256, 512)),
                *(f'%{name} = ascend.get_tiling_data %tiling["{name}"]' for name in FIELDS),
                *self.lines,
                "func.return }",
            ]
        )

    def block(self, counters, loops, depth):
        random = self.random
        for _ in range(random.randint(1, 4)):
            roll = random.random() + depth * 0.15
            if roll < 0.45:
                counters = [*counters, self.loop(counters, loops, depth)]
            elif roll < 0.6:
                self.lines.append(f"scf.if {self.condition(counters, loops)} {{")
                self.block(counters, loops, depth + 1)
                if random.random() < 0.3:
                    self.lines.append("} else {")
                    self.block(counters, loops, depth + 1)
                self.lines.append("}")
            elif roll < 0.8:
                self.pipeline(counters, loops)
            else:
                self.lines.append(random.choice(self.instructions(counters, loops)))
        return counters

    def loop(self, counters, loops, depth):
        random, number = self.random, next(self.numbers)
        i, carried, result = (f"%{name}{number}" for name in "isr")
        first = random.choice(["%c0", "%c0", "%c1"])
        stop = random.choice(["%c1", "%c2", "%c3", "%c4", *(f"%{name}" for name in FIELDS)])
        step = random.choice(["%c1", "%c1", "%c1", "%c2"])
        self.lines.append(
            f"{result} = scf.for {i} = {first} to {stop} step {step} "
            f"iter_args({carried} = {counters[-1]}) -> (index) {{"
        )
        inner = [*counters, *random.sample([i, carried], 2)]
        inner = self.block(inner, [*loops, (i, first, stop, step)], depth + 1)
        following = self.index("addi", random.choice([carried, inner[-1]]), "%c1")
        self.lines += [f"scf.yield {following} : index", "}"]
        return result

    def condition(self, counters, loops):
        random = self.random
        tests = [("eq", self.index("remui", counters[-1], "%c2"), "%c0"), ("ult", "%c1", "%n2")]
        for i, first, stop, step in loops[-2:]:
            following = self.index("addi", i, step)
            tests += [("eq", i, first), ("slt", following, stop), ("sge", following, stop)]
        test = self.value("arith.cmpi {}, {}, {} : index".format(*random.choice(tests)))
        if random.random() < 0.2:
            logic = random.choice(["andi", "ori"])
            return self.value(f"arith.{logic} {test}, {self.condition(counters, loops)} : i1")
        return test

    def slot(self, space, counters):
        buffer, slot = self.random.choice(self.buffers[space]), self.random.choice(counters[-2:])
        if self.random.random() < 0.2:
            slot = self.index("addi", slot, "%c1")
        return self.value(f"ascend.slot {buffer}[{slot}]")

    def part(self, buffer, loops):
        """The first 512 elements, or the last, or each in turn."""
        if loops and self.random.random() < 0.2:
            half = self.index("remui", self.random.choice(loops)[0], "%c2")
            return f"{buffer}[{self.index('muli', half, '%c512')}]"
        return f"{buffer}[{self.random.choice([0, 0, 0, 512])}]"

    def in_gm(self, name, loops):
        offset = self.random.choice(["%c0", "%c256"])
        for i, *_ in self.random.sample(loops, min(len(loops), self.random.randint(0, 2))):
            moved = self.index("muli", i, self.random.choice(["%c256", "%c512"]))
            offset = self.index("addi", offset, moved)
        return f"{name}[{offset}]"

    def instructions(self, counters, loops):
        """The stages of a pipeline, and then other instructions."""
        random = self.random
        x, y = self.in_gm(random.choice(["%x", "%x", "%y"]), loops), self.in_gm("%y", loops)
        blocks = f"blocks = {random.choice([16, 32])}"
        scalars = [
            f"ascend.set_value {y} value = 1",
            f"%g{next(self.numbers)} = ascend.get_value {y}",
        ]
        if self.kind == "vector":
            a, b, c = (self.part(self.slot("ub", counters), loops) for _ in range(3))
            return [
                f"ascend.data_copy {a}, {x} {blocks}",
                f"ascend.vadd {b}, {a}, {random.choice([a, c])} count = 512",
                f"ascend.data_copy {y}, {b} {blocks}",
                f"ascend.duplicate {c} count = 256",
                *(line.replace(y, random.choice([a, y])) for line in scalars),
            ]
        l1, a, b, c = (self.slot(space, counters) for space in _CUBE_BUFFERS)
        l1, m = self.part(l1, loops), random.choice(["16", self.index("muli", "%n1", "%c16")])
        return [
            f"ascend.data_copy {l1}, {x} {blocks}",
            f"ascend.load_data {a}, {l1} repeat = 2",
            f"ascend.load_data {b}, {random.choice([l1, l1, x])} repeat = 1",
            f"ascend.mmad {c}, {a}, {b} m = {m}, n = 16, k = 16, init = {random.randint(0, 1)}",
            f"ascend.fixpipe F322F16 {random.choice([y, y, f'nz {l1}'])}, {c} "
            "m = 16, n = 16, src_stride = 16, dst_stride = 16",
            f"ascend.data_copy {y}, {l1} {blocks}",
            *scalars,
        ]

    def pipeline(self, counters, loops):
        self.lines += self.instructions(counters, loops)[: 3 if self.kind == "vector" else 5]
