// RUN: ascend-opt %examples/confusion_transpose.mlir -p 'ascend-lower{to=instructions}' | filecheck %s --check-prefix=COPIES
// RUN: ascend-opt %s -p 'ascend-lower{to=grid},ascend-tile-l1{transpose_scratch=1024}' | filecheck %s --check-prefix=TILE
// RUN: ascend-opt %s -p 'ascend-lower{to=instructions transpose_scratch=1024}' | filecheck %s --check-prefix=HALF
// RUN: ascend-opt %s -p 'ascend-lower{to=instructions transpose_scratch=2048}' | filecheck %s --check-prefix=MOST
// RUN: not ascend-opt %s -p 'ascend-lower{transpose_scratch=511}' 2>&1 | filecheck %s --check-prefix=RANGE
// RUN: ascend-opt %s -p 'ascend-lower{to=instructions transpose_scratch=999999}' | filecheck %s --check-prefix=MOST

// COPIES-NOT: trans_data_to_5hd
// COPIES:     ascend.data_copy
// COPIES-NOT: trans_data_to_5hd

// TILE: %[[SCRATCH:.*]] = ascend.alloc : memref<1024xi8, #ascend.space<ub>>
// TILE: ascend.confusion_transpose NZ2ND_0213, %in_ub_slot into %out_ub_slot, %[[SCRATCH]]

// HALF:      scf.for %piece = %c0 to %c4 step %c2
// HALF:        ascend.trans_data_to_5hd %[[SCRATCH:[a-z_0-9]*]], %in_ub_slot
// HALF:        ascend.pipe_barrier V
// HALF:        ascend.trans_data_to_5hd %out_ub_slot[%{{.*}}], %[[SCRATCH]]

// MOST-NOT:     scf.for %piece
// MOST-COUNT-2: ascend.trans_data_to_5hd {{.*}} repeat = 4

// RANGE: error: transpose_scratch is 511, but this NZ2ND_0213 needs 512 bytes

module attributes {ascend.cores = 1} {
  func.func @f(%x: tensor<2x1x64x32xf16, #ascend.layout<NZ>>) -> tensor<2x64x1x32xf16> {
    %y = ascend.confusion_transpose NZ2ND_0213, %x : (tensor<2x1x64x32xf16, #ascend.layout<NZ>>) -> tensor<2x64x1x32xf16>
    return %y : tensor<2x64x1x32xf16>
  }
}
