builtin.module attributes {ascend.chip = "910B1", ascend.format = 2 : i64} {
  func.func @f(%a: memref<37x50xi8> {ascend.name = "a"}, %b: memref<50x21xi8> {ascend.name = "b"}, %c: memref<37x21xi32, #ascend.layout<NZ>> {ascend.name = "c"}, %workspace: memref<?xi8> {ascend.name = "workspace"}) attributes {ascend.signature = {inputs = [{name = "a", type = "i8", shape = ["37", "50"]}, {name = "b", type = "i8", shape = ["50", "21"]}], results = [{name = "c", type = "i32", shape = ["37", "21"], layout = "NZ, 16x8"}], workspace = "0", kernels = ["f_block_mmad"]}} {
    %kernel_workspace = ascend.view %workspace : memref<0xi8>
    ascend.launch @f_block_mmad(%a, %b, %c, %kernel_workspace)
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
    %c3 = arith.constant 3 : index
    %c37 = arith.constant 37 : index
    %c88 = arith.constant 88 : index
    %c384 = arith.constant 384 : index
    %c8 = arith.constant 8 : index
    %c296 = arith.constant 296 : index
    %c773 = arith.constant 773 : index
    %c63 = arith.constant 63 : index
    %c64 = arith.constant 64 : index
    %c15 = arith.constant 15 : index
    %c16 = arith.constant 16 : index
    %c31 = arith.constant 31 : index
    %c32 = arith.constant 32 : index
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
      ascend.set_flag MTE2_MTE1, 4
      %b_l1_slot = ascend.slot %b_l1[0]
      ascend.nd2nz %b_l1_slot, %b rows = 50, columns = 21, src_stride = 21, dst_c0_stride = 64
      ascend.set_flag MTE2_MTE1, 5
      %a_l0_slot = ascend.slot %a_l0[0]
      %a_l0_slot_1 = ascend.view %a_l0_slot : memref<48x50xi8, #ascend.layout<ZZ>, #ascend.space<l0a>>
      ascend.wait_flag MTE2_MTE1, 4
      scf.for %strip = %c0 to %c2 step %c1 {
        %1 = arith.muli %strip, %c512 : index
        %2 = arith.muli %strip, %c2048 : index
        ascend.load_data %a_l0_slot_1[%1], %a_l1_slot[%2] repeat = 3, dst_gap = 1
      }
      %b_l0_slot = ascend.slot %b_l0[0]
      ascend.wait_flag MTE2_MTE1, 5
      ascend.load_data_transpose %b_l0_slot, %b_l1_slot repeat = 2, dst_gap = 1
      ascend.set_flag MTE1_M, 2
      ascend.wait_flag MTE1_M, 2
      ascend.mmad %c_l0, %a_l0_slot, %b_l0_slot m = 48, n = 32, k = 50
      ascend.set_flag M_FIX, 0
      %c_l0_1 = ascend.view %c_l0 : memref<48x32xi32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
      %c_1 = ascend.view %c : memref<1152xf32>
      %c_l0_2 = ascend.view %c_l0_1 : memref<1536xf32, #ascend.space<l0c>>
      ascend.wait_flag M_FIX, 0
      ascend.fixpipe nz channel_split %c_1, %c_l0_2 m = 37, n = 24, src_stride = 48, dst_stride = 48
    }
    %c_2 = ascend.view %c : memref<1152xi32>
    %a_l1_1 = ascend.alloc copies 2 at 12288 : memref<64x32xi8, #ascend.layout<NZ>, #ascend.space<l1>>
    %a_l0_1 = ascend.alloc copies 2 at 8192 : memref<64x32xi8, #ascend.layout<ZZ>, #ascend.space<l0a>>
    %b_l1_1 = ascend.alloc copies 2 at 16384 : memref<32x64xi8, #ascend.layout<NZ>, #ascend.space<l1>>
    %b_l0_1 = ascend.alloc copies 2 at 4096 : memref<32x64xi8, #ascend.layout<ZN>, #ascend.space<l0b>>
    %c_l0_3 = ascend.alloc at 8192 : memref<64x64xi32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
    scf.if %0 {
      ascend.set_flag MTE1_MTE2, 0
      ascend.set_flag MTE1_MTE2, 1
      ascend.set_flag MTE1_MTE2, 2
      ascend.set_flag MTE1_MTE2, 3
      ascend.set_flag M_MTE1, 0
      ascend.set_flag M_MTE1, 1
      ascend.set_flag FIX_M, 0
      %3, %4 = scf.for %side = %c0 to %c2 step %c1 iter_args(%l1_slot = %c0, %l0_slot = %c0) -> (index, index) {
        %5 = arith.cmpi eq, %side, %c0 : index
        %6 = arith.select %5, %c3, %c37 : index
        %7 = arith.select %5, %c88, %c3 : index
        %8 = arith.select %5, %c384, %c8 : index
        %9 = arith.select %5, %c296, %c773 : index
        %10 = arith.addi %7, %c63 : index
        %11 = arith.divui %10, %c64 : index
        %12 = arith.addi %6, %c15 : index
        %13 = arith.divui %12, %c16 : index
        %mmad_m = arith.muli %13, %c16 : index
        %l1_slot_1, %l0_slot_1 = scf.for %column_piece = %c0 to %11 step %c1 iter_args(%l1_slot_2 = %l1_slot, %l0_slot_2 = %l0_slot) -> (index, index) {
          %14 = arith.muli %column_piece, %c64 : index
          %15 = arith.subi %7, %14 : index
          %16 = arith.minsi %c64, %15 : index
          %17 = arith.maxsi %16, %c1 : index
          %a_l1_slot_1 = ascend.slot %a_l1_1[%l1_slot_2]
          %a_l1_slot_2 = ascend.view %a_l1_slot_1 : memref<1024xi16, #ascend.space<l1>>
          %slot = arith.remui %l1_slot_2, %c2 : index
          ascend.wait_flag MTE1_MTE2, %slot
          ascend.init_const %a_l1_slot_2 blocks = 64
          ascend.set_flag MTE2_MTE1, %slot
          %b_l1_slot_1 = ascend.slot %b_l1_1[%l1_slot_2]
          %b_l1_slot_2 = ascend.view %b_l1_slot_1 : memref<1024xi16, #ascend.space<l1>>
          %event = arith.addi %slot, %c2 : index
          ascend.wait_flag MTE1_MTE2, %event
          ascend.init_const %b_l1_slot_2 blocks = 64
          ascend.set_flag MTE2_MTE1, %event
          %a_l0_slot_2 = ascend.slot %a_l0_1[%l0_slot_2]
          %a_l0_slot_3 = ascend.view %a_l0_slot_2 sizes [%mmad_m] : memref<?x1xi8, #ascend.layout<ZZ>, #ascend.space<l0a>>
          ascend.wait_flag MTE2_MTE1, %slot
          %slot_1 = arith.remui %l0_slot_2, %c2 : index
          ascend.wait_flag M_MTE1, %slot_1
          ascend.load_data %a_l0_slot_3, %a_l1_slot_1 repeat = %13
          ascend.set_flag MTE1_MTE2, %slot
          %b_l0_slot_1 = ascend.slot %b_l0_1[%l0_slot_2]
          %18 = arith.addi %17, %c31 : index
          %19 = arith.divui %18, %c32 : index
          %mmad_n = arith.muli %19, %c32 : index
          %b_l0_slot_2 = ascend.view %b_l0_slot_1 sizes [%mmad_n] : memref<16x?xi8, #ascend.layout<ZN>, #ascend.space<l0b>>
          ascend.wait_flag MTE2_MTE1, %event
          ascend.load_data_transpose %b_l0_slot_2, %b_l1_slot_1 repeat = %19, dst_gap = 1
          ascend.set_flag MTE1_MTE2, %event
          ascend.set_flag MTE1_M, %slot_1
          ascend.wait_flag MTE1_M, %slot_1
          ascend.wait_flag FIX_M, 0
          ascend.mmad %c_l0_3, %a_l0_slot_2, %b_l0_slot_1 m = %mmad_m, n = %mmad_n, k = 1
          ascend.set_flag M_MTE1, %slot_1
          ascend.set_flag M_FIX, 1
          %c_l0_4 = ascend.view %c_l0_3 sizes [%mmad_m, %mmad_n] : memref<?x?xi32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
          %20 = arith.addi %9, %14 : index
          ascend.wait_flag M_FIX, 1
          ascend.fixpipe %c_2[%20], %c_l0_4 m = %6, n = %17, src_stride = %mmad_m, dst_stride = %8
          ascend.set_flag FIX_M, 0
          %21 = arith.addi %l1_slot_2, %c1 : index
          %22 = arith.remui %21, %c2 : index
          %23 = arith.addi %l0_slot_2, %c1 : index
          %24 = arith.remui %23, %c2 : index
          scf.yield %22, %24 : index, index
        }
        scf.yield %l1_slot_1, %l0_slot_1 : index, index
      }
      ascend.wait_flag MTE1_MTE2, 0
      ascend.wait_flag MTE1_MTE2, 1
      ascend.wait_flag MTE1_MTE2, 2
      ascend.wait_flag MTE1_MTE2, 3
      ascend.wait_flag M_MTE1, 0
      ascend.wait_flag M_MTE1, 1
      ascend.wait_flag FIX_M, 0
    }
    func.return
  }
}
