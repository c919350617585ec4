// RUN: ASCEND_DIAGNOSTICS

func.func @no_region(%x0: tensor<4x8xf32>) {
  // CHECK: error: Expected 'with' before the region's arguments
  %r = ascend.map %x0 : (tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @element_type(%x0: tensor<4x8xf64>) {
  // CHECK: error: ascend.map: operand 0 must be f16, bf16, f32, i1, i8, i16, i32 or i64, but it is f64
  %r = ascend.map %x0 : (tensor<4x8xf64>) -> tensor<4x8xf32> with (%a: f32) {
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @argument_count(%x0: tensor<4x8xf32>, %x1: tensor<4x8xf32>) {
  // CHECK: error: ascend.map: the region needs one argument for each of the operands, but has 1 for 2
  %r = ascend.map %x0, %x1 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32> with (%a: f32) {
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @narrow_argument(%x0: tensor<4x8xf16>) {
  // CHECK: error: ascend.map: argument 0 stands for an element of f16, so it must be f32, but it is f16
  %r = ascend.map %x0 : (tensor<4x8xf16>) -> tensor<4x8xf32> with (%a: f16) {
    ascend.yield %a : f16
  }
  return
}

// -----

func.func @yield_count(%x0: tensor<4x8xf32>) {
  // CHECK: error: ascend.map: the region needs one yielded value for each of the results, but has 2 for 1
  %r = ascend.map %x0 : (tensor<4x8xf32>) -> tensor<4x8xf32> with (%a: f32) {
    ascend.yield %a, %a : f32, f32
  }
  return
}

// -----

func.func @yield_type(%x0: tensor<4x8xf32>) {
  // CHECK: error: ascend.map: yielded value 0 stands for an element of i32, so it must be i32, but it is f32
  %r = ascend.map %x0 : (tensor<4x8xf32>) -> tensor<4x8xi32> with (%a: f32) {
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @no_yield(%x0: tensor<4x8xf32>) {
  // CHECK: error: {{.*}}terminator
  %r = ascend.map %x0 : (tensor<4x8xf32>) -> tensor<4x8xf32> with (%a: f32) {
    %b = arith.addf %a, %a : f32
  }
  return
}

// -----

func.func @no_instruction(%x0: tensor<4x8xf32>) {
  // CHECK: error: the vector unit has no instruction for 'math.tan'
  %r = ascend.map %x0 : (tensor<4x8xf32>) -> tensor<4x8xf32> with (%a: f32) {
    %b = math.tan %a : f32
    ascend.yield %b : f32
  }
  return
}

// -----

func.func @other_scalar_type(%x0: tensor<4x8xf32>) {
  // CHECK: error: arith.constant: a region computes in f32, i1, i8, i16, i32 or i64, not f64
  %r = ascend.map %x0 : (tensor<4x8xf32>) -> tensor<4x8xf32> with (%a: f32) {
    %c = arith.constant 1.0 : f64
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @unknown_reduction(%x0: tensor<4x8xf32>) {
  // CHECK: error: ascend.reduce: unknown reduction 'median'
  %r = ascend.map %x0 : (tensor<4x8xf32>) -> tensor<4x8xf32> with (%a: f32) {
    %s = ascend.reduce median %a : f32
    ascend.yield %s : f32
  }
  return
}

// -----

func.func @integer_reduction(%x0: tensor<4x8xi32>) {
  // CHECK: error: a reduction works on f32, not i32
  %r = ascend.map %x0 : (tensor<4x8xi32>) -> tensor<4x8xf32> with (%a: i32) {
    %s = ascend.reduce sum %a : i32
    ascend.yield %s : i32
  }
  return
}

// -----

func.func @reduction_of_rank_0(%x0: tensor<f32>) {
  // CHECK: error: ascend.map: a reduction needs an axis to work along
  %r = ascend.map %x0 : (tensor<f32>) -> tensor<f32> with (%a: f32) {
    %s = ascend.reduce sum %a : f32
    ascend.yield %s : f32
  }
  return
}

// -----

func.func @sizes(%x0: tensor<4x8xf32>, %x1: tensor<4xf32>) {
  // CHECK: error: ascend.map: axis 1 is 8 in the first operand, but 4 in the second
  %r = ascend.map %x0, %x1 : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32> with (%a: f32, %b: f32) {
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @per_row_sizes(%x0: tensor<4x8xf32>, %x1: tensor<8xf32>) {
  // CHECK: error: ascend.map: axis 0 is 4 in the first operand, but 8 in the second
  %r = ascend.map %x0, %x1 : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32> with (%a: f32, %b: f32 per_row) {
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @not_one_for_each_row(%x0: tensor<4x8xf32>) {
  // CHECK: error: ascend.map: the result must have rank 2, but it has rank 1
  %r = ascend.map %x0 : (tensor<4x8xf32>) -> tensor<4xf32> with (%a: f32) {
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @row_result_size(%x0: tensor<4x8xf32>) {
  // CHECK: error: ascend.map: axis 0 of the result must be 4, but its type says 8
  %r = ascend.map %x0 : (tensor<4x8xf32>) -> tensor<8xf32> with (%a: f32) {
    %s = ascend.reduce sum %a : f32
    ascend.yield %s : f32
  }
  return
}

// -----

func.func @mixed_layouts(%x0: tensor<4x8xf32>) {
  // CHECK: error: ascend.map: the result must have layout <ND>, but it has <NZ, 16x8>
  %r = ascend.map %x0 : (tensor<4x8xf32>) -> tensor<4x8xf32, #ascend.layout<NZ>> with (%a: f32) {
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @blocked_reduction(%x0: tensor<4x8xf32, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.map: operands that are broadcast or reduced must be ND, but they are NZ, 16x8
  %r = ascend.map %x0 : (tensor<4x8xf32, #ascend.layout<NZ>>) -> tensor<4x8xf32, #ascend.layout<NZ>> with (%a: f32) {
    %s = ascend.reduce sum %a : f32
    ascend.yield %s : f32
  }
  return
}

// -----

func.func @value_from_outside(%x: tensor<4x8xf32>, %outer: f32) {
  // CHECK: error: %outer is used before it is defined
  %r = ascend.map %x : (tensor<4x8xf32>) -> tensor<4x8xf32> with (%a: f32) {
    ascend.yield %outer : f32
  }
  return
}

// -----

func.func @no_operands() {
  // CHECK: error: ascend.map: expected at least one operand
  %r = "ascend.map"() <{operandSegmentSizes = array<i32: 0, 0>}> ({
    ascend.yield
  }) : () -> tensor<4x8xf32>
  return
}

// -----

func.func @no_results(%x: tensor<4x8xf32>) {
  // CHECK: error: ascend.map: expected results or buffers to write
  ascend.map %x : (tensor<4x8xf32>) -> () with (%a: f32) {
    ascend.yield
  }
  return
}

// -----

func.func @per_row_out_of_range(%x: tensor<4x8xf32>) {
  // CHECK: error: ascend.map: per_row must list arguments of the region, in order
  %r = "ascend.map"(%x) <{operandSegmentSizes = array<i32: 1, 0>, per_row = array<i64: 3>}> ({
  ^bb0(%a: f32):
    ascend.yield %a : f32
  }) : (tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @reduction_outside(%a: f32) {
  // CHECK: error: ascend.reduce: this op belongs in an ascend.map
  %s = ascend.reduce sum %a : f32
  return
}

// -----

func.func @softmax_of_integers(%x0: tensor<4xi32>) {
  // CHECK: error: ascend.softmax: the operand must be f16, bf16 or f32, but it is i32
  %r = ascend.softmax %x0 : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @softmax_result(%x0: tensor<4x8xf32>) {
  // CHECK: error: ascend.softmax: the result must be f32, but it is f16
  %r = ascend.softmax %x0 : (tensor<4x8xf32>) -> tensor<4x8xf16>
  return
}

// -----

func.func @softmax_layout(%x0: tensor<4x8xf32, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.softmax: the operand must be ND, but it is NZ, 16x8
  %r = ascend.softmax %x0 : (tensor<4x8xf32, #ascend.layout<NZ>>) -> tensor<4x8xf32, #ascend.layout<NZ>>
  return
}

// -----

func.func @epilogue_reduces(%x0: tensor<4x16xf16>, %x1: tensor<16x8xf16>) {
  // CHECK: error: ascend.block_mmad: an epilogue sees one tile at a time, so it cannot reduce
  %r = ascend.block_mmad %x0, %x1 : (tensor<4x16xf16>, tensor<16x8xf16>) -> tensor<4x8xf32> epilogue (%a: f32) {
    %s = ascend.reduce sum %a : f32
    ascend.yield %s : f32
  }
  return
}

// -----

func.func @epilogue_sizes(%x0: tensor<4x16xf16>, %x1: tensor<16x8xf16>, %x2: tensor<4xf32>) {
  // CHECK: error: ascend.block_mmad: axis 1 is 8 in the product, but 4 in operand 2
  %r = ascend.block_mmad %x0, %x1, %x2 : (tensor<4x16xf16>, tensor<16x8xf16>, tensor<4xf32>) -> tensor<4x8xf32> epilogue (%a: f32, %b: f32) {
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @epilogue_rank(%x0: tensor<4x16xf16>, %x1: tensor<16x8xf16>, %x2: tensor<2x4x8xf32>) {
  // CHECK: error: ascend.block_mmad: operand 2 has more axes than the product
  %r = ascend.block_mmad %x0, %x1, %x2 : (tensor<4x16xf16>, tensor<16x8xf16>, tensor<2x4x8xf32>) -> tensor<4x8xf32> epilogue (%a: f32, %b: f32) {
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @epilogue_layout(%x0: tensor<4x16xf16>, %x1: tensor<16x8xf16>) {
  // CHECK: error: ascend.block_mmad: the result of an epilogue must be ND, but it is NZ, 16x8
  %r = ascend.block_mmad %x0, %x1 : (tensor<4x16xf16>, tensor<16x8xf16>) -> tensor<4x8xf32, #ascend.layout<NZ>> epilogue (%a: f32) {
    ascend.yield %a : f32
  }
  return
}

// -----

func.func @product_per_row(%x0: tensor<4x16xf16>, %x1: tensor<16x8xf16>) {
  // CHECK: error: ascend.block_mmad: the product cannot be per_row
  %r = ascend.block_mmad %x0, %x1 : (tensor<4x16xf16>, tensor<16x8xf16>) -> tensor<4x8xf32> epilogue (%a: f32 per_row) {
    ascend.yield %a : f32
  }
  return
}
