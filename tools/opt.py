"""`ascend-opt`: `xdsl-opt` with located errors, full verification and a safe `-o`."""

from __future__ import annotations

import argparse
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.utils.exceptions import ShrinkException

from ascend_dialect.errors import CompileError, InputError, Location
from ascend_dialect.limits import MAX_SOURCE_BYTES
from ascend_dialect.lowering.pipeline import PASSES, LowerPass
from ascend_dialect.reader.parsing import parse_unverified
from ascend_dialect.reader.source import decode_source
from ascend_dialect.reader.verification import verify
from ascend_dialect.reader.xdsl_internals.driver import OptDriver
from ascend_dialect.tools.common import run_command
from ascend_dialect.tools.disk import STANDARD_STREAM, read_program, write_files
from ascend_dialect.tools.options import CommandParser, version_text
from ascend_dialect.tools.pipelines import apply_pass, configure, reporting, verify_after
from ascend_dialect.tools.universe import UNIVERSE

__all__ = ["main"]

_SEPARATOR = "// -----"
_BARE_PATH = re.compile(r'(?<=[{ ]project=)[^\s"{}\\]+(?=[\s}])')
"""xDSL reads a path as the value of an option only in quotes."""


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: AscendOpt(argv).execute())


class AscendOpt(OptDriver):
    """Takes its flags, registries and printers from `xdsl-opt`, and drives them itself."""

    def __init__(self, argv: Sequence[str] | None = None) -> None:
        super().__init__(argv)
        self.args.target = _BARE_PATH.sub(r'"\g<0>"', self.args.target)
        self.pipeline = PassPipeline(
            tuple(configure("pass", self.args.passes, self.available_passes))
        )
        registries: Any = {"target": self.available_targets, "frontend": self.available_frontends}
        for what, registry in registries.items():
            text = getattr(self.args, what)
            if text is not None and len(configure(what, text, registry)) != 1:
                raise InputError(f"--{what} takes one name, but got '{text}'")

    def argument_parser(self) -> argparse.ArgumentParser:
        parser = CommandParser(
            prog="ascend-opt",
            description="Lower, transform and export Ascend IR.",
            conflict_handler="resolve",
        )
        self.register_all_arguments(parser)
        ours = ", ".join([LowerPass.name, *PASSES])
        parser.add_argument(
            "-p",
            "--passes",
            default="",
            help=f"passes to run, as 'ascend-lower{{to=grid}},cse': {ours}, or any of xDSL's",
        )
        parser.add_argument("-v", "--version", action="version", version=version_text(parser.prog))
        return parser

    def execute(self) -> int:
        source, name = read_program(self.args.input_file)
        chunks = _split(source) if self.args.split_input_file else [source]
        try:
            text = f"{_SEPARATOR}\n".join([self._compile(chunk, name) for chunk in chunks])
        except ShrinkException:
            print("Success, can shrink")
            return 0
        write_files({self.args.output_file or STANDARD_STREAM: text.encode(errors="replace")})
        if self.args.shrink:
            print("Failure, can't shrink")
        return int(self.args.shrink)

    def _compile(self, source: str | bytes, name: str) -> str:
        is_expected = self.args.verify_diagnostics or self.args.parsing_diagnostics
        try:
            module = self._parse(source, name)
            is_expected = self.args.verify_diagnostics
            self.apply_passes(module)
            is_ours = self.args.target.partition("{")[0] in UNIVERSE.all_targets
            with reporting(f"target '{self.args.target}'", module, is_ours):
                return self.output_resulting_program(module)
        except CompileError as error:
            if not is_expected:
                raise
            if self.args.output_file in (None, STANDARD_STREAM):
                return f"{error}\n"
            print(error)
            return ""

    def _parse(self, source: str | bytes, name: str) -> ModuleOp:
        extension = os.path.splitext(name)[1].removeprefix(".")
        frontend = self.args.frontend or extension
        if frontend.partition("{")[0] not in self.available_frontends.keys() - {"mlir"}:
            module = parse_unverified(source, name, self.ctx)
            if self.args.no_implicit_module and not _is_written_out(module):
                raise CompileError("expected one builtin.module around everything", module)
            return module
        with reporting(f"frontend '{frontend}'", None, is_ours=False):
            data = source if isinstance(source, bytes) else source.encode()
            return self.parse_chunk(BytesIO(data), extension) or ModuleOp([])

    def apply_passes(self, prog: ModuleOp) -> None:
        if not self.args.disable_verify:
            verify(prog)
        previous: ModulePass | None = None
        for step in self._steps(prog):
            if previous is not None and self.args.print_between_passes:
                print(f"IR after {previous.name}:\n{prog}\n\n\n")
            start = time.perf_counter()
            apply_pass(step, self.ctx, prog)
            if self.args.time_passes:
                print(f"Pass {step.name} took {time.perf_counter() - start} seconds")
            if not self.args.disable_verify:
                verify_after(step, prog)
            previous = step

    def _steps(self, module: ModuleOp) -> Iterator[ModulePass]:
        """The passes, with `ascend-lower` expanded into its steps if they are printed or timed."""
        is_watched = self.args.print_between_passes or self.args.time_passes
        for step in self.pipeline.passes:
            yield from (
                step.prepare(module) if is_watched and isinstance(step, LowerPass) else [step]
            )


def _split(source: bytes) -> Iterator[str | bytes]:
    """The chunks of a split file, each padded with blank lines to keep its line numbers."""
    if len(source) > MAX_SOURCE_BYTES:
        yield source
        return
    lines = 0
    for chunk in decode_source(source).removeprefix("\ufeff").split(_SEPARATOR):
        yield "\n" * lines + chunk
        lines += chunk.count("\n")


def _is_written_out(module: ModuleOp) -> bool:
    """Whether the source has a `module` op of its own, and the parser did not add one."""
    where = Location.of(module)
    written = "" if where is None else where.text[where.column - 1 :]
    is_its_own = all(Location.of(op) != where for op in module.ops)
    return is_its_own and written.startswith(("module", "builtin.module", '"builtin.module"'))


if __name__ == "__main__":
    sys.exit(main())
