builtin.module attributes {ascend.chip = "910B1", ascend.format = 1 : i64} {
  func.func @f(%a: memref<37x?xi8> {ascend.name = "a"}, %b: memref<?x21xi8> {ascend.name = "b"}, %c: memref<37x21xi32> {ascend.name = "c"}, %workspace: memref<?xi8> {ascend.name = "workspace"}, %a_dim1: index {ascend.name = "a_dim1"}, %b_dim0: index {ascend.name = "b_dim0"}) attributes {ascend.signature = {inputs = [{name = "a", type = "i8", shape = ["37", "s0"]}, {name = "b", type = "i8", shape = ["s1", "21"]}], results = [{name = "c", type = "i32", shape = ["37", "21"]}], requires = [{that = "zero(s0 + -1 * s1)", else = "A has {} columns, but B has {} rows", values = ["s0", "s1"], at = ["<string>", "2", "8", "%c = ascend.block_mmad %a, %b  : (tensor<37x?xi8>, tensor<?x21xi8>) -> tensor<37x21xi32>"]}], workspace = "0", kernels = ["f_kernel"]}} {
    %a_1 = ascend.view %a sizes [%a_dim1] : memref<37x?xi8>
    %b_1 = ascend.view %b sizes [%b_dim0] : memref<?x21xi8>
    %kernel_workspace = ascend.view %workspace : memref<0xi8>
    ascend.launch @f_kernel(%a_1, %b_1, %c, %kernel_workspace) sizes(%a_dim1, %b_dim0)
    func.return
  }
  func.func private @f_tiling(%a_dim1: index, %b_dim0: index) -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}, index {ascend.name = "k"}) attributes {ascend.tiling_for = "f_kernel"} {
    %c2 = arith.constant 2 : index
    %c0 = arith.constant 0 : index
    func.return %c2, %c0, %c0, %c0, %a_dim1 : index, index, index, index, index
  }
  func.func private @f_kernel(%a: memref<37x?xi8> {ascend.name = "a"}, %b: memref<?x21xi8> {ascend.name = "b"}, %c: memref<37x21xi32> {ascend.name = "c"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<8xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "cube", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "a", role = "input", type = "i8"}, {name = "b", role = "input", type = "i8"}, {name = "c", role = "output", type = "i32", bytes = "3108"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "8"}], tiling = "f_tiling", tiling_data = [{name = "k", type = "ui64"}], keys = ["0"]}} {
    %c2 = arith.constant 2 : index
    %c32 = arith.constant 32 : index
    %c37 = arith.constant 37 : index
    %c0 = arith.constant 0 : index
    %c4096 = arith.constant 4096 : index
    %c1 = arith.constant 1 : index
    %c4095 = arith.constant 4095 : index
    %c1023 = arith.constant 1023 : index
    %c1024 = arith.constant 1024 : index
    %c15 = arith.constant 15 : index
    %c16 = arith.constant 16 : index
    %c65535 = arith.constant 65535 : index
    %c16384 = arith.constant 16384 : index
    %c86016 = arith.constant 86016 : index
    %c31 = arith.constant 31 : index
    %c512 = arith.constant 512 : index
    %c32768 = arith.constant 32768 : index
    %c672 = arith.constant 672 : index
    %k = ascend.get_tiling_data %tiling["k"]
    %a_1 = ascend.view %a sizes [%k] : memref<37x?xi8>
    %b_1 = ascend.view %b sizes [%k] : memref<?x21xi8>
    %block = ascend.block_idx
    %blocks = ascend.block_num
    %a_l1 = ascend.alloc copies 2 at 0 : memref<32x4096xi8, #ascend.layout<NZ>, #ascend.space<l1>>
    %a_l0 = ascend.alloc copies 2 at 0 : memref<32x1024xi8, #ascend.layout<ZZ>, #ascend.space<l0a>>
    %b_l1 = ascend.alloc copies 2 at 262144 : memref<4096x32xi8, #ascend.layout<NZ>, #ascend.space<l1>>
    %b_l0 = ascend.alloc copies 2 at 0 : memref<1024x32xi8, #ascend.layout<ZN>, #ascend.space<l0b>>
    %c_l0 = ascend.alloc at 0 : memref<32x32xi32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
    %0 = arith.cmpi eq, %k, %c0 : index
    %1 = arith.minsi %c4096, %k : index
    %2 = arith.maxsi %k, %c1 : index
    %3 = arith.addi %2, %c4095 : index
    %slices = arith.divui %3, %c4096 : index
    %4 = arith.cmpi sge, %c65535, %k : index
    %5 = arith.select %4, %c16384, %c1 : index
    %6 = arith.select %4, %2, %c1 : index
    ascend.set_flag MTE1_MTE2, 0
    ascend.set_flag MTE1_MTE2, 1
    ascend.set_flag MTE1_MTE2, 2
    ascend.set_flag MTE1_MTE2, 3
    ascend.set_flag M_MTE1, 0
    ascend.set_flag M_MTE1, 1
    ascend.set_flag FIX_M, 0
    %7, %8 = scf.for %task = %block to %c2 step %blocks iter_args(%l1_slot = %c0, %l0_slot = %c0) -> (index, index) {
      %m0 = arith.muli %task, %c32 : index
      %9 = arith.subi %c37, %m0 : index
      %tile_m = arith.minsi %c32, %9 : index
      %slot = arith.remui %l1_slot, %c2 : index
      ascend.wait_flag MTE1_MTE2, %slot
      scf.if %0 {
        %a_l1_slot = ascend.slot %a_l1[%l1_slot]
        ascend.init_const %a_l1_slot blocks = 4096
        ascend.pipe_barrier MTE2
      }
      %a_l1_slot_1 = ascend.slot %a_l1[%l1_slot]
      scf.for %piece = %c0 to %tile_m step %5 {
        %10 = arith.muli %piece, %c32 : index
        %11 = arith.addi %m0, %piece : index
        %12 = arith.muli %11, %k : index
        %13 = arith.subi %tile_m, %piece : index
        %14 = arith.minsi %5, %13 : index
        ascend.nd2nz %a_l1_slot_1[%10], %a_1[%12] rows = %14, columns = %1, src_stride = %6, dst_c0_stride = 32
      }
      ascend.set_flag MTE2_MTE1, %slot
      %event = arith.addi %slot, %c2 : index
      ascend.wait_flag MTE1_MTE2, %event
      scf.if %0 {
        %b_l1_slot = ascend.slot %b_l1[%l1_slot]
        ascend.init_const %b_l1_slot blocks = 4096
        ascend.pipe_barrier MTE2
      }
      %b_l1_slot_1 = ascend.slot %b_l1[%l1_slot]
      ascend.nd2nz %b_l1_slot_1, %b_1 rows = %1, columns = 21, src_stride = 21, dst_c0_stride = 4096
      ascend.set_flag MTE2_MTE1, %event
      %15 = arith.addi %tile_m, %c15 : index
      %16 = arith.divui %15, %c16 : index
      %mmad_m = arith.muli %16, %c16 : index
      ascend.wait_flag FIX_M, 0
      %l1_slot_1, %l0_slot_1 = scf.for %slice = %c0 to %slices step %c1 iter_args(%l1_slot_2 = %l1_slot, %l0_slot_2 = %l0_slot) -> (index, index) {
        %17 = arith.addi %slice, %c1 : index
        %18 = arith.cmpi slt, %17, %slices : index
        scf.if %18 {
          %19 = arith.muli %slice, %c4096 : index
          %20 = arith.addi %19, %c4096 : index
          %21 = arith.subi %2, %c4096 : index
          %22 = arith.subi %21, %19 : index
          %23 = arith.minsi %c4096, %22 : index
          %24 = arith.maxsi %23, %c1 : index
          %25 = arith.addi %l1_slot_2, %c1 : index
          %26 = arith.remui %25, %c2 : index
          %a_l1_slot_2 = ascend.slot %a_l1[%26]
          ascend.wait_flag MTE1_MTE2, %26
          scf.for %piece_1 = %c0 to %tile_m step %5 {
            %27 = arith.muli %piece_1, %c32 : index
            %28 = arith.addi %m0, %piece_1 : index
            %29 = arith.muli %28, %k : index
            %30 = arith.addi %20, %29 : index
            %31 = arith.subi %tile_m, %piece_1 : index
            %32 = arith.minsi %5, %31 : index
            ascend.nd2nz %a_l1_slot_2[%27], %a_1[%30] rows = %32, columns = %24, src_stride = %6, dst_c0_stride = 32
          }
          ascend.set_flag MTE2_MTE1, %26
          %b_l1_slot_2 = ascend.slot %b_l1[%26]
          %33 = arith.muli %slice, %c86016 : index
          %34 = arith.addi %33, %c86016 : index
          %event_1 = arith.addi %26, %c2 : index
          ascend.wait_flag MTE1_MTE2, %event_1
          ascend.nd2nz %b_l1_slot_2, %b_1[%34] rows = %24, columns = 21, src_stride = 21, dst_c0_stride = 4096
          ascend.set_flag MTE2_MTE1, %event_1
        }
        %35 = arith.muli %slice, %c4096 : index
        %36 = arith.subi %2, %35 : index
        %37 = arith.minsi %c4096, %36 : index
        %slice_k = arith.maxsi %37, %c1 : index
        %38 = arith.addi %slice_k, %c1023 : index
        %39 = arith.divui %38, %c1024 : index
        %slot_1 = arith.remui %l1_slot_2, %c2 : index
        ascend.wait_flag MTE2_MTE1, %slot_1
        %event_2 = arith.addi %slot_1, %c2 : index
        %l0_slot_3 = scf.for %part = %c0 to %39 step %c1 iter_args(%l0_slot_4 = %l0_slot_2) -> (index) {
          %a_l0_slot = ascend.slot %a_l0[%l0_slot_4]
          %a_l1_slot_3 = ascend.slot %a_l1[%l1_slot_2]
          %40 = arith.muli %part, %c1024 : index
          %41 = arith.subi %slice_k, %40 : index
          %42 = arith.minsi %c1024, %41 : index
          %part_k = arith.maxsi %42, %c1 : index
          %a_l0_slot_1 = ascend.view %a_l0_slot sizes [%mmad_m, %part_k] : memref<?x?xi8, #ascend.layout<ZZ>, #ascend.space<l0a>>
          %43 = arith.addi %part_k, %c31 : index
          %44 = arith.divui %43, %c32 : index
          %45 = arith.muli %part, %c32768 : index
          %slot_2 = arith.remui %l0_slot_4, %c2 : index
          ascend.wait_flag M_MTE1, %slot_2
          scf.for %strip = %c0 to %16 step %c1 {
            %46 = arith.muli %strip, %44 : index
            %47 = arith.muli %46, %c512 : index
            %48 = arith.muli %strip, %c512 : index
            %49 = arith.addi %45, %48 : index
            ascend.load_data %a_l0_slot_1[%47], %a_l1_slot_3[%49] repeat = %44, src_stride = 2
          }
          %50 = arith.addi %part, %c1 : index
          %51 = arith.cmpi sge, %50, %39 : index
          scf.if %51 {
            ascend.set_flag MTE1_MTE2, %slot_1
          }
          %b_l0_slot = ascend.slot %b_l0[%l0_slot_4]
          %b_l1_slot_3 = ascend.slot %b_l1[%l1_slot_2]
          %52 = arith.addi %part_k, %c15 : index
          %53 = arith.divui %52, %c16 : index
          %54 = arith.muli %53, %c16 : index
          %b_l0_slot_1 = ascend.view %b_l0_slot sizes [%54] : memref<?x32xi8, #ascend.layout<ZN>, #ascend.space<l0b>>
          %55 = arith.cmpi eq, %part, %c0 : index
          scf.if %55 {
            ascend.wait_flag MTE2_MTE1, %event_2
          }
          ascend.load_data_transpose %b_l0_slot_1, %b_l1_slot_3[%45] repeat = %44, dst_gap = 1
          ascend.set_flag MTE1_M, %slot_2
          %56 = arith.addi %slice, %part : index
          %is_first = arith.cmpi eq, %56, %c0 : index
          %is_first_1 = arith.select %is_first, %c1, %c0 : index
          ascend.wait_flag MTE1_M, %slot_2
          ascend.mmad %c_l0, %a_l0_slot, %b_l0_slot m = %mmad_m, n = 32, k = %part_k, init = %is_first_1
          ascend.set_flag M_MTE1, %slot_2
          ascend.pipe_barrier M
          %57 = arith.addi %l0_slot_4, %c1 : index
          %58 = arith.remui %57, %c2 : index
          scf.yield %58 : index
        }
        ascend.set_flag MTE1_MTE2, %event_2
        %59 = arith.addi %l1_slot_2, %c1 : index
        %60 = arith.remui %59, %c2 : index
        scf.yield %60, %l0_slot_3 : index, index
      }
      ascend.set_flag M_FIX, 0
      %c_l0_1 = ascend.view %c_l0 sizes [%mmad_m] : memref<?x32xi32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
      %61 = arith.muli %task, %c672 : index
      ascend.wait_flag M_FIX, 0
      ascend.fixpipe %c[%61], %c_l0_1 m = %tile_m, n = 21, src_stride = %mmad_m, dst_stride = 21
      ascend.set_flag FIX_M, 0
      scf.yield %l1_slot_1, %l0_slot_1 : index, index
    }
    ascend.wait_flag MTE1_MTE2, 0
    ascend.wait_flag MTE1_MTE2, 1
    ascend.wait_flag MTE1_MTE2, 2
    ascend.wait_flag MTE1_MTE2, 3
    ascend.wait_flag M_MTE1, 0
    ascend.wait_flag M_MTE1, 1
    ascend.wait_flag FIX_M, 0
    func.return
  }
}
