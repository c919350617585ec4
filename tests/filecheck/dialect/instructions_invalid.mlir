// RUN: ASCEND_DIAGNOSTICS

func.func @missing_buffers() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.data_copy: expected 2 buffers
  "ascend.data_copy"() <{literals = array<i64>}> : () -> ()
  return
}

// -----

func.func @unknown_field(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: unknown field 'block'; did you mean 'blocks'?
  ascend.data_copy %u, %x block = 1
  return
}

// -----

func.func @repeated_field(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: field 'blocks' is given twice
  ascend.data_copy %u, %x blocks = 1, blocks = 2
  return
}

// -----

func.func @missing_field(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy also needs blocks
  ascend.data_copy %u, %x count = 1
  return
}

// -----

func.func @unknown_mode(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy_pad: unknown mode 'padded'; did you mean 'pad'?
  ascend.data_copy_pad padded %u, %x bytes = 2
  return
}

// -----

func.func @field_too_large(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy: src_gap = 65536 is outside the hardware's range, 0 to 65535
  ascend.data_copy %u, %x blocks = 1, src_gap = 65536
  return
}

// -----

func.func @field_negative(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy: blocks = -1 is outside the hardware's range, 0 to 65535
  ascend.data_copy %u, %x blocks = -1
  return
}

// -----

func.func @operand_is_a_slice(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  %s = ascend.slice %x[0 for 16] : memref<16xf16>
  // CHECK: error: ascend.data_copy: src must be a whole buffer, not a slice
  ascend.data_copy %u, %s blocks = 1
  return
}

// -----

func.func @memories(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy: (dst, src) must be in (UB, GM) or (GM, UB) or (L1, GM) or (GM, L1) or (UB, UB) or (L1, UB) or (UB, L1), not in (GM, GM)
  ascend.data_copy %x, %x blocks = 1
  return
}

// -----

func.func @path_that_the_chip_lacks() attributes {ascend.kernel = "mix"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  %l1 = ascend.alloc : memref<256xf16, #ascend.space<l1>>
  // CHECK: error: ascend.data_copy: 910B1 has no path from UB to L1
  ascend.data_copy %l1, %u blocks = 1
  return
}

// -----

func.func @mixed_types(%x: memref<256xf32>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy: the buffers must have one element type, not f16 and f32
  ascend.data_copy %u, %x blocks = 1
  return
}

// -----

func.func @data_copy_pad_part_of_element(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy_pad: bytes = 3 is not a multiple of the element's 2 bytes
  ascend.data_copy_pad %u, %x bytes = 3
  return
}

// -----

func.func @data_copy_pad_atomic_gap(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy_pad: dst_gap = 1 is not a multiple of the element's 2 bytes
  ascend.data_copy_pad atomic_add %x, %u bytes = 2, dst_gap = 1
  return
}

// -----

func.func @data_copy_pad_wide_padding(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy_pad: left = 17 is outside the hardware's range, 0 to 16
  ascend.data_copy_pad %u, %x bytes = 2, left = 17
  return
}

// -----

func.func @data_copy_pad_padding_into_gm(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy_pad: right = 1 is outside the hardware's range, 0 to 0
  ascend.data_copy_pad %x, %u bytes = 2, right = 1
  return
}

// -----

func.func @data_copy_pad_value_of_64_bits(%x: memref<4xi64>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<4xi64, #ascend.space<ub>>
  // CHECK: error: ascend.data_copy_pad: bits = 1 is outside the hardware's range, 0 to 0
  ascend.data_copy_pad pad %u, %x bytes = 8, right = 1, bits = 1
  return
}

// -----

builtin.module attributes {ascend.chip = "950"} {
  func.func @data_copy_pad_ub_gap_on_950(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
    %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
    // CHECK: error: ascend.data_copy_pad: dst_gap = 65536 is outside the hardware's range, 0 to 65535
    ascend.data_copy_pad %u, %x bytes = 2, dst_gap = 65536
    return
  }
}

// -----

func.func @nd2nz_layout(%x: memref<256xf16>) attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<16x16xf16, #ascend.space<l1>>
  // CHECK: error: ascend.nd2nz: dst must be laid out in fractals, not as <ND>
  ascend.nd2nz %l1, %x rows = 16, columns = 16, src_stride = 16, dst_c0_stride = 16
  return
}

// -----

func.func @nd2nz_stride(%x: memref<256xf16>) attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<256xf16, #ascend.space<l1>>
  // CHECK: error: ascend.nd2nz: src_stride = 65536 is outside the hardware's range, 1 to 65535
  ascend.nd2nz %l1, %x rows = 1, columns = 16, src_stride = 65536, dst_c0_stride = 16
  return
}

// -----

func.func @load_data_type() attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<256xi16, #ascend.space<l1>>
  %a = ascend.alloc : memref<256xi16, #ascend.space<l0a>>
  // CHECK: error: ascend.load_data: dst must be f16, bf16, f32, i8 or i4, but it is i16
  ascend.load_data %a, %l1 repeat = 1
  return
}

// -----

func.func @load_data_layout() attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<256xf16, #ascend.space<l1>>
  %a = ascend.alloc : memref<16x16xf16, #ascend.layout<NZ>, #ascend.space<l0a>>
  // CHECK: error: ascend.load_data: L0A of 910B1 holds layout <ZZ, 16x16>, not <NZ, 16x16>
  ascend.load_data %a, %l1 repeat = 1
  return
}

// -----

builtin.module attributes {ascend.chip = "950"} {
  func.func @load_data_layout_on_950() attributes {ascend.kernel = "cube"} {
    %l1 = ascend.alloc : memref<256xf16, #ascend.space<l1>>
    %a = ascend.alloc : memref<16x16xf16, #ascend.layout<ZZ>, #ascend.space<l0a>>
    // CHECK: error: ascend.load_data: L0A of 950PR_9589 holds layout <NZ, 16x16>, not <ZZ, 16x16>
    ascend.load_data %a, %l1 repeat = 1
    return
  }
}

// -----

func.func @load_data_source_layout() attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<16x16xf16, #ascend.space<l1>>
  %a = ascend.alloc : memref<256xf16, #ascend.space<l0a>>
  // CHECK: error: ascend.load_data: src must be laid out in fractals, not as <ND>
  ascend.load_data %a, %l1 repeat = 1
  return
}

// -----

func.func @load_data_transposes_bytes() attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<1024xi8, #ascend.space<l1>>
  %a = ascend.alloc : memref<1024xi8, #ascend.space<l0a>>
  // CHECK: error: ascend.load_data: transpose is for 16-bit types, not i8
  ascend.load_data transpose %a, %l1 repeat = 1
  return
}

// -----

builtin.module attributes {ascend.chip = "950"} {
  func.func @load_data_gap_on_950() attributes {ascend.kernel = "cube"} {
    %l1 = ascend.alloc : memref<512xf16, #ascend.space<l1>>
    %a = ascend.alloc : memref<512xf16, #ascend.space<l0a>>
    // CHECK: error: ascend.load_data: dst_gap = 1 is outside the hardware's range, 0 to 0
    ascend.load_data %a, %l1 repeat = 1, dst_gap = 1
    return
  }
}

// -----

func.func @load_data_transpose_of_halves() attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<512xf16, #ascend.space<l1>>
  %a = ascend.alloc : memref<512xf16, #ascend.space<l0a>>
  // CHECK: error: ascend.load_data_transpose: for 16-bit types, use ascend.load_data transpose
  ascend.load_data_transpose %a, %l1 repeat = 1
  return
}

// -----

builtin.module attributes {ascend.chip = "950"} {
  func.func @load_data_transpose_to_l0a_on_950() attributes {ascend.kernel = "cube"} {
    %l1 = ascend.alloc : memref<1024xi8, #ascend.space<l1>>
    %a = ascend.alloc : memref<1024xi8, #ascend.space<l0a>>
    // CHECK: error: ascend.load_data_transpose: on 950PR_9589 this cannot write L0A; use ascend.load_data_v2
    ascend.load_data_transpose %a, %l1 repeat = 1
    return
  }
}

// -----

func.func @load_data_v2_on_a2() attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<512xf16, #ascend.space<l1>>
  %a = ascend.alloc : memref<512xf16, #ascend.space<l0a>>
  // CHECK: error: ascend.load_data_v2: 910B1 lacks this form; use ascend.load_data
  ascend.load_data_v2 %a, %l1 m_step = 1, k_step = 1, src_stride = 1, dst_stride = 1
  return
}

// -----

builtin.module attributes {ascend.chip = "950"} {
  func.func @load_data_v2_half_a_square() attributes {ascend.kernel = "cube"} {
    %l1 = ascend.alloc : memref<1024xi8, #ascend.space<l1>>
    %a = ascend.alloc : memref<1024xi8, #ascend.space<l0a>>
    // CHECK: error: ascend.load_data_v2: m_step = 1 must be even to transpose i8
    ascend.load_data_v2 transpose %a, %l1 m_step = 1, k_step = 1, src_stride = 1, dst_stride = 1
    return
  }
}

// -----

func.func @mmad_operand_type() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<256xi16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<256xi16, #ascend.space<l0b>>
  %c = ascend.alloc : memref<256xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.mmad: a must be f16, bf16, f32, i8 or i4, but it is i16
  ascend.mmad %c, %a, %b m = 16, n = 16, k = 16
  return
}

// -----

func.func @mmad_mixed_operands() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<256xf16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<256xbf16, #ascend.space<l0b>>
  %c = ascend.alloc : memref<256xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.mmad: b must be f16, but it is bf16
  ascend.mmad %c, %a, %b m = 16, n = 16, k = 16
  return
}

// -----

func.func @mmad_accumulator_type() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<256xf16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<256xf16, #ascend.space<l0b>>
  %c = ascend.alloc : memref<256xi32, #ascend.space<l0c>>
  // CHECK: error: ascend.mmad: c must be f32, but it is i32
  ascend.mmad %c, %a, %b m = 16, n = 16, k = 16
  return
}

// -----

func.func @mmad_accumulator_layout() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<256xf16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<256xf16, #ascend.space<l0b>>
  %c = ascend.alloc : memref<16x16xf32, #ascend.layout<NZ>, #ascend.space<l0c>>
  // CHECK: error: ascend.mmad: L0C of 910B1 holds layout <NZ, 16x16>, not <NZ, 16x8>
  ascend.mmad %c, %a, %b m = 16, n = 16, k = 16
  return
}

// -----

func.func @mmad_swapped_operands() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<256xf16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<256xf16, #ascend.space<l0b>>
  %c = ascend.alloc : memref<256xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.mmad: (c, a, b) must be in (L0C, L0A, L0B), not in (L0C, L0B, L0A)
  ascend.mmad %c, %b, %a m = 16, n = 16, k = 16
  return
}

// -----

func.func @mmad_disable_gemv_on_a2() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<256xf16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<256xf16, #ascend.space<l0b>>
  %c = ascend.alloc : memref<256xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.mmad: 910B1 lacks disable_gemv
  ascend.mmad disable_gemv %c, %a, %b m = 16, n = 16, k = 16
  return
}

// -----

func.func @mmad_k_align_of_halves() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc : memref<256xf16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<256xf16, #ascend.space<l0b>>
  %c = ascend.alloc : memref<256xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.mmad: k_align is for f32 on A2 chips
  ascend.mmad k_align %c, %a, %b m = 16, n = 16, k = 16
  return
}

// -----

func.func @fixpipe_source_type(%x: memref<256xf16>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<256xf16, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: src must be f32 or i32, but it is f16
  ascend.fixpipe %x, %c m = 16, n = 16, src_stride = 16, dst_stride = 16
  return
}

// -----

func.func @fixpipe_source_layout(%x: memref<256xf32>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<16x16xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: L0C of 910B1 holds layout <NZ, 16x16>, not <ND>
  ascend.fixpipe %x, %c m = 16, n = 16, src_stride = 16, dst_stride = 16
  return
}

// -----

func.func @fixpipe_rounds_integers(%x: memref<256xf16>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<256xi32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: i32 cannot take these conversion modes
  ascend.fixpipe F322F16 %x, %c m = 16, n = 16, src_stride = 16, dst_stride = 16
  return
}

// -----

func.func @fixpipe_unwritten_rounding(%x: memref<256xf16>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<256xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: these modes give f32, but dst is f16; the conversion is never inferred
  ascend.fixpipe %x, %c m = 16, n = 16, src_stride = 16, dst_stride = 16
  return
}

// -----

func.func @fixpipe_channel_split_of_nd(%x: memref<256xf32>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<256xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: channel_split needs mode nz and a 32-bit result
  ascend.fixpipe channel_split %x, %c m = 16, n = 16, src_stride = 16, dst_stride = 16
  return
}

// -----

func.func @fixpipe_part_of_fractal(%x: memref<256xf32>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<256xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: n = 8 must be a multiple of 16 for NZ output
  ascend.fixpipe nz %x, %c m = 16, n = 8, src_stride = 16, dst_stride = 16
  return
}

// -----

func.func @fixpipe_rows(%x: memref<256xf32>) attributes {ascend.kernel = "cube"} {
  %c = ascend.alloc : memref<256xf32, #ascend.space<l0c>>
  // CHECK: error: ascend.fixpipe: m = 8193 is outside the hardware's range, 0 to 8192
  ascend.fixpipe %x, %c m = 8193, n = 16, src_stride = 16, dst_stride = 16
  return
}

// -----

func.func @trans_data_of_bf16_on_a2() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<512xbf16, #ascend.space<ub>>
  // CHECK: error: ascend.trans_data_to_5hd: 910B1 cannot transpose bf16
  ascend.trans_data_to_5hd %u[256], %u repeat = 1
  return
}

// -----

func.func @trans_data_half_of_halves() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  // CHECK: error: ascend.trans_data_to_5hd: src_high = 1 is outside the hardware's range, 0 to 0
  ascend.trans_data_to_5hd %u[256], %u repeat = 1, src_high = 1
  return
}

// -----

func.func @vadd_type() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xbf16, #ascend.space<ub>>
  // CHECK: error: ascend.vadd: dst must be f16, f32, i16 or i32, but it is bf16
  ascend.vadd %u, %u, %u count = 16
  return
}

// -----

func.func @vadd_long_repeat() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.vadd: count = 129 exceeds the 128 elements of one repeat
  ascend.vadd %u, %u, %u count = 129, repeat = 2
  return
}

// -----

func.func @vmul_broadcast_part_of_block() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.vmul: count = 8 must be a multiple of 16 to broadcast
  ascend.vmul broadcast %u, %u, %u count = 8
  return
}

// -----

func.func @vcast_source_type() attributes {ascend.kernel = "vector"} {
  %w = ascend.alloc : memref<64xf32, #ascend.space<ub>>
  %u = ascend.alloc : memref<64xui16, #ascend.space<ub>>
  // CHECK: error: ascend.vcast: src must be f16, bf16, f32, i4, i8, ui8, i16, i32 or i64, but it is ui16
  ascend.vcast %w, %u count = 64
  return
}

// -----

func.func @vcast_between_halves() attributes {ascend.kernel = "vector"} {
  %w = ascend.alloc : memref<256xbf16, #ascend.space<ub>>
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.vcast: dst must be f32, i4, i8, ui8, i16 or i32, but it is bf16
  ascend.vcast %w, %u count = 64
  return
}

// -----

func.func @brcb_of_bytes() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<512xi8, #ascend.space<ub>>
  // CHECK: error: ascend.brcb: elements must have 16 or 32 bits
  ascend.brcb %u[256], %u repeat = 1
  return
}

// -----

func.func @get_value_type(%x: memref<4xui32>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.get_value: the result must be i32
  %v = "ascend.get_value"(%x) <{literals = array<i64: 0>}> : (memref<4xui32>) -> ui32
  return
}

// -----

func.func @set_value_type(%x: memref<4xi32>) attributes {ascend.kernel = "vector"} {
  %f = arith.constant 1.0 : f32
  // CHECK: error: ascend.set_value: expected an index, but got f32
  ascend.set_value %x value = %f
  return
}

// -----

func.func @set_value_offset(%x: memref<4xi32>) attributes {ascend.kernel = "vector"} {
  %i = arith.constant 1 : i32
  // CHECK: error: ascend.set_value: the offset must be an index
  ascend.set_value %x[%i] value = 0
  return
}

// -----

func.func @unknown_event() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.set_flag: unknown event 'MTE2_VV'; did you mean 'MTE2_V'?
  ascend.set_flag MTE2_VV, 0
  return
}

// -----

func.func @event_id() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.wait_flag: event id 8 is outside the hardware's range, 0 to 7
  ascend.wait_flag MTE2_V, 8
  return
}

// -----

func.func @unknown_pipe() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.pipe_barrier: unknown pipe 'MTE4'; did you mean 'MTE3'?
  ascend.pipe_barrier MTE4
  return
}

// -----

func.func @barrier_on_scalar_pipe() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.pipe_barrier: pipe S is not allowed here
  ascend.pipe_barrier S
  return
}

// -----

func.func @cross_core_set_on_all_pipes() attributes {ascend.kernel = "mix"} {
  // CHECK: error: ascend.cross_core_set: pipe ALL is not allowed here
  ascend.cross_core_set ALL, 0
  return
}

// -----

func.func @cross_core_id() attributes {ascend.kernel = "mix"} {
  // CHECK: error: ascend.cross_core_wait: event id 16 is outside the hardware's range, 0 to 15
  ascend.cross_core_wait 16
  return
}
