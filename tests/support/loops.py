"""Functions written at the loops stage, and the CPUs to compile them for."""

import platform
import re

from ascend_dialect import parse
from ascend_dialect.runtime.native import Cpu

_AVX2 = ["sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "fma", "f16c"]
CPUS = {"host": Cpu.host(), "baseline": Cpu.host().limited_to([])}
if platform.machine() in ("x86_64", "AMD64"):
    CPUS["avx2"] = Cpu.host().limited_to(_AVX2)


def loops_source(inputs, results, body, others=""):
    """`@f`, whose body starts on line 2. Each of `inputs` and `results` maps a name to `64xf32`
    or the like, and is a memref of that type. `%c7` is the index 7."""

    def specs(tensors):
        sized = ((name, *type.split("x")) for name, type in tensors.items())
        return ", ".join(f'{{name = "{n}", type = "{t}", shape = ["{s}"]}}' for n, s, t in sized)

    arguments = "".join(f"%{name}: memref<{type}>, " for name, type in (inputs | results).items())
    signature = f'inputs = [{specs(inputs)}], results = [{specs(results)}], workspace = "0"'
    numbers = sorted({int(n) for n in re.findall(r"%c(\d+)\b", body)})
    constants = " ".join(f"%c{n} = arith.constant {n} : index" for n in numbers)
    return (
        f"func.func @f({arguments}%workspace: memref<?xi8>) attributes {{ascend.lowered, "
        f"ascend.signature = {{{signature}, kernels = []}}}} {{ {constants}\n"
        f"{body.strip()}\nreturn }}\n{others}"
    )


def loops_module(inputs, results, body, others=""):
    return parse(loops_source(inputs, results, body, others))
