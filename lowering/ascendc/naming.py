"""What to call a value that the IR leaves unnamed: by what it is for, or else by what it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from ascend_dialect.lowering.ascendc.cpp import Code
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sync import NumberedFlag
from ascend_dialect.ops.structure.buffers import SlotOp

_DIVISIONS = (arith.DivUIOp, arith.DivSIOp, arith.FloorDivSIOp)
_REMAINDERS = (arith.RemUIOp, arith.RemSIOp)
_KINDS: dict[tuple[type[Operation], ...], str] = {
    _DIVISIONS: "group",
    _REMAINDERS: "in_group",
    (arith.CeilDivSIOp, arith.CeilDivUIOp): "blocks",
    (arith.MinSIOp, arith.MinUIOp, arith.MaxSIOp, arith.MaxUIOp): "clamped",
    (arith.MuliOp, arith.ShLIOp): "scaled",
    (arith.AddiOp,): "offset",
    (arith.SubiOp,): "left",
}
_FURTHEST = 4
"""How many ops to look through, for a use or for a name."""


class Naming:
    def __init__(
        self, users: Mapping[SSAValue, Sequence[Operation]], codes: Mapping[SSAValue, Code]
    ) -> None:
        self._users, self._codes = users, codes

    def hints(self, value: SSAValue) -> list[str]:
        """The best first."""
        if value.name_hint is not None:
            return [value.name_hint]
        return [*self._by_idiom(value), *self._by_use(value), *self._by_op(value)]

    def _by_idiom(self, value: SSAValue) -> Iterator[str]:
        """`(x + 15) / 16` is the blocks of x, and `(x + 1) % 2` is the next x."""
        for loop in self._users.get(value, ()):
            if isinstance(loop, scf.ForOp) and value is loop.ub:
                yield f"{loop.body.block.args[0].name_hint or 'trip'}_count"
        op = value.owner
        if not isinstance(op, _DIVISIONS + _REMAINDERS):
            return
        if isinstance(total := op.operands[0].owner, arith.AddiOp):
            x, addend, divisor = (self._text(v) for v in (total.lhs, total.rhs, op.operands[1]))
            if isinstance(op, _REMAINDERS) and addend == "1" and x.isidentifier():
                yield f"next_{x}"
            is_ceiling = addend.isdigit() and divisor == str(int(addend) + 1)
            if isinstance(op, _DIVISIONS) and is_ceiling:
                yield self._after_subject(total.lhs, "blocks")

    def _by_use(self, value: SSAValue, depth: int = 0) -> Iterator[str]:
        """A term of an offset is named as that offset is."""
        for user in self._users.get(value, ()):
            if isinstance(user, Instruction):
                for buffer, offset in zip(user.buffers, user.offsets):
                    if offset is value:
                        yield f"{buffer.name_hint or 'buffer'}_{'start' if depth else 'offset'}"
                yield from (name for name, x in user.fields.items() if x is value and not depth)
            elif isinstance(user, SlotOp | NumberedFlag) and not depth:
                yield "slot" if isinstance(user, SlotOp) else "event"
            elif isinstance(user, arith.AddiOp) and depth < _FURTHEST:
                yield from self._by_use(user.result, depth + 1)

    def _by_op(self, value: SSAValue) -> Iterator[str]:
        kinds = (kind for ops, kind in _KINDS.items() if isinstance(value.owner, ops))
        yield self._after_subject(value, "test" if value.type == i1 else next(kinds, "value"))

    def _after_subject(self, value: SSAValue, kind: str) -> str:
        subject = next(self._variables_in(value, _FURTHEST), None)
        return kind if subject is None else f"{subject.removesuffix(f'_{kind}')}_{kind}"

    def _variables_in(self, value: SSAValue, depth: int) -> Iterator[str]:
        if (text := self._text(value)).isidentifier():
            yield text
        elif depth and isinstance(value.owner, Operation):
            for operand in value.owner.operands:
                yield from self._variables_in(operand, depth - 1)

    def _text(self, value: SSAValue) -> str:
        return self._codes[value].text if value in self._codes else ""
