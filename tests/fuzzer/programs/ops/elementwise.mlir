func.func @f(%x: tensor<5x19xf16>, %n: tensor<5x19xi32>) -> tensor<5x19xf32> {
  %three = arith.constant dense<3> : tensor<5x19xi32>
  %capped = arith.minsi %n, %three : tensor<5x19xi32>
  %factor = arith.sitofp %capped : tensor<5x19xi32> to tensor<5x19xf32>
  %wide = arith.extf %x : tensor<5x19xf16> to tensor<5x19xf32>
  %root = math.exp %wide : tensor<5x19xf32>
  %y = arith.mulf %root, %factor : tensor<5x19xf32>
  return %y : tensor<5x19xf32>
}
