// RUN: ASCEND_ROUNDTRIP

func.func @k(%y: memref<4096xi8>) attributes {ascend.kernel = "cube"} {
  %halves = ascend.alloc : memref<4096xf16, #ascend.space<l1>>
  %words_l1 = ascend.alloc : memref<64xui64, #ascend.space<l1>>
  %a = ascend.alloc : memref<4096xf16, #ascend.space<l0a>>
  %b = ascend.alloc : memref<4096xf16, #ascend.space<l0b>>
  %c = ascend.alloc : memref<4096xf32, #ascend.space<l0c>>
  %bias = ascend.alloc : memref<64xf32, #ascend.space<bt>>
  %words = ascend.alloc : memref<64xui64, #ascend.space<fb>>
  // CHECK: ascend.load_bias %bias, %halves[64] length = 2
  ascend.load_bias %bias, %halves[64] count = 1, length = 2
  // CHECK: ascend.load_scales %words, %words_l1 length = 4
  ascend.load_scales %words, %words_l1 length = 4
  // CHECK: ascend.load_data_3d transpose %a, %halves width = 64, channels = 64, m = 32, k = 16, k_start = 48
  ascend.load_data_3d transpose %a, %halves width = 64, channels = 64, m = 32, k = 16, k_start = 48, filter_h = 1
  // CHECK: ascend.mmad %c, %a, %b, %bias[16] m = 16, n = 32, k = 32, unit_flag = 3
  ascend.mmad %c, %a, %b, %bias[16] m = 16, n = 32, k = 32, unit_flag = 3
  // CHECK: ascend.fixpipe VQF322B8_PRE relu %y, %c, %words m = 16, n = 32, src_stride = 16, dst_stride = 32, unit_flag = 3
  ascend.fixpipe VQF322B8_PRE relu %y, %c, %words m = 16, n = 32, src_stride = 16, dst_stride = 32, unit_flag = 3
  func.return
}
