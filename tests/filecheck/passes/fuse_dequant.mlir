// RUN: ascend-opt %s -p ascend-fuse-dequant | filecheck %s

!i8 = tensor<64x64xi8>
!acc = tensor<64x64xi32>
!scale = tensor<64xbf16>
!d = tensor<64x64xbf16>

// CHECK-LABEL: @fused(
// CHECK-NEXT:    %[[D:.*]] = ascend.block_mmad %a, %b, %scale, %per_token l1 [32, 32, 32] preload : {{.*}} -> tensor<64x64xbf16>
// CHECK-SAME:        epilogue (%[[SUM:\w+]]: i32, %[[SCALE:\w+]]: f32, %[[TOKEN:\w+]]: f32 per_row) {
// CHECK-NEXT:      %[[WIDE:.*]] = arith.sitofp %[[SUM]]
// CHECK-NEXT:      %[[SCALED:.*]] = arith.mulf %[[WIDE]], %[[SCALE]]
// CHECK-NEXT:      %[[RESULT:.*]] = arith.mulf %[[SCALED]], %[[TOKEN]]
// CHECK-NEXT:      ascend.yield %[[RESULT]]
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return %[[D]]
func.func @fused(%a: !i8, %b: !i8, %scale: !scale, %per_token: !scale) -> !d {
  %acc = ascend.block_mmad %a, %b l1 [32, 32, 32] preload : (!i8, !i8) -> !acc
  %d = ascend.dequant %acc, %scale, %per_token : (!acc, !scale, !scale) -> !d
  return %d : !d
}

// CHECK-LABEL: @product_is_needed(
// CHECK-NEXT:    %[[ACC:.*]] = ascend.block_mmad %a, %b :
// CHECK-NEXT:    ascend.dequant %[[ACC]], %scale, %scale
func.func @product_is_needed(%a: !i8, %b: !i8, %scale: !scale) -> (!acc, !d) {
  %acc = ascend.block_mmad %a, %b : (!i8, !i8) -> !acc
  %d = ascend.dequant %acc, %scale, %scale : (!acc, !scale, !scale) -> !d
  return %acc, %d : !acc, !d
}
