// z = x + y, in f16. Each block takes an equal share, a tile at a time, through double buffers.
#include "kernel_operator.h"

using namespace AscendC;

struct AddTiling {
    uint32_t totalLength;  // A multiple of 16 for each block.
    uint32_t tileLength;   // A multiple of 16.
};

extern "C" __global__ __aicore__ void add(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace,
                                          GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(AddTiling);
    GET_TILING_DATA(sizes, tiling);
    uint32_t share = sizes.totalLength / GetBlockNum();
    GlobalTensor<half> xGm, yGm, zGm;
    xGm.SetGlobalBuffer((__gm__ half*)x + share * GetBlockIdx(), share);
    yGm.SetGlobalBuffer((__gm__ half*)y + share * GetBlockIdx(), share);
    zGm.SetGlobalBuffer((__gm__ half*)z + share * GetBlockIdx(), share);

    TPipe pipe;
    TQue<TPosition::VECIN, 2> xQueue, yQueue;
    TQue<TPosition::VECOUT, 2> zQueue;
    pipe.InitBuffer(xQueue, 2, sizes.tileLength * sizeof(half));
    pipe.InitBuffer(yQueue, 2, sizes.tileLength * sizeof(half));
    pipe.InitBuffer(zQueue, 2, sizes.tileLength * sizeof(half));

    for (uint32_t start = 0; start < share; start += sizes.tileLength) {
        uint32_t count = share - start < sizes.tileLength ? share - start : sizes.tileLength;
        LocalTensor<half> xTile = xQueue.AllocTensor<half>();
        LocalTensor<half> yTile = yQueue.AllocTensor<half>();
        DataCopy(xTile, xGm[start], count);
        DataCopy(yTile, yGm[start], count);
        xQueue.EnQue(xTile);
        yQueue.EnQue(yTile);

        xTile = xQueue.DeQue<half>();
        yTile = yQueue.DeQue<half>();
        LocalTensor<half> zTile = zQueue.AllocTensor<half>();
        Add(zTile, xTile, yTile, count);
        zQueue.EnQue(zTile);
        xQueue.FreeTensor(xTile);
        yQueue.FreeTensor(yTile);

        zTile = zQueue.DeQue<half>();
        DataCopy(zGm[start], zTile, count);
        zQueue.FreeTensor(zTile);
    }
}
