"""A kernel's function, and the two ways in which it is called."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ascend_dialect.hardware.chips import CoreKind
from ascend_dialect.interface.contract import Contract, KernelKind, kind_of
from ascend_dialect.interface.roles import Role
from ascend_dialect.lowering.ascendc.buffers import describe, type_of
from ascend_dialect.lowering.ascendc.cpp import Code, Names, Source, camel_case, cast
from ascend_dialect.lowering.ascendc.helpers import THREAD, Helpers
from ascend_dialect.lowering.ascendc.statements import KernelBody, Tiling
from ascend_dialect.lowering.ascendc.tiling import field_paths
from ascend_dialect.ops.instructions.sync import CrossCoreOp
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.structure.launch import GetTilingDataOp, TilingKeyIsOp

_LAUNCH_TYPES = {
    (1, 0, False): ("__cube__", "KERNEL_TYPE_AIC_ONLY"),
    (0, 1, False): ("__vector__", "KERNEL_TYPE_AIV_ONLY"),
    (1, 0, True): ("__mix__(1, 0)", "KERNEL_TYPE_MIX_AIC_1_0"),
    (0, 1, True): ("__mix__(0, 1)", "KERNEL_TYPE_MIX_AIV_1_0"),
    (1, 2, True): ("__mix__(1, 2)", "KERNEL_TYPE_MIX_AIC_1_2"),
}
"""By cube cores and vector cores to a block, and whether cores signal each other."""
_ABI_ORDER = (Role.INPUT, Role.OUTPUT, Role.SHAPE_OUT, Role.WORKSPACE, Role.TILING)


@dataclass(frozen=True)
class Kernel:
    function: FuncOp
    name: str
    """In C++."""

    @cached_property
    def contract(self) -> Contract:
        return Contract.recorded(self.function)

    @property
    def is_simt(self) -> bool:
        return kind_of(self.function) is KernelKind.SIMT

    @cached_property
    def has_keys(self) -> bool:
        return any(isinstance(op, TilingKeyIsOp) for op in self.function.walk())

    @property
    def struct_name(self) -> str:
        return f"{camel_case(self.name)}TilingData"

    def launch_type(self) -> tuple[str, str]:
        """Its qualifier in a direct launch, and its task type in an operator."""
        kind = kind_of(self.function)
        if kind is KernelKind.MIX:
            return _LAUNCH_TYPES[1, 2, True]
        signals = any(isinstance(op, CrossCoreOp) for op in self.function.walk())
        is_cube = kind is KernelKind.CUBE
        return _LAUNCH_TYPES[int(is_cube), int(not is_cube), signals]

    def positions(self, *roles: Role) -> list[int]:
        """Of the arguments with these roles, in the roles' order."""
        arguments = list(enumerate(self.contract.arguments))
        return [n for role in roles for n, argument in arguments if argument.role is role]


class KernelWriter:
    def __init__(self, kernel: Kernel, out: Source, helpers: Helpers, file_names: set[str]) -> None:
        """`file_names` are those of the file's functions."""
        self.kernel, self.function, self.out, self.helpers = kernel, kernel.function, out, helpers
        self.file_names = file_names
        self.names, self.arguments = Names(file_names), kernel.contract.arguments
        self.parameters = [self.names.fresh(argument.name) for argument in self.arguments]

    def write_direct(self, is_pure_simt: bool) -> None:
        """For `<<<...>>>`, which has no tiling key: that becomes a template's argument."""
        kernel, out, data = self.kernel, self.out, self.names.fresh("tiling_data")
        fields = {
            path: f"{data}->{x}" for path, x in field_paths(kernel.contract.tiling_data).items()
        }
        tiling = Tiling(fields, lambda key: f"TILING_KEY == {key}")
        if kernel.is_simt:
            return self._write_simt(tiling, is_pure_simt)
        self._write_heading()
        parameters = ", ".join(f"GM_ADDR {name}" for name in self.parameters)
        with out.function(f"__global__ {kernel.launch_type()[0]} void {kernel.name}({parameters})"):
            if any(isinstance(op, GetTilingDataOp) for op in self.function.walk()):
                address = self.parameters[kernel.positions(Role.TILING)[0]]
                pointer = f"reinterpret_cast<__gm__ {kernel.struct_name} *>({address})"
                out.line(f"const auto *{data} = {pointer};")
            self._write_cores(tiling, self.parameters)

    def write_operator(self, fields: dict[str, str], threads: str) -> None:
        """For the CANN framework. `fields` and `threads` name members of the tiling data."""
        kernel, out, data = self.kernel, self.out, self.names.fresh("tiling_data")
        tiling = Tiling(
            {path: f"{data}.{x}" for path, x in fields.items()}, "TILING_KEY_IS({})".format
        )
        if kernel.is_simt:
            self._write_thread_function(tiling)
        else:
            self._write_heading(is_template=False)
        ordered = [self.parameters[n] for n in kernel.positions(*_ABI_ORDER[:3])]
        for role in (Role.WORKSPACE, Role.TILING):
            given = kernel.positions(role)
            ordered.append(self.parameters[given[0]] if given else self.names.fresh(role.value))
        parameters = ", ".join(f"GM_ADDR {name}" for name in ordered)
        with out.function(f'extern "C" __global__ __aicore__ void {kernel.name}({parameters})'):
            out.line(f"KERNEL_TASK_TYPE_DEFAULT({kernel.launch_type()[1]});")
            out.line(f"GET_TILING_DATA({data}, {ordered[-1]});")
            addresses = list(self.parameters)
            for position in kernel.positions(Role.WORKSPACE):
                if self.function.args[position].first_use is not None:
                    addresses[position] = own = self.names.fresh("user_workspace")
                    out.line(f"GM_ADDR {own} = AscendC::GetUserWorkspace({ordered[-2]});")
            if kernel.is_simt:
                scalars = dict(zip(kernel.positions(Role.SCALAR), tiling.fields.values()))
                passed = [scalars.get(n, address) for n, address in enumerate(addresses)]
                self._start_threads(f"{data}.{threads}", passed)
            else:
                self._write_cores(tiling, addresses)

    def _write_heading(self, is_template: bool = True) -> None:
        for value, name, argument in zip(self.function.args, self.parameters, self.arguments):
            if argument.role in _ABI_ORDER[:3]:
                role = argument.role.value.replace("shape_out", "the results' shapes")
                self.out.comment(f"{name}: {role}, {describe(value)}")
        if is_template and self.kernel.has_keys:
            self.out.line("template <uint64_t TILING_KEY>")

    def _write_cores(self, tiling: Tiling, addresses: list[str]) -> None:
        """Tensors at fixed addresses use no TPipe, so the kernel does what that would."""
        kind, out = kind_of(self.function), self.out
        out.line("AscendC::InitSocState();")
        if kind is KernelKind.MIX:
            for core, macro in ((CoreKind.CUBE, "AIC"), (CoreKind.VECTOR, "AIV")):
                with out.block(f"if ASCEND_IS_{macro}"), self.names.scope():
                    self._write_body(core, tiling, addresses)
        else:
            self._write_body(CoreKind(kind.value), tiling, addresses)
        out.line("AscendC::PipeBarrier<PIPE_ALL>();")

    def _write_body(
        self, core: CoreKind, tiling: Tiling, addresses: list[str], pointer_space: str | None = None
    ) -> None:
        function = self.function
        body = KernelBody(function, core, self.out, self.names, self.helpers, tiling, pointer_space)
        for value, argument, address in zip(function.args, self.arguments, addresses):
            if argument.role is Role.SCALAR:
                body.codes[value] = cast("int64_t", Code(address))
            else:
                body.buffers.argument(value, argument.name, Code(address))
        body.write_block(function.body.block)

    def _thread_parameters(self, space: str) -> str:
        def declared(value: SSAValue, name: str, role: Role) -> str:
            return f"uint32_t {name}" if role is Role.SCALAR else f"{space}{type_of(value)} *{name}"

        roles = (argument.role for argument in self.arguments)
        return ", ".join(map(declared, self.function.args, self.parameters, roles))

    @property
    def _launch_bounds(self) -> str:
        return f"__launch_bounds__({chip_of(self.function).family.max_threads})"

    def _write_simt(self, tiling: Tiling, is_pure: bool) -> None:
        """Beside other kinds of kernel, SIMT is not pure: a vector core starts the threads."""
        kernel, out = self.kernel, self.out
        if is_pure:
            self._write_heading()
            head = f"__global__ {self._launch_bounds} void {kernel.name}"
            with out.function(f"{head}({self._thread_parameters('')})"):
                return self._write_body(CoreKind.VECTOR, tiling, self.parameters, "")
        self._write_thread_function(tiling)
        threads = self.names.fresh("threads")
        types = ("uint32_t" if x.role is Role.SCALAR else "GM_ADDR" for x in self.arguments)
        parameters = [*map("{} {}".format, types, self.parameters), f"uint32_t {threads}"]
        with out.function(f"__global__ __vector__ void {kernel.name}({', '.join(parameters)})"):
            self._start_threads(threads, self.parameters)

    @property
    def _thread_function(self) -> str:
        return f"{camel_case(self.kernel.name)}Threads::Run"

    def _write_thread_function(self, tiling: Tiling) -> None:
        """In a namespace, because a thread cannot call the helpers of a core."""
        namespace, _, name = self._thread_function.partition("::")
        thread = KernelWriter(self.kernel, Source(), Helpers(THREAD), self.file_names)
        thread._write_heading(is_template=False)
        head = f"__simt_vf__ {self._launch_bounds} inline void {name}"
        with thread.out.function(f"{head}({self._thread_parameters('__gm__ ')})"):
            thread._write_body(CoreKind.VECTOR, tiling, self.parameters, "__gm__ ")
        self.out.line(f"namespace {namespace} {{")
        thread.helpers.define(self.out)
        self.out.extend(thread.out)
        self.out.line(f"}}  // namespace {namespace}")
        self.out.blank()

    def _start_threads(self, threads: str, passed: list[str]) -> None:
        arguments = [
            x
            if argument.role is Role.SCALAR
            else f"reinterpret_cast<__gm__ {type_of(value)} *>({x})"
            for value, argument, x in zip(self.function.args, self.arguments, passed)
        ]
        function = f"asc_vf_call<{self._thread_function}>"
        self.out.line(f"{function}({', '.join([f'dim3({threads})', *arguments])});")
