"""NumPy, PyTorch and IREE, on the same threads as we have. The last two are the `bench` extra."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import ModuleType

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import SETTINGS, Ratio, Times, fastest, race

Call = Callable[[], object]
PEERS = ("NumPy", "PyTorch", "IREE")

IREE_FLAGS = ("--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3")
DATA_TILING = ("--iree-opt-data-tiling",)
MICROKERNELS = (*DATA_TILING, "--iree-llvmcpu-enable-ukernels=all")


@cache
def torch() -> ModuleType:
    import torch

    torch.set_num_threads(SETTINGS.threads)
    return torch


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(SETTINGS.threads)


def in_parts(function: Callable[[slice], object], size: int) -> None:
    """NumPy's copies use one thread but release the GIL, so give each thread a part."""
    step = -(-size // SETTINGS.threads)
    first, *others = (slice(start, start + step) for start in range(0, size, step))
    pending = [_pool().submit(function, part) for part in others]
    function(first)
    for future in pending:
        future.result()


def copy_in_parts(to: np.ndarray, source: np.ndarray) -> np.ndarray:
    in_parts(lambda part: np.copyto(to[part], source[part], casting="same_kind"), len(to))
    return to


def iree_compile(source: str, flags: Sequence[str] = DATA_TILING) -> bytes:
    from iree.compiler import compile_str

    return compile_str(source, target_backends=["llvm-cpu"], extra_args=[*IREE_FLAGS, *flags])


@cache
def _iree_config() -> object:
    from iree import runtime

    runtime.flags.parse_flags(f"--task_topology_group_count={SETTINGS.threads}")
    return runtime.Config("local-task")


def iree_source(inputs: Sequence[str], result: str, body: str) -> str:
    """`body` makes `%y` from `%x0`, `%x1` and so on. The last argument is reused to hold it."""
    arguments = "".join(f"%x{number}: {type}, " for number, type in enumerate(inputs))
    return f"""
func.func @f({arguments}%out: {result} {{iree.abi.output = 0 : index}}) -> {result} {{
  {body}
  return %y : {result}
}}"""


def iree(source: str, *arrays: np.ndarray, flags: Sequence[str] = DATA_TILING) -> Call:
    """The inputs, and an array like the result, are moved to the device beforehand."""
    from iree import runtime

    config = _iree_config()
    context = runtime.SystemContext(config=config)
    module = runtime.VmModule.copy_buffer(context.instance, iree_compile(source, flags))
    context.add_vm_module(module)
    arguments = [runtime.asdevicearray(config.device, array) for array in arrays]
    function = context.modules.module.f
    return lambda: function(*arguments)


def as_numpy(result: object) -> np.ndarray:
    return result.to_host() if hasattr(result, "to_host") else np.asarray(result)


def contest(
    forms: Mapping[str, Sequence[Call]], is_right: Callable[[np.ndarray], bool], **unchecked: Call
) -> dict[str, Times]:
    """Check every form of each contender, then race the fastest form of each."""
    with threadpool_limits(SETTINGS.threads):
        for name, calls in forms.items():
            for call in calls:
                if not is_right(as_numpy(call())):
                    raise SystemExit(f"{name} gave a wrong result")
        return race({name: fastest(calls) for name, calls in forms.items()} | unchecked)


def lead(times: Mapping[str, Times], ours: str = "ours") -> Ratio:
    """Our speed over that of the fastest peer."""
    best = min((times[peer] for peer in PEERS if peer in times), key=lambda t: t.seconds)
    return best.over(times[ours])
