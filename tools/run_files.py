"""The files that `ascend-run` reads and writes, whatever it runs."""

from __future__ import annotations

import argparse
import json
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ascend_dialect.errors import CompileError, InputError
from ascend_dialect.interface.signature import TensorSpec
from ascend_dialect.runtime.data.assignment import open_files, plan_outputs
from ascend_dialect.runtime.data.binding import Value
from ascend_dialect.runtime.data.files import TensorFile
from ascend_dialect.runtime.data.formats import encode
from ascend_dialect.tools.disk import STANDARD_OUTPUT, require_writable, write_files
from ascend_dialect.tools.progress import working_on
from ascend_dialect.tools.report import Report, say

if TYPE_CHECKING:
    from ascend_dialect.runtime.timing import Profile

Destinations = Mapping[str, Sequence[str]]
"""For each path, the names of the tensors that it is to hold."""

_PICTURES = (".png", ".svg")


class RunFiles:
    """Paths are checked before any long work, and nothing is written until `write`."""

    def __init__(self, args: argparse.Namespace, report: Report) -> None:
        self._args, self._report = args, report
        self._contents: dict[str, bytes] = {}
        self._is_used: dict[str, bool] = {}
        """By label, for each array of the files that were opened."""
        if args.plot is not None and Path(args.plot).suffix.lower() not in _PICTURES:
            raise InputError(f"cannot write {args.plot}: its name must end in .png or .svg")
        if args.json and args.trace in STANDARD_OUTPUT:
            raise InputError("--json takes standard output, so --trace needs a file")
        for path in filter(None, (args.trace, args.plot)):
            require_writable(path)

    def inputs(self, names: Sequence[str], results: Collection[str] = ()) -> dict[str, TensorFile]:
        return self._open(self._args.input, names, "input", results)

    def expected(self, names: Sequence[str], inputs: Collection[str] = ()) -> dict[str, TensorFile]:
        return self._open(self._args.expect, names, "result", inputs)

    def _open(
        self, arguments: Sequence[str], names: Sequence[str], role: str, others: Collection[str]
    ) -> dict[str, TensorFile]:
        files, unused = open_files(arguments, names, role, others)
        self._is_used = dict.fromkeys(unused, False) | self._is_used
        self._is_used |= {file.label: True for file in files.values()}
        return files

    def report_unused(self) -> None:
        self._report.unused([label for label, is_used in self._is_used.items() if not is_used])

    def result_paths(self, names: Sequence[str]) -> Destinations:
        return _writable(plan_outputs(self._args.output, names, "result"))

    def input_paths(self, names: Sequence[str]) -> Destinations:
        return _writable(plan_outputs(self._args.save_input, names, "input"))

    def save(
        self, paths: Destinations, specs: Mapping[str, TensorSpec], values: Mapping[str, Value]
    ) -> None:
        for path, names in paths.items():
            self._keep(path, encode(path, [(specs[name], values[name]) for name in names]))

    @property
    def wants_time(self) -> bool:
        return self._shows_time or self._args.json

    @property
    def _shows_time(self) -> bool:
        return self._args.profile or self._args.trace is not None or self._args.plot is not None

    def time(self, model: Callable[[], Profile]) -> None:
        """Give the table, the trace, the plot and the JSON record, as far as each is wanted."""
        args = self._args
        if not self.wants_time:
            return
        try:
            with working_on("modelling the time"):
                profile = model()
        except CompileError as error:
            # --json must not fail a run that passes without it.
            if self._shows_time:
                raise
            return self._report.warnings.append(error)
        if args.json:
            self._report.record_profile(profile)
        if args.profile:
            say("", f"\n{profile.table()}")
        if args.trace is not None:
            self._keep(args.trace, json.dumps(profile.trace()).encode())
        if args.plot is not None:
            with tempfile.TemporaryDirectory() as folder, working_on("drawing"):
                picture = Path(folder, f"plot{Path(args.plot).suffix.lower()}")
                profile.plot(picture)
                self._keep(args.plot, picture.read_bytes())

    def _keep(self, path: str, content: bytes) -> None:
        if self._contents.setdefault(path, content) is not content:
            raise InputError(f"{path} is named for two different files")

    def write(self) -> None:
        write_files(self._contents)


def origin_of(spec: TensorSpec, file: TensorFile | None) -> str:
    return "random" if file is None else f"from {file.described_as(spec)}"


def _writable(paths: Destinations) -> Destinations:
    for path in paths:
        require_writable(path)
    return paths
