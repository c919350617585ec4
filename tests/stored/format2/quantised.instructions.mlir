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
  func.func private @f_kernel(%a: memref<37x50xi8> {ascend.name = "a"}, %b: memref<50x21xi8, #ascend.layout<DN>> {ascend.name = "b"}, %scale: memref<21xf16> {ascend.name = "scale"}, %per_token: memref<37xf16> {ascend.name = "per_token"}, %d: memref<37x21xf16> {ascend.name = "d"}, %workspace: memref<393216xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "mix", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "a", role = "input", type = "i8", bytes = "1850"}, {name = "b", role = "input", type = "i8", layout = "DN", bytes = "1050"}, {name = "scale", role = "input", type = "f16", bytes = "42"}, {name = "per_token", role = "input", type = "f16", bytes = "74"}, {name = "d", role = "output", type = "f16", bytes = "1554"}, {name = "workspace", role = "workspace", bytes = "393216"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_tiling", tiling_data = [], keys = ["0"]}} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c32 = arith.constant 32 : index
    %c37 = arith.constant 37 : index
    %c7 = arith.constant 7 : index
    %c8 = arith.constant 8 : index
    %c512 = arith.constant 512 : index
    %c2048 = arith.constant 2048 : index
    %c49152 = arith.constant 49152 : index
    %c1024 = arith.constant 1024 : index
    %c672 = arith.constant 672 : index
    %products = ascend.view %workspace : memref<48x64x32xi32>
    %block = ascend.block_idx
    %blocks = ascend.block_num
    ascend.on_vector_cores %half {
      ascend.cross_core_set MTE2, 1
      ascend.cross_core_set MTE2, 3
    }
    %a_l1 = ascend.alloc copies 2 at 0 : memref<64x64xi8, #ascend.layout<NZ>, #ascend.space<l1>>
    %a_l0 = ascend.alloc copies 2 at 0 : memref<64x64xi8, #ascend.layout<ZZ>, #ascend.space<l0a>>
    %b_l1 = ascend.alloc copies 2 at 8192 : memref<64x32xi8, #ascend.layout<ZN>, #ascend.space<l1>>
    %b_l0 = ascend.alloc copies 2 at 0 : memref<64x32xi8, #ascend.layout<ZN>, #ascend.space<l0b>>
    %c_l0 = ascend.alloc at 0 : memref<64x32xi32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
    %acc_ub = ascend.alloc copies 2 at 0 : memref<32x32xi32, #ascend.space<ub>>
    %scale_ub = ascend.alloc copies 2 at 8192 : memref<32xf16, #ascend.space<ub>>
    %per_token_ub = ascend.alloc copies 2 at 8320 : memref<32xf16, #ascend.space<ub>>
    %d_ub = ascend.alloc copies 2 at 8448 : memref<32x32xf16, #ascend.space<ub>>
    %wide = ascend.alloc at 12544 : memref<32x32xf32, #ascend.space<ub>>
    %wide_1 = ascend.alloc at 16640 : memref<32xf32, #ascend.space<ub>>
    %per_row = ascend.alloc at 16768 : memref<32xf32, #ascend.space<ub>>
    %blocks_1 = ascend.alloc at 16896 : memref<32x8xf32, #ascend.space<ub>>
    %0 = arith.muli %block, %c2048 : index
    %stage, %1, %2 = scf.for %task = %block to %c1 step %blocks iter_args(%stage_1 = %c0, %l1_slot = %c0, %l0_slot = %c0) -> (index, index, index) {
      %3 = arith.remui %stage_1, %c2 : index
      %4 = arith.muli %3, %c2 : index
      %5 = arith.addi %4, %c1 : index
      %a_l1_slot = ascend.slot %a_l1[%l1_slot]
      ascend.nd2nz %a_l1_slot, %a rows = 37, columns = 50, src_stride = 50, dst_c0_stride = 64
      %slot = arith.remui %l1_slot, %c2 : index
      ascend.set_flag MTE2_MTE1, %slot
      %b_l1_slot = ascend.slot %b_l1[%l1_slot]
      ascend.nd2nz %b_l1_slot, %b rows = 21, columns = 50, src_stride = 50, dst_c0_stride = 32
      %event = arith.addi %slot, %c2 : index
      ascend.set_flag MTE2_MTE1, %event
      %a_l0_slot = ascend.slot %a_l0[%l0_slot]
      %a_l0_slot_1 = ascend.view %a_l0_slot : memref<48x50xi8, #ascend.layout<ZZ>, #ascend.space<l0a>>
      ascend.wait_flag MTE2_MTE1, %slot
      scf.for %strip = %c0 to %c2 step %c1 {
        %6 = arith.muli %strip, %c512 : index
        %7 = arith.muli %strip, %c2048 : index
        ascend.load_data %a_l0_slot_1[%6], %a_l1_slot[%7] repeat = 3, dst_gap = 1
      }
      %b_l0_slot = ascend.slot %b_l0[%l0_slot]
      %b_l0_slot_1 = ascend.view %b_l0_slot : memref<50x32xi8, #ascend.layout<ZN>, #ascend.space<l0b>>
      ascend.wait_flag MTE2_MTE1, %event
      scf.for %strip_1 = %c0 to %c2 step %c1 {
        %8 = arith.muli %strip_1, %c512 : index
        ascend.load_data %b_l0_slot_1[%8], %b_l1_slot[%8] repeat = 2, src_stride = 2, dst_gap = 1
      }
      %slot_1 = arith.remui %l0_slot, %c2 : index
      ascend.set_flag MTE1_M, %slot_1
      ascend.wait_flag MTE1_M, %slot_1
      ascend.mmad %c_l0, %a_l0_slot, %b_l0_slot m = 48, n = 32, k = 50
      ascend.set_flag M_FIX, 0
      %c_l0_1 = ascend.view %c_l0 : memref<48x32xi32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
      ascend.cross_core_wait %5
      %9 = arith.muli %3, %c49152 : index
      %10 = arith.addi %0, %9 : index
      ascend.wait_flag M_FIX, 0
      ascend.fixpipe %products[%10], %c_l0_1 m = 37, n = 21, src_stride = 48, dst_stride = 32
      %11 = arith.addi %l1_slot, %c1 : index
      %12 = arith.remui %11, %c2 : index
      %13 = arith.addi %l0_slot, %c1 : index
      %14 = arith.remui %13, %c2 : index
      ascend.cross_core_set FIX, %4
      ascend.on_vector_cores %half_1 {
        ascend.cross_core_wait %4
        %15 = arith.muli %half_1, %c32 : index
        %16 = arith.subi %c37, %15 : index
        %17 = arith.minsi %c32, %16 : index
        %acc_ub_slot = ascend.slot %acc_ub[0]
        %18 = arith.muli %half_1, %c1024 : index
        %19 = arith.addi %10, %18 : index
        ascend.data_copy_pad %acc_ub_slot, %products[%19] count = %17, bytes = 84, src_gap = 44, dst_gap = 1
        ascend.set_flag MTE2_V, 0
        %scale_ub_slot = ascend.slot %scale_ub[0]
        ascend.data_copy_pad %scale_ub_slot, %scale bytes = 42
        ascend.set_flag MTE2_V, 1
        %per_token_ub_slot = ascend.slot %per_token_ub[0]
        %20 = arith.muli %17, %c2 : index
        ascend.data_copy_pad %per_token_ub_slot, %per_token[%15] bytes = %20
        ascend.set_flag MTE2_V, 2
        %21 = arith.muli %17, %c32 : index
        ascend.wait_flag MTE2_V, 0
        ascend.vcast %wide, %acc_ub_slot count = %21
        ascend.wait_flag MTE2_V, 1
        ascend.vcast %wide_1, %scale_ub_slot count = 21
        ascend.pipe_barrier V
        ascend.vmul %wide, %wide, %wide_1 count = 32, repeat = %17, dst_stride = 4, lhs_stride = 4
        ascend.wait_flag MTE2_V, 2
        ascend.vcast %per_row, %per_token_ub_slot count = %17
        %22 = arith.addi %17, %c7 : index
        %23 = arith.divui %22, %c8 : index
        ascend.pipe_barrier V
        ascend.brcb %blocks_1, %per_row repeat = %23
        ascend.pipe_barrier V
        ascend.vmul %wide, %wide, %blocks_1 count = 32, repeat = %17, dst_stride = 4, lhs_stride = 4, rhs_stride = 1, rhs_block_stride = 0
        %d_ub_slot = ascend.slot %d_ub[0]
        ascend.pipe_barrier V
        ascend.vcast %d_ub_slot, %wide count = %21
        ascend.set_flag V_MTE3, 0
        %24 = arith.muli %half_1, %c672 : index
        ascend.wait_flag V_MTE3, 0
        ascend.data_copy_pad %d[%24], %d_ub_slot count = %17, bytes = 42
        ascend.cross_core_set MTE2, %5
      }
      %25 = arith.addi %stage_1, %c1 : index
      %26 = arith.remui %25, %c2 : index
      scf.yield %26, %12, %14 : index, index, index
    }
    ascend.cross_core_wait 1
    ascend.cross_core_wait 3
    func.return
  }
}
