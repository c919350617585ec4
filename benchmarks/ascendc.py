"""What Ascend C costs beside IR: from source to verdict, and for each instruction."""

import itertools
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from ascend_dialect import parse
from ascend_dialect.frontends import AscendC
from ascend_dialect.runtime import Interpreter
from benchmarks.harness import Table, Times, format_seconds, is_wanted, race

_EXAMPLES = Path(__file__).parents[1] / "examples"
_COMMANDS = Path(sys.executable).parent
_FEW_TILES, _MANY_TILES, _OPS_IN_A_TILE = 8, 2008, 12

_TWIN = """
#include "kernel_operator.h"
using namespace AscendC;

__global__ __vector__ void add(__gm__ half* x, __gm__ half* y, __gm__ half* z, int tiles) {
    GlobalTensor<half> xGm, yGm, zGm;
    xGm.SetGlobalBuffer(x);
    yGm.SetGlobalBuffer(y);
    zGm.SetGlobalBuffer(z);
    LocalTensor<half> xUb[2], yUb[2], zUb[2];
    for (int slot = 0; slot < 2; ++slot) {
        xUb[slot] = LocalTensor<half>(TPosition::VECIN, 4096 * slot, 2048);
        yUb[slot] = LocalTensor<half>(TPosition::VECIN, 8192 + 4096 * slot, 2048);
        zUb[slot] = LocalTensor<half>(TPosition::VECOUT, 16384 + 4096 * slot, 2048);
        SetFlag<HardEvent::MTE3_V>(slot);
        SetFlag<HardEvent::V_MTE2>(slot);
    }
    for (int i = 0; i < tiles; ++i) {
        int slot = i % 2;
        WaitFlag<HardEvent::V_MTE2>(slot);
        DataCopy(xUb[slot], xGm[2048 * slot], 2048);
        DataCopy(yUb[slot], yGm[2048 * slot], 2048);
        SetFlag<HardEvent::MTE2_V>(slot);
        WaitFlag<HardEvent::MTE2_V>(slot);
        WaitFlag<HardEvent::MTE3_V>(slot);
        Add(zUb[slot], xUb[slot], yUb[slot], 2048);
        SetFlag<HardEvent::V_MTE2>(slot);
        SetFlag<HardEvent::V_MTE3>(slot);
        WaitFlag<HardEvent::V_MTE3>(slot);
        DataCopy(zGm[2048 * slot], zUb[slot], 2048);
        SetFlag<HardEvent::MTE3_V>(slot);
    }
    for (int slot = 0; slot < 2; ++slot) {
        WaitFlag<HardEvent::V_MTE2>(slot);
        WaitFlag<HardEvent::MTE3_V>(slot);
    }
}
"""
"""The instructions of examples/race_fixed.mlir, on two tiles of data however long it runs."""


def _command(name: str, *arguments: object) -> None:
    subprocess.run([_COMMANDS / name, *map(str, arguments)], check=True, capture_output=True)


def _latency() -> None:
    table = Table(
        "From source to verdict",
        *("examples/add.cpp", "ascend-run", "Start of ascend-opt", "Ratio"),
    )
    shapes = [f"--shape={name}=8x2048xf16" for name in "xyz"]
    flags = [*shapes, "--blocks=8", "--tiling=totalLength=16384,tileLength=512"]
    text = (_EXAMPLES / "add.cpp").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        path, edits = Path(folder, "add.cpp"), itertools.count()

        def edited() -> None:
            path.write_text(f"{text}int edit = {next(edits)};\n", "utf-8")
            _command("ascend-run", path, *flags)

        times = race(
            {
                "start": partial(_command, "ascend-opt", "--version"),
                "just edited": edited,
                "unchanged": partial(_command, "ascend-run", path, *flags),
            }
        )
    for case in ("just edited", "unchanged"):
        ratio = times[case].over(times["start"])
        table.row(case, times[case], times["start"], ratio)


def _each_instruction() -> None:
    table = Table("One more checked op", "From IR", "From C++", "Ratio")
    text = (_EXAMPLES / "race_fixed.mlir").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "twin.cpp")
        path.write_text(_TWIN, "utf-8")
        source, calls = AscendC(path, auto_sync=False), {}
        for tiles in (_FEW_TILES, _MANY_TILES):
            sized = text.replace("constant 8 ", f"constant {tiles} ").replace(
                "muli %i", "muli %slot"
            )
            x, y, z = np.random.default_rng(0).random((3, 8, 2048)).astype(np.float16)
            for name, call in (
                ("IR", partial(Interpreter(parse(sized)).launch, "add", x, y, z, blocks=1)),
                ("C++", partial(source.launch, "add", x, y, z, tiles, blocks=1)),
            ):
                z.fill(0)
                call()
                assert np.array_equal(z[:2], (x + y)[:2])
                calls[f"{name} {tiles}"] = call
        times = race(calls)

    def slope(name: str) -> Times:
        few, many = (times[f"{name} {tiles}"].rounds for tiles in (_FEW_TILES, _MANY_TILES))
        ops = (_MANY_TILES - _FEW_TILES) * _OPS_IN_A_TILE
        return Times([(more - less) / ops for less, more in zip(few, many)])

    ratio = slope("C++").over(slope("IR"))
    costs = (format_seconds(slope(name).seconds) for name in ("IR", "C++"))
    table.row(*costs, ratio)


def main() -> None:
    if is_wanted("verdict"):
        _latency()
    if is_wanted("instruction"):
        _each_instruction()
