"""`ascend-run` on Ascend C, which has options of its own."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.errors import unknown_name
from ascend_dialect.frontends.ascendc import DEFAULT_TIME_LIMIT, SUFFIXES
from ascend_dialect.tools.options import (
    SHAPE,
    CommandParser,
    add_chip_options,
    add_data_options,
    add_launch_options,
    add_report_options,
    fraction,
    named_numbers,
    shape_of_text,
    shape_sets,
)
from ascend_dialect.tools.report import Report

_FOR_A_KERNEL = (
    "blocks",
    "threads",
    "key",
    "input",
    "output",
    "expect",
    "save_input",
    "shape",
    "tiling",
    "arg",
)


class TypedShape(NamedTuple):
    shape: tuple[int, ...]
    element: Element | None


def names_ascend_c(argv: Sequence[str]) -> bool:
    """Whether a command line is for this module, which its FILE decides."""
    words = (word for word in _split(argv)[0] if not word.startswith("-"))
    return _names_project(argv) or any(
        word.lower().endswith(SUFFIXES) and ("=" not in word or os.path.isfile(word))
        for word in words
    )


def _names_project(argv: Sequence[str]) -> bool:
    pairs = zip(["", *argv], _split(argv)[0])
    return any(
        os.path.isdir(os.path.join(word, folder))
        for before, word in pairs
        for folder in ("op_host", "op_kernel")
        if word and before != "-I"
    )


def _split(argv: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Our arguments, and the program's."""
    end = argv.index("--") if "--" in argv else len(argv)
    return argv[:end], argv[end + 1 :]


def execute(argv: Sequence[str], report: Report) -> None:
    ours, theirs = _split(argv)
    parser = argument_parser()
    args = parser.parse_args(ours)
    if len(shape_sets(args.shape)) > 1:
        parser.error("Ascend C runs once, so --shape takes each name once")
    # NumPy loads only now, so that --help and bad usage answer at once.
    from ascend_dialect.tools.cpp_project import ProjectRunner
    from ascend_dialect.tools.cpp_runner import CppRunner

    given = [name for name in _FOR_A_KERNEL if getattr(args, name) not in (None, [])]
    runner = (ProjectRunner if os.path.isdir(args.file) else CppRunner)(args, report)
    runner.execute(theirs, [f"--{name.replace('_', '-')}" for name in given])


def _typed_shape(text: str) -> tuple[str, TypedShape]:
    match = re.fullmatch(rf"(\w+)=({SHAPE})(?:[xX]([a-z]\w*))?", text.strip())
    if match is None:
        raise argparse.ArgumentTypeError(f"expected NAME=8x2048xf16, but got '{text[:80]}'")
    if match[3] is not None and match[3] not in ELEMENTS:
        raise argparse.ArgumentTypeError(unknown_name("element type", match[3], ELEMENTS))
    return match[1], TypedShape(shape_of_text(match[2]), ELEMENTS.get(match[3]))


def _definition(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    return name, value if has_value else "1"


def argument_parser() -> argparse.ArgumentParser:
    parser = CommandParser(
        prog="ascend-run",
        usage="%(prog)s FILE.cpp|PROJECT_DIR [options] [-- ARGUMENTS]",
        description="Compile Ascend C for this CPU, run it with your rights, and check it.",
        epilog="Exit status: 0 success, 1 bad input or a failed check, 2 bad usage.",
    )
    parser.add_argument(
        "file", metavar="FILE", help="a program with a main, a kernel alone, or an msOpGen project"
    )

    add = parser.add_argument_group("compiling").add_argument
    add(
        "-I",
        dest="include_dirs",
        metavar="DIR",
        action="append",
        default=[],
        help="search it for headers",
    )
    add(
        "-D",
        dest="defines",
        metavar="NAME=VALUE",
        type=_definition,
        action="append",
        default=[],
        help="define a macro",
    )
    add("--include", metavar="FILE", action="append", default=[], help="read this header first")
    add("--cxx", metavar="PATH", help="the C++ compiler, in place of the cpp extra's clang")
    add_chip_options(add)
    add("--core", choices=["vector", "cube", "mix"], help="for a kernel that does not say which")

    add = parser.add_argument_group("a kernel alone, or a project").add_argument
    add("--entry", metavar="NAME", help="the kernel, with any template arguments, or the operator")
    add(
        "--attr",
        metavar="NAME=VALUE",
        type=_definition,
        action="append",
        default=[],
        help="an attribute of a project's operator",
    )
    add_launch_options(add)
    add(
        "--arg",
        metavar="NAME=NUMBER",
        type=named_numbers,
        action="extend",
        default=[],
        help="a parameter that is a number",
    )
    shape = "a buffer with no file; it holds random data, unless it is a result"
    add(
        "--shape",
        metavar="NAME=8x2048xf16",
        type=_typed_shape,
        action="append",
        default=[],
        help=shape,
    )
    add_data_options(add)

    add = parser.add_argument_group("checking").add_argument
    add(
        "--auto-sync",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="assume the sync that the vendor's compiler adds (default: yes)",
    )
    add(
        "--time-limit",
        type=fraction,
        default=DEFAULT_TIME_LIMIT,
        metavar="SECONDS",
        help="stop the program after so long (default: %(default)s)",
    )
    add("--keep-going", action="store_true", help="go on after a fault, and report each once")
    add_report_options(parser)
    return parser
