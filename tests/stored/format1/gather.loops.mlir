builtin.module attributes {ascend.chip = "950PR_9589", ascend.cores = 2 : i64, ascend.format = 1 : i64} {
  func.func @f(%x: memref<?xi8> {ascend.name = "x"}, %index: memref<?xi8> {ascend.name = "index"}, %y: memref<?xi8> {ascend.name = "y"}, %workspace: memref<?xi8> {ascend.name = "workspace"}, %x_dim0: index {ascend.name = "x_dim0"}, %index_dim0: index {ascend.name = "index_dim0"}) attributes {ascend.signature = {inputs = [{name = "x", type = "f32", shape = ["s0", "13"]}, {name = "index", type = "ui32", shape = ["s1"], below = "s0"}], results = [{name = "y", type = "f32", shape = ["s1", "13"]}], requires = [{that = "-1 * negative(-1 * s1 + 134215680) + 1", else = "a SIMT gather of {} rows is over the limit of 65535 blocks of 2048 threads, 134215680 rows", values = ["s1"], at = ["<string>", "2", "8", "%y = ascend.gather %x, %index  : (tensor<?x13xf32>, tensor<?xui32>) -> tensor<?x13xf32>"]}], workspace = "0", kernels = ["f_kernel"]}, ascend.lowered} {
    %c0 = arith.constant 0 : index
    %c281474976710656 = arith.constant 281474976710656 : index
    %c52 = arith.constant 52 : index
    %c4 = arith.constant 4 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c4294967295 = arith.constant 4294967295 : index
    %true = arith.constant true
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
    %blocks, %threads, %key, %workspace_1, %in_width, %index_total_length = func.call @f_tiling(%x_dim0, %index_dim0) : (index, index) -> (index, index, index, index, index, index)
    %32 = arith.cmpi sge, %in_width, %c0 : index
    %33 = arith.cmpi sge, %c4294967295, %in_width : index
    %34 = arith.andi %32, %33 : i1
    %35 = arith.xori %34, %true : i1
    scf.if %35 {
      func.call @ascend_fault(%c2, %c4, %in_width, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %36 = arith.cmpi sge, %index_total_length, %c0 : index
    %37 = arith.cmpi sge, %c4294967295, %index_total_length : index
    %38 = arith.andi %36, %37 : i1
    %39 = arith.xori %38, %true : i1
    scf.if %39 {
      func.call @ascend_fault(%c2, %c5, %index_total_length, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %x_1 = memref.view %x[%c0][%2] : memref<?xi8> to memref<?xi8>
    %index_2 = memref.view %index[%c0][%6] : memref<?xi8> to memref<?xi8>
    %y_1 = memref.view %y[%c0][%30] : memref<?xi8> to memref<?xi8>
    func.call @f_kernel(%x_1, %index_2, %y_1, %in_width, %index_total_length, %blocks, %threads, %key) : (memref<?xi8>, memref<?xi8>, memref<?xi8>, index, index, index, index, index) -> ()
    func.return
  }
  func.func private @f_tiling(%x_dim0: index, %index_dim0: index) -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}, index {ascend.name = "in_width"}, index {ascend.name = "index_total_length"}) attributes {ascend.tiling_for = "f_kernel", ascend.lowered} {
    %c2048 = arith.constant 2048 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c2047 = arith.constant 2047 : index
    %c0 = arith.constant 0 : index
    %c13 = arith.constant 13 : index
    %0 = arith.addi %index_dim0, %c3 : index
    %1 = arith.divui %0, %c4 : index
    %2 = arith.cmpi slt, %c2048, %1 : index
    %3 = arith.addi %index_dim0, %c2047 : index
    %4 = arith.divui %3, %c2048 : index
    %blocks = arith.select %2, %4, %c4 : index
    %threads = arith.minsi %1, %c2048 : index
    func.return %blocks, %threads, %c0, %c0, %c13, %index_dim0 : index, index, index, index, index, index
  }
  func.func private @f_kernel(%x: memref<?xi8>, %index: memref<?xi8>, %y: memref<?xi8>, %in_width: index, %index_total_length: index, %blocks: index, %threads: index, %key: index) attributes {ascend.kernel = "simt", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "x", role = "input", type = "f32"}, {name = "index", role = "input", type = "ui32"}, {name = "y", role = "output", type = "f32"}, {name = "in_width", role = "scalar", type = "ui32"}, {name = "index_total_length", role = "scalar", type = "ui32"}], tiling = "f_tiling", tiling_data = [{name = "in_width", type = "ui32"}, {name = "index_total_length", type = "ui32"}], keys = ["0"]}, ascend.lowered} {
    %c0 = arith.constant 0 : index
    %c65535 = arith.constant 65535 : index
    %true = arith.constant true
    %c2 = arith.constant 2 : index
    %c9 = arith.constant 9 : index
    %c2048 = arith.constant 2048 : index
    %c10 = arith.constant 10 : index
    %c1099511627776 = arith.constant 1099511627776 : index
    %c11 = arith.constant 11 : index
    %c12 = arith.constant 12 : index
    %c13 = arith.constant 13 : index
    %c1 = arith.constant 1 : index
    %0 = arith.cmpi sge, %blocks, %c0 : index
    %1 = arith.cmpi sge, %c65535, %blocks : index
    %2 = arith.andi %0, %1 : i1
    %3 = arith.xori %2, %true : i1
    scf.if %3 {
      func.call @ascend_fault(%c2, %c9, %blocks, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %4 = arith.cmpi sge, %threads, %c0 : index
    %5 = arith.cmpi sge, %c2048, %threads : index
    %6 = arith.andi %4, %5 : i1
    %7 = arith.xori %6, %true : i1
    scf.if %7 {
      func.call @ascend_fault(%c2, %c10, %threads, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %8 = arith.cmpi sge, %in_width, %c0 : index
    %9 = arith.cmpi sge, %c1099511627776, %in_width : index
    %10 = arith.andi %8, %9 : i1
    %11 = arith.xori %10, %true : i1
    scf.if %11 {
      func.call @ascend_fault(%c2, %c11, %in_width, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %12 = arith.cmpi sge, %index_total_length, %c0 : index
    %13 = arith.cmpi sge, %c1099511627776, %index_total_length : index
    %14 = arith.andi %12, %13 : i1
    %15 = arith.xori %14, %true : i1
    scf.if %15 {
      func.call @ascend_fault(%c2, %c12, %index_total_length, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %16 = arith.cmpi ne, %key, %c0 : index
    scf.if %16 {
      func.call @ascend_fault(%c2, %c13, %key, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    "scf.parallel"(%c0, %blocks, %c1) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> ({
    ^bb0(%block: index):
      func.call @f_kernel_block(%x, %index, %y, %in_width, %index_total_length, %block, %blocks, %threads, %key) : (memref<?xi8>, memref<?xi8>, memref<?xi8>, index, index, index, index, index, index) -> ()
      scf.reduce
    }) : (index, index, index) -> ()
    func.return
  }
  func.func private @f_kernel_block(%x: memref<?xi8>, %index: memref<?xi8>, %y: memref<?xi8>, %in_width: index, %index_total_length: index, %block: index, %blocks: index, %threads: index, %key: index) attributes {ascend.lowered} {
    %c0 = arith.constant 0 : index
    %c2048 = arith.constant 2048 : index
    %c281474976710656 = arith.constant 281474976710656 : index
    %c4 = arith.constant 4 : index
    %c1 = arith.constant 1 : index
    %c6 = arith.constant 6 : index
    %c64 = arith.constant 64 : index
    %c52 = arith.constant 52 : index
    %c_neg281474976710655 = arith.constant -281474976710655 : index
    %c281474976710655 = arith.constant 281474976710655 : index
    %c13 = arith.constant 13 : index
    %true = arith.constant true
    %c7 = arith.constant 7 : index
    %c8 = arith.constant 8 : index
    %x_bytes = memref.dim %x, %c0 : memref<?xi8>
    %index_bytes = memref.dim %index, %c0 : memref<?xi8>
    %y_bytes = memref.dim %y, %c0 : memref<?xi8>
    %0 = arith.constant 0 : index
    %1 = arith.constant 1 : index
    %2 = arith.minsi %threads, %c2048 : index
    %threads_1 = arith.minsi %threads, %c2048 : index
    scf.for %thread = %0 to %2 step %1 {
      %c13_1 = arith.constant 13 : index
      %3 = arith.muli %block, %threads_1 : index
      %row = arith.addi %3, %thread : index
      %has_row = arith.cmpi slt, %row, %index_total_length : index
      %4 = arith.addi %thread, %c64 : index
      %5 = arith.cmpi slt, %4, %2 : index
      scf.if %5 {
        %6 = arith.select %5, %4, %c0 : index
        %7 = arith.addi %3, %6 : index
        %8 = arith.cmpi slt, %7, %index_total_length : index
        scf.if %8 {
          %9 = arith.maxsi %index_bytes, %c0 : index
          %10 = arith.minsi %9, %c281474976710656 : index
          %11 = arith.divui %10, %c4 : index
          %12 = arith.cmpi slt, %7, %11 : index
          scf.if %12 {
            %index_1 = memref.view %index[%c0][%11] : memref<?xi8> to memref<?xi32>
            %13 = memref.load %index_1[%7] : memref<?xi32>
            %14 = arith.extui %13 : i32 to i64
            %next_row = arith.index_cast %14 : i64 to index
            %15 = arith.muli %next_row, %c52 : index
            func.call @ascend_will_read(%x, %15, %c52) : (memref<?xi8>, index, index) -> ()
          }
        }
      }
      scf.if %has_row {
        %16 = arith.maxsi %index_bytes, %c0 : index
        %17 = arith.minsi %16, %c281474976710656 : index
        %18 = arith.divui %17, %c4 : index
        %19 = arith.addi %row, %c1 : index
        %20 = arith.cmpi slt, %18, %19 : index
        scf.if %20 {
          %21 = arith.muli %3, %c4 : index
          %22 = arith.muli %thread, %c4 : index
          %23 = arith.addi %21, %22 : index
          %24 = arith.addi %23, %c4 : index
          func.call @ascend_fault(%c0, %c6, %23, %24, %17, %c0) : (index, index, index, index, index, index) -> ()
        }
        %index_2 = memref.view %index[%c0][%18] : memref<?xi8> to memref<?xi32>
        %25 = memref.load %index_2[%row] : memref<?xi32>
        %26 = arith.extui %25 : i32 to i64
        %source_row = arith.index_cast %26 : i64 to index
        %27 = arith.muli %3, %c13_1 : index
        %28 = arith.muli %thread, %c13_1 : index
        %29 = arith.addi %27, %28 : index
        %30 = arith.muli %source_row, %c13_1 : index
        %31 = arith.maxsi %30, %c_neg281474976710655 : index
        %32 = arith.minsi %31, %c281474976710655 : index
        %33 = arith.cmpi sge, %32, %c0 : index
        %34 = arith.maxsi %x_bytes, %c0 : index
        %35 = arith.minsi %34, %c281474976710656 : index
        %36 = arith.divui %35, %c4 : index
        %37 = arith.addi %32, %c13 : index
        %38 = arith.cmpi sge, %36, %37 : index
        %39 = arith.andi %33, %38 : i1
        %40 = arith.xori %39, %true : i1
        scf.if %40 {
          %41 = arith.muli %source_row, %c52 : index
          %42 = arith.addi %41, %c52 : index
          func.call @ascend_fault(%c0, %c7, %41, %42, %35, %c0) : (index, index, index, index, index, index) -> ()
        }
        %43 = arith.maxsi %y_bytes, %c0 : index
        %44 = arith.minsi %43, %c281474976710656 : index
        %45 = arith.divui %44, %c4 : index
        %46 = arith.addi %29, %c13 : index
        %47 = arith.cmpi slt, %45, %46 : index
        scf.if %47 {
          %48 = arith.muli %3, %c52 : index
          %49 = arith.muli %thread, %c52 : index
          %50 = arith.addi %48, %49 : index
          %51 = arith.addi %50, %c52 : index
          func.call @ascend_fault(%c0, %c8, %50, %51, %44, %c0) : (index, index, index, index, index, index) -> ()
        }
        %y_1 = memref.view %y[%c0][%45] : memref<?xi8> to memref<?xi32>
        %x_1 = memref.view %x[%c0][%36] : memref<?xi8> to memref<?xi32>
        %52 = vector.load %x_1[%32] : memref<?xi32>, vector<13xi32>
        vector.store %52, %y_1[%29] : memref<?xi32>, vector<13xi32>
      }
    }
    func.return
  }
  func.func private @ascend_will_read(%buffer: memref<?xi8>, %start: index, %bytes: index) attributes {ascend.lowered} {
    func.return
  }
  func.func private @ascend_fault(index, index, index, index, index, index) -> () attributes {ascend.sites = [["a view of {} bytes from byte {} does not lie in the {} of x", "0"], ["a view of {} bytes from byte {} does not lie in the {} of index", "0"], ["index[{}] is {u}, but the table has {} rows", "0"], ["a view of {} bytes from byte {} does not lie in the {} of y", "0"], ["tiling field 'in_width' is ui32 and cannot hold {}", "0"], ["tiling field 'index_total_length' is ui32 and cannot hold {}", "0"], ["get_value reads bytes {} to {} of index, which has {}", "0"], ["thread_copy reads bytes {} to {} of x, which has {}", "0"], ["thread_copy writes bytes {} to {} of y, which has {}", "0"], ["@f_kernel cannot run {} blocks; the limit is 65535", "0"], ["@f_kernel cannot run {} threads in a block; the limit is 2048", "0"], ["@f_kernel cannot take in_width = {}; the limit is 1099511627776", "0"], ["@f_kernel cannot take index_total_length = {}; the limit is 1099511627776", "0"], ["@f_kernel has no tiling key {}; its keys are 0", "0"]], ascend.places = [["<string>", "2", "8", "  %y = ascend\\x2egather %x, %index  : (tensor<?x13xf32>, tensor<?xui32>) -> tensor<?x13xf32>"]]}
}
