"""The steps of one core, as a software pipeline that runs on from task to task.

A step has four stages, which hand their tiles on through three rings:

    cube      scores = Q K^T                         outputs = weights V
    vectors                   weights = exp(scores)                      running += outputs

Each trip of the loop has the first two stages of a step, and then the last two of the step before.
So the cube works on the next scores while the vector cores are still busy with these, and neither
waits for the other. One more trip, after the last task, drains the pipeline.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects import scf
from xdsl.rewriter import InsertPoint
from xdsl.traits import is_side_effect_free

from ascend_dialect.builder.emitter import Carried
from ascend_dialect.core.index import Index, less, maximum, minimum, select, upper_bound
from ascend_dialect.errors import CompileError
from ascend_dialect.ops.attributes import shape_of, static_bytes
from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.structure.launch import BlockIdxOp
from ascend_dialect.passes.tiling.attention.blocking import MOST_PACKED_HEADS, Blocking
from ascend_dialect.passes.tiling.attention.products import Products
from ascend_dialect.passes.tiling.attention.softmax import OnlineSoftmax
from ascend_dialect.passes.tiling.attention.steps import Step, Task
from ascend_dialect.passes.tiling.plan import PING_PONG
from ascend_dialect.passes.tiling.ring import Ring
from ascend_dialect.passes.tiling.staging import Staging, flip

_NONE = -1


def expand(staging: Staging, op: AttentionOp) -> None:
    _Pipeline(staging, op, _checked_blocking(staging, op)).emit_all()


def _checked_blocking(staging: Staging, op: AttentionOp) -> Blocking:
    (batch, heads, *_), kv_heads = shape_of(op.inputs[0]), shape_of(op.inputs[1])[1]
    if (batch, kv_heads, op.parts) != (1, 1, 1) or heads not in range(1, MOST_PACKED_HEADS + 1):
        limits = f"one batch, one KV head, one part and up to {MOST_PACKED_HEADS} heads"
        raise CompileError(f"in a kernel, {op.name} takes {limits}", op)
    assert heads is not None
    rows = heads * upper_bound(staging.shape(op.inputs[0])[2])
    if op.tile_sizes is None or rows > op.tile_sizes[0]:
        raise CompileError(f"in a kernel, {op.name} needs a tile that holds all its queries", op)
    queries, keys = op.tile_sizes
    blocking = Blocking(op, queries, keys, heads)
    needed = blocking.ring_offsets[-1]
    if len(op.outputs) < 2 or (static_bytes(op.outputs[1]) or 0) < needed:
        message = f"in a kernel, this op needs a workspace of {needed} bytes as a second buffer"
        raise CompileError(message, op)
    return blocking


class _Pipeline:
    def __init__(self, staging: Staging, op: AttentionOp, blocking: Blocking) -> None:
        self.staging, self.emit, self.op, self.blocking = staging, staging.emit, op, blocking
        self.tiles = [*op.inputs, op.output]
        self.loop = self._loop_to_replace()

    def _loop_to_replace(self) -> scf.ForOp | None:
        """That over the tasks, if it does nothing else. Otherwise each task drains by itself."""
        loop, op = self.staging.task_loop, self.op
        if loop is None or loop.iter_args or not self.staging.follow_task(self.tiles):
            return None
        others = (other for other in loop.body.block.ops if other is not op)
        is_alone = all(isinstance(x, scf.YieldOp) or is_side_effect_free(x) for x in others)
        *inputs, result = (self.emit.place(tile).root for tile in self.tiles)
        is_apart = result not in inputs and not loop.is_ancestor(op.outputs[1].owner)
        return loop if is_alone and is_apart else None

    def emit_all(self) -> None:
        emit, blocking = self.emit, self.blocking
        with emit.at(InsertPoint.before(self.loop or self.op)):
            core = emit.trace(emit.value(BlockIdxOp(), "core"))
            places = zip(blocking.rings.items(), blocking.ring_offsets)
            rings = [Ring(emit, ring, self.op.outputs[1], name, at) for (name, ring), at in places]
            scores, weights, outputs = rings
            cube = Products(self.staging, blocking)
            vectors = OnlineSoftmax(self.staging, blocking)
            with scores.opened(), weights.opened(), outputs.opened():
                for is_starting, step in self._stages():
                    for ring in rings:
                        ring.counter.value = step.slot
                    score_tile, weight_tile, output_tile = (
                        ring.tile(core, *ring.layout.tile, name=f"{name}_tile")
                        for name, ring in zip(blocking.rings, rings)
                    )
                    if is_starting:
                        cube.load_queries_and_keys(step)
                        with scores.filling():
                            cube.score(step, score_tile)
                        with scores.emptying() as half, weights.filling():
                            vectors.weigh(step, half, score_tile, weight_tile)
                    else:
                        # V comes from afar, so its load must not wait for the vector cores.
                        cube.load_values(step)
                        with weights.emptying():
                            cube.load_weights(step, weight_tile)
                        with outputs.filling():
                            cube.weigh_values(step, output_tile)
                        with outputs.emptying() as half:
                            vectors.accumulate(step, half, output_tile)

    def _stages(self) -> Iterator[tuple[bool, Step]]:
        """Emit the loops. Yield the step that a trip starts, and then the one that it finishes."""
        emit, loop = self.emit, self.loop
        first, stop, stride = (0, 1, 1) if loop is None else map(emit.trace, loop.operands)
        slot, last_task, last_step = carried = (
            Carried("slot"),
            Carried("last_task", _NONE),
            Carried("last_step"),
        )
        end = select(less(first, stop), stop + stride, first)
        for number in emit.range(first, end, stride, "task", carried):
            task, is_real = self._task(number, stop), emit.name(less(number, stop), "is_real")
            steps = emit.name(select(is_real, task.steps, 1), "steps")
            for step in emit.range(0, steps, 1, "step", carried):
                with emit.when(is_real):
                    yield True, task.step(step, slot.value % PING_PONG)
                flip(slot)
                with emit.when(less(_NONE, last_task.value)):
                    earlier = self._task(last_task.value, stop)
                    yield False, earlier.step(_clamped(last_step.value, earlier.steps), slot.value)
                last_task.value, last_step.value = number, step

    def _task(self, number: Index, count: Index) -> Task:
        tiles = self.tiles
        if self.loop is not None:
            tiles = [self.staging.of_task(tile, _clamped(number, count)) for tile in tiles]
        return Task(self.staging, self.blocking, tiles)


def _clamped(position: Index, count: Index) -> Index:
    """For a position that is only used where it lies within `count`: this lets analyses see so."""
    return minimum(maximum(position, 0), maximum(count - 1, 0))
