"""`--json`: one object on standard output, however the command ends. See docs/json.md."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, redirect_stdout
from itertools import takewhile

from ascend_dialect.errors import AscendError, KernelError, KernelFaultsError, Location
from ascend_dialect.tools.common import run_command
from ascend_dialect.tools.options import UsageExit
from ascend_dialect.tools.report import Record, Report

FORMAT = 1
_KINDS = {
    "ResultError": "result",
    "ProgramError": "program",
    "StepLimitError": "steps",
    "CompileError": "compile",
    "InputError": "input",
    "UsageError": "usage",
    "InternalError": "internal",
}
"""By the name of the class, since importing some of them would load NumPy."""
_NOT_THE_KERNELS_FAULT = ("compile", "input", "usage", "internal")


class UsageError(AscendError):
    """A command line that the parser refused."""


def run_reported(
    argv: Sequence[str] | None, execute: Callable[[Sequence[str], Report], None]
) -> int:
    """Run a command that fills in a report, and print that as JSON if `argv` asks for it."""
    words, report = sys.argv[1:] if argv is None else argv, Report()
    if not _asks_for_json(words):
        return run_command(lambda: execute(words, report))
    failures: list[AscendError] = []
    try:
        with _stdout_to_stderr():
            status = run_command(lambda: execute(words, report), failures.append)
    except UsageExit as refusal:
        status = 2
        failures.append(UsageError(refusal.message))
    if status and not failures:  # It was interrupted, so there is no verdict.
        return status
    text = json.dumps(_document(report, failures), indent=2)
    return run_command(lambda: print(text)) or status


def _asks_for_json(argv: Sequence[str]) -> bool:
    """Known before parsing, since that may fail too. argparse takes abbreviations."""
    return any(word in ("--js", "--jso", "--json") for word in takewhile("--".__ne__, argv))


@contextmanager
def _stdout_to_stderr() -> Generator[None]:
    """The descriptor too, which a user's C++ program inherits."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def _document(report: Report, failures: Sequence[AscendError]) -> Record:
    faults = [_fault(error) for failure in failures for error in _parts(failure)]
    verdict = "ok"
    if faults:
        verdict = "error" if faults[0]["kind"] in _NOT_THE_KERNELS_FAULT else "failed"
    warnings = list(map(_fault, report.warnings))
    return {
        "format": FORMAT,
        "verdict": verdict,
        "faults": faults,
        "warnings": warnings,
        "runs": report.runs,
    }


def _parts(error: AscendError) -> Sequence[AscendError]:
    if isinstance(error, KernelFaultsError):
        return [*error.faults, *filter(None, [error.stop])]
    return [error]


def _fault(error: AscendError) -> Record:
    kinds = (_KINDS[kind.__name__] for kind in type(error).__mro__ if kind.__name__ in _KINDS)
    kind = error.kind if isinstance(error, KernelError) else next(kinds, "input")
    return {"kind": kind, "message": error.message, **place(error.location), "notes": error.notes}


def place(location: Location | None) -> Record:
    return {name: getattr(location, name, None) for name in ("file", "line", "column")}
