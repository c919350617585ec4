// RUN: ASCEND_DIAGNOSTICS

func.func @operand_count(%a: tensor<4xf32>) {
  // CHECK: error: ascend.add: expected 2 operands, but got 1
  %r = ascend.add %a : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @nothing_to_write(%t: tensor<4xf32>, %m: memref<4xf32>) {
  // CHECK: error: ascend.convert_layout: expected a result or a buffer to write, but got 0
  "ascend.convert_layout"(%t) <{operandSegmentSizes = array<i32: 1, 0>}> : (tensor<4xf32>) -> ()
  return
}

// -----

func.func @result_and_buffer(%t: tensor<4xf32>, %m: memref<4xf32>) {
  // CHECK: error: ascend.convert_layout: expected a result or buffers to write, but got both
  %r = "ascend.convert_layout"(%t, %m) <{operandSegmentSizes = array<i32: 1, 1>}> : (tensor<4xf32>, memref<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @buffer_for_tensor(%a: memref<4xf32>) {
  // CHECK: error: ascend.convert_layout: expected a tensor, but got memref<4xf32>
  %r = ascend.convert_layout %a : (memref<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @tensor_for_buffer(%a: tensor<4xf32>, %b: memref<4xf32>) {
  // CHECK: error: ascend.convert_layout: expected a memref, but got tensor<4xf32>
  ascend.convert_layout %a into %b : (tensor<4xf32>) -> (memref<4xf32>)
  return
}

// -----

func.func @operand_on_chip(%b: memref<8xf32>) attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc : memref<8xf32, #ascend.space<ub>>
  // CHECK: error: ascend.convert_layout: operands must be in GM, but one is in UB
  ascend.convert_layout %a into %b : (memref<8xf32, #ascend.space<ub>>) -> (memref<8xf32>)
  return
}

// -----

func.func @unsized_buffer(%a: memref<?xf32>, %b: memref<8xf32>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.convert_layout: operand 0 is an argument with `?` sizes; give them with ascend.view
  ascend.convert_layout %a into %b : (memref<?xf32>) -> (memref<8xf32>)
  return
}

// -----

func.func @result_rank(%a: tensor<4xf32>) {
  // CHECK: error: ascend.convert_layout: the result must have rank 1, but it has rank 2
  %r = ascend.convert_layout %a : (tensor<4xf32>) -> tensor<4x1xf32>
  return
}

// -----

func.func @result_size(%a: tensor<4x?xf32>) {
  // CHECK: error: ascend.convert_layout: axis 0 of the result must be 4, but its type says 5
  %r = ascend.convert_layout %a : (tensor<4x?xf32>) -> tensor<5x3xf32>
  return
}

// -----

func.func @type_count(%a: tensor<4xf32>) {
  // CHECK: error: expected 2 types, but got 1
  %r = ascend.add %a, %a : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @written_type(%a: tensor<4xf32>) {
  // CHECK: error: %a has type tensor<4xf32>, not tensor<5xf32>
  %r = ascend.convert_layout %a : (tensor<5xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @two_results(%a: tensor<4xf32>) {
  // CHECK: error: expected one result type, but got 2
  %r = ascend.convert_layout %a : (tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
  return
}

// -----

func.func @later_operand() {
  // CHECK: error: %r is used before it is defined
  %r = ascend.convert_layout %r : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @gather_table_rank(%a: tensor<8xf32>, %b: tensor<2xi32>) {
  // CHECK: error: ascend.gather: a tensor of rank 1 has no axis 1
  %r = ascend.gather %a, %b axis 1 : (tensor<8xf32>, tensor<2xi32>) -> tensor<2xf32>
  return
}

// -----

func.func @gather_index_rank(%a: tensor<8x4xf32>, %b: tensor<2x1xi32>) {
  // CHECK: error: ascend.gather: the result must have rank 3, but it has rank 2
  %r = ascend.gather %a, %b : (tensor<8x4xf32>, tensor<2x1xi32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @gather_index_type(%a: tensor<8x4xf32>, %b: tensor<2xi16>) {
  // CHECK: error: ascend.gather: the index must be ui32, i32 or i64, but it is i16
  %r = ascend.gather %a, %b : (tensor<8x4xf32>, tensor<2xi16>) -> tensor<2x4xf32>
  return
}

// -----

func.func @gather_result_type(%a: tensor<8x4xf32>, %b: tensor<2xi32>) {
  // CHECK: error: ascend.gather: the result must be f32, but it is f16
  %r = ascend.gather %a, %b : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<2x4xf16>
  return
}

// -----

func.func @gather_table_layout(%a: tensor<8x4xf32, #ascend.layout<NZ>>, %b: tensor<2xi32>) {
  // CHECK: error: ascend.gather: the table must be ND, but it is NZ, 16x8
  %r = ascend.gather %a, %b : (tensor<8x4xf32, #ascend.layout<NZ>>, tensor<2xi32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @gather_result_layout(%a: tensor<8x4xf32>, %b: tensor<2xi32>) {
  // CHECK: error: ascend.gather: the result must be ND, but it is DN
  %r = ascend.gather %a, %b : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<2x4xf32, #ascend.layout<DN>>
  return
}

// -----

func.func @gather_result_shape(%a: tensor<8x4xf32>, %b: tensor<2xi32>) {
  // CHECK: error: ascend.gather: axis 0 of the result must be 2, but its type says 8
  %r = ascend.gather %a, %b : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @transpose_unknown(%a: tensor<4x4xf16>) {
  // CHECK: error: unknown transpose type 'NZ2ND_0231'; did you mean 'NZ2ND_0213'?
  %r = ascend.confusion_transpose NZ2ND_0231, %a : (tensor<4x4xf16>) -> tensor<4x4xf16>
  return
}

// -----

func.func @transpose_unsupported(%a: tensor<4x4xf16>) {
  // CHECK: error: the vendor marks NCHW2NHWC as unsupported by ConfusionTranspose
  %r = ascend.confusion_transpose NCHW2NHWC, %a : (tensor<4x4xf16>) -> tensor<4x4xf16>
  return
}

// -----

func.func @transpose_only_950(%a: tensor<4x4xf16>) {
  // CHECK: error: ND2ND_021 exists only on the 950 and is not supported; scenarios 1-7 are
  %r = ascend.confusion_transpose ND2ND_021, %a : (tensor<4x4xf16>) -> tensor<4x4xf16>
  return
}

// -----

func.func @transpose_unknown_in_generic_form(%a: tensor<4x4xf16>) {
  // CHECK: error: ascend.confusion_transpose: unknown transpose type 'ND2ND'; did you mean 'ND2ND_ONLY'?
  %r = "ascend.confusion_transpose"(%a) <{transpose_type = "ND2ND", operandSegmentSizes = array<i32: 1, 0>}> : (tensor<4x4xf16>) -> tensor<4x4xf16>
  return
}

// -----

func.func @transpose_of_bytes(%a: tensor<4x4xi8>) {
  // CHECK: error: ascend.confusion_transpose: elements must have 16 or 32 bits, but they are i8
  %r = ascend.confusion_transpose ND2ND_ONLY, %a : (tensor<4x4xi8>) -> tensor<4x4xi8>
  return
}

// -----

func.func @transpose_result_type(%a: tensor<4x4xf16>) {
  // CHECK: error: ascend.confusion_transpose: the result must be f16, but it is bf16
  %r = ascend.confusion_transpose ND2ND_ONLY, %a : (tensor<4x4xf16>) -> tensor<4x4xbf16>
  return
}

// -----

func.func @transpose_rank(%a: tensor<2x4x4xf16, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.confusion_transpose: the operand of NZ2ND_0213 must have rank 4, but it has rank 3
  %r = ascend.confusion_transpose NZ2ND_0213, %a : (tensor<2x4x4xf16, #ascend.layout<NZ>>) -> tensor<1x4x2x4xf16>
  return
}

// -----

func.func @transpose_default_f32_fractal(%a: tensor<1x2x4x4xf32, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.confusion_transpose: the operand of NZ2ND_0213 must have layout <NZ, 16x16>, but it has <NZ, 16x8>
  %r = ascend.confusion_transpose NZ2ND_0213, %a : (tensor<1x2x4x4xf32, #ascend.layout<NZ>>) -> tensor<1x4x2x4xf32>
  return
}

// -----

func.func @transpose_result_layout(%a: tensor<1x2x4x4xf16, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.confusion_transpose: the result of NZ2NZ_0213 must have layout <NZ, 16x16>, but it has <ND>
  %r = ascend.confusion_transpose NZ2NZ_0213, %a : (tensor<1x2x4x4xf16, #ascend.layout<NZ>>) -> tensor<1x4x2x4xf16>
  return
}

// -----

func.func @transpose_result_shape(%a: tensor<1x2x4x8xf16, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.confusion_transpose: axis 1 of the result must be 4, but its type says 2
  %r = ascend.confusion_transpose NZ2ND_0213, %a : (tensor<1x2x4x8xf16, #ascend.layout<NZ>>) -> tensor<1x2x4x8xf16>
  return
}

// -----

func.func @transpose_unknown_split(%a: tensor<1x4x8xf16, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.confusion_transpose: where H is split, N or H/N must be static
  %r = ascend.confusion_transpose NZ2ND_012_WITH_N, %a : (tensor<1x4x8xf16, #ascend.layout<NZ>>) -> tensor<1x?x4x?xf16>
  return
}

// -----

func.func @transpose_uneven_split(%a: tensor<1x4x8xf16, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.confusion_transpose: H = 8 is not a multiple of N = 3
  %r = ascend.confusion_transpose NZ2ND_012_WITH_N, %a : (tensor<1x4x8xf16, #ascend.layout<NZ>>) -> tensor<1x3x4x?xf16>
  return
}

// -----

func.func @transpose_no_heads(%a: tensor<1x4x8xf16, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.confusion_transpose: H is 8, but N is 0
  %r = ascend.confusion_transpose NZ2ND_012_WITH_N, %a : (tensor<1x4x8xf16, #ascend.layout<NZ>>) -> tensor<1x0x4x?xf16>
  return
}

// -----

func.func @transpose_scratch_in_gm(%a: memref<16x16xf16>, %b: memref<16x16xf16>, %s: memref<512xi8>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.confusion_transpose: only the form in UB takes a scratch buffer
  ascend.confusion_transpose ND2ND_ONLY, %a into %b, %s : (memref<16x16xf16>) -> (memref<16x16xf16>, memref<512xi8>)
  return
}

// -----

func.func @transpose_across_memories(%b: memref<16x16xf16>) attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc : memref<16x16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.confusion_transpose: one operand is in UB, but another is in GM
  ascend.confusion_transpose ND2ND_ONLY, %a into %b : (memref<16x16xf16, #ascend.space<ub>>) -> (memref<16x16xf16>)
  return
}

// -----

func.func @transpose_dynamic_in_ub(%a: memref<?x16xf16, #ascend.space<ub>>) {
  // CHECK: error: ascend.confusion_transpose: shapes in UB must be static
  ascend.confusion_transpose ND2ND_ONLY, %a into %a : (memref<?x16xf16, #ascend.space<ub>>) -> memref<?x16xf16, #ascend.space<ub>>
  return
}

// -----

func.func @transpose_ragged_in_ub() attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc : memref<16x8xf16, #ascend.space<ub>>
  %b = ascend.alloc : memref<8x16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.confusion_transpose: in UB, ND2ND_ONLY needs sizes that are multiples of 16
  ascend.confusion_transpose ND2ND_ONLY, %a into %b : (memref<16x8xf16, #ascend.space<ub>>) -> (memref<8x16xf16, #ascend.space<ub>>)
  return
}

// -----

func.func @transpose_unpadded_rows_in_ub() attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc : memref<1x2x16x8xf16, #ascend.layout<NZ>, #ascend.space<ub>>
  %b = ascend.alloc : memref<1x16x2x8xf16, #ascend.space<ub>>
  // CHECK: error: ascend.confusion_transpose: the result of NZ2ND_0213 must have layout <ZZ, 1x16>, but it has <ND>
  ascend.confusion_transpose NZ2ND_0213, %a into %b : (memref<1x2x16x8xf16, #ascend.layout<NZ>, #ascend.space<ub>>) -> (memref<1x16x2x8xf16, #ascend.space<ub>>)
  return
}

// -----

func.func @transpose_in_place() attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc : memref<16x16xf16, #ascend.space<ub>>
  // CHECK: error: ascend.confusion_transpose: the buffers must not overlap
  ascend.confusion_transpose ND2ND_ONLY, %a into %a : (memref<16x16xf16, #ascend.space<ub>>) -> (memref<16x16xf16, #ascend.space<ub>>)
  return
}

// -----

func.func @transpose_small_scratch() attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc : memref<1x2x16x16xf16, #ascend.layout<NZ>, #ascend.space<ub>>
  %b = ascend.alloc : memref<1x16x2x16xf16, #ascend.space<ub>>
  %s = ascend.alloc : memref<256xi8, #ascend.space<ub>>
  // CHECK: error: ascend.confusion_transpose: the scratch has 256 B, but needs at least 512 B
  ascend.confusion_transpose NZ2ND_0213, %a into %b, %s : (memref<1x2x16x16xf16, #ascend.layout<NZ>, #ascend.space<ub>>) -> (memref<1x16x2x16xf16, #ascend.space<ub>>, memref<256xi8, #ascend.space<ub>>)
  return
}

// -----

func.func @convert_layout_type(%a: tensor<4x4xf16>) {
  // CHECK: error: ascend.convert_layout: the result must be f16, but it is f32
  %r = ascend.convert_layout %a : (tensor<4x4xf16>) -> tensor<4x4xf32, #ascend.layout<NZ>>
  return
}

// -----

func.func @reshape_of_buffer(%a: memref<4xf32>, %b: memref<2x2xf32>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.reshape: a buffer is reshaped with ascend.view
  ascend.reshape %a into %b : (memref<4xf32>) -> (memref<2x2xf32>)
  return
}

// -----

func.func @reshape_type(%a: tensor<4xf32>) {
  // CHECK: error: ascend.reshape: the result must be f32, but it is i32
  %r = ascend.reshape %a : (tensor<4xf32>) -> tensor<4xi32>
  return
}

// -----

func.func @reshape_layout(%a: tensor<4x4xf32>) {
  // CHECK: error: ascend.reshape: the layout must stay ND, but the result is DN
  %r = ascend.reshape %a : (tensor<4x4xf32>) -> tensor<1x4x4xf32, #ascend.layout<DN>>
  return
}

// -----

func.func @reshape_two_unknowns(%a: tensor<4xf32>) {
  // CHECK: error: ascend.reshape: the result may have one `?` to infer, but it has 2
  %r = ascend.reshape %a : (tensor<4xf32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @reshape_unknown_beside_zero(%a: tensor<0xf32>) {
  // CHECK: error: ascend.reshape: a `?` cannot be inferred beside a size of 0
  %r = ascend.reshape %a : (tensor<0xf32>) -> tensor<?x0xf32>
  return
}

// -----

func.func @reshape_uneven(%a: tensor<7xf32>) {
  // CHECK: error: ascend.reshape: 7 elements do not divide by the result's static sizes, 2
  %r = ascend.reshape %a : (tensor<7xf32>) -> tensor<?x2xf32>
  return
}

// -----

func.func @reshape_count(%a: tensor<6xf32>) {
  // CHECK: error: ascend.reshape: the operand has 6 elements, but the result has 4
  %r = ascend.reshape %a : (tensor<6xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @reshape_blocked_axes(%a: tensor<4x8xf16, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.reshape: axis 0 of the result must be 4, but its type says 8
  %r = ascend.reshape %a : (tensor<4x8xf16, #ascend.layout<NZ>>) -> tensor<8x4xf16, #ascend.layout<NZ>>
  return
}

// -----

func.func @swap_axes_of_buffer(%a: memref<2x4xf32>, %b: memref<4x2xf32, #ascend.layout<DN>>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.swap_axes: a buffer's axes are swapped with ascend.view
  ascend.swap_axes %a into %b : (memref<2x4xf32>) -> (memref<4x2xf32, #ascend.layout<DN>>)
  return
}

// -----

func.func @swap_axes_rank(%a: tensor<4xf32>) {
  // CHECK: error: ascend.swap_axes: the operand must have at least two axes
  %r = ascend.swap_axes %a : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @swap_axes_type(%a: tensor<2x4xf32>) {
  // CHECK: error: ascend.swap_axes: the result must be f32, but it is i32
  %r = ascend.swap_axes %a : (tensor<2x4xf32>) -> tensor<4x2xi32, #ascend.layout<DN>>
  return
}

// -----

func.func @swap_axes_layout(%a: tensor<2x4xf16, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.swap_axes: the result must have layout <ZN, 16x16>, not <NZ, 16x16>
  %r = ascend.swap_axes %a : (tensor<2x4xf16, #ascend.layout<NZ>>) -> tensor<4x2xf16, #ascend.layout<NZ>>
  return
}

// -----

func.func @swap_axes_shape(%a: tensor<2x4xf32>) {
  // CHECK: error: ascend.swap_axes: axis 0 of the result must be 4, but its type says 2
  %r = ascend.swap_axes %a : (tensor<2x4xf32>) -> tensor<2x4xf32, #ascend.layout<DN>>
  return
}

// -----

func.func @add_type(%a: tensor<4xi8>, %b: tensor<4xi8>) {
  // CHECK: error: ascend.add: the first operand must be f16, bf16, f32 or i32, but it is i8
  %r = ascend.add %a, %b : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @add_mixed_types(%a: tensor<4xf16>, %b: tensor<4xf32>) {
  // CHECK: error: ascend.add: the second operand must be f16, but it is f32
  %r = ascend.add %a, %b : (tensor<4xf16>, tensor<4xf32>) -> tensor<4xf16>
  return
}

// -----

func.func @add_mixed_layouts(%a: tensor<4x4xf16>, %b: tensor<4x4xf16, #ascend.layout<DN>>) {
  // CHECK: error: ascend.add: the second operand must have layout <ND>, but it has <DN>
  %r = ascend.add %a, %b : (tensor<4x4xf16>, tensor<4x4xf16, #ascend.layout<DN>>) -> tensor<4x4xf16>
  return
}

// -----

func.func @add_ranks(%a: tensor<4xf16>, %b: tensor<1x4xf16>) {
  // CHECK: error: ascend.add: the result must have rank 2, but it has rank 1
  %r = ascend.add %a, %b : (tensor<4xf16>, tensor<1x4xf16>) -> tensor<4xf16>
  return
}

// -----

func.func @add_sizes(%a: tensor<4xf16>, %b: tensor<5xf16>) {
  // CHECK: error: ascend.add: axis 0 is 4 in the first operand, but 5 in the second
  %r = ascend.add %a, %b : (tensor<4xf16>, tensor<5xf16>) -> tensor<4xf16>
  return
}

// -----

func.func @nonzero_operand_layout(%a: tensor<4x4xf32, #ascend.layout<DN>>) {
  // CHECK: error: ascend.nonzero: the operand must be ND, but it is DN
  %r = ascend.nonzero %a : (tensor<4x4xf32, #ascend.layout<DN>>) -> tensor<?x2xi64>
  return
}

// -----

func.func @nonzero_result_layout(%a: tensor<4x4xf32>) {
  // CHECK: error: ascend.nonzero: the result must be ND, but it is DN
  %r = ascend.nonzero %a : (tensor<4x4xf32>) -> tensor<?x2xi64, #ascend.layout<DN>>
  return
}

// -----

func.func @nonzero_result_type(%a: tensor<4x4xf32>) {
  // CHECK: error: ascend.nonzero: the result must be i64, ui64 or ui32, but it is i32
  %r = ascend.nonzero %a : (tensor<4x4xf32>) -> tensor<?x2xi32>
  return
}

// -----

func.func @nonzero_static_count(%a: tensor<4x4xf32>) {
  // CHECK: error: ascend.nonzero: the result's first axis must be `?`
  %r = ascend.nonzero %a : (tensor<4x4xf32>) -> tensor<16x2xi64>
  return
}

// -----

func.func @nonzero_columns(%a: tensor<4x4xf32>) {
  // CHECK: error: ascend.nonzero: axis 1 of the result must be 2, but its type says 3
  %r = ascend.nonzero %a : (tensor<4x4xf32>) -> tensor<?x3xi64>
  return
}

// -----

func.func @nonzero_flag_bit(%a: tensor<4x4xf32>) {
  // CHECK: error: ascend.nonzero: flag_bit must be 31 or 28
  %r = ascend.nonzero %a flag_bit 30 : (tensor<4x4xf32>) -> tensor<?x2xi64>
  return
}

// -----

func.func @nonzero_shape_out(%a: memref<4xf32>, %b: memref<4x1xi64>, %s: memref<8xui64>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.nonzero: shape_out must have 72 bytes
  ascend.nonzero %a into %b, %s : (memref<4xf32>) -> (memref<4x1xi64>, memref<8xui64>)
  return
}
