"""The ops and attributes of AscendNPU-IR 1.2 that an export uses. They print, but do not parse."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import ClassVar, cast

from xdsl.dialects.builtin import (
    I64,
    DenseArrayBase,
    IntegerAttr,
    MemRefType,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Data, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    result_def,
    var_operand_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer


class Keyword(Data[str]):
    """One case of an enumeration, as in `#hivm.address_space<ub>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class AddressSpace(Keyword):
    name = "hivm.address_space"


@irdl_attr_definition
class CoreType(Keyword):
    name = "hivm.func_core_type"


@irdl_attr_definition
class FunctionKind(Keyword):
    name = "hacc.function_kind"


@irdl_attr_definition
class DmaMode(Keyword):
    name = "hivm.dma_mode"


@irdl_attr_definition
class PreQuantMode(Keyword):
    name = "hivm.fixpipe_pre_quant_mode"


class Structured(IRDLOperation):
    """An op in destination-passing style, as linalg's are. It has a result if it writes a tensor.

    hivm.hir.vadd ins(%x, %y : ...) outs(%z : ...)
    """

    AXES: ClassVar[str] = "broadcast"
    """The keyword that is printed before `axes`."""

    inputs = var_operand_def()
    output = operand_def()
    result = opt_result_def(TensorType)
    axes = opt_prop_def(DenseArrayBase[I64])

    def __init__(
        self,
        output: SSAValue,
        *inputs: SSAValue,
        axes: Sequence[int] = (),
        attributes: Mapping[str, Attribute] | None = None,
    ) -> None:
        super().__init__(
            operands=[inputs, output],
            result_types=[[] if isinstance(output.type, MemRefType) else [output.type]],
            properties={"axes": DenseArrayBase.from_list(i64, axes) if axes else None},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        for keyword, values in (("ins", self.inputs), ("outs", [self.output])):
            printer.print_string(f" {keyword}")
            with printer.in_parens():
                printer.print_list(values, printer.print_ssa_value)
                printer.print_string(" : ")
                printer.print_list((value.type for value in values), printer.print_attribute)
        if self.axes is not None:
            printer.print_string(f" {self.AXES} = {list(self.axes.get_values())}")
        if self.result is not None:
            printer.print_string(f" -> {self.result.type}")


@irdl_op_definition
class LoadOp(Structured):
    """From GM to UB."""

    name = "hivm.hir.load"


@irdl_op_definition
class StoreOp(Structured):
    """From UB to GM."""

    name = "hivm.hir.store"


@irdl_op_definition
class CopyOp(Structured):
    """Within UB."""

    name = "hivm.hir.copy"


@irdl_op_definition
class TransposeOp(Structured):
    name = "hivm.hir.vtranspose"
    AXES: ClassVar = "permutation"


@irdl_op_definition
class BroadcastOp(Structured):
    """Repeat a scalar, or a buffer along its axes of size 1."""

    name = "hivm.hir.vbrc"
    AXES: ClassVar = "broadcast_dims"


@cache
def elementwise_op(name: str) -> type[Structured]:
    """Such as `vadd`. The default rounding of `vcast`, `rint`, is to nearest even."""
    definition = type(name, (Structured,), {"name": f"hivm.hir.{name}"})
    return irdl_op_definition(cast(type[Structured], definition))


@irdl_op_definition
class Nd2NzOp(Structured):
    """From a row-major matrix in GM to fractals in L1."""

    name = "hivm.hir.nd2nz"


@irdl_op_definition
class MmadL1Op(Structured):
    """A product of tiles in L1, which it takes through L0A and L0B by itself.

    The inputs are A, B, whether to clear the accumulator first, and the real M, K and N.
    """

    name = "hivm.hir.mmadL1"


@irdl_op_definition
class FixpipeOp(Structured):
    """From L0C to a row-major matrix in GM."""

    name = "hivm.hir.fixpipe"


class GridQuery(IRDLOperation):
    result = result_def(i64)

    def __init__(self) -> None:
        super().__init__(result_types=[i64])

    def print(self, printer: Printer) -> None:
        printer.print_string(" -> i64")


@irdl_op_definition
class BlockIdxOp(GridQuery):
    name = "hivm.hir.get_block_idx"


@irdl_op_definition
class BlockNumOp(GridQuery):
    name = "hivm.hir.get_block_num"


class _OnBuffer(IRDLOperation):
    KEYWORDS: ClassVar[str] = ""

    buffer = operand_def(MemRefType)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.buffer)
        printer.print_string(self.KEYWORDS)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {self.buffer.type}")


@irdl_op_definition
class MultiBufferOp(_OnBuffer):
    """Ask HIVM to multi-buffer an allocation in a loop: iterations take its copies in turn."""

    name = "annotation.mark"

    def __init__(self, buffer: SSAValue, copies: int) -> None:
        attributes = {"hivm.multi_buffer": IntegerAttr(copies, i32)}
        super().__init__(operands=[buffer], attributes=attributes)


@irdl_op_definition
class ToTensorOp(_OnBuffer):
    """`to_tensor` in the syntax of MLIR 19, which AscendNPU-IR uses. xDSL's is newer."""

    name = "bufferization.to_tensor"
    KEYWORDS: ClassVar = " restrict writable"

    result = result_def(TensorType)

    def __init__(self, buffer: SSAValue) -> None:
        type = cast(MemRefType, buffer.type)
        tensor = TensorType(type.element_type, type.get_shape())
        super().__init__(operands=[buffer], result_types=[tensor])
