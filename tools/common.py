"""What the commands share: how they fail, how they read and write, and their common options."""

from __future__ import annotations

import argparse
import gc
import math
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from xdsl.dialects.builtin import ModuleOp

from ascend_dialect.errors import AscendError, InputError, unknown_name
from ascend_dialect.limits import MAX_NESTING, MAX_SOURCE_BYTES
from ascend_dialect.reader.parsing import parse
from ascend_dialect.reader.source import read_source

STANDARD_STREAM = "-"
TRACEBACK_VARIABLE = "ASCEND_TRACEBACK"
_KILLED_BY_SIGINT, _KILLED_BY_SIGPIPE = 130, 141

FilePath = str | os.PathLike[str]


def run_command(main: Callable[[], int | None]) -> int:
    """Call `main`, and turn whatever goes wrong into a short message and an exit status."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    # IR is many small objects that live long. Collecting after every 700 takes a tenth of a run.
    gc.set_threshold(50_000)
    try:
        # Python's own handler would wait for compiled code to return.
        with _on_interrupt(signal.SIG_DFL):
            try:
                return main() or 0
            finally:
                sys.stdout.flush()
    except KeyboardInterrupt:
        return _KILLED_BY_SIGINT
    except BrokenPipeError:
        _abandon_stdout()
        return _KILLED_BY_SIGPIPE
    except AscendError as error:
        failure = error
    except MemoryError:
        failure = InputError("this needs more memory than the machine has")
    except RecursionError:
        failure = InputError(f"an expression is nested too deeply; the limit is {MAX_NESTING}")
    except OSError as error:
        _abandon_stdout()
        failure = InputError(f"{error.filename or 'cannot write'}: {error.strerror or error}")
    except Exception as error:
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        note = f"this is a bug in ascend-dialect; set {TRACEBACK_VARIABLE}=1 to see where"
        failure = AscendError(
            f"internal error: {type(error).__name__}: {gist(error)}", None, [note]
        )
    print(printable(str(failure)), file=sys.stderr)
    return 1


def printable(text: str) -> str:
    """A name from a file may hold control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


def gist(error: BaseException) -> str:
    """The first line of a foreign exception, which may go on to quote a whole module."""
    return str(error).strip().split("\n")[0][:300]


def _abandon_stdout() -> None:
    """Keep Python from trying the failed write again, and complaining, as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _on_interrupt(handler: Any) -> Generator[None]:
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


def read_program(path: str | None) -> tuple[bytes, str]:
    """The bytes of a file, or of standard input for `-`, and the name that errors give it."""
    if path is None or path == STANDARD_STREAM:
        return sys.stdin.buffer.read(MAX_SOURCE_BYTES + 1), "<stdin>"
    return read_source(path), path


def load_program(path: str | None) -> ModuleOp:
    return parse(*read_program(path))


def require_writable(path: FilePath) -> None:
    """Find the commonest mistakes in an output's path before the work is done, not after."""
    target = Path(os.path.realpath(path))
    if target.is_dir() or not (_is_stream(path) or target.parent.is_dir()):
        problem = "it is a directory" if target.is_dir() else "its directory does not exist"
        raise InputError(f"cannot write {os.fspath(path)}: {problem}")


def keep(saved: dict[FilePath, bytes], path: str, content: bytes) -> None:
    """Add a file to those that `write_files` will be given."""
    if saved.setdefault(path, content) is not content:
        raise InputError(f"{path} is named for two different files")


def write_atomically(path: FilePath, data: bytes) -> None:
    """Replace the file at `path`, or leave it as it was. `-` is standard output."""
    write_files({path: data})


def write_files(contents: Mapping[FilePath, bytes]) -> None:
    """Write each file beside its place, and move them in only once all have been written."""
    staged: list[tuple[FilePath, Path, Path]] = []
    with _on_interrupt(signal.default_int_handler):
        try:
            for path, data in contents.items():
                with _writing(path):
                    if _is_stream(path):
                        _write_stream(path, data)
                        continue
                    target = Path(os.path.realpath(path))
                    draft = target.with_name(f".ascend-{os.urandom(6).hex()}.tmp")
                    staged.append((path, draft, target))
                    _write_draft(draft, target, data)
            for path, draft, target in staged:
                with _writing(path):
                    draft.replace(target)
        finally:
            for _, draft, _ in staged:
                with suppress(OSError):
                    draft.unlink()


@contextmanager
def _writing(path: FilePath) -> Generator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        _abandon_stdout()
        name = "to standard output" if path == STANDARD_STREAM else os.fspath(path)
        raise InputError(f"cannot write {name}: {error.strerror or error}") from None


def _is_stream(path: FilePath) -> bool:
    """A pipe or a device is written to, never replaced."""
    is_special = os.path.exists(path) and not os.path.isfile(path)
    return is_special or os.fspath(path) in (STANDARD_STREAM, "/dev/stdout")


def _write_stream(path: FilePath, data: bytes) -> None:
    if os.fspath(path) in (STANDARD_STREAM, "/dev/stdout"):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        Path(path).write_bytes(data)


def _write_draft(draft: Path, target: Path, data: bytes) -> None:
    with draft.open("xb") as file:
        if target.exists():
            target.open("ab").close()  # Renaming would ignore that the file is read-only.
            draft.chmod(target.stat().st_mode)
        file.write(data)


def version_text(command: str) -> str:
    return f"{command} {version('ascend-dialect')} on xDSL {version('xdsl')}"


class CommandParser(argparse.ArgumentParser):
    """Reports bad usage in two lines, with the nearest right name."""

    def error(self, message: str) -> NoReturn:
        if flag := re.match(r"unrecognized arguments: (--[\w-]+)", message):
            message = unknown_name("option", flag[1], re.findall(r"--[\w-]+", self.format_help()))
        elif choice := re.search(
            r"--([\w-]+): invalid choice: '(.*)' \(choose from (.*)\)", message
        ):
            message = unknown_name(choice[1], choice[2], re.findall(r"[\w-]+", choice[3]))
        self.exit(2, f"error: {message}\n  note: {self.prog} --help lists the options\n")


def natural_number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,30}", text):
        raise argparse.ArgumentTypeError(f"expected a number from 0 up, but got '{text[:80]}'")
    return int(text)


def fraction(text: str) -> float:
    try:
        numerator, _, denominator = text.partition("/")
        value = float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"expected 0.01 or 1/256, but got '{text[:80]}'")
    return value


def add_timing_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("modelled time on the chip").add_argument
    add("--profile", action="store_true", help="print the time, and where it goes")
    add("--trace", metavar="FILE", help="save a timeline as Chrome trace JSON, for Perfetto")
    add("--plot", metavar="FILE", help="draw the timeline and the memory map as .png or .svg")


def add_chip_options(add: Callable[..., object]) -> None:
    """`add` is the `add_argument` of a parser or of a group."""
    add("--chip", help="the chip, in place of the module's own (default: 910B1)")
    cores = "the number of AI cores, in place of the chip's"
    add("--cores", type=natural_number, metavar="N", help=cores)


def add_shape_option(parser: argparse._ActionsContainer) -> None:  # pyright: ignore[reportPrivateUsage]
    """Add `--shape NAME=128x500`. `dict(args.shape)` is what `Signature.complete` takes."""
    parser.add_argument(
        "--shape",
        metavar="NAME=128x500",
        type=_named_shape,
        action="append",
        default=[],
        help="the shape of an argument that has ? sizes; sizes that must agree with it follow",
    )


def _named_shape(text: str) -> tuple[str, tuple[int, ...]]:
    match = re.fullmatch(r"%?(.+)=([0-9]{1,30}(?:[xX,][0-9]{1,30})*)", text.strip())
    if match is None:
        raise argparse.ArgumentTypeError(f"expected NAME=128x500, but got '{text[:80]}'")
    return match[1], tuple(map(int, re.split("[xX,]", match[2])))
