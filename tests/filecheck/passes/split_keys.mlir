// RUN: ascend-opt %s -p ascend-split-keys,ascend-split-keys | filecheck %s

!q = tensor<1x6x1x64xf16>
!long = tensor<1x2x32768x64xf16>
!short = tensor<1x2x200x64xf16>

// Two tasks leave room for twelve parts each. A single query sees every key, so causal goes.
// CHECK-LABEL: @chosen
// CHECK:      %[[PARTS:.*]] = ascend.attention %q, %kv, %kv split_keys 12 partial : {{.*}} -> tensor<12x1x6x1x66xf32>
// CHECK-NEXT: %[[MOVED:.*]] = ascend.permute %[[PARTS]] [1, 2, 3, 4, 0]
// CHECK-NEXT: %[[DENSE:.*]] = ascend.convert_layout %[[MOVED]]
// CHECK-NEXT: %[[SUMS:.*]] = ascend.extract %[[DENSE]]
// CHECK-NEXT: %[[PEAKS:.*]] = ascend.extract %[[DENSE]]
// CHECK-NEXT: %[[TOTALS:.*]] = ascend.extract %[[DENSE]]
// CHECK-NEXT: ascend.map %[[SUMS]], %[[PEAKS]], %[[TOTALS]] : {{.*}} -> tensor<1x6x1x64xf16>
func.func @chosen(%q: !q, %kv: !long) -> !q {
  %o = ascend.attention %q, %kv, %kv causal : (!q, !long, !long) -> !q
  return %o : !q
}

// CHECK-LABEL: @written
// CHECK: ascend.attention %q, %long, %long split_keys 1 :
// CHECK: ascend.attention %q, %short, %short :
// CHECK: ascend.attention %q, %short, %short split_keys 2 partial :
func.func @written(%q: !q, %long: !long, %short: !short) -> (!q, !q, !q) {
  %whole = ascend.attention %q, %long, %long split_keys 1 : (!q, !long, !long) -> !q
  %too_short = ascend.attention %q, %short, %short : (!q, !short, !short) -> !q
  %halves = ascend.attention %q, %short, %short split_keys 2 : (!q, !short, !short) -> !q
  return %whole, %too_short, %halves : !q, !q, !q
}
