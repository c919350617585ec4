// RUN: ascend-opt %s -p ascend-lower-queues | filecheck %s

!tile = memref<16xf16, #ascend.space<ub>>

// The kernel's own MTE2_V 0 and the first queue's id are passed over.
// CHECK-LABEL: @queues
// CHECK:       %one = ascend.alloc :
// CHECK-NEXT:  ascend.set_flag V_MTE2, 1
// CHECK-NEXT:  %two = ascend.alloc copies 2 :
// CHECK-NEXT:  ascend.set_flag V_MTE2, 2
// CHECK-NEXT:  ascend.set_flag V_MTE2, 3
// CHECK:       scf.for {{.*}} iter_args(%[[TAIL:.*]] = %c0, %[[HEAD:.*]] = %c0)
// CHECK-NEXT:    %[[FILL:.*]] = arith.addi %[[TAIL]], %c2
// CHECK-NEXT:    ascend.wait_flag V_MTE2, %[[FILL]]
// CHECK-NEXT:    %empty = ascend.slot %two[%[[TAIL]]]
// CHECK-NEXT:    ascend.data_copy %empty
// CHECK-NEXT:    ascend.set_flag MTE2_V, %[[FILL]]
// CHECK-NEXT:    %[[USE:.*]] = arith.addi %[[HEAD]], %c2
// CHECK-NEXT:    ascend.wait_flag MTE2_V, %[[USE]]
// CHECK-NEXT:    %full = ascend.slot %two[%[[HEAD]]]
// CHECK-NEXT:    ascend.vadd %full
// CHECK-NEXT:    ascend.set_flag V_MTE2, %[[USE]]
// CHECK:         scf.yield %two_tail_next, %two_head_next
// CHECK-NEXT:  }
// CHECK-NEXT:  ascend.wait_flag V_MTE2, 1
// CHECK-NEXT:  ascend.wait_flag V_MTE2, 2
// CHECK-NEXT:  ascend.wait_flag V_MTE2, 3
// CHECK-NEXT:  func.return
func.func @queues(%x: memref<16xf16>) attributes {ascend.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %one = ascend.queue VECIN : !ascend.queue<!tile>
  %two = ascend.queue VECIN buffers 2 : !ascend.queue<!tile>
  ascend.set_flag MTE2_V, 0
  ascend.wait_flag MTE2_V, 0
  scf.for %i = %c0 to %c9 step %c1 {
    %empty = ascend.alloc_tensor %two
    ascend.data_copy %empty, %x blocks = 1
    ascend.enque %two, %empty
    %full = ascend.deque %two
    ascend.vadd %full, %full, %full count = 16
    ascend.free_tensor %two, %full
  }
  func.return
}
