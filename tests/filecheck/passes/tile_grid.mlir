// RUN: ascend-opt %s --split-input-file -p 'ascend-lower{to=grid}' | filecheck %s

// CHECK-LABEL: func.func @basic(
// CHECK:         ascend.launch @basic_kernel(%a, %b, %c, %{{.*}})
// CHECK:       func.func private @basic_tiling()
// CHECK:         func.return %c9, %c0, %c0, %c0
// CHECK:       func.func private @basic_kernel(
// CHECK-SAME:    %a: {{.*}} %b: {{.*}} %c: {{.*}} %workspace: memref<0xi8> {{.*}} %tiling: memref<0xi8>
// CHECK-SAME:    ascend.kernel = "cube"
// CHECK:         %[[BLOCK:.*]] = ascend.block_idx
// CHECK:         %[[BLOCKS:.*]] = ascend.block_num
// CHECK:         scf.for %task = %[[BLOCK]] to %c9 step %[[BLOCKS]] {
// CHECK:           %[[ROWS_LEFT:.*]] = arith.subi %c300, %[[M0:.*]] : index
// CHECK:           %[[M:.*]] = arith.minsi %c128, %[[ROWS_LEFT]]
// CHECK:           %[[A:.*]] = ascend.slice %a[%[[M0]] for %[[M]], 0 for 500]
// CHECK:           %[[B:.*]] = ascend.slice %b[0 for 500, %[[N0:.*]] for %[[N:.*]]] :
// CHECK:           %[[C:.*]] = ascend.slice %c[%[[M0]] for %[[M]], %[[N0]] for %[[N]]]
// CHECK:           ascend.block_mmad %[[A]], %[[B]] into %[[C]] l1 [128, 256, 256] l0 [128, 256, 64] swizzle [3, 0]
func.func @basic(%a: tensor<300x500xf16>, %b: tensor<500x700xf16>) -> tensor<300x700xf16> {
  %c = ascend.block_mmad %a, %b l1 [128, 256, 256] swizzle [3, 0] : (tensor<300x500xf16>, tensor<500x700xf16>) -> tensor<300x700xf16>
  return %c : tensor<300x700xf16>
}

// -----

// CHECK-LABEL: func.func private @batched_kernel(
// CHECK:         scf.for %task = %block to %c10 step %blocks {
// CHECK:           %[[BATCH:.*]] = arith.divui %task, %c2
// CHECK:           %[[A:.*]] = ascend.slice %a[%[[BATCH]], %[[M0:.*]] for 32, 0 for 48]
// CHECK:           %[[C:.*]] = ascend.slice %c[%[[BATCH]], %[[M0]] for 32, 0 for 16]
// CHECK:           ascend.block_mmad %[[A]], %shared into %[[C]]
func.func @batched(%a: tensor<5x64x48xf32>, %shared: tensor<48x16xf32>) -> tensor<5x64x16xf32> {
  %c = ascend.block_mmad %a, %shared l1 [32, 16, 16] : (tensor<5x64x48xf32>, tensor<48x16xf32>) -> tensor<5x64x16xf32>
  return %c : tensor<5x64x16xf32>
}

// -----

// CHECK-LABEL: func.func @optimized(
// CHECK-SAME:    workspace = "1032192"
// CHECK:         %[[A:.*]] = ascend.view %workspace : memref<300x500xf16, #ascend.layout<NZ>>
// CHECK:         ascend.launch @optimized_convert_layout(%a, %[[A]],
// CHECK:         %[[B:.*]] = ascend.view %workspace at 311296 : memref<500x700xf16, #ascend.layout<NZ>>
// CHECK:         ascend.launch @optimized_convert_layout1(%b, %[[B]],
// CHECK:         ascend.launch @optimized_block_mmad(%[[A]], %[[B]], %c,
// CHECK:       func.func private @optimized_convert_layout({{.*}}ascend.kernel = "vector"
func.func @optimized(%a: tensor<300x500xf16>, %b: tensor<500x700xf16>) -> tensor<300x700xf16> {
  %c = ascend.block_mmad %a, %b pad : (tensor<300x500xf16>, tensor<500x700xf16>) -> tensor<300x700xf16>
  return %c : tensor<300x700xf16>
}

// -----

// CHECK-LABEL: func.func private @quant_kernel(
// CHECK-SAME:    %workspace: memref<6291456xi8>
// CHECK-SAME:    ascend.kernel = "mix"
// CHECK:         %[[SLOTS:.*]] = ascend.view %workspace : memref<48x128x256xi32>
// CHECK:         ascend.on_vector_cores
// CHECK-NEXT:      ascend.cross_core_set MTE2, 1
// CHECK-NEXT:      ascend.cross_core_set MTE2, 3
// CHECK:         scf.for %task
// CHECK:           %[[ACC:.*]] = ascend.slice %[[SLOTS]][%{{.*}}, 0 for 128, 0 for 256]
// CHECK:           ascend.cross_core_wait %[[FREE:.*]]
// CHECK-NEXT:      ascend.block_mmad %{{.*}}, %{{.*}} into %[[ACC]]
// CHECK-NEXT:      ascend.cross_core_set FIX, %[[FULL:.*]]
// CHECK-NEXT:      ascend.on_vector_cores %[[HALF:.*]] {
// CHECK-NEXT:        ascend.cross_core_wait %[[FULL]]
// CHECK-NEXT:        scf.for %sub_tile = %[[HALF]] to %c4 step %c2 {
// CHECK:               %[[PART:.*]] = ascend.slice %[[ACC]][%{{.*}} for 32, 0 for 256]
// CHECK:               ascend.map %[[PART]], {{.*}} with (%{{.*}}: i32, %{{.*}}: f32, %{{.*}}: f32 per_row) {
// CHECK:             ascend.cross_core_set MTE2, %[[FREE]]
// CHECK:         ascend.cross_core_wait 1
// CHECK-NEXT:    ascend.cross_core_wait 3
func.func @quant(%a: tensor<512x64xi8>, %b: tensor<64x512xi8>, %s: tensor<512xf16>) -> tensor<512x512xf16> {
  %acc = ascend.block_mmad %a, %b l1 [128, 256, 64] : (tensor<512x64xi8>, tensor<64x512xi8>) -> tensor<512x512xi32>
  %d = ascend.dequant %acc, %s, %s : (tensor<512x512xi32>, tensor<512xf16>, tensor<512xf16>) -> tensor<512x512xf16>
  return %d : tensor<512x512xf16>
}

// -----

// CHECK-LABEL: func.func @dynamic(
// CHECK:         ascend.launch @dynamic_kernel({{.*}}) sizes(%a_dim0)
// CHECK:       func.func private @dynamic_tiling(%a_dim0: index)
// CHECK:         func.return %blocks, %c0, %key{{.*}}, %c0, %a_dim0 :
// CHECK:       func.func private @dynamic_kernel({{.*}} %tiling: memref<8xi8>
// CHECK:         %[[M:.*]] = ascend.get_tiling_data %tiling["m"]
// CHECK-NOT:     get_tiling_data
// CHECK:         %[[LARGE:.*]] = ascend.tiling_key_is 0
// CHECK-NEXT:    scf.if %[[LARGE]] {
// CHECK-NEXT:      ascend.view %a sizes [%[[M]]]
// CHECK:           ascend.block_mmad {{.*}} l1 [{{128|256}},
// CHECK:         %[[SMALL:.*]] = ascend.tiling_key_is 1
// CHECK-NEXT:    scf.if %[[SMALL]] {
// CHECK:           ascend.block_mmad {{.*}} l1 [{{16|32|64}},
func.func @dynamic(%a: tensor<?x4096xf16>, %b: tensor<4096x4096xf16>) -> tensor<?x4096xf16> {
  %c = ascend.block_mmad %a, %b : (tensor<?x4096xf16>, tensor<4096x4096xf16>) -> tensor<?x4096xf16>
  return %c : tensor<?x4096xf16>
}

// -----

// CHECK-LABEL: func.func private @simt_tiling()
// CHECK:         func.return %c64, %c2, %c0, %c0, %c7, %c100
// CHECK:       func.func private @simt_kernel(
// CHECK-SAME:    %x: {{.*}} %index: {{.*}} %y: {{.*}} %in_width: index {{.*}} %index_total_length: index
// CHECK-SAME:    ascend.kernel = "simt"
// CHECK:         %[[FIRST:.*]] = arith.muli %block, %threads
// CHECK:         %[[ROW:.*]] = arith.addi %[[FIRST]], %thread
// CHECK:         %[[HAS_ROW:.*]] = arith.cmpi slt, %[[ROW]], %c100
// CHECK:         scf.if %[[HAS_ROW]] {
// CHECK:           ascend.get_value %index[%[[ROW]]]
// CHECK:           ascend.thread_copy %y[%{{.*}}], %x[%{{.*}}] count = 7
module attributes {ascend.chip = "950"} {
  func.func @simt(%x: tensor<9x7xf32>, %index: tensor<100xui32>) -> tensor<100x7xf32> {
    %y = ascend.gather %x, %index : (tensor<9x7xf32>, tensor<100xui32>) -> tensor<100x7xf32>
    return %y : tensor<100x7xf32>
  }
}

// -----

// Two heads of 40 are five whole fractals of H.
// CHECK-LABEL: func.func private @heads_kernel(
// CHECK:         scf.for %task = %block to %c6 step %blocks {
// CHECK:           %[[X:.*]] = ascend.slice %x[0 for 1, 0 for 16, %{{.*}} for 80]
// CHECK:           %[[Y:.*]] = ascend.slice %y[0 for 1, %{{.*}} for 2, 0 for 16, 0 for 40]
// CHECK:           ascend.confusion_transpose NZ2ND_012_WITH_N, %[[X]] into %[[Y]]
func.func @heads(%x: tensor<1x16x480xf16, #ascend.layout<NZ>>) -> tensor<1x12x16x40xf16> {
  %y = ascend.confusion_transpose NZ2ND_012_WITH_N, %x : (tensor<1x16x480xf16, #ascend.layout<NZ>>) -> tensor<1x12x16x40xf16>
  return %y : tensor<1x12x16x40xf16>
}
