// RUN: ASCEND_DIAGNOSTICS

func.func @not_a_permutation(%x: tensor<4x8xf16>) {
  // CHECK: error: ascend.permute: [0, 0] is not a permutation of 2 axes
  %r = ascend.permute %x [0, 0] : (tensor<4x8xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @blocked(%x: tensor<4x8xf16, #ascend.layout<NZ>>) {
  // CHECK: error: ascend.permute: the operand must be ND, but it is NZ, 16x16
  %r = ascend.permute %x [0, 1] : (tensor<4x8xf16, #ascend.layout<NZ>>) -> tensor<4x8xf16, #ascend.layout<NZ>>
  return
}

// -----

func.func @outside(%x: tensor<4x8xf16>) {
  // CHECK: error: ascend.extract: positions 2 to 9 do not lie in axis 1, of size 8
  %r = ascend.extract %x [:, 2:9] : (tensor<4x8xf16>) -> tensor<4x7xf16>
  return
}

// -----

func.func @too_few_slices(%x: tensor<4x8xf16>) {
  // CHECK: error: ascend.extract: expected 2 slices, but got 1
  %r = ascend.extract %x [:] : (tensor<4x8xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @backwards(%x: tensor<4x8xf16>) {
  // CHECK: error: ascend.extract: a step must be 1 to 2^40, but it is -1
  %r = ascend.extract %x [:, ::-1] : (tensor<4x8xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @no_such_dim(%x: tensor<4x8xf16>) {
  // CHECK: error: ascend.extract: dim(1, 0) is no axis of an operand
  %r = ascend.extract %x [:, :dim(1, 0)] : (tensor<4x8xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @too_few_sizes(%x: tensor<4x8xf16>) {
  // CHECK: error: ascend.reshape: the result has 2 `?`, but `sizes` gives 1
  %r = ascend.reshape %x sizes [4] : (tensor<4x8xf16>) -> tensor<?x?xf16>
  return
}

// -----

func.func @no_such_axis(%x: tensor<4x8xf16>) {
  // CHECK: error: ascend.concat: a tensor of rank 2 has no axis 2
  %r = ascend.concat %x, %x axis 2 : (tensor<4x8xf16>, tensor<4x8xf16>) -> tensor<4x8xf16>
  return
}

// -----

func.func @parts_differ(%x: tensor<4x8xf16>, %y: tensor<5x8xf16>) {
  // CHECK: error: ascend.concat: axis 0 is 4 in operand 0, but 5 in operand 1
  %r = ascend.concat %x, %y axis 1 : (tensor<4x8xf16>, tensor<5x8xf16>) -> tensor<4x16xf16>
  return
}

// -----

func.func @negative_stride(%x: memref<8xf16>) {
  // CHECK: error: ascend.strided: the offset, sizes and strides must not be negative
  %r = ascend.strided %x sizes [2] strides [-1] : memref<2xf16>
  return
}
