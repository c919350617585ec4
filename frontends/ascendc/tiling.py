"""A tiling struct, filled from the values of its fields.

The text says which struct is meant and what its fields are. The compiler says where they lie.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ascend_dialect.errors import InputError, unknown_name
from ascend_dialect.frontends.ascendc.kernels import Kernel
from ascend_dialect.frontends.ascendc.syntax import closing, code_only, split_outside_brackets

_PATH = re.compile(r"([A-Za-z_]\w*)(?:\.[A-Za-z_]\w*|\[\d+\])*")
_STRUCT = re.compile(r"\b(?:struct|class)\s+(?:alignas\s*\(\w+\)\s*)?(\w+)\s*\{")
_DECLARATOR = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:=.*)?$", re.DOTALL)
_NAMED_AS_TILING = re.compile(
    r"(?:AscendDefaultTiling\s*=|ReadTiling\s*<)\s*(?!AscendDefaultTiling)([\w:]+)"
)
_REGISTERED = re.compile(r"\bAscendDefaultTiling\s*=\s*([\w:]+)")
_REGISTERED_BY_HOST = re.compile(r"\bAscendTilingOf\w+(?<!Op)(?<!\d)\s*=\s*([\w:]+)")
_READ_AS_DEFAULT = re.compile(r"\bAscendDefaultTiling\b(?!\s*=)")


def name_default_tiling(text: str) -> str:
    """Make GET_TILING_DATA name a file's one registered struct, in whatever scope that was done."""
    if "AscendDefaultTiling" not in text:
        return text
    code = code_only(text)
    scope = "::optiling::" if re.search(r"\bnamespace\s+optiling\b", code) else ""
    structs = set(_REGISTERED.findall(code))
    structs = structs or {scope + name for name in _REGISTERED_BY_HOST.findall(code)}
    return _READ_AS_DEFAULT.sub(f" {structs.pop()}", text) if len(structs) == 1 else text


@dataclass(frozen=True)
class TilingValues:
    """Stands for the bytes of a struct among a kernel's arguments."""

    struct: str
    values: Mapping[str, float]

    def layout_request(self, position: int) -> str:
        """C++ that tells Python the struct's size, and each field's type and offset."""
        fields = "".join(f", ascendTiling.{path}" for path in self.values)
        describe = f"::AscendC::sim::DescribeTiling({position}, ascendTiling{fields});"
        return f"{{ static {self.struct} ascendTiling; {describe} }}\n"


def tiling_values(
    code: str, kernel: Kernel, position: int, values: Mapping[str, float]
) -> TilingValues:
    """`code` is the file's, as `code_only` gives it."""
    given: set[str] = set()
    for path in values:
        if (match := _PATH.fullmatch(path)) is None:
            raise InputError(f"'{path[:80]}' is not the name of a tiling field")
        given.add(match[1])
    structs = {each[1]: list(_members(code, each.end() - 1)) for each in _STRUCT.finditer(code)}
    declared = re.findall(r"[\w:]+", kernel.parameters[position].type)
    named = [
        name for name in (*declared, *_NAMED_AS_TILING.findall(code)) if _last(name) in structs
    ]
    candidates = named or [name for name, members in structs.items() if given & set(members)]
    if not candidates:
        raise InputError(f"no struct of this file has a field called {min(given, default='')}")
    struct = min(candidates, key=lambda name: len(given ^ set(structs[_last(name)])))
    members = structs[_last(struct)]
    for name in sorted(given - set(members)):
        raise InputError(f"{struct}: {unknown_name('field', name, members)}")
    if missing := [name for name in members if name not in given]:
        raise InputError(f"{struct} also needs values for {', '.join(missing)}")
    return TilingValues(struct, values)


def _last(name: str) -> str:
    return name.rpartition("::")[2]


def _members(code: str, brace: int) -> Iterator[str]:
    body = code[brace + 1 : closing(code, brace)].replace("alignas(8)", "")
    while (flatter := re.sub(r"\{[^{}]*\}", ";", body)) != body:
        body = flatter
    for statement in body.split(";"):
        is_other = re.search(r"\b(static|using|typedef|friend|struct|enum|operator)\b", statement)
        if not is_other and "(" not in statement.partition("=")[0]:
            for declarator in split_outside_brackets(statement, ","):
                if name := _DECLARATOR.search(declarator.strip()):
                    yield name[1]
