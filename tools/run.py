"""`ascend-run`: lower a file, run it, check it, and say what happened."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from ascend_dialect.interface.stages import Stage
from ascend_dialect.passes.tensor.fusion import FUSION_MODES
from ascend_dialect.tools import cpp_run
from ascend_dialect.tools.json_output import run_reported
from ascend_dialect.tools.options import (
    CommandParser,
    add_chip_options,
    add_data_options,
    add_launch_options,
    add_report_options,
    add_shape_option,
    natural_number,
    version_text,
)
from ascend_dialect.tools.report import Report

__all__ = ["main"]

_NOT_FOR_A_MODEL = (
    *("stage", "passes", "fusion", "entry", "max-steps", "auto-sync", "keep-going"),
    *("blocks", "threads", "key", "tiling", "reference", "each-pass"),
)


def main(argv: Sequence[str] | None = None) -> int:
    return run_reported(argv, _execute)


def _execute(argv: Sequence[str], report: Report) -> None:
    if cpp_run.names_ascend_c(argv):
        return cpp_run.execute(argv, report)
    parser = argument_parser()
    args = parser.parse_args(argv)
    if args.max_steps is not None and args.engine == "native":
        parser.error("--max-steps counts the interpreter's steps, so it cannot go with native")
    if args.keep_going and args.engine == "native":
        parser.error("--keep-going needs the interpreter, so it cannot go with native")
    if args.fusion is not None and args.passes is not None:
        parser.error("--fusion cannot go with --passes; give ascend-lower its fusion option")
    needs_a_run = {"--output": args.output, "--expect": args.expect, "--each-pass": args.each_pass}
    for flag, value in needs_a_run.items():
        if value and args.no_run:
            parser.error(f"{flag} needs a run, so it cannot go with --no-run")
    # NumPy loads only now, so that --help and bad usage answer at once.
    if args.file.lower().endswith(".pt2"):
        return _run_model(parser, args, report)
    from ascend_dialect.tools.runner import run_ir

    run_ir(args, report)


def _run_model(parser: argparse.ArgumentParser, args: argparse.Namespace, report: Report) -> None:
    for flag in _NOT_FOR_A_MODEL:
        if getattr(args, name := flag.replace("-", "_")) != parser.get_default(name):
            parser.error(f"--{flag} is for IR, so it cannot go with a PyTorch model")
    from ascend_dialect.frontends.pytorch import require_torch

    require_torch()
    from ascend_dialect.tools.model_runner import run_model

    run_model(args, report)


def argument_parser() -> argparse.ArgumentParser:
    parser = CommandParser(
        prog="ascend-run",
        usage="%(prog)s FILE [options]",
        description="Lower Ascend IR, run it on this CPU, and check it against the ops semantics. "
        "Ascend C has other options, which `%(prog)s FILE.cpp --help` lists.",
        epilog="Exit status: 0 success, 1 bad input or a failed check, 2 bad usage.",
    )
    parser.add_argument(
        "file", metavar="FILE", help="IR at any stage, a .pt2, or - for standard input"
    )
    parser.add_argument("-v", "--version", action="version", version=version_text(parser.prog))

    add = (what := parser.add_argument_group("what to run")).add_argument
    lowering = what.add_mutually_exclusive_group()
    lowering.add_argument(
        "--stage",
        choices=[str(stage) for stage in Stage],
        help="the stage to run (default: instructions, or the file's own if that is later)",
    )
    lowering.add_argument("-p", "--passes", help="lower with these passes, as in ascend-opt")
    add(
        "--engine",
        choices=["interpreter", "native"],
        help="the checking interpreter (default), or compiled code (default at the loops stage)",
    )
    add(
        "--fusion",
        choices=FUSION_MODES,
        help="on (default); off, for a kernel for each operator; or timed, for the least time",
    )
    add_chip_options(add)
    add("--entry", metavar="NAME", help="the function to run (default: each public one)")
    add("--max-steps", type=natural_number, metavar="N", help="stop the interpreter after N steps")
    add("--auto-sync", action="store_true", help="assume the sync that the vendor's compiler adds")
    add("--keep-going", action="store_true", help="go on after a fault, and report each once")
    add("--no-run", action="store_true", help="only lower, plan and, if asked, profile")

    add_launch_options(parser.add_argument_group("a kernel written by hand").add_argument)

    data = parser.add_argument_group("data, as .npy, .npz or raw .bin, in order or as NAME=FILE")
    add_data_options(data.add_argument)
    add_shape_option(data.add_argument, "the shape of an argument that has ? sizes")

    add = (checks := parser.add_argument_group("checking")).add_argument
    reference = checks.add_mutually_exclusive_group()
    reference.add_argument(
        "--reference",
        metavar="FILE",
        help="IR to compare with, such as the ops of an edited kernel",
    )
    reference.add_argument("--no-compare", action="store_true", help="compare with --expect only")
    add("--each-pass", action="store_true", help="run after every pass, and name the first bad one")

    add_report_options(parser)
    return parser


if __name__ == "__main__":
    sys.exit(main())
