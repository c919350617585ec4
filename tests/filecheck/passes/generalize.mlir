// RUN: ascend-opt %s -p ascend-generalize | filecheck %s

// CHECK-LABEL: @softmax(
// CHECK-NEXT:    %y = ascend.map %x : {{.*}} with (%[[X:.*]]: f32) {
// CHECK-NEXT:      %[[MAX:.*]] = ascend.reduce max %[[X]]
// CHECK-NEXT:      %[[CENTRED:.*]] = arith.subf %[[X]], %[[MAX]]
// CHECK-NEXT:      %[[EXP:.*]] = math.exp %[[CENTRED]]
// CHECK-NEXT:      %[[SUM:.*]] = ascend.reduce sum %[[EXP]]
// CHECK-NEXT:      %[[Y:.*]] = arith.divf %[[EXP]], %[[SUM]]
// CHECK-NEXT:      ascend.yield %[[Y]]
func.func @softmax(%x: tensor<4x?xf16>) -> tensor<4x?xf16> {
  %y = ascend.softmax %x : (tensor<4x?xf16>) -> tensor<4x?xf16>
  return %y : tensor<4x?xf16>
}

// CHECK-LABEL: @integers_on_buffers(
// CHECK-NEXT:    ascend.map %x, %x into %z : {{.*}} with (%[[A:.*]]: i32, %[[B:.*]]: i32) {
// CHECK-NEXT:      arith.addi %[[A]], %[[B]]
func.func @integers_on_buffers(%x: memref<8xi32>, %z: memref<8xi32>) {
  ascend.add %x, %x into %z : (memref<8xi32>, memref<8xi32>) -> memref<8xi32>
  return
}
