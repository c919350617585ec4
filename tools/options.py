"""The options that several commands have, and the parser that reports bad usage."""

from __future__ import annotations

import argparse
import math
import re
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import NoReturn, TypeVar

from ascend_dialect.errors import InputError, unknown_name

AddArgument = Callable[..., object]
"""The `add_argument` of a parser or of a group."""
SHAPE = r"[0-9]{1,30}(?:[xX,][0-9]{1,30})*"

Shape = TypeVar("Shape")


class UsageExit(SystemExit):
    def __init__(self, message: str) -> None:
        super().__init__(2)
        self.message = message


def version_text(command: str) -> str:
    return f"{command} {version('ascend-dialect')} on xDSL {version('xdsl')}"


class CommandParser(argparse.ArgumentParser):
    """Reports bad usage in two lines, with the nearest right name."""

    def error(self, message: str) -> NoReturn:
        if flag := re.match(r"unrecognized arguments: (--[\w-]+)", message):
            message = unknown_name("option", flag[1], re.findall(r"--[\w-]+", self.format_help()))
        elif choice := re.search(
            r"--([\w-]+): invalid choice: '(.*)' \(choose from (.*)\)", message
        ):
            message = unknown_name(choice[1], choice[2], re.findall(r"[\w-]+", choice[3]))
        print(f"error: {message}\n  note: {self.prog} --help lists the options", file=sys.stderr)
        raise UsageExit(message)


def natural_number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,30}", text):
        raise argparse.ArgumentTypeError(f"expected a number from 0 up, but got '{text[:80]}'")
    return int(text)


def fraction(text: str) -> float:
    try:
        numerator, _, denominator = text.partition("/")
        value = float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"expected 0.01 or 1/256, but got '{text[:80]}'")
    return value


def shape_of_text(text: str) -> tuple[int, ...]:
    """`text` matches `SHAPE`."""
    return tuple(map(int, re.split("[xX,]", text)))


def _named_shape(text: str) -> tuple[str, tuple[int, ...]]:
    match = re.fullmatch(f"%?(.+)=({SHAPE})", text.strip())
    if match is None:
        raise argparse.ArgumentTypeError(f"expected NAME=128x500, but got '{text[:80]}'")
    return match[1], shape_of_text(match[2])


def shape_sets(given: Sequence[tuple[str, Shape]]) -> list[dict[str, Shape]]:
    """The calls that `--shape` flags stand for. The nth shape of each name is for the nth call,
    and a name that has only one keeps it throughout."""
    by_name: dict[str, list[Shape]] = {}
    for name, shape in given:
        by_name.setdefault(name, []).append(shape)
    calls = max(map(len, by_name.values()), default=1)
    for name, shapes in by_name.items():
        if len(shapes) not in (1, calls):
            counts = f"{len(shapes)} shapes, but another argument has {calls}"
            raise InputError(f"--shape gives {name} {counts}", notes=[f"give it 1 or {calls}"])
    return [{name: x[call % len(x)] for name, x in by_name.items()} for call in range(calls)]


def named_numbers(text: str) -> list[tuple[str, float]]:
    """Reads `a=1,b=0x10,c=0.5,d=true`."""
    pairs: list[tuple[str, float]] = []
    for assignment in text.split(","):
        name, _, value = assignment.strip().partition("=")
        value = {"true": "1", "false": "0"}.get(value, value)
        is_integer = re.fullmatch(r"[-+]?(\d+|0x[0-9a-fA-F]+)", value)
        try:
            number = int(value, 16 if "x" in value else 10) if is_integer else float(value)
        except ValueError:
            message = f"expected NAME=NUMBER, but got '{text[:80]}'"
            raise argparse.ArgumentTypeError(message) from None
        pairs.append((name, number))
    return pairs


def add_shape_option(add: AddArgument, help: str) -> None:
    add(
        "--shape", metavar="NAME=128x500", type=_named_shape, action="append", default=[], help=help
    )


def add_chip_options(add: AddArgument) -> None:
    add("--chip", help="the chip, in place of the module's own (default: 910B1)")
    cores = "the number of AI cores, in place of the chip's"
    add("--cores", type=natural_number, metavar="N", help=cores)


def add_launch_options(add: AddArgument) -> None:
    """What a host would choose, for a kernel that has none."""
    add("--blocks", type=natural_number, metavar="N", help="the blocks to launch")
    add("--threads", type=natural_number, metavar="N", help="the threads of a SIMT kernel's block")
    add("--key", type=natural_number, metavar="N", help="the tiling key")
    add(
        "--tiling",
        metavar="NAME=NUMBER",
        type=named_numbers,
        action="extend",
        default=[],
        help="a field of the tiling struct",
    )


def add_data_options(add: AddArgument) -> None:
    for flag, text in (
        ("--input", "an input; those without a file are random"),
        ("--output", "where to save a result, if every check passes"),
        ("--expect", "what a result must be"),
        ("--save-input", "where to save an input, such as a random one"),
    ):
        add(flag, metavar="[NAME=]FILE", action="append", default=[], help=text)
    add("--seed", type=natural_number, default=0, metavar="N", help="for random inputs")
    add("--rtol", type=fraction, metavar="X", help="the tolerance, in place of the vendor's")


def add_json_option(add: AddArgument) -> None:
    text = "print the verdict, faults and modelled times as JSON, and the rest to standard error"
    add("--json", action="store_true", help=text)


def add_report_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reports, with the modelled time on the chip").add_argument
    add("--profile", action="store_true", help="print the time, and where it goes")
    add("--trace", metavar="FILE", help="save a timeline as Chrome trace JSON, for Perfetto")
    add("--plot", metavar="FILE", help="draw the timeline and the memory map as .png or .svg")
    add_json_option(add)
