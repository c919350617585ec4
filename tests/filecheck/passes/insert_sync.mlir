// RUN: ascend-opt %s --split-input-file -p ascend-insert-sync --verify-diagnostics | filecheck %s

// The pass mends the example just as its author did.
// RUN: ascend-opt %examples/race.mlir -p ascend-insert-sync -o %t.mended
// RUN: ascend-opt %examples/race_fixed.mlir | diff - %t.mended

// Without a loop nothing is primed. One flag covers both loads, and a barrier the two additions.
// CHECK-LABEL: @straight
// CHECK-NOT:   ascend.in_order
// CHECK:       %b = ascend.alloc
// CHECK-NEXT:  ascend.data_copy %a
// CHECK-NEXT:  ascend.data_copy %b
// CHECK-NEXT:  ascend.set_flag MTE2_V, 0
// CHECK-NEXT:  ascend.wait_flag MTE2_V, 0
// CHECK-NEXT:  ascend.vadd
// CHECK-NEXT:  ascend.pipe_barrier V
// CHECK-NEXT:  ascend.vadd
// CHECK-NEXT:  ascend.set_flag V_MTE3, 0
// CHECK-NEXT:  ascend.wait_flag V_MTE3, 0
// CHECK-NEXT:  ascend.data_copy %y
// CHECK-NEXT:  func.return
func.func @straight(%x: memref<32xf16>, %y: memref<16xf16>)
    attributes {ascend.kernel = "vector", ascend.in_order} {
  %a = ascend.alloc at 0 : memref<16xf16, #ascend.space<ub>>
  %b = ascend.alloc at 32 : memref<16xf16, #ascend.space<ub>>
  ascend.data_copy %a, %x blocks = 1
  ascend.data_copy %b, %x[16] blocks = 1
  ascend.vadd %a, %a, %b count = 16
  ascend.vadd %a, %a, %a count = 16
  ascend.data_copy %y, %a blocks = 1
  func.return
}

// -----

// The flags of a prefetch lie inside its guard. Slot 0 is filled at once, so only slot 1 is primed.
// CHECK-LABEL: @prefetch
// CHECK:       %first = ascend.slot
// CHECK-NEXT:  ascend.set_flag MTE3_MTE2, 1
// CHECK-NEXT:  ascend.data_copy %first
// CHECK-NEXT:  ascend.set_flag MTE2_MTE3, 0
// CHECK-NEXT:  scf.for %i
// CHECK:         scf.if %more {
// CHECK:           %[[AHEAD:.*]] = arith.remui %next, %c2
// CHECK-NEXT:      ascend.wait_flag MTE3_MTE2, %[[AHEAD]]
// CHECK-NEXT:      ascend.data_copy %ahead
// CHECK-NEXT:      ascend.set_flag MTE2_MTE3, %[[AHEAD]]
// CHECK-NEXT:    }
// CHECK:         %[[READY:.*]] = arith.remui %i, %c2
// CHECK-NEXT:    ascend.wait_flag MTE2_MTE3, %[[READY]]
// CHECK-NEXT:    ascend.data_copy %y
// CHECK-NEXT:    ascend.set_flag MTE3_MTE2, %[[READY]]
// CHECK-NEXT:  }
// CHECK-NEXT:  ascend.wait_flag MTE3_MTE2, 0
// CHECK-NEXT:  ascend.wait_flag MTE3_MTE2, 1
// CHECK-NEXT:  func.return
func.func @prefetch(%x: memref<9x16xf16>, %y: memref<9x16xf16>)
    attributes {ascend.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %c16 = arith.constant 16 : index
  %rows = ascend.alloc copies 2 at 0 : memref<16xf16, #ascend.space<ub>>
  %first = ascend.slot %rows[0]
  ascend.data_copy %first, %x blocks = 1
  scf.for %i = %c0 to %c9 step %c1 {
    %next = arith.addi %i, %c1 : index
    %more = arith.cmpi slt, %next, %c9 : index
    scf.if %more {
      %from = arith.muli %next, %c16 : index
      %ahead = ascend.slot %rows[%next]
      ascend.data_copy %ahead, %x[%from] blocks = 1
    }
    %to = arith.muli %i, %c16 : index
    %ready = ascend.slot %rows[%i]
    ascend.data_copy %y[%to], %ready blocks = 1
  }
  func.return
}

// -----

// Copies on one pipe need a barrier only where their destinations overlap: here between passes.
// CHECK-LABEL: @overlapping_copies
// CHECK:       scf.for %pass
// CHECK-NEXT:    ascend.pipe_barrier MTE2
// CHECK-NEXT:    scf.for %row
// CHECK-NOT:   ascend.pipe_barrier
// CHECK:       func.return
func.func @overlapping_copies(%x: memref<16xf16>) attributes {ascend.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %rows = ascend.alloc at 0 : memref<64xf16, #ascend.space<ub>>
  scf.for %pass = %c0 to %c64 step %c16 {
    scf.for %row = %c0 to %c64 step %c16 {
      ascend.data_copy %rows[%row], %x blocks = 1
    }
  }
  func.return
}

// -----

// CHECK-LABEL: @small_mmad
// CHECK:       m = 48, n = 48
// CHECK-NEXT:  ascend.pipe_barrier M
// CHECK-NEXT:  m = 32, n = 80
// CHECK-NEXT:  m = 32, n = 80
// CHECK-NEXT:  func.return
func.func @small_mmad() attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc at 0 : memref<2048xf16, #ascend.space<l0a>>
  %b = ascend.alloc at 0 : memref<2048xf16, #ascend.space<l0b>>
  %c = ascend.alloc at 0 : memref<4096xf32, #ascend.space<l0c>>
  ascend.mmad %c, %a, %b m = 48, n = 48, k = 16
  ascend.mmad %c, %a, %b m = 32, n = 80, k = 16
  ascend.mmad %c, %a, %b m = 32, n = 80, k = 16, init = 0
  func.return
}

// -----

// A cube core has no event from MTE3 to FIX.
// CHECK-LABEL: @by_way_of_another_pipe
// CHECK:       ascend.data_copy
// CHECK-NEXT:  ascend.set_flag MTE3_[[VIA:MTE1|MTE2]], 0
// CHECK-NEXT:  ascend.wait_flag MTE3_[[VIA]], 0
// CHECK-NEXT:  ascend.set_flag [[VIA]]_FIX, 0
// CHECK-NEXT:  ascend.wait_flag [[VIA]]_FIX, 0
// CHECK-NEXT:  ascend.fixpipe
func.func @by_way_of_another_pipe(%y: memref<256xf32>) attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc at 0 : memref<256xf32, #ascend.space<l1>>
  %c = ascend.alloc at 0 : memref<256xf32, #ascend.space<l0c>>
  ascend.data_copy %y, %l1 blocks = 32
  ascend.fixpipe %y, %c m = 16, n = 16, src_stride = 16, dst_stride = 16
  func.return
}

// -----

// The vector cores' flags are primed and drained on the vector cores.
// CHECK-LABEL: @mix
// CHECK:       ascend.on_vector_cores %{{.*}} {
// CHECK-NEXT:    ascend.set_flag MTE3_MTE2, 0
// CHECK-NEXT:  }
// CHECK-NEXT:  scf.for
// CHECK:           ascend.set_flag MTE3_MTE2, 0
// CHECK-NEXT:    }
// CHECK-NEXT:  }
// CHECK-NEXT:  ascend.on_vector_cores %{{.*}} {
// CHECK-NEXT:    ascend.wait_flag MTE3_MTE2, 0
func.func @mix(%x: memref<16xf16>, %y: memref<128xf16>) attributes {ascend.kernel = "mix"} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %t = ascend.alloc at 0 : memref<16xf16, #ascend.space<ub>>
  scf.for %i = %c0 to %c128 step %c32 {
    ascend.on_vector_cores %half {
      %part = arith.muli %half, %c16 : index
      %to = arith.addi %i, %part : index
      ascend.data_copy %t, %x blocks = 1
      ascend.data_copy %y[%to], %t blocks = 1
    }
  }
  func.return
}

// -----

// CHECK: error: this buffer has no address; run ascend-plan-memory first
func.func @too_early() attributes {ascend.kernel = "vector"} {
  %t = ascend.alloc : memref<16xf16, #ascend.space<ub>>
  ascend.duplicate %t count = 16
  func.return
}
