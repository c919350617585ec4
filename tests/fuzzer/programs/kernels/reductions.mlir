func.func @f(%x: memref<512xf32>, %y: memref<512xf32>) attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc : memref<512xf32, #ascend.space<ub>>
  %b = ascend.alloc : memref<512xf32, #ascend.space<ub>>
  ascend.data_copy %a, %x blocks = 64
  ascend.data_copy %b, %x blocks = 64
  ascend.pipe_barrier ALL
  ascend.whole_reduce_sum %b[3], %a count = 50, repeat = 2, src_stride = 8
  ascend.pipe_barrier ALL
  ascend.whole_reduce_max %b[8], %a[64] count = 64, dst_stride = 2
  ascend.pipe_barrier ALL
  ascend.block_reduce_min %b[16], %a count = 64, repeat = 2, src_stride = 8
  ascend.pipe_barrier ALL
  ascend.pair_reduce_sum %b[64], %a count = 64, repeat = 2, src_stride = 8
  ascend.pipe_barrier ALL
  ascend.brcb %b[256], %a repeat = 2
  ascend.pipe_barrier ALL
  ascend.data_copy %y, %b blocks = 64
  return
}
