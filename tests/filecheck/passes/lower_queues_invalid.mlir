// RUN: ascend-opt %s --split-input-file -p ascend-lower-queues --verify-diagnostics | filecheck %s

// CHECK: error: %q can be empty here
func.func @empty() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %x = ascend.deque %q
  ascend.free_tensor %q, %x
  func.return
}

// -----

// CHECK: error: %q can be full here: its depth is 1
// CHECK-NEXT:   note: deque first, or write `depth 2`
func.func @full() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN buffers 2 : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  ascend.enque %q, %a
  %b = ascend.alloc_tensor %q
  ascend.enque %q, %b
  func.return
}

// -----

// CHECK: error: this can wait for ever: no buffer of %q is free, and one is held by %x on line
// CHECK-NEXT:   note: free that tensor first, or give the queue more than its 1 buffer
func.func @no_buffer_left() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  ascend.enque %q, %a
  %x = ascend.deque %q
  %b = ascend.alloc_tensor %q
  ascend.free_tensor %q, %x
  func.return
}

// -----

// CHECK: error: this waits for MTE2_V, but the tensor was queued with V_MTE3
func.func @wrong_event() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  ascend.enque %q, %a as VECOUT
  %b = ascend.deque %q
  func.return
}

// -----

// CHECK: error: %a is not always queued
func.func @never_queued() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  func.return
}

// -----

// CHECK: error: %x is not always freed
// CHECK-NEXT:   note: give it to ascend.free_tensor once on every path
func.func @never_freed() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN buffers 2 : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %first = ascend.block_idx
  %step = ascend.block_num
  %stop = arith.constant 99 : index
  scf.for %i = %first to %stop step %step {
    %a = ascend.alloc_tensor %q
    ascend.enque %q, %a
    %x = ascend.deque %q
  }
  func.return
}

// -----

// CHECK: error: %x is not always freed
func.func @freed_on_one_path() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  ascend.enque %q, %a
  %x = ascend.deque %q
  %sometimes = ascend.tiling_key_is 1
  scf.if %sometimes {
    ascend.free_tensor %q, %x
  }
  func.return
}

// -----

// CHECK: error: a tensor can be left in %q at the end
func.func @left_in_the_queue() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  ascend.enque %q, %a
  func.return
}

// -----

// CHECK: error: %a is used after it was queued
func.func @written_after_enque() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  ascend.enque %q, %a
  ascend.duplicate %a count = 16
  func.return
}

// -----

// CHECK: error: %x is used after it was freed
func.func @view_read_after_free() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  ascend.enque %q, %a
  %x = ascend.deque %q
  %bytes = ascend.view %x : memref<32xi8, #ascend.space<ub>>
  ascend.free_tensor %q, %x
  %first = ascend.get_value %bytes
  func.return
}

// -----

// CHECK: error: %x is used after it was freed
func.func @freed_twice() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %a = ascend.alloc_tensor %q
  ascend.enque %q, %a
  %x = ascend.deque %q
  ascend.free_tensor %q, %x
  ascend.free_tensor %q, %x
  func.return
}

// -----

// CHECK: error: %more needs 3 MTE2_V ids in a row, but 6 of the chip's 8 are taken
// CHECK-NEXT:   note: %q takes 6
func.func @too_many_buffers() attributes {ascend.kernel = "vector"} {
  %q = ascend.queue VECIN buffers 6 : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %more = ascend.queue VECIN buffers 3 : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  func.return
}

// -----

// CHECK: error: this queue must be declared inside ascend.on_vector_cores
func.func @on_the_wrong_core() attributes {ascend.kernel = "mix"} {
  %q = ascend.queue VECIN : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  func.return
}
