// RUN: ASCEND_ROUNDTRIP

func.func @views(%x: tensor<?x?x8xf16>, %i: tensor<?x3xi32>) {
  // CHECK: %a = ascend.permute %x [2, 0, 1] :
  %a = ascend.permute %x [2, 0, 1] : (tensor<?x?x8xf16>) -> tensor<8x?x?xf16>
  // CHECK: %b = ascend.extract %x [:, 1:-1, -6::2] :
  %b = ascend.extract %x [:, 1:-1, -6::2] : (tensor<?x?x8xf16>) -> tensor<?x?x3xf16>
  // CHECK: %c = ascend.extract %x, %i [:dim(1, 0), dim(1, 0) - 1:2 * dim(1, 0), :] :
  %c = ascend.extract %x, %i [:dim(1, 0), dim(1, 0) - 1:2 * dim(1, 0), :] : (tensor<?x?x8xf16>, tensor<?x3xi32>) -> tensor<?x?x8xf16>
  // CHECK: %d = ascend.concat %x, %x axis -1 :
  %d = ascend.concat %x, %x axis -1 : (tensor<?x?x8xf16>, tensor<?x?x8xf16>) -> tensor<?x?x16xf16>
  // CHECK: %e = ascend.reshape %x sizes [dim(0, 0), 2 * dim(0, 1)] :
  %e = ascend.reshape %x sizes [dim(0, 0), 2 * dim(0, 1)] : (tensor<?x?x8xf16>) -> tensor<?x?x4xf16>
  // CHECK: %f = ascend.gather %x, %i axis 2 :
  %f = ascend.gather %x, %i axis 2 : (tensor<?x?x8xf16>, tensor<?x3xi32>) -> tensor<?x?x?x3xf16>
  return
}

func.func private @buffers(%x: memref<4x128xf16>) {
  // CHECK: %up = ascend.strided %x at 64 sizes [4, 64] strides [128, 1] : memref<4x64xf16>
  %up = ascend.strided %x at 64 sizes [4, 64] strides [128, 1] : memref<4x64xf16>
  return
}
