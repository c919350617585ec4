builtin.module attributes {ascend.chip = "910B1", ascend.format = 2 : i64} {
  func.func @f(%x: memref<20x40xi8> {ascend.name = "x"}, %y: memref<20x40xi8, #ascend.layout<NZ>> {ascend.name = "y"}, %workspace: memref<?xi8> {ascend.name = "workspace"}) attributes {ascend.signature = {inputs = [{name = "x", type = "i8", shape = ["20", "40"]}], results = [{name = "y", type = "i8", shape = ["20", "40"], layout = "NZ, 16x32"}], workspace = "0", kernels = ["f_convert_layout"]}} {
    %kernel_workspace = ascend.view %workspace : memref<0xi8>
    ascend.launch @f_convert_layout(%x, %y, %kernel_workspace)
    func.return
  }
  func.func private @f_convert_layout_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_convert_layout"} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    func.return %c1, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_convert_layout(%x: memref<20x40xi8> {ascend.name = "x"}, %y: memref<20x40xi8, #ascend.layout<NZ>> {ascend.name = "y"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "vector", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "x", role = "input", type = "i8", bytes = "800"}, {name = "y", role = "output", type = "i8", layout = "NZ, 16x32", bytes = "2048"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_convert_layout_tiling", tiling_data = [], keys = ["0"]}} {
    %c1 = arith.constant 1 : index
    %c2048 = arith.constant 2048 : index
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c1024 = arith.constant 1024 : index
    %c640 = arith.constant 640 : index
    %c32 = arith.constant 32 : index
    %block = ascend.block_idx
    %0 = arith.cmpi slt, %block, %c1 : index
    %tile_ub = ascend.alloc copies 2 at 0 : memref<20x64xi8, #ascend.space<ub>>
    scf.if %0 {
      %tile_ub_slot = ascend.slot %tile_ub[0]
      ascend.data_copy_pad %tile_ub_slot, %x count = 20, bytes = 40
      ascend.set_flag MTE2_MTE3, 0
      ascend.wait_flag MTE2_MTE3, 0
      ascend.data_copy %y, %tile_ub_slot count = 20, blocks = 1, src_gap = 1
      ascend.data_copy_pad %y[1024], %tile_ub_slot[32] count = 20, bytes = 8, src_gap = 1, dst_gap = 24
    }
    %zeros = ascend.alloc at 2560 : memref<128x128xi8, #ascend.space<ub>>
    %zeros_1 = ascend.view %zeros : memref<8192xi16, #ascend.space<ub>>
    ascend.set_flag MTE3_V, 0
    ascend.wait_flag MTE3_V, 0
    ascend.duplicate %zeros_1 count = 8192
    ascend.set_flag V_MTE3, 0
    ascend.wait_flag V_MTE3, 0
    scf.if %0 {
      %1 = arith.muli %block, %c2048 : index
      %matrix = ascend.view %y at %1 : memref<20x40xi8, #ascend.layout<NZ>>
      %matrix_1 = ascend.view %matrix : memref<32x64xi8, #ascend.layout<NZ>>
      scf.for %strip = %c0 to %c2 step %c1 {
        %2 = arith.muli %strip, %c1024 : index
        %3 = arith.addi %2, %c640 : index
        %4 = arith.muli %strip, %c32 : index
        ascend.data_copy %matrix_1[%3], %zeros[%4] count = 12, blocks = 1, src_gap = 3
      }
      ascend.data_copy_pad %matrix_1[1032], %zeros count = 20, bytes = 24, src_gap = 3, dst_gap = 8
    }
    func.return
  }
}
