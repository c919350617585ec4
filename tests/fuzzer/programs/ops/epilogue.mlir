func.func @f(%a: tensor<5x20xf16>, %b: tensor<20x18xf16>, %gate: tensor<5x18xf16>) -> tensor<5x18xf16> {
  %c = ascend.block_mmad %a, %b : (tensor<5x20xf16>, tensor<20x18xf16>) -> tensor<5x18xf16>
  %size = math.absf %c : tensor<5x18xf16>
  %y = arith.mulf %size, %gate : tensor<5x18xf16>
  return %y : tensor<5x18xf16>
}
