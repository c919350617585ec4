"""Reading a program, and writing files so that a failure leaves the old ones as they were."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ascend_dialect.errors import InputError
from ascend_dialect.limits import MAX_SOURCE_BYTES
from ascend_dialect.reader.parsing import parse
from ascend_dialect.reader.source import read_source
from ascend_dialect.tools.common import abandon_stdout, on_interrupt

STANDARD_STREAM = "-"
STANDARD_OUTPUT = (STANDARD_STREAM, "/dev/stdout")


def read_program(path: str | None) -> tuple[bytes, str]:
    """The bytes of a file, or of standard input for `-`, and the name that errors give it."""
    if path is None or path == STANDARD_STREAM:
        return sys.stdin.buffer.read(MAX_SOURCE_BYTES + 1), "<stdin>"
    return read_source(path), path


def load_program(path: str | None) -> ModuleOp:
    return parse(*read_program(path))


def require_writable(path: str) -> None:
    """Find the commonest mistakes in an output's path before the work is done, not after."""
    target = Path(os.path.realpath(path))
    if target.is_dir() or not (_is_stream(path) or target.parent.is_dir()):
        problem = "it is a directory" if target.is_dir() else "its directory does not exist"
        raise InputError(f"cannot write {path}: {problem}")


def write_files(contents: Mapping[str, bytes]) -> None:
    """Write each file beside its place, and move them in only once all have been written."""
    staged: list[tuple[str, Path, Path]] = []
    with on_interrupt(signal.default_int_handler):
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
def _writing(path: str) -> Generator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        abandon_stdout()
        name = "to standard output" if path == STANDARD_STREAM else path
        raise InputError(f"cannot write {name}: {error.strerror or error}") from None


def _is_stream(path: str) -> bool:
    """A pipe or a device is written to, never replaced."""
    is_special = os.path.exists(path) and not os.path.isfile(path)
    return is_special or path in STANDARD_OUTPUT


def _write_stream(path: str, data: bytes) -> None:
    if path in STANDARD_OUTPUT:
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
