"""The checking interpreter. docs/checker.md describes what it finds, and the model behind that."""

from ascend_dialect.runtime.interpreter.interpreter import Interpreter
from ascend_dialect.runtime.interpreter.machine import StepLimitError

__all__ = ["Interpreter", "StepLimitError"]
