// RUN: not ascend-opt %s -p ascend-tile-grid 2>&1 | filecheck %s --check-prefix=BUFFERIZE
// RUN: not ascend-opt %s -p ascend-tile-l1 2>&1 | filecheck %s --check-prefix=BUFFERIZE
// RUN: not ascend-opt %s -p convert-ascend-to-instructions 2>&1 | filecheck %s --check-prefix=BUFFERIZE
// RUN: not ascend-opt %s -p ascend-bufferize,ascend-tile-l1 2>&1 | filecheck %s --check-prefix=GRID
// RUN: not ascend-opt %s -p 'ascend-lower{to=grid},convert-ascend-to-instructions' 2>&1 | filecheck %s --check-prefix=L1
// RUN: not ascend-opt %s -p 'ascend-lower{to=instructions},ascend-lower{to=grid}' 2>&1 | filecheck %s --check-prefix=PAST
// RUN: not ascend-opt %s -p 'ascend-lower{to=grid},ascend-lower{chip=950}' 2>&1 | filecheck %s --check-prefix=CHIP

// A pass leaves alone what is past it.
// RUN: ascend-opt %s -p 'ascend-lower{to=instructions}' -o %t.once
// RUN: ascend-opt %t.once -p ascend-fold-layouts,ascend-fuse-dequant,ascend-pad,ascend-bufferize,ascend-tile-grid,ascend-tile-l1,convert-ascend-to-instructions -o %t.twice
// RUN: ascend-opt %t.once | diff - %t.twice

// BUFFERIZE: order.mlir:{{[0-9]+}}:{{[0-9]+}}: error: {{.*}}; run ascend-bufferize first
// GRID:      order.mlir:{{[0-9]+}}:8: error: {{.*}}; run ascend-tile-grid first
// L1:        order.mlir:{{[0-9]+}}:8: error: {{.*}}; run ascend-tile-l1 first
// PAST:      error: this module is already at the instructions stage, past grid
// CHIP:      error: this module was lowered for 910B1 with 24 cores, not for 950PR_9589 with 32

func.func @f(%x: tensor<8xf16>) -> tensor<8xf16> {
  %y = ascend.add %x, %x : (tensor<8xf16>, tensor<8xf16>) -> tensor<8xf16>
  return %y : tensor<8xf16>
}
