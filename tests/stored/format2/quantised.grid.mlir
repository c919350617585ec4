builtin.module attributes {ascend.chip = "910B1", ascend.format = 2 : i64} {
  func.func @f(%a: memref<37x50xi8> {ascend.name = "a"}, %b: memref<50x21xi8, #ascend.layout<DN>> {ascend.name = "b"}, %scale: memref<21xf16> {ascend.name = "scale"}, %per_token: memref<37xf16> {ascend.name = "per_token"}, %d: memref<37x21xf16> {ascend.name = "d"}, %workspace: memref<?xi8> {ascend.name = "workspace"}) attributes {ascend.signature = {inputs = [{name = "a", type = "i8", shape = ["37", "50"]}, {name = "b", type = "i8", shape = ["50", "21"], layout = "DN"}, {name = "scale", type = "f16", shape = ["21"]}, {name = "per_token", type = "f16", shape = ["37"]}], results = [{name = "d", type = "f16", shape = ["37", "21"]}], workspace = "393216", kernels = ["f_kernel"]}} {
    %kernel_workspace = ascend.view %workspace : memref<393216xi8>
    ascend.launch @f_kernel(%a, %b, %scale, %per_token, %d, %kernel_workspace)
    func.return
  }
  func.func private @f_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_kernel"} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c393216 = arith.constant 393216 : index
    func.return %c1, %c0, %c0, %c393216 : index, index, index, index
  }
  func.func private @f_kernel(%a: memref<37x50xi8> {ascend.name = "a"}, %b: memref<50x21xi8, #ascend.layout<DN>> {ascend.name = "b"}, %scale: memref<21xf16> {ascend.name = "scale"}, %per_token: memref<37xf16> {ascend.name = "per_token"}, %d: memref<37x21xf16> {ascend.name = "d"}, %workspace: memref<393216xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "mix", ascend.in_order, ascend.disjoint_writes, ascend.contract = {arguments = [{name = "a", role = "input", type = "i8", bytes = "1850"}, {name = "b", role = "input", type = "i8", layout = "DN", bytes = "1050"}, {name = "scale", role = "input", type = "f16", bytes = "42"}, {name = "per_token", role = "input", type = "f16", bytes = "74"}, {name = "d", role = "output", type = "f16", bytes = "1554"}, {name = "workspace", role = "workspace", bytes = "393216"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_tiling", tiling_data = [], keys = ["0"]}} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c24 = arith.constant 24 : index
    %c32 = arith.constant 32 : index
    %c37 = arith.constant 37 : index
    %products = ascend.view %workspace : memref<48x64x32xi32>
    %block = ascend.block_idx
    %blocks = ascend.block_num
    ascend.on_vector_cores %half {
      ascend.cross_core_set MTE2, 1
      ascend.cross_core_set MTE2, 3
    }
    %stage = scf.for %task = %block to %c1 step %blocks iter_args(%stage_1 = %c0) -> (index) {
      %0 = arith.remui %stage_1, %c2 : index
      %1 = arith.muli %0, %c24 : index
      %2 = arith.addi %block, %1 : index
      %acc = ascend.slice %products[%2, 0 for 37, 0 for 21] : memref<37x21xi32>
      %3 = arith.muli %0, %c2 : index
      %4 = arith.addi %3, %c1 : index
      ascend.cross_core_wait %4
      ascend.block_mmad %a, %b into %acc l1 [64, 32, 64] l0 [64, 32, 64] swizzle [3, 0] : (memref<37x50xi8>, memref<50x21xi8, #ascend.layout<DN>>) -> memref<37x21xi32>
      ascend.cross_core_set FIX, %3
      ascend.on_vector_cores %half_1 {
        ascend.cross_core_wait %3
        %5 = arith.muli %half_1, %c32 : index
        %6 = arith.subi %c37, %5 : index
        %7 = arith.minsi %c32, %6 : index
        %acc_part = ascend.slice %acc[%5 for %7, 0 for 21] : memref<?x21xi32>
        %per_token_part = ascend.slice %per_token[%5 for %7] : memref<?xf16>
        %d_part = ascend.slice %d[%5 for %7, 0 for 21] : memref<?x21xf16>
        ascend.map %acc_part, %scale, %per_token_part into %d_part : (memref<?x21xi32>, memref<21xf16>, memref<?xf16>) -> memref<?x21xf16> with (%8: i32, %9: f32, %10: f32 per_row) {
          %11 = arith.sitofp %8 : i32 to f32
          %12 = arith.mulf %11, %9 : f32
          %13 = arith.mulf %12, %10 : f32
          ascend.yield %13 : f32
        }
        ascend.cross_core_set MTE2, %4
      }
      %8 = arith.addi %stage_1, %c1 : index
      %9 = arith.remui %8, %c2 : index
      scf.yield %9 : index
    }
    ascend.cross_core_wait 1
    ascend.cross_core_wait 3
    func.return
  }
}
