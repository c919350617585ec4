"""The functions of a module, and their names for their arguments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr, TensorType
from xdsl.dialects.func import FuncOp

NAME = "ascend.name"


def functions_of(module: ModuleOp) -> dict[str, FuncOp]:
    """Those that have a body, by name."""
    functions = (op for op in module.ops if isinstance(op, FuncOp) and op.body.blocks)
    return {function.sym_name.data: function for function in functions}


def symbols_of(module: ModuleOp) -> dict[str, FuncOp]:
    """Every function by name, those that are only declared included."""
    return {op.sym_name.data: op for op in module.ops if isinstance(op, FuncOp)}


def is_public(function: FuncOp) -> bool:
    return function.sym_visibility is None or function.sym_visibility.data == "public"


def works_on_tensors(function: FuncOp) -> bool:
    types = (*function.function_type.inputs, *function.function_type.outputs)
    return any(isinstance(type, TensorType) for type in types)


def unique_name(name: str, taken: Iterable[str]) -> str:
    return FreshNames(taken).take(name)


class FreshNames:
    """Gives out `name`, or else `name1`, `name2` and so on, in constant time for each."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._numbers: dict[str, Iterator[int]] = defaultdict(count)

    def take(self, name: str) -> str:
        numbered = (f"{name}{number or ''}" for number in self._numbers[name])
        self._taken.add(fresh := next(n for n in numbered if n not in self._taken))
        return fresh


def name_attributes(names: Iterable[str]) -> ArrayAttr[DictionaryAttr]:
    return ArrayAttr(DictionaryAttr({NAME: StringAttr(name)}) for name in names)


def written_names(attributes: ArrayAttr[DictionaryAttr] | None, total: int) -> list[str | None]:
    names = [entry.data.get(NAME) for entry in attributes or ()] + [None] * total
    return [name.data if isinstance(name, StringAttr) else None for name in names[:total]]


def completed_names(
    names: Sequence[str | None], hints: Sequence[str], taken: Sequence[str] = ()
) -> list[str]:
    fresh = FreshNames([*taken, *filter(None, names)])
    return [name or fresh.take(hint) for name, hint in zip(names, hints)]


def argument_names(function: FuncOp) -> list[str]:
    hints = [argument.name_hint or f"arg{argument.index}" for argument in function.args]
    return completed_names(written_names(function.arg_attrs, len(hints)), hints)
