// RUN: ASCEND_DIAGNOSTICS

func.func @rank(%q: tensor<1x4x9x32xf16>, %k: tensor<2x7x32xf16>, %v: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: K must have rank 4, but it has rank 3
  %o = ascend.attention %q, %k, %v : (tensor<1x4x9x32xf16>, tensor<2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @element(%q: tensor<1x4x9x32xf32>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: Q must be f16 or bf16, but it is f32
  %o = ascend.attention %q, %k, %v : (tensor<1x4x9x32xf32>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @mixed_elements(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xbf16>) {
  // CHECK: error: ascend.attention: V must be f16, but it is bf16
  %o = ascend.attention %q, %k, %v : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xbf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @layout(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16, #ascend.layout<NZ>>, %v: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: K must be ND, but it is NZ
  %o = ascend.attention %q, %k, %v : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16, #ascend.layout<NZ>>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @wide_head(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x257xf16>) {
  // CHECK: error: ascend.attention: the head size of V must be static and 1 to 256, but it is 257
  %o = ascend.attention %q, %k, %v : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x257xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @dynamic_head(%q: tensor<1x4x9x?xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: the head size of Q must be static and 1 to 256, but it is ?
  %o = ascend.attention %q, %k, %v : (tensor<1x4x9x?xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @batches(%q: tensor<2x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: Q has 2 batches, but K has 1
  %o = ascend.attention %q, %k, %v : (tensor<2x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @head_sizes(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x16xf16>, %v: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: the head size is 32 in Q, but 16 in K
  %o = ascend.attention %q, %k, %v : (tensor<1x4x9x32xf16>, tensor<1x2x7x16xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @keys(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x8x32xf16>) {
  // CHECK: error: ascend.attention: axis 2 is 7 in K, but 8 in V
  %o = ascend.attention %q, %k, %v : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x8x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @sharing(%q: tensor<1x3x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: the 3 heads of Q cannot share the 2 of K evenly
  %o = ascend.attention %q, %k, %v : (tensor<1x3x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @mask_element(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xf16>, %mask: tensor<9x7xi8>) {
  // CHECK: error: ascend.attention: the mask must be i1, f16, bf16 or f32, but it is i8
  %o = ascend.attention %q, %k, %v, %mask : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>, tensor<9x7xi8>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @mask_rank(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xf16>, %mask: tensor<1x1x1x9x7xi1>) {
  // CHECK: error: ascend.attention: the mask must have rank 1 or 2 or 3 or 4, but it has rank 5
  %o = ascend.attention %q, %k, %v, %mask : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>, tensor<1x1x1x9x7xi1>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @mask_heads(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xf16>, %mask: tensor<2x9x7xi1>) {
  // CHECK: error: ascend.attention: there are 4 heads, but the mask has 2
  %o = ascend.attention %q, %k, %v, %mask : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>, tensor<2x9x7xi1>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @mask_keys(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xf16>, %mask: tensor<9x1xi1>) {
  // CHECK: error: ascend.attention: there are 7 keys, but the mask has 1
  %o = ascend.attention %q, %k, %v, %mask : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>, tensor<9x1xi1>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @scale(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: scale must be finite in f32, but it is inf
  %o = ascend.attention %q, %k, %v scale 1.0e999 : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @result(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %v: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: axis 2 of the result must be 9, but its type says 7
  %o = ascend.attention %q, %k, %v : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x7x32xf16>
  return
}

// -----

func.func @result_element(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: the result must be f16, but it is f32
  %o = ascend.attention %q, %k, %k : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf32>
  return
}

// -----

func.func @result_layout(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: the result must be ND, but it is NZ
  %o = ascend.attention %q, %k, %k : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16, #ascend.layout<NZ>>
  return
}

// -----

func.func @mask_layout(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>, %mask: tensor<9x7xf16, #ascend.layout<DN>>) {
  // CHECK: error: ascend.attention: the mask must be ND, but it is DN
  %o = ascend.attention %q, %k, %k, %mask : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>, tensor<9x7xf16, #ascend.layout<DN>>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @tile(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: tile [16, 100] must be multiples of [16, 64], up to [128, 512]
  %o = ascend.attention %q, %k, %k tile [16, 100] : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @tile_rank(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: tile [16] must be multiples of
  %o = ascend.attention %q, %k, %k tile [16] : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @splits(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: split_keys 0 must be 1 to
  %o = ascend.attention %q, %k, %k split_keys 0 : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @causal_split(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: with causal, split_keys needs a single query
  %o = ascend.attention %q, %k, %k causal split_keys 2 : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x4x9x32xf16>
  return
}

// -----

func.func @causal_partial(%q: tensor<1x4x9x32xf16>, %k: tensor<1x2x7x32xf16>) {
  // CHECK: error: ascend.attention: a partial result cannot be causal
  %o = ascend.attention %q, %k, %k causal partial : (tensor<1x4x9x32xf16>, tensor<1x2x7x32xf16>, tensor<1x2x7x32xf16>) -> tensor<1x1x4x9x34xf32>
  return
}
