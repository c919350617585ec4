"""Walking a host function, and through it each kernel that it launches."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ascend_dialect.core.index import known, round_up
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.abi import SHAPE_OUT_WORDS
from ascend_dialect.interface.contract import KernelKind, kind_of
from ascend_dialect.interface.signature import Sizes, evaluate
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.lowering.pipeline import lower
from ascend_dialect.ops.attributes import element_of, layout_of
from ascend_dialect.ops.structure.buffers import ViewOp
from ascend_dialect.ops.structure.host import UploadOp
from ascend_dialect.ops.structure.launch import CheckEndsOp, CheckIndicesOp, LaunchOp
from ascend_dialect.passes.sync import with_automatic_sync
from ascend_dialect.reader.modules import require_module
from ascend_dialect.runtime.program import Program
from ascend_dialect.runtime.timing.activities import GmAddress
from ascend_dialect.runtime.timing.kernel import KernelWalker, Walk
from ascend_dialect.runtime.timing.lanes import Lanes
from ascend_dialect.runtime.timing.launches import HostWalk
from ascend_dialect.runtime.timing.simt import SimtWalker
from ascend_dialect.runtime.timing.walker import DETAIL, Action, Walker

_MOST_LAUNCHES = 4096
_NOWHERE = GmAddress(-1, 0, -1)


def instructions_of(
    module: ModuleOp, chip: str | None = None, cores: int | None = None, auto_sync: bool = False
) -> Program:
    require_module(module)
    if stage_of(module) is Stage.LOOPS:
        message = "a module at the loops stage has no pipes or flags left to time"
        raise CompileError(message, module, ["give it at the instructions stage, or earlier"])
    lowered = lower(module, str(Stage.INSTRUCTIONS), chip, cores)
    return Program(with_automatic_sync(lowered) if auto_sync else lowered)


def walk_call(program: Program, name: str, sizes: Sizes, detail: int = DETAIL) -> list[Walk]:
    """The launches of a function at the `instructions` stage, in order."""
    signature, line = program.signature(name), program.chip.family.timing.line_bytes
    host = _HostWalker(program, name, detail)
    specs = (*signature.inputs, *signature.results)
    byte_counts = [evaluate(spec.byte_count, sizes) for spec in specs]
    byte_counts += [8 * SHAPE_OUT_WORDS * n for n in [len(signature.data_dependent)] if n]
    buffers: list[GmAddress] = []
    address = 0
    for size in (*byte_counts, evaluate(signature.workspace_bytes, sizes)):
        buffers.append(GmAddress(address, size, address))
        address += round_up(size + 1, line)
    for position, spec in enumerate(specs):
        if spec.in_place is not None:
            buffers[position] = buffers[spec.in_place]
    for argument, content in zip(
        host.function.args, [*buffers, *map(sizes.get, signature.symbols)]
    ):
        host.bind(argument, content)
    try:
        host.prepare(host.function.body)(None)
    except OverflowError:
        raise CompileError("an index of this call overflows 64 bits", host.function) from None
    return host.walks


class _HostWalker(Walker):
    def __init__(self, program: Program, name: str, detail: int) -> None:
        # Every launch counts, so a host's loops are never sampled.
        super().__init__(program.functions[name], program.functions, float("inf"))
        self.walks: list[Walk] = []
        self._program, self._kernel_detail = program, detail
        self._ends: dict[int, int] = {}
        """For the next launch: the rows that each checked buffer of ends cuts, by its address."""
        self._walked: dict[Hashable, tuple[Walk, list[GmAddress]]] = {}
        """Each distinct launch so far, with the buffers that it was walked on."""

    def prepare_op(self, op: Operation) -> Action | None:
        match op:
            case ViewOp():
                return self._view(op)
            case LaunchOp():
                return self._launch(op)
            case CheckEndsOp():
                return self._note_ends(op)
            case CheckIndicesOp() | UploadOp():
                return None
            case _:
                return super().prepare_op(op)

    def _note_ends(self, op: CheckEndsOp) -> Action:
        read = self.reader([op.buffers[0], op.integers[0]])

        def run(_: Lanes) -> None:
            ends, rows = read()
            self._ends[ends.origin] = rows

        return run

    def _view(self, op: ViewOp) -> Action:
        read = self.reader([op.buffers[0], op.byte_offset, *op.shape])

        def run(_: Lanes) -> None:
            whole, offset, *shape = read()
            size = known(layout_of(op.result).capacity(shape)) * element_of(op.result).size
            self.bind(op.result, GmAddress(whole.address + offset, size, whole.address + offset))

        return run

    def _launch(self, op: LaunchOp) -> Action:
        program, buffers, sizes = self._program, self.reader(op.buffers), self.reader(op.sizes)
        is_simt = kind_of(program.functions[op.kernel_name]) is KernelKind.SIMT
        kind, line = SimtWalker if is_simt else KernelWalker, program.chip.family.timing.line_bytes

        def run(_: Lanes) -> None:
            if len(self.walks) == _MOST_LAUNCHES:
                raise CompileError(f"cannot time more than {_MOST_LAUNCHES} launches", op)
            launch = program.launch_of(op.kernel_name, sizes())
            ends, self._ends = self._ends, {}
            if launch.blocks and launch.threads != 0:
                # The model reads the tiling from `launch`, so its buffer needs no address.
                arguments = program.contract(op.kernel_name).launch_arguments(
                    op, buffers(), launch.tiling_fields.values(), tiling=lambda: _NOWHERE
                )
                places = [x for x in arguments if isinstance(x, GmAddress)]
                key = launch, _arrangement(places, line), *(ends.get(x.origin) for x in places)
                if key not in self._walked:
                    detail = self._kernel_detail
                    walker = kind(program.functions, launch, arguments, program.chip, detail, ends)
                    self._walked[key] = walker.walk(), places
                walk, first = self._walked[key]
                origins = {old.origin: new.origin for old, new in zip(first, places)}
                self.walks.append(HostWalk(**vars(walk), site=op, origins=origins))

        return run


def _arrangement(places: Sequence[GmAddress], line: int) -> Hashable:
    """All that a launch's time can owe to where its buffers lie: their sizes, their alignment, and
    how they overlap."""

    def overlaps(x: GmAddress) -> Iterator[int | None]:
        for y in places:
            yield gap if (gap := x.origin - y.origin) == 0 or -x.size < gap < y.size else None

    return tuple((x.size, x.origin % line, *overlaps(x)) for x in places)
