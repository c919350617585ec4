func.func @f(%x: memref<512xf16>, %y: memref<512xf16>) attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  %b = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  %bits = ascend.alloc : memref<32xui8, #ascend.space<ub>>
  %register = ascend.alloc : memref<16xui8, #ascend.space<cmpmask>>
  ascend.data_copy %a, %x blocks = 32
  ascend.data_copy %b, %x blocks = 32
  ascend.pipe_barrier ALL
  ascend.vcompare le %register, %a, %a[128] count = 128
  ascend.pipe_barrier ALL
  ascend.vselect first_bits %b, %register, %a, %a[256] count = 128
  ascend.pipe_barrier ALL
  ascend.vcompares ne %bits, %a count = 256, scalar = 0.5
  ascend.pipe_barrier ALL
  ascend.vselects counter %b[128], %bits, %a count = 100, scalar = 2.0
  ascend.pipe_barrier ALL
  ascend.data_copy %y, %b blocks = 32
  return
}
