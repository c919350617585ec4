"""Write the op and pass reference from the definitions: `make docs`."""

from __future__ import annotations

import inspect
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import MISSING, fields
from itertools import groupby
from pathlib import Path

from xdsl.ir import Attribute, Operation, TypeAttribute
from xdsl.utils.arg_spec import ArgSpecConvertible

from ascend_dialect.core.index import INT64_MAX
from ascend_dialect.core.layout import ND
from ascend_dialect.hardware.chips import CHIPS
from ascend_dialect.lowering.pipeline import PASSES
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.dma import InitConstOp
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.regions import ReduceOp, YieldOp
from ascend_dialect.reader.settings import SETTINGS
from ascend_dialect.tools.universe import UNIVERSE

INTRODUCTION = """\
# Op and pass reference

Every pass, target, attribute and op, generated from its definition by `make docs`. To change an
entry, edit the docstring of its class."""


def reference() -> str:
    return "\n\n".join(_paragraphs()) + "\n"


def _paragraphs() -> Iterator[str]:
    groups = [(module, list(ops)) for module, ops in groupby(ASCEND.operations, _module_of)]
    attributes = {_spelling(attribute): attribute for attribute in ASCEND.attributes}
    yield INTRODUCTION
    yield _table(
        ["Kind", "Entries"],
        [
            ("Passes", _links(UNIVERSE.all_passes)),
            ("Targets", _links(UNIVERSE.all_targets)),
            ("Attributes", _links(attributes)),
            *((_title(module), _links(op.name for op in ops)) for module, ops in groups),
        ],
    )
    yield "## Passes"
    yield "Give options as `-p 'name{option=value other=value}'`. `ascend-lower` runs, in order:"
    yield _table(
        ["Pass", "Works towards"], [(_links([n]), f"`{s}`") for n, (s, _) in PASSES.items()]
    )
    for factory in UNIVERSE.all_passes.values():
        yield from _configurable(factory())
    yield "## Targets"
    for factory in UNIVERSE.all_targets.values():
        yield from _configurable(factory())
    yield "## Attributes"
    yield "These go on a module or a function, as in `module attributes {ascend.cores = 8}`:"
    yield _table(["Name", "On", "Meaning"], [(f"`{n}`", *row) for n, row in SETTINGS.items()])
    for name, attribute in attributes.items():
        yield from _entry(name, attribute)
    for module, ops in groups:
        yield f"## {_title(module)}"
        described = Operator if module == Operator.__module__ else sys.modules[module]
        yield from _prose(described.__doc__ or "")
        for op in ops:
            yield from _entry(op.name, op)
            yield from _constructor(op)
            if issubclass(op, Instruction):
                yield from _instruction(op)


def _module_of(op: type[Operation]) -> str:
    return (Operator if issubclass(op, Operator | ReduceOp | YieldOp) else op).__module__


def _spelling(attribute: type[Attribute]) -> str:
    is_type = issubclass(attribute, TypeAttribute)
    return f"!{attribute.name} type" if is_type else f"#{attribute.name}"


def _title(module: str) -> str:
    name = module.rpartition(".")[2]
    return {"base": "Operators", "dma": "DMA"}.get(name, name.capitalize())


def _links(names: Iterable[str]) -> str:
    anchors = {name: re.sub("[.#!]", "", name).replace(" ", "-") for name in names}
    return ", ".join(f"[`{name}`](#{anchor})" for name, anchor in anchors.items())


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ("| " + " | ".join(map(str, row)) + " |" for row in (heading, *rows))
    return "\n".join([next(lines), "|---" * len(heading) + "|", *lines])


def _entry(name: str, definition: type) -> Iterator[str]:
    text = vars(definition).get("__doc__")
    # A dataclass without a docstring is given its signature as one.
    if not text or text.startswith(f"{definition.__name__}("):
        raise ValueError(f"{definition.__name__} needs a docstring, which is its entry")
    yield f"### `{name}`"
    yield from _prose(text)


def _prose(docstring: str) -> Iterator[str]:
    """Paragraphs that are indented, or begin as IR does, become code blocks."""
    for paragraph in inspect.cleandoc(docstring).split("\n\n"):
        is_code = paragraph.startswith(("    ", "%", "ascend."))
        yield f"```mlir\n{textwrap.dedent(paragraph)}\n```" if is_code else paragraph


def _constructor(op: type[Operation]) -> Iterator[str]:
    if issubclass(op, Instruction):
        required = [f"{field.name}=..." for field in op.FIELDS if field.default is None]
        yield f"In Python: `{op.__name__}({', '.join([*op.BUFFERS, *required])})`."
        return
    _, *parameters = inspect.signature(op.__init__).parameters.values()
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    call = f"{op.__name__}{bare}".replace(repr(ND), '"ND"')
    remarks = " ".join((op.__init__.__doc__ or "").split())
    yield f"In Python: `{call}`. {remarks}".strip()


def _configurable(kind: type[ArgSpecConvertible]) -> Iterator[str]:
    yield from _entry(kind.name, kind)
    rows: list[tuple[str, str, str]] = []
    for field in fields(kind):
        types = str(getattr(field.type, "__name__", field.type)).split(" | ")
        default = str(field.default).lower() if isinstance(field.default, bool) else field.default
        shown = "required" if default is MISSING else "unset" if default is None else f"`{default}`"
        rows.append((f"`{field.name}`", " or ".join(t for t in types if t != "None"), shown))
    if rows:
        yield _table(["Option", "Type", "Default"], rows)


def _instruction(op: type[Instruction]) -> Iterator[str]:
    places = ", ".join(f"({', '.join(space.name for space in spaces)})" for spaces in op.SPACES)
    roles = [*op.BUFFERS, *(f"optional {role}" for role in op.OPTIONAL_BUFFERS)]
    facts = [f"- Memories of ({', '.join(roles)}): {places}", f"- Pipe: {_pipes(op)}"]
    if op.MODES:
        facts.append("- Modes: " + ", ".join(f"`{mode}`" for mode in op.MODES))
    yield "\n".join(facts)
    rows = [
        (
            f"`{field.name}`",
            "any" if field.high == INT64_MAX and field.low < 0 else f"{field.low} to {field.high}",
            "required"
            if field.default is None
            else "all ones"
            if field.default == -1
            else field.default,
            field.about,
        )
        for field in op.FIELDS
    ]
    if rows:
        is_narrowed = op.field_range is not Instruction.field_range
        yield _table(
            [
                "Field",
                "Range (less on some chips)" if is_narrowed else "Range",
                "Default",
                "Meaning",
            ],
            rows,
        )


def _pipes(op: type[Instruction]) -> str:
    if op.PIPE is not None:
        return op.PIPE.name
    if op is InitConstOp:
        return ", ".join(f"{pipe.name} in {space.name}" for space, pipe in op.PIPES.items())
    paths = {ends: path for chip in CHIPS.values() for ends, path in chip.family.paths.items()}
    used = dict.fromkeys((spaces[1], spaces[0]) for spaces in op.SPACES)
    return ", ".join(f"{paths[a, b].pipe.name} from {a.name} to {b.name}" for a, b in used)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
