// y = 2 * x, in f32. It has a race: nothing makes the copy out wait for the multiplication.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t length = 1024;

__global__ __vector__ void twice(__gm__ float* x, __gm__ float* y) {
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer(x);
    yGm.SetGlobalBuffer(y);
    LocalTensor<float> tile(TPosition::VECCALC, 0, length);

    DataCopy(tile, xGm, length);
    SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    Muls(tile, tile, 2.0f, length);
    DataCopy(yGm, tile, length);
}
