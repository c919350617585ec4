// The front of BERT-base: look up 384 tokens, project them, and split the result into 12 heads.
#nz = #ascend.layout<NZ>

func.func @transformer(%table: tensor<30522x768xf16>, %tokens: tensor<384xui32>,
                       %weights: tensor<768x768xf16>) -> tensor<1x12x384x64xf16> {
  %embedded = ascend.gather %table, %tokens
      : (tensor<30522x768xf16>, tensor<384xui32>) -> tensor<384x768xf16>
  %projected = ascend.block_mmad %embedded, %weights
      : (tensor<384x768xf16>, tensor<768x768xf16>) -> tensor<384x768xf16, #nz>
  %batch = ascend.reshape %projected : (tensor<384x768xf16, #nz>) -> tensor<1x384x768xf16, #nz>
  %heads = ascend.confusion_transpose NZ2ND_012_WITH_N, %batch
      : (tensor<1x384x768xf16, #nz>) -> tensor<1x12x384x64xf16>
  return %heads : tensor<1x12x384x64xf16>
}
