// RUN: ascend-opt %s --print-op-generic | ascend-opt | filecheck %s --check-prefix=READ
// RUN: ascend-opt %s -p convert-arith-to-ascend | filecheck %s
// RUN: ascend-opt %s -p convert-arith-to-ascend,ascend-fuse-rows,ascend-fuse-epilogues \
// RUN:   | filecheck %s --check-prefix=FUSED

func.func @relu(%x: tensor<4x8xf16>, %w: tensor<8x8xf16>) -> tensor<4x8xi8> {
  %product = ascend.block_mmad %x, %w : (tensor<4x8xf16>, tensor<8x8xf16>) -> tensor<4x8xf16>
  %zero = arith.constant dense<0.0> : tensor<4x8xf16>
  %is_positive = arith.cmpf ogt, %product, %zero fastmath<nnan> : tensor<4x8xf16>
  %y = arith.select %is_positive, %product, %zero : tensor<4x8xi1>, tensor<4x8xf16>
  %byte = arith.fptosi %y : tensor<4x8xf16> to tensor<4x8xi8>
  return %byte : tensor<4x8xi8>
}
// READ: arith.cmpf ogt, %{{.*}} fastmath<nnan> : tensor<4x8xf16>
// READ: arith.select %{{.*}} : tensor<4x8xi1>, tensor<4x8xf16>
// READ: arith.fptosi %{{.*}} : tensor<4x8xf16> to tensor<4x8xi8>

// CHECK-LABEL: @relu
// CHECK-NOT:   dense
// CHECK:       %is_positive = ascend.map %product : (tensor<4x8xf16>) -> tensor<4x8xi1> with (%[[A:.*]]: f32)
// CHECK-NEXT:    %[[ZERO:.*]] = arith.constant 0.0{{.*}} : f32
// CHECK-NEXT:    arith.cmpf ogt, %[[A]], %[[ZERO]] fastmath<nnan> : f32
// CHECK:       %y = ascend.map %is_positive, %product

// The product is compared, so it is still rounded first.
// FUSED-LABEL: @relu
// FUSED-NEXT:  %byte = ascend.block_mmad %x, %w : {{.*}} -> tensor<4x8xi8> epilogue (%[[SUM:.*]]: f32)
// FUSED-NEXT:    arith.truncf %[[SUM]] : f32 to f16
// FUSED-NOT:   ascend.map
// FUSED:       return %byte

func.func @residual(%x: tensor<?x8xf16>, %r: tensor<?x8xf16>, %gamma: tensor<8xf16>)
    -> (tensor<?x8xf16>, tensor<?x8xf16>) {
  %sum = arith.addf %x, %r : tensor<?x8xf16>
  %y = ascend.rms_norm %sum, %gamma eps 1.0e-12 : (tensor<?x8xf16>, tensor<8xf16>) -> tensor<?x8xf16>
  return %y, %sum : tensor<?x8xf16>, tensor<?x8xf16>
}
// READ: ascend.rms_norm %sum, %gamma eps 1.0e-12 :

// FUSED-LABEL: @residual
// FUSED-NEXT:  %sum, %y = ascend.map %x, %r, %gamma
// FUSED-NOT:     arith.truncf
// FUSED:         ascend.reduce mean
// FUSED:       return %y, %sum
