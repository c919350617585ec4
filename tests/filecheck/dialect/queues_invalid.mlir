// RUN: ASCEND_DIAGNOSTICS

// CHECK: unknown position 'VECINN'; did you mean 'VECIN'?
func.func @unknown_position() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECINN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  func.return
}

// -----

// CHECK: A1 is in L1, but the type says UB
func.func @wrong_memory() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue A1 : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  func.return
}

// -----

// CHECK: a queue holds memrefs, not f16
func.func @not_a_buffer() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<f16>
  func.return
}

// -----

// CHECK: a queue's buffers must have a static shape
func.func @dynamic_shape() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<?xf16, #ascend.space<ub>>>
  func.return
}

// -----

// CHECK: buffers must be 1 to 8, not 9
func.func @too_many_buffers() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN buffers 9 : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  func.return
}

// -----

// CHECK: depth must be 0 to 8, not 9
func.func @too_deep() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN depth 9 : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  func.return
}

// -----

// CHECK: a cube kernel has no UB
func.func @wrong_kernel() attributes {ascend.kernel = "cube"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  func.return
}

// -----

// CHECK: VECIN needs a vector core, but this is on a cube core
func.func @wrong_core() attributes {ascend.kernel = "mix"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  func.return
}

// -----

// CHECK: %a came from %q, not from %other
func.func @another_queue() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %other = ascend.queue VECOUT : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  ascend.enque %other, %a
  func.return
}

// -----

// CHECK: the tensor must come from ascend.alloc_tensor or ascend.deque
func.func @not_from_a_queue() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc : memref<16xf16, #ascend.space<ub>>
  ascend.enque %q, %a
  func.return
}

// -----

// CHECK: that position is in L1, but the queue in UB
func.func @as_another_memory() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %x = ascend.deque %q as A1
  func.return
}

// -----

// CHECK: only a queue of depth 0 gives back a tensor by name
func.func @named_tensor() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  %b = ascend.deque %q, %a
  func.return
}

// -----

// CHECK: the result must have type memref<16xf16, #ascend.space<ub>>
func.func @wrong_result() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %x = "ascend.deque"(%q) : (!ascend.queue<memref<16xf16, #ascend.space<ub>>>) -> memref<8xf16>
  func.return
}

// -----

// CHECK: expected a queue, but got index
func.func @not_a_queue() attributes {ascend.kernel = "vector"} {
  %q = ascend.block_idx
  %x = ascend.deque %q
  func.return
}
