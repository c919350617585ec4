"""Passes, targets and frontends as the command line names them."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec, ArgSpecConvertible, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError, ShrinkException

from ascend_dialect.errors import AscendError, CompileError, InputError, unknown_name
from ascend_dialect.reader.verification import verify
from ascend_dialect.tools.common import gist
from ascend_dialect.tools.universe import UNIVERSE

Configured = TypeVar("Configured", bound=ArgSpecConvertible)


def configure(
    what: str, text: str, registry: Mapping[str, Callable[[], type[Configured]]]
) -> list[Configured]:
    """The passes, targets or frontends that `text` names, with their options."""
    try:
        specs = list(parse_pipeline(text.strip()))
    except ArgSpecParseError as error:
        reason = str(error).strip().split("\n")[-1].strip()
        note = "write it as name{option=value other=value},name"
        raise InputError(f"cannot read the {what} '{text[:200]}': {reason}", None, [note]) from None
    except ValueError as error:
        raise InputError(f"cannot read the {what} '{text[:200]}': {gist(error)}") from None
    for spec in specs:
        if spec.name not in registry:
            raise InputError(unknown_name(what, spec.name, registry))
    return [_with_options(registry[spec.name](), spec) for spec in specs]


def _with_options(kind: type[Configured], spec: ArgSpec) -> Configured:
    known = [field.name for field in fields(kind)]
    for option in spec.normalize_parameter_names().parameters:
        if option not in known:
            hint = "" if known else "; it has no options"
            raise InputError(f"{spec.name}: {unknown_name('option', option, known)}{hint}")
    try:
        return kind.from_spec(spec)
    except ValueError as error:
        raise InputError(f"bad option in '{spec}': {gist(error)}") from None


@contextmanager
def reporting(what: str, module: ModuleOp | None, is_ours: bool) -> Generator[None]:
    """xDSL's own parts refuse their input with any type of exception."""
    try:
        yield
    except (AscendError, ShrinkException):
        raise
    except Exception as error:
        if is_ours:
            raise
        raise CompileError(f"{what} failed: {gist(error) or repr(error)}", module) from None


def apply_pass(step: ModulePass, context: Context, module: ModuleOp) -> None:
    with reporting(f"pass '{step.name}'", module, step.name in UNIVERSE.all_passes):
        step.apply(context, module)


def verify_after(step: ModulePass, module: ModuleOp) -> None:
    try:
        verify(module)
    except CompileError as error:
        error.notes += (f"in the output of {step.name}",)
        raise
