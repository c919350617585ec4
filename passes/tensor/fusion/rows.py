"""Making one `ascend.map` of each chain of row operators."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.hardware.chips import Chip
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.map import MapOp, RowOperator
from ascend_dialect.passes.tensor.fusion import checked_mode
from ascend_dialect.passes.tensor.fusion.chains import Chain
from ascend_dialect.passes.tensor.fusion.splicing import is_fusible, spliced
from ascend_dialect.passes.tensor.rewriting import tensor_programs


@dataclass(frozen=True)
class FuseRowsPass(ModulePass):
    """Make one `ascend.map` of row operators that feed one another, where that is estimated to pay.

    A tensor between them is then not rounded to its type, unless it leads to a comparison or to
    another function that jumps. `fusion=off` does nothing.
    """

    name = "ascend-fuse-rows"

    fusion: str = "on"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if checked_mode(self.fusion) == "off":
            return
        for _, program in tensor_programs(op):
            for chain in _chains(program, chip_of(op)):
                if len(chain.members) > 1:
                    _replace(chain)


def _chains(program: TensorProgram, chip: Chip) -> Iterable[Chain]:
    """In one sweep, each operator takes in the chains that it reads, or else closes them.

    A chain will stand where its last member does. One that anything else has read cannot move
    later, and so is closed. That also keeps two chains from depending on each other. None
    enters or leaves a loop.
    """
    open_chains: dict[SSAValue, Chain] = {}
    closed: list[Chain] = []
    for op in program.steps:
        if isinstance(op, scf.ForOp | scf.YieldOp):
            closed += dict.fromkeys(open_chains.values())
            open_chains.clear()
        chain = None
        if isinstance(op, RowOperator) and is_fusible(op):
            chain = Chain.of(op, program.shapes)
        for producer in dict.fromkeys(open_chains[x] for x in op.operands if x in open_chains):
            for value in producer.makers:
                del open_chains[value]
            if chain is not None and (both := _joined(producer, chain, program, chip)) is not None:
                chain = both
            else:
                closed.append(producer)
        if chain is not None:
            open_chains |= dict.fromkeys(chain.makers, chain)
    return [*closed, *dict.fromkeys(open_chains.values())]


def _joined(first: Chain, second: Chain, program: TensorProgram, chip: Chip) -> Chain | None:
    """One kernel may repeat work that was broadcast, or leave cores idle that had a share."""
    if (both := second.after(first)) is None:
        return None
    together, *apart = (chain.time_us(chip, program.shapes) for chain in (both, first, second))
    return both if together <= sum(apart) + chip.family.timing.launch_us else None


def _replace(chain: Chain) -> None:
    ops: list[Operation] = [member.op for member in chain.members]
    # An earlier chain may have replaced an operand.
    links = [replace(member.link, inputs=member.op.inputs) for member in chain.members]
    if results := chain.used_outside():
        computation, inputs = spliced(links, results)
        types = [value.type for value in results]
        fused = MapOp.on(inputs, types, computation.properties(), [computation.region])
        fused.location = ops[-1].location
        for op in ops:
            fused.attributes.update(op.attributes)
        Rewriter.insert_op(fused, InsertPoint.after(ops[-1]))
        for old, new in zip(results, fused.results):
            new.name_hint = old.name_hint
            old.replace_all_uses_with(new)
    for op in reversed(ops):
        Rewriter.erase_op(op)
