// RUN: ascend-opt %s --split-input-file -p convert-ascend-to-loops --verify-diagnostics | filecheck %s
// RUN: not ascend-opt %S/loops.mlir --split-input-file -p 'convert-ascend-to-loops{vector_width=16}' \
// RUN:   2>&1 | filecheck %s --check-prefix WIDTH

// WIDTH: error: vector_width must be 128, 256 or 512, not 16

func.func @tensors(%x: tensor<8xf16>) -> tensor<8xf16> {
  %y = ascend.add %x, %x : (tensor<8xf16>, tensor<8xf16>) -> tensor<8xf16>
  return %y : tensor<8xf16>
}
// CHECK:      error: @tensors still works on tensors
// CHECK-NEXT: note: run ascend-lower{to=instructions} first

// -----

func.func @unplanned(%y: memref<8xi8>) attributes {ascend.kernel = "vector"} {
  %tile = ascend.alloc : memref<64xf32, #ascend.space<ub>>
  return
}
// CHECK:      error: this buffer has no address yet
// CHECK-NEXT: note: run ascend-plan-memory first

// -----

func.func @tiles(%y: memref<64xf32>) attributes {ascend.kernel = "vector"} {
  %tile = ascend.alloc at 0 : memref<64xf32, #ascend.space<ub>>
  ascend.copy %y, %tile
  return
}
// CHECK: error: cannot convert 'ascend.copy' to loops

// -----

func.func @foreign(%y: memref<64xf32>) attributes {ascend.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %value = memref.load %y[%c0] : memref<64xf32>
  return
}
// CHECK: error: cannot convert 'memref.load' to loops

// -----

func.func private @ascend_fault() {
  return
}
// CHECK: error: the name @ascend_fault is reserved for reporting faults
