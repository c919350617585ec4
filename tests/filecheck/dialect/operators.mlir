// RUN: ASCEND_ROUNDTRIP

func.func @gather(%x: tensor<?x128xf32>, %index: tensor<64xui32>) {
  // CHECK: %y = ascend.gather %x, %index : (tensor<?x128xf32>, tensor<64xui32>) -> tensor<64x128xf32>{{$}}
  %y = ascend.gather %x, %index : (tensor<?x128xf32>, tensor<64xui32>) -> tensor<64x128xf32>
  return
}

func.func @transposes(%heads: tensor<1x2x5x8xf16, #ascend.layout<NZ>>, %merged: tensor<1x5x16xf16, #ascend.layout<NZ>>, %matrix: tensor<3x?xi32>) {
  // CHECK: %a = ascend.confusion_transpose NZ2ND_0213, %heads : (tensor<1x2x5x8xf16, #ascend.layout<NZ>>) -> tensor<1x5x2x8xf16>{{$}}
  %a = ascend.confusion_transpose NZ2ND_0213, %heads : (tensor<1x2x5x8xf16, #ascend.layout<NZ>>) -> tensor<1x5x2x8xf16>
  // CHECK: %b = ascend.confusion_transpose NZ2NZ_0213, %heads : (tensor<1x2x5x8xf16, #ascend.layout<NZ>>) -> tensor<1x5x2x8xf16, #ascend.layout<NZ>>{{$}}
  %b = ascend.confusion_transpose NZ2NZ_0213, %heads : (tensor<1x2x5x8xf16, #ascend.layout<NZ>>) -> tensor<1x5x2x8xf16, #ascend.layout<NZ>>
  // CHECK: %c = ascend.confusion_transpose NZ2NZ_012_WITH_N, %merged : (tensor<1x5x16xf16, #ascend.layout<NZ>>) -> tensor<1x2x5x8xf16, #ascend.layout<NZ>>{{$}}
  %c = ascend.confusion_transpose NZ2NZ_012_WITH_N, %merged : (tensor<1x5x16xf16, #ascend.layout<NZ>>) -> tensor<1x2x5x8xf16, #ascend.layout<NZ>>
  // CHECK: %d = ascend.confusion_transpose NZ2ND_012_WITH_N, %merged : (tensor<1x5x16xf16, #ascend.layout<NZ>>) -> tensor<1x2x5x?xf16>{{$}}
  %d = ascend.confusion_transpose NZ2ND_012_WITH_N, %merged : (tensor<1x5x16xf16, #ascend.layout<NZ>>) -> tensor<1x2x5x?xf16>
  // CHECK: %e = ascend.confusion_transpose NZ2ND_012_WITHOUT_N, %heads : (tensor<1x2x5x8xf16, #ascend.layout<NZ>>) -> tensor<1x5x16xf16>{{$}}
  %e = ascend.confusion_transpose NZ2ND_012_WITHOUT_N, %heads : (tensor<1x2x5x8xf16, #ascend.layout<NZ>>) -> tensor<1x5x16xf16>
  // CHECK: %f = ascend.confusion_transpose NZ2NZ_012_WITHOUT_N, %heads : (tensor<1x2x5x8xf16, #ascend.layout<NZ>>) -> tensor<1x5x16xf16, #ascend.layout<NZ>>{{$}}
  %f = ascend.confusion_transpose NZ2NZ_012_WITHOUT_N, %heads : (tensor<1x2x5x8xf16, #ascend.layout<NZ>>) -> tensor<1x5x16xf16, #ascend.layout<NZ>>
  // CHECK: %g = ascend.confusion_transpose ND2ND_ONLY, %matrix : (tensor<3x?xi32>) -> tensor<?x3xi32>{{$}}
  %g = ascend.confusion_transpose TRANSPOSE_ND2ND_ONLY, %matrix : (tensor<3x?xi32>) -> tensor<?x3xi32>
  return
}

func.func @layouts(%x: tensor<4x6xf32>) {
  // CHECK: %nz = ascend.convert_layout %x {note = "kept"} : (tensor<4x6xf32>) -> tensor<4x6xf32, #ascend.layout<NZ, 16x16>>{{$}}
  %nz = ascend.convert_layout %x {note = "kept"} : (tensor<4x6xf32>) -> tensor<4x6xf32, #ascend.layout<NZ, 16x16>>
  // CHECK: %flat = ascend.reshape %x : (tensor<4x6xf32>) -> tensor<?x2xf32>{{$}}
  %flat = ascend.reshape %x : (tensor<4x6xf32>) -> tensor<?x2xf32>
  // CHECK: %swapped = ascend.swap_axes %x : (tensor<4x6xf32>) -> tensor<6x4xf32, #ascend.layout<DN>>{{$}}
  %swapped = ascend.swap_axes %x : (tensor<4x6xf32>) -> tensor<6x4xf32, #ascend.layout<DN>>
  // CHECK: %sum = ascend.add %x, %x : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>{{$}}
  %sum = ascend.add %x, %x : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>
  // CHECK: %found = ascend.nonzero %x : (tensor<4x6xf32>) -> tensor<?x2xi64>{{$}}
  %found = ascend.nonzero %x : (tensor<4x6xf32>) -> tensor<?x2xi64>
  return
}

func.func @matmuls(%a: tensor<2x64x64xi8>, %b: tensor<64x64xi8>, %scale: tensor<64xbf16>) {
  // CHECK: %c = ascend.block_mmad %a, %b : (tensor<2x64x64xi8>, tensor<64x64xi8>) -> tensor<2x64x64xi32>{{$}}
  %c = ascend.block_mmad %a, %b : (tensor<2x64x64xi8>, tensor<64x64xi8>) -> tensor<2x64x64xi32>
  // CHECK: %d = ascend.block_mmad %b, %b l1 [32, 64, 128] l0 [32, 64, 32] swizzle [3, 1] preload shuffle_k pad : (tensor<64x64xi8>, tensor<64x64xi8>) -> tensor<64x64xi32, #ascend.layout<NZ>>{{$}}
  %d = ascend.block_mmad %b, %b l1 [32, 64, 128] l0 [32, 64, 32] swizzle [3, 1] preload shuffle_k pad : (tensor<64x64xi8>, tensor<64x64xi8>) -> tensor<64x64xi32, #ascend.layout<NZ>>
  // CHECK: %e = ascend.block_mmad %b, %b, %scale, %scale shuffle_k : (tensor<64x64xi8>, tensor<64x64xi8>, tensor<64xbf16>, tensor<64xbf16>) -> tensor<64x64xbf16>{{$}}
  %e = ascend.block_mmad %b, %b, %scale, %scale shuffle_k : (tensor<64x64xi8>, tensor<64x64xi8>, tensor<64xbf16>, tensor<64xbf16>) -> tensor<64x64xbf16>
  // CHECK: %f = ascend.dequant %c, %scale, %scale : (tensor<2x64x64xi32>, tensor<64xbf16>, tensor<64xbf16>) -> tensor<2x64x64xbf16>{{$}}
  %f = ascend.dequant %c, %scale, %scale : (tensor<2x64x64xi32>, tensor<64xbf16>, tensor<64xbf16>) -> tensor<2x64x64xbf16>
  return
}

func.func @on_buffers(%x: memref<4xf32>, %y: memref<4x1xui64>, %words: memref<9xui64>) {
  // CHECK: ascend.add %x, %x into %x : (memref<4xf32>, memref<4xf32>) -> memref<4xf32>{{$}}
  ascend.add %x, %x into %x : (memref<4xf32>, memref<4xf32>) -> memref<4xf32>
  // CHECK: ascend.nonzero %x into %y, %words flag_bit 28 : (memref<4xf32>) -> (memref<4x1xui64>, memref<9xui64>){{$}}
  ascend.nonzero %x into %y, %words flag_bit 28 : (memref<4xf32>) -> (memref<4x1xui64>, memref<9xui64>)
  return
}

func.func @norms(%x: tensor<?x768xf16>, %gamma: tensor<768xf16>, %beta: tensor<768xf16>) {
  // CHECK: %y = ascend.rms_norm %x, %gamma eps 1.0e-06 : (tensor<?x768xf16>, tensor<768xf16>) -> tensor<?x768xf16>{{$}}
  %y = ascend.rms_norm %x, %gamma eps 1.0e-06 : (tensor<?x768xf16>, tensor<768xf16>) -> tensor<?x768xf16>
  // CHECK: %z = ascend.layer_norm %x, %gamma, %beta eps 1.0e-05 : (tensor<?x768xf16>, tensor<768xf16>, tensor<768xf16>) -> tensor<?x768xf16>{{$}}
  %z = ascend.layer_norm %x, %gamma, %beta eps 1.0e-05 : (tensor<?x768xf16>, tensor<768xf16>, tensor<768xf16>) -> tensor<?x768xf16>
  return
}
