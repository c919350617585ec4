// The kernel of an msOpGen project. The blocks take the tiles in turn.
#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void scale_custom(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                   GM_ADDR tiling) {
    GET_TILING_DATA(plan, tiling);
    GlobalTensor<DTYPE_X> xGm;
    GlobalTensor<DTYPE_Y> yGm;
    xGm.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_X*>(x));
    yGm.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_Y*>(y));

    TPipe pipe;
    TQue<TPosition::VECIN, 2> loaded;
    TQue<TPosition::VECOUT, 2> scaled;
    pipe.InitBuffer(loaded, 2, plan.tileLength * sizeof(DTYPE_X));
    pipe.InitBuffer(scaled, 2, plan.tileLength * sizeof(DTYPE_Y));

    const uint64_t step = GetBlockNum() * plan.tileLength;
    for (uint64_t start = GetBlockIdx() * plan.tileLength; start < plan.totalLength;
         start += step) {
        const uint64_t left = plan.totalLength - start;
        const uint32_t length = left < plan.tileLength ? left : plan.tileLength;
        const DataCopyExtParams copy{1, static_cast<uint32_t>(length * sizeof(DTYPE_X)), 0, 0, 0};

        LocalTensor<DTYPE_X> source = loaded.AllocTensor<DTYPE_X>();
        DataCopyPad(source, xGm[start], copy, DataCopyPadExtParams<DTYPE_X>{false, 0, 0, 0});
        loaded.EnQue(source);

        source = loaded.DeQue<DTYPE_X>();
        LocalTensor<DTYPE_Y> result = scaled.AllocTensor<DTYPE_Y>();
        Muls(result, source, static_cast<DTYPE_X>(plan.factor), length);
        scaled.EnQue(result);
        loaded.FreeTensor(source);

        result = scaled.DeQue<DTYPE_Y>();
        DataCopyPad(yGm[start], result, copy);
        scaled.FreeTensor(result);
    }
}
