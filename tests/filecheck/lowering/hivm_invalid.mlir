// RUN: ascend-opt %s --split-input-file --verify-diagnostics -t hivm | filecheck %s

// CHECK: error: the HIVM export does not take a module for 950PR_9589
// CHECK: | {{.*}}builtin.module
builtin.module attributes {ascend.chip = "950"} {
}

// -----

// CHECK: error: the HIVM export does not take a mix kernel
// CHECK: | {{.*}}func.func
func.func @mix_kernel(%x: memref<256xf16>) attributes {ascend.kernel = "mix"} {
  return
}

// -----

func.func @buffer_in_l1(%x: memref<256xf16>) attributes {ascend.kernel = "cube"} {
  // CHECK: error: the HIVM export does not take a buffer in L1
  // CHECK: | {{.*}}ascend.alloc
  %l1 = ascend.alloc : memref<256xf16, #ascend.space<l1>>
  return
}

// -----

func.func @kernel(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  return
}
func.func @launch_in_branch(%x: memref<256xf16>) {
  %true = arith.constant true
  scf.if %true {
    // CHECK: error: the HIVM export does not take a launch in a loop or a branch
    // CHECK: | {{.*}}ascend.launch
    ascend.launch @kernel(%x)
  }
  return
}

// -----

func.func @trans_data(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %ub = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take ascend.trans_data_to_5hd in a vector kernel
  // CHECK: | {{.*}}ascend.trans_data_to_5hd
  ascend.trans_data_to_5hd %ub[256], %ub repeat = 1
  return
}

// -----

func.func @saturation(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %ub = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  %wide = ascend.alloc : memref<256xf32, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take ascend.vcast in mode saturate
  // CHECK: | {{.*}}ascend.vcast
  ascend.vcast saturate %ub, %wide count = 256
  return
}

// -----

func.func @padding(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %ub = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take ascend.data_copy_pad with left or right padding
  // CHECK: | {{.*}}ascend.data_copy_pad
  ascend.data_copy_pad pad %ub, %x bytes = 10, right = 3
  return
}

// -----

func.func @dynamic_stride(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %ub = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  %n = ascend.block_num
  // CHECK: error: the HIVM export does not take ascend.vadd with strides that are only known at run time
  // CHECK: | {{.*}}ascend.vadd
  ascend.vadd %ub, %ub, %ub count = 16, repeat = 2, dst_stride = %n
  return
}

// -----

func.func @repeats_collide(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %ub = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take ascend.vadd whose repeats all write one place
  // CHECK: | {{.*}}ascend.vadd
  ascend.vadd %ub, %ub, %ub count = 16, repeat = 2
  return
}

// -----

func.func @narrow_heads(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %merged = ascend.alloc : memref<1x16x16xf16, #ascend.layout<NZ>, #ascend.space<ub>>
  %heads = ascend.alloc : memref<1x2x16x8xf16, #ascend.layout<NZ>, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take NZ2NZ_012_WITH_N in UB with heads that start inside a 32-byte block
  // CHECK: | {{.*}}ascend.confusion_transpose
  ascend.confusion_transpose NZ2NZ_012_WITH_N, %merged into %heads : (memref<1x16x16xf16, #ascend.layout<NZ>, #ascend.space<ub>>) -> memref<1x2x16x8xf16, #ascend.layout<NZ>, #ascend.space<ub>>
  return
}

// -----

func.func @blocked_transpose(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %nz = ascend.alloc : memref<32x32xf16, #ascend.layout<NZ>, #ascend.space<ub>>
  %zn = ascend.alloc : memref<32x32xf16, #ascend.layout<ZN>, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take a transposing copy in UB of anything but an ND or DN matrix
  // CHECK: | {{.*}}ascend.copy
  ascend.copy %zn, %nz
  return
}

// -----

func.func @narrow_fractals(%a: memref<16x16xf16>, %c: memref<16x16xf32, #ascend.layout<NZ>>) attributes {ascend.kernel = "cube"} {
  // CHECK: error: the HIVM export does not take a matmul's result in layout <NZ, 16x8>
  // CHECK: | {{.*}}ascend.block_mmad
  ascend.block_mmad %a, %a into %c : (memref<16x16xf16>, memref<16x16xf16>) -> memref<16x16xf32, #ascend.layout<NZ>>
  return
}

// -----

func.func @odd_blocks(%a: memref<16x32xf16, #ascend.layout<ZZ, 3x16>>, %b: memref<32x16xf16>, %c: memref<16x16xf16>) attributes {ascend.kernel = "cube"} {
  // CHECK: error: the HIVM export does not take a tile of a matmul's operand in layout <ZZ, 3x16>, whose blocks break inside a fractal
  // CHECK: | {{.*}}ascend.block_mmad
  ascend.block_mmad %a, %b into %c : (memref<16x32xf16, #ascend.layout<ZZ, 3x16>>, memref<32x16xf16>) -> memref<16x16xf16>
  return
}

// -----

func.func @misaligned_view(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %ub = ascend.alloc : memref<512xf16, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take a view of f16 that starts inside an element
  // CHECK: | {{.*}}ascend.view
  %odd = ascend.view %x at 1 : memref<16xf16>
  ascend.data_copy %ub, %odd blocks = 1
  return
}

// -----

func.func @foreign_op(%x: memref<256xf16>) attributes {ascend.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  // CHECK: error: the HIVM export does not take memref.load in a vector kernel
  // CHECK: | {{.*}}memref.load
  %v = memref.load %x[%c0] : memref<256xf16>
  return
}

// -----

func.func @reduction(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  // CHECK: error: the HIVM export does not take a reduction along rows
  // CHECK: | {{.*}}ascend.softmax
  %y = ascend.softmax %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// -----

func.func @bitwise_mask() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  %bytes = ascend.alloc : memref<256xi8, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take ascend.vabs with a bitwise mask
  // CHECK: | {{.*}}ascend.vabs
  ascend.vabs %u, %u count = 128, mask_low = 0x1
  return
}

// -----

func.func @counter() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  %bytes = ascend.alloc : memref<256xi8, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take ascend.vabs in mode counter
  // CHECK: | {{.*}}ascend.vabs
  ascend.vabs counter %u, %u count = 200
  return
}

// -----

func.func @rounding() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  %bytes = ascend.alloc : memref<256xi8, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take ascend.vcast
  // CHECK: | {{.*}}ascend.vcast
  ascend.vcast floor %bytes, %u count = 256
  return
}

// -----

func.func @comparison() attributes {ascend.kernel = "vector"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  %bytes = ascend.alloc : memref<256xi8, #ascend.space<ub>>
  // CHECK: error: the HIVM export does not take ascend.vcompare
  // CHECK: | {{.*}}ascend.vcompare
  ascend.vcompare lt %bytes, %u, %u count = 256
  return
}

// -----

func.func @attention(%x: tensor<1x2x9x32xf16>) -> tensor<1x2x9x32xf16> {
  // CHECK: error: the HIVM export does not take ascend.attention
  // CHECK: -t ascendc takes it
  %o = ascend.attention %x, %x, %x : (tensor<1x2x9x32xf16>, tensor<1x2x9x32xf16>, tensor<1x2x9x32xf16>) -> tensor<1x2x9x32xf16>
  return %o : tensor<1x2x9x32xf16>
}
