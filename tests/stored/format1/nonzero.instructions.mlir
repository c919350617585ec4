builtin.module attributes {ascend.chip = "910B1", ascend.cores = 2 : i64, ascend.format = 1 : i64} {
  func.func @f(%x: memref<5x7xf32> {ascend.name = "x"}, %i: memref<35x2xui64> {ascend.name = "i"}, %shape_out: memref<9xui64> {ascend.name = "shape_out"}, %workspace: memref<?xi8> {ascend.name = "workspace"}) attributes {ascend.signature = {inputs = [{name = "x", type = "f32", shape = ["5", "7"]}], results = [{name = "i", type = "ui64", shape = ["35", "2"], sized_by = "shape_out"}], workspace = "0", kernels = ["f_kernel"]}} {
    %kernel_workspace = ascend.view %workspace : memref<0xi8>
    ascend.launch @f_kernel(%x, %i, %shape_out, %kernel_workspace)
    func.return
  }
  func.func private @f_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_kernel"} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    func.return %c1, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_kernel(%x: memref<5x7xf32> {ascend.name = "x"}, %i: memref<35x2xui64> {ascend.name = "i"}, %shape_out: memref<9xui64> {ascend.name = "shape_out"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "vector", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "x", role = "input", type = "f32", bytes = "140"}, {name = "i", role = "output", type = "ui64", bytes = "560"}, {name = "shape_out", role = "shape_out", type = "ui64", bytes = "72"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_tiling", tiling_data = [], keys = ["0"]}} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c35 = arith.constant 35 : index
    %c2 = arith.constant 2 : index
    %c7 = arith.constant 7 : index
    %c16 = arith.constant 16 : index
    %block = ascend.block_idx
    %0 = arith.cmpi slt, %block, %c1 : index
    %values_ub = ascend.alloc copies 2 at 0 : memref<40xi32, #ascend.space<ub>>
    %found_ub = ascend.alloc copies 2 at 320 : memref<80xui64, #ascend.space<ub>>
    %shape_ub = ascend.alloc at 1600 : memref<3xui64, #ascend.space<ub>>
    scf.if %0 {
      %x_1 = ascend.view %x : memref<35xi32>
      %i_1 = ascend.view %i : memref<70xui64>
      %values_ub_slot = ascend.slot %values_ub[0]
      ascend.data_copy_pad %values_ub_slot, %x_1 bytes = 140
      ascend.set_flag MTE2_S, 0
      %found_ub_slot = ascend.slot %found_ub[0]
      ascend.wait_flag MTE2_S, 0
      %found = scf.for %position = %c0 to %c35 step %c1 iter_args(%found_1 = %c0) -> (index) {
        %1 = ascend.get_value %values_ub_slot[%position]
        %2 = arith.constant 2147483647 : i32
        %magnitude = arith.andi %1, %2 : i32
        %3 = arith.constant 0 : i32
        %is_nonzero = arith.cmpi ne, %magnitude, %3 : i32
        scf.if %is_nonzero {
          %4 = arith.muli %found_1, %c2 : index
          %5 = arith.divui %position, %c7 : index
          ascend.set_value %found_ub_slot[%4] value = %5
          %6 = arith.addi %4, %c1 : index
          %7 = arith.remui %position, %c7 : index
          ascend.set_value %found_ub_slot[%6] value = %7
        }
        %8 = arith.select %is_nonzero, %c1, %c0 : index
        %9 = arith.addi %found_1, %8 : index
        scf.yield %9 : index
      }
      ascend.set_flag S_MTE3, 0
      %10 = arith.muli %found, %c16 : index
      ascend.wait_flag S_MTE3, 0
      ascend.data_copy_pad %i_1, %found_ub_slot bytes = %10
      ascend.set_value %shape_ub value = 2147483650
      ascend.set_value %shape_ub[1] value = %found
      ascend.set_value %shape_ub[2] value = 2
      ascend.set_flag S_MTE3, 1
      ascend.wait_flag S_MTE3, 1
      ascend.data_copy_pad %shape_out, %shape_ub bytes = 24
    }
    func.return
  }
}
