"""The scalar unit's cache: what needs a clean, and what two cores may share."""

import numpy as np
import pytest

from ascend_dialect import CompileError, KernelError
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from support.kernels import kernel
from support.vector_reference import random_bits

X, Y = (random_bits(np.random.default_rng(seed), 128, np.int32) for seed in (1, 2))
ARGUMENTS = "%x: memref<128xi32>, %y: memref<128xi32>"
LINES = {
    "store": "ascend.set_value %y[1] value = 7",
    "store_beside": "ascend.set_value %y[9] value = 7",
    "bypassing_store": "ascend.set_value bypass %y[1] value = 7",
    "load": "%v{n} = ascend.get_value %y[1]\nascend.set_value %y[{far}] value = %v{n}",
    "load_beside": "%v{n} = ascend.get_value %y[9]\nascend.set_value %y[{far}] value = %v{n}",
    "bypassing_load": (
        "%v{n} = ascend.get_value bypass %y[1]\nascend.set_value %y[{far}] value = %v{n}"
    ),
    "copy_from": "ascend.data_copy %b, %y blocks = 1",
    "copy_over": "ascend.data_copy %y, %a blocks = 1",
    "clean": "ascend.clean_cache %y[15]",
    "clean_next_line": "ascend.clean_cache %y[16]",
    "clean_all": "ascend.clean_cache all %x",
    "|": "ascend.pipe_barrier ALL",
}


def written(script, **attributes):
    lines = [
        "%a = ascend.alloc at 0 : ub<8xi32>",
        "%b = ascend.alloc at 32 : ub<8xi32>",
        "ascend.data_copy %a, %x blocks = 1",
        LINES["|"],
        *(LINES[word].format(n=n, far=64 + n) for n, word in enumerate(script.split())),
    ]
    return kernel(ARGUMENTS, "\n".join(lines), **attributes)


def in_program_order(script):
    y = Y.copy()
    for n, word in enumerate(script.split()):
        position = 9 if word.endswith("beside") else 1
        if "store" in word:
            y[position] = 7
        elif "load" in word:
            y[64 + n] = y[position]
        elif word == "copy_over":
            y[:8] = X[:8]
    return y


def launched(module, engine=Interpreter, blocks=1):
    y = Y.copy()
    engine(module).launch("f", X, y, blocks=blocks)
    return y


UNCLEANED, STALE, UNDONE = "may still be in the cache", "may be stale", "may undo"
FAULTY = {
    "store | copy_from": UNCLEANED,
    "store clean_next_line | copy_from": UNCLEANED,
    "store bypassing_load": UNCLEANED,
    "store | clean copy_from": "written back from the scalar cache",
    "load | copy_over | load": STALE,
    "load_beside | copy_over | load": STALE,
    "copy_over load_beside | load": STALE,
    "load bypassing_store load": STALE,
    "store_beside | copy_over": UNDONE,
    "copy_over store_beside": UNDONE,
    "load_beside | copy_over | store_beside": UNDONE,
    "store_beside clean copy_over": "written back from the scalar cache",
}
LEGAL = [
    "store load store_beside",
    "store clean | copy_from",
    "store clean_all | copy_from",
    "store_beside copy_from",
    "bypassing_store | copy_from",
    "load | copy_over | clean load",
    "load | copy_over | bypassing_load",
    "load_beside copy_over load_beside",
    "copy_over | store_beside",
    "store_beside clean | copy_over",
]


@pytest.mark.parametrize("script", FAULTY)
def test_what_the_cache_can_spoil_is_a_race(script):
    with pytest.raises(KernelError, match=FAULTY[script]) as caught:
        launched(written(script))
    assert caught.value.kind == "race"


@pytest.mark.parametrize("script", LEGAL)
@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
def test_what_it_cannot_spoil_is_legal(script, engine):
    np.testing.assert_array_equal(launched(written(script), engine), in_program_order(script))


@pytest.mark.parametrize("script", FAULTY)
def test_inserted_sync_cleans_the_cache(script):
    script = script.replace("|", "")
    module = written(script, in_order="unit")
    for stage in module, lower(module, "instructions"):
        np.testing.assert_array_equal(launched(stage), in_program_order(script))


def test_a_store_that_is_read_only_after_the_launch_gets_no_clean():
    assert "clean_cache" not in str(lower(written("store load", in_order="unit"), "instructions"))


def each_block_stores(stride, mode="", then=""):
    body = f"""%block = ascend.block_idx
        %at = arith.muli %block, %c{stride} : index
        %v = ascend.get_value %x[%block]
        ascend.set_value {mode} %y[%at] value = %v
        {then}"""
    return kernel(ARGUMENTS, body, blocks=8)


@pytest.mark.parametrize("then", ["", "ascend.clean_cache %y[%at]"])
def test_two_cores_cannot_store_in_one_cache_line(then):
    message = r"(?s)race on %y.*vector core 1.*whole (64-byte )?line|whole 64-byte.*core 1"
    with pytest.raises(KernelError, match=message):
        launched(each_block_stores(1, then=then), blocks=8)


@pytest.mark.parametrize(("stride", "mode"), [(16, ""), (1, "bypass")])
@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
def test_cores_may_have_a_line_each_or_bypass_the_cache(stride, mode, engine):
    want = Y.copy()
    want[: 8 * stride : stride] = X[:8]
    np.testing.assert_array_equal(launched(each_block_stores(stride, mode), engine, 8), want)


def test_a_launch_ends_with_its_caches_written_back():
    engine, y = Interpreter(written("copy_from | store")), Y.copy()
    for _ in range(2):
        engine.launch("f", X, y, blocks=1)
    assert y[1] == 7


def test_a_clean_takes_modelled_time():
    assert profile(written("store clean"), "f").time_us > profile(written("store"), "f").time_us


def test_only_integers_in_gm_bypass_the_cache():
    with pytest.raises(CompileError, match="bypass is for integers in GM"):
        kernel("%y: memref<8xf32>", "ascend.set_value bypass %y value = 0")
