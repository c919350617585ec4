// RUN: ASCEND_ROUNDTRIP

// Equivalent spellings become one type.

// CHECK: @nd(tensor<4x4xf16>, tensor<4x4xf16>, tensor<4x4xf16>)
func.func private @nd(
    tensor<4x4xf16, #ascend.layout<ND>>,
    tensor<4x4xf16, #ascend.layout<nd>>,
    tensor<4x4xf16, #ascend.layout<RowMajor>>)

// CHECK: @dn(tensor<4x4xf16, #ascend.layout<DN>>, tensor<4x4xf16, #ascend.layout<DN>>)
func.func private @dn(
    tensor<4x4xf16, #ascend.layout<DN>>,
    tensor<4x4xf16, #ascend.layout<ColumnMajor>>)

// CHECK: @nz(tensor<4x4xf16, #ascend.layout<NZ>>, tensor<4x4xf16, #ascend.layout<NZ>>, tensor<4x4xf16, #ascend.layout<NZ>>, tensor<4x4xf16, #ascend.layout<NZ>>, tensor<4x4xf16, #ascend.layout<NZ>>)
func.func private @nz(
    tensor<4x4xf16, #ascend.layout<NZ>>,
    tensor<4x4xf16, #ascend.layout<nz>>,
    tensor<4x4xf16, #ascend.layout<zN>>,
    tensor<4x4xf16, #ascend.layout<FRACTAL_NZ>>,
    tensor<4x4xf16, #ascend.layout<NZ, 16x16>>)

// CHECK: @zn(tensor<4x4xi8, #ascend.layout<ZN>>, tensor<4x4xi8, #ascend.layout<ZN>>, tensor<4x4xi8, #ascend.layout<ZN>>, tensor<4x4xi8, #ascend.layout<ZN>>)
func.func private @zn(
    tensor<4x4xi8, #ascend.layout<ZN>>,
    tensor<4x4xi8, #ascend.layout<zn>>,
    tensor<4x4xi8, #ascend.layout<nZ>>,
    tensor<4x4xi8, #ascend.layout<ZN, 32x16>>)

// CHECK: @zz(tensor<4x4xf32, #ascend.layout<ZZ>>, tensor<4x4xf32, #ascend.layout<ZZ>>, tensor<4x4xf32, #ascend.layout<ZZ>>)
func.func private @zz(
    tensor<4x4xf32, #ascend.layout<zZ>>,
    tensor<4x4xf32, #ascend.layout<PaddingRowMajor>>,
    tensor<4x4xf32, #ascend.layout<ZZ, 16x8>>)

// CHECK: @nn(tensor<4x4xf32, #ascend.layout<NN>>, tensor<4x4xf32, #ascend.layout<NN>>)
func.func private @nn(
    tensor<4x4xf32, #ascend.layout<nN>>,
    tensor<4x4xf32, #ascend.layout<PaddingColumnMajor>>)

// CHECK: @block(tensor<4x4xf32, #ascend.layout<NZ, 16x16>>)
func.func private @block(
    tensor<4x4xf32, #ascend.layout<NZ, 16x16>>)

// CHECK: @memories(memref<4xf16>, memref<4xf16, #ascend.space<ub>>, memref<4xf16, #ascend.space<l1>>, memref<4xf16, #ascend.space<l0a>>, memref<4xf16, #ascend.space<l0b>>, memref<4xf16, #ascend.space<l0c>>)
func.func private @memories(
    memref<4xf16, #ascend.space<gm>>,
    memref<4xf16, #ascend.space<UB>>,
    memref<4xf16, #ascend.space<l1>>,
    memref<4xf16, #ascend.space<l0a>>,
    memref<4xf16, #ascend.space<l0b>>,
    memref<4xf16, #ascend.space<l0c>>)

// CHECK: @both(memref<?x4xf16, #ascend.layout<NZ>, #ascend.space<l1>>)
func.func private @both(memref<?x4xf16, #ascend.layout<zN>, #ascend.space<l1>>)
