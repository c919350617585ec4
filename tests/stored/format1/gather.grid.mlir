builtin.module attributes {ascend.chip = "950PR_9589", ascend.cores = 2 : i64, ascend.format = 1 : i64} {
  func.func @f(%x: memref<?x13xf32> {ascend.name = "x"}, %index: memref<?xui32> {ascend.name = "index"}, %y: memref<?x13xf32> {ascend.name = "y"}, %workspace: memref<?xi8> {ascend.name = "workspace"}, %x_dim0: index {ascend.name = "x_dim0"}, %index_dim0: index {ascend.name = "index_dim0"}) attributes {ascend.signature = {inputs = [{name = "x", type = "f32", shape = ["s0", "13"]}, {name = "index", type = "ui32", shape = ["s1"], below = "s0"}], results = [{name = "y", type = "f32", shape = ["s1", "13"]}], requires = [{that = "-1 * negative(-1 * s1 + 134215680) + 1", else = "a SIMT gather of {} rows is over the limit of 65535 blocks of 2048 threads, 134215680 rows", values = ["s1"], at = ["<string>", "2", "8", "%y = ascend.gather %x, %index  : (tensor<?x13xf32>, tensor<?xui32>) -> tensor<?x13xf32>"]}], workspace = "0", kernels = ["f_kernel"]}} {
    %x_1 = ascend.view %x sizes [%x_dim0] : memref<?x13xf32>
    %index_1 = ascend.view %index sizes [%index_dim0] : memref<?xui32>
    ascend.check_indices %index_1 below %x_dim0
    %y_1 = ascend.view %y sizes [%index_dim0] : memref<?x13xf32>
    ascend.launch @f_kernel(%x_1, %index_1, %y_1) sizes(%x_dim0, %index_dim0)
    func.return
  }
  func.func private @f_tiling(%x_dim0: index, %index_dim0: index) -> (index {ascend.name = "blocks"}, index {ascend.name = "threads"}, index {ascend.name = "key"}, index {ascend.name = "workspace"}, index {ascend.name = "in_width"}, index {ascend.name = "index_total_length"}) attributes {ascend.tiling_for = "f_kernel"} {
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
  func.func private @f_kernel(%x: memref<?x13xf32> {ascend.name = "x"}, %index: memref<?xui32> {ascend.name = "index"}, %y: memref<?x13xf32> {ascend.name = "y"}, %in_width: index {ascend.name = "in_width"}, %index_total_length: index {ascend.name = "index_total_length"}) attributes {ascend.kernel = "simt", ascend.in_order, ascend.disjoint_writes, ascend.contract = {arguments = [{name = "x", role = "input", type = "f32"}, {name = "index", role = "input", type = "ui32"}, {name = "y", role = "output", type = "f32"}, {name = "in_width", role = "scalar", type = "ui32"}, {name = "index_total_length", role = "scalar", type = "ui32"}], tiling = "f_tiling", tiling_data = [{name = "in_width", type = "ui32"}, {name = "index_total_length", type = "ui32"}], keys = ["0"]}} {
    %c13 = arith.constant 13 : index
    %block = ascend.block_idx
    %threads = ascend.thread_num
    %thread = ascend.thread_idx
    %0 = arith.muli %block, %threads : index
    %row = arith.addi %0, %thread : index
    %has_row = arith.cmpi slt, %row, %index_total_length : index
    scf.if %has_row {
      %1 = ascend.get_value %index[%row]
      %2 = arith.extui %1 : i32 to i64
      %source_row = arith.index_cast %2 : i64 to index
      %3 = arith.muli %0, %c13 : index
      %4 = arith.muli %thread, %c13 : index
      %5 = arith.addi %3, %4 : index
      %6 = arith.muli %source_row, %c13 : index
      ascend.thread_copy %y[%5], %x[%6] count = 13
    }
    func.return
  }
}
