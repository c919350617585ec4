func.func @f(%x: memref<512xf16>, %y: memref<512xf16>) attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  %b = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  %wide = ascend.alloc : memref<128xf32, #ascend.space<ub>>
  ascend.data_copy %a, %x blocks = 32
  ascend.data_copy %b, %x blocks = 32
  ascend.pipe_barrier ALL
  ascend.vmax %b[16], %a, %a[32] count = 100
  ascend.pipe_barrier ALL
  ascend.vexp %b[128], %a count = 40, repeat = 2, dst_stride = 8, src_stride = 3, src_block_stride = 0
  ascend.pipe_barrier ALL
  ascend.vaxpy %b, %a count = 33, scalar = -0.5
  ascend.pipe_barrier ALL
  ascend.vcast %wide, %b count = 70
  ascend.pipe_barrier ALL
  ascend.vcast saturate %b[256], %wide count = 70
  ascend.pipe_barrier ALL
  ascend.data_copy %y, %b blocks = 32
  return
}
