// The MLP block of a transformer, in three launches: the norm, and each matmul with what follows it.
!tokens = tensor<128x256xf16>
!hidden = tensor<128x1024xf16>

func.func @mlp(%x: !tokens, %gamma: tensor<256xf16>, %beta: tensor<256xf16>,
               %up: tensor<256x1024xf16>, %up_bias: tensor<1024xf16>,
               %down: tensor<1024x256xf16>, %down_bias: tensor<256xf16>) -> !tokens {
  %normed = ascend.layer_norm %x, %gamma, %beta eps 1.0e-5
      : (!tokens, tensor<256xf16>, tensor<256xf16>) -> !tokens
  %raised = ascend.block_mmad %normed, %up : (!tokens, tensor<256x1024xf16>) -> !hidden
  %h = ascend.add %raised, %up_bias : (!hidden, tensor<1024xf16>) -> !hidden

  // GELU: h / 2 * (1 + erf(h / sqrt 2))
  %half = arith.constant dense<0.5> : !hidden
  %one = arith.constant dense<1.0> : !hidden
  %root_half = arith.constant dense<0.70710678> : !hidden
  %scaled = arith.mulf %h, %root_half : !hidden
  %erf = math.erf %scaled : !hidden
  %gate = arith.addf %erf, %one : !hidden
  %halved = arith.mulf %h, %half : !hidden
  %active = arith.mulf %halved, %gate : !hidden

  %lowered = ascend.block_mmad %active, %down : (!hidden, tensor<1024x256xf16>) -> !tokens
  %biased = ascend.add %lowered, %down_bias : (!tokens, tensor<256xf16>) -> !tokens
  %y = arith.addf %x, %biased : !tokens
  return %y : !tokens
}
