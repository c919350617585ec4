"""`ascend-run` on a model that `torch.export.save` wrote."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ascend_dialect.core.layout import ND
from ascend_dialect.frontends.pytorch.saved import SavedCall, SavedModel
from ascend_dialect.hardware.chips import DEFAULT_CHIP, get_chip
from ascend_dialect.interface.signature import TensorSpec
from ascend_dialect.interface.stages import Stage
from ascend_dialect.runtime.data import files
from ascend_dialect.runtime.data.arrays import Array, cast_exactly, element_for
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.runtime.validation.compare import EXACT, Tolerance, compare
from ascend_dialect.runtime.validation.differential import ResultError
from ascend_dialect.tools.options import shape_sets
from ascend_dialect.tools.progress import working_on
from ascend_dialect.tools.report import Report, say
from ascend_dialect.tools.run_files import RunFiles, origin_of
from ascend_dialect.tools.runner import verdict_of


def run_model(args: argparse.Namespace, report: Report) -> None:
    runner = _ModelRunner(args, report)
    for stated in shape_sets(args.shape):
        runner.run(stated)
    runner.files.write()


class _ModelRunner:
    def __init__(self, args: argparse.Namespace, report: Report) -> None:
        self.args, self.report, self.files = args, report, RunFiles(args, report)
        self.chip = get_chip(args.chip or DEFAULT_CHIP, args.cores)
        with working_on("reading the model"):
            self.saved = SavedModel(args.file)

    def run(self, stated: files.Shapes) -> None:
        self.report.start("forward", self.chip)
        self.report.heading(self.args.file)
        inputs = self._inputs(stated)
        with working_on("compiling"):
            call = self.saved.called_with(inputs, self.chip)
        for line in call.model.report().splitlines():
            if (row := line.split(maxsplit=1))[0] in ("weights", "host"):
                say(*row)
        if not self.args.no_run:
            self._check(call)
        self.files.report_unused()
        self.files.time(call.profile)

    def _inputs(self, stated: files.Shapes) -> list[Array]:
        signature = self.saved.signature
        specs = {spec.name: spec for spec in signature.inputs}
        sources = self.files.inputs(list(specs))
        given = files.read_inputs(sources, signature, stated)
        shapes = self.saved.shapes({**stated, **{name: x.shape for name, x in given.items()}})
        # Ones are valid as tokens, as positions and as a mask, where random integers are not.
        ones = {
            name: np.ones(shapes[name], bool)
            for name, spec in specs.items()
            if name not in given and not spec.element.is_float
        }
        values = random_inputs(signature, shapes, self.args.seed, {**given, **ones})
        arrays: dict[str, Array] = {}
        for (name, spec), value in zip(specs.items(), values):
            arrays[name] = cast_exactly(np.array(value), spec.element, name)
            origin = "all ones" if name in ones else origin_of(spec, sources.get(name))
            self.report.input(spec, shapes[name], origin)
        self.files.save(self.files.input_paths(list(specs)), specs, arrays)
        return list(arrays.values())

    def _check(self, call: SavedCall) -> None:
        is_native = self.args.engine == "native"
        self.report.record_engine("native" if is_native else "interpreter")
        # First, since a run may update the model's buffers.
        theirs = [] if self.args.no_compare else call.by_pytorch()
        with working_on("running" if is_native else "checking"):
            results = _named(call.run(is_native))
        specs = {n: TensorSpec(n, element_for(x.dtype), x.shape, ND) for n, x in results.items()}
        expected = {name: (array, "PyTorch") for name, array in _named(theirs).items()}
        for name, file in self.files.expected(list(specs)).items():
            value = files.read_result(file, specs[name], {})
            expected[name] = np.asarray(value), file.described_as(specs[name])
        for name, spec in specs.items():
            self._judge(spec, results[name], expected.get(name), call.rtol)
        self.files.save(self.files.result_paths(list(specs)), specs, results)
        say("", verdict_of(Stage.INSTRUCTIONS, is_native, len(expected), len(results)))

    def _judge(
        self, spec: TensorSpec, got: Array, expected: tuple[Array, str] | None, rtol: float
    ) -> None:
        if expected is None:
            return self.report.result(spec, got.shape)
        want, source = expected
        sizes = np.abs(want.astype(np.float32))
        largest = float(sizes.max(initial=0, where=np.isfinite(sizes))) or 1
        tolerance = Tolerance(rtol, largest) if spec.element.is_float else EXACT
        if self.args.rtol is not None:
            tolerance = replace(tolerance, rtol=self.args.rtol)
        if not (comparison := compare(got, want, tolerance)):
            wrong = f"{comparison.wrong} of {comparison.total} elements of {spec.name}"
            notes = [f"{spec.name}{mismatch}" for mismatch in comparison.worst]
            raise ResultError(f"{wrong} differ from {source} (tolerance: {tolerance})", None, notes)
        self.report.result(spec, got.shape, comparison, source)


def _named(results: Sequence[Array]) -> Mapping[str, Array]:
    return {f"result{number or ''}": array for number, array in enumerate(results)}
