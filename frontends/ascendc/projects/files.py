"""Which files of a project make up an operator."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ascend_dialect.errors import InputError
from ascend_dialect.frontends.ascendc import SUFFIXES
from ascend_dialect.frontends.ascendc.source_files import read_text

_COMMENT_OR_STRING = re.compile(r'//.*|/\*(?s:.*?)\*/|"(?:[^"\\\n]|\\.)*+"')
_ADDED = re.compile(r"\bOP_ADD\s*\(\s*(\w+)")
_IMPLEMENTED = re.compile(r"\b\w*IMPL_OP\w*\s*\(\s*(\w+)")
_KERNEL = re.compile(r"\b__global__\b[^;{]*?\bvoid\s+(\w+)\s*\(")


class ProjectFiles:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder")
        self.host_folder, self.kernel_folder = root / "op_host", root / "op_kernel"
        self._hosts, self._kernels = _sources(self.host_folder), _sources(self.kernel_folder)
        self.operators = sorted({x for code in self._hosts.values() for x in _ADDED.findall(code)})
        if not self.operators:
            note = "an operator is a class derived from OpDef, followed by OP_ADD(ItsName);"
            raise InputError(f"no file in {self.host_folder} defines an operator", notes=[note])

    def host_sources(self, operator: str) -> list[Path]:
        """Those that name no operator, and then those that name this one."""
        named = {
            path: {*_ADDED.findall(code), *_IMPLEMENTED.findall(code)}
            for path, code in self._hosts.items()
        }
        shared = [path for path, names in named.items() if not names]
        return [*shared, *(path for path, names in named.items() if operator in names)]

    def kernel(self, operator: str) -> tuple[Path, str]:
        """Its file and its name, which for AddCustom is add_custom."""
        found = [(path, x) for path, code in self._kernels.items() for x in _KERNEL.findall(code)]
        for path, name in found:
            if name.replace("_", "").lower() == operator.replace("_", "").lower():
                return path, name
        if len(found) == len(self.operators) == 1:
            return found[0]
        wanted = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", operator).lower()
        raise InputError(f"no file in {self.kernel_folder} has a __global__ function {wanted}")


def _sources(folder: Path) -> dict[Path, str]:
    """Without their comments and strings."""
    if not folder.is_dir():
        note = "an msOpGen project has its host code in op_host, and its kernel in op_kernel"
        raise InputError(f"{folder.parent} has no folder {folder.name}", notes=[note])
    # Archives from macOS have a hidden twin of each file, as have some editors.
    paths = (path for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() in SUFFIXES)
    return {path: _COMMENT_OR_STRING.sub(" ", read_text(os.fspath(path))) for path in paths}
