// RUN: ascend-opt %s -p ascend-pad | filecheck %s --check-prefixes=CHECK,NZ
// RUN: ascend-opt %s -p 'ascend-pad{pad_mode=blocked}' | filecheck %s --check-prefixes=CHECK,BLOCKED
// RUN: ascend-opt %s -p 'ascend-pad{pad_mode=stride}' | filecheck %s --check-prefixes=CHECK,STRIDE
// RUN: not ascend-opt %s -p 'ascend-pad{pad_mode=block}' 2>&1 | filecheck %s --check-prefix=WRONG

// WRONG: error: unknown pad_mode 'block'; did you mean 'blocked'?

!a = tensor<300x500xf16>
!b = tensor<500x700xf16, #ascend.layout<DN>>
!c = tensor<300x700xf16>

// CHECK-LABEL:  @both(
// NZ-NEXT:        %[[A:.*]] = ascend.convert_layout %a {{.*}} -> tensor<300x500xf16, #ascend.layout<NZ>>
// NZ-NEXT:        %[[B:.*]] = ascend.convert_layout %b {{.*}} -> tensor<500x700xf16, #ascend.layout<ZN>>
// BLOCKED-NEXT:   %[[A:.*]] = ascend.convert_layout %a {{.*}} -> tensor<300x500xf16, #ascend.layout<ZZ, 128x192>>
// BLOCKED-NEXT:   %[[B:.*]] = ascend.convert_layout %b {{.*}} -> tensor<500x700xf16, #ascend.layout<NN, 192x256>>
// STRIDE-NEXT:    %[[A:.*]] = ascend.convert_layout %a {{.*}} -> tensor<300x500xf16, #ascend.layout<ZZ, 1x256>>
// STRIDE-NEXT:    %[[B:.*]] = ascend.convert_layout %b {{.*}} -> tensor<500x700xf16, #ascend.layout<NN, 256x1>>
// CHECK-NEXT:     ascend.block_mmad %[[A]], %[[B]] l1 [128, 256, 192]
func.func @both(%a: !a, %b: !b) -> !c {
  %c = ascend.block_mmad %a, %b l1 [128, 256, 192] pad : (!a, !b) -> !c
  return %c : !c
}

// CHECK-LABEL: @aligned_but_for_a_long_stride(
// CHECK-NEXT:    %[[B:.*]] = ascend.convert_layout %b
// CHECK-NEXT:    ascend.block_mmad %a, %[[B]]
func.func @aligned_but_for_a_long_stride(%a: tensor<7x256xf16>, %b: tensor<256x65536xf16>) -> tensor<7x65536xf16> {
  %c = ascend.block_mmad %a, %b pad : (tensor<7x256xf16>, tensor<256x65536xf16>) -> tensor<7x65536xf16>
  return %c : tensor<7x65536xf16>
}

// CHECK-LABEL: @not_asked(
// CHECK-NEXT:    ascend.block_mmad %a, %b :
func.func @not_asked(%a: !a, %b: !b) -> !c {
  %c = ascend.block_mmad %a, %b : (!a, !b) -> !c
  return %c : !c
}
