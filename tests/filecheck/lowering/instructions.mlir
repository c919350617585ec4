// RUN: ascend-opt %s --split-input-file -p convert-ascend-to-instructions | filecheck %s
// RUN: ascend-opt %s --split-input-file -p 'convert-ascend-to-instructions{saturate=true}' | filecheck %s --check-prefix=SATURATE

// CHECK-LABEL: func.func @rows(
// CHECK:         ascend.data_copy %ub, %x[1056] count = 4, blocks = 2, src_gap = 30, dst_gap = 1
// CHECK-NEXT:    ascend.data_copy_pad %y[1056], %ub count = 4, bytes = 50, src_gap = 1, dst_gap = 974
// CHECK-NEXT:    ascend.data_copy %ub, %x blocks = 3
// CHECK-NEXT:    ascend.duplicate %ub count = 192
func.func @rows(%x: memref<9x512xf16>, %y: memref<9x512xf16>) attributes {ascend.kernel = "vector"} {
  %ub = ascend.alloc : memref<4x48xf16, #ascend.space<ub>>
  %aligned = ascend.slice %x[2 for 4, 32 for 32] : memref<4x32xf16>
  %staged = ascend.slice %ub[0 for 4, 0 for 32] : memref<4x32xf16, #ascend.space<ub>>
  ascend.copy %staged, %aligned
  %ragged = ascend.slice %y[2 for 4, 32 for 25] : memref<4x25xf16>
  %part = ascend.slice %ub[0 for 4, 0 for 25] : memref<4x25xf16, #ascend.space<ub>>
  ascend.copy %ragged, %part
  %row = ascend.slice %x[0, 0 for 48] : memref<48xf16>
  %line = ascend.slice %ub[0, 0 for 48] : memref<48xf16, #ascend.space<ub>>
  ascend.copy %line, %row
  ascend.zero %ub
  return
}

// -----

// CHECK-LABEL: func.func @too_far_for_a_field(
// CHECK:         scf.for %[[STRIP:.*]] = %c0 to %c2 step %c1 {
// CHECK:           ascend.data_copy %l1[%{{.*}}], %nz[%{{.*}}] blocks = 128
// CHECK:         scf.for %[[ROW:.*]] = %c0 to %c128 step %c1 {
// CHECK:           ascend.nd2nz %l1[%{{.*}}], %nd[%{{.*}}] rows = 1, columns = 32, src_stride = 1, dst_c0_stride = 128
func.func @too_far_for_a_field(%nz: memref<65664x32xi16, #ascend.layout<NZ>>, %nd: memref<128x65536xi16>) attributes {ascend.kernel = "cube"} {
  %l1 = ascend.alloc : memref<128x32xi16, #ascend.layout<NZ>, #ascend.space<l1>>
  %tall = ascend.slice %nz[0 for 128, 0 for 32] : memref<128x32xi16, #ascend.layout<NZ>>
  ascend.copy %l1, %tall
  %wide = ascend.slice %nd[0 for 128, 0 for 32] : memref<128x32xi16>
  ascend.copy %l1, %wide
  return
}

// -----

// CHECK-LABEL: func.func @a2(
// CHECK:         scf.for %{{.*}} = %c0 to %c2
// CHECK:           ascend.load_data %a_l0[%{{.*}}], %a_l1[%{{.*}}] repeat = 4, src_stride = 2
// CHECK:         scf.for %{{.*}} = %c0 to %c2
// CHECK:           ascend.load_data transpose %b_l0[%{{.*}}], %a_l1[%{{.*}}] repeat = 4, src_stride = 2
// CHECK:         ascend.load_data_transpose %q_l0, %q_l1 repeat = 2, dst_gap = 1
// CHECK:         ascend.fixpipe F322BF16 %nd, %c_l0 m = 32, n = 32, src_stride = 32, dst_stride = 32
// CHECK:         ascend.fixpipe nz channel_split %nz, %c_l0 m = 32, n = 32, src_stride = 32, dst_stride = 32
// SATURATE:      ascend.fixpipe F322BF16 saturate %nd
// SATURATE-NEXT: ascend.fixpipe nz channel_split %nz
func.func @a2(%nd: memref<32x32xbf16>, %nz: memref<32x32xf32, #ascend.layout<NZ>>) attributes {ascend.kernel = "cube"} {
  %a_l1 = ascend.alloc : memref<32x64xf16, #ascend.layout<NZ>, #ascend.space<l1>>
  %a_l0 = ascend.alloc : memref<32x64xf16, #ascend.layout<ZZ>, #ascend.space<l0a>>
  %b_l0 = ascend.alloc : memref<32x64xf16, #ascend.layout<ZN>, #ascend.space<l0b>>
  %q_l1 = ascend.alloc : memref<32x64xi8, #ascend.layout<NZ>, #ascend.space<l1>>
  %q_l0 = ascend.alloc : memref<32x64xi8, #ascend.layout<ZN>, #ascend.space<l0b>>
  %c_l0 = ascend.alloc : memref<32x32xf32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
  ascend.copy %a_l0, %a_l1
  ascend.copy %b_l0, %a_l1
  ascend.copy %q_l0, %q_l1
  ascend.copy %nd, %c_l0
  ascend.copy %nz, %c_l0
  return
}

// -----

// CHECK-LABEL: func.func @ascend950(
// CHECK:         ascend.load_data_v2 %a_l0, %l1 m_step = 2, k_step = 8, src_stride = 2, dst_stride = 2
// CHECK-NEXT:    ascend.load_data_v2 transpose %b_l0, %l1 m_step = 2, k_step = 8, src_stride = 2, dst_stride = 4
module attributes {ascend.chip = "950"} {
  func.func @ascend950() attributes {ascend.kernel = "cube"} {
    %l1 = ascend.alloc : memref<32x64xf32, #ascend.layout<NZ>, #ascend.space<l1>>
    %a_l0 = ascend.alloc : memref<32x64xf32, #ascend.layout<NZ>, #ascend.space<l0a>>
    %b_l0 = ascend.alloc : memref<32x64xf32, #ascend.layout<ZN>, #ascend.space<l0b>>
    ascend.copy %a_l0, %l1
    ascend.copy %b_l0, %l1
    return
  }
}

// -----

// A2 cannot transpose bf16, but it can transpose its bits.
// CHECK-LABEL: func.func @transposed(
// CHECK:         %[[TO:.*]] = ascend.view %to : memref<64x32xi16, #ascend.space<ub>>
// CHECK:         %[[FROM:.*]] = ascend.view %from : memref<32x64xi16, #ascend.space<ub>>
// CHECK:         scf.for %group = %c0 to %c2
// CHECK:           ascend.trans_data_to_5hd %[[TO]][%{{.*}}], %[[FROM]][%{{.*}}] repeat = 4, src_line = 4, dst_line = 2, src_stride = 1, dst_stride = 32
func.func @transposed() attributes {ascend.kernel = "vector"} {
  %from = ascend.alloc : memref<32x64xbf16, #ascend.space<ub>>
  %to = ascend.alloc : memref<64x32xbf16, #ascend.space<ub>>
  ascend.copy %to, %from transposed
  return
}
