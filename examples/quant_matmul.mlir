// CATLASS's QuantMatmul, with the tiles of its example 12. The two ops become one kernel, in which
// the vector cores scale each tile while the cube core computes the next.
#dn = #ascend.layout<DN>

func.func @quant_matmul(%a: tensor<256x1024xi8>, %b: tensor<1024x512xi8, #dn>,
                        %scale: tensor<512xf16>, %per_token: tensor<256xf16>) -> tensor<256x512xf16> {
  %acc = ascend.block_mmad %a, %b l1 [128, 256, 512] l0 [128, 256, 128] swizzle [3, 1] preload shuffle_k
      : (tensor<256x1024xi8>, tensor<1024x512xi8, #dn>) -> tensor<256x512xi32>
  %d = ascend.dequant %acc, %scale, %per_token
      : (tensor<256x512xi32>, tensor<512xf16>, tensor<256xf16>) -> tensor<256x512xf16>
  return %d : tensor<256x512xf16>
}
