"""What the compiler has built, in folders that are named after all that went into them."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

CACHE_VARIABLE = "ASCEND_CACHE"
_KEPT_SECONDS = 14 * 24 * 3600


def digest(*parts: str | bytes) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def cache_root() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get(CACHE_VARIABLE) or Path(home, "ascend-dialect")).absolute()


def cached(kind: str, key: str, build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills. It runs only once, however many processes ask at a time."""
    folder = cache_root() / f"{kind}-{key}"
    done = folder / "done"
    if not done.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                _forget_unused(kind)
                build(folder)
                done.touch()
    done.touch()
    return folder


def _forget_unused(kind: str) -> None:
    for folder in cache_root().glob(f"{kind}-{'[0-9a-f]' * len(digest())}"):
        with suppress(OSError):
            last_use = max(path.stat().st_mtime for path in (folder, *folder.iterdir()))
            if time.time() - last_use > _KEPT_SECONDS:
                shutil.rmtree(folder)
