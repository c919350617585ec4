"""The `__global__` functions of a preprocessed file, and the cores that each runs on."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ascend_dialect.frontends.ascendc.syntax import closing, split_outside_brackets

MARKERS = (
    "__global__",
    "__vector__",
    "__cube__",
    "__mix__",
    "KERNEL_TASK_TYPE_DEFAULT",
    "KERNEL_TASK_TYPE",
)
"""The macros that preprocessing leaves in the text, to be read here."""

_SCOPES = re.compile(r"\bnamespace\s+(?P<namespace>[\w:]+)\s*\{|[{};]|\b__global__\b")
_NAME = re.compile(r"\b(?!__\w+__\b)(\w+)\s*\(")
_PARAMETER_NAME = re.compile(r"[\w>*&]\W*?\b(\w+)\s*$")
_MIX = re.compile(r"__mix__\s*\(\s*(\d)\s*,\s*(\d)\s*\)|KERNEL_TYPE_MIX_AIC_(\d)_(\d)")
_FOR_A_KEY = re.compile(r"\bKERNEL_TASK_TYPE\s*\(\W*(\d+)\w*[\s)]*,\s*(\w+)\s*\)")
_READS_THREAD = re.compile(r"\b(?:threadIdx|blockIdx)\s*\.")


class Cores(NamedTuple):
    """How many of each kind run one block."""

    cubes: int
    vectors: int

    @property
    def kind(self) -> str:
        return "mix" if self.cubes and self.vectors else "cube" if self.cubes else "vector"


CORES = {"vector": Cores(0, 1), "cube": Cores(1, 0), "mix": Cores(1, 2)}


class Parameter(NamedTuple):
    name: str
    type: str
    """As it is written."""

    @property
    def is_pointer(self) -> bool:
        return "*" in self.type


@dataclass(frozen=True)
class Kernel:
    name: str
    qualified_name: str
    parameters: tuple[Parameter, ...]
    is_template: bool
    cores: Cores | None
    """None if the source does not say."""
    cores_by_key: Mapping[int, Cores | None]

    is_simt: bool
    """Whether it is launched with threads. One that only calls a SIMT function is not."""

    def cores_for(self, key: int) -> Cores | None:
        return self.cores_by_key.get(key) or self.cores


def find_kernels(code: str) -> dict[str, Kernel]:
    """By name. `code` has been through `code_only`."""
    kernels: dict[str, Kernel] = {}
    scopes: list[str | None] = []
    declaration = 0
    for token in _SCOPES.finditer(code):
        if token[0] == "__global__":
            kernel = _kernel_at(code, declaration, token.end(), list(filter(None, scopes)))
            if kernel is not None:
                kernels[kernel.name] = kernel
            continue
        declaration = token.end()
        if token[0].endswith("{"):
            scopes.append(token["namespace"])
        elif token[0] == "}" and scopes:
            scopes.pop()
    return kernels


def _kernel_at(code: str, start: int, marker: int, namespaces: list[str]) -> Kernel | None:
    """The kernel that is defined from `start`. None for a mere declaration."""
    name = _NAME.search(code, marker)
    while name is not None and "void" not in code[start : name.start()]:
        name = _NAME.search(code, name.end())
    if name is None:
        return None
    end = closing(code, name.end() - 1)
    if (brace := re.compile(r"[^;{]*\{").match(code, end)) is None:
        return None
    texts = [text.strip() for text in split_outside_brackets(code[name.end() : end], ",")]
    parameters = (_parameter(text, n) for n, text in enumerate(texts) if text not in ("", "void"))
    definition = code[start : closing(code, brace.end() - 1)]
    return Kernel(
        name[1],
        "::".join([*namespaces, name[1]]),
        tuple(parameters),
        is_template=re.search(r"\btemplate\b", code[start : name.start()]) is not None,
        cores=_declared_cores(_FOR_A_KEY.sub("", definition)),
        is_simt=_READS_THREAD.search(definition) is not None,
        cores_by_key={int(key): _declared_cores(x) for key, x in _FOR_A_KEY.findall(definition)},
    )


def _parameter(text: str, position: int) -> Parameter:
    text = text.partition("=")[0]
    if (name := _PARAMETER_NAME.search(text)) is None:
        return Parameter(f"arg{position}", text)
    return Parameter(name[1], text[: name.start(1)].strip())


def _declared_cores(definition: str) -> Cores | None:
    if mix := _MIX.search(definition):
        return Cores(*(int(count) for count in mix.groups() if count))
    if re.search(r"__vector__|KERNEL_TYPE_(AIV_ONLY|MIX_AIV_1_0)", definition):
        return CORES["vector"]
    if re.search(r"__cube__|KERNEL_TYPE_AIC_ONLY", definition):
        return CORES["cube"]
    return None
