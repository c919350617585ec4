// As mlir-opt 22 prints it.
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d3, d2)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d2, d0)>
#map4 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map5 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map6 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map7 = affine_map<(d0, d1, d2) -> (d1, d2)>
module {
  func.func @dynamic(%arg0: tensor<?x40xf16>, %arg1: tensor<40x?xf16>) -> tensor<?x?xf32> {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %dim = tensor.dim %arg0, %c0 : tensor<?x40xf16>
    %dim_0 = tensor.dim %arg1, %c1 : tensor<40x?xf16>
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty(%dim, %dim_0) : tensor<?x?xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %2 = linalg.matmul ins(%arg0, %arg1 : tensor<?x40xf16>, tensor<40x?xf16>) outs(%1 : tensor<?x?xf32>) -> tensor<?x?xf32>
    return %2 : tensor<?x?xf32>
  }
  func.func @shared_operand(%arg0: tensor<3x20x40xi8>, %arg1: tensor<40x30xi8>, %arg2: tensor<3x20x30xi32>) -> tensor<3x20x30xi32> {
    %0 = linalg.batch_matmul indexing_maps = [#map, #map1, #map2] ins(%arg0, %arg1 : tensor<3x20x40xi8>, tensor<40x30xi8>) outs(%arg2 : tensor<3x20x30xi32>) -> tensor<3x20x30xi32>
    return %0 : tensor<3x20x30xi32>
  }
  func.func @transpose(%arg0: tensor<?x40xf32>) -> tensor<40x?xf32> {
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %arg0, %c0 : tensor<?x40xf32>
    %0 = tensor.empty(%dim) : tensor<40x?xf32>
    %transposed = linalg.transpose ins(%arg0 : tensor<?x40xf32>) outs(%0 : tensor<40x?xf32>) permutation = [1, 0] 
    return %transposed : tensor<40x?xf32>
  }
  func.func @transposed_a(%arg0: tensor<20x40xbf16>, %arg1: tensor<20x30xbf16>, %arg2: tensor<40x30xbf16>) -> tensor<40x30xbf16> {
    %cst = arith.constant dense<0.000000e+00> : tensor<40x30xbf16>
    %0 = linalg.matmul indexing_maps = [#map3, #map4, #map5] {cast = #linalg.type_fn<cast_signed>} ins(%arg0, %arg1 : tensor<20x40xbf16>, tensor<20x30xbf16>) outs(%cst : tensor<40x30xbf16>) -> tensor<40x30xbf16>
    %1 = linalg.add ins(%0, %arg2 : tensor<40x30xbf16>, tensor<40x30xbf16>) outs(%cst : tensor<40x30xbf16>) -> tensor<40x30xbf16>
    return %1 : tensor<40x30xbf16>
  }
  func.func @transposed_b(%arg0: tensor<20x40xf32>, %arg1: tensor<30x40xf32>, %arg2: tensor<30x20xf32>) -> tensor<30x20xf32> {
    %0 = linalg.matmul indexing_maps = [#map6, #map7, #map5] ins(%arg1, %arg0 : tensor<30x40xf32>, tensor<20x40xf32>) outs(%arg2 : tensor<30x20xf32>) -> tensor<30x20xf32>
    return %0 : tensor<30x20xf32>
  }
  func.func @transpose_bytes(%arg0: tensor<20x40xi8>) -> tensor<40x20xi8> {
    %0 = tensor.empty() : tensor<40x20xi8>
    %transposed = linalg.transpose ins(%arg0 : tensor<20x40xi8>) outs(%0 : tensor<40x20xi8>) permutation = [1, 0] 
    return %transposed : tensor<40x20xi8>
  }
  func.func @batch(%arg0: tensor<?x20x40xf16>, %arg1: tensor<?x40x30xf16>) -> tensor<?x20x30xf16> {
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %arg0, %c0 : tensor<?x20x40xf16>
    %cst = arith.constant 0.000000e+00 : f16
    %0 = tensor.empty(%dim) : tensor<?x20x30xf16>
    %1 = linalg.fill ins(%cst : f16) outs(%0 : tensor<?x20x30xf16>) -> tensor<?x20x30xf16>
    %2 = linalg.batch_matmul ins(%arg0, %arg1 : tensor<?x20x40xf16>, tensor<?x40x30xf16>) outs(%1 : tensor<?x20x30xf16>) -> tensor<?x20x30xf16>
    return %2 : tensor<?x20x30xf16>
  }
}

