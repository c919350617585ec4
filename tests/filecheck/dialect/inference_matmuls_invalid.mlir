// RUN: ASCEND_DIAGNOSTICS

func.func @grouped_rank(%a: tensor<40x32xf16>, %b: tensor<32x16xf16>, %c: tensor<3xi64>) {
  // CHECK: error: ascend.grouped_mmad: B must have rank 3, but it has rank 2
  %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<32x16xf16>, tensor<3xi64>) -> tensor<40x16xf16>
  return
}

// -----

func.func @ends_type(%a: tensor<40x32xf16>, %b: tensor<3x32x16xf16>, %c: tensor<3xi16>) {
  // CHECK: error: ascend.grouped_mmad: ends must be i32 or i64, but it is i16
  %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<3x32x16xf16>, tensor<3xi16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @ends_count(%a: tensor<40x32xf16>, %b: tensor<3x32x16xf16>, %c: tensor<4xi64>) {
  // CHECK: error: ascend.grouped_mmad: B has 3 groups, but there are 4 ends
  %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<3x32x16xf16>, tensor<4xi64>) -> tensor<40x16xf16>
  return
}

// -----

func.func @no_groups(%a: tensor<40x32xf16>, %b: tensor<0x32x16xf16>, %c: tensor<0xi64>) {
  // CHECK: error: ascend.grouped_mmad: there must be at least one group, but B has 0
  %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<0x32x16xf16>, tensor<0xi64>) -> tensor<40x16xf16>
  return
}

// -----

func.func @grouped_depth(%a: tensor<40x32xf16>, %b: tensor<3x48x16xf16>, %c: tensor<3xi64>) {
  // CHECK: error: ascend.grouped_mmad: A has 32 columns, but B has 48 rows
  %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<3x48x16xf16>, tensor<3xi64>) -> tensor<40x16xf16>
  return
}

// -----

func.func @grouped_blocked_a(%a: tensor<40x32xf16, #ascend.layout<NZ>>, %b: tensor<3x32x16xf16>, %c: tensor<3xi64>) {
  // CHECK: error: ascend.grouped_mmad: A must be ND or DN, but it is NZ
  %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16, #ascend.layout<NZ>>, tensor<3x32x16xf16>, tensor<3xi64>) -> tensor<40x16xf16>
  return
}

// -----

func.func @grouped_lines(%a: tensor<40x32xf16>, %b: tensor<3x32x16xf16, #ascend.layout<ZZ, 3x5>>, %c: tensor<3xi64>) {
  // CHECK: error: ascend.grouped_mmad: B has layout ZZ, 3x5, whose lines are not a multiple of 32 bytes
  %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<3x32x16xf16, #ascend.layout<ZZ, 3x5>>, tensor<3xi64>) -> tensor<40x16xf16>
  return
}

// -----

func.func @grouped_result_type(%a: tensor<40x32xf16>, %b: tensor<3x32x16xf16>, %c: tensor<3xi64>) {
  // CHECK: error: ascend.grouped_mmad: the result must be f16 or f32, but it is bf16
  %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<3x32x16xf16>, tensor<3xi64>) -> tensor<40x16xbf16>
  return
}

// -----

func.func @grouped_result_layout(%a: tensor<40x32xf16>, %b: tensor<3x32x16xf16>, %c: tensor<3xi64>) {
  // CHECK: error: ascend.grouped_mmad: the result must be ND
  %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<3x32x16xf16>, tensor<3xi64>) -> tensor<40x16xf16, #ascend.layout<NZ>>
  return
}

// -----

func.func @grouped_split(%a: tensor<40x32xf16>, %b: tensor<3x32x16xf16>, %c: tensor<3xi64>) {
  // CHECK: error: unexpected 'split_k'; the clauses are, in order: l1, l0, swizzle, preload, shuffle_k
  %r = ascend.grouped_mmad %a, %b, %c split_k 2 : (tensor<40x32xf16>, tensor<3x32x16xf16>, tensor<3xi64>) -> tensor<40x16xf16>
  return
}

// -----

func.func @activations(%a: tensor<40x32xf32>, %b: tensor<32x16xi8>, %c: tensor<16xf16>) {
  // CHECK: error: ascend.widening_mmad: A must be f16 or bf16, but it is f32
  %r = ascend.widening_mmad %a, %b, %c : (tensor<40x32xf32>, tensor<32x16xi8>, tensor<16xf16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @weights(%a: tensor<40x32xf16>, %b: tensor<32x16xf16>, %c: tensor<16xf16>) {
  // CHECK: error: ascend.widening_mmad: W must be i8, but it is f16
  %r = ascend.widening_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<32x16xf16>, tensor<16xf16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @blocked_weights(%a: tensor<40x32xf16>, %b: tensor<32x16xi8, #ascend.layout<NZ>>, %c: tensor<16xf16>) {
  // CHECK: error: ascend.widening_mmad: W must be ND or DN, but it is NZ
  %r = ascend.widening_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<32x16xi8, #ascend.layout<NZ>>, tensor<16xf16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @blocked_batch(%a: tensor<2x40x32xf16, #ascend.layout<NZ>>, %b: tensor<32x16xi8>, %c: tensor<16xf16>) {
  // CHECK: error: ascend.widening_mmad: an A of rank 3 or more must be ND
  %r = ascend.widening_mmad %a, %b, %c : (tensor<2x40x32xf16, #ascend.layout<NZ>>, tensor<32x16xi8>, tensor<16xf16>) -> tensor<2x40x16xf16>
  return
}

// -----

func.func @activation_lines(%a: tensor<40x32xf16, #ascend.layout<ZZ, 3x5>>, %b: tensor<32x16xi8>, %c: tensor<16xf16>) {
  // CHECK: error: ascend.widening_mmad: A has layout ZZ, 3x5, whose lines are not a multiple of 32 bytes
  %r = ascend.widening_mmad %a, %b, %c : (tensor<40x32xf16, #ascend.layout<ZZ, 3x5>>, tensor<32x16xi8>, tensor<16xf16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @scale_type(%a: tensor<40x32xf16>, %b: tensor<32x16xi8>, %c: tensor<16xf32>) {
  // CHECK: error: ascend.widening_mmad: the scales must be f16, but it is f32
  %r = ascend.widening_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<32x16xi8>, tensor<16xf32>) -> tensor<40x16xf16>
  return
}

// -----

func.func @scale_rank(%a: tensor<40x32xf16>, %b: tensor<32x16xi8>, %c: tensor<2x16xf16>) {
  // CHECK: error: ascend.widening_mmad: a table of scales by channel must have rank 1, but it has rank 2
  %r = ascend.widening_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<32x16xi8>, tensor<2x16xf16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @packed_columns(%a: tensor<40x32xf16>, %b: tensor<32x16xi8>, %c: tensor<16xf16>) {
  // CHECK: error: ascend.widening_mmad: W has 32 columns of i4, but the scales have 16
  %r = ascend.widening_mmad %a, %b, %c i4 : (tensor<40x32xf16>, tensor<32x16xi8>, tensor<16xf16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @packed_rows(%a: tensor<40x32xf16>, %b: tensor<32x16xi8, #ascend.layout<DN>>, %c: tensor<16xf16>) {
  // CHECK: error: ascend.widening_mmad: A has 32 columns, but W has 64 rows of i4
  %r = ascend.widening_mmad %a, %b, %c i4 : (tensor<40x32xf16>, tensor<32x16xi8, #ascend.layout<DN>>, tensor<16xf16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @group_size(%a: tensor<40x32xf16>, %b: tensor<32x16xi8>, %c: tensor<2x16xf16>) {
  // CHECK: error: ascend.widening_mmad: a group must be a positive multiple of 16
  %r = ascend.widening_mmad %a, %b, %c group 24 : (tensor<40x32xf16>, tensor<32x16xi8>, tensor<2x16xf16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @group_count(%a: tensor<40x32xf16>, %b: tensor<32x16xi8>, %c: tensor<2x16xf16>, %d: tensor<3x16xf16>) {
  // CHECK: error: ascend.widening_mmad: K makes 2 groups of 16, but the offsets have 3 rows
  %r = ascend.widening_mmad %a, %b, %c, %d group 16 : (tensor<40x32xf16>, tensor<32x16xi8>, tensor<2x16xf16>, tensor<3x16xf16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @widening_preload(%a: tensor<40x32xf16>, %b: tensor<32x16xi8>, %c: tensor<16xf16>) {
  // CHECK: error: unexpected 'preload'; the clauses are, in order: i4, group, l1, l0, swizzle, shuffle_k
  %r = ascend.widening_mmad %a, %b, %c preload : (tensor<40x32xf16>, tensor<32x16xi8>, tensor<16xf16>) -> tensor<40x16xf16>
  return
}

// -----

func.func @i8_weights(%a: tensor<40x32xf16>, %b: tensor<32x16xi8>) {
  // CHECK: error: ascend.block_mmad: B must be f16, but it is i8; ascend.widening_mmad takes i8 and i4 weights
  %r = ascend.block_mmad %a, %b : (tensor<40x32xf16>, tensor<32x16xi8>) -> tensor<40x16xf16>
  return
}

// -----

func.func @i4_operands(%a: tensor<40x64xi4>, %b: tensor<64x16xi4>) {
  // CHECK: error: ascend.block_mmad: an operand cannot be i4, as two share a byte; pass weights packed in i8 to ascend.widening_mmad
  %r = ascend.block_mmad %a, %b : (tensor<40x64xi4>, tensor<64x16xi4>) -> tensor<40x16xi32>
  return
}

// -----

func.func @check_type(%ends: memref<3xui32>) {
  // CHECK: error: ascend.check_ends: the ends must be i32 or i64, but it is ui32
  ascend.check_ends %ends rows 40
  return
}
