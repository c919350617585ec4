// RUN: ascend-opt %s --split-input-file -t hivm | filecheck %s
// RUN: ascend-opt %s --split-input-file -p 'ascend-lower{to=grid}' | ascend-opt --split-input-file -t hivm | filecheck %s

// The tiles, the swizzle and the slices of K are ours. A column-major B is transposed by mmadL1.
func.func @matmul(%a: tensor<300x500xf16>, %b: tensor<500x700xf16, #ascend.layout<DN>>) -> tensor<300x700xf16> {
  %c = ascend.block_mmad %a, %b l1 [128, 64, 256] swizzle [1, 1] : (tensor<300x500xf16>, tensor<500x700xf16, #ascend.layout<DN>>) -> tensor<300x700xf16>
  return %c : tensor<300x700xf16>
}
// CHECK:      launches = [{kernel = "matmul_kernel", blocks = "24", arguments = ["a", "b", "c", "workspace"], tiling = []}]
// CHECK-NEXT: func.func @matmul_kernel(%a: memref<150000xf16, #hivm.address_space<gm>>,
// CHECK-SAME:     attributes {hacc.entry, hacc.function_kind = #hacc.function_kind<DEVICE>, hivm.func_core_type = #hivm.func_core_type<AIC>}
// CHECK:        %[[BLOCK:\w+]] = hivm.hir.get_block_idx -> i64
// CHECK-NEXT:   %block = arith.index_cast %[[BLOCK]] : i64 to index
// CHECK:        scf.for %task = %block to %c33 step %blocks {
// CHECK:          %[[EMPTY:\w+]] = tensor.empty() : tensor<4x8x16x16xf32>
// CHECK:          %product = scf.for %slice = %c0 to %c2 step %c1 iter_args(%[[PARTIAL:\w+]] = %[[EMPTY]])
// CHECK-NEXT:       %a_l1 = memref.alloc() : memref<16x8x16x16xf16, #hivm.address_space<cbuf>>
// CHECK-NEXT:       annotation.mark %a_l1 {hivm.multi_buffer = 2 : i32}
// CHECK:            %[[A:\w+]] = memref.reinterpret_cast %a to {{.*}} sizes: [%tile_m, %slice_k], strides: [500, 1]
// CHECK-NEXT:       hivm.hir.nd2nz {dst_continuous} ins(%[[A]] : {{.*}}) outs(%a_l1 :
// CHECK:            %b_l1 = memref.alloc() : memref<16x4x16x16xf16, #hivm.address_space<cbuf>>
// CHECK:            %[[B:\w+]] = memref.reinterpret_cast %b to {{.*}} sizes: [%tile_n, %slice_k], strides: [500, 1]
// CHECK-NEXT:       hivm.hir.nd2nz {dst_continuous} ins(%[[B]] : {{.*}}) outs(%b_l1 :
// CHECK:            hivm.hir.mmadL1 {b_transpose, {{.*}}} ins(%a_tile, %b_tile, %is_first, %tile_m, %slice_k, %tile_n : {{.*}}) outs(%[[PARTIAL]] :
// CHECK:          hivm.hir.fixpipe {dma_mode = #hivm.dma_mode<nz2nd>, pre_quant = #hivm.fixpipe_pre_quant_mode<F322F16>} ins(%product :

// -----

// Types that HIVM lacks travel as integers, and the vendor's compiler does the double buffering.
func.func @gather(%x: tensor<1000x72xf64>, %index: tensor<640xui32>) -> tensor<640x72xf64> {
  %y = ascend.gather %x, %index : (tensor<1000x72xf64>, tensor<640xui32>) -> tensor<640x72xf64>
  return %y : tensor<640x72xf64>
}
// CHECK:      func.func @gather_kernel(%x: memref<72000xi64, #hivm.address_space<gm>>, %index: memref<640xi32,
// CHECK-SAME:     #hivm.func_core_type<AIV>
// CHECK:        scf.for %task = %block to %{{\w+}} step %blocks {
// CHECK:          annotation.mark %index_ub {hivm.multi_buffer = 2 : i32}
// CHECK:          hivm.hir.load
// CHECK:            memref.load %index_ub[
// CHECK:            hivm.hir.load
// CHECK:          hivm.hir.store

// -----

// Each tiling key has its own function, and sizes come from the tiling data.
func.func @dynamic(%a: tensor<?x64xi8>, %b: tensor<64x512xi8>) -> tensor<?x512xi32> {
  %c = ascend.block_mmad %a, %b : (tensor<?x64xi8>, tensor<64x512xi8>) -> tensor<?x512xi32>
  return %c : tensor<?x512xi32>
}
// CHECK:      launches = [{kernel = "dynamic_kernel", key = "{{.*}}", arguments = ["a", "b", "c", "workspace"], tiling = ["s0"]}]
// CHECK-NEXT: func.func @dynamic_kernel_0(%a: memref<?xi8, {{.*}}, %tiling: memref<1xi64,
// CHECK:        %[[M:\w+]] = memref.load %tiling[%c0]
// CHECK-NEXT:   %m = arith.index_cast %[[M]] : i64 to index
// CHECK-NOT:    scf.if
// CHECK:      func.func @dynamic_kernel_1(

// -----

func.func @transpose(%x: tensor<100x70xf32>) -> tensor<70x100xf32> {
  %y = ascend.confusion_transpose ND2ND_ONLY, %x : (tensor<100x70xf32>) -> tensor<70x100xf32>
  return %y : tensor<70x100xf32>
}
// CHECK: func.func @transpose_kernel(
// CHECK:   hivm.hir.load
// CHECK:   hivm.hir.vtranspose ins({{.*}}) outs({{.*}}) permutation = [1, 0]
// CHECK:   hivm.hir.store
