// RUN: ascend-opt %s --split-input-file -p 'ascend-lower{to=grid},ascend-tile-l1' | filecheck %s

!t = tensor<1024x1024xf16>

// CHECK-LABEL: func.func private @ping_pong_kernel(
// CHECK:         %a_l1 = ascend.alloc copies 2 : memref<128x256xf16, #ascend.layout<NZ>, #ascend.space<l1>>
// CHECK-NEXT:    %a_l0 = ascend.alloc copies 2 : memref<128x64xf16, #ascend.layout<ZZ>, #ascend.space<l0a>>
// CHECK-NEXT:    %b_l1 = ascend.alloc copies 2 : memref<256x256xf16, #ascend.layout<NZ>, #ascend.space<l1>>
// CHECK-NEXT:    %b_l0 = ascend.alloc copies 2 : memref<64x256xf16, #ascend.layout<ZN>, #ascend.space<l0b>>
// CHECK-NEXT:    %c_l0 = ascend.alloc : memref<128x256xf32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
// CHECK:         scf.for %task = {{.*}} iter_args(%[[SLOT:.*]] = %c0, %{{.*}} = %c0)
// CHECK:           %[[FIRST:.*]] = ascend.slot %a_l1[%[[SLOT]]]
// CHECK-NEXT:      ascend.copy %[[FIRST]], %
// CHECK:           scf.for %slice = %c0 to %c4 step %c1
// CHECK:             %[[HAS_NEXT:.*]] = arith.cmpi slt, %slice, %c3
// CHECK:             scf.if %[[HAS_NEXT]] {
// CHECK-COUNT-2:       ascend.copy
// CHECK:             scf.for %part = %c0 to %c4 step %c1
// CHECK:               %[[A:.*]] = ascend.slot %a_l0[
// CHECK:               ascend.copy %[[A]], %
// CHECK:               %[[B:.*]] = ascend.slot %b_l0[
// CHECK:               ascend.copy %[[B]], %
// CHECK:               ascend.mmad %c_l0, %[[A]], %[[B]] m = 128, n = 256, k = 64, init = %is_first
// CHECK:           ascend.copy %c_tile, %c_l0
func.func @ping_pong(%a: !t, %b: !t) -> !t {
  %c = ascend.block_mmad %a, %b l1 [128, 256, 256] l0 [128, 256, 64] : (!t, !t) -> !t
  return %c : !t
}

// -----

!t = tensor<1024x1024xf16>

// The first load moves before the loop over tasks, and into the last slice of each.
// CHECK-LABEL: func.func private @preload_kernel(
// CHECK:         %[[HAS_TASK:.*]] = arith.cmpi slt, %block, %c32
// CHECK-NEXT:    scf.if %[[HAS_TASK]] {
// CHECK:           ascend.slot %a_l1[0]
// CHECK-COUNT-2:   ascend.copy
// CHECK:         scf.for %task
// CHECK-NOT:       ascend.copy
// CHECK:           scf.for %slice
// CHECK:             scf.if
// CHECK-COUNT-2:       ascend.copy
// CHECK:             %[[LOOKS_AHEAD:.*]] = arith.andi
// CHECK-NEXT:        scf.if %[[LOOKS_AHEAD]] {
// CHECK:               ascend.slice %a[
// CHECK-COUNT-2:       ascend.copy
// CHECK:             scf.for %part
func.func @preload(%a: !t, %b: !t) -> !t {
  %c = ascend.block_mmad %a, %b l1 [128, 256, 256] preload : (!t, !t) -> !t
  return %c : !t
}

// -----

!t = tensor<1024x1024xf16>

// CHECK-LABEL: func.func private @shuffle_kernel(
// CHECK:         %[[FIRST:.*]] = arith.remui %block, %c4
// CHECK-NEXT:    %[[K0:.*]] = arith.muli %[[FIRST]], %c256
// CHECK:         ascend.slice %a_tile[0 for 128, %[[K0]] for 256]
// CHECK:         scf.for %slice
// CHECK:           arith.addi %{{.*}}, %slice
func.func @shuffle(%a: !t, %b: !t) -> !t {
  %c = ascend.block_mmad %a, %b l1 [128, 256, 256] shuffle_k : (!t, !t) -> !t
  return %c : !t
}

// -----

// CHECK-LABEL: func.func private @wide_rows_kernel(
// CHECK:         %rows_ub = ascend.alloc copies 2 : memref<1x8192xf32, #ascend.space<ub>>
// CHECK:         scf.for %column_piece = %c0 to %c8 step %c1
// CHECK:           ascend.get_value %index_ub_slot
// CHECK:           ascend.slice %x[%source_row, %{{.*}} for %{{.*}}]
func.func @wide_rows(%x: tensor<9x60000xf32>, %index: tensor<5xi32>) -> tensor<5x60000xf32> {
  %y = ascend.gather %x, %index : (tensor<9x60000xf32>, tensor<5xi32>) -> tensor<5x60000xf32>
  return %y : tensor<5x60000xf32>
}

// -----

!t = tensor<1000000xf32>

// CHECK-LABEL: func.func private @add_kernel(
// CHECK-COUNT-3: ascend.alloc copies 2 : memref<{{[0-9]+}}xf32, #ascend.space<ub>>
// CHECK:         scf.for %task = {{.*}} iter_args(%[[SLOT:.*]] = %c0)
// CHECK:           %[[X:.*]] = ascend.slot %x_ub[%[[SLOT]]]
// CHECK:           %[[Y:.*]] = ascend.slot %y_ub[%[[SLOT]]]
// CHECK:           %[[Z:.*]] = ascend.slot %z_ub[%[[SLOT]]]
// CHECK-NEXT:      ascend.vadd %[[Z]], %[[X]], %[[Y]] count = %tile_length
func.func @add(%x: !t, %y: !t) -> !t {
  %z = ascend.add %x, %y : (!t, !t) -> !t
  return %z : !t
}

// -----

// A head that starts inside a fractal is staged run by run.
// CHECK-LABEL: func.func private @narrow_kernel(
// CHECK:         scf.for %head = %c0 to %c2
// CHECK:           scf.for %run
// CHECK:             ascend.copy %[[STAGED:.*]], %{{.*}} in_runs
// CHECK-NEXT:        ascend.copy %{{.*}}, %[[STAGED]]
func.func @narrow(%x: tensor<1x16x480xf16, #ascend.layout<NZ>>) -> tensor<1x12x16x40xf16> {
  %y = ascend.confusion_transpose NZ2ND_012_WITH_N, %x : (tensor<1x16x480xf16, #ascend.layout<NZ>>) -> tensor<1x12x16x40xf16>
  return %y : tensor<1x12x16x40xf16>
}
