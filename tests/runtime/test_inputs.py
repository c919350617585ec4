import numpy as np
import pytest

from ascend_dialect import InputError, parse
from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.lowering import lower
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.runtime.program import Program


def signature_of(arguments, body, result, stage="ops"):
    module = parse(f"func.func @f({arguments}) -> {result} {{\n{body}\nreturn %y : {result}\n}}")
    return Program(parse(str(lower(module, to=stage)))).signature("f")


def identity(type):
    return signature_of(f"%y: {type}", "", type)


GATHER = (
    "%x: tensor<?x3xf32>, %i: tensor<500xi32>",
    "%y = ascend.gather %x, %i : (tensor<?x3xf32>, tensor<500xi32>) -> tensor<500x3xf32>",
    "tensor<500x3xf32>",
)


@pytest.mark.parametrize("stage", ["ops", "grid", "instructions", "loops"])
def test_indices_cover_the_table_and_no_more_in_a_saved_file(stage):
    _, index = random_inputs(signature_of(*GATHER, stage), {"x": (7, 3)})
    assert set(index) == set(range(7))


def test_indices_stay_valid_through_a_sum_and_a_reshape_and_for_the_smaller_table():
    signature = signature_of(
        "%x: tensor<9x3xf32>, %big: tensor<90x3xf32>, %i: tensor<2x250xi32>, %j: tensor<500xi32>",
        """%flat = ascend.reshape %i : (tensor<2x250xi32>) -> tensor<500xi32>
        %k = ascend.add %flat, %j : (tensor<500xi32>, tensor<500xi32>) -> tensor<500xi32>
        %y = ascend.gather %x, %k : (tensor<9x3xf32>, tensor<500xi32>) -> tensor<500x3xf32>
        %z = ascend.gather %big, %k : (tensor<90x3xf32>, tensor<500xi32>) -> tensor<500x3xf32>""",
        "tensor<500x3xf32>",
    )
    *_, i, j = random_inputs(signature)
    assert set(i.ravel() + j) == set(range(9))


@pytest.mark.parametrize("element", ELEMENTS.values(), ids=str)
def test_every_element_type_gets_varied_finite_values(element):
    (x,) = random_inputs(identity(f"tensor<40x50x{element}>"))
    assert (x.shape, x.dtype.name) == ((40, 50), element.numpy_name)
    values = x.astype(np.float64)
    assert np.isfinite(values).all()
    assert len(np.unique(values)) >= (2 if element.name == "i1" else 20)


def test_padding_is_nan_and_nothing_else_is():
    (x,) = random_inputs(identity("tensor<2x17x20xf16, #ascend.layout<NZ>>"))
    padded = x.data.transpose(0, 2, 3, 1, 4).reshape(2, 32, 32)
    assert not np.isnan(padded[:, :17, :20]).any()
    assert np.isnan(padded[:, 17:]).all() and np.isnan(padded[:, :, 20:]).all()


def test_integer_padding_is_the_largest_value():
    (x,) = random_inputs(identity("tensor<3x5xi8, #ascend.layout<NZ>>"))
    assert np.count_nonzero(x.data == 127) == 16 * 32 - 3 * 5


def test_an_input_depends_on_the_seed_and_not_on_the_others():
    signature, table = signature_of(*GATHER), np.ones((7, 3), np.float32)
    index = random_inputs(signature, {"x": (7, 3)}, seed=5)[1]
    given = random_inputs(signature, seed=5, given={"x": table})
    assert given[0] is table
    assert np.array_equal(given[1], index)
    assert not np.array_equal(random_inputs(signature, {"x": (7, 3)}, seed=6)[1], index)


def test_nonzero_is_given_some_zeros():
    body = "%y = ascend.nonzero %x : (tensor<1000xf32>) -> tensor<?x1xi64>"
    (x,) = random_inputs(signature_of("%x: tensor<1000xf32>", body, "tensor<?x1xi64>"))
    assert 400 < np.count_nonzero(x) < 600


@pytest.mark.parametrize("type", ["tensor<0x5xf32>", "tensor<5x0xf16, #ascend.layout<NZ>>"])
def test_an_empty_input(type):
    assert 0 in random_inputs(identity(type))[0].shape


def test_inputs_beyond_the_machine_are_refused_before_they_are_made():
    with pytest.raises(InputError, match=r"needs 16384 GiB of memory, but this machine has"):
        random_inputs(identity("tensor<1048576x1048576xf64>"))
