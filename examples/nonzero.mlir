// The result's shape depends on the data, so the kernel writes it to shape_out.
func.func @nonzero(%x: tensor<32x64xf32>) -> tensor<?x2xi64> {
  %found = ascend.nonzero %x : (tensor<32x64xf32>) -> tensor<?x2xi64>
  return %found : tensor<?x2xi64>
}
