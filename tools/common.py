"""How a command ends: a short message for whatever goes wrong, and an exit status."""

from __future__ import annotations

import gc
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import Any

from ascend_dialect.errors import AscendError, InputError
from ascend_dialect.limits import MAX_NESTING

TRACEBACK_VARIABLE = "ASCEND_TRACEBACK"
_KILLED_BY_SIGINT, _KILLED_BY_SIGPIPE = 130, 141


class InternalError(AscendError):
    """A bug of ours."""


def run_command(
    main: Callable[[], int | None], on_failure: Callable[[AscendError], object] = lambda _: None
) -> int:
    """Call `main`, and turn whatever goes wrong into a short message and an exit status."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    # IR is many small objects that live long. Collecting after every 700 takes a tenth of a run.
    gc.set_threshold(50_000)
    try:
        # Python's own handler would wait for compiled code to return.
        with on_interrupt(signal.SIG_DFL):
            try:
                return main() or 0
            finally:
                sys.stdout.flush()
    except KeyboardInterrupt:
        return _KILLED_BY_SIGINT
    except BrokenPipeError:
        abandon_stdout()
        return _KILLED_BY_SIGPIPE
    except AscendError as error:
        failure = error
    except MemoryError:
        failure = InputError("this needs more memory than the machine has")
    except RecursionError:
        failure = InputError(f"an expression is nested too deeply; the limit is {MAX_NESTING}")
    except OSError as error:
        abandon_stdout()
        failure = InputError(f"{error.filename or 'cannot write'}: {error.strerror or error}")
    except Exception as error:
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        note = f"this is a bug in ascend-dialect; set {TRACEBACK_VARIABLE}=1 to see where"
        failure = InternalError(
            f"internal error: {type(error).__name__}: {gist(error)}", None, [note]
        )
    print(printable(str(failure)), file=sys.stderr)
    on_failure(failure)
    return 1


def printable(text: str) -> str:
    """A name from a file may hold control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


def gist(error: BaseException) -> str:
    """The first line of a foreign exception, which may go on to quote a whole module."""
    return str(error).strip().split("\n")[0][:300]


def abandon_stdout() -> None:
    """Keep Python from trying the failed write again, and complaining, as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def on_interrupt(handler: Any) -> Generator[None]:
    previous = signal.getsignal(signal.SIGINT)
    is_ours = previous in (signal.SIG_DFL, signal.default_int_handler)
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
