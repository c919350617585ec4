"""`ascend.attention`."""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt
from typing import ClassVar

from xdsl.dialects.builtin import I64, DenseArrayBase, FloatAttr, IntegerAttr, UnitAttr, f64, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.core.elements import BF16, ELEMENTS, F16, F32
from ascend_dialect.core.index import Index, all_of, ceil_div, equal, less, maximum, round_up
from ascend_dialect.ops.attributes import element_of, shape_of, tensor_type
from ascend_dialect.ops.base import (
    ValueLike,
    as_integer,
    as_value,
    constructor,
    parse_integer,
    parse_list,
    require,
    require_element,
    spell_float,
)
from ascend_dialect.ops.operators.base import Destination, Operator, require_nd, require_rank
from ascend_dialect.ops.operators.clauses import MOST_SPLITS
from ascend_dialect.ops.shapes import Shape, ShapeRules

MAX_HEAD_SIZE = 256
LARGEST_TILE = 128, 512
_TILE_UNITS = 16, 64
_ROLES = "Q", "K", "V"
_SCORE_AXES = "batches", "heads", "queries", "keys"


@irdl_op_definition
class AttentionOp(Operator):
    """`softmax(scale * Q K^T + mask) V` for each batch and head, in one launch.

    Q is [batch, heads, queries, D], K is [batch, KV heads, keys, D], and V is as K but may have
    another head size. Consecutive query heads share a KV head. All are ND, and f16 or bf16. Head
    sizes are static, and 1 to 256. `scale` is `1 / sqrt(D)` by default.

    The optional fourth operand is a mask, which broadcasts to [batch, heads, queries, keys] along
    any axis but the last. One of i1 is true where a key is seen, and one of f16, bf16 or f32 is
    added. `causal` hides the keys after a query, with the last query lined up with the last key. A
    query that sees no key gives zeros.

    Two more clauses schedule it, and are chosen by the compiler if they are left out. A core takes
    `tile [rows, keys]` scores at a time: multiples of 16 and 64, up to 128 and 512. `split_keys N`
    shares the keys between N cores; with `causal`, there must be a single query.

    `ascend-split-keys` adds `partial`. The result is then f32, and has a first axis for the parts.
    Each row holds the undivided sum of weighted values, the largest score and the total weight.

        %o = ascend.attention %q, %k, %v causal scale 0.125
            : (tensor<2x6x?x64xf16>, tensor<2x2x?x64xf16>, tensor<2x2x?x64xf16>)
            -> tensor<2x6x?x64xf16>
    """

    name = "ascend.attention"
    INPUTS: ClassVar = (3, 4)
    OUTPUTS: ClassVar = (1, 2)
    """In a kernel, the second is the workspace."""

    causal = opt_prop_def(UnitAttr)
    scale = opt_prop_def(FloatAttr)
    tile = opt_prop_def(DenseArrayBase.constr(i64))
    split_keys = opt_prop_def(IntegerAttr[I64])
    partial = opt_prop_def(UnitAttr)

    @constructor
    def __init__(
        self,
        q: ValueLike,
        k: ValueLike,
        v: ValueLike,
        mask: ValueLike | None = None,
        *,
        causal: bool = False,
        scale: float | None = None,
        tile: Sequence[int] | None = None,
        split_keys: int | None = None,
        into: Destination | None = None,
    ) -> None:
        inputs = [as_value(x) for x in (q, k, v, mask) if x is not None]
        if into is None:
            _require_ranks(inputs)
            shape = *shape_of(inputs[0])[:3], shape_of(inputs[2])[3]
            into = tensor_type(element_of(inputs[0]), shape)
        super().__init__(inputs, into, _properties(causal, scale, tile, split_keys))

    @property
    def mask(self) -> SSAValue | None:
        return self.inputs[3] if len(self.inputs) > 3 else None

    @property
    def is_causal(self) -> bool:
        return self.causal is not None

    @property
    def head_sizes(self) -> tuple[int, int]:
        """That of Q and K, and that of V and the result."""
        depth, width = (shape_of(self.inputs[position])[3] for position in (0, 2))
        assert depth is not None and width is not None
        return depth, width

    @property
    def score_scale(self) -> float:
        return 1 / sqrt(self.head_sizes[0]) if self.scale is None else self.scale.value.data

    @property
    def tile_sizes(self) -> tuple[int, ...] | None:
        return None if self.tile is None else self.tile.get_values()

    @property
    def parts(self) -> int:
        """Along the first axis of a partial result."""
        return 1 if self.partial is None or self.split_keys is None else self.split_keys.value.data

    @property
    def result_width(self) -> int:
        return self.head_sizes[1] + (0 if self.partial is None else 2)

    def tile_clauses(self, rows: int, keys: int) -> dict[str, Attribute]:
        """For the same op on one task."""
        kept = {name: x for name, x in self.clauses.items() if name != "split_keys"}
        return kept | _properties(tile=(rows, keys))

    def verify_types(self) -> None:
        _require_ranks(self.inputs)
        element = require_element(self.inputs[0], "Q", (F16, BF16))
        require_element(self.output, "the result", [element if self.partial is None else F32])
        require_nd(self.output, "the result")
        for role, value in zip(_ROLES, self.inputs):
            require_element(value, role, [element])
            require_nd(value, role)
            size = shape_of(value)[3]
            require(
                size is not None and 1 <= size <= MAX_HEAD_SIZE,
                f"the head size of {role} must be static and 1 to {MAX_HEAD_SIZE}, "
                f"but it is {'?' if size is None else size}",
            )
        if self.mask is not None:
            require_element(self.mask, "the mask", (ELEMENTS["i1"], F16, BF16, F32))
            require_rank(self.mask, "the mask", 1, 2, 3, 4)
            require_nd(self.mask, "the mask")
        self._verify_clauses()

    def _verify_clauses(self) -> None:
        scale = self.score_scale
        require(abs(scale) <= F32.largest, f"scale must be finite in f32, but it is {scale}")
        if (tile := self.tile_sizes) is not None:
            limits = zip(tile, _TILE_UNITS, LARGEST_TILE)
            is_legal = all(size in range(unit, most + 1, unit) for size, unit, most in limits)
            expected = f"multiples of {list(_TILE_UNITS)}, up to {list(LARGEST_TILE)}"
            require(len(tile) == 2 and is_legal, f"tile {list(tile)} must be {expected}")
        splits = 1 if self.split_keys is None else self.split_keys.value.data
        require(1 <= splits <= MOST_SPLITS, f"split_keys {splits} must be 1 to {MOST_SPLITS}")
        if self.is_causal:
            require(self.partial is None, "a partial result cannot be causal")
            is_single = splits == 1 or shape_of(self.inputs[0])[2] == 1
            require(is_single, "with causal, split_keys needs a single query")

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        q, k, v, *masks = inputs
        batch = rules.same(q[0], k[0], "Q has {} batches, but K has {}")
        rules.same(q[3], k[3], "the head size is {} in Q, but {} in K")
        batch, shared, keys = rules.same_shape((batch, *k[1:3]), v[:3], "K", "V")
        rules.require(
            all_of(less(0, shared), equal(q[1] % maximum(shared, 1), 0)),
            "the {} heads of Q cannot share the {} of K evenly",
            q[1],
            shared,
        )
        scores = [batch, q[1], q[2], keys]
        for mask in masks:
            for axis in range(-len(mask), 0):
                if axis == -1 or shape_of(self.inputs[3])[axis] != 1:
                    message = f"there are {{}} {_SCORE_AXES[axis]}, but the mask has {{}}"
                    scores[axis] = rules.same(scores[axis], mask[axis], message)
        parts = () if self.partial is None else (self.parts,)
        return (*parts, *scores[:3], self.result_width)

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        causal = parser.parse_optional_keyword("causal") is not None
        scale = parser.parse_number() if parser.parse_optional_keyword("scale") else None
        tile = None
        if parser.parse_optional_keyword("tile"):
            tile = parse_list(parser, parse_integer)
        splits = parse_integer(parser) if parser.parse_optional_keyword("split_keys") else None
        partial = parser.parse_optional_keyword("partial") is not None
        return _properties(causal, scale, tile, splits, partial)

    def print_clauses(self, printer: Printer) -> None:
        if self.is_causal:
            printer.print_string(" causal")
        if self.scale is not None:
            printer.print_string(f" scale {spell_float(self.scale.value.data)}")
        if self.tile_sizes is not None:
            printer.print_string(f" tile {list(self.tile_sizes)}")
        if self.split_keys is not None:
            printer.print_string(f" split_keys {self.split_keys.value.data}")
        if self.partial is not None:
            printer.print_string(" partial")


def part_keys(keys: Index, parts: int) -> Index:
    """How many keys each part has, until they run out."""
    return keys if parts == 1 else round_up(ceil_div(keys, parts), _TILE_UNITS[1])


def _require_ranks(inputs: Sequence[SSAValue]) -> None:
    for role, value in zip(_ROLES, inputs):
        require_rank(value, role, 4)


def _properties(
    causal: bool = False,
    scale: float | None = None,
    tile: Sequence[int] | None = None,
    split_keys: int | None = None,
    partial: bool = False,
) -> dict[str, Attribute]:
    properties = {
        "causal": UnitAttr() if causal else None,
        "scale": None if scale is None else FloatAttr(float(scale), f64),
        "tile": None if tile is None else DenseArrayBase.from_list(i64, [*map(as_integer, tile)]),
        "split_keys": None if split_keys is None else IntegerAttr(as_integer(split_keys), i64),
        "partial": UnitAttr() if partial else None,
    }
    return {name: value for name, value in properties.items() if value is not None}
