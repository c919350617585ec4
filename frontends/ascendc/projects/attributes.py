"""An operator's attributes, and the bytes in which its host code reads them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ascend_dialect.core.elements import ELEMENTS, F32, I64
from ascend_dialect.errors import InputError
from ascend_dialect.frontends.ascendc.arguments import encode

_ELEMENTS = {"bool": ELEMENTS["i1"], "int": I64, "float": F32}
_LIST = "list of "
TYPES = {"string", *_ELEMENTS, *(_LIST + name for name in _ELEMENTS)}


@dataclass
class Attribute:
    name: str
    type: str = "int"
    is_required: bool = True
    default: Any = 0

    def set_default(self, words: Sequence[int]) -> None:
        if self.type == "string":
            self.default = os.fsdecode(bytes(word % 256 for word in words))
            return
        values = [_ELEMENTS[self.type.removeprefix(_LIST)].decode(word) for word in words]
        self.default = values if self.type.startswith(_LIST) else next(iter(values), 0)

    def parse(self, text: str) -> Any:
        """From the command line, where commas separate the items of a list."""
        if self.type == "string":
            return text
        items = [item.strip().lower() for item in text.strip("[]").split(",") if item.strip()]
        number = float if self.type.endswith("float") else int
        try:
            values = [number({"true": "1", "false": "0"}.get(item, item)) for item in items]
            if self.type.startswith(_LIST):
                return values
            (value,) = values
        except ValueError:
            raise self._refusal(text) from None
        return value

    def encode(self, value: Any) -> bytes:
        """As `RuntimeAttrs`, in exe_graph/runtime/runtime_attrs.h, reads it."""
        if isinstance(value, str) != (self.type == "string"):
            raise self._refusal(value)
        if isinstance(value, str):
            return os.fsencode(value) + b"\0"
        element, name = _ELEMENTS[self.type.removeprefix(_LIST)], f"the attribute {self.name}"
        if hasattr(value, "__len__") != self.type.startswith(_LIST):
            raise self._refusal(value)
        items = list(value) if self.type.startswith(_LIST) else [value]
        if self.type.endswith("bool"):
            if any(item not in (0, 1) for item in items):
                raise self._refusal(value)
            items = list(map(int, items))
        count = len(items).to_bytes(8, "little") if self.type.startswith(_LIST) else b""
        return count + b"".join(encode(item, element, name) for item in items)

    def _refusal(self, value: object) -> InputError:
        return InputError(f"the attribute {self.name} is of type {self.type}, not {value!r:.80}")
