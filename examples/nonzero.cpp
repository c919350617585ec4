// NonZero: the row and the column of each element of a matrix that is not zero.
//
// How many there are depends on the data, so the kernel writes the result's shape to shape_out.
// One block goes through the rows, and its scalar unit gathers each row's coordinates in UB.
#include "kernel_operator.h"

using namespace AscendC;

struct NonZeroTiling {
    uint32_t rows;
    uint32_t columns;
};

// The vendor's compiler would add the flags to and from S. They are written out, for
// --no-auto-sync.
extern "C" __global__ __aicore__ void nonzero(GM_ADDR x, GM_ADDR found, GM_ADDR shape_out,
                                              GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(NonZeroTiling);
    GET_TILING_DATA(sizes, tiling);
    const uint32_t rowBytes = sizes.columns * sizeof(float);
    constexpr uint32_t pairBytes = 2 * sizeof(int64_t);

    GlobalTensor<float> xGm;
    GlobalTensor<int64_t> foundGm;
    GlobalTensor<uint64_t> shapeGm;
    xGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
    foundGm.SetGlobalBuffer(reinterpret_cast<__gm__ int64_t*>(found));
    shapeGm.SetGlobalBuffer(reinterpret_cast<__gm__ uint64_t*>(shape_out));

    TPipe pipe;
    TBuf<TPosition::VECCALC> rowBuffer;
    TBuf<TPosition::VECCALC> pairBuffer;
    TBuf<TPosition::VECCALC> shapeBuffer;
    pipe.InitBuffer(rowBuffer, rowBytes);
    pipe.InitBuffer(pairBuffer, sizes.columns * pairBytes);
    pipe.InitBuffer(shapeBuffer, 3 * sizeof(uint64_t));
    LocalTensor<float> values = rowBuffer.Get<float>();
    LocalTensor<int64_t> pairs = pairBuffer.Get<int64_t>();
    LocalTensor<uint64_t> shape = shapeBuffer.Get<uint64_t>();

    uint64_t total = 0;
    for (uint32_t row = 0; row < sizes.rows; ++row) {
        DataCopyPad(values, xGm[row * sizes.columns], DataCopyExtParams{1, rowBytes, 0, 0, 0},
                    DataCopyPadExtParams<float>{false, 0, 0, 0});
        SetFlag<HardEvent::MTE2_S>(EVENT_ID0);
        WaitFlag<HardEvent::MTE2_S>(EVENT_ID0);
        uint32_t count = 0;
        for (uint32_t column = 0; column < sizes.columns; ++column) {
            if (values.GetValue(column) != 0.0f) {
                pairs.SetValue(2 * count, row);
                pairs.SetValue(2 * count + 1, column);
                ++count;
            }
        }
        SetFlag<HardEvent::S_MTE2>(EVENT_ID0);
        WaitFlag<HardEvent::S_MTE2>(EVENT_ID0);
        if (count > 0) {
            SetFlag<HardEvent::S_MTE3>(EVENT_ID0);
            WaitFlag<HardEvent::S_MTE3>(EVENT_ID0);
            DataCopyPad(foundGm[2 * total], pairs,
                        DataCopyExtParams{1, count * pairBytes, 0, 0, 0});
            SetFlag<HardEvent::MTE3_S>(EVENT_ID0);
            WaitFlag<HardEvent::MTE3_S>(EVENT_ID0);
        }
        total += count;
    }

    // The rank, and then the sizes.
    shape.SetValue(0, 2);
    shape.SetValue(1, total);
    shape.SetValue(2, 2);
    SetFlag<HardEvent::S_MTE3>(EVENT_ID0);
    WaitFlag<HardEvent::S_MTE3>(EVENT_ID0);
    DataCopyPad(shapeGm, shape, DataCopyExtParams{1, 3 * sizeof(uint64_t), 0, 0, 0});
}
