builtin.module attributes {ascend.chip = "910B1", ascend.format = 1 : i64} {
  func.func @f(%a: memref<50x200xf16> {ascend.name = "a"}, %b: memref<200x60xf16> {ascend.name = "b"}, %c: memref<50x60xf16> {ascend.name = "c"}, %workspace: memref<?xi8> {ascend.name = "workspace"}) attributes {ascend.signature = {inputs = [{name = "a", type = "f16", shape = ["50", "200"]}, {name = "b", type = "f16", shape = ["200", "60"]}], results = [{name = "c", type = "f16", shape = ["50", "60"]}], workspace = "0", kernels = ["f_kernel"]}} {
    %kernel_workspace = ascend.view %workspace : memref<0xi8>
    ascend.launch @f_kernel(%a, %b, %c, %kernel_workspace)
    func.return
  }
  func.func private @f_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_kernel"} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    func.return %c1, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_kernel(%a: memref<50x200xf16> {ascend.name = "a"}, %b: memref<200x60xf16> {ascend.name = "b"}, %c: memref<50x60xf16> {ascend.name = "c"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<0xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "cube", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "a", role = "input", type = "f16", bytes = "20000"}, {name = "b", role = "input", type = "f16", bytes = "24000"}, {name = "c", role = "output", type = "f16", bytes = "6000"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_tiling", tiling_data = [], keys = ["0"]}} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c3 = arith.constant 3 : index
    %c64 = arith.constant 64 : index
    %c136 = arith.constant 136 : index
    %c2 = arith.constant 2 : index
    %c200 = arith.constant 200 : index
    %c15 = arith.constant 15 : index
    %c16 = arith.constant 16 : index
    %c3840 = arith.constant 3840 : index
    %c256 = arith.constant 256 : index
    %c1024 = arith.constant 1024 : index
    %block = ascend.block_idx
    %0 = arith.cmpi slt, %block, %c1 : index
    %a_l1 = ascend.alloc copies 2 at 0 : memref<64x64xf16, #ascend.layout<NZ>, #ascend.space<l1>>
    %a_l0 = ascend.alloc copies 2 at 0 : memref<64x64xf16, #ascend.layout<ZZ>, #ascend.space<l0a>>
    %b_l1 = ascend.alloc copies 2 at 16384 : memref<64x64xf16, #ascend.layout<NZ>, #ascend.space<l1>>
    %b_l0 = ascend.alloc copies 2 at 0 : memref<64x64xf16, #ascend.layout<ZN>, #ascend.space<l0b>>
    %c_l0 = ascend.alloc at 0 : memref<64x64xf32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
    scf.if %0 {
      %a_l1_slot = ascend.slot %a_l1[0]
      ascend.set_flag MTE1_MTE2, 1
      ascend.nd2nz %a_l1_slot, %a rows = 50, columns = 64, src_stride = 200, dst_c0_stride = 64
      ascend.set_flag MTE2_MTE1, 0
      %b_l1_slot = ascend.slot %b_l1[0]
      ascend.set_flag MTE1_MTE2, 3
      ascend.nd2nz %b_l1_slot, %b rows = 64, columns = 60, src_stride = 60, dst_c0_stride = 64
      ascend.set_flag MTE2_MTE1, 2
      ascend.set_flag M_MTE1, 0
      ascend.set_flag M_MTE1, 1
      %l1_slot, %l0_slot = scf.for %slice = %c0 to %c4 step %c1 iter_args(%l1_slot_1 = %c0, %l0_slot_1 = %c0) -> (index, index) {
        %1 = arith.cmpi slt, %slice, %c3 : index
        scf.if %1 {
          %2 = arith.muli %slice, %c64 : index
          %3 = arith.addi %2, %c64 : index
          %4 = arith.subi %c136, %2 : index
          %5 = arith.minsi %c64, %4 : index
          %6 = arith.maxsi %5, %c1 : index
          %7 = arith.addi %l1_slot_1, %c1 : index
          %8 = arith.remui %7, %c2 : index
          %a_l1_slot_1 = ascend.slot %a_l1[%8]
          ascend.wait_flag MTE1_MTE2, %8
          ascend.nd2nz %a_l1_slot_1, %a[%3] rows = 50, columns = %6, src_stride = 200, dst_c0_stride = 64
          ascend.set_flag MTE2_MTE1, %8
          %b_l1_slot_1 = ascend.slot %b_l1[%8]
          %9 = arith.muli %slice, %c3840 : index
          %10 = arith.addi %9, %c3840 : index
          %event = arith.addi %8, %c2 : index
          ascend.wait_flag MTE1_MTE2, %event
          ascend.nd2nz %b_l1_slot_1, %b[%10] rows = %6, columns = 60, src_stride = 60, dst_c0_stride = 64
          ascend.set_flag MTE2_MTE1, %event
        }
        %a_l0_slot = ascend.slot %a_l0[%l0_slot_1]
        %a_l1_slot_2 = ascend.slot %a_l1[%l1_slot_1]
        %11 = arith.muli %slice, %c64 : index
        %12 = arith.subi %c200, %11 : index
        %slice_k = arith.minsi %c64, %12 : index
        %a_l0_slot_1 = ascend.view %a_l0_slot sizes [%slice_k] : memref<64x?xf16, #ascend.layout<ZZ>, #ascend.space<l0a>>
        %13 = arith.addi %slice_k, %c15 : index
        %14 = arith.divui %13, %c16 : index
        %slot = arith.remui %l1_slot_1, %c2 : index
        ascend.wait_flag MTE2_MTE1, %slot
        %slot_1 = arith.remui %l0_slot_1, %c2 : index
        ascend.wait_flag M_MTE1, %slot_1
        scf.for %strip = %c0 to %c4 step %c1 {
          %15 = arith.muli %strip, %14 : index
          %16 = arith.muli %15, %c256 : index
          %17 = arith.muli %strip, %c256 : index
          ascend.load_data %a_l0_slot_1[%16], %a_l1_slot_2[%17] repeat = %14, src_stride = 4
        }
        ascend.set_flag MTE1_MTE2, %slot
        %b_l0_slot = ascend.slot %b_l0[%l0_slot_1]
        %b_l1_slot_2 = ascend.slot %b_l1[%l1_slot_1]
        %18 = arith.muli %14, %c16 : index
        %b_l0_slot_1 = ascend.view %b_l0_slot sizes [%18] : memref<?x64xf16, #ascend.layout<ZN>, #ascend.space<l0b>>
        %event_1 = arith.addi %slot, %c2 : index
        ascend.wait_flag MTE2_MTE1, %event_1
        scf.for %strip_1 = %c0 to %c4 step %c1 {
          %19 = arith.muli %strip_1, %c256 : index
          %20 = arith.muli %strip_1, %c1024 : index
          ascend.load_data transpose %b_l0_slot_1[%19], %b_l1_slot_2[%20] repeat = %14, dst_gap = 3
        }
        ascend.set_flag MTE1_MTE2, %event_1
        ascend.set_flag MTE1_M, %slot_1
        %is_first = arith.cmpi eq, %slice, %c0 : index
        %is_first_1 = arith.select %is_first, %c1, %c0 : index
        ascend.wait_flag MTE1_M, %slot_1
        ascend.mmad %c_l0, %a_l0_slot, %b_l0_slot m = 64, n = 64, k = %slice_k, init = %is_first_1
        ascend.set_flag M_MTE1, %slot_1
        %21 = arith.addi %l1_slot_1, %c1 : index
        %22 = arith.remui %21, %c2 : index
        %23 = arith.addi %l0_slot_1, %c1 : index
        %24 = arith.remui %23, %c2 : index
        scf.yield %22, %24 : index, index
      }
      ascend.wait_flag MTE1_MTE2, 0
      ascend.wait_flag MTE1_MTE2, 1
      ascend.wait_flag MTE1_MTE2, 2
      ascend.wait_flag MTE1_MTE2, 3
      ascend.wait_flag M_MTE1, 0
      ascend.wait_flag M_MTE1, 1
      ascend.set_flag M_FIX, 0
      ascend.wait_flag M_FIX, 0
      ascend.fixpipe F322F16 %c, %c_l0 m = 50, n = 60, src_stride = 64, dst_stride = 60
    }
    func.return
  }
}
