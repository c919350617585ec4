// CATLASS's BasicMatmul, with the tiles and the swizzle of its example 00.
func.func @basic_matmul(%a: tensor<256x1024xf16>, %b: tensor<1024x512xf16>) -> tensor<256x512xf16> {
  %c = ascend.block_mmad %a, %b l1 [128, 256, 256] l0 [128, 256, 64] swizzle [3, 0]
      : (tensor<256x1024xf16>, tensor<1024x512xf16>) -> tensor<256x512xf16>
  return %c : tensor<256x512xf16>
}
