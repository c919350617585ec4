"""What many ops share: integers that may be literals or SSA values, and small checks."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, wraps
from typing import ClassVar, Concatenate, ParamSpec, SupportsIndex, TypeAlias, TypeVar, cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, MemRefType, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation, prop_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import INT64_MAX, INT64_MIN
from ascend_dialect.errors import CompileError
from ascend_dialect.ops.attributes import check_type, element_of

Mixed: TypeAlias = int | SSAValue
"""An integer in an op: a literal, or an `index` value."""
ValueLike: TypeAlias = SSAValue | Operation
"""What a constructor takes for an operand: a value, or an op with one result."""
MixedLike: TypeAlias = SupportsIndex | ValueLike
"""What a constructor takes for a `Mixed`."""

Op = TypeVar("Op", bound=Operation)
Item = TypeVar("Item")
Arguments = ParamSpec("Arguments")


def constructor(
    init: Callable[Concatenate[Op, Arguments], None],
) -> Callable[Concatenate[Op, Arguments], None]:
    """Make an `__init__` report a bad argument as a `CompileError` that names the op.

    A constructor checks only what it needs to build the op. The verifier checks the rest.
    """

    @wraps(init)
    def checked(op: Op, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> None:
        try:
            init(op, *arguments, **keywords)
        except (VerifyException, CompileError) as error:
            reason = error.message if isinstance(error, CompileError) else str(error)
            prefix = f"{op.name}: "
            raise CompileError(prefix + reason.removeprefix(prefix)) from None

    return checked


def as_value(operand: object) -> SSAValue:
    """The value that a constructor's argument stands for."""
    if isinstance(operand, SSAValue):
        return cast(SSAValue, operand)
    if not isinstance(operand, Operation):
        raise CompileError(f"expected an SSA value or an op, but got {operand!r:.80}")
    if len(operand.results) != 1:
        raise CompileError(f"{operand.name} has {len(operand.results)} results, so it is no value")
    return operand.results[0]


def as_integer(number: object) -> int:
    """A constructor's argument as a literal. NumPy's integers will do."""
    if not isinstance(number, SupportsIndex):
        raise CompileError(f"expected an integer, but got {number!r:.80}")
    literal = operator.index(number)
    if not INT64_MIN < literal <= INT64_MAX:
        raise CompileError("this integer does not fit in 64 bits")
    return literal


_VALUES: tuple[type, ...] = SSAValue, Operation


def as_mixed(integer: object) -> Mixed:
    is_value = isinstance(integer, _VALUES)
    return as_value(cast(ValueLike, integer)) if is_value else as_integer(integer)


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def either(options: Iterable[object]) -> str:
    *others, last = map(str, options)
    return f"{', '.join(others)} or {last}" if others else last


def require_element(value: SSAValue | Attribute, role: str, allowed: Iterable[Element]) -> Element:
    element, allowed = element_of(value), list(dict.fromkeys(allowed))
    if element not in allowed:
        raise VerifyException(f"{role} must be {either(allowed)}, but it is {element}")
    return element


def require_buffer(value: SSAValue, role: str) -> None:
    if not isinstance(value.type, MemRefType):
        raise VerifyException(f"{role} must be a memref, but it is {value.type}")
    check_type(value)


def parse_optional_value(parser: Parser) -> SSAValue | None:
    """A value whose type is not written, and so must be defined by now."""
    # xDSL deprecates this form, and offers no other for an operand without a type.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return parser.parse_optional_operand()  # pyright: ignore[reportDeprecated]


def parse_value(parser: Parser) -> SSAValue:
    return parser.expect(lambda: parse_optional_value(parser), "expected an SSA value")


def parse_values(
    parser: Parser, brackets: Parser.Delimiter = Parser.Delimiter.NONE
) -> list[SSAValue]:
    return parser.parse_comma_separated_list(brackets, lambda: parse_value(parser))


def parse_value_clause(parser: Parser, keyword: str) -> list[SSAValue]:
    """`keyword(%x, %y)`, which may be left out."""
    is_given = parser.parse_optional_keyword(keyword)
    return parse_values(parser, parser.Delimiter.PAREN) if is_given else []


def parse_word(parser: Parser, what: str) -> str:
    return parser.expect(parser.parse_optional_identifier, f"expected {what}")


def parse_mixed(parser: Parser) -> Mixed:
    value = parse_optional_value(parser)
    return parse_integer(parser, " or an SSA value") if value is None else value


def parse_integer(parser: Parser, context: str = "") -> int:
    start = parser.pos
    number = int(parser.parse_integer(context_msg=context))
    if not INT64_MIN < number <= INT64_MAX:
        parser.raise_error("this integer does not fit in 64 bits", start)
    return number


def print_mixed(printer: Printer, value: Mixed) -> None:
    if isinstance(value, int):
        printer.print_string(str(value))
    else:
        printer.print_ssa_value(value)


def parse_list(parser: Parser, parse_item: Callable[[Parser], Item]) -> list[Item]:
    """Items in square brackets, with commas between them."""
    return parser.parse_comma_separated_list(parser.Delimiter.SQUARE, lambda: parse_item(parser))


def parse_attributes(parser: Parser, op: Op) -> Op:
    """`op`, with the attribute dictionary that may follow it."""
    op.attributes.update(parser.parse_optional_attr_dict())
    return op


def print_syntax(printer: Printer, op: Operation, *parts: str | Mixed | Attribute) -> None:
    """Print `parts` in a row, and then the attribute dictionary of `op`."""
    for part in parts:
        if isinstance(part, str):
            printer.print_string(part)
        elif isinstance(part, Attribute):
            printer.print_attribute(part)
        else:
            print_mixed(printer, part)
    printer.print_op_attributes(op.attributes)


def print_result_type(printer: Printer, op: Operation) -> None:
    printer.print_string(" : ")
    printer.print_attribute(op.results[0].type)


def separated(items: Iterable[Mixed], separator: str = ", ") -> list[str | Mixed]:
    """`items` as parts for `print_syntax`."""
    return [part for item in items for part in (separator, item)][1:]


def value_clause(keyword: str, values: Sequence[SSAValue]) -> list[str | Mixed]:
    """The parts of what `parse_value_clause` reads."""
    return [f" {keyword}(", *separated(values), ")"] if values else []


@lru_cache(4096)
def _literal_array(literals: tuple[int, ...]) -> Attribute:
    return DenseArrayBase.from_list(i64, literals)


@lru_cache(4096)
def _literals_in(data: bytes) -> Sequence[int]:
    return i64.unpack(data, len(data) // i64.size)


class MixedOp(IRDLOperation):
    """An op on some buffers and a list of `Mixed` integers.

    As in MLIR's `memref.subview`, literals are kept in one array, where a sentinel stands for the
    next operand. Operand types stay out of the custom syntax, to keep lines short.
    """

    BUFFERS: ClassVar[tuple[str, ...]] = ()
    """What its buffers are called."""

    arguments = var_operand_def()
    literals = prop_def(DenseArrayBase.constr(i64))

    @constructor
    def __init__(
        self,
        buffers: Sequence[ValueLike],
        integers: Sequence[MixedLike],
        result_types: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] | None = None,
    ) -> None:
        mixed = [as_mixed(integer) for integer in integers]
        literals = tuple(x if isinstance(x, int) else DYNAMIC_INDEX for x in mixed)
        super().__init__(
            operands=[[*map(as_value, buffers), *(x for x in mixed if not isinstance(x, int))]],
            result_types=result_types,
            properties={"literals": _literal_array(literals), **(properties or {})},
        )

    @property
    def buffers(self) -> Sequence[SSAValue]:
        return self.operands[: len(self.BUFFERS)]

    @property
    def literal_values(self) -> Sequence[int]:
        return _literals_in(self.literals.data.data)

    @property
    def integers(self) -> list[Mixed]:
        values = iter(self.operands[len(self.buffers) :])
        return [next(values) if x == DYNAMIC_INDEX else x for x in self.literal_values]

    def verify_integers(self, count: int, also: Sequence[Attribute] = ()) -> None:
        literals = self.literal_values
        require(len(literals) == count, f"expected {count} integers, but got {len(literals)}")
        operands = max(len(self.BUFFERS), len(self.buffers)) + literals.count(DYNAMIC_INDEX)
        given = len(self.operands)
        require(given == operands, f"expected {operands} operands, but got {given}")
        for position, buffer in enumerate(self.buffers):
            require_buffer(buffer, f"operand {position}")
        for value in self.operands[len(self.buffers) :]:
            if not isinstance(value.type, IndexType) and value.type not in (i1, *also):
                raise VerifyException(f"expected an index, but got {value.type}")


def spell_float(x: float) -> str:
    """With the point that MLIR's floats need."""
    digits, e, exponent = repr(x).partition("e")
    return f"{digits}{'' if '.' in digits else '.0'}{e}{exponent}"
