// The vendor's introductory kernel: split over the vector cores, and double-buffered through UB.
func.func @add(%x: tensor<8x2048xf16>, %y: tensor<8x2048xf16>) -> tensor<8x2048xf16> {
  %z = ascend.add %x, %y : (tensor<8x2048xf16>, tensor<8x2048xf16>) -> tensor<8x2048xf16>
  return %z : tensor<8x2048xf16>
}
