// RUN: ascend-opt %s -p ascend-split-k,ascend-split-k | filecheck %s

// CHECK-LABEL: @written
// CHECK: %[[PARTS:.*]] = ascend.block_mmad %a, %b split_k 3 partial : {{.*}} -> tensor<3x?x70xi32>
// CHECK: ascend.sum_parts %[[PARTS]], %scale, %per_token : {{.*}} epilogue (%{{.*}}: i32, %{{.*}}: f32, %{{.*}}: f32 per_row)
func.func @written(%a: tensor<?x900xi8>, %b: tensor<900x70xi8>, %scale: tensor<70xf32>, %per_token: tensor<?xf32>) -> tensor<?x70xf16> {
  %c = ascend.block_mmad %a, %b, %scale, %per_token split_k 3 : (tensor<?x900xi8>, tensor<900x70xi8>, tensor<70xf32>, tensor<?xf32>) -> tensor<?x70xf16>
  return %c : tensor<?x70xf16>
}

// CHECK-LABEL: @fractals
// CHECK: %[[SUM:.*]] = ascend.sum_parts
// CHECK: ascend.convert_layout %[[SUM]]
func.func @fractals(%a: tensor<32x900xf16>, %b: tensor<900x32xf16>) -> tensor<32x32xf16, #ascend.layout<NZ>> {
  %c = ascend.block_mmad %a, %b split_k 2 : (tensor<32x900xf16>, tensor<900x32xf16>) -> tensor<32x32xf16, #ascend.layout<NZ>>
  return %c : tensor<32x32xf16, #ascend.layout<NZ>>
}

// Only the first is left to the compiler.
// CHECK-LABEL: @chosen
// CHECK: ascend.block_mmad %a, %b l1 {{.*}} split_k {{[0-9]+}} partial
// CHECK: ascend.block_mmad %a, %b split_k 1 :
// CHECK: ascend.block_mmad %a, %b l1 [16, 16, 256] :
func.func @chosen(%a: tensor<16x65536xf16>, %b: tensor<65536x16xf16>) -> (tensor<16x16xf16>, tensor<16x16xf16>, tensor<16x16xf16>) {
  %c = ascend.block_mmad %a, %b : (tensor<16x65536xf16>, tensor<65536x16xf16>) -> tensor<16x16xf16>
  %d = ascend.block_mmad %a, %b split_k 1 : (tensor<16x65536xf16>, tensor<65536x16xf16>) -> tensor<16x16xf16>
  %e = ascend.block_mmad %a, %b l1 [16, 16, 256] : (tensor<16x65536xf16>, tensor<65536x16xf16>) -> tensor<16x16xf16>
  return %c, %d, %e : tensor<16x16xf16>, tensor<16x16xf16>, tensor<16x16xf16>
}
