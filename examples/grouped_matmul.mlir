// The experts of a mixture, in one launch. The tokens are sorted by expert, and %ends says where
// each expert's tokens end. An expert may have none.
func.func @grouped_matmul(%tokens: tensor<301x200xf16>, %experts: tensor<5x200x90xf16>,
                          %ends: tensor<5xi64>) -> tensor<301x90xf16> {
  %c = ascend.grouped_mmad %tokens, %experts, %ends
      : (tensor<301x200xf16>, tensor<5x200x90xf16>, tensor<5xi64>) -> tensor<301x90xf16>
  return %c : tensor<301x90xf16>
}
