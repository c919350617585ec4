// Causal attention in one launch. The tensors are [batch, length, heads, head size], as a linear
// layer leaves them, and the permutations move no data. Four query heads share two KV heads.
!q = tensor<1x150x4x64xf16>
!kv = tensor<1x150x2x64xf16>
!q_by_head = tensor<1x4x150x64xf16>
!kv_by_head = tensor<1x2x150x64xf16>

func.func @attention(%q: !q, %k: !kv, %v: !kv) -> !q {
  %queries = ascend.permute %q [0, 2, 1, 3] : (!q) -> !q_by_head
  %keys = ascend.permute %k [0, 2, 1, 3] : (!kv) -> !kv_by_head
  %values = ascend.permute %v [0, 2, 1, 3] : (!kv) -> !kv_by_head
  %heads = ascend.attention %queries, %keys, %values causal
      : (!q_by_head, !kv_by_head, !kv_by_head) -> !q_by_head
  %merged = ascend.permute %heads [0, 2, 1, 3] : (!q_by_head) -> !q
  return %merged : !q
}
