// RUN: ASCEND_ROUNDTRIP

func.func @vector(%x: memref<1024xf16>) attributes {ascend.kernel = "vector"} {
  %i = ascend.block_idx
  %u = ascend.alloc : memref<1024xf16, #ascend.space<ub>>
  %wide = ascend.alloc : memref<512xf32, #ascend.space<ub>>
  // CHECK: ascend.data_copy %u, %x[%i] count = 2, blocks = 4, src_gap = 1, dst_gap = %i{{$}}
  ascend.data_copy %u, %x[%i] count = 2, blocks = 4, src_gap = 1, dst_gap = %i
  // Fields print in a fixed order, without those that have their default.
  // CHECK: ascend.data_copy %x, %u[16] blocks = 4, dst_gap = 3{{$}}
  ascend.data_copy %x[0], %u[16] dst_gap = 3, blocks = 4, count = 1
  // CHECK: ascend.data_copy_pad pad %u, %x count = 2, bytes = 10, src_gap = 2, dst_gap = 1, left = 1, right = 2, bits = -1{{$}}
  ascend.data_copy_pad pad %u, %x count = 2, bytes = 10, src_gap = 2, dst_gap = 1, left = 1, right = 2, bits = -1
  // CHECK: ascend.trans_data_to_5hd %u[512], %u repeat = 2, src_line = 2, dst_line = 2, src_stride = 1, dst_stride = 1{{$}}
  ascend.trans_data_to_5hd %u[512], %u repeat = 2, src_line = 2, dst_line = 2, src_stride = 1, dst_stride = 1
  // CHECK: ascend.vadd %u, %u[16], %u[32] count = 16{{$}}
  ascend.vadd %u, %u[16], %u[32] count = 16
  // CHECK: ascend.vsub %u, %u, %u count = %i {note = "kept"}
  ascend.vsub %u, %u, %u count = %i {note = "kept"}
  // CHECK: ascend.vmul broadcast %u, %u, %u[512] count = 32, repeat = 4, dst_stride = 2, lhs_stride = 2, rhs_stride = 1{{$}}
  ascend.vmul broadcast %u, %u, %u[512] count = 32, repeat = 4, dst_stride = 2, lhs_stride = 2, rhs_stride = 1
  // CHECK: ascend.vcast saturate %u, %wide count = 512{{$}}
  ascend.vcast saturate %u, %wide count = 512
  // CHECK: ascend.vmuls %u, %u count = 16, scalar = -0.5{{$}}
  ascend.vmuls %u, %u count = 16, scalar = -0.5
  // CHECK: ascend.vexp %u, %u count = 128, repeat = 2, dst_stride = 8, src_block_stride = 0{{$}}
  ascend.vexp %u, %u count = 128, repeat = 2, dst_stride = 8, src_block_stride = 0
  // CHECK: ascend.whole_reduce_sum %u[3], %u[128] count = 100, repeat = 2, src_stride = 8{{$}}
  ascend.whole_reduce_sum %u[3], %u[128] count = 100, repeat = 2, src_stride = 8
  // CHECK: ascend.whole_reduce_max %u, %u[128] count = %i, dst_stride = 2{{$}}
  ascend.whole_reduce_max %u, %u[128] count = %i, dst_stride = 2
  // CHECK: ascend.whole_reduce_min %u, %u[128] count = 128, src_block_stride = 2{{$}}
  ascend.whole_reduce_min %u, %u[128] count = 128, src_block_stride = 2
  // CHECK: ascend.brcb %u[256], %u repeat = 2{{$}}
  ascend.brcb %u[256], %u repeat = 2
  // CHECK: ascend.duplicate %u count = 16, bits = 15360{{$}}
  ascend.duplicate %u count = 16, bits = 15360
  // CHECK: %value = ascend.get_value %x[3]{{$}}
  %value = ascend.get_value %x[3]
  // CHECK: ascend.set_value %u[%i] value = %value{{$}}
  ascend.set_value %u[%i] value = %value
  return
}

func.func @cube(%x: memref<1024xf32>, %y: memref<1024xf16>) attributes {ascend.kernel = "cube"} {
  %is_first = arith.constant true
  %l1 = ascend.alloc : memref<1024xf32, #ascend.space<l1>>
  %a = ascend.alloc : memref<1024xf32, #ascend.space<l0a>>
  %b = ascend.alloc : memref<1024xf32, #ascend.space<l0b>>
  %c = ascend.alloc : memref<1024xf32, #ascend.space<l0c>>
  // CHECK: ascend.init_const %l1 blocks = 128{{$}}
  ascend.init_const %l1 blocks = 128
  // CHECK: ascend.nd2nz %l1, %x rows = 16, columns = 16, src_stride = 16, dst_c0_stride = 16, dst_row_stride = 2, matrices = 2, src_matrix_stride = 256, dst_matrix_stride = 8{{$}}
  ascend.nd2nz %l1, %x rows = 16, columns = 16, src_stride = 16, dst_c0_stride = 16, dst_row_stride = 2, matrices = 2, src_matrix_stride = 256, dst_matrix_stride = 8
  // CHECK: ascend.load_data %a, %l1 repeat = 2, src_stride = 2, dst_gap = 1{{$}}
  ascend.load_data %a, %l1 repeat = 2, src_stride = 2, dst_gap = 1
  // CHECK: ascend.load_data_transpose %b, %l1[256] repeat = 1, dst_fractal_gap = 1{{$}}
  ascend.load_data_transpose %b, %l1[256] repeat = 1, dst_fractal_gap = 1
  // CHECK: ascend.mmad k_align %c, %a, %b m = 16, n = 16, k = 16, init = %is_first{{$}}
  ascend.mmad k_align %c, %a, %b m = 16, n = 16, k = 16, init = %is_first
  // CHECK: ascend.fixpipe F322F16 relu %y[8], %c m = 16, n = 16, src_stride = 16, dst_stride = 32{{$}}
  ascend.fixpipe F322F16 relu %y[8], %c m = 16, n = 16, src_stride = 16, dst_stride = 32
  return
}

// -----

builtin.module attributes {ascend.chip = "950"} {
  func.func @cube() attributes {ascend.kernel = "cube"} {
    %l1 = ascend.alloc : memref<1024xf16, #ascend.space<l1>>
    %a = ascend.alloc : memref<1024xf16, #ascend.space<l0a>>
    // CHECK: ascend.load_data_v2 transpose %a, %l1 m_step = 2, k_step = 2, src_stride = 2, dst_stride = 2{{$}}
    ascend.load_data_v2 transpose %a, %l1 m_step = 2, k_step = 2, src_stride = 2, dst_stride = 2
    return
  }
}

// -----

func.func @comparisons() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  %bits = ascend.alloc : memref<32xui8, #ascend.space<ub>>
  %register = ascend.alloc : memref<16xui8, #ascend.space<cmpmask>>
  // CHECK: ascend.vcompare le %register, %u, %u[128] count = 128{{$}}
  ascend.vcompare le %register, %u, %u[128] count = 128
  // CHECK: ascend.move_cmp_mask %bits, %register{{$}}
  ascend.move_cmp_mask %bits, %register
  // CHECK: ascend.vcompares ne %bits, %u count = 256, scalar = 0.5{{$}}
  ascend.vcompares ne %bits, %u count = 256, scalar = 0.5
  // The second word is the sentinel that stands for an operand.
  // CHECK: ascend.vselect first_bits %u, %register, %u, %u count = 128, mask_low = 0xFF, mask_high = 0x8000000000000000{{$}}
  ascend.vselect first_bits %u, %register, %u, %u count = 128, mask_low = 255, mask_high = 0x8000000000000000
  // CHECK: ascend.vselects counter %u, %bits, %u count = 100, scalar = -inf{{$}}
  ascend.vselects counter %u, %bits, %u count = 100, scalar = -inf
  return
}

func.func @moves(%x: memref<64xf32>) attributes {ascend.kernel = "vector"} {
  %to = ascend.alloc : memref<1024xf16, #ascend.space<ub>>
  %from = ascend.alloc : memref<1024xf16, #ascend.space<ub>>
  %offsets = ascend.alloc : memref<256xui32, #ascend.space<ub>>
  %words = ascend.alloc : memref<1024xui16, #ascend.space<ub>>
  // CHECK: ascend.block_reduce_sum %to, %from count = 64, repeat = 4, src_stride = 8{{$}}
  ascend.block_reduce_sum %to, %from count = 64, repeat = 4, src_stride = 8
  // CHECK: ascend.block_reduce_max %to, %from count = 64, repeat = 4, src_stride = 8{{$}}
  ascend.block_reduce_max %to, %from count = 64, repeat = 4, src_stride = 8
  // CHECK: ascend.block_reduce_min %to, %from count = 64, repeat = 4, src_stride = 8{{$}}
  ascend.block_reduce_min %to, %from count = 64, repeat = 4, src_stride = 8
  // CHECK: ascend.pair_reduce_sum %to, %from count = 64, repeat = 4, src_stride = 8{{$}}
  ascend.pair_reduce_sum %to, %from count = 64, repeat = 4, src_stride = 8
  // CHECK: ascend.vcopy %to, %from count = 40, repeat = 4, dst_stride = 5, src_stride = 8{{$}}
  ascend.vcopy %to, %from count = 40, repeat = 4, dst_stride = 5, src_stride = 8
  // CHECK: ascend.vtranspose %to, %from{{$}}
  ascend.vtranspose %to, %from
  // CHECK: ascend.create_vec_index %to count = 100, first = 0.5{{$}}
  ascend.create_vec_index %to count = 100, first = 0.5
  // CHECK: ascend.vgather %to, %from, %offsets count = 200{{$}}
  ascend.vgather %to, %from, %offsets count = 200
  // CHECK: ascend.vgatherb %words, %words[512], %offsets repeat = 4{{$}}
  ascend.vgatherb %words, %words[512], %offsets repeat = 4
  // CHECK: %kept = ascend.gather_mask %to, %from, %words count = 1000{{$}}
  %kept = ascend.gather_mask %to, %from, %words count = 1000
  // CHECK: ascend.print "kept" %to{{$}}
  ascend.print "kept" %to
  // CHECK: ascend.clean_cache %x[16]{{$}}
  ascend.clean_cache %x[16]
  return
}
