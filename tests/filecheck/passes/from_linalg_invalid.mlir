// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p 'ascend-lower{to=grid}' | filecheck %s

func.func @on_buffers(%a: memref<4x4xf32>, %b: memref<4x4xf32>, %c: memref<4x4xf32>) {
  // CHECK: error: cannot convert linalg.matmul: only the form on ranked tensors converts
  // CHECK: | {{.*}}linalg.matmul
  linalg.matmul ins(%a, %b : memref<4x4xf32>, memref<4x4xf32>) outs(%c : memref<4x4xf32>)
  return
}

// -----

func.func @wide_integers(%a: tensor<4x4xi32>, %b: tensor<4x4xi32>, %c: tensor<4x4xi32>) -> tensor<4x4xi32> {
  // CHECK: error: cannot convert linalg.matmul: A must be f16, bf16, f32 or i8, but it is i32
  // CHECK: | {{.*}}linalg.matmul
  %r = linalg.matmul ins(%a, %b : tensor<4x4xi32>, tensor<4x4xi32>) outs(%c : tensor<4x4xi32>) -> tensor<4x4xi32>
  return %r : tensor<4x4xi32>
}

// -----

func.func @doubles(%a: tensor<4x4xf64>, %b: tensor<4x4xf64>, %c: tensor<4x4xf64>) -> tensor<4x4xf64> {
  // CHECK: error: cannot convert linalg.matmul: A must be f16, bf16, f32 or i8, but it is f64
  // CHECK: | {{.*}}linalg.matmul
  %r = linalg.matmul ins(%a, %b : tensor<4x4xf64>, tensor<4x4xf64>) outs(%c : tensor<4x4xf64>) -> tensor<4x4xf64>
  return %r : tensor<4x4xf64>
}

// -----

func.func @mixed_operands(%a: tensor<4x4xf16>, %b: tensor<4x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.matmul: B must be f16, but it is f32
  // CHECK: | {{.*}}linalg.matmul
  %r = linalg.matmul ins(%a, %b : tensor<4x4xf16>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @narrow_sum(%a: tensor<4x4xi8>, %b: tensor<4x4xi8>, %c: tensor<4x4xi16>) -> tensor<4x4xi16> {
  // CHECK: error: cannot convert linalg.matmul: the result must be i32, but it is i16
  // CHECK: | {{.*}}linalg.matmul
  %r = linalg.matmul ins(%a, %b : tensor<4x4xi8>, tensor<4x4xi8>) outs(%c : tensor<4x4xi16>) -> tensor<4x4xi16>
  return %r : tensor<4x4xi16>
}

// -----

func.func @unsigned(%a: tensor<4x4xi8>, %b: tensor<4x4xi8>, %c: tensor<4x4xi32>) -> tensor<4x4xi32> {
  // CHECK: error: cannot convert linalg.matmul: the cube has no unsigned product
  // CHECK: | {{.*}}linalg.matmul
  %r = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %b : tensor<4x4xi8>, tensor<4x4xi8>) outs(%c : tensor<4x4xi32>) -> tensor<4x4xi32>
  return %r : tensor<4x4xi32>
}

// -----

func.func @broadcast_vector(%a: tensor<4xf32>, %b: tensor<4x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.matmul: the map of A is (k), but a map may only swap the last two axes or leave out an operand's batch
  // CHECK: | {{.*}}linalg.matmul
  %r = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>] ins(%a, %b : tensor<4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @two_maps(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.matmul: expected 3 indexing maps, but got 2
  // CHECK: | {{.*}}linalg.matmul
  %r = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>] ins(%a, %b : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @depths_differ(%a: tensor<4x5xf32>, %b: tensor<6x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.matmul: A has 5 columns, but B has 6 rows
  // CHECK: | {{.*}}linalg.matmul
  %r = linalg.matmul ins(%a, %b : tensor<4x5xf32>, tensor<6x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @batch_of_matrices(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.batch_matmul: A must have rank 3, but it has rank 2
  // CHECK: | {{.*}}linalg.batch_matmul
  %r = linalg.batch_matmul ins(%a, %b : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @leading_axes(%x: tensor<2x3x4xf32>, %y: tensor<3x2x4xf32>) -> tensor<3x2x4xf32> {
  // CHECK: error: cannot convert linalg.transpose: [1, 0, 2] moves more than the last two axes
  // CHECK: | {{.*}}linalg.transpose
  %r = linalg.transpose ins(%x : tensor<2x3x4xf32>) outs(%y : tensor<3x2x4xf32>) permutation = [1, 0, 2]
  return %r : tensor<3x2x4xf32>
}

// -----

func.func @filled_with_ones(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %one = arith.constant 1.0 : f32
  // CHECK: error: linalg.fill can only clear an accumulator to zero
  // CHECK: | {{.*}}linalg.fill
  %c = linalg.fill ins(%one : f32) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %r = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @constant_operand(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot lower or run 'arith.constant'
  // CHECK: | {{.*}}arith.constant
  %b = arith.constant dense<2.0> : tensor<4x4xf32>
  %r = linalg.matmul ins(%a, %b : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @other_named_op(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.mul
  // CHECK: | {{.*}}linalg.mul
  %r = linalg.mul ins(%a, %b : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @op_that_xdsl_lacks(%a: tensor<4x4xf32>, %b: tensor<4xf32>, %c: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: error: cannot read linalg.matvec; linalg's matmul, batch_matmul and transpose convert
  // CHECK: | {{.*}}linalg.matvec
  %r = linalg.matvec ins(%a, %b : tensor<4x4xf32>, tensor<4xf32>) outs(%c : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

#same = affine_map<(i, j) -> (i, j)>
func.func @generic(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.generic
  // CHECK: | {{.*}}linalg.generic
  %r = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]} ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) {
  ^body(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}
