// RUN: ascend-opt %s -p convert-tensor-to-ascend | filecheck %s

// CHECK-LABEL: @slices
func.func @slices(%x: tensor<?x3x64xf16>, %table: tensor<512x8xf16>) -> (tensor<?x16xf16>, tensor<?x8xf16>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x3x64xf16>
  // CHECK: %[[PART:.*]] = ascend.extract %x [:, 1:2, 32:63:2] : (tensor<?x3x64xf16>) -> tensor<?x1x16xf16>
  // CHECK: ascend.reshape %[[PART]] sizes [dim(0, 0)]
  %odd = tensor.extract_slice %x[0, 1, 32] [%n, 1, 16] [1, 1, 2] : tensor<?x3x64xf16> to tensor<?x16xf16>
  // CHECK: %first = ascend.extract %table, %x [:dim(1, 0), :8]
  %first = tensor.extract_slice %table[0, 0] [%n, 8] [1, 1] : tensor<512x8xf16> to tensor<?x8xf16>
  return %odd, %first : tensor<?x16xf16>, tensor<?x8xf16>
}

// CHECK-LABEL: @reshapes
func.func @reshapes(%x: tensor<?x?x6xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %b = tensor.dim %x, %c0 : tensor<?x?x6xf32>
  %s = tensor.dim %x, %c1 : tensor<?x?x6xf32>
  // CHECK: %heads = ascend.reshape %x sizes [dim(0, 0), dim(0, 1)]
  %heads = tensor.expand_shape %x [[0], [1], [2, 3]] output_shape [%b, %s, 2, 3] : tensor<?x?x6xf32> into tensor<?x?x2x3xf32>
  // CHECK: %both = ascend.concat %heads, %heads axis 3
  %both = tensor.concat dim(3) %heads, %heads : (tensor<?x?x2x3xf32>, tensor<?x?x2x3xf32>) -> tensor<?x?x2x6xf32>
  // CHECK: %rows = ascend.reshape %both sizes [dim(0, 0), 12 * dim(0, 1)]
  %rows = tensor.collapse_shape %both [[0], [1, 2, 3]] : tensor<?x?x2x6xf32> into tensor<?x?xf32>
  return %rows : tensor<?x?xf32>
}
