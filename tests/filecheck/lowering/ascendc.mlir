// RUN: ascend-opt %s --split-input-file -t ascendc | filecheck %s

// A lone repeat takes the count form, several take a mask, and a long strided one counts.
// CHECK-LABEL: void forms_kernel(
func.func @forms(%x: memref<8xi32>) attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc at 0 : memref<4096xf16, #ascend.space<ub>>
  %b = ascend.alloc at 8192 : memref<4096xf16, #ascend.space<ub>>
  %wide = ascend.alloc at 16384 : memref<4096xf32, #ascend.space<ub>>
  // CHECK: AscendC::Muls(a, b[128], static_cast<half>(0.5f), 1000);
  ascend.vmuls %a, %b[128] count = 1000, scalar = 0.5
  // CHECK:      AscendC::BinaryRepeatParams [[STRIDES:.*]];
  // CHECK:      [[STRIDES]].src1BlkStride = 0;
  // CHECK-NEXT: [[STRIDES]].dstRepStride = 8;
  // CHECK-NEXT: [[STRIDES]].src0RepStride = 16;
  // CHECK-NEXT: [[STRIDES]].src1RepStride = 1;
  // CHECK-NEXT: AscendC::Add(a, b, b, 96, 4, [[STRIDES]]);
  ascend.vadd broadcast %a, %b, %b count = 96, repeat = 4, dst_stride = 8, lhs_stride = 16, rhs_stride = 1
  // CHECK:      .srcRepStride = 8 * 2;
  // CHECK-NEXT: AscendC::SetMaskCount();
  // CHECK-NEXT: AscendC::SetVectorMask<half, AscendC::MaskMode::COUNTER>(1000);
  // CHECK-NEXT: AscendC::Exp<half, false>(a, b, AscendC::MASK_PLACEHOLDER, 1, {{.*}});
  // CHECK-NEXT: AscendC::SetMaskNorm();
  // CHECK-NEXT: AscendC::ResetMask();
  ascend.vexp %a, %b count = 1000, src_block_stride = 2
  // CHECK: uint64_t mask[] = {0xff00, 0};
  // CHECK: AscendC::Abs(wide, wide, mask, 1, {{.*}});
  ascend.vabs %wide, %wide count = 64, mask_low = 0xff00
  // CHECK:      AscendC::SetSaturationFlag<AscendC::SaturationMode::FLOAT>(true);
  // CHECK-NEXT: AscendC::Cast(a, wide, AscendC::RoundMode::CAST_RINT, 64);
  // CHECK-NEXT: AscendC::SetSaturationFlag<AscendC::SaturationMode::FLOAT>(false);
  ascend.vcast saturate %a, %wide count = 64
  // CHECK: AscendC::Duplicate(a, FromBits<half>(uint16_t{0xfc00} /* -inf */), 16);
  ascend.duplicate %a count = 16, bits = 0xfc00
  // CHECK:      AscendC::SetAtomicMax<int32_t>();
  // CHECK-NEXT: AscendC::DataCopy(x_gm, words, {{.*}});
  // CHECK-NEXT: AscendC::DisableDmaAtomic();
  %words = ascend.view %wide at 64 : memref<8xi32, #ascend.space<ub>>
  ascend.data_copy atomic_max %x, %words blocks = 1
  func.return
}

// -----

// CHECK-LABEL: void scalars_kernel(
func.func @scalars(%x: memref<8xi64>) attributes {ascend.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %block = ascend.block_idx
  // What may be negative rounds down through a helper.
  // CHECK: x_gm.SetValue(0, FloorDiv(block - 4, 4) * (block / 4 + 1));
  %0 = arith.subi %block, %c4 : index
  %1 = arith.floordivsi %0, %c4 : index
  %2 = arith.floordivsi %block, %c4 : index
  %3 = arith.addi %2, %c1 : index
  %4 = arith.muli %1, %3 : index
  ascend.set_value %x value = %4
  // A yield assigns all at once.
  // CHECK:      const int64_t next_b = a + b;
  // CHECK-NEXT: a = b;
  // CHECK-NEXT: b = next_b;
  %5, %6 = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %c0, %b = %c1) -> (index, index) {
    %7 = arith.addi %a, %b : index
    scf.yield %b, %7 : index, index
  }
  // `a` is still needed, so this loop cannot take it over.
  // CHECK: int64_t twice = a;
  // CHECK: x_gm.SetValue(a, twice);
  %8 = scf.for %i = %c0 to %c4 step %c1 iter_args(%twice = %5) -> (index) {
    %9 = arith.addi %twice, %twice : index
    scf.yield %9 : index
  }
  ascend.set_value %x[%5] value = %8
  func.return
}

// -----

// Names become identifiers, and text stays in its string or its comment.
// CHECK:      // The program runs a_#error x_ on input/*.bin
// CHECK:      void a_error_x_kernel(GM_ADDR class_id, GM_ADDR v1_q)
// CHECK:      AscendC::printf("100%% \"?\?/\n: %ld\n", static_cast<int64_t>(half_id));
// CHECK:      class_file("input/class.bin", 32)
// CHECK:      HostBuffer(v1_q, v1_q.size).Save("output/v1_q.bin");
func.func @"a\0A#error x\5C"(%class: memref<8xi32>, %y: memref<8xi32> {ascend.name = "../1 \22Q"})
    attributes {ascend.kernel = "vector"} {
  %half = ascend.get_value %class
  ascend.print "100% \22??/\0A" %half
  ascend.set_value %y value = %half
  func.return
}

// -----

// With tiling data and no tiling function, there is a kernel but no host.
// CHECK:      struct alignas(8) [[INNER:.*]] {
// CHECK-NEXT:   uint32_t sizes[2];
// CHECK:      struct alignas(8) NestedTilingData {
// CHECK-NEXT:   uint8_t int_id;
// CHECK-NEXT:   [[INNER]] inner;
// CHECK:      const int64_t n = tiling_data->inner.sizes[1];
// CHECK-NOT:  main
func.func @nested(%y: memref<?xi64>, %tiling: memref<?xi8>) attributes {ascend.kernel = "vector",
    ascend.tiling_data = [{name = "int", type = "ui8"},
                          {name = "inner", type = [{name = "sizes", type = "ui32", count = 2}]}]} {
  %n = ascend.get_tiling_data %tiling["inner.sizes[1]"]
  ascend.set_value %y value = %n
  func.return
}
