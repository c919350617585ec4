// A linear layer with 4-bit weights, two to a byte along K, and a scale for each 128 of them. The
// vector cores widen one slice of the weights while the cube multiplies the one before.
#dn = #ascend.layout<DN>

func.func @w4a16_matmul(%x: tensor<8x1024xf16>, %w: tensor<512x768xi8, #dn>,
                        %scales: tensor<8x768xf16>) -> tensor<8x768xf16> {
  %y = ascend.widening_mmad %x, %w, %scales i4 group 128
      : (tensor<8x1024xf16>, tensor<512x768xi8, #dn>, tensor<8x768xf16>) -> tensor<8x768xf16>
  return %y : tensor<8x768xf16>
}
