// RUN: ASCEND_DIAGNOSTICS

func.func @no_size(%a: tensor<?x?xf16>) {
  // CHECK: error: ascend.block_mmad: when needs a size: batch, m, n, k
  %c = ascend.block_mmad %a, %a when then preload : (tensor<?x?xf16>, tensor<?x?xf16>) -> tensor<?x?xf16>
  return
}

// -----

func.func @order(%a: tensor<?x?xf16>) {
  // CHECK: error: expected sizes, in the order batch, m, n, k, followed by 'then'
  %c = ascend.block_mmad %a, %a when k 1 m 1 then preload : (tensor<?x?xf16>, tensor<?x?xf16>) -> tensor<?x?xf16>
  return
}

// -----

func.func @empty_range(%a: tensor<?x?xf16>) {
  // CHECK: error: ascend.block_mmad: no size is in m 9 to 8
  %c = ascend.block_mmad %a, %a when m 9 to 8 then preload : (tensor<?x?xf16>, tensor<?x?xf16>) -> tensor<?x?xf16>
  return
}

// -----

func.func @pad(%a: tensor<?x?xf16>) {
  // CHECK: error: pad and split_k add launches, so they hold for every size
  %c = ascend.block_mmad %a, %a when m 1 then pad : (tensor<?x?xf16>, tensor<?x?xf16>) -> tensor<?x?xf16>
  return
}

// -----

func.func @tile(%a: tensor<?x?xf16>) {
  // CHECK: error: ascend.block_mmad: l1 [8, 16, 16] must be positive multiples of 16
  %c = ascend.block_mmad %a, %a when m 1 then l1 [8, 16, 16] : (tensor<?x?xf16>, tensor<?x?xf16>) -> tensor<?x?xf16>
  return
}

// -----

func.func @generic(%a: tensor<?x?xf16>) {
  // CHECK: error: ascend.block_mmad: a case cannot have m = 1
  %c = "ascend.block_mmad"(%a, %a) <{operandSegmentSizes = array<i32: 2, 0>, when = [{m = 1}]}> : (tensor<?x?xf16>, tensor<?x?xf16>) -> tensor<?x?xf16>
  return
}
