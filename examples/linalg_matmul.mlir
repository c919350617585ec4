// A linear layer, x times the transpose of w, exactly as mlir-opt 22 prints it.
// The transpose costs nothing: the matmul reads w as a column-major operand.
//
//   ascend-run examples/linalg_matmul.mlir
//   ascend-opt examples/linalg_matmul.mlir -p convert-linalg-to-ascend,ascend-fold-layouts
module {
  func.func @linear(%arg0: tensor<200x500xf16>, %arg1: tensor<300x500xf16>) -> tensor<200x300xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<500x300xf16>
    %transposed = linalg.transpose ins(%arg1 : tensor<300x500xf16>) outs(%0 : tensor<500x300xf16>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<200x300xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<200x300xf32>) -> tensor<200x300xf32>
    %3 = linalg.matmul ins(%arg0, %transposed : tensor<200x500xf16>, tensor<500x300xf16>) outs(%2 : tensor<200x300xf32>) -> tensor<200x300xf32>
    return %3 : tensor<200x300xf32>
  }
}

