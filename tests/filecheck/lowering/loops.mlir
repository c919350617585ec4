// RUN: ascend-opt %s --split-input-file -p convert-ascend-to-loops | ascend-opt --split-input-file \
// RUN:   | filecheck %s
// RUN: ascend-opt %s --split-input-file -p 'convert-ascend-to-loops{vector_width=128}' \
// RUN:   | filecheck %s --check-prefix NARROW

// Buffers become bytes, the grid becomes an scf.parallel, and flags go. The first copy is forwarded
// into the second, so the tile is never stored.
func.func @copy(%x: memref<512xf16>, %y: memref<512xf16>)
    attributes {ascend.kernel = "vector", ascend.blocks = 2} {
  %c256 = arith.constant 256 : index
  %block = ascend.block_idx
  %at = arith.muli %block, %c256 : index
  %tile = ascend.alloc at 64 : memref<256xf16, #ascend.space<ub>>
  ascend.data_copy %tile, %x[%at] blocks = 16
  ascend.set_flag MTE2_MTE3, 0
  ascend.wait_flag MTE2_MTE3, 0
  ascend.data_copy %y[%at], %tile blocks = 16
  return
}
// CHECK:      func.func @copy(%[[X:\w+]]: memref<?xi8> {ascend.name = "x"}, %[[Y:\w+]]: memref<?xi8>
// CHECK-SAME:   ascend.lowered
// CHECK:        %[[BLOCKS:\w+]], %[[THREADS:\w+]], %[[KEY:\w+]], %{{\w+}} = func.call @copy_tiling()
// CHECK-NEXT:   func.call @copy_kernel(%[[X]], %[[Y]], %[[BLOCKS]], %[[THREADS]], %[[KEY]])
// CHECK:      func.func private @copy_kernel({{.*}}ascend.contract
// CHECK:        "scf.parallel"(%{{\w+}}, %blocks, %{{\w+}})
// CHECK-NEXT:   (%[[BLOCK:\w+]]: index):
// CHECK-NEXT:     func.call @copy_kernel_block(%x, %y, %[[BLOCK]], %blocks, %threads, %key)
// CHECK:      func.func private @copy_kernel_block(
// CHECK-NOT:    memref.alloca
// CHECK:        %[[AT:\w+]] = arith.muli %block, %c256
// CHECK:        func.call @ascend_fault
// CHECK:        %[[FROM:\w+]] = memref.view %x[%c0][%c512] : memref<?xi8> to memref<?xi16>
// CHECK-NEXT:   %[[TO:\w+]] = memref.view %y[%c0][%c512] : memref<?xi8> to memref<?xi16>
// CHECK-NEXT:   scf.for %[[V:\w+]] = %c0 to %c4 step %c1 {
// CHECK-NEXT:     %[[I:\w+]] = arith.muli %[[V]], %c64
// CHECK-NEXT:     %[[J:\w+]] = arith.addi %[[AT]], %[[I]]
// CHECK-NEXT:     %[[DATA:\w+]] = vector.load %[[FROM]][%[[J]]] : memref<?xi16>, vector<64xi16>
// CHECK-NEXT:     vector.store %[[DATA]], %[[TO]][%[[J]]]
// CHECK-NOT:    _flag
// CHECK:      func.func private @ascend_fault(index, index, index, index, index, index)
// CHECK-SAME:   "data_copy reads bytes {} to {} of x, which has {}"

// NARROW:     func.func private @copy_kernel_block(
// NARROW:       vector.load {{.*}} vector<16xi16>

// -----

// What is known to be in range is not checked. A transpose is loads, shuffles and stores.
func.func @transpose(%y: memref<8xi8>) attributes {ascend.kernel = "vector"} {
  %from = ascend.alloc at 0 : memref<256xf16, #ascend.space<ub>>
  %to = ascend.alloc at 512 : memref<256xf16, #ascend.space<ub>>
  ascend.trans_data_to_5hd %to, %from repeat = 1
  return
}
// CHECK:      func.func private @transpose_kernel_block(
// CHECK:        %to = memref.view
// CHECK-NEXT:   %from = memref.view
// CHECK-NEXT:   vector.load %from[%c0] : memref<?xi16>, vector<32xi16>
// CHECK-NOT:    ascend_fault
// CHECK:        vector.shuffle
// CHECK:        vector.store %{{\w+}}, %to[%c224] : memref<?xi16>, vector<32xi16>
// CHECK-NEXT:   func.return

// -----

// A loop that only repeats a copy of single blocks is one more axis of it: lines move whole.
func.func @strips(%x: memref<1024xf16>) attributes {ascend.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c256 = arith.constant 256 : index
  %rows = ascend.alloc at 0 : memref<16x64xf16, #ascend.space<ub>>
  scf.for %strip = %c0 to %c4 step %c1 {
    %to = arith.muli %strip, %c16 : index
    %from = arith.muli %strip, %c256 : index
    ascend.data_copy %rows[%to], %x[%from] count = 16, blocks = 1, dst_gap = 3
  }
  return
}
// CHECK:      func.func private @strips_kernel_block(
// CHECK-NOT:    scf.for %strip
// CHECK:        %[[A:\w+]] = vector.load {{.*}} vector<32xi16>
// CHECK:        %[[B:\w+]] = vector.load {{.*}} vector<32xi16>
// CHECK-NEXT:   vector.shuffle %[[A]], %[[B]]
// CHECK-NEXT:   vector.shuffle %[[A]], %[[B]]
// CHECK-NOT:    scf.for %strip
// CHECK:        func.return

// -----

// Mmad keeps 8 rows of two vectors in registers, or with narrow vectors 4 rows.
func.func @mmad(%y: memref<8xi8>) attributes {ascend.kernel = "cube"} {
  %a = ascend.alloc at 0 : memref<1024xf16, #ascend.space<l0a>>
  %b = ascend.alloc at 0 : memref<2048xf16, #ascend.space<l0b>>
  %c = ascend.alloc at 0 : memref<2048xf32, #ascend.space<l0c>>
  ascend.mmad %c, %a, %b m = 32, n = 64, k = 30
  return
}
// CHECK:      func.func private @mmad_kernel_block(
// CHECK:        arith.extf
// CHECK:        scf.for %panel = %c0 to %c2 step %c1
// CHECK:          scf.for %block{{\w*}} = %c0 to %c4 step %c1
// CHECK:            scf.for %k = %c0 to %c30 step %c1 iter_args
// CHECK:              vector.fma {{.*}} : vector<16xf32>

// NARROW:     func.func private @mmad_kernel_block(
// NARROW:       scf.for %panel = %c0 to %c8 step %c1
// NARROW:         scf.for %block{{\w*}} = %c0 to %c8 step %c1
// NARROW:             vector.fma {{.*}} : vector<4xf32>

// -----

// A SIMT block is a loop over its threads. A large result is stored past the cache, while the rows
// of later threads are announced.
builtin.module attributes {ascend.chip = "950"} {
  func.func @simt(%x: memref<2048x4096xf32>, %y: memref<2048x4096xf32>)
      attributes {ascend.kernel = "simt", ascend.threads = 2048} {
    %c4096 = arith.constant 4096 : index
    %thread = ascend.thread_idx
    %at = arith.muli %thread, %c4096 : index
    ascend.thread_copy %y[%at], %x[%at] count = 4096
    return
  }
}
// CHECK:      func.func private @simt_kernel_block(
// CHECK:        scf.for %thread =
// CHECK:          func.call @ascend_will_read(%x, %{{\w+}}, %c16384)
// CHECK:          vector.store {{.*}} {nontemporal = true} : memref<?xi32>, vector<16xi32>
// CHECK:      func.func private @ascend_will_read(
// CHECK-NEXT:   func.return

// -----

// Each vector core of a mix kernel has its own UB.
func.func @mix(%y: memref<8xi8>) attributes {ascend.kernel = "mix"} {
  %tile = ascend.alloc at 0 : memref<64xf32, #ascend.space<ub>>
  ascend.on_vector_cores %half {
    ascend.duplicate %tile count = 64, bits = 7
  }
  return
}
// CHECK:      func.func private @mix_kernel_block(
// CHECK:        %[[UB:\w+]] = memref.alloca() {alignment = 64 : i64} : memref<512xi8>
// CHECK:        scf.for %half = %c0 to %c2 step %c1 {
// CHECK-NEXT:     %[[START:\w+]] = arith.muli %half, %c256
// CHECK-NEXT:     memref.view %[[UB]][%[[START]]][%c64]
