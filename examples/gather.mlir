// Rows are copied through UB on a 910B. With --chip 950, each SIMT thread copies one.
func.func @gather(%x: tensor<20001x1023xf32>, %index: tensor<12288xui32>) -> tensor<12288x1023xf32> {
  %y = ascend.gather %x, %index
      : (tensor<20001x1023xf32>, tensor<12288xui32>) -> tensor<12288x1023xf32>
  return %y : tensor<12288x1023xf32>
}
