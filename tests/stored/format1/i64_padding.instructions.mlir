builtin.module attributes {ascend.chip = "910B1", ascend.format = 1 : i64} {
  func.func @f(%x: memref<20x7xi64> {ascend.name = "x"}, %y: memref<20x7xi64, #ascend.layout<NZ>> {ascend.name = "y"}, %workspace: memref<?xi8> {ascend.name = "workspace"}) attributes {ascend.signature = {inputs = [{name = "x", type = "i64", shape = ["20", "7"]}], results = [{name = "y", type = "i64", shape = ["20", "7"], layout = "NZ, 16x4"}], workspace = "0", kernels = ["f_convert_layout", "f_zero_padding"]}} {
    %kernel_workspace = ascend.view %workspace : memref<0xi8>
    ascend.launch @f_convert_layout(%x, %y, %kernel_workspace)
    ascend.launch @f_zero_padding(%y, %kernel_workspace)
    func.return
  }
  func.func private @f_convert_layout_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_convert_layout"} {
    %c2 = arith.constant 2 : index
    %c0 = arith.constant 0 : index
    func.return %c2, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_convert_layout(%x: memref<20x7xi64> {ascend.name = "x"}, %y: memref<20x7xi64, #ascend.layout<NZ>> {ascend.name = "y"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "vector", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "x", role = "input", type = "i64", bytes = "1120"}, {name = "y", role = "output", type = "i64", layout = "NZ, 16x4", bytes = "2048"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_convert_layout_tiling", tiling_data = [], keys = ["0"]}} {
    %c2 = arith.constant 2 : index
    %c16 = arith.constant 16 : index
    %c20 = arith.constant 20 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c112 = arith.constant 112 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %block = ascend.block_idx
    %blocks = ascend.block_num
    %tile_ub = ascend.alloc copies 2 at 0 : memref<16x16xi64, #ascend.space<ub>>
    ascend.set_flag MTE3_MTE2, 0
    ascend.set_flag MTE3_MTE2, 1
    %0 = scf.for %task = %block to %c2 step %blocks iter_args(%ub_slot = %c0) -> (index) {
      %rows0 = arith.muli %task, %c16 : index
      %1 = arith.subi %c20, %rows0 : index
      %tile_rows = arith.minsi %c16, %1 : index
      %tile_ub_slot = ascend.slot %tile_ub[%ub_slot]
      %2 = arith.muli %task, %c112 : index
      %slot = arith.remui %ub_slot, %c2 : index
      ascend.wait_flag MTE3_MTE2, %slot
      ascend.data_copy_pad %tile_ub_slot, %x[%2] count = %tile_rows, bytes = 56, dst_gap = 2
      ascend.set_flag MTE2_MTE3, %slot
      %3 = arith.muli %task, %c64 : index
      ascend.wait_flag MTE2_MTE3, %slot
      ascend.data_copy %y[%3], %tile_ub_slot count = %tile_rows, blocks = 1, src_gap = 3
      %4 = arith.addi %3, %c128 : index
      ascend.data_copy_pad %y[%4], %tile_ub_slot[4] count = %tile_rows, bytes = 24, src_gap = 3, dst_gap = 8
      ascend.set_flag MTE3_MTE2, %slot
      %5 = arith.addi %ub_slot, %c1 : index
      %6 = arith.remui %5, %c2 : index
      scf.yield %6 : index
    }
    ascend.wait_flag MTE3_MTE2, 0
    ascend.wait_flag MTE3_MTE2, 1
    func.return
  }
  func.func private @f_zero_padding_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_zero_padding"} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    func.return %c1, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_zero_padding(%y: memref<20x7xi64, #ascend.layout<NZ>> {ascend.name = "y"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "vector", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "y", role = "output", type = "i64", layout = "NZ, 16x4", bytes = "2048"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_zero_padding_tiling", tiling_data = [], keys = ["0"]}} {
    %c1 = arith.constant 1 : index
    %c2048 = arith.constant 2048 : index
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c128 = arith.constant 128 : index
    %c80 = arith.constant 80 : index
    %c4 = arith.constant 4 : index
    %y_1 = ascend.view %y : memref<1x20x7xi64, #ascend.layout<NZ>>
    %block = ascend.block_idx
    %0 = arith.cmpi slt, %block, %c1 : index
    %zeros = ascend.alloc at 0 : memref<64x64xi64, #ascend.space<ub>>
    ascend.duplicate %zeros count = 4096
    ascend.set_flag V_MTE3, 0
    ascend.wait_flag V_MTE3, 0
    scf.if %0 {
      %1 = arith.muli %block, %c2048 : index
      %matrix = ascend.view %y_1 at %1 : memref<20x7xi64, #ascend.layout<NZ>>
      %matrix_1 = ascend.view %matrix : memref<32x8xi64, #ascend.layout<NZ>>
      scf.for %strip = %c0 to %c2 step %c1 {
        %2 = arith.muli %strip, %c128 : index
        %3 = arith.addi %2, %c80 : index
        %4 = arith.muli %strip, %c4 : index
        ascend.data_copy %matrix_1[%3], %zeros[%4] count = 12, blocks = 1, src_gap = 15
      }
      ascend.data_copy_pad %matrix_1[131], %zeros count = 20, bytes = 8, src_gap = 15, dst_gap = 24
    }
    func.return
  }
}
