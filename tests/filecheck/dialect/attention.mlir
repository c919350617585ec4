// RUN: ASCEND_ROUNDTRIP

func.func @attention(%q: tensor<2x6x?x64xf16>, %k: tensor<2x2x?x64xf16>, %v: tensor<2x2x?x40xf16>, %mask: tensor<2x1x1x?xi1>) -> (tensor<2x6x?x40xf16>, tensor<2x6x?x64xf16>) {
  // CHECK: %plain = ascend.attention %q, %k, %v : (tensor<2x6x?x64xf16>, tensor<2x2x?x64xf16>, tensor<2x2x?x40xf16>) -> tensor<2x6x?x40xf16>
  %plain = ascend.attention %q, %k, %v : (tensor<2x6x?x64xf16>, tensor<2x2x?x64xf16>, tensor<2x2x?x40xf16>) -> tensor<2x6x?x40xf16>
  // CHECK: %masked = ascend.attention %q, %k, %k, %mask causal scale 0.125 :
  %masked = ascend.attention %q, %k, %k, %mask causal scale 0.125 : (tensor<2x6x?x64xf16>, tensor<2x2x?x64xf16>, tensor<2x2x?x64xf16>, tensor<2x1x1x?xi1>) -> tensor<2x6x?x64xf16>
  // CHECK: %parts = ascend.attention %q, %k, %v tile [32, 128] split_keys 3 partial :
  %parts = ascend.attention %q, %k, %v tile [32, 128] split_keys 3 partial : (tensor<2x6x?x64xf16>, tensor<2x2x?x64xf16>, tensor<2x2x?x40xf16>) -> tensor<3x2x6x?x42xf32>
  return %plain, %masked : tensor<2x6x?x40xf16>, tensor<2x6x?x64xf16>
}
