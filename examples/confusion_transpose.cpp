// Attention's heads, from [B, N, S, D] in NZ fractals to row-major [B, S, N, D], in f16.
// Each block takes whole batches. S and D are multiples of 16.
#include "kernel_operator.h"

using namespace AscendC;

struct HeadsTiling {
    uint32_t batches;
    uint32_t batchLength;  // N * S * D
    uint32_t scratchSize;  // Within the range that GetTransposeMaxMinTmpSize gives.
    // From GetTransposeTilingInfo, for the shape [1, N, S, D].
    alignas(8) ConfusionTransposeTiling transpose;
};

extern "C" __global__ __aicore__ void confusion_transpose(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                          GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(HeadsTiling);
    GET_TILING_DATA(sizes, tiling);
    GlobalTensor<half> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ half*)x);
    yGm.SetGlobalBuffer((__gm__ half*)y);

    TPipe pipe;
    TQue<TPosition::VECIN, 2> xQueue;
    TQue<TPosition::VECOUT, 2> yQueue;
    TBuf<TPosition::VECCALC> scratch;
    pipe.InitBuffer(xQueue, 2, sizes.batchLength * sizeof(half));
    pipe.InitBuffer(yQueue, 2, sizes.batchLength * sizeof(half));
    pipe.InitBuffer(scratch, sizes.scratchSize);

    for (uint32_t batch = GetBlockIdx(); batch < sizes.batches; batch += GetBlockNum()) {
        LocalTensor<half> heads = xQueue.AllocTensor<half>();
        DataCopy(heads, xGm[batch * sizes.batchLength], sizes.batchLength);
        xQueue.EnQue(heads);

        heads = xQueue.DeQue<half>();
        LocalTensor<half> rows = yQueue.AllocTensor<half>();
        ConfusionTranspose(rows, heads, scratch.Get<uint8_t>(), TransposeType::TRANSPOSE_NZ2ND_0213,
                           sizes.transpose);
        yQueue.EnQue(rows);
        xQueue.FreeTensor(heads);

        rows = yQueue.DeQue<half>();
        DataCopy(yGm[batch * sizes.batchLength], rows, sizes.batchLength);
        yQueue.FreeTensor(rows);
    }
}
