builtin.module attributes {ascend.chip = "910B1", ascend.cores = 2 : i64, ascend.format = 1 : i64} {
  func.func @f(%a: memref<?x?xf16> {ascend.name = "a"}, %b: memref<?x21xf16> {ascend.name = "b"}, %c: memref<?x21xf16> {ascend.name = "c"}, %workspace: memref<?xi8> {ascend.name = "workspace"}, %a_dim0: index {ascend.name = "a_dim0"}, %a_dim1: index {ascend.name = "a_dim1"}, %b_dim0: index {ascend.name = "b_dim0"}) attributes {ascend.signature = {inputs = [{name = "a", type = "f16", shape = ["s0", "s1"]}, {name = "b", type = "f16", shape = ["s2", "21"]}], results = [{name = "c", type = "f16", shape = ["s0", "21"]}], requires = [{that = "zero(s1 + -1 * s2)", else = "A has {} columns, but B has {} rows", values = ["s1", "s2"], at = ["<string>", "2", "8", "%c = ascend.block_mmad %a, %b l1 [16, 16, 32] preload : (tensor<?x?xf16>, tensor<?x21xf16>) -> tensor<?x21xf16>"]}], workspace = "0", kernels = ["f_kernel"]}} {
    %a_1 = ascend.view %a sizes [%a_dim0, %a_dim1] : memref<?x?xf16>
    %b_1 = ascend.view %b sizes [%b_dim0] : memref<?x21xf16>
    %c_1 = ascend.view %c sizes [%a_dim0] : memref<?x21xf16>
    %kernel_workspace = ascend.view %workspace : memref<0xi8>
    ascend.launch @f_kernel(%a_1, %b_1, %c_1, %kernel_workspace) sizes(%a_dim0, %a_dim1, %b_dim0)
    func.return
  }
  func.func private @f_tiling(%a_dim0: index, %a_dim1: index, %b_dim0: index) -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}, index {ascend.name = "m"}, index {ascend.name = "k"}) attributes {ascend.tiling_for = "f_kernel"} {
    %c15 = arith.constant 15 : index
    %c16 = arith.constant 16 : index
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %0 = arith.addi %a_dim0, %c15 : index
    %1 = arith.divui %0, %c16 : index
    %2 = arith.muli %1, %c2 : index
    %3 = arith.maxsi %2, %c1 : index
    %blocks = arith.minsi %3, %c2 : index
    func.return %blocks, %c0, %c0, %c0, %a_dim0, %a_dim1 : index, index, index, index, index, index
  }
  func.func private @f_kernel(%a: memref<?x?xf16> {ascend.name = "a"}, %b: memref<?x21xf16> {ascend.name = "b"}, %c: memref<?x21xf16> {ascend.name = "c"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<16xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "cube", ascend.in_order, ascend.disjoint_writes, ascend.contract = {arguments = [{name = "a", role = "input", type = "f16"}, {name = "b", role = "input", type = "f16"}, {name = "c", role = "output", type = "f16"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "16"}], tiling = "f_tiling", tiling_data = [{name = "m", type = "ui64"}, {name = "k", type = "ui64"}], keys = ["0"]}} {
    %c15 = arith.constant 15 : index
    %c16 = arith.constant 16 : index
    %c2 = arith.constant 2 : index
    %c128 = arith.constant 128 : index
    %c8 = arith.constant 8 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c21 = arith.constant 21 : index
    %m = ascend.get_tiling_data %tiling["m"]
    %k = ascend.get_tiling_data %tiling["k"]
    %a_1 = ascend.view %a sizes [%m, %k] : memref<?x?xf16>
    %b_1 = ascend.view %b sizes [%k] : memref<?x21xf16>
    %c_1 = ascend.view %c sizes [%m] : memref<?x21xf16>
    %block = ascend.block_idx
    %blocks = ascend.block_num
    %0 = arith.addi %m, %c15 : index
    %1 = arith.divui %0, %c16 : index
    %tasks = arith.muli %1, %c2 : index
    scf.for %task = %block to %tasks step %blocks {
      %2 = arith.divui %task, %c16 : index
      %3 = arith.muli %2, %c128 : index
      %4 = arith.remui %task, %c16 : index
      %5 = arith.muli %2, %c8 : index
      %6 = arith.subi %1, %5 : index
      %7 = arith.minsi %c8, %6 : index
      %8 = arith.floordivsi %4, %7 : index
      %9 = arith.muli %8, %7 : index
      %10 = arith.subi %4, %9 : index
      %11 = arith.muli %10, %c16 : index
      %m0 = arith.addi %3, %11 : index
      %12 = arith.subi %m, %3 : index
      %13 = arith.subi %12, %11 : index
      %14 = arith.minsi %c16, %13 : index
      %tile_m = arith.maxsi %14, %c1 : index
      %a_tile = ascend.slice %a_1[%m0 for %tile_m, 0 for %k] : memref<?x?xf16>
      %15 = arith.remui %2, %c2 : index
      %16 = arith.cmpi eq, %15, %c0 : index
      %17 = arith.subi %c1, %8 : index
      %18 = arith.select %16, %8, %17 : index
      %n0 = arith.muli %18, %c16 : index
      %19 = arith.subi %c21, %n0 : index
      %20 = arith.minsi %c16, %19 : index
      %tile_n = arith.maxsi %20, %c1 : index
      %b_tile = ascend.slice %b_1[0 for %k, %n0 for %tile_n] : memref<?x?xf16>
      %c_tile = ascend.slice %c_1[%m0 for %tile_m, %n0 for %tile_n] : memref<?x?xf16>
      ascend.block_mmad %a_tile, %b_tile into %c_tile l1 [16, 16, 32] l0 [16, 16, 32] swizzle [8, 0] preload : (memref<?x?xf16>, memref<?x?xf16>) -> memref<?x?xf16>
    }
    func.return
  }
}
