// RUN: ascend-opt %s -p ascend-fold-layouts | filecheck %s

!nd = tensor<40x24xf16>
!nz = tensor<40x24xf16, #ascend.layout<NZ>>
!dn = tensor<40x24xf16, #ascend.layout<DN>>
!odd = tensor<40x24xf16, #ascend.layout<ZZ, 3x5>>
!b = tensor<24x40xf16>
!c = tensor<40x40xf16>
!c_nz = tensor<40x40xf16, #ascend.layout<NZ>>

// CHECK-LABEL: @round_trip(
// CHECK-SAME:    {ascend.name = "back"})
// CHECK-NEXT:    func.return %x
func.func @round_trip(%x: !nd) -> !nd {
  %there = ascend.convert_layout %x : (!nd) -> !nz
  %back = ascend.convert_layout %there : (!nz) -> !nd
  return %back : !nd
}

// CHECK-LABEL: @chain(
// CHECK-NEXT:    %[[Y:.*]] = ascend.convert_layout %x : {{.*}} -> tensor<40x24xf16, #ascend.layout<DN>>
// CHECK-NEXT:    func.return %[[Y]]
func.func @chain(%x: !nd) -> !dn {
  %first = ascend.convert_layout %x : (!nd) -> !nz
  %second = ascend.convert_layout %first : (!nz) -> !dn
  return %second : !dn
}

// CHECK-LABEL: @around_a_matmul(
// CHECK-NEXT:    %[[C:.*]] = ascend.block_mmad %a, %b l1 [16, 16, 16] : {{.*}} -> tensor<40x40xf16, #ascend.layout<NZ>>
// CHECK-NEXT:    func.return %[[C]]
func.func @around_a_matmul(%a: !nd, %b: !b) -> !c_nz {
  %packed = ascend.convert_layout %a : (!nd) -> !nz
  %c = ascend.block_mmad %packed, %b l1 [16, 16, 16] : (!nz, !b) -> !c
  %y = ascend.convert_layout %c : (!c) -> !c_nz
  return %y : !c_nz
}

// CHECK-LABEL: @through_a_reshape(
// CHECK-NEXT:    %[[C:.*]] = ascend.block_mmad %a, %b : {{.*}} -> tensor<40x40xf16, #ascend.layout<NZ>>
// CHECK-NEXT:    %[[Y:.*]] = ascend.reshape %[[C]]
// CHECK-NEXT:    func.return %[[Y]]
func.func @through_a_reshape(%a: !nd, %b: !b) -> tensor<1x40x40xf16, #ascend.layout<NZ>> {
  %c = ascend.block_mmad %a, %b : (!nd, !b) -> !c
  %batch = ascend.reshape %c : (!c) -> tensor<1x40x40xf16>
  %y = ascend.convert_layout %batch : (tensor<1x40x40xf16>) -> tensor<1x40x40xf16, #ascend.layout<NZ>>
  return %y : tensor<1x40x40xf16, #ascend.layout<NZ>>
}

// CHECK-LABEL: @transposed_operand(
// CHECK-NEXT:    %[[B:.*]] = ascend.swap_axes %w
// CHECK-NEXT:    ascend.block_mmad %a, %[[B]]
func.func @transposed_operand(%a: !nd, %w: !nd) -> !c {
  %b = ascend.confusion_transpose ND2ND_ONLY, %w : (!nd) -> !b
  %c = ascend.block_mmad %a, %b : (!nd, !b) -> !c
  return %c : !c
}

// CHECK-LABEL: @other_scenario(
// CHECK-NEXT:    %[[Y:.*]] = ascend.confusion_transpose NZ2NZ_0213, %x
// CHECK-NEXT:    func.return %[[Y]]
func.func @other_scenario(%x: tensor<1x2x3x4xf16, #ascend.layout<NZ>>) -> tensor<1x3x2x4xf16, #ascend.layout<NZ>> {
  %t = ascend.confusion_transpose NZ2ND_0213, %x : (tensor<1x2x3x4xf16, #ascend.layout<NZ>>) -> tensor<1x3x2x4xf16>
  %y = ascend.convert_layout %t : (tensor<1x3x2x4xf16>) -> tensor<1x3x2x4xf16, #ascend.layout<NZ>>
  return %y : tensor<1x3x2x4xf16, #ascend.layout<NZ>>
}

// CHECK-LABEL: @unreadable_and_shared_stay(
// CHECK-NEXT:    %[[A:.*]] = ascend.convert_layout %a
// CHECK-NEXT:    %[[C:.*]] = ascend.block_mmad %[[A]], %b
// CHECK-NEXT:    ascend.convert_layout %[[C]]
func.func @unreadable_and_shared_stay(%a: !odd, %b: !b) -> (!c, !c_nz) {
  %plain = ascend.convert_layout %a : (!odd) -> !nd
  %c = ascend.block_mmad %plain, %b : (!nd, !b) -> !c
  %y = ascend.convert_layout %c : (!c) -> !c_nz
  return %c, %y : !c, !c_nz
}

// CHECK-LABEL: @a_prologue_stays(
// CHECK-NEXT:    %[[A:.*]] = ascend.convert_layout %a
// CHECK-NEXT:    ascend.block_mmad %[[A]], %b pad
func.func @a_prologue_stays(%a: !nd, %b: !b) -> !c {
  %packed = ascend.convert_layout %a : (!nd) -> !nz
  %c = ascend.block_mmad %packed, %b pad : (!nz, !b) -> !c
  return %c : !c
}
