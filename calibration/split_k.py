"""Print CATLASS's published times with and without split-K, beside ours as modelled."""

from __future__ import annotations

import argparse
import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from ascend_dialect import get_chip, parse
from ascend_dialect.core.index import ceil_div
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.runtime import profile
from calibration import kernels
from calibration.rows import TIMINGS

_I8 = MatmulClauses((128, 256, 512), (128, 256, 128), (3, 1), preload=True, shuffle_k=True)
_F16 = MatmulClauses((128, 256, 256), (128, 256, 64), (3, 0))
"""Those of the plain examples."""


@dataclass(frozen=True)
class Pair:
    chip: str
    shape: tuple[int, int, int]
    element: str
    plain_us: float
    split_us: float

    @property
    def plain(self) -> MatmulClauses:
        return _I8 if self.element == "i8" else _F16

    @property
    def split(self) -> MatmulClauses:
        """The i8 example has a part for each idle core, up to a limit that grows with K. The f16
        one has no idle core, and pads its operands first."""
        m, n, k = self.shape
        if self.element != "i8":
            return replace(_F16, pad=True, split_k=2)
        idle = get_chip(self.chip).cores // (ceil_div(m, 128) * ceil_div(n, 256))
        return replace(_I8, split_k=min(idle, k // 512, 16))

    def modelled_us(self, clauses: MatmulClauses) -> float:
        layouts = "ND", "DN" if self.element == "i8" else "ND"
        text = kernels.matmul(self.shape, self.element, layouts, str(clauses))
        return profile(parse(text), "f", chip=self.chip).time_us


def load_pairs() -> list[Pair]:
    """Each split-K row follows that of the plain kernel."""
    with TIMINGS.open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    return [
        Pair(
            split["chip"],
            (int(split["m"]), int(split["n"]), int(split["k"])),
            "i8" if split["dtype"] == "int8" else "f16",
            float(plain["time_us"]),
            float(split["time_us"]),
        )
        for plain, split in pairwise(records)
        if "splitk" in split["variant"] and "DO NOT FIT" not in split["note"]
    ]


def main(argv: Sequence[str] | None = None) -> None:
    argparse.ArgumentParser("python -m calibration.split_k", description=__doc__).parse_args(argv)
    print("| MxNxK | Chip | Published, plain | Published, split | Plain | Split | Default |")
    print("|---|---|---|---|---|---|---|")
    for pair in load_pairs():
        ours = map(pair.modelled_us, (pair.plain, pair.split, MatmulClauses()))
        times = " | ".join(f"{time:.1f}" for time in (pair.plain_us, pair.split_us, *ours))
        print(f"| {'x'.join(map(str, pair.shape))} {pair.element} | {pair.chip} | {times} |")


if __name__ == "__main__":
    main()
