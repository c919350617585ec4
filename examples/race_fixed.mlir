// z = x + y in eight tiles, double-buffered. This is race.mlir with its V_MTE2 flags.

!tile = memref<2048xf16, #ascend.space<ub>>

func.func @add(%x: memref<8x2048xf16>, %y: memref<8x2048xf16>, %z: memref<8x2048xf16>)
    attributes {ascend.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %tiles = arith.constant 8 : index
  %length = arith.constant 2048 : index
  %x_ub = ascend.alloc copies 2 at 0 : !tile
  %y_ub = ascend.alloc copies 2 at 8192 : !tile
  %z_ub = ascend.alloc copies 2 at 16384 : !tile
  ascend.set_flag MTE3_V, 0
  ascend.set_flag MTE3_V, 1
  ascend.set_flag V_MTE2, 0
  ascend.set_flag V_MTE2, 1
  scf.for %i = %c0 to %tiles step %c1 {
    %slot = arith.remui %i, %c2 : index
    %offset = arith.muli %i, %length : index
    %x_tile = ascend.slot %x_ub[%slot]
    %y_tile = ascend.slot %y_ub[%slot]
    %z_tile = ascend.slot %z_ub[%slot]

    ascend.wait_flag V_MTE2, %slot
    ascend.data_copy %x_tile, %x[%offset] blocks = 128
    ascend.data_copy %y_tile, %y[%offset] blocks = 128
    ascend.set_flag MTE2_V, %slot

    ascend.wait_flag MTE2_V, %slot
    ascend.wait_flag MTE3_V, %slot
    ascend.vadd %z_tile, %x_tile, %y_tile count = 2048
    ascend.set_flag V_MTE2, %slot
    ascend.set_flag V_MTE3, %slot

    ascend.wait_flag V_MTE3, %slot
    ascend.data_copy %z[%offset], %z_tile blocks = 128
    ascend.set_flag MTE3_V, %slot
  }
  ascend.wait_flag V_MTE2, 0
  ascend.wait_flag V_MTE2, 1
  ascend.wait_flag MTE3_V, 0
  ascend.wait_flag MTE3_V, 1
  func.return
}
