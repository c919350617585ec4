"""Run groups of benchmarks, and print the tables that the docs hold."""

import argparse
import os
import sys
from importlib import import_module

GROUPS = (
    "matmul",
    "integer",
    "transpose",
    "gather",
    "rows",
    "attention",
    "models",
    "compiler",
    "growth",
    "scaling",
    "checker",
    "ascendc",
    "timing",
)
_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--threads", type=int, help="for us and for every peer (default: all)")
    parser.add_argument("--rounds", type=int, default=7, help="turns that each contender gets")
    parser.add_argument("--only", default="", metavar="TEXT", help="cases whose name has this")
    options = parser.parse_args()
    if unknown := [group for group in options.groups if group not in GROUPS]:
        parser.error(f"unknown group '{unknown[0]}'; choose from {', '.join(GROUPS)}")
    if options.rounds < 1 or (options.threads is not None and options.threads < 1):
        parser.error("--threads and --rounds must be at least 1")
    # These would hold OpenBLAS to another CPU's kernels. It reads them when NumPy is imported.
    for name in _HANDICAPS:
        os.environ.pop(name, None)
    from benchmarks import harness

    harness.configure(options.threads, options.rounds, options.only)
    print(harness.describe_machine())
    for group in options.groups or GROUPS:
        import_module(f"benchmarks.{group}").main()
        sys.stdout.flush()


if __name__ == "__main__":
    main()
