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
  func.func private @f_block_mmad(%a: memref<37x50xi8> {ascend.name = "a"}, %b: memref<50x21xi8> {ascend.name = "b"}, %c: memref<37x21xi32, #ascend.layout<NZ>> {ascend.name = "c"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "cube", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "a", role = "input", type = "i8", bytes = "1850"}, {name = "b", role = "input", type = "i8", bytes = "1050"}, {name = "c", role = "output", type = "i32", layout = "NZ, 16x8", bytes = "4608"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_block_mmad_tiling", tiling_data = [], keys = ["0"]}} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c512 = arith.constant 512 : index
    %c2048 = arith.constant 2048 : index
    %block = ascend.block_idx
    %0 = arith.cmpi slt, %block, %c1 : index
    %a_l1 = ascend.alloc copies 2 at 0 : memref<64x64xi8, #ascend.layout<NZ>, #ascend.space<l1>>
    %a_l0 = ascend.alloc copies 2 at 0 : memref<64x64xi8, #ascend.layout<ZZ>, #ascend.space<l0a>>
    %b_l1 = ascend.alloc copies 2 at 8192 : memref<64x32xi8, #ascend.layout<NZ>, #ascend.space<l1>>
    %b_l0 = ascend.alloc copies 2 at 0 : memref<64x32xi8, #ascend.layout<ZN>, #ascend.space<l0b>>
    %c_l0 = ascend.alloc at 0 : memref<64x32xi32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
    scf.if %0 {
      %a_l1_slot = ascend.slot %a_l1[0]
      ascend.nd2nz %a_l1_slot, %a rows = 37, columns = 50, src_stride = 50, dst_c0_stride = 64
      ascend.set_flag MTE2_MTE1, 0
      %b_l1_slot = ascend.slot %b_l1[0]
      ascend.nd2nz %b_l1_slot, %b rows = 50, columns = 21, src_stride = 21, dst_c0_stride = 64
      ascend.set_flag MTE2_MTE1, 1
      %a_l0_slot = ascend.slot %a_l0[0]
      %a_l0_slot_1 = ascend.view %a_l0_slot : memref<48x50xi8, #ascend.layout<ZZ>, #ascend.space<l0a>>
      ascend.wait_flag MTE2_MTE1, 0
      scf.for %strip = %c0 to %c2 step %c1 {
        %1 = arith.muli %strip, %c512 : index
        %2 = arith.muli %strip, %c2048 : index
        ascend.load_data %a_l0_slot_1[%1], %a_l1_slot[%2] repeat = 3, dst_gap = 1
      }
      %b_l0_slot = ascend.slot %b_l0[0]
      ascend.wait_flag MTE2_MTE1, 1
      ascend.load_data_transpose %b_l0_slot, %b_l1_slot repeat = 2, dst_gap = 1
      ascend.set_flag MTE1_M, 0
      ascend.wait_flag MTE1_M, 0
      ascend.mmad %c_l0, %a_l0_slot, %b_l0_slot m = 48, n = 32, k = 50
      ascend.set_flag M_FIX, 0
      %c_l0_1 = ascend.view %c_l0 : memref<48x32xi32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
      ascend.wait_flag M_FIX, 0
      ascend.fixpipe nz channel_split %c, %c_l0_1 m = 37, n = 24, src_stride = 48, dst_stride = 48
    }
    func.return
  }
  func.func private @f_zero_padding_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_zero_padding"} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    func.return %c1, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_zero_padding(%c: memref<37x21xi32, #ascend.layout<NZ>> {ascend.name = "c"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "vector", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "c", role = "output", type = "i32", layout = "NZ, 16x8", bytes = "4608"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_zero_padding_tiling", tiling_data = [], keys = ["0"]}} {
    %c1 = arith.constant 1 : index
    %c4608 = arith.constant 4608 : index
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %c384 = arith.constant 384 : index
    %c296 = arith.constant 296 : index
    %c8 = arith.constant 8 : index
    %c_1 = ascend.view %c : memref<1x37x21xi32, #ascend.layout<NZ>>
    %block = ascend.block_idx
    %0 = arith.cmpi slt, %block, %c1 : index
    %zeros = ascend.alloc at 0 : memref<64x64xi32, #ascend.space<ub>>
    ascend.duplicate %zeros count = 4096
    ascend.set_flag V_MTE3, 0
    ascend.wait_flag V_MTE3, 0
    scf.if %0 {
      %1 = arith.muli %block, %c4608 : index
      %matrix = ascend.view %c_1 at %1 : memref<37x21xi32, #ascend.layout<NZ>>
      %matrix_1 = ascend.view %matrix : memref<48x24xi32, #ascend.layout<NZ>>
      scf.for %strip = %c0 to %c3 step %c1 {
        %2 = arith.muli %strip, %c384 : index
        %3 = arith.addi %2, %c296 : index
        %4 = arith.muli %strip, %c8 : index
        ascend.data_copy %matrix_1[%3], %zeros[%4] count = 11, blocks = 1, src_gap = 7
      }
      ascend.data_copy_pad %matrix_1[773], %zeros count = 37, bytes = 12, src_gap = 7, dst_gap = 20
    }
    func.return
  }
}
