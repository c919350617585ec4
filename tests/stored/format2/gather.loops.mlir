builtin.module attributes {ascend.chip = "910B1", ascend.format = 2 : i64} {
  func.func @f(%x: memref<?xi8> {ascend.name = "x"}, %index: memref<?xi8> {ascend.name = "index"}, %y: memref<?xi8> {ascend.name = "y"}, %workspace: memref<?xi8> {ascend.name = "workspace"}, %x_dim0: index {ascend.name = "x_dim0"}, %index_dim0: index {ascend.name = "index_dim0"}) attributes {ascend.signature = {inputs = [{name = "x", type = "f32", shape = ["s0", "13"]}, {name = "index", type = "ui32", shape = ["s1"], below = "s0"}], results = [{name = "y", type = "f32", shape = ["s1", "13"]}], workspace = "0", kernels = ["f_kernel"]}, ascend.lowered} {
    %c8 = arith.constant 8 : index
    %tiling = memref.alloca() {alignment = 64 : i64} : memref<16xi8>
    %c0 = arith.constant 0 : index
    %c281474976710656 = arith.constant 281474976710656 : index
    %c52 = arith.constant 52 : index
    %c4 = arith.constant 4 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c5 = arith.constant 5 : index
    %x_bytes = memref.dim %x, %c0 : memref<?xi8>
    %index_bytes = memref.dim %index, %c0 : memref<?xi8>
    %y_bytes = memref.dim %y, %c0 : memref<?xi8>
    %0 = arith.maxsi %x_bytes, %c0 : index
    %1 = arith.minsi %0, %c281474976710656 : index
    %2 = arith.muli %x_dim0, %c52 : index
    %3 = arith.cmpi slt, %1, %2 : index
    scf.if %3 {
      func.call @ascend_fault(%c0, %c0, %2, %c0, %1, %c0) : (index, index, index, index, index, index) -> ()
    }
    %4 = arith.maxsi %index_bytes, %c0 : index
    %5 = arith.minsi %4, %c281474976710656 : index
    %6 = arith.muli %index_dim0, %c4 : index
    %7 = arith.cmpi slt, %5, %6 : index
    scf.if %7 {
      func.call @ascend_fault(%c0, %c1, %6, %c0, %5, %c0) : (index, index, index, index, index, index) -> ()
    }
    %index_1 = memref.view %index[%c0][%index_dim0] : memref<?xi8> to memref<?xi32>
    %8 = arith.constant 0 : i32
    %9 = vector.broadcast %8 : i32 to vector<16xi32>
    %10 = arith.divui %index_dim0, %c16 : index
    %11 = scf.for %v = %c0 to %10 step %c1 iter_args(%12 = %9) -> (vector<16xi32>) {
      %13 = arith.muli %v, %c16 : index
      %14 = vector.load %index_1[%13] : memref<?xi32>, vector<16xi32>
      %15 = arith.maxui %12, %14 : vector<16xi32>
      scf.yield %15 : vector<16xi32>
    }
    %16 = vector.reduction <maxui>, %11 : vector<16xi32> into i32
    %17 = arith.extui %16 : i32 to i64
    %largest = arith.index_cast %17 : i64 to index
    %18 = arith.cmpi slt, %largest, %c0 : index
    %19 = arith.cmpi sge, %largest, %x_dim0 : index
    %20 = arith.ori %18, %19 : i1
    %21 = arith.muli %10, %c16 : index
    %22 = arith.select %20, %c0, %21 : index
    scf.for %position = %22 to %index_dim0 step %c1 {
      %23 = memref.load %index_1[%position] : memref<?xi32>
      %24 = arith.extui %23 : i32 to i64
      %row = arith.index_cast %24 : i64 to index
      %25 = arith.cmpi slt, %row, %c0 : index
      %26 = arith.cmpi sge, %row, %x_dim0 : index
      %27 = arith.ori %25, %26 : i1
      scf.if %27 {
        func.call @ascend_fault(%c1, %c2, %position, %row, %x_dim0, %c0) : (index, index, index, index, index, index) -> ()
      }
    }
    %28 = arith.maxsi %y_bytes, %c0 : index
    %29 = arith.minsi %28, %c281474976710656 : index
    %30 = arith.muli %index_dim0, %c52 : index
    %31 = arith.cmpi slt, %29, %30 : index
    scf.if %31 {
      func.call @ascend_fault(%c0, %c3, %30, %c0, %29, %c0) : (index, index, index, index, index, index) -> ()
    }
    %blocks, %threads, %key, %workspace_1, %table_rows, %rows = func.call @f_tiling(%x_dim0, %index_dim0) : (index, index) -> (index, index, index, index, index, index)
    %32 = arith.cmpi slt, %table_rows, %c0 : index
    scf.if %32 {
      func.call @ascend_fault(%c2, %c4, %table_rows, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %33 = arith.cmpi slt, %rows, %c0 : index
    scf.if %33 {
      func.call @ascend_fault(%c2, %c5, %rows, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %x_1 = memref.view %x[%c0][%2] : memref<?xi8> to memref<?xi8>
    %index_2 = memref.view %index[%c0][%6] : memref<?xi8> to memref<?xi8>
    %y_1 = memref.view %y[%c0][%30] : memref<?xi8> to memref<?xi8>
    %kernel_workspace = memref.view %workspace[%c0][%c0] : memref<?xi8> to memref<?xi8>
    %34 = arith.index_cast %table_rows : index to i64
    %field = memref.view %tiling[%c0][%c1] : memref<16xi8> to memref<?xi64>
    memref.store %34, %field[%c0] : memref<?xi64>
    %35 = arith.index_cast %rows : index to i64
    %field_1 = memref.view %tiling[%c8][%c1] : memref<16xi8> to memref<?xi64>
    memref.store %35, %field_1[%c0] : memref<?xi64>
    %tiling_1 = memref.view %tiling[%c0][%c16] : memref<16xi8> to memref<?xi8>
    func.call @f_kernel(%x_1, %index_2, %y_1, %kernel_workspace, %tiling_1, %blocks, %threads, %key) : (memref<?xi8>, memref<?xi8>, memref<?xi8>, memref<?xi8>, memref<?xi8>, index, index, index) -> ()
    func.return
  }
  func.func private @f_tiling(%x_dim0: index, %index_dim0: index) -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}, index {ascend.name = "table_rows"}, index {ascend.name = "rows"}) attributes {ascend.tiling_for = "f_kernel", ascend.lowered} {
    %c1 = arith.constant 1 : index
    %c1023 = arith.constant 1023 : index
    %c1024 = arith.constant 1024 : index
    %c47 = arith.constant 47 : index
    %c48 = arith.constant 48 : index
    %c0 = arith.constant 0 : index
    %0 = arith.subi %index_dim0, %c1 : index
    %1 = arith.addi %index_dim0, %c1023 : index
    %2 = arith.divui %1, %c1024 : index
    %3 = arith.addi %2, %c47 : index
    %4 = arith.divui %3, %c48 : index
    %5 = arith.maxsi %4, %c1 : index
    %6 = arith.muli %5, %c48 : index
    %7 = arith.addi %0, %6 : index
    %8 = arith.divui %7, %6 : index
    %9 = arith.maxsi %8, %c1 : index
    %10 = arith.minsi %9, %c1024 : index
    %11 = arith.addi %0, %10 : index
    %12 = arith.divui %11, %10 : index
    %13 = arith.maxsi %12, %c1 : index
    %blocks = arith.minsi %13, %c48 : index
    func.return %blocks, %c0, %c0, %c0, %x_dim0, %index_dim0 : index, index, index, index, index, index
  }
  func.func private @f_kernel(%x: memref<?xi8>, %index: memref<?xi8>, %y: memref<?xi8>, %workspace: memref<?xi8>, %tiling: memref<?xi8>, %blocks: index, %threads: index, %key: index) attributes {ascend.kernel = "vector", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "x", role = "input", type = "f32"}, {name = "index", role = "input", type = "ui32"}, {name = "y", role = "output", type = "f32"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "16"}], tiling = "f_tiling", tiling_data = [{name = "table_rows", type = "ui64"}, {name = "rows", type = "ui64"}], keys = ["0"]}, ascend.lowered} {
    %c0 = arith.constant 0 : index
    %c65535 = arith.constant 65535 : index
    %true = arith.constant true
    %c2 = arith.constant 2 : index
    %c12 = arith.constant 12 : index
    %c2048 = arith.constant 2048 : index
    %c13 = arith.constant 13 : index
    %c14 = arith.constant 14 : index
    %c1 = arith.constant 1 : index
    %0 = arith.cmpi sge, %blocks, %c0 : index
    %1 = arith.cmpi sge, %c65535, %blocks : index
    %2 = arith.andi %0, %1 : i1
    %3 = arith.xori %2, %true : i1
    scf.if %3 {
      func.call @ascend_fault(%c2, %c12, %blocks, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %4 = arith.cmpi sge, %threads, %c0 : index
    %5 = arith.cmpi sge, %c2048, %threads : index
    %6 = arith.andi %4, %5 : i1
    %7 = arith.xori %6, %true : i1
    scf.if %7 {
      func.call @ascend_fault(%c2, %c13, %threads, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %8 = arith.cmpi ne, %key, %c0 : index
    scf.if %8 {
      func.call @ascend_fault(%c2, %c14, %key, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    "scf.parallel"(%c0, %blocks, %c1) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> ({
    ^bb0(%block: index):
      func.call @f_kernel_block(%x, %index, %y, %workspace, %tiling, %block, %blocks, %threads, %key) : (memref<?xi8>, memref<?xi8>, memref<?xi8>, memref<?xi8>, memref<?xi8>, index, index, index, index) -> ()
      scf.reduce
    }) : (index, index, index) -> ()
    func.return
  }
  func.func private @f_kernel_block(%x: memref<?xi8>, %index: memref<?xi8>, %y: memref<?xi8>, %workspace: memref<?xi8>, %tiling: memref<?xi8>, %block: index, %blocks: index, %threads: index, %key: index) attributes {ascend.lowered} {
    %c2 = arith.constant 2 : index
    %c4096 = arith.constant 4096 : index
    %c1024 = arith.constant 1024 : index
    %c_neg281474976710655 = arith.constant -281474976710655 : index
    %c281474976710655 = arith.constant 281474976710655 : index
    %c13 = arith.constant 13 : index
    %c10 = arith.constant 10 : index
    %c32768 = arith.constant 32768 : index
    %c8192 = arith.constant 8192 : index
    %c11 = arith.constant 11 : index
    %c26624 = arith.constant 26624 : index
    %ub = memref.alloca() {alignment = 64 : i64} : memref<73728xi8>
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %c6 = arith.constant 6 : index
    %c1 = arith.constant 1 : index
    %c1099511627776 = arith.constant 1099511627776 : index
    %true = arith.constant true
    %c7 = arith.constant 7 : index
    %c8 = arith.constant 8 : index
    %c281474976710656 = arith.constant 281474976710656 : index
    %c52 = arith.constant 52 : index
    %c4 = arith.constant 4 : index
    %c3 = arith.constant 3 : index
    %c9 = arith.constant 9 : index
    %x_bytes = memref.dim %x, %c0 : memref<?xi8>
    %index_bytes = memref.dim %index, %c0 : memref<?xi8>
    %y_bytes = memref.dim %y, %c0 : memref<?xi8>
    %tiling_bytes = memref.dim %tiling, %c0 : memref<?xi8>
    %0 = arith.cmpi slt, %tiling_bytes, %c16 : index
    scf.if %0 {
      func.call @ascend_fault(%c0, %c6, %tiling_bytes, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %c1_1 = arith.constant 1 : index
    %c1023 = arith.constant 1023 : index
    %c1024_1 = arith.constant 1024 : index
    %c47 = arith.constant 47 : index
    %c48 = arith.constant 48 : index
    %c0_1 = arith.constant 0 : index
    %c511 = arith.constant 511 : index
    %c512 = arith.constant 512 : index
    %c2_1 = arith.constant 2 : index
    %c4_1 = arith.constant 4 : index
    %c16_1 = arith.constant 16 : index
    %c13_1 = arith.constant 13 : index
    %c6656 = arith.constant 6656 : index
    %field = memref.view %tiling[%c0][%c1] : memref<?xi8> to memref<?xi64>
    %1 = memref.load %field[%c0] : memref<?xi64>
    %table_rows = arith.index_cast %1 : i64 to index
    %2 = arith.cmpi sge, %table_rows, %c0 : index
    %3 = arith.cmpi sge, %c1099511627776, %table_rows : index
    %4 = arith.andi %2, %3 : i1
    %5 = arith.xori %4, %true : i1
    scf.if %5 {
      func.call @ascend_fault(%c0, %c7, %table_rows, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %field_1 = memref.view %tiling[%c8][%c1] : memref<?xi8> to memref<?xi64>
    %6 = memref.load %field_1[%c0] : memref<?xi64>
    %rows = arith.index_cast %6 : i64 to index
    %7 = arith.cmpi sge, %rows, %c0 : index
    %8 = arith.cmpi sge, %c1099511627776, %rows : index
    %9 = arith.andi %7, %8 : i1
    %10 = arith.xori %9, %true : i1
    scf.if %10 {
      func.call @ascend_fault(%c0, %c8, %rows, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %11 = arith.maxsi %x_bytes, %c0 : index
    %12 = arith.minsi %11, %c281474976710656 : index
    %13 = arith.muli %table_rows, %c52 : index
    %14 = arith.cmpi slt, %12, %13 : index
    scf.if %14 {
      func.call @ascend_fault(%c0, %c0, %13, %c0, %12, %c0) : (index, index, index, index, index, index) -> ()
    }
    %15 = arith.maxsi %index_bytes, %c0 : index
    %16 = arith.minsi %15, %c281474976710656 : index
    %17 = arith.muli %rows, %c4 : index
    %18 = arith.cmpi slt, %16, %17 : index
    scf.if %18 {
      func.call @ascend_fault(%c0, %c1, %17, %c0, %16, %c0) : (index, index, index, index, index, index) -> ()
    }
    %19 = arith.maxsi %y_bytes, %c0 : index
    %20 = arith.minsi %19, %c281474976710656 : index
    %21 = arith.muli %rows, %c52 : index
    %22 = arith.cmpi slt, %20, %21 : index
    scf.if %22 {
      func.call @ascend_fault(%c0, %c3, %21, %c0, %20, %c0) : (index, index, index, index, index, index) -> ()
    }
    %23 = arith.subi %rows, %c1_1 : index
    %24 = arith.addi %rows, %c1023 : index
    %25 = arith.divui %24, %c1024_1 : index
    %26 = arith.addi %25, %c47 : index
    %27 = arith.divui %26, %c48 : index
    %28 = arith.maxsi %27, %c1_1 : index
    %29 = arith.muli %28, %c48 : index
    %30 = arith.addi %23, %29 : index
    %31 = arith.divui %30, %29 : index
    %32 = arith.maxsi %31, %c1_1 : index
    %33 = arith.minsi %32, %c1024_1 : index
    %34 = arith.addi %23, %33 : index
    %tasks = arith.divui %34, %33 : index
    %35 = arith.muli %table_rows, %c13 : index
    %36 = arith.muli %rows, %c13 : index
    %37, %38 = scf.for %task = %block to %tasks step %blocks iter_args(%index_slot = %c0_1, %rows_slot = %c0_1) -> (index, index) {
      %rows0 = arith.muli %task, %33 : index
      %39 = arith.subi %rows, %rows0 : index
      %40 = arith.minsi %33, %39 : index
      %tile_rows = arith.maxsi %40, %c1_1 : index
      %41 = arith.muli %tile_rows, %c4_1 : index
      %42 = arith.minsi %rows0, %c281474976710656 : index
      %43 = arith.addi %42, %tile_rows : index
      %44 = arith.cmpi slt, %rows, %43 : index
      scf.if %44 {
        %45 = arith.muli %rows0, %c4 : index
        %46 = arith.addi %45, %41 : index
        func.call @ascend_fault(%c0, %c9, %45, %46, %17, %c0) : (index, index, index, index, index, index) -> ()
      }
      %47 = arith.addi %tile_rows, %c7 : index
      %48 = arith.divui %47, %c8 : index
      %49 = arith.muli %48, %c8 : index
      %50 = arith.cmpi sge, %tile_rows, %49 : index
      %51 = arith.addi %42, %c1 : index
      %52 = arith.cmpi sge, %rows, %51 : index
      %53 = arith.ori %50, %52 : i1
      %54 = arith.xori %53, %true : i1
      scf.if %54 {
        %55 = arith.muli %rows0, %c4 : index
        %56 = arith.addi %55, %c4 : index
        func.call @ascend_fault(%c0, %c9, %55, %56, %17, %c0) : (index, index, index, index, index, index) -> ()
      }
      %57 = arith.remui %index_slot, %c2 : index
      %58 = arith.muli %57, %c4096 : index
      %index_ub = memref.view %ub[%58][%c1024] : memref<73728xi8> to memref<?xi32>
      %index_1 = memref.view %index[%c0][%rows] : memref<?xi8> to memref<?xi32>
      %59 = arith.divui %tile_rows, %c16 : index
      scf.for %v = %c0 to %59 step %c1 {
        %60 = arith.muli %v, %c16 : index
        %61 = arith.addi %42, %60 : index
        %62 = vector.load %index_1[%61] : memref<?xi32>, vector<16xi32>
        vector.store %62, %index_ub[%60] : memref<?xi32>, vector<16xi32>
      }
      %63 = arith.remui %tile_rows, %c16 : index
      %64 = arith.cmpi slt, %c0, %63 : index
      scf.if %64 {
        %mask = vector.create_mask %63 : vector<16xi1>
        %65 = arith.muli %59, %c16 : index
        %66 = arith.addi %42, %65 : index
        %67 = arith.constant 0 : i32
        %68 = vector.broadcast %67 : i32 to vector<16xi32>
        %69 = vector.maskedload %index_1[%66], %mask, %68 : memref<?xi32>, vector<16xi1>, vector<16xi32> into vector<16xi32>
        vector.maskedstore %index_ub[%65], %mask, %69 : memref<?xi32>, vector<16xi1>, vector<16xi32>
      }
      %index_ub_1 = memref.view %ub[%58][%c1024] : memref<73728xi8> to memref<?xi32>
      %index_2 = memref.view %index[%c0][%rows] : memref<?xi8> to memref<?xi32>
      %70 = arith.subi %49, %tile_rows : index
      %71 = arith.floordivsi %70, %c16 : index
      scf.for %v_1 = %c0 to %71 step %c1 {
        %72 = memref.load %index_2[%42] : memref<?xi32>
        %73 = vector.broadcast %72 : i32 to vector<16xi32>
        %74 = arith.muli %v_1, %c16 : index
        %75 = arith.addi %tile_rows, %74 : index
        vector.store %73, %index_ub_1[%75] : memref<?xi32>, vector<16xi32>
      }
      %76 = arith.remui %70, %c16 : index
      %77 = arith.cmpi slt, %c0, %76 : index
      scf.if %77 {
        %mask_1 = vector.create_mask %76 : vector<16xi1>
        %78 = memref.load %index_2[%42] : memref<?xi32>
        %79 = vector.broadcast %78 : i32 to vector<16xi32>
        %80 = arith.muli %71, %c16 : index
        %81 = arith.addi %tile_rows, %80 : index
        vector.maskedstore %index_ub_1[%81], %mask_1, %79 : memref<?xi32>, vector<16xi1>, vector<16xi32>
      }
      %82 = arith.addi %tile_rows, %c511 : index
      %83 = arith.divui %82, %c512 : index
      %84 = arith.muli %rows0, %c13_1 : index
      %85 = arith.addi %blocks, %task : index
      %86 = arith.cmpi slt, %85, %tasks : index
      %rows_slot_1 = scf.for %row_piece = %c0_1 to %83 step %c1_1 iter_args(%rows_slot_2 = %rows_slot) -> (index) {
        %87 = arith.muli %row_piece, %c512 : index
        %88 = arith.subi %tile_rows, %87 : index
        %89 = arith.minsi %c512, %88 : index
        %90 = arith.maxsi %89, %c1_1 : index
        %91 = arith.remui %rows_slot_2, %c2 : index
        %92 = arith.muli %91, %c32768 : index
        %93 = arith.addi %92, %c8192 : index
        scf.for %row = %c0_1 to %90 step %c1_1 {
          %94 = arith.addi %87, %row : index
          %index_ub_2 = memref.view %ub[%58][%c1024] : memref<73728xi8> to memref<?xi32>
          %95 = memref.load %index_ub_2[%94] : memref<?xi32>
          %96 = arith.extui %95 : i32 to i64
          %source_row = arith.index_cast %96 : i64 to index
          %97 = arith.muli %row, %c16_1 : index
          %98 = arith.muli %source_row, %c13_1 : index
          %99 = arith.maxsi %98, %c_neg281474976710655 : index
          %100 = arith.minsi %99, %c281474976710655 : index
          %101 = arith.cmpi sge, %100, %c0 : index
          %102 = arith.addi %100, %c13 : index
          %103 = arith.cmpi sge, %35, %102 : index
          %104 = arith.andi %101, %103 : i1
          %105 = arith.xori %104, %true : i1
          scf.if %105 {
            %106 = arith.muli %source_row, %c52 : index
            %107 = arith.addi %106, %c52 : index
            func.call @ascend_fault(%c0, %c10, %106, %107, %13, %c0) : (index, index, index, index, index, index) -> ()
          }
          %108 = arith.addi %100, %c1 : index
          %109 = arith.cmpi sge, %35, %108 : index
          %110 = arith.andi %101, %109 : i1
          %111 = arith.xori %110, %true : i1
          scf.if %111 {
            %112 = arith.muli %source_row, %c52 : index
            %113 = arith.addi %112, %c4 : index
            func.call @ascend_fault(%c0, %c10, %112, %113, %13, %c0) : (index, index, index, index, index, index) -> ()
          }
          %rows_ub = memref.view %ub[%93][%c8192] : memref<73728xi8> to memref<?xi32>
          %x_1 = memref.view %x[%c0][%35] : memref<?xi8> to memref<?xi32>
          %114 = vector.load %x_1[%100] : memref<?xi32>, vector<13xi32>
          vector.store %114, %rows_ub[%97] : memref<?xi32>, vector<13xi32>
          %rows_ub_1 = memref.view %ub[%93][%c8192] : memref<73728xi8> to memref<?xi32>
          %x_2 = memref.view %x[%c0][%35] : memref<?xi8> to memref<?xi32>
          %115 = memref.load %x_2[%100] : memref<?xi32>
          %116 = vector.broadcast %115 : i32 to vector<3xi32>
          %117 = arith.addi %97, %c13 : index
          vector.store %116, %rows_ub_1[%117] : memref<?xi32>, vector<3xi32>
        }
        %118 = arith.muli %row_piece, %c6656 : index
        %119 = arith.addi %84, %118 : index
        %120 = arith.addi %row_piece, %c1 : index
        %121 = arith.cmpi sge, %120, %83 : index
        %122 = arith.andi %121, %86 : i1
        scf.if %122 {
          %123 = arith.cmpi slt, %120, %83 : index
          %124 = arith.select %86, %85, %block : index
          %125 = arith.select %123, %task, %124 : index
          %126 = arith.muli %125, %33 : index
          %127 = arith.subi %rows, %126 : index
          %128 = arith.minsi %33, %127 : index
          %129 = arith.maxsi %128, %c1 : index
          %130 = arith.muli %129, %c4 : index
          %131 = arith.muli %126, %c4 : index
          func.call @ascend_will_read(%index, %131, %130) : (memref<?xi8>, index, index) -> ()
        }
        %132 = arith.minsi %119, %c281474976710655 : index
        %133 = arith.muli %90, %c13 : index
        %134 = arith.addi %132, %133 : index
        %135 = arith.cmpi slt, %36, %134 : index
        scf.if %135 {
          %136 = arith.muli %rows0, %c52 : index
          %137 = arith.muli %row_piece, %c26624 : index
          %138 = arith.addi %136, %137 : index
          %139 = arith.muli %90, %c52 : index
          %140 = arith.addi %138, %139 : index
          func.call @ascend_fault(%c0, %c11, %138, %140, %21, %c0) : (index, index, index, index, index, index) -> ()
        }
        %y_1 = memref.view %y[%c0][%36] : memref<?xi8> to memref<?xi32>
        %rows_ub_2 = memref.view %ub[%93][%c8192] : memref<73728xi8> to memref<?xi32>
        scf.for %i = %c0 to %90 step %c1 {
          %141 = arith.muli %i, %c16 : index
          %142 = vector.load %rows_ub_2[%141] : memref<?xi32>, vector<13xi32>
          %143 = arith.muli %i, %c13 : index
          %144 = arith.addi %132, %143 : index
          vector.store %142, %y_1[%144] : memref<?xi32>, vector<13xi32>
        }
        %145 = arith.addi %rows_slot_2, %c1_1 : index
        %146 = arith.remui %145, %c2_1 : index
        scf.yield %146 : index
      }
      %147 = arith.addi %index_slot, %c1_1 : index
      %148 = arith.remui %147, %c2_1 : index
      scf.yield %148, %rows_slot_1 : index, index
    }
    func.return
  }
  func.func private @ascend_will_read(%buffer: memref<?xi8>, %start: index, %bytes: index) attributes {ascend.lowered} {
    func.return
  }
  func.func private @ascend_fault(index, index, index, index, index, index) -> () attributes {ascend.sites = [["a view of {} bytes from byte {} does not lie in the {} of x", "0"], ["a view of {} bytes from byte {} does not lie in the {} of index", "0"], ["index[{}] is {u}, but the table has {} rows", "0"], ["a view of {} bytes from byte {} does not lie in the {} of y", "0"], ["tiling field 'table_rows' is ui64 and cannot hold {}", "0"], ["tiling field 'rows' is ui64 and cannot hold {}", "0"], ["tiling has {} bytes, but its type needs 16", "0"], ["tiling field 'table_rows' is {u}, which is outside 0 to 2^40", "0"], ["tiling field 'rows' is {u}, which is outside 0 to 2^40", "0"], ["data_copy_pad reads bytes {} to {} of index, which has {}", "0"], ["data_copy_pad reads bytes {} to {} of x, which has {}", "0"], ["data_copy_pad writes bytes {} to {} of y, which has {}", "0"], ["@f_kernel cannot run {} blocks; the limit is 65535", "0"], ["@f_kernel cannot run {} threads in a block; the limit is 2048", "0"], ["@f_kernel has no tiling key {}; its keys are 0", "0"]], ascend.places = [["<string>", "2", "8", "  %y = ascend\\x2egather %x, %index  : (tensor<?x13xf32>, tensor<?xui32>) -> tensor<?x13xf32>"]]}
}
