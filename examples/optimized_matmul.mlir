// CATLASS's OptimizedMatmul, with the tiles of its example 06. Rows of 1000 elements are not a
// multiple of 512 bytes, so `pad` has the vector cores rewrite both operands first.
#dn = #ascend.layout<DN>

func.func @optimized_matmul(%a: tensor<900x1000xf16>, %b: tensor<1000x1100xf16, #dn>) -> tensor<900x1100xf16> {
  %c = ascend.block_mmad %a, %b l1 [128, 256, 256] l0 [128, 256, 64] swizzle [3, 1] preload shuffle_k pad
      : (tensor<900x1000xf16>, tensor<1000x1100xf16, #dn>) -> tensor<900x1100xf16>
  return %c : tensor<900x1100xf16>
}
