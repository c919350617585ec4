"""Host functions that tile and launch kernels directly, with `<<<...>>>`."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascend_dialect.interface.functions import argument_names
from ascend_dialect.interface.roles import Role
from ascend_dialect.interface.signature import Signature
from ascend_dialect.lowering.ascendc.analysis import Liveness
from ascend_dialect.lowering.ascendc.body import BodyWriter
from ascend_dialect.lowering.ascendc.buffers import type_of
from ascend_dialect.lowering.ascendc.cpp import Code, Names, Source, camel_case, plus
from ascend_dialect.lowering.ascendc.helpers import Helpers
from ascend_dialect.lowering.ascendc.kernels import Kernel
from ascend_dialect.lowering.ascendc.tiling import compute_tiling, field_paths
from ascend_dialect.ops.structure.buffers import ViewOp
from ascend_dialect.ops.structure.host import UploadOp
from ascend_dialect.ops.structure.launch import HostCheck, LaunchOp

_BYTES_IN_A_LINE = 16

SUPPORT = """
#define CHECK_ACL(call) Require((call) == ACL_SUCCESS, "%s failed", #call)

template <typename... Values>
static void Require(bool condition, const char *complaint, Values... values)
{
    if (!condition) {
        std::fprintf(stderr, complaint, values...);
        std::fputc('\\n', stderr);
        std::exit(1);
    }
}

// Memory on the device, which starts as a copy of `bytes` if they are given.
class DeviceBuffer {
public:
    explicit DeviceBuffer(size_t size, const void *bytes = nullptr) : size(size)
    {
        void *address = nullptr;
        CHECK_ACL(aclrtMalloc(&address, size > 0 ? size : 1, ACL_MEM_MALLOC_HUGE_FIRST));
        data = static_cast<uint8_t *>(address);
        if (bytes != nullptr && size > 0) {
            CHECK_ACL(aclrtMemcpy(data, size, bytes, size, ACL_MEMCPY_HOST_TO_DEVICE));
        }
    }
    DeviceBuffer(const DeviceBuffer &) = delete;
    ~DeviceBuffer() { aclrtFree(data); }

    uint8_t *data = nullptr;
    const size_t size;
};

struct Grid {
    uint32_t blocks;
    uint32_t threads;
    uint64_t key;
};
"""


def tiling_name(kernel: Kernel) -> str:
    return f"Tile{camel_case(kernel.name)}"


def write_tiling(kernel: Kernel, function: FuncOp, out: Source, helpers: Helpers) -> None:
    names = Names(["tiling"])
    sizes = list(map(names.fresh, argument_names(function)))
    parameters = [f"int64_t {size}" for size in sizes]
    paths = field_paths(kernel.contract.tiling_data).values()
    if paths:
        parameters.append(f"{kernel.struct_name} &tiling")
    with out.function(f"Grid {tiling_name(kernel)}({', '.join(parameters)})"):
        values = compute_tiling(function, sizes, out, names, helpers)
        for path, value in zip(paths, values.fields):
            out.line(f"tiling.{path} = {value};")
        out.line("Grid grid{};")
        for name, value in zip(
            ("blocks", "threads", "key"), (values.blocks, values.threads, values.key)
        ):
            if value.text != "0":
                out.line(f"grid.{name} = {value};")
        out.line("return grid;")


class HostWriter(BodyWriter):
    """A host's buffers are addresses on the device."""

    def __init__(
        self,
        host: FuncOp,
        kernels: Mapping[str, Kernel],
        out: Source,
        helpers: Helpers,
        is_pure_simt: bool,
    ) -> None:
        # Indices are on the device by now, so `main` checks them as it reads them.
        live = Liveness(host, lambda op: not isinstance(op, HostCheck))
        names = Names(["stream", *(kernel.name for kernel in kernels.values())])
        super().__init__(host, live, out, names, helpers)
        self.kernels, self.is_pure_simt = kernels, is_pure_simt

    def write(self, name: str) -> None:
        host = self.function
        names = list(map(self.names.fresh, argument_names(host)))
        buffers = len(names) - len(Signature.recorded(host).symbols)
        self.codes.update(zip(host.args, map(Code, names)))
        parameters = [
            f"uint8_t *{x}" if n < buffers else f"int64_t {x}" for n, x in enumerate(names)
        ]
        with self.out.function(f"void {name}({', '.join(['aclrtStream stream', *parameters])})"):
            self.write_block(host.body.block)

    def write_op(self, op: Operation) -> None:
        if isinstance(op, ViewOp):
            self._view(op)
        elif isinstance(op, LaunchOp):
            self._launch(op, self.kernels[op.kernel_name])
        elif isinstance(op, UploadOp):
            self._upload(op)
        else:
            super().write_op(op)

    def _upload(self, op: UploadOp) -> None:
        if not (data := op.data):
            return
        name = self.names.fresh(f"{op.buffer.name_hint or 'constant'}_bytes")
        self.out.line(f"static const uint8_t {name}[] = {{")
        for start in range(0, len(data), _BYTES_IN_A_LINE):
            line = data[start : start + _BYTES_IN_A_LINE]
            self.out.line("    " + " ".join(f"0x{byte:02x}," for byte in line))
        self.out.line("};")
        arguments = f"{self.code(op.buffer)}, {len(data)}, {name}, {len(data)}"
        self.out.line(f"CHECK_ACL(aclrtMemcpy({arguments}, ACL_MEMCPY_HOST_TO_DEVICE));")

    def _view(self, op: ViewOp) -> None:
        source = self.code(op.buffers[0])
        address = plus(source, self.code(op.byte_offset))
        if address != source:
            name = self.names.fresh(op.result.name_hint or "view")
            self.out.line(f"uint8_t *{name} = {address};")
            address = Code(name)
        self.codes[op.result] = address

    def _launch(self, op: LaunchOp, kernel: Kernel) -> None:
        out, contract, fresh = self.out, kernel.contract, self.names.fresh
        paths, inputs = field_paths(contract.tiling_data).values(), list(map(self.code, op.sizes))
        grid, tiling, tiling_address = fresh("grid"), fresh("tiling_data"), "nullptr"
        out.blank()
        if paths:
            out.line(f"{kernel.struct_name} {tiling}{{}};")
            inputs.append(Code(tiling))
        out.line(f"const Grid {grid} = {tiling_name(kernel)}({', '.join(map(str, inputs))});")
        if paths and kernel.positions(Role.TILING):
            on_device = fresh("tiling_gm")
            out.line(f"const DeviceBuffer {on_device}(sizeof {tiling}, &{tiling});")
            tiling_address = f"{on_device}.data"
        buffers = [self.code(buffer).text for buffer in op.buffers]
        scalars = (f"{tiling}.{path}" for path in paths)
        arguments = contract.launch_arguments(op, buffers, scalars, lambda: tiling_address)
        configuration, has_work = f"{grid}.blocks, nullptr, stream", [f"{grid}.blocks > 0"]
        if kernel.is_simt:
            has_work.append(f"{grid}.threads > 0")
            if self.is_pure_simt:
                configuration = f"{grid}.blocks, {grid}.threads, 0, stream"
                for n in kernel.positions(Role.INPUT, Role.OUTPUT, Role.SHAPE_OUT, Role.WORKSPACE):
                    type = type_of(kernel.function.args[n])
                    arguments[n] = f"reinterpret_cast<{type} *>({arguments[n]})"
            else:
                arguments.append(f"{grid}.threads")
        for key in contract.keys if kernel.has_keys else [None]:
            conditions = has_work if key is None else [*has_work, f"{grid}.key == {key}"]
            function = kernel.name if key is None else f"{kernel.name}<{key}>"
            with out.block(f"if ({' && '.join(conditions)})"):
                out.line(f"{function}<<<{configuration}>>>({', '.join(arguments)});")
        out.line("CHECK_ACL(aclrtSynchronizeStream(stream));")
