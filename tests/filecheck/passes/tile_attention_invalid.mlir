// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p 'ascend-lower{to=instructions}' | filecheck %s

!x = tensor<1x1x512x256xf16>
func.func @large_tile(%x: !x) -> !x {
  // CHECK: error: tile [128, 512] does not fit on 910B1
  // CHECK: 256 keys do
  %o = ascend.attention %x, %x, %x tile [128, 512] : (!x, !x, !x) -> !x
  return %o : !x
}

// -----

!x = memref<2x1x16x32xf16>
func.func @batches(%x: !x, %o: !x) attributes {ascend.kernel = "mix"} {
  // CHECK: error: in a kernel, ascend.attention takes one batch, one KV head, one part and up to 16 heads
  ascend.attention %x, %x, %x into %o tile [16, 64] : (!x, !x, !x) -> !x
  return
}

// -----

!x = memref<1x1x17x32xf16>
func.func @queries(%x: !x, %o: !x) attributes {ascend.kernel = "mix"} {
  // CHECK: error: in a kernel, ascend.attention needs a tile that holds all its queries
  ascend.attention %x, %x, %x into %o tile [16, 64] : (!x, !x, !x) -> !x
  return
}

// -----

!x = memref<1x1x16x32xf16>
func.func @workspace(%x: !x, %o: !x) attributes {ascend.kernel = "mix"} {
  // CHECK: error: in a kernel, this op needs a workspace of 393216 bytes as a second buffer
  ascend.attention %x, %x, %x into %o tile [16, 64] : (!x, !x, !x) -> !x
  return
}
