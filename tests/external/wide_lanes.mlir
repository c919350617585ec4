// Square roots, 64-bit lanes, and bitcasts that change the number of lanes.
// RUN: %check upstream %s

func.func @f(%in: memref<?xi8>, %out: memref<?xi8>, %workspace: memref<?xi8>) attributes {
  ascend.lowered,
  ascend.signature = {
    inputs = [{name = "x", type = "f32", shape = ["8"]}],
    results = [{name = "y", type = "i32", shape = ["16"]}],
    workspace = "0", kernels = []}
} {
  %c0 = arith.constant 0 : index
  %x = memref.view %in[%c0][] : memref<?xi8> to memref<8xf32>
  %y = memref.view %out[%c0][] : memref<?xi8> to memref<16xi32>
  %v = vector.load %x[%c0] : memref<8xf32>, vector<8xf32>
  %squares = arith.mulf %v, %v : vector<8xf32>
  %roots = math.sqrt %squares : vector<8xf32>
  %first = memref.load %x[%c0] : memref<8xf32>
  %square = arith.mulf %first, %first : f32
  %root = math.sqrt %square : f32
  %offsets = vector.broadcast %root : f32 to vector<8xf32>
  %sums = arith.addf %roots, %offsets : vector<8xf32>
  %wide = arith.extf %sums : vector<8xf32> to vector<8xf64>
  %wide_roots = math.sqrt %wide : vector<8xf64>
  %bits = arith.bitcast %wide_roots : vector<8xf64> to vector<8xi64>
  %three = arith.constant dense<3> : vector<8xi64>
  %shifted = arith.shrui %bits, %three : vector<8xi64>
  %words = vector.bitcast %shifted : vector<8xi64> to vector<16xi32>
  vector.store %words, %y[%c0] : memref<16xi32>, vector<16xi32>
  return
}
