"""Running modules: the checking interpreter, the native engine, the timing model and the tuner.

Each name is imported when it is first used, so that the interpreter does not load LLVM.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_dialect.runtime.data.arrays import PackedArray, pack
    from ascend_dialect.runtime.engine import Engine
    from ascend_dialect.runtime.interpreter import Interpreter, Simulator, Speller, StepLimitError
    from ascend_dialect.runtime.native import NativeEngine
    from ascend_dialect.runtime.program import Launch, Plan
    from ascend_dialect.runtime.timing import profile, profile_recording
    from ascend_dialect.runtime.tuner import tune

__all__ = [
    "Engine",
    "Interpreter",
    "Launch",
    "NativeEngine",
    "PackedArray",
    "Plan",
    "Simulator",
    "Speller",
    "StepLimitError",
    "pack",
    "profile",
    "profile_recording",
    "tune",
]

_HOMES = {
    "Engine": "engine",
    "Interpreter": "interpreter",
    "Launch": "program",
    "NativeEngine": "native",
    "PackedArray": "data.arrays",
    "Plan": "program",
    "Simulator": "interpreter",
    "Speller": "interpreter",
    "StepLimitError": "interpreter",
    "pack": "data.arrays",
    "profile": "timing",
    "profile_recording": "timing",
    "tune": "tuner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
