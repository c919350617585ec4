// linalg.mlir, as mlir-opt 22 prints it with --mlir-print-op-generic.
#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d3, d2)>
#map5 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map6 = affine_map<(d0, d1, d2) -> (d2, d0)>
#map7 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<?x40xf16>, tensor<40x?xf16>) -> tensor<?x?xf32>, sym_name = "dynamic"}> ({
  ^bb0(%arg34: tensor<?x40xf16>, %arg35: tensor<40x?xf16>):
    %28 = "arith.constant"() <{value = 0 : index}> : () -> index
    %29 = "arith.constant"() <{value = 1 : index}> : () -> index
    %30 = "tensor.dim"(%arg34, %28) : (tensor<?x40xf16>, index) -> index
    %31 = "tensor.dim"(%arg35, %29) : (tensor<40x?xf16>, index) -> index
    %32 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %33 = "tensor.empty"(%30, %31) : (index, index) -> tensor<?x?xf32>
    %34 = "linalg.fill"(%32, %33) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg39: f32, %arg40: f32):
      "linalg.yield"(%arg39) : (f32) -> ()
    }) : (f32, tensor<?x?xf32>) -> tensor<?x?xf32>
    %35 = "linalg.matmul"(%arg34, %arg35, %34) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg36: f16, %arg37: f16, %arg38: f32):
      %36 = "arith.extf"(%arg36) : (f16) -> f32
      %37 = "arith.extf"(%arg37) : (f16) -> f32
      %38 = "arith.mulf"(%36, %37) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %39 = "arith.addf"(%arg38, %38) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%39) : (f32) -> ()
    }) : (tensor<?x40xf16>, tensor<40x?xf16>, tensor<?x?xf32>) -> tensor<?x?xf32>
    "func.return"(%35) : (tensor<?x?xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x20x40xi8>, tensor<40x30xi8>, tensor<3x20x30xi32>) -> tensor<3x20x30xi32>, sym_name = "shared_operand"}> ({
  ^bb0(%arg28: tensor<3x20x40xi8>, %arg29: tensor<40x30xi8>, %arg30: tensor<3x20x30xi32>):
    %23 = "linalg.batch_matmul"(%arg28, %arg29, %arg30) <{indexing_maps = [#map3, #map4, #map5], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg31: i8, %arg32: i8, %arg33: i32):
      %24 = "arith.extsi"(%arg31) : (i8) -> i32
      %25 = "arith.extsi"(%arg32) : (i8) -> i32
      %26 = "arith.muli"(%24, %25) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      %27 = "arith.addi"(%arg33, %26) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "linalg.yield"(%27) : (i32) -> ()
    }) : (tensor<3x20x40xi8>, tensor<40x30xi8>, tensor<3x20x30xi32>) -> tensor<3x20x30xi32>
    "func.return"(%23) : (tensor<3x20x30xi32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?x40xf32>) -> tensor<40x?xf32>, sym_name = "transpose"}> ({
  ^bb0(%arg25: tensor<?x40xf32>):
    %19 = "arith.constant"() <{value = 0 : index}> : () -> index
    %20 = "tensor.dim"(%arg25, %19) : (tensor<?x40xf32>, index) -> index
    %21 = "tensor.empty"(%20) : (index) -> tensor<40x?xf32>
    %22 = "linalg.transpose"(%arg25, %21) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg26: f32, %arg27: f32):
      "linalg.yield"(%arg26) : (f32) -> ()
    }) : (tensor<?x40xf32>, tensor<40x?xf32>) -> tensor<40x?xf32>
    "func.return"(%22) : (tensor<40x?xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<20x40xbf16>, tensor<20x30xbf16>, tensor<40x30xbf16>) -> tensor<40x30xbf16>, sym_name = "transposed_a"}> ({
  ^bb0(%arg16: tensor<20x40xbf16>, %arg17: tensor<20x30xbf16>, %arg18: tensor<40x30xbf16>):
    %13 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<40x30xbf16>}> : () -> tensor<40x30xbf16>
    %14 = "linalg.matmul"(%arg16, %arg17, %13) <{cast = #linalg.type_fn<cast_signed>, indexing_maps = [#map6, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg22: bf16, %arg23: bf16, %arg24: bf16):
      %17 = "arith.mulf"(%arg22, %arg23) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      %18 = "arith.addf"(%arg24, %17) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%18) : (bf16) -> ()
    }) : (tensor<20x40xbf16>, tensor<20x30xbf16>, tensor<40x30xbf16>) -> tensor<40x30xbf16>
    %15 = "linalg.add"(%14, %arg18, %13) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg19: bf16, %arg20: bf16, %arg21: bf16):
      %16 = "arith.addf"(%arg19, %arg20) <{fastmath = #arith.fastmath<none>}> : (bf16, bf16) -> bf16
      "linalg.yield"(%16) : (bf16) -> ()
    }) : (tensor<40x30xbf16>, tensor<40x30xbf16>, tensor<40x30xbf16>) -> tensor<40x30xbf16>
    "func.return"(%15) : (tensor<40x30xbf16>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<20x40xf32>, tensor<30x40xf32>, tensor<30x20xf32>) -> tensor<30x20xf32>, sym_name = "transposed_b"}> ({
  ^bb0(%arg10: tensor<20x40xf32>, %arg11: tensor<30x40xf32>, %arg12: tensor<30x20xf32>):
    %10 = "linalg.matmul"(%arg11, %arg10, %arg12) <{indexing_maps = [#map, #map7, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg13: f32, %arg14: f32, %arg15: f32):
      %11 = "arith.mulf"(%arg13, %arg14) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %12 = "arith.addf"(%arg15, %11) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%12) : (f32) -> ()
    }) : (tensor<30x40xf32>, tensor<20x40xf32>, tensor<30x20xf32>) -> tensor<30x20xf32>
    "func.return"(%10) : (tensor<30x20xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<20x40xi8>) -> tensor<40x20xi8>, sym_name = "transpose_bytes"}> ({
  ^bb0(%arg7: tensor<20x40xi8>):
    %8 = "tensor.empty"() : () -> tensor<40x20xi8>
    %9 = "linalg.transpose"(%arg7, %8) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg8: i8, %arg9: i8):
      "linalg.yield"(%arg8) : (i8) -> ()
    }) : (tensor<20x40xi8>, tensor<40x20xi8>) -> tensor<40x20xi8>
    "func.return"(%9) : (tensor<40x20xi8>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?x20x40xf16>, tensor<?x40x30xf16>) -> tensor<?x20x30xf16>, sym_name = "batch"}> ({
  ^bb0(%arg0: tensor<?x20x40xf16>, %arg1: tensor<?x40x30xf16>):
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "tensor.dim"(%arg0, %0) : (tensor<?x20x40xf16>, index) -> index
    %2 = "arith.constant"() <{value = 0.000000e+00 : f16}> : () -> f16
    %3 = "tensor.empty"(%1) : (index) -> tensor<?x20x30xf16>
    %4 = "linalg.fill"(%2, %3) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg5: f16, %arg6: f16):
      "linalg.yield"(%arg5) : (f16) -> ()
    }) : (f16, tensor<?x20x30xf16>) -> tensor<?x20x30xf16>
    %5 = "linalg.batch_matmul"(%arg0, %arg1, %4) <{indexing_maps = [#map3, #map8, #map5], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg2: f16, %arg3: f16, %arg4: f16):
      %6 = "arith.mulf"(%arg2, %arg3) <{fastmath = #arith.fastmath<none>}> : (f16, f16) -> f16
      %7 = "arith.addf"(%arg4, %6) <{fastmath = #arith.fastmath<none>}> : (f16, f16) -> f16
      "linalg.yield"(%7) : (f16) -> ()
    }) : (tensor<?x20x40xf16>, tensor<?x40x30xf16>, tensor<?x20x30xf16>) -> tensor<?x20x30xf16>
    "func.return"(%5) : (tensor<?x20x30xf16>) -> ()
  }) : () -> ()
}) : () -> ()

