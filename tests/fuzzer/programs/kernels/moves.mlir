func.func @f(%x: memref<512xf16>, %y: memref<512xf16>) attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  %b = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  %offsets = ascend.alloc : memref<64xui32, #ascend.space<ub>>
  %words = ascend.alloc : memref<16xui16, #ascend.space<ub>>
  ascend.data_copy %a, %x blocks = 32
  ascend.data_copy %b, %x blocks = 32
  ascend.pipe_barrier ALL
  ascend.vtranspose %b, %a
  ascend.pipe_barrier ALL
  ascend.vcopy %b[16], %a count = 40, repeat = 2, dst_stride = 5, src_stride = 8
  ascend.pipe_barrier ALL
  ascend.create_vec_index %b[128] count = 100, first = 0.5
  ascend.pipe_barrier ALL
  ascend.duplicate %offsets count = 64, bits = 6
  ascend.pipe_barrier ALL
  ascend.vgather %b[256], %a, %offsets count = 50
  ascend.pipe_barrier ALL
  ascend.duplicate %words count = 16, bits = 37
  ascend.pipe_barrier ALL
  %kept = ascend.gather_mask %a[384], %a, %words count = 100
  ascend.pipe_barrier ALL
  %value = ascend.get_value %a[3]
  ascend.pipe_barrier ALL
  ascend.set_value %b[5] value = %value
  ascend.pipe_barrier ALL
  ascend.data_copy %y, %b blocks = 32
  return
}
