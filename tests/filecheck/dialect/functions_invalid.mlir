// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p ascend-bufferize | filecheck %s

// CHECK: error: @two_blocks works on tensors, so it must have one block
func.func @two_blocks(%a: tensor<4xf32>) {
  cf.br ^next
  ^next:
  return
}

// -----

// CHECK: error: argument 1 of @scalar_argument: expected a ranked tensor, but got index
func.func @scalar_argument(%a: tensor<4xf32>, %n: index) {
  return
}

// -----

// CHECK: error: argument 1 of @buffer_argument: expected a ranked tensor, but got memref<4xf32>
func.func @buffer_argument(%a: tensor<4xf32>, %m: memref<4xf32>) {
  return
}

// -----

func.func @foreign_op(%a: tensor<4xf32>) -> (tensor<4xf32>) {
  // CHECK: error: cannot lower or run 'arith.addf'
  %r = arith.addf %a, %a : tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @foreign_terminator(%a: tensor<4xf32>) {
  // CHECK: error: cannot lower or run 'llvm.unreachable'
  llvm.unreachable
}

// -----

func.func @after_nonzero(%a: tensor<4xf32>) {
  %i = ascend.nonzero %a : (tensor<4xf32>) -> tensor<?x1xi64>
  // CHECK: error: the shape of an ascend.nonzero depends on the data, so it can only be returned
  %r = ascend.convert_layout %i : (tensor<?x1xi64>) -> tensor<?x1xi64>
  return
}

// -----

func.func @sizes_disagree_through_unknown(%a: tensor<4xf32>) {
  %b = ascend.convert_layout %a : (tensor<4xf32>) -> tensor<?xf32>
  // CHECK: error: ascend.convert_layout: axis 0 of the result must be 4, but its type says 5
  %r = ascend.convert_layout %b : (tensor<?xf32>) -> tensor<5xf32>
  return
}

// -----

// CHECK: error: two arguments have the same ascend.name
func.func @arguments_share_a_name(%a: tensor<4xf32> {ascend.name = "x"}, %b: tensor<4xf32> {ascend.name = "x"}) {
  return
}

// -----

// CHECK: error: two results have the same ascend.name
func.func @results_share_a_name(%a: tensor<4xf32>) -> (tensor<4xf32> {ascend.name = "y"}, tensor<4xf32> {ascend.name = "y"}) {
  return %a, %a : tensor<4xf32>, tensor<4xf32>
}

// -----

func.func @in_place_but_not_elementwise(%a: tensor<4xf32>) -> (tensor<4xf32> {ascend.name = "a"}) {
  // CHECK: error: input 'a' is updated in place
  %r = ascend.convert_layout %a : (tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @in_place_but_still_needed(%a: tensor<4xf32>) -> (tensor<4xf32> {ascend.name = "a"}) {
  %r = ascend.add %a, %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  // CHECK: error: input 'a' is updated in place, but the old value is still needed here
  %s = ascend.add %a, %r : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @broadcast_in_place(%x: tensor<4x8xf32>, %y: tensor<8xf32>) -> (tensor<4x8xf32> {ascend.name = "y"}) {
  // CHECK: error: input 'y' is updated in place
  %r = ascend.add %x, %y : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}
