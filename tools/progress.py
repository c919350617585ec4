"""A line on the terminal that says what a long step is doing, and for how long it has."""

from __future__ import annotations

import sys
from collections.abc import Generator
from contextlib import contextmanager
from threading import Event, Thread

from ascend_dialect.tools.common import printable

PATIENCE_SECONDS = 1.0
"""A shorter step shows nothing."""


@contextmanager
def working_on(step: str) -> Generator[None]:
    """For work whose length is not known. The line is erased when it ends."""
    if not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    bar = tqdm(
        desc=printable(step), bar_format="{desc}: {elapsed}", delay=PATIENCE_SECONDS, leave=False
    )
    is_done = Event()

    def tick() -> None:
        while not is_done.wait(PATIENCE_SECONDS / 2):
            bar.update()

    (ticker := Thread(target=tick, daemon=True)).start()
    try:
        yield
    finally:
        is_done.set()
        ticker.join()
        bar.close()
