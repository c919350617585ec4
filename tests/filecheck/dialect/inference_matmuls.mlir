// RUN: ASCEND_ROUNDTRIP

func.func @grouped(%a: tensor<40x32xf16>, %b: tensor<3x32x16xf16>, %c: tensor<3xi64>) {
  // CHECK: %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<3x32x16xf16>, tensor<3xi64>) -> tensor<40x16xf16>{{$}}
  %r = ascend.grouped_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<3x32x16xf16>, tensor<3xi64>) -> tensor<40x16xf16>
  return
}

func.func @grouped_with_clauses(%a: tensor<?x32xi8>, %b: tensor<?x32x16xi8>, %c: tensor<?xi32>) {
  // CHECK: %r = ascend.grouped_mmad %a, %b, %c l1 [32, 32, 32] swizzle [2, 1] preload shuffle_k : (tensor<?x32xi8>, tensor<?x32x16xi8>, tensor<?xi32>) -> tensor<?x16xi32>{{$}}
  %r = ascend.grouped_mmad %a, %b, %c l1 [32, 32, 32] swizzle [2, 1] preload shuffle_k : (tensor<?x32xi8>, tensor<?x32x16xi8>, tensor<?xi32>) -> tensor<?x16xi32>
  return
}

func.func @by_channel(%a: tensor<40x32xf16>, %b: tensor<32x16xi8>, %c: tensor<16xf16>) {
  // CHECK: %r = ascend.widening_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<32x16xi8>, tensor<16xf16>) -> tensor<40x16xf16>{{$}}
  %r = ascend.widening_mmad %a, %b, %c : (tensor<40x32xf16>, tensor<32x16xi8>, tensor<16xf16>) -> tensor<40x16xf16>
  return
}

func.func @by_group(%a: tensor<?x32xbf16>, %b: tensor<16x16xi8, #ascend.layout<DN>>, %c: tensor<2x16xbf16>, %d: tensor<2x16xbf16>) {
  // CHECK: %r = ascend.widening_mmad %a, %b, %c, %d i4 group 16 l1 [16, 16, 32] shuffle_k : (tensor<?x32xbf16>, tensor<16x16xi8, #ascend.layout<DN>>, tensor<2x16xbf16>, tensor<2x16xbf16>) -> tensor<?x16xf32>{{$}}
  %r = ascend.widening_mmad %a, %b, %c, %d i4 group 16 l1 [16, 16, 32] shuffle_k : (tensor<?x32xbf16>, tensor<16x16xi8, #ascend.layout<DN>>, tensor<2x16xbf16>, tensor<2x16xbf16>) -> tensor<?x16xf32>
  return
}

func.func @check(%ends: memref<3xi64>) {
  // CHECK: ascend.check_ends %ends rows 40{{$}}
  ascend.check_ends %ends rows 40
  return
}
