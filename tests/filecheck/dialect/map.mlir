// RUN: ASCEND_ROUNDTRIP

func.func @softmax(%x: tensor<4x?xf16>) {
  // CHECK: %y = ascend.softmax %x : (tensor<4x?xf16>) -> tensor<4x?xf16>{{$}}
  %y = ascend.softmax %x : (tensor<4x?xf16>) -> tensor<4x?xf16>
  return
}

func.func @broadcast_add(%x: tensor<2x1x?xf32>, %y: tensor<5x1xf32>) {
  // CHECK: %z = ascend.add %x, %y : (tensor<2x1x?xf32>, tensor<5x1xf32>) -> tensor<2x5x?xf32>{{$}}
  %z = ascend.add %x, %y : (tensor<2x1x?xf32>, tensor<5x1xf32>) -> tensor<2x5x?xf32>
  return
}

func.func @several_results(%x: tensor<4x?xf16>, %scale: tensor<4xbf16>) {
  // CHECK: %y, %peak = ascend.map %x, %scale : (tensor<4x?xf16>, tensor<4xbf16>) -> (tensor<4x?xf16>, tensor<4xf32>) with (%a: f32, %s: f32 per_row) {
  // CHECK-NEXT: %scaled = arith.mulf %a, %s : f32
  // CHECK: %largest = ascend.reduce max %scaled : f32
  // CHECK: ascend.yield %scaled, %largest : f32, f32
  %y, %peak = ascend.map %x, %scale
      : (tensor<4x?xf16>, tensor<4xbf16>) -> (tensor<4x?xf16>, tensor<4xf32>)
      with (%a: f32, %s: f32 per_row) {
    %scaled = arith.mulf %a, %s : f32
    %largest = ascend.reduce max %scaled : f32
    ascend.yield %scaled, %largest : f32, f32
  }
  return
}

func.func @on_buffers(%x: memref<4x8xf32>, %sums: memref<4x1xf32>) {
  // CHECK: ascend.map %x into %sums : (memref<4x8xf32>) -> memref<4x1xf32> with (%a: f32) {
  ascend.map %x into %sums : (memref<4x8xf32>) -> memref<4x1xf32> with (%a: f32) {
    %sum = ascend.reduce sum %a : f32
    ascend.yield %sum : f32
  }
  return
}

func.func @epilogue(%a: tensor<30x50xf16>, %b: tensor<50x70xf16>, %scale: tensor<30xf32>) {
  // CHECK: %d = ascend.block_mmad %a, %b, %scale preload : {{.*}} -> tensor<30x70xbf16> epilogue (%sum: f32, %s: f32 per_row) {
  %d = ascend.block_mmad %a, %b, %scale preload
      : (tensor<30x50xf16>, tensor<50x70xf16>, tensor<30xf32>) -> tensor<30x70xbf16>
      epilogue (%sum: f32, %s: f32 per_row) {
    %scaled = arith.mulf %sum, %s : f32
    ascend.yield %scaled : f32
  }
  return
}
