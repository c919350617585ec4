// RUN: ASCEND_ROUNDTRIP

func.func @split(%a: tensor<2x1x30x900xf16>, %b: tensor<3x900x70xf16>, %bias: tensor<70xf16>) -> tensor<2x3x30x70xf16> {
  // CHECK: %parts = ascend.block_mmad %a, %b preload split_k 4 partial : (tensor<2x1x30x900xf16>, tensor<3x900x70xf16>) -> tensor<4x2x3x30x70xf32>
  %parts = ascend.block_mmad %a, %b preload split_k 4 partial : (tensor<2x1x30x900xf16>, tensor<3x900x70xf16>) -> tensor<4x2x3x30x70xf32>
  // CHECK: %c = ascend.sum_parts %parts, %bias : (tensor<4x2x3x30x70xf32>, tensor<70xf16>) -> tensor<2x3x30x70xf16> epilogue (%sum: f32, %offset: f32) {
  %c = ascend.sum_parts %parts, %bias : (tensor<4x2x3x30x70xf32>, tensor<70xf16>) -> tensor<2x3x30x70xf16> epilogue (%sum: f32, %offset: f32) {
    %biased = arith.addf %sum, %offset : f32
    ascend.yield %biased : f32
  }
  return %c : tensor<2x3x30x70xf16>
}
