func.func @f(%x: tensor<?x19xf16>, %gamma: tensor<19xf32>) -> (tensor<?x19xf16>, tensor<?xf32>) {
  %y, %peak = ascend.map %x, %gamma : (tensor<?x19xf16>, tensor<19xf32>) -> (tensor<?x19xf16>, tensor<?xf32>)
      with (%a: f32, %g: f32) {
    %half = arith.constant 0.5 : f32
    %size = math.absf %a : f32
    %top = ascend.reduce max %size : f32
    %shifted = arith.addf %top, %half : f32
    %unit = arith.divf %a, %shifted : f32
    %is_large = arith.cmpf ogt, %g, %half : f32
    %chosen = arith.select %is_large, %unit, %g : f32
    ascend.yield %chosen, %top : f32, f32
  }
  return %y, %peak : tensor<?x19xf16>, tensor<?xf32>
}
