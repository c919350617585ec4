// Hand-written vector kernels that between them use every instruction which HIVM can express.
// They have no flags, so they mean what they do in program order.

!half = memref<512xf16, #ascend.space<ub>>
!wide = memref<512xf32, #ascend.space<ub>>

func.func @gaps(%x: memref<1024xf16>, %y: memref<4x20xf16>) attributes {ascend.kernel = "vector"} {
  %first = ascend.alloc : !half
  %second = ascend.alloc : !half
  ascend.data_copy %first, %x[16] count = 4, blocks = 2, src_gap = 3, dst_gap = 1
  ascend.data_copy %second[32], %first count = 4, blocks = 2, src_gap = 1, dst_gap = 2
  ascend.data_copy_pad %y, %second[32] count = 4, bytes = 40, src_gap = 2
  return
}

func.func @arithmetic(%x: memref<8x32xf16>, %scale: memref<8xf32>, %y: memref<8x32xf16>)
    attributes {ascend.kernel = "vector"} {
  %narrow = ascend.alloc : !half
  %rows = ascend.alloc : !wide
  %scales = ascend.alloc : !wide
  %blocks = ascend.alloc : !wide
  %threes = ascend.alloc : !wide
  ascend.data_copy %narrow, %x blocks = 16
  ascend.data_copy_pad %scales, %scale bytes = 32
  ascend.vcast %rows, %narrow count = 256
  ascend.brcb %blocks, %scales repeat = 1
  ascend.vmul broadcast %rows, %rows, %blocks count = 32, repeat = 8, dst_stride = 4, lhs_stride = 4, rhs_stride = 1
  ascend.duplicate %threes count = 32, bits = 0x40400000
  ascend.vsub %rows, %threes, %rows count = 32, repeat = 8, dst_stride = 4, rhs_stride = 4
  ascend.vcast %narrow, %rows count = 256
  ascend.data_copy %y, %narrow blocks = 16
  return
}

// %bytes lies over the second half of %words, and each block writes its own row.
func.func @aliases(%x: memref<3x16xi32>, %y: memref<3x32xi8>)
    attributes {ascend.kernel = "vector", ascend.blocks = 3} {
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %block = ascend.block_idx
  %from = arith.muli %block, %c16 : index
  %to = arith.muli %block, %c32 : index
  %words = ascend.alloc at 64 : memref<16xi32, #ascend.space<ub>>
  %bytes = ascend.alloc at 96 : memref<32xi8, #ascend.space<ub>>
  ascend.data_copy %words, %x[%from] blocks = 2
  ascend.set_value %bytes[5] value = %block
  ascend.set_value %bytes[6] value = 200
  ascend.data_copy %y[%to], %bytes blocks = 1
  return
}

func.func @scalars(%x: memref<4xf64>, %y: memref<4xf64>) attributes {ascend.kernel = "vector"} {
  %ub = ascend.alloc : memref<4xf64, #ascend.space<ub>>
  %last = ascend.get_value %x[3]
  ascend.zero %ub
  ascend.set_value %ub[1] value = %last
  ascend.data_copy %y, %ub blocks = 1
  return
}

!merged = memref<1x16x64xf16, #ascend.layout<NZ>, #ascend.space<ub>>
!heads = memref<1x2x16x32xf16, #ascend.space<ub>>
!matrix = memref<32x32xf16, #ascend.space<ub>>

func.func @transposes(%x: memref<1024xf16>, %y: memref<1024xf16>) attributes {ascend.kernel = "vector"} {
  %merged = ascend.alloc : !merged
  %heads = ascend.alloc : !heads
  %turned = ascend.alloc : !matrix
  %matrix = ascend.view %heads : !matrix
  ascend.data_copy %merged, %x blocks = 64
  ascend.confusion_transpose NZ2ND_012_WITH_N, %merged into %heads : (!merged) -> !heads
  ascend.confusion_transpose ND2ND_ONLY, %matrix into %turned : (!matrix) -> !matrix
  ascend.data_copy %y, %turned blocks = 64
  return
}
