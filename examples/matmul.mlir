// No size is a multiple of a tile, and the compiler chooses the tiles.
func.func @matmul(%a: tensor<1000x1200xf16>, %b: tensor<1200x1100xf16>) -> tensor<1000x1100xf16> {
  %c = ascend.block_mmad %a, %b
      : (tensor<1000x1200xf16>, tensor<1200x1100xf16>) -> tensor<1000x1100xf16>
  return %c : tensor<1000x1100xf16>
}
