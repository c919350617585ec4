// RUN: ascend-opt %s --split-input-file --verify-diagnostics -t ascendc | filecheck %s

func.func @double(%x: memref<8xf64>) attributes {ascend.kernel = "vector"} {
  // CHECK: :5:{{.*}} error: cannot write a variable of type f64 in Ascend C
  %value = ascend.get_value %x
  ascend.set_value %x[1] value = %value
  func.return
}

// -----

func.func @across(%x: memref<8xi32>) attributes {ascend.kernel = "mix"} {
  // CHECK: :14:{{.*}} error: cannot write a value that the cube core reads and the vector cores use
  %value = ascend.get_value %x
  ascend.on_vector_cores %half {
    ascend.set_value %x[%half] value = %value
  }
  func.return
}

// -----

builtin.module attributes {ascend.chip = "950"} {
  func.func @to_ub(%x: memref<8xi32>) attributes {ascend.kernel = "mix"} {
    %c = ascend.alloc at 0 : memref<256xf32, #ascend.space<l0c>>
    %ub = ascend.alloc at 0 : memref<256xf32, #ascend.space<ub>>
    // CHECK:      :29:{{.*}} error: cannot write this ascend.fixpipe in Ascend C
    // CHECK-NEXT: note: it does not say which vector core's UB it writes
    ascend.fixpipe %ub, %c m = 16, n = 16, src_stride = 16, dst_stride = 16
    func.return
  }
}

// -----

// CHECK: error: cannot write a module that has no kernel in Ascend C
builtin.module {
}
