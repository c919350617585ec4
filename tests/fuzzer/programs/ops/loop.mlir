func.func private @step(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %shift = arith.constant dense<[0.5, -0.25]> : tensor<2xf32>
  %y = ascend.add %x, %shift : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

func.func @f(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %trips = arith.constant 3 : index
  %rows = tensor.dim %x, %c0 : tensor<?x2xf32>
  %has_rows = arith.cmpi sgt, %rows, %c1 : index
  cf.assert %has_rows, "too few rows"
  %last = scf.for %i = %c0 to %trips step %c1 iter_args(%now = %x) -> (tensor<?x2xf32>) {
    %next = func.call @step(%now) : (tensor<?x2xf32>) -> tensor<?x2xf32>
    scf.yield %next : tensor<?x2xf32>
  }
  return %last : tensor<?x2xf32>
}
