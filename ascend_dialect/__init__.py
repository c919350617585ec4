"""Compile, run, check and time Huawei Ascend NPU kernels on any CPU."""

from ascend_dialect.errors import (
    AscendError,
    CompileError,
    InputError,
    KernelError,
    KernelFaultsError,
)
from ascend_dialect.hardware.abi import (
    TilingField,
    TilingStruct,
    decode_shape_out,
    encode_shape_out,
)
from ascend_dialect.hardware.chips import Chip, get_chip
from ascend_dialect.hardware.transposes import transpose_scratch_range, transpose_tiling
from ascend_dialect.reader.modules import verify
from ascend_dialect.reader.parsing import load, parse

__all__ = [
    "AscendError",
    "Chip",
    "CompileError",
    "InputError",
    "KernelError",
    "KernelFaultsError",
    "TilingField",
    "TilingStruct",
    "decode_shape_out",
    "encode_shape_out",
    "get_chip",
    "load",
    "parse",
    "transpose_scratch_range",
    "transpose_tiling",
    "verify",
]
