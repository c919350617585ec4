// RUN: ASCEND_ROUNDTRIP
// RUN: xdsl-opt %s | filecheck %s

// CHECK: ascend.gather %x, %index : (tensor<10x8xf32>, tensor<4xui32>) -> tensor<4x8xf32>
func.func @gather(%x: tensor<10x8xf32>, %index: tensor<4xui32>) -> tensor<4x8xf32> {
  %y = ascend.gather %x, %index : (tensor<10x8xf32>, tensor<4xui32>) -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}
