"""The positions that a queue can have, as TPosition names them."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.errors import unknown_name
from ascend_dialect.hardware.chips import CoreKind, Pipe, Space
from ascend_dialect.ops.base import parse_word


@dataclass(frozen=True)
class Position:
    """Where a queue's buffers are, which pipe fills them and which empties them."""

    space: Space
    producer: Pipe
    consumer: Pipe

    @property
    def core(self) -> CoreKind:
        return CoreKind.VECTOR if self.space is Space.UB else CoreKind.CUBE


POSITIONS = {
    "VECIN": Position(Space.UB, Pipe.MTE2, Pipe.V),
    "VECOUT": Position(Space.UB, Pipe.V, Pipe.MTE3),
    "A1": Position(Space.L1, Pipe.MTE2, Pipe.MTE1),
    "B1": Position(Space.L1, Pipe.MTE2, Pipe.MTE1),
    "A2": Position(Space.L0A, Pipe.MTE1, Pipe.M),
    "B2": Position(Space.L0B, Pipe.MTE1, Pipe.M),
    "C1": Position(Space.L1, Pipe.MTE2, Pipe.MTE1),
    "C2": Position(Space.BT, Pipe.MTE1, Pipe.M),
    "CO1": Position(Space.L0C, Pipe.M, Pipe.FIX),
    "VECIN to VECOUT": Position(Space.UB, Pipe.MTE2, Pipe.MTE3),
}
# A TQue is short for a TQueBind of two positions.
POSITIONS.update({f"GM to {name}": POSITIONS[name] for name in ("VECIN", "A1", "B1", "C1")})
POSITIONS.update({f"{matrix}1 to {matrix}2": POSITIONS[f"{matrix}2"] for matrix in "ABC"})
POSITIONS.update({f"{name} to GM": POSITIONS[name] for name in ("VECOUT", "CO1")})
POSITIONS["VECOUT to VECIN"] = POSITIONS["VECIN to VECOUT"]


def position_named(name: str) -> Position:
    if name not in POSITIONS:
        raise VerifyException(unknown_name("position", name, POSITIONS))
    return POSITIONS[name]


def parse_position_name(parser: Parser) -> str:
    name = parse_word(parser, "a position, such as VECIN")
    if parser.parse_optional_keyword("to"):
        return f"{name} to {parse_word(parser, 'a position, such as VECOUT')}"
    return name
