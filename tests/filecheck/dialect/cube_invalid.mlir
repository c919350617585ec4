// RUN: ASCEND_DIAGNOSTICS

func.func @nd_to_l1() attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<4096xf16, #ascend.space<l1>>
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: 910B1 writes L1 only in mode nz, with 8 or 16 bits
  ascend.fixpipe F322F16 %l1, %c m = 16, n = 16, src_stride = 16, dst_stride = 32
  func.return
}

// -----

func.func @f32_to_l1() attributes {ascend.kernel = "cube"} {
  %f32_l1 = ascend.alloc : memref<4096xf32, #ascend.space<l1>>
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: 910B1 writes L1 only in mode nz, with 8 or 16 bits
  ascend.fixpipe nz %f32_l1, %c m = 16, n = 16, src_stride = 16, dst_stride = 32
  func.return
}

// -----

module attributes {ascend.chip = "950"} {
func.func @split_to_l1() attributes {ascend.kernel = "cube"} {
  %f32_l1 = ascend.alloc : memref<4096xf32, #ascend.space<l1>>
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: channel_split writes only GM, not L1
  ascend.fixpipe nz channel_split %f32_l1, %c m = 16, n = 16, src_stride = 16, dst_stride = 32
  func.return
}
}

// -----

func.func @unaligned_nz(%y: memref<4096xf32>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: NZ output must start on a 32-byte block, not at byte 4
  ascend.fixpipe nz %y[1], %c m = 16, n = 16, src_stride = 16, dst_stride = 32
  func.return
}

// -----

func.func @split_with_unit_flag(%y: memref<4096xf32>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: unit_flag = 3 cannot go with channel_split
  ascend.fixpipe nz channel_split %y, %c m = 16, n = 16, src_stride = 16, dst_stride = 32, unit_flag = 3
  func.return
}

// -----

func.func @several_nz(%y: memref<4096xf32>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: matrices = 2 needs ND output
  ascend.fixpipe nz %y, %c m = 16, n = 16, src_stride = 16, dst_stride = 32, matrices = 2
  func.return
}

// -----

func.func @matrix_stride(%y: memref<4096xf32>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: src_matrix_stride = 513 is outside the hardware's range, 0 to 512
  ascend.fixpipe %y, %c m = 16, n = 16, src_stride = 16, dst_stride = 32, src_matrix_stride = 513
  func.return
}

// -----

func.func @wrong_source(%y: memref<4096xi8>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: f32 cannot take these conversion modes
  ascend.fixpipe REQ8 %y, %c m = 16, n = 16, src_stride = 16, dst_stride = 32
  func.return
}

// -----

func.func @wrong_result(%y: memref<4096xf16>) attributes {ascend.kernel = "cube"} {
  %ci = ascend.alloc : memref<4096xi32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: these modes give i8 or ui8, but dst is f16
  ascend.fixpipe REQ8 %y, %ci m = 16, n = 16, src_stride = 16, dst_stride = 32
  func.return
}

// -----

func.func @no_scales(%y: memref<4096xi8>) attributes {ascend.kernel = "cube"} {
  %ci = ascend.alloc : memref<4096xi32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: this mode needs a third buffer, scales
  ascend.fixpipe VREQ8 %y, %ci m = 16, n = 16, src_stride = 16, dst_stride = 32
  func.return
}

// -----

func.func @unused_scales(%y: memref<4096xi8>) attributes {ascend.kernel = "cube"} {
  %ci = ascend.alloc : memref<4096xi32, #ascend.space<l0c>>
  %words = ascend.alloc : memref<64xui64, #ascend.space<l1>>
  // CHECK: error: ascend.fixpipe: scales is for VDEQF16, VQF322B8_PRE and VREQ8
  ascend.fixpipe REQ8 %y, %ci, %words m = 16, n = 16, src_stride = 16, dst_stride = 32
  func.return
}

// -----

func.func @float_scales(%y: memref<4096xi8>) attributes {ascend.kernel = "cube"} {
  %ci = ascend.alloc : memref<4096xi32, #ascend.space<l0c>>
  %f32_l1 = ascend.alloc : memref<4096xf32, #ascend.space<l1>>
  // CHECK: error: ascend.fixpipe: scales must be
  ascend.fixpipe VREQ8 %y, %ci, %f32_l1 m = 16, n = 16, src_stride = 16, dst_stride = 32
  func.return
}

// -----

func.func @unused_scale(%y: memref<4096xf32>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: scale is for DEQF16, QF322B8_PRE and REQ8
  ascend.fixpipe %y, %c m = 16, n = 16, src_stride = 16, dst_stride = 32, scale = 0x3F800000
  func.return
}

// -----

func.func @infinite_scale(%y: memref<4096xf16>) attributes {ascend.kernel = "cube"} {
  %ci = ascend.alloc : memref<4096xi32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: bits 13 to 31 of scale = 2139095040 are infinite, NaN or subnormal
  ascend.fixpipe DEQF16 %y, %ci m = 16, n = 16, src_stride = 16, dst_stride = 32, scale = 0x7F800000
  func.return
}

// -----

func.func @unit_flag_1() attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<4096xf16, #ascend.space<l0b>>
  // CHECK: error: ascend.mmad: unit_flag = 1 must be 0 (off), 2 or 3
  ascend.mmad %c, %a, %b m = 16, n = 16, k = 16, unit_flag = 1
  func.return
}

// -----

func.func @bias_in_l1() attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<4096xf16, #ascend.space<l0b>>
  %f32_l1 = ascend.alloc : memref<4096xf32, #ascend.space<l1>>
  // CHECK: error: ascend.mmad: (c, a, b, bias) must be in (L0C, L0A, L0B, BT)
  ascend.mmad %c, %a, %b, %f32_l1 m = 16, n = 16, k = 16
  func.return
}

// -----

func.func @bias_type() attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<4096xf16, #ascend.space<l0b>>
  %bti = ascend.alloc : memref<64xi32, #ascend.space<bt>>
  // CHECK: error: ascend.mmad: bias must be f32
  ascend.mmad %c, %a, %b, %bti m = 16, n = 16, k = 16
  func.return
}

// -----

func.func @i4_bias() attributes {ascend.kernel = "cube"} {
  %ci = ascend.alloc : memref<4096xi32, #ascend.space<l0c>>
  %a4 = ascend.alloc : memref<4096xi4, #ascend.space<l0a>>
  %b4 = ascend.alloc : memref<4096xi4, #ascend.space<l0b>>
  %bti = ascend.alloc : memref<64xi32, #ascend.space<bt>>
  // CHECK: error: ascend.mmad: i4 takes no bias
  ascend.mmad %ci, %a4, %b4, %bti m = 16, n = 16, k = 16
  func.return
}

// -----

module attributes {ascend.chip = "950"} {
func.func @no_i4() attributes {ascend.kernel = "cube"} {
  %ci = ascend.alloc : memref<4096xi32, #ascend.space<l0c>>
  %a4 = ascend.alloc : memref<4096xi4, #ascend.space<l0a>>
  %b4 = ascend.alloc : memref<4096xi4, #ascend.space<l0b>>
  // CHECK: error: ascend.mmad: a must be f16, bf16, f32 or i8
  ascend.mmad %ci, %a4, %b4 m = 16, n = 16, k = 16
  func.return
}
}

// -----

func.func @bf16_bias() attributes {ascend.kernel = "cube"} {
  %bt = ascend.alloc : memref<64xf32, #ascend.space<bt>>
  %bf16_l1 = ascend.alloc : memref<4096xbf16, #ascend.space<l1>>
  // CHECK: error: ascend.load_bias: src must be f16, f32 or i32
  ascend.load_bias %bt, %bf16_l1 length = 1
  func.return
}

// -----

func.func @converted_bias() attributes {ascend.kernel = "cube"} {
  %bti = ascend.alloc : memref<64xi32, #ascend.space<bt>>
  %l1 = ascend.alloc : memref<4096xf16, #ascend.space<l1>>
  // CHECK: error: ascend.load_bias: dst must be f32
  ascend.load_bias %bti, %l1 length = 1
  func.return
}

// -----

module attributes {ascend.chip = "950"} {
func.func @odd_bias() attributes {ascend.kernel = "cube"} {
  %bt = ascend.alloc : memref<64xf32, #ascend.space<bt>>
  %l1 = ascend.alloc : memref<4096xf16, #ascend.space<l1>>
  // CHECK: error: ascend.load_bias: length = 1 must be even on 950PR_9589
  ascend.load_bias %bt, %l1 length = 1
  func.return
}
}

// -----

func.func @float_words() attributes {ascend.kernel = "cube"} {
  %fb = ascend.alloc : memref<64xf32, #ascend.space<fb>>
  %f32_l1 = ascend.alloc : memref<4096xf32, #ascend.space<l1>>
  // CHECK: error: ascend.load_scales: src must be ui64 or i64
  ascend.load_scales %fb, %f32_l1 length = 1
  func.return
}

// -----

func.func @transpose_from_gm(%x: memref<4096xf16>) attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  // CHECK: error: ascend.load_data: transpose needs its source in L1, not GM
  ascend.load_data transpose %a, %x repeat = 1
  func.return
}

// -----

func.func @i4_from_gm(%y: memref<4096xi8>) attributes {ascend.kernel = "cube"} {
  %nibbles = ascend.view %y at 0 : memref<4096xi4>
  %a4 = ascend.alloc : memref<4096xi4, #ascend.space<l0a>>
  // CHECK: error: ascend.load_data: i4 needs its source in L1, not GM
  ascend.load_data %a4, %nibbles repeat = 1
  func.return
}

// -----

func.func @i4_transposed_to_l0a() attributes {ascend.kernel = "cube"} {
  %a4 = ascend.alloc : memref<4096xi4, #ascend.space<l0a>>
  %i4_l1 = ascend.alloc : memref<4096xi4, #ascend.space<l1>>
  // CHECK: error: ascend.load_data_transpose: i4 can be transposed only to L0B
  ascend.load_data_transpose %a4, %i4_l1 repeat = 1
  func.return
}

// -----

func.func @convolution() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  %l1 = ascend.alloc : memref<4096xf16, #ascend.space<l1>>
  // CHECK: error: ascend.load_data_3d: filter_w = 3 makes this a convolution, which is not modelled
  ascend.load_data_3d %a, %l1 width = 32, channels = 32, m = 16, k = 16, filter_w = 3
  func.return
}

// -----

func.func @padding() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  %l1 = ascend.alloc : memref<4096xf16, #ascend.space<l1>>
  // CHECK: error: ascend.load_data_3d: pad_top = 1 makes this a convolution
  ascend.load_data_3d %a, %l1 width = 32, channels = 32, m = 16, k = 16, pad_top = 1
  func.return
}

// -----

func.func @few_channels() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  %l1 = ascend.alloc : memref<4096xf16, #ascend.space<l1>>
  // CHECK: error: ascend.load_data_3d: channels = 4 ends in part of a block of 16
  ascend.load_data_3d %a, %l1 width = 32, channels = 4, m = 16, k = 4
  func.return
}

// -----

func.func @inside_a_block() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  %l1 = ascend.alloc : memref<4096xf16, #ascend.space<l1>>
  // CHECK: error: ascend.load_data_3d: k_start = 8 must be a multiple of 16
  ascend.load_data_3d %a, %l1 width = 32, channels = 32, m = 16, k = 16, k_start = 8
  func.return
}

// -----

func.func @beyond_the_source() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  %l1 = ascend.alloc : memref<4096xf16, #ascend.space<l1>>
  // CHECK: error: ascend.load_data_3d: m_start + m = 33 is more than the source's 32 rows
  ascend.load_data_3d %a, %l1 width = 32, channels = 32, m = 16, k = 16, m_start = 17
  func.return
}

// -----

func.func @bytes_to_l0b() attributes {ascend.kernel = "cube"} {
  %b8 = ascend.alloc : memref<4096xi8, #ascend.space<l0b>>
  %i8_l1 = ascend.alloc : memref<4096xi8, #ascend.space<l1>>
  // CHECK: error: ascend.load_data_3d: i8 can go only to L0A, and without transpose
  ascend.load_data_3d %b8, %i8_l1 width = 32, channels = 32, m = 16, k = 16
  func.return
}

// -----

module attributes {ascend.chip = "950"} {
func.func @no_3d_form() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  %l1 = ascend.alloc : memref<4096xf16, #ascend.space<l1>>
  // CHECK: error: ascend.load_data_3d: the 3D form is not modelled for 950PR_9589
  ascend.load_data_3d %a, %l1 width = 32, channels = 32, m = 16, k = 16
  func.return
}
}

// -----

func.func @plain_nz(%y: memref<256xf32>) attributes {ascend.kernel = "cube"} {
  // CHECK: error: ascend.fixpipe: L0C of 910B1 holds layout <NZ, 16x16>, not <NZ, 16x8>
  // CHECK-NEXT: note: fix: give this buffer #ascend.layout<NZ, 16x16>
  // CHECK-NEXT: %both = ascend.alloc
  %both = ascend.alloc copies 2 : memref<16x16xf32, #ascend.layout<NZ>, #ascend.space<l0c>>
  %c = ascend.slot %both[1]
  ascend.fixpipe %y, %c m = 16, n = 16, src_stride = 16, dst_stride = 16
  func.return
}

// -----

module attributes {ascend.chip = "950"} {
func.func @fill_l0() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  // CHECK: error: ascend.init_const: 950PR_9589 fills only L1
  ascend.init_const %a blocks = 1
  func.return
}
}
