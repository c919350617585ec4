"""Writing a module as Ascend C, reading that back, and comparing it with the IR."""

import io
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

from ascend_dialect.frontends import AscendC, AscendCProject
from ascend_dialect.frontends.ascendc.projects.planning import Call
from ascend_dialect.lowering.ascendc import AscendCTarget
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, PackedArray, profile_recording

TIME_TOLERANCE = 0.02


def emit(module, **options):
    output = io.StringIO()
    AscendCTarget(**options).emit(make_context(), module, output)
    return output.getvalue()


def _row_major(spec, value):
    return value.swapaxes(-1, -2) if spec.layout.order.name == "DN" else value


def stored_bytes(spec, value):
    return (value.data if isinstance(value, PackedArray) else _row_major(spec, value)).tobytes()


def run_main(module, name, arguments, folder):
    """The run of the emitted `main`, and the bytes of each result."""
    engine = Interpreter(module)
    signature, sizes = engine.signature(name), []
    (folder / "input").mkdir()
    for spec, value in zip(signature.inputs, arguments, strict=True):
        (folder / "input" / f"{spec.name}.bin").write_bytes(stored_bytes(spec, value))
        sizes += [str(n) for size, n in zip(spec.shape, value.shape) if not isinstance(size, int)]
    (folder / "program.asc").write_text(emit(module, entry=name), "utf-8")
    with chdir(folder):
        source = AscendC("program.asc", chip=engine.program.chip, auto_sync=False)
        run = source.run(*sizes, record=True)
    return run, [(folder / "output" / f"{x.name}.bin").read_bytes() for x in signature.results]


def assert_round_trip(module, arguments, name="f"):
    """The same bytes as the IR, no report, and nearly the same modelled time. Gives the results."""
    engine = Interpreter(module, record=True)
    results = engine.call(name, *arguments)
    specs, values = engine.signature(name).results, results
    with tempfile.TemporaryDirectory() as folder:
        run, written = run_main(module, name, arguments, Path(folder))
    assert run.warnings == []
    for spec, value, got in zip(specs, values if isinstance(values, tuple) else [values], written):
        expected = np.frombuffer(stored_bytes(spec, value), np.uint8)
        np.testing.assert_array_equal(np.frombuffer(got, np.uint8), expected, spec.name)
    _assert_same_time(run, engine)
    return results


def assert_project_round_trip(module, arguments, name="f"):
    """The same for the project of one launch, through its own shape inference and tiling."""
    engine = Interpreter(module, record=True)
    expected, (spec,) = engine.call(name, *arguments), engine.signature(name).results
    # CANN has no column-major format, so an operator takes the transpose.
    inputs = map(_row_major, engine.signature(name).inputs, arguments)
    with tempfile.TemporaryDirectory() as folder:
        emit(module, project=folder, entry=name)
        project = AscendCProject(folder, chip=engine.program.chip, auto_sync=False)
        call = Call(dict(zip(project.definition.inputs, inputs, strict=True)), {}, {}, {})
        results, run = project.run(call, project.plan_call(call), record=True)
    (got,), want = results.values(), np.asarray(_row_major(spec, expected))
    assert run.warnings == []
    assert (got.shape, got.tobytes()) == (want.shape, want.tobytes())
    _assert_same_time(run, engine)


def _assert_same_time(run, engine):
    from_cpp, from_ir = (profile_recording(x.recording).time_us for x in (run, engine))
    assert abs(from_cpp - from_ir) <= TIME_TOLERANCE * from_ir, (from_cpp, from_ir)
