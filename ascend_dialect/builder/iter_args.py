"""Changing what an `scf.for` carries. An op's results are fixed, so the loop is built anew."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from xdsl.dialects import scf
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint, Rewriter


def rebuild_for(
    loop: scf.ForOp, *, added: Sequence[SSAValue] = (), dropped: Collection[int] = ()
) -> scf.ForOp:
    """Replace `loop` by one with the same body, attributes, location and name hints.

    `added` are the initial values of new iter_args, which go last. The caller gives the body an
    argument and a yielded value for each. `dropped` are the positions of iter_args to remove:
    whatever still uses one gets its initial value.
    """
    body = loop.body.block
    end = body.last_op
    assert end is not None
    kept = [position for position in range(len(loop.iter_args)) if position not in dropped]
    end.operands = [value for position, value in enumerate(end.operands) if position not in dropped]
    for position in sorted(dropped, reverse=True):
        argument = body.args[1 + position]
        argument.replace_all_uses_with(loop.iter_args[position])
        loop.results[position].replace_all_uses_with(loop.iter_args[position])
        body.erase_arg(argument)

    initial = [*(loop.iter_args[position] for position in kept), *added]
    rebuilt = scf.ForOp(loop.lb, loop.ub, loop.step, initial, loop.detach_region(loop.body))
    rebuilt.attributes.update(loop.attributes)
    rebuilt.location = loop.location
    Rewriter.insert_op(rebuilt, InsertPoint.before(loop))
    for position, result in zip(kept, rebuilt.results):
        result.name_hint = loop.results[position].name_hint
        loop.results[position].replace_all_uses_with(result)
    Rewriter.erase_op(loop)
    return rebuilt
