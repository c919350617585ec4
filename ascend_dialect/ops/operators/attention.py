"""`ascend.attention`."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, sqrt
from typing import ClassVar

from xdsl.dialects.builtin import FloatAttr, UnitAttr, f64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.core.elements import BF16, ELEMENTS, F16, F32
from ascend_dialect.core.index import all_of, equal, less, maximum
from ascend_dialect.ops.attributes import element_of, shape_of, tensor_type
from ascend_dialect.ops.base import (
    ValueLike,
    as_value,
    constructor,
    require,
    require_element,
    spell_float,
)
from ascend_dialect.ops.operators.base import Destination, Operator, require_nd, require_rank
from ascend_dialect.ops.shapes import Shape, ShapeRules

MAX_HEAD_SIZE = 256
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

        %o = ascend.attention %q, %k, %v causal scale 0.125
            : (tensor<2x6x?x64xf16>, tensor<2x2x?x64xf16>, tensor<2x2x?x64xf16>)
            -> tensor<2x6x?x64xf16>
    """

    name = "ascend.attention"
    INPUTS: ClassVar = (3, 4)

    causal = opt_prop_def(UnitAttr)
    scale = opt_prop_def(FloatAttr)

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
        into: Destination | None = None,
    ) -> None:
        inputs = [as_value(x) for x in (q, k, v, mask) if x is not None]
        if into is None:
            _require_ranks(inputs)
            shape = *shape_of(inputs[0])[:3], shape_of(inputs[2])[3]
            into = tensor_type(element_of(inputs[0]), shape)
        super().__init__(inputs, into, _properties(causal, scale))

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

    def verify_types(self) -> None:
        _require_ranks(self.inputs)
        element = require_element(self.inputs[0], "Q", (F16, BF16))
        for role, value in (*zip(_ROLES, self.inputs), ("the result", self.output)):
            require_element(value, role, [element])
            require_nd(value, role)
        for role, value in zip(_ROLES, self.inputs):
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
        scale = self.score_scale
        require(abs(scale) < inf, f"scale must be finite, but it is {scale}")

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
        return (*scores[:3], v[3])

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        causal = parser.parse_optional_keyword("causal") is not None
        scale = parser.parse_number() if parser.parse_optional_keyword("scale") else None
        return _properties(causal, scale)

    def print_clauses(self, printer: Printer) -> None:
        if self.is_causal:
            printer.print_string(" causal")
        if self.scale is not None:
            printer.print_string(f" scale {spell_float(self.scale.value.data)}")


def _require_ranks(inputs: Sequence[SSAValue]) -> None:
    for role, value in zip(_ROLES, inputs):
        require_rank(value, role, 4)


def _properties(causal: bool, scale: float | None) -> dict[str, Attribute]:
    properties: dict[str, Attribute] = {"causal": UnitAttr()} if causal else {}
    return properties if scale is None else properties | {"scale": FloatAttr(float(scale), f64)}
