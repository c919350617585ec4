"""A longer sweep than the tests make: `PYTHONPATH=tests python -m mutation`."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from mutation import ascendc
from mutation.examples import EXAMPLES
from mutation.mutants import KINDS
from mutation.sweep import SUBJECTS, sweep

PROGRAMS = {
    "block_mmad": 12,
    "gather": 24,
    "confusion_transpose": 24,
    "quantised": 6,
    "unit_flag": 8,
    "memory": 30,
    "barriers": 30,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m mutation", description=__doc__)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the number of programs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--op", choices=SUBJECTS, action="append", help="by default, all")
    parser.add_argument("--ascendc", action="store_true", help="mutate the C++ examples instead")
    options = parser.parse_args()
    if options.ascendc:
        with TemporaryDirectory() as folder:
            tallies = {name: ascendc.sweep(name, Path(folder)) for name in EXAMPLES}
    else:
        ops = options.op or SUBJECTS
        tallies = {op: sweep(op, PROGRAMS[op] * options.scale, options.seed) for op in ops}
    print("| Mutation | " + " | ".join(tallies) + " |")
    print("|---" * (len(tallies) + 1) + "|")
    print("| Unmutated kernels | " + " | ".join(str(t.kernels) for t in tallies.values()) + " |")
    for kind, title in (ascendc.KINDS if options.ascendc else KINDS).items():
        cells = (
            f"{t.reported[kind]} / {t.harmful[kind]} / {t.mutants[kind]}" if t.mutants[kind] else ""
            for t in tallies.values()
        )
        print(f"| {title} | " + " | ".join(cells) + " |")
    print("\nEach cell is reported / harmful / all.")
    disagreements = [text for tally in tallies.values() for text in tally.disagreements]
    print(*disagreements, f"{len(disagreements)} disagreements", sep="\n\n")
    return bool(disagreements)


sys.exit(main())
