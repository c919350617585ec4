"""What a host must do to call the exported kernels, as a builtin attribute."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, SSAValue

from ascend_dialect.builder.tracer import SizeTracer
from ascend_dialect.core.index import Index, substitute, variables_of
from ascend_dialect.interface.contract import Contract, LaunchValues
from ascend_dialect.interface.functions import argument_names, functions_of
from ascend_dialect.interface.records import size_symbol, to_attribute
from ascend_dialect.interface.signature import SIGNATURE, Signature
from ascend_dialect.lowering.hivm.kernels import entry_names
from ascend_dialect.lowering.hivm.refusal import refuse
from ascend_dialect.ops.structure.host import UploadOp
from ascend_dialect.ops.structure.launch import LaunchOp

HOSTS = "ascend.hosts"


def describe_hosts(module: ModuleOp) -> Attribute:
    """For each host, by name: its buffers, its workspace bytes, and its launches in order.

    Numbers are expressions in `s0`, `s1` and so on: the `?` sizes of its inputs, in order.
    """
    functions = functions_of(module)
    return to_attribute(
        {
            name: _Host(function, functions).describe()
            for name, function in functions.items()
            if SIGNATURE in function.attributes
        }
    )


def trace_sizes(tracer: SizeTracer, function: FuncOp) -> None:
    """Trace all of a function's arithmetic, in order, so that no chain is too long to follow."""
    for op in function.walk():
        for result in op.results:
            tracer.trace(result)


class _Host:
    def __init__(self, host: FuncOp, functions: dict[str, FuncOp]) -> None:
        self.host, self.functions, self.tracer = host, functions, SizeTracer()
        self.signature = Signature.recorded(host)
        trace_sizes(self.tracer, host)
        count = len(host.args) - len(self.signature.symbols)
        self.buffers = dict[SSAValue, str](zip(host.args[:count], argument_names(host)))
        self.symbols = {size: size_symbol(number) for number, size in enumerate(host.args[count:])}

    def describe(self) -> dict[str, object]:
        for op in self.host.walk():
            if isinstance(op, UploadOp):
                refuse(op, "a constant tensor", "take it as an argument")
        return {
            "buffers": list(self.buffers.values()),
            "workspace": self.signature.workspace_bytes,
            "launches": [self._launch(op) for op in self.host.walk() if isinstance(op, LaunchOp)],
        }

    def _launch(self, op: LaunchOp) -> dict[str, object]:
        if op.parent_op() is not self.host:
            refuse(op, "a launch in a loop or a branch")
        kernel, trace = self.functions[op.kernel_name], self.tracer.trace
        tiling = self.functions[Contract.recorded(kernel).tiling_function or ""]
        trace_sizes(self.tracer, tiling)
        sizes = dict(zip(tiling.args, map(trace, op.sizes)))
        end = tiling.body.blocks[-1].last_op
        assert end is not None
        values = LaunchValues.of(
            self._in_symbols(op, substitute(trace(value), sizes)) for value in end.operands
        )
        names = entry_names(kernel)
        entries: dict[str, object] = {"kernel": kernel.sym_name.data}
        if len(names) > 1:
            entries["key"] = values.key
        arguments: list[str] = []
        for place in map(self.tracer.place, op.buffers):
            name = self.buffers[place.root]
            offset = self._in_symbols(op, place.byte_offset)
            arguments.append(name if offset == 0 else f"{name} + {offset}")
        return entries | {"blocks": values.blocks, "arguments": arguments, "tiling": values.fields}

    def _in_symbols(self, op: LaunchOp, x: Index) -> Index:
        if not set(variables_of(x)) <= set(self.symbols):
            refuse(op, "a launch whose grid or tiling is not plain arithmetic on the host's sizes")
        return substitute(x, self.symbols)
