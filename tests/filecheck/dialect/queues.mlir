// RUN: ASCEND_ROUNDTRIP

// CHECK-LABEL: @vector
// CHECK-NEXT:  %in = ascend.queue VECIN buffers 4 depth 2 : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
// CHECK-NEXT:  %out = ascend.queue VECOUT {note = "kept"} : !ascend.queue<memref<8xf32, #ascend.space<ub>>>
// CHECK-NEXT:  %empty = ascend.alloc_tensor %in
// CHECK-NEXT:  ascend.enque %in, %empty
// CHECK-NEXT:  %full = ascend.deque %in {note = "kept"}
// CHECK-NEXT:  ascend.free_tensor %in, %full
func.func @vector() attributes {ascend.kernel = "vector"} {
  %in = ascend.queue VECIN buffers 4 depth 2 : !ascend.queue<memref<16xf16, #ascend.space<ub>>>
  %out = ascend.queue VECOUT buffers 1 depth 1 {note = "kept"}
      : !ascend.queue<memref<8xf32, #ascend.space<ub>>>
  %empty = ascend.alloc_tensor %in
  ascend.enque %in, %empty
  %full = ascend.deque %in {note = "kept"}
  ascend.free_tensor %in, %full
  func.return
}

// CHECK-LABEL: @cube
// CHECK-NEXT:  ascend.queue A1 buffers 2 : !ascend.queue<memref<16x16xf16, #ascend.layout<NZ>, #ascend.space<l1>>>
// CHECK-NEXT:  ascend.queue B1 :
// CHECK-NEXT:  ascend.queue A2 :
// CHECK-NEXT:  ascend.queue B2 :
// CHECK-NEXT:  ascend.queue CO1 :
func.func @cube() attributes {ascend.kernel = "cube"} {
  %a1 = ascend.queue A1 buffers 2
      : !ascend.queue<memref<16x16xf16, #ascend.layout<zN>, #ascend.space<l1>>>
  %b1 = ascend.queue B1 : !ascend.queue<memref<256xf16, #ascend.space<l1>>>
  %a2 = ascend.queue A2 : !ascend.queue<memref<256xf16, #ascend.space<l0a>>>
  %b2 = ascend.queue B2 : !ascend.queue<memref<256xf16, #ascend.space<l0b>>>
  %co1 = ascend.queue CO1 : !ascend.queue<memref<256xf32, #ascend.space<l0c>>>
  func.return
}
