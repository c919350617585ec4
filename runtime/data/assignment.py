"""Which file is for which tensor.

A file is given as `PATH`, which stands for the next tensor in order, or as `NAME=PATH`. An `.npz`
holds several tensors: by name, in order as `arr_0`, `arr_1` and so on, or both.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, TypeVar

from ascend_dialect.errors import InputError, unknown_name
from ascend_dialect.runtime.data.files import TensorFile
from ascend_dialect.runtime.data.formats import SUFFIXES, label_of, open_arrays

_UNNAMED = re.compile(r"(arr_\d+)?")

Item = TypeVar("Item")


class Opened(NamedTuple):
    files: dict[str, TensorFile]
    """By the name of the tensor. Some tensors may have none."""
    unused: list[str]
    """The labels of the other arrays of archives. They are not read."""


def open_files(
    arguments: Sequence[str], names: Sequence[str], role: str, others: Collection[str] = ()
) -> Opened:
    """What the files hold for the tensors called `names`.

    An archive may also hold the tensors called `others`, such as results beside inputs. Any further
    array is an error while a tensor lacks data, since it was probably meant for that one.
    """
    entries: list[tuple[str | None, str, Callable[[], TensorFile]]] = []
    unused: list[str] = []
    strays: list[tuple[str, str]] = []
    with ExitStack() as stack:
        for argument in arguments:
            name, path = _split(argument, names, role)
            arrays = open_arrays(path, stack)
            chosen = _chosen(list(arrays), name, names, path, role)
            entries += [(to, label_of(path, key), arrays[key]) for key, to in chosen.items()]
            left = [key for key in arrays if key not in chosen]
            unused += [label_of(path, key) for key in left]
            strays += [(path, key) for key in left if name is None and key not in others]
        readers = _assign(entries, names, role)
        if strays and (missing := [name for name in names if name not in readers]):
            path, key = strays[0]
            note = f"no file gives {', '.join(missing[:8])}, so this array may be meant for that"
            raise InputError(f"{path}: {unknown_name(role, key, missing)}", notes=[note])
        return Opened({name: read() for name, read in readers.items()}, unused)


def _chosen(
    keys: Sequence[str], name: str | None, names: Sequence[str], path: str, role: str
) -> dict[str, str | None]:
    """The keys to take from one file, each with its tensor, or with None for the next in order."""
    if name is not None:
        if len(keys) > 1 and name not in keys:
            raise InputError(f"{path}: {unknown_name('array', name, keys)}")
        return {name if name in keys else keys[0]: name}
    if len(keys) == len(names) == 1:
        return {keys[0]: None}
    named = [key for key in keys if key in names]
    unnamed = [key for key in keys if key not in names and _UNNAMED.fullmatch(key)]
    if not named and not unnamed:
        raise InputError(f"{path}: {unknown_name(role, keys[0], names)}")
    if named:
        unnamed = unnamed[: len(names) - len(named)]
    return {key: key for key in named} | dict.fromkeys(unnamed)


def _split(argument: str, names: Sequence[str], role: str) -> tuple[str | None, str]:
    name, _, path = argument.removeprefix("%").partition("=")
    if path and name in names:
        return name, path
    if path and re.fullmatch(r"[\w$]+", name) and not os.path.lexists(argument):
        raise InputError(unknown_name(role, name, names))
    return None, argument


def _assign(
    entries: Sequence[tuple[str | None, str, Item]], names: Sequence[str], role: str
) -> dict[str, Item]:
    """Each entry is a name, a label and an item. Those with no name take the free ones in order."""
    free = (name for name in names if all(name != named for named, _, _ in entries))
    assigned: dict[str, Item] = {}
    for named, label, item in entries:
        name = named or next(free, None)
        if name is None:
            listed = ", ".join(names) or "none"
            raise InputError(f"{label} is one file too many; the {role}s are {listed}")
        if name in assigned:
            raise InputError(f"{role} {name} is given twice, the second time as {label}")
        assigned[name] = item
    return assigned


def plan_outputs(arguments: Sequence[str], names: Sequence[str], role: str) -> dict[str, list[str]]:
    """The tensors that each path is to hold. An `.npz` without a name takes them all."""
    paths: dict[str, list[str]] = {}
    entries: list[tuple[str | None, str, str]] = []
    for argument in arguments:
        name, path = _split(argument, names, role)
        suffix = Path(path).suffix.lower()
        if suffix not in SUFFIXES:
            raise InputError(f"cannot write {path}: its name must end in .npy, .npz or .bin")
        if name is None and suffix != ".npz":
            entries.append((None, path, path))
        else:
            paths.setdefault(path, []).extend(names if name is None else [name])
    named = {held[0] for path, held in paths.items() if not path.lower().endswith(".npz")}
    for name, path in _assign(entries, [n for n in names if n not in named], role).items():
        paths.setdefault(path, []).append(name)
    for path, held in paths.items():
        if len(held) > 1 and not path.lower().endswith(".npz"):
            raise InputError(f"{path} cannot hold both {held[0]} and {held[1]}; an .npz can")
    return paths
