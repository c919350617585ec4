// RUN: ASCEND_DIAGNOSTICS

// CHECK: error: unknown layout 'NZZ'; did you mean 'ZZ'?
func.func @unknown_layout(%a: tensor<4x4xf16, #ascend.layout<NZZ>>) {
  return
}

// -----

// CHECK: error: expected a layout
func.func @layout_without_name(%a: tensor<4x4xf16, #ascend.layout<16>>) {
  return
}

// -----

// CHECK: error: layout ND has no block
func.func @block_of_plain_layout(%a: tensor<4x4xf16, #ascend.layout<ND, 16x16>>) {
  return
}

// -----

// CHECK: error: a block's sides must be 1 to 65536
func.func @empty_block(%a: tensor<4x4xf16, #ascend.layout<NZ, 0x16>>) {
  return
}

// -----

// CHECK: error: a block's sides must be 1 to 65536
func.func @huge_block(%a: tensor<4x4xf16, #ascend.layout<NZ, 16x65537>>) {
  return
}

// -----

// CHECK: error: layout NZ needs two axes, but tensor<4xf16, #ascend.layout<NZ>> has fewer
func.func @layout_of_vector(%a: tensor<4xf16, #ascend.layout<NZ>>) {
  return
}

// -----

// CHECK: error: unknown memory 'l2'; choose from gm, l1, l0a, l0b, l0c, ub
func.func @unknown_memory(%a: memref<4xf16, #ascend.space<l2>>) {
  return
}

// -----

// CHECK: error: element type i7 is not one of f16, bf16, f32, f64, f8E5M2, f8E4M3FN, i1, i8, i16, i32, i64, ui8, ui16, ui32, ui64
func.func @layout_of_foreign_element(%a: tensor<4x4xi7, #ascend.layout<NZ>>) {
  return
}

// -----

// CHECK: error: rank 9 is over the limit of 8
func.func @rank_limit(%a: tensor<1x1x1x1x1x1x1x1x1xf16>) {
  return
}

// -----

// CHECK: error: this type is over the limit of 2^40 elements
func.func @element_limit(%a: tensor<1048576x1048577xf16>) {
  return
}

// -----

func.func @foreign_element(%a: tensor<4xi7>) {
  // CHECK: error: ascend.convert_layout: element type i7 is not one of f16, bf16, f32, f64, f8E5M2, f8E4M3FN, i1, i8, i16, i32, i64, ui8, ui16, ui32, ui64
  %r = ascend.convert_layout %a : (tensor<4xi7>) -> tensor<4xi7>
  return
}

// -----

func.func @foreign_encoding(%a: tensor<4xf16,"sparse">) {
  // CHECK: error: ascend.convert_layout: expected an #ascend.layout, but got "sparse"
  %r = ascend.convert_layout %a : (tensor<4xf16,"sparse">) -> tensor<4xf16>
  return
}

// -----

// CHECK: error: func.func: expected an #ascend.space, but got 1 : i64
func.func @foreign_memory(%x: memref<4xf16,1>) attributes {ascend.kernel = "vector"} {
  return
}

// -----

// CHECK: error: func.func: expected an #ascend.layout, but got strided<[2]>
func.func @strided_layout(%x: memref<4xf16,strided<[2]>>) attributes {ascend.kernel = "vector"} {
  return
}

// -----

// CHECK: error: unknown chip '910C1'; did you mean '910B1'?
builtin.module @unknown_chip attributes {ascend.chip = "910C1"} {
}

// -----

// CHECK: error: ascend.chip must be a string such as "910B1", but it is 950 : i64
builtin.module @chip_as_number attributes {ascend.chip = 950} {
}

// -----

// CHECK: error: ascend.cores must be an integer, but it is "8"
builtin.module @cores_as_string attributes {ascend.cores = "8"} {
}

// -----

// CHECK: error: the number of cores must be 1 to 1024, but it is 0
builtin.module @no_cores attributes {ascend.cores = 0} {
}

// -----

// CHECK: error: unknown attribute 'ascend.chips'; did you mean 'ascend.chip'?
builtin.module @misspelt_setting attributes {ascend.chips = "910B1"} {
}

// -----

// CHECK: error: ascend.chip belongs on the module
func.func @misplaced_setting() attributes {ascend.kernel = "vector", ascend.chip = "910B1"} {
  return
}

// -----

// CHECK: error: this file has format 3, but this release reads up to 2
builtin.module @later_format attributes {ascend.format = 3} {
}

// -----

builtin.module {
  // CHECK: error: ascend ops cannot be in a second or an inner module
  builtin.module {
    func.func @inner_module() attributes {ascend.kernel = "vector"} {
      ascend.pipe_barrier V
      return
    }
  }
}

// -----

func.func @use_before_definition() {
  // CHECK: error: %b is used before it is defined
  %a = arith.addi %b, %b : index
  %b = arith.constant 1 : index
  return
}

// -----

func.func @use_outside_dominance(%c: i1) {
  cf.cond_br %c, ^left, ^right
  ^left:
  %a = arith.constant 1 : index
  cf.br ^right
  ^right:
  // CHECK: error: %a is used before it is defined
  %b = arith.addi %a, %a : index
  return
}

// -----

func.func @foreign_verifier(%m: memref<4x4xf32>, %i: index) {
  // CHECK: error: memref.load: expected an index for each dimension
  %v = memref.load %m[%i] : memref<4x4xf32>
  return
}
