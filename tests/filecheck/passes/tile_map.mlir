// RUN: ascend-opt %s --split-input-file -p ascend-bufferize,ascend-tile-grid,ascend-tile-l1 | filecheck %s

// Short rows: one instruction does a step for all the rows of a piece, in one matrix of f32.
// CHECK-LABEL: func.func private @short_kernel(
// CHECK:         %wide = ascend.alloc : memref<{{[0-9]+}}x48xf32
// CHECK-NOT:     ascend.alloc {{.*}}x{{48|64}}xf32
// CHECK:         ascend.vcast %wide,
// CHECK-NEXT:    ascend.whole_reduce_max %[[ROW:.*]], %wide count = 40, repeat = %[[ROWS:\w+]], src_stride = 6
// CHECK:         ascend.brcb %[[BLOCKS:.*]], %[[ROW]]
// CHECK-NEXT:    ascend.vsub %wide, %wide, %[[BLOCKS]] count = 48, repeat = %[[ROWS]], dst_stride = 6, lhs_stride = 6, rhs_stride = 1, rhs_block_stride = 0
// CHECK-NEXT:    ascend.vexp %wide, %wide
// CHECK-NEXT:    ascend.whole_reduce_sum %[[ROW]], %wide
// CHECK-NEXT:    ascend.brcb %[[BLOCKS]], %[[ROW]]
// CHECK-NEXT:    ascend.vdiv %wide, %wide, %[[BLOCKS]]
func.func @short(%x: tensor<7x1001x40xf16>) -> tensor<7x1001x40xf16> {
  %y = ascend.softmax %x : (tensor<7x1001x40xf16>) -> tensor<7x1001x40xf16>
  return %y : tensor<7x1001x40xf16>
}

// -----

// Rows longer than UB: a sweep for each reduction, and one for the result.
// CHECK-LABEL: func.func private @long_kernel(
// CHECK:         ascend.duplicate %partials
// CHECK:         scf.for %piece
// CHECK:           ascend.vmax %partials, %{{.*}}, %partials count = 64, repeat = {{.*}}, lhs_stride = 8
// CHECK:         ascend.whole_reduce_max
// CHECK:         scf.for %piece
// CHECK:           ascend.vexp
// CHECK:           ascend.vadd %partials
// CHECK:         ascend.whole_reduce_sum
// CHECK:         scf.for %piece
// CHECK:           ascend.vexp
// CHECK:           ascend.vdiv
func.func @long(%x: tensor<3x50257xf32>) -> tensor<3x50257xf32> {
  %y = ascend.softmax %x : (tensor<3x50257xf32>) -> tensor<3x50257xf32>
  return %y : tensor<3x50257xf32>
}

// -----

!nz = tensor<112x80xf16, #ascend.layout<NZ>>

// A pointwise map with no padding to zero is flattened, whatever its layout. A constant is an
// instruction's scalar.
// CHECK-LABEL: func.func private @flat_kernel(
// CHECK:         ascend.view %x : memref<8960xf16>
// CHECK:         ascend.vmuls %wide, %wide count = 256, scalar = 0.5
// CHECK-NEXT:    ascend.vexp %wide, %wide count = 256
func.func @flat(%x: !nz) -> !nz {
  %y = ascend.map %x : (!nz) -> !nz with (%a: f32) {
    %half = arith.constant 0.5 : f32
    %b = arith.mulf %half, %a : f32
    %c = math.exp %b : f32
    ascend.yield %c : f32
  }
  return %y : !nz
}

// -----

!nz = tensor<100x70xf16, #ascend.layout<NZ>>

// With padding, it takes only the matrix's own elements, and then zeroes the rest.
// CHECK-LABEL: func.func private @padded_add(
// CHECK:         ascend.view %x : memref<1x100x70xf16, #ascend.layout<NZ>>
// CHECK:         ascend.zero %zeros
func.func @padded(%x: !nz) -> !nz {
  %y = ascend.add %x, %x : (!nz, !nz) -> !nz
  return %y : !nz
}
