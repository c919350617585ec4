"""`xdsl-opt`'s driver, set up with our context and a command line of the subclass's making."""

from __future__ import annotations

import argparse
from abc import ABC, abstractmethod
from collections.abc import Sequence

from xdsl.universe import Universe
from xdsl.utils.diagnostic import Diagnostic
from xdsl.xdsl_opt_main import xDSLOptMain

from ascend_dialect.reader.context import make_context


class OptDriver(xDSLOptMain, ABC):
    """Replaces xDSL's constructor, which picks its own argument parser and builds the pipeline."""

    def __init__(self, argv: Sequence[str] | None) -> None:
        self.ctx = make_context()
        self.available_frontends, self.available_passes, self.available_targets = {}, {}, {}
        self.register_all_dialects()
        self.register_all_frontends()
        self.register_all_passes()
        self.register_all_targets()
        self.args = self.argument_parser().parse_args(argv)
        self.ctx.allow_unregistered = self.args.allow_unregistered_dialect
        Diagnostic.colored = self.args.syntax_highlight

    @abstractmethod
    def argument_parser(self) -> argparse.ArgumentParser:
        """A parser that has been through `register_all_arguments`."""

    def register_all_dialects(self) -> None:
        """Add other plugins' dialects to ours and xDSL's."""
        ours = set(self.ctx.registered_dialect_names)
        for name, factory in Universe.get_multiverse().all_dialects.items():
            if name not in ours:
                self.ctx.register_dialect(name, factory)
