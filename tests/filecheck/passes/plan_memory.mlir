// RUN: ascend-opt %s --split-input-file -p ascend-plan-memory --verify-diagnostics | filecheck %s

// Each copy is rounded up to the memory's alignment, and a fixed buffer stays where it is.
// CHECK-LABEL: @aligned
// CHECK-NEXT:  %odd = ascend.alloc copies 2 at 0 :
// CHECK-NEXT:  %fixed = ascend.alloc at 160 :
// CHECK-NEXT:  %too_long_for_the_gap = ascend.alloc at 192 :
// CHECK-NEXT:  %in_the_gap = ascend.alloc at 128 :
// CHECK-NEXT:  %a = ascend.alloc at 0 :
// CHECK-NEXT:  %next_fractal = ascend.alloc at 512 :
func.func @aligned() attributes {ascend.kernel = "mix"} {
  %odd = ascend.alloc copies 2 : memref<17xf16, #ascend.space<ub>>
  %fixed = ascend.alloc at 160 : memref<16xf16, #ascend.space<ub>>
  %too_long_for_the_gap = ascend.alloc : memref<32xf16, #ascend.space<ub>>
  %in_the_gap = ascend.alloc : memref<16xf16, #ascend.space<ub>>
  %a = ascend.alloc : memref<16xf16, #ascend.space<l0a>>
  %next_fractal = ascend.alloc : memref<16xf16, #ascend.space<l0a>>
  func.return
}

// -----

// CHECK-LABEL: @variants_share
// CHECK:       %common = ascend.alloc at 0 :
// CHECK:       %small = ascend.alloc at 64 :
// CHECK:       %large = ascend.alloc at 64 :
func.func @variants_share() attributes {ascend.kernel = "vector"} {
  %common = ascend.alloc : memref<16xf32, #ascend.space<ub>>
  %is_small = ascend.tiling_key_is 0
  scf.if %is_small {
    %small = ascend.alloc : memref<16xf32, #ascend.space<ub>>
    ascend.vadd %small, %common, %common count = 16
  }
  %is_large = ascend.tiling_key_is 1
  scf.if %is_large {
    %large = ascend.alloc : memref<40000xf32, #ascend.space<ub>>
    ascend.vadd %large, %common, %common count = 16
  }
  func.return
}

// -----

// CHECK:      error: the buffers need 250 KiB of UB at once, but 910B1 has 192 KiB
// CHECK-NEXT:   note: %x 16000xf32 = 62.5 KiB x 2 buffers
// CHECK-NEXT:   note: %y 32000xf32 = 125 KiB x 1 buffer
// CHECK-NEXT:   note: %later 8xf32 = 32 B x 1 buffer, not live at the peak
func.func @overflow() attributes {ascend.kernel = "vector"} {
  %x = ascend.alloc copies 2 : memref<16000xf32, #ascend.space<ub>>
  %y = ascend.alloc : memref<32000xf32, #ascend.space<ub>>
  %later = ascend.alloc : memref<8xf32, #ascend.space<ub>>
  %ping = ascend.slot %x[0]
  ascend.vadd %y, %ping, %ping count = 8
  ascend.duplicate %later count = 8
  func.return
}

// -----

// CHECK: error: ascend-plan-memory works on instructions; run ascend-bufferize first
func.func @too_early(%x: tensor<8xf16>) -> tensor<8xf16> {
  %y = ascend.add %x, %x : (tensor<8xf16>, tensor<8xf16>) -> tensor<8xf16>
  func.return %y : tensor<8xf16>
}
