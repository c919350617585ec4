// Softmax along rows of 512 f32, at instruction level. Each block takes tiles of 8 rows in turn.
//
// A row is 8 repeats of 64 lanes. One reduction folds each repeat to a value, and a block reduction
// folds a row's 8 values, which fill one block. Brcb then spreads each row's result over a block,
// which a block stride of 0 repeats along the row. Loads and stores are double-buffered, so they
// overlap the arithmetic of the tiles before and after.

!tile = memref<8x512xf32, #ascend.space<ub>>
!blocks = memref<8x8xf32, #ascend.space<ub>>

func.func @softmax(%x: memref<192x512xf32>, %y: memref<192x512xf32>)
    attributes {ascend.kernel = "vector", ascend.blocks = 4} {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %tiles = arith.constant 24 : index
  %tile_length = arith.constant 4096 : index
  %row_length = arith.constant 512 : index
  %lanes = arith.constant 64 : index
  %block = ascend.block_idx
  %blocks = ascend.block_num

  %x_ub = ascend.alloc copies 2 at 0 : !tile
  %y_ub = ascend.alloc copies 2 at 32768 : !tile
  %partial = ascend.alloc at 65536 : !blocks
  %spread = ascend.alloc at 65792 : !blocks
  %per_row = ascend.alloc at 66048 : memref<8xf32, #ascend.space<ub>>

  // Both copies of both tiles start free.
  ascend.set_flag V_MTE2, 0
  ascend.set_flag V_MTE2, 1
  ascend.set_flag MTE3_V, 0
  ascend.set_flag MTE3_V, 1

  scf.for %tile = %block to %tiles step %blocks {
    %turn = arith.divui %tile, %blocks : index
    %slot = arith.remui %turn, %c2 : index
    %offset = arith.muli %tile, %tile_length : index
    %in = ascend.slot %x_ub[%slot]
    %out = ascend.slot %y_ub[%slot]

    ascend.wait_flag V_MTE2, %slot
    ascend.data_copy %in, %x[%offset] blocks = 512
    ascend.set_flag MTE2_V, %slot

    // The maximum of each row.
    ascend.wait_flag MTE2_V, %slot
    ascend.whole_reduce_max %partial, %in count = 64, repeat = 64, src_stride = 8
    ascend.pipe_barrier V
    ascend.block_reduce_max %per_row, %partial count = 64
    ascend.pipe_barrier V
    ascend.brcb %spread, %per_row repeat = 1
    ascend.pipe_barrier V

    // exp(x - max). Each repeat is 64 columns of one row.
    ascend.wait_flag MTE3_V, %slot
    scf.for %column = %c0 to %row_length step %lanes {
      ascend.vsub %out[%column], %in[%column], %spread count = 64, repeat = 8,
          dst_stride = 64, lhs_stride = 64, rhs_stride = 1, rhs_block_stride = 0
    }
    ascend.set_flag V_MTE2, %slot
    ascend.pipe_barrier V
    ascend.vexp %out, %out count = 4096
    ascend.pipe_barrier V

    // The sum of each row, and the quotients.
    ascend.whole_reduce_sum %partial, %out count = 64, repeat = 64, src_stride = 8
    ascend.pipe_barrier V
    ascend.block_reduce_sum %per_row, %partial count = 64
    ascend.pipe_barrier V
    ascend.brcb %spread, %per_row repeat = 1
    ascend.pipe_barrier V
    scf.for %column = %c0 to %row_length step %lanes {
      ascend.vdiv %out[%column], %out[%column], %spread count = 64, repeat = 8,
          dst_stride = 64, lhs_stride = 64, rhs_stride = 1, rhs_block_stride = 0
    }
    ascend.set_flag V_MTE3, %slot

    ascend.wait_flag V_MTE3, %slot
    ascend.data_copy %y[%offset], %out blocks = 512
    ascend.set_flag MTE3_V, %slot
  }

  ascend.wait_flag V_MTE2, 0
  ascend.wait_flag V_MTE2, 1
  ascend.wait_flag MTE3_V, 0
  ascend.wait_flag MTE3_V, 1
  func.return
}
