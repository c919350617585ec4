"""C++ text: expressions with just the parentheses they need, safe names, comments and lines."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import ClassVar

from ascend_dialect.core.index import INT64_MIN
from ascend_dialect.hardware.chips import Chip

WIDTH = 120
INDENT = "    "

_LEVELS = ("?:", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, row in enumerate(_LEVELS) for symbol in row.split()}
_UNARY, _PRIMARY = len(_LEVELS), len(_LEVELS) + 1
_BITWISE = ("|", "^", "&", "<<", ">>")

_RESERVED = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for
    friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or
    or_eq private protected public register reinterpret_cast requires restrict return short signed
    sizeof static static_assert static_cast struct switch template this thread_local throw true try
    typedef typeid typename typeof union unsigned using virtual void volatile while xor xor_eq
    aicore asc_vf_call assert block_idx block_num dim3 errno ge gert half host linux main offsetof
    ops optiling platform_ascendc printf sqrt std stderr stdin stdout unix""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Code:
    """An expression."""

    SUM: ClassVar = _PRECEDENCE["+"]

    text: str
    precedence: int = _PRIMARY
    reads: frozenset[str] = frozenset()
    """The variables in it that are assigned more than once."""
    is_narrow: bool = False
    """Whether C++ computes it as an `int`, though it stands for 64 bits."""

    def __str__(self) -> str:
        return self.text

    def within(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"

    @property
    def operand(self) -> str:
        """Safe to put beside any operator."""
        return self.within(_UNARY)

    @property
    def is_simple(self) -> bool:
        return re.fullmatch(r"-?[\w.]+", self.text) is not None


def _reads(parts: Iterable[Code]) -> frozenset[str]:
    return frozenset(name for part in parts for name in part.reads)


def integer(value: int) -> Code:
    if value == INT64_MIN:
        return Code("INT64_MIN")
    text = f"{value}u" if value >= -INT64_MIN else str(value)
    return Code(text, _UNARY if value < 0 else _PRIMARY, is_narrow=abs(value) < 1 << 31)


def binary(x: Code, symbol: str, y: Code) -> Code:
    level = _PRECEDENCE[symbol]
    left, right = level, level + 1
    # Compilers warn of these mixtures, and readers misread them.
    if symbol in _BITWISE:
        left = right = _UNARY
    elif symbol in ("==", "!="):
        left = right = _PRECEDENCE["<<"]
    elif symbol == "||" and _PRECEDENCE["&&"] in (x.precedence, y.precedence):
        left = right = _PRECEDENCE["|"]
    text = f"{x.within(left)} {symbol} {y.within(right)}"
    is_narrow = level <= _PRECEDENCE["<"] and symbol not in _BITWISE
    return Code(text, level, _reads((x, y)), is_narrow or (x.is_narrow and y.is_narrow))


def plus(x: Code, y: Code) -> Code:
    if "0" in (x.text, y.text):
        return y if x.text == "0" else x
    if re.fullmatch(r"-\d+", y.text):
        return binary(x, "-", integer(-int(y.text)))
    return binary(x, "+", y)


def unary(symbol: str, x: Code) -> Code:
    return replace(x, text=symbol + x.within(_PRIMARY), precedence=_UNARY)


def choice(condition: Code, x: Code, y: Code) -> Code:
    if (x.text, y.text) == ("1", "0"):
        return replace(condition, is_narrow=True)
    text = f"{condition.within(1)} ? {x.within(1)} : {y.within(1)}"
    return Code(text, 0, _reads((condition, x, y)), x.is_narrow and y.is_narrow)


def call(function: str, *arguments: Code) -> Code:
    return Code(f"{function}({', '.join(map(str, arguments))})", reads=_reads(arguments))


def cast(type: str, x: Code) -> Code:
    return call(f"static_cast<{type}>", x)


def subscript(x: Code, position: Code) -> Code:
    return Code(f"{x.within(_PRIMARY)}[{position}]", reads=_reads((x, position)))


def string(text: str) -> str:
    """A string literal. Octal escapes end after three digits, whatever follows them."""

    def escaped(byte: int) -> str:
        if chr(byte) in '"\\\n':
            return "\\n" if chr(byte) == "\n" else f"\\{chr(byte)}"
        return chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"

    body = "".join(map(escaped, text.encode(errors="replace")))
    # Two question marks may start a trigraph.
    return '"' + re.sub(r"\?(?=\?)", r"?\\", body) + '"'


def identifier(name: str) -> str:
    """In lower case, so that it cannot be a macro or one of our own CamelCase names."""
    plain = "_".join(re.findall("[a-z0-9]+", name.lower()))[:64].rstrip("_")
    if not plain[:1].isalpha():
        plain = f"v{plain}"
    return f"{plain}_id" if plain in _RESERVED or plain.endswith("_t") else plain


def camel_case(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


class Names:
    """The identifiers in scope. None hides another."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)
        self.pinned: set[str] = set()
        """Declared outside the scopes that are open, so they outlive them."""

    def fresh(self, *hints: str) -> str:
        """The first hint that is free. Failing that, the first gains a number."""
        stems = list(map(identifier, hints))
        candidates = chain(stems, (f"{stems[0]}_{n}" for n in count(2)))
        name = next(name for name in candidates if name not in self.taken)
        self.taken.add(name)
        return name

    @contextmanager
    def scope(self) -> Generator[None]:
        outer = set(self.taken)
        yield
        self.taken = outer | self.pinned


class Source:
    """Indented lines."""

    def __init__(self, depth: int = 0) -> None:
        self.lines: list[str] = []
        self.depth = depth

    def __str__(self) -> str:
        return "\n".join(self.lines).strip("\n") + "\n"

    def line(self, text: str) -> None:
        indent = INDENT * self.depth
        if len(indent + text) <= WIDTH or '"' in text.replace('extern "C"', "") or "//" in text:
            self.lines.append(indent + text)
            return
        # Break after a comma if there is one, and otherwise between terms.
        breakable = ", " if ", " in text else " + "
        joined = breakable.join(part.replace(" ", "\0") for part in text.split(breakable))
        self.lines += (line.replace("\0", " ") for line in _wrap(joined, indent, indent + INDENT))

    def blank(self) -> None:
        if self.lines and self.lines[-1] and not self.lines[-1].endswith("{"):
            self.lines.append("")

    def comment(self, text: str) -> None:
        """Nothing in `text` can end the comment, or splice the next line into it."""
        plain = re.sub(r"[^ -\[\]-~]|\?\?", "_", text)
        prefix = f"{INDENT * self.depth}// "
        self.lines += _wrap(plain, prefix, prefix)

    def banner(self, chip: Chip) -> None:
        cores = f"{chip.cores} AI cores"
        self.comment(f"Written by ascend-dialect for the Ascend {chip.name}, with {cores}.")

    def verbatim(self, text: str) -> None:
        self.lines += (line and INDENT * self.depth + line for line in text.strip("\n").split("\n"))

    @contextmanager
    def block(self, head: str, end: str = "}") -> Generator[None]:
        if head == "else":
            self.lines[-1] += " else {"
        else:
            self.line(f"{head} {{".lstrip())
        self.depth += 1
        yield
        self.depth -= 1
        if not self.lines[-1]:
            self.lines.pop()
        self.line(end)

    @contextmanager
    def function(self, head: str) -> Generator[None]:
        self.line(head)
        with self.block(""):
            yield
        self.blank()

    def extend(self, other: Source) -> None:
        self.lines += other.lines


def _wrap(text: str, first: str, later: str) -> list[str]:
    return textwrap.wrap(
        text,
        WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
