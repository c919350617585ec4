// Scenario 1, from [B, N, S, H/N] in NZ to [B, S, N, H/N] in ND.
#nz = #ascend.layout<NZ>

func.func @transpose(%x: tensor<1x2x64x32xf16, #nz>) -> tensor<1x64x2x32xf16> {
  %y = ascend.confusion_transpose NZ2ND_0213, %x
      : (tensor<1x2x64x32xf16, #nz>) -> tensor<1x64x2x32xf16>
  return %y : tensor<1x64x2x32xf16>
}
