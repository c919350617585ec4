"""`ascend-tune`: search the tiles of each matmul by modelled time, and write the best back."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError

from ascend_dialect.errors import CompileError
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.reader.context import make_context
from ascend_dialect.tools.common import printable
from ascend_dialect.tools.disk import STANDARD_OUTPUT, load_program, require_writable, write_files
from ascend_dialect.tools.json_output import place, run_reported
from ascend_dialect.tools.options import (
    CommandParser,
    add_chip_options,
    add_json_option,
    add_shape_option,
    natural_number,
    shape_sets,
    version_text,
)
from ascend_dialect.tools.report import Record, Report

if TYPE_CHECKING:
    from ascend_dialect.runtime.data.files import Shapes
    from ascend_dialect.runtime.tuner import MatmulTuning, Tuning

_MOST_JOBS = 32


def main(argv: Sequence[str] | None = None) -> int:
    return run_reported(argv, _execute)


def _execute(argv: Sequence[str], report: Report) -> None:
    parser = _parser()
    args = parser.parse_args(argv)
    prints_ir = args.output in STANDARD_OUTPUT
    if args.json and prints_ir:
        parser.error("--json takes standard output, so -o needs a file")
    # NumPy loads only now, so that --help and bad usage answer at once.
    from ascend_dialect.runtime.tuner import tune
    from ascend_dialect.runtime.tuner.search import BUDGET

    module, text = load_program(args.file), ""
    calls = _calls(module, args)
    if args.output is not None:
        require_writable(args.output)
    with _executor(args.jobs) as executor:
        for name, shapes in calls:
            tuning = tune(
                module,
                name,
                shapes=shapes,
                chip=args.chip,
                cores=args.cores,
                candidates=args.candidate,
                budget=BUDGET if args.budget is None else args.budget,
                executor=executor,
                progress=True,
            )
            table = "\n" * bool(text) + printable(tuning.table(args.top, args.refused))
            print(table, file=sys.stderr if prints_ir else sys.stdout, flush=True)
            report.runs.append(_record(tuning, shapes, args.top))
            module, text = tuning.module, tuning.text
    if args.output is not None:
        write_files({args.output: text.encode()})


def _calls(module: ModuleOp, args: argparse.Namespace) -> list[tuple[str, Shapes]]:
    """Each function to tune, once for each set of the shapes that name its arguments."""
    from ascend_dialect.runtime.data.files import input_shapes
    from ascend_dialect.runtime.program import Program

    program = Program(module)
    entries = [args.entry.removeprefix("@")] if args.entry else program.default_entries
    if not entries:
        raise CompileError("this module has no function to tune", module)
    arguments = {x: {spec.name for spec in program.signature(x).inputs} for x in entries}
    known = set[str]().union(*arguments.values())
    calls: list[tuple[str, Shapes]] = []
    for name, own in arguments.items():
        # A name that no function has stays in, to be reported.
        for shapes in shape_sets([(x, y) for x, y in args.shape if x in own or x not in known]):
            input_shapes(program.signature(name), shapes)
            calls.append((name, shapes))
    return calls


def _record(tuning: Tuning, shapes: Shapes, top: int) -> Record:
    return {
        "entry": tuning.name,
        "chip": tuning.chip,
        "shapes": shapes,
        "modelled": {"time_us": tuning.time_us, "original_us": tuning.original_us},
        "matmuls": [_matmul_record(each, top) for each in tuning.matmuls],
    }


def _matmul_record(found: MatmulTuning, top: int) -> Record:
    ranking = found.ranking[:top]
    return {
        "problem": found.problem,
        **place(found.location),
        "clauses": str(found.clauses),
        "ranking": [{"clauses": str(x.clauses), "time_us": x.time_us} for x in ranking],
        "baselines": {label: x.time_us for label, x in found.baselines.items()},
        "catlass": found.catlass().split("\n"),
    }


def _executor(jobs: int) -> AbstractContextManager[Executor | None]:
    if jobs <= 1:
        return nullcontext()
    # After Ctrl-C, Python's own helper process would complain of the semaphores that it removes.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    return ProcessPoolExecutor(min(jobs, _MOST_JOBS), get_context("spawn"), _start_worker)


def _start_worker() -> None:
    """A worker dies quietly on Ctrl-C, and never outlives the command."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def follow_parent() -> None:
        if (parent := parent_process()) is not None:
            parent.join()
            os._exit(1)

    Thread(target=follow_parent, daemon=True).start()


def _clauses(text: str) -> MatmulClauses:
    try:
        parser = Parser(make_context(), text)
        op = BlockMmadOp.create(properties=BlockMmadOp.parse_clauses(parser))
        if parser.pos < len(text.rstrip()):
            parser.raise_error("expected a clause")
    except ParseError as error:
        raise argparse.ArgumentTypeError(f"{error.msg}, in '{text[:80]}'") from None
    return op.schedule


def _parser() -> CommandParser:
    parser = CommandParser(
        prog="ascend-tune",
        usage="%(prog)s FILE [options]",
        description="Search each matmul's tiles, swizzle, preload, shuffle_k, pad and split_k "
        "for the least modelled time. Nothing is measured on a chip.",
        epilog="Exit status: 0 success, 1 bad input, 2 bad usage.",
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="IR at the ops stage, or - for standard input")
    add("-v", "--version", action="version", version=version_text(parser.prog))
    add(
        "-o",
        "--output",
        metavar="FILE",
        help="write the IR with the winning clauses, or - to print it",
    )
    add_chip_options(add)
    add("--entry", metavar="NAME", help="the function to tune (default: each public one)")
    add_shape_option(add, "the sizes to tune a ? for; repeat it to tune several")
    add(
        "--candidate",
        type=_clauses,
        action="append",
        default=[],
        metavar="CLAUSES",
        help="clauses to include in the ranking, such as 'l1 [256, 128, 256] preload'",
    )
    add(
        "--budget",
        type=natural_number,
        metavar="N",
        help="model at most N more candidates for each matmul",
    )
    add(
        "-j",
        "--jobs",
        type=natural_number,
        default=1,
        metavar="N",
        help="model them in N processes",
    )
    add("--top", type=natural_number, default=5, metavar="N", help="list the best N (default: 5)")
    add("--refused", action="store_true", help="list every refusal, not one of each kind")
    add_json_option(add)
    return parser


if __name__ == "__main__":
    sys.exit(main())
