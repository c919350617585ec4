"""Hand-written kernels, with the boilerplate filled in."""

import re

import pytest

from ascend_dialect import KernelError, parse
from ascend_dialect.runtime import Interpreter


def kernel(arguments, body, kind="vector", chip="910B1", **grid):
    """The module of `@f`. `%c7` is the index 7, and `ub<64xf16>` a memref in UB."""
    numbers = sorted({int(n) for n in re.findall(r"%c(\d+)\b", body)})
    constants = " ".join(f"%c{n} = arith.constant {n} : index" for n in numbers)
    body = re.sub(
        r"\b(ub|l1|l0a|l0b|l0c)<([^<>]*(?:<[^>]*>)?)>", r"memref<\2, #ascend.space<\1>>", body
    )
    attributes = "".join(f", ascend.{name} = {value}" for name, value in grid.items())
    return parse(
        f'module attributes {{ascend.chip = "{chip}"}} {{ '
        f'func.func @f({arguments}) attributes {{ascend.kernel = "{kind}"{attributes}}} {{ '
        f"{constants}\n{body.strip()}\nreturn }} }}"
    )


def run(module, *arguments, check=True):
    return Interpreter(module, check=check).call("f", *arguments)


def fault_of(module, *arguments, kind, check=True):
    """The text of the report, which must be of this kind. A kernel's body starts on line 2."""
    with pytest.raises(KernelError) as caught:
        run(module, *arguments, check=check)
    assert caught.value.kind == kind, caught.value
    return str(caught.value)
