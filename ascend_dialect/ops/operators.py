"""The operators that run on vector cores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import I64, IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.abi import SHAPE_OUT_FLAG_BITS, SHAPE_OUT_WORDS
from ascend_dialect.attributes import element_of, layout_of, shape_of, space_of, static_bytes
from ascend_dialect.chips import Space
from ascend_dialect.elements import BF16, ELEMENTS, F16, F32, FRACTAL_ROWS, I32
from ascend_dialect.index import Index, equal, known, product
from ascend_dialect.layout import ND, Layout, Order
from ascend_dialect.ops.base import parse_word, require, require_element
from ascend_dialect.ops.operator import Operator, require_nd, require_rank
from ascend_dialect.shapes import Shape, ShapeRules
from ascend_dialect.transposes import Scenario, scenario_named, transpose_scratch_range

PADDED_ROWS = Layout(Order.ZZ, (1, FRACTAL_ROWS))
"""Row-major with each row padded to 16 elements: what "ND" means for a result in UB."""


@irdl_op_definition
class GatherOp(Operator):
    """`y[i, :] = x[index[i], :]`, for any element type. An index out of range is an error.

    `index` is ui32, i32 or i64, and everything is ND.

        %y = ascend.gather %x, %index
            : (tensor<1000x128xf32>, tensor<64xui32>) -> tensor<64x128xf32>
    """

    name = "ascend.gather"
    INPUTS: ClassVar = (2,)

    def verify_types(self) -> None:
        table, index = self.inputs
        require_rank(table, "the table", 2)
        require_rank(index, "the index", 1)
        require_element(index, "the index", (ELEMENTS[name] for name in ("ui32", "i32", "i64")))
        require_element(self.output, "the result", [element_of(table)])
        require_nd(table, "the table")
        require_nd(self.output, "the result")

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return inputs[1][0], inputs[0][1]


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

    @property
    def scenario(self) -> Scenario:
        try:
            return scenario_named(self.transpose_type.data)
        except ValueError as error:
            raise VerifyException(str(error)) from None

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


@irdl_op_definition
class ConvertLayoutOp(Operator):
    """The same tensor in another layout: any two layouts, and any element type.

    %y = ascend.convert_layout %x
        : (tensor<100x70xf16>) -> tensor<100x70xf16, #ascend.layout<NZ>>
    """

    name = "ascend.convert_layout"

    def verify_types(self) -> None:
        require_element(self.output, "the result", [element_of(self.inputs[0])])


@irdl_op_definition
class ReshapeOp(Operator):
    """The same elements in row-major order under another shape, without moving them.

    The layout stays; unless it is ND, so do the last two axes. The result has at most one `?`.

        %y = ascend.reshape %x : (tensor<384x768xf16>) -> tensor<1x384x768xf16>
    """

    name = "ascend.reshape"
    IS_VIEW: ClassVar = True

    def verify_types(self) -> None:
        require(self.result is not None, "a buffer is reshaped with ascend.view")
        source = self.inputs[0]
        require_element(self.output, "the result", [element_of(source)])
        before, after = layout_of(source), layout_of(self.output)
        require(before == after, f"the layout must stay {before}, but the result is {after}")

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        kept = 0 if layout_of(self.output) == ND else 2
        source, written = inputs[0], shape_of(self.output)
        count, free = product(source[: len(source) - kept]), written[: len(written) - kept]
        static = product([size for size in free if size is not None])
        unknowns = free.count(None)
        require(unknowns <= 1, f"the result may have one `?` to infer, but it has {unknowns}")
        what = "matrices" if kept else "elements"
        if unknowns:
            require(static != 0, "a `?` cannot be inferred beside a size of 0")
            message = f"{{}} {what} do not divide by the result's static sizes, {static}"
            rules.require(equal(count % static, 0), message, count)
        else:
            rules.same(count, static, f"the operand has {{}} {what}, but the result has {{}}")
        inferred = (count // static if size is None else size for size in free)
        return (*inferred, *source[len(source) - kept :])


@irdl_op_definition
class AddOp(Operator):
    """The elementwise sum of two f16, bf16, f32 or i32 tensors of one shape and layout.

    Integers wrap around.

        %z = ascend.add %x, %y : (tensor<8x2048xf16>, tensor<8x2048xf16>) -> tensor<8x2048xf16>
    """

    name = "ascend.add"
    INPUTS: ClassVar = (2,)
    IS_ELEMENTWISE: ClassVar = True

    def verify_types(self) -> None:
        x, y = self.inputs
        element = require_element(x, "the first operand", (F16, BF16, F32, I32))
        for role, value in (("the second operand", y), ("the result", self.output)):
            require_element(value, role, [element])
            require(
                layout_of(value) == layout_of(x),
                f"{role} must have layout <{layout_of(x)}>, but it has <{layout_of(value)}>",
            )

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return rules.same_shape(inputs[0], inputs[1], "the first operand", "the second")


@irdl_op_definition
class NonzeroOp(Operator):
    """The coordinates of the elements that are not zero, in row-major order, as `numpy.argwhere`.

    The operand is ND. The result is i64, ui64 or ui32; its length depends on the data, so it can
    only be returned. On buffers, the second output is the result's nine words of shape_out, and
    `flag_bit` says where they mark a uint64 result.

        %i = ascend.nonzero %x : (tensor<32x64xf32>) -> tensor<?x2xi64>
    """

    name = "ascend.nonzero"
    OUTPUTS: ClassVar = (2,)

    flag_bit = opt_prop_def(IntegerAttr[I64])

    def verify_types(self) -> None:
        require_nd(self.inputs[0], "the operand")
        require_nd(self.output, "the result")
        require_element(self.output, "the result", (ELEMENTS[n] for n in ("i64", "ui64", "ui32")))
        if self.result is not None:
            require(shape_of(self.result)[:1] == (None,), "the result's first axis must be `?`")
        else:
            size = 8 * SHAPE_OUT_WORDS
            require(static_bytes(self.outputs[1]) == size, f"shape_out must have {size} bytes")
        bit = self.flag_bit
        require(bit is None or bit.value.data in SHAPE_OUT_FLAG_BITS, "flag_bit must be 31 or 28")

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return product(inputs[0]), len(inputs[0])

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        if parser.parse_optional_keyword("flag_bit") is None:
            return {}
        return {"flag_bit": IntegerAttr(parser.parse_integer(allow_negative=False), i64)}

    def print_clauses(self, printer: Printer) -> None:
        if self.flag_bit is not None:
            printer.print_string(f" flag_bit {self.flag_bit.value.data}")
