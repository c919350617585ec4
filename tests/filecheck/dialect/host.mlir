// RUN: ASCEND_ROUNDTRIP

func.func private @kernel(%x: memref<8xf32>, %y: memref<8xf32> {ascend.role = "output"})
    attributes {ascend.kernel = "vector"} {
  return
}

func.func @calls(%x: tensor<8xf32>) -> tensor<8xf32> {
  // CHECK: %y = ascend.call_kernel @kernel(%x) : (tensor<8xf32>) -> tensor<8xf32>
  %y = ascend.call_kernel @kernel(%x) : (tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

func.func private @uploads(%buffer: memref<2xi32>) {
  // CHECK: ascend.upload %buffer, dense<[3, 4]> : tensor<2xi32>
  ascend.upload %buffer, dense<[3, 4]> : tensor<2xi32>
  return
}
