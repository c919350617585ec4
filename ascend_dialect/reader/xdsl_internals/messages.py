"""xDSL's parse errors, recognised by their wording and reworded for users."""

from __future__ import annotations

import re
import unicodedata

from xdsl.context import Context
from xdsl.utils.exceptions import ParseError

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.reader.source import COMMENT_OR_STRING, Source

_VALUE = re.compile(COMMENT_OR_STRING + r"|%[\w$.\-]++")
_LOOK_ALIKES = str.maketrans("\u201c\u201d\u00d7\u2013\u2212\u3010\u3011", '""x--[]')
_UNDEFINED = ("SSA value used before assignment", "SSA value tuple index out of bounds")


def explain(error: ParseError, source: Source, context: Context) -> CompileError:
    """xDSL's message, or a better one for the commonest slips."""
    message, offset = error.msg.split("\n")[0][:300], error.span.start
    if missing := re.fullmatch(r"(?:Operation |')(.*?)'? is not registered", message):
        name = missing[1]
        if message.startswith("Operation"):
            ops = (*ASCEND.operations, *context.loaded_ops)
            what, known = "op", ["return", *(op.name for op in ops)]
        else:
            kinds = [*context.loaded_attrs, *context.loaded_types]
            what, known = "attribute or type", [kind.name for kind in kinds]
        written_at = source.text.rfind(name, 0, offset)
        message = unknown_name(what, name, (other for other in known if other != name))
        if what == "op" and name.startswith("linalg."):
            message = f"cannot read {name}; docs/linalg.md lists the ops that convert"
        return source.error(message, max(written_at, 0))
    if undefined := re.match(r"values used but not defined: \[(%[^,\]]+)", message):
        uses = (m for m in _VALUE.finditer(source.text) if m[0] == undefined[1])
        offset = next((use.start() for use in uses), offset)
        return source.error(f"{undefined[1]} is used, but never defined", offset)
    if message.startswith(_UNDEFINED) and (use := _VALUE.match(source.text, offset)):
        return source.error(f"{use[0]} is used before it is defined", offset)
    message = message.replace("suffix identifier after {first_char}", "a name")
    if not source.text[offset:].strip():
        return source.error(f"the file ends too soon: {message}", offset)
    if message.startswith("Unexpected character"):
        return source.error(_unexpected(source.text[offset]), offset)
    word = re.compile(r"\w+").match(source.text, offset)
    if word and message == "Expected shape type.":
        return source.error(_unknown_element(word[0]), offset)
    return source.error(message, offset)


def _unexpected(character: str) -> str:
    shown = f"'{character}' " if character.isprintable() else ""
    plain = unicodedata.normalize("NFKC", character).translate(_LOOK_ALIKES)
    hint = f"; did you mean '{plain}'?" if plain != character and plain.isascii() else ""
    return f"unexpected character {shown}(U+{ord(character):04X}){hint}"


def _unknown_element(name: str) -> str:
    for element in ELEMENTS.values():
        if name in (element.numpy_name, element.c_type):
            return f"unknown element type '{name}'; did you mean '{element}'?"
    return unknown_name("element type", name, ELEMENTS)
