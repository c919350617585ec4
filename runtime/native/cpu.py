"""The target CPU, and the calls of LLVM that compile text to an object and load it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any, cast

import llvmlite.binding  # pyright: ignore[reportMissingTypeStubs]

llvm = cast(Any, llvmlite.binding)
_library_numbers = count()


@dataclass(frozen=True)
class Cpu:
    triple: str
    name: str = "generic"
    features: frozenset[str] = frozenset()
    """By LLVM's names, such as `avx2`."""
    lacking: frozenset[str] = frozenset()
    """Features that `name` may imply, but that are switched off."""

    @staticmethod
    @cache
    def host() -> Cpu:
        _initialize()
        try:
            features: Mapping[str, bool] = llvm.get_host_cpu_features()
        except RuntimeError:
            features = {}
        present = frozenset(name for name, is_present in features.items() if is_present)
        lacking = frozenset(features) - present
        return Cpu(llvm.get_process_triple(), llvm.get_host_cpu_name(), present, lacking)

    def limited_to(self, features: Iterable[str]) -> Cpu:
        """The architecture's baseline, plus those of `features` that this CPU has."""
        return Cpu(self.triple, features=self.features & frozenset(features))

    @property
    def vector_width(self) -> int:
        """In bits."""
        return 512 if "avx512bw" in self.features else 256 if "avx2" in self.features else 128

    @property
    def converts_f16(self) -> bool:
        return "f16c" in self.features or self.triple.startswith(("aarch64", "arm64"))

    def _machine(self) -> Any:
        _initialize()
        switches = [f"+{f}" for f in sorted(self.features)] + [
            f"-{f}" for f in sorted(self.lacking)
        ]
        return llvm.Target.from_triple(self.triple).create_target_machine(
            self.name, ",".join(switches), opt=2, reloc="pic", codemodel="small"
        )

    def _optimized(self, source: str, machine: Any) -> Any:
        module = llvm.parse_assembly(source, llvm.create_context())
        module.triple, module.data_layout = self.triple, str(machine.target_data)
        module.verify()
        # The loops arrive vectorised and blocked for registers. O1 takes four times as long as
        # these passes, and gives code that is no faster.
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_loop_rotate_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
        return module

    def object_code(self, source: str) -> bytes:
        machine = self._machine()
        return machine.emit_object(self._optimized(source, machine))

    def assembly(self, source: str) -> str:
        machine = self._machine()
        return machine.emit_assembly(self._optimized(source, machine))


@cache
def _initialize() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()


@cache
def _linker() -> Any:
    _initialize()
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


class Library:
    """An object, loaded for as long as this lives."""

    def __init__(self, code: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(code)
        for name in exports:
            builder.export_symbol(name)
        for name, address in imports.items():
            builder.import_symbol(name, address)
        self._tracker = builder.link(_linker(), f"ascend{next(_library_numbers)}")

    def address(self, name: str) -> int:
        return self._tracker[name]
