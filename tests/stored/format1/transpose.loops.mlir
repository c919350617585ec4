builtin.module attributes {ascend.chip = "910B1", ascend.cores = 2 : i64, ascend.format = 1 : i64} {
  func.func @f(%x: memref<?xi8> {ascend.name = "x"}, %y: memref<?xi8> {ascend.name = "y"}, %workspace: memref<?xi8> {ascend.name = "workspace"}) attributes {ascend.signature = {inputs = [{name = "x", type = "f16", shape = ["1", "3", "19", "17"], layout = "NZ, 16x16"}], results = [{name = "y", type = "f16", shape = ["1", "19", "3", "17"], layout = "NZ, 16x16"}], workspace = "0", kernels = ["f_confusion_transpose", "f_zero_padding"]}, ascend.lowered} {
    %tiling = memref.alloca() {alignment = 64 : i64} : memref<0xi8>
    %tiling_1 = memref.alloca() {alignment = 64 : i64} : memref<0xi8>
    %c0 = arith.constant 0 : index
    %c6144 = arith.constant 6144 : index
    %c19456 = arith.constant 19456 : index
    %c1 = arith.constant 1 : index
    %x_bytes = memref.dim %x, %c0 : memref<?xi8>
    %0 = arith.cmpi slt, %x_bytes, %c6144 : index
    scf.if %0 {
      func.call @ascend_fault(%c0, %c0, %x_bytes, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %y_bytes = memref.dim %y, %c0 : memref<?xi8>
    %1 = arith.cmpi slt, %y_bytes, %c19456 : index
    scf.if %1 {
      func.call @ascend_fault(%c0, %c1, %y_bytes, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %blocks, %threads, %key, %workspace_1 = func.call @f_confusion_transpose_tiling() : () -> (index, index, index, index)
    %kernel_workspace = memref.view %workspace[%c0][%c0] : memref<?xi8> to memref<?xi8>
    %tiling_2 = memref.view %tiling_1[%c0][%c0] : memref<0xi8> to memref<?xi8>
    func.call @f_confusion_transpose(%x, %y, %kernel_workspace, %tiling_2, %blocks, %threads, %key) : (memref<?xi8>, memref<?xi8>, memref<?xi8>, memref<?xi8>, index, index, index) -> ()
    %blocks_1, %threads_1, %key_1, %workspace_2 = func.call @f_zero_padding_tiling() : () -> (index, index, index, index)
    %kernel_workspace_1 = memref.view %workspace[%c0][%c0] : memref<?xi8> to memref<?xi8>
    %tiling_3 = memref.view %tiling[%c0][%c0] : memref<0xi8> to memref<?xi8>
    func.call @f_zero_padding(%y, %kernel_workspace_1, %tiling_3, %blocks_1, %threads_1, %key_1) : (memref<?xi8>, memref<?xi8>, memref<?xi8>, index, index, index) -> ()
    func.return
  }
  func.func private @f_confusion_transpose_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_confusion_transpose", ascend.lowered} {
    %c2 = arith.constant 2 : index
    %c0 = arith.constant 0 : index
    func.return %c2, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_confusion_transpose(%x: memref<?xi8>, %y: memref<?xi8>, %workspace: memref<?xi8>, %tiling: memref<?xi8>, %blocks: index, %threads: index, %key: index) attributes {ascend.kernel = "vector", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "x", role = "input", type = "f16", layout = "NZ, 16x16", bytes = "6144"}, {name = "y", role = "output", type = "f16", layout = "NZ, 16x16", bytes = "19456"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_confusion_transpose_tiling", tiling_data = [], keys = ["0"]}, ascend.lowered} {
    %c0 = arith.constant 0 : index
    %c65535 = arith.constant 65535 : index
    %true = arith.constant true
    %c2 = arith.constant 2 : index
    %c6 = arith.constant 6 : index
    %c2048 = arith.constant 2048 : index
    %c7 = arith.constant 7 : index
    %c8 = arith.constant 8 : index
    %c1 = arith.constant 1 : index
    %0 = arith.cmpi sge, %blocks, %c0 : index
    %1 = arith.cmpi sge, %c65535, %blocks : index
    %2 = arith.andi %0, %1 : i1
    %3 = arith.xori %2, %true : i1
    scf.if %3 {
      func.call @ascend_fault(%c2, %c6, %blocks, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %4 = arith.cmpi sge, %threads, %c0 : index
    %5 = arith.cmpi sge, %c2048, %threads : index
    %6 = arith.andi %4, %5 : i1
    %7 = arith.xori %6, %true : i1
    scf.if %7 {
      func.call @ascend_fault(%c2, %c7, %threads, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %8 = arith.cmpi ne, %key, %c0 : index
    scf.if %8 {
      func.call @ascend_fault(%c2, %c8, %key, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    "scf.parallel"(%c0, %blocks, %c1) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> ({
    ^bb0(%block: index):
      func.call @f_confusion_transpose_block(%x, %y, %workspace, %tiling, %block, %blocks, %threads, %key) : (memref<?xi8>, memref<?xi8>, memref<?xi8>, memref<?xi8>, index, index, index, index) -> ()
      scf.reduce
    }) : (index, index, index) -> ()
    func.return
  }
  func.func private @f_confusion_transpose_block(%x: memref<?xi8>, %y: memref<?xi8>, %workspace: memref<?xi8>, %tiling: memref<?xi8>, %block: index, %blocks: index, %threads: index, %key: index) attributes {ascend.lowered} {
    %c16384 = arith.constant 16384 : index
    %c8192 = arith.constant 8192 : index
    %c3072 = arith.constant 3072 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %c512 = arith.constant 512 : index
    %c257 = arith.constant 257 : index
    %c10192 = arith.constant 10192 : index
    %c4 = arith.constant 4 : index
    %c928 = arith.constant 928 : index
    %c1024 = arith.constant 1024 : index
    %c9728 = arith.constant 9728 : index
    %c9951 = arith.constant 9951 : index
    %c5 = arith.constant 5 : index
    %c446 = arith.constant 446 : index
    %c256 = arith.constant 256 : index
    %ub = memref.alloca() {alignment = 64 : i64} : memref<32768xi8>
    %c0 = arith.constant 0 : index
    %c6144 = arith.constant 6144 : index
    %c2 = arith.constant 2 : index
    %c19456 = arith.constant 19456 : index
    %c3 = arith.constant 3 : index
    %x_bytes = memref.dim %x, %c0 : memref<?xi8>
    %0 = arith.cmpi slt, %x_bytes, %c6144 : index
    scf.if %0 {
      func.call @ascend_fault(%c0, %c2, %x_bytes, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %y_bytes = memref.dim %y, %c0 : memref<?xi8>
    %1 = arith.cmpi slt, %y_bytes, %c19456 : index
    scf.if %1 {
      func.call @ascend_fault(%c0, %c3, %y_bytes, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %c2_1 = arith.constant 2 : index
    %c16_1 = arith.constant 16 : index
    %c19 = arith.constant 19 : index
    %c0_1 = arith.constant 0 : index
    %c3_1 = arith.constant 3 : index
    %c1_1 = arith.constant 1 : index
    %c256_1 = arith.constant 256 : index
    %c1024_1 = arith.constant 1024 : index
    %c512_1 = arith.constant 512 : index
    %c8192_1 = arith.constant 8192 : index
    %2 = scf.for %task = %block to %c2_1 step %blocks iter_args(%ub_slot = %c0_1) -> (index) {
      %s0 = arith.muli %task, %c16_1 : index
      %3 = arith.subi %c19, %s0 : index
      %tile_s = arith.minsi %c16_1, %3 : index
      %4 = arith.muli %task, %c256_1 : index
      %5 = arith.remui %ub_slot, %c2 : index
      %6 = arith.muli %5, %c16384 : index
      scf.for %head = %c0_1 to %c3_1 step %c1_1 {
        %7 = arith.muli %head, %c16_1 : index
        %8 = arith.muli %head, %c1024_1 : index
        %9 = arith.addi %4, %8 : index
        %heads_ub = memref.view %ub[%6][%c8192] : memref<32768xi8> to memref<?xi16>
        %x_1 = memref.view %x[%c0][%c3072] : memref<?xi8> to memref<?xi16>
        scf.for %i = %c0 to %tile_s step %c1 {
          %10 = arith.muli %i, %c16 : index
          %11 = arith.addi %9, %10 : index
          %12 = vector.load %x_1[%11] : memref<?xi16>, vector<16xi16>
          %13 = arith.muli %i, %c512 : index
          %14 = arith.addi %7, %13 : index
          vector.store %12, %heads_ub[%14] : memref<?xi16>, vector<16xi16>
        }
        %15 = arith.addi %7, %c256_1 : index
        %16 = arith.addi %9, %c512_1 : index
        %heads_ub_1 = memref.view %ub[%6][%c8192] : memref<32768xi8> to memref<?xi16>
        %x_2 = memref.view %x[%c0][%c3072] : memref<?xi8> to memref<?xi16>
        scf.for %i_1 = %c0 to %tile_s step %c1 {
          %17 = arith.muli %i_1, %c16 : index
          %18 = arith.addi %16, %17 : index
          %19 = vector.load %x_2[%18] : memref<?xi16>, vector<1xi16>
          %20 = arith.muli %i_1, %c512 : index
          %21 = arith.addi %15, %20 : index
          vector.store %19, %heads_ub_1[%21] : memref<?xi16>, vector<1xi16>
        }
        %heads_ub_2 = memref.view %ub[%6][%c8192] : memref<32768xi8> to memref<?xi16>
        %x_3 = memref.view %x[%c0][%c3072] : memref<?xi8> to memref<?xi16>
        %22 = arith.addi %7, %c257 : index
        scf.for %i_2 = %c0 to %tile_s step %c1 {
          %23 = arith.muli %i_2, %c16 : index
          %24 = arith.addi %16, %23 : index
          %25 = memref.load %x_3[%24] : memref<?xi16>
          %26 = vector.broadcast %25 : i16 to vector<15xi16>
          %27 = arith.muli %i_2, %c512 : index
          %28 = arith.addi %22, %27 : index
          vector.store %26, %heads_ub_2[%28] : memref<?xi16>, vector<15xi16>
        }
      }
      %29 = arith.muli %task, %c8192_1 : index
      %30 = arith.muli %tile_s, %c512 : index
      %31 = arith.addi %29, %30 : index
      %32 = arith.cmpi slt, %c10192, %31 : index
      scf.if %32 {
        %33 = arith.muli %task, %c16384 : index
        %34 = arith.subi %33, %c928 : index
        %35 = arith.muli %tile_s, %c1024 : index
        %36 = arith.addi %34, %35 : index
        func.call @ascend_fault(%c0, %c4, %33, %36, %c19456, %c0) : (index, index, index, index, index, index) -> ()
      }
      %y_1 = memref.view %y[%c0][%c9728] : memref<?xi8> to memref<?xi16>
      %heads_ub_3 = memref.view %ub[%6][%c8192] : memref<32768xi8> to memref<?xi16>
      scf.for %i_3 = %c0 to %tile_s step %c1 {
        %37 = arith.muli %i_3, %c512 : index
        %38 = vector.load %heads_ub_3[%37] : memref<?xi16>, vector<48xi16>
        %39 = arith.addi %29, %37 : index
        vector.store %38, %y_1[%39] : memref<?xi16>, vector<48xi16>
      }
      %40 = arith.addi %29, %c256_1 : index
      %41 = arith.cmpi slt, %c9951, %31 : index
      scf.if %41 {
        %42 = arith.muli %task, %c16384 : index
        %43 = arith.addi %42, %c512 : index
        %44 = arith.subi %42, %c446 : index
        %45 = arith.muli %tile_s, %c1024 : index
        %46 = arith.addi %44, %45 : index
        func.call @ascend_fault(%c0, %c5, %43, %46, %c19456, %c0) : (index, index, index, index, index, index) -> ()
      }
      %y_2 = memref.view %y[%c0][%c9728] : memref<?xi8> to memref<?xi16>
      %heads_ub_4 = memref.view %ub[%6][%c8192] : memref<32768xi8> to memref<?xi16>
      scf.for %i_4 = %c0 to %c3 step %c1 {
        %47 = arith.muli %i_4, %c16 : index
        %48 = arith.addi %47, %c256 : index
        %49 = arith.addi %40, %47 : index
        scf.for %i_5 = %c0 to %tile_s step %c1 {
          %50 = arith.muli %i_5, %c512 : index
          %51 = arith.addi %48, %50 : index
          %52 = vector.load %heads_ub_4[%51] : memref<?xi16>, vector<1xi16>
          %53 = arith.addi %49, %50 : index
          vector.store %52, %y_2[%53] : memref<?xi16>, vector<1xi16>
        }
      }
      %54 = arith.addi %ub_slot, %c1_1 : index
      %55 = arith.remui %54, %c2_1 : index
      scf.yield %55 : index
    }
    func.return
  }
  func.func private @f_zero_padding_tiling() -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}) attributes {ascend.tiling_for = "f_zero_padding", ascend.lowered} {
    %c4 = arith.constant 4 : index
    %c0 = arith.constant 0 : index
    func.return %c4, %c0, %c0, %c0 : index, index, index, index
  }
  func.func private @f_zero_padding(%y: memref<?xi8>, %workspace: memref<?xi8>, %tiling: memref<?xi8>, %blocks: index, %threads: index, %key: index) attributes {ascend.kernel = "vector", ascend.disjoint_writes, ascend.contract = {arguments = [{name = "y", role = "output", type = "f16", layout = "NZ, 16x16", bytes = "19456"}, {name = "workspace", role = "workspace", bytes = "0"}, {name = "tiling", role = "tiling", bytes = "0"}], tiling = "f_zero_padding_tiling", tiling_data = [], keys = ["0"]}, ascend.lowered} {
    %c0 = arith.constant 0 : index
    %c65535 = arith.constant 65535 : index
    %true = arith.constant true
    %c2 = arith.constant 2 : index
    %c9 = arith.constant 9 : index
    %c2048 = arith.constant 2048 : index
    %c10 = arith.constant 10 : index
    %c11 = arith.constant 11 : index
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
    %8 = arith.cmpi ne, %key, %c0 : index
    scf.if %8 {
      func.call @ascend_fault(%c2, %c11, %key, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    "scf.parallel"(%c0, %blocks, %c1) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> ({
    ^bb0(%block: index):
      func.call @f_zero_padding_block(%y, %workspace, %tiling, %block, %blocks, %threads, %key) : (memref<?xi8>, memref<?xi8>, memref<?xi8>, index, index, index, index) -> ()
      scf.reduce
    }) : (index, index, index) -> ()
    func.return
  }
  func.func private @f_zero_padding_block(%y: memref<?xi8>, %workspace: memref<?xi8>, %tiling: memref<?xi8>, %block: index, %blocks: index, %threads: index, %key: index) attributes {ascend.lowered} {
    %c4096 = arith.constant 4096 : index
    %c128 = arith.constant 128 : index
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %c512 = arith.constant 512 : index
    %c6 = arith.constant 6 : index
    %c64 = arith.constant 64 : index
    %c48 = arith.constant 48 : index
    %c304 = arith.constant 304 : index
    %c2 = arith.constant 2 : index
    %c16 = arith.constant 16 : index
    %c768 = arith.constant 768 : index
    %c256 = arith.constant 256 : index
    %c240 = arith.constant 240 : index
    %c257 = arith.constant 257 : index
    %ub = memref.alloca() {alignment = 64 : i64} : memref<8192xi8>
    %c0 = arith.constant 0 : index
    %c19456 = arith.constant 19456 : index
    %c3 = arith.constant 3 : index
    %y_bytes = memref.dim %y, %c0 : memref<?xi8>
    %0 = arith.cmpi slt, %y_bytes, %c19456 : index
    scf.if %0 {
      func.call @ascend_fault(%c0, %c3, %y_bytes, %c0, %c0, %c0) : (index, index, index, index, index, index) -> ()
    }
    %c19 = arith.constant 19 : index
    %c1024 = arith.constant 1024 : index
    %zeros = memref.view %ub[%c0][%c4096] : memref<8192xi8> to memref<?xi16>
    scf.for %v = %c0 to %c128 step %c1 {
      %1 = arith.constant 0 : i16
      %2 = vector.broadcast %1 : i16 to vector<32xi16>
      %3 = arith.muli %v, %c32 : index
      vector.store %2, %zeros[%3] : memref<?xi16>, vector<32xi16>
    }
    scf.for %task = %block to %c19 step %blocks {
      %4 = arith.muli %task, %c1024 : index
      %matrix = memref.view %y[%4][%c512] : memref<?xi8> to memref<?xi16>
      %zeros_1 = memref.view %ub[%c0][%c4096] : memref<8192xi8> to memref<?xi16>
      scf.for %i = %c0 to %c6 step %c1 {
        %5 = arith.muli %i, %c128 : index
        %6 = vector.load %zeros_1[%5] : memref<?xi16>, vector<32xi16>
        %7 = arith.addi %5, %c64 : index
        %8 = vector.load %zeros_1[%7] : memref<?xi16>, vector<32xi16>
        %9 = vector.shuffle %6, %8 [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47] : vector<32xi16>, vector<32xi16>
        %10 = vector.shuffle %6, %8 [16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63] : vector<32xi16>, vector<32xi16>
        %11 = arith.muli %i, %c32 : index
        %12 = arith.addi %11, %c48 : index
        vector.store %9, %matrix[%12] : memref<?xi16>, vector<32xi16>
        %13 = arith.addi %11, %c304 : index
        vector.store %10, %matrix[%13] : memref<?xi16>, vector<32xi16>
      }
      scf.for %i_1 = %c0 to %c2 step %c1 {
        %14 = arith.muli %i_1, %c16 : index
        %15 = arith.addi %14, %c768 : index
        %16 = vector.load %zeros_1[%15] : memref<?xi16>, vector<16xi16>
        %17 = arith.muli %i_1, %c256 : index
        %18 = arith.addi %17, %c240 : index
        vector.store %16, %matrix[%18] : memref<?xi16>, vector<16xi16>
      }
      %matrix_1 = memref.view %y[%4][%c512] : memref<?xi8> to memref<?xi16>
      %zeros_2 = memref.view %ub[%c0][%c4096] : memref<8192xi8> to memref<?xi16>
      scf.for %i_2 = %c0 to %c3 step %c1 {
        %19 = arith.muli %i_2, %c64 : index
        %20 = vector.load %zeros_2[%19] : memref<?xi16>, vector<15xi16>
        %21 = arith.muli %i_2, %c16 : index
        %22 = arith.addi %21, %c257 : index
        vector.store %20, %matrix_1[%22] : memref<?xi16>, vector<15xi16>
      }
    }
    func.return
  }
  func.func private @ascend_fault(index, index, index, index, index, index) -> () attributes {ascend.sites = [["x has {} bytes, but its type needs 6144", "0"], ["y has {} bytes, but its type needs 19456", "0"], ["x has {} bytes, but its type needs 6144", "1"], ["y has {} bytes, but its type needs 19456", "1"], ["data_copy writes bytes {} to {} of y, which has {}", "1"], ["data_copy_pad writes bytes {} to {} of y, which has {}", "1"], ["@f_confusion_transpose cannot run {} blocks; the limit is 65535", "1"], ["@f_confusion_transpose cannot run {} threads in a block; the limit is 2048", "1"], ["@f_confusion_transpose has no tiling key {}; its keys are 0", "1"], ["@f_zero_padding cannot run {} blocks; the limit is 65535", "1"], ["@f_zero_padding cannot run {} threads in a block; the limit is 2048", "1"], ["@f_zero_padding has no tiling key {}; its keys are 0", "1"]], ascend.places = [["<string>", "1", "1", "func.func @f(%x: tensor<1x3x19x17xf16, \\x23ascend\\x2elayout<NZ, 16x16>>) -> tensor<1x19x3x17xf16, \\x23ascend\\x2elayout<NZ, 16x16>> {"], ["<string>", "2", "8", "  %y = ascend\\x2econfusion_transpose NZ2NZ_0213, %x  : (tensor<1x3x19x17xf16, \\x23ascend\\x2elayout<NZ, 16x16>>) -> tensor<1x19x3x17xf16, \\x23ascend\\x2elayout<NZ, 16x16>>"]]}
}
