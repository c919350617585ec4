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

func.func @two_maps(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.matmul: expected 3 indexing maps, but got 2
  // CHECK: | {{.*}}linalg.matmul
  %r = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>] ins(%a, %b : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @depths_differ(%a: tensor<4x5xf32>, %b: tensor<6x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.matmul: axis 0 of operand 1 is 6, but must be 5
  // CHECK: | {{.*}}linalg.matmul
  %r = linalg.matmul ins(%a, %b : tensor<4x5xf32>, tensor<6x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @batch_of_matrices(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.batch_matmul: operand 0 must have rank 3, but it has rank 2
  // CHECK: | {{.*}}linalg.batch_matmul
  %r = linalg.batch_matmul ins(%a, %b : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @op_that_xdsl_lacks(%a: tensor<4x4xf32>, %b: tensor<4xf32>, %c: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: error: cannot read linalg.conv_1d; docs/linalg.md lists the ops that convert
  // CHECK: | {{.*}}linalg.conv_1d
  %r = linalg.conv_1d ins(%a, %b : tensor<4x4xf32>, tensor<4xf32>) outs(%c : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

#same = affine_map<(i, j) -> (i, j)>
#window = affine_map<(i, j) -> (i + j, j)>
func.func @generic(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // CHECK: error: cannot convert linalg.generic: each axis must follow one loop, or be 0
  // CHECK: | {{.*}}linalg.generic
  %r = linalg.generic {indexing_maps = [#window, #same], iterator_types = ["parallel", "parallel"]} ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) {
  ^body(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}
