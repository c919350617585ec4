"""`ascend.confusion_transpose`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import FRACTAL_ROWS
from ascend_dialect.core.index import Index, equal, known
from ascend_dialect.core.layout import ND, Layout, Order
from ascend_dialect.hardware.chips import Space
from ascend_dialect.hardware.transposes import Scenario, scenario_named, transpose_scratch_range
from ascend_dialect.ops.attributes import (
    element_of,
    layout_of,
    shape_of,
    space_of,
    static_bytes,
    tensor_type,
)
from ascend_dialect.ops.base import (
    ValueLike,
    as_integer,
    as_value,
    constructor,
    parse_word,
    require,
    require_element,
)
from ascend_dialect.ops.operators.base import Destination, Operator, require_rank, symbolic_shape
from ascend_dialect.ops.shapes import Shape, ShapeRules

PADDED_ROWS = Layout(Order.ZZ, (1, FRACTAL_ROWS))
"""Row-major with each row padded to 16 elements: what "ND" means for a result in UB."""


def _scenario_named(name: str) -> Scenario:
    try:
        return scenario_named(name)
    except ValueError as error:
        raise VerifyException(str(error)) from None


def _result_type(scenario: Scenario, x: SSAValue, heads: int | None) -> Attribute:
    require_rank(x, f"the operand of {scenario.name}", len(scenario.source.axes))
    sizes = dict(zip(scenario.source.axes, symbolic_shape(x, 0)))
    if "H" in sizes:
        require(heads is not None, f"{scenario.name} splits H, so it needs `heads`")
        count = as_integer(heads)
        require(count > 0, f"`heads` must be positive, but it is {count}")
        message = f"H = {{}} is not a multiple of N = {count}"
        ShapeRules().require(equal(sizes["H"] % count, 0), message, sizes["H"])
        sizes |= {"N": count, "D": sizes["H"] // count}
    else:
        require(heads is None, f"{scenario.name} does not split H, so it takes no `heads`")
    return tensor_type(element_of(x), scenario.result.shape(sizes), scenario.result.layout)


@irdl_op_definition
class ConfusionTransposeOp(Operator):
    """Split, merge or move the heads of an attention tensor, or transpose a matrix.

    | Scenario | Operand | Result |
    |---|---|---|
    | `NZ2ND_0213`, `NZ2NZ_0213` | [B, N, S, H/N] NZ | [B, S, N, H/N] ND, NZ |
    | `NZ2NZ_012_WITH_N`, `NZ2ND_012_WITH_N` | [B, S, H] NZ | [B, N, S, H/N] NZ, ND |
    | `NZ2ND_012_WITHOUT_N`, `NZ2NZ_012_WITHOUT_N` | [B, N, S, H/N] NZ | [B, S, H] ND, NZ |
    | `ND2ND_ONLY` | [H, W] ND | [W, H] ND |

    Elements have 16 or 32 bits, NZ has 16x16 blocks at both widths, and no size need be aligned.
    Where H is split, N or H/N must be static.

    On buffers in UB, shapes are static, a second buffer after `into` is the scratch, and the
    result's padding is undefined. Rows in UB start on a block, so there an ND result whose rows are
    not a multiple of 16 elements has layout `<ZZ, 1x16>`, and `ND2ND_ONLY` needs multiples of 16.

        %y = ascend.confusion_transpose NZ2ND_0213, %x
            : (tensor<1x2x64x32xf16, #ascend.layout<NZ>>) -> tensor<1x64x2x32xf16>
    """

    name = "ascend.confusion_transpose"
    OUTPUTS: ClassVar = (1, 2)

    transpose_type = prop_def(StringAttr)

    @constructor
    def __init__(
        self,
        scenario: str,
        x: ValueLike,
        *,
        heads: int | None = None,
        into: Destination | None = None,
    ) -> None:
        """`heads` is N, for the two scenarios that split H."""
        found, x = _scenario_named(str(scenario)), as_value(x)
        require(heads is None or into is None, "`into` gives the heads, so it takes no `heads`")
        into = _result_type(found, x, heads) if into is None else into
        super().__init__([x], into, {"transpose_type": StringAttr(found.name)})

    @property
    def scenario(self) -> Scenario:
        return _scenario_named(self.transpose_type.data)

    @property
    def is_in_ub(self) -> bool:
        return space_of(self.inputs[0]) is Space.UB

    @property
    def scratch(self) -> SSAValue | None:
        return self.outputs[1] if len(self.outputs) > 1 else None

    def scratch_range(self) -> tuple[int, int]:
        """For the form in UB."""
        source, result = (
            [size or 0 for size in shape_of(v)] for v in (self.inputs[0], self.output)
        )
        sizes = self.scenario.sizes(source, result)
        shape = [known(sizes[axis]) for axis in ("BNSD" if self.scenario.has_heads else "RC")]
        return transpose_scratch_range(self.scenario.number, shape, element_of(self.output).size)

    def verify_spaces(self) -> None:
        if not self.is_in_ub:
            require(self.scratch is None, "only the form in UB takes a scratch buffer")
            return super().verify_spaces()
        for buffer in self.operands:
            space = space_of(buffer)
            require(space is Space.UB, f"one operand is in UB, but another is in {space.name}")
            require(static_bytes(buffer) is not None, "shapes in UB must be static")

    def verify_types(self) -> None:
        source, scenario = self.inputs[0], self.scenario
        element = element_of(source)
        require(element.size in (2, 4), f"elements must have 16 or 32 bits, but they are {element}")
        require_element(self.output, "the result", [element])
        for role, value, side in (
            ("the operand", source, scenario.source),
            ("the result", self.output, scenario.result),
        ):
            require_rank(value, f"{role} of {scenario.name}", len(side.axes))
            allowed = [side.layout]
            if self.is_in_ub and side.layout == ND and scenario.has_heads:
                is_aligned = (shape_of(value)[-1] or 0) % FRACTAL_ROWS == 0
                allowed = [ND, PADDED_ROWS] if is_aligned else [PADDED_ROWS]
            require(
                layout_of(value) in allowed,
                f"{role} of {scenario.name} must have layout <{allowed[0]}>, "
                f"but it has <{layout_of(value)}>",
            )
        if self.is_in_ub:
            self._verify_tile()

    def _verify_tile(self) -> None:
        require(
            self.scenario.has_heads or all((n or 0) % 16 == 0 for n in shape_of(self.output)),
            f"in UB, {self.scenario.name} needs sizes that are multiples of 16",
        )
        require(len(set(self.operands)) == len(self.operands), "the buffers must not overlap")
        if self.scratch is not None:
            least, given = self.scratch_range()[0], static_bytes(self.scratch) or 0
            require(given >= least, f"the scratch has {given} B, but needs at least {least} B")

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        scenario = self.scenario
        sizes: dict[str, Index] = dict(zip(scenario.source.axes, inputs[0]))
        if "H" in sizes:
            written = dict(zip(scenario.result.axes, shape_of(self.output)))
            given, other = ("N", "D") if written["N"] is not None else ("D", "N")
            size, label = written[given], "N" if given == "N" else "H/N"
            if size is None:
                raise VerifyException("where H is split, N or H/N must be static")
            if size == 0:
                rules.same(sizes["H"], 0, f"H is {{}}, but {label} is {{}}")
                sizes |= {given: 0, other: written[other] or 0}
            else:
                message = f"H = {{}} is not a multiple of {label} = {size}"
                rules.require(equal(sizes["H"] % size, 0), message, sizes["H"])
                sizes |= {given: size, other: sizes["H"] // size}
        return scenario.result.shape(sizes)

    def result_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        if self.result is None and shape_of(self.output)[1::2] == (None, None):
            # A tile's buffer brings its own N and H/N.
            return ()
        return super().result_shape(inputs, rules)

    @classmethod
    def parse_prefix(cls, parser: Parser) -> dict[str, Attribute]:
        start = parser.pos
        try:
            scenario = scenario_named(parse_word(parser, "a transpose type"))
        except ValueError as error:
            parser.raise_error(str(error), start)
        parser.parse_punctuation(",")
        return {"transpose_type": StringAttr(scenario.name)}

    def print_prefix(self, printer: Printer) -> None:
        printer.print_string(f"{self.transpose_type.data}, ")
