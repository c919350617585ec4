// CATLASS's BatchedMatmul, with the tiles of its example 01. The cores share all batches' tasks.
func.func @batched_matmul(%a: tensor<5x256x1024xf16>, %b: tensor<5x1024x512xf16>) -> tensor<5x256x512xf16> {
  %c = ascend.block_mmad %a, %b l1 [128, 256, 256] l0 [128, 256, 64] swizzle [3, 1]
      : (tensor<5x256x1024xf16>, tensor<5x1024x512xf16>) -> tensor<5x256x512xf16>
  return %c : tensor<5x256x512xf16>
}
