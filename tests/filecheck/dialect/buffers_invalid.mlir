// RUN: ASCEND_DIAGNOSTICS

func.func @alloc_in_gm() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.alloc: buffers in GM are arguments, or views of the workspace
  %a = ascend.alloc : memref<16xf16>
  return
}

// -----

func.func @alloc_dynamic() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.alloc: an on-chip buffer must have a static shape
  %a = ascend.alloc : memref<?xf16, #ascend.space<ub>>
  return
}

// -----

func.func @alloc_copies() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.alloc: copies must be 1 to 8, but it is 9
  %a = ascend.alloc copies 9 : memref<16xf16, #ascend.space<ub>>
  return
}

// -----

func.func @alloc_negative_address() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.alloc: the address -32 is negative
  %a = ascend.alloc at -32 : memref<16xf16, #ascend.space<ub>>
  return
}

// -----

func.func @alloc_alignment() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.alloc: address 16 is not a multiple of UB's 32 bytes
  %a = ascend.alloc at 16 : memref<16xf16, #ascend.space<ub>>
  return
}

// -----

func.func @alloc_past_the_end() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.alloc: bytes 196576 to 196640 do not fit in 910B1's 196608 B of UB
  %a = ascend.alloc copies 2 at 196576 : memref<16xf16, #ascend.space<ub>>
  return
}

// -----

func.func @alloc_l1_in_vector_kernel() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.alloc: a vector kernel has no L1
  %a = ascend.alloc : memref<16xf16, #ascend.space<l1>>
  return
}

// -----

func.func @alloc_ub_in_cube_kernel() attributes {ascend.kernel = "cube"} {
  // CHECK: error: ascend.alloc: a cube kernel has no UB
  %a = ascend.alloc : memref<16xf16, #ascend.space<ub>>
  return
}

// -----

func.func @slot_of_argument(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.slot: the operand must be an ascend.alloc
  %s = ascend.slot %x[0]
  return
}

// -----

func.func @slot_type() attributes {ascend.kernel = "vector"} {
  %two = ascend.alloc copies 2 : memref<16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.slot: the result must have the buffer's type
  %s = "ascend.slot"(%two) <{literals = array<i64: 0>}> : (memref<16xf16, #ascend.space<ub>>) -> memref<8xf32, #ascend.space<ub>>
  return
}

// -----

func.func @slot_of_float() attributes {ascend.kernel = "vector"} {
  %two = ascend.alloc copies 2 : memref<16xf16, #ascend.space<ub>>
  %f = arith.constant 0.0 : f32
  // CHECK: error: ascend.slot: expected an index, but got f32
  %s = ascend.slot %two[%f]
  return
}

// -----

func.func @slice_of_scalar() attributes {ascend.kernel = "vector"} {
  %i = ascend.block_idx
  // CHECK: error: ascend.slice: expected a ranked tensor or memref, but got index
  %s = ascend.slice %i[0] : memref<f16>
  return
}

// -----

func.func @slot_without_number() attributes {ascend.kernel = "vector"} {
  %two = ascend.alloc copies 2 : memref<16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.slot: expected 1 integers, but got 0
  %s = "ascend.slot"(%two) <{literals = array<i64>}> : (memref<16xf16, #ascend.space<ub>>) -> memref<16xf16, #ascend.space<ub>>
  return
}

// -----

func.func @alloc_foreign_memory() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.alloc: expected an #ascend.space, but got 1 : i64
  %a = ascend.alloc : memref<4xf16, 1>
  return
}

// -----

func.func @alloc_element() attributes {ascend.kernel = "vector"} {
  // CHECK: error: element type i7 is not one of f16, bf16, f32, f64, f8E5M2, f8E4M3FN, i1, i8, i16, i32, i64, ui8, ui16, ui32, ui64
  %a = ascend.alloc : memref<16xi7, #ascend.space<ub>>
  return
}

// -----

func.func @view_of_scalar() attributes {ascend.kernel = "vector"} {
  %i = ascend.block_idx
  // CHECK: error: ascend.view: operand 0 must be a memref, but it is index
  %v = ascend.view %i : memref<4xf16>
  return
}

// -----

func.func @view_element(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.view: element type i7 is not one of f16, bf16, f32, f64, f8E5M2, f8E4M3FN, i1, i8, i16, i32, i64, ui8, ui16, ui32, ui64
  %v = ascend.view %x : memref<4xi7>
  return
}

// -----

func.func @copy_into_copies(%x: memref<16xf16>) attributes {ascend.kernel = "vector"} {
  %two = ascend.alloc copies 2 : memref<16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.copy: the destination has several copies; choose one with ascend.slot
  ascend.copy %two, %x
  return
}

// -----

func.func @copy_of_scalar() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<16xf16, #ascend.space<ub>>
  %i = ascend.block_idx
  // CHECK: error: ascend.copy: the source must be a memref, but it is index
  ascend.copy %u, %i
  return
}

// -----

func.func @zero_of_copies() attributes {ascend.kernel = "vector"} {
  %two = ascend.alloc copies 2 : memref<16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.zero: the operand has several copies; choose one with ascend.slot
  ascend.zero %two
  return
}

// -----

func.func @zero_padding_of_unsized(%x: memref<?x8xf16, #ascend.layout<NZ>>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.zero_padding: the operand is an argument with `?` sizes; give them with ascend.view
  ascend.zero_padding %x
  return
}

// -----

func.func @zero_padding_of_slice(%x: memref<4x8xf16, #ascend.layout<NZ>>) attributes {ascend.kernel = "vector"} {
  %s = ascend.slice %x[0 for 2, 0 for 8] : memref<2x8xf16, #ascend.layout<NZ>>
  // CHECK: error: ascend.zero_padding: the operand must be a whole buffer, not a slice
  ascend.zero_padding %s
  return
}

// -----

func.func @slot_missing_operand() attributes {ascend.kernel = "vector"} {
  %two = ascend.alloc copies 2 : memref<16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.slot: expected 2 operands, but got 1
  %s = "ascend.slot"(%two) <{literals = array<i64: -9223372036854775808>}> : (memref<16xf16, #ascend.space<ub>>) -> memref<16xf16, #ascend.space<ub>>
  return
}

// -----

func.func @slot_number_too_large() attributes {ascend.kernel = "vector"} {
  %two = ascend.alloc copies 2 : memref<16xf16, #ascend.space<ub>>
  // CHECK: error: this integer does not fit in 64 bits
  %s = ascend.slot %two[9223372036854775808]
  return
}

// -----

func.func @view_missing_size(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.view: the type has 1 `?`, but `sizes` gives 0
  %v = ascend.view %x : memref<?xf16>
  return
}

// -----

func.func @view_of_slice(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  %row = ascend.slice %x[0, 0 for 8] : memref<8xf16>
  // CHECK: error: ascend.view: the operand must be a whole buffer, not a slice
  %v = ascend.view %row : memref<4xf32>
  return
}

// -----

func.func @view_of_copies() attributes {ascend.kernel = "vector"} {
  %two = ascend.alloc copies 2 : memref<16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.view: the operand has several copies; choose one with ascend.slot
  %v = ascend.view %two : memref<16xf16, #ascend.space<ub>>
  return
}

// -----

func.func @view_in_another_memory(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.view: the result must be in GM too
  %v = ascend.view %x : memref<16xf16, #ascend.space<ub>>
  return
}

// -----

func.func @view_past_the_end(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.view: bytes 4 to 68 do not lie in a buffer of 64 bytes
  %v = ascend.view %x at 4 : memref<16xf32>
  return
}

// -----

func.func @slice_of_nothing(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.slice: expected a buffer to slice
  %s = "ascend.slice"() <{literals = array<i64>, kept = array<i64>}> : () -> memref<f16>
  return
}

// -----

func.func @slice_of_unsized(%x: memref<?x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.slice: the operand is an argument with `?` sizes; give them with ascend.view
  %row = ascend.slice %x[0, 0 for 8] : memref<8xf16>
  return
}

// -----

func.func @slice_subscript_count(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.slice: expected 2 subscripts, but got 1
  %s = ascend.slice %x[0 for 4] : memref<4xf16>
  return
}

// -----

func.func @slice_axis_order(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.slice: kept must list axes in order
  %s = "ascend.slice"(%x) <{literals = array<i64: 0, 4, 0, 8>, kept = array<i64: 1, 0>}> : (memref<4x8xf16>) -> memref<4x8xf16>
  return
}

// -----

func.func @slice_past_the_end(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.slice: positions 4 to 9 do not lie in axis 1, of size 8
  %s = ascend.slice %x[0, 4 for 5] : memref<5xf16>
  return
}

// -----

func.func @slice_negative_position(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.slice: positions -1 to 0 do not lie in axis 0, of size 4
  %s = ascend.slice %x[-1, 0 for 8] : memref<8xf16>
  return
}

// -----

func.func @slice_type(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: the result must have type memref<8xf16>
  %s = ascend.slice %x[0, 0 for 8] : memref<1x8xf16>
  return
}

// -----

func.func @slice_type_in_generic_form(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.slice: the result must have type memref<8xf16>
  %s = "ascend.slice"(%x) <{literals = array<i64: 0, 0, 8>, kept = array<i64: 1>}> : (memref<4x8xf16>) -> memref<4x8xf16>
  return
}

// -----

func.func @copy_rank(%x: memref<1x1x1x16xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<1x1x1x16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.copy: tiles must have rank 1 to 3, but this has rank 4
  ascend.copy %u, %x
  return
}

// -----

func.func @copy_transposed_vector(%x: memref<16xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.copy: only a matrix can be transposed
  ascend.copy %u, %x transposed
  return
}

// -----

func.func @copy_shapes(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<4x16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.copy: axis 1 is 16 in the destination, but 8 in the source
  ascend.copy %u, %x
  return
}

// -----

func.func @copy_conversion(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<4x8xf32, #ascend.space<ub>>
  // CHECK: error: ascend.copy: a copy from GM cannot turn f16 into f32
  ascend.copy %u, %x
  return
}

// -----

func.func @copy_path(%x: memref<4x8xf16>, %y: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.copy: 910B1 has no path from GM to GM
  ascend.copy %y, %x
  return
}

// -----

func.func @zero_in_gm(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.zero: the buffer must be in UB or L1, not GM
  ascend.zero %x
  return
}

// -----

func.func @zero_of_slice(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  %row = ascend.slice %x[0, 0 for 8] : memref<8xf16>
  // CHECK: error: ascend.zero: the operand must be a whole buffer, not a slice
  ascend.zero %row
  return
}

// -----

func.func @zero_padding_on_chip() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<4x8xf16, #ascend.layout<NZ>, #ascend.space<ub>>
  // CHECK: error: ascend.zero_padding: the buffer must be in GM
  ascend.zero_padding %u
  return
}

// -----

func.func @zero_padding_of_plain_layout(%x: memref<4x8xf16>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.zero_padding: only a blocked layout has padding
  ascend.zero_padding %x
  return
}
