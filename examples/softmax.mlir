// The softmax of attention scores: 12 heads of 128 queries on 200 keys. Each vector core takes
// whole rows, many to an instruction, and computes in f32.
func.func @softmax(%scores: tensor<12x128x200xf16>) -> tensor<12x128x200xf16> {
  %weights = ascend.softmax %scores : (tensor<12x128x200xf16>) -> tensor<12x128x200xf16>
  return %weights : tensor<12x128x200xf16>
}
