// RUN: ASCEND_DIAGNOSTICS

// CHECK: error: unknown kind of kernel 'vec'; did you mean 'vector'?
func.func @unknown_kind() attributes {ascend.kernel = "vec"} {
  return
}

// -----

// CHECK: error: func.func: 910B1 has no SIMT; only the 950 has
func.func @simt_on_a2() attributes {ascend.kernel = "simt"} {
  return
}

// -----

// CHECK: error: func.func: a kernel writes its results, and returns nothing
func.func @kernel_with_result() -> index attributes {ascend.kernel = "vector"} {
  %i = ascend.block_idx
  return %i : index
}

// -----

// CHECK: error: func.func: a kernel must have one block
func.func @kernel_with_two_blocks() attributes {ascend.kernel = "vector"} {
  cf.br ^next
  ^next:
  return
}

// -----

// CHECK: error: func.func: argument 'n' of a kernel must be a buffer in GM
func.func @scalar_argument(%n: index) attributes {ascend.kernel = "vector"} {
  return
}

// -----

// CHECK: error: func.func: argument 'u' of a kernel must be a buffer in GM
func.func @argument_on_chip(%u: memref<16xf16, #ascend.space<ub>>) attributes {ascend.kernel = "vector"} {
  return
}

// -----

// CHECK: error: func.func: ascend.contract lists 1 arguments, but there are 2
func.func @contract_argument_count(%x: memref<4xf32>, %y: memref<4xf32>) attributes {ascend.kernel = "vector", ascend.contract = {arguments = [{name = "x", role = "input", type = "f32"}], tiling_data = [], keys = ["0"]}} {
  return
}

// -----

// CHECK: error: ascend.contract is malformed: KeyError('arguments')
func.func @malformed_contract() attributes {ascend.kernel = "vector", ascend.contract = {}} {
  return
}

// -----

func.func @outside_a_kernel() {
  // CHECK: error: ascend.block_idx: this op needs a kernel: give its function ascend.kernel = "vector", "cube", "mix" or "simt"
  %i = ascend.block_idx
  return
}

// -----

func.func @thread_in_vector_kernel() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.thread_idx: this op needs a SIMT kernel
  %t = ascend.thread_idx
  return
}

// -----

func.func @vector_cores_of_cube_kernel() attributes {ascend.kernel = "cube"} {
  // CHECK: error: ascend.on_vector_cores: this op needs a mix kernel's cube core
  ascend.on_vector_cores %half {
  }
  return
}

// -----

func.func @nested_vector_cores() attributes {ascend.kernel = "mix"} {
  ascend.on_vector_cores %a {
    // CHECK: error: ascend.on_vector_cores: this op needs a mix kernel's cube core
    ascend.on_vector_cores %b {
    }
  }
  return
}

// -----

func.func @vector_cores_without_argument() attributes {ascend.kernel = "mix"} {
  // CHECK: error: ascend.on_vector_cores: the body must take one index
  "ascend.on_vector_cores"() ({
    ascend.pipe_barrier V
  }) : () -> ()
  return
}

// -----

func.func @cross_core_in_vector_kernel() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.cross_core_set: flags between cores need a mix kernel
  ascend.cross_core_set MTE3, 0
  return
}

// -----

func.func @vector_instruction_on_cube_core() attributes {ascend.kernel = "mix"} {
  %u = ascend.alloc : memref<256xf16, #ascend.space<ub>>
  // CHECK: error: ascend.duplicate: this needs a vector core, but is on a cube core
  ascend.duplicate %u count = 16
  return
}

// -----

func.func @cube_event_on_vector_core() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.set_flag: a vector core has no event MTE1_M
  ascend.set_flag MTE1_M, 0
  return
}

// -----

func.func @vector_pipe_on_cube_core() attributes {ascend.kernel = "cube"} {
  // CHECK: error: ascend.pipe_barrier: a cube core has no pipe V
  ascend.pipe_barrier V
  return
}

// -----

func.func @tiling_from_another_argument(%x: memref<8xi8>) attributes {ascend.kernel = "vector", ascend.tiling_data = [{name = "m", type = "ui32"}, {name = "scale", type = "f32"}]} {
  // CHECK: error: ascend.get_tiling_data: the operand must be the kernel's argument named 'tiling'
  %m = ascend.get_tiling_data %x["m"]
  return
}

// -----

func.func @tiling_field_is_a_float(%tiling: memref<8xi8>) attributes {ascend.kernel = "vector", ascend.tiling_data = [{name = "m", type = "ui32"}, {name = "scale", type = "f32"}]} {
  // CHECK: error: ascend.get_tiling_data: unknown integer tiling field 'scale'; choose from m
  %m = ascend.get_tiling_data %tiling["scale"]
  return
}

// -----

// CHECK: error: ascend.tiling_data is malformed: TypeError("string indices must be integers, not 'str'")
func.func @malformed_tiling_data(%tiling: memref<8xi8>) attributes {ascend.kernel = "vector", ascend.tiling_data = ["m"]} {
  %m = ascend.get_tiling_data %tiling["m"]
  return
}

// -----

func.func @negative_tiling_key() attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.tiling_key_is: a tiling key must not be negative
  %is = ascend.tiling_key_is -1
  return
}

// -----

func.func @kernel(%x: memref<4xf32>) attributes {ascend.kernel = "vector"} {
  return
}
func.func @launch_in_kernel(%x: memref<4xf32>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.launch: this op runs on the host, not in a kernel
  ascend.launch @kernel(%x)
  return
}

// -----

func.func @kernel(%x: memref<4xf32>) attributes {ascend.kernel = "vector"} {
  return
}
func.func @launch_unknown_kernel(%x: memref<4xf32>) {
  // CHECK: error: ascend.launch: unknown kernel 'kernal'; did you mean 'kernel'?
  ascend.launch @kernal(%x)
  return
}

// -----

func.func @kernel(%x: memref<4xf32>) attributes {ascend.kernel = "vector"} {
  return
}
func.func @launch_buffer_count(%x: memref<4xf32>) {
  // CHECK: error: ascend.launch: the kernel takes 1 buffers, but got 2
  ascend.launch @kernel(%x, %x)
  return
}

// -----

func.func @kernel(%x: memref<4xf32>) attributes {ascend.kernel = "vector"} {
  return
}
func.func @launch_buffer_type(%x: memref<8xf32>) {
  // CHECK: error: ascend.launch: argument 0 must be memref<4xf32>, but it is memref<8xf32>
  ascend.launch @kernel(%x)
  return
}

// -----

func.func @kernel(%x: memref<4xf32>) attributes {ascend.kernel = "vector"} {
  return
}
func.func @launch_scalar(%x: index) {
  // CHECK: error: ascend.launch: argument 0 must be a memref, but it is index
  ascend.launch @kernel(%x)
  return
}

// -----

func.func @kernel(%x: memref<4xf32>) attributes {ascend.kernel = "vector"} {
  return
}
func.func @launch_slice(%x: memref<8xf32>) {
  %s = ascend.slice %x[0 for 4] : memref<4xf32>
  // CHECK: error: ascend.launch: argument 0 must be a whole buffer, not a slice
  ascend.launch @kernel(%s)
  return
}

// -----

func.func @launch_buffer_on_chip(%u: memref<16xf16, #ascend.space<ub>>) {
  // CHECK: error: ascend.launch: argument 0 must be in GM
  ascend.launch @kernel(%u)
  return
}

// -----

func.func @kernel(%x: memref<4xf32>) attributes {ascend.kernel = "vector"} {
  return
}
func.func @launch_sizes_without_contract(%x: memref<4xf32>, %n: index) {
  // CHECK: error: ascend.launch: sizes need a tiling function, named in ascend.contract
  ascend.launch @kernel(%x) sizes(%n)
  return
}

// -----

func.func @kernel(%x: memref<4xf32>) attributes {ascend.kernel = "vector", ascend.contract = {arguments = [{name = "x", role = "input", type = "f32"}], tiling_data = [], keys = ["0"]}} {
  return
}
func.func @launch_without_tiling_function(%x: memref<4xf32>) {
  // CHECK: error: ascend.launch: the kernel's ascend.contract names no tiling function of this module
  ascend.launch @kernel(%x)
  return
}

// -----

func.func @kernel(%x: memref<4xf32>) attributes {ascend.kernel = "vector", ascend.contract = {arguments = [{name = "x", role = "input", type = "f32"}], tiling = "tiling", tiling_data = [], keys = ["0"]}} {
  return
}
func.func @tiling() {
  return
}
func.func @launch_tiling_function_type(%x: memref<4xf32>) {
  // CHECK: error: ascend.launch: @tiling must take 0 indices and return 4
  ascend.launch @kernel(%x)
  return
}

// -----

func.func @check_indices_in_kernel(%x: memref<4xi32>) attributes {ascend.kernel = "vector"} {
  // CHECK: error: ascend.check_indices: this op runs on the host, not in a kernel
  ascend.check_indices %x below 4
  return
}

// -----

func.func @check_indices_of_unsized(%x: memref<?xi32>) {
  // CHECK: error: ascend.check_indices: the operand is an argument with `?` sizes; give them with ascend.view
  ascend.check_indices %x below 4
  return
}

// -----

func.func @check_indices_of_slice(%x: memref<4xi32>) {
  %s = ascend.slice %x[0 for 2] : memref<2xi32>
  // CHECK: error: ascend.check_indices: the operand must be a whole buffer, not a slice
  ascend.check_indices %s below 4
  return
}

// -----

func.func @check_indices_of_floats(%x: memref<4xf32>) {
  // CHECK: error: ascend.check_indices: expected a vector of integers in GM
  ascend.check_indices %x below 4
  return
}
