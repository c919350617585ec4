// Ascend C's CopyIn, Compute, CopyOut pattern, with a TQue on each side of ConfusionTranspose.
// Each core takes every fourth batch, and turns its [N, S, H/N] in NZ into [S, N, H/N] in ND.
//
//   ascend-run examples/queues.mlir --profile
//   ascend-opt examples/queues.mlir -p ascend-lower-queues

!heads = memref<1x2x64x32xf16, #ascend.layout<NZ>, #ascend.space<ub>>
!tokens = memref<1x64x2x32xf16, #ascend.space<ub>>
!scratch = memref<2048xui8, #ascend.space<ub>>

func.func @split_heads(%src: memref<24x2x64x32xf16, #ascend.layout<NZ>>,
                       %dst: memref<24x64x2x32xf16>)
    attributes {ascend.kernel = "vector", ascend.blocks = 4} {
  %batches = arith.constant 24 : index
  %length = arith.constant 4096 : index
  %block = ascend.block_idx
  %blocks = ascend.block_num
  %in = ascend.queue VECIN buffers 2 : !ascend.queue<!heads>
  %out = ascend.queue VECOUT buffers 2 : !ascend.queue<!tokens>
  %scratch = ascend.alloc : !scratch
  scf.for %batch = %block to %batches step %blocks {
    %offset = arith.muli %batch, %length : index

    // CopyIn
    %loading = ascend.alloc_tensor %in
    ascend.data_copy %loading, %src[%offset] blocks = 256
    ascend.enque %in, %loading

    // Compute. Leave out %scratch, and the planner finds room for it.
    %x = ascend.deque %in
    %y = ascend.alloc_tensor %out
    ascend.confusion_transpose NZ2ND_0213, %x into %y, %scratch
        : (!heads) -> (!tokens, !scratch)
    ascend.enque %out, %y
    ascend.free_tensor %in, %x

    // CopyOut
    %storing = ascend.deque %out
    ascend.data_copy %dst[%offset], %storing blocks = 256
    ascend.free_tensor %out, %storing
  }
  func.return
}
