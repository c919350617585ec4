builtin.module attributes {ascend.chip = "910B1", ascend.format = 1 : i64} {
  func.func @f(%a: memref<37x50xi8> {ascend.name = "a"}, %b: memref<50x21xi8> {ascend.name = "b"}, %c: memref<37x21xi32, #ascend.layout<NZ>> {ascend.name = "c"}, %workspace: memref<?xi8> {ascend.name = "workspace"}) attributes {ascend.signature = {inputs = [{name = "a", type = "i8", shape = ["37", "50"]}, {name = "b", type = "i8", shape = ["50", "21"]}], results = [{name = "c", type = "i32", shape = ["37", "21"], layout = "NZ, 16x8"}], workspace = "0", kernels = ["f_block_mmad", "f_zero_padding"]}} {
    %kernel_workspace = ascend.view %workspace : memref<0xi8>
    ascend.launch @f_block_mmad(%a, %b, %c, %kernel_workspace)
    ascend.launch @f_zero_padding(%c, %kernel_workspace)
    func.return
  }
  func.func private @f_block_mmad_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_block_mmad"} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    func.return %c1, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_block_mmad(%a: memref<37x50xi8> {ascend.name = "a"}, %b: memref<50x21xi8> {ascend.name = "b"}, %c: memref<37x21xi32, #ascend.layout<NZ>> {ascend.name = "c"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "cube", ascend.in_order, ascend.disjoint_writes, ascend.contract = {arguments = [{name = "a", role = "input", type = "i8", bytes = "1850"}, {name = "b", role = "input", type = "i8", bytes = "1050"}, {name = "c", role = "output", type = "i32", layout = "NZ, 16x8", bytes = "4608"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_block_mmad_tiling", tiling_data = [], keys = ["0"]}} {
    %c1 = arith.constant 1 : index
    %block = ascend.block_idx
    %0 = arith.cmpi slt, %block, %c1 : index
    scf.if %0 {
      ascend.block_mmad %a, %b into %c l1 [64, 32, 64] l0 [64, 32, 64] swizzle [3, 0] : (memref<37x50xi8>, memref<50x21xi8>) -> memref<37x21xi32, #ascend.layout<NZ>>
    }
    func.return
  }
  func.func private @f_zero_padding_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_zero_padding"} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    func.return %c1, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_zero_padding(%c: memref<37x21xi32, #ascend.layout<NZ>> {ascend.name = "c"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "vector", ascend.in_order, ascend.disjoint_writes, ascend.contract = {arguments = [{name = "c", role = "output", type = "i32", layout = "NZ, 16x8", bytes = "4608"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_zero_padding_tiling", tiling_data = [], keys = ["0"]}} {
    %c1 = arith.constant 1 : index
    %c4608 = arith.constant 4608 : index
    %c_1 = ascend.view %c : memref<1x37x21xi32, #ascend.layout<NZ>>
    %block = ascend.block_idx
    %0 = arith.cmpi slt, %block, %c1 : index
    scf.if %0 {
      %1 = arith.muli %block, %c4608 : index
      %matrix = ascend.view %c_1 at %1 : memref<37x21xi32, #ascend.layout<NZ>>
      ascend.zero_padding %matrix
    }
    func.return
  }
}
