"""One file with a module's kernels, their tiling, and a `main`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ascend_dialect.interface.contract import kernels_of
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.lowering.ascendc.cpp import Names, Source, camel_case
from ascend_dialect.lowering.ascendc.driver import Driver
from ascend_dialect.lowering.ascendc.helpers import DEVICE, HOST, Helpers
from ascend_dialect.lowering.ascendc.host import SUPPORT, HostWriter, write_tiling
from ascend_dialect.lowering.ascendc.kernels import Kernel, KernelWriter
from ascend_dialect.lowering.ascendc.tiling import Member, define_structs
from ascend_dialect.ops.module_attrs import chip_of

_HOST_HEADERS = ("cstdio", "cstdlib", "sys/stat.h")


def distinct_names(names: Sequence[str]) -> list[str]:
    """Identifiers that differ in CamelCase too, where `a_1` and `a1` would not."""
    result: list[str] = []
    scope = Names()
    for name in names:
        while camel_case(fresh := scope.fresh(name)) in map(camel_case, result):
            continue
        result.append(fresh)
    return result


def write_program(module: ModuleOp, hosts: Sequence[FuncOp]) -> str:
    """`main` runs the first of `hosts`."""
    functions = kernels_of(module)
    names = distinct_names([function.sym_name.data for function in functions])
    kernels = {f.sym_name.data: Kernel(f, name) for f, name in zip(functions, names)}
    has_simt = [kernel.is_simt for kernel in kernels.values()]
    is_pure_simt = bool(has_simt) and all(has_simt)

    device, device_helpers = Source(), Helpers(DEVICE)
    for kernel in kernels.values():
        if kernel.contract.tiling_data.fields:
            define_structs(
                kernel.struct_name, kernel.contract.tiling_data, partial(_struct, device)
            )
        KernelWriter(kernel, device, device_helpers, set(names)).write_direct(is_pure_simt)

    out, chip = Source(), chip_of(module)
    flags = f"--npu-arch=dav-{chip.family.npu_arch}{' --enable-simt' if is_pure_simt else ''}"
    out.banner(chip)
    out.comment(f"Build it as a .asc file: bisheng FILE.asc {flags}")
    if hosts:
        out.comment(
            f"The program runs {hosts[0].sym_name.data} on input/*.bin, and writes output/*.bin."
        )
    out.blank()
    for header in ("cstdint", *(_HOST_HEADERS if hosts else ())):
        out.line(f"#include <{header}>")
    out.blank()
    vendor = {
        "acl/acl.h": bool(hosts),
        "kernel_operator.h": not is_pure_simt,
        "simt_api/asc_simt.h": any(has_simt) and not is_pure_simt,
    }
    for header in filter(vendor.get, vendor):
        out.line(f'#include "{header}"')
    out.blank()
    device_helpers.define(out)
    out.extend(device)
    if hosts:
        _write_host(out, module, kernels, hosts, is_pure_simt)
    return str(out)


def _struct(out: Source, name: str, members: Sequence[Member]) -> None:
    """CANN aligns every tiling struct to 8 bytes, nested or not."""
    with out.block(f"struct alignas(8) {name}", "};"):
        for type, member, field in members:
            out.line(f"{type} {member}{f'[{field.count}]' if field.count else ''};")
    out.blank()


def _write_host(
    out: Source,
    module: ModuleOp,
    kernels: dict[str, Kernel],
    hosts: Sequence[FuncOp],
    is_pure_simt: bool,
) -> None:
    body, helpers, functions = Source(), Helpers(HOST), functions_of(module)
    for kernel in kernels.values():
        if (tiling := functions.get(kernel.contract.tiling_function or "")) is not None:
            write_tiling(kernel, tiling, body, helpers)
    names = distinct_names([host.sym_name.data for host in hosts])
    launchers = [f"Launch{camel_case(name)}" for name in names]
    for host, launcher in zip(hosts, launchers):
        HostWriter(host, kernels, body, helpers, is_pure_simt).write(launcher)
    Driver(hosts[0], launchers[0], body, helpers).write()

    out.line("namespace host {")
    out.lines.append("")
    out.verbatim(SUPPORT)
    out.blank()
    helpers.define(out)
    out.extend(body)
    out.line("}  // namespace host")
    out.blank()
    with out.function("int main(int argc, char *argv[])"):
        out.line("return host::Run(argc, argv);")
