builtin.module {
  func.func @f(%a: tensor<?x?xf16> {ascend.name = "a"}, %b: tensor<?x21xf16> {ascend.name = "b"}) -> tensor<?x21xf16> {
    %c = ascend.block_mmad %a, %b l1 [16, 16, 32] l0 [16, 16, 32] swizzle [3, 0] preload shuffle_k : (tensor<?x?xf16>, tensor<?x21xf16>) -> tensor<?x21xf16>
    func.return %c : tensor<?x21xf16>
  }
}
