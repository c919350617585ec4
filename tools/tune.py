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

from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError

from ascend_dialect.errors import CompileError, InputError
from ascend_dialect.interface.functions import is_public
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.reader.context import make_context
from ascend_dialect.tools.common import (
    STANDARD_STREAM,
    CommandParser,
    add_chip_options,
    add_shape_option,
    load_program,
    natural_number,
    run_command,
    version_text,
    write_atomically,
)

_MOST_JOBS = 32


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _tune(_parser().parse_args(argv)))


def _tune(args: argparse.Namespace) -> None:
    # Imported late, so that --help and usage errors need not wait for NumPy.
    from ascend_dialect.runtime.data.files import shape_hint
    from ascend_dialect.runtime.program import Program
    from ascend_dialect.runtime.tuner import tune
    from ascend_dialect.runtime.tuner.search import BUDGET

    module = load_program(args.file)
    program = Program(module)
    public = [name for name in program.entries if is_public(program.functions[name])]
    entries = [args.entry.removeprefix("@")] if args.entry else public or program.entries
    if not entries:
        raise CompileError("this module has no function to tune", module)
    signatures = {name: program.signature(name) for name in entries}
    arguments = {name: {spec.name for spec in signatures[name].inputs} for name in entries}
    known = set[str]().union(*arguments.values())
    shapes = {
        name: {k: shape for k, shape in args.shape if k in arguments[name] or k not in known}
        for name in entries
    }
    for name, signature in signatures.items():
        if spec := signature.first_unsized(shapes[name]):
            message = f"{spec.name} is {spec}, so its shape must be given"
            raise InputError(message, notes=[shape_hint(spec)])
    report, text = sys.stderr if args.output == STANDARD_STREAM else sys.stdout, ""
    with _executor(args.jobs) as executor:
        for name in entries:
            tuning = tune(
                module,
                name,
                shapes=shapes[name],
                chip=args.chip,
                cores=args.cores,
                candidates=args.candidate,
                budget=BUDGET if args.budget is None else args.budget,
                executor=executor,
                progress=True,
            )
            print("\n" * bool(text) + tuning.table(args.top, args.refused), file=report, flush=True)
            module, text = tuning.module, tuning.text
    if args.output is not None:
        write_atomically(args.output, text.encode())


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
    add_shape_option(parser)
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
    return parser


if __name__ == "__main__":
    sys.exit(main())
