func.func @f(%x: tensor<6x20xf16>) -> tensor<3x2x8xf16> {
  %part = tensor.extract_slice %x[0, 3] [6, 8] [1, 2] : tensor<6x20xf16> to tensor<6x8xf16>
  %y = tensor.expand_shape %part [[0, 1], [2]] output_shape [3, 2, 8] : tensor<6x8xf16> into tensor<3x2x8xf16>
  return %y : tensor<3x2x8xf16>
}
