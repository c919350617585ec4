// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p convert-ascend-to-instructions | filecheck %s

func.func @unaligned_lines(%x: memref<4x9xf16>) attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<4x5xf16, #ascend.space<l1>>
  %tile = ascend.slice %x[0 for 4, 0 for 5] : memref<4x5xf16>
  // CHECK: :3: error: cannot copy this from <ND> in GM to <ND> in L1: each line in L1 must start on a 32-byte block
  ascend.copy %l1, %tile
  return
}

// -----

func.func @crossed_lines(%x: memref<32x32xf16, #ascend.layout<DN>>) attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<32x32xf16, #ascend.layout<NZ>, #ascend.space<l1>>
  // CHECK: error: cannot copy this from <DN> in GM to <NZ, 16x16> in L1: their lines must run the same way
  ascend.copy %l1, %x
  return
}

// -----

func.func @not_in_fractals() attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<32x32xf16, #ascend.space<l1>>
  %l0 = ascend.alloc : memref<32x32xf16, #ascend.layout<ZZ>, #ascend.space<l0a>>
  // CHECK: error: {{.*}}: both must be laid out in fractals
  ascend.copy %l0, %l1
  return
}

// -----

func.func @split_squares() attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<32x32xf32, #ascend.layout<NZ>, #ascend.space<l1>>
  %l0 = ascend.alloc : memref<32x32xf32, #ascend.layout<ZN>, #ascend.space<l0b>>
  // CHECK: error: {{.*}}: the two fractals of each square must be neighbours
  ascend.copy %l0, %l1
  return
}

// -----

func.func @transposing_fixpipe(%y: memref<16x16xf32, #ascend.layout<DN>>) attributes {ascend.kernel = "cube"} {
  %l0 = ascend.alloc : memref<16x16xf32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
  // CHECK: error: {{.*}}: Fixpipe cannot transpose
  ascend.copy %y, %l0
  return
}

// -----

func.func @rows_to_l1() attributes {ascend.kernel = "cube"} {
  %l0 = ascend.alloc : memref<16x16xf32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
  %l1 = ascend.alloc : memref<16x16xf16, #ascend.space<l1>>
  // CHECK: error: {{.*}}: 910B1 stores only 16-bit NZ tiles from L0C in L1
  ascend.copy %l1, %l0
  return
}

// -----

func.func @to_the_bias_table() attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<64xf32, #ascend.space<l1>>
  %bias = ascend.alloc : memref<64xf32, #ascend.space<bt>>
  // CHECK: error: {{.*}}: write ascend.load_bias or ascend.load_scales to fill that memory
  ascend.copy %bias, %l1
  return
}
