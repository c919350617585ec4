"""The timing model: how long a call would take on the chip, and why.

Two sources feed it. `walker`, `host`, `kernel` and `simt` follow the IR with no data, and `stream`
reads a recorded run. Both turn ops into `activities` through `issue` and `warps`. `costs` and
`memory` price the activities, and `pipes` plays them out. `report`, `trace` and `plot` show the
result, the last by drawing a `timeline`. See docs/timing.md.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp

from ascend_dialect.errors import InputError
from ascend_dialect.runtime.given_launch import GivenLaunch
from ascend_dialect.runtime.interpreter.recording import Recording
from ascend_dialect.runtime.timing.host import instructions_of, walk_call
from ascend_dialect.runtime.timing.launches import time_launches
from ascend_dialect.runtime.timing.report import Profile
from ascend_dialect.runtime.timing.stream import walks_of

__all__ = ["Profile", "profile", "profile_recording"]


def profile(
    module: ModuleOp,
    name: str,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    chip: str | None = None,
    cores: int | None = None,
    auto_sync: bool = False,
    tiling: Mapping[str, float] | bytes | None = None,
    key: int | None = None,
    blocks: int | None = None,
    threads: int | None = None,
) -> Profile:
    """Model one call of the function `name`. No tensor data is needed.

    A module at an earlier stage than `instructions` is lowered first, with `chip` and `cores`.
    `shapes` gives, by name, the shapes of the arguments that have a `?`. With `auto_sync`, the
    barriers and flags that the vendor's compiler would add take their time too.

    For a hand-written kernel with no host, `tiling`, `key`, `blocks` and `threads` are its launch.
    """
    launch = GivenLaunch(tiling, key, blocks, threads)
    module, shapes = launch.applied_to(module, name, shapes or {})
    program = instructions_of(module, chip, cores, auto_sync)
    signature = program.signature(name)
    walks = walk_call(program, name, signature.bind(signature.complete(shapes)))
    return Profile(name, program.chip, time_launches(walks, program.chip))


def profile_recording(recording: Recording) -> Profile:
    """Model the launches that a `Simulator` or an `Interpreter` recorded, as one call.

    Nothing is sampled or assumed about data: the model sees the ops and the addresses of that run.
    """
    if not isinstance(recording, Recording):  # pyright: ignore[reportUnnecessaryIsInstance]
        given = type(recording).__name__
        raise InputError(f"expected the recording of a run, but got a {given}")
    chip = recording.chip
    return Profile(recording.name, chip, time_launches(walks_of(recording), chip))
