"""Writing a project's files: all of them or none, and never over a file that is not ours.

A record in the folder has the hash of each file as it was written, so an edited one is not ours.
"""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

from ascend_dialect.errors import InputError

RECORD = ".ascend-dialect.json"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _refusal(path: Path) -> InputError:
    message = f"{path} is in the way: it was not written by ascend-dialect, or was edited since"
    return InputError(message, None, ["move it, or choose another folder; nothing was written"])


def _read_record(path: Path) -> dict[str, Any]:
    if not os.path.lexists(path):
        return {}
    try:
        return dict(cast("dict[str, Any]", json.loads(path.read_bytes())["sha256"]))
    except (ValueError, KeyError, TypeError):
        raise _refusal(path) from None


def write_folder(folder: Path, texts: Mapping[str, str]) -> None:
    files = {name: text.encode() for name, text in texts.items()}
    try:
        written = _read_record(folder / RECORD)
        for name, data in files.items():
            if os.path.lexists(path := folder / name):
                is_plain = path.is_file() and not path.is_symlink()
                ours = written.get(name), _digest(data)
                if not is_plain or _digest(path.read_bytes()) not in ours:
                    raise _refusal(path)
        written |= {name: _digest(data) for name, data in files.items()}
        files[RECORD] = (json.dumps({"sha256": written}, indent=2) + "\n").encode()
        _replace_all(folder, files)
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for path in reversed((folder, *folder.parents)):
        if not path.is_dir():
            path.mkdir()
            undo.callback(path.rmdir)


def _replace_all(folder: Path, files: Mapping[str, bytes]) -> None:
    with ExitStack() as undo_folder:
        _make_folder(folder, undo_folder)
        with (
            tempfile.TemporaryDirectory(prefix=".ascend-", dir=folder) as stage,
            ExitStack() as undo,
        ):
            for number, (name, data) in enumerate(files.items()):
                path = folder / name
                draft, old = Path(stage, f"{number}"), Path(stage, f"{number}.old")
                draft.write_bytes(data)
                _make_folder(path.parent, undo)
                if path.exists():
                    path.replace(old)
                    undo.callback(old.replace, path)
                draft.replace(path)
                undo.callback(path.unlink)
            undo.pop_all()
        undo_folder.pop_all()
