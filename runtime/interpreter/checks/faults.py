"""What becomes of a fault: it ends the run, or is kept while the run goes on."""

from __future__ import annotations

from collections.abc import Generator, Hashable
from contextlib import contextmanager

from ascend_dialect.errors import AscendError, FaultKind, KernelError, KernelFaultsError


class ConsequentError(KernelError):
    """Follows from a fault that has been reported, and so is not one of its own."""


class Faults:
    """Two faults are the same if they have one kind and the same ops, on any core or iteration."""

    def __init__(self, keep_going: bool) -> None:
        self.keep_going = keep_going
        self._distinct: dict[Hashable, KernelError] = {}

    @property
    def found(self) -> tuple[KernelError, ...]:
        return tuple(self._distinct.values())

    def is_known(self, kind: FaultKind, *sites: Hashable) -> bool:
        return (kind, frozenset(sites)) in self._distinct

    def report(self, error: KernelError, *sites: Hashable) -> None:
        """`sites` are the ops at fault. By default that is the one at the error's location."""
        if not self.keep_going:
            raise error
        if not isinstance(error, ConsequentError):
            key = error.kind, frozenset(sites or [error.location or error.message])
            self._distinct.setdefault(key, error.with_traceback(None))

    @contextmanager
    def caught(self) -> Generator[None]:
        """A fault ends only what is inside, if the run goes on."""
        try:
            yield
        except KernelError as error:
            self.report(error)

    @contextmanager
    def raised_together(self) -> Generator[None]:
        """Around a whole run."""
        try:
            with self.caught():
                yield
        except AscendError as stop:
            if not self._distinct:
                raise
            raise KernelFaultsError(self.found, stop) from None
        if self._distinct:
            raise KernelFaultsError(self.found)
