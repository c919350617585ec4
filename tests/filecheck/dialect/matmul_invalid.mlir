// RUN: ASCEND_DIAGNOSTICS

func.func @three_operands(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>, %c: tensor<32xf16>) {
  // CHECK: error: ascend.block_mmad: expected 2, 4 or 5 operands, but got 3
  %r = ascend.block_mmad %a, %b, %c : (tensor<32x32xf16>, tensor<32x32xf16>, tensor<32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @operand_type(%a: tensor<32x32xi32>, %b: tensor<32x32xi32>) {
  // CHECK: error: ascend.block_mmad: A must be f16, bf16, f32 or i8, but it is i32
  %r = ascend.block_mmad %a, %b : (tensor<32x32xi32>, tensor<32x32xi32>) -> tensor<32x32xi32>
  return
}

// -----

func.func @mixed_operands(%a: tensor<32x32xf16>, %b: tensor<32x32xbf16>) {
  // CHECK: error: ascend.block_mmad: B must be f16, but it is bf16
  %r = ascend.block_mmad %a, %b : (tensor<32x32xf16>, tensor<32x32xbf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @operand_rank(%a: tensor<32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: A must have rank 2 or more, but it has rank 1
  %r = ascend.block_mmad %a, %b : (tensor<32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @short_lines(%a: tensor<32x32xf16, #ascend.layout<NZ, 16x8>>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: A has layout NZ, 16x8, whose lines are not a multiple of 32 bytes
  %r = ascend.block_mmad %a, %b : (tensor<32x32xf16, #ascend.layout<NZ, 16x8>>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @result_type(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: the result must be f16 or f32, but it is bf16
  %r = ascend.block_mmad %a, %b : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xbf16>
  return
}

// -----

func.func @integer_result_type(%a: tensor<32x32xi8>, %b: tensor<32x32xi8>) {
  // CHECK: error: ascend.block_mmad: the result must be i32, but it is i8
  %r = ascend.block_mmad %a, %b : (tensor<32x32xi8>, tensor<32x32xi8>) -> tensor<32x32xi8>
  return
}

// -----

func.func @result_layout(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: the result must be ND or NZ with its own fractal or 16x16, but it is DN
  %r = ascend.block_mmad %a, %b : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16, #ascend.layout<DN>>
  return
}

// -----

func.func @depths(%a: tensor<32x48xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: A has 48 columns, but B has 32 rows
  %r = ascend.block_mmad %a, %b : (tensor<32x48xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @batches(%a: tensor<2x32x32xf16>, %b: tensor<3x32x32xf16>) {
  // CHECK: error: ascend.block_mmad: A has a batch of 2, but B has one of 3
  %r = ascend.block_mmad %a, %b : (tensor<2x32x32xf16>, tensor<3x32x32xf16>) -> tensor<2x32x32xf16>
  return
}

// -----

func.func @result_without_batch(%a: tensor<2x32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: the result must have rank 3, but it has rank 2
  %r = ascend.block_mmad %a, %b : (tensor<2x32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @clause_length(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: l1 needs 3 numbers, not 2
  %r = ascend.block_mmad %a, %b l1 [16, 16] : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @tile_multiple(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: l1 [16, 24, 16] must be positive multiples of 16
  %r = ascend.block_mmad %a, %b l1 [16, 24, 16] : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @empty_tile(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: l0 [16, 0, 16] must be positive multiples of 16
  %r = ascend.block_mmad %a, %b l0 [16, 0, 16] : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @byte_tile_multiple(%a: tensor<32x32xi8>, %b: tensor<32x32xi8>) {
  // CHECK: error: ascend.block_mmad: l1 [32, 32, 16] must be positive multiples of 32
  %r = ascend.block_mmad %a, %b l1 [32, 32, 16] : (tensor<32x32xi8>, tensor<32x32xi8>) -> tensor<32x32xi32>
  return
}

// -----

func.func @tiles_differ(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: l1 [32, 32, 32] and l0 [16, 32, 32] must have the same M and N
  %r = ascend.block_mmad %a, %b l1 [32, 32, 32] l0 [16, 32, 32] : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @l0_deeper_than_l1(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: l1 [32, 32, 16] and l0 [32, 32, 32]: K of l0 must not exceed K of l1
  %r = ascend.block_mmad %a, %b l1 [32, 32, 16] l0 [32, 32, 32] : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @swizzle_width(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: swizzle [0, 0] must be [1 to 1048576, 0 or 1]
  %r = ascend.block_mmad %a, %b swizzle [0, 0] : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @swizzle_direction(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: swizzle [3, 2] must be [1 to 1048576, 0 or 1]
  %r = ascend.block_mmad %a, %b swizzle [3, 2] : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @huge_clause(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: numbers in clauses are at most 1048576
  %r = ascend.block_mmad %a, %b l1 [16, 16, 2097152] : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @clause_order(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: unexpected 'swizzle'; the clauses are, in order: l1, l0, swizzle, preload, shuffle_k, pad, split_k
  %r = ascend.block_mmad %a, %b preload swizzle [3, 0] : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @epilogue_of_floats(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>, %c: tensor<32xf16>, %d: tensor<32xf16>) {
  // CHECK: error: ascend.block_mmad: A of a dequantised product must be i8, but it is f16
  %r = ascend.block_mmad %a, %b, %c, %d : (tensor<32x32xf16>, tensor<32x32xf16>, tensor<32xf16>, tensor<32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @epilogue_layout(%a: tensor<32x32xi8>, %b: tensor<32x32xi8>, %c: tensor<32xf16>, %d: tensor<32xf16>) {
  // CHECK: error: ascend.block_mmad: a dequantised result must be ND, but it is NZ, 16x16
  %r = ascend.block_mmad %a, %b, %c, %d : (tensor<32x32xi8>, tensor<32x32xi8>, tensor<32xf16>, tensor<32xf16>) -> tensor<32x32xf16, #ascend.layout<NZ>>
  return
}

// -----

func.func @accumulator_type(%a: tensor<4x8xf32>, %b: tensor<8xf16>, %c: tensor<4xf16>) {
  // CHECK: error: ascend.dequant: the accumulator must be i32, but it is f32
  %r = ascend.dequant %a, %b, %c : (tensor<4x8xf32>, tensor<8xf16>, tensor<4xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @accumulator_rank(%a: tensor<8xi32>, %b: tensor<8xf16>, %c: tensor<4xf16>) {
  // CHECK: error: ascend.dequant: the accumulator must have rank 2 or more, but it has rank 1
  %r = ascend.dequant %a, %b, %c : (tensor<8xi32>, tensor<8xf16>, tensor<4xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @accumulator_layout(%a: tensor<4x8xi32, #ascend.layout<NZ>>, %b: tensor<8xf16>, %c: tensor<4xf16>) {
  // CHECK: error: ascend.dequant: the accumulator must be ND, but it is NZ, 16x8
  %r = ascend.dequant %a, %b, %c : (tensor<4x8xi32, #ascend.layout<NZ>>, tensor<8xf16>, tensor<4xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @scale_type(%a: tensor<4x8xi32>, %b: tensor<8xi32>, %c: tensor<4xf32>) {
  // CHECK: error: ascend.dequant: the scale must be f16, bf16 or f32, but it is i32
  %r = ascend.dequant %a, %b, %c : (tensor<4x8xi32>, tensor<8xi32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @per_token_type(%a: tensor<4x8xi32>, %b: tensor<8xf16>, %c: tensor<4xi32>) {
  // CHECK: error: ascend.dequant: the per-token scale must be f16, bf16 or f32, but it is i32
  %r = ascend.dequant %a, %b, %c : (tensor<4x8xi32>, tensor<8xf16>, tensor<4xi32>) -> tensor<4x8xf16>
  return
}

// -----

func.func @dequantised_type(%a: tensor<4x8xi32>, %b: tensor<8xf16>, %c: tensor<4xf16>) {
  // CHECK: error: ascend.dequant: the result must be f16, bf16 or f32, but it is i32
  %r = ascend.dequant %a, %b, %c : (tensor<4x8xi32>, tensor<8xf16>, tensor<4xf16>) -> tensor<4x8xi32>
  return
}

// -----

func.func @no_parts(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: split_k 0 must be 1 to 64
  %r = ascend.block_mmad %a, %b split_k 0 : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<32x32xf16>
  return
}

// -----

func.func @partial_alone(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: partial needs split_k
  %r = ascend.block_mmad %a, %b partial : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<1x32x32xf32>
  return
}

// -----

func.func @partial_type(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: a partial product must be f32, but it is f16
  %r = ascend.block_mmad %a, %b split_k 2 partial : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<2x32x32xf16>
  return
}

// -----

func.func @partial_epilogue(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>) {
  // CHECK: error: ascend.block_mmad: partial products have no epilogue
  %r = ascend.block_mmad %a, %b split_k 2 partial : (tensor<32x32xf16>, tensor<32x32xf16>) -> tensor<2x32x32xf32> epilogue (%s: f32) { ascend.yield %s : f32 }
  return
}

// -----

func.func @inner_batch(%a: tensor<2x1x3x4x8xf16>, %b: tensor<5x2x8x4xf16>) {
  // CHECK: error: ascend.block_mmad: A has a batch of 3, but B has one of 2
  %r = ascend.block_mmad %a, %b : (tensor<2x1x3x4x8xf16>, tensor<5x2x8x4xf16>) -> tensor<2x5x3x4x4xf16>
  return
}

// -----

func.func @parts_type(%p: tensor<2x4x8xf16>) {
  // CHECK: error: ascend.sum_parts: the parts must be f32 or i32, but it is f16
  %r = ascend.sum_parts %p : (tensor<2x4x8xf16>) -> tensor<4x8xf16> epilogue (%s: f32) { ascend.yield %s : f32 }
  return
}

// -----

func.func @parts_rank(%p: tensor<4x8xf32>) {
  // CHECK: error: ascend.sum_parts: the parts must be matrices, along a first axis
  %r = ascend.sum_parts %p : (tensor<4x8xf32>) -> tensor<4x8xf16> epilogue (%s: f32) { ascend.yield %s : f32 }
  return
}

// -----

func.func @parts_count(%p: tensor<?x4x8xf32>) {
  // CHECK: error: ascend.sum_parts: the number of parts must be static, and 1 to 64
  %r = ascend.sum_parts %p : (tensor<?x4x8xf32>) -> tensor<4x8xf16> epilogue (%s: f32) { ascend.yield %s : f32 }
  return
}

// -----

func.func @bias_length(%a: tensor<4x8xi32>, %b: tensor<8xf32>, %c: tensor<4xf32>) {
  // CHECK: error: ascend.dequant: there are 8 columns, but the bias has 4
  %r = ascend.dequant %a, %b, %c, %c : (tensor<4x8xi32>, tensor<8xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4x8xf16>
  return
}

// -----

func.func @scale_rank(%a: tensor<4x8xi32>, %b: tensor<1x8xf16>, %c: tensor<4xf16>) {
  // CHECK: error: ascend.dequant: the scale must have rank 1, but it has rank 2
  %r = ascend.dequant %a, %b, %c : (tensor<4x8xi32>, tensor<1x8xf16>, tensor<4xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @per_token_rank(%a: tensor<4x8xi32>, %b: tensor<8xf16>, %c: tensor<4x1xf16>) {
  // CHECK: error: ascend.dequant: the per-token scale must have rank 1, but it has rank 2
  %r = ascend.dequant %a, %b, %c : (tensor<4x8xi32>, tensor<8xf16>, tensor<4x1xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @scale_count(%a: tensor<4x8xi32>, %b: tensor<4xf16>, %c: tensor<4xf16>) {
  // CHECK: error: ascend.dequant: there are 8 columns, but 4 scales
  %r = ascend.dequant %a, %b, %c : (tensor<4x8xi32>, tensor<4xf16>, tensor<4xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @per_token_count(%a: tensor<4x8xi32>, %b: tensor<8xf16>, %c: tensor<8xf16>) {
  // CHECK: error: ascend.dequant: there are 4 rows, but 8 per-token scales
  %r = ascend.dequant %a, %b, %c : (tensor<4x8xi32>, tensor<8xf16>, tensor<8xf16>) -> tensor<4x8xf16>
  return
}
