// RUN: ASCEND_ROUNDTRIP

func.func @buffers(%x: memref<2x?x64xf16>, %nz: memref<5x5xf16, #ascend.layout<NZ>>) attributes {ascend.kernel = "vector"} {
  // CHECK: %i = ascend.block_idx{{$}}
  %i = ascend.block_idx
  // CHECK: %n = ascend.block_num{{$}}
  %n = ascend.block_num
  // CHECK: %one = ascend.alloc : memref<64x16xf16, #ascend.space<ub>>{{$}}
  %one = ascend.alloc : memref<64x16xf16, #ascend.space<ub>>
  // CHECK: %two = ascend.alloc copies 2 at 4096 : memref<16x64xf16, #ascend.space<ub>>{{$}}
  %two = ascend.alloc copies 2 at 4096 : memref<16x64xf16, #ascend.space<ub>>
  // CHECK: %ping = ascend.slot %two[0]{{$}}
  %ping = ascend.slot %two[0]
  // CHECK: %pong = ascend.slot %two[%i] {note = "kept"}
  %pong = ascend.slot %two[%i] {note = "kept"}
  // CHECK: %words = ascend.view %one : memref<512xi32, #ascend.space<ub>>{{$}}
  %words = ascend.view %one : memref<512xi32, #ascend.space<ub>>
  // CHECK: %sized = ascend.view %x at 128 sizes [%n] : memref<2x?x64xf16>{{$}}
  %sized = ascend.view %x at 128 sizes [%n] : memref<2x?x64xf16>
  // CHECK: %tile = ascend.slice %sized[1, %i for 16, 0 for %n] : memref<16x?xf16>{{$}}
  %tile = ascend.slice %sized[1, %i for 16, 0 for %n] : memref<16x?xf16>
  // CHECK: ascend.copy %ping, %tile{{$}}
  ascend.copy %ping, %tile
  // CHECK: ascend.copy %tile, %pong in_runs{{$}}
  ascend.copy %tile, %pong in_runs
  // CHECK: ascend.copy %one, %ping transposed{{$}}
  ascend.copy %one, %ping transposed
  // CHECK: ascend.zero %one{{$}}
  ascend.zero %one
  // CHECK: ascend.zero_padding %nz{{$}}
  ascend.zero_padding %nz
  return
}

func.func @tiled(%tiling: memref<8xi8>)
    attributes {ascend.kernel = "vector", ascend.tiling_data = [{name = "m", type = "ui32"}]} {
  // CHECK: %m = ascend.get_tiling_data %tiling["m"]{{$}}
  %m = ascend.get_tiling_data %tiling["m"]
  // CHECK: %is_small = ascend.tiling_key_is 1{{$}}
  %is_small = ascend.tiling_key_is 1
  return
}

func.func @flags() attributes {ascend.kernel = "mix"} {
  %id = arith.constant 1 : index
  // CHECK: ascend.set_flag MTE2_MTE1, 7{{$}}
  ascend.set_flag MTE2_MTE1, 7
  // CHECK: ascend.wait_flag MTE2_MTE1, %id{{$}}
  ascend.wait_flag MTE2_MTE1, %id
  // CHECK: ascend.pipe_barrier ALL{{$}}
  ascend.pipe_barrier PIPE_ALL
  // CHECK: ascend.cross_core_set FIX, 15{{$}}
  ascend.cross_core_set FIX, 15
  // CHECK: ascend.cross_core_set FIX, 1 mode 0{{$}}
  ascend.cross_core_set FIX, 1 mode 0
  // CHECK: ascend.cross_core_wait 1 on MTE2{{$}}
  ascend.cross_core_wait 1 on MTE2
  // CHECK: ascend.sync_all{{$}}
  ascend.sync_all
  // CHECK: ascend.sync_all mix{{$}}
  ascend.sync_all mix
  // CHECK: ascend.on_vector_cores %half {{{$}}
  ascend.on_vector_cores %half {
    // CHECK: ascend.cross_core_wait %half{{$}}
    ascend.cross_core_wait %half
    // CHECK: ascend.pipe_barrier V{{$}}
    ascend.pipe_barrier V
  }
  return
}

// -----

builtin.module attributes {ascend.chip = "950"} {
  func.func @host(%index: memref<4xi32>, %rows: index) {
    // CHECK: ascend.check_indices %index below %rows{{$}}
    ascend.check_indices %index below %rows
    // CHECK: ascend.launch @simt(%index) sizes(%rows){{$}}
    ascend.launch @simt(%index) sizes(%rows)
    return
  }
  func.func private @tiling(%rows: index) -> (index, index, index, index) {
    return %rows, %rows, %rows, %rows : index, index, index, index
  }
  func.func private @simt(%index: memref<4xi32>) attributes {
    ascend.kernel = "simt",
    ascend.contract = {
      arguments = [{name = "index", role = "output", type = "i32"}],
      tiling = "tiling", tiling_data = [], keys = ["0"]
    }
  } {
    // CHECK: %thread = ascend.thread_idx{{$}}
    %thread = ascend.thread_idx
    // CHECK: %threads = ascend.thread_num{{$}}
    %threads = ascend.thread_num
    // CHECK: ascend.thread_copy %index[%thread], %index count = %threads{{$}}
    ascend.thread_copy %index[%thread], %index count = %threads
    return
  }
}
