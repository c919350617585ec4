"""The forms of instructions that no operator generates, written as Ascend C and read back."""

import numpy as np
import pytest

from support.cube_kernels import handing_over, synced
from support.kernels import kernel
from support.round_trip import assert_round_trip
from support.vector_kernels import Batch

ELEMENTS = {"h": "f16", "f": "f32", "b": "bf16", "i": "i32", "s": "i16", "u": "ui8"}
FORMS = """
vadd counter %h, %h, %h count = 300, dst_stride = 8, lhs_stride = 8, rhs_stride = 8
vmuls %h, %h count = %n, repeat = 2, dst_stride = 8, src_stride = 8, scalar = 0.5
vleaky_relu %f, %f count = 64, scalar = 0.5, mask_low = %n
vaxpy counter %f, %h count = 200, scalar = 2.0, dst_stride = 8, src_stride = 4
vmul_add_dst %f, %h, %h count = 64
vadd_relu_cast %h, %f, %f count = 64
vmul_cast %u, %h, %h count = 128
vadd_deq_relu %h, %i, %i count = 64, scale = 0.5
vshift_right round %s, %s count = 300, shift = 3
vrsqrt saturate %h, %h count = 128
vcast floor %i, %f count = 64
vcast %h, %i count = 64, scale = 2.0
vcast counter %b, %f count = 200, dst_stride = 4, src_stride = 8
vcast_dequant second_half %u, %s count = 128, scale = 0.25, offset = 3
vcompare ge %u, %f, %f count = 64, repeat = 3, lhs_stride = 8, rhs_stride = 8
vcompares lt %u, %h count = 256, scalar = 1.0
vselect %f, %u, %f, %f count = 200
vselects %f, %u, %f count = 64, repeat = 2, dst_stride = 8, src_stride = 8, scalar = -inf
whole_reduce_max value_index %f, %f count = 64, mask_low = 0xf0
block_reduce_min counter %f, %f count = 200, src_stride = 8
pair_reduce_sum %f, %f count = 64
duplicate %b count = 100, bits = 0x3f80, dst_block_stride = 2
vcopy %f, %f count = 100, repeat = 2, dst_stride = 20, src_stride = 16
vtranspose %h, %h
create_vec_index %i count = 64, first = 5, repeat = 2, dst_stride = 9
"""
"""Each operand is a buffer of its own, of the type that its letter stands for."""


def test_vector_forms():
    batch = Batch()

    def operand(word):
        if (element := ELEMENTS.get(word.strip("%,"))) is None:
            return word
        return batch.buffer(element, batch.random(element, 512)) + "," * word.endswith(",")

    for form in FORMS.strip().splitlines():
        batch.add(f"ascend.{' '.join(map(operand, form.split()))}")
    assert_round_trip(batch.module(), [np.frombuffer(batch.bytes, np.int8)])


def test_unit_flags_and_the_3d_load():
    module, x, expected = handing_over(halves=2)
    np.testing.assert_array_equal(assert_round_trip(synced(module), [x]), expected)


@pytest.mark.parametrize("chip", ["910B1", "950"])
def test_atomics_after_a_barrier_between_cores(chip):
    body = """
        %block = ascend.block_idx
        %ub = ascend.alloc : ub<8xf32>
        %first = arith.cmpi eq, %block, %c0 : index
        ascend.data_copy %ub, %x blocks = 1
        ascend.pipe_barrier ALL
        scf.if %first {
          ascend.data_copy %y, %ub blocks = 1
        }
        ascend.sync_all
        ascend.data_copy atomic_add %y, %ub blocks = 1"""
    module = kernel("%x: memref<8xf32>, %y: memref<8xf32>", body, chip=chip, blocks=3)
    x = np.arange(8, dtype=np.float32)
    np.testing.assert_array_equal(assert_round_trip(module, [x]), 4 * x)
