// RUN: ascend-opt %s -p ascend-bufferize | filecheck %s
// RUN: ascend-opt %s -p 'ascend-bufferize{shape_flag_bit=28}' | filecheck %s --check-prefix=OLD
// RUN: not ascend-opt %s -p 'ascend-bufferize{shape_flag_bit=30}' 2>&1 | filecheck %s --check-prefix=WRONG

// WRONG: error: shape_flag_bit must be 31 or 28, not 30
// CHECK: builtin.module attributes {ascend.chip = "910B1", ascend.format = 2 : i64}

!v = tensor<1000xf16>

// CHECK-LABEL: @temporaries_share_the_workspace(
// CHECK-SAME:    %x: memref<1000xf16> {{.*}} %d: memref<1000xf16> {{.*}} %workspace: memref<?xi8>
// CHECK-SAME:    workspace = "4096"
// CHECK-NEXT:    %[[A:.*]] = ascend.view %workspace : memref<1000xf16>
// CHECK-NEXT:    ascend.add %x, %x into %[[A]]
// CHECK-NEXT:    %[[B:.*]] = ascend.view %workspace at 2048 : memref<1000xf16>
// CHECK-NEXT:    ascend.add %[[A]], %x into %[[B]]
// CHECK-NEXT:    ascend.add %[[B]], %x into %[[A]]
// CHECK-NEXT:    ascend.add %[[A]], %x into %d
func.func @temporaries_share_the_workspace(%x: !v) -> !v {
  %a = ascend.add %x, %x : (!v, !v) -> !v
  %b = ascend.add %a, %x : (!v, !v) -> !v
  %c = ascend.add %b, %x : (!v, !v) -> !v
  %d = ascend.add %c, %x : (!v, !v) -> !v
  return %d : !v
}

// CHECK-LABEL: @sizes_are_arguments(
// CHECK-SAME:    %x_dim0: index {{.*}} %index_dim0: index
// CHECK-NEXT:    %[[X:.*]] = ascend.view %x sizes [%x_dim0]
// CHECK-NEXT:    %[[INDEX:.*]] = ascend.view %index sizes [%index_dim0]
// CHECK-NEXT:    ascend.check_indices %[[INDEX]] below %x_dim0
// CHECK-NEXT:    %[[Y:.*]] = ascend.view %y sizes [%index_dim0]
// CHECK-NEXT:    ascend.gather %[[X]], %[[INDEX]] into %[[Y]]
func.func @sizes_are_arguments(%x: tensor<?x8xf32>, %index: tensor<?xi64>) -> tensor<?x8xf32> {
  %y = ascend.gather %x, %index : (tensor<?x8xf32>, tensor<?xi64>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// CHECK-LABEL: @a_reshape_moves_nothing(
// CHECK-NEXT:    %[[SUM:.*]] = ascend.view %y : memref<1000xf16>
// CHECK-NEXT:    ascend.add %x, %x into %[[SUM]]
// CHECK-NEXT:    func.return
func.func @a_reshape_moves_nothing(%x: !v) -> tensor<10x100xf16> {
  %sum = ascend.add %x, %x : (!v, !v) -> !v
  %y = ascend.reshape %sum : (!v) -> tensor<10x100xf16>
  return %y : tensor<10x100xf16>
}

// CHECK-LABEL: @a_returned_input_is_copied(
// CHECK-NEXT:    ascend.convert_layout %x into %[[Y:.*]] : (
// CHECK-NEXT:    ascend.zero_padding %[[Y]]
func.func @a_returned_input_is_copied(%x: tensor<5x16xf16, #ascend.layout<NZ>>) -> tensor<5x16xf16, #ascend.layout<NZ>> {
  return %x : tensor<5x16xf16, #ascend.layout<NZ>>
}

// CHECK-LABEL: @in_place(
// CHECK-NEXT:    ascend.add %x, %y into %x_ref
func.func @in_place(%x: !v, %y: !v) -> (!v {ascend.name = "x"}) {
  %sum = ascend.add %x, %y : (!v, !v) -> !v
  return %sum : !v
}

// CHECK-LABEL: @sized_by_data(
// CHECK-SAME:    %i: memref<12x2xui64> {{.*}} %shape_out: memref<9xui64>
// CHECK-NEXT:    ascend.nonzero %x into %i, %shape_out :
// OLD:           ascend.nonzero %x into %i, %shape_out flag_bit 28 :
func.func @sized_by_data(%x: tensor<3x4xf32>) -> tensor<?x2xui64> {
  %i = ascend.nonzero %x : (tensor<3x4xf32>) -> tensor<?x2xui64>
  return %i : tensor<?x2xui64>
}
