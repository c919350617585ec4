// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p 'ascend-lower{to=grid}' | filecheck %s

!t = tensor<512x512xf16>
func.func @l1(%a: !t) -> !t {
  // CHECK:      tile_grid_invalid.mlir:8:8: error: l1 [256, 256, 512] needs 1024 KiB of L1, but 910B1 has 512 KiB
  // CHECK-NEXT: note: A 256x512xf16 = 256 KiB x 2 buffers; B 512x256xf16 = 256 KiB x 2 buffers
  // CHECK-NEXT: note: l1 [128, 256, 256] l0 [128, 256, 64] fits
  %c = ascend.block_mmad %a, %a l1 [256, 256, 512] : (!t, !t) -> !t
  return %c : !t
}

// -----

!t = tensor<512x512xf32>
func.func @l0a(%a: !t) -> !t {
  // CHECK:      error: l0 [256, 16, 64] needs 128 KiB of L0A, but 910B1 has 64 KiB
  // CHECK-NEXT: note: A 256x64xf32 = 64 KiB x 2 buffers
  %c = ascend.block_mmad %a, %a l0 [256, 16, 64] : (!t, !t) -> !t
  return %c : !t
}

// -----

module attributes {ascend.chip = "950"} {
  func.func @too_many_blocks(%x: tensor<4x1xf16>, %index: tensor<134215681xui32>) -> tensor<134215681x1xf16> {
    // CHECK: error: a SIMT gather of 134215681 rows is over the limit of 65535 blocks of 2048 threads
    %y = ascend.gather %x, %index : (tensor<4x1xf16>, tensor<134215681xui32>) -> tensor<134215681x1xf16>
    return %y : tensor<134215681x1xf16>
  }
}

// -----

func.func @narrow_coordinates(%x: tensor<4294967297xi8>) -> tensor<?x1xui32> {
  // CHECK: error: ui32 cannot hold the coordinates along an axis of 4294967297
  %i = ascend.nonzero %x : (tensor<4294967297xi8>) -> tensor<?x1xui32>
  return %i : tensor<?x1xui32>
}
