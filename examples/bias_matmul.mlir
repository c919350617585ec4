// C = A * B + bias on one cube core, instruction by instruction. C is two tiles of 128x128.
// There is no M_FIX or FIX_M flag: unit_flag hands L0C over, a fractal at a time.
func.func @bias_matmul(%a: memref<256x256xf16>, %b: memref<256x128xf16>, %bias: memref<128xf32>,
                       %c: memref<256x128xf16>) attributes {ascend.kernel = "cube"} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %three = arith.constant 3 : index
  %parts = arith.constant 4 : index
  %depth = arith.constant 64 : index
  %rows = arith.constant 128 : index
  %a_l1 = ascend.alloc : memref<65536xf16, #ascend.space<l1>>
  %b_l1 = ascend.alloc : memref<32768xf16, #ascend.space<l1>>
  %bias_l1 = ascend.alloc : memref<128xf32, #ascend.space<l1>>
  %bias_bt = ascend.alloc : memref<128xf32, #ascend.space<bt>>
  %a_l0 = ascend.alloc copies 2 : memref<8192xf16, #ascend.space<l0a>>
  %b_l0 = ascend.alloc copies 2 : memref<8192xf16, #ascend.space<l0b>>
  %c_l0 = ascend.alloc : memref<16384xf32, #ascend.space<l0c>>

  ascend.nd2nz %a_l1, %a rows = 256, columns = 256, src_stride = 256, dst_c0_stride = 256
  ascend.nd2nz %b_l1, %b rows = 256, columns = 128, src_stride = 128, dst_c0_stride = 256
  ascend.data_copy %bias_l1, %bias blocks = 16
  ascend.set_flag MTE2_MTE1, 0
  ascend.wait_flag MTE2_MTE1, 0
  ascend.load_bias %bias_bt, %bias_l1 length = 8

  ascend.set_flag M_MTE1, 0
  ascend.set_flag M_MTE1, 1
  scf.for %tile = %zero to %two step %one {
    %row = arith.muli %tile, %rows : index
    scf.for %part = %zero to %parts step %one {
      %k = arith.muli %part, %depth : index
      %slot = arith.remui %part, %two : index
      %lhs = ascend.slot %a_l0[%slot]
      %rhs = ascend.slot %b_l0[%slot]
      ascend.wait_flag M_MTE1, %slot
      ascend.load_data_3d %lhs, %a_l1 width = 256, channels = 256, m = 128, k = 64, m_start = %row, k_start = %k
      ascend.load_data_3d %rhs, %b_l1 width = 256, channels = 128, m = 64, k = 128, m_start = %k
      ascend.set_flag MTE1_M, %slot
      ascend.wait_flag MTE1_M, %slot

      // The first part starts from the bias. The last hands the sum over to the Fixpipe.
      %is_first = arith.cmpi eq, %part, %zero : index
      %is_last = arith.cmpi eq, %part, %three : index
      %flag = arith.select %is_last, %three, %two : index
      ascend.mmad %c_l0, %lhs, %rhs, %bias_bt m = 128, n = 128, k = 64, init = %is_first, unit_flag = %flag
      ascend.set_flag M_MTE1, %slot
    }
    %at = arith.muli %row, %rows : index
    ascend.fixpipe F322F16 %c[%at], %c_l0 m = 128, n = 128, src_stride = 128, dst_stride = 128, unit_flag = 3
  }
  ascend.wait_flag M_MTE1, 0
  ascend.wait_flag M_MTE1, 1
  func.return
}
