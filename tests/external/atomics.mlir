// Upstream MLIR gives each kind of atomic write the meaning that the interpreter does.
// RUN: ascend-opt %s -p ascend-lower -o %t.mlir
// RUN: %check upstream %s %t.mlir

func.func @f(%x: memref<128xf32>, %n: memref<128xi32>, %y: memref<192xf32>, %m: memref<192xi32>,
             %new_y: memref<192xf32> {ascend.in_place = 2}, %new_m: memref<192xi32> {ascend.in_place = 3})
    attributes {ascend.kernel = "vector", ascend.blocks = 2, ascend.in_order} {
  %floats = ascend.alloc : memref<64xf32, #ascend.space<ub>>
  %integers = ascend.alloc : memref<64xi32, #ascend.space<ub>>
  %c64 = arith.constant 64 : index
  %block = ascend.block_idx
  %at = arith.muli %block, %c64 : index
  ascend.data_copy %floats, %x[%at] blocks = 8
  ascend.data_copy %integers, %n[%at] blocks = 8
  ascend.data_copy atomic_add %new_y, %floats blocks = 8
  ascend.data_copy atomic_max %new_y[64], %floats blocks = 8
  ascend.data_copy atomic_min %new_y[128], %floats blocks = 8
  ascend.data_copy atomic_add %new_m, %integers blocks = 8
  ascend.data_copy atomic_max %new_m[64], %integers blocks = 8
  ascend.data_copy atomic_min %new_m[128], %integers blocks = 8
  func.return
}
