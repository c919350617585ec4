// Compiled once for any M. The tiling key chooses between tiles for a small and for a large one.
// ascend-run examples/dynamic_matmul.mlir --shape a=17x512
func.func @dynamic_matmul(%a: tensor<?x512xf16>, %b: tensor<512x768xf16>) -> tensor<?x768xf16> {
  %c = ascend.block_mmad %a, %b : (tensor<?x512xf16>, tensor<512x768xf16>) -> tensor<?x768xf16>
  return %c : tensor<?x768xf16>
}
