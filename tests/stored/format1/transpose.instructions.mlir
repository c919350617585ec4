builtin.module attributes {ascend.chip = "910B1", ascend.cores = 2 : i64, ascend.format = 1 : i64} {
  func.func @f(%x: memref<1x3x19x17xf16, #ascend.layout<NZ>> {ascend.name = "x"}, %y: memref<1x19x3x17xf16, #ascend.layout<NZ>> {ascend.name = "y"}, %workspace: memref<?xi8> {ascend.name = "workspace"}) attributes {ascend.signature = {inputs = [{name = "x", type = "f16", shape = ["1", "3", "19", "17"], layout = "NZ, 16x16"}], results = [{name = "y", type = "f16", shape = ["1", "19", "3", "17"], layout = "NZ, 16x16"}], workspace = "0", kernels = ["f_confusion_transpose", "f_zero_padding"]}} {
    %kernel_workspace = ascend.view %workspace : memref<0xi8>
    ascend.launch @f_confusion_transpose(%x, %y, %kernel_workspace)
    ascend.launch @f_zero_padding(%y, %kernel_workspace)
    func.return
  }
  func.func private @f_confusion_transpose_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_confusion_transpose"} {
    %c2 = arith.constant 2 : index
    %c0 = arith.constant 0 : index
    func.return %c2, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_confusion_transpose(%x: memref<1x3x19x17xf16, #ascend.layout<NZ>> {ascend.name = "x"}, %y: memref<1x19x3x17xf16, #ascend.layout<NZ>> {ascend.name = "y"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "vector", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "x", role = "input", type = "f16", layout = "NZ, 16x16", bytes = "6144"}, {name = "y", role = "output", type = "f16", layout = "NZ, 16x16", bytes = "19456"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_confusion_transpose_tiling", tiling_data = [], keys = ["0"]}} {
    %c2 = arith.constant 2 : index
    %c16 = arith.constant 16 : index
    %c19 = arith.constant 19 : index
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %c1 = arith.constant 1 : index
    %c256 = arith.constant 256 : index
    %c1024 = arith.constant 1024 : index
    %c512 = arith.constant 512 : index
    %c8192 = arith.constant 8192 : index
    %block = ascend.block_idx
    %blocks = ascend.block_num
    %heads_ub = ascend.alloc copies 2 at 0 : memref<1x16x3x32xf16, #ascend.layout<NZ>, #ascend.space<ub>>
    ascend.set_flag MTE3_MTE2, 0
    ascend.set_flag MTE3_MTE2, 1
    %0 = scf.for %task = %block to %c2 step %blocks iter_args(%ub_slot = %c0) -> (index) {
      %s0 = arith.muli %task, %c16 : index
      %1 = arith.subi %c19, %s0 : index
      %tile_s = arith.minsi %c16, %1 : index
      %heads_ub_slot = ascend.slot %heads_ub[%ub_slot]
      %2 = arith.muli %task, %c256 : index
      %slot = arith.remui %ub_slot, %c2 : index
      ascend.wait_flag MTE3_MTE2, %slot
      scf.for %head = %c0 to %c3 step %c1 {
        %3 = arith.muli %head, %c16 : index
        %4 = arith.muli %head, %c1024 : index
        %5 = arith.addi %2, %4 : index
        ascend.data_copy %heads_ub_slot[%3], %x[%5] count = %tile_s, blocks = 1, dst_gap = 31
        %6 = arith.addi %3, %c256 : index
        %7 = arith.addi %5, %c512 : index
        ascend.data_copy_pad %heads_ub_slot[%6], %x[%7] count = %tile_s, bytes = 2, src_gap = 30, dst_gap = 31
      }
      ascend.set_flag MTE2_MTE3, %slot
      %8 = arith.muli %task, %c8192 : index
      ascend.wait_flag MTE2_MTE3, %slot
      ascend.data_copy %y[%8], %heads_ub_slot count = %tile_s, blocks = 3, src_gap = 29, dst_gap = 29
      %9 = arith.addi %8, %c256 : index
      scf.for %strip = %c0 to %c3 step %c1 {
        %10 = arith.muli %strip, %c16 : index
        %11 = arith.addi %9, %10 : index
        %12 = arith.addi %10, %c256 : index
        ascend.data_copy_pad %y[%11], %heads_ub_slot[%12] count = %tile_s, bytes = 2, src_gap = 31, dst_gap = 1022
      }
      ascend.set_flag MTE3_MTE2, %slot
      %13 = arith.addi %ub_slot, %c1 : index
      %14 = arith.remui %13, %c2 : index
      scf.yield %14 : index
    }
    ascend.wait_flag MTE3_MTE2, 0
    ascend.wait_flag MTE3_MTE2, 1
    func.return
  }
  func.func private @f_zero_padding_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_zero_padding"} {
    %c4 = arith.constant 4 : index
    %c0 = arith.constant 0 : index
    func.return %c4, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_zero_padding(%y: memref<1x19x3x17xf16, #ascend.layout<NZ>> {ascend.name = "y"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "vector", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "y", role = "output", type = "f16", layout = "NZ, 16x16", bytes = "19456"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_zero_padding_tiling", tiling_data = [], keys = ["0"]}} {
    %c19 = arith.constant 19 : index
    %c1024 = arith.constant 1024 : index
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    %c256 = arith.constant 256 : index
    %c48 = arith.constant 48 : index
    %c16 = arith.constant 16 : index
    %y_1 = ascend.view %y : memref<19x3x17xf16, #ascend.layout<NZ>>
    %block = ascend.block_idx
    %blocks = ascend.block_num
    %zeros = ascend.alloc at 0 : memref<64x64xf16, #ascend.space<ub>>
    ascend.duplicate %zeros count = 4096
    ascend.set_flag V_MTE3, 0
    ascend.wait_flag V_MTE3, 0
    scf.for %task = %block to %c19 step %blocks {
      %0 = arith.muli %task, %c1024 : index
      %matrix = ascend.view %y_1 at %0 : memref<3x17xf16, #ascend.layout<NZ>>
      %matrix_1 = ascend.view %matrix : memref<16x32xf16, #ascend.layout<NZ>>
      scf.for %strip = %c0 to %c2 step %c1 {
        %1 = arith.muli %strip, %c256 : index
        %2 = arith.addi %1, %c48 : index
        %3 = arith.muli %strip, %c16 : index
        ascend.data_copy %matrix_1[%2], %zeros[%3] count = 13, blocks = 1, src_gap = 3
      }
      ascend.data_copy_pad %matrix_1[257], %zeros count = 3, bytes = 30, src_gap = 3, dst_gap = 2
    }
    func.return
  }
}
