"""The linalg ops that `convert-linalg-to-ascend` reads, in the syntax that `mlir-opt` prints.

xDSL lacks most of them, and its own know neither `indexing_maps`, casts, short regions nor several
results. These definitions take their place; every other op stays xDSL's. They only hold what is
written: the conversion checks it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import (
    I64,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    IndexType,
    IntegerAttr,
    StringAttr,
    i32,
    i64,
)
from xdsl.dialects.linalg import Linalg
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.ir import Attribute, Block, Data, Dialect, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    opt_prop_def,
    opt_region_def,
    prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from ascend_dialect.ops.attributes import Shaped

UNARY = (
    *("exp", "log", "abs", "ceil", "floor", "negf", "reciprocal", "round"),
    *("sqrt", "rsqrt", "square", "tanh", "erf"),
)
BINARY = ("add", "sub", "mul", "div", "div_unsigned", "max", "min", "powf")
CONTRACTIONS = {
    "dot": "k,k->",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "matmul": "mk,kn->mn",
    "matmul_transpose_a": "km,kn->mn",
    "matmul_transpose_b": "mk,nk->mn",
    "batch_matvec": "bmk,bk->bm",
    "batch_vecmat": "bk,bkn->bn",
    "batch_matmul": "bmk,bkn->bmn",
    "batch_matmul_transpose_a": "bkm,bkn->bmn",
    "batch_matmul_transpose_b": "bmk,bnk->bmn",
    "batch_reduce_matmul": "bmk,bkn->mn",
    "mmt4d": "mkac,nkbc->mnab",
}
"""The axes of the operands, unless `indexing_maps` says otherwise."""
_SEGMENTS = "operandSegmentSizes"


class _Choice(Data[str]):
    """One word, as in `#linalg.type_fn<cast_signed>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


def _parse_operands(parser: Parser, keyword: str) -> list[SSAValue]:
    if not parser.parse_optional_keyword(keyword):
        return []
    with parser.in_parens():
        start, bare = parser.pos, parser.Delimiter.NONE
        names = parser.parse_comma_separated_list(bare, parser.parse_unresolved_operand)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(bare, parser.parse_type)
    return list(parser.resolve_operands(names, types, start))


class _Structured(IRDLOperation):
    """`kind = ... indexing_maps = ... {...} ins(...) outs(...) -> types`"""

    LEADING: ClassVar[tuple[str, ...]] = ("kind", "indexing_maps")
    """Properties that are written `name = value`, before the others."""

    values = var_operand_def()
    tensors = var_result_def()
    body = opt_region_def()
    """For a named op only the generic form spells it out, and it follows from the types."""

    segments = opt_prop_def(Attribute, prop_name=_SEGMENTS)
    indexing_maps = opt_prop_def(Attribute)
    iterator_types = opt_prop_def(Attribute)
    cast = opt_prop_def(Attribute)
    fun = opt_prop_def(Attribute)
    kind = opt_prop_def(Attribute)
    dimension = opt_prop_def(Attribute)
    dimensions = opt_prop_def(Attribute)
    permutation = opt_prop_def(Attribute)
    doc = opt_prop_def(Attribute)
    library_call = opt_prop_def(Attribute)

    @classmethod
    def _made(
        cls,
        values: Sequence[SSAValue],
        types: Sequence[Attribute],
        entries: dict[str, Attribute],
        body: Region | None = None,
    ) -> Self:
        names = [name for name in cls.get_irdl_definition().properties if name in entries]
        return cls.create(
            operands=values,
            result_types=types,
            properties={name: entries.pop(name) for name in names},
            attributes=entries,
            regions=[] if body is None else [body],
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        entries = cls._parse_leading(parser) | parser.parse_optional_attr_dict()
        inputs, outputs = _parse_operands(parser, "ins"), _parse_operands(parser, "outs")
        entries[_SEGMENTS] = DenseArrayBase.from_list(i32, [len(inputs), len(outputs)])
        body = cls._parse_rest(parser, entries)
        types: list[Attribute] = []
        if parser.parse_optional_punctuation("->"):
            listed = parser.parse_optional_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_type
            )
            types += listed or parser.parse_comma_separated_list(
                parser.Delimiter.NONE, parser.parse_type
            )
        return cls._made([*inputs, *outputs], types, entries, body)

    @classmethod
    def _parse_leading(cls, parser: Parser) -> dict[str, Attribute]:
        entries: dict[str, Attribute] = {}
        for name in cls.LEADING:
            if parser.parse_optional_keyword(name):
                parser.parse_punctuation("=")
                entries[name] = parser.parse_attribute()
        return entries

    @classmethod
    def _parse_rest(cls, parser: Parser, entries: dict[str, Attribute]) -> Region | None:
        entries |= parser.parse_optional_attr_dict()
        return None

    def print(self, printer: Printer) -> None:
        entries = {k: v for k, v in self.properties.items() if k != _SEGMENTS}
        self._print_leading(printer, entries)
        printer.print_op_attributes(entries | self.attributes)
        self._print_operands(printer)
        self._print_body(printer)
        if self.results:
            several = len(self.results) > 1
            printer.print_string(" -> (" if several else " -> ")
            printer.print_list(self.result_types, printer.print_attribute)
            printer.print_string(")" if several else "")

    def _print_leading(self, printer: Printer, entries: dict[str, Attribute]) -> None:
        for name in self.LEADING:
            if name in entries:
                printer.print_string(f" {name} = ")
                printer.print_attribute(entries.pop(name))

    def _print_operands(self, printer: Printer) -> None:
        split = len(self.operands) - (len(self.results) or 1)
        for keyword, values in (("ins", self.operands[:split]), ("outs", self.operands[split:])):
            if values:
                printer.print_string(f" {keyword}")
                with printer.in_parens():
                    printer.print_list(values, printer.print_ssa_value)
                    printer.print_string(" : ")
                    printer.print_list((x.type for x in values), printer.print_attribute)

    def _print_body(self, printer: Printer) -> None: ...


class _Generic(_Structured):
    @classmethod
    def _parse_leading(cls, parser: Parser) -> dict[str, Attribute]:
        """The dictionary may be an alias."""
        traits = parser.parse_attribute()
        if not isinstance(traits, DictionaryAttr):
            parser.raise_error("expected indexing_maps and iterator_types")
        return dict(traits.data)

    @classmethod
    def _parse_rest(cls, parser: Parser, entries: dict[str, Attribute]) -> Region | None:
        if isa(words := entries.get("iterator_types"), ArrayAttr[StringAttr]):
            kinds = (IteratorTypeAttr(IteratorType(word.data)) for word in words)
            entries["iterator_types"] = ArrayAttr(kinds)
        if parser.parse_optional_keyword("attrs"):
            parser.parse_punctuation("=")
            entries |= parser.parse_optional_attr_dict()
        return parser.parse_region()

    def _print_leading(self, printer: Printer, entries: dict[str, Attribute]) -> None:
        if isa(kinds := entries.get("iterator_types"), ArrayAttr[IteratorTypeAttr]):
            entries["iterator_types"] = ArrayAttr(StringAttr(str(kind.data)) for kind in kinds)

    def _print_body(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_region(self.body or Region())


class _Softmax(_Structured):
    @classmethod
    def _parse_leading(cls, parser: Parser) -> dict[str, Attribute]:
        entries = parser.parse_optional_attr_dict()
        parser.parse_keyword("dimension")
        with parser.in_parens():
            return {**entries, "dimension": IntegerAttr(parser.parse_integer(), i64)}

    def _print_leading(self, printer: Printer, entries: dict[str, Attribute]) -> None:
        if isa(axis := entries.pop("dimension", None), IntegerAttr):
            printer.print_string(f" dimension({axis.value.data})")


class _Shorthand(_Structured):
    """`{ op } ins(...) outs(...) dimensions = [...] (arguments) { ... }`, with no result types."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload: tuple[str, dict[str, Attribute]] | None = None
        if parser.parse_optional_punctuation("{"):
            payload = parser.parse_identifier(), parser.parse_optional_attr_dict()
            parser.parse_punctuation("}")
        inputs, outputs = _parse_operands(parser, "ins"), _parse_operands(parser, "outs")
        entries: dict[str, Attribute] = {}
        for name in ("dimensions", "permutation"):
            if parser.parse_optional_keyword(name):
                parser.parse_punctuation("=")
                axes = parser.parse_comma_separated_list(
                    parser.Delimiter.SQUARE, parser.parse_integer
                )
                entries[name] = DenseArrayBase.from_list(i64, axes)
        entries |= parser.parse_optional_attr_dict()
        body = None
        if payload is not None:
            body = cls._region_of(parser, *payload, [*inputs, *outputs])
        elif cls.name in ("linalg.map", "linalg.reduce"):

            def argument() -> Parser.Argument:
                parsed = parser.parse_argument()
                parser.parse_optional_location()
                return parsed

            body = parser.parse_region(
                parser.parse_comma_separated_list(parser.Delimiter.PAREN, argument)
            )
        types = [x.type for x in outputs if x.type.name == "tensor"]
        return cls._made([*inputs, *outputs], types, entries, body)

    @classmethod
    def _region_of(
        cls, parser: Parser, name: str, properties: dict[str, Attribute], values: Sequence[SSAValue]
    ) -> Region:
        types: list[Shaped] = [value.type for value in values]  # pyright: ignore[reportAssignmentType]
        block = Block(arg_types=[type.element_type for type in types])
        operands = block.args[::-1] if cls.name == "linalg.reduce" else block.args[:-1]
        op = parser.ctx.get_op(name).create(
            operands=operands, result_types=block.arg_types[-1:], properties=properties
        )
        block.add_ops([op, YieldOp(*op.results)])
        return Region(block)

    def print(self, printer: Printer) -> None:
        self._print_operands(printer)
        for name, axes in self.properties.items():
            if isa(axes, DenseArrayBase[I64]):
                printer.print_string(f" {name} = {list(axes.get_values())}")
        printer.print_op_attributes(self.attributes)
        if self.body is not None and self.name in ("linalg.map", "linalg.reduce"):
            printer.print_string(" ")
            with printer.in_parens():
                printer.print_list(self.body.block.args, printer.print_block_argument)
            printer.print_string(" ")
            printer.print_region(self.body, print_entry_block_args=False)


@irdl_op_definition
class IndexOp(IRDLOperation):
    """xDSL's insists on being inside its own `linalg.generic`."""

    name = "linalg.index"

    dim = prop_def(IntegerAttr[I64])
    result = result_def(IndexType)

    assembly_format = "$dim attr-dict `:` type($result)"


def _named(name: str, base: type[Any]) -> type[Any]:
    return type(f"{name.title().replace('_', '')}", (base,), {"name": f"linalg.{name}"})


_SYNTAX = {
    **dict.fromkeys((*UNARY, *BINARY, *CONTRACTIONS), _Structured),
    **dict.fromkeys(("select", "copy", "fill", "contract"), _Structured),
    **dict.fromkeys(("elementwise", "elemwise_unary", "elemwise_binary"), _Structured),
    **dict.fromkeys(("map", "reduce", "broadcast", "transpose"), _Shorthand),
    "generic": _Generic,
    "softmax": _Softmax,
}
NAMES = frozenset(f"linalg.{name}" for name in _SYNTAX)
_CHOICES = ("type_fn", "unary_fn", "binary_fn", "elementwise_kind")

LINALG = Dialect(
    "linalg",
    [
        *(op for op in Linalg.operations if op.name not in (*NAMES, IndexOp.name)),
        IndexOp,
        *(irdl_op_definition(_named(name, base)) for name, base in _SYNTAX.items()),
    ],
    [*Linalg.attributes, *(irdl_attr_definition(_named(name, _Choice)) for name in _CHOICES)],
)
