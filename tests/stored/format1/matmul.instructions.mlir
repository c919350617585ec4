builtin.module attributes {ascend.chip = "910B1", ascend.cores = 2 : i64, ascend.format = 1 : i64} {
  func.func @f(%a: memref<?x?xf16> {ascend.name = "a"}, %b: memref<?x21xf16> {ascend.name = "b"}, %c: memref<?x21xf16> {ascend.name = "c"}, %workspace: memref<?xi8> {ascend.name = "workspace"}, %a_dim0: index {ascend.name = "a_dim0"}, %a_dim1: index {ascend.name = "a_dim1"}, %b_dim0: index {ascend.name = "b_dim0"}) attributes {ascend.signature = {inputs = [{name = "a", type = "f16", shape = ["s0", "s1"]}, {name = "b", type = "f16", shape = ["s2", "21"]}], results = [{name = "c", type = "f16", shape = ["s0", "21"]}], requires = [{that = "zero(s1 + -1 * s2)", else = "A has {} columns, but B has {} rows", values = ["s1", "s2"], at = ["<string>", "2", "8", "%c = ascend.block_mmad %a, %b l1 [16, 16, 32] preload : (tensor<?x?xf16>, tensor<?x21xf16>) -> tensor<?x21xf16>"]}], workspace = "0", kernels = ["f_kernel"]}} {
    %a_1 = ascend.view %a sizes [%a_dim0, %a_dim1] : memref<?x?xf16>
    %b_1 = ascend.view %b sizes [%b_dim0] : memref<?x21xf16>
    %c_1 = ascend.view %c sizes [%a_dim0] : memref<?x21xf16>
    %kernel_workspace = ascend.view %workspace : memref<0xi8>
    ascend.launch @f_kernel(%a_1, %b_1, %c_1, %kernel_workspace) sizes(%a_dim0, %a_dim1, %b_dim0)
    func.return
  }
  func.func private @f_tiling(%a_dim0: index, %a_dim1: index, %b_dim0: index) -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}, index {ascend.name = "m"}, index {ascend.name = "k"}) attributes {ascend.tiling_for = "f_kernel"} {
    %c15 = arith.constant 15 : index
    %c16 = arith.constant 16 : index
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %0 = arith.addi %a_dim0, %c15 : index
    %1 = arith.divui %0, %c16 : index
    %2 = arith.muli %1, %c2 : index
    %3 = arith.maxsi %2, %c1 : index
    %blocks = arith.minsi %3, %c2 : index
    func.return %blocks, %c0, %c0, %c0, %a_dim0, %a_dim1 : index, index, index, index, index, index
  }
  func.func private @f_kernel(%a: memref<?x?xf16> {ascend.name = "a"}, %b: memref<?x21xf16> {ascend.name = "b"}, %c: memref<?x21xf16> {ascend.name = "c"}, %workspace: memref<0xi8> {ascend.name = "workspace"}, %tiling: memref<16xi8> {ascend.name = "tiling"}) attributes {ascend.kernel = "cube", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "a", role = "input", type = "f16"}, {name = "b", role = "input", type = "f16"}, {name = "c", role = "output", type = "f16"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "16"}], tiling = "f_tiling", tiling_data = [{name = "m", type = "ui64"}, {name = "k", type = "ui64"}], keys = ["0"]}} {
    %c15 = arith.constant 15 : index
    %c16 = arith.constant 16 : index
    %c2 = arith.constant 2 : index
    %c128 = arith.constant 128 : index
    %c8 = arith.constant 8 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c21 = arith.constant 21 : index
    %c32 = arith.constant 32 : index
    %c31 = arith.constant 31 : index
    %c65535 = arith.constant 65535 : index
    %c16384 = arith.constant 16384 : index
    %c672 = arith.constant 672 : index
    %c2688 = arith.constant 2688 : index
    %c336 = arith.constant 336 : index
    %m = ascend.get_tiling_data %tiling["m"]
    %k = ascend.get_tiling_data %tiling["k"]
    %a_1 = ascend.view %a sizes [%m, %k] : memref<?x?xf16>
    %b_1 = ascend.view %b sizes [%k] : memref<?x21xf16>
    %c_1 = ascend.view %c sizes [%m] : memref<?x21xf16>
    %block = ascend.block_idx
    %blocks = ascend.block_num
    %0 = arith.addi %m, %c15 : index
    %1 = arith.divui %0, %c16 : index
    %tasks = arith.muli %1, %c2 : index
    %a_l1 = ascend.alloc copies 2 at 0 : memref<16x32xf16, #ascend.layout<NZ>, #ascend.space<l1>>
    %a_l0 = ascend.alloc copies 2 at 0 : memref<16x32xf16, #ascend.layout<ZZ>, #ascend.space<l0a>>
    %b_l1 = ascend.alloc copies 2 at 2048 : memref<32x16xf16, #ascend.layout<NZ>, #ascend.space<l1>>
    %b_l0 = ascend.alloc copies 2 at 0 : memref<32x16xf16, #ascend.layout<ZN>, #ascend.space<l0b>>
    %c_l0 = ascend.alloc at 0 : memref<16x16xf32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
    %2 = arith.cmpi slt, %block, %tasks : index
    ascend.set_flag MTE1_MTE2, 0
    ascend.set_flag MTE1_MTE2, 1
    ascend.set_flag MTE1_MTE2, 2
    ascend.set_flag MTE1_MTE2, 3
    scf.if %2 {
      %3 = arith.subi %tasks, %c1 : index
      %4 = arith.maxsi %3, %c0 : index
      %5 = arith.minsi %block, %4 : index
      %6 = arith.divui %5, %c16 : index
      %7 = arith.muli %6, %c128 : index
      %8 = arith.remui %5, %c16 : index
      %9 = arith.muli %8, %c16 : index
      %10 = arith.addi %7, %9 : index
      %11 = arith.muli %6, %c8 : index
      %12 = arith.subi %1, %11 : index
      %13 = arith.minsi %c8, %12 : index
      %14 = arith.floordivsi %8, %13 : index
      %15 = arith.muli %14, %13 : index
      %16 = arith.muli %15, %c16 : index
      %17 = arith.subi %10, %16 : index
      %18 = arith.addi %m, %16 : index
      %19 = arith.subi %18, %7 : index
      %20 = arith.subi %19, %9 : index
      %21 = arith.minsi %c16, %20 : index
      %22 = arith.maxsi %21, %c1 : index
      %23 = arith.remui %6, %c2 : index
      %24 = arith.cmpi eq, %23, %c0 : index
      %25 = arith.subi %c1, %14 : index
      %26 = arith.select %24, %14, %25 : index
      %27 = arith.muli %26, %c16 : index
      %28 = arith.subi %c21, %27 : index
      %29 = arith.minsi %c16, %28 : index
      %30 = arith.maxsi %29, %c1 : index
      %31 = arith.cmpi eq, %k, %c0 : index
      ascend.wait_flag MTE1_MTE2, 0
      scf.if %31 {
        %a_l1_slot = ascend.slot %a_l1[0]
        ascend.init_const %a_l1_slot blocks = 32
        ascend.pipe_barrier MTE2
      }
      %32 = arith.minsi %c32, %k : index
      %a_l1_slot_1 = ascend.slot %a_l1[0]
      %33 = arith.cmpi sge, %c65535, %k : index
      %34 = arith.select %33, %c16384, %c1 : index
      %35 = arith.maxsi %k, %c1 : index
      %36 = arith.select %33, %35, %c1 : index
      scf.for %piece = %c0 to %22 step %34 {
        %37 = arith.muli %piece, %c16 : index
        %38 = arith.addi %17, %piece : index
        %39 = arith.muli %38, %k : index
        %40 = arith.subi %22, %piece : index
        %41 = arith.minsi %34, %40 : index
        ascend.nd2nz %a_l1_slot_1[%37], %a_1[%39] rows = %41, columns = %32, src_stride = %36, dst_c0_stride = 16
      }
      ascend.set_flag MTE2_MTE1, 0
      ascend.wait_flag MTE1_MTE2, 2
      scf.if %31 {
        %b_l1_slot = ascend.slot %b_l1[0]
        ascend.init_const %b_l1_slot blocks = 32
        ascend.pipe_barrier MTE2
      }
      %b_l1_slot_1 = ascend.slot %b_l1[0]
      ascend.nd2nz %b_l1_slot_1, %b_1[%27] rows = %32, columns = %30, src_stride = 21, dst_c0_stride = 32
      ascend.set_flag MTE2_MTE1, 2
    }
    %42 = arith.maxsi %k, %c1 : index
    %43 = arith.addi %42, %c31 : index
    %slices = arith.divui %43, %c32 : index
    ascend.set_flag M_MTE1, 0
    ascend.set_flag M_MTE1, 1
    ascend.set_flag FIX_M, 0
    %44, %45 = scf.for %task = %block to %tasks step %blocks iter_args(%l1_slot = %c0, %l0_slot = %c0) -> (index, index) {
      %46 = arith.divui %task, %c16 : index
      %47 = arith.muli %46, %c128 : index
      %48 = arith.remui %task, %c16 : index
      %49 = arith.muli %46, %c8 : index
      %50 = arith.subi %1, %49 : index
      %51 = arith.minsi %c8, %50 : index
      %52 = arith.floordivsi %48, %51 : index
      %53 = arith.muli %52, %51 : index
      %54 = arith.subi %48, %53 : index
      %55 = arith.muli %54, %c16 : index
      %m0 = arith.addi %47, %55 : index
      %56 = arith.subi %m, %47 : index
      %57 = arith.subi %56, %55 : index
      %58 = arith.minsi %c16, %57 : index
      %tile_m = arith.maxsi %58, %c1 : index
      %59 = arith.remui %46, %c2 : index
      %60 = arith.cmpi eq, %59, %c0 : index
      %61 = arith.subi %c1, %52 : index
      %62 = arith.select %60, %52, %61 : index
      %n0 = arith.muli %62, %c16 : index
      %63 = arith.subi %c21, %n0 : index
      %64 = arith.minsi %c16, %63 : index
      %tile_n = arith.maxsi %64, %c1 : index
      %65 = arith.addi %blocks, %task : index
      %66 = arith.cmpi slt, %65, %tasks : index
      ascend.wait_flag FIX_M, 0
      %l1_slot_1, %l0_slot_1 = scf.for %slice = %c0 to %slices step %c1 iter_args(%l1_slot_2 = %l1_slot, %l0_slot_2 = %l0_slot) -> (index, index) {
        %67 = arith.addi %slice, %c1 : index
        %68 = arith.cmpi slt, %67, %slices : index
        scf.if %68 {
          %69 = arith.muli %slice, %c32 : index
          %70 = arith.addi %69, %c32 : index
          %71 = arith.subi %42, %c32 : index
          %72 = arith.subi %71, %69 : index
          %73 = arith.minsi %c32, %72 : index
          %74 = arith.maxsi %73, %c1 : index
          %75 = arith.addi %l1_slot_2, %c1 : index
          %76 = arith.remui %75, %c2 : index
          %a_l1_slot_2 = ascend.slot %a_l1[%76]
          %77 = arith.cmpi sge, %c65535, %k : index
          %78 = arith.select %77, %c16384, %c1 : index
          %79 = arith.select %77, %42, %c1 : index
          ascend.wait_flag MTE1_MTE2, %76
          scf.for %piece_1 = %c0 to %tile_m step %78 {
            %80 = arith.muli %piece_1, %c16 : index
            %81 = arith.addi %m0, %piece_1 : index
            %82 = arith.muli %81, %k : index
            %83 = arith.addi %70, %82 : index
            %84 = arith.subi %tile_m, %piece_1 : index
            %85 = arith.minsi %78, %84 : index
            ascend.nd2nz %a_l1_slot_2[%80], %a_1[%83] rows = %85, columns = %74, src_stride = %79, dst_c0_stride = 16
          }
          ascend.set_flag MTE2_MTE1, %76
          %b_l1_slot_2 = ascend.slot %b_l1[%76]
          %86 = arith.addi %n0, %c672 : index
          %87 = arith.muli %slice, %c672 : index
          %88 = arith.addi %86, %87 : index
          %event = arith.addi %76, %c2 : index
          ascend.wait_flag MTE1_MTE2, %event
          ascend.nd2nz %b_l1_slot_2, %b_1[%88] rows = %74, columns = %tile_n, src_stride = 21, dst_c0_stride = 32
          ascend.set_flag MTE2_MTE1, %event
        }
        %89 = arith.cmpi sge, %67, %slices : index
        %90 = arith.andi %89, %66 : i1
        scf.if %90 {
          %91 = arith.subi %tasks, %c1 : index
          %92 = arith.maxsi %91, %c0 : index
          %93 = arith.minsi %65, %92 : index
          %94 = arith.divui %93, %c16 : index
          %95 = arith.muli %94, %c128 : index
          %96 = arith.remui %93, %c16 : index
          %97 = arith.muli %96, %c16 : index
          %98 = arith.addi %95, %97 : index
          %99 = arith.muli %94, %c8 : index
          %100 = arith.subi %1, %99 : index
          %101 = arith.minsi %c8, %100 : index
          %102 = arith.floordivsi %96, %101 : index
          %103 = arith.muli %102, %101 : index
          %104 = arith.muli %103, %c16 : index
          %105 = arith.subi %98, %104 : index
          %106 = arith.addi %m, %104 : index
          %107 = arith.subi %106, %95 : index
          %108 = arith.subi %107, %97 : index
          %109 = arith.minsi %c16, %108 : index
          %110 = arith.maxsi %109, %c1 : index
          %111 = arith.remui %94, %c2 : index
          %112 = arith.cmpi eq, %111, %c0 : index
          %113 = arith.subi %c1, %102 : index
          %114 = arith.select %112, %102, %113 : index
          %115 = arith.muli %114, %c16 : index
          %116 = arith.subi %c21, %115 : index
          %117 = arith.minsi %c16, %116 : index
          %118 = arith.maxsi %117, %c1 : index
          %119 = arith.cmpi eq, %k, %c0 : index
          %120 = arith.addi %l1_slot_2, %c1 : index
          %slot = arith.remui %120, %c2 : index
          ascend.wait_flag MTE1_MTE2, %slot
          scf.if %119 {
            %121 = arith.addi %l1_slot_2, %c1 : index
            %122 = arith.remui %121, %c2 : index
            %a_l1_slot_3 = ascend.slot %a_l1[%122]
            ascend.init_const %a_l1_slot_3 blocks = 32
            ascend.pipe_barrier MTE2
          }
          %123 = arith.minsi %c32, %k : index
          %124 = arith.addi %l1_slot_2, %c1 : index
          %125 = arith.remui %124, %c2 : index
          %a_l1_slot_4 = ascend.slot %a_l1[%125]
          %126 = arith.cmpi sge, %c65535, %k : index
          %127 = arith.select %126, %c16384, %c1 : index
          %128 = arith.select %126, %42, %c1 : index
          scf.for %piece_2 = %c0 to %110 step %127 {
            %129 = arith.muli %piece_2, %c16 : index
            %130 = arith.addi %105, %piece_2 : index
            %131 = arith.muli %130, %k : index
            %132 = arith.subi %110, %piece_2 : index
            %133 = arith.minsi %127, %132 : index
            ascend.nd2nz %a_l1_slot_4[%129], %a_1[%131] rows = %133, columns = %123, src_stride = %128, dst_c0_stride = 16
          }
          ascend.set_flag MTE2_MTE1, %slot
          %event_1 = arith.addi %slot, %c2 : index
          ascend.wait_flag MTE1_MTE2, %event_1
          scf.if %119 {
            %b_l1_slot_3 = ascend.slot %b_l1[%125]
            ascend.init_const %b_l1_slot_3 blocks = 32
            ascend.pipe_barrier MTE2
          }
          %b_l1_slot_4 = ascend.slot %b_l1[%125]
          ascend.nd2nz %b_l1_slot_4, %b_1[%115] rows = %123, columns = %118, src_stride = 21, dst_c0_stride = 32
          ascend.set_flag MTE2_MTE1, %event_1
        }
        %a_l0_slot = ascend.slot %a_l0[%l0_slot_2]
        %a_l1_slot_5 = ascend.slot %a_l1[%l1_slot_2]
        %134 = arith.muli %slice, %c32 : index
        %135 = arith.subi %42, %134 : index
        %136 = arith.minsi %c32, %135 : index
        %slice_k = arith.maxsi %136, %c1 : index
        %a_l0_slot_1 = ascend.view %a_l0_slot sizes [%slice_k] : memref<16x?xf16, #ascend.layout<ZZ>, #ascend.space<l0a>>
        %137 = arith.addi %slice_k, %c15 : index
        %138 = arith.divui %137, %c16 : index
        %slot_1 = arith.remui %l1_slot_2, %c2 : index
        ascend.wait_flag MTE2_MTE1, %slot_1
        %slot_2 = arith.remui %l0_slot_2, %c2 : index
        ascend.wait_flag M_MTE1, %slot_2
        ascend.load_data %a_l0_slot_1, %a_l1_slot_5 repeat = %138
        ascend.set_flag MTE1_MTE2, %slot_1
        %b_l0_slot = ascend.slot %b_l0[%l0_slot_2]
        %b_l1_slot_5 = ascend.slot %b_l1[%l1_slot_2]
        %139 = arith.muli %138, %c16 : index
        %b_l0_slot_1 = ascend.view %b_l0_slot sizes [%139] : memref<?x16xf16, #ascend.layout<ZN>, #ascend.space<l0b>>
        %event_2 = arith.addi %slot_1, %c2 : index
        ascend.wait_flag MTE2_MTE1, %event_2
        ascend.load_data transpose %b_l0_slot_1, %b_l1_slot_5 repeat = %138
        ascend.set_flag MTE1_MTE2, %event_2
        ascend.set_flag MTE1_M, %slot_2
        %is_first = arith.cmpi eq, %slice, %c0 : index
        %is_first_1 = arith.select %is_first, %c1, %c0 : index
        ascend.wait_flag MTE1_M, %slot_2
        ascend.mmad %c_l0, %a_l0_slot, %b_l0_slot m = 16, n = 16, k = %slice_k, init = %is_first_1
        ascend.set_flag M_MTE1, %slot_2
        ascend.pipe_barrier M
        %140 = arith.addi %l1_slot_2, %c1 : index
        %141 = arith.remui %140, %c2 : index
        %142 = arith.addi %l0_slot_2, %c1 : index
        %143 = arith.remui %142, %c2 : index
        scf.yield %141, %143 : index, index
      }
      ascend.set_flag M_FIX, 0
      %144 = arith.muli %46, %c2688 : index
      %145 = arith.muli %48, %c336 : index
      %146 = arith.addi %144, %145 : index
      %147 = arith.addi %146, %n0 : index
      %148 = arith.muli %53, %c336 : index
      %149 = arith.subi %147, %148 : index
      ascend.wait_flag M_FIX, 0
      ascend.fixpipe F322F16 %c_1[%149], %c_l0 m = %tile_m, n = %tile_n, src_stride = 16, dst_stride = 21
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
