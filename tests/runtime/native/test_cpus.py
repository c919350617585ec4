"""Code for other CPUs than the host, and the paths that only large buffers take."""

import re
import struct

import numpy as np
import pytest

from ascend_dialect import InputError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import NativeEngine
from ascend_dialect.runtime.native import Cpu
from ascend_dialect.runtime.native.thread_pool import runtime_source
from support import cases
from support.loops import CPUS

NARROW = [name for name in CPUS if name != "host"]
AARCH64, EM_AARCH64 = "aarch64-unknown-linux-gnu", 183


def assembly(case, cpu):
    engine = NativeEngine(
        lower(parse(case.source), vector_width=cpu.vector_width), check_bounds=False
    )
    return cpu.assembly(engine.translate("f", cpu).source)


@pytest.mark.parametrize("cpu", NARROW)
@pytest.mark.parametrize(
    "case",
    [
        cases.matmul(37, 50, 70, "bf16", b="DN"),
        cases.quant_matmul(33, 40, 65, b="ND"),
        cases.transpose("ND2ND_ONLY", [45, 70]),
    ],
    ids=["bf16", "quantised", "transpose"],
)
def test_narrower_cpus(case, cpu):
    """The code is linked against nothing, so a call of a library function would not load."""
    case.assert_gives(NativeEngine(parse(case.source), cpu=CPUS[cpu]).call("f", *case.arguments))


def test_announcing_the_next_slice_stays_in_bounds():
    case = cases.matmul(700, 300, 1801)
    module = lower(parse(case.source), cores=2, vector_width=Cpu.host().vector_width)
    assert "call @ascend_has_time" in str(module)
    case.assert_gives(NativeEngine(module).call("f", *case.arguments))


def test_an_f16_product_has_the_same_bits_on_every_cpu():
    case = cases.matmul(37, 50, 170)
    engines = [NativeEngine(parse(case.source), cpu=cpu) for cpu in CPUS.values()]
    results = [engine.call("f", *case.arguments) for engine in engines]
    case.assert_gives(results[0])
    assert len({result.tobytes() for result in results}) == 1


@pytest.mark.parametrize(
    ("features", "element", "wanted", "unwanted"),
    [
        ([], "f16", "mulps", r"[yz]mm|cvtph|fmadd"),
        (["avx2", "fma", "f16c"], "f16", r"vfmadd\w+ps.*ymm", "zmm"),
        (["avx2", "avxvnni"], "i8", r"vpdpbusd.*ymm", "zmm"),
        (["avx512bw", "avx512vnni"], "i8", r"vpdpbusd.*zmm", "vpmulld"),
    ],
)
def test_x86_code_keeps_to_its_features(features, element, wanted, unwanted):
    cpu = Cpu("x86_64-unknown-linux-gnu", features=frozenset(features))
    text = assembly(cases.matmul(16, 32, 32, element), cpu)
    assert re.search(wanted, text)
    assert not re.search(unwanted, text)


@pytest.mark.parametrize(("element", "instruction"), [("f16", "fmla"), ("i8", "usdot")])
def test_aarch64_code_can_be_emitted(element, instruction):
    cpu = Cpu(AARCH64, features=frozenset(["neon", "i8mm"]))
    text = assembly(cases.matmul(16, 32, 32, element), cpu)
    assert instruction in text
    assert not re.search(r"\bbl\s+(?!f\d|ascend_)", text)


def test_an_aarch64_object_can_be_emitted():
    cpu = Cpu(AARCH64)
    engine = NativeEngine(lower(parse(cases.gather(10**6, 0, 9).source), vector_width=128))
    for source in (engine.translate("f", cpu).source, runtime_source()):
        code = cpu.object_code(source)
        assert code.startswith(b"\x7fELF") and struct.unpack_from("<H", code, 18) == (EM_AARCH64,)


@pytest.mark.parametrize("cpu", [Cpu(AARCH64 + "-other"), Cpu(Cpu.host().triple, "sapphirerapids")])
def test_code_that_this_cpu_might_not_run_is_refused(cpu):
    with pytest.raises(InputError, match="cpu must be"):
        NativeEngine(parse(cases.add([4]).source), cpu=cpu)


@pytest.mark.parametrize(
    ("make", "chip"),
    [
        (lambda: cases.gather(17000, 128, 17001, "i32"), "910B1"),
        (lambda: cases.gather(4000, 577, 4001, "i32", dynamic=(0, 1, 2)), "910B1"),
        (lambda: cases.gather(17000, 128, 17001, "i32", dynamic=(0, 2)), "950"),
        (lambda: cases.transpose("NZ2ND_0213", [3, 10, 1100, 128], "i16"), "910B1"),
    ],
    ids=["gather", "ragged gather", "simt", "transpose"],
)
def test_streamed_results_at_any_alignment(make, chip):
    case = make()
    module = lower(parse(case.source), chip=chip, vector_width=Cpu.host().vector_width)
    assert "nontemporal" in str(module) and "call @ascend_will_read" in str(module)
    engine, want = NativeEngine(module), case.expected
    for shift in (0, 1):
        memory = np.zeros(want.size + 1, want.dtype)
        out = memory[shift:][: want.size].reshape(want.shape)
        assert np.array_equal(engine.call("f", *case.arguments, out=out), want)
        assert memory[shift - 1] == 0
