// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p convert-arith-to-ascend | filecheck %s

func.func @no_instruction(%x: tensor<4x8xf32>) {
  // CHECK: error: the vector unit has no instruction for 'math.sin'
  %y = math.sin %x : tensor<4x8xf32>
  return
}

// -----

func.func @doubles(%x: tensor<4xf64>) {
  // CHECK: error: arith.addf: each tensor must be {{.*}}, but it is f64
  %y = arith.addf %x, %x : tensor<4xf64>
  return
}

// -----

func.func @long_sum(%x: tensor<4xi64>) {
  // CHECK: error: arith.addi: the vector unit cannot do this on i64
  %y = arith.addi %x, %x : tensor<4xi64>
  return
}

// -----

func.func @long_comparison(%x: tensor<4xi64>) {
  // CHECK: error: arith.cmpi: the vector unit cannot do this on i64
  %y = arith.cmpi slt, %x, %x : tensor<4xi64>
  return
}

// -----

func.func @long_constant(%x: tensor<4xi64>) {
  // CHECK: error: arith.constant: the vector unit has no constants beyond i32
  %c = arith.constant dense<4294967296> : tensor<4xi64>
  %y = arith.cmpi slt, %x, %c : tensor<4xi64>
  return
}

// -----

func.func @long_copy(%x: tensor<4xi64>) {
  // CHECK: error: ascend.map: an i64 operand can be converted or compared, but not yielded as it is
  %y = ascend.map %x : (tensor<4xi64>) -> tensor<4xi64> with (%a: i64) {
    ascend.yield %a : i64
  }
  return
}

// -----

func.func @no_tensors_in_the_signature() {
  // CHECK: error: arith.addf is on tensors, but @no_tensors_in_the_signature neither takes nor returns any
  %a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %s = arith.addf %a, %a : tensor<2xf32>
  return
}

// -----

func.func @predicate(%x: tensor<4x8xf32>) {
  // CHECK: error: 'lt' is not one of false, oeq
  %y = arith.cmpf lt, %x, %x : tensor<4x8xf32>
  return
}

// -----

func.func @integers_as_floats(%x: tensor<4xi32>) {
  // CHECK: error: arith.cmpf: cannot compare elements of tensor<4xi32>
  %y = arith.cmpf olt, %x, %x : tensor<4xi32>
  return
}

// -----

func.func @condition(%c: tensor<8xi1>, %x: tensor<4x8xf32>) {
  // CHECK: error: arith.select: the condition must be tensor<4x8xi1>
  %y = arith.select %c, %x, %x : tensor<8xi1>, tensor<4x8xf32>
  return
}

// -----

func.func @cast_shape(%x: tensor<4xi32>) {
  // CHECK: error: arith.sitofp: a cast cannot change the shape or the layout
  %y = arith.sitofp %x : tensor<4xi32> to tensor<4x8xf32>
  return
}

// -----

func.func @cast_width(%x: tensor<4xi32>) {
  // CHECK: error: arith.extsi: Destination bit-width must be larger
  %y = arith.extsi %x : tensor<4xi32> to tensor<4xi8>
  return
}

// -----

func.func @negative_eps(%x: tensor<4x8xf32>, %g: tensor<8xf32>) {
  // CHECK: error: ascend.rms_norm: eps must be finite and not negative, but it is -1.0
  %y = ascend.rms_norm %x, %g eps -1.0 : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @gamma_rank(%x: tensor<4x8xf32>) {
  // CHECK: error: ascend.rms_norm: gamma must have rank 1, but it has rank 2
  %y = ascend.rms_norm %x, %x eps 0.1 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @beta_length(%x: tensor<4x8xf32>, %g: tensor<8xf32>, %b: tensor<1xf32>) {
  // CHECK: error: ascend.layer_norm: a row has 8 elements, but beta has 1
  %y = ascend.layer_norm %x, %g, %b eps 0.1 : (tensor<4x8xf32>, tensor<8xf32>, tensor<1xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @integer_norm(%x: tensor<4xi32>) {
  // CHECK: error: ascend.rms_norm: the operand must be f16, bf16 or f32, but it is i32
  %y = ascend.rms_norm %x, %x eps 0.1 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return
}
