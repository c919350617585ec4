"""Compile, run, check and time Huawei Ascend NPU kernels on any CPU."""

from ascend_dialect.abi import TilingField, TilingStruct, decode_shape_out, encode_shape_out
from ascend_dialect.chips import Chip, get_chip
from ascend_dialect.errors import AscendError, CompileError, InputError, KernelError
from ascend_dialect.parsing import load, parse
from ascend_dialect.transposes import transpose_scratch_range, transpose_tiling

__all__ = [
    "AscendError",
    "Chip",
    "CompileError",
    "InputError",
    "KernelError",
    "TilingField",
    "TilingStruct",
    "decode_shape_out",
    "encode_shape_out",
    "get_chip",
    "load",
    "parse",
    "transpose_scratch_range",
    "transpose_tiling",
]
