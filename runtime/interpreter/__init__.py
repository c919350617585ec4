"""The checking interpreter. docs/checker.md describes what it finds, and the model behind that."""

from ascend_dialect.runtime.interpreter.blocks import RunningBlock, RunningLaunch
from ascend_dialect.runtime.interpreter.checks.speller import Placement, Speller
from ascend_dialect.runtime.interpreter.interpreter import Interpreter
from ascend_dialect.runtime.interpreter.machine import Core, StepLimitError
from ascend_dialect.runtime.interpreter.memory import Buffer
from ascend_dialect.runtime.interpreter.prepared import PreparedOp
from ascend_dialect.runtime.interpreter.printing import Printed
from ascend_dialect.runtime.interpreter.recording import Recording
from ascend_dialect.runtime.interpreter.simulator import Simulator

__all__ = [
    "Buffer",
    "Core",
    "Interpreter",
    "Placement",
    "PreparedOp",
    "Printed",
    "Recording",
    "RunningBlock",
    "RunningLaunch",
    "Simulator",
    "Speller",
    "StepLimitError",
]
